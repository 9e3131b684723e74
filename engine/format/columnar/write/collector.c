#include "engine/format/columnar/write/collector.h"

#include "engine/format/columnar/write/dictionary.h"
#include "engine/format/columnar/write/lookup.h"
#include "engine/format/columnar/write/repeats.h"
#include "engine/types/datetime.h"

#define WORD_SLOTS 64
#define N_WORDS (SK_BATCH_ROWS / WORD_SLOTS)
/* In place of the code of a vector's entry, beside SK_NO_CODE for one not yet seen. */
#define NULL_CODE (UINT32_C(1) << 30)
/* The same two among bytes. */
#define NULL_BYTE 254
#define UNKNOWN_BYTE 255
#define MOST_RECODED_ENTRIES ((size_t)1 << 18)
/* A dictionary is first judged at this many values or bytes, or at few values if the last one failed. */
#define TRIAL_VALUES 16384
#define RETRIAL_VALUES 1024
#define TRIAL_BYTES ((size_t)1 << 20)
/* What a slot within a nested column counts for, beside its value: Parquet gives it two levels. */
#define NESTED_SLOT_BYTES 2

/* Of a string field in the open segment. */
typedef struct {
    SkDictionaryBuilder builder;
    size_t n_values;
    bool has_given_up, was_unique;

    /* The codes of a vector's entries, which are kept from batch to batch if it has a dictionary_id. */
    uint32_t *known;
    size_t n_known, known_capacity;
    uint64_t dictionary_id;
} Coder;

struct SkCollector {
    const SkWriteOptions *options;
    size_t trial_bytes;
    SkSegment *segment;
    SkArena *scratch;
    Coder *coders; /* by field */

    /* For one block. */
    uint64_t present[N_WORDS];
    uint32_t codes[SK_BATCH_ROWS];
    uint8_t bytes[SK_BATCH_ROWS + SK_SLACK];
    int64_t first[SK_BATCH_ROWS], second[SK_BATCH_ROWS];
    union {
        SkInt128 wide[SK_BATCH_ROWS];
        SkString padded[SK_BATCH_ROWS];
    };
};

/* Up to SK_BATCH_ROWS entries of a vector. No list stands for 0, 1, 2, ... */
typedef struct {
    const SkVector *vector;
    const uint32_t *listed;
    size_t count;
} Entries;

SK_INLINE uint32_t entry_at(Entries in, size_t i) { return in.listed != NULL ? in.listed[i] : i; }

SkCollector *sk_collector_new(const SkWriteOptions *options, size_t dictionary_bytes, GError **error) {
    SkAccount *account = options->request->account;
    SkCollector *collector = sk_alloc(account, 1, sizeof(SkCollector) + options->n_fields * sizeof(Coder), error);
    if (collector == NULL)
        return NULL;
    collector->options = options;
    collector->trial_bytes = MIN(dictionary_bytes / options->n_fields, TRIAL_BYTES);
    collector->segment = NULL;
    collector->scratch = sk_arena_new(account);
    collector->coders = (Coder *)(collector + 1);
    for (unsigned i = 0; i < options->n_fields; i++)
        collector->coders[i] = (Coder){{account}};
    return collector;
}

void sk_collector_free(SkCollector *collector) {
    for (unsigned i = 0; i < collector->options->n_fields; i++) {
        sk_dictionary_builder_clear(&collector->coders[i].builder);
        sk_free(collector->coders[i].known);
    }
    if (collector->segment != NULL)
        sk_arena_free(collector->segment->arena);
    sk_arena_free(collector->scratch);
    sk_free(collector);
}

static SkSlotBlock *add_block(SkCollector *collector, const SkWrittenField *field, size_t n_slots, size_t n_values,
                              GError **error) {
    SkSegment *segment = collector->segment;
    size_t bitmap_bytes = n_values > 0 && n_values < n_slots ? sk_validity_words(n_slots) * sizeof(uint64_t) : 0;
    SkSlotBlock *block = sk_arena_alloc(segment->arena, 1, sizeof(SkSlotBlock) + bitmap_bytes, error);
    if (block == NULL)
        return NULL;
    *block = (SkSlotBlock){.n_slots = n_slots, .n_values = n_values};
    if (bitmap_bytes > 0)
        block->present = memcpy(block + 1, collector->present, bitmap_bytes);
    SkSegmentField *blocks = &segment->fields[field->id];
    *(blocks->first == NULL ? &blocks->first : &blocks->last->next) = block;
    blocks->last = block;
    blocks->n_slots += n_slots;
    blocks->n_values += n_values;
    segment->size.n_bytes += bitmap_bytes + (field->parent != 0 ? n_slots * NESTED_SLOT_BYTES : 0);
    return block;
}

/* Fills the collector's bitmap, and gives the entries that are not NULL, which may be listed in @room. */
static Entries drop_nulls(SkCollector *collector, Entries in, uint32_t *room) {
    if (!sk_vector_may_have_nulls(in.vector))
        return in;
    const uint64_t *validity = in.vector->validity;
    size_t count = 0;
    for (size_t start = 0; start < in.count; start += WORD_SLOTS) {
        uint64_t word = 0;
        for (size_t i = 0, end = MIN(in.count - start, WORD_SLOTS); i < end; i++) {
            uint32_t entry = entry_at(in, start + i);
            uint64_t bit = validity[entry / 64] >> (entry % 64) & 1;
            word |= bit << i;
            room[count] = entry;
            count += bit;
        }
        collector->present[start / WORD_SLOTS] = word;
    }
    return count == in.count ? in : (Entries){in.vector, room, count};
}

static bool store(SkCollector *collector, const int64_t *values, size_t count, SkNarrowed *out, GError **error) {
    if (!sk_narrow(values, count, collector->segment->arena, out, error))
        return false;
    collector->segment->size.n_bytes += count * sk_narrowed_width(out);
    return true;
}

static const int64_t *gather_words(SkCollector *collector, Entries in) {
    const int64_t *words = in.vector->i64;
    if (in.listed == NULL)
        return words;
    for (size_t i = 0; i < in.count; i++)
        collector->first[i] = words[in.listed[i]];
    return collector->first;
}

static bool store_dates(SkCollector *collector, Entries in, SkSlotBlock *block, GError **error) {
    const SkFileClock *clock = &collector->options->clock;
    const int64_t *days = gather_words(collector, in);
    if (!sk_clock_keeps(clock, SK_DATE, INT32_MIN, INT32_MAX)) {
        days = memmove(collector->first, days, in.count * sizeof *days);
        sk_clock_to_stored(clock, &(SkVector){in.vector->type, .n_entries = in.count, .i64 = collector->first});
    }
    return store(collector, days, in.count, &block->first, error);
}

static bool store_timestamps(SkCollector *collector, Entries in, SkSlotBlock *block, GError **error) {
    SkInt128 *moments = collector->wide;
    for (size_t i = 0; i < in.count; i++)
        moments[i] = in.vector->i128[entry_at(in, i)];
    sk_clock_to_stored(&collector->options->clock,
                       &(SkVector){in.vector->type, .n_entries = in.count, .i128 = moments});
    for (size_t i = 0; i < in.count; i++) {
        int64_t nanos = (int64_t)moments[i];
        int64_t seconds =
            nanos == moments[i] ? sk_floor_div(nanos, SK_NANOS_PER_SECOND) : sk_timestamp_seconds(moments[i]);
        collector->first[i] = seconds;
        collector->second[i] = (int64_t)((uint64_t)nanos - (uint64_t)seconds * SK_NANOS_PER_SECOND);
    }
    return store(collector, collector->first, in.count, &block->first, error) &&
           store(collector, collector->second, in.count, &block->second, error);
}

static bool store_decimals(SkCollector *collector, Entries in, SkSlotBlock *block, GError **error) {
    for (size_t i = 0; i < in.count; i++) {
        SkInt128 digits = in.vector->i128[entry_at(in, i)];
        collector->first[i] = (int64_t)digits;
        collector->second[i] = (int64_t)(digits >> 64);
    }
    return store(collector, collector->first, in.count, &block->first, error) &&
           (in.vector->type->precision <= SK_SHORT_DECIMAL_PRECISION ||
            store(collector, collector->second, in.count, &block->second, error));
}

static bool is_coding(const SkCollector *collector, const SkWrittenField *field) {
    const SkWriteOptions *options = collector->options;
    return (field->type->kind == SK_BINARY ? options->codes_binaries : options->codes_strings) &&
           !collector->coders[field->id].has_given_up;
}

static bool is_padded(const SkCollector *collector, const SkWrittenField *field) {
    return field->type->kind == SK_CHAR && collector->options->pads_chars;
}

/* Hands the entries to the segment. */
static bool close_dictionary(SkCollector *collector, unsigned id, GError **error) {
    Coder *coder = &collector->coders[id];
    size_t count = coder->builder.count;
    if (count == 0)
        return true;
    SkString *entries = sk_arena_alloc(collector->segment->arena, count, sizeof(SkString), error);
    if (entries == NULL)
        return false;
    collector->segment->fields[id].entries = memcpy(entries, coder->builder.entries, count * sizeof(SkString));
    collector->segment->fields[id].n_entries = count;
    if (coder->has_given_up || coder->n_values >= RETRIAL_VALUES)
        coder->was_unique = sk_values_look_unique(coder->n_values, count);
    collector->segment->size.n_bytes += coder->builder.n_bytes;
    sk_dictionary_builder_clear(&coder->builder);
    return true;
}

/* After @count more values have been given codes. */
static bool judge_dictionary(SkCollector *collector, unsigned id, size_t count, GError **error) {
    Coder *coder = &collector->coders[id];
    collector->segment->fields[id].n_coded = coder->n_values += count;
    const SkDictionaryBuilder *builder = &coder->builder;
    bool is_due = coder->n_values >= (coder->was_unique ? RETRIAL_VALUES : TRIAL_VALUES) ||
                  builder->n_bytes + sk_dictionary_builder_held(builder) >= collector->trial_bytes;
    coder->has_given_up = is_due && sk_values_look_unique(coder->n_values, builder->count);
    return !coder->has_given_up || close_dictionary(collector, id, error);
}

/* Takes the block's codes from the collector's. */
SK_VECTORISED static bool store_codes(SkCollector *collector, unsigned id, SkSlotBlock *block, GError **error) {
    const uint32_t *restrict codes = collector->codes;
    size_t count = block->n_values;
    uint32_t least = UINT32_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, codes[i]);
        greatest = MAX(greatest, codes[i]);
    }
    block->is_coded = true;
    block->first = (SkNarrowed){least, greatest};
    unsigned width = sk_narrowed_width(&block->first);
    void *restrict distances = sk_arena_alloc(collector->segment->arena, count, width, error);
    if ((block->first.distances = distances) == NULL)
        return false;
    for (size_t i = 0; width == 1 && i < count; i++)
        ((uint8_t *)distances)[i] = codes[i] - least;
    for (size_t i = 0; width == 2 && i < count; i++)
        ((uint16_t *)distances)[i] = codes[i] - least;
    for (size_t i = 0; width == 4 && i < count; i++)
        ((uint32_t *)distances)[i] = codes[i] - least;
    collector->segment->size.n_bytes += count * width;
    return judge_dictionary(collector, id, count, error);
}

/* Gives the same values at their full length, in @padded. */
static bool pad_chars(SkCollector *collector, Entries *in, SkVector *padded, GError **error) {
    *padded = (SkVector){in->vector->type, .n_entries = in->count, .strings = collector->padded};
    sk_arena_reset(collector->scratch);
    for (size_t i = 0; i < in->count; i++) {
        const SkString *value = &in->vector->strings[entry_at(*in, i)];
        const char *text = sk_string_data(value);
        size_t n_characters = 0;
        for (size_t at = 0; at < value->length; at++)
            n_characters += (text[at] & 0xc0) != 0x80;
        size_t n_spaces = padded->type->precision - MIN(n_characters, padded->type->precision);
        char *bytes = sk_arena_bytes(collector->scratch, value->length + n_spaces, error);
        if (bytes == NULL)
            return false;
        memset(mempcpy(bytes, text, value->length), ' ', n_spaces);
        padded->strings[i] = sk_string(bytes, value->length + n_spaces);
    }
    *in = (Entries){padded, NULL, in->count};
    return true;
}

static bool store_strings(SkCollector *collector, const SkWrittenField *field, Entries in, SkSlotBlock *block,
                          GError **error) {
    SkSegment *segment = collector->segment;
    SkVector padded;
    if (is_padded(collector, field) && !pad_chars(collector, &in, &padded, error))
        return false;
    const SkString *strings = in.vector->strings;
    if (!is_coding(collector, field)) {
        if (!sk_slot_block_set_strings(block, strings, in.listed, collector->options->length_bytes, segment->arena,
                                       error))
            return false;
        segment->fields[field->id].uncoded_bytes += block->n_bytes;
        segment->size.n_bytes += block->n_bytes + in.count * sk_narrowed_width(&block->first);
        return true;
    }
    SkDictionaryBuilder *builder = &collector->coders[field->id].builder;
    if (!sk_dictionary_builder_spread(builder, collector->coders[field->id].n_values, error))
        return false;
    for (size_t i = 0; i < in.count; i++)
        if ((collector->codes[i] =
                 sk_dictionary_builder_code(builder, &strings[entry_at(in, i)], segment->arena, error)) == SK_NO_CODE)
            return false;
    return store_codes(collector, field->id, block, error);
}

static size_t count_entries(const SkVector *vector) { return sk_vector_is_constant(vector) ? 1 : vector->n_entries; }

/* Whether to look up each entry once, rather than each row. */
static bool can_recode(const SkCollector *collector, const SkWrittenField *field, Entries in) {
    size_t most_entries = in.vector->dictionary_id != 0 ? MOST_RECODED_ENTRIES : in.count;
    return field->type->layout == SK_LAYOUT_STRING && in.vector->codes != NULL && is_coding(collector, field) &&
           !is_padded(collector, field) && count_entries(in.vector) <= most_entries;
}

static bool prepare_known(Coder *coder, const SkVector *vector, GError **error) {
    size_t count = count_entries(vector);
    if (vector->dictionary_id == 0 || vector->dictionary_id != coder->dictionary_id)
        coder->n_known = 0;
    coder->dictionary_id = vector->dictionary_id;
    if (coder->n_known >= count)
        return true;
    if (!sk_grow(coder->builder.account, &coder->known, &coder->known_capacity, count, sizeof(uint32_t), error))
        return false;
    memset(coder->known + coder->n_known, 0xff, (count - coder->n_known) * sizeof(uint32_t));
    coder->n_known = count;
    return true;
}

static bool learn_entries(Coder *coder, Entries in, SkArena *arena, GError **error) {
    for (size_t i = 0; i < in.count; i++) {
        uint32_t entry = in.listed[i], *code = &coder->known[entry];
        if (*code != SK_NO_CODE)
            continue;
        *code = sk_entry_is_null(in.vector, entry)
                    ? NULL_CODE
                    : sk_dictionary_builder_code(&coder->builder, &in.vector->strings[entry], arena, error);
        if (*code == SK_NO_CODE)
            return false;
    }
    return true;
}

/* Writes the codes of up to a word of entries to @out, and gives their bits together. A cube's dimensions have long
 * runs, most of all of NULL, so a word often has just one entry. */
SK_INLINE uint32_t look_up(const uint32_t *restrict known, const uint32_t *restrict entries, size_t count,
                           uint32_t *restrict out, bool *is_run) {
    uint32_t differing = 0, any = 0;
    for (size_t i = 0; i < count; i++)
        differing |= entries[i] ^ entries[0];
    if ((*is_run = differing == 0)) {
        any = known[entries[0]];
        for (size_t i = 0; i < count; i++)
            out[i] = any;
        return any;
    }
    for (size_t i = 0; i < count; i++)
        any |= out[i] = known[entries[i]];
    return any;
}

/* Moves the codes that are not NULL to the front, and gives a bit for each. */
SK_INLINE uint64_t drop_null_codes(uint32_t *codes, size_t count) {
    uint64_t word = 0;
    for (size_t i = 0, n_kept = 0; i < count; i++) {
        uint64_t bit = codes[i] != NULL_CODE;
        codes[n_kept] = codes[i];
        n_kept += bit;
        word |= bit << i;
    }
    return word;
}

SK_VECTORISED static bool recode_words(SkCollector *collector, const SkWrittenField *field, Entries in,
                                       GError **error) {
    Coder *coder = &collector->coders[field->id];
    size_t n_values = 0;
    for (size_t start = 0; start < in.count;) {
        size_t count = MIN(in.count - start, WORD_SLOTS);
        uint32_t *out = collector->codes + n_values;
        bool is_run;
        uint32_t any = count == WORD_SLOTS ? look_up(coder->known, in.listed + start, WORD_SLOTS, out, &is_run)
                                           : look_up(coder->known, in.listed + start, count, out, &is_run);
        if (any == SK_NO_CODE) {
            if (!learn_entries(coder, (Entries){in.vector, in.listed + start, count}, collector->segment->arena, error))
                return false;
            continue;
        }
        uint64_t word = any < NULL_CODE ? UINT64_MAX >> (WORD_SLOTS - count) : is_run ? 0 : drop_null_codes(out, count);
        collector->present[start / WORD_SLOTS] = word;
        n_values += __builtin_popcountll(word);
        start += count;
    }
    SkSlotBlock *block = add_block(collector, field, in.count, n_values, error);
    return block != NULL && (n_values == 0 || store_codes(collector, field->id, block, error));
}

typedef struct {
    uint8_t least, greatest;
} ByteBounds;

SK_INLINE ByteBounds find_byte_bounds(const uint8_t *bytes, size_t count) {
    uint8_t least = UINT8_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, bytes[i]);
        greatest = MAX(greatest, bytes[i]);
    }
    return (ByteBounds){least, greatest};
}

/* Sets the collector's bytes to what @table has for the entries. */
SK_VECTORISED static ByteBounds look_up_bytes(SkCollector *collector, const uint8_t *table, Entries in) {
    uint8_t *restrict bytes = collector->bytes;
    for (size_t i = 0; i < in.count; i++)
        bytes[i] = in.listed[i];
    sk_look_up_bytes(table, find_byte_bounds(bytes, in.count).greatest + 1, bytes, in.count, bytes);
    return find_byte_bounds(bytes, in.count);
}

/* Fills the collector's bitmap, moves its bytes that are not NULL to the front, and counts them. */
SK_INLINE size_t drop_null_bytes(SkCollector *collector, size_t count) {
    uint8_t *bytes = collector->bytes, flags[SK_BATCH_ROWS], word_bytes[WORD_SLOTS];
    size_t n_words = sk_validity_words(count), n_kept = 0;
    memset(bytes + count, NULL_BYTE, n_words * WORD_SLOTS - count);
    for (size_t i = 0; i < n_words * WORD_SLOTS; i++)
        flags[i] = bytes[i] != NULL_BYTE;
    for (size_t start = 0; start < count; start += WORD_SLOTS) {
        uint64_t word = 0;
        for (size_t i = 0; i < WORD_SLOTS; i += 8)
            word |= (uint64_t)sk_gather_flags(flags + start + i) << i;
        collector->present[start / WORD_SLOTS] = word;
        if (word == UINT64_MAX) {
            memcpy(bytes + n_kept, memcpy(word_bytes, bytes + start, WORD_SLOTS), WORD_SLOTS);
            n_kept += WORD_SLOTS;
            continue;
        }
        for (; word != 0; word &= word - 1)
            bytes[n_kept++] = bytes[start + __builtin_ctzll(word)];
    }
    return n_kept;
}

/* Adds a block of the collector's @count bytes, which have @bounds and count from @base. */
SK_VECTORISED static SkSlotBlock *store_bytes(SkCollector *collector, const SkWrittenField *field, size_t count,
                                              ByteBounds bounds, int64_t base, GError **error) {
    size_t n_values = bounds.least == NULL_BYTE      ? 0
                      : bounds.greatest == NULL_BYTE ? drop_null_bytes(collector, count)
                                                     : count;
    SkSlotBlock *block = add_block(collector, field, count, n_values, error);
    if (block == NULL || n_values == 0)
        return block;
    if (n_values < count)
        bounds = find_byte_bounds(collector->bytes, n_values);
    block->first = (SkNarrowed){base + bounds.least, base + bounds.greatest};
    if (bounds.least == bounds.greatest)
        return block;
    uint8_t *restrict distances = (uint8_t *)sk_arena_bytes(collector->segment->arena, n_values, error);
    if ((block->first.distances = distances) == NULL)
        return NULL;
    for (size_t i = 0; i < n_values; i++)
        distances[i] = collector->bytes[i] - bounds.least;
    collector->segment->size.n_bytes += n_values;
    return block;
}

static bool has_few_entries(Entries in) {
    return in.vector->codes != NULL && count_entries(in.vector) <= SK_BYTE_TABLE_SIZE;
}

/* As bytes, for as long as the entries and their codes fit in those. */
static bool recode(SkCollector *collector, const SkWrittenField *field, Entries in, GError **error) {
    Coder *coder = &collector->coders[field->id];
    if (!prepare_known(coder, in.vector, error))
        return false;
    while (has_few_entries(in) && coder->builder.count <= NULL_BYTE) {
        uint8_t table[SK_BYTE_TABLE_SIZE];
        for (size_t i = 0, count = count_entries(in.vector); i < count; i++)
            table[i] = coder->known[i] == NULL_CODE ? NULL_BYTE : coder->known[i];
        ByteBounds bounds = look_up_bytes(collector, table, in);
        if (bounds.greatest != UNKNOWN_BYTE) {
            SkSlotBlock *block = store_bytes(collector, field, in.count, bounds, 0, error);
            if (block != NULL)
                block->is_coded = block->n_values > 0;
            return block != NULL &&
                   (!block->is_coded || judge_dictionary(collector, field->id, block->n_values, error));
        }
        if (!learn_entries(coder, in, collector->segment->arena, error))
            return false;
    }
    return recode_words(collector, field, in, error);
}

/* For a vector of integers with few entries. False if they lie too far apart. */
static bool tabulate_integers(const SkVector *vector, uint8_t *table, int64_t *base) {
    size_t count = count_entries(vector);
    *base = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (!sk_entry_is_null(vector, i))
            *base = MIN(*base, vector->i64[i]);
    for (size_t i = 0; i < count; i++) {
        bool is_null = sk_entry_is_null(vector, i);
        if (!is_null && (uint64_t)vector->i64[i] - (uint64_t)*base >= NULL_BYTE)
            return false;
        table[i] = is_null ? NULL_BYTE : vector->i64[i] - *base;
    }
    return true;
}

static bool collect(SkCollector *collector, const SkWrittenField *field, Entries in, GError **error);

static bool collect_children(SkCollector *collector, const SkWrittenField *field, Entries in, GError **error) {
    const SkWrittenField *fields = collector->options->fields, *child = field + 1;
    for (unsigned i = 0; i < field->n_children; i++, child = &fields[child->end])
        if (!collect(collector, child, (Entries){&in.vector->children[i], in.listed, in.count}, error))
            return false;
    return true;
}

static bool store_lists(SkCollector *collector, const SkWrittenField *field, Entries in, SkSlotBlock *block,
                        GError **error) {
    for (size_t i = 0; i < in.count; i++)
        collector->first[i] = in.vector->ranges[entry_at(in, i)].length;
    if (!store(collector, collector->first, in.count, &block->first, error))
        return false;
    uint32_t listed[SK_BATCH_ROWS];
    Entries items = {in.vector, listed};
    for (size_t i = 0; i < in.count; i++) {
        SkRange range = in.vector->ranges[entry_at(in, i)];
        for (uint32_t item = 0; item < range.length; item++) {
            listed[items.count++] = range.offset + item;
            if (items.count < SK_BATCH_ROWS)
                continue;
            if (!collect_children(collector, field, items, error))
                return false;
            items.count = 0;
        }
    }
    return items.count == 0 || collect_children(collector, field, items, error);
}

static bool store_values(SkCollector *collector, const SkWrittenField *field, Entries in, SkSlotBlock *block,
                         GError **error) {
    switch (field->type->layout) {
    case SK_LAYOUT_BOOL:
        for (size_t i = 0; i < in.count; i++)
            collector->first[i] = in.vector->bools[entry_at(in, i)];
        return store(collector, collector->first, in.count, &block->first, error);
    case SK_LAYOUT_I128:
        return (field->type->kind == SK_DECIMAL ? store_decimals : store_timestamps)(collector, in, block, error);
    case SK_LAYOUT_STRING:
        return store_strings(collector, field, in, block, error);
    case SK_LAYOUT_LIST:
        return store_lists(collector, field, in, block, error);
    case SK_LAYOUT_STRUCT:
        return collect_children(collector, field, in, error);
    default:
        return field->type->kind == SK_DATE
                   ? store_dates(collector, in, block, error)
                   : store(collector, gather_words(collector, in), in.count, &block->first, error);
    }
}

static bool collect(SkCollector *collector, const SkWrittenField *field, Entries in, GError **error) {
    if (field->parent == 0 && sk_vector_is_constant(in.vector) && sk_entry_is_null(in.vector, 0))
        return add_block(collector, field, in.count, 0, error) != NULL;
    if (field->parent == 0 && can_recode(collector, field, in))
        return recode(collector, field, in, error);
    uint8_t table[SK_BYTE_TABLE_SIZE];
    int64_t base;
    if (field->parent == 0 && sk_type_is_integer(field->type) && has_few_entries(in) &&
        tabulate_integers(in.vector, table, &base))
        return store_bytes(collector, field, in.count, look_up_bytes(collector, table, in), base, error) != NULL;
    uint32_t room[SK_BATCH_ROWS];
    Entries values = drop_nulls(collector, in, room);
    /* Parquet has no way to say it. ORC has, but Arrow's reader aborts its process on meeting one. */
    if (field->is_key && values.count < in.count)
        return sk_fail(error, SK_ERROR_EXECUTION, "a map has a NULL key, which ORC and Parquet cannot store");
    SkSlotBlock *block = add_block(collector, field, in.count, values.count, error);
    return block != NULL && (values.count == 0 || store_values(collector, field, values, block, error));
}

static bool open_segment(SkCollector *collector, GError **error) {
    const SkWriteOptions *options = collector->options;
    g_autoptr(SkArena) arena = sk_arena_new(options->request->account);
    collector->segment =
        sk_arena_alloc0(arena, 1, sizeof(SkSegment) + options->n_fields * sizeof(SkSegmentField), error);
    if (collector->segment != NULL)
        collector->segment->arena = g_steal_pointer(&arena);
    return collector->segment != NULL;
}

bool sk_collector_append(SkCollector *collector, const SkBatch *batch, GError **error) {
    if (collector->segment == NULL && !open_segment(collector, error))
        return false;
    const SkWriteOptions *options = collector->options;
    const SkWrittenField *field = &options->fields[1];
    for (size_t i = 0; i < batch->n_columns; i++, field = &options->fields[field->end])
        if (!collect(collector, field, (Entries){&batch->columns[i], batch->columns[i].codes, batch->n_rows}, error))
            return sk_blame_field(options, field, error);
    collector->segment->size.n_rows += batch->n_rows;
    return true;
}

SkRowsSize sk_collector_size(const SkCollector *collector) {
    if (collector->segment == NULL)
        return (SkRowsSize){0};
    SkRowsSize size = collector->segment->size;
    size.held = collector->segment->arena->held;
    for (unsigned i = 0; i < collector->options->n_fields; i++) {
        size.n_bytes += collector->coders[i].builder.n_bytes;
        size.held += sk_dictionary_builder_held(&collector->coders[i].builder);
    }
    return size;
}

SkSegment *sk_collector_cut(SkCollector *collector, GError **error) {
    for (unsigned i = 0; i < collector->options->n_fields; i++) {
        Coder *coder = &collector->coders[i];
        if (!close_dictionary(collector, i, error))
            return NULL;
        coder->n_values = coder->n_known = 0;
        coder->has_given_up = false;
    }
    collector->segment->size = sk_collector_size(collector);
    return g_steal_pointer(&collector->segment);
}
