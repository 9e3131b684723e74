#pragma once
/* Finds runs of equal items of 1, 2 or 8 bytes, reading up to a word past the last item. */
#include "engine/base/kernel.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Eight bytes that are each 0 or 1, as bits from the lowest up. */
SK_INLINE unsigned sk_gather_flags(const uint8_t *flags) {
    return sk_load_64(flags) * UINT64_C(0x0102040810204080) >> 56;
}

/* How many of the first @most items equal the first. */
SK_INLINE size_t sk_count_repeats(const void *items, size_t size, size_t most) {
    const char *bytes = items;
    for (size_t at = 0; at + size < most * size; at += sizeof(uint64_t)) {
        uint64_t differences = sk_load_64(bytes + at) ^ sk_load_64(bytes + at + size);
        if (differences != 0)
            return MIN((at + __builtin_ctzll(differences) / 8) / size + 1, most);
    }
    return most;
}

/* False promises that the @count + 1 items are not all equal. It has no branch that depends on them, since short runs
 * are common where values are few. */
SK_INLINE bool sk_may_repeat(const char *items, size_t size, size_t count) {
    uint64_t differences = (sk_load_64(items) ^ sk_load_64(items + count * size)) << (64 - 8 * size);
    if (count * size >= 2 * sizeof(uint64_t))
        differences |= sk_load_64(items + sizeof(uint64_t)) ^ sk_load_64(items + count * size - sizeof(uint64_t));
    if (count * size >= 4 * sizeof(uint64_t))
        differences |= sk_load_64(items + 2 * sizeof(uint64_t)) ^ sk_load_64(items + 3 * sizeof(uint64_t) + size);
    if (count * size >= sizeof(uint64_t))
        differences |= sk_load_64(items) ^ sk_load_64(items + size);
    return differences == 0;
}

/* Where the first run of at least @fewest of the @count items begins, from @at on and before @end; or else @end. Any
 * such run covers a whole step of half that many, so only the steps are tried. */
SK_INLINE size_t sk_find_repeat(const void *items, size_t size, size_t count, size_t at, size_t end, size_t fewest) {
    const char *bytes = items;
    size_t step = fewest / 2;
    for (size_t probe = at; probe < end + step && probe + step < count; probe += step) {
        if (G_LIKELY(!sk_may_repeat(bytes + probe * size, size, step)))
            continue;
        size_t n_after = sk_count_repeats(bytes + probe * size, size, MIN(count - probe, fewest)), start = probe;
        if (n_after <= step)
            continue;
        while (start > at && memcmp(bytes + (start - 1) * size, bytes + probe * size, size) == 0)
            start--;
        if (probe - start + n_after >= fewest)
            return MIN(start, end);
    }
    return end;
}

/* The shortest run of values of @width bits that is worth ending a stretch of packed ones for. Its own bytes and the
 * next header take about 48 bits. Narrow values ask for more, since each run also costs the time to pack a hundred. */
static inline size_t sk_fewest_repeats(unsigned width) { return width <= 8 ? 128 / MAX(width, 2) : MAX(48 / width, 3); }
