/* Segments from the middle of what zlib has compressed, whole and damaged. */
#include "engine/format/text/gzip_segment.h"

#include <glib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define TEXT_BYTES 120000

static size_t below(size_t end) { return (size_t)g_test_rand_int_range(0, (int)end); }

/* Bytes of very uneven frequency, and copies from near and far. */
static uint8_t *make_text(void) {
    uint8_t *text = g_malloc(TEXT_BYTES);
    for (size_t i = 0; i < TEXT_BYTES;) {
        text[i++] = (uint8_t)below(below(below(256) + 1) + 1);
        size_t reach = (size_t)2 << below(15), distance = below(MIN(i, reach)) + 1;
        for (size_t n = below(4) > 0 ? 0 : below(below(20) == 0 ? 400 : 12); n > 0 && i < TEXT_BYTES; n--, i++)
            text[i] = text[i - distance];
    }
    return text;
}

static size_t pack(const uint8_t *text, uint8_t *packed, size_t room) {
    z_stream zlib = {.next_in = text, .avail_in = TEXT_BYTES, .next_out = packed, .avail_out = (unsigned)room};
    g_assert_cmpint(deflateInit2(&zlib, (int)below(9) + 1, Z_DEFLATED, 31, (int)below(5) + 2, 0), ==, Z_OK);
    g_assert_cmpint(deflate(&zlib, Z_FINISH), ==, Z_STREAM_END);
    deflateEnd(&zlib);
    return zlib.total_out;
}

/* How much output comes before the block that starts at @bit. */
static size_t output_before(const uint8_t *packed, size_t length, uint64_t bit) {
    g_autofree uint8_t *out = g_malloc(TEXT_BYTES);
    z_stream zlib = {.next_in = packed, .avail_in = (unsigned)length, .next_out = out, .avail_out = TEXT_BYTES};
    g_assert_cmpint(inflateInit2(&zlib, 31), ==, Z_OK);
    while (8 * zlib.total_in - (zlib.data_type & 7) != bit)
        g_assert_cmpint(inflate(&zlib, Z_BLOCK), ==, Z_OK);
    inflateEnd(&zlib);
    return zlib.total_out;
}

/* Both buffers have just their size, so that a sanitizer sees any overrun. */
static SkGzipSegment inflate_part(const uint8_t *packed, size_t length, size_t n_damaged, size_t room) {
    g_autofree uint8_t *in = memcpy(g_malloc0(length + SK_GZIP_INPUT_SLACK), packed, length);
    for (size_t i = 0; i < n_damaged; i++)
        in[below(length)] = (uint8_t)below(256);
    SkGzipSegment segment = {g_new(uint16_t, SK_GZIP_WINDOW + room), SK_GZIP_WINDOW + room};
    sk_gzip_segment_inflate(&segment, in, length, n_damaged > 0 ? length : length / 2);
    g_assert_cmpuint(segment.end_bit, <=, 8 * length);
    g_assert_cmpuint(segment.n_symbols, <=, segment.capacity);
    return segment;
}

static void check_output(const SkGzipSegment *segment, const uint8_t *text, size_t first, size_t end) {
    g_assert_cmpuint(segment->n_symbols - SK_GZIP_WINDOW, ==, end - first);
    for (size_t i = first; i < end; i++) {
        size_t symbol = segment->symbols[SK_GZIP_WINDOW + i - first], place = symbol - SK_GZIP_FIRST_PLACE;
        g_assert_cmpuint(symbol < SK_GZIP_FIRST_PLACE ? symbol : text[first + place - SK_GZIP_WINDOW], ==, text[i]);
    }
}

static void test_segments(void) {
    int n_rounds = 30, n_found = 0; /* none is found where all blocks have the fixed codes */
    for (int round = 0; round < n_rounds; round++) {
        g_autofree uint8_t *text = make_text(), *packed = g_malloc(TEXT_BYTES);
        size_t length = pack(text, packed, TEXT_BYTES), offset = below(length / 2);
        SkGzipSegment segment = inflate_part(packed + offset, length - offset, 0, TEXT_BYTES);
        if (segment.end_bit > segment.first_bit) {
            check_output(&segment, text, output_before(packed, length, 8 * offset + segment.first_bit),
                         output_before(packed, length, 8 * offset + segment.end_bit));
            n_found++;
        }
        g_free(segment.symbols);
        for (int i = 0; i < 8; i++)
            g_free(inflate_part(packed + offset, below(length - offset) + 1, below(5), 1000 << below(8)).symbols);
    }
    g_assert_cmpint(n_found, >, n_rounds / 2);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gzip/segments", test_segments);
    return g_test_run();
}
