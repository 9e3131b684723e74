#include "engine/types/row_mask.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Past this many entries, searching the bitmap costs more than the rows would. */
#define MOST_ENTRIES_SEARCHED ((size_t)16 * SK_BATCH_ROWS)
/* A word with fewer bits is quicker to take a bit at a time. */
#define DENSE_FROM_BITS 8

/* Bit i says whether byte i of the 64 is not zero. Not by way of bool: a NULL's slot may hold anything. */
static inline uint64_t bits_of_bytes(const uint8_t *bytes) {
    uint64_t bits = 0;
#ifdef __x86_64__
    for (size_t at = 0; at < 64; at += 16) {
        __m128i zeros = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(bytes + at)), _mm_setzero_si128());
        bits |= (uint64_t)(uint16_t)~_mm_movemask_epi8(zeros) << at;
    }
#else
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    for (size_t at = 0; at < 64; at += 8) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        uint64_t high_bits = (((word & low_bits) + low_bits) | word) & ~low_bits;
        bits |= (high_bits * UINT64_C(0x0002040810204081) >> 56) << at;
    }
#endif
    return bits;
}

static void mask_of_bytes(const uint8_t *bytes, size_t n_rows, uint64_t *mask) {
    for (size_t word = 0; word < n_rows / 64; word++)
        mask[word] = bits_of_bytes(bytes + 64 * word);
    if (n_rows % 64 != 0) {
        uint8_t last[64] = {0};
        memcpy(last, bytes + n_rows / 64 * 64, n_rows % 64);
        mask[n_rows / 64] = bits_of_bytes(last);
    }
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
    mask_of_bytes(truths, n_rows, mask);
}

/* Gives how many entries are NULL, or 2 if there may be more than one. */
static unsigned find_null_entry(const SkVector *vector, uint32_t *entry) {
    size_t n_entries = vector->n_entries;
    unsigned count = 0;
    if (n_entries > MOST_ENTRIES_SEARCHED)
        return 2;
    for (size_t word = 0; word < sk_validity_words(n_entries); word++) {
        for (uint64_t nulls = ~vector->validity[word]; nulls != 0; nulls &= nulls - 1) {
            size_t found = 64 * word + (size_t)__builtin_ctzll(nulls);
            if (found >= n_entries || ++count > 1)
                return count;
            *entry = (uint32_t)found;
        }
    }
    return count;
}

SK_VECTORISED static void clear_code(const uint32_t *codes, size_t n_rows, uint32_t code, uint64_t *mask) {
    uint8_t differs[SK_BATCH_ROWS];
    for (size_t row = 0; row < n_rows; row++)
        differs[row] = codes[row] != code;
    memset(differs + n_rows, 0, 64 * sk_validity_words(n_rows) - n_rows);
    for (size_t word = 0; word < sk_validity_words(n_rows); word++)
        mask[word] &= bits_of_bytes(differs + 64 * word);
}

void sk_mask_clear_nulls(const SkVector *vector, size_t n_rows, uint64_t *mask) {
    const uint64_t *validity = vector->validity;
    const uint32_t *codes = vector->codes;
    if (validity == NULL || n_rows == 0)
        return;
    if (codes == NULL) {
        for (size_t word = 0; word < sk_validity_words(n_rows); word++)
            mask[word] &= validity[word];
        return;
    }
    /* A file's dictionary has one entry for all its NULLs. */
    uint32_t null_entry = 0;
    unsigned n_null_entries = n_rows >= 64 ? find_null_entry(vector, &null_entry) : 2;
    if (n_null_entries == 1)
        clear_code(codes, n_rows, null_entry, mask);
    for (size_t first = 0; n_null_entries > 1 && first < n_rows; first += 64) {
        uint64_t bits = 0;
        size_t end = MIN(first + 64, n_rows);
#pragma GCC unroll 4
        for (size_t row = end; row > first; row--)
            bits = 2 * bits + (validity[codes[row - 1] / 64] >> (codes[row - 1] % 64) & 1);
        mask[first / 64] &= bits;
    }
}

static inline uint32_t *select_each(uint64_t bits, const uint32_t *items, uint32_t *next) {
    for (; bits != 0; bits &= bits - 1)
        *next++ = items[__builtin_ctzll(bits)];
    return next;
}

#ifdef __x86_64__
/* Four items at a time, of which the unwanted are overwritten by the next four. */
__attribute__((target("avx2"))) static uint32_t *select_with_vectors(const uint64_t *mask, const uint32_t *items,
                                                                     size_t n_words, uint32_t *next) {
    static const int32_t set_bits[16][4] = {{0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
                                            {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    for (size_t word = 0; word < n_words; word++, items += 64) {
        uint64_t bits = mask[word];
        if (bits == UINT64_MAX) {
            next = mempcpy(next, items, 64 * sizeof *items);
        } else if (__builtin_popcountll(bits) < DENSE_FROM_BITS) {
            next = select_each(bits, items, next);
        } else {
            for (size_t at = 0; at < 64; at += 4, bits >>= 4) {
                __m128i order = _mm_loadu_si128((const __m128i *)set_bits[bits % 16]);
                _mm_storeu_ps((float *)next, _mm_permutevar_ps(_mm_loadu_ps((const float *)(items + at)), order));
                next += __builtin_popcountll(bits % 16);
            }
        }
    }
    return next;
}
#endif

size_t sk_mask_select(const uint64_t *mask, const uint32_t *items, size_t n_rows, uint32_t *kept) {
    uint32_t *next = kept;
    size_t first = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        next = select_with_vectors(mask, items, n_rows / 64, next);
        first = n_rows / 64 * 64;
    }
#endif
    for (; first < n_rows; first += 64)
        next = select_each(sk_mask_word(mask, first, n_rows), items + first, next);
    return (size_t)(next - kept);
}
