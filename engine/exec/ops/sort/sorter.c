/* An external merge sort whose last merge is parallel too, because each worker merges its own range of keys.
 *
 * 1. A row becomes a record whose key compares as bytes and ends with the row's position. That makes the sort stable
 *    whichever worker took the row, so runs may be merged in any order.
 * 2. Memory cannot be given back once the ranges are being read. So after any spill, all the runs go to disk.
 * 3. Each reader holds one block of every spilled run. If those would not fit, runs are first merged into fewer.
 * 4. With a limit, a worker keeps little more than that many records, and drops new rows that sort after them all. */
#include "engine/exec/ops/sort/sorter.h"

#include "engine/base/span.h"
#include "engine/exec/ops/sort/sorted_run.h"
#include "engine/types/packed.h"

#define BATCHES_PER_RUN 64
#define MIN_RUN_BYTES (256U << 10)
#define MAX_RUN_BYTES (8U << 20)
/* Small ranges suit sinks that keep the order. But each reads a block of every spilled run in vain. */
#define MIN_RANGE_BLOCKS 16
#define RANGE_BLOCKS_PER_SPILLED_RUN 4
#define MIN_FAN_IN 8

typedef struct {
    SkArena *scratch; /* for one batch */
    SkArena *records; /* not yet in a run */
    SkSortRef *refs;
    size_t n_refs, ref_capacity, n_bytes;
    SkBuffer cutoff; /* a key that n_needed rows do not exceed, once one is known */
    GPtrArray *runs;

    SkMerge *merge;
    const SkSortRecord **read;
} Worker;

typedef enum { PHASE_INPUT, PHASE_LAST_RUNS, PHASE_MERGE } Phase;

typedef struct SkSorterState {
    SkSortSpec spec;
    SkColumns keys;            /* the groups, then the order */
    SkFilterValues *published; /* if set, each record has its first key's value after the payload */
    SkSpill *spill;
    Worker *workers;

    Phase phase;
    GPtrArray *runs;
    GPtrArray *inputs; /* the runs that a phase merges, fan_in for each task */
    size_t fan_in;
    SkKeyBound *bounds; /* between the ranges */
    size_t n_ranges;
    atomic_size_t next_range;
} State;

static State *state_of(SkOperator *op) { return ((SkSorter *)op)->state; }

static void free_run(void *run) { sk_sorted_run_free(run); }

static Worker *worker_of(SkOperator *op, unsigned number) {
    Worker *worker = &state_of(op)->workers[number];
    if (worker->runs == NULL) {
        worker->scratch = sk_arena_new(op->account);
        worker->records = sk_arena_new(op->account);
        worker->cutoff.account = op->account;
        worker->runs = g_ptr_array_new_with_free_func(free_run);
    }
    return worker;
}

void sk_sorter_init(SkSorter *sorter, SkSortSpec spec) {
    State *state = sorter->state = g_new0(State, 1);
    state->spec = spec;
    state->keys.count = spec.groups.count + spec.order.count;
    state->keys.items = g_new(const SkColumn *, state->keys.count);
    for (size_t i = 0; i < state->keys.count; i++)
        state->keys.items[i] =
            i < spec.groups.count ? spec.groups.items[i] : spec.order.items[i - spec.groups.count].column;
    state->spill = sk_spill_new(sorter->base.query, sorter->base.account);
    state->workers = g_new0(Worker, sorter->base.query->n_workers);
    state->runs = g_ptr_array_new_with_free_func(free_run);
    state->inputs = g_ptr_array_new_with_free_func(free_run);
}

void sk_sorter_publish_cutoff(SkSorter *sorter, SkFilterValues *values) {
    sorter->state->published = sk_filter_values_ref(values);
}

void sk_sorter_release(SkSorter *sorter) {
    State *state = sorter->state;
    for (unsigned i = 0; i < sorter->base.query->n_workers; i++) {
        Worker *worker = &state->workers[i];
        g_clear_pointer(&worker->scratch, sk_arena_free);
        g_clear_pointer(&worker->records, sk_arena_free);
        g_clear_pointer(&worker->runs, g_ptr_array_unref);
        sk_free(worker->refs);
        sk_buffer_clear(&worker->cutoff);
        sk_merge_free(worker->merge);
        sk_free(worker->read);
    }
    g_free(state->workers);
    g_free(state->keys.items);
    g_ptr_array_unref(state->runs);
    g_ptr_array_unref(state->inputs);
    sk_free(state->bounds);
    g_clear_pointer(&state->published, sk_filter_values_unref);
    sk_spill_free(state->spill);
    g_free(state);
}

/* From rows to records */

/* A batch on its way to becoming records. */
typedef struct {
    SkBatch keys, payload;
    uint64_t position;
    uint32_t *rows; /* of the input */
    size_t *group_sizes, *key_sizes, *payload_sizes;
    char **cursors;
} Encoding;

static bool begin_encoding(SkOperator *op, const SkBatch *in, SkArena *arena, Encoding *out, GError **error) {
    const State *state = state_of(op);
    SkColumns inputs = op->plan->inputs[0]->columns;
    size_t n_rows = in->n_rows;
    out->position = in->position;
    if (!sk_batch_pick(state->keys, inputs, in, arena, &out->keys, error) ||
        !sk_batch_pick(state->spec.payload, inputs, in, arena, &out->payload, error))
        return false;
    out->group_sizes = sk_arena_alloc(arena, n_rows, 3 * sizeof(size_t) + sizeof(char *) + sizeof(uint32_t), error);
    if (out->group_sizes == NULL)
        return false;
    out->key_sizes = out->group_sizes + n_rows;
    out->payload_sizes = out->key_sizes + n_rows;
    out->cursors = (char **)(out->payload_sizes + n_rows);
    out->rows = (uint32_t *)(out->cursors + n_rows);
    for (size_t row = 0; row < n_rows; row++)
        out->rows[row] = (uint32_t)row;
    return true;
}

static void measure_keys(const State *state, Encoding *encoding) {
    size_t n_rows = encoding->keys.n_rows;
    size_t n_groups = state->spec.groups.count;
    memset(encoding->group_sizes, 0, n_rows * sizeof(size_t));
    for (size_t i = 0; i < n_groups; i++)
        sk_sort_key_measure(&encoding->keys.columns[i], n_rows, encoding->group_sizes);
    for (size_t row = 0; row < n_rows; row++)
        encoding->key_sizes[row] = encoding->group_sizes[row] + SK_RECORD_POSITION_BYTES;
    for (size_t i = n_groups; i < state->keys.count; i++)
        sk_sort_key_measure(&encoding->keys.columns[i], n_rows, encoding->key_sizes);
}

static void write_keys(const State *state, Encoding *encoding) {
    size_t n_rows = encoding->keys.n_rows;
    size_t n_groups = state->spec.groups.count;
    for (size_t i = 0; i < state->keys.count; i++) {
        SkDirection direction =
            i < n_groups ? (SkDirection){.nulls_first = true} : state->spec.order.items[i - n_groups].direction;
        sk_sort_key_write(&encoding->keys.columns[i], direction, n_rows, encoding->cursors);
    }
    for (size_t row = 0; row < n_rows; row++) {
        uint64_t position = GUINT64_TO_BE(encoding->position + encoding->rows[row]);
        memcpy(encoding->cursors[row], &position, SK_RECORD_POSITION_BYTES);
        encoding->cursors[row] += SK_RECORD_POSITION_BYTES;
    }
}

/* Leaves only the rows that can still be among the first n_needed. */
static bool apply_cutoff(const State *state, Worker *worker, Encoding *encoding, GError **error) {
    size_t n_rows = encoding->keys.n_rows;
    size_t total = 0;
    measure_keys(state, encoding);
    for (size_t row = 0; row < n_rows; row++)
        total += encoding->key_sizes[row];
    char *key = sk_arena_bytes(worker->scratch, total, error);
    if (key == NULL)
        return false;
    for (size_t row = 0, at = 0; row < n_rows; at += encoding->key_sizes[row++])
        encoding->cursors[row] = key + at;
    write_keys(state, encoding);

    uint64_t first_word = sk_key_word(worker->cutoff.data);
    size_t n_kept = 0;
    for (size_t row = 0; row < n_rows; key += encoding->key_sizes[row++])
        if (sk_key_word(key) <= first_word &&
            sk_key_compare(key, encoding->key_sizes[row], worker->cutoff.data, worker->cutoff.length) < 0)
            encoding->rows[n_kept++] = (uint32_t)row;
    encoding->keys.n_rows = 0;
    return n_kept == 0 ||
           (sk_batch_select(&encoding->keys, encoding->rows, n_kept, worker->scratch, &encoding->keys, error) &&
            sk_batch_select(&encoding->payload, encoding->rows, n_kept, worker->scratch, &encoding->payload, error));
}

static bool add_records(const State *state, Worker *worker, Encoding *encoding, GError **error) {
    size_t n_rows = encoding->keys.n_rows;
    const SkBatch *payload = &encoding->payload;
    measure_keys(state, encoding);
    memset(encoding->payload_sizes, 0, n_rows * sizeof(size_t));
    sk_pack_measure(payload->columns, payload->n_columns, n_rows, encoding->payload_sizes);
    if (state->published != NULL)
        sk_pack_measure(encoding->keys.columns, 1, n_rows, encoding->payload_sizes);
    if (!sk_grow(worker->records->account, &worker->refs, &worker->ref_capacity, worker->n_refs + n_rows,
                 sizeof(SkSortRef), error))
        return false;
    for (size_t row = 0; row < n_rows; row++) {
        size_t size = sizeof(SkSortRecord) + encoding->key_sizes[row] + encoding->payload_sizes[row];
        if (size > UINT32_MAX)
            return sk_fail(error, SK_ERROR_RESOURCE, "a row of more than 4 GB cannot be sorted");
        SkSortRecord *record = (SkSortRecord *)sk_arena_bytes(worker->records, size, error);
        if (record == NULL)
            return false;
        record->size = (uint32_t)size;
        record->key_length = (uint32_t)encoding->key_sizes[row];
        record->group_length = state->spec.grouped ? (uint32_t)encoding->group_sizes[row] : record->key_length;
        encoding->cursors[row] = record->key;
        worker->refs[worker->n_refs++].record = record;
        worker->n_bytes += size;
    }
    write_keys(state, encoding);
    sk_pack_write(payload->columns, payload->n_columns, n_rows, SK_PACK_EXACT, encoding->cursors);
    if (state->published != NULL)
        sk_pack_write(encoding->keys.columns, 1, n_rows, SK_PACK_EXACT, encoding->cursors);
    return true;
}

/* From records to runs */

static bool publish_cutoff(const State *state, Worker *worker, const SkSortRecord *last, GError **error) {
    const char *cursor = sk_sort_record_payload(last);
    for (size_t i = 0; i < state->spec.payload.count; i++)
        cursor = sk_pack_skip(state->spec.payload.items[i]->type, cursor);
    SkVector bound;
    if (!sk_pack_read(state->keys.items[0]->type, &cursor, 1, worker->scratch, &bound, error))
        return false;
    sk_filter_values_tighten(state->published, &bound);
    return true;
}

/* Sorts the worker's records, and forgets those past n_needed. */
static bool sort_records(const State *state, Worker *worker, GError **error) {
    sk_autofree SkSortRef *spare = sk_alloc(worker->records->account, worker->n_refs, sizeof *spare, error);
    if (spare == NULL)
        return false;
    sk_records_sort(worker->refs, spare, worker->n_refs);
    if (worker->n_refs < state->spec.n_needed)
        return true;
    for (size_t i = state->spec.n_needed; i < worker->n_refs; i++)
        worker->n_bytes -= worker->refs[i].record->size;
    worker->n_refs = state->spec.n_needed;
    const SkSortRecord *last = worker->refs[worker->n_refs - 1].record;
    worker->cutoff.length = 0;
    return sk_buffer_append(&worker->cutoff, last->key, last->key_length, error) &&
           (state->published == NULL || publish_cutoff(state, worker, last, error));
}

static bool drop_unneeded(const State *state, Worker *worker, GError **error) {
    if (!sort_records(state, worker, error))
        return false;
    sk_arena_reset(worker->scratch);
    for (size_t i = 0; i < worker->n_refs; i++) {
        const SkSortRecord *record = worker->refs[i].record;
        char *copy = sk_arena_bytes(worker->scratch, record->size, error);
        if (copy == NULL)
            return false;
        worker->refs[i].record = memcpy(copy, record, record->size);
    }
    SkArena *emptied = worker->records;
    worker->records = worker->scratch;
    worker->scratch = emptied;
    return true;
}

static bool make_run(const State *state, Worker *worker, GError **error) {
    if (worker->n_refs == 0)
        return true;
    SkSortedRun *run = sk_sorted_run_new(worker->records->account);
    g_ptr_array_add(worker->runs, run);
    if (!sort_records(state, worker, error))
        return false;
    run->bytes.data = sk_alloc(run->bytes.account, worker->n_bytes, 1, error);
    if (run->bytes.data == NULL)
        return false;
    run->bytes.capacity = worker->n_bytes;
    for (size_t i = 0; i < worker->n_refs; i++) {
        __builtin_prefetch(worker->refs[MIN(i + 8, worker->n_refs - 1)].record);
        if (!sk_sorted_run_append(run, worker->refs[i].record, error))
            return false;
    }
    worker->n_refs = worker->n_bytes = 0;
    sk_arena_reset(worker->records);
    return true;
}

/* The newest first: those before a spilled run are in the file already. */
static bool spill_runs(SkOperator *op, Worker *worker, GError **error) {
    for (unsigned i = worker->runs->len; i > 0 && ((SkSortedRun *)worker->runs->pdata[i - 1])->n_spilled_blocks == 0;
         i--)
        if (!sk_query_keep_going(op->query, error) ||
            !sk_sorted_run_spill(worker->runs->pdata[i - 1], state_of(op)->spill, error))
            return false;
    return true;
}

/* Its part of the memory that the sort holds or could take. */
static size_t worker_share(SkOperator *op) {
    return (sk_account_usage(op->account).held + sk_account_headroom(op->account)) / op->query->n_workers;
}

static SkFlow consume(SkOperator *op, unsigned number, const SkBatch *in, GError **error) {
    const State *state = state_of(op);
    Worker *worker = worker_of(op, number);
    if (state->spec.n_needed == 0)
        return SK_FLOW_END;
    sk_arena_reset(worker->scratch);
    Encoding encoding;
    if (!begin_encoding(op, in, worker->scratch, &encoding, error) ||
        (worker->cutoff.length > 0 && !apply_cutoff(state, worker, &encoding, error)) ||
        (encoding.keys.n_rows > 0 && !add_records(state, worker, &encoding, error)) ||
        (worker->n_refs / 2 >= state->spec.n_needed && !drop_unneeded(state, worker, error)))
        return SK_FLOW_ERROR;
    size_t run_bytes = worker_share(op) / 8;
    bool full = worker->n_refs >= (size_t)BATCHES_PER_RUN * op->query->batch_rows ||
                worker->n_bytes >= CLAMP(run_bytes, MIN_RUN_BYTES, MAX_RUN_BYTES);
    bool done = (!full || make_run(state, worker, error)) &&
                (!sk_account_should_spill(op->account) || spill_runs(op, worker, error));
    return done ? SK_FLOW_OK : SK_FLOW_ERROR;
}

/* After the input */

static bool make_last_run(SkOperator *op, Worker *worker, GError **error) {
    if (worker->runs == NULL)
        return true;
    if (!make_run(state_of(op), worker, error))
        return false;
    sk_arena_release(worker->records);
    sk_arena_release(worker->scratch);
    g_clear_pointer(&worker->refs, sk_free);
    /* A sort that did not fit gives all its memory back: it cannot spill later, when its readers need room. */
    bool fits = sk_account_usage(op->account).spilled == 0 && !sk_account_should_spill(op->account);
    return fits || spill_runs(op, worker, error);
}

static bool merge_runs(SkOperator *op, Worker *worker, size_t task, GError **error) {
    State *state = state_of(op);
    size_t first = task * state->fan_in;
    g_autoptr(SkMerge) merge =
        sk_merge_new((SkSortedRun **)state->inputs->pdata + first, MIN(state->fan_in, state->inputs->len - first),
                     state->spill, NULL, NULL, op->account, error);
    if (merge == NULL)
        return false;
    SkSortedRun *run = sk_sorted_run_new(op->account);
    g_ptr_array_add(worker->runs, run);
    for (size_t count = 1; count > 0;) {
        const SkSortRecord *records[256];
        count = G_N_ELEMENTS(records);
        if (!sk_query_keep_going(op->query, error) || !sk_merge_read(merge, records, &count, error))
            return false;
        for (size_t i = 0; i < count; i++)
            if (!sk_sorted_run_append(run, records[i], error))
                return false;
        if ((count == 0 || run->bytes.length >= MIN_RUN_BYTES) && !sk_sorted_run_spill(run, state->spill, error))
            return false;
    }
    return true;
}

static bool run_task(SkOperator *op, unsigned worker, size_t task, GError **error) {
    State *state = state_of(op);
    if (state->phase == PHASE_LAST_RUNS)
        return make_last_run(op, &state->workers[task], error);
    return merge_runs(op, worker_of(op, worker), task, error);
}

static void collect_runs(SkOperator *op) {
    State *state = state_of(op);
    g_ptr_array_set_size(state->inputs, 0);
    for (unsigned i = 0; i < op->query->n_workers; i++)
        while (state->workers[i].runs != NULL && state->workers[i].runs->len > 0)
            g_ptr_array_add(state->runs, g_ptr_array_steal_index_fast(state->workers[i].runs, 0));
}

/* Every worker will hold a block of each spilled run. Where those are too many, they are merged into fewer first. */
static size_t plan_merges(SkOperator *op) {
    State *state = state_of(op);
    size_t n_spilled = 0;
    size_t block_bytes = SK_SORTED_RUN_BLOCK_BYTES;
    for (unsigned i = 0; i < state->runs->len; i++) {
        const SkSortedRun *run = state->runs->pdata[i];
        n_spilled += run->n_spilled_blocks > 0;
        block_bytes = MAX(block_bytes, run->largest_block);
    }
    size_t n_affordable = sk_account_headroom(op->account) / op->query->n_workers / 2 / block_bytes;
    size_t fan_in = state->fan_in = MAX(MIN_FAN_IN, n_affordable);
    if (n_spilled <= fan_in)
        return 0;
    for (unsigned i = state->runs->len; i-- > 0;)
        if (((SkSortedRun *)state->runs->pdata[i])->n_spilled_blocks > 0)
            g_ptr_array_add(state->inputs, g_ptr_array_steal_index_fast(state->runs, i));
    return (n_spilled + fan_in - 1) / fan_in;
}

static int compare_bounds(const void *a_data, const void *b_data) {
    const SkKeyBound *a = a_data;
    const SkKeyBound *b = b_data;
    return sk_key_compare(a->bytes, a->length, b->bytes, b->length);
}

static bool cut_ranges(SkOperator *op, GError **error) {
    State *state = state_of(op);
    state->n_ranges = state->runs->len > 0;
    if (state->n_ranges == 0 || state->spec.n_needed != UINT64_MAX)
        return true;
    size_t count = 0;
    size_t capacity = 0;
    size_t step = 0;
    for (unsigned i = 0; i < state->runs->len; i++) {
        const SkSortedRun *run = state->runs->pdata[i];
        if (!sk_grow(op->account, &state->bounds, &capacity, count + run->n_blocks, sizeof(SkKeyBound), error))
            return false;
        step += run->n_spilled_blocks > 0 ? RANGE_BLOCKS_PER_SPILLED_RUN : 1;
        for (size_t block = 0; block < run->n_blocks; block++)
            state->bounds[count++] = (SkKeyBound){run->blocks[block].first.bytes, run->blocks[block].group_length};
    }
    qsort(state->bounds, count, sizeof(SkKeyBound), compare_bounds);
    step = MAX(step, MIN_RANGE_BLOCKS);
    SkKeyBound last = state->bounds[0];
    for (size_t i = step; i < count; i += step)
        if (compare_bounds(&state->bounds[i], &last) != 0)
            last = state->bounds[state->n_ranges++ - 1] = state->bounds[i];
    return true;
}

static bool next_phase(SkOperator *op, size_t *n_tasks, GError **error) {
    State *state = state_of(op);
    if (state->phase == PHASE_INPUT) {
        state->phase = PHASE_LAST_RUNS;
        for (*n_tasks = op->query->n_workers; *n_tasks > 1 && state->workers[*n_tasks - 1].runs == NULL;)
            --*n_tasks;
        return true;
    }
    state->phase = PHASE_MERGE;
    collect_runs(op);
    *n_tasks = plan_merges(op);
    return *n_tasks > 0 || cut_ranges(op, error);
}

const SkSinkOps sk_sorter_sink = {.consume = consume, .next_phase = next_phase, .run_task = run_task};

/* Reading */

SkFlow sk_sorter_claim(SkOperator *op, unsigned worker, uint64_t *morsel, GError **error) {
    State *state = state_of(op);
    Worker *reader = &state->workers[worker];
    SK_PARALLEL_SECTION;
    g_clear_pointer(&reader->merge, sk_merge_free);
    size_t range = *morsel = atomic_fetch_add(&state->next_range, 1);
    if (range >= state->n_ranges)
        return SK_FLOW_END;
    if (reader->read == NULL)
        reader->read = sk_alloc(op->account, op->query->batch_rows, sizeof(SkSortRecord *), error);
    if (reader->read != NULL)
        reader->merge = sk_merge_new((SkSortedRun **)state->runs->pdata, state->runs->len, state->spill,
                                     range > 0 ? &state->bounds[range - 1] : NULL,
                                     range + 1 < state->n_ranges ? &state->bounds[range] : NULL, op->account, error);
    return reader->merge != NULL ? SK_FLOW_OK : SK_FLOW_ERROR;
}

double sk_sorter_progress(SkOperator *op) {
    const State *state = state_of(op);
    size_t n_claimed = state->next_range;
    return (double)MIN(n_claimed, state->n_ranges) / (double)(state->n_ranges + 1);
}

bool sk_sorter_read(SkSorter *sorter, unsigned worker, const SkSortRecord *const **records, size_t *count,
                    GError **error) {
    Worker *reader = &sorter->state->workers[worker];
    *records = reader->read;
    *count = sorter->base.query->batch_rows;
    return sk_merge_read(reader->merge, reader->read, count, error);
}

bool sk_sorter_unpack(const SkSorter *sorter, const SkSortRecord *const *records, size_t count, SkArena *arena,
                      SkVector *columns, GError **error) {
    const char **cursors = sk_arena_alloc(arena, count, sizeof *cursors, error);
    if (cursors == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        cursors[i] = sk_sort_record_payload(records[i]);
    return sk_unpack_columns(sorter->state->spec.payload, cursors, count, arena, columns, error);
}
