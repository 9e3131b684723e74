#include "engine/format/columnar/read/presence.h"

#include "engine/format/columnar/read/unpack.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

SK_INLINE uint64_t low_mask(size_t count) { return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX; }

uint64_t *sk_new_bits(size_t count, SkArena *arena, GError **error) {
    return sk_arena_alloc0(arena, count / 64 + 2, sizeof(uint64_t), error);
}

SK_VECTORISED size_t sk_count_bits(const uint64_t *bits, size_t first, size_t end) {
    size_t count = 0;
    for (size_t word = first / 64; word < end / 64; word++)
        count += __builtin_popcountll(bits[word]);
    return count + __builtin_popcountll(bits[end / 64] & low_mask(end % 64)) -
           __builtin_popcountll(bits[first / 64] & low_mask(first % 64));
}

void sk_set_bits(uint64_t *bits, size_t first, size_t count) {
    for (size_t step; count > 0; first += step, count -= step) {
        step = MIN(count, 64 - first % 64);
        bits[first / 64] |= low_mask(step) << first % 64;
    }
}

void sk_add_bits(uint64_t *bits, size_t first, const uint8_t *in, size_t in_first, size_t count) {
    for (size_t step; count > 0; first += step, in_first += step, count -= step) {
        step = MIN(count, 56);
        uint8_t *out = (uint8_t *)bits + first / 8;
        uint64_t word = sk_load_64(out) | (sk_load_64(in + in_first / 8) >> in_first % 8 & low_mask(step)) << first % 8;
        memcpy(out, &word, sizeof word);
    }
}

SK_VECTORISED size_t sk_pick_present(const uint64_t *present, size_t first_row, const uint32_t *rows, size_t n_rows,
                                     uint32_t *picks) {
    size_t word = first_row / 64, count = 0;
    int64_t before = -__builtin_popcountll(present[word] & low_mask(first_row % 64));
    for (size_t i = 0; i < n_rows; i++) {
        for (; word < rows[i] / 64; word++)
            before += __builtin_popcountll(present[word]);
        picks[count] = (uint32_t)(before + __builtin_popcountll(present[word] & low_mask(rows[i] % 64)));
        count += present[word] >> rows[i] % 64 & 1;
    }
    return count;
}

bool sk_select_bits(uint64_t **bits, SkSelection rows, SkArena *arena, GError **error) {
    if (*bits == NULL || rows.items == NULL)
        return true;
    uint64_t *selected = sk_new_bits(rows.n_items, arena, error);
    for (size_t i = 0; selected != NULL && i < rows.n_items; i++)
        selected[i / 64] |= (uint64_t)sk_bit_at(*bits, rows.items[i]) << i % 64;
    *bits = selected;
    return selected != NULL;
}

SK_INLINE void move_value(char *values, unsigned width, size_t to, size_t from) {
    memmove(values + to * width, values + from * width, width);
}

SK_INLINE void compact(char *values, unsigned width, SkSelection selection) {
    for (size_t i = 0; i < selection.n_items; i++)
        move_value(values, width, i, selection.items[i]);
}

#define FOR_WIDTH(function, values, width, ...)                                                                        \
    ((width) == 1   ? function(values, 1, __VA_ARGS__)                                                                 \
     : (width) == 4 ? function(values, 4, __VA_ARGS__)                                                                 \
     : (width) == 8 ? function(values, 8, __VA_ARGS__)                                                                 \
                    : function(values, 16, __VA_ARGS__))

void sk_compact(void *values, unsigned width, SkSelection selection) {
    if (selection.items != NULL)
        FOR_WIDTH(compact, values, width, selection);
}

/* From the end, so that nothing is overwritten before it has moved. Neither loop branches on a row. */
SK_INLINE void spread(char *values, unsigned width, const uint64_t *validity, size_t n_rows, size_t left,
                      uint32_t fill) {
    const uint64_t filler[2] = {fill};
    for (size_t end = n_rows, first; left < end; end = first) {
        first = (end - 1) / 64 * 64;
        uint64_t all = low_mask(end - first), present = validity[first / 64] & all;
        if (present == all) {
            left -= end - first;
            memmove(values + first * width, values + left * width, (end - first) * width);
            continue;
        }
        uint64_t ahead = present << (64 - (end - first));
#pragma GCC unroll 8
        for (size_t row = end; row > first; row--, ahead <<= 1) {
            left -= ahead >> 63;
            move_value(values, width, row - 1, left);
        }
        for (uint64_t rest = present ^ all; rest != 0; rest &= rest - 1)
            memcpy(values + (first + __builtin_ctzll(rest)) * width, filler, width);
    }
}

#ifdef __x86_64__
#define LANES 8

/* For values of 1, 2 and 4 lanes, and each pattern of the rows that a register holds: the lane that each lane is taken
 * from, or -1 if its row is not present. */
static int8_t lane_sources[3][1 << LANES][LANES];

__attribute__((constructor)) static void fill_lane_sources(void) {
    for (unsigned shift = 0; shift < G_N_ELEMENTS(lane_sources); shift++)
        for (unsigned present = 0; present < 1U << (LANES >> shift); present++)
            for (unsigned lane = 0, next = 0; lane < LANES; lane++)
                lane_sources[shift][present][lane] = (int8_t)(present >> (lane >> shift) & 1 ? (int)next++ : -1);
}

__attribute__((target("avx2"))) SK_INLINE void spread_by_lanes(char *values, unsigned width, const uint64_t *validity,
                                                               size_t n_rows, size_t left, uint32_t fill) {
    const size_t step = sizeof(__m256i) / width;
    const uint32_t filler[4] = {fill, width == 4 ? fill : 0, width <= 8 ? fill : 0, width == 4 ? fill : 0};
    size_t end = n_rows;
    for (; end % LANES != 0; end--) {
        if (sk_bit_at(validity, end - 1))
            move_value(values, width, end - 1, --left);
        else
            memcpy(values + (end - 1) * width, filler, width);
    }
    __m256 fills = _mm256_castsi256_ps(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)filler)));
    for (; left < end; end -= LANES) {
        unsigned eight = ((const uint8_t *)validity)[end / LANES - 1];
        for (size_t i = 1; i <= LANES / step; i++) {
            size_t first = LANES - i * step;
            unsigned present = eight >> first & ((1U << step) - 1);
            left -= __builtin_popcount(present);
            __m256i sources = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)lane_sources[width / 8][present]));
            __m256 moved = _mm256_permutevar8x32_ps(_mm256_loadu_ps((const float *)(values + left * width)), sources);
            _mm256_storeu_ps((float *)(values + (end - LANES + first) * width),
                             _mm256_blendv_ps(moved, fills, _mm256_castsi256_ps(sources)));
        }
    }
}

__attribute__((target("avx2"))) static void spread_avx2(void *values, unsigned width, const uint64_t *validity,
                                                        size_t n_rows, size_t n_present, uint32_t fill) {
    if (width == 4)
        spread_by_lanes(values, 4, validity, n_rows, n_present, fill);
    else if (width == 8)
        spread_by_lanes(values, 8, validity, n_rows, n_present, fill);
    else
        spread_by_lanes(values, 16, validity, n_rows, n_present, fill);
}
#endif

void sk_spread(void *values, unsigned width, const uint64_t *validity, size_t n_rows, size_t n_present, uint32_t fill) {
#ifdef __x86_64__
    if (width > 1 && n_present < n_rows && __builtin_cpu_supports("avx2")) {
        spread_avx2(values, width, validity, n_rows, n_present, fill);
        return;
    }
#endif
    FOR_WIDTH(spread, values, width, validity, n_rows, n_present, fill);
}

bool sk_null_vector(const SkType *type, size_t count, SkArena *arena, SkVector *out, GError **error) {
    static SkInt128 shared[4 * SK_BATCH_ROWS + SK_SLACK];
    void *zeros = count <= (size_t)4 * SK_BATCH_ROWS ? shared : sk_arena_alloc0(arena, count, sizeof *shared, error);
    *out = (SkVector){.type = type, .n_entries = count, .validity = zeros, .data = zeros};
    if (zeros == NULL || type->n_children == 0)
        return zeros != NULL;
    if ((out->children = sk_arena_alloc(arena, type->n_children, sizeof(SkVector), error)) == NULL)
        return false;
    for (size_t i = 0; i < type->n_children; i++)
        if (!sk_null_vector(type->children[i], type->kind == SK_STRUCT ? count : 0, arena, &out->children[i], error))
            return false;
    return true;
}
