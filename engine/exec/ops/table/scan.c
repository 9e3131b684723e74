/* Reads a table's splits in order, with one reader for each run of them that has the same storage. A run is opened when
 * the one before it has dealt its last morsel, and closed when its last worker has moved on.
 *
 * Run-time filters that are known at the start take splits off the list. Each worker also keeps up with those that
 * change, and uses them on each morsel's partition, on the readers' statistics and on rows. */
#include "engine/exec/ops/table/scan.h"

#include "engine/base/span.h"
#include "engine/exec/ops/table/scan_conditions.h"
#include "engine/exec/ops/table/scan_filter.h"
#include "engine/exec/ops/table/scan_partitions.h"
#include "engine/exec/ops/table/scan_projection.h"
#include "engine/plan/ir/table_plan.h"
#include "engine/table/partitioning.h"

typedef struct {
    SkScanProjection projection;
    SkReadRequest request;
    const SkFormatReader *format;
    void *reader;
    uint64_t first_morsel;
    unsigned n_users; /* its workers, and the scan while it is the current one */
} SplitRun;

typedef struct {
    SkArena *batch_arena, *file_arena;
    SplitRun *run;
    const SkSplit *split;
    SkVector *columns;  /* the node's */
    SkVector *of_split; /* likewise, but only those that files do not hold */
    SkVector *read;
    SkScanFilter *filter;
    SkTester *testers;
    SkRegion *condition_region;
    bool skips_morsel; /* or what is left of it */
} Worker;

typedef struct {
    SkOperator base;
    const SkListing *listing;
    unsigned *data_columns; /* those of the node's columns that files hold */
    size_t n_data_columns;
    int *data_places; /* for each of the node's columns, its place among those or -1 */
    SkRegion *region;
    const SkReadCondition *condition;
    const SkExpr *predicate; /* if it has taken over a filter */
    SkFilterValues **filter_values;
    const SkReadCondition **runtime_conditions; /* by worker */
    const SkRuntimeFilter *partition_cutoff;    /* a sort's; may be NULL */
    Worker *workers;
    _Atomic double progress;
    const char *const *_Atomic sampled_partition; /* the last to have given its one row */

    /* Set by the first claim. */
    atomic_bool has_started;
    const SkSplit *splits;
    SkSplit *own_splits;
    size_t n_splits;

    GMutex mutex; /* guards the rest, and the runs' counts */
    SplitRun *current;
    size_t next_split;
    uint64_t next_morsel;
} Scan;

static const SkFlow flows[] = {[SK_READ_OK] = SK_FLOW_OK,
                               [SK_READ_END] = SK_FLOW_END,
                               [SK_READ_WAIT] = SK_FLOW_PARK,
                               [SK_READ_ERROR] = SK_FLOW_ERROR};

static void leave_run(SplitRun **held) {
    SplitRun *run = g_steal_pointer(held);
    if (run == NULL || --run->n_users > 0)
        return;
    if (run->reader != NULL)
        run->format->close(run->reader);
    sk_scan_projection_clear(&run->projection);
    g_free(run);
}

static bool open_next_run(Scan *scan, GError **error) {
    const SkListing *listing = scan->listing;
    const SkSplit *splits = scan->splits + scan->next_split;
    size_t count = 1;
    while (scan->next_split + count < scan->n_splits &&
           sk_storage_equal(splits[count - 1].storage, splits[count].storage))
        count++;
    SplitRun *run = g_new(SplitRun, 1);
    *run = (SplitRun){.format = splits->storage->format->reader, .first_morsel = scan->next_morsel, .n_users = 1};
    const SkScanProjection *projection = &run->projection;
    sk_scan_projection_init(&run->projection, listing->table->storage, splits->storage, scan->data_columns,
                            scan->n_data_columns);
    run->request = (SkReadRequest){scan->base.query,
                                   scan->base.account,
                                   sk_table_desc(listing->table, projection->storage),
                                   splits,
                                   count,
                                   sk_listing_opener(listing),
                                   projection->read_columns,
                                   projection->n_read,
                                   (SkTask)sk_operator_wake,
                                   scan,
                                   projection->has_table_columns ? scan->condition : NULL,
                                   projection->has_table_columns ? scan->base.plan->scan->used_fields : NULL,
                                   projection->has_table_columns ? scan->runtime_conditions : NULL};
    if ((run->reader = run->format->open(&run->request, error)) == NULL) {
        leave_run(&run);
        return false;
    }
    scan->current = run;
    scan->next_split += count;
    return true;
}

static bool join_current_run(Scan *scan, Worker *worker, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&scan->mutex);
    if (worker->run != scan->current)
        leave_run(&worker->run);
    if (scan->current == NULL && !open_next_run(scan, error))
        return false;
    scan->current->n_users += worker->run == NULL;
    worker->run = scan->current;
    return true;
}

/* Gives whether another run follows. */
static bool end_run(Scan *scan, const SplitRun *run, uint64_t n_morsels) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&scan->mutex);
    if (run != scan->current)
        return true;
    if (scan->next_split == scan->n_splits)
        return false;
    scan->next_morsel += n_morsels;
    leave_run(&scan->current);
    return true;
}

static bool file_name_vector(const SkSplit *split, SkArena *arena, SkVector *out, GError **error) {
    g_autofree char *uri = g_strconcat("file:", split->uri, NULL);
    return sk_vector_init(out, sk_type(SK_STRING), 1, arena, error) &&
           sk_string_copy(uri, strlen(uri), arena, &out->strings[0], error);
}

static bool start_split(Scan *scan, Worker *worker, const SkSplit *split, GError **error) {
    const SkPlan *plan = scan->base.plan;
    const SkTable *table = plan->scan->table;
    size_t n_data_columns = sk_table_n_data_columns(table);
    SkPartition partition = {.values = split->partition_values};
    sk_arena_reset(worker->file_arena);
    for (size_t i = 0; i < plan->columns.count; i++) {
        size_t column = plan->scan->table_columns[i];
        SkVector *vector = &worker->of_split[i];
        if (column < n_data_columns)
            continue;
        if (!(column == sk_table_n_columns(table) ? file_name_vector(split, worker->file_arena, vector, error)
                                                  : sk_partition_vector(table, column - n_data_columns, &partition, 1,
                                                                        worker->file_arena, vector, error)))
            return false;
        vector->codes = sk_constant_codes;
    }
    worker->split = split;
    scan->progress = (double)(split - scan->splits) / (double)scan->n_splits;
    return true;
}

static bool refresh_filters(Scan *scan, unsigned worker_index, GError **error) {
    Worker *worker = &scan->workers[worker_index];
    const SkScanPlan *plan = scan->base.plan->scan;
    if (worker->filter == NULL) {
        SK_PARALLEL_SECTION;
        worker->testers = g_new(SkTester, plan->n_runtime_filters);
        for (size_t i = 0; i < plan->n_runtime_filters; i++)
            worker->testers[i] =
                (SkTester){&plan->runtime_filters[i], scan->filter_values[i], .verdicts.account = scan->base.account};
        worker->filter = sk_scan_filter_new(&scan->base, scan->predicate, worker->testers);
    }
    bool has_changed = false;
    for (size_t i = 0; i < plan->n_runtime_filters; i++)
        if (!sk_tester_refresh(&worker->testers[i], &has_changed, error))
            return false;
    if (has_changed) {
        g_clear_pointer(&worker->condition_region, sk_region_free);
        worker->condition_region = sk_region_new();
        scan->runtime_conditions[worker_index] =
            sk_scan_runtime_condition(scan->base.plan, worker->testers, worker->condition_region);
    }
    return true;
}

static bool choose_splits(Scan *scan, const Worker *worker, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&scan->mutex);
    SK_SERIAL_SECTION;
    if (scan->has_started)
        return true;
    const SkListing *listing = scan->listing;
    scan->splits = listing->files;
    scan->n_splits = listing->n_files;
    if (scan->base.plan->scan->n_runtime_filters > 0) {
        sk_autofree SkSplit *splits = sk_alloc(scan->base.account, listing->n_files, sizeof *splits, error);
        if (splits == NULL)
            return false;
        memcpy(splits, listing->files, listing->n_files * sizeof *splits);
        if (!sk_scan_prune_splits(&scan->base, worker->testers, splits, &scan->n_splits, error) ||
            (scan->partition_cutoff != NULL &&
             !sk_scan_order_splits(&scan->base, scan->partition_cutoff, splits, scan->n_splits, error)))
            return false;
        if (scan->n_splits < listing->n_files || scan->partition_cutoff != NULL)
            scan->splits = scan->own_splits = g_steal_pointer(&splits);
    }
    scan->has_started = true;
    return true;
}

static bool start_morsel(Scan *scan, Worker *worker, const SkSplit *split, GError **error) {
    SkSplit copy = *split;
    size_t n_wanted = 1;
    if (scan->partition_cutoff != NULL && !sk_scan_prune_splits(&scan->base, worker->testers, &copy, &n_wanted, error))
        return false;
    worker->skips_morsel =
        n_wanted == 0 || (scan->base.plan->scan->one_row_each && scan->sampled_partition == split->partition_values);
    return split == worker->split || start_split(scan, worker, split, error);
}

static SkFlow scan_claim(SkOperator *self, unsigned worker_index, uint64_t *morsel, GError **error) {
    Scan *scan = (Scan *)self;
    Worker *worker = &scan->workers[worker_index];
    if (scan->listing->n_files == 0)
        return SK_FLOW_END;
    if (!refresh_filters(scan, worker_index, error) || (!scan->has_started && !choose_splits(scan, worker, error)))
        return SK_FLOW_ERROR;
    if (scan->n_splits == 0)
        return SK_FLOW_END;
    const SkSplit *split = NULL;
    SkReadStatus status;
    do {
        if (!join_current_run(scan, worker, error))
            return SK_FLOW_ERROR;
        status = worker->run->format->claim(worker->run->reader, worker_index, morsel, &split, error);
    } while (status == SK_READ_END && end_run(scan, worker->run, *morsel));
    if (status != SK_READ_OK)
        return flows[status];
    *morsel += worker->run->first_morsel;
    return start_morsel(scan, worker, split, error) ? SK_FLOW_OK : SK_FLOW_ERROR;
}

typedef struct {
    Scan *scan;
    unsigned worker;
} Fetcher;

static bool fetch_column(void *data, size_t index, SkSelection rows, SkVector *out, GError **error) {
    const Fetcher *fetcher = data;
    const Scan *scan = fetcher->scan;
    const Worker *worker = &scan->workers[fetcher->worker];
    const SplitRun *run = worker->run;
    int wanted = scan->data_places[index];
    if (wanted < 0) {
        *out = worker->of_split[index];
        return true;
    }
    int place = run->projection.places[wanted];
    if (place >= 0 && run->format->fetch != NULL) {
        if (!run->format->fetch(run->reader, fetcher->worker, place, rows, worker->batch_arena, out, error))
            return false;
    } else if (place >= 0) {
        *out = worker->read[place];
        if (rows.items != NULL && !sk_vector_select(out, rows.items, rows.n_items, worker->batch_arena, out, error))
            return false;
    }
    return sk_scan_projection_apply(&run->projection, scan->base.query, wanted, rows.n_items, worker->batch_arena, out,
                                    error);
}

static SkFlow scan_read(SkOperator *self, unsigned worker_index, SkBatch *out, GError **error) {
    Scan *scan = (Scan *)self;
    Worker *worker = &scan->workers[worker_index];
    const SplitRun *run = worker->run;
    if (worker->skips_morsel)
        return SK_FLOW_END;
    if (!refresh_filters(scan, worker_index, error))
        return SK_FLOW_ERROR;
    *out = (SkBatch){.n_columns = self->plan->columns.count, .columns = worker->columns};
    sk_arena_reset(worker->batch_arena);
    SkReadStatus status =
        run->format->read(run->reader, worker_index, worker->batch_arena, worker->read, &out->n_rows, error);
    size_t n_read = out->n_rows;
    if (status != SK_READ_OK || n_read == 0)
        return flows[status];
    if (self->plan->scan->one_row_each) {
        out->n_rows = n_read = 1;
        worker->skips_morsel = true;
        scan->sampled_partition = worker->split->partition_values;
    }
    if (!sk_scan_filter_apply(worker->filter, fetch_column, &(Fetcher){scan, worker_index}, worker->batch_arena, out,
                              error))
        return SK_FLOW_ERROR;
    /* EXPLAIN ANALYZE shows them as the scan's rows, and the rest as the filter's. */
    if (out->n_rows < n_read)
        self->rows_out += n_read - out->n_rows;
    return SK_FLOW_OK;
}

/* It is of use only where columns can be decoded late. */
static bool scan_accept_filter(SkOperator *self, const SkExpr *predicate) {
    Scan *scan = (Scan *)self;
    for (size_t i = 0; scan->predicate == NULL && !predicate->calls_java && i < scan->listing->n_files; i++)
        if (scan->listing->files[i].storage->format->reader->fetch != NULL)
            scan->predicate = predicate;
    return scan->predicate != NULL;
}

static double scan_progress(SkOperator *self) { return ((Scan *)self)->progress; }

static void scan_trim(SkOperator *self, unsigned worker_index) {
    Worker *worker = &((Scan *)self)->workers[worker_index];
    sk_arena_release(worker->batch_arena);
    if (worker->run->format->trim != NULL)
        worker->run->format->trim(worker->run->reader, worker_index);
}

static void describe_filtering(Scan *scan) {
    uint64_t n_removed = 0;
    for (unsigned i = 0; i < scan->base.query->n_workers; i++)
        n_removed += scan->workers[i].filter != NULL ? sk_scan_filter_rows_removed(scan->workers[i].filter) : 0;
    scan->base.detail = g_strdup_printf("files pruned %zu, rows filtered %" G_GUINT64_FORMAT,
                                        scan->listing->n_files - scan->n_splits, n_removed);
}

static void scan_release(SkOperator *self) {
    Scan *scan = (Scan *)self;
    size_t n_filters = self->plan->scan->n_runtime_filters;
    if (n_filters > 0 && scan->has_started)
        describe_filtering(scan);
    for (unsigned i = 0; i < self->query->n_workers; i++) {
        leave_run(&scan->workers[i].run);
        sk_arena_free(scan->workers[i].batch_arena);
        sk_arena_free(scan->workers[i].file_arena);
        g_free(scan->workers[i].columns);
        g_free(scan->workers[i].of_split);
        g_free(scan->workers[i].read);
        g_clear_pointer(&scan->workers[i].filter, sk_scan_filter_free);
        g_clear_pointer(&scan->workers[i].condition_region, sk_region_free);
        for (size_t n = 0; scan->workers[i].testers != NULL && n < n_filters; n++)
            sk_tester_clear(&scan->workers[i].testers[n]);
        g_free(scan->workers[i].testers);
    }
    leave_run(&scan->current);
    for (size_t i = 0; i < n_filters; i++)
        sk_filter_values_unref(scan->filter_values[i]);
    g_free(scan->filter_values);
    g_free(scan->runtime_conditions);
    sk_free(scan->own_splits);
    g_free(scan->workers);
    g_free(scan->data_columns);
    g_free(scan->data_places);
    sk_region_free(scan->region);
    g_mutex_clear(&scan->mutex);
}

static const SkSourceOps scan_source = {scan_claim, scan_read, scan_progress, .accept_filter = scan_accept_filter};
static const SkOperatorClass scan_class = {
    .name = "scan", .source = &scan_source, .release = scan_release, .trim = scan_trim};

SkOperator *sk_scan_new(SkQuery *query, const SkPlan *plan) {
    Scan *scan = sk_operator_new(&scan_class, sizeof(Scan), query, plan);
    scan->listing = plan->scan->listing;
    scan->region = sk_region_new();
    scan->condition = sk_scan_condition(plan, scan->region);
    scan->filter_values = g_new(SkFilterValues *, plan->scan->n_runtime_filters);
    scan->runtime_conditions = g_new0(const SkReadCondition *, query->n_workers);
    scan->data_columns = g_new(unsigned, plan->columns.count);
    scan->data_places = g_new(int, plan->columns.count);
    for (size_t i = 0; i < plan->columns.count; i++) {
        bool is_data = plan->scan->table_columns[i] < sk_table_n_data_columns(plan->scan->table);
        scan->data_places[i] = is_data ? (int)scan->n_data_columns : -1;
        if (is_data)
            scan->data_columns[scan->n_data_columns++] = plan->scan->table_columns[i];
    }
    g_mutex_init(&scan->mutex);
    scan->workers = g_new(Worker, query->n_workers);
    for (unsigned i = 0; i < query->n_workers; i++)
        scan->workers[i] =
            (Worker){sk_arena_new(scan->base.account), sk_arena_new(scan->base.account),
                     .columns = g_new0(SkVector, plan->columns.count),
                     .of_split = g_new0(SkVector, plan->columns.count), .read = g_new0(SkVector, scan->n_data_columns)};
    return &scan->base;
}

void sk_scan_connect_filter(SkOperator *self, size_t index, SkFilterValues *values) {
    Scan *scan = (Scan *)self;
    const SkRuntimeFilter *filter = &self->plan->scan->runtime_filters[index];
    scan->filter_values[index] = sk_filter_values_ref(values);
    if (filter->is_on_partitions && filter->source->node->kind == SK_PLAN_SORT)
        scan->partition_cutoff = filter;
}
