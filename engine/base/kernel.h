#pragma once
/* For the bodies of hot loops. */
#include <stdint.h>
#include <string.h>

/* A body that is specialised by its constant arguments in each caller. */
#define SK_INLINE static inline __attribute__((always_inline))

/* A function that is also compiled for AVX2, which is chosen at run time where the processor has it. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SK_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define SK_VECTORISED
#endif

typedef __int128 SkInt128;
typedef unsigned __int128 SkUint128;

/* From any address, in the processor's byte order. */
SK_INLINE uint64_t sk_load_64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

SK_INLINE uint32_t sk_load_32(const void *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}
