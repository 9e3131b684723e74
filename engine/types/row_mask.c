#include "engine/types/row_mask.h"

/* Bit i says whether byte i is not zero. Not by way of bool: a NULL's slot may hold anything. */
static inline uint64_t bits_of_bytes(const uint8_t *bytes) {
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t high_bits = (((word & low_bits) + low_bits) | word) & ~low_bits;
    return high_bits * UINT64_C(0x0002040810204081) >> 56;
}

void sk_mask_of_truths(const SkVector *vector, size_t n_rows, uint64_t *mask) {
    const uint8_t *truths = vector->data;
    const uint32_t *codes = vector->codes;
    uint8_t gathered[SK_BATCH_ROWS];
    if (codes != NULL) {
#pragma GCC unroll 8
        for (size_t row = 0; row < n_rows; row++)
            gathered[row] = truths[codes[row]];
        truths = gathered;
    }
    for (size_t word = 0; word < n_rows / 64; word++) {
        uint64_t bits = 0;
        for (size_t bit = 0; bit < 64; bit += 8)
            bits |= bits_of_bytes(truths + 64 * word + bit) << bit;
        mask[word] = bits;
    }
    if (n_rows % 64 != 0)
        mask[n_rows / 64] = 0;
    for (size_t row = n_rows / 64 * 64; row < n_rows; row++)
        mask[row / 64] |= (uint64_t)(truths[row] != 0) << (row % 64);
}

void sk_mask_clear_nulls(const SkVector *vector, size_t n_rows, uint64_t *mask) {
    const uint64_t *validity = vector->validity;
    const uint32_t *codes = vector->codes;
    if (validity == NULL || (codes != NULL && !sk_vector_may_have_nulls(vector)))
        return;
    for (size_t word = 0; codes == NULL && word < sk_validity_words(n_rows); word++)
        mask[word] &= validity[word];
    for (size_t first = 0; codes != NULL && first < n_rows; first += 64) {
        uint64_t bits = 0;
        size_t end = MIN(first + 64, n_rows);
#pragma GCC unroll 4
        for (size_t row = end; row > first; row--)
            bits = 2 * bits + (validity[codes[row - 1] / 64] >> (codes[row - 1] % 64) & 1);
        mask[first / 64] &= bits;
    }
}

size_t sk_mask_select(const uint64_t *mask, const uint32_t *items, size_t n_rows, uint32_t *kept) {
    uint32_t *next = kept;
    for (size_t first = 0; first < n_rows; first += 64) {
        uint64_t bits = mask[first / 64] & (n_rows - first < 64 ? (UINT64_C(1) << (n_rows - first)) - 1 : UINT64_MAX);
        if (bits == UINT64_MAX)
            next = mempcpy(next, items + first, 64 * sizeof *items);
        else
            for (; bits != 0; bits &= bits - 1)
                *next++ = items[first + (size_t)__builtin_ctzll(bits)];
    }
    return (size_t)(next - kept);
}
