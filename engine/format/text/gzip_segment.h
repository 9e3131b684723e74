#pragma once
/* Inflates a stretch from the middle of a gzip file, without knowing where its blocks start or what came before them.
 *
 * The start is a guess: the first bit at which a valid block with Huffman codes of its own can be read. Only a reader
 * that comes from the file's start can confirm it. The output is 16-bit symbols, each a byte or a place in the unknown
 * window before the segment. Whatever is damaged or unusual just ends the segment, and is left to zlib. */
#include <stddef.h>
#include <stdint.h>

#define SK_GZIP_WINDOW 32768
/* The symbol for the window's oldest byte. */
#define SK_GZIP_FIRST_PLACE 256
#define SK_GZIP_MOST_MEMBERS 256
/* The input is followed by this many bytes that may be read. */
#define SK_GZIP_INPUT_SLACK 32

typedef struct {
    size_t end; /* among the segment's symbols */
    uint32_t crc, length;
} SkGzipTrailer;

typedef struct {
    uint16_t *symbols; /* the window's places, and then the output */
    size_t capacity;

    uint64_t first_bit, end_bit; /* blocks start at both; equal if nothing was inflated */
    size_t n_symbols;
    SkGzipTrailer trailers[SK_GZIP_MOST_MEMBERS];
    size_t n_trailers;
} SkGzipSegment;

/* Inflates the whole blocks that start in the first @n_wanted of the @n_bytes at @in, as far as they fit. The caller
 * sets @symbols and @capacity, which must be well over SK_GZIP_WINDOW. Bits are counted from @in. */
void sk_gzip_segment_inflate(SkGzipSegment *segment, const uint8_t *in, size_t n_bytes, size_t n_wanted);
