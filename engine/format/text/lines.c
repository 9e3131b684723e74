#include "engine/format/text/lines.h"

#include "engine/base/charset.h"
#include "engine/format/codec.h"
#include "engine/format/text/bytes.h"
#include "engine/types/string.h"

#include <errno.h>

#define FILTER_BYTES ((size_t)64 << 10)
#define PROBE_BYTES 1024
#define MOST_SNIFFED_HEADER_LINES 10
#define MAX_LINE_BYTES SK_MAX_STRING_BYTES
/* A filter is given at least this much room, which holds any character. */
#define MIN_ROOM 16

/* A decoder, with the input that waits for it. */
typedef struct {
    const SkDecoder *decoder;
    void *state;
    char *input;
    SkCodecStream stream;
} Filter;

typedef struct {
    SkConverter *converter;
    uint64_t n_replaced;
} Charset;

struct SkLines {
    const SkReadRequest *request;
    const char *path;
    const SkTextLayout *layout;
    SkFile *file;
    SkGzip *gzip; /* in place of the file and its codec */
    uint64_t offset, end;
    Filter filters[2]; /* each reads from the one before it, and the first from the file */
    size_t n_filters;
    Charset charset;
    SkBuffer carry; /* what the last chunk held back */
    uint64_t header_left;
    SkMisplaced misplaced;
    bool at_start, is_sniffed, ended;
};

bool sk_lines_can_split(const SkTextLayout *layout, const SkSplit *file) {
    return layout->charset == NULL && layout->n_header_lines == 0 && layout->n_footer_lines == 0 &&
           !layout->has_record_delimiter && sk_codec_for_file(file->uri) == NULL;
}

static bool convert_charset(void *state, SkCodecStream *stream, G_GNUC_UNUSED GError **error) {
    Charset *charset = state;
    gsize in_left = (gsize)(stream->in_end - stream->in), out_left = (gsize)(stream->out_end - stream->out);
    bool ok = sk_converter_run(charset->converter, &stream->in, &in_left, &stream->out, &out_left);
    if (!ok && errno == EILSEQ && out_left >= 3) {
        stream->out += g_unichar_to_utf8(0xfffd, stream->out);
        stream->in += MIN(sk_converter_unit(charset->converter), in_left);
        charset->n_replaced++;
    }
    stream->is_complete = stream->in == stream->in_end;
    return true;
}

static void close_charset(void *state) { sk_converter_free(((Charset *)state)->converter); }

static const SkDecoder charset_decoder = {.decode = convert_charset, .free = close_charset};

static bool add_filter(SkLines *lines, const SkDecoder *decoder, void *state, GError **error) {
    if (state == NULL)
        return false;
    char *input = sk_alloc(lines->carry.account, FILTER_BYTES, 1, error);
    lines->filters[lines->n_filters++] = (Filter){decoder, state, input, {.in = input, .in_end = input}};
    return input != NULL;
}

static bool add_filters(SkLines *lines, GError **error) {
    const SkCodec *codec = lines->gzip == NULL ? sk_codec_for_file(lines->path) : NULL;
    if (codec != NULL && codec->decoder.new == NULL)
        return sk_fail(error, SK_ERROR_UNSUPPORTED,
                       "%s is compressed with %s; Skep reads gzip, deflate, bzip2, zstd and snappy", lines->path,
                       codec->name);
    if (codec != NULL && !add_filter(lines, &codec->decoder, codec->decoder.new(lines->carry.account, error), error))
        return false;
    if (lines->layout->charset == NULL)
        return true;
    lines->charset.converter = sk_converter_new(lines->layout->charset, SK_DECODE);
    if (lines->charset.converter == NULL)
        return sk_fail_errno(error, "Cannot convert from %s", lines->layout->charset);
    return add_filter(lines, &charset_decoder, &lines->charset, error);
}

/* Moves *@offset forward to the start of a line, or to @limit. */
static bool find_line_start(const SkLines *lines, uint64_t *offset, uint64_t limit, GError **error) {
    char bytes[PROBE_BYTES + 1];
    while (*offset > 0 && *offset < limit) {
        size_t count = MIN(limit - *offset, PROBE_BYTES);
        if (!sk_query_keep_going(lines->request->query, error) ||
            !sk_file_read_at(lines->file, bytes, count + 1, *offset - 1, error))
            return false;
        for (size_t i = 0; i < count; i++, ++*offset)
            if (bytes[i] == '\n' || (bytes[i] == '\r' && bytes[i + 1] != '\n'))
                return true;
    }
    return true;
}

static SkLines *new_lines(const SkReadRequest *request, const SkSplit *file, const SkTextLayout *layout, uint64_t begin,
                          uint64_t end) {
    SkLines *lines = g_new(SkLines, 1);
    *lines = (SkLines){request,
                       file->uri,
                       layout,
                       .offset = begin,
                       .end = end,
                       .carry.account = request->account,
                       .header_left = layout->n_header_lines,
                       .at_start = begin == 0,
                       .is_sniffed = begin > 0};
    return lines;
}

SkLines *sk_lines_open(const SkReadRequest *request, const SkSplit *file, const SkTextLayout *layout, uint64_t begin,
                       uint64_t end, GError **error) {
    g_autoptr(SkLines) lines = new_lines(request, file, layout, begin, end);
    lines->file = sk_split_open(request->opener, file, error);
    bool ok = lines->file != NULL && add_filters(lines, error) && find_line_start(lines, &lines->offset, end, error) &&
              (lines->offset == end || find_line_start(lines, &lines->end, file->size, error));
    return ok ? g_steal_pointer(&lines) : NULL;
}

SkLines *sk_lines_open_gzip(const SkReadRequest *request, const SkSplit *file, const SkTextLayout *layout, SkGzip *gzip,
                            GError **error) {
    g_autoptr(SkLines) lines = new_lines(request, file, layout, 0, file->size);
    lines->gzip = gzip;
    return add_filters(lines, error) ? g_steal_pointer(&lines) : NULL;
}

void sk_lines_close(SkLines *lines) {
    if (lines == NULL)
        return;
    for (size_t i = 0; i < lines->n_filters; i++) {
        lines->filters[i].decoder->free(lines->filters[i].state);
        sk_free(lines->filters[i].input);
    }
    sk_buffer_clear(&lines->carry);
    sk_file_close(lines->file);
    g_free(lines);
}

bool sk_lines_ended(const SkLines *lines) { return lines->ended; }

SkMisplaced sk_lines_misplaced(const SkLines *lines) { return lines->misplaced; }

uint64_t sk_lines_n_replaced(const SkLines *lines) { return lines->charset.n_replaced; }

static bool pull(SkLines *lines, size_t n_filters, char *out, size_t room, size_t *count, GError **error);

static bool refill(SkLines *lines, size_t index, size_t *count, GError **error) {
    Filter *filter = &lines->filters[index];
    size_t kept = (size_t)(filter->stream.in_end - filter->stream.in);
    filter->stream.in = memmove(filter->input, filter->stream.in, kept);
    bool ok = pull(lines, index, filter->input + kept, FILTER_BYTES - kept, count, error);
    filter->stream.in_end = filter->input + kept + *count;
    return ok;
}

/* Reads through the first @n_filters. Gives no bytes only at the end. */
static bool pull_bytes(SkLines *lines, size_t n_filters, char *out, size_t room, size_t *count, GError **error) {
    *count = 0;
    if (n_filters == 0 && lines->gzip != NULL)
        return sk_gzip_read(lines->gzip, out, room, count, error);
    if (n_filters == 0) {
        *count = MIN(room, lines->end - lines->offset);
        lines->offset += *count;
        return sk_query_keep_going(lines->request->query, error) &&
               sk_file_read_at(lines->file, out, *count, lines->offset - *count, error);
    }
    Filter *filter = &lines->filters[n_filters - 1];
    SkCodecStream *stream = &filter->stream;
    stream->out = out;
    stream->out_end = out + room;
    for (size_t added = 1; added > 0 && stream->out_end - stream->out >= MIN_ROOM;) {
        SkCodecStream before = *stream;
        if (!filter->decoder->decode(filter->state, stream, error)) {
            g_prefix_error(error, "Cannot read %s: ", lines->path);
            return false;
        }
        if (stream->in == before.in && stream->out == before.out && !refill(lines, n_filters - 1, &added, error))
            return false;
        if (added == 0 && !stream->is_complete)
            return sk_fail(error, SK_ERROR_EXECUTION, "Cannot read %s: the file is cut short", lines->path);
    }
    *count = (size_t)(stream->out - out);
    return true;
}

/* The same, and refuses a file whose first bytes, once they are decompressed, are not text. */
static bool pull(SkLines *lines, size_t n_filters, char *out, size_t room, size_t *count, GError **error) {
    if (!pull_bytes(lines, n_filters, out, room, count, error))
        return false;
    if (lines->is_sniffed || n_filters != lines->n_filters - (lines->layout->charset != NULL))
        return true;
    lines->is_sniffed = true;
    const char *format = sk_sniff_binary_format(out, *count);
    return format == NULL || sk_fail(error, SK_ERROR_EXECUTION, "%s is a text table, but %s is %s",
                                     lines->request->table.name, lines->path, format);
}

const char *sk_next_line(const SkTextLayout *layout, const char *at, const char *end, size_t *length) {
    const char *found = memmem(at, (size_t)(end - at), layout->line_end, layout->line_end_length);
    if (length != NULL)
        *length = (size_t)((found ?: end) - at);
    return found != NULL ? found + layout->line_end_length : end;
}

size_t sk_count_lines(const SkTextLayout *layout, const SkBuffer *chunk) {
    const char *at = chunk->data + SK_CHUNK_START, *end = chunk->data + chunk->length;
    if (!layout->has_record_delimiter)
        return sk_count_bytes(at, (size_t)(end - at), '\n', '\n', '\n');
    size_t count = 0;
    for (; at < end; count++)
        at = sk_next_line(layout, at, end, NULL);
    return count;
}

/* Just past the last record delimiter from *@from on, or 0. Only a search forward can tell where one such as ~~ lies in
 * ~~~, so *@from is left where the next must start. */
static size_t last_record_end(const SkTextLayout *layout, const SkBuffer *chunk, size_t *from) {
    size_t end = 0, size = layout->line_end_length;
    for (const char *found; (found = memmem(chunk->data + *from, chunk->length - *from, layout->line_end, size));)
        *from = end = (size_t)(found - chunk->data) + size;
    if (chunk->length - *from >= size)
        *from = chunk->length - size + 1;
    return end;
}

/* Editors end a file with a line end, also after its last record delimiter. */
static void drop_final_line_end(SkBuffer *chunk, size_t last_record) {
    size_t rest = chunk->length - last_record;
    if (rest <= 2 && memcmp(chunk->data + last_record, &"\r\n"[2 - rest], rest) == 0)
        chunk->length = last_record;
}

/* Just past the last line end from @begin on, or 0. A '\r' at the very end may yet be followed by its '\n'. */
static size_t last_line_end(const SkBuffer *chunk, size_t begin) {
    const char *text = chunk->data;
    const char *newline = memrchr(text + begin, '\n', chunk->length - begin);
    const char *found = newline != NULL ? newline : memrchr(text + begin - 1, '\r', chunk->length - begin);
    return found != NULL ? (size_t)(found - text) + 1 : 0;
}

/* Reads on until @chunk has a line end past what was carried over, and moves what follows it to the carry. */
static bool read_whole_lines(SkLines *lines, size_t size, SkBuffer *chunk, GError **error) {
    size_t end = 0, unsearched = SK_CHUNK_START;
    while (end == 0 && !lines->ended) {
        size_t count = 0;
        if (chunk->length > MAX_LINE_BYTES - size)
            return sk_fail(error, SK_ERROR_RESOURCE, "%s has a line of more than 1 GB", lines->path);
        if (!sk_buffer_reserve(chunk, size + 1, error) ||
            !pull(lines, lines->n_filters, chunk->data + chunk->length, size, &count, error))
            return false;
        chunk->length += count;
        lines->ended = count == 0 || (lines->n_filters == 0 && lines->offset == lines->end);
        end = lines->layout->has_record_delimiter ? last_record_end(lines->layout, chunk, &unsearched)
                                                  : last_line_end(chunk, chunk->length - count);
    }
    lines->carry.length = 0;
    if (lines->ended && lines->layout->has_record_delimiter)
        drop_final_line_end(chunk, MAX(end, SK_CHUNK_START));
    if (lines->ended)
        return true;
    size_t rest = chunk->length - end;
    chunk->length = end;
    return sk_buffer_append(&lines->carry, chunk->data + end, rest, error);
}

static void drop_front(SkBuffer *chunk, size_t count) {
    char *text = chunk->data + SK_CHUNK_START;
    chunk->length -= count;
    memmove(text, text + count, chunk->length - SK_CHUNK_START);
}

static bool has_utf8_mark(const char *text, size_t length) {
    return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0;
}

static bool has_utf16_mark(const char *text, size_t length) {
    return length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
}

bool sk_lines_need_mark(const char *text, size_t length) {
    return has_utf8_mark(text, length) || has_utf16_mark(text, length) || sk_sniff_binary_format(text, length) != NULL;
}

static bool drop_byte_order_mark(const SkLines *lines, SkBuffer *chunk, GError **error) {
    const char *text = chunk->data + SK_CHUNK_START;
    size_t length = chunk->length - SK_CHUNK_START;
    if (has_utf8_mark(text, length))
        drop_front(chunk, 3);
    else if (has_utf16_mark(text, length))
        return sk_fail(
            error, SK_ERROR_EXECUTION,
            "%s is UTF-16; save it as UTF-8, or give the table the property 'serialization.encoding'='UTF-16'",
            lines->path);
    return true;
}

static void unify_line_ends(SkBuffer *chunk) {
    char *end = chunk->data + chunk->length;
    char *in = memchr(chunk->data + SK_CHUNK_START, '\r', chunk->length - SK_CHUNK_START), *out = in;
    while (in != NULL) {
        *out++ = '\n';
        in += in + 1 < end && in[1] == '\n' ? 2 : 1;
        char *next = memchr(in, '\r', (size_t)(end - in));
        size_t length = (size_t)((next != NULL ? next : end) - in);
        out = (char *)memmove(out, in, length) + length;
        in = next;
    }
    if (out != NULL)
        chunk->length = (size_t)(out - chunk->data);
    if (chunk->data[chunk->length - 1] != '\n')
        chunk->data[chunk->length++] = '\n';
}

static void drop_header(SkLines *lines, SkBuffer *chunk) {
    const char *text = chunk->data + SK_CHUNK_START, *at = text;
    for (; lines->header_left > 0 && at < chunk->data + chunk->length; lines->header_left--) {
        const char *line = at;
        size_t length;
        at = sk_next_line(lines->layout, line, chunk->data + chunk->length, &length);
        if (lines->header_left <= MOST_SNIFFED_HEADER_LINES && lines->layout->format != &sk_json_format &&
            lines->misplaced.column == lines->misplaced.position)
            lines->misplaced = sk_sniff_header(lines->request, lines->layout, line, length);
    }
    if (at > text)
        drop_front(chunk, (size_t)(at - text));
}

static size_t footer_start(const SkTextLayout *layout, const SkBuffer *chunk) {
    const char *end = chunk->data + chunk->length, *at = end;
    if (layout->has_record_delimiter && layout->n_footer_lines > 0) {
        at = chunk->data + SK_CHUNK_START;
        for (size_t count = sk_count_lines(layout, chunk); count > layout->n_footer_lines; count--)
            at = sk_next_line(layout, at, end, NULL);
    } else {
        for (uint64_t i = 0; i < layout->n_footer_lines && at > chunk->data + SK_CHUNK_START; i++)
            at = (const char *)memrchr(chunk->data, '\n', (size_t)(at - chunk->data) - 1) + 1;
    }
    return (size_t)(at - chunk->data);
}

/* Any of the last lines may turn out to be the footer, so they go back in front of the carry. */
static bool hold_back_footer(SkLines *lines, SkBuffer *chunk, GError **error) {
    size_t end = footer_start(lines->layout, chunk), held = chunk->length - end;
    chunk->length = end;
    if (held == 0 || lines->ended)
        return true;
    SkBuffer *carry = &lines->carry;
    if (!sk_buffer_reserve(carry, held, error))
        return false;
    memmove(carry->data + held, carry->data, carry->length);
    memcpy(carry->data, chunk->data + end, held);
    carry->length += held;
    return true;
}

bool sk_lines_read(SkLines *lines, size_t size, SkBuffer *chunk, GError **error) {
    /* A long footer is carried from chunk to chunk, so the new lines must keep up with it. */
    size = MAX(size, MAX(lines->carry.length / 4, MIN_ROOM));
    chunk->length = 0;
    if (!sk_buffer_reserve(chunk, SK_CHUNK_START + lines->carry.length, error))
        return false;
    memset(chunk->data, '\n', SK_CHUNK_START);
    chunk->length = SK_CHUNK_START;
    if ((lines->carry.length > 0 && !sk_buffer_append(chunk, lines->carry.data, lines->carry.length, error)) ||
        !read_whole_lines(lines, size, chunk, error) || (lines->at_start && !drop_byte_order_mark(lines, chunk, error)))
        return false;
    lines->at_start = false;
    if (!lines->layout->has_record_delimiter)
        unify_line_ends(chunk);
    drop_header(lines, chunk);
    return hold_back_footer(lines, chunk, error);
}
