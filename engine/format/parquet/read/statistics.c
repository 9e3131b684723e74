#include "engine/format/parquet/read/statistics.h"

#include "engine/format/columnar/read/unpack.h"
#include "engine/format/parquet/bloom.h"
#include "engine/format/parquet/read/page_index.h"
#include "engine/format/parquet/read/plain.h"

#include <xxhash.h>

enum { OLD_GREATEST = 1, OLD_LEAST, N_NULLS, GREATEST = 5, LEAST, N_NANS = 9, N_STATISTICS_FIELDS };
enum { INDEX_NULL_PAGES = 1, INDEX_LEASTS, INDEX_GREATESTS, INDEX_NULL_COUNTS = 5, N_INDEX_FIELDS };
enum { BLOOM_BYTES = 1, BLOOM_ALGORITHM, BLOOM_HASH, BLOOM_COMPRESSION, N_BLOOM_FIELDS };

#define BLOOM_HEADER_BYTES 64

/* Whether the bounds of the newer kind are in the order of the field's type. The older kind compare everything as
 * signed, byte by byte where it is no number. */
static bool trusts_bounds(const SkParquetFooter *footer, const SkParquetField *field) {
    if (footer->has_type_order != NULL && !footer->has_type_order[field->first_column])
        return false;
    if (field->is_signed)
        return true;
    bool is_decimal = field->widening == SK_WIDEN_SHORT_DECIMAL || field->widening == SK_WIDEN_DECIMAL;
    return footer->has_type_order != NULL && field->physical != SK_PARQUET_INT96 &&
           !footer->faults.wrong_unsigned_bounds && !(is_decimal && footer->faults.wrong_decimal_bounds);
}

static void set_bounds(const SkParquetFooter *footer, const SkParquetField *field, bool is_ordered, SkThriftValue least,
                       SkThriftValue greatest, SkZone *zone) {
    if (least.type != SK_THRIFT_BINARY || greatest.type != SK_THRIFT_BINARY || field->physical == SK_PARQUET_INT96 ||
        (field->physical >= SK_PARQUET_BYTES && footer->faults.wrong_binary_bounds))
        return;
    /* One value is its own bound in any order, though a writer with nothing to say may leave both empty. */
    bool is_single = least.bytes.length > 0 && least.bytes.length == greatest.bytes.length &&
                     memcmp(least.bytes.bytes, greatest.bytes.bytes, least.bytes.length) == 0;
    zone->has_bounds = (is_ordered || is_single) && sk_parquet_widen_bound(field, least.bytes, &zone->least) &&
                       sk_parquet_widen_bound(field, greatest.bytes, &zone->greatest);
}

static void set_nulls(const SkParquetField *field, int64_t n_nulls, SkZone *zone) {
    uint64_t n_rows = zone->rows.end - zone->rows.first;
    zone->n_nulls = field->definition == 0 ? 0 : (uint64_t)n_nulls <= n_rows ? n_nulls : -1;
    zone->lacks_nulls = zone->n_nulls == 0;
    zone->lacks_values = (uint64_t)zone->n_nulls == n_rows && !zone->has_bounds;
}

bool sk_parquet_summarize_groups(const SkSource *source, const SkBinding *leaf, size_t first_group,
                                 G_GNUC_UNUSED SkArena *arena, SkZones *zones, GError **error) {
    const SkParquetFooter *footer = sk_parquet_footer(source);
    const SkParquetField *field = &footer->fields[leaf->stored->id];
    for (size_t i = 0; i < zones->count; i++) {
        SkZone *zone = &zones->items[i];
        SkParquetChunk chunk;
        SkThriftValue fields[N_STATISTICS_FIELDS];
        if (!sk_parquet_find_chunk(footer, first_group + i, field->first_column, &chunk, error))
            return false;
        sk_thrift_fields(chunk.statistics, fields, N_STATISTICS_FIELDS);
        set_bounds(footer, field, trusts_bounds(footer, field), fields[LEAST], fields[GREATEST], zone);
        if (!zone->has_bounds)
            set_bounds(footer, field, field->is_signed, fields[OLD_LEAST], fields[OLD_GREATEST], zone);
        set_nulls(field, sk_thrift_integer(fields[N_NULLS], -1), zone);
        zone->lacks_nans = sk_thrift_integer(fields[N_NANS], -1) == 0;
    }
    return sk_parquet_find_clock(source, leaf->stored, &zones->clock, error);
}

static bool read_range(const SkGroup *group, SkByteRange range, SkArena *arena, SkBytes *out, GError **error) {
    *out = (SkBytes){sk_read_whole(group->input.file, group->input.file_size, range.offset, range.length, arena, error),
                     range.length};
    return out->bytes != NULL;
}

static void read_page_zones(const SkParquetFooter *footer, const SkParquetField *field, SkBytes index, SkZones *zones) {
    SkThrift in = sk_thrift(index), lists[N_INDEX_FIELDS];
    SkThriftValue fields[N_INDEX_FIELDS];
    SkThriftType types[N_INDEX_FIELDS];
    bool has[N_INDEX_FIELDS];
    sk_thrift_struct(&in, fields, N_INDEX_FIELDS);
    for (size_t id = 0; id < N_INDEX_FIELDS; id++)
        has[id] = sk_thrift_items(fields[id], &lists[id], &types[id]) == zones->count;
    for (SkZone *zone = zones->items; zone < zones->items + zones->count; zone++) {
        for (size_t id = 0; id < N_INDEX_FIELDS; id++)
            fields[id] = has[id] ? sk_thrift_item(&lists[id], types[id]) : (SkThriftValue){SK_THRIFT_STOP};
        /* A writer that keeps no statistics may call every page NULL, so that claim needs the count to agree. */
        bool claims_values = sk_thrift_integer(fields[INDEX_NULL_PAGES], true) == 0;
        if (claims_values)
            set_bounds(footer, field, trusts_bounds(footer, field), fields[INDEX_LEASTS], fields[INDEX_GREATESTS],
                       zone);
        set_nulls(field, sk_thrift_integer(fields[INDEX_NULL_COUNTS], -1), zone);
        zone->lacks_values &= !claims_values;
        zone->lacks_nulls &= claims_values;
    }
}

bool sk_parquet_read_index(SkGroup *group, const SkBinding *leaf, SkArena *arena, SkZones *zones, GError **error) {
    const SkParquetFooter *footer = sk_parquet_footer(group->source);
    const SkParquetField *field = &footer->fields[leaf->stored->id];
    SkParquetChunk chunk;
    SkPagePlaces places = {0};
    SkBytes offsets, index = {0};
    if (!sk_parquet_find_chunk(footer, group->index, field->first_column, &chunk, error))
        return false;
    if (chunk.column_index.length > 0 && chunk.offset_index.length > 0 &&
        !(read_range(group, chunk.offset_index, arena, &offsets, error) &&
          read_range(group, chunk.column_index, arena, &index, error) &&
          sk_parquet_parse_places(offsets, &chunk, group->n_rows, arena, &places, error)))
        return false;
    if (!sk_zones_init(zones, leaf, places.count, arena, error))
        return false;
    for (size_t i = 0; i < places.count; i++)
        zones->items[i].rows =
            (SkRowRun){places.items[i].first_row, i + 1 < places.count ? places.items[i + 1].first_row : group->n_rows};
    read_page_zones(footer, field, index, zones);
    return sk_parquet_find_clock(group->source, leaf->stored, &zones->clock, error);
}

static bool block_has(const uint8_t *block, uint64_t hash) {
    bool has_all = true;
    for (size_t i = 0; i < SK_PARQUET_BLOOM_WORDS; i++)
        has_all &= sk_load_32(block + i * sizeof(uint32_t)) >> sk_parquet_bloom_bit(hash, i) & 1;
    return has_all;
}

/* Gives its blocks, or none if it is of a kind that Skep does not know. */
static bool find_blocks(const SkGroup *group, uint64_t offset, SkArena *arena, SkByteRange *blocks, GError **error) {
    SkBytes header;
    *blocks = (SkByteRange){0};
    if (offset == 0 || offset >= group->input.file_size)
        return true;
    if (!read_range(group, (SkByteRange){offset, MIN(BLOOM_HEADER_BYTES, group->input.file_size - offset)}, arena,
                    &header, error))
        return false;
    SkThrift in = sk_thrift(header);
    SkThriftValue fields[N_BLOOM_FIELDS], member;
    sk_thrift_struct(&in, fields, N_BLOOM_FIELDS);
    uint64_t length = (uint64_t)sk_thrift_integer(fields[BLOOM_BYTES], 0);
    bool is_known = !in.failed && length <= INT32_MAX && length % SK_PARQUET_BLOOM_BYTES == 0;
    for (size_t id = BLOOM_ALGORITHM; id < N_BLOOM_FIELDS; id++)
        is_known &= sk_thrift_union(fields[id], &member) == 1;
    if (is_known)
        *blocks = (SkByteRange){offset + (uint64_t)(in.at - header.bytes), length};
    return true;
}

bool sk_parquet_probe(SkGroup *group, const SkBinding *leaf, const SkStoredValue *values, size_t n_values,
                      SkArena *arena, SkRowSet *rows, GError **error) {
    const SkParquetFooter *footer = sk_parquet_footer(group->source);
    const SkParquetField *field = &footer->fields[leaf->stored->id];
    SkParquetChunk chunk;
    SkByteRange blocks;
    if (!sk_parquet_find_chunk(footer, group->index, field->first_column, &chunk, error) ||
        !find_blocks(group, chunk.bloom_filter.offset, arena, &blocks, error))
        return false;
    for (size_t i = 0; i < n_values; i++) {
        uint8_t room[16];
        SkBytes plain, block;
        if (blocks.length == 0 || !sk_parquet_plain_form(field, &values[i], room, &plain))
            return true;
        uint64_t hash = XXH64(plain.bytes, plain.length, 0),
                 index = sk_parquet_bloom_block(hash, blocks.length / SK_PARQUET_BLOOM_BYTES);
        if (!read_range(group, (SkByteRange){blocks.offset + index * SK_PARQUET_BLOOM_BYTES, SK_PARQUET_BLOOM_BYTES},
                        arena, &block, error))
            return false;
        if (block_has(block.bytes, hash))
            return true;
    }
    rows->count = 0;
    return true;
}
