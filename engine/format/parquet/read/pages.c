#include "engine/format/parquet/read/pages.h"

#include "engine/format/columnar/read/snappy.h"
#include "engine/format/columnar/read/unpack.h"

#include <libdeflate.h>

#define USUAL_HEADER_BYTES 256
#define MOST_HEADER_BYTES ((uint64_t)16 << 20)
/* No dictionary this small has values that are too large to repeat in every row of a batch. */
#define SMALL_CHUNK_BYTES 1024

enum {
    PAGE_TYPE = 1,
    PAGE_PLAIN_LENGTH,
    PAGE_LENGTH,
    PAGE_CHECKSUM,
    PAGE_DATA,
    PAGE_DICTIONARY = 7,
    PAGE_DATA_V2,
    N_PAGE_FIELDS
};
enum { DATA_VALUES = 1, DATA_ENCODING, DATA_DEFINITION_ENCODING, DATA_REPETITION_ENCODING };
enum { V2_ENCODING = 4, V2_DEFINITION_LENGTH, V2_REPETITION_LENGTH, V2_IS_COMPRESSED, N_V2_FIELDS };

bool sk_pages_open(SkPages *pages, SkGroup *group, const SkStoredField *stored, const SkType *wanted, GError **error) {
    static const SkCompression codecs[] = {SK_UNCOMPRESSED, SK_SNAPPY,     SK_GZIP, SK_LZO_HADOOP,
                                           SK_BROTLI,       SK_LZ4_HADOOP, SK_ZSTD, SK_LZ4};
    const SkParquetFooter *footer = sk_parquet_footer(group->source);
    const SkParquetField *field = &footer->fields[stored->id];
    *pages = (SkPages){group, field, .values = {field, &group->input}};
    const SkParquetChunk *chunk = &pages->chunk;
    if (!sk_parquet_find_chunk(footer, group->index, field->first_column, &pages->chunk, error))
        return false;
    if ((uint64_t)chunk->codec >= G_N_ELEMENTS(codecs))
        return sk_fail(error, SK_ERROR_UNSUPPORTED,
                       "the pages have codec %" G_GINT64_FORMAT ", which Skep does not know", chunk->codec);
    pages->codec = codecs[chunk->codec];
    pages->next_offset = chunk->pages.offset;
    if (wanted != NULL)
        pages->leaf = sk_leaf(group->source, stored, wanted);
    return (wanted == NULL || sk_parquet_find_clock(group->source, stored, &pages->leaf.conversion.clock, error)) &&
           sk_input_add(&group->input, &pages->range, chunk->pages.offset, chunk->pages.length, error) &&
           sk_input_add(&group->input, &pages->index_range, chunk->offset_index.offset, chunk->offset_index.length,
                        error);
}

static bool parse_header(const SkThriftValue *fields, uint64_t body, SkPageHeader *header) {
    SkThriftValue details[N_V2_FIELDS];
    int64_t type = sk_thrift_integer(fields[PAGE_TYPE], -1);
    bool is_v2 = type == SK_PARQUET_DATA_PAGE_V2;
    sk_thrift_fields(fields[is_v2                                ? PAGE_DATA_V2
                            : type == SK_PARQUET_DICTIONARY_PAGE ? PAGE_DICTIONARY
                                                                 : PAGE_DATA],
                     details, N_V2_FIELDS);
    bool has_values = is_v2 || type == SK_PARQUET_DATA_PAGE || type == SK_PARQUET_DICTIONARY_PAGE;
    *header = (SkPageHeader){type,
                             has_values ? sk_thrift_integer(details[DATA_VALUES], -1) : 0,
                             sk_thrift_integer(details[is_v2 ? V2_ENCODING : DATA_ENCODING], -1),
                             sk_thrift_integer(details[DATA_DEFINITION_ENCODING], -1),
                             sk_thrift_integer(details[DATA_REPETITION_ENCODING], -1),
                             body,
                             sk_thrift_integer(fields[PAGE_LENGTH], -1),
                             sk_thrift_integer(fields[PAGE_PLAIN_LENGTH], -1),
                             is_v2 ? sk_thrift_integer(details[V2_DEFINITION_LENGTH], -1) : 0,
                             is_v2 ? sk_thrift_integer(details[V2_REPETITION_LENGTH], -1) : 0,
                             !is_v2 || sk_thrift_integer(details[V2_IS_COMPRESSED], true) != 0,
                             sk_thrift_has_integer(fields[PAGE_CHECKSUM]),
                             (uint32_t)fields[PAGE_CHECKSUM].integer};
    return type >= 0 &&
           ((uint64_t)header->n_values | header->length | header->plain_length | header->definition_length |
            header->repetition_length) <= INT32_MAX &&
           header->definition_length + header->repetition_length <= MIN(header->length, header->plain_length);
}

/* Nothing says how long a header is. */
static bool peek_header(SkPages *pages, SkPageHeader *header, GError **error) {
    uint64_t offset = pages->next_offset, most = MIN(pages->range.end - offset, MOST_HEADER_BYTES);
    for (uint64_t length = MIN(USUAL_HEADER_BYTES, most);; length = MIN(16 * length, most)) {
        const uint8_t *bytes = sk_range_read(&pages->range, offset, length, error);
        if (bytes == NULL)
            return false;
        SkThrift in = sk_thrift((SkBytes){bytes, length});
        SkThriftValue fields[N_PAGE_FIELDS];
        sk_thrift_struct(&in, fields, N_PAGE_FIELDS);
        if (!in.failed && parse_header(fields, offset + (uint64_t)(in.at - bytes), header) &&
            header->length <= pages->range.end - header->offset)
            return true;
        if (!in.failed || length == most)
            return sk_fail_damaged(error, "a page's header is damaged");
    }
}

static void pass_page(SkPages *pages, const SkPageHeader *header) {
    pages->next_offset = header->offset + header->length;
}

static bool start(SkPages *pages, GError **error) {
    SkPageHeader header;
    if (pages->has_started || pages->next_offset == pages->range.end)
        return true;
    pages->has_started = true;
    if (!peek_header(pages, &header, error))
        return false;
    if (header.type == SK_PARQUET_DICTIONARY_PAGE) {
        pages->dictionary = header;
        pass_page(pages, &header);
    }
    return true;
}

bool sk_pages_weigh(SkPages *pages, double *bytes, GError **error) {
    const SkParquetChunk *chunk = &pages->chunk;
    bool may_share_much = pages->field->widening == SK_WIDEN_STRING && chunk->plain_bytes > SMALL_CHUNK_BYTES;
    if (may_share_much && !start(pages, error))
        return false;
    double n_values = (double)MAX(chunk->n_values, 0);
    double shared = n_values * (double)pages->dictionary.plain_length / (double)MAX(pages->dictionary.n_values, 1);
    *bytes += MAX((double)chunk->plain_bytes, shared) + n_values * sizeof(int64_t);
    return true;
}

/* Sets *@values to all that follows the levels of version 2, decompressed into @window or, without one, into the
 * group's arena. */
static const uint8_t *read_body(SkPages *pages, const SkPageHeader *header, SkWindow *window, SkBytes *values,
                                GError **error) {
    SkGroup *group = pages->group;
    const uint8_t *body = sk_range_read(&pages->range, header->offset, header->length, error);
    if (body == NULL)
        return NULL;
    if (header->has_checksum && libdeflate_crc32(0, body, header->length) != header->checksum) {
        sk_fail_damaged(error, "a page does not match its checksum");
        return NULL;
    }
    size_t levels = header->definition_length + header->repetition_length;
    SkBytes packed = {body + levels, header->length - levels};
    SkCompression codec = header->is_compressed && packed.length > 0 ? pages->codec : SK_UNCOMPRESSED;
    /* Dictionary codes seldom compress, and are then used where they lie. */
    const uint8_t *literal =
        codec == SK_SNAPPY ? sk_snappy_find_literal(packed.bytes, packed.length, header->plain_length - levels) : NULL;
    if (literal != NULL) {
        packed = (SkBytes){literal, header->plain_length - levels};
        codec = SK_UNCOMPRESSED;
    }
    if (codec == SK_UNCOMPRESSED && window != NULL) {
        *values = packed;
        return body;
    }
    size_t room = codec == SK_UNCOMPRESSED ? packed.length : header->plain_length - levels,
           length = SK_NOT_DECOMPRESSED;
    if (room <= sk_most_decompressed(codec, packed.length)) {
        uint8_t *out = window != NULL ? sk_window_renew(&group->input, window, room, error)
                                      : sk_arena_alloc(group->arena, room, 1, error);
        if (out == NULL || !sk_decompress(group->decompressor, codec, packed, out, room, &length, error))
            return NULL;
        *values = (SkBytes){out, room};
    }
    return length == room || sk_fail_damaged(error, "a page cannot be decompressed") ? body : NULL;
}

static bool read_dictionary(SkPages *pages, GError **error) {
    const SkPageHeader *header = &pages->dictionary;
    SkGroup *group = pages->group;
    SkPageValues plain = {pages->field, &group->input};
    SkBytes bytes;
    size_t count = (size_t)header->n_values;
    bool is_borrowed = pages->field->widening == SK_WIDEN_STRING;
    if (read_body(pages, header, is_borrowed ? NULL : &pages->plain, &bytes, error) == NULL)
        return false;
    if (count > 8 * bytes.length ||
        (header->encoding != SK_PARQUET_PLAIN && header->encoding != SK_PARQUET_PLAIN_DICTIONARY))
        return sk_fail_damaged(error, "a dictionary is damaged");
    void *entries = sk_arena_alloc(group->arena, count, pages->leaf.stored_type->width, error);
    return entries != NULL && sk_page_values_start(&plain, SK_PARQUET_PLAIN, bytes, error) &&
           sk_page_values_read(&plain, sk_select_all(count), group->arena, entries, error) &&
           sk_leaf_set_dictionary(&pages->leaf, group, entries, count, error);
}

/* Takes the levels from the front of *@rest. */
static bool start_levels(SkHybrid *levels, unsigned greatest, int64_t encoding, size_t count, SkBytes *rest) {
    if (greatest == 0)
        return true;
    unsigned width = g_bit_storage(greatest);
    bool has_runs = encoding == SK_PARQUET_RLE;
    size_t header = has_runs ? sizeof(uint32_t) : 0,
           length = has_runs ? sk_load_32(rest->bytes) : (count * width + 7) / 8;
    if (header + length > rest->length || (!has_runs && encoding != SK_PARQUET_BIT_PACKED))
        return false;
    *levels = has_runs ? sk_hybrid((SkBytes){rest->bytes + header, length}, width)
                       : sk_hybrid_packed(rest->bytes, count, width, true);
    *rest = (SkBytes){rest->bytes + header + length, rest->length - header - length};
    return true;
}

static bool open_page(SkPages *pages, const SkPageHeader *header, GError **error) {
    const SkParquetField *field = pages->field;
    bool wants_values = pages->leaf.stored_type != NULL;
    bool has_codes = header->encoding == SK_PARQUET_PLAIN_DICTIONARY || header->encoding == SK_PARQUET_RLE_DICTIONARY;
    /* A page of NULLs may name a dictionary that was never written. */
    if (wants_values && has_codes && pages->leaf.dictionary.data == NULL && pages->dictionary.type != 0 &&
        !read_dictionary(pages, error))
        return false;
    SkBytes values;
    const uint8_t *body = read_body(pages, header, &pages->plain, &values, error);
    if (body == NULL)
        return false;
    pages->n_levels = (size_t)header->n_values;
    if (header->type == SK_PARQUET_DATA_PAGE_V2) {
        pages->repetitions = sk_hybrid((SkBytes){body, header->repetition_length}, g_bit_storage(field->repetition));
        pages->definitions = sk_hybrid((SkBytes){body + header->repetition_length, header->definition_length},
                                       g_bit_storage(field->definition));
    } else if (!start_levels(&pages->repetitions, field->repetition, header->repetition_encoding, pages->n_levels,
                             &values) ||
               !start_levels(&pages->definitions, field->definition, header->definition_encoding, pages->n_levels,
                             &values)) {
        return sk_fail_damaged(error, "a page's levels are damaged");
    }
    if (!sk_parquet_footer(pages->group->source)->faults.prefixes_across_pages)
        pages->values.last_length = 0;
    return !wants_values || sk_page_values_start(&pages->values, header->encoding, values, error);
}

/* Stops before the next page that has levels, or gives a header with none at the chunk's end. */
static bool peek_data_page(SkPages *pages, SkPageHeader *header, GError **error) {
    if (!start(pages, error))
        return false;
    for (header->n_values = 0; pages->next_offset < pages->range.end; pass_page(pages, header)) {
        if (!peek_header(pages, header, error))
            return false;
        if (header->type == SK_PARQUET_DICTIONARY_PAGE)
            return sk_fail_damaged(error, "a dictionary is not the first page of its column");
        if (header->n_values > 0)
            break;
    }
    return true;
}

bool sk_pages_next(SkPages *pages, GError **error) {
    SkPageHeader header;
    pages->n_levels = 0;
    /* Where the chunk's length had to be stretched, another column's bytes follow its last page. */
    if (sk_parquet_footer(pages->group->source)->faults.short_chunk_lengths && pages->n_passed >= pages->chunk.n_values)
        return true;
    if (!peek_data_page(pages, &header, error))
        return false;
    if (header.n_values == 0)
        return true;
    pass_page(pages, &header);
    pages->n_passed += header.n_values;
    return open_page(pages, &header, error);
}

static bool seek_by_index(SkPages *pages, uint64_t row, GError **error) {
    SkPagePlaces *places = &pages->places;
    if (places->items == NULL) {
        SkByteRange index = pages->chunk.offset_index;
        SkBytes bytes = {sk_range_read(&pages->index_range, index.offset, index.length, error), index.length};
        if (bytes.bytes == NULL ||
            !sk_parquet_parse_places(bytes, &pages->chunk, pages->group->n_rows, pages->group->arena, places, error))
            return false;
    }
    for (; places->count > 1 && places->items[1].first_row <= row; places->count--)
        places->items++;
    if (places->count == 0 || places->items->first_row <= pages->next_row || places->items->offset < pages->next_offset)
        return true;
    pages->next_offset = places->items->offset;
    pages->next_row = places->items->first_row;
    pages->n_levels = 0;
    return true;
}

static bool seek_by_headers(SkPages *pages, uint64_t row, GError **error) {
    SkPageHeader header = {.n_values = (int64_t)pages->n_levels};
    for (pages->n_levels = 0;; pass_page(pages, &header)) {
        pages->next_row += (uint64_t)header.n_values;
        if (!peek_data_page(pages, &header, error))
            return false;
        if (header.n_values == 0 || pages->next_row + (uint64_t)header.n_values > row)
            return true;
    }
}

bool sk_pages_seek(SkPages *pages, uint64_t row, GError **error) {
    bool is_flat = pages->field->repetition == 0;
    if (row == pages->next_row || (is_flat && row < pages->next_row + pages->n_levels) ||
        (pages->field->physical >= SK_PARQUET_BYTES &&
         sk_parquet_footer(pages->group->source)->faults.prefixes_across_pages))
        return true;
    if (!start(pages, error) || (pages->chunk.offset_index.length > 0 && !seek_by_index(pages, row, error)))
        return false;
    return !is_flat || pages->places.count > 0 || seek_by_headers(pages, row, error);
}

bool sk_pages_take_values(SkPages *pages, SkSelection selection, SkArena *arena, SkDecoded *out, GError **error) {
    const SkLeaf *leaf = &pages->leaf;
    if (leaf->stored_type == NULL || selection.n_items == 0)
        return leaf->stored_type == NULL || sk_page_values_read(&pages->values, selection, arena, NULL, error);
    size_t width = leaf->stored_type->width, first = out->n_present;
    if (leaf->stored_type->layout == SK_LAYOUT_STRING) {
        sk_window_lend(&pages->group->input, &pages->plain);
        sk_window_lend(&pages->group->input, &pages->range.window);
    }
    if (!sk_page_values_are_codes(&pages->values)) {
        /* The dictionary filled up within these rows. */
        if (out->codes != NULL && !sk_leaf_look_up(leaf, out, arena, error))
            return false;
        if (out->values == NULL && (out->values = sk_arena_alloc(arena, out->n_rows, width, error)) == NULL)
            return false;
        out->n_present += selection.n_items;
        return sk_page_values_read(&pages->values, selection, arena, (char *)out->values + first * width, error);
    }
    bool is_first = out->codes == NULL && out->values == NULL;
    SkDecoded own = {selection.n_items, selection.n_items};
    own.codes = sk_arena_alloc(arena, MAX(selection.count, is_first ? out->n_rows : 0) + SK_UNPACK_PADDING,
                               sizeof(uint32_t), error);
    if (own.codes == NULL || !sk_page_values_read(&pages->values, selection, arena, own.codes, error) ||
        (out->values != NULL && !sk_leaf_look_up(leaf, &own, arena, error)))
        return false;
    if (is_first)
        out->codes = own.codes;
    else if (out->codes != NULL)
        memcpy(out->codes + first, own.codes, own.n_present * sizeof(uint32_t));
    else
        memcpy((char *)out->values + first * width, own.values, own.n_present * width);
    out->n_present += own.n_present;
    return true;
}
