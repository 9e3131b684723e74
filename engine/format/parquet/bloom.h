#pragma once
/* Parquet's bloom filter: a value's hash chooses one block, and one bit in each of that block's 32-bit words. */
#include <stddef.h>
#include <stdint.h>

#define SK_PARQUET_BLOOM_WORDS 8
#define SK_PARQUET_BLOOM_BYTES (SK_PARQUET_BLOOM_WORDS * sizeof(uint32_t))

static inline uint64_t sk_parquet_bloom_block(uint64_t hash, uint64_t n_blocks) {
    return (hash >> 32) * n_blocks >> 32;
}

static inline unsigned sk_parquet_bloom_bit(uint64_t hash, size_t word) {
    static const uint32_t salts[SK_PARQUET_BLOOM_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                           0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    return (uint32_t)hash * salts[word] >> 27;
}
