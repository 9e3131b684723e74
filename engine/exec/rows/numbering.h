#pragma once
/* Numbers keys from 0, in the order in which they first come. Starts as zeros. One thread at a time. */
#include "engine/exec/rows/hash_index.h"

typedef struct {
    SkRecordList records; /* each body is the key's number */
    SkHashIndex index;
} SkNumbering;

static inline size_t sk_numbering_count(const SkNumbering *numbering) { return numbering->records.n_records; }
/* The caller keeps the count below 2^32. */
bool sk_numbering_assign(SkNumbering *numbering, const SkKeys *keys, SkAccount *account, uint32_t *numbers,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Frees the keys; it can be used again. */
void sk_numbering_clear(SkNumbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkNumbering, sk_numbering_clear)
