/* The hash aggregate.
 *
 * 1. A group's key is the plan's keys. With grouping sets, a row is added once for each set, with NULL for the keys
 *    that are rolled up and the set's number as one more key.
 * 2. DISTINCT measures with the same arguments and filter share a table whose key is those arguments, then the group's
 *    key. It is partitioned by all of that, so even one group is spread over workers and can spill. When the input has
 *    ended, each of its keys goes to the measures of its group once.
 * 3. The groups are merged as they are read, one job to a morsel. */
#include "engine/exec/ops/aggregate/aggregate.h"

#include "engine/base/span.h"
#include "engine/exec/ops/aggregate/group_finder.h"
#include "engine/exec/ops/aggregate/null_dimensions.h"
#include "engine/functions/aggregate/sum.h"
#include "engine/types/packed.h"
#include "engine/types/row_mask.h"

/* Partitions are put together until a job has this many records. */
#define RECORDS_PER_JOB 4096
/* A worker has a direct index for each table and grouping set, unless that makes more than this. */
#define MOST_DIRECT_INDEXES 128
#define GROUPS 0 /* the first of a worker's tables; the others are for DISTINCT */

typedef struct {
    const SkMeasure *plan;
    const SkAggregate *function;
    size_t table;
    size_t state;      /* in the groups' layout */
    bool shares_state; /* with an earlier measure, which updates it */
} Measure;

typedef struct {
    SkRecordList list;
    size_t table;
    size_t partition, end_partition; /* those that are yet to be moved from the workers' tables to @list */
} Job;

typedef struct {
    SkArena *scratch;
    SkGroupMerger *merger;
    SkGroupFinder finder;
    SkDirectIndex *direct[MOST_DIRECT_INDEXES];
    char *bodies[SK_BATCH_ROWS], *chosen_bodies[SK_BATCH_ROWS];
    SkRecord *records[SK_BATCH_ROWS];
    uint32_t rows[SK_BATCH_ROWS];
    SkGroupTable tables[];
} Worker;

typedef enum { TAKING_ROWS, SPILLING_DISTINCT, ADDING_DISTINCT, SPILLING_GROUPS, GIVING_GROUPS } Phase;

typedef struct {
    SkOperator base;
    const SkAggregatePlan *plan;
    SkColumns inputs;
    size_t n_key_columns; /* the set's number included */
    Measure *measures;
    const SkMeasure **distinct; /* for each table after the first, a measure that it serves */
    size_t n_tables;
    bool has_plain_measures;
    SkGroupLayout group_layout, distinct_layout;
    SkSpill *spill;
    SkNullDimensions nulls;
    Worker **workers;
    Worker **filled; /* those there were when the jobs were made; others may start while they run */
    size_t n_filled;

    Phase phase;
    bool spills_jobs;
    Job *jobs;
    size_t n_jobs;
    atomic_size_t next_job;
} Aggregate;

static Worker *worker_at(Aggregate *self, unsigned index, GError **error) {
    if (self->workers[index] != NULL)
        return self->workers[index];
    Worker *worker = sk_alloc0(self->base.account, 1, sizeof(Worker) + self->n_tables * sizeof(SkGroupTable), error);
    if (worker == NULL)
        return NULL;
    worker->scratch = sk_arena_new(self->base.account);
    worker->finder.packed.buffer.account = self->base.account;
    for (size_t i = 0; i < self->n_tables; i++)
        sk_group_table_init(&worker->tables[i], i == GROUPS ? &self->group_layout : &self->distinct_layout);
    self->workers[index] = worker;
    return worker;
}

static void free_direct_indexes(Worker *worker) {
    for (size_t i = 0; i < MOST_DIRECT_INDEXES; i++)
        g_clear_pointer(&worker->direct[i], sk_direct_index_free);
}

static bool spill_if_asked(Aggregate *self, Worker *worker, GError **error) {
    if (!sk_account_should_spill(self->base.account))
        return true;
    free_direct_indexes(worker);
    for (size_t i = 0; i < self->n_tables; i++)
        if (!sk_group_table_spill(&worker->tables[i], error))
            return false;
    return true;
}

/* Taking rows */

static const SkVector *input_column(const Aggregate *self, const SkBatch *in, const SkColumn *column) {
    return &in->columns[sk_columns_find(self->inputs, column)];
}

/* Leaves room for @n_more columns after them. */
static SkVector *input_columns(const Aggregate *self, Worker *worker, const SkBatch *in, SkColumns columns,
                               size_t n_more, GError **error) {
    SkVector *vectors = sk_arena_alloc(worker->scratch, columns.count + n_more, sizeof *vectors, error);
    if (vectors != NULL)
        sk_columns_pick(columns, self->inputs, in, vectors);
    return vectors;
}

static bool are_constant(const SkBatch *keys) {
    for (size_t i = 0; i < keys->n_columns; i++)
        if (!sk_vector_is_constant(&keys->columns[i]))
            return false;
    return true;
}

static bool find_groups(Aggregate *self, Worker *worker, size_t table, size_t set, const SkBatch *keys,
                        GError **error) {
    SkDirectIndex *direct = NULL;
    if (keys->n_rows > 1 && self->n_tables * MAX(self->plan->n_sets, 1) <= MOST_DIRECT_INDEXES) {
        SkDirectIndex **kept = &worker->direct[set * self->n_tables + table];
        if (*kept == NULL && (*kept = sk_direct_index_new(keys, self->base.account, error)) == NULL)
            return false;
        direct = *kept;
    }
    return sk_find_groups(&worker->finder, &worker->tables[table], direct, keys, worker->scratch, worker->bodies,
                          error);
}

static size_t list_true_rows(const SkVector *filter, size_t n_rows, uint32_t *rows) {
    uint64_t mask[SK_MASK_WORDS];
    sk_mask_of_truths(filter, n_rows, mask);
    sk_mask_clear_nulls(filter, n_rows, mask);
    size_t count = 0;
    for (size_t first = 0; first < n_rows; first += 64)
        for (uint64_t word = sk_mask_word(mask, first, n_rows); word != 0; word &= word - 1)
            rows[count++] = (uint32_t)(first + (size_t)__builtin_ctzll(word));
    return count;
}

static bool update_measure(Aggregate *self, Worker *worker, size_t index, const SkBatch *in, bool one_group,
                           GError **error) {
    const SkMeasure *measure = self->measures[index].plan;
    const SkAggregate *aggregate = self->group_layout.aggregates[self->measures[index].state];
    size_t offset = self->group_layout.offsets[self->measures[index].state];
    SkArena *arena = worker->tables[GROUPS].arena;
    SkBatch arguments;
    if (!sk_batch_pick(measure->arguments, self->inputs, in, worker->scratch, &arguments, error))
        return false;
    if (measure->filter == NULL)
        return one_group ? sk_aggregate_update_one(aggregate, &arguments, worker->bodies[0] + offset, arena, error)
                         : sk_aggregate_update(aggregate, &arguments, worker->bodies, offset, arena, error);
    const SkVector *filter = input_column(self, in, measure->filter);
    if (one_group) {
        size_t n_rows = list_true_rows(filter, in->n_rows, worker->rows);
        if (n_rows == 0)
            return true;
        if (!sk_batch_select(&arguments, worker->rows, n_rows, worker->scratch, &arguments, error))
            return false;
        arguments.position = in->position;
        return sk_aggregate_update_one(aggregate, &arguments, worker->bodies[0] + offset, arena, error);
    }
    for (size_t row = 0; row < in->n_rows; row++)
        worker->chosen_bodies[row] = sk_row_is_true(filter, row) ? worker->bodies[row] : NULL;
    return sk_aggregate_update(aggregate, &arguments, worker->chosen_bodies, offset, arena, error);
}

static bool add_to_groups(Aggregate *self, Worker *worker, size_t set, const SkBatch *in, SkBatch keys,
                          GError **error) {
    bool one_group = are_constant(&keys);
    if (one_group)
        keys.n_rows = 1;
    if (!find_groups(self, worker, GROUPS, set, &keys, error))
        return false;
    for (size_t i = 0; i < self->plan->n_measures; i++)
        if (self->measures[i].table == GROUPS && !self->measures[i].shares_state &&
            !update_measure(self, worker, i, in, one_group, error))
            return false;
    return true;
}

/* The rows that pass the measure's filter and have no NULL argument. */
static size_t choose_distinct_rows(const Aggregate *self, const SkMeasure *measure, const SkBatch *in, uint32_t *rows) {
    const SkVector *filter = measure->filter != NULL ? input_column(self, in, measure->filter) : NULL;
    size_t n_rows = filter != NULL ? list_true_rows(filter, in->n_rows, rows) : in->n_rows;
    for (size_t row = 0; filter == NULL && row < n_rows; row++)
        rows[row] = (uint32_t)row;
    for (size_t i = 0; i < measure->arguments.count; i++) {
        const SkVector *argument = input_column(self, in, measure->arguments.items[i]);
        if (!sk_vector_may_have_nulls(argument))
            continue;
        size_t n_kept = 0;
        for (size_t at = 0; at < n_rows; at++) {
            rows[n_kept] = rows[at];
            n_kept += !sk_row_is_null(argument, rows[at]);
        }
        n_rows = n_kept;
    }
    return n_rows;
}

static bool add_to_distinct(Aggregate *self, Worker *worker, size_t table, size_t set, const SkBatch *in,
                            const SkBatch *keys, bool *took_all, GError **error) {
    const SkMeasure *measure = self->distinct[table];
    size_t n_rows = choose_distinct_rows(self, measure, in, worker->rows);
    *took_all = *took_all || n_rows == in->n_rows;
    if (n_rows == 0)
        return true;
    SkBatch pairs = {in->n_rows, measure->arguments.count + keys->n_columns,
                     input_columns(self, worker, in, measure->arguments, keys->n_columns, error)};
    if (pairs.columns == NULL)
        return false;
    memcpy(pairs.columns + measure->arguments.count, keys->columns, keys->n_columns * sizeof(SkVector));
    return (n_rows == in->n_rows || sk_batch_select(&pairs, worker->rows, n_rows, worker->scratch, &pairs, error)) &&
           find_groups(self, worker, table, set, &pairs, error);
}

static bool is_rolled_up(const SkAggregatePlan *plan, size_t set, size_t key) {
    return plan->n_sets > 0 && (plan->sets[set] >> (plan->keys.count - 1 - key) & 1) != 0;
}

/* @in is needed only for the keys that the set groups by. */
static bool keys_of_set(Aggregate *self, Worker *worker, const SkBatch *in, size_t set, SkBatch *keys, GError **error) {
    const SkAggregatePlan *plan = self->plan;
    *keys = (SkBatch){in->n_rows, self->n_key_columns,
                      sk_arena_alloc(worker->scratch, self->n_key_columns, sizeof(SkVector), error)};
    if (keys->columns == NULL)
        return false;
    for (size_t i = 0; i < plan->keys.count; i++) {
        if (!is_rolled_up(plan, set, i))
            keys->columns[i] = *input_column(self, in, plan->keys.items[i]);
        else if (!sk_vector_init_null(&keys->columns[i], plan->keys.items[i]->type, worker->scratch, error))
            return false;
    }
    if (plan->n_sets == 0)
        return true;
    SkVector *number = &keys->columns[plan->keys.count];
    if (!sk_vector_init(number, sk_type(SK_BIGINT), 1, worker->scratch, error))
        return false;
    number->i64[0] = (int64_t)set;
    number->codes = sk_constant_codes;
    return true;
}

static bool add_to_set(Aggregate *self, Worker *worker, const SkBatch *in, size_t set, GError **error) {
    SkBatch keys;
    sk_arena_reset(worker->scratch);
    if (!sk_query_keep_going(self->base.query, error) || !keys_of_set(self, worker, in, set, &keys, error))
        return false;
    bool groups_will_appear = false;
    for (size_t table = GROUPS + 1; table < self->n_tables; table++)
        if (!add_to_distinct(self, worker, table, set, in, &keys, &groups_will_appear, error))
            return false;
    if ((self->has_plain_measures || !groups_will_appear) && !add_to_groups(self, worker, set, in, keys, error))
        return false;
    return spill_if_asked(self, worker, error);
}

static SkFlow consume(SkOperator *base, unsigned index, const SkBatch *in, GError **error) {
    Aggregate *self = (Aggregate *)base;
    Worker *worker = worker_at(self, index, error);
    if (worker == NULL)
        return SK_FLOW_ERROR;
    if (self->plan->n_sets > 0) {
        const SkVector *keys = input_columns(self, worker, in, self->plan->keys, 0, error);
        if (keys == NULL)
            return SK_FLOW_ERROR;
        sk_null_dimensions_count(&self->nulls, keys, in->n_rows);
    }
    for (size_t set = 0; set < MAX(self->plan->n_sets, 1); set++)
        if (!add_to_set(self, worker, in, set, error))
            return SK_FLOW_ERROR;
    return SK_FLOW_OK;
}

/* After the last row */

/* A set without keys has a group even when there is no row. */
static bool add_grand_totals(Aggregate *self, GError **error) {
    Worker *worker = worker_at(self, 0, error);
    for (size_t set = 0; worker != NULL && set < MAX(self->plan->n_sets, 1); set++) {
        bool has_keys = false;
        for (size_t i = 0; i < self->plan->keys.count; i++)
            has_keys = has_keys || !is_rolled_up(self->plan, set, i);
        SkBatch keys;
        if (!has_keys && (!keys_of_set(self, worker, &(SkBatch){.n_rows = 1}, set, &keys, error) ||
                          !find_groups(self, worker, GROUPS, set, &keys, error)))
            return false;
    }
    return worker != NULL;
}

/* Gives the bytes that the jobs' records hold. */
static size_t add_jobs_of_table(Aggregate *self, size_t table) {
    size_t n_partitions = (size_t)1 << self->group_layout.partition_bits, held = 0;
    size_t n_records[1U << SK_MOST_GROUP_BITS] = {0};
    for (size_t i = 0; i < self->n_filled; i++) {
        SkGroupTable *from = &self->filled[i]->tables[table];
        self->spills_jobs = self->spills_jobs || from->spilled;
        sk_hash_index_clear(&from->index);
        from->n_in_memory = 0;
        for (size_t partition = 0; partition < n_partitions; partition++) {
            n_records[partition] += from->partitions[partition].n_records;
            held += from->partitions[partition].held;
        }
    }
    for (size_t partition = 0; partition < n_partitions;) {
        size_t first = partition;
        for (size_t total = 0; partition < n_partitions && total < RECORDS_PER_JOB; partition++)
            total += n_records[partition];
        self->jobs[self->n_jobs++] = (Job){.table = table, .partition = first, .end_partition = partition};
    }
    return held;
}

/* Left to whichever worker takes the job, because it walks every block. No two jobs have the same partition. */
static bool gather_records(Aggregate *self, Job *job, GError **error) {
    for (; job->partition < job->end_partition; job->partition++)
        for (size_t i = 0; i < self->n_filled; i++)
            if (!sk_record_list_absorb(&job->list, &self->filled[i]->tables[job->table].partitions[job->partition],
                                       error))
                return false;
    return true;
}

/* Turns the workers' tables from @first to before @end into jobs. Jobs cannot spill once they have begun, so they go to
 * disk now unless as much memory again is free for merging them and for the operators that follow. Gives the number
 * of jobs to spill. */
static size_t make_jobs(Aggregate *self, size_t first, size_t end) {
    SkAccount *account = self->base.account;
    size_t held = 0;
    self->n_jobs = self->n_filled = 0;
    self->spills_jobs = false;
    for (unsigned i = 0; i < self->base.query->n_workers; i++) {
        if (self->workers[i] == NULL)
            continue;
        self->filled[self->n_filled++] = self->workers[i];
        free_direct_indexes(self->workers[i]);
        held += first == GROUPS ? self->workers[i]->tables[GROUPS].arena->held : 0;
    }
    for (size_t table = first; table < end; table++)
        held += add_jobs_of_table(self, table);
    self->spills_jobs = self->spills_jobs || held > sk_account_headroom(account);
    return self->spills_jobs ? self->n_jobs : 0;
}

static bool enter_next_phase(Aggregate *self, size_t *n_tasks, GError **error) {
    switch (++self->phase) {
    case SPILLING_DISTINCT:
        if (!sk_null_dimensions_report(&self->nulls, error) || !add_grand_totals(self, error))
            return false;
        *n_tasks = make_jobs(self, GROUPS + 1, self->n_tables);
        return true;
    case ADDING_DISTINCT:
        *n_tasks = self->n_jobs;
        return true;
    case SPILLING_GROUPS:
        *n_tasks = make_jobs(self, GROUPS, GROUPS + 1);
        return true;
    default:
        for (unsigned i = 0; i < self->base.query->n_workers && self->spills_jobs; i++)
            if (self->workers[i] != NULL)
                sk_arena_release(self->workers[i]->tables[GROUPS].arena);
        return true;
    }
}

static bool next_phase(SkOperator *base, size_t *n_tasks, GError **error) {
    Aggregate *self = (Aggregate *)base;
    *n_tasks = 0;
    while (*n_tasks == 0 && self->phase != GIVING_GROUPS)
        if (!enter_next_phase(self, n_tasks, error))
            return false;
    return true;
}

static const SkGroupLayout *layout_of(const Aggregate *self, const Job *job) {
    return job->table == GROUPS ? &self->group_layout : &self->distinct_layout;
}

static Worker *start_job(Aggregate *self, unsigned index, Job *job, GError **error) {
    Worker *worker = worker_at(self, index, error);
    if (worker != NULL && worker->merger == NULL)
        worker->merger = sk_group_merger_new(self->base.account, error);
    if (worker == NULL || worker->merger == NULL || !gather_records(self, job, error))
        return NULL;
    sk_group_merger_start(worker->merger, layout_of(self, job), &job->list);
    return worker;
}

/* Reads @columns from the front of each of the worker's keys, and leaves the rest of the keys. */
static bool unpack_columns(Worker *worker, SkColumns columns, SkVector *out, GError **error) {
    SkKeys *keys = &worker->finder.packed;
    return sk_unpack_columns(columns, (const char **)keys->bytes, keys->count, worker->scratch, out, error);
}

static bool add_distinct_records(Aggregate *self, Worker *worker, size_t table, size_t n_records, GError **error) {
    SkColumns columns = self->distinct[table]->arguments;
    SkGroupTable *groups = &worker->tables[GROUPS];
    SkKeys *keys = &worker->finder.packed;
    sk_arena_reset(worker->scratch);
    sk_keys_of_records(keys, worker->records, n_records);
    SkBatch arguments = {n_records, columns.count,
                         sk_arena_alloc(worker->scratch, columns.count, sizeof(SkVector), error)};
    if (arguments.columns == NULL || !unpack_columns(worker, columns, arguments.columns, error))
        return false;
    bool one_group = self->n_key_columns == 0;
    keys->count = one_group ? 1 : n_records;
    for (size_t row = 0; row < keys->count; row++)
        keys->lengths[row] -= (size_t)(keys->bytes[row] - worker->records[row]->key);
    sk_keys_hash(keys);
    if (!sk_group_table_find(groups, keys, worker->bodies, error))
        return false;
    for (size_t i = 0; i < self->plan->n_measures; i++) {
        const SkAggregate *aggregate = self->group_layout.aggregates[self->measures[i].state];
        size_t offset = self->group_layout.offsets[self->measures[i].state];
        if (self->measures[i].table == table && !self->measures[i].shares_state &&
            !(one_group ? sk_aggregate_update_one(aggregate, &arguments, *worker->bodies + offset, groups->arena, error)
                        : sk_aggregate_update(aggregate, &arguments, worker->bodies, offset, groups->arena, error)))
            return false;
    }
    return spill_if_asked(self, worker, error);
}

static bool run_task(SkOperator *base, unsigned index, size_t task, GError **error) {
    Aggregate *self = (Aggregate *)base;
    Job *job = &self->jobs[task];
    if (self->phase != ADDING_DISTINCT)
        return gather_records(self, job, error) &&
               sk_record_list_spill(&job->list, layout_of(self, job)->payloads, self->spill, base->account, error);
    Worker *worker = start_job(self, index, job, error);
    while (worker != NULL && !sk_group_merger_is_done(worker->merger)) {
        size_t n_records;
        if (!sk_query_keep_going(base->query, error) ||
            !sk_group_merger_step(worker->merger, worker->records, SK_BATCH_ROWS, &n_records, error) ||
            (n_records > 0 && !add_distinct_records(self, worker, job->table, n_records, error)))
            return false;
    }
    return worker != NULL;
}

/* Giving groups */

static SkFlow claim(SkOperator *base, unsigned index, uint64_t *morsel, GError **error) {
    Aggregate *self = (Aggregate *)base;
    SK_PARALLEL_SECTION;
    *morsel = atomic_fetch_add(&self->next_job, 1);
    if (*morsel >= self->n_jobs)
        return SK_FLOW_END;
    return start_job(self, index, &self->jobs[*morsel], error) != NULL ? SK_FLOW_OK : SK_FLOW_ERROR;
}

static bool unpack_grouping_ids(Aggregate *self, Worker *worker, SkVector *out, GError **error) {
    size_t n_rows = worker->finder.packed.count;
    if (!sk_pack_read(sk_type(SK_BIGINT), (const char **)worker->finder.packed.bytes, n_rows, worker->scratch, out,
                      error))
        return false;
    for (size_t row = 0; row < n_rows; row++)
        out->i64[row] = (int64_t)self->plan->sets[out->i64[row]];
    return true;
}

static bool give_column(Aggregate *self, Worker *worker, const SkColumn *column, const SkVector *keys, SkVector *out,
                        GError **error) {
    const SkAggregatePlan *plan = self->plan;
    int key = sk_columns_find(plan->key_results, column);
    if (key >= 0) {
        *out = keys[key];
        return true;
    }
    for (size_t i = 0; i < plan->n_measures; i++)
        if (plan->measures[i].result == column)
            return sk_aggregate_finish(self->measures[i].function, worker->bodies,
                                       self->group_layout.offsets[self->measures[i].state], worker->finder.packed.count,
                                       worker->scratch, out, error);
    if (plan->n_sets > 0)
        return unpack_grouping_ids(self, worker, out, error);
    if (!sk_vector_init(out, column->type, 1, worker->scratch, error))
        return false;
    out->i64[0] = 0;
    out->codes = sk_constant_codes;
    return true;
}

static bool give_groups(Aggregate *self, Worker *worker, SkBatch *out, GError **error) {
    SkColumns columns = self->base.plan->columns;
    sk_arena_reset(worker->scratch);
    sk_keys_of_records(&worker->finder.packed, worker->records, out->n_rows);
    for (size_t row = 0; row < out->n_rows; row++)
        worker->bodies[row] = sk_record_body(worker->records[row]);
    out->n_columns = columns.count;
    out->columns = sk_arena_alloc(worker->scratch, columns.count + self->plan->keys.count, sizeof(SkVector), error);
    if (out->columns == NULL || !unpack_columns(worker, self->plan->keys, out->columns + columns.count, error))
        return false;
    for (size_t i = 0; i < columns.count; i++)
        if (!give_column(self, worker, columns.items[i], out->columns + columns.count, &out->columns[i], error))
            return false;
    return true;
}

static SkFlow read_groups(SkOperator *base, unsigned index, SkBatch *out, GError **error) {
    Aggregate *self = (Aggregate *)base;
    Worker *worker = self->workers[index];
    if (sk_group_merger_is_done(worker->merger))
        return SK_FLOW_END;
    *out = (SkBatch){0};
    bool ok = sk_group_merger_step(worker->merger, worker->records, base->query->batch_rows, &out->n_rows, error) &&
              (out->n_rows == 0 || give_groups(self, worker, out, error));
    return ok ? SK_FLOW_OK : SK_FLOW_ERROR;
}

/* The operator */

static void release(SkOperator *base) {
    Aggregate *self = (Aggregate *)base;
    for (unsigned i = 0; i < base->query->n_workers; i++) {
        Worker *worker = self->workers[i];
        if (worker == NULL)
            continue;
        for (size_t table = 0; table < self->n_tables; table++)
            sk_group_table_destroy(&worker->tables[table]);
        g_clear_pointer(&worker->merger, sk_group_merger_free);
        free_direct_indexes(worker);
        sk_arena_free(worker->scratch);
        sk_buffer_clear(&worker->finder.packed.buffer);
        sk_free(worker);
    }
    for (size_t i = 0; i < self->n_jobs; i++)
        sk_record_list_clear(&self->jobs[i].list);
    sk_group_layout_clear(&self->group_layout);
    sk_group_layout_clear(&self->distinct_layout);
    sk_spill_free(self->spill);
    g_free(self->jobs);
    g_free(self->workers);
    g_free(self->filled);
    g_free(self->distinct);
    g_free(self->measures);
}

static size_t distinct_table_for(Aggregate *self, const SkMeasure *measure) {
    for (size_t table = GROUPS + 1; table < self->n_tables; table++)
        if (self->distinct[table]->filter == measure->filter &&
            sk_columns_equal(self->distinct[table]->arguments, measure->arguments))
            return table;
    self->distinct[self->n_tables] = measure;
    return self->n_tables++;
}

/* An earlier measure that keeps the state which @measure needs. */
static const Measure *find_twin(const Aggregate *self, const Measure *measure) {
    for (const Measure *other = self->measures; other < measure; other++)
        if (sk_aggregates_share_state(other->function, measure->function) && other->table == measure->table &&
            other->plan->filter == measure->plan->filter &&
            sk_columns_equal(other->plan->arguments, measure->plan->arguments))
            return other;
    return NULL;
}

static void lay_out_measures(Aggregate *self) {
    size_t n_measures = self->plan->n_measures, n_states = 0;
    unsigned n_workers = self->base.query->n_workers;
    g_autofree const SkAggregate **aggregates = g_new(const SkAggregate *, n_measures);
    self->measures = g_new(Measure, n_measures);
    self->distinct = g_new0(const SkMeasure *, 1 + n_measures);
    self->n_tables = 1;
    for (size_t i = 0; i < n_measures; i++) {
        const SkMeasure *measure = &self->plan->measures[i];
        const SkAggregate *substitute = measure->distinct ? measure->function->as_distinct : NULL;
        bool plain = !measure->distinct || substitute != NULL;
        Measure *laid = &self->measures[i];
        *laid = (Measure){measure, substitute != NULL ? substitute : measure->function,
                          plain ? GROUPS : distinct_table_for(self, measure)};
        const Measure *twin = find_twin(self, laid);
        laid->shares_state = twin != NULL;
        laid->state = twin != NULL ? twin->state : n_states;
        if (twin == NULL)
            aggregates[n_states++] = laid->function;
        self->has_plain_measures = self->has_plain_measures || plain;
    }
    sk_group_layout_init(&self->group_layout, aggregates, n_states, n_workers, self->base.account, self->spill);
    sk_group_layout_init(&self->distinct_layout, NULL, 0, n_workers, self->base.account, self->spill);
}

SkOperator *sk_hash_aggregate_new(SkQuery *query, const SkPlan *plan) {
    static const SkSinkOps sink = {.consume = consume, .next_phase = next_phase, .run_task = run_task};
    static const SkSourceOps source = {.claim = claim, .read = read_groups};
    static const SkOperatorClass class = {"hash aggregate", .source = &source, .sink = &sink, .release = release};
    Aggregate *self = sk_operator_new(&class, sizeof *self, query, plan);
    self->plan = &plan->aggregate;
    self->inputs = plan->inputs[0]->columns;
    self->n_key_columns = self->plan->keys.count + (self->plan->n_sets > 0);
    self->spill = sk_spill_new(query, self->base.account);
    self->workers = g_new0(Worker *, query->n_workers);
    self->filled = g_new(Worker *, query->n_workers);
    lay_out_measures(self);
    self->jobs = g_new0(Job, self->n_tables << self->group_layout.partition_bits);
    sk_null_dimensions_init(&self->nulls, query, self->plan);
    return &self->base;
}
