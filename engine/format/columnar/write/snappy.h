#pragma once
#include <stddef.h>
#include <stdint.h>

static inline size_t sk_snappy_room(size_t length) { return length + length / 6 + 64; }

/* Writes one block of under 4 GB to @out, which has sk_snappy_room(), and gives its length. */
size_t sk_snappy_compress(const uint8_t *in, size_t length, uint8_t *out);
