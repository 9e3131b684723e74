#include "engine/format/parquet/write/chunk.h"

#include "engine/format/parquet/bloom.h"
#include "engine/format/parquet/write/hybrid.h"
#include "engine/format/parquet/write/levels.h"
#include "engine/format/parquet/write/thrift.h"
#include "engine/format/parquet/write/values.h"

#include <math.h>
#include <xxhash.h>

#define MOST_PAGE_BYTES ((size_t)1536 << 20)
#define FEWEST_BORROWED_BYTES 1024
#define MOST_CHUNK_BOUND_BYTES 1024
#define MOST_PAGE_BOUND_BYTES 64
#define MOST_BLOOM_BLOCKS ((size_t)1 << 20)

enum { UNORDERED, ASCENDING, DESCENDING };
enum { PAGE_BUFFER, HEADER_BUFFER, SHORTS_BUFFER };

typedef struct {
    const SkWriteOptions *options;
    SkSegment *segments;
    SkEncoderScratch *scratch;
    SkGroupSummary *summary;
    SkRope *body, blooms;
    SkArena *field_arena;
} Group;

/* The chunk of the field that the cursor has open. */
typedef struct {
    Group *group;
    SkColumnCursor *cursor;
    const SkType *type;
    const SkParquetLevels *levels; /* of its parent */
    SkParquetChunkDetails *details;
    SkRope pages;                      /* of data */
    SkSlotStatistics *page_statistics; /* with short bounds */
    SkParquetNumberCoder *coder;       /* NULL unless its values are numbers that may have codes */
    uint32_t *bloom;
    size_t n_bloom_blocks;
} Chunk;

/* What goes into a page: the bytes in the page buffer, and then these. */
typedef struct {
    unsigned kind, encoding;
    size_t count;
    const SkByteSpan *spans;
    size_t n_spans;
} Page;

bool sk_parquet_has_bounds(const SkSlotStatistics *statistics, const SkType *type) {
    return statistics->n_values > 0 && type->kind != SK_TIMESTAMP && !statistics->has_nan && !statistics->is_unbounded;
}

static SkBuffer *buffer_of(const Chunk *chunk, unsigned which) { return &chunk->group->scratch->buffers[which]; }

static bool put_page_header(const Chunk *chunk, const Page *page, size_t length, size_t packed_length, SkRope *out,
                            GError **error) {
    SkThriftEncoder thrift = sk_thrift_start(buffer_of(chunk, HEADER_BUFFER));
    sk_thrift_put_i32(&thrift, 1, page->kind);
    sk_thrift_put_i32(&thrift, 2, (int64_t)length);
    sk_thrift_put_i32(&thrift, 3, (int64_t)packed_length);
    sk_thrift_open(&thrift, page->kind == SK_PARQUET_DATA_PAGE ? 5 : 7);
    sk_thrift_put_i32(&thrift, 1, (int64_t)page->count);
    sk_thrift_put_i32(&thrift, 2, page->encoding);
    if (page->kind == SK_PARQUET_DATA_PAGE) {
        sk_thrift_put_i32(&thrift, 3, SK_PARQUET_RLE);
        sk_thrift_put_i32(&thrift, 4, SK_PARQUET_RLE);
    }
    sk_thrift_close(&thrift);
    uint64_t before = out->length;
    bool ok = sk_thrift_finish(&thrift, out, error);
    chunk->details->uncompressed_length += out->length - before + length;
    return ok;
}

/* With no codec, long spans are borrowed. */
static bool put_page(const Chunk *chunk, const Page *page, SkRope *out, GError **error) {
    SkBuffer *buffer = buffer_of(chunk, PAGE_BUFFER);
    size_t length = buffer->length;
    for (size_t i = 0; i < page->n_spans; i++)
        length += page->spans[i].length;
    if (length > MOST_PAGE_BYTES)
        return sk_fail(error, SK_ERROR_RESOURCE, "a page would hold more than 1.5 GiB");
    bool is_stored = chunk->group->options->codec == SK_UNCOMPRESSED;
    if (is_stored ? !put_page_header(chunk, page, length, length, out, error)
                  : !sk_buffer_reserve(buffer, length - buffer->length, error))
        return false;
    for (const SkByteSpan *span = page->spans; span != page->spans + page->n_spans; span++) {
        bool borrows = is_stored && span->length >= FEWEST_BORROWED_BYTES;
        if (borrows ? !sk_rope_copy(out, buffer->data, buffer->length, error) ||
                          !sk_rope_borrow(out, span->bytes, span->length, error)
                    : !sk_buffer_append(buffer, span->bytes, span->length, error))
            return false;
        if (borrows)
            buffer->length = 0;
    }
    SkByteSpan bytes = {buffer->data, buffer->length};
    buffer->length = 0;
    if (is_stored)
        return sk_rope_copy(out, bytes.bytes, bytes.length, error);
    return sk_compress(&chunk->group->scratch->compressor, bytes, out->arena, &bytes, error) &&
           put_page_header(chunk, page, length, bytes.length, out, error) &&
           sk_rope_borrow(out, bytes.bytes, bytes.length, error);
}

static uint16_t *make_shorts(const Chunk *chunk, size_t count, GError **error) {
    SkBuffer *buffer = buffer_of(chunk, SHORTS_BUFFER);
    buffer->length = 0;
    return sk_buffer_reserve(buffer, (count + SK_HYBRID_PADDING) * sizeof(uint16_t), error) ? (uint16_t *)buffer->data
                                                                                            : NULL;
}

/* Takes them from @bits unless that is NULL. */
static bool put_levels(const Chunk *chunk, uint16_t *levels, const uint64_t *bits, size_t count, unsigned most,
                       GError **error) {
    SkBuffer *buffer = buffer_of(chunk, PAGE_BUFFER);
    if (!sk_buffer_reserve(buffer, sizeof(uint32_t) + sk_hybrid_room(count, sk_bit_width(most)), error))
        return false;
    char *start = buffer->data + buffer->length + sizeof(uint32_t);
    char *end = bits != NULL ? sk_hybrid_encode_bits(bits, count, start)
                             : sk_hybrid_encode(levels, count, sk_bit_width(most), start);
    memcpy(start - sizeof(uint32_t), &(uint32_t){end - start}, sizeof(uint32_t));
    buffer->length = end - buffer->data;
    return true;
}

/* Of the @count places from @first on, in which @slots lie. */
static bool put_all_levels(const Chunk *chunk, size_t first, size_t count, const SkSlots *slots, GError **error) {
    const SkParquetLevels *parent = chunk->levels;
    if (parent->definitions == NULL)
        return put_levels(chunk, NULL, slots->present, count, 1, error);
    uint16_t *levels = make_shorts(chunk, count, error);
    if (levels == NULL)
        return false;
    if (parent->most_repetition > 0) {
        for (size_t i = 0; i < count; i++)
            levels[i] = parent->repetitions[first + i];
        if (!put_levels(chunk, levels, NULL, count, parent->most_repetition, error))
            return false;
    }
    unsigned is_optional = !chunk->cursor->field->is_key;
    for (size_t i = 0, slot = 0; i < count; i++) {
        unsigned definition = parent->definitions[first + i], is_slot = definition == parent->most_definition;
        levels[i] = definition + (slots->present[slot / 64] >> slot % 64 & is_slot & is_optional);
        slot += is_slot;
    }
    return put_levels(chunk, levels, NULL, count, parent->most_definition + is_optional, error);
}

/* No narrower than @greatest. */
static bool put_codes(const Chunk *chunk, const SkSlots *codes, size_t greatest, GError **error) {
    SkBuffer *buffer = buffer_of(chunk, PAGE_BUFFER);
    unsigned width = sk_bit_width(greatest);
    if (!sk_buffer_reserve(buffer, 1 + sk_hybrid_room(codes->n_values, width), error))
        return false;
    char *out = buffer->data + buffer->length;
    *out++ = (char)width;
    out = codes->shorts != NULL ? sk_hybrid_encode(codes->shorts, codes->n_values, width, out)
                                : sk_hybrid_encode_wide(codes->first, codes->n_values, width, out);
    buffer->length = out - buffer->data;
    return true;
}

static bool put_plain(const Chunk *chunk, const SkSlots *slots, GError **error) {
    SkBuffer *buffer = buffer_of(chunk, PAGE_BUFFER);
    if (chunk->type->kind == SK_BOOLEAN)
        return sk_buffer_append(buffer, sk_slots_pack_booleans(slots), (slots->n_values + 7) / 8, error);
    if (!sk_buffer_reserve(buffer, slots->n_values * sk_parquet_plain_bytes(chunk->type), error))
        return false;
    buffer->length = sk_parquet_put_plain(chunk->type, slots, buffer->data + buffer->length) - buffer->data;
    return true;
}

SK_VECTORISED static uint16_t combine_bits(const uint16_t *codes, size_t count) {
    uint16_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= codes[i];
    return any;
}

/* Numbers have codes from the first page on, until their dictionary is given up. Spoils @slots. */
static bool put_values(Chunk *chunk, const SkSlots *slots, Page *page, GError **error) {
    SkParquetChunkDetails *details = chunk->details;
    SkSlots codes = *slots;
    bool is_coded = chunk->cursor->entries != NULL;
    if (chunk->coder != NULL && details->n_coded_pages == details->n_pages) {
        if ((codes.shorts = make_shorts(chunk, slots->n_values, error)) == NULL ||
            !sk_parquet_code_numbers(chunk->coder, chunk->type, slots, codes.shorts, &is_coded, error))
            return false;
        /* Where this page is the whole column, it is known whether the dictionary pays. */
        size_t n_entries = chunk->coder->builder.count, plain_bits = (size_t)8 * sk_parquet_plain_bytes(chunk->type);
        if (details->n_pages == 0 && page->count == chunk->levels->count)
            is_coded &= n_entries * plain_bits + codes.n_values * sk_bit_width(n_entries) < codes.n_values * plain_bits;
    }
    page->encoding = is_coded ? SK_PARQUET_PLAIN_DICTIONARY : SK_PARQUET_PLAIN;
    details->n_coded_pages += is_coded;
    if (is_coded)
        return put_codes(chunk, &codes,
                         codes.shorts != NULL ? combine_bits(codes.shorts, codes.n_values) : chunk->cursor->n_entries,
                         error);
    page->spans = slots->spans;
    page->n_spans = slots->n_spans;
    return slots->spans != NULL || put_plain(chunk, slots, error);
}

static void add_to_bloom(const Chunk *chunk, SkByteSpan plain) {
    uint64_t hash = XXH64(plain.bytes, plain.length, 0);
    uint32_t *block = chunk->bloom + sk_parquet_bloom_block(hash, chunk->n_bloom_blocks) * SK_PARQUET_BLOOM_WORDS;
    for (size_t i = 0; i < SK_PARQUET_BLOOM_WORDS; i++)
        block[i] |= UINT32_C(1) << sk_parquet_bloom_bit(hash, i);
}

static bool start_bloom(Chunk *chunk, GError **error) {
    const SkColumnCursor *cursor = chunk->cursor;
    double n_distinct = (double)(cursor->entries != NULL ? cursor->n_entries : cursor->n_values);
    double n_bits =
        -SK_PARQUET_BLOOM_WORDS * n_distinct / log1p(-pow(cursor->field->bloom_rate, 1.0 / SK_PARQUET_BLOOM_WORDS));
    chunk->n_bloom_blocks = 1;
    while (chunk->n_bloom_blocks < MOST_BLOOM_BLOCKS &&
           (double)chunk->n_bloom_blocks * SK_PARQUET_BLOOM_WORDS * 32 < n_bits)
        chunk->n_bloom_blocks *= 2;
    chunk->bloom = sk_arena_alloc0(chunk->pages.arena, chunk->n_bloom_blocks, SK_PARQUET_BLOOM_BYTES, error);
    for (size_t i = 0; chunk->bloom != NULL && i < cursor->n_entries; i++)
        add_to_bloom(chunk, (SkByteSpan){sk_string_data(&cursor->entries[i]), cursor->entries[i].length});
    return chunk->bloom != NULL;
}

static bool fill_bloom(const Chunk *chunk, const SkSlots *slots, GError **error) {
    if (chunk->type->layout == SK_LAYOUT_STRING) {
        for (size_t i = 0; slots->texts != NULL && i < slots->n_values; i++)
            add_to_bloom(chunk, sk_slots_text(chunk->cursor, slots, i));
        return true;
    }
    SkBuffer *plain = buffer_of(chunk, PAGE_BUFFER);
    if (!put_plain(chunk, slots, error))
        return false;
    size_t size = sk_parquet_plain_bytes(chunk->type);
    for (size_t i = 0; i < slots->n_values; i++) {
        char *value = plain->data + i * size;
        add_to_bloom(chunk, (SkByteSpan){value, size});
        if (chunk->type->layout == SK_LAYOUT_F64 && ((const double *)slots->first)[i] == 0) {
            value[size - 1] = (char)(value[size - 1] ^ 0x80); /* a reader may ask for either zero */
            add_to_bloom(chunk, (SkByteSpan){value, size});
        }
    }
    plain->length = 0;
    return true;
}

/* Its offset counts from the group's first filter, for now. */
static bool finish_bloom(const Chunk *chunk, GError **error) {
    SkRope *out = &chunk->group->blooms;
    size_t length = chunk->n_bloom_blocks * SK_PARQUET_BLOOM_BYTES;
    SkThriftEncoder thrift = sk_thrift_start(buffer_of(chunk, HEADER_BUFFER));
    sk_thrift_put_i32(&thrift, 1, (int64_t)length);
    sk_thrift_put_choice(&thrift, 2, 1); /* split blocks */
    sk_thrift_put_choice(&thrift, 3, 1); /* xxHash */
    sk_thrift_put_choice(&thrift, 4, 1); /* not compressed */
    chunk->details->bloom_offset = out->length;
    bool ok = sk_thrift_finish(&thrift, out, error) && sk_rope_borrow(out, chunk->bloom, length, error);
    chunk->details->bloom_length = out->length - chunk->details->bloom_offset;
    return ok;
}

/* Its offset counts from the first data page, for now. */
static bool put_data_page(Chunk *chunk, size_t first, size_t count, size_t n_slots, uint64_t first_row,
                          GError **error) {
    SkParquetChunkDetails *details = chunk->details;
    SkSlots slots;
    if (!sk_column_cursor_read(chunk->cursor, n_slots, &slots, error))
        return false;
    SkSlotStatistics *statistics = &chunk->page_statistics[details->n_pages];
    *statistics = sk_slot_statistics(chunk->cursor, &slots);
    statistics->n_nulls = count - slots.n_values;
    sk_slot_statistics_merge(&details->statistics, statistics, chunk->type);
    Page page = {SK_PARQUET_DATA_PAGE, .count = count};
    uint64_t offset = chunk->pages.length;
    if (!sk_slot_statistics_keep(statistics, chunk->type, MOST_PAGE_BOUND_BYTES, chunk->group->field_arena, error) ||
        (chunk->bloom != NULL && !fill_bloom(chunk, &slots, error)) ||
        !put_all_levels(chunk, first, count, &slots, error) || !put_values(chunk, &slots, &page, error) ||
        !put_page(chunk, &page, &chunk->pages, error))
        return false;
    details->pages[details->n_pages++] = (SkParquetPagePlace){offset, first_row, chunk->pages.length - offset};
    return true;
}

/* How many places a page should have, if its values are of the usual size. */
static size_t count_page_levels(const Chunk *chunk) {
    const SkColumnCursor *cursor = chunk->cursor;
    uint64_t n_bytes =
        cursor->n_bytes + cursor->n_values * (cursor->entries != NULL ? 2 : sk_parquet_plain_bytes(chunk->type));
    size_t n_pages = n_bytes / cursor->options->block_bytes + 1;
    return MIN((chunk->levels->count + n_pages - 1) / n_pages, cursor->options->index_rows);
}

static bool put_data_pages(Chunk *chunk, GError **error) {
    const SkParquetLevels *levels = chunk->levels;
    size_t page_levels = count_page_levels(chunk), most_pages = (levels->count - 1) / page_levels + 1;
    if ((chunk->details->pages =
             sk_arena_alloc(chunk->group->summary->arena, most_pages, sizeof(SkParquetPagePlace), error)) == NULL ||
        (chunk->page_statistics =
             sk_arena_alloc(chunk->group->field_arena, most_pages, sizeof(SkSlotStatistics), error)) == NULL)
        return false;
    for (size_t first = 0, end, row = 0; first < levels->count; first = end) {
        for (end = MIN(first + page_levels, levels->count);
             end < levels->count && sk_parquet_repetition(levels, end) != 0;)
            end++;
        size_t n_slots = end - first, n_rows = end - first;
        for (size_t at = first; levels->definitions != NULL && at < end; at++) {
            n_slots -= levels->definitions[at] != levels->most_definition;
            n_rows -= levels->repetitions[at] != 0;
        }
        if (!put_data_page(chunk, first, end - first, n_slots, row, error))
            return false;
        row += n_rows;
    }
    return true;
}

static bool put_dictionary_page(const Chunk *chunk, SkRope *out, GError **error) {
    const SkString *entries = chunk->coder != NULL ? chunk->coder->builder.entries : chunk->cursor->entries;
    size_t count = chunk->coder != NULL ? chunk->coder->builder.count : chunk->cursor->n_entries;
    SkByteSpan *spans = sk_arena_alloc(chunk->group->field_arena, count, 2 * sizeof *spans, error), *span = spans;
    if (spans == NULL)
        return false;
    for (const SkString *entry = entries; entry != entries + count; entry++) {
        /* A short string lies right after its length, as a page wants it. */
        bool is_whole = chunk->coder == NULL && entry->length <= SK_STRING_INLINE;
        if (chunk->coder == NULL)
            *span++ = (SkByteSpan){(const char *)entry, sizeof entry->length + (is_whole ? entry->length : 0)};
        if (!is_whole)
            *span++ = (SkByteSpan){sk_string_data(entry), entry->length};
    }
    return put_page(chunk, &(Page){SK_PARQUET_DICTIONARY_PAGE, SK_PARQUET_PLAIN_DICTIONARY, count, spans, span - spans},
                    out, error);
}

static unsigned find_order(const Chunk *chunk) {
    bool ascends = true, descends = true;
    const SkSlotStatistics *last = NULL;
    for (const SkSlotStatistics *page = chunk->page_statistics; page < chunk->page_statistics + chunk->details->n_pages;
         page++) {
        if (page->n_values == 0)
            continue;
        ascends &= last == NULL || sk_slot_statistics_ascend(last, page, chunk->type);
        descends &= last == NULL || sk_slot_statistics_ascend(page, last, chunk->type);
        last = page;
    }
    return ascends ? ASCENDING : descends ? DESCENDING : UNORDERED;
}

static bool put_column_index(const Chunk *chunk, GError **error) {
    const SkSlotStatistics *pages = chunk->page_statistics;
    size_t count = chunk->details->n_pages;
    for (size_t i = 0; i < count; i++)
        if (chunk->type->kind == SK_TIMESTAMP ||
            (pages[i].n_values > 0 && !sk_parquet_has_bounds(&pages[i], chunk->type)))
            return true;
    SkThriftEncoder thrift = sk_thrift_start(buffer_of(chunk, HEADER_BUFFER));
    sk_thrift_put_list(&thrift, 1, SK_THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        sk_thrift_put_bool(&thrift, SK_THRIFT_ITEM, pages[i].n_values == 0);
    for (unsigned field = 2; field <= 3; field++) {
        char room[2 * SK_PARQUET_MOST_PLAIN_BYTES];
        sk_thrift_put_list(&thrift, field, SK_THRIFT_BINARY, count);
        for (size_t i = 0; i < count; i++)
            sk_thrift_put_bytes(&thrift, SK_THRIFT_ITEM,
                                pages[i].n_values > 0 ? sk_parquet_bound(chunk->type, &pages[i], field == 2, room)
                                                      : (SkByteSpan){0});
    }
    sk_thrift_put_i32(&thrift, 4, find_order(chunk));
    sk_thrift_put_list(&thrift, 5, SK_THRIFT_I64, count);
    for (size_t i = 0; i < count; i++)
        sk_thrift_put_i64(&thrift, SK_THRIFT_ITEM, pages[i].n_nulls);
    return sk_thrift_finish(&thrift, &chunk->details->column_index, error);
}

static bool put_chunk(Chunk *chunk, GError **error) {
    SkParquetChunkDetails *details = chunk->details;
    SkRope *body = chunk->group->body;
    SkArena *lasting = chunk->group->summary->arena;
    *details = (SkParquetChunkDetails){body->length, .n_levels = chunk->levels->count, .column_index = {lasting}};
    if ((chunk->cursor->field->bloom_rate > 0 && !start_bloom(chunk, error)) || !put_data_pages(chunk, error))
        return false;
    details->has_dictionary = details->n_coded_pages > 0;
    if (details->has_dictionary && !put_dictionary_page(chunk, body, error))
        return false;
    for (size_t i = 0; i < details->n_pages; i++)
        details->pages[i].offset += body->length;
    sk_rope_join(body, &chunk->pages);
    details->length = body->length - details->offset;
    return sk_slot_statistics_keep(&details->statistics, chunk->type, MOST_CHUNK_BOUND_BYTES, lasting, error) &&
           put_column_index(chunk, error) && (chunk->bloom == NULL || finish_bloom(chunk, error));
}

static bool put_leaf(Group *group, const SkParquetLevels *levels, GError **error) {
    SkColumnCursor *cursor = &group->scratch->cursor;
    const SkWrittenField *field = cursor->field;
    SkParquetNumberCoder coder = {{group->options->request->account}};
    bool may_code = group->options->codes_strings && sk_parquet_can_code(field->type) && cursor->n_values > 0;
    Chunk chunk = {group,
                   cursor,
                   field->type,
                   levels,
                   (SkParquetChunkDetails *)group->summary->details + field->id,
                   {group->body->arena},
                   .coder = may_code ? &coder : NULL};
    sk_arena_reset(group->field_arena);
    buffer_of(&chunk, PAGE_BUFFER)->length = 0;
    bool ok = put_chunk(&chunk, error) || sk_blame_field(group->options, field, error);
    sk_dictionary_builder_clear(&coder.builder);
    return ok;
}

static bool put_children(Group *group, const SkWrittenField *parent, const SkParquetLevels *levels, GError **error) {
    const SkWrittenField *fields = group->options->fields;
    SkColumnCursor *cursor = &group->scratch->cursor;
    for (const SkWrittenField *field = parent + 1; field < &fields[parent->end]; field = &fields[field->end]) {
        g_auto(SkParquetLevels) inner = {0};
        if (!sk_column_cursor_open(cursor, field, group->segments, error) ||
            !(field->n_children == 0 ? put_leaf(group, levels, error)
                                     : sk_parquet_levels_descend(levels, cursor, &inner, error) &&
                                           put_children(group, field, &inner, error)))
            return false;
    }
    return true;
}

bool sk_parquet_encode_group(const SkWriteOptions *options, SkSegment *segments, SkEncoderScratch *scratch,
                             SkRope *body, SkGroupSummary *summary, GError **error) {
    g_autoptr(SkArena) field_arena = sk_arena_new(options->request->account);
    Group group = {options, segments, scratch, summary, body, {body->arena}, field_arena};
    SkParquetChunkDetails *chunks = summary->details =
        sk_arena_alloc0(summary->arena, options->n_fields, sizeof *chunks, error);
    if (chunks == NULL || !put_children(&group, options->fields, &(SkParquetLevels){summary->n_rows}, error))
        return false;
    for (unsigned id = 0; id < options->n_fields; id++)
        chunks[id].bloom_offset += body->length;
    sk_rope_join(body, &group.blooms);
    return true;
}
