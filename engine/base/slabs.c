#include "engine/base/slabs.h"

#include "engine/base/pages.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

#define SLAB_BYTES SK_HUGE_PAGE_BYTES
#define HEADER_BYTES 64
/* Size classes start above 2 kB, and there are eight to each doubling. */
#define LEAST_BITS 11
#define MOST_BITS 21
#define STEP_BITS 3
#define N_CLASSES ((MOST_BITS - LEAST_BITS) << STEP_BITS)
#define N_HEAPS 64

typedef struct {
    unsigned index;
    size_t bytes;
} SizeClass;

/* Lies at the start of a free block. */
typedef struct {
    GList link;
    SizeClass size;
} Free;

/* Each thread takes from one heap, so that few share a lock. */
typedef struct {
    _Alignas(64) GMutex lock; /* guards the rest, and the heap's slabs */
    struct Slab *current;
    GQueue free[N_CLASSES];
} Heap;

/* Lies at the start of its huge page. */
typedef struct Slab {
    Heap *heap;
    size_t n_used_bytes, n_taken;
} Slab;

static Heap heaps[N_HEAPS];
static atomic_size_t n_slabs;

static Heap *own_heap(void) {
    static atomic_uint n_threads;
    static _Thread_local Heap *heap;
    if (heap == NULL)
        heap = &heaps[n_threads++ % N_HEAPS];
    return heap;
}

static SizeClass class_of(size_t bytes) {
    unsigned bits = g_bit_storage(bytes - 1) - 1, shift = bits - STEP_BITS;
    size_t n_steps = (bytes - 1) >> shift;
    return (SizeClass){((bits - LEAST_BITS) << STEP_BITS) + n_steps % (1U << STEP_BITS), (n_steps + 1) << shift};
}

static Slab *slab_of(void *block) { return (Slab *)((char *)block - (uintptr_t)block % SLAB_BYTES); }

static Slab *new_slab(Heap *heap, size_t most_bytes) {
    Slab *slab = ++n_slabs <= most_bytes / SLAB_BYTES ? sk_pages_take(SLAB_BYTES, false) : NULL;
    if (slab == NULL)
        n_slabs--;
    else
        *slab = (Slab){heap, HEADER_BYTES};
    return slab;
}

static void *cut(Heap *heap, size_t bytes, size_t most_bytes) {
    Slab *slab = heap->current;
    if ((slab == NULL || bytes > SLAB_BYTES - slab->n_used_bytes) && (slab = new_slab(heap, most_bytes)) == NULL)
        return NULL;
    slab->n_used_bytes += bytes;
    if (heap->current == NULL || slab->n_used_bytes < heap->current->n_used_bytes)
        heap->current = slab;
    return (char *)slab + slab->n_used_bytes - bytes;
}

void *sk_slabs_take(size_t bytes, size_t most_bytes) {
    if (bytes <= (size_t)1 << LEAST_BITS || bytes >= SLAB_BYTES || most_bytes < SLAB_BYTES)
        return NULL;
    SizeClass size = class_of(bytes);
    if (size.bytes > SLAB_BYTES - HEADER_BYTES)
        return NULL;
    Heap *heap = own_heap();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&heap->lock);
    void *block = g_queue_pop_head_link(&heap->free[size.index]) ?: cut(heap, size.bytes, most_bytes);
    if (block != NULL)
        slab_of(block)->n_taken++;
    return block;
}

static void remove_slab(Heap *heap, Slab *slab) {
    for (size_t offset = HEADER_BYTES; offset < slab->n_used_bytes;) {
        Free *block = (Free *)((char *)slab + offset);
        g_queue_unlink(&heap->free[block->size.index], &block->link);
        offset += block->size.bytes;
    }
    if (heap->current == slab)
        heap->current = NULL;
    n_slabs--;
}

void sk_slabs_give_back(void *start, size_t bytes) {
    Slab *slab = slab_of(start);
    Heap *heap = slab->heap;
    Free *block = start;
    *block = (Free){.size = class_of(bytes)};
    g_mutex_lock(&heap->lock);
    g_queue_push_head_link(&heap->free[block->size.index], &block->link);
    bool is_empty = --slab->n_taken == 0;
    if (is_empty)
        remove_slab(heap, slab);
    g_mutex_unlock(&heap->lock);
    if (is_empty)
        sk_pages_give_back(slab, SLAB_BYTES);
}
