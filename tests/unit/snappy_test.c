/* Skep's Snappy against the library's decompressor: on blocks of every kind of element, whole and damaged, and on those
 * that Skep compresses. */
#include "engine/format/columnar/read/snappy.h"
#include "engine/format/columnar/write/snappy.h"

#include <glib.h>
#include <snappy-c.h>
#include <string.h>

static size_t below(size_t end) { return (size_t)g_test_rand_int_range(0, (int)end); }

static void put(GByteArray *block, size_t value, size_t n_bytes) {
    for (size_t i = 0; i < n_bytes; i++)
        g_byte_array_append(block, &(guint8){value >> 8 * i}, 1);
}

/* The library's compressor never makes some of these. Gives the plain length. */
static size_t add_element(GByteArray *block, size_t done) {
    size_t kind = done == 0 ? 0 : below(4), length = below(below(8) == 0 ? 64 : 12) + 1;
    if (kind == 0) {
        size_t n_length_bytes = below(20) == 0 ? below(4) + 1 : 0;
        length = n_length_bytes > 0 ? below(n_length_bytes > 1 ? 3000 : 256) + 1 : MIN(length, 60);
        put(block, (n_length_bytes > 0 ? 59 + n_length_bytes : length - 1) << 2, 1);
        put(block, length - 1, n_length_bytes);
        for (size_t i = 0; i < length; i++)
            put(block, below(256), 1);
        return length;
    }
    size_t reach = below(2) == 0 ? 70 : kind == 1 ? 2047 : kind == 2 ? 65535 : done;
    size_t offset = below(MIN(done, reach)) + 1;
    length = kind == 1 ? length % 8 + 4 : length;
    put(block, kind == 1 ? offset >> 8 << 5 | (length - 4) << 2 | 1 : (length - 1) << 2 | kind, 1);
    put(block, offset, kind == 3 ? 4 : kind);
    return length;
}

/* Both buffers have just their size, so that a sanitizer sees any overrun. */
static gboolean check(const GByteArray *block, size_t room) {
    g_autofree guint8 *in = g_memdup2(block->data, block->len), *ours = g_malloc(room + 1);
    g_autofree char *theirs = g_malloc(room + 1);
    size_t expected = room;
    if (snappy_uncompress((const char *)in, block->len, theirs, &expected) != SNAPPY_OK)
        expected = SIZE_MAX;
    g_assert_cmpuint(sk_snappy_decompress(in, block->len, ours + 1, room), ==, expected);
    if (expected != SIZE_MAX)
        g_assert_cmpmem(ours + 1, expected, theirs, expected);
    const uint8_t *literal = sk_snappy_find_literal(in, block->len, room);
    if (literal != NULL) {
        g_assert_cmpuint(expected, ==, room);
        g_assert_cmpmem(literal, room, theirs, room);
    }
    return expected != SIZE_MAX;
}

static void test_agrees_with_the_library(void) {
    for (size_t round = 0; round < 300; round++) {
        g_autoptr(GByteArray) block = g_byte_array_new();
        size_t length = 0, goal = below(round % 30 == 0 ? 150000 : 3000);
        put(block, 0, 3);
        while (length < goal)
            length += add_element(block, length);
        memcpy(block->data, (guint8[]){length | 0x80, length >> 7 | 0x80, length >> 14}, 3);
        g_assert_true(check(block, length));
        g_assert_false(length > 0 && check(block, length - 1));
        for (size_t i = 0; i < 5; i++) {
            block->data[below(block->len)] = below(256);
            check(block, length);
        }
        g_byte_array_set_size(block, below(block->len) + 1);
        check(block, length);
    }
}

/* Stretches of new bytes, and copies of earlier ones. */
static void fill_with_repeats(guint8 *bytes, size_t length) {
    size_t longest = (size_t)2 << below(12), n_letters = below(2) == 0 ? 256 : below(4) + 1;
    for (size_t at = 0; at < length;) {
        size_t reach = (size_t)2 << below(17), offset = at == 0 || below(3) == 0 ? 0 : below(MIN(at, reach)) + 1;
        for (size_t end = at + below(longest) + 1; at < MIN(end, length); at++)
            bytes[at] = offset > 0 ? bytes[at - offset] : below(n_letters);
    }
}

static void test_the_library_reads_what_was_compressed(void) {
    size_t plain_total = 0, packed_total = 0;
    for (size_t round = 0; round < 400; round++) {
        size_t length = round < 100 ? round : round < 140 ? 65536 - 120 + round : below((size_t)2 << below(18));
        g_autofree guint8 *in = g_malloc(MAX(length, 1)), *packed = g_malloc(sk_snappy_room(length));
        g_autofree char *out = g_malloc(length + 1);
        fill_with_repeats(in, length);
        size_t n_packed = sk_snappy_compress(in, length, packed), n_out = length;
        g_assert_cmpint(snappy_uncompress((const char *)packed, n_packed, out, &n_out), ==, SNAPPY_OK);
        g_assert_cmpmem(out, n_out, in, length);
        plain_total += length;
        packed_total += n_packed;
    }
    g_assert_cmpuint(packed_total, <, plain_total * 2 / 3);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/snappy/library", test_agrees_with_the_library);
    g_test_add_func("/snappy/the-library-reads-what-was-compressed", test_the_library_reads_what_was_compressed);
    return g_test_run();
}
