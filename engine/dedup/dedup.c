/* The dedup operator. docs/dedup.md has the method; this file takes it through its phases:
 *   consume  packs rows into the store
 *   FLUSH    ends each worker's input
 *   PREFILTER   when rows are on disk, finds the hashes that come only once
 *   PARTITION    partitions the rows by hash; SEAL ends that
 *   RANK    drops the rows that rank too low; CLOSE ends that
 *   source   reads the store again in input order, and gives the rows that are left */
#include "engine/dedup/dedup.h"

#include "engine/dedup/ranker.h"

#include <inttypes.h>

#define MOST_BATCHES_PER_TASK 16
#define TASKS_PER_WORKER 4
#define BYTES_PER_MORSEL ((size_t)1 << 20)
#define MIN_LONG_MORSEL_BYTES ((size_t)16 << 20)
#define MAX_LONG_MORSEL_BYTES ((size_t)512 << 20)
/* Rows beyond this share of the memory limit go to disk before the ranking, which needs room too. */
#define RESIDENT_SHARE 0.5

typedef enum { CONSUME, FLUSH, PREFILTER, PARTITION, SEAL, RANK, CLOSE } Phase;

typedef struct {
    SkBuffer buffer;
    SkRanker *ranker;
    SkArena *arena;
    size_t next_batch, end_batch; /* of its morsel */
    size_t next_row;              /* in that batch */
    SkLoadedRows rows;

    /* The patches of one partition, by row number within it. */
    int patch_partition;
    SkArena *patch_arena;
    const char **patches;
} Worker;

typedef struct {
    SkOperator base;
    SkRowFormat format;
    SkSpill *spill;
    SkRowStore *store;
    const SkRowIndex *index;
    SkDedupState state;
    Worker *workers;
    Phase phase;
    bool on_disk, has_patches, has_long_morsels;
    size_t batches_per_task, n_ranking_tasks;

    GMutex lock; /* guards dealing morsels */
    uint64_t next_morsel;
    size_t bytes_left; /* of the survivors that are not dealt */
    atomic_size_t next_batch;
} Dedup;

static SkFlow consume(SkOperator *self, unsigned worker, const SkBatch *in, GError **error) {
    return sk_row_store_add(((Dedup *)self)->store, worker, in, error) ? SK_FLOW_OK : SK_FLOW_ERROR;
}

static size_t count_survivors(const Dedup *dedup, const SkStoredRows *batch) {
    return batch->n_rows - sk_dedup_state_count_dropped(&dedup->state, batch->first_row, batch->n_rows);
}

/* An estimate. */
static size_t surviving_bytes(const Dedup *dedup, const SkStoredRows *batch) {
    return batch->row_bytes * count_survivors(dedup, batch) / batch->n_rows;
}

static void count_results(Dedup *dedup) {
    uint64_t n_in = dedup->index->n_rows_seen, n_kept = 0;
    for (size_t i = 0; i < dedup->index->n_batches; i++) {
        n_kept += count_survivors(dedup, &dedup->index->batches[i]);
        dedup->bytes_left += surviving_bytes(dedup, &dedup->index->batches[i]);
    }
    dedup->base.detail =
        g_strdup_printf("%" PRIu64 " rows in, %" PRIu64 " kept, %" PRIu64 " dropped", n_in, n_kept, n_in - n_kept);
    sk_query_info(dedup->base.query, "De-duplication: %s", dedup->base.detail);
}

static bool start_state(Dedup *dedup, GError **error) {
    if ((dedup->index = sk_row_store_index(dedup->store, error)) == NULL)
        return false;
    dedup->batches_per_task =
        CLAMP(dedup->index->n_batches / dedup->base.query->n_workers / TASKS_PER_WORKER, 1, MOST_BATCHES_PER_TASK);
    dedup->state = (SkDedupState){dedup->base.query, dedup->base.account, &dedup->format, dedup->index->n_rows};
    return sk_dedup_state_start(&dedup->state, dedup->spill, dedup->on_disk, error);
}

static bool next_phase(SkOperator *self, size_t *n_tasks, GError **error) {
    Dedup *dedup = (Dedup *)self;
    SkUsage usage = sk_account_usage(self->account);
    *n_tasks = self->query->n_workers;
    switch (dedup->phase++) {
    case CONSUME:
        dedup->on_disk = usage.spilled > 0 || (double)usage.held > RESIDENT_SHARE * (double)usage.limit ||
                         sk_account_should_spill(self->account);
        return true;
    case FLUSH:
        if (!start_state(dedup, error))
            return false;
        dedup->phase = dedup->on_disk ? PREFILTER : PARTITION;
        G_GNUC_FALLTHROUGH;
    case PREFILTER:
        *n_tasks = dedup->index->n_batches / dedup->batches_per_task + 1;
        return true;
    case SEAL:
        sk_free((void *)g_steal_pointer(&dedup->state.buckets));
        *n_tasks = dedup->n_ranking_tasks = MAX(sk_partitioner_n_tasks(dedup->state.candidates), 1);
        return true;
    case CLOSE:
        g_clear_pointer(&dedup->state.candidates, sk_partitioner_free);
        dedup->has_patches = sk_partitioner_n_tasks(dedup->state.patches) > 0;
        count_results(dedup);
        *n_tasks = 0;
        return true;
    default:
        return true;
    }
}

static bool prefilter_or_partition(Dedup *dedup, unsigned worker, size_t task, GError **error) {
    size_t end = MIN((task + 1) * dedup->batches_per_task, dedup->index->n_batches);
    for (size_t i = task * dedup->batches_per_task; i < end; i++) {
        const SkStoredRows *batch = &dedup->index->batches[i];
        SkLoadedRows rows;
        if (!sk_row_store_load(dedup->store, batch, dedup->phase == PREFILTER, &dedup->workers[worker].buffer, &rows,
                               error))
            return false;
        if (dedup->phase == PREFILTER)
            sk_dedup_state_prefilter(&dedup->state, batch, &rows);
        else if (!sk_dedup_state_partition(&dedup->state, worker, batch, &rows, error))
            return false;
    }
    return true;
}

static bool run_task(SkOperator *self, unsigned worker, size_t task, GError **error) {
    Dedup *dedup = (Dedup *)self;
    switch (dedup->phase) {
    case FLUSH:
        return sk_row_store_finish(dedup->store, (unsigned)task, dedup->on_disk, error);
    case SEAL:
        return sk_partitioner_finish(dedup->state.candidates, (unsigned)task, error) &&
               (!sk_account_should_spill(self->account) ||
                sk_partitioner_spill(dedup->state.candidates, (unsigned)task, error));
    case RANK:
        if (dedup->workers[worker].ranker == NULL)
            dedup->workers[worker].ranker = sk_ranker_new(&dedup->state, worker);
        return sk_ranker_run(dedup->workers[worker].ranker, task, dedup->n_ranking_tasks, error);
    case CLOSE:
        g_clear_pointer(&dedup->workers[task].ranker, sk_ranker_free);
        return sk_partitioner_finish(dedup->state.patches, (unsigned)task, error);
    default:
        return prefilter_or_partition(dedup, worker, task, error);
    }
}

static void lengthen_morsels(SkOperator *self) { ((Dedup *)self)->has_long_morsels = true; }

/* Long morsels shorten toward the end, so that the workers finish together. */
static size_t next_morsel_bytes(const Dedup *dedup) {
    const SkQuery *query = dedup->base.query;
    size_t share = dedup->bytes_left / (2 * query->n_workers - 1);
    size_t bytes =
        dedup->has_long_morsels ? CLAMP(share, MIN_LONG_MORSEL_BYTES, MAX_LONG_MORSEL_BYTES) : BYTES_PER_MORSEL;
    return bytes * query->batch_rows / SK_BATCH_ROWS;
}

static SkFlow claim(SkOperator *self, unsigned index, uint64_t *morsel, G_GNUC_UNUSED GError **error) {
    Dedup *dedup = (Dedup *)self;
    Worker *worker = &dedup->workers[index];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&dedup->lock);
    worker->next_batch = worker->end_batch = dedup->next_batch;
    if (worker->next_batch == dedup->index->n_batches)
        return SK_FLOW_END;
    size_t bytes = 0;
    for (size_t most = next_morsel_bytes(dedup); bytes < most && worker->end_batch < dedup->index->n_batches;)
        bytes += surviving_bytes(dedup, &dedup->index->batches[worker->end_batch++]);
    dedup->bytes_left -= bytes;
    dedup->next_batch = worker->end_batch;
    *morsel = dedup->next_morsel++;
    return SK_FLOW_OK;
}

static bool load_patches(const SkDedupState *state, Worker *worker, uint8_t partition, GError **error) {
    uint64_t n_rows = sk_dedup_state_rows_per_patch_partition(state);
    g_auto(SkPartitionReader) reader = sk_partition_reader(state->patches, partition, SK_PARTITIONER_PARTITIONS);
    sk_arena_reset(worker->patch_arena);
    worker->patch_partition = partition;
    if ((worker->patches = sk_arena_alloc0(worker->patch_arena, n_rows, sizeof(char *), error)) == NULL)
        return false;
    for (SkPartitionChunk chunk; sk_partition_reader_next(&reader, &chunk, error);) {
        if (chunk.start == NULL)
            return true;
        size_t length = (size_t)(chunk.end - chunk.start);
        char *copy = sk_arena_alloc(worker->patch_arena, length, 1, error);
        if (copy == NULL)
            return false;
        for (const char *patch = memcpy(copy, chunk.start, length); patch < copy + length;
             patch += ((const SkPatch *)patch)->size)
            worker->patches[((const SkPatch *)patch)->row % n_rows] = patch + sizeof(SkPatch);
    }
    return false;
}

static bool fill_ranks(const Dedup *dedup, const uint64_t *numbers, SkArena *arena, SkBatch *out, GError **error) {
    const SkColumn *rank = dedup->format.plan->rank;
    int column = sk_columns_find(dedup->format.output, rank);
    if (column < 0)
        return true;
    if (!sk_vector_init(&out->columns[column], rank->type, out->n_rows, arena, error))
        return false;
    const uint32_t *ranks = dedup->state.ranks;
    for (size_t i = 0; i < out->n_rows; i++)
        out->columns[column].i64[i] = ranks != NULL ? ranks[numbers[i]] + 1 : 1;
    return true;
}

/* The survivors among the rows of @batch from worker->next_row up to @end. */
static bool give_survivors(Dedup *dedup, Worker *worker, const SkStoredRows *batch, size_t end, SkBatch *out,
                           GError **error) {
    const char *rows[SK_BATCH_ROWS], *firsts[SK_BATCH_ROWS];
    uint64_t numbers[SK_BATCH_ROWS], patch_rows = sk_dedup_state_rows_per_patch_partition(&dedup->state);
    size_t count = 0;
    for (size_t row = worker->next_row; row < end; row++) {
        numbers[count] = batch->first_row + row;
        rows[count] = worker->rows.bytes + worker->rows.offsets[row];
        count += !sk_dedup_state_is_dropped(&dedup->state, numbers[count]);
    }
    for (size_t i = 0; i < count; i++) {
        const char *patch = dedup->has_patches ? worker->patches[numbers[i] % patch_rows] : NULL;
        firsts[i] = patch != NULL ? patch : sk_row_firsts(rows[i]);
    }
    return sk_operator_begin_batch(&dedup->base, &worker->arena, count, out, error) &&
           sk_rows_read(&dedup->format, rows, firsts, worker->arena, out, error) &&
           fill_ranks(dedup, numbers, worker->arena, out, error);
}

static SkFlow read_survivors(SkOperator *self, unsigned index, SkBatch *out, GError **error) {
    Dedup *dedup = (Dedup *)self;
    Worker *worker = &dedup->workers[index];
    if (worker->next_batch == worker->end_batch)
        return SK_FLOW_END;
    const SkStoredRows *batch = &dedup->index->batches[worker->next_batch];
    if (worker->next_row == 0 && !sk_row_store_load(dedup->store, batch, false, &worker->buffer, &worker->rows, error))
        return SK_FLOW_ERROR;
    size_t end = batch->n_rows;
    if (dedup->has_patches) {
        /* A batch borrows the patches, so it ends where their partition does. */
        uint8_t partition = sk_dedup_state_patch_partition(&dedup->state, batch->first_row + worker->next_row);
        end = MIN(end, (partition + 1U) * sk_dedup_state_rows_per_patch_partition(&dedup->state) - batch->first_row);
        if (partition != worker->patch_partition && !load_patches(&dedup->state, worker, partition, error))
            return SK_FLOW_ERROR;
    }
    if (!give_survivors(dedup, worker, batch, end, out, error))
        return SK_FLOW_ERROR;
    worker->next_batch += end == batch->n_rows;
    worker->next_row = end == batch->n_rows ? 0 : end;
    return SK_FLOW_OK;
}

static double progress(SkOperator *self) {
    Dedup *dedup = (Dedup *)self;
    size_t n_dealt = dedup->next_batch;
    return n_dealt > 0 ? (double)n_dealt / (double)dedup->index->n_batches : 0;
}

static void release(SkOperator *self) {
    Dedup *dedup = (Dedup *)self;
    for (Worker *worker = dedup->workers; worker < dedup->workers + self->query->n_workers; worker++) {
        sk_buffer_clear(&worker->buffer);
        sk_ranker_free(worker->ranker);
        sk_arena_free(worker->arena);
        sk_arena_free(worker->patch_arena);
    }
    g_free(dedup->workers);
    sk_dedup_state_clear(&dedup->state);
    sk_row_store_free(dedup->store);
    sk_spill_free(dedup->spill);
    sk_row_format_clear(&dedup->format);
    g_mutex_clear(&dedup->lock);
}

SkOperator *sk_dedup_new(SkQuery *query, const SkPlan *plan) {
    static const SkSourceOps source = {
        .claim = claim, .read = read_survivors, .progress = progress, .lengthen_morsels = lengthen_morsels};
    static const SkSinkOps sink = {.consume = consume, .next_phase = next_phase, .run_task = run_task};
    static const SkOperatorClass class = {
        .name = "de-duplication", .source = &source, .sink = &sink, .release = release};
    Dedup *dedup = sk_operator_new(&class, sizeof(Dedup), query, plan);
    SkAccount *account = dedup->base.account;
    sk_row_format_init(&dedup->format, plan);
    dedup->spill = sk_spill_new(query, account);
    dedup->store = sk_row_store_new(query, account, dedup->spill, &dedup->format);
    g_mutex_init(&dedup->lock);
    dedup->workers = g_new(Worker, query->n_workers);
    for (unsigned i = 0; i < query->n_workers; i++)
        dedup->workers[i] =
            (Worker){.buffer.account = account, .patch_partition = -1, .patch_arena = sk_arena_new(account)};
    return &dedup->base;
}
