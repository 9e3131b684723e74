/* Reads ORC and Parquet files for a scan.
 *
 * A morsel is a group, a part of a large group, or the whole of a small file, whose footer can then be read outside the
 * lock. Workers share a large file's footer. Each opens groups for itself, leaves out the rows that statistics, indexes
 * and bloom filters rule out, and decodes a column only when the scan asks for it. */
#include "engine/base/span.h"
#include "engine/format/columnar/read/skipping.h"
#include "engine/format/file_format.h"

#define SMALL_FILE_BYTES ((uint64_t)1 << 20)
/* Each part of a group may decompress a page that the one before it ends in, and each worker reads the dictionaries. */
#define USUAL_PART_ROWS ((uint64_t)128 << 10)
#define USUAL_PART_BYTES ((uint64_t)8 << 20)
#define LEAST_PART_ROWS ((uint64_t)16 << 10)

/* Immutable once it is open. */
typedef struct {
    gatomicrefcount references;
    SkSource source;
    SkFile *file;
    SkFooter *own_footer;
    SkArena *arena;
    SkBinding *columns;
    size_t first_group, end_group; /* the split's, or none if statistics rule them out */
} OpenFile;

/* Where a morsel starts and ends. */
typedef struct {
    size_t group;
    uint64_t row;
} Place;

typedef struct {
    const SkSplit *split;
    OpenFile *file;
    Place next, end;

    SkArena *group_arena;
    SkDecompressor decompressor;
    SkGroup *group;
    void **cursors;  /* for the columns that the file has */
    SkRowSet wanted; /* those of the group's rows that are still to come */
    size_t batch_rows;
    SkRowRun batch;
} Worker;

typedef struct {
    uint64_t count;
    const SkSplit *first_file;
} Tally;

typedef struct {
    const SkReadRequest *request;
    SkColumnList table_columns;
    Worker *workers;

    GMutex tally_mutex;
    Tally *lost, unrelated_files, skipped_groups, skipped_rows;
    const char *groups_name;

    GMutex mutex; /* guards the rest */
    size_t next_split;
    uint64_t later_bytes; /* of the splits of which nothing is dealt */
    OpenFile *file;       /* that split's, once its first morsel is dealt */
    Place next;
    uint64_t next_morsel;
} Reader;

static const SkTableColumn *requested(const Reader *reader, size_t column) {
    return &reader->request->table.storage->columns[reader->request->columns[column]];
}

static void count_in(Reader *reader, Tally *tally, uint64_t count, const SkSplit *file) {
    if (count == 0)
        return;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&reader->tally_mutex);
    tally->count += count;
    if (tally->first_file == NULL || file < tally->first_file)
        tally->first_file = file;
}

static bool is_stop(const GError *error) {
    return g_error_matches(error, SK_ERROR, SK_ERROR_CANCELLED) || g_error_matches(error, SK_ERROR, SK_ERROR_TIMEOUT);
}

static bool fail_in_column(const Reader *reader, size_t column, GError **error) {
    if (!is_stop(*error))
        g_prefix_error(error, "in column %s, ", requested(reader, column)->name);
    return false;
}

static SkReadStatus fail_in_file(const SkSplit *split, GError **error) {
    if (!is_stop(*error))
        g_prefix_error(error, "Cannot read %s as %s: ", split->uri, split->storage->format->title);
    return SK_READ_ERROR;
}

/* Files */

static void unref_file(OpenFile *file) {
    if (!g_atomic_ref_count_dec(&file->references))
        return;
    sk_file_close(file->file);
    sk_footer_free(file->own_footer);
    sk_arena_free(file->arena);
    g_free(file);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpenFile, unref_file)

static bool bind_columns(Reader *reader, const SkSplit *split, OpenFile *file, GError **error) {
    const SkReadRequest *request = reader->request;
    const SkColumnarFooter *footer = file->source.footer;
    SkBinder binder;
    if (!sk_binder_init(&binder, request->query, &request->table, reader->table_columns, split, &footer->root,
                        footer->decoder->rules, file->arena, error) ||
        (file->columns = sk_arena_alloc(file->arena, request->n_columns, sizeof(SkBinding), error)) == NULL)
        return false;
    count_in(reader, &reader->unrelated_files, !binder.is_related, split);
    for (size_t i = 0; i < request->n_columns; i++) {
        unsigned column = request->columns[i];
        const SkUsedFields *used = request->used_fields != NULL ? request->used_fields[column] : NULL;
        if (!sk_bind_stored_column(&binder, column, used, &file->columns[i], error))
            return fail_in_column(reader, i, error);
    }
    return true;
}

static OpenFile *open_file(Reader *reader, unsigned worker, const SkSplit *split, GError **error) {
    const SkReadRequest *request = reader->request;
    g_autoptr(OpenFile) file = g_new0(OpenFile, 1);
    g_atomic_ref_count_init(&file->references);
    file->arena = sk_arena_new(request->account);
    if ((file->file = sk_split_open(request->opener, split, error)) == NULL ||
        (split->footer == NULL && (file->own_footer = split->storage->format->read_footer(
                                       file->file, split->size, request->account, error)) == NULL))
        return NULL;
    const SkColumnarFooter *footer = (const SkColumnarFooter *)(split->footer ?: file->own_footer);
    file->source = (SkSource){footer, request->query, &request->table};
    g_atomic_pointer_set(&reader->groups_name, footer->decoder->groups_name);
    if (footer->base.n_rows == 0)
        return g_steal_pointer(&file);
    bool can_skip;
    if (!bind_columns(reader, split, file, error) ||
        !sk_may_skip(&(SkSkipper){&file->source, request, file->columns, file->arena, worker}, SK_WHOLE_FILE, &can_skip,
                     error))
        return NULL;
    size_t first = (size_t)((SkUint128)footer->n_groups * split->skip_front / split->size);
    file->end_group = (size_t)((SkUint128)footer->n_groups * (split->size - split->skip_back) / split->size);
    file->first_group = can_skip ? file->end_group : first;
    count_in(reader, &reader->skipped_groups, file->first_group - first, split);
    return g_steal_pointer(&file);
}

/* Groups */

static void close_group(Worker *worker) {
    if (worker->group != NULL)
        sk_input_clear(&worker->group->input);
    worker->group = NULL;
    sk_arena_reset(worker->group_arena);
}

static void leave_file(Worker *worker) {
    close_group(worker);
    g_clear_pointer(&worker->file, unref_file);
}

static bool open_columns(const Reader *reader, Worker *worker, GError **error) {
    const SkReadRequest *request = reader->request;
    const SkColumnarDecoder *decoder = worker->file->source.footer->decoder;
    SkGroup *group = worker->group;
    for (size_t i = 0; i < request->n_columns; i++) {
        const SkBinding *column = &worker->file->columns[i];
        worker->cursors[i] = NULL;
        if (column->stored != NULL && (worker->cursors[i] = decoder->open_column(group, column, error)) == NULL)
            return fail_in_column(reader, i, error);
    }
    size_t allowance = sk_query_batch_bytes(request->query);
    bool reads_all = worker->next.row == 0 && sk_row_set_size(worker->wanted) == group->n_rows;
    if (!sk_input_plan(&group->input, allowance, reads_all, error))
        return false;
    double bytes = 1;
    for (size_t i = 0; i < request->n_columns; i++)
        if (worker->cursors[i] != NULL && !decoder->weigh_column(worker->cursors[i], &bytes, error))
            return fail_in_column(reader, i, error);
    /* What comes after the scan may hold a few copies of a batch. */
    double fitting = (double)allowance / 4 / bytes * (double)group->n_rows;
    worker->batch_rows = (size_t)CLAMP(fitting, 1, request->query->batch_rows);
    return true;
}

static bool open_group(Reader *reader, Worker *worker, GError **error) {
    const OpenFile *file = worker->file;
    const SkColumnarFooter *footer = file->source.footer;
    size_t index = worker->next.group;
    close_group(worker);
    SkGroup *group = sk_arena_alloc0(worker->group_arena, 1, footer->decoder->group_size, error);
    if (group == NULL)
        return false;
    *group = (SkGroup){&file->source, index, footer->groups[index].n_rows, worker->group_arena,
                       .decompressor = &worker->decompressor};
    sk_input_init(&group->input, file->file, footer->file_size, group->arena);
    worker->group = group;
    worker->wanted = (SkRowSet){0};

    g_autoptr(SkArena) scratch = sk_arena_new(group->arena->account);
    SkSkipper skipper = {&file->source, reader->request, file->columns, scratch, (unsigned)(worker - reader->workers)};
    bool can_skip;
    if (!sk_may_skip(&skipper, index, &can_skip, error))
        return false;
    bool opens = !can_skip && footer->decoder->open_group != NULL && reader->request->n_columns > 0;
    if ((opens && !footer->decoder->open_group(group, error)) ||
        (!can_skip && !sk_find_wanted_rows(&skipper, group, &worker->wanted, error)))
        return false;
    if (worker->next.row == 0 && group->n_rows > 0) {
        uint64_t n_wanted = sk_row_set_size(worker->wanted);
        count_in(reader, &reader->skipped_groups, n_wanted == 0, worker->split);
        count_in(reader, &reader->skipped_rows, n_wanted > 0 ? group->n_rows - n_wanted : 0, worker->split);
    }
    return worker->wanted.count == 0 || open_columns(reader, worker, error);
}

/* Morsels */

/* An estimate, which takes the groups and files that follow to be like this one. */
static double rows_left(const Reader *reader, Place start) {
    const SkColumnarFooter *footer = reader->file->source.footer;
    double in_file = (double)(reader->file->end_group - start.group) * (double)footer->groups[start.group].n_rows;
    return in_file - (double)start.row +
           (double)reader->later_bytes / (double)footer->file_size * (double)footer->base.n_rows;
}

/* Parts shrink toward the end of the scan, so that the workers finish together. */
static Place end_of_part(const Reader *reader, Place start) {
    const SkGroupInfo *group = &reader->file->source.footer->groups[start.group];
    unsigned n_workers = reader->request->query->n_workers;
    if (group->seek_rows == 0 || n_workers == 1)
        return (Place){start.group + 1};
    uint64_t n_parts = MIN(group->n_rows / USUAL_PART_ROWS, group->n_bytes / USUAL_PART_BYTES);
    uint64_t usual = group->n_rows / MAX(n_parts, 1);
    double share = rows_left(reader, start) / n_workers / 2;
    uint64_t n_rows = MAX((uint64_t)MIN(share, (double)usual), LEAST_PART_ROWS);
    uint64_t end = start.row + ((n_rows - 1) / group->seek_rows + 1) * group->seek_rows;
    return end + LEAST_PART_ROWS / 2 < group->n_rows ? (Place){start.group, end} : (Place){start.group + 1};
}

/* Gives the worker the next morsel of the shared file. */
static void deal_part(Reader *reader, Worker *worker) {
    g_atomic_ref_count_inc(&reader->file->references);
    worker->file = reader->file;
    worker->next = reader->next;
    if (reader->next.group < reader->file->end_group)
        reader->next = end_of_part(reader, reader->next);
    worker->end = reader->next;
    if (reader->next.group == reader->file->end_group)
        g_clear_pointer(&reader->file, unref_file);
}

static uint64_t split_bytes(const SkSplit *split) { return split->size - split->skip_front - split->skip_back; }

static SkReadStatus deal(Reader *reader, unsigned worker_index, uint64_t *morsel, const SkSplit **split,
                         GError **error) {
    Worker *worker = &reader->workers[worker_index];
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&reader->mutex);
    *morsel = reader->next_morsel;
    if (reader->next_split == reader->request->n_splits)
        return SK_READ_END;
    worker->split = *split = &reader->request->splits[reader->next_split];
    if (reader->file == NULL)
        reader->later_bytes -= MIN(reader->later_bytes, split_bytes(*split));
    if ((*split)->size > SMALL_FILE_BYTES) {
        if (reader->file == NULL) {
            if ((reader->file = open_file(reader, worker_index, *split, error)) == NULL)
                return fail_in_file(*split, error);
            reader->next = (Place){reader->file->first_group};
        }
        deal_part(reader, worker);
    }
    reader->next_split += reader->file == NULL;
    reader->next_morsel++;
    return SK_READ_OK;
}

static SkReadStatus claim(void *data, unsigned worker_index, uint64_t *morsel, const SkSplit **split, GError **error) {
    Reader *reader = data;
    Worker *worker = &reader->workers[worker_index];
    OpenFile *before = g_steal_pointer(&worker->file);
    SkReadStatus status = deal(reader, worker_index, morsel, split, error);
    SK_PARALLEL_SECTION;
    if (worker->file != before)
        close_group(worker);
    g_clear_pointer(&before, unref_file);
    return status;
}

/* Takes the next wanted rows of the open group, or none where the morsel has no more in it. */
static void take_batch(Worker *worker) {
    SkRowSet *wanted = &worker->wanted;
    for (; wanted->count > 0 && wanted->runs->end <= worker->next.row; wanted->count--)
        wanted->runs++;
    uint64_t limit = worker->end.group == worker->next.group ? worker->end.row : worker->group->n_rows;
    uint64_t first = wanted->count > 0 ? MAX(wanted->runs->first, worker->next.row) : limit;
    if (first >= limit) {
        worker->next = worker->end.group == worker->next.group ? worker->end : (Place){worker->next.group + 1};
        worker->batch = (SkRowRun){0};
        return;
    }
    worker->next.row = MIN(MIN(wanted->runs->end, limit), first + worker->batch_rows);
    worker->batch = (SkRowRun){first, worker->next.row};
    sk_input_next_batch(&worker->group->input);
}

static SkReadStatus read_rows(void *data, unsigned worker_index, G_GNUC_UNUSED SkArena *arena,
                              G_GNUC_UNUSED SkVector *columns, size_t *n_rows, GError **error) {
    Reader *reader = data;
    Worker *worker = &reader->workers[worker_index];
    if (worker->file == NULL) {
        if ((worker->file = open_file(reader, worker_index, worker->split, error)) == NULL)
            return fail_in_file(worker->split, error);
        worker->next = (Place){worker->file->first_group};
        worker->end = (Place){worker->file->end_group};
    }
    if (worker->next.group == worker->end.group && worker->next.row == worker->end.row)
        return SK_READ_END;
    if ((worker->group == NULL || worker->group->index != worker->next.group) && !open_group(reader, worker, error))
        return fail_in_file(worker->split, error);
    take_batch(worker);
    *n_rows = worker->batch.end - worker->batch.first;
    return SK_READ_OK;
}

static bool fetch(void *data, unsigned worker_index, size_t column, SkSelection rows, SkArena *arena, SkVector *out,
                  GError **error) {
    Reader *reader = data;
    Worker *worker = &reader->workers[worker_index];
    if (worker->cursors[column] == NULL)
        return sk_vector_init_null(out, requested(reader, column)->type, arena, error);
    uint64_t n_lost = 0;
    SkRowRequest request = {worker->batch.first, rows, &n_lost};
    if (!worker->file->source.footer->decoder->read_column(worker->cursors[column], request, arena, out, error)) {
        fail_in_column(reader, column, error);
        fail_in_file(worker->split, error);
        return false;
    }
    count_in(reader, &reader->lost[column], n_lost, worker->split);
    return true;
}

static void *open_reader(const SkReadRequest *request, G_GNUC_UNUSED GError **error) {
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){request, sk_column_list(request->table.storage), g_new(Worker, request->query->n_workers),
                       .lost = g_new0(Tally, request->n_columns)};
    for (size_t i = 0; i < request->n_splits; i++)
        reader->later_bytes += split_bytes(&request->splits[i]);
    g_mutex_init(&reader->mutex);
    g_mutex_init(&reader->tally_mutex);
    for (unsigned i = 0; i < request->query->n_workers; i++)
        reader->workers[i] = (Worker){.group_arena = sk_arena_new(request->account),
                                      .decompressor.account = request->account,
                                      .cursors = g_new(void *, request->n_columns)};
    return reader;
}

static void log_tallies(const Reader *reader) {
    SkQuery *query = reader->request->query;
    const char *table = reader->request->table.name;
    for (size_t i = 0; i < reader->request->n_columns; i++)
        if (reader->lost[i].count > 0)
            sk_query_warn(query,
                          "Values of column %s that do not fit %s were read as NULL: %" G_GUINT64_FORMAT
                          ", the first in %s",
                          requested(reader, i)->name, requested(reader, i)->type->name, reader->lost[i].count,
                          reader->lost[i].first_file->uri);
    if (reader->unrelated_files.count > 0)
        sk_query_warn(query, "%s has none of the columns of table %s, so its rows were read as NULLs",
                      reader->unrelated_files.first_file->uri, table);
    if (reader->skipped_groups.count > 0)
        sk_query_info(query, "%s of table %s skipped by their statistics: %" G_GUINT64_FORMAT, reader->groups_name,
                      table, reader->skipped_groups.count);
    if (reader->skipped_rows.count > 0)
        sk_query_info(query, "Further rows of table %s skipped by indexes and bloom filters: %" G_GUINT64_FORMAT, table,
                      reader->skipped_rows.count);
}

static void trim(void *data, unsigned worker_index) {
    Worker *worker = &((Reader *)data)->workers[worker_index];
    leave_file(worker);
    sk_arena_release(worker->group_arena);
    sk_decompressor_clear(&worker->decompressor);
}

static void close_reader(void *data) {
    Reader *reader = data;
    log_tallies(reader);
    for (unsigned i = 0; i < reader->request->query->n_workers; i++) {
        trim(reader, i);
        sk_arena_free(reader->workers[i].group_arena);
        g_free(reader->workers[i].cursors);
    }
    g_clear_pointer(&reader->file, unref_file);
    g_mutex_clear(&reader->mutex);
    g_mutex_clear(&reader->tally_mutex);
    sk_column_list_clear(&reader->table_columns);
    g_free(reader->lost);
    g_free(reader->workers);
    g_free(reader);
}

const SkFormatReader sk_columnar_reader = {open_reader, claim, read_rows, close_reader, trim, fetch};
