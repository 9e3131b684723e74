#pragma once
/* A bit for each row of a batch, from a vector in any encoding. The bits past the last row are unspecified. */
#include "engine/types/vector.h"

#define SK_MASK_WORDS (SK_BATCH_ROWS / 64)

/* The bits of the 64 rows from @first on, without those past the last row. */
static inline uint64_t sk_mask_word(const uint64_t *mask, size_t first, size_t n_rows) {
    return mask[first / 64] & (n_rows - first < 64 ? (UINT64_C(1) << (n_rows - first)) - 1 : UINT64_MAX);
}

/* Sets the bits of a BOOLEAN's true rows. Those of its NULLs are unspecified. */
void sk_mask_of_truths(const SkVector *vector, size_t n_rows, uint64_t *mask);
/* Clears the bits of the NULL rows. */
void sk_mask_clear_nulls(const SkVector *vector, size_t n_rows, uint64_t *mask);
/* Copies to @kept those of @items whose bits are set, and gives their number. @kept has room for them all. */
size_t sk_mask_select(const uint64_t *mask, const uint32_t *items, size_t n_rows, uint32_t *kept);
