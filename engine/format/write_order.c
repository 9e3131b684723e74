#include "engine/format/write_order.h"

#include "engine/base/span.h"

#include <stdatomic.h>

#define NO_MORSEL UINT64_MAX

struct SkTurns {
    const SkWriteRequest *request;
    SkDeliverer deliver;
    void *writer;
    GDestroyNotify free_backlog;
    atomic_uint_fast64_t *open_morsels; /* by worker */

    GMutex mutex;              /* guards changes to the rest */
    atomic_uint_fast64_t turn; /* the oldest morsel that is not delivered */
    GHashTable *finished;      /* later morsels, and their backlogs */
};

SkTurns *sk_turns_new(const SkWriteRequest *request, SkDeliverer deliver, void *writer, GDestroyNotify free_backlog) {
    SkTurns *turns = g_new(SkTurns, 1);
    *turns = (SkTurns){request,
                       deliver,
                       writer,
                       free_backlog,
                       g_new(atomic_uint_fast64_t, request->query->n_workers),
                       .finished = g_hash_table_new(NULL, NULL)};
    for (unsigned i = 0; i < request->query->n_workers; i++)
        turns->open_morsels[i] = NO_MORSEL;
    g_mutex_init(&turns->mutex);
    return turns;
}

void sk_turns_free(SkTurns *turns) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, turns->finished);
    for (void *backlog; g_hash_table_iter_next(&iterator, NULL, &backlog);)
        g_clear_pointer(&backlog, turns->free_backlog);
    g_hash_table_unref(turns->finished);
    g_mutex_clear(&turns->mutex);
    g_free(turns->open_morsels);
    g_free(turns);
}

bool sk_turns_enter(SkTurns *turns, unsigned worker, const SkBatch *batch) {
    turns->open_morsels[worker] = batch->position >> SK_MORSEL_SHIFT;
    return sk_turns_is_held_by(turns, worker);
}

bool sk_turns_is_held_by(const SkTurns *turns, unsigned worker) { return turns->open_morsels[worker] == turns->turn; }

bool sk_turns_end_morsel(SkTurns *turns, unsigned worker, uint64_t morsel, void *backlog, GError **error) {
    SK_SERIAL_SECTION;
    turns->open_morsels[worker] = NO_MORSEL;
    g_mutex_lock(&turns->mutex);
    g_hash_table_insert(turns->finished, GSIZE_TO_POINTER(morsel), backlog);
    bool ok = true, has_turn = morsel == turns->turn;
    while (has_turn && ok && g_hash_table_steal_extended(turns->finished, GSIZE_TO_POINTER(morsel), NULL, &backlog)) {
        g_mutex_unlock(&turns->mutex);
        ok = backlog == NULL || turns->deliver(turns->writer, backlog, error);
        g_mutex_lock(&turns->mutex);
        if (ok)
            turns->turn = ++morsel;
    }
    g_mutex_unlock(&turns->mutex);
    if (has_turn)
        turns->request->wake(turns->request->wake_data);
    return ok;
}
