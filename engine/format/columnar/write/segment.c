#include "engine/format/columnar/write/segment.h"

SK_INLINE void store_distances(const int64_t *restrict values, size_t count, uint64_t least, unsigned width,
                               void *restrict out) {
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = (uint64_t)values[i] - least;
        if (width == 1)
            ((uint8_t *)out)[i] = distance;
        else if (width == 2)
            ((uint16_t *)out)[i] = distance;
        else if (width == 4)
            ((uint32_t *)out)[i] = distance;
        else
            ((uint64_t *)out)[i] = distance;
    }
}

/* Loose bounds will do, and where no value is negative, those of their bits are much quicker to find. They are kept
 * unless a shift would save bytes, which it may if the values share their highest bit. */
SK_INLINE SkNarrowed find_bounds(const int64_t *values, size_t count) {
    int64_t any = 0, all = -1;
    for (size_t i = 0; i < count; i++) {
        any |= values[i];
        all &= values[i];
    }
    if (any == all || (any >= 0 && any <= UINT16_MAX && (all <= any / 2 || any <= UINT8_MAX)))
        return (SkNarrowed){all, any};
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, values[i]);
        greatest = MAX(greatest, values[i]);
    }
    return (SkNarrowed){least, greatest};
}

SK_VECTORISED bool sk_narrow(const int64_t *values, size_t count, SkArena *arena, SkNarrowed *out, GError **error) {
    *out = count > 0 ? find_bounds(values, count) : (SkNarrowed){0};
    unsigned width = sk_narrowed_width(out);
    if (width == 0)
        return true;
    void *distances = sk_arena_alloc(arena, count, width, error);
    if ((out->distances = distances) == NULL)
        return false;
    if (width == 1)
        store_distances(values, count, out->least, 1, distances);
    else if (width == 2)
        store_distances(values, count, out->least, 2, distances);
    else if (width == 4)
        store_distances(values, count, out->least, 4, distances);
    else
        store_distances(values, count, out->least, 8, distances);
    return true;
}

SK_INLINE void load_distances(const void *restrict in, size_t first, size_t count, uint64_t least, unsigned width,
                              int64_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (int64_t)(least + (width == 0   ? 0
                                    : width == 1 ? ((const uint8_t *)in)[first + i]
                                    : width == 2 ? ((const uint16_t *)in)[first + i]
                                    : width == 4 ? ((const uint32_t *)in)[first + i]
                                                 : ((const uint64_t *)in)[first + i]));
}

SK_VECTORISED void sk_widen(const SkNarrowed *numbers, size_t first, size_t count, int64_t *out) {
    unsigned width = sk_narrowed_width(numbers);
    if (width == 0)
        load_distances(numbers->distances, first, count, numbers->least, 0, out);
    else if (width == 1)
        load_distances(numbers->distances, first, count, numbers->least, 1, out);
    else if (width == 2)
        load_distances(numbers->distances, first, count, numbers->least, 2, out);
    else if (width == 4)
        load_distances(numbers->distances, first, count, numbers->least, 4, out);
    else
        load_distances(numbers->distances, first, count, numbers->least, 8, out);
}

bool sk_slot_block_set_strings(SkSlotBlock *block, const SkString *strings, const uint32_t *listed,
                               unsigned length_bytes, SkArena *arena, GError **error) {
    int64_t lengths[SK_BATCH_ROWS];
    size_t count = block->n_values, n_bytes = count * length_bytes;
    for (size_t i = 0; i < count; i++)
        n_bytes += lengths[i] = strings[listed != NULL ? listed[i] : i].length;
    /* A short string is copied with its padding, which the next one overwrites. */
    char *out = sk_arena_bytes(arena, n_bytes + sizeof(SkString), error);
    if (out == NULL)
        return false;
    block->is_coded = false;
    block->bytes = out;
    block->n_bytes = n_bytes;
    for (size_t i = 0; i < count; i++) {
        const SkString *string = &strings[listed != NULL ? listed[i] : i];
        size_t length = string->length;
        memcpy(out, &string->length, sizeof string->length);
        out += length_bytes;
        if (length <= SK_STRING_INLINE)
            memcpy(out, string->bytes, SK_STRING_INLINE);
        else
            memcpy(out, string->pointer, length);
        out += length;
    }
    return sk_narrow(lengths, count, arena, &block->first, error);
}
