#include "engine/format/columnar/write/column.h"

#include "engine/format/columnar/write/dictionary.h"
#include "engine/format/columnar/write/lookup.h"

/* As Hive has it for ORC. */
#define MOST_DISTINCT_SHARE 0.8
/* Values this long stay in the dictionary, to spare a copy. */
#define HUGE_ENTRY_BYTES ((size_t)64 << 10)

void sk_column_cursor_clear(SkColumnCursor *cursor) {
    sk_arena_free(cursor->arena);
    sk_free(cursor->room);
    *cursor = (SkColumnCursor){cursor->options};
}

static SkAccount *account_of(const SkColumnCursor *cursor) { return cursor->options->request->account; }

/* The bytes of the coded strings, each as often as it is used. */
static uint64_t count_coded_bytes(const SkSegment *segments, unsigned id) {
    uint64_t n_bytes = 0;
    for (const SkSegment *segment = segments; segment != NULL; segment = segment->next) {
        const SkSegmentField *field = &segment->fields[id];
        for (const SkSlotBlock *block = field->first; block != NULL; block = block->next) {
            int64_t codes[SK_BATCH_ROWS];
            size_t count = block->is_coded ? block->n_values : 0;
            sk_widen(&block->first, 0, count, codes);
            for (size_t i = 0; i < count; i++)
                n_bytes += field->entries[codes[i]].length;
        }
    }
    return n_bytes;
}

static bool decode_blocks(SkSegment *segments, unsigned id, unsigned length_bytes, GError **error) {
    for (SkSegment *segment = segments; segment != NULL; segment = segment->next) {
        const SkSegmentField *field = &segment->fields[id];
        for (SkSlotBlock *block = field->first; block != NULL; block = block->next) {
            if (!block->is_coded)
                continue;
            int64_t codes[SK_BATCH_ROWS];
            uint32_t listed[SK_BATCH_ROWS];
            sk_widen(&block->first, 0, block->n_values, codes);
            for (size_t i = 0; i < block->n_values; i++)
                listed[i] = codes[i];
            if (!sk_slot_block_set_strings(block, field->entries, listed, length_bytes, segment->arena, error))
                return false;
        }
    }
    return true;
}

/* Gives a block of lengths and bytes the codes of @merged, and no recodings yet. */
static bool code_block(SkColumnCursor *cursor, SkSlotBlock *block, SkDictionaryBuilder *merged, GError **error) {
    int64_t numbers[SK_BATCH_ROWS];
    sk_widen(&block->first, 0, block->n_values, numbers);
    const char *text = block->bytes;
    for (size_t i = 0; i < block->n_values; i++) {
        text += cursor->options->length_bytes;
        SkString value = sk_string(text, numbers[i]);
        text += numbers[i];
        if ((numbers[i] = sk_dictionary_builder_code(merged, &value, NULL, error)) == SK_NO_CODE)
            return false;
    }
    return sk_narrow(numbers, block->n_values, cursor->arena, &block->first, error);
}

/* Fills @recodings with the codes in @merged of each segment's entries in turn. */
static bool merge_entries(const SkSegment *segments, unsigned id, SkDictionaryBuilder *merged, SkRecoding *recodings,
                          GError **error) {
    for (const SkSegment *segment = segments; segment != NULL; segment = segment->next)
        for (size_t i = 0; i < segment->fields[id].n_entries; i++)
            if (((recodings++)->code =
                     sk_dictionary_builder_code(merged, &segment->fields[id].entries[i], NULL, error)) == SK_NO_CODE)
                return false;
    return true;
}

/* Sets the cursor's entries, and gives the place there of each of @entries. */
static SkRecoding *sort_dictionary(SkColumnCursor *cursor, const SkString *entries, size_t count, GError **error) {
    SkString *sorted =
        sk_arena_alloc(cursor->arena, count, sizeof *sorted + sizeof(SkRecoding) + sizeof(uint32_t), error);
    if (sorted == NULL)
        return NULL;
    SkRecoding *places = (SkRecoding *)(sorted + count);
    uint32_t *order = (uint32_t *)(places + count);
    if (!sk_sort_entries(entries, count, order, account_of(cursor), error))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        sorted[i] = entries[order[i]];
        places[order[i]] = (SkRecoding){i, sorted[i].length};
    }
    cursor->entries = sorted;
    cursor->n_entries = count;
    return places;
}

/* @recodings are those of merge_entries(), or NULL where the one segment's own dictionary is used. */
static bool adopt_dictionary(SkColumnCursor *cursor, SkSegment *segments, SkDictionaryBuilder *merged,
                             SkRecoding *recodings, GError **error) {
    unsigned id = cursor->field->id;
    for (const SkSegment *segment = segments; segment != NULL; segment = segment->next)
        for (SkSlotBlock *block = segment->fields[id].first;
             segment->fields[id].n_coded < segment->fields[id].n_values && block != NULL; block = block->next)
            if (!block->is_coded && !code_block(cursor, block, merged, error))
                return false;
    const SkSegmentField *only = &segments->fields[id];
    const SkRecoding *places = recodings != NULL ? sort_dictionary(cursor, merged->entries, merged->count, error)
                                                 : sort_dictionary(cursor, only->entries, only->n_entries, error);
    if (places == NULL)
        return false;
    for (const SkSegment *segment = segments; segment != NULL; segment = segment->next) {
        const SkSegmentField *field = &segment->fields[id];
        for (size_t i = 0; recodings != NULL && i < field->n_entries; i++)
            recodings[i] = places[recodings[i].code];
        for (SkSlotBlock *block = field->first; block != NULL; block = block->next)
            block->recodings = block->is_coded && recodings != NULL ? recodings : places;
        if (recodings != NULL)
            recodings += field->n_entries;
    }
    return true;
}

/* Strings go without a dictionary if some were left so, or if they repeat too seldom; but never where that would take
 * much more room. */
static bool settle_strings(SkColumnCursor *cursor, SkSegment *segments, GError **error) {
    unsigned id = cursor->field->id;
    size_t n_entries = 0, n_uncoded = 0;
    uint64_t stored_bytes = 0;
    for (const SkSegment *segment = segments; segment != NULL; segment = segment->next) {
        const SkSegmentField *field = &segment->fields[id];
        n_entries += field->n_entries;
        for (size_t i = 0; i < field->n_entries; i++)
            stored_bytes += field->entries[i].length;
        n_uncoded += field->n_values - field->n_coded;
        stored_bytes += field->uncoded_bytes;
    }
    if (n_entries == 0)
        return true;
    if (n_uncoded > 0 && count_coded_bytes(segments, id) <= 2 * stored_bytes)
        return decode_blocks(segments, id, cursor->options->length_bytes, error);

    g_auto(SkDictionaryBuilder) merged = {account_of(cursor)};
    SkRecoding *recodings = NULL;
    if (segments->next != NULL || n_uncoded > 0) {
        recodings = sk_arena_alloc(cursor->arena, n_entries, sizeof *recodings, error);
        if (recodings == NULL || !merge_entries(segments, id, &merged, recodings, error))
            return false;
        n_entries = merged.count;
    }
    if (n_uncoded == 0 && (double)n_entries > MOST_DISTINCT_SHARE * (double)cursor->n_values &&
        stored_bytes / n_entries < HUGE_ENTRY_BYTES && count_coded_bytes(segments, id) <= 2 * stored_bytes)
        return decode_blocks(segments, id, cursor->options->length_bytes, error);
    return adopt_dictionary(cursor, segments, &merged, recodings, error);
}

bool sk_column_cursor_open(SkColumnCursor *cursor, const SkWrittenField *field, SkSegment *segments, GError **error) {
    *cursor = (SkColumnCursor){cursor->options, field, .room = cursor->room, .room_slots = cursor->room_slots,
                               .arena = cursor->arena != NULL ? cursor->arena : sk_arena_new(account_of(cursor))};
    sk_arena_reset(cursor->arena);
    for (const SkSegment *segment = segments; segment != NULL; segment = segment->next) {
        cursor->n_slots += segment->fields[field->id].n_slots;
        cursor->n_values += segment->fields[field->id].n_values;
    }
    bool is_string = field->type->layout == SK_LAYOUT_STRING;
    if (is_string && !settle_strings(cursor, segments, error))
        return false;
    SkSlotBlock *first = NULL, **end = &first;
    for (const SkSegment *segment = segments; segment != NULL; segment = segment->next)
        if ((*end = segment->fields[field->id].first) != NULL)
            end = &segment->fields[field->id].last->next;
    cursor->block = first;
    for (const SkSlotBlock *block = first; is_string && cursor->entries == NULL && block != NULL; block = block->next)
        cursor->n_bytes += block->n_bytes;
    return true;
}

uint64_t *sk_slots_pack_booleans(const SkSlots *slots) {
    uint64_t *words = (uint64_t *)slots->shorts;
    for (size_t start = 0; start < slots->n_values; start += 64) {
        uint64_t word = 0;
        for (size_t i = 0, count = MIN(slots->n_values - start, 64); i < count; i++)
            word |= (uint64_t)slots->shorts[start + i] << i;
        words[start / 64] = word;
    }
    return words;
}

/* Sets @count bits of @to from @at on, which are zeros, to those of @from from @start on, and counts the ones. No @from
 * stands for all ones. It may touch one word beyond either range. */
SK_VECTORISED static size_t copy_bits(uint64_t *to, size_t at, const uint64_t *from, size_t start, size_t count) {
    size_t n_ones = 0;
    unsigned from_shift = start % 64, to_shift = at % 64;
    to += at / 64;
    for (size_t i = 0; i * 64 < count; i++) {
        const size_t index = start / 64 + i;
        uint64_t word =
            from == NULL ? UINT64_MAX : from[index] >> from_shift | from[index + 1] << 1 << (63 - from_shift);
        if (count - i * 64 < 64)
            word &= ~(UINT64_MAX << count % 64);
        to[i] |= word << to_shift;
        to[i + 1] = word >> 1 >> (63 - to_shift);
        n_ones += __builtin_popcountll(word);
    }
    return n_ones;
}

static bool fits_shorts(const SkColumnCursor *cursor, size_t n_slots) {
    const SkType *type = cursor->field->type;
    if (cursor->entries != NULL)
        return cursor->n_entries <= UINT16_MAX + 1;
    if (type->layout == SK_LAYOUT_F64 || type->layout == SK_LAYOUT_I128)
        return false;
    size_t n_seen = 0;
    for (const SkSlotBlock *block = cursor->block; n_seen < cursor->slot + n_slots; block = block->next) {
        if (block->first.least < 0 || block->first.greatest > SK_MOST_SHORT)
            return false;
        n_seen += block->n_slots;
    }
    return true;
}

static bool lay_out(SkColumnCursor *cursor, size_t n_slots, SkSlots *out, GError **error) {
    size_t array_bytes = (MAX(n_slots, cursor->room_slots) / 8 + 1) * 64 + SK_SLACK;
    if (cursor->room == NULL || n_slots > cursor->room_slots) {
        sk_free(cursor->room);
        /* The first values; the second or the texts; two for spans, of which there may be as many; the bitmap. */
        if ((cursor->room = sk_alloc(account_of(cursor), 4 * array_bytes + array_bytes / 64 + SK_SLACK, 1, error)) ==
            NULL)
            return false;
        cursor->room_slots = n_slots;
    }
    char *room = cursor->room;
    const SkType *type = cursor->field->type;
    *out = (SkSlots){n_slots, .present = memset(room + 4 * array_bytes, 0, (n_slots / 64 + 2) * sizeof(uint64_t))};
    if (fits_shorts(cursor, n_slots))
        out->shorts = (uint16_t *)room;
    else
        out->first = (int64_t *)room;
    if (type->kind == SK_TIMESTAMP || (type->kind == SK_DECIMAL && type->precision > SK_SHORT_DECIMAL_PRECISION))
        out->second = (int64_t *)(room + array_bytes);
    if (type->layout == SK_LAYOUT_STRING && cursor->entries == NULL) {
        out->texts = (const char **)(room + array_bytes);
        out->spans = (SkByteSpan *)(room + 2 * array_bytes);
    }
    return true;
}

SK_INLINE unsigned distance_at(const void *distances, unsigned width, size_t i) {
    return width == 0 ? 0 : width == 1 ? ((const uint8_t *)distances)[i] : ((const uint16_t *)distances)[i];
}

SK_INLINE void load_shorts(const SkNarrowed *numbers, unsigned width, size_t first, size_t count,
                           uint16_t *restrict out) {
    const void *distances = numbers->distances;
    uint16_t least = numbers->least;
    for (size_t i = 0; i < count; i++)
        out[i] = least + distance_at(distances, width, first + i);
}

SK_VECTORISED static void read_shorts(const SkNarrowed *numbers, size_t first, size_t count, uint16_t *out) {
    unsigned width = sk_narrowed_width(numbers);
    if (width == 0)
        load_shorts(numbers, 0, first, count, out);
    else if (width == 1)
        load_shorts(numbers, 1, first, count, out);
    else
        load_shorts(numbers, 2, first, count, out);
}

/* For a block whose distances are bytes. Does nothing, and gives false, unless its new codes and lengths are too. */
SK_VECTORISED static bool recode_bytes(const SkSlotBlock *block, size_t first, size_t count, uint16_t *restrict out,
                                       uint64_t *n_bytes) {
    const SkRecoding *recodings = block->recodings + block->first.least;
    size_t n_entries = block->first.greatest - block->first.least + 1;
    uint8_t codes[SK_BYTE_TABLE_SIZE], lengths[SK_BYTE_TABLE_SIZE], found[SK_BATCH_ROWS + SK_SLACK];
    uint32_t any = 0, sum = 0;
    for (size_t i = 0; i < n_entries; i++) {
        codes[i] = recodings[i].code;
        lengths[i] = recodings[i].length;
        any |= recodings[i].code | recodings[i].length;
    }
    if (any > UINT8_MAX)
        return false;
    const uint8_t *distances = (const uint8_t *)block->first.distances + first;
    sk_look_up_bytes(codes, n_entries, distances, count, found);
    for (size_t i = 0; i < count; i++)
        out[i] = found[i];
    sk_look_up_bytes(lengths, n_entries, distances, count, found);
    for (size_t i = 0; i < count; i++)
        sum += found[i];
    *n_bytes += sum;
    return true;
}

/* Gives the bytes of the strings. */
SK_INLINE uint64_t recode_shorts(const SkSlotBlock *block, unsigned width, size_t first, size_t count,
                                 uint16_t *restrict out) {
    const SkRecoding *recodings = block->recodings + block->first.least;
    const void *distances = block->first.distances;
    uint64_t n_bytes = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const SkRecoding *recoding = &recodings[distance_at(distances, width, first + i)];
        out[i] = recoding->code;
        n_bytes += recoding->length;
    }
    return n_bytes;
}

static void read_codes(const SkSlotBlock *block, size_t first, size_t count, SkSlots *out) {
    if (out->shorts != NULL) {
        unsigned width = sk_narrowed_width(&block->first);
        uint16_t *shorts = out->shorts + out->n_values;
        if (width != 1 || !recode_bytes(block, first, count, shorts, &out->n_bytes))
            out->n_bytes += width == 0   ? recode_shorts(block, 0, first, count, shorts)
                            : width == 1 ? recode_shorts(block, 1, first, count, shorts)
                                         : recode_shorts(block, 2, first, count, shorts);
        return;
    }
    int64_t *codes = out->first + out->n_values;
    sk_widen(&block->first, first, count, codes);
    for (size_t i = 0; i < count; i++) {
        out->n_bytes += block->recodings[codes[i]].length;
        codes[i] = block->recodings[codes[i]].code;
    }
}

static void find_texts(SkColumnCursor *cursor, size_t count, SkSlots *out) {
    const char *start = cursor->block->bytes + cursor->byte, *at = start;
    size_t length_bytes = cursor->options->length_bytes;
    SkSlots slots = *out;
    for (size_t i = slots.n_values; i < slots.n_values + count; i++) {
        slots.texts[i] = at + length_bytes;
        at += length_bytes + sk_slots_value(&slots, i);
    }
    out->spans[out->n_spans++] = (SkByteSpan){start, at - start};
    out->n_bytes += at - start - count * length_bytes;
    cursor->byte += at - start;
}

static void read_values(SkColumnCursor *cursor, size_t count, SkSlots *out) {
    const SkSlotBlock *block = cursor->block;
    if (cursor->entries != NULL)
        read_codes(block, cursor->value, count, out);
    else if (out->shorts != NULL)
        read_shorts(&block->first, cursor->value, count, out->shorts + out->n_values);
    else
        sk_widen(&block->first, cursor->value, count, out->first + out->n_values);
    if (out->second != NULL)
        sk_widen(&block->second, cursor->value, count, out->second + out->n_values);
    if (out->texts != NULL)
        find_texts(cursor, count, out);
    cursor->value += count;
    out->n_values += count;
}

bool sk_column_cursor_read(SkColumnCursor *cursor, size_t n_slots, SkSlots *out, GError **error) {
    if (!sk_query_keep_going(cursor->options->request->query, error) || !lay_out(cursor, n_slots, out, error))
        return false;
    for (size_t at = 0; at < n_slots;) {
        const SkSlotBlock *block = cursor->block;
        size_t count = MIN(n_slots - at, block->n_slots - cursor->slot);
        size_t n_values = block->n_values > 0 ? copy_bits(out->present, at, block->present, cursor->slot, count) : 0;
        if (n_values > 0)
            read_values(cursor, n_values, out);
        at += count;
        cursor->slot += count;
        if (cursor->slot == block->n_slots) {
            cursor->block = block->next;
            cursor->slot = cursor->value = cursor->byte = 0;
        }
    }
    return true;
}
