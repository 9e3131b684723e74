/* Deals a table's text files out as morsels, in one of three ways:
 *   a range of a plain file;
 *   the whole of a file that must be read from its start, such as a compressed one;
 *   one chunk of such a file, when it is so large a share of what is left that the other workers would idle. Workers
 *   then take turns at decompressing it, and parse their chunks in parallel.
 * A worker that would wait for its turn at a gzip file gets a morsel with no rows, in which it inflates a segment. */
#include "engine/base/span.h"
#include "engine/format/text/bytes.h"
#include "engine/format/text/json_lines.h"
#include "engine/format/text/lines.h"
#include "engine/format/text/text.h"
#include "engine/format/text/values.h"

#include <stdatomic.h>

/* A chunk, its positions and its vectors should fit in a core's own cache. */
#define CHUNK_BYTES_PER_BATCH_ROW 124
#define CHUNKS_PER_RANGE 16
#define CHUNKS_PER_SEGMENT 8
#define SNIFFED_BYTES 4096

typedef struct {
    SkLines *lines; /* NULL when the morsel has no chunk after this one */
    SkGzipTask *task;
    SkBuffer chunk;
    bool chunk_is_new, may_be_invalid;
    SkSplitter splitter;
    SkFields *fields;
    SkMisreads misreads;
    char padding[64]; /* keeps workers off each other's cache lines */
} Worker;

typedef struct {
    atomic_bool has_text, has_columns, has_quotes;
    atomic_uint_fast64_t n_replaced;
    SkMisplaced misplaced; /* written by the one worker that reads the header */
} FileFacts;

typedef struct {
    const SkReadRequest *request;
    SkTextLayout layout;
    size_t chunk_bytes;
    bool reads_text; /* some requested column may hold it */
    Worker *workers;
    FileFacts *facts;

    GMutex mutex; /* guards the rest */
    size_t next_file;
    uint64_t next_offset, next_morsel, bytes_left;
    SkLines *shared;
    SkGzip *gzip; /* that it is read through, if any */
    uint64_t shared_line;
    bool shared_is_busy, someone_waits;
} Reader;

/* These give NULL unless a file's facts call for their warning. */

static char *explain_no_columns(const Reader *reader, const FileFacts *facts) {
    const SkTextLayout *layout = &reader->layout;
    if (!facts->has_text || facts->has_columns)
        return NULL;
    if (layout->format == &sk_json_format)
        return g_strdup("every column is NULL (the property mapping.<column> names its key), because no JSON key "
                        "matches a column");
    if (reader->request->table.storage->n_columns == 1)
        return NULL;
    g_autofree char *delimiter = g_strndup(layout->delimiter, layout->delimiter_length);
    g_autofree char *shown = g_strescape(delimiter, NULL);
    return g_strdup_printf("every column but the first is NULL, because the field delimiter '%s' never occurs", shown);
}

static char *explain_quotes(G_GNUC_UNUSED const Reader *reader, const FileFacts *facts) {
    return facts->has_quotes ? g_strdup("ROW FORMAT DELIMITED takes quotes as text (OpenCSVSerde removes them), but "
                                        "fields are in double quotes")
                             : NULL;
}

static char *explain_header(const Reader *reader, const FileFacts *facts) {
    SkMisplaced misplaced = facts->misplaced;
    if (misplaced.column == misplaced.position)
        return NULL;
    return g_strdup_printf("fields are read by position, but %s is column %zu of the table and field %zu of the header",
                           reader->request->table.storage->columns[misplaced.column].name, misplaced.column + 1,
                           misplaced.position + 1);
}

static void log_files(const Reader *reader, char *(*explain)(const Reader *, const FileFacts *)) {
    const SkReadRequest *request = reader->request;
    g_autofree char *cause = NULL;
    size_t count = 0, first = 0;
    for (size_t i = 0; i < request->n_splits; i++) {
        g_autofree char *found = explain(reader, &reader->facts[i]);
        if (found != NULL && count++ == 0) {
            cause = g_steal_pointer(&found);
            first = i;
        }
    }
    if (count > 0)
        sk_query_warn(request->query, "%s.%s: %s in %zu file%s; the first is %s", request->table.database,
                      request->table.name, cause, count, count > 1 ? "s" : "", request->splits[first].uri);
}

static void log_file_facts(const Reader *reader) {
    const SkReadRequest *request = reader->request;
    const SkTableDesc *table = &request->table;
    log_files(reader, explain_no_columns);
    log_files(reader, explain_quotes);
    log_files(reader, explain_header);
    const char *first_replaced = NULL;
    uint64_t n_replaced = 0;
    for (size_t i = request->n_splits; i-- > 0;) {
        first_replaced = reader->facts[i].n_replaced > 0 ? request->splits[i].uri : first_replaced;
        n_replaced += reader->facts[i].n_replaced;
    }
    if (n_replaced > 0)
        sk_query_warn(reader->request->query,
                      "%s.%s: %" G_GUINT64_FORMAT " character%s not valid in %s became U+FFFD; the first is in %s",
                      table->database, table->name, n_replaced, n_replaced > 1 ? "s" : "", reader->layout.charset,
                      first_replaced);
}

static void close_reader(void *data) {
    Reader *reader = data;
    const SkReadRequest *request = reader->request;
    SkMisreads all;
    sk_misreads_init(&all, request);
    for (unsigned i = 0; i < request->query->n_workers; i++) {
        Worker *worker = &reader->workers[i];
        sk_misreads_merge(&all, &worker->misreads, request);
        sk_misreads_clear(&worker->misreads);
        sk_splitter_clear(&worker->splitter);
        sk_buffer_clear(&worker->chunk);
        sk_lines_close(worker->lines);
        g_clear_pointer(&worker->task, sk_gzip_task_end);
        g_free(worker->fields);
    }
    log_file_facts(reader);
    sk_misreads_log(&all, request, &reader->layout);
    sk_misreads_clear(&all);
    sk_lines_close(reader->shared);
    g_clear_pointer(&reader->gzip, sk_gzip_unref);
    g_mutex_clear(&reader->mutex);
    sk_free(reader->facts);
    g_free(reader->workers);
    g_free(reader);
}

static void *open_reader(const SkReadRequest *request, GError **error) {
    g_autofree Reader *reader = g_new0(Reader, 1);
    if (!sk_text_layout_init_for_reading(&reader->layout, &request->table, request->query->settings, error) ||
        (reader->facts = sk_alloc0(request->account, request->n_splits + 1, sizeof(FileFacts), error)) == NULL)
        return NULL;
    reader->request = request;
    reader->chunk_bytes = (size_t)request->query->batch_rows * CHUNK_BYTES_PER_BATCH_ROW;
    for (size_t i = 0; i < request->n_splits; i++)
        reader->bytes_left += request->splits[i].size;
    for (size_t i = 0; i < request->n_columns; i++) {
        const SkType *type = request->table.storage->columns[request->columns[i]].type;
        reader->reads_text |= sk_type_is_text(type) || sk_type_is_nested(type);
    }
    g_mutex_init(&reader->mutex);
    reader->workers = g_new0(Worker, request->query->n_workers);
    for (unsigned i = 0; i < request->query->n_workers; i++) {
        Worker *worker = &reader->workers[i];
        worker->chunk.account = request->account;
        worker->fields = g_new(SkFields, request->n_columns);
        sk_splitter_init(&worker->splitter, request, &reader->layout);
        sk_misreads_init(&worker->misreads, request);
    }
    return g_steal_pointer(&reader);
}

static SkLines *open_lines(const Reader *reader, const SkSplit *file, uint64_t begin, uint64_t end, GError **error) {
    const SkReadRequest *request = reader->request;
    return sk_lines_open(request, file, &reader->layout, begin, end, error);
}

static FileFacts *current_facts(const Reader *reader, const Worker *worker) {
    return &reader->facts[worker->misreads.batch.file - reader->request->splits];
}

/* Closes *@lines after its last chunk. */
static bool read_chunk(Reader *reader, Worker *worker, SkLines **lines, GError **error) {
    if (!sk_lines_read(*lines, reader->chunk_bytes, &worker->chunk, error))
        return false;
    worker->chunk_is_new = true;
    current_facts(reader, worker)->n_replaced = sk_lines_n_replaced(*lines);
    if (reader->layout.n_header_lines > 0)
        current_facts(reader, worker)->misplaced = sk_lines_misplaced(*lines);
    if (sk_lines_ended(*lines))
        g_clear_pointer(lines, sk_lines_close);
    return true;
}

static void finish_file(Reader *reader) {
    reader->bytes_left -= reader->request->splits[reader->next_file++].size;
    reader->next_offset = reader->shared_line = 0;
}

/* Unlocks the mutex. */
static void wake_waiters(Reader *reader) {
    bool wakes = reader->someone_waits;
    reader->someone_waits = false;
    g_mutex_unlock(&reader->mutex);
    if (wakes)
        reader->request->wake(reader->request->wake_data);
}

static bool open_shared(Reader *reader, const SkSplit *file, GError **error) {
    SkGzip *gzip = NULL;
    if (!sk_gzip_open(reader->request, file, CHUNKS_PER_SEGMENT * reader->chunk_bytes, &gzip, error))
        return false;
    g_mutex_lock(&reader->mutex);
    reader->gzip = gzip;
    g_mutex_unlock(&reader->mutex);
    reader->shared = gzip != NULL ? sk_lines_open_gzip(reader->request, file, &reader->layout, gzip, error)
                                  : open_lines(reader, file, 0, file->size, error);
    return reader->shared != NULL;
}

static bool take_shared_chunk(Reader *reader, Worker *worker, GError **error) {
    if ((reader->shared == NULL && !open_shared(reader, worker->misreads.batch.file, error)) ||
        !read_chunk(reader, worker, &reader->shared, error))
        return false; /* it stays busy, and the statement's failure ends the others' wait */
    reader->shared_line += sk_count_lines(&reader->layout, &worker->chunk);
    g_mutex_lock(&reader->mutex);
    if (reader->shared == NULL) {
        finish_file(reader);
        g_clear_pointer(&reader->gzip, sk_gzip_unref);
    }
    reader->shared_is_busy = false;
    wake_waiters(reader);
    return true;
}

static SkReadStatus inflate_ahead(Reader *reader, Worker *worker, GError **error) {
    if (!sk_gzip_task_run(worker->task, error))
        return SK_READ_ERROR;
    g_clear_pointer(&worker->task, sk_gzip_task_end);
    g_mutex_lock(&reader->mutex);
    wake_waiters(reader);
    return SK_READ_END;
}

/* With the mutex held. Sets *@end to 0 for a chunk of the shared file. */
static SkReadStatus deal(Reader *reader, Worker *worker, uint64_t *end) {
    const SkReadRequest *request = reader->request;
    SkLinePlace *place = &worker->misreads.batch;
    if (reader->shared_is_busy || (reader->gzip != NULL && sk_gzip_is_waiting(reader->gzip))) {
        place->file = &request->splits[reader->next_file];
        worker->task = reader->gzip != NULL ? sk_gzip_take_task(reader->gzip) : NULL;
        reader->someone_waits |= worker->task == NULL;
        return worker->task != NULL ? SK_READ_OK : SK_READ_WAIT;
    }
    if (reader->next_file == request->n_splits)
        return SK_READ_END;
    const SkSplit *file = &request->splits[reader->next_file];
    unsigned n_workers = reader->request->query->n_workers;
    reader->next_offset = MAX(reader->next_offset, file->skip_front);
    *place = (SkLinePlace){file, reader->next_offset, reader->shared_line};
    *end = file->size - file->skip_back;
    if (sk_lines_can_split(&reader->layout, file)) {
        /* Ranges shrink toward the end, so that the workers finish together. */
        uint64_t share = (reader->bytes_left - reader->next_offset) / n_workers / 2 / reader->chunk_bytes;
        *end = MIN(*end, reader->next_offset + CLAMP(share, 1, CHUNKS_PER_RANGE) * reader->chunk_bytes);
    } else if (file->size > reader->bytes_left / n_workers) {
        reader->shared_is_busy = true;
        *end = 0;
    }
    reader->next_offset = *end;
    if (*end == file->size - file->skip_back)
        finish_file(reader);
    return SK_READ_OK;
}

static SkReadStatus claim(void *data, unsigned worker_index, uint64_t *morsel, const SkSplit **file, GError **error) {
    Reader *reader = data;
    Worker *worker = &reader->workers[worker_index];
    SkLinePlace *place = &worker->misreads.batch;
    uint64_t end = 0;
    g_mutex_lock(&reader->mutex);
    SkReadStatus status = deal(reader, worker, &end);
    *morsel = reader->next_morsel;
    reader->next_morsel += status == SK_READ_OK;
    g_mutex_unlock(&reader->mutex);
    if (status != SK_READ_OK)
        return status;
    *file = place->file;
    g_clear_pointer(&worker->lines, sk_lines_close);
    worker->splitter.n_lines_left = 0;
    worker->chunk_is_new = false;
    if (worker->task != NULL)
        return SK_READ_OK;
    if (end == 0)
        return take_shared_chunk(reader, worker, error) ? SK_READ_OK : SK_READ_ERROR;
    SK_PARALLEL_SECTION;
    worker->lines = open_lines(reader, place->file, place->offset, end, error);
    return worker->lines != NULL ? SK_READ_OK : SK_READ_ERROR;
}

/* No CSV is written with Hive's own delimiter. */
static bool may_have_quotes(const Reader *reader) {
    const SkTextLayout *layout = &reader->layout;
    return layout->format != &sk_csv_format && layout->format != &sk_json_format && layout->delimiter[0] != '\1' &&
           reader->request->n_columns > 0;
}

/* Quotes that are there for a delimiter or line end make the lines irregular. Others show near the start. */
static bool seems_quoted(const Reader *reader, const Worker *worker) {
    size_t length = worker->chunk.length - SK_CHUNK_START;
    return sk_sniff_quoted_field(&reader->layout, worker->chunk.data + SK_CHUNK_START,
                                 worker->splitter.is_regular ? MIN(length, SNIFFED_BYTES) : length);
}

static bool start_chunk(Reader *reader, Worker *worker, GError **error) {
    const char *text = worker->chunk.data + SK_CHUNK_START;
    size_t length = worker->chunk.length - SK_CHUNK_START;
    worker->chunk_is_new = false;
    worker->may_be_invalid = reader->reads_text && !sk_is_utf8(text, length);
    if (!sk_splitter_start(&worker->splitter, &worker->chunk, error))
        return false;
    if (may_have_quotes(reader) && !current_facts(reader, worker)->has_quotes && seems_quoted(reader, worker))
        current_facts(reader, worker)->has_quotes = true;
    return true;
}

static bool read_fields(Reader *reader, Worker *worker, SkValueReader *values, size_t n_rows, SkVector *columns,
                        size_t *bad_row, GError **error) {
    const SkReadRequest *request = reader->request;
    return sk_splitter_take(&worker->splitter, n_rows, values->arena, worker->fields, &worker->misreads, bad_row,
                            error) &&
           sk_values_from_fields(values, request, worker->fields, n_rows, columns, error);
}

/* A chunk's lines are spread evenly over its batches, so that the last is not left with a few. */
static size_t next_batch_lines(size_t n_lines, size_t most) {
    size_t n_batches = (n_lines + most - 1) / most;
    return (n_lines + n_batches - 1) / n_batches;
}

static SkReadStatus read_rows(void *data, unsigned worker_index, SkArena *arena, SkVector *columns, size_t *n_rows,
                              GError **error) {
    Reader *reader = data;
    Worker *worker = &reader->workers[worker_index];
    *n_rows = 0;
    if (worker->task != NULL)
        return inflate_ahead(reader, worker, error);
    if (worker->splitter.n_lines_left == 0) {
        if (!worker->chunk_is_new && worker->lines == NULL)
            return SK_READ_END;
        if (!(worker->chunk_is_new || read_chunk(reader, worker, &worker->lines, error)) ||
            !start_chunk(reader, worker, error))
            return SK_READ_ERROR;
        if (worker->splitter.n_lines_left == 0)
            return SK_READ_OK;
    }
    size_t n_lines = next_batch_lines(worker->splitter.n_lines_left, reader->request->query->batch_rows);
    size_t bad_row = SIZE_MAX;
    SkValueReader values = {reader->request->query, &reader->layout, arena, &worker->misreads,
                            .may_be_invalid = worker->may_be_invalid};
    *n_rows = n_lines;
    uint32_t begin = *worker->splitter.next;
    bool ok = reader->layout.format == &sk_json_format
                  ? sk_json_lines_read(&worker->splitter, &values, n_rows, columns, &bad_row, error)
                  : read_fields(reader, worker, &values, n_lines, columns, &bad_row, error);
    if (ok && worker->splitter.saw_columns)
        current_facts(reader, worker)->has_columns = true;
    else if (ok && *n_rows > 0 && *worker->splitter.next - begin > n_lines)
        current_facts(reader, worker)->has_text = true;
    worker->misreads.batch.line += bad_row != SIZE_MAX ? bad_row : n_lines;
    if (bad_row != SIZE_MAX) {
        g_autofree char *place = sk_line_place_describe(worker->misreads.batch, reader->request, &reader->layout);
        g_prefix_error(error, "Cannot read %s: ", place);
    }
    return ok ? SK_READ_OK : SK_READ_ERROR;
}

static void trim(void *data, unsigned worker_index) {
    Worker *worker = &((Reader *)data)->workers[worker_index];
    sk_splitter_clear(&worker->splitter);
    sk_buffer_clear(&worker->chunk);
}

const SkFormatReader sk_text_reader = {open_reader, claim, read_rows, close_reader, trim};
