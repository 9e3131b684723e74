/* ORC's varints are read many at a time. Here they are written one by one, in every mix of lengths. */
#include "engine/format/orc/read/varints.h"

#include <glib.h>

#define N_VALUES 500
#define SLACK 8

static void put_varint(GByteArray *bytes, int64_t value) {
    uint64_t rest = (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
    for (; rest >= 0x80; rest >>= 7)
        g_byte_array_append(bytes, &(guint8){rest | 0x80}, 1);
    g_byte_array_append(bytes, &(guint8){rest}, 1);
}

static int64_t random_value(int most_bits) {
    uint64_t bits = (uint64_t)(uint32_t)g_test_rand_int() << 32 | (uint32_t)g_test_rand_int();
    return (int64_t)bits >> (63 - g_test_rand_int_range(0, most_bits));
}

static void test_reads_what_was_written(void) {
    for (int round = 0; round < 2000; round++) {
        int64_t values[N_VALUES];
        size_t starts[N_VALUES + 1] = {0};
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        for (size_t i = 0; i < N_VALUES; i++) {
            values[i] = random_value(round % 2 && g_test_rand_int_range(0, 100) == 0 ? 64 : round / 2 % 40 + 1);
            put_varint(bytes, values[i]);
            starts[i + 1] = bytes->len;
        }
        /* Both have just their size, so that a sanitizer sees any overrun. */
        size_t length = bytes->len - g_test_rand_int_range(0, 20), count = g_test_rand_int_range(1, N_VALUES);
        g_autofree uint8_t *in = g_memdup2(g_byte_array_set_size(bytes, bytes->len + SLACK)->data, length + SLACK);
        g_autofree int64_t *out = g_new(int64_t, count);
        const uint8_t *at = in;
        size_t done = sk_orc_take_varints(&at, in + length, count, out);
        g_assert_cmpmem(out, done * sizeof *out, values, done * sizeof *out);
        g_assert_cmpuint(at - in, ==, starts[done]);
        g_assert_cmpuint(starts[done], <=, length);
        g_assert_true(done == count || starts[done + 1] - starts[done] > 8 || starts[done + 1] + 64 > length);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/varints/reads-what-was-written", test_reads_what_was_written);
    return g_test_run();
}
