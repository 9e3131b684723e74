/* Fields are encoded one after another, each a row group at a time. Every run ends with its row group, so a position in
 * the index never points into one. */
#include "engine/format/orc/write/stripe.h"

#include "engine/format/orc/clock.h"
#include "engine/format/orc/write/bloom.h"
#include "engine/format/orc/write/messages.h"
#include "engine/format/orc/write/runs.h"
#include "engine/format/orc/write/stream.h"
#include "engine/types/datetime.h"

#define MOST_READ_SLOTS 16384
#define MOST_POSITIONS (3 * SK_ORC_MOST_STREAM_POSITIONS)
/* Present, data, lengths and dictionary; an index and bloom filters. */
#define MOST_FIELD_STREAMS 6
#define MOST_VARINT_BYTES 19
#define BLOOM_OF_UTF8_AND_UTC 1
#define SECONDS_PER_HOUR 3600
#define MOST_HOURS_WEST 12
#define NANOS_PER_MILLI 1000000

/* What a stream holds, which decides how a position in it is written. */
typedef enum { NOTHING, RAW_BYTES, RUNS, BITS } Content;

typedef struct {
    SkRope rope;
    SkOrc__Stream *streams;
    size_t n_streams;
} Area;

typedef struct {
    const SkWriteOptions *options;
    SkSegment *segments;
    SkEncoderScratch *scratch;
    SkGroupSummary *summary;
    SkArena *arena;       /* for the whole stripe */
    SkArena *field_arena; /* for one field's index */
    size_t n_groups;      /* of rows */
    int64_t epoch;        /* of the stored seconds, on the clock */
    int hours_west;       /* of the zone that the stripe names */

    Area indexes, data;
    SkOrc__Encoding *encodings;
} Stripe;

/* The streams of the field that is being encoded, which the cursor reads. */
typedef struct {
    SkOrcStream present, first, second;
    Content present_content, first_content, second_content;
    unsigned first_kind, second_kind;
} Streams;

/* A time before 1970 with a millisecond or more in its fraction is stored a second late, and readers take that second
 * off if the result is before 1970. So none can tell the last second of 1969 from the first of 1970. But that is 1970
 * in UTC, and readers show the clock time of the zone that a stripe names. So a stripe with such a time names a zone in
 * which the bad second falls at another hour. That is right for Java's readers. The C++ one goes by the clock, and has
 * no way to be right. This gives a bit for each zone, from UTC westward, that will not do. */
static uint32_t find_unfit_zones(const SkSlotBlock *block) {
    uint32_t unfit = 0;
    if (block->first.least >= 0 || block->first.greatest < -1 - MOST_HOURS_WEST * SECONDS_PER_HOUR)
        return 0;
    int64_t seconds[SK_BATCH_ROWS], nanos[SK_BATCH_ROWS];
    sk_widen(&block->first, 0, block->n_values, seconds);
    sk_widen(&block->second, 0, block->n_values, nanos);
    for (size_t i = 0; i < block->n_values; i++) {
        uint64_t before = -(seconds[i] + 1);
        if (before <= (uint64_t)MOST_HOURS_WEST * SECONDS_PER_HOUR && before % SECONDS_PER_HOUR == 0 &&
            nanos[i] >= NANOS_PER_MILLI)
            unfit |= UINT32_C(1) << before / SECONDS_PER_HOUR;
    }
    return unfit;
}

static bool choose_zone(Stripe *stripe, GError **error) {
    uint32_t unfit = 0;
    for (unsigned id = 1; id < stripe->options->n_fields; id++) {
        if (stripe->options->fields[id].type->kind != SK_TIMESTAMP)
            continue;
        for (const SkSegment *segment = stripe->segments; segment != NULL; segment = segment->next)
            for (const SkSlotBlock *block = segment->fields[id].first; block != NULL; block = block->next)
                unfit |= find_unfit_zones(block);
    }
    stripe->hours_west = __builtin_ctz(~unfit);
    return stripe->hours_west <= MOST_HOURS_WEST ||
           sk_fail(error, SK_ERROR_UNSUPPORTED,
                   "An ORC stripe cannot hold fractions of the last second of every hour from 11:00 to midnight on "
                   "1969-12-31; Parquet and text can");
}

/* The number without its zeros at the end, and in three bits how many those were. */
static int64_t pack_nanos(uint32_t nanos) {
    if (nanos == 0 || nanos % 100 != 0)
        return (int64_t)nanos << 3;
    unsigned n_zeros = 1;
    for (nanos /= 100; nanos % 10 == 0 && n_zeros < 7; nanos /= 10)
        n_zeros++;
    return (int64_t)nanos << 3 | n_zeros;
}

static bool put_timestamps(const Stripe *stripe, Streams *streams, SkSlots *slots, GError **error) {
    int64_t start_of_1970 = -(int64_t)stripe->hours_west * SECONDS_PER_HOUR;
    for (size_t i = 0; i < slots->n_values; i++) {
        slots->first[i] += (slots->first[i] < start_of_1970 && slots->second[i] >= NANOS_PER_MILLI) - stripe->epoch;
        slots->second[i] = pack_nanos(slots->second[i]);
    }
    return sk_orc_stream_put_integers(&streams->first, slots, true, error) &&
           sk_orc_stream_put_integers(&streams->second, &(SkSlots){.n_values = slots->n_values, .first = slots->second},
                                      false, error);
}

static bool put_decimals(Streams *streams, SkSlots *slots, unsigned scale, GError **error) {
    SkBuffer *block = streams->first.block;
    if (!sk_buffer_reserve(block, slots->n_values * MOST_VARINT_BYTES, error))
        return false;
    char *out = block->data + block->length;
    for (size_t i = 0; i < slots->n_values; i++) {
        SkInt128 value = sk_slots_decimal(slots, i);
        SkUint128 stored = (SkUint128)value << 1 ^ (SkUint128)(value >> 127);
        for (; stored > UINT64_MAX; stored >>= 7)
            *out++ = (char)(stored | 0x80);
        out = sk_put_varint(out, stored);
    }
    block->length = out - block->data;
    SkSlots scales = {.n_values = slots->n_values, .shorts = (uint16_t *)slots->first};
    for (size_t i = 0; i < scales.n_values; i++)
        scales.shorts[i] = scale;
    return sk_orc_stream_settle(&streams->first, error) &&
           sk_orc_stream_put_integers(&streams->second, &scales, true, error);
}

static bool put_reals(SkOrcStream *stream, const SkSlots *slots, bool is_float, GError **error) {
    SkBuffer *block = stream->block;
    size_t length = slots->n_values * (is_float ? sizeof(float) : sizeof(double));
    if (!sk_buffer_reserve(block, length, error))
        return false;
    char *out = block->data + block->length;
    for (size_t i = 0; is_float && i < slots->n_values; i++)
        memcpy(out + i * sizeof(float), &(float){(float)((const double *)slots->first)[i]}, sizeof(float));
    if (!is_float)
        memcpy(out, slots->first, length);
    block->length += length;
    return sk_orc_stream_settle(stream, error);
}

/* Packs the values over their own array. */
static bool put_tiny_integers(SkOrcStream *stream, const SkSlots *slots, GError **error) {
    uint8_t *bytes = slots->shorts != NULL ? (uint8_t *)slots->shorts : (uint8_t *)slots->first;
    for (size_t i = 0; i < slots->n_values; i++)
        bytes[i] = sk_slots_value(slots, i);
    SkBuffer *block = stream->block;
    if (!sk_buffer_reserve(block, sk_orc_runs_room(slots->n_values, 1), error))
        return false;
    block->length = sk_orc_encode_bytes(bytes, slots->n_values, block->data + block->length) - block->data;
    return sk_orc_stream_settle(stream, error);
}

static bool put_booleans(SkOrcStream *stream, const SkSlots *slots, GError **error) {
    return sk_orc_stream_put_bits(stream, sk_slots_pack_booleans(slots), slots->n_values, error);
}

static bool put_strings(Streams *streams, const SkSlots *slots, GError **error) {
    if (slots->spans == NULL)
        return sk_orc_stream_put_integers(&streams->first, slots, false, error);
    for (size_t i = 0; i < slots->n_spans; i++)
        if (!sk_orc_stream_put_bytes(&streams->first, slots->spans[i], error))
            return false;
    return sk_orc_stream_put_integers(&streams->second, slots, false, error);
}

/* Spoils @slots. */
static bool put_values(const Stripe *stripe, const SkType *type, Streams *streams, SkSlots *slots, GError **error) {
    switch (type->kind) {
    case SK_BOOLEAN:
        return put_booleans(&streams->first, slots, error);
    case SK_TINYINT:
        return put_tiny_integers(&streams->first, slots, error);
    case SK_FLOAT:
    case SK_DOUBLE:
        return put_reals(&streams->first, slots, type->kind == SK_FLOAT, error);
    case SK_DECIMAL:
        return put_decimals(streams, slots, type->scale, error);
    case SK_STRING ... SK_BINARY:
        return put_strings(streams, slots, error);
    case SK_TIMESTAMP:
        return put_timestamps(stripe, streams, slots, error);
    case SK_STRUCT:
        return true;
    default:
        return sk_orc_stream_put_integers(&streams->first, slots, type->layout != SK_LAYOUT_LIST, error);
    }
}

static SkOrcStream new_stream(const Stripe *stripe, unsigned buffer) {
    return sk_orc_stream_new(stripe->options, stripe->scratch, buffer, stripe->data.rope.arena);
}

static Streams open_streams(const Stripe *stripe, const SkColumnCursor *cursor, SkOrc__Encoding *encoding) {
    Streams streams = {new_stream(stripe, 0),
                       new_stream(stripe, 1),
                       new_stream(stripe, 2),
                       cursor->n_values < cursor->n_slots ? BITS : NOTHING,
                       RUNS,
                       NOTHING,
                       SK_ORC_DATA,
                       SK_ORC_SECONDARY};
    const SkType *type = cursor->field->type;
    SK_ORC_SET(encoding, kind, SK_ORC_DIRECT_V2);
    if (cursor->entries != NULL) {
        encoding->kind = SK_ORC_DICTIONARY_V2;
        SK_ORC_SET(encoding, dictionary_size, cursor->n_entries);
    } else if (type->layout == SK_LAYOUT_STRING) {
        streams.first_content = RAW_BYTES;
        streams.second_content = RUNS;
        streams.second_kind = SK_ORC_LENGTH;
    } else if (type->layout == SK_LAYOUT_I128) {
        streams.first_content = type->kind == SK_DECIMAL ? RAW_BYTES : RUNS;
        streams.second_content = RUNS;
    } else if (type->layout == SK_LAYOUT_LIST) {
        streams.first_kind = SK_ORC_LENGTH;
    } else if (type->layout != SK_LAYOUT_I64 || type->kind == SK_TINYINT) {
        encoding->kind = SK_ORC_DIRECT;
        streams.first_content = type->kind == SK_STRUCT         ? NOTHING
                                : type->kind == SK_BOOLEAN      ? BITS
                                : type->layout == SK_LAYOUT_F64 ? RAW_BYTES
                                                                : RUNS;
    }
    return streams;
}

static uint64_t *put_position(const SkOrcStream *stream, Content content, uint64_t *out) {
    if (content != NOTHING)
        out = sk_orc_stream_position(stream, out);
    if (content == RUNS || content == BITS)
        *out++ = 0;
    if (content == BITS)
        *out++ = stream->n_loose_bits;
    return out;
}

static bool add_stream(Area *area, SkOrcStream *stream, unsigned id, unsigned kind, GError **error) {
    if (!sk_orc_stream_finish(stream, error))
        return false;
    SkOrc__Stream *described = &area->streams[area->n_streams++];
    sk_orc__stream__init(described);
    SK_ORC_SET(described, kind, kind);
    SK_ORC_SET(described, column, id);
    SK_ORC_SET(described, length, stream->rope.length);
    sk_rope_join(&area->rope, &stream->rope);
    return true;
}

static bool add_index(Stripe *stripe, const ProtobufCMessage *message, unsigned id, unsigned kind, GError **error) {
    SkOrcStream stream = new_stream(stripe, 0);
    return stripe->options->index_rows == 0 || (sk_orc_stream_put_message(&stream, message, error) &&
                                                add_stream(&stripe->indexes, &stream, id, kind, error));
}

static bool add_dictionary(Stripe *stripe, const SkColumnCursor *cursor, GError **error) {
    SkOrcStream bytes = new_stream(stripe, 0), lengths = new_stream(stripe, 1);
    SkSlots slots = {.n_values = cursor->n_entries};
    if ((slots.first = sk_arena_alloc(stripe->field_arena, slots.n_values, sizeof(int64_t), error)) == NULL)
        return false;
    for (size_t i = 0; i < cursor->n_entries; i++) {
        const SkString *entry = &cursor->entries[i];
        slots.first[i] = entry->length;
        if (!sk_orc_stream_put_bytes(&bytes, (SkByteSpan){sk_string_data(entry), entry->length}, error))
            return false;
    }
    return sk_orc_stream_put_integers(&lengths, &slots, false, error) &&
           add_stream(&stripe->data, &lengths, cursor->field->id, SK_ORC_LENGTH, error) &&
           add_stream(&stripe->data, &bytes, cursor->field->id, SK_ORC_DICTIONARY_DATA, error);
}

static bool close_streams(Stripe *stripe, const SkColumnCursor *cursor, Streams *streams, GError **error) {
    Area *data = &stripe->data;
    unsigned id = cursor->field->id;
    return (streams->present_content == NOTHING || add_stream(data, &streams->present, id, SK_ORC_PRESENT, error)) &&
           (streams->first_content == NOTHING || add_stream(data, &streams->first, id, streams->first_kind, error)) &&
           (streams->second_content == NOTHING ||
            add_stream(data, &streams->second, id, streams->second_kind, error)) &&
           (cursor->entries == NULL || add_dictionary(stripe, cursor, error));
}

static SkOrc__RowIndexEntry *new_index_entry(const Stripe *stripe, GError **error) {
    SkOrc__RowIndexEntry *entry =
        sk_arena_alloc(stripe->field_arena, 1, sizeof *entry + (size_t)MOST_POSITIONS * sizeof(uint64_t), error);
    if (entry != NULL) {
        sk_orc__row_index_entry__init(entry);
        entry->positions = (uint64_t *)(entry + 1);
    }
    return entry;
}

/* Encodes a row group's @n_slots, and fills in @statistics, which start as zeros. @bloom may be NULL. */
static SkOrc__RowIndexEntry *put_row_group(const Stripe *stripe, Streams *streams, size_t n_slots,
                                           SkOrc__BloomFilter *bloom, SkSlotStatistics *statistics, GError **error) {
    SkColumnCursor *cursor = &stripe->scratch->cursor;
    const SkType *type = cursor->field->type;
    SkOrc__RowIndexEntry *entry = new_index_entry(stripe, error);
    if (entry == NULL)
        return NULL;
    uint64_t *end = put_position(&streams->present, streams->present_content, entry->positions);
    end = put_position(&streams->first, streams->first_content, end);
    entry->n_positions = put_position(&streams->second, streams->second_content, end) - entry->positions;
    for (SkSlots slots; n_slots > 0; n_slots -= slots.n_slots) {
        if (!sk_column_cursor_read(cursor, MIN(n_slots, MOST_READ_SLOTS), &slots, error))
            return NULL;
        SkSlotStatistics more = sk_slot_statistics(cursor, &slots);
        sk_slot_statistics_merge(statistics, &more, type);
        if (bloom != NULL)
            sk_orc_bloom_add(bloom, cursor, &slots);
        if ((streams->present_content != NOTHING &&
             !sk_orc_stream_put_bits(&streams->present, slots.present, slots.n_slots, error)) ||
            !put_values(stripe, type, streams, &slots, error))
            return NULL;
    }
    SkSlotStatistics kept = *statistics;
    bool ok = sk_orc_stream_end_row_group(&streams->first, error) &&
              sk_orc_stream_end_row_group(&streams->second, error) &&
              sk_slot_statistics_keep(&kept, type, SK_ORC_MOST_BOUND_BYTES, stripe->field_arena, error) &&
              (entry->statistics = sk_orc_describe_statistics(&kept, type, stripe->field_arena, error)) != NULL;
    return ok ? entry : NULL;
}

/* Both arrays have a count of slots for each row group. @child_counts is NULL unless the field has children. */
static bool put_field(Stripe *stripe, const SkWrittenField *field, const size_t *counts, size_t *child_counts,
                      GError **error) {
    SkColumnCursor *cursor = &stripe->scratch->cursor;
    SkArena *arena = stripe->field_arena;
    sk_arena_reset(arena);
    SkOrc__RowIndex index = SK_ORC__ROW_INDEX__INIT;
    SkOrc__BloomFilterIndex blooms = SK_ORC__BLOOM_FILTER_INDEX__INIT;
    if (!sk_column_cursor_open(cursor, field, stripe->segments, error) ||
        (index.entries = sk_arena_alloc(arena, stripe->n_groups, sizeof(void *), error)) == NULL ||
        (blooms.filters = sk_arena_alloc(arena, stripe->n_groups, sizeof(void *), error)) == NULL)
        return false;
    Streams streams = open_streams(stripe, cursor, &stripe->encodings[field->id]);
    SkSlotStatistics *total = &((SkOrcStripeDetails *)stripe->summary->details)->statistics[field->id];
    for (size_t group = 0; group < stripe->n_groups; group++) {
        SkOrc__BloomFilter *bloom = NULL;
        size_t most_distinct = cursor->entries != NULL ? MIN(counts[group], cursor->n_entries) : counts[group];
        if (field->bloom_rate > 0 && (bloom = blooms.filters[blooms.n_filters++] =
                                          sk_orc_bloom_new(most_distinct, field->bloom_rate, arena, error)) == NULL)
            return false;
        SkSlotStatistics statistics = {0};
        if ((index.entries[index.n_entries++] =
                 put_row_group(stripe, &streams, counts[group], bloom, &statistics, error)) == NULL)
            return false;
        sk_slot_statistics_merge(total, &statistics, field->type);
        if (child_counts != NULL)
            child_counts[group] = field->type->kind == SK_STRUCT ? statistics.n_values : (size_t)statistics.sum;
    }
    if (blooms.n_filters > 0)
        SK_ORC_SET(&stripe->encodings[field->id], bloom_version, BLOOM_OF_UTF8_AND_UTC);
    return sk_slot_statistics_keep(total, field->type, SK_ORC_MOST_BOUND_BYTES, stripe->summary->arena, error) &&
           close_streams(stripe, cursor, &streams, error) &&
           add_index(stripe, &index.base, field->id, SK_ORC_ROW_INDEX, error) &&
           (blooms.n_filters == 0 || add_index(stripe, &blooms.base, field->id, SK_ORC_BLOOM_FILTER_UTF8, error));
}

static bool put_children(Stripe *stripe, const SkWrittenField *parent, const size_t *counts, GError **error) {
    const SkWrittenField *fields = stripe->options->fields;
    for (const SkWrittenField *field = parent + 1; field < &fields[parent->end]; field = &fields[field->end]) {
        size_t *child_counts = NULL;
        if ((field->n_children > 0 &&
             (child_counts = sk_arena_alloc(stripe->arena, stripe->n_groups, sizeof(size_t), error)) == NULL) ||
            !put_field(stripe, field, counts, child_counts, error) ||
            (child_counts != NULL && !put_children(stripe, field, child_counts, error)))
            return false;
    }
    return true;
}

static bool put_root(Stripe *stripe, size_t group_rows, GError **error) {
    uint64_t n_rows = stripe->summary->n_rows;
    size_t *counts = sk_arena_alloc(stripe->arena, stripe->n_groups, sizeof *counts + sizeof(void *), error);
    if (counts == NULL)
        return false;
    SkOrc__RowIndex index = SK_ORC__ROW_INDEX__INIT;
    index.entries = (SkOrc__RowIndexEntry **)(counts + stripe->n_groups);
    for (size_t group = 0; group < stripe->n_groups; group++) {
        counts[group] = MIN(n_rows - group * group_rows, group_rows);
        SkOrc__RowIndexEntry *entry = index.entries[index.n_entries++] = new_index_entry(stripe, error);
        if (entry == NULL || (entry->statistics = sk_orc_describe_statistics(&(SkSlotStatistics){counts[group]}, NULL,
                                                                             stripe->field_arena, error)) == NULL)
            return false;
    }
    ((SkOrcStripeDetails *)stripe->summary->details)->statistics[0].n_values = n_rows;
    SK_ORC_SET(&stripe->encodings[0], kind, SK_ORC_DIRECT);
    return add_index(stripe, &index.base, 0, SK_ORC_ROW_INDEX, error) &&
           put_children(stripe, stripe->options->fields, counts, error);
}

static bool put_footer(const Stripe *stripe, const char *zone, SkOrcStream *out, GError **error) {
    SkOrc__StripeFooter footer = SK_ORC__STRIPE_FOOTER__INIT;
    unsigned n_fields = stripe->options->n_fields;
    if ((footer.encodings =
             sk_arena_alloc(stripe->arena, n_fields, (1 + MOST_FIELD_STREAMS) * sizeof(void *), error)) == NULL)
        return false;
    footer.streams = (SkOrc__Stream **)(footer.encodings + n_fields);
    for (unsigned id = 0; id < n_fields; id++)
        footer.encodings[footer.n_encodings++] = &stripe->encodings[id];
    for (size_t i = 0; i < stripe->indexes.n_streams; i++)
        footer.streams[footer.n_streams++] = &stripe->indexes.streams[i];
    for (size_t i = 0; i < stripe->data.n_streams; i++)
        footer.streams[footer.n_streams++] = &stripe->data.streams[i];
    g_autofree char *western = g_strdup_printf("Etc/GMT+%d", stripe->hours_west); /* the sign is POSIX's */
    SK_ORC_SET(&footer, zone, sk_orc_text(stripe->hours_west > 0 ? western : zone));
    return sk_orc_stream_put_message(out, &footer.base, error) && sk_orc_stream_finish(out, error);
}

bool sk_orc_encode_stripe(const SkWriteOptions *options, SkSegment *segments, SkEncoderScratch *scratch, SkRope *body,
                          SkGroupSummary *summary, GError **error) {
    g_autoptr(SkArena) arena = sk_arena_new(options->request->account);
    g_autoptr(SkArena) field_arena = sk_arena_new(options->request->account);
    size_t n_fields = options->n_fields, group_rows = options->index_rows > 0 ? options->index_rows : summary->n_rows;
    SkOrcCalendar calendar;
    const char *zone;
    Stripe stripe = {options,
                     segments,
                     scratch,
                     summary,
                     arena,
                     field_arena,
                     (summary->n_rows - 1) / group_rows + 1,
                     sk_orc_write_clock(&calendar, &zone).epoch,
                     .indexes = {{body->arena}},
                     .data = {{body->arena}}};
    SkOrcStripeDetails *details = summary->details =
        sk_arena_alloc0(summary->arena, 1, sizeof *details + n_fields * sizeof(SkSlotStatistics), error);
    if (details == NULL ||
        (stripe.encodings = sk_arena_alloc(arena, n_fields, sizeof(SkOrc__Encoding), error)) == NULL ||
        (stripe.indexes.streams = sk_arena_alloc(arena, n_fields, MOST_FIELD_STREAMS * sizeof(SkOrc__Stream), error)) ==
            NULL)
        return false;
    stripe.data.streams = stripe.indexes.streams + 2 * n_fields;
    for (size_t id = 0; id < n_fields; id++)
        sk_orc__encoding__init(&stripe.encodings[id]);
    if (!choose_zone(&stripe, error) || !put_root(&stripe, group_rows, error))
        return false;
    SkOrcStream footer = new_stream(&stripe, 0);
    if (!put_footer(&stripe, zone, &footer, error))
        return false;
    details->index_length = stripe.indexes.rope.length;
    details->data_length = stripe.data.rope.length;
    details->footer_length = footer.rope.length;
    sk_rope_join(body, &stripe.indexes.rope);
    sk_rope_join(body, &stripe.data.rope);
    sk_rope_join(body, &footer.rope);
    return true;
}
