#include "engine/format/text/gzip.h"

#include "engine/format/codec.h"
#include "engine/format/text/gzip_segment.h"

#include <libdeflate.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define INPUT_BYTES ((size_t)64 << 10)
/* A segment's last block may reach this far past its end. */
#define OVERHANG_BYTES ((size_t)256 << 10)
#define MOST_RATIO 256
/* Putting segments in order is serial, and keeps up with no more workers than this. */
#define MOST_TASKS 16
/* Segments may take this part of the memory that is free before anything spills. */
#define HEADROOM_DIVISOR 4
#define MOST_DROPPED_IN_A_ROW 8
/* In z_stream.data_type. */
#define SPARE_BITS_MASK 63
#define IN_LAST_BLOCK 64
#define BETWEEN_BLOCKS 128

typedef enum { HEADER, BLOCK_START, BLOCK, SEGMENT, TRAILER, ENDED } State;

struct SkGzipTask {
    SkGzip *gzip;
    uint64_t offset;
    size_t length;
    bool has_ended;
    SkGzipSegment segment; /* its bits are counted from the file's start */
};

struct SkGzip {
    SkQuery *query;
    SkAccount *account;
    const char *path;
    SkFile *file;
    uint64_t size;
    size_t segment_bytes;

    /* The reader's. */
    State state;
    z_stream zlib;
    uint8_t *input;
    uint64_t input_end;
    uint64_t bit; /* where the latest block starts */
    uint64_t n_given;
    uint32_t crc, length; /* of the member so far */
    SkGzipTask *taken;
    size_t next_symbol, next_trailer;
    uint8_t bytes[SK_GZIP_FIRST_PLACE + SK_GZIP_WINDOW]; /* for each of its symbols */

    GMutex lock; /* guards the rest, and the tasks' has_ended */
    GQueue tasks;
    uint64_t reached, n_inflated; /* the offset of the reader's latest block, and the output before it */
    uint64_t dealt;               /* the end of the last task */
    unsigned n_dropped;
};

static void free_task(void *data) {
    sk_free(((SkGzipTask *)data)->segment.symbols);
    g_free(data);
}

static void clear_gzip(void *data) {
    SkGzip *gzip = data;
    g_queue_clear_full(&gzip->tasks, free_task);
    g_clear_pointer(&gzip->taken, free_task);
    inflateEnd(&gzip->zlib);
    sk_free(gzip->input);
    sk_file_close(gzip->file);
    g_mutex_clear(&gzip->lock);
}

void sk_gzip_unref(SkGzip *gzip) { g_atomic_rc_box_release_full(gzip, clear_gzip); }
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkGzip, sk_gzip_unref)

static bool fail_library(GError **error) { return sk_fail(error, SK_ERROR_RESOURCE, "Out of memory for compression"); }

bool sk_gzip_open(const SkReadRequest *request, const SkSplit *file, size_t segment_bytes, SkGzip **opened,
                  GError **error) {
    const SkCodec *codec = sk_codec_for_file(file->uri);
    if (codec == NULL || strcmp(codec->name, "gzip") != 0 || file->size < segment_bytes / 2)
        return true;
    g_autoptr(SkGzip) gzip = g_atomic_rc_box_new0(SkGzip);
    g_mutex_init(&gzip->lock);
    gzip->query = request->query;
    gzip->account = request->account;
    gzip->path = file->uri;
    gzip->size = file->size;
    gzip->segment_bytes = segment_bytes;
    for (unsigned i = 0; i < SK_GZIP_FIRST_PLACE; i++)
        gzip->bytes[i] = (uint8_t)i;
    if (inflateInit2(&gzip->zlib, MAX_WBITS + 16) != Z_OK)
        return fail_library(error);
    if ((gzip->file = sk_split_open(request->opener, file, error)) == NULL ||
        (gzip->input = sk_alloc(gzip->account, INPUT_BYTES, 1, error)) == NULL ||
        !sk_file_read_at(gzip->file, gzip->input, 2, 0, error))
        return false;
    if (memcmp(gzip->input, "\x1f\x8b", 2) == 0)
        *opened = g_steal_pointer(&gzip);
    return true;
}

/* Tasks */

static size_t segment_capacity(const SkGzip *gzip) { return 2 * gzip->segment_bytes + 2 * SK_GZIP_WINDOW; }

SkGzipTask *sk_gzip_take_task(SkGzip *gzip) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gzip->lock);
    size_t n_affordable = sk_account_headroom(gzip->account) / HEADROOM_DIVISOR / (2 * segment_capacity(gzip));
    size_t most = MIN(MIN(2 * gzip->query->n_workers, MOST_TASKS), n_affordable);
    if (gzip->reached == 0 || gzip->tasks.length >= most || gzip->n_dropped >= MOST_DROPPED_IN_A_ROW)
        return NULL;
    double ratio = (double)gzip->n_inflated / (double)gzip->reached;
    size_t length = (size_t)((double)gzip->segment_bytes / CLAMP(ratio, 1, MOST_RATIO)) + 1;
    /* The reader keeps a stretch for itself, to go on with while the segment is inflated. */
    uint64_t offset = gzip->dealt > gzip->reached ? gzip->dealt : gzip->reached + length;
    if (offset + length / 4 >= gzip->size)
        return NULL;
    SkGzipTask *task = g_new(SkGzipTask, 1);
    *task = (SkGzipTask){g_atomic_rc_box_acquire(gzip), offset, MIN(length, gzip->size - offset)};
    g_queue_push_tail(&gzip->tasks, task);
    gzip->dealt = offset + task->length;
    return task;
}

bool sk_gzip_task_run(SkGzipTask *task, GError **error) {
    G_STATIC_ASSERT(SK_SLACK >= SK_GZIP_INPUT_SLACK);
    const SkGzip *gzip = task->gzip;
    SkGzipSegment *segment = &task->segment;
    size_t n_bytes = MIN(task->length + OVERHANG_BYTES, gzip->size - task->offset);
    sk_autofree uint8_t *in = sk_alloc(gzip->account, n_bytes, 1, error);
    segment->capacity = segment_capacity(gzip);
    if (in == NULL || !sk_file_read_at(gzip->file, in, n_bytes, task->offset, error) ||
        (segment->symbols = sk_alloc(gzip->account, segment->capacity, sizeof(uint16_t), error)) == NULL)
        return false;
    memset(in + n_bytes, 0, SK_GZIP_INPUT_SLACK);
    sk_gzip_segment_inflate(segment, in, n_bytes, task->length);
    segment->first_bit += 8 * task->offset;
    segment->end_bit += 8 * task->offset;
    return true;
}

void sk_gzip_task_end(SkGzipTask *task) {
    SkGzip *gzip = task->gzip;
    g_mutex_lock(&gzip->lock);
    task->has_ended = true;
    g_mutex_unlock(&gzip->lock);
    sk_gzip_unref(gzip);
}

static bool has_reached_running_task(SkGzip *gzip) {
    const SkGzipTask *next = g_queue_peek_head(&gzip->tasks);
    return next != NULL && !next->has_ended && next->offset <= gzip->reached;
}

bool sk_gzip_is_waiting(SkGzip *gzip) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gzip->lock);
    return has_reached_running_task(gzip);
}

/* The segment that starts at the reader's block, or NULL. Drops those that it has passed. */
static SkGzipTask *take_segment(SkGzip *gzip, bool *is_pending) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gzip->lock);
    gzip->reached = gzip->bit / 8;
    gzip->n_inflated = gzip->n_given;
    for (SkGzipTask *next; (next = g_queue_peek_head(&gzip->tasks)) != NULL && next->has_ended;) {
        bool is_empty = next->segment.first_bit == next->segment.end_bit;
        if (!is_empty && next->segment.first_bit > gzip->bit)
            break;
        g_queue_pop_head(&gzip->tasks);
        if (!is_empty && next->segment.first_bit == gzip->bit) {
            gzip->n_dropped = 0;
            return next;
        }
        gzip->n_dropped++;
        free_task(next);
    }
    *is_pending = has_reached_running_task(gzip);
    return NULL;
}

/* Reading */

static bool fail_corrupt(const SkGzip *gzip, const char *cause, GError **error) {
    return sk_fail(error, SK_ERROR_EXECUTION, "Cannot read %s: the compressed data is corrupt (%s)", gzip->path, cause);
}

static bool need_input(SkGzip *gzip, GError **error) {
    if (gzip->zlib.avail_in > 0)
        return true;
    size_t count = MIN(INPUT_BYTES, gzip->size - gzip->input_end);
    if (count == 0)
        return sk_fail(error, SK_ERROR_EXECUTION, "Cannot read %s: the file is cut short", gzip->path);
    gzip->zlib.next_in = gzip->input;
    gzip->zlib.avail_in = (unsigned)count;
    gzip->input_end += count;
    return sk_query_keep_going(gzip->query, error) &&
           sk_file_read_at(gzip->file, gzip->input, count, gzip->input_end - count, error);
}

static uint8_t take_byte(SkGzip *gzip) {
    gzip->zlib.avail_in--;
    return *gzip->zlib.next_in++;
}

/* Counts the bytes from @start up to zlib's next_out. */
static void count_output(SkGzip *gzip, const uint8_t *start) {
    size_t count = (size_t)(gzip->zlib.next_out - start);
    gzip->crc = libdeflate_crc32(gzip->crc, start, count);
    gzip->length += (uint32_t)count;
    gzip->n_given += count;
}

static bool end_member(SkGzip *gzip, uint32_t crc, uint32_t length, GError **error) {
    if (crc != gzip->crc || length != gzip->length)
        return fail_corrupt(gzip, crc != gzip->crc ? "incorrect data check" : "incorrect length check", error);
    gzip->crc = gzip->length = 0;
    return true;
}

/* Up to the end of a header or block at most. zlib reads only the header as gzip, since it may not see all blocks. */
static bool inflate_some(SkGzip *gzip, GError **error) {
    z_stream *zlib = &gzip->zlib;
    const uint8_t *start = zlib->next_out;
    if (!need_input(gzip, error))
        return false;
    int status = inflate(zlib, Z_BLOCK);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return fail_corrupt(gzip, zlib->msg != NULL ? zlib->msg : zError(status), error);
    count_output(gzip, start);
    if (status == Z_STREAM_END) {
        gzip->state = TRAILER;
    } else if ((zlib->data_type & (BETWEEN_BLOCKS | IN_LAST_BLOCK)) == BETWEEN_BLOCKS) {
        gzip->bit = 8 * (gzip->input_end - zlib->avail_in) - (unsigned)(zlib->data_type & SPARE_BITS_MASK);
        if (gzip->state == HEADER && inflateReset2(zlib, -MAX_WBITS) != Z_OK)
            return fail_library(error);
        gzip->state = BLOCK_START;
    }
    return true;
}

static bool read_trailer(SkGzip *gzip, GError **error) {
    uint32_t words[2];
    for (size_t i = 0; i < sizeof words; i++) {
        if (!need_input(gzip, error))
            return false;
        ((uint8_t *)words)[i] = take_byte(gzip);
    }
    if (!end_member(gzip, GUINT32_FROM_LE(words[0]), GUINT32_FROM_LE(words[1]), error))
        return false;
    /* gzip lets zeros pad a file after a member. */
    for (gzip->state = ENDED; gzip->zlib.avail_in > 0 || gzip->input_end < gzip->size; take_byte(gzip)) {
        if (!need_input(gzip, error))
            return false;
        if (*gzip->zlib.next_in != 0) {
            gzip->state = HEADER;
            return inflateReset2(&gzip->zlib, MAX_WBITS + 16) == Z_OK || fail_library(error);
        }
    }
    return true;
}

static void enter_segment(SkGzip *gzip) {
    uint8_t *window = gzip->bytes + SK_GZIP_FIRST_PLACE;
    unsigned length = 0;
    inflateGetDictionary(&gzip->zlib, window, &length);
    memmove(window + SK_GZIP_WINDOW - length, window, length);
    memset(window, 0, SK_GZIP_WINDOW - length);
    gzip->next_symbol = SK_GZIP_WINDOW;
    gzip->next_trailer = 0;
    gzip->state = SEGMENT;
}

/* False if it stays at the block's start, to wait for a segment. */
static bool start_block(SkGzip *gzip, bool may_wait) {
    bool is_pending = false;
    if ((gzip->taken = take_segment(gzip, &is_pending)) != NULL)
        enter_segment(gzip);
    else if (!is_pending || !may_wait)
        gzip->state = BLOCK;
    return gzip->state != BLOCK_START;
}

static void resolve(const uint8_t *restrict bytes, const uint16_t *restrict symbols, size_t count,
                    uint8_t *restrict out) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        out[i] = bytes[symbols[i]];
}

/* Has zlib go on from the segment's end. */
static bool leave_segment(SkGzip *gzip, GError **error) {
    const SkGzipSegment *segment = &gzip->taken->segment;
    size_t member_start = segment->n_trailers > 0 ? segment->trailers[segment->n_trailers - 1].end : 0;
    size_t length = MIN(segment->n_symbols - member_start, SK_GZIP_WINDOW);
    uint8_t window[SK_GZIP_WINDOW];
    resolve(gzip->bytes, segment->symbols + segment->n_symbols - length, length, window);
    gzip->bit = segment->end_bit;
    g_clear_pointer(&gzip->taken, free_task);
    gzip->state = BLOCK_START;
    gzip->input_end = gzip->bit / 8;
    gzip->zlib.avail_in = 0;
    int n_used_bits = (int)(gzip->bit % 8);
    if (inflateReset(&gzip->zlib) != Z_OK || inflateSetDictionary(&gzip->zlib, window, (unsigned)length) != Z_OK)
        return fail_library(error);
    return n_used_bits == 0 || (need_input(gzip, error) &&
                                (inflatePrime(&gzip->zlib, 8 - n_used_bits, take_byte(gzip) >> n_used_bits) == Z_OK ||
                                 fail_library(error)));
}

/* Up to the end of a member at most. */
static bool read_segment(SkGzip *gzip, GError **error) {
    const SkGzipSegment *segment = &gzip->taken->segment;
    const SkGzipTrailer *trailer =
        gzip->next_trailer < segment->n_trailers ? &segment->trailers[gzip->next_trailer] : NULL;
    size_t end = trailer != NULL ? trailer->end : segment->n_symbols;
    size_t count = MIN(end - gzip->next_symbol, gzip->zlib.avail_out);
    resolve(gzip->bytes, segment->symbols + gzip->next_symbol, count, gzip->zlib.next_out);
    gzip->next_symbol += count;
    gzip->zlib.next_out += count;
    gzip->zlib.avail_out -= (unsigned)count;
    count_output(gzip, gzip->zlib.next_out - count);
    if (gzip->next_symbol < end)
        return true;
    gzip->next_trailer++;
    return trailer != NULL ? end_member(gzip, trailer->crc, trailer->length, error) : leave_segment(gzip, error);
}

bool sk_gzip_read(SkGzip *gzip, char *out, size_t room, size_t *count, GError **error) {
    gzip->zlib.next_out = (uint8_t *)out;
    gzip->zlib.avail_out = (unsigned)MIN(room, INT32_MAX);
    bool ok = true;
    for (*count = 0; ok && gzip->zlib.avail_out > 0 && gzip->state != ENDED;) {
        if (gzip->state == TRAILER)
            ok = read_trailer(gzip, error);
        else if (gzip->state == SEGMENT)
            ok = read_segment(gzip, error);
        else if (gzip->state != BLOCK_START)
            ok = inflate_some(gzip, error);
        else if (!start_block(gzip, *count > 0))
            break;
        *count = (size_t)((char *)gzip->zlib.next_out - out);
    }
    return ok;
}
