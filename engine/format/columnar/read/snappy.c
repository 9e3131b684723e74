/* Snappy is half of a typical scan, and this is nearly twice as fast as Debian's library.
 *
 * A block is its plain length and then elements, each either a literal or a copy of earlier output. Where one starts
 * depends on the one before, and that chain of loads is what limits a decoder. So every byte of a stretch is first
 * decoded as if an element started there, which vector instructions do many at a time; following the chain then takes
 * one load for each element. Literals and copies are moved alike, without a branch, by moving more bytes than they
 * have. The rare elements that this would get wrong, and those near either end, go one at a time. */
#include "engine/format/columnar/read/snappy.h"

#include "engine/format/columnar/read/unpack.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 };

/* No element but a long literal has more bytes, with its tag or without. */
#define MOST_ELEMENT 64
#define MARGIN ((size_t)2 * MOST_ELEMENT)
#define FIRST_LONG_LITERAL 60

#define STRETCH 1024

/* The element that would start at each byte. */
typedef struct {
    uint8_t steps[STRETCH];    /* to the next */
    uint8_t lengths[STRETCH];  /* with these flags */
    uint16_t offsets[STRETCH]; /* 0 for a literal */
} Guesses;
#define OVERLAPS 0x80
#define RARE 0xff

typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} Snappy;

typedef uint8_t Chunk __attribute__((vector_size(16), aligned(1), may_alias));

SK_INLINE void move_chunk(uint8_t *to, const uint8_t *from) { *(Chunk *)to = *(const Chunk *)from; }

SK_INLINE bool take_number(Snappy *snappy, size_t n_bytes, size_t *out) {
    if (n_bytes > (size_t)(snappy->in_end - snappy->in))
        return false;
    *out = 0;
    for (size_t i = 0; i < n_bytes; i++)
        *out |= (size_t)*snappy->in++ << 8 * i;
    return true;
}

SK_INLINE bool take_element(Snappy *snappy) {
    size_t tag = *snappy->in++, type = tag & 3, length = tag >> 2, offset;
    size_t room = (size_t)(snappy->out_end - snappy->out);
    if (type == LITERAL) {
        if ((length >= FIRST_LONG_LITERAL && !take_number(snappy, length - FIRST_LONG_LITERAL + 1, &length)) ||
            ++length > room || length > (size_t)(snappy->in_end - snappy->in))
            return false;
        snappy->out = mempcpy(snappy->out, snappy->in, length);
        snappy->in += length;
        return true;
    }
    if (!take_number(snappy, type == COPY_4 ? 4 : type, &offset))
        return false;
    length = type == COPY_1 ? (length & 7) + 4 : length + 1;
    offset += type == COPY_1 ? tag >> 5 << 8 : 0;
    if (length > room || offset - 1 >= (size_t)(snappy->out - snappy->start))
        return false;
    for (const uint8_t *end = snappy->out + length; snappy->out < end; snappy->out++)
        *snappy->out = *(snappy->out - offset);
    return true;
}

/* A copy that overlaps its own output repeats a pattern, which is doubled until a chunk of it can be moved at a time.
 */
SK_INLINE void repeat(uint8_t *out, size_t offset, size_t length) {
    const uint8_t *from = out - offset, *end = out + length;
    if (offset <= sizeof(uint64_t) && (offset & (offset - 1)) == 0) {
        uint64_t word = sk_load_64(from) & UINT64_MAX >> (64 - 8 * offset);
        for (size_t shift = 8 * offset; shift < 64; shift *= 2)
            word |= word << shift;
        for (size_t i = 0; i < MOST_ELEMENT; i += sizeof word)
            memcpy(out + i, &word, sizeof word);
        return;
    }
    for (; offset < sizeof(Chunk) && out < end; out += offset, offset *= 2)
        move_chunk(out, from);
    for (; out < end; out += sizeof(Chunk), from += sizeof(Chunk))
        move_chunk(out, from);
}

SK_INLINE uint8_t mask_if(bool condition) { return (uint8_t)-condition; }

/* In masks, since the compiler does not vectorise choices among bytes. */
SK_INLINE void guess(const uint8_t *restrict in, size_t count, Guesses *restrict out) {
    for (size_t i = 0; i < count; i++) {
        uint8_t tag = in[i], type = tag & 3, upper = tag >> 2;
        uint8_t is_copy = mask_if(type != LITERAL), is_short = mask_if(type == COPY_1);
        uint8_t length = (uint8_t)((((upper & 7) + 4) & is_short) | ((upper + 1) & ~is_short));
        uint8_t low = in[i + 1] & is_copy,
                high = (uint8_t)((((tag >> 5) & is_short) | (in[i + 2] & ~is_short)) & is_copy);
        uint8_t is_near = is_copy & mask_if(high == 0);
        uint8_t is_rare = (uint8_t)(mask_if(type == COPY_4) | (~is_copy & mask_if(upper >= FIRST_LONG_LITERAL)) |
                                    (is_near & mask_if(low == 0)));
        out->steps[i] = (uint8_t)(1 + type + (length & ~is_copy));
        out->lengths[i] = length | is_rare | (is_near & mask_if(low < length) & OVERLAPS);
        out->offsets[i] = (uint16_t)(low | high << 8);
    }
}

/* Takes the elements that start among @count guesses. False for damage. */
SK_INLINE bool take_stretch(Snappy *snappy, const Guesses *guesses, size_t count) {
    const uint8_t *in = snappy->in, *start = snappy->start;
    size_t at = 0, done = (size_t)(snappy->out - start), most = (size_t)(snappy->out_end - start) - MARGIN;
    while (at < count && done < most) {
        size_t length = guesses->lengths[at], offset = guesses->offsets[at];
        uint8_t *out = snappy->start + done;
        if (offset > done)
            return false;
        const uint8_t *literal = in + at + 1, *earlier = out - offset;
        __asm__("" : "+r"(literal), "+r"(earlier)); /* so that the choice is not made a branch */
        const uint8_t *from = offset == 0 ? literal : earlier;
        move_chunk(out, from);
        if (__builtin_expect(length > sizeof(Chunk), false)) {
            if (length == RARE) {
                Snappy own = {in + at, snappy->in_end, snappy->start, out, snappy->out_end};
                if (!take_element(&own))
                    return false;
                at = (size_t)(own.in - in);
                done = (size_t)(own.out - start);
                continue;
            }
            if (length >= OVERLAPS)
                repeat(out, offset, length -= OVERLAPS);
            else
                for (size_t i = sizeof(Chunk); i < MOST_ELEMENT; i += sizeof(Chunk))
                    move_chunk(out + i, from + i);
        }
        done += length;
        at += guesses->steps[at];
    }
    snappy->in += at;
    snappy->out = snappy->start + done;
    return true;
}

SK_INLINE bool take_plain_length(Snappy *snappy, size_t *size) {
    *size = 0;
    for (size_t shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
        if (shift > 28 || !take_number(snappy, 1, &byte))
            return false;
        *size |= (byte & 0x7f) << shift;
    }
    return true;
}

const uint8_t *sk_snappy_find_literal(const uint8_t *in, size_t length, size_t n_plain) {
    Snappy snappy = {in, in + length};
    size_t size, tag, last;
    bool is_long_literal = take_plain_length(&snappy, &size) && take_number(&snappy, 1, &tag) && (tag & 3) == LITERAL &&
                           tag >> 2 >= FIRST_LONG_LITERAL &&
                           take_number(&snappy, (tag >> 2) - FIRST_LONG_LITERAL + 1, &last);
    return is_long_literal && size == n_plain && last + 1 == size && size == (size_t)(snappy.in_end - snappy.in)
               ? snappy.in
               : NULL;
}

SK_VECTORISED size_t sk_snappy_decompress(const uint8_t *in, size_t length, uint8_t *out, size_t room) {
    Snappy snappy = {in, in + length, out, out};
    size_t size;
    if (!take_plain_length(&snappy, &size) || size > room)
        return SIZE_MAX;
    snappy.out_end = out + size;
    while ((size_t)(snappy.in_end - snappy.in) > MARGIN && (size_t)(snappy.out_end - snappy.out) > MARGIN) {
        Guesses guesses;
        size_t count = (size_t)(snappy.in_end - snappy.in) - MARGIN;
        count = count < STRETCH ? count : STRETCH;
        guess(snappy.in, count, &guesses);
        if (!take_stretch(&snappy, &guesses, count))
            return SIZE_MAX;
    }
    while (snappy.in < snappy.in_end)
        if (!take_element(&snappy))
            return SIZE_MAX;
    return snappy.out == snappy.out_end ? size : SIZE_MAX;
}
