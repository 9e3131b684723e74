/* A partitioned pair has one of three forms:
 *   general   its key and two words. The first has a byte for the id's length, 24 bits for the conditions that the row
 *             met, and the id's first four bytes. The second has the other eight bytes of a short id; for a long one it
 *             has the length, and the bytes follow.
 *   integer   its key, the conditions and the id, if that is one column of 64-bit integers.
 *   packed    such an id, the conditions and the key's fields, where they fit one word.
 * A chunk's tag is the address of its key layout, plus 1 if it is packed. */
#include "engine/cube/pairs.h"

#include "engine/cube/terms.h"
#include "engine/exec/rows/columns.h"
#include "engine/types/compare.h"

#define LONG_ID 255
#define CONDITIONS_MASK ((1U << SK_MAX_CONDITIONS) - 1)
#define FIRST_BYTES_MASK (UINT64_MAX << 32)

typedef struct {
    size_t count;
    const uint64_t *keys;
    const uint32_t *met; /* a bit for each condition */
} Rows;

static bool has_integer_ids(const SkDistinctGroup *group) {
    return group->arguments.count == 1 && group->arguments.items[0]->type->layout == SK_LAYOUT_I64;
}

static inline uint64_t hash_integer(uint64_t id) { return sk_hash_words(id, 0); }

static uint64_t *make_room(SkPairs *pairs, unsigned worker, SkPartitionBatch batch, GError **error) {
    pairs->count += batch.count;
    return (uint64_t *)sk_partitioner_add(pairs->partitioner, worker, batch, error);
}

static inline size_t words_after_key(size_t id_length) {
    return id_length <= SK_STRING_INLINE ? 2 : 2 + (id_length + 7) / 8;
}

static void find_conditions(const SkDistinctGroup *group, const SkBatch *in, uint32_t *met) {
    memset(met, 0, in->n_rows * sizeof *met);
    for (size_t i = 0; i < group->n_conditions; i++) {
        int filter = group->conditions[i].filter;
        for (size_t row = 0; row < in->n_rows; row++)
            met[row] |= (uint32_t)(filter < 0 || sk_row_is_true(&in->columns[filter], row)) << i;
    }
}

SK_INLINE uint64_t *write_pair(uint64_t *to, const uint64_t *key, size_t n_words, const SkString *id, uint32_t met) {
    bool is_short = id->length <= SK_STRING_INLINE;
    sk_words_copy(to, key, n_words);
    to += n_words;
    to[0] = (id->head & FIRST_BYTES_MASK) | (uint64_t)met << 8 | (is_short ? id->length : LONG_ID);
    to[1] = is_short ? id->tail : id->length;
    if (is_short)
        return to + 2;
    uint64_t *end = to + words_after_key(id->length);
    end[-1] = 0;
    memcpy(to + 2, id->pointer, id->length);
    return end;
}

static bool add_general(SkPairs *pairs, unsigned worker, const SkKeyLayout *layout, const SkString *ids, Rows in,
                        GError **error) {
    uint32_t rows[SK_BATCH_ROWS], sizes[SK_BATCH_ROWS];
    uint8_t partitions[SK_BATCH_ROWS];
    size_t count = 0, n_words = layout->n_words;
    for (size_t row = 0; row < in.count; row++) {
        rows[count] = (uint32_t)row;
        count += (in.met[row] != 0) & !sk_value_key_is_null(&ids[row]);
    }
    for (size_t i = 0; i < count; i++) {
        partitions[i] = sk_partition_of_hash(sk_string_hash(&ids[rows[i]]));
        sizes[i] = (uint32_t)((n_words + words_after_key(ids[rows[i]].length)) * sizeof(uint64_t));
    }
    uint64_t *to = make_room(pairs, worker, (SkPartitionBatch){count, partitions, sizes, layout}, error);
    if (to == NULL)
        return false;
    for (const uint32_t *row = rows; row < rows + count; row++)
        to = n_words == 1 ? write_pair(to, in.keys + *row, 1, &ids[*row], in.met[*row])
                          : write_pair(to, in.keys + *row * n_words, n_words, &ids[*row], in.met[*row]);
    return true;
}

static bool add_integers(SkPairs *pairs, unsigned worker, const SkKeyLayout *layout, SkVector column, Rows in,
                         GError **error) {
    uint64_t ids[SK_BATCH_ROWS], magnitudes = 0;
    uint32_t rows[SK_BATCH_ROWS], sizes[SK_BATCH_ROWS];
    uint8_t partitions[SK_BATCH_ROWS];
    size_t count = 0, n_words = layout->n_words;
    for (size_t row = 0; row < in.count; row++) {
        size_t entry = sk_vector_entry(&column, row);
        rows[count] = (uint32_t)row;
        ids[count] = (uint64_t)column.i64[entry];
        count += (in.met[row] != 0) & !sk_entry_is_null(&column, entry);
    }
    for (size_t i = 0; i < count; i++) {
        partitions[i] = sk_partition_of_hash(hash_integer(ids[i]));
        magnitudes |= ids[i] ^ -(ids[i] >> 63);
    }
    unsigned key_bits = sk_key_layout_bits(layout), id_shift = key_bits + (unsigned)pairs->group->n_conditions;
    bool packs = !pairs->has_wide_ids && n_words == 1 && id_shift < 64 && magnitudes >> (63 - id_shift) == 0;
    if (!packs)
        pairs->has_wide_ids = true;
    for (size_t i = 0; i < count; i++)
        sizes[i] = (uint32_t)((packs ? 1 : n_words + 2) * sizeof(uint64_t));
    uint64_t *restrict to =
        make_room(pairs, worker, (SkPartitionBatch){count, partitions, sizes, (const char *)layout + packs}, error);
    if (to == NULL)
        return false;
    for (size_t i = 0; packs && i < count; i++)
        to[i] = ids[i] << id_shift | (uint64_t)in.met[rows[i]] << key_bits | (in.keys[rows[i]] ^ SK_KEY_MARK);
    for (size_t i = 0; !packs && i < count; i++, to += n_words + 2) {
        sk_words_copy(to, in.keys + rows[i] * n_words, n_words);
        to[n_words] = in.met[rows[i]];
        to[n_words + 1] = ids[i];
    }
    return true;
}

bool sk_pairs_add(SkPairs *pairs, unsigned worker, const SkCellFormat *format, const SkBatch *in, const uint64_t *keys,
                  SkArena *scratch, GError **error) {
    SkBatch arguments;
    if (!sk_batch_pick(pairs->group->arguments, format->measures->input, in, scratch, &arguments, error))
        return false;
    uint32_t met[SK_BATCH_ROWS];
    find_conditions(pairs->group, in, met);
    Rows rows = {in->n_rows, keys, met};
    if (has_integer_ids(pairs->group))
        return add_integers(pairs, worker, format->layout, arguments.columns[0], rows, error);
    const SkString *ids = sk_value_keys_of(arguments.columns, arguments.n_columns, in->n_rows, scratch, error);
    return ids != NULL && add_general(pairs, worker, format->layout, ids, rows, error);
}

/* A gathered pair is its id's number above the conditions met, and then its key. */
struct SkPairGrouper {
    const SkCellFormat *format;
    SkWeigher *weigher;
    SkStamper *stamper;
    const SkDistinctGroup *group;
    bool has_integers, stamps;
    SkAccount *account;
    SkInterner ids;
    SkTerms integers; /* in place of @ids */
    size_t n_ids;
    SkBuffer pairs, sorted;
    SkBuffer ends;  /* for each id, where its pairs end */
    SkTerms merged; /* one id's cells, weighted with their conditions */
};

#define BYTES_PER_ID 32
#define FEWEST_BYTES_COMPACTED ((size_t)4 << 20)
#define IDS_PER_STEP 64

SkPairGrouper *sk_pair_grouper_new(const SkCellFormat *format, SkWeigher *weigher, SkStamper *stamper) {
    SkAccount *account = format->account;
    SkPairGrouper *grouper = g_new(SkPairGrouper, 1);
    *grouper = (SkPairGrouper){format,
                               weigher,
                               stamper,
                               .account = account,
                               .ids = {account},
                               .integers = {account, 1},
                               .pairs = {account},
                               .sorted = {account},
                               .ends = {account},
                               .merged = {account, format->layout->n_words}};
    return grouper;
}

void sk_pair_grouper_free(SkPairGrouper *grouper) {
    if (grouper == NULL)
        return;
    sk_interner_clear(&grouper->ids);
    sk_terms_clear(&grouper->integers);
    sk_buffer_clear(&grouper->pairs);
    sk_buffer_clear(&grouper->sorted);
    sk_buffer_clear(&grouper->ends);
    sk_terms_clear(&grouper->merged);
    g_free(grouper);
}

/* Takes a few pairs from the start of @chunk. Their ids are all hashed first, so that their slots can be fetched. */
SK_INLINE bool gather_general(SkPairGrouper *grouper, size_t n_words, SkPartitionChunk *chunk,
                              SkSubpartition subpartition, GError **error) {
    const SkKeyLayout *written = chunk->tag, *layout = grouper->format->layout;
    SkInterner *interner = &grouper->ids;
    if (!sk_interner_reserve(interner, IDS_PER_STEP, error) ||
        !sk_buffer_reserve(&grouper->pairs, IDS_PER_STEP * (n_words + 1) * sizeof(uint64_t), error))
        return false;
    uint64_t *pairs = (uint64_t *)(grouper->pairs.data + grouper->pairs.length), hashes[IDS_PER_STEP];
    const uint64_t *key = (const uint64_t *)chunk->start;
    SkString ids[IDS_PER_STEP];
    size_t count = 0;
    while (count < IDS_PER_STEP && key < (const uint64_t *)chunk->end) {
        const uint64_t *words = key + written->n_words;
        uint64_t *pair = pairs + count * (n_words + 1);
        SkString id = {.head = words[0] & (FIRST_BYTES_MASK | 0xff), .tail = words[1]};
        __builtin_prefetch(key + 96);
        ids[count] = id = id.length == LONG_ID ? sk_string((const char *)(words + 2), words[1]) : id;
        hashes[count] = sk_string_hash(&id);
        __builtin_prefetch(&interner->slots[hashes[count] & (interner->n_slots - 1)]);
        pair[0] = words[0] >> 8 & CONDITIONS_MASK;
        if (written == layout)
            sk_words_copy(pair + 1, key, n_words);
        else
            sk_key_convert(written, key, layout, pair + 1);
        key = words + words_after_key(id.length);
        count += sk_subpartition_has(subpartition, hashes[count]);
    }
    chunk->start = (const char *)key;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = 0;
        if (!sk_intern(interner, &ids[i], hashes[i], &number, error))
            return false;
        pairs[i * (n_words + 1)] |= (uint64_t)number << 32;
    }
    grouper->n_ids = interner->count;
    grouper->pairs.length += count * (n_words + 1) * sizeof(uint64_t);
    return true;
}

/* The same for integers, which need no interner. */
SK_INLINE bool gather_integers(SkPairGrouper *grouper, size_t n_words, bool is_packed, SkPartitionChunk *chunk,
                               SkSubpartition subpartition, GError **error) {
    const SkKeyLayout *written = (const void *)((const char *)chunk->tag - is_packed),
                      *layout = grouper->format->layout;
    if (!sk_terms_reserve(&grouper->integers, IDS_PER_STEP, error) ||
        !sk_buffer_reserve(&grouper->pairs, IDS_PER_STEP * (n_words + 1) * sizeof(uint64_t), error))
        return false;
    unsigned key_bits = sk_key_layout_bits(written), id_shift = key_bits + (unsigned)grouper->group->n_conditions;
    size_t stride = is_packed ? 1 : written->n_words + 2;
    const uint64_t *from = (const uint64_t *)chunk->start;
    const uint64_t *end = from + MIN((size_t)((const uint64_t *)chunk->end - from), IDS_PER_STEP * stride);
    uint64_t *pair = (uint64_t *)(grouper->pairs.data + grouper->pairs.length);
    SkTerms ids = grouper->integers;
    for (; from < end; from += stride) {
        __builtin_prefetch(from + 96);
        uint64_t id = is_packed ? (uint64_t)((int64_t)*from >> id_shift) : from[stride - 1];
        if (G_UNLIKELY(subpartition.n_bits > 0) && !sk_subpartition_has(subpartition, hash_integer(id)))
            continue;
        uint64_t met = is_packed ? (*from & ((UINT64_C(1) << id_shift) - 1)) >> key_bits : from[stride - 2];
        uint64_t unpacked = SK_KEY_MARK | (*from & ((UINT64_C(1) << key_bits) - 1));
        if (G_LIKELY(written == layout))
            sk_words_copy(pair + 1, is_packed ? &unpacked : from, is_packed ? 1 : n_words);
        else
            sk_key_convert(written, is_packed ? &(uint64_t){unpacked} : from, layout, pair + 1);
        pair[0] = (uint64_t)(sk_terms_find(&ids, 1, &id) - ids.weights) << 32 | met;
        pair += n_words + 1;
    }
    chunk->start = (const char *)end;
    grouper->n_ids = grouper->integers.count = ids.count;
    grouper->pairs.length = (size_t)((char *)pair - grouper->pairs.data);
    return true;
}

SK_INLINE bool gather_some(SkPairGrouper *grouper, size_t n_words, SkPartitionChunk *chunk, SkSubpartition subpartition,
                           GError **error) {
    if (!grouper->has_integers)
        return gather_general(grouper, n_words, chunk, subpartition, error);
    return (uintptr_t)chunk->tag % 2 == 1 ? gather_integers(grouper, n_words, true, chunk, subpartition, error)
                                          : gather_integers(grouper, n_words, false, chunk, subpartition, error);
}

SK_INLINE void sort_by_id(SkPairGrouper *grouper, size_t stride) {
    size_t *ends = memset(grouper->ends.data, 0, (grouper->n_ids + 1) * sizeof *ends);
    const uint64_t *pairs = (const uint64_t *)grouper->pairs.data, *end = pairs + grouper->pairs.length / sizeof *pairs;
    for (const uint64_t *pair = pairs; pair < end; pair += stride)
        ends[(pair[0] >> 32) + 1]++;
    for (size_t id = 1; id < grouper->n_ids; id++)
        ends[id] += ends[id - 1];
    for (const uint64_t *pair = pairs; pair < end; pair += stride)
        sk_words_copy((uint64_t *)grouper->sorted.data + ends[pair[0] >> 32]++ * stride, pair, stride);
}

/* Writes each of one id's cells once, with all the conditions that it met. NULL on error. */
SK_INLINE uint64_t *merge_repeats(SkTerms *merged, size_t n_words, const uint64_t *pairs, size_t count, uint64_t *to,
                                  GError **error) {
    size_t stride = n_words + 1;
    if (count == 1) {
        sk_words_copy(to, pairs, stride);
        return to + stride;
    }
    if (!sk_terms_restart(merged, MIN(count, SK_BATCH_ROWS), error))
        return NULL;
    for (const uint64_t *pair = pairs; pair < pairs + count * stride; pair += stride) {
        if (!sk_terms_reserve(merged, 1, error))
            return NULL;
        *sk_terms_find(merged, n_words, pair + 1) |= (int64_t)pair[0];
    }
    for (size_t i = 0; i < merged->count; i++, to += stride) {
        to[0] = (uint64_t)merged->weights[i];
        sk_words_copy(to + 1, merged->keys + i * n_words, n_words);
    }
    return to;
}

/* Leaves the pairs in order of id, and each only once unless @may_repeat. */
SK_INLINE bool compact(SkPairGrouper *grouper, size_t n_words, bool may_repeat, GError **error) {
    size_t stride = n_words + 1;
    if (!sk_buffer_reserve(&grouper->ends, (grouper->n_ids + 1) * sizeof(size_t), error) ||
        !sk_buffer_reserve(&grouper->sorted, grouper->pairs.length, error))
        return false;
    sort_by_id(grouper, stride);
    if (may_repeat) {
        SkBuffer unsorted = grouper->pairs;
        grouper->pairs = grouper->sorted;
        grouper->pairs.length = unsorted.length;
        grouper->sorted = unsorted;
        grouper->sorted.length = 0;
        return true;
    }
    size_t *ends = (size_t *)grouper->ends.data;
    const uint64_t *sorted = (const uint64_t *)grouper->sorted.data;
    uint64_t *pairs = (uint64_t *)grouper->pairs.data, *to = pairs;
    for (size_t id = 0, first = 0; id < grouper->n_ids; id++) {
        if ((to = merge_repeats(&grouper->merged, n_words, sorted + first * stride, ends[id] - first, to, error)) ==
            NULL)
            return false;
        first = ends[id];
        ends[id] = (size_t)(to - pairs) / stride;
    }
    grouper->pairs.length = (size_t)(to - pairs) * sizeof *pairs;
    sk_terms_trim(&grouper->merged);
    return true;
}

static size_t memory_needed(const SkPairGrouper *grouper) {
    size_t long_ids = grouper->has_integers ? 0 : grouper->ids.bytes->held;
    return grouper->pairs.length * 3 + grouper->n_ids * BYTES_PER_ID + long_ids;
}

/* Sets *@fits unless the subpartition must be halved. */
SK_INLINE bool gather(SkPairGrouper *grouper, size_t n_words, SkPartitionReader *reader, SkSubpartition subpartition,
                      bool *fits, GError **error) {
    const SkQuery *query = grouper->format->query;
    size_t allowance = sk_account_usage(grouper->account).limit / 6 / query->n_workers;
    size_t next_compaction = MIN(allowance, FEWEST_BYTES_COMPACTED);
    sk_interner_reset(&grouper->ids);
    if (grouper->has_integers && !sk_terms_restart(&grouper->integers, grouper->integers.count, error))
        return false;
    grouper->pairs.length = grouper->n_ids = 0;
    for (*fits = true; *fits;) {
        SkPartitionChunk chunk;
        if (!sk_query_keep_going(query, error) || !sk_partition_reader_next(reader, &chunk, error))
            return false;
        if (chunk.start == NULL)
            return grouper->n_ids == 0 || compact(grouper, n_words, grouper->stamps, error);
        while (chunk.start < chunk.end)
            if (!gather_some(grouper, n_words, &chunk, subpartition, error))
                return false;
        if (memory_needed(grouper) < next_compaction)
            continue;
        if (!compact(grouper, n_words, false, error))
            return false;
        next_compaction = MAX(next_compaction, 2 * memory_needed(grouper));
        *fits = next_compaction <= allowance || grouper->n_ids == 1 || !sk_subpartition_can_halve(subpartition);
    }
    return true;
}

SK_INLINE bool weigh_ids(SkPairGrouper *grouper, size_t n_words, GError **error) {
    const SkDistinctGroup *group = grouper->group;
    size_t stride = n_words + 1;
    const uint64_t *pairs = (const uint64_t *)grouper->pairs.data, *first = pairs;
    uint64_t *cells = (uint64_t *)grouper->sorted.data;
    for (size_t id = 0; id < grouper->n_ids; id++) {
        const uint64_t *end = pairs + ((const size_t *)grouper->ends.data)[id] * stride;
        for (size_t i = 0; i < group->n_conditions; i++) {
            size_t count = 0;
            for (const uint64_t *pair = first; pair < end; pair += stride) {
                sk_words_copy(cells + count * n_words, pair + 1, n_words);
                count += pair[0] >> i & 1;
            }
            SkWeightOwner owner = {&group->conditions[i]};
            if (owner.condition->n_limbs > 0)
                owner.value = grouper->has_integers ? (int64_t)grouper->integers.keys[id]
                                                    : sk_value_key_number(&grouper->ids.value_keys[id]);
            if (grouper->stamps && count > 1 ? !sk_stamp(grouper->stamper, group, i, cells, count, error)
                                             : count > 0 && !sk_weigh(grouper->weigher, &owner, cells, count, error))
                return false;
        }
        first = end;
    }
    return true;
}

static bool weigh_subpartition(SkPairGrouper *grouper, SkPartitionReader start, SkSubpartition subpartition,
                               GError **error) {
    g_auto(SkPartitionReader) reader = start;
    size_t n_words = grouper->format->layout->n_words;
    bool fits = false;
    if (!(n_words == 1 ? gather(grouper, 1, &reader, subpartition, &fits, error)
                       : gather(grouper, n_words, &reader, subpartition, &fits, error)))
        return false;
    sk_partition_reader_clear(&reader);
    if (!fits)
        return weigh_subpartition(grouper, start, sk_subpartition_half(subpartition, 0), error) &&
               weigh_subpartition(grouper, start, sk_subpartition_half(subpartition, 1), error);
    return n_words == 1 ? weigh_ids(grouper, 1, error) : weigh_ids(grouper, n_words, error);
}

bool sk_pairs_weigh(SkPairGrouper *grouper, const SkPairs *pairs, size_t task, size_t n_tasks, GError **error) {
    grouper->group = pairs->group;
    grouper->has_integers = has_integer_ids(pairs->group);
    grouper->stamps = sk_stamper_suits(grouper->stamper, pairs->group, pairs->count);
    bool weighed =
        weigh_subpartition(grouper, sk_partition_reader(pairs->partitioner, task, n_tasks), (SkSubpartition){0}, error);
    if (grouper->pairs.capacity > FEWEST_BYTES_COMPACTED) {
        sk_buffer_clear(&grouper->pairs);
        sk_buffer_clear(&grouper->sorted);
        sk_terms_clear(&grouper->integers);
    }
    return weighed;
}
