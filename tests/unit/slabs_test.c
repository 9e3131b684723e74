/* Threads take blocks of every size, and free each other's. */
#include "engine/base/pages.h"
#include "engine/base/slabs.h"

#include <glib.h>
#include <stdatomic.h>
#include <string.h>

#define MOST_BYTES (16 * SK_HUGE_PAGE_BYTES)
#define N_THREADS 4
#define N_PLACES 200

typedef struct {
    size_t bytes;
    unsigned char fill[];
} Block;

static _Atomic(Block *) places[N_PLACES];

static void check_and_free(Block *block) {
    if (block == NULL)
        return;
    g_assert_cmpuint(block->fill[0], ==, block->bytes % 251);
    g_assert_cmpint(memcmp(block->fill, block->fill + 1, block->bytes - sizeof *block - 1), ==, 0);
    sk_slabs_give_back(block, block->bytes);
}

static void *churn(void *seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(GPOINTER_TO_UINT(seed));
    for (int i = 0; i < 1000; i++) {
        size_t bytes = (size_t)g_rand_int_range(random, 1, 4096 << g_rand_int_range(random, 0, i % 8 == 0 ? 10 : 4));
        Block *block = sk_slabs_take(bytes, MOST_BYTES);
        if (block != NULL) {
            block->bytes = bytes;
            memset(block->fill, (int)(bytes % 251), bytes - sizeof *block);
        }
        check_and_free(atomic_exchange(&places[g_rand_int_range(random, 0, N_PLACES)], block));
    }
    return NULL;
}

static void test_slabs(void) {
    GThread *threads[N_THREADS];
    for (unsigned i = 0; i < N_THREADS; i++)
        threads[i] = g_thread_new(NULL, churn, GUINT_TO_POINTER(i));
    for (unsigned i = 0; i < N_THREADS; i++)
        g_thread_join(threads[i]);
    for (size_t i = 0; i < N_PLACES; i++)
        check_and_free(places[i]);

    /* No slab is left, so there is room for exactly one. */
    size_t bytes = SK_HUGE_PAGE_BYTES / 2;
    void *block = sk_slabs_take(bytes, SK_HUGE_PAGE_BYTES);
    g_assert_nonnull(block);
    g_assert_null(sk_slabs_take(bytes, SK_HUGE_PAGE_BYTES));
    sk_slabs_give_back(block, bytes);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slabs/blocks-do-not-overlap-and-all-come-back", test_slabs);
    return g_test_run();
}
