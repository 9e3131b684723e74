#pragma once
#include <stddef.h>
#include <stdint.h>

/* Gives the length of the result, or SIZE_MAX if the block is damaged or needs more room. Nothing past the input is
 * read, nor past the result written. */
size_t sk_snappy_decompress(const uint8_t *in, size_t length, uint8_t *out, size_t room);
/* The @n_plain bytes of a block that holds them as they are, in one piece; else NULL. */
const uint8_t *sk_snappy_find_literal(const uint8_t *in, size_t length, size_t n_plain);
