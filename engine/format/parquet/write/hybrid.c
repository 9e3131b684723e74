#include "engine/format/parquet/write/hybrid.h"

#include "engine/format/columnar/write/repeats.h"
#include "engine/format/columnar/write/rope.h"

#include <stdbool.h>
#include <string.h>

#define GROUP 8
#define MOST_PACKED_GROUPS 63 /* the header then takes one byte */

SK_INLINE uint64_t squeeze(uint64_t four, unsigned width) {
    const uint64_t even = UINT64_C(0x0000ffff0000ffff);
    uint64_t pairs = (four & even) | (four & ~even) >> (16 - width);
    return (uint32_t)pairs | pairs >> 32 << 2 * width;
}

/* Neighbours are joined in loops of their own, which the compiler does with vectors. */
SK_INLINE char *put_groups(const uint16_t *values, size_t n_groups, unsigned width, char *out) {
    uint64_t fours[2 * MOST_PACKED_GROUPS], eights[MOST_PACKED_GROUPS];
    *out++ = (char)(n_groups << 1 | 1);
    for (size_t i = 0; i < 2 * n_groups; i++)
        fours[i] = squeeze(sk_load_64(values + 4 * i), width);
    for (size_t i = 0; i < n_groups; i++)
        eights[i] = fours[2 * i] | fours[2 * i + 1] << 2 * width << 2 * width;
    for (size_t i = 0; width <= 8 && i < n_groups; i++)
        memcpy(out + i * width, &eights[i], sizeof *eights);
    for (size_t i = 0; width > 8 && i < n_groups; i++) {
        memcpy(out + i * width, &eights[i], sizeof *eights);
        memcpy(out + i * width + sizeof *eights, &(uint64_t){fours[2 * i + 1] >> (64 - 4 * width)}, sizeof(uint64_t));
    }
    return out + n_groups * width;
}

static char *put_run(uint16_t value, size_t length, unsigned width, char *out) {
    out = sk_put_varint(out, length << 1);
    memcpy(out, &value, sizeof value);
    return out + (width + 7) / 8;
}

/* Packed values come in whole groups, so they may take the start of the run after them. */
SK_VECTORISED char *sk_hybrid_encode(uint16_t *values, size_t count, unsigned width, char *out) {
    memset(values + count, 0, SK_HYBRID_PADDING * sizeof *values);
    size_t fewest = MAX(sk_fewest_repeats(width), GROUP + 2);
    for (size_t at = 0; at < count;) {
        size_t end = sk_find_repeat(values, sizeof *values, count, at, count, fewest);
        for (size_t n_groups; at < end; at += n_groups * GROUP) {
            n_groups = MIN((end - at + GROUP - 1) / GROUP, MOST_PACKED_GROUPS);
            out = put_groups(values + at, n_groups, width, out);
        }
        if (at < count) {
            size_t length = sk_count_repeats(values + at, sizeof *values, count - at);
            out = put_run(values[at], length, width, out);
            at += length;
        }
    }
    return out;
}

char *sk_hybrid_encode_wide(const int64_t *values, size_t count, unsigned width, char *out) {
    size_t n_groups = (count + GROUP - 1) / GROUP;
    out = sk_put_varint(out, n_groups << 1 | 1);
    uint64_t bits = 0;
    unsigned n_bits = 0;
    for (size_t i = 0; i < n_groups * GROUP; i++) {
        bits |= (uint64_t)(i < count ? values[i] : 0) << n_bits;
        n_bits += width;
        memcpy(out, &bits, sizeof bits);
        out += n_bits / 8;
        bits >>= n_bits / 8 * 8;
        n_bits %= 8;
    }
    return out;
}

/* Whether a word's bits are all the same, as far as there are any. */
static bool is_even(const uint64_t *words, size_t at, size_t count) {
    return words[at / 64] == 0 || words[at / 64] == UINT64_MAX >> (64 - MIN(count - at, 64));
}

char *sk_hybrid_encode_bits(const uint64_t *words, size_t count, char *out) {
    for (size_t at = 0, end; at < count; at = end) {
        bool is_run = is_even(words, at, count);
        uint64_t bit = words[at / 64] & 1;
        for (end = at + 64;
             end < count && is_even(words, end, count) == is_run && (!is_run || (words[end / 64] & 1) == bit);)
            end += 64;
        size_t length = MIN(end, count) - at, n_groups = (length + GROUP - 1) / GROUP;
        out = is_run ? put_run(bit, length, 1, out)
                     : mempcpy(sk_put_varint(out, n_groups << 1 | 1), words + at / 64, n_groups);
    }
    return out;
}
