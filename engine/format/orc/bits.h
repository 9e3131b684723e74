#pragma once
#include "engine/base/kernel.h"

/* ORC's booleans start at each byte's highest bit, and a vector's bitmap at the lowest. This goes either way. */
SK_INLINE uint64_t sk_mirror_each_byte(uint64_t word) {
    word = (word & UINT64_C(0x0f0f0f0f0f0f0f0f)) << 4 | (word >> 4 & UINT64_C(0x0f0f0f0f0f0f0f0f));
    word = (word & UINT64_C(0x3333333333333333)) << 2 | (word >> 2 & UINT64_C(0x3333333333333333));
    return (word & UINT64_C(0x5555555555555555)) << 1 | (word >> 1 & UINT64_C(0x5555555555555555));
}
