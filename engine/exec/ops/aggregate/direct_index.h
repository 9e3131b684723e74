#pragma once
/* An array with a slot for each possible key, which spares packing and hashing the rows where keys have few values.
 *
 * 1. A key's place in the array is a number with a digit for each column. An integer's digit is its distance from the
 *    least value. Other values are numbered as they come, once for each entry of their dictionary. Columns that share
 *    their codes, as those of one side of a join do, share a digit.
 * 2. It is a cache. When a digit outgrows its radix, all the slots are emptied.
 * 3. Each row earns the right to clear a few slots, so a short input never pays for a large array.
 * 4. It declines a batch that it cannot place, and every batch once the keys have proved to have too many values. */
#include "engine/exec/rows/records.h"

typedef struct SkDirectIndex SkDirectIndex;

typedef struct {
    char **slots; /* the caller's to fill, and NULL until it does; none for a batch that is declined */
    size_t n_slots;
    uint32_t of_rows[SK_BATCH_ROWS];
} SkPlaces;

/* The encodings of the @first batch of keys decide what the digits are. */
SkDirectIndex *sk_direct_index_new(const SkBatch *first, SkAccount *account, GError **error);
void sk_direct_index_free(SkDirectIndex *index);
/* @packed and @arena are scratch. */
bool sk_direct_index_place(SkDirectIndex *index, const SkBatch *keys, SkKeys *packed, SkArena *arena, SkPlaces *places,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
