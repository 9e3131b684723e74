#pragma once
/* ORC's run-length encodings: of bytes, and version 2 of that of integers. Each call ends its last run, and gives the
 * end of what it wrote. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The room that @count values of @size bytes need. */
static inline size_t sk_orc_runs_room(size_t count, size_t size) { return count * (size + 4) + 64; }

/* Each may read 64 bytes past the values. */
char *sk_orc_encode_bytes(const uint8_t *values, size_t count, char *out);
/* @is_aligned keeps values from straddling bytes. That takes more of them, but far fewer once a codec has found those
 * that recur. */
char *sk_orc_encode_longs(const int64_t *values, size_t count, bool is_signed, bool is_aligned, char *out);
/* For a signed stream, none may be above INT16_MAX. */
char *sk_orc_encode_shorts(const uint16_t *values, size_t count, bool is_signed, bool is_aligned, char *out);
