#include "engine/format/orc/read/decimals.h"

#include "engine/format/columnar/read/presence.h"
#include "engine/format/columnar/read/unpack.h"
#include "engine/format/orc/read/varints.h"
#include "engine/types/decimal.h"

/* With fewer than one value in so many wanted, the others are only counted. */
#define SPARSE 16
/* Too large for any decimal, so it is read as NULL. */
#define TOO_LARGE ((SkInt128)(~(SkUint128)0 >> 1))

/* Rounds half away from zero, as Hive does. */
static SkInt128 rescale(SkInt128 unscaled, int64_t scale, const SkType *type) {
    SkInt128 out;
    if (scale < -SK_MAX_DECIMAL_PRECISION || scale > type->scale + SK_MAX_DECIMAL_PRECISION)
        return scale > 0 || unscaled == 0 ? 0 : TOO_LARGE;
    int64_t shift = type->scale - scale;
    if (shift >= 0)
        return shift > SK_MAX_DECIMAL_PRECISION || __builtin_mul_overflow(unscaled, sk_powers_of_ten[shift], &out)
                   ? (unscaled != 0 ? TOO_LARGE : 0)
                   : out;
    SkInt128 divisor = sk_powers_of_ten[-shift], rest = unscaled % divisor;
    return unscaled / divisor + (rest >= divisor / 2) - (rest <= -divisor / 2);
}

SK_INLINE void put_decimal(bool is_short, SkInt128 value, void *out, size_t i) {
    if (is_short)
        ((int64_t *)out)[i] = (int64_t)value == value ? (int64_t)value : INT64_MAX;
    else
        ((SkInt128 *)out)[i] = value;
}

SK_INLINE bool all_equal(const int64_t *values, size_t count, int64_t value) {
    int64_t differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= values[i] ^ value;
    return differences == 0;
}

/* Hive drops a value's trailing zeros, so each has a scale of its own. @out may be @digits if @is_short. */
SK_INLINE void rescale_short(bool is_short, const int64_t *digits, const int64_t *scales, size_t first, size_t end,
                             const SkType *type, void *out) {
    uint64_t wanted = type->scale;
    if (is_short && all_equal(scales + first, end - first, type->scale))
        return;
    for (size_t i = first; i < end; i++) {
        uint64_t shift = wanted - (uint64_t)scales[i];
        int64_t product = 0;
        if (G_LIKELY(shift <= SK_SHORT_DECIMAL_PRECISION &&
                     !__builtin_mul_overflow(digits[i], (int64_t)sk_powers_of_ten[shift], &product)))
            put_decimal(is_short, product, out, i);
        else
            put_decimal(is_short, rescale(digits[i], scales[i], type), out, i);
    }
}

static bool read_one(SkOrcStream *stream, int64_t scale, const SkType *type, bool is_short, void *out, size_t i,
                     GError **error) {
    SkUint128 wide;
    if (!sk_orc_stream_varint(stream, &wide, error))
        return false;
    SkInt128 value = (SkInt128)(wide >> 1 ^ -(wide & 1));
    put_decimal(is_short,
                wide == ~(SkUint128)0  ? TOO_LARGE
                : scale == type->scale ? value
                                       : rescale(value, scale, type),
                out, i);
    return true;
}

SK_VECTORISED static bool read_all(SkOrcStream *stream, const int64_t *scales, size_t count, const SkType *type,
                                   bool is_short, int64_t *digits, void *out, GError **error) {
    for (size_t i = 0; i < count; i++) {
        size_t end = i + sk_orc_take_varints(&stream->at, stream->end, count - i, digits + i);
        if (is_short)
            rescale_short(true, digits, scales, i, end, type, out);
        else
            rescale_short(false, digits, scales, i, end, type, out);
        if ((i = end) < count && !read_one(stream, scales[i], type, is_short, out, i, error))
            return false;
    }
    return true;
}

SK_VECTORISED static bool skip_varints(SkOrcStream *stream, size_t count, GError **error) {
    while (count > 0) {
        if (!sk_orc_stream_refill(stream, error))
            return false;
        const uint8_t *at = stream->at, *end = stream->end;
        for (; count > sizeof(uint64_t) && end - at >= 8; at += sizeof(uint64_t))
            count -= __builtin_popcountll(~sk_load_64(at) & SK_TOP_BITS);
        for (; count > 0 && at < end; at++)
            count -= *at < 0x80;
        stream->at = at;
    }
    return true;
}

bool sk_orc_read_decimals(SkOrcStream *stream, const int64_t *scales, SkSelection selection, const SkType *type,
                          bool is_short, SkArena *arena, void *out, GError **error) {
    if (selection.n_items * SPARSE >= selection.count) {
        int64_t *digits = is_short ? out : sk_arena_alloc(arena, selection.count, sizeof *digits, error);
        if (digits == NULL || !read_all(stream, scales, selection.count, type, is_short, digits, out, error))
            return false;
        sk_compact(out, is_short ? sizeof(int64_t) : sizeof(SkInt128), selection);
        return true;
    }
    size_t next = 0;
    for (size_t i = 0; i < selection.n_items; next = selection.items[i++] + 1)
        if (!skip_varints(stream, selection.items[i] - next, error) ||
            !read_one(stream, scales[selection.items[i]], type, is_short, out, i, error))
            return false;
    return skip_varints(stream, selection.count - next, error);
}
