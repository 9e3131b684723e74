/* Deals rows out to ORC or Parquet files, with every worker encoding at once.
 *
 * 1. A worker collects its rows into a segment, which it cuts when that would fill a group, when the set changes and,
 *    if the write has an order, when its morsel ends. A segment of half a group or more it encodes there and then.
 *    Batches that mix sets go through a splitter, which makes a segment for each.
 * 2. Segments are delivered to their set's channel: in turn (see write_order.h), or at once if there is no order. That
 *    only moves pointers. Small ones wait there to be joined into a group, so that neither short morsels nor many sets
 *    make small groups, until those that wait take too much memory.
 * 3. A joined group is encoded by whichever worker comes by, and a channel's groups are written in their order by
 *    whichever finds the first one ready. A worker that leaves such work does all that it can find before it returns,
 *    so none is left when the last call has returned.
 *
 * With a file for each morsel, a worker writes its groups to a file of its own, and only the first step applies. */
#include "engine/format/columnar/write/writer.h"

#include "engine/base/span.h"
#include "engine/format/columnar/write/collector.h"
#include "engine/format/columnar/write/file_writer.h"
#include "engine/format/columnar/write/splitter.h"
#include "engine/format/write_order.h"

#include <stdatomic.h>

/* Readers share out a file by its groups, however few bytes they take. */
#define MOST_GROUP_ROWS ((size_t)1 << 19)
#define MOST_GROUP_BYTES ((size_t)512 << 20)
/* Of the memory limit, for all workers together. */
#define GROUP_SHARE 16
#define SPLITTER_SHARE 16
#define FLIGHT_SHARE 8
#define WAITING_SHARE 4
#define FOOTER_SHARE 16
#define MOST_SPLITTER_BYTES ((size_t)32 << 20)
#define FEWEST_COLLECTED_ROWS 256
#define MOST_WAITING_BYTES ((size_t)1 << 30)
/* A group may take this much memory, or twice its bytes, where its rows came a few at a time. */
#define ROOMY_GROUP_BYTES ((size_t)64 << 20)

/* The state of a set. */
typedef struct {
    SkColumnarFile file; /* for the worker that is writing */
    bool is_writing;
    SkRowGroup waiting;
    GQueue parcels; /* in the file's order */
} Channel;

/* A group that is bound for a channel. */
typedef struct {
    SkRowGroup group;
    Channel *channel;
    bool is_ready;  /* encoded, and no longer in its encoder's hands */
    size_t counted; /* as in flight */
} Parcel;

typedef struct Writer Writer;

typedef struct {
    Writer *writer;
    SkSetSplitter *splitter;                 /* NULL while it has no rows; they follow those of the open segment */
    SkCollector *collector, *late_collector; /* the second is for the splitters' rows, in a group that it encodes */
    SkFileSet *set;                          /* of the open segment */
    GQueue *backlog;                         /* of parcels that are not delivered; NULL while there are none */
    SkColumnarFile file;
    SkEncoderScratch scratch;
} Worker;

struct Writer {
    const SkColumnarEncoder *encoder;
    const SkWriteRequest *request;
    SkWriteOptions options;
    SkRowsSize full_group;
    size_t most_split, most_in_flight, most_waiting, most_in_footers;
    SkTurns *turns;
    Worker *workers;
    atomic_size_t in_flight, in_footers, n_unencoded;

    GMutex mutex; /* guards the rest, and the channels */
    GPtrArray *channels;
    size_t waiting;   /* bytes that have come to wait since all channels were last emptied */
    GQueue unencoded; /* parcels */
    GQueue writable;  /* channels whose first parcel may be ready */
};

static void free_parcel(void *parcel) {
    sk_row_group_clear(&((Parcel *)parcel)->group);
    g_free(parcel);
}

static void free_backlog(void *backlog) { g_queue_free_full(backlog, free_parcel); }

static void free_channel(void *data) {
    Channel *channel = data;
    sk_columnar_file_clear(&channel->file);
    sk_row_group_clear(&channel->waiting);
    g_queue_clear_full(&channel->parcels, free_parcel);
    g_free(channel);
}

void sk_columnar_writer_close(void *data) {
    Writer *writer = data;
    for (Worker *worker = writer->workers; worker < writer->workers + writer->request->query->n_workers; worker++) {
        g_clear_pointer(&worker->splitter, sk_set_splitter_free);
        g_clear_pointer(&worker->collector, sk_collector_free);
        g_clear_pointer(&worker->late_collector, sk_collector_free);
        g_clear_pointer(&worker->backlog, free_backlog);
        sk_columnar_file_clear(&worker->file);
        sk_column_cursor_clear(&worker->scratch.cursor);
        sk_compressor_clear(&worker->scratch.compressor);
        for (size_t i = 0; i < G_N_ELEMENTS(worker->scratch.buffers); i++)
            sk_buffer_clear(&worker->scratch.buffers[i]);
    }
    sk_turns_free(writer->turns);
    g_queue_clear(&writer->unencoded);
    g_queue_clear(&writer->writable);
    g_ptr_array_unref(writer->channels);
    g_mutex_clear(&writer->mutex);
    sk_write_options_clear(&writer->options);
    g_free(writer->workers);
    g_free(writer);
}

static void share_memory(Writer *writer) {
    size_t limit = sk_account_usage(writer->request->account).limit;
    unsigned n_workers = writer->request->query->n_workers;
    size_t share = limit / GROUP_SHARE / n_workers;
    size_t group_bytes = MIN(writer->options.group_bytes, MIN(share, MOST_GROUP_BYTES));
    writer->full_group =
        (SkRowsSize){MOST_GROUP_ROWS, group_bytes, 2 * MIN(share, MAX(group_bytes, ROOMY_GROUP_BYTES / 2))};
    writer->most_split = MIN(limit / SPLITTER_SHARE / n_workers, MOST_SPLITTER_BYTES);
    writer->most_in_flight = MIN(limit / FLIGHT_SHARE, n_workers * writer->full_group.held);
    writer->most_waiting = MIN(limit / WAITING_SHARE, MOST_WAITING_BYTES);
    writer->most_in_footers = limit / FOOTER_SHARE;
}

static bool deliver(void *data, void *backlog, GError **error);

void *sk_columnar_writer_open(const SkColumnarEncoder *encoder, const SkWriteRequest *request, GError **error) {
    g_autofree Writer *writer = g_new(Writer, 1);
    *writer = (Writer){encoder, request};
    SkWriteOptions *options = &writer->options;
    if (!sk_write_options_init(options, request, error) || !encoder->configure(options, error)) {
        sk_write_options_clear(options);
        return NULL;
    }
    share_memory(writer);
    writer->turns = sk_turns_new(request, deliver, writer, free_backlog);
    writer->channels = g_ptr_array_new_with_free_func(free_channel);
    g_mutex_init(&writer->mutex);
    writer->workers = g_new(Worker, request->query->n_workers);
    SkAccount *account = request->account;
    for (unsigned i = 0; i < request->query->n_workers; i++)
        writer->workers[i] =
            (Worker){writer, .file = {encoder, options},
                     .scratch = {{options}, {options->codec, account}, {{account}, {account}, {account}}}};
    return g_steal_pointer(&writer);
}

static bool fills(SkRowsSize size, SkRowsSize full, size_t divisor) {
    return size.n_rows >= full.n_rows / divisor || size.n_bytes >= full.n_bytes / divisor ||
           size.held >= full.held / divisor;
}

static bool would_overflow(SkRowsSize a, SkRowsSize b, SkRowsSize full) {
    return a.n_rows + b.n_rows > full.n_rows || a.n_bytes + b.n_bytes > full.n_bytes || a.held + b.held > full.held;
}

static void wake(const Writer *writer) { writer->request->wake(writer->request->wake_data); }

/* Brings the bytes in flight up to date with what the parcel holds. Gives whether that has made room. */
static bool recount(Writer *writer, Parcel *parcel) {
    size_t change = parcel->group.size.held - parcel->counted, before = atomic_fetch_add(&writer->in_flight, change);
    parcel->counted += change;
    return before >= writer->most_in_flight && before + change < writer->most_in_flight;
}

static Channel *channel_of(Writer *writer, SkFileSet *set) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writer->mutex);
    if (set->writer_state == NULL) {
        set->writer_state = g_memdup2(&(Channel){{writer->encoder, &writer->options, set}}, sizeof(Channel));
        g_ptr_array_add(writer->channels, set->writer_state);
    }
    return set->writer_state;
}

/* This and the next two need the mutex. */
static void close_waiting(Writer *writer, Channel *channel) {
    if (channel->waiting.first == NULL)
        return;
    Parcel *parcel = g_memdup2(&(Parcel){channel->waiting, channel}, sizeof(Parcel));
    channel->waiting = (SkRowGroup){NULL};
    recount(writer, parcel);
    g_queue_push_tail(&channel->parcels, parcel);
    g_queue_push_tail(&writer->unencoded, parcel);
    writer->n_unencoded++;
}

/* Every channel's rows must go, since one may keep a splitter's whole buffer. */
static void relieve_waiting(Writer *writer) {
    if (writer->waiting < writer->most_waiting &&
        (writer->waiting < writer->most_waiting / 8 || !sk_account_should_spill(writer->request->account)))
        return;
    writer->waiting = 0;
    for (unsigned i = 0; i < writer->channels->len; i++)
        close_waiting(writer, writer->channels->pdata[i]);
}

static void deliver_parcel(Writer *writer, Parcel *parcel) {
    Channel *channel = parcel->channel;
    if (parcel->is_ready || would_overflow(channel->waiting.size, parcel->group.size, writer->full_group))
        close_waiting(writer, channel);
    if (parcel->is_ready) {
        g_queue_push_tail(&channel->parcels, parcel);
        g_queue_push_tail(&writer->writable, channel);
        return;
    }
    writer->waiting += parcel->group.size.held;
    sk_row_group_join(&channel->waiting, &parcel->group);
    recount(writer, parcel);
    free_parcel(parcel);
    if (writer->request->has_many_sets)
        relieve_waiting(writer);
}

static bool deliver(void *data, void *backlog, G_GNUC_UNUSED GError **error) {
    Writer *writer = data;
    g_mutex_lock(&writer->mutex);
    for (Parcel *parcel; (parcel = g_queue_pop_head(backlog)) != NULL;)
        deliver_parcel(writer, parcel);
    g_mutex_unlock(&writer->mutex);
    g_queue_free(backlog);
    wake(writer);
    return true;
}

static bool finish_file(Worker *worker, SkColumnarFile *file, GError **error) {
    worker->writer->in_footers -= file->held;
    return sk_columnar_file_finish(file, &worker->scratch, error);
}

/* A file ends early when footers take too much memory, unless it is a bucket's. */
static bool write_group(Worker *worker, SkColumnarFile *file, SkRowGroup *group, GError **error) {
    Writer *writer = worker->writer;
    size_t summary = group->summary->arena->held, in_footers = atomic_fetch_add(&writer->in_footers, summary) + summary;
    return sk_columnar_file_append(file, group, error) &&
           (in_footers < writer->most_in_footers || writer->request->comes_set_by_set ||
            finish_file(worker, file, error));
}

static bool need_collector(const Writer *writer, SkCollector **collector, GError **error) {
    return *collector != NULL ||
           (*collector = sk_collector_new(&writer->options, writer->full_group.held / 2, error)) != NULL;
}

static bool encode(Worker *worker, SkRowGroup *group, GError **error) {
    const Writer *writer = worker->writer;
    if (writer->request->has_many_sets && !(need_collector(writer, &worker->late_collector, error) &&
                                            sk_segments_collect(&group->first, worker->late_collector, error)))
        return false;
    return sk_row_group_encode(group, writer->encoder, &writer->options, &worker->scratch, error);
}

/* This and the next are called with the mutex, and let go of it meanwhile. After a failure, no one writes the file. */
static bool write_ready(Worker *worker, Channel *channel, GError **error) {
    Writer *writer = worker->writer;
    for (Parcel *parcel;
         !channel->is_writing && (parcel = g_queue_peek_head(&channel->parcels)) != NULL && parcel->is_ready;) {
        g_queue_pop_head(&channel->parcels);
        channel->is_writing = true;
        SK_SERIAL_SECTION;
        g_mutex_unlock(&writer->mutex);
        bool ok = write_group(worker, &channel->file, &parcel->group, error);
        sk_row_group_clear(&parcel->group);
        if (recount(writer, parcel))
            wake(writer);
        free_parcel(parcel);
        g_mutex_lock(&writer->mutex);
        if (!ok)
            return false;
        channel->is_writing = false;
    }
    return true;
}

static bool encode_next(Worker *worker, GError **error) {
    Writer *writer = worker->writer;
    Parcel *parcel = g_queue_pop_head(&writer->unencoded);
    writer->n_unencoded--;
    g_mutex_unlock(&writer->mutex);
    bool ok = encode(worker, &parcel->group, error);
    if (recount(writer, parcel))
        wake(writer);
    g_mutex_lock(&writer->mutex);
    parcel->is_ready = ok;
    g_queue_push_tail(&writer->writable, parcel->channel);
    return ok;
}

static bool do_shared_work(Worker *worker, GError **error) {
    Writer *writer = worker->writer;
    g_mutex_lock(&writer->mutex);
    bool ok = true;
    while (ok && writer->writable.length + writer->unencoded.length > 0)
        ok = writer->writable.length > 0 ? write_ready(worker, g_queue_pop_head(&writer->writable), error)
                                         : encode_next(worker, error);
    g_mutex_unlock(&writer->mutex);
    return ok;
}

/* Takes @segment, and @encodes it as a group by itself if so told. */
static bool add_parcel(Worker *worker, SkFileSet *set, SkSegment *segment, bool encodes, GError **error) {
    Writer *writer = worker->writer;
    Parcel *parcel = g_memdup2(&(Parcel){sk_row_group_of(segment), channel_of(writer, set), encodes}, sizeof(Parcel));
    if (worker->backlog == NULL)
        worker->backlog = g_queue_new();
    g_queue_push_tail(worker->backlog, parcel);
    if (encodes && !encode(worker, &parcel->group, error))
        return false;
    recount(writer, parcel);
    return true;
}

static bool is_large(const Writer *writer, SkRowsSize size) { return fills(size, writer->full_group, 2); }

static bool cut_segment(Worker *worker, GError **error) {
    Writer *writer = worker->writer;
    SkFileSet *set = g_steal_pointer(&worker->set);
    if (set == NULL)
        return true;
    SkRowsSize size = sk_collector_size(worker->collector);
    SkSegment *segment = sk_collector_cut(worker->collector, error);
    if (segment == NULL)
        return false;
    if (writer->request->order != SK_WRITE_FILE_PER_MORSEL)
        return add_parcel(worker, set, segment, is_large(writer, size), error);
    g_auto(SkRowGroup) group = sk_row_group_of(segment);
    worker->file.set = set;
    return encode(worker, &group, error) && write_group(worker, &worker->file, &group, error);
}

static bool cut_everything(Worker *worker, GError **error) {
    g_autoptr(SkSetSplitter) splitter = g_steal_pointer(&worker->splitter);
    if (!cut_segment(worker, error))
        return false;
    SkFileSet *set;
    for (SkSegment *segment; splitter != NULL && (segment = sk_set_splitter_take(splitter, &set)) != NULL;)
        if (!add_parcel(worker, set, segment, is_large(worker->writer, segment->size), error))
            return false;
    return true;
}

static bool collect(Worker *worker, SkFileSet *set, const SkBatch *batch, GError **error) {
    const Writer *writer = worker->writer;
    if (!need_collector(writer, &worker->collector, error) || (set != worker->set && !cut_segment(worker, error)))
        return false;
    worker->set = set;
    return sk_collector_append(worker->collector, batch, error) &&
           (!fills(sk_collector_size(worker->collector), writer->full_group, 1) || cut_segment(worker, error));
}

static bool take_rows(Worker *worker, const SkBatch *batch, SkFileSet *const *sets, GError **error) {
    const Writer *writer = worker->writer;
    if (!writer->request->has_many_sets)
        return collect(worker, sets[0], batch, error);
    /* A long batch for one set suggests that the next will be so too. A few rows may be so by chance. */
    if (memcmp(sets, sets + 1, (batch->n_rows - 1) * sizeof(SkFileSet *)) == 0 &&
        (batch->n_rows >= FEWEST_COLLECTED_ROWS || (worker->splitter == NULL && sets[0] == worker->set)))
        return (worker->splitter == NULL || cut_everything(worker, error)) && collect(worker, sets[0], batch, error);
    if (worker->splitter == NULL)
        worker->splitter = sk_set_splitter_new(writer->request->account);
    return sk_set_splitter_add(worker->splitter, batch, sets, error) &&
           (sk_set_splitter_held(worker->splitter) < writer->most_split || cut_everything(worker, error));
}

bool sk_columnar_writer_write(void *data, unsigned index, const SkBatch *batch, SkFileSet *const *sets,
                              GError **error) {
    Writer *writer = data;
    Worker *worker = &writer->workers[index];
    worker->file.rank = sk_write_rank(writer->request, batch);
    if (!take_rows(worker, batch, sets, error))
        return false;
    bool may_deliver = writer->request->order != SK_WRITE_IN_TURN || sk_turns_enter(writer->turns, index, batch);
    if (may_deliver && worker->backlog != NULL)
        return deliver(writer, g_steal_pointer(&worker->backlog), error) && do_shared_work(worker, error);
    /* Amid a morsel, others may be waiting for its end, so it helps only when they are short of room. */
    return writer->in_flight < writer->most_in_flight || do_shared_work(worker, error);
}

bool sk_columnar_writer_end_morsel(void *data, unsigned index, uint64_t morsel, GError **error) {
    Writer *writer = data;
    Worker *worker = &writer->workers[index];
    if (writer->request->order == SK_WRITE_UNORDERED)
        return true;
    if (!cut_everything(worker, error))
        return false;
    if (writer->request->order == SK_WRITE_FILE_PER_MORSEL)
        return finish_file(worker, &worker->file, error);
    return sk_turns_end_morsel(writer->turns, index, morsel, g_steal_pointer(&worker->backlog), error) &&
           do_shared_work(worker, error);
}

bool sk_columnar_writer_has_room(void *data, unsigned index) {
    const Writer *writer = data;
    return writer->in_flight < writer->most_in_flight || writer->n_unencoded > 0 ||
           sk_turns_is_held_by(writer->turns, index);
}

bool sk_columnar_writer_end_worker(void *data, unsigned index, GError **error) {
    Writer *writer = data;
    Worker *worker = &writer->workers[index];
    if (!cut_everything(worker, error))
        return false;
    g_clear_pointer(&worker->collector, sk_collector_free);
    return worker->backlog == NULL ||
           (deliver(writer, g_steal_pointer(&worker->backlog), error) && do_shared_work(worker, error));
}

bool sk_columnar_writer_end_set(void *data, unsigned index, SkFileSet *set, GError **error) {
    Writer *writer = data;
    Worker *worker = &writer->workers[index];
    Channel *channel = set->writer_state;
    if (channel == NULL)
        return true;
    SkRowGroup *last = &channel->waiting;
    bool ok = last->first == NULL || (encode(worker, last, error) && write_group(worker, &channel->file, last, error));
    sk_row_group_clear(last);
    return ok && finish_file(worker, &channel->file, error);
}
