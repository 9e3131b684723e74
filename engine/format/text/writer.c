/* Gathers lines into blocks, and blocks into files.
 *
 * With one set and no need for turns, each worker has a file and encodes straight into it. Otherwise a set
 * has one file, and workers take turns at it: see write_order.h. Without an order, a mutex gives the turn for one
 * batch. */
#include "engine/base/span.h"
#include "engine/format/text/encoder.h"
#include "engine/format/text/lines.h"
#include "engine/format/text/text.h"
#include "engine/format/write_order.h"

#include <stdatomic.h>

#define MIN_HELD_BYTES ((size_t)1 << 20)
#define MAX_HELD_BYTES ((size_t)128 << 20)

typedef struct {
    SkFileSet *set;
    SkSpooledFile *file; /* NULL until its first block */
    SkBlock block;
    uint64_t rank, n_written;
    bool has_rows;
} Stream;

/* Lines for one set; they start where the range before them ends. */
typedef struct {
    SkFileSet *set;
    size_t end;
} LineRange;

typedef struct {
    SkBuffer lines;
    LineRange *ranges;
    size_t n_ranges, range_capacity;
} Backlog;

typedef struct {
    SkEncoder *encoder;
    Stream *own_stream;
    Backlog *backlog;
    size_t line_ends[SK_BATCH_ROWS];
} Worker;

typedef struct {
    const SkWriteRequest *request;
    SkTextLayout layout;
    bool allows_losses;
    SkSpooler *spooler;
    const SkCodec *codec;
    Worker *workers;
    size_t most_held; /* in backlogs, and again in the streams of a write to many sets */
    atomic_size_t backlog_bytes;

    GPtrArray *streams;  /* these two belong to whoever has the turn */
    size_t stream_bytes; /* added since they were last all flushed */

    SkTurns *turns;
    GMutex mutex; /* guards the spares */
    GPtrArray *spare_backlogs;
} Writer;

static void free_stream(void *data) {
    Stream *stream = data;
    sk_buffer_clear(&stream->block.buffer);
    g_free(stream);
}

static void free_backlog(void *data) {
    Backlog *backlog = data;
    sk_buffer_clear(&backlog->lines);
    sk_free(backlog->ranges);
    g_free(backlog);
}

static const char *explain_loss(const SkTextLayout *layout, SkLoss loss) {
    switch (loss) {
    case SK_LOSS_CHARACTER:
        return "it has a character that the serialization.encoding lacks. Use UTF-8";
    case SK_LOSS_SHAPE:
        return "it has a NULL map key, or is a nested value such as [\"\"] or [null], which delimited text spells as "
               "it does [] or NULL. Use ORC or Parquet";
    case SK_LOSS_NULL:
        return "it is spelt as NULL is. Make it NULL with nullif(), or use another NULL DEFINED AS, ORC or Parquet";
    case SK_LOSS_TIMESTAMP:
        return "timestamp.formats reads its text as another time. Unset that property, or use ORC or Parquet";
    case SK_LOSS_KEY_CASE:
        return "it has a map key with capitals. Give the table the property 'case.insensitive'='false'";
    default:
        if (layout->format == &sk_text_format && !layout->has_escape && !layout->has_record_delimiter)
            return "it holds a delimiter or line end. Use ROW FORMAT DELIMITED FIELDS TERMINATED BY ... ESCAPED BY "
                   "'\\\\', or STORED AS ORC";
        return "it holds a delimiter or line end that this format cannot escape. Use other delimiters, a delimited "
               "table with ESCAPED BY '\\\\', or STORED AS ORC";
    }
}

static bool fail_for_loss(const Writer *writer, size_t column, SkLoss loss, GError **error) {
    const SkTableDesc *table = &writer->request->table;
    const char *name = table->storage->columns[column].name;
    if (writer->request->must_be_exact)
        return sk_fail(error, SK_ERROR_EXECUTION,
                       "A partition of %s has a text format of its own, from which a value of column %s would not read "
                       "back the same. Rewrite the partition with INSERT OVERWRITE first",
                       table->name, name);
    return sk_fail(error, SK_ERROR_EXECUTION,
                   "A value of column %s would not read back the same from %s: %s. To write it as Hive does, SET "
                   "skep.text.lossy.writes=warn",
                   name, sk_desc_property(table, SK_EXPORT_PROPERTY) != NULL ? "the directory" : table->name,
                   explain_loss(&writer->layout, loss));
}

static bool encode(const Writer *writer, Worker *worker, const SkBatch *batch, SkBuffer *out, GError **error) {
    if (!sk_encoder_encode(worker->encoder, batch, out, worker->line_ends, error))
        return false;
    for (size_t column = 0; !writer->allows_losses && column < writer->request->table.storage->n_columns; column++)
        for (SkLoss loss = SK_LOSS_NONE + 1; loss < SK_N_LOSSES; loss++)
            if (sk_encoder_n_lost(worker->encoder, column, loss) > 0)
                return fail_for_loss(writer, column, loss, error);
    return true;
}

static void log_losses(const Writer *writer, size_t column) {
    const SkWriteRequest *request = writer->request;
    for (SkLoss loss = SK_LOSS_NONE + 1; loss < SK_N_LOSSES && writer->allows_losses; loss++) {
        uint64_t count = 0;
        for (unsigned i = 0; i < request->query->n_workers; i++)
            if (writer->workers[i].encoder != NULL)
                count += sk_encoder_n_lost(writer->workers[i].encoder, column, loss);
        if (count > 0)
            sk_query_warn(request->query,
                          "%" G_GUINT64_FORMAT " value%s written to column %s will not read back the same: %s", count,
                          count > 1 ? "s" : "", request->table.storage->columns[column].name,
                          explain_loss(&writer->layout, loss));
    }
}

static void close_writer(void *data) {
    Writer *writer = data;
    for (size_t column = 0; column < writer->request->table.storage->n_columns; column++)
        log_losses(writer, column);
    for (unsigned i = 0; i < writer->request->query->n_workers; i++) {
        g_clear_pointer(&writer->workers[i].encoder, sk_encoder_free);
        g_clear_pointer(&writer->workers[i].own_stream, free_stream);
        g_clear_pointer(&writer->workers[i].backlog, free_backlog);
    }
    g_ptr_array_unref(writer->streams);
    g_ptr_array_unref(writer->spare_backlogs);
    sk_turns_free(writer->turns);
    g_mutex_clear(&writer->mutex);
    g_free(writer->workers);
    g_free(writer);
}

static bool choose_codec(const SkSettings *settings, const SkCodec **codec, GError **error) {
    if (!sk_settings_bool(settings, "hive.exec.compress.output"))
        return true;
    const char *name = sk_settings_text(settings, "mapreduce.output.fileoutputformat.compress.codec");
    *codec =
        sk_codec_named(*name != '\0' ? name : sk_settings_text(settings, "mapred.output.compression.codec"), error);
    return *codec != NULL;
}

static bool deliver_finished(void *data, void *backlog, GError **error);

static void *open_writer(const SkWriteRequest *request, GError **error) {
    g_autofree Writer *writer = g_new0(Writer, 1);
    if (!sk_text_layout_init(&writer->layout, &request->table, request->query->settings, error) ||
        !choose_codec(request->query->settings, &writer->codec, error))
        return NULL;
    writer->request = request;
    writer->allows_losses = !request->must_be_exact &&
                            g_str_equal(sk_settings_text(request->query->settings, "skep.text.lossy.writes"), "warn");
    writer->spooler = request->files.spooler;
    writer->workers = g_new0(Worker, request->query->n_workers);
    size_t share = sk_account_usage(request->query->account).limit / 32;
    writer->most_held = CLAMP(share, MIN_HELD_BYTES, MAX_HELD_BYTES);
    writer->streams = g_ptr_array_new_with_free_func(free_stream);
    writer->turns = sk_turns_new(request, deliver_finished, writer, free_backlog);
    writer->spare_backlogs = g_ptr_array_new_with_free_func(free_backlog);
    g_mutex_init(&writer->mutex);
    return g_steal_pointer(&writer);
}

/* Readers will skip these lines, and must not skip rows in their place. The first may name the columns. */
static bool append_skipped_lines(const Writer *writer, SkBuffer *out, uint64_t count, bool names_columns,
                                 GError **error) {
    const SkTableDesc *table = &writer->request->table;
    size_t begin = out->length;
    for (size_t i = 0; names_columns && count > 0 && i < table->storage->n_columns; i++) {
        const char *name = table->storage->columns[i].name;
        if ((i > 0 && !sk_buffer_append(out, writer->layout.delimiter, writer->layout.delimiter_length, error)) ||
            !sk_buffer_append(out, name, strcspn(name, "\r\n"), error))
            return false;
    }
    if (out->length > begin && memchr(out->data + begin, *writer->layout.line_end, out->length - begin) != NULL)
        out->length = begin; /* a record delimiter might end the line early */
    for (uint64_t i = 0; i < count; i++)
        if (!sk_buffer_append(out, writer->layout.line_end, writer->layout.line_end_length, error))
            return false;
    return true;
}

static Stream *new_stream(const Writer *writer, SkFileSet *set, uint64_t rank, GError **error) {
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){set, .rank = rank, .block.buffer.account = sk_spooler_account(writer->spooler)};
    const SkTextLayout *layout = &writer->layout;
    if (!append_skipped_lines(writer, &stream->block.buffer, layout->n_header_lines, layout->format != &sk_json_format,
                              error))
        g_clear_pointer(&stream, free_stream);
    return stream;
}

static Stream *shared_stream(Writer *writer, SkFileSet *set, GError **error) {
    if (set->writer_state == NULL && (set->writer_state = new_stream(writer, set, 0, error)) != NULL)
        g_ptr_array_add(writer->streams, set->writer_state);
    return set->writer_state;
}

static size_t stream_length(const Stream *stream) { return stream->block.buffer.length - stream->block.start; }

static bool flush(Writer *writer, Stream *stream, GError **error) {
    if (stream_length(stream) == 0)
        return true;
    const SkFileMaker *files = &writer->request->files;
    if (stream->file == NULL)
        stream->file = files->add_file(files->data, stream->set, stream->rank, writer->codec, error);
    stream->n_written += stream_length(stream);
    return stream->file != NULL && sk_spooler_append(writer->spooler, stream->file, &stream->block, error);
}

/* The first value may start as a byte-order mark or another format does. A true mark before it keeps it whole. */
static bool guard_start(const Writer *writer, Stream *stream, GError **error) {
    SkBuffer *buffer = &stream->block.buffer;
    size_t length = stream_length(stream);
    stream->has_rows = true;
    if (writer->layout.charset != NULL || !sk_lines_need_mark(buffer->data + stream->block.start, length))
        return true;
    if (!sk_buffer_reserve(buffer, 3, error))
        return false;
    char *text = buffer->data + stream->block.start;
    memmove(text + 3, text, length);
    memcpy(text, (const unsigned char[]){0xef, 0xbb, 0xbf}, 3);
    buffer->length += 3;
    return true;
}

/* Cuts the block at a page boundary of the file, and starts the next with the rest. */
static bool flush_if_full(Writer *writer, Stream *stream, GError **error) {
    if (!stream->has_rows && !guard_start(writer, stream, error))
        return false;
    if (stream_length(stream) < sk_spooler_block_bytes(writer->spooler))
        return true;
    SkBlock next = {.buffer.account = sk_spooler_account(writer->spooler)};
    SkBuffer *full = &stream->block.buffer;
    size_t rest = (stream->n_written + stream_length(stream)) % SK_FILE_ALIGNMENT;
    full->length -= rest;
    if ((writer->request->has_many_sets || sk_spooler_new_block(writer->spooler, &next, error)) &&
        sk_buffer_append(&next.buffer, full->data + full->length, rest, error) && flush(writer, stream, error)) {
        stream->block = next;
        return true;
    }
    sk_buffer_clear(&next.buffer);
    return false;
}

static bool flush_all_if_many(Writer *writer, GError **error) {
    if (!writer->request->has_many_sets || writer->stream_bytes < writer->most_held)
        return true;
    writer->stream_bytes = 0;
    for (unsigned i = 0; i < writer->streams->len; i++)
        if (!flush(writer, writer->streams->pdata[i], error))
            return false;
    return true;
}

static bool append_lines(Writer *writer, Stream *stream, const char *lines, size_t length, GError **error) {
    size_t block_bytes = sk_spooler_block_bytes(writer->spooler);
    while (length > 0) {
        size_t count = MIN(length, block_bytes / 4);
        if (!sk_buffer_append(&stream->block.buffer, lines, count, error) || !flush_if_full(writer, stream, error))
            return false;
        lines += count;
        length -= count;
    }
    return true;
}

/* With the turn. Empties @backlog. */
static bool deliver(Writer *writer, Backlog *backlog, GError **error) {
    SK_SERIAL_SECTION;
    size_t begin = 0;
    for (size_t i = 0; i < backlog->n_ranges; i++) {
        const LineRange *range = &backlog->ranges[i];
        Stream *stream = shared_stream(writer, range->set, error);
        writer->stream_bytes += range->end - begin;
        if (stream == NULL || !append_lines(writer, stream, backlog->lines.data + begin, range->end - begin, error) ||
            !flush_all_if_many(writer, error))
            return false;
        begin = range->end;
    }
    if (atomic_fetch_sub(&writer->backlog_bytes, backlog->lines.length) >= writer->most_held && backlog->n_ranges > 0)
        writer->request->wake(writer->request->wake_data);
    backlog->lines.length = backlog->n_ranges = 0;
    return true;
}

static bool deliver_finished(void *data, void *backlog, GError **error) {
    Writer *writer = data;
    bool ok = deliver(writer, backlog, error);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writer->mutex);
    if (ok && writer->spare_backlogs->len < writer->request->query->n_workers &&
        ((Backlog *)backlog)->lines.capacity <= writer->most_held)
        g_ptr_array_add(writer->spare_backlogs, backlog);
    else
        free_backlog(backlog);
    return ok;
}

static Backlog *own_backlog(Writer *writer, Worker *worker) {
    if (worker->backlog != NULL)
        return worker->backlog;
    g_mutex_lock(&writer->mutex);
    GPtrArray *spares = writer->spare_backlogs;
    worker->backlog = spares->len > 0 ? g_ptr_array_steal_index_fast(spares, 0) : g_new0(Backlog, 1);
    g_mutex_unlock(&writer->mutex);
    worker->backlog->lines.account = writer->request->account;
    return worker->backlog;
}

static bool add_to_backlog(Writer *writer, Worker *worker, const SkBatch *batch, SkFileSet *const *sets,
                           GError **error) {
    Backlog *backlog = own_backlog(writer, worker);
    size_t before = backlog->lines.length, n_sets = writer->request->has_many_sets ? batch->n_rows : 1;
    if (!encode(writer, worker, batch, &backlog->lines, error) ||
        !sk_grow(writer->request->account, &backlog->ranges, &backlog->range_capacity, backlog->n_ranges + n_sets,
                 sizeof(LineRange), error))
        return false;
    for (size_t row = 0; row + 1 < n_sets; row++)
        if (sets[row] != sets[row + 1])
            backlog->ranges[backlog->n_ranges++] = (LineRange){sets[row], worker->line_ends[row]};
    backlog->ranges[backlog->n_ranges++] = (LineRange){sets[n_sets - 1], backlog->lines.length};
    writer->backlog_bytes += backlog->lines.length - before;
    return true;
}

static bool encode_into(Writer *writer, Worker *worker, Stream *stream, const SkBatch *batch, GError **error) {
    return stream != NULL && encode(writer, worker, batch, &stream->block.buffer, error) &&
           flush_if_full(writer, stream, error);
}

static bool write_at_once(Writer *writer, Worker *worker, const SkBatch *batch, SkFileSet *const *sets,
                          GError **error) {
    if (!writer->request->has_many_sets) {
        if (worker->own_stream == NULL)
            worker->own_stream = new_stream(writer, sets[0], sk_write_rank(writer->request, batch), error);
        return encode_into(writer, worker, worker->own_stream, batch, error);
    }
    if (!add_to_backlog(writer, worker, batch, sets, error))
        return false;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writer->mutex);
    return deliver(writer, worker->backlog, error);
}

static bool write_rows(void *data, unsigned worker_index, const SkBatch *batch, SkFileSet *const *sets,
                       GError **error) {
    Writer *writer = data;
    const SkWriteRequest *request = writer->request;
    Worker *worker = &writer->workers[worker_index];
    if (worker->encoder == NULL &&
        (worker->encoder = sk_encoder_new(request->query, &writer->layout, request->account, error)) == NULL)
        return false;
    if (request->order != SK_WRITE_IN_TURN)
        return write_at_once(writer, worker, batch, sets, error);
    if (!sk_turns_enter(writer->turns, worker_index, batch))
        return add_to_backlog(writer, worker, batch, sets, error);
    if (request->has_many_sets)
        return add_to_backlog(writer, worker, batch, sets, error) && deliver(writer, worker->backlog, error);
    return (worker->backlog == NULL || deliver(writer, worker->backlog, error)) &&
           encode_into(writer, worker, shared_stream(writer, sets[0], error), batch, error);
}

static bool end_stream(Writer *writer, Stream *stream, GError **error) {
    return stream == NULL ||
           (append_skipped_lines(writer, &stream->block.buffer, writer->layout.n_footer_lines, false, error) &&
            flush(writer, stream, error));
}

static bool end_own_stream(Writer *writer, Worker *worker, GError **error) {
    if (worker->own_stream == NULL) /* always, where several sets end side by side */
        return true;
    bool ok = end_stream(writer, worker->own_stream, error);
    g_clear_pointer(&worker->own_stream, free_stream);
    return ok;
}

static bool end_morsel(void *data, unsigned worker_index, uint64_t morsel, GError **error) {
    Writer *writer = data;
    Worker *worker = &writer->workers[worker_index];
    if (writer->request->order != SK_WRITE_IN_TURN)
        return writer->request->order == SK_WRITE_UNORDERED || end_own_stream(writer, worker, error);
    return sk_turns_end_morsel(writer->turns, worker_index, morsel, g_steal_pointer(&worker->backlog), error);
}

/* Between morsels, a worker may wait for the backlogs only while another holds the turn; they are empty otherwise. */
static bool has_room(void *data, unsigned worker_index) {
    const Writer *writer = data;
    return writer->request->order != SK_WRITE_IN_TURN || writer->backlog_bytes < writer->most_held ||
           sk_turns_is_held_by(writer->turns, worker_index);
}

static bool end_set(void *data, G_GNUC_UNUSED unsigned worker_index, SkFileSet *set, GError **error) {
    Writer *writer = data;
    for (unsigned i = 0; i < writer->request->query->n_workers; i++)
        if (!end_own_stream(writer, &writer->workers[i], error))
            return false;
    return end_stream(writer, set->writer_state, error);
}

const SkFormatWriter sk_text_writer = {open_writer, write_rows, end_morsel, has_room, end_set, close_writer};
