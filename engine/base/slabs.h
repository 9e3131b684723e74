#pragma once
/* Blocks of less than a huge page, cut from huge pages. Those of malloc() lie in small pages, which a large hash table
 * pays for in page faults and TLB misses, again in each statement. Safe on any thread.
 *
 * A freed block is used again for one of its size class. A slab goes back to pages.h when its last block is freed, so
 * a few blocks can hold on to many slabs. The caller therefore bounds their total. */
#include <stddef.h>

/* NULL if @bytes is of no size class, or if the process's slabs would take more than @most_bytes. */
void *sk_slabs_take(size_t bytes, size_t most_bytes);
/* With the @bytes that were asked for. */
void sk_slabs_give_back(void *start, size_t bytes);
