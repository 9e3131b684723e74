/* The parallel hash join. It builds a table of the right input (table.h) and probes it with the left (probe.h). With no
 * keys, every right row has the same empty key, which makes it a nested loop.
 *
 * The operator plays three roles, each in a pipeline that starts only when the one before has ended:
 *   sink       Each worker collects right rows of its own. At the end, when their number and the range of their keys
 *              are known, all workers make one table of them, at its final size.
 *   transform  Left rows probe the table, except those of spilled partitions, which go to disk too.
 *   source     Emits the right rows whose result depends on all the left rows: those of RIGHT, FULL, RIGHT SEMI and
 *              RIGHT ANTI joins. Then it frees the table, and joins the spilled partitions, one to a morsel.
 *
 * It is a hybrid hash join. Rows fall into partitions by hash, and whenever memory is short some more of the partitions
 * go to disk; a join that fits never partitions a row. Partitioning again would not split the rows of one hot key, so
 * a spilled partition that is too large is joined as a block nested loop instead: its right rows are loaded as many at
 * a time as fit, and its left rows are read once for each load. So no skew can outgrow the memory.
 *
 * What must hold:
 * 1. Equal keys have equal hashes on both sides, so a row can match only within its partition. By the time the table is
 *    built, a partition's right rows are either all in it or all on disk.
 * 2. While left rows probe a table, nothing in it changes but the mark on matched right rows. The marks are read only
 *    after the last left row that could set them.
 * 3. A partition's left rows come in the same order for each load, because two bits for each, found by its number,
 *    carry its match state from load to load. Rows that depend on that state are emitted only with the last load.
 * 4. A spilled partition belongs to the one worker that claimed it, so no worker waits for another. */
#include "engine/exec/ops/join/join.h"

#include "engine/base/span.h"
#include "engine/exec/ops/join/probe.h"
#include "engine/exec/rows/records.h"
#include "engine/types/packed.h"

#define N_PARTITIONS SK_HASH_TABLE_PARTITIONS
/* A table that takes less to build is built however short memory is. */
#define SMALL_TABLE_BYTES ((size_t)1 << 20)
/* A join that spills keeps at most this fraction of the memory limit, so that the steps after it have room. */
#define RESIDENT_DIVISOR 3
/* What a worker gathers of spilled partitions' rows before it writes them. */
#define SPILLED_BYTES_HELD ((size_t)8 << 20)
/* The workers' loads together stay between these fractions of the memory limit. */
#define SMALLEST_LOAD_DIVISOR 32
#define LARGEST_LOAD_DIVISOR 4
#define RIGHT_ROWS_PER_MORSEL 65536

/* One morsel of the source: a range of the resident table's rows, or a spilled partition. */
typedef struct {
    enum { DONE, LOADING, PROBING, EMITTING_RIGHT } state;
    bool is_resident;
    size_t next_row, end_row; /* to emit */
    SkRecordList left, right;
    SkRecordReader loader, reader;
    size_t n_right_waiting, n_left_passed, n_left_in_hand;
    SkJoinTable table;
    uint8_t *match_states; /* four to a byte; only with more than one load */
    uint8_t states_in_hand[SK_BATCH_ROWS];
} Job;

typedef struct {
    SkArena scratch;
    SkBuildRows rows;
    uint64_t spilled;                      /* a bit for each partition that has none of its rows among those */
    SkRecordList partitions[N_PARTITIONS]; /* of right rows, then of left ones */
    SkProbe *probe;
    Job job;
} Worker;

typedef struct {
    SkOperator base;
    SkJoinLayout layout;
    SkSpill *spill;
    Worker *workers;
    enum { COLLECTING, SPILLING, BUILDING } phase;
    SkJoinTable table;
    /* A bit for each partition that goes to disk: the first few, and once the table is built, those that have rows. */
    atomic_uint_fast64_t spilled;
    SkRecordList partitions[N_PARTITIONS]; /* their right rows */
    size_t n_resident_morsels;
    atomic_size_t next_morsel, n_resident_done;
} Join;

G_STATIC_ASSERT(N_PARTITIONS == 64);

/* One worker's part of a fraction of the memory limit. */
static size_t load_share(const Join *self, size_t divisor) {
    return sk_account_usage(self->base.account).limit / divisor / self->base.query->n_workers;
}

/* Spilled rows are records with no key, whose body is the packed row. */

static SkRecord *add_record(SkRecordList *list, size_t body_size, SkAccount *account, GError **error) {
    size_t size = sizeof(SkRecord) + sk_round_to_words(body_size);
    if (size > (size_t)(list->end - list->next) && !sk_record_list_add_block(list, size, account, error))
        return NULL;
    SkRecord *record = (SkRecord *)list->next;
    *record = (SkRecord){.size = (uint32_t)size};
    list->next += size;
    list->n_records++;
    return record;
}

static bool write_partitions(Join *self, Worker *worker, GError **error) {
    for (size_t i = 0; i < N_PARTITIONS; i++)
        if (!sk_record_list_spill(&worker->partitions[i], (SkPayloadOffsets){0}, self->spill, self->base.account,
                                  error))
            return false;
    return true;
}

static bool write_partitions_if_large(Join *self, Worker *worker, GError **error) {
    size_t held = 0;
    for (size_t i = 0; i < N_PARTITIONS; i++)
        held += worker->partitions[i].held;
    bool is_large = held > MIN(SPILLED_BYTES_HELD, load_share(self, SMALLEST_LOAD_DIVISOR));
    return !(is_large || sk_account_should_spill(self->base.account)) || write_partitions(self, worker, error);
}

/* Moves the rows of the @spilled partitions from @rows, whose keys come first, to the worker's lists. */
static bool divert_rows(Join *self, Worker *worker, uint64_t spilled, SkBatch *rows, GError **error) {
    if (spilled == 0 || rows->n_rows == 0)
        return true;
    uint64_t hashes[SK_BATCH_ROWS];
    uint32_t diverted[SK_BATCH_ROWS], *kept = sk_arena_alloc(&worker->scratch, rows->n_rows, sizeof *kept, error);
    size_t n_diverted = 0, n_kept = 0;
    if (kept == NULL)
        return false;
    sk_columns_hash(rows->columns, self->layout.right_keys.count, rows->n_rows, hashes);
    for (uint32_t row = 0; row < rows->n_rows; row++) {
        bool goes = spilled >> sk_radix_partition(hashes[row], SK_HASH_TABLE_BITS) & 1;
        diverted[n_diverted] = kept[n_kept] = row;
        n_diverted += goes;
        n_kept += !goes;
    }
    SkBatch leaving;
    size_t sizes[SK_BATCH_ROWS];
    char *cursors[SK_BATCH_ROWS];
    if (!sk_batch_select(rows, diverted, n_diverted, &worker->scratch, &leaving, error))
        return false;
    memset(sizes, 0, n_diverted * sizeof *sizes);
    sk_pack_measure(leaving.columns, leaving.n_columns, n_diverted, sizes);
    for (size_t i = 0; i < n_diverted; i++) {
        SkRecordList *list = &worker->partitions[sk_radix_partition(hashes[diverted[i]], SK_HASH_TABLE_BITS)];
        SkRecord *record = add_record(list, sizes[i], self->base.account, error);
        if (record == NULL)
            return false;
        cursors[i] = sk_record_body(record);
    }
    sk_pack_write(leaving.columns, leaving.n_columns, n_diverted, SK_PACK_EXACT, cursors);
    return sk_batch_select(rows, kept, n_kept, &worker->scratch, rows, error) &&
           write_partitions_if_large(self, worker, error);
}

/* Reads up to @most rows that have the first @n_stored of the stored columns, and then @others. */
static bool read_rows(Join *self, Worker *worker, SkRecordReader *reader, size_t most, size_t n_stored,
                      SkColumns others, SkBatch *out, GError **error) {
    SkRecord *records[SK_BATCH_ROWS];
    const char *cursors[SK_BATCH_ROWS];
    SkArena *arena = &worker->scratch;
    sk_arena_reset(arena);
    *out = (SkBatch){.n_columns = n_stored + others.count};
    if (!sk_record_reader_read(reader, records, most, &out->n_rows, error) ||
        (out->columns = sk_arena_alloc(arena, out->n_columns, sizeof(SkVector), error)) == NULL)
        return false;
    for (size_t row = 0; row < out->n_rows; row++)
        cursors[row] = sk_record_body(records[row]);
    for (size_t i = 0; i < n_stored; i++)
        if (!sk_pack_read(self->layout.stored_types[i], cursors, out->n_rows, arena, &out->columns[i], error))
            return false;
    return sk_unpack_columns(others, cursors, out->n_rows, arena, out->columns + n_stored, error);
}

/* The right input */

static bool hold_rows(Join *self, Worker *worker, SkBatch rows, GError **error) {
    return divert_rows(self, worker, worker->spilled, &rows, error) && sk_build_rows_add(&worker->rows, &rows, error);
}

/* The next set of spilled partitions after @spilled. What stays shrinks geometrically, so few rows are moved twice. */
static uint64_t spill_more(uint64_t spilled) {
    unsigned n_resident = N_PARTITIONS - (unsigned)__builtin_popcountll(spilled);
    return UINT64_MAX >> (n_resident > 4 ? n_resident * 5 / 8 : 0);
}

/* Goes through the worker's rows again, if more partitions have been spilled since it took them. */
static bool catch_up(Join *self, Worker *worker, GError **error) {
    uint64_t spilled = self->spilled;
    if (worker->spilled == spilled)
        return true;
    worker->spilled = spilled;
    g_auto(SkBuildRows) held = {&self->layout, &self->base};
    sk_build_rows_absorb(&held, &worker->rows);
    for (; held.segments != NULL; sk_build_rows_drop_segment(&held)) {
        for (const SkBuildChunk *chunk = held.segments->chunks; chunk != NULL; chunk = chunk->older) {
            sk_arena_reset(&worker->scratch);
            if (!sk_query_keep_going(self->base.query, error) || !hold_rows(self, worker, chunk->batch, error))
                return false;
        }
    }
    return true;
}

static bool hold_right_batch(Join *self, Worker *worker, const SkBatch *in, GError **error) {
    SkJoinLayout *layout = &self->layout;
    uint32_t matchable[SK_BATCH_ROWS];
    SkBatch rows;
    sk_arena_reset(&worker->scratch);
    if (!sk_join_take_right(layout, in, &worker->scratch, &rows, error))
        return false;
    size_t n_matchable = sk_join_list_matchable(layout, rows.columns, rows.n_rows, matchable);
    if (!layout->right_has_rows)
        layout->right_has_rows = true;
    if (n_matchable < rows.n_rows) {
        layout->right_in_has_null = true;
        if (!sk_join_emits_right_rows(layout->plan->join.kind) &&
            !sk_batch_select(&rows, matchable, n_matchable, &worker->scratch, &rows, error))
            return false;
    }
    if (!hold_rows(self, worker, rows, error))
        return false;
    if (sk_account_should_spill(self->base.account))
        atomic_fetch_or(&self->spilled, spill_more(worker->spilled));
    return catch_up(self, worker, error);
}

static SkFlow consume(SkOperator *base, unsigned index, const SkBatch *in, GError **error) {
    Join *self = (Join *)base;
    return hold_right_batch(self, &self->workers[index], in, error) ? SK_FLOW_OK : SK_FLOW_ERROR;
}

static bool gather_partition(Join *self, size_t partition, SkRecordList *into, GError **error) {
    for (unsigned i = 0; i < self->base.query->n_workers; i++)
        if (!sk_record_list_absorb(into, &self->workers[i].partitions[partition], error))
            return false;
    return true;
}

static bool table_fits(const Join *self) {
    const SkAccount *account = self->base.account;
    size_t n_rows = 0, text_bytes = 0;
    for (unsigned i = 0; i < self->base.query->n_workers; i++) {
        n_rows += self->workers[i].rows.n_rows;
        text_bytes += self->workers[i].rows.text_bytes;
    }
    size_t bytes = sk_join_table_build_bytes(&self->layout, n_rows);
    if (self->spilled != 0 && bytes + text_bytes > sk_account_usage(account).limit / RESIDENT_DIVISOR)
        return false;
    return bytes < SMALL_TABLE_BYTES ||
           (n_rows <= SK_JOIN_TABLE_MOST_ROWS && sk_join_table_index_bytes(n_rows) <= sk_account_headroom(account) &&
            sk_account_can_afford(account, bytes));
}

static bool gather_right_rows(Join *self, GError **error) {
    for (unsigned i = 0; i < self->base.query->n_workers; i++)
        sk_build_rows_absorb(&self->table.rows, &self->workers[i].rows);
    for (size_t partition = 0; partition < N_PARTITIONS; partition++) {
        if ((self->spilled >> partition & 1) != 0 &&
            !gather_partition(self, partition, &self->partitions[partition], error))
            return false;
        if (self->partitions[partition].n_records == 0)
            self->spilled &= ~(UINT64_C(1) << partition);
    }
    if (sk_join_emits_right_rows(self->base.plan->join.kind))
        self->n_resident_morsels = self->table.rows.n_rows / RIGHT_ROWS_PER_MORSEL + 1;
    else
        self->n_resident_morsels = self->spilled != 0;
    return true;
}

static void describe(Join *self) {
    static const char *const kinds[] = {
        [SK_INDEX_ARRAY] = "array", [SK_INDEX_BITMAP] = "bitmap", [SK_INDEX_HASH] = "hash"};
    const char *kind = kinds[self->table.index.kind];
    self->base.detail = self->spilled == 0 ? g_strdup_printf("%s index", kind)
                                           : g_strdup_printf("%s index, %d of %u partitions on disk", kind,
                                                             __builtin_popcountll(self->spilled), N_PARTITIONS);
}

static bool next_phase(SkOperator *base, size_t *n_tasks, GError **error) {
    Join *self = (Join *)base;
    if (self->phase != BUILDING) {
        bool caught_up = self->phase == SPILLING || self->spilled == 0;
        if (!caught_up || !table_fits(self)) {
            if (caught_up)
                self->spilled = spill_more(self->spilled);
            self->phase = SPILLING;
            *n_tasks = base->query->n_workers;
            return true;
        }
        self->phase = BUILDING;
        if (!gather_right_rows(self, error))
            return false;
    }
    if (!sk_join_table_next_phase(&self->table, n_tasks, error))
        return false;
    if (base->detail == NULL)
        describe(self);
    return true;
}

static bool run_task(SkOperator *base, G_GNUC_UNUSED unsigned index, size_t task, GError **error) {
    Join *self = (Join *)base;
    if (self->phase == SPILLING)
        return catch_up(self, &self->workers[task], error) && write_partitions(self, &self->workers[task], error);
    sk_join_table_run_task(&self->table, task);
    return true;
}

/* The left input */

static bool make_probe(Join *self, Worker *worker, GError **error) {
    return worker->probe != NULL || (worker->probe = sk_probe_new(&self->layout, &self->base, error)) != NULL;
}

static bool apply(SkOperator *base, unsigned index, const SkBatch *in, SkBatch *out, bool *again, GError **error) {
    Join *self = (Join *)base;
    Worker *worker = &self->workers[index];
    *out = (SkBatch){0};
    if (!make_probe(self, worker, error))
        return false;
    if (!sk_probe_is_busy(worker->probe)) {
        SkBatch rows;
        sk_arena_reset(&worker->scratch);
        if (!sk_join_take_left(&self->layout, in, &worker->scratch, &rows, error) ||
            !divert_rows(self, worker, self->spilled, &rows, error))
            return false;
        if (rows.n_rows == 0)
            return true;
        if (!sk_probe_start(worker->probe, &self->table, &rows, NULL, true, error))
            return false;
    }
    bool ok = sk_probe_step(worker->probe, out, error);
    *again = sk_probe_is_busy(worker->probe);
    return ok;
}

/* Unmatched right rows and spilled partitions */

static void start_emitting(Job *job, const SkJoinTable *table, size_t first, size_t count) {
    job->state = EMITTING_RIGHT;
    job->next_row = 1 + first;
    job->end_row = table->matched != NULL ? 1 + MIN(first + count, table->rows.n_rows) : job->next_row;
}

static SkFlow claim(SkOperator *base, unsigned index, uint64_t *morsel, GError **error) {
    Join *self = (Join *)base;
    Worker *worker = &self->workers[index];
    Job *job = &worker->job;
    SK_PARALLEL_SECTION;
    *morsel = atomic_fetch_add(&self->next_morsel, 1);
    if (*morsel >= self->n_resident_morsels + (self->spilled != 0 ? N_PARTITIONS : 0))
        return SK_FLOW_END;
    if (!make_probe(self, worker, error))
        return SK_FLOW_ERROR;
    job->is_resident = *morsel < self->n_resident_morsels;
    if (job->is_resident) {
        start_emitting(job, &self->table, *morsel * RIGHT_ROWS_PER_MORSEL, RIGHT_ROWS_PER_MORSEL);
        return SK_FLOW_OK;
    }
    size_t partition = *morsel - self->n_resident_morsels;
    if (!sk_record_list_absorb(&job->right, &self->partitions[partition], error) ||
        !gather_partition(self, partition, &job->left, error))
        return SK_FLOW_ERROR;
    job->n_right_waiting = job->right.n_records;
    job->state = job->n_right_waiting > 0 ? LOADING : DONE;
    sk_record_reader_start(&job->loader, &job->right, self->spill, base->account);
    return SK_FLOW_OK;
}

static void clear_job(Job *job) {
    sk_record_list_clear(&job->left);
    sk_record_list_clear(&job->right);
    sk_join_table_clear(&job->table);
    g_clear_pointer(&job->match_states, sk_free);
    job->state = DONE;
}

static bool load_is_full(Join *self, const SkBuildRows *loaded) {
    /* While the table is built, the rows are there twice. */
    size_t bytes = 2 * sk_join_table_build_bytes(&self->layout, loaded->n_rows) -
                   sk_join_table_index_bytes(loaded->n_rows) + loaded->text_bytes;
    return bytes >= load_share(self, LARGEST_LOAD_DIVISOR) ||
           loaded->n_rows > SK_JOIN_TABLE_MOST_ROWS - SK_BATCH_ROWS ||
           (bytes >= load_share(self, SMALLEST_LOAD_DIVISOR) && sk_account_should_spill(self->base.account));
}

static bool load_right_rows(Join *self, Worker *worker, GError **error) {
    Job *job = &worker->job;
    SkBatch rows;
    if (!read_rows(self, worker, &job->loader, SK_BATCH_ROWS, self->layout.n_stored, (SkColumns){0}, &rows, error) ||
        !sk_build_rows_add(&job->table.rows, &rows, error))
        return false;
    job->n_right_waiting -= rows.n_rows;
    if (job->n_right_waiting > 0 && !load_is_full(self, &job->table.rows))
        return true;
    if (job->n_right_waiting > 0 && job->match_states == NULL &&
        (job->match_states = sk_alloc0(self->base.account, job->left.n_records / 4 + 1, 1, error)) == NULL)
        return false;
    job->state = PROBING;
    job->n_left_passed = job->n_left_in_hand = 0;
    sk_record_reader_start(&job->reader, &job->left, self->spill, self->base.account);
    return sk_join_table_build(&job->table, error);
}

/* Keeps the match states of the left rows that were in hand, and fetches those of the next @n_rows. */
static void exchange_match_states(Job *job, size_t n_rows) {
    size_t at = job->n_left_passed;
    for (size_t row = 0; row < job->n_left_in_hand; row++, at++) {
        unsigned shift = at % 4 * 2;
        job->match_states[at / 4] =
            (uint8_t)((job->match_states[at / 4] & ~(3U << shift)) | job->states_in_hand[row] << shift);
    }
    job->n_left_passed = at;
    job->n_left_in_hand = n_rows;
    for (size_t row = 0; row < n_rows; row++, at++)
        job->states_in_hand[row] = job->match_states[at / 4] >> at % 4 * 2 & 3;
}

static bool probe_left_rows(Join *self, Worker *worker, GError **error) {
    Job *job = &worker->job;
    SkBatch rows;
    if (!read_rows(self, worker, &job->reader, self->base.query->batch_rows, self->layout.left_keys.count,
                   self->layout.left, &rows, error))
        return false;
    if (job->match_states != NULL)
        exchange_match_states(job, rows.n_rows);
    if (rows.n_rows > 0)
        return sk_probe_start(worker->probe, &job->table, &rows, job->match_states != NULL ? job->states_in_hand : NULL,
                              job->n_right_waiting == 0, error);
    start_emitting(job, &job->table, 0, job->table.rows.n_rows);
    return true;
}

static void emit_right_rows(Join *self, Worker *worker) {
    Job *job = &worker->job;
    size_t count = MIN(job->end_row - job->next_row, self->base.query->batch_rows);
    if (count > 0) {
        sk_probe_start_right_rows(worker->probe, job->is_resident ? &self->table : &job->table, job->next_row, count);
        job->next_row += count;
    } else if (job->n_right_waiting > 0) {
        sk_join_table_clear(&job->table);
        job->state = LOADING;
    } else {
        if (job->is_resident && ++self->n_resident_done == self->n_resident_morsels)
            sk_join_table_clear(&self->table);
        clear_job(job);
    }
}

static SkFlow read_morsel(SkOperator *base, unsigned index, SkBatch *out, GError **error) {
    Join *self = (Join *)base;
    Worker *worker = &self->workers[index];
    bool ok = true;
    *out = (SkBatch){0};
    if (sk_probe_is_busy(worker->probe))
        ok = sk_probe_step(worker->probe, out, error);
    else if (worker->job.state == LOADING)
        ok = load_right_rows(self, worker, error);
    else if (worker->job.state == PROBING)
        ok = probe_left_rows(self, worker, error);
    else if (worker->job.state == EMITTING_RIGHT)
        emit_right_rows(self, worker);
    else
        return SK_FLOW_END;
    return ok ? SK_FLOW_OK : SK_FLOW_ERROR;
}

/* The operator */

static void release(SkOperator *base) {
    Join *self = (Join *)base;
    for (Worker *worker = self->workers; worker < self->workers + base->query->n_workers; worker++) {
        for (size_t partition = 0; partition < N_PARTITIONS; partition++)
            sk_record_list_clear(&worker->partitions[partition]);
        sk_build_rows_clear(&worker->rows);
        clear_job(&worker->job);
        sk_buffer_clear(&worker->job.loader.buffer);
        sk_buffer_clear(&worker->job.reader.buffer);
        sk_probe_free(worker->probe);
        sk_arena_release(&worker->scratch);
    }
    for (size_t partition = 0; partition < N_PARTITIONS; partition++)
        sk_record_list_clear(&self->partitions[partition]);
    sk_join_table_clear(&self->table);
    sk_join_layout_clear(&self->layout);
    sk_spill_free(self->spill);
    g_free(self->workers);
}

SkOperator *sk_join_new(SkQuery *query, const SkPlan *plan) {
    static const SkSinkOps sink = {.consume = consume, .next_phase = next_phase, .run_task = run_task};
    static const SkTransformOps transform = {.apply = apply};
    static const SkSourceOps source = {.claim = claim, .read = read_morsel};
    static const SkOperatorClass class = {"hash join", &source, &transform, &sink, release};
    Join *self = sk_operator_new(&class, sizeof *self, query, plan);
    sk_join_layout_init(&self->layout, plan);
    self->spill = sk_spill_new(query, self->base.account);
    self->table.rows = (SkBuildRows){&self->layout, &self->base};
    self->workers = g_new0(Worker, query->n_workers);
    for (Worker *worker = self->workers; worker < self->workers + query->n_workers; worker++) {
        worker->scratch.account = self->base.account;
        worker->rows = worker->job.table.rows = self->table.rows;
    }
    return &self->base;
}
