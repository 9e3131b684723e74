/* A Snappy compressor. The library's takes every match of four bytes, and its time goes with their number. This one
 * looks for longer ones, tries two places a step, and extends a match backwards, which wins back most of the size. */
#include "engine/format/columnar/write/snappy.h"

#include "engine/format/columnar/write/repeats.h"
#include "engine/format/columnar/write/rope.h"

#define FRAGMENT_BYTES ((size_t)1 << 16) /* so that a place in one takes 16 bits */
#define HASHED_BYTES 6
#define MOST_TABLE_BITS 14
/* After this power of two of bytes without a match, the step grows by one. */
#define SKIP_BITS 5
#define MARGIN 16 /* no match starts this near the end, so this many bytes can be loaded at once */
#define MOST_TAG_LITERAL 60
#define MOST_COPY 64

enum { LITERAL, NEAR_COPY, COPY };

SK_INLINE size_t hash(uint64_t word, unsigned shift) {
    return (word << (64 - 8 * HASHED_BYTES)) * UINT64_C(0x9e3779b185ebca87) >> shift;
}

SK_INLINE bool starts_alike(const uint8_t *bytes, uint64_t word) { return (uint32_t)(sk_load_64(bytes) ^ word) == 0; }

static uint8_t *put_literal(const uint8_t *bytes, size_t length, uint8_t *out) {
    size_t n_length_bytes = (length > MOST_TAG_LITERAL) + (length > 256);
    *out++ = (n_length_bytes > 0 ? MOST_TAG_LITERAL + n_length_bytes - 1 : length - 1) << 2 | LITERAL;
    memcpy(out, &(uint16_t){length - 1}, sizeof(uint16_t));
    return mempcpy(out + n_length_bytes, bytes, length);
}

/* Perhaps of no bytes. MARGIN of them may be read. */
SK_INLINE uint8_t *put_literal_before_match(const uint8_t *bytes, size_t length, uint8_t *out) {
    if (G_UNLIKELY(length > MARGIN))
        return put_literal(bytes, length, out);
    *out = (length - 1) << 2 | LITERAL;
    memcpy(out + 1, bytes, MARGIN);
    return out + length + (length > 0);
}

SK_INLINE uint8_t *put_copy(size_t offset, size_t length, uint8_t *out) {
    for (; G_UNLIKELY(length > MOST_COPY); length -= MOST_COPY, out += 3)
        memcpy(out, &(uint32_t){offset << 8 | (MOST_COPY - 1) << 2 | COPY}, sizeof(uint32_t));
    uint32_t is_near = (length - 4 < 8) & (offset < 2048);
    uint32_t tag = (length - 1) << 2 | COPY, near_tag = offset >> 8 << 5 | (length - 4) << 2 | NEAR_COPY;
    memcpy(out, &(uint32_t){offset << 8 | (tag ^ ((tag ^ near_tag) & -is_near))}, sizeof(uint32_t));
    return out + 3 - is_near;
}

/* Where the bytes from @at stop being those @offset before them. It may stop within a word of @length. */
SK_INLINE size_t end_of_match(const uint8_t *in, size_t length, size_t at, size_t offset) {
    for (; at + sizeof(uint64_t) <= length; at += sizeof(uint64_t)) {
        uint64_t differences = sk_load_64(in + at) ^ sk_load_64(in + at - offset);
        if (differences != 0)
            return at + __builtin_ctzll(differences) / 8;
    }
    return at;
}

SK_VECTORISED static uint8_t *put_fragment(const uint8_t *restrict in, size_t length, uint8_t *restrict out) {
    uint16_t places[1 << MOST_TABLE_BITS];
    unsigned shift = 64 - MIN(g_bit_storage(length), MOST_TABLE_BITS);
    memset(places, 0, sizeof *places << (64 - shift));
    size_t done = 0;
    for (size_t at = 1; at + MARGIN < length;) {
        uint64_t word = sk_load_64(in + at);
        uint16_t *first = &places[hash(word, shift)], *second = &places[hash(word >> 8, shift)];
        size_t from = *first, second_from = *second;
        *first = at;
        *second = at + 1;
        if (!starts_alike(in + from, word)) {
            if (!starts_alike(in + second_from, word >> 8)) {
                at += 2 + ((at - done) >> SKIP_BITS);
                continue;
            }
            at++;
            from = second_from;
        }
        size_t offset = at - from, end = end_of_match(in, length, at + sizeof(uint32_t), offset);
        while (at > done && at > offset && in[at - 1] == in[at - 1 - offset])
            at--;
        out = put_copy(offset, end - at, put_literal_before_match(in + done, at - done, out));
        at = done = end;
        if (at + MARGIN <= length)
            places[hash(sk_load_64(in + at - 2), shift)] = at - 2;
    }
    return done < length ? put_literal(in + done, length - done, out) : out;
}

size_t sk_snappy_compress(const uint8_t *in, size_t length, uint8_t *out) {
    uint8_t *end = (uint8_t *)sk_put_varint((char *)out, length);
    for (size_t at = 0; at < length; at += FRAGMENT_BYTES)
        end = put_fragment(in + at, MIN(length - at, FRAGMENT_BYTES), end);
    return (size_t)(end - out);
}
