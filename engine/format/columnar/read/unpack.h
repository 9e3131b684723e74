#pragma once
/* Integers of a few bits each. Up to 32 bytes past the last may be read. */
#include "engine/base/kernel.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Values are unpacked in eights, so an array needs this many more, which are overwritten. */
#define SK_UNPACK_PADDING 8

SK_INLINE uint64_t sk_unzigzag(uint64_t value) { return value >> 1 ^ -(value & 1); }

/* The value at @index, lowest bits first as in Parquet, for a @width of at most 56. */
SK_INLINE uint64_t sk_low_bits_at(const uint8_t *in, size_t index, unsigned width) {
    size_t bit = index * width;
    return sk_load_64(in + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1);
}

/* The same, highest bits first as in ORC, for a @width from 1 to 56, or 64. */
SK_INLINE uint64_t sk_high_bits_at(const uint8_t *in, size_t index, unsigned width) {
    size_t bit = index * width;
    return __builtin_bswap64(sk_load_64(in + bit / 8)) << bit % 8 >> (64 - width);
}

/* For a @width of at most 32. */
void sk_unpack_low_first(const uint8_t *in, size_t count, unsigned width, uint32_t *out);
void sk_unpack_high_first(const uint8_t *in, size_t count, unsigned width, bool is_zigzag, uint64_t *out);
