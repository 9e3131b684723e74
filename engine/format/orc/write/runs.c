/* Integers are split into repeats that are long enough to pay for their header, and the literals between those. Up to
 * 512 literals at a time are written as differences if they never turn back, else with their few widest as patches if
 * that is much shorter, and else directly. One body serves both sizes of integer. */
#include "engine/format/orc/write/runs.h"

#include "engine/format/columnar/write/repeats.h"
#include "engine/format/columnar/write/rope.h"

#include <string.h>

#define FEWEST_REPEATS 3
#define MOST_BYTE_REPEATS 130
#define MOST_BYTE_LITERALS 128
#define MOST_SHORT_REPEATS 10
#define MOST_RUN 512
#define FEWEST_BYTE_WIDE_REPEATS 6
#define GROUP 8
/* This many values, compared without a branch, mostly show that they are in no order. */
#define GLANCE 16
/* Where values only rise or fall, a literal takes about this many bits. */
#define DIFFERENCE_BITS 2
/* A list holds 31, of which two may be needed to bridge long gaps. */
#define MOST_PATCHES 29
#define FEWEST_PATCHED 32
#define FEWEST_PATCHED_BITS 5
/* Values within this of zero leave room for a base's sign, and for a gap beside a patch. */
#define MOST_PATCHED (INT64_C(1) << 54)

enum { SHORT_REPEAT, DIRECT, PATCHED_BASE, DELTA };

/* Where the first three equal bytes from @at on begin, or @count. */
static size_t find_byte_repeat(const uint8_t *values, size_t at, size_t count) {
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    for (; at + FEWEST_REPEATS <= count; at += sizeof(uint64_t)) {
        uint64_t next = sk_load_64(values + at + 1);
        uint64_t differences = (sk_load_64(values + at) ^ next) | (next ^ sk_load_64(values + at + 2));
        uint64_t zeros = (differences - ones) & ~differences & ones << 7;
        if (zeros != 0) {
            at += __builtin_ctzll(zeros) / 8;
            return at + FEWEST_REPEATS <= count ? at : count;
        }
    }
    return count;
}

char *sk_orc_encode_bytes(const uint8_t *values, size_t count, char *out) {
    for (size_t at = 0; at < count;) {
        for (size_t end = find_byte_repeat(values, at, count), length; at < end; at += length) {
            length = MIN(end - at, MOST_BYTE_LITERALS);
            *out++ = (char)-length;
            out = mempcpy(out, values + at, length);
        }
        if (at == count)
            break;
        size_t length = sk_count_repeats(values + at, 1, MIN(count - at, MOST_BYTE_REPEATS));
        *out++ = (char)(length - FEWEST_REPEATS);
        *out++ = (char)values[at];
        at += length;
    }
    return out;
}

typedef struct {
    const void *items;
    size_t count;
    bool is_short, is_signed, is_aligned;
} Integers;

SK_INLINE size_t size_of(Integers in) { return in.is_short ? sizeof(uint16_t) : sizeof(int64_t); }

SK_INLINE int64_t value_at(Integers in, size_t i) {
    return in.is_short ? ((const uint16_t *)in.items)[i] : ((const int64_t *)in.items)[i];
}

SK_INLINE Integers part_of(Integers in, size_t first, size_t count) {
    return (Integers){(const char *)in.items + first * size_of(in), count, in.is_short, in.is_signed, in.is_aligned};
}

SK_INLINE uint64_t stored_form(Integers in, int64_t value) { return in.is_signed ? sk_zigzag(value) : (uint64_t)value; }

/* Above 24 bits, only some widths have a code. */
static unsigned round_width(unsigned width) {
    return width <= 24 ? width : width <= 32 ? (width + 1) & ~1U : (width + 7) & ~7U;
}

SK_INLINE unsigned fit_width(Integers in, unsigned width) {
    return !in.is_aligned || width <= 2 ? round_width(width) : width <= 4 ? 4 : (width + 7) & ~7U;
}

static unsigned width_code(unsigned width) {
    return width <= 24 ? width - 1 : width <= 32 ? 11 + width / 2 : 23 + width / 8;
}

SK_INLINE char *put_header(char *out, unsigned kind, unsigned code, size_t count) {
    *out++ = (char)(kind << 6 | code << 1 | (count - 1) >> 8);
    *out++ = (char)(count - 1);
    return out;
}

SK_INLINE char *put_big_endian(char *out, uint64_t value, unsigned n_bytes) {
    memcpy(out, &(uint64_t){GUINT64_TO_BE(value << (64 - 8 * n_bytes))}, sizeof value);
    return out + n_bytes;
}

SK_INLINE uint64_t squeeze(uint64_t four, unsigned width) {
    const uint64_t even = UINT64_C(0x0000ffff0000ffff);
    uint64_t pairs = (four & even) << width | (four >> 16 & even);
    return (uint64_t)(uint32_t)pairs << 2 * width | pairs >> 32;
}

/* These three pack from the highest bit down. Here zeros must follow the values, to the end of a group. Neighbours are
 * joined in loops of their own, which the compiler does with vectors. */
SK_INLINE char *pack_shorts(const uint16_t *values, size_t count, unsigned width, char *out) {
    size_t n_groups = (count + GROUP - 1) / GROUP;
    uint64_t fours[MOST_RUN / 4], eights[MOST_RUN / GROUP];
    for (size_t i = 0; i < 2 * n_groups; i++)
        fours[i] = squeeze(sk_load_64(values + 4 * i), width) << (64 - 4 * width);
    if (width <= 8) {
        for (size_t i = 0; i < n_groups; i++)
            eights[i] = GUINT64_TO_BE(fours[2 * i] | fours[2 * i + 1] >> 4 * width);
        for (size_t i = 0; i < n_groups; i++)
            memcpy(out + i * width, &eights[i], sizeof *eights);
    } else {
        for (size_t i = 0; i < n_groups; i++) {
            put_big_endian(out + i * width, fours[2 * i] | fours[2 * i + 1] >> 2 * width >> 2 * width, 8);
            put_big_endian(out + i * width + 8, fours[2 * i + 1] << (64 - 4 * width), 8);
        }
    }
    return out + (count * width + 7) / 8;
}

/* For a width that divides a byte. Zeros follow the values, to the end of a group. */
SK_INLINE char *pack_bytes(const uint8_t *values, size_t count, unsigned width, char *restrict out) {
    size_t n_bytes = (count * width + 7) / 8;
    if (width == 8)
        return mempcpy(out, values, count);
    for (size_t i = 0; width == 4 && i < n_bytes; i++)
        out[i] = (char)(values[2 * i] << 4 | values[2 * i + 1]);
    for (size_t i = 0; width == 2 && i < n_bytes; i++) {
        uint32_t four;
        memcpy(&four, values + 4 * i, sizeof four);
        out[i] = (char)(four * UINT32_C(0x40100401) >> 24);
    }
    for (size_t i = 0; width == 1 && i < n_bytes; i++)
        out[i] = (char)(sk_load_64(values + 8 * i) * UINT64_C(0x8040201008040201) >> 56);
    return out + n_bytes;
}

static char *pack_longs(const uint64_t *values, size_t count, unsigned width, char *out) {
    if (width % 8 == 0) {
        for (size_t i = 0; i < count; i++)
            out = put_big_endian(out, values[i], width / 8);
        return out;
    }
    uint64_t bits = 0;
    unsigned n_bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits = bits << width | values[i];
        n_bits += width;
        put_big_endian(out, bits << (64 - n_bits), 8);
        out += n_bits / 8;
        n_bits %= 8;
    }
    return out + (n_bits > 0);
}

typedef enum { AS_STORED, ABOVE_BASE, AS_DIFFERENCES } Form;

SK_INLINE uint64_t in_form(Integers in, size_t i, Form form, int64_t base) {
    if (form == AS_STORED)
        return in.is_short ? (uint16_t)(value_at(in, i) * (1 + in.is_signed)) : stored_form(in, value_at(in, i));
    if (form == ABOVE_BASE)
        return (uint64_t)value_at(in, i) - (uint64_t)base;
    uint64_t difference = (uint64_t)value_at(in, i + 1) - (uint64_t)value_at(in, i);
    return base < 0 ? -difference : difference;
}

/* Packs the low @width bits of each. For differences, @base is negative if they fall. */
SK_INLINE char *pack(Integers in, Form form, int64_t base, unsigned width, char *out) {
    uint64_t mask = UINT64_MAX >> (64 - width);
    if (width <= 8 && 8 % width == 0) {
        uint8_t bytes[MOST_RUN + GROUP];
        for (size_t i = 0; i < in.count; i++)
            bytes[i] = (uint8_t)in_form(in, i, form, base) & (uint8_t)mask;
        memset(bytes + in.count, 0, GROUP);
        return pack_bytes(bytes, in.count, width, out);
    }
    if (in.is_short || width <= 16) {
        uint16_t shorts[MOST_RUN + GROUP];
        for (size_t i = 0; i < in.count; i++)
            shorts[i] = (uint16_t)in_form(in, i, form, base) & (uint16_t)mask;
        memset(shorts + in.count, 0, GROUP * sizeof *shorts);
        return pack_shorts(shorts, in.count, width, out);
    }
    uint64_t longs[MOST_RUN];
    for (size_t i = 0; i < in.count; i++)
        longs[i] = in_form(in, i, form, base) & mask;
    return pack_longs(longs, in.count, width, out);
}

typedef struct {
    int64_t least, greatest;
} Bounds;

SK_INLINE Bounds bounds_of(Integers in) {
    if (in.is_short) {
        uint16_t least = UINT16_MAX, greatest = 0;
        for (size_t i = 0; i < in.count; i++) {
            least = MIN(least, ((const uint16_t *)in.items)[i]);
            greatest = MAX(greatest, ((const uint16_t *)in.items)[i]);
        }
        return (Bounds){least, greatest};
    }
    Bounds bounds = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < in.count; i++) {
        bounds.least = MIN(bounds.least, value_at(in, i));
        bounds.greatest = MAX(bounds.greatest, value_at(in, i));
    }
    return bounds;
}

SK_INLINE unsigned direct_width(Integers in, Bounds bounds) {
    return fit_width(in, sk_bit_width(stored_form(in, bounds.least) | stored_form(in, bounds.greatest)));
}

SK_INLINE bool is_monotonic(Integers in) {
    bool falls = value_at(in, in.count - 1) < value_at(in, 0), rises_early = false, falls_early = false;
    for (size_t i = 1; in.count > GLANCE && i <= GLANCE; i++) {
        rises_early |= value_at(in, i) > value_at(in, i - 1);
        falls_early |= value_at(in, i) < value_at(in, i - 1);
    }
    if (rises_early & falls_early)
        return false;
    for (size_t i = 1; i < in.count; i++)
        if (falls ? value_at(in, i) > value_at(in, i - 1) : value_at(in, i) < value_at(in, i - 1))
            return false;
    return true;
}

/* For monotonic values. NULL if they cannot be written so, or if that would be no shorter. */
SK_INLINE char *put_differences(Integers in, unsigned width, char *out) {
    int64_t first = value_at(in, 0), span;
    if (__builtin_sub_overflow(value_at(in, in.count - 1), first, &span) || span == INT64_MIN)
        return NULL;
    int64_t step = value_at(in, 1) - first;
    if (span < 0 && step == 0) /* the first step's sign is that of them all */
        return NULL;
    Integers rest = part_of(in, 1, in.count - 2);
    uint64_t any = 0, uneven = 0;
    for (size_t i = 0; i < rest.count; i++) {
        any |= in_form(rest, i, AS_DIFFERENCES, step);
        uneven |= in_form(rest, i, AS_DIFFERENCES, step) ^ (uint64_t)ABS(step);
    }
    unsigned step_width = uneven == 0 ? 0 : fit_width(in, sk_bit_width(any | 2)); /* the code of 1 stands for 0 */
    if (rest.count * step_width + 16 >= (in.count - 1) * width)
        return NULL;
    out = put_header(out, DELTA, step_width == 0 ? 0 : width_code(step_width), in.count);
    out = sk_put_varint(sk_put_varint(out, stored_form(in, first)), sk_zigzag(step));
    return step_width == 0 ? out : pack(rest, AS_DIFFERENCES, step, step_width, out);
}

SK_INLINE bool is_above(Integers in, size_t i, int64_t most) {
    return in.is_short ? ((const uint16_t *)in.items)[i] > (uint16_t)MIN(most, UINT16_MAX) : value_at(in, i) > most;
}

/* How many lie further above @base than @width bits reach. */
SK_INLINE size_t count_wider(Integers in, int64_t base, unsigned width) {
    uint16_t count = 0;
    for (size_t i = 0; i < in.count; i++)
        count += is_above(in, i, base + (INT64_C(1) << width) - 1);
    return count;
}

/* The narrowest width that leaves few patches, or 0 if that would not be well under @direct. */
SK_INLINE unsigned patched_width(Integers in, Bounds bounds, unsigned direct) {
    if (in.count < FEWEST_PATCHED || bounds.least <= -MOST_PATCHED || bounds.greatest >= MOST_PATCHED)
        return 0;
    unsigned full = sk_bit_width(bounds.greatest - bounds.least),
             spared = in.is_aligned ? direct - direct / 4 : MAX(direct / 4, 3);
    if (direct <= spared || direct < FEWEST_PATCHED_BITS || full == 1)
        return 0;
    size_t most_patches = MIN(in.count / 16, MOST_PATCHES);
    unsigned low = 1, high = MIN(direct - spared, full - 1);
    if (count_wider(in, bounds.least, high) > most_patches)
        return 0;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (count_wider(in, bounds.least, middle) > most_patches)
            low = middle + 1;
        else
            high = middle;
    }
    /* Readers shift a patch within a word, and want at least one. */
    unsigned width = fit_width(in, high);
    return width < full && width + round_width(full - width) <= 64 ? width : 0;
}

SK_INLINE char *put_patched(Integers in, Bounds bounds, unsigned width, char *out) {
    int64_t base = bounds.least;
    unsigned patch_width = round_width(sk_bit_width(bounds.greatest - base) - width), any_gap = 0;
    uint16_t places[MOST_PATCHES + 1];
    size_t n_places = 0, n_patches = 0;
    uint8_t is_wide[MOST_RUN + sizeof(uint64_t)];
    for (size_t i = 0; i < in.count; i++)
        is_wide[i] = is_above(in, i, base + (INT64_C(1) << width) - 1);
    memset(is_wide + in.count, 0, sizeof(uint64_t));
    for (size_t start = 0; start < in.count; start += 64) {
        uint64_t bits = 0;
        for (size_t i = 0; i < 64 && start + i < in.count; i += 8)
            bits |= (uint64_t)sk_gather_flags(is_wide + start + i) << i;
        for (; bits != 0; bits &= bits - 1)
            places[n_places++] = start + __builtin_ctzll(bits);
    }
    uint64_t patches[MOST_PATCHES + 2];
    for (size_t i = 0; i < n_places; i++) {
        unsigned gap = places[i] - (i > 0 ? places[i - 1] : 0);
        for (; gap > UINT8_MAX; gap -= UINT8_MAX, any_gap = UINT8_MAX)
            patches[n_patches++] = (uint64_t)UINT8_MAX << patch_width;
        any_gap |= gap;
        patches[n_patches++] = (uint64_t)gap << patch_width | in_form(in, places[i], ABOVE_BASE, base) >> width;
    }
    unsigned gap_width = sk_bit_width(any_gap), base_bytes = sk_bit_width(ABS(base)) / 8 + 1;
    out = put_header(out, PATCHED_BASE, width_code(width), in.count);
    *out++ = (char)((base_bytes - 1) << 5 | width_code(patch_width));
    *out++ = (char)((gap_width - 1) << 5 | n_patches);
    out = put_big_endian(out, (uint64_t)ABS(base) | (uint64_t)(base < 0) << (8 * base_bytes - 1), base_bytes);
    out = pack(in, ABOVE_BASE, base, width, out);
    return pack_longs(patches, n_patches, round_width(gap_width + patch_width), out);
}

SK_INLINE char *put_literals(Integers in, char *out) {
    Bounds bounds = bounds_of(in);
    unsigned width = direct_width(in, bounds);
    char *end = in.count > FEWEST_REPEATS && is_monotonic(in) ? put_differences(in, width, out) : NULL;
    if (end != NULL)
        return end;
    unsigned narrower = patched_width(in, bounds, width);
    if (narrower != 0)
        return put_patched(in, bounds, narrower, out);
    return pack(in, AS_STORED, 0, width, put_header(out, DIRECT, width_code(width), in.count));
}

SK_INLINE char *put_repeat(uint64_t stored, size_t count, char *out) {
    if (count > MOST_SHORT_REPEATS)
        return sk_put_varint(sk_put_varint(put_header(out, DELTA, 0, count), stored), 0);
    unsigned n_bytes = (sk_bit_width(stored) + 7) / 8;
    *out++ = (char)(SHORT_REPEAT << 6 | (n_bytes - 1) << 3 | (count - FEWEST_REPEATS));
    return put_big_endian(out, stored, n_bytes);
}

SK_INLINE char *encode(Integers in, char *out) {
    if (in.count == 0)
        return out;
    Integers sample = part_of(in, 0, MIN(in.count, MOST_RUN));
    Bounds bounds = bounds_of(sample);
    bool is_sorted = bounds.least != bounds.greatest && is_monotonic(sample);
    unsigned width = is_sorted ? DIFFERENCE_BITS : direct_width(in, bounds);
    size_t fewest = in.is_aligned && width == 8 ? FEWEST_BYTE_WIDE_REPEATS : sk_fewest_repeats(width);
    for (size_t at = 0, count; at < in.count; at += count) {
        size_t most = MIN(in.count - at, MOST_RUN);
        Integers rest = part_of(in, at, most);
        count = sk_count_repeats(rest.items, size_of(in), most);
        if (count >= fewest) {
            out = put_repeat(stored_form(in, value_at(rest, 0)), count, out);
        } else {
            count = rest.count = sk_find_repeat(in.items, size_of(in), in.count, at + 1, at + most, fewest) - at;
            out = put_literals(rest, out);
        }
    }
    return out;
}

SK_VECTORISED char *sk_orc_encode_longs(const int64_t *values, size_t count, bool is_signed, bool is_aligned,
                                        char *out) {
    return encode((Integers){values, count, false, is_signed, is_aligned}, out);
}

SK_VECTORISED char *sk_orc_encode_shorts(const uint16_t *values, size_t count, bool is_signed, bool is_aligned,
                                         char *out) {
    return encode((Integers){values, count, true, is_signed, is_aligned}, out);
}
