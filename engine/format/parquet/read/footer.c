#include "engine/format/parquet/read/footer.h"

#include "engine/format/columnar/read/unpack.h"
#include "engine/format/parquet/clock.h"
#include "engine/format/parquet/read/schema.h"

#define MAGIC_BYTES 4
#define TRAILER_BYTES 8
/* More than the header of a dictionary page takes. */
#define FORGOTTEN_HEADER_BYTES 100

enum { FILE_SCHEMA = 2, FILE_GROUPS = 4, FILE_NOTES, FILE_CREATED_BY, FILE_ORDERS };
enum { GROUP_CHUNKS = 1, GROUP_BYTES, GROUP_ROWS };
enum { NOTE_KEY = 1, NOTE_VALUE, N_NOTE_FIELDS };
enum {
    CHUNK_PATH = 1,
    CHUNK_DETAILS = 3,
    CHUNK_OFFSET_INDEX,
    CHUNK_OFFSET_INDEX_LENGTH,
    CHUNK_COLUMN_INDEX,
    CHUNK_COLUMN_INDEX_LENGTH,
    CHUNK_ENCRYPTION,
    N_CHUNK_FIELDS
};
enum {
    DETAIL_CODEC = 4,
    DETAIL_VALUES,
    DETAIL_PLAIN_BYTES,
    DETAIL_BYTES,
    DETAIL_FIRST_DATA_PAGE = 9,
    DETAIL_DICTIONARY_PAGE = 11,
    DETAIL_STATISTICS,
    DETAIL_BLOOM_FILTER = 14,
    DETAIL_BLOOM_FILTER_LENGTH,
    N_DETAIL_FIELDS
};
#define TYPE_ORDER 1
/* Writers that index their pages end them after this many rows by default. Others may put far more in one. */
#define INDEXED_PAGE_ROWS 20000
#define OTHER_PAGE_ROWS (128 << 10)

static bool fail_footer(GError **error) { return sk_fail_damaged(error, "its footer is damaged"); }

/* Whether @created_by is "PROGRAM version X.Y.Z" with a lower version, or just PROGRAM. */
static bool is_before(const char *created_by, const char *program, unsigned major, unsigned minor, unsigned patch) {
    if (!g_str_has_prefix(created_by, program))
        return false;
    const char *at = created_by + strlen(program);
    if (!g_str_has_prefix(at, " version "))
        return *at == '\0' || g_str_has_prefix(at, " (");
    char *end = (char *)at + strlen(" version ");
    const unsigned bounds[] = {major, minor, patch};
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        guint64 number = g_ascii_strtoull(end + (i > 0 && *end == '.'), &end, 10);
        if (number != bounds[i])
            return number < bounds[i];
    }
    return false;
}

static SkParquetFaults faults_of(const char *created_by) {
    bool is_early_java = created_by[0] == '\0' || is_before(created_by, "parquet-mr", 1, 8, 0);
    return (SkParquetFaults){.wrong_binary_bounds = is_early_java,
                             .wrong_unsigned_bounds = is_before(created_by, "parquet-mr", 1, 10, 0) ||
                                                      is_before(created_by, "parquet-cpp", 1, 3, 0),
                             .wrong_decimal_bounds = is_before(created_by, "parquet-cpp", 4, 0, 0) ||
                                                     is_before(created_by, "parquet-cpp-arrow", 4, 0, 0),
                             .short_chunk_lengths = is_before(created_by, "parquet-mr", 1, 2, 9),
                             .prefixes_across_pages = is_early_java};
}

/* Notes where each chunk is described, and ends the list with NULL. */
static const uint8_t **read_chunk_list(SkParquetFooter *footer, SkThrift *in, GError **error) {
    SkThriftType type;
    size_t count = sk_thrift_begin_list(in, &type);
    const uint8_t **chunks = sk_arena_alloc0(footer->base.arena, count + 1, sizeof *chunks, error);
    for (size_t i = 0; chunks != NULL && i < count; i++) {
        SkThriftValue chunk = sk_thrift_item(in, type);
        chunks[i] = chunk.type == SK_THRIFT_STRUCT ? chunk.bytes.bytes : NULL;
    }
    return chunks;
}

static bool read_groups(SkParquetFooter *footer, SkThrift *in, GError **error) {
    SkColumnarFooter *base = &footer->base;
    SkThriftType type;
    base->n_groups = sk_thrift_begin_list(in, &type);
    if (base->n_groups > 0 && type != SK_THRIFT_STRUCT)
        return fail_footer(error);
    if ((base->groups = sk_arena_alloc0(base->arena, base->n_groups, sizeof(SkGroupInfo), error)) == NULL ||
        (footer->chunks = sk_arena_alloc0(base->arena, base->n_groups, sizeof *footer->chunks, error)) == NULL)
        return false;
    for (size_t i = 0; i < base->n_groups; i++) {
        base->groups[i].n_rows = UINT64_MAX;
        for (int id = 0; sk_thrift_next_field(in, &id, &type);) {
            if (id == GROUP_CHUNKS && type == SK_THRIFT_LIST) {
                if ((footer->chunks[i] = read_chunk_list(footer, in, error)) == NULL)
                    return false;
                continue;
            }
            uint64_t number = (uint64_t)sk_thrift_integer(sk_thrift_value(in, type), -1);
            if (id == GROUP_ROWS)
                base->groups[i].n_rows = number;
            else if (id == GROUP_BYTES)
                base->groups[i].n_bytes = number;
        }
        if (footer->chunks[i] == NULL || base->groups[i].n_rows == UINT64_MAX)
            return fail_footer(error);
    }
    return true;
}

static void read_notes(SkParquetFooter *footer, SkThriftValue list) {
    SkThrift items;
    SkThriftType type;
    for (size_t left = sk_thrift_items(list, &items, &type); left > 0; left--) {
        SkThriftValue note[N_NOTE_FIELDS];
        sk_thrift_fields(sk_thrift_item(&items, type), note, N_NOTE_FIELDS);
        sk_footer_add_note(&footer->base, note[NOTE_KEY].bytes, note[NOTE_VALUE].bytes);
    }
}

static bool read_orders(SkParquetFooter *footer, SkThriftValue list, GError **error) {
    SkThrift items;
    SkThriftType type;
    SkThriftValue member;
    if (sk_thrift_items(list, &items, &type) != footer->n_columns)
        return true;
    footer->has_type_order = sk_arena_alloc(footer->base.arena, footer->n_columns, sizeof(bool), error);
    for (size_t i = 0; footer->has_type_order != NULL && i < footer->n_columns; i++)
        footer->has_type_order[i] = sk_thrift_union(sk_thrift_item(&items, type), &member) == TYPE_ORDER;
    return footer->has_type_order != NULL;
}

/* Without an index, a page's header says how many rows it has only if nothing repeats. */
static bool check_groups(SkParquetFooter *footer, bool has_repeats, GError **error) {
    for (size_t i = 0; i < footer->base.n_groups; i++) {
        size_t count = 0;
        while (footer->chunks[i][count] != NULL)
            count++;
        if (count != footer->n_columns)
            return sk_fail_damaged(error, "a row group has %zu columns, and the schema has %zu", count,
                                   footer->n_columns);
        SkParquetChunk chunk;
        bool has_index =
            count > 0 && sk_parquet_find_chunk(footer, i, 0, &chunk, NULL) && chunk.offset_index.length > 0;
        footer->base.groups[i].seek_rows = has_index ? INDEXED_PAGE_ROWS : has_repeats ? 0 : OTHER_PAGE_ROWS;
    }
    return true;
}

static bool parse_footer(SkParquetFooter *footer, SkThrift in, GError **error) {
    SkThriftValue fields[FILE_ORDERS + 1] = {0};
    SkThriftType type;
    for (int id = 0; sk_thrift_next_field(&in, &id, &type);) {
        if (id == FILE_GROUPS && type == SK_THRIFT_LIST) {
            if (!read_groups(footer, &in, error))
                return false;
        } else {
            fields[id <= FILE_ORDERS ? id : 0] = sk_thrift_value(&in, type);
        }
    }
    if (in.failed || footer->chunks == NULL)
        return fail_footer(error);
    footer->end = in.end;
    if ((footer->created_by = sk_footer_copy_text(&footer->base, fields[FILE_CREATED_BY].bytes, error)) == NULL)
        return false;
    footer->faults = faults_of(footer->created_by);
    read_notes(footer, fields[FILE_NOTES]);
    bool has_repeats;
    return sk_parquet_read_schema(footer, fields[FILE_SCHEMA], &has_repeats, error) &&
           read_orders(footer, fields[FILE_ORDERS], error) && check_groups(footer, has_repeats, error);
}

bool sk_parquet_read_footer(SkColumnarFooter *base, SkFile *file, GError **error) {
    SkBytes tail = {0};
    if (base->file_size < MAGIC_BYTES + TRAILER_BYTES)
        return sk_fail_damaged(error, "it is too short to be a Parquet file");
    const uint8_t *trailer = sk_footer_read_tail(base, file, &tail, base->file_size, TRAILER_BYTES, error);
    if (trailer == NULL)
        return false;
    if (memcmp(trailer + sizeof(uint32_t), "PARE", MAGIC_BYTES) == 0)
        return sk_fail(error, SK_ERROR_UNSUPPORTED, "it is encrypted");
    if (memcmp(trailer + sizeof(uint32_t), "PAR1", MAGIC_BYTES) != 0)
        return sk_fail_damaged(error,
                               "it does not end as a Parquet file does, so it is cut short or of another format");
    size_t length = sk_load_32(trailer);
    const uint8_t *bytes = sk_footer_read_tail(base, file, &tail, base->file_size - TRAILER_BYTES, length, error);
    return bytes != NULL && parse_footer((SkParquetFooter *)base, sk_thrift((SkBytes){bytes, length}), error);
}

static SkByteRange range_of(const SkThriftValue *offset_and_length) {
    int64_t offset = sk_thrift_integer(offset_and_length[0], 0), length = sk_thrift_integer(offset_and_length[1], 0);
    return offset > 0 ? (SkByteRange){offset, MAX(length, 0)} : (SkByteRange){0};
}

bool sk_parquet_find_chunk(const SkParquetFooter *footer, size_t group, size_t column, SkParquetChunk *chunk,
                           GError **error) {
    SkThrift in = {footer->chunks[group][column], footer->end};
    SkThriftValue fields[N_CHUNK_FIELDS], details[N_DETAIL_FIELDS];
    sk_thrift_struct(&in, fields, N_CHUNK_FIELDS);
    sk_thrift_fields(fields[CHUNK_DETAILS], details, N_DETAIL_FIELDS);
    if (fields[CHUNK_ENCRYPTION].type != SK_THRIFT_STOP)
        return sk_fail(error, SK_ERROR_UNSUPPORTED, "the values are encrypted");
    if (fields[CHUNK_PATH].bytes.length > 0)
        return sk_fail(error, SK_ERROR_UNSUPPORTED, "the values are in another file, which this one only summarises");
    int64_t data = sk_thrift_integer(details[DETAIL_FIRST_DATA_PAGE], -1);
    int64_t dictionary = sk_thrift_integer(details[DETAIL_DICTIONARY_PAGE], 0);
    int64_t length = sk_thrift_integer(details[DETAIL_BYTES], -1);
    if (data < 0 || length < 0)
        return fail_footer(error);
    /* Some writers put 0 for a page that they do not have. */
    bool starts_with_dictionary = dictionary >= MAGIC_BYTES && (dictionary < data || data == 0);
    *chunk = (SkParquetChunk){sk_thrift_integer(details[DETAIL_CODEC], -1),
                              sk_thrift_integer(details[DETAIL_VALUES], -1),
                              sk_thrift_integer(details[DETAIL_PLAIN_BYTES], 0),
                              {starts_with_dictionary ? dictionary : data, length},
                              range_of(&fields[CHUNK_OFFSET_INDEX]),
                              range_of(&fields[CHUNK_COLUMN_INDEX]),
                              range_of(&details[DETAIL_BLOOM_FILTER]),
                              details[DETAIL_STATISTICS]};
    uint64_t end = chunk->pages.offset + chunk->pages.length;
    if (footer->faults.short_chunk_lengths && end < footer->base.file_size)
        chunk->pages.length += MIN(FORGOTTEN_HEADER_BYTES, footer->base.file_size - end);
    return true;
}

bool sk_parquet_find_clock(const SkSource *source, const SkStoredField *field, SkFileClock *clock, GError **error) {
    return (field->type->kind != SK_DATE && field->type->kind != SK_TIMESTAMP) ||
           sk_parquet_read_clock(source->query, source->table, sk_parquet_footer(source)->created_by,
                                 source->footer->notes, field, clock, error);
}
