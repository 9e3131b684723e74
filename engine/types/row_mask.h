#pragma once
/* A bit for each row of a batch, from a vector in any encoding. The bits past the last row are unspecified. */
#include "engine/types/vector.h"

#define SK_MASK_WORDS (SK_BATCH_ROWS / 64)

/* Sets the bits of a BOOLEAN's true rows. Those of its NULLs are unspecified. */
void sk_mask_of_truths(const SkVector *vector, size_t n_rows, uint64_t *mask);
/* Clears the bits of the NULL rows. */
void sk_mask_clear_nulls(const SkVector *vector, size_t n_rows, uint64_t *mask);
/* Copies to @kept those of @items whose bits are set, and gives their number. */
size_t sk_mask_select(const uint64_t *mask, const uint32_t *items, size_t n_rows, uint32_t *kept);
