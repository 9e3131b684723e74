#include "engine/format/orc/read/runs.h"

#include "engine/format/columnar/read/presence.h"
#include "engine/format/columnar/read/unpack.h"
#include "engine/format/orc/bits.h"

#define MOST_RUN 512
#define LEAST_REPEAT 3
#define SHORT_BYTE_RUN 32

enum { SHORT_REPEAT, DIRECT, PATCHED_BASE, DELTA };

static const uint8_t widths[32] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                   17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

static bool fail_run(GError **error) { return sk_fail_damaged(error, "a run of values is damaged"); }

SK_INLINE bool take_varint(SkOrcStream *stream, bool is_signed, uint64_t *out, GError **error) {
    SkUint128 wide;
    uint32_t word = sk_orc_stream_left(stream) >= sizeof word ? sk_load_32(stream->at) : UINT32_MAX;
    uint32_t last_bytes = ~word & 0x80808080;
    if (G_LIKELY(last_bytes != 0)) {
        word &= last_bytes ^ (last_bytes - 1);
        *out = (word & 0x7f) | (word >> 1 & 0x7f << 7) | (word >> 2 & 0x7f << 14) | (word >> 3 & 0x7f << 21);
        stream->at += __builtin_ctz(last_bytes) / 8 + 1;
    } else if (sk_orc_stream_varint(stream, &wide, error)) {
        *out = (uint64_t)wide;
    } else {
        return false;
    }
    *out = is_signed ? sk_unzigzag(*out) : *out;
    return true;
}

/* In fours, which may overshoot. */
SK_INLINE void fill_steps(uint64_t *out, size_t count, uint64_t value, uint64_t step) {
    typedef uint64_t Four __attribute__((vector_size(32)));
    Four four = {value, value + step, value + 2 * step, value + 3 * step};
    for (size_t i = 0; i < count; i += 4, four += 4 * step)
        memcpy(out + i, &four, sizeof four);
}

SK_INLINE bool take_packed(SkOrcStream *stream, size_t count, unsigned width, bool is_zigzag, uint64_t *out,
                           GError **error) {
    const uint8_t *bytes = sk_orc_stream_take(stream, (count * width + 7) / 8, error);
    if (bytes != NULL)
        sk_unpack_high_first(bytes, count, width, is_zigzag, out);
    return bytes != NULL;
}

/* Each of these gives the length of its run, or 0 with an error. */

static size_t read_run_v1(SkOrcRuns *runs, uint64_t *out, GError **error) {
    const uint8_t *byte = sk_orc_stream_take(&runs->stream, 1, error);
    if (byte == NULL)
        return 0;
    size_t count = *byte < 0x80 ? *byte + LEAST_REPEAT : 0x100 - *byte;
    if (*byte >= 0x80) {
        for (size_t i = 0; i < count; i++)
            if (!take_varint(&runs->stream, runs->is_signed, &out[i], error))
                return 0;
        return count;
    }
    if ((byte = sk_orc_stream_take(&runs->stream, 1, error)) == NULL)
        return 0;
    uint64_t first, step = (uint64_t)(int8_t)*byte;
    if (!take_varint(&runs->stream, runs->is_signed, &first, error))
        return 0;
    fill_steps(out, count, first, step);
    return count;
}

/* Values lie above a base in a few bits each, and a list gives the upper bits of those that need more. */
static size_t read_patched(SkOrcStream *stream, size_t count, unsigned width, uint64_t *out, GError **error) {
    const uint8_t *header = sk_orc_stream_take(stream, 2, error);
    if (header == NULL)
        return 0;
    unsigned base_bits = 8 * ((header[0] >> 5) + 1), patch_width = widths[header[0] & 31];
    unsigned entry_width = patch_width + (header[1] >> 5) + 1, n_patches = header[1] & 31;
    if (entry_width > 64 || width == 64)
        return fail_run(error);
    const uint8_t *rounded = widths;
    while (*rounded < entry_width)
        rounded++;
    uint64_t base[SK_UNPACK_PADDING], patches[32 + SK_UNPACK_PADDING];
    if (!take_packed(stream, 1, base_bits, false, base, error) ||
        !take_packed(stream, count, width, false, out, error) ||
        !take_packed(stream, n_patches, *rounded, false, patches, error))
        return 0;
    for (size_t i = 0, at = 0; i < n_patches; i++) {
        if ((at += patches[i] >> patch_width) >= count)
            return fail_run(error);
        out[at] |= (patches[i] & ((UINT64_C(1) << patch_width) - 1)) << width;
    }
    uint64_t sign = UINT64_C(1) << (base_bits - 1), least = (*base & sign) != 0 ? -(*base ^ sign) : *base;
    for (size_t i = 0; i < count; i++)
        out[i] += least;
    return count;
}

/* After the first step, the packed ones have its sign. */
SK_INLINE size_t read_deltas(SkOrcRuns *runs, size_t count, unsigned width_code, uint64_t *out, GError **error) {
    uint64_t value, step;
    if (!take_varint(&runs->stream, runs->is_signed, &value, error) || !take_varint(&runs->stream, true, &step, error))
        return 0;
    if (width_code == 0) {
        fill_steps(out, count, value, step);
        return count;
    }
    if (count < 2)
        return fail_run(error);
    if (!take_packed(&runs->stream, count - 2, widths[width_code], false, out + 2, error))
        return 0;
    out[0] = value;
    out[1] = value += step;
    if ((int64_t)step >= 0)
        for (size_t i = 2; i < count; i++)
            out[i] = value += out[i];
    else
        for (size_t i = 2; i < count; i++)
            out[i] = value -= out[i];
    return count;
}

SK_INLINE size_t read_run_v2(SkOrcRuns *runs, uint64_t *out, GError **error) {
    SkOrcStream *stream = &runs->stream;
    /* The shortest run has two bytes. */
    const uint8_t *bytes = sk_orc_stream_take(stream, 2, error);
    if (bytes == NULL)
        return 0;
    unsigned first = bytes[0], second = bytes[1], width_code = first >> 1 & 31;
    size_t count = ((first & 1) << 8 | second) + 1;
    switch (first >> 6) {
    case SHORT_REPEAT: {
        unsigned n_more = first >> 3 & 7;
        uint64_t value = second;
        if (n_more > 0) {
            if ((bytes = sk_orc_stream_take(stream, n_more, error)) == NULL)
                return 0;
            value = value << 8 * n_more | sk_high_bits_at(bytes, 0, 8 * n_more);
        }
        fill_steps(out, 7 + LEAST_REPEAT, runs->is_signed ? sk_unzigzag(value) : value, 0);
        return (first & 7) + LEAST_REPEAT;
    }
    case DIRECT:
        return take_packed(stream, count, widths[width_code], runs->is_signed, out, error) ? count : 0;
    case PATCHED_BASE:
        return read_patched(stream, count, widths[width_code], out, error);
    default:
        return read_deltas(runs, count, width_code, out, error);
    }
}

SK_VECTORISED static bool read_integers(SkOrcRuns *runs, size_t count, uint64_t *out, GError **error) {
    size_t done = MIN(count, runs->n_left);
    if (done > 0) {
        memcpy(out, runs->next_integer, done * sizeof *out);
        runs->next_integer += done;
        runs->n_left -= done;
    }
    for (size_t length; done < count; done += length)
        if ((length = runs->kind == SK_RUNS_V2 ? read_run_v2(runs, out + done, error)
                                               : read_run_v1(runs, out + done, error)) == 0)
            return false;
    if (done == count)
        return true;
    if (runs->integers == NULL &&
        (runs->integers = sk_arena_alloc(runs->stream.stripe->base.arena, MOST_RUN, sizeof *out, error)) == NULL)
        return false;
    runs->n_left = done - count;
    runs->next_integer = memcpy(runs->integers, out + count, runs->n_left * sizeof *out);
    return true;
}

/* An index gives a place as a run's start and a count of the values after it that the writer had not yet encoded. */
static bool finish_seek(SkOrcRuns *runs, GError **error) {
    uint64_t room[MOST_RUN + SK_ORC_RUN_PADDING], left = runs->to_skip;
    runs->to_skip = 0;
    for (size_t step; left > 0; left -= step) {
        step = MIN(left, MOST_RUN);
        if (!(runs->kind >= SK_RUNS_V1 ? read_integers(runs, step, room, error)
                                       : sk_orc_read_bytes(runs, step, (uint8_t *)room, error)))
            return false;
    }
    return true;
}

bool sk_orc_read_integers(SkOrcRuns *runs, size_t count, uint64_t *out, GError **error) {
    return count == 0 || ((runs->to_skip == 0 || finish_seek(runs, error)) && read_integers(runs, count, out, error));
}

static bool next_byte_run(SkOrcRuns *runs, GError **error) {
    const uint8_t *byte = sk_orc_stream_take(&runs->stream, 1, error);
    if (byte == NULL)
        return false;
    runs->repeats = *byte < 0x80;
    runs->n_left = runs->repeats ? *byte + LEAST_REPEAT : 0x100 - *byte;
    return !runs->repeats || sk_orc_stream_read(&runs->stream, &runs->byte, 1, error);
}

/* Scattered NULLs make short runs of either kind. This takes those without a branch on the kind, by writing more bytes
 * than they have, and gives how many they had. */
static size_t read_short_byte_runs(SkOrcStream *stream, size_t count, uint8_t *out) {
    const uint8_t *at = stream->at, *end = stream->end;
    size_t done = 0;
    while (count - done >= SHORT_BYTE_RUN && end - at > SHORT_BYTE_RUN) {
        uint64_t header = *at, if_literal = -(header >> 7), repeated = at[1] * UINT64_C(0x0101010101010101);
        size_t length = ((0x100 - header) & if_literal) | ((header + LEAST_REPEAT) & ~if_literal);
        if (length > SHORT_BYTE_RUN)
            break;
        for (size_t i = 0; i < SHORT_BYTE_RUN; i += sizeof(uint64_t)) {
            uint64_t word = (sk_load_64(at + 1 + i) & if_literal) | (repeated & ~if_literal);
            memcpy(out + done + i, &word, sizeof word);
        }
        done += length;
        at += 2 + ((length - 1) & if_literal);
    }
    stream->at = at;
    return done;
}

bool sk_orc_read_bytes(SkOrcRuns *runs, size_t count, uint8_t *out, GError **error) {
    if (count > 0 && runs->to_skip > 0 && !finish_seek(runs, error))
        return false;
    for (size_t step; count > 0; count -= step, out += step, runs->n_left -= step) {
        if (runs->n_left == 0) {
            size_t done = read_short_byte_runs(&runs->stream, count, out);
            count -= done;
            out += done;
            if (count > 0 && !next_byte_run(runs, error))
                return false;
        }
        step = MIN(count, runs->n_left);
        if (runs->repeats)
            memset(out, runs->byte, step);
        else if (!sk_orc_stream_read(&runs->stream, out, step, error))
            return false;
    }
    return true;
}

uint64_t *sk_orc_read_bits(SkOrcRuns *runs, size_t count, SkArena *arena, GError **error) {
    uint64_t *out = sk_new_bits(count + 8, arena, error);
    if (out == NULL || count == 0)
        return out;
    if (runs->bits_to_skip > 0) {
        if (!sk_orc_read_bytes(runs, 1, &runs->bits, error))
            return NULL;
        runs->bits = (uint8_t)(sk_mirror_each_byte(runs->bits) >> runs->bits_to_skip);
        runs->n_bits = 8 - runs->bits_to_skip;
        runs->bits_to_skip = 0;
    }
    size_t n_bytes = count > runs->n_bits ? (count - runs->n_bits + 7) / 8 : 0;
    if (!sk_orc_read_bytes(runs, n_bytes, (uint8_t *)out, error))
        return NULL;
    uint64_t carry = runs->bits;
    for (size_t i = 0; i <= n_bytes / 8; i++) {
        uint64_t word = sk_mirror_each_byte(out[i]);
        out[i] = word << runs->n_bits | carry;
        carry = word >> 1 >> (63 - runs->n_bits);
    }
    runs->n_bits = runs->n_bits + 8 * n_bytes - count;
    runs->bits = (uint8_t)(sk_load_64((const uint8_t *)out + count / 8) >> count % 8);
    return out;
}

size_t sk_orc_runs_n_positions(const SkOrcRuns *runs) {
    if (runs->kind == SK_RUNS_ABSENT)
        return 0;
    return sk_orc_stream_n_positions(&runs->stream) + (runs->kind != SK_RUNS_NONE) + (runs->kind == SK_RUNS_OF_BITS);
}

void sk_orc_runs_seek(SkOrcRuns *runs, const uint64_t *positions, const uint64_t *next) {
    if (runs->kind == SK_RUNS_ABSENT)
        return;
    sk_orc_stream_seek(&runs->stream, positions, next);
    positions += sk_orc_stream_n_positions(&runs->stream);
    runs->n_left = runs->n_bits = runs->bits = 0;
    runs->to_skip = runs->kind != SK_RUNS_NONE ? positions[0] : 0;
    runs->bits_to_skip = runs->kind == SK_RUNS_OF_BITS ? MIN(positions[1], 8) : 0;
}
