/* Each worker stores the batches that it is sent. Once all are in, a list of them is sorted by position, and each scan
 * deals out runs of that list. */
#include "engine/exec/ops/materialize.h"

#include "engine/exec/rows/batch_store.h"

#define MOST_BATCHES_PER_MORSEL 16
#define MORSELS_PER_WORKER 4
/* The rows stay while other operators run and cannot be spilled then, so they get no more than this part of memory. */
#define MEMORY_DIVISOR 8

typedef struct {
    const SkBatchStore *store;
    size_t index;
} BatchRef;

typedef struct {
    SkBatchStore *store;
    SkArena *arena;
} Writer;

/* In a counted box, because an execution frees its operators in any order. */
typedef struct {
    Writer *writers;
    unsigned n_writers;
    SkSpill *spill;
    BatchRef *batches;
    size_t n_batches;
    atomic_uint n_open_scans;
} Rows;

typedef struct {
    SkOperator base;
    Rows *rows;
} Materialize;

typedef struct {
    SkArena *arena;
    size_t next, end;
} Reader;

typedef struct {
    SkOperator base;
    Rows *rows;
    Reader *readers;
    atomic_size_t next_morsel;
} SharedScan;

static void drop_rows(Rows *rows) {
    for (; rows->n_writers > 0; rows->n_writers--) {
        g_clear_pointer(&rows->writers[rows->n_writers - 1].store, sk_batch_store_free);
        sk_arena_free(rows->writers[rows->n_writers - 1].arena);
    }
    g_clear_pointer(&rows->writers, g_free);
    g_clear_pointer(&rows->spill, sk_spill_free);
    g_clear_pointer(&rows->batches, sk_free);
}

/* The sink */

static SkFlow consume(SkOperator *op, unsigned worker, const SkBatch *in, GError **error) {
    Rows *rows = ((Materialize *)op)->rows;
    Writer *writer = &rows->writers[worker];
    if (writer->store == NULL)
        writer->store = sk_batch_store_new(rows->spill, op->account, op->plan->columns);
    SkBatch kept;
    if (!sk_operator_begin_batch(op, &writer->arena, in->n_rows, &kept, error))
        return SK_FLOW_ERROR;
    sk_columns_pick(op->plan->columns, op->plan->inputs[0]->columns, in, kept.columns);
    kept.position = in->position;
    if (!sk_batch_store_add(writer->store, &kept, error))
        return SK_FLOW_ERROR;
    op->rows_out += in->n_rows;
    SkUsage usage = sk_account_usage(op->account);
    return usage.held <= usage.limit / MEMORY_DIVISOR || sk_batch_store_spill(writer->store, error) ? SK_FLOW_OK
                                                                                                    : SK_FLOW_ERROR;
}

static int compare_positions(const void *a_data, const void *b_data) {
    const BatchRef *a = a_data;
    const BatchRef *b = b_data;
    return a->store->batches[a->index].position < b->store->batches[b->index].position ? -1 : 1;
}

static bool list_batches(SkOperator *op, size_t *n_tasks, GError **error) {
    Rows *rows = ((Materialize *)op)->rows;
    size_t capacity = 0;
    for (unsigned worker = 0; worker < rows->n_writers; worker++) {
        SkBatchStore *store = rows->writers[worker].store;
        if (store == NULL)
            continue;
        g_clear_pointer(&rows->writers[worker].arena, sk_arena_free);
        sk_buffer_clear(&store->scratch);
        if (!sk_grow(op->account, &rows->batches, &capacity, rows->n_batches + store->count, sizeof(BatchRef), error))
            return false;
        for (size_t i = 0; i < store->count; i++)
            rows->batches[rows->n_batches++] = (BatchRef){store, i};
    }
    if (rows->n_batches > 1)
        qsort(rows->batches, rows->n_batches, sizeof(BatchRef), compare_positions);
    *n_tasks = 0;
    return true;
}

static void release_sink(SkOperator *op) {
    drop_rows(((Materialize *)op)->rows);
    g_atomic_rc_box_release(((Materialize *)op)->rows);
}

SkOperator *sk_materialize_new(SkQuery *query, const SkPlan *plan) {
    static const SkSinkOps sink = {.consume = consume, .next_phase = list_batches};
    static const SkOperatorClass class = {
        .name = "a shared subquery", .sink = &sink, .release = release_sink, .outlasts_run = true};
    Materialize *self = sk_operator_new(&class, sizeof *self, query, plan);
    self->rows = g_atomic_rc_box_new0(Rows);
    *self->rows = (Rows){g_new0(Writer, query->n_workers), query->n_workers, sk_spill_new(query, self->base.account)};
    return &self->base;
}

/* The sources */

static SkFlow claim(SkOperator *op, unsigned worker, uint64_t *morsel, G_GNUC_UNUSED GError **error) {
    SharedScan *self = (SharedScan *)op;
    *morsel = atomic_fetch_add(&self->next_morsel, 1);
    Reader *reader = &self->readers[worker];
    size_t length =
        CLAMP(self->rows->n_batches / op->query->n_workers / MORSELS_PER_WORKER, 1, MOST_BATCHES_PER_MORSEL);
    reader->next = *morsel * length;
    reader->end = MIN(reader->next + length, self->rows->n_batches);
    return reader->next < reader->end ? SK_FLOW_OK : SK_FLOW_END;
}

static SkFlow read_batch(SkOperator *op, unsigned worker, SkBatch *out, GError **error) {
    SharedScan *self = (SharedScan *)op;
    Reader *reader = &self->readers[worker];
    if (reader->next == reader->end)
        return SK_FLOW_END;
    BatchRef batch = self->rows->batches[reader->next++];
    SkBatch stored;
    if (!sk_operator_begin_batch(op, &reader->arena, batch.store->batches[batch.index].n_rows, out, error) ||
        !sk_batch_store_read(batch.store, batch.index, reader->arena, &stored, error))
        return SK_FLOW_ERROR;
    sk_columns_pick(op->plan->shared.columns, op->plan->shared.source->columns, &stored, out->columns);
    return SK_FLOW_OK;
}

static void release_scan(SkOperator *op) {
    SharedScan *self = (SharedScan *)op;
    for (unsigned i = 0; i < op->query->n_workers; i++)
        sk_arena_free(self->readers[i].arena);
    g_free(self->readers);
    if (--self->rows->n_open_scans == 0)
        drop_rows(self->rows);
    g_atomic_rc_box_release(self->rows);
}

SkOperator *sk_shared_scan_new(SkOperator *materialize, const SkPlan *plan) {
    static const SkSourceOps source = {.claim = claim, .read = read_batch};
    static const SkOperatorClass class = {.name = "a shared subquery", .source = &source, .release = release_scan};
    SharedScan *self = sk_operator_new(&class, sizeof *self, materialize->query, plan);
    self->rows = g_atomic_rc_box_acquire(((Materialize *)materialize)->rows);
    self->rows->n_open_scans++;
    sk_operator_wait_for(&self->base, materialize);
    self->readers = g_new0(Reader, materialize->query->n_workers);
    return &self->base;
}
