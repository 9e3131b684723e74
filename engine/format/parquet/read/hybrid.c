#include "engine/format/parquet/read/hybrid.h"

#include "engine/format/columnar/read/presence.h"
#include "engine/format/columnar/read/unpack.h"

/* With fewer than one value in so many wanted, each is picked out where it lies. */
#define SPARSE 8
/* So many bits fit one word wherever in a byte they start. */
#define MOST_BITS_AT_ONCE 56

static bool next_run(SkHybrid *hybrid) {
    SkThrift *in = &hybrid->in;
    uint64_t header = in->at < in->end && *in->at < 0x80 ? *in->at++ : sk_thrift_varint(in);
    size_t count = MIN(header >> 1, INT32_MAX), n_bytes = (size_t)(in->end - in->at);
    if (in->failed)
        return false;
    if ((header & 1) != 0 && hybrid->width > 0) {
        /* Some writers leave out the padding of the last group. */
        hybrid->n_left = count * hybrid->width <= n_bytes ? 8 * count : 8 * n_bytes / hybrid->width;
        hybrid->packed = in->at;
        hybrid->index = 0;
        in->at += MIN(count * hybrid->width, n_bytes);
        return true;
    }
    size_t length = (hybrid->width + 7) / 8;
    if (length > n_bytes)
        return false;
    hybrid->n_left = (header & 1) != 0 ? 8 * count : count;
    hybrid->packed = NULL;
    hybrid->value = (uint32_t)sk_low_bits_at(in->at, 0, 8 * length);
    in->at += length;
    return true;
}

/* How many of @count values the present or next run has. */
SK_INLINE size_t reach(SkHybrid *hybrid, size_t count) {
    while (hybrid->n_left == 0)
        if (!next_run(hybrid))
            return 0;
    return MIN(count, hybrid->n_left);
}

SK_INLINE void advance(SkHybrid *hybrid, size_t count) {
    hybrid->n_left -= count;
    hybrid->index += count;
}

SK_INLINE uint32_t value_at(const SkHybrid *hybrid, size_t offset) {
    if (hybrid->packed == NULL)
        return hybrid->value;
    return (uint32_t)(hybrid->is_high_first ? sk_high_bits_at(hybrid->packed, hybrid->index + offset, hybrid->width)
                                            : sk_low_bits_at(hybrid->packed, hybrid->index + offset, hybrid->width));
}

SK_VECTORISED static bool read_all(SkHybrid *hybrid, size_t count, uint32_t *out) {
    for (size_t step; count > 0; count -= step, out += step, advance(hybrid, step)) {
        if ((step = reach(hybrid, count)) == 0)
            return false;
        if (hybrid->packed == NULL) {
            uint32_t value = hybrid->value;
            for (size_t i = 0; i < step; i += SK_UNPACK_PADDING)
                for (size_t j = 0; j < SK_UNPACK_PADDING; j++)
                    out[i + j] = value;
            continue;
        }
        size_t head = hybrid->is_high_first ? step : MIN(step, -hybrid->index % 8);
        for (size_t i = 0; i < head; i++)
            out[i] = value_at(hybrid, i);
        sk_unpack_low_first(hybrid->packed + (hybrid->index + head) / 8 * hybrid->width, step - head, hybrid->width,
                            out + head);
    }
    return true;
}

/* Scattered NULLs and small clusters make short runs, of a kind that cannot be predicted. So the next two loops do not
 * branch on it. They start between runs, and leave to next_run() any that is long, damaged or near the end. */

/* Passes over whole runs of at most @most values in all, and gives how many. */
static size_t skip_short_runs(SkHybrid *hybrid, size_t most) {
    const uint8_t *at = hybrid->in.at, *end = hybrid->in.end;
    size_t width = hybrid->width, value_bytes = (width + 7) / 8, done = 0;
    while (at < end) {
        size_t header = *at, if_packed = -(header & 1), count = (header >> 1) << (if_packed & 3);
        size_t length = 1 + ((header >> 1) * width & if_packed) + (value_bytes & ~if_packed);
        if (header >= 0x80 || count > most - done || length > (size_t)(end - at))
            break;
        at += length;
        done += count;
    }
    hybrid->in.at = at;
    return done;
}

/* Sets the bits of whole runs from @first up to at most @end, and gives where they end. */
static size_t add_short_runs(SkHybrid *hybrid, uint8_t *bits, size_t first, size_t end) {
    const uint8_t *at = hybrid->in.at, *in_end = hybrid->in.end;
    while (at < in_end && (size_t)(in_end - at) > sizeof(uint64_t)) {
        uint64_t header = *at, if_packed = -(header & 1), count = (header >> 1) << (if_packed & 3), value = at[1];
        if (count > MIN(MOST_BITS_AT_ONCE, end - first) || (value & ~if_packed) > 1)
            break;
        uint64_t run = ((sk_load_64(at + 1) & if_packed) | (-value & ~if_packed)) & ((UINT64_C(1) << count) - 1);
        uint64_t word = bits[first / 8] | run << first % 8;
        memcpy(bits + first / 8, &word, sizeof word);
        first += count;
        at += 2 + (((header >> 1) - 1) & if_packed);
    }
    hybrid->in.at = at;
    return first;
}

bool sk_hybrid_read(SkHybrid *hybrid, SkSelection selection, uint32_t *out) {
    if (selection.n_items * SPARSE >= selection.count) {
        if (!read_all(hybrid, selection.count, out))
            return false;
        sk_compact(out, sizeof *out, selection);
        return true;
    }
    for (size_t first = 0, i = 0, step; first < selection.count; first += step, advance(hybrid, step)) {
        size_t wanted = i < selection.n_items ? selection.items[i] : selection.count;
        if (hybrid->n_left == 0 && (first += skip_short_runs(hybrid, wanted - first)) == selection.count)
            break;
        if ((step = reach(hybrid, selection.count - first)) == 0)
            return false;
        for (; i < selection.n_items && selection.items[i] < first + step; i++)
            out[i] = value_at(hybrid, selection.items[i] - first);
    }
    return true;
}

bool sk_hybrid_read_bits(SkHybrid *hybrid, size_t count, uint64_t *bits, size_t first, size_t *n_ones) {
    size_t end = first + count;
    for (size_t at = first, step; at < end; at += step, advance(hybrid, step)) {
        if (hybrid->n_left == 0 && (at = add_short_runs(hybrid, (uint8_t *)bits, at, end)) == end)
            break;
        if ((step = reach(hybrid, end - at)) == 0 || (hybrid->packed == NULL && hybrid->value > 1))
            return false;
        if (hybrid->packed == NULL)
            sk_set_bits(bits, at, hybrid->value != 0 ? step : 0);
        else if (!hybrid->is_high_first)
            sk_add_bits(bits, at, hybrid->packed, hybrid->index, step);
        else
            for (size_t i = 0; i < step; i++)
                sk_set_bits(bits, at + i, value_at(hybrid, i));
    }
    *n_ones = sk_count_bits(bits, first, end);
    return true;
}
