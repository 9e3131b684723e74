/* ORC's decimals are varints, so where one starts depends on all before it. Both methods here first find the ends of
 * many, from the bytes' top bits, so that no load waits for the value before it. */
#include "engine/format/orc/read/varints.h"

#include "engine/format/columnar/read/unpack.h"

#include <glib.h>

#ifdef __x86_64__
#include <immintrin.h>

/* A step takes the varints that end in eight bytes. With up to four bytes each, they start at most three before. */
#define STEP 8
#define LEAD 3
#define N_PATTERNS (1 << (LEAD + STEP))
#define TOO_LONG 0xff
#define ZERO_BYTE 0x80

/* For each pattern of top bits: how many varints end in the step, and the shuffle that gives each a 32-bit lane. */
static uint8_t counts[N_PATTERNS];
static _Alignas(__m256i) uint8_t shuffles[N_PATTERNS][STEP][sizeof(uint32_t)];

static void *fill_tables(G_GNUC_UNUSED void *data) {
    memset(shuffles, ZERO_BYTE, sizeof shuffles);
    for (unsigned pattern = 0; pattern < N_PATTERNS; pattern++) {
        if (pattern & pattern >> 1 & pattern >> 2 & pattern >> 3)
            counts[pattern] = TOO_LONG;
        for (unsigned start = 0, last = 0; counts[pattern] != TOO_LONG && last < LEAD + STEP; last++) {
            if (pattern >> last & 1)
                continue;
            for (unsigned i = start; last >= LEAD && i <= last; i++)
                shuffles[pattern][counts[pattern]][i - start] = (uint8_t)i;
            counts[pattern] += last >= LEAD;
            start = last + 1;
        }
    }
    return NULL;
}

/* For varints of up to four bytes. At least LEAD bytes of earlier ones lie before *@at. */
__attribute__((target("avx2"))) static size_t take_by_shuffles(const uint8_t **at, const uint8_t *end, size_t count,
                                                               int64_t *out) {
    static GOnce once = G_ONCE_INIT;
    g_once(&once, fill_tables, NULL);
    const uint8_t *step = *at;
    size_t done = 0;
    for (; end - step >= STEP && count - done >= STEP; step += STEP) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(step - LEAD));
        unsigned pattern = (unsigned)_mm_movemask_epi8(bytes) % N_PATTERNS;
        if (counts[pattern] == TOO_LONG)
            break;
        __m256i lanes = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_and_si128(bytes, _mm_set1_epi8(0x7f))),
                                            _mm256_load_si256((const __m256i *)shuffles[pattern]));
        lanes = _mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_set1_epi16((short)(1 | 1 << 15)), lanes),
                                  _mm256_set1_epi32(1 | 1 << 30));
        lanes = _mm256_xor_si256(_mm256_srli_epi32(lanes, 1), _mm256_srai_epi32(_mm256_slli_epi32(lanes, 31), 31));
        _mm256_storeu_si256((__m256i *)(out + done), _mm256_cvtepi32_epi64(_mm256_castsi256_si128(lanes)));
        _mm256_storeu_si256((__m256i *)(out + done + 4), _mm256_cvtepi32_epi64(_mm256_extracti128_si256(lanes, 1)));
        done += counts[pattern];
    }
    while (step[-1] >= 0x80)
        step--;
    *at = step;
    return done;
}
#endif

/* A bit for each of 64 bytes, set where a varint ends. */
SK_INLINE uint64_t find_ends(const uint8_t *bytes) {
    uint64_t ends = 0;
#ifdef __x86_64__
    for (unsigned i = 0; i < 4; i++)
        ends |= (uint64_t)(_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)bytes + i)) ^ 0xffff) << 16 * i;
#else
    for (unsigned i = 0; i < 8; i++)
        ends |= (~sk_load_64(bytes + (size_t)8 * i) & SK_TOP_BITS) * UINT64_C(0x0002040810204081) >> 56 << 8 * i;
#endif
    return ends;
}

/* The seven-bit groups of a varint of at most eight bytes, side by side. */
SK_INLINE uint64_t squeeze(uint64_t word) {
    word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
    word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
    return (word & UINT64_C(0x000000000fffffff)) | (word & UINT64_C(0x0fffffff00000000)) >> 4;
}

SK_VECTORISED static size_t take_by_words(const uint8_t **from, const uint8_t *end, size_t count,
                                          uint64_t *restrict out) {
    const uint8_t *at = *from;
    size_t done = 0;
    for (const uint8_t *bytes = at; end - bytes >= 64 && done < count; bytes += 64) {
        for (uint64_t ends = find_ends(bytes); ends != 0 && done < count; ends &= ends - 1) {
            const uint8_t *next = bytes + __builtin_ctzll(ends) + 1;
            if (G_UNLIKELY(next - at > 8))
                goto stop;
            out[done++] = sk_load_64(at) & UINT64_MAX >> (64 - 8 * (next - at));
            at = next;
        }
    }
stop:
    *from = at;
    for (size_t i = 0; i < done; i++)
        out[i] = sk_unzigzag(squeeze(out[i]));
    return done;
}

size_t sk_orc_take_varints(const uint8_t **at, const uint8_t *end, size_t count, int64_t *out) {
    size_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && (done = take_by_words(at, end, MIN(count, LEAD), (uint64_t *)out)) == LEAD)
        done += take_by_shuffles(at, end, count - done, out + done);
#endif
    return done + take_by_words(at, end, count - done, (uint64_t *)out + done);
}
