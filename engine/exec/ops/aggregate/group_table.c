#include "engine/exec/ops/aggregate/group_table.h"

/* An index for this many groups stays in the cache. */
#define CACHED_GROUPS 32767
/* A worker's index grows past that only when there are this many records for each group. */
#define WASTEFUL_REPEATS 1.25
#define PREFETCH_FROM_GROUPS 4096
/* The pages of more rows than this would push each other out of the TLB before they were used. */
#define ROWS_PREFETCHED 256
/* A worker stops looking for groups when a full index has found fewer than one key in so many. */
#define KEYS_FOR_A_FIND 16

/* There are several partitions for each worker, so that they finish together, and enough to merge in the cache. */
#define PARTITIONS_PER_WORKER 4
#define FEWEST_GROUP_BITS 6

#define MERGE_BITS 4
#define MERGE_PARTITIONS (1U << MERGE_BITS)
#define DEEPEST_LEVEL 5
/* Splitting a table smaller than both of these would free nothing worth having. */
#define SPLIT_FROM_GROUPS 4096
#define SPLIT_FROM_PAYLOAD_BYTES ((size_t)4 << 20)
#define MOST_GROUPS_EXPECTED ((size_t)1 << 18)
/* The key length of a record that has been merged into another of its list. */
#define MERGED_AWAY UINT32_MAX

void sk_group_layout_init(SkGroupLayout *layout, const SkAggregate *const *aggregates, size_t n_aggregates,
                          unsigned n_workers, SkAccount *account, SkSpill *spill) {
    unsigned bits = g_bit_storage(PARTITIONS_PER_WORKER * n_workers - 1);
    *layout = (SkGroupLayout){account,
                              spill,
                              CLAMP(bits, FEWEST_GROUP_BITS, SK_MOST_GROUP_BITS),
                              .aggregates = g_memdup2(aggregates, n_aggregates * sizeof(const SkAggregate *)),
                              .offsets = g_new(size_t, n_aggregates),
                              .n_aggregates = n_aggregates,
                              .payloads.offsets = g_new(size_t, n_aggregates)};
    for (size_t i = 0; i < n_aggregates; i++) {
        layout->offsets[i] = layout->body_size;
        if (aggregates[i]->has_payload)
            layout->payloads.offsets[layout->payloads.count++] = layout->body_size;
        layout->body_size += aggregates[i]->state_size;
    }
}

void sk_group_layout_clear(SkGroupLayout *layout) {
    g_free(layout->aggregates);
    g_free(layout->offsets);
    g_free(layout->payloads.offsets);
}

void sk_group_table_init(SkGroupTable *table, const SkGroupLayout *layout) {
    table->layout = layout;
    table->arena = sk_arena_new(layout->account);
}

static void forget(SkGroupTable *table) {
    sk_hash_index_clear(&table->index);
    sk_arena_release(table->arena);
    table->n_indexed = table->n_sought = table->n_in_memory = 0;
    table->only_appends = false;
    table->hll = (SkHyperLogLog){0};
}

void sk_group_table_destroy(SkGroupTable *table) {
    sk_hash_index_clear(&table->index);
    g_clear_pointer(&table->arena, sk_arena_free);
    for (size_t i = 0; i < G_N_ELEMENTS(table->partitions); i++)
        sk_record_list_clear(&table->partitions[i]);
}

static bool repeats_wastefully(const SkGroupTable *table) {
    return (double)table->n_in_memory > WASTEFUL_REPEATS * sk_hll_estimate(&table->hll);
}

static bool index_should_grow(const SkGroupTable *table) {
    size_t capacity = sk_hash_index_capacity(&table->index);
    return table->level > 0 || capacity < CACHED_GROUPS ||
           (repeats_wastefully(table) && sk_account_headroom(table->layout->account) > 8 * capacity * sizeof(uint64_t));
}

static bool make_room(SkGroupTable *table, size_t n_more, GError **error) {
    if (table->n_indexed + n_more > sk_hash_index_capacity(&table->index) &&
        (table->only_appends || !index_should_grow(table))) {
        if (!table->only_appends)
            memset(table->index.slots, 0, (table->index.mask + 1) * sizeof(uint64_t));
        table->only_appends =
            table->n_sought - table->n_indexed < table->n_sought / KEYS_FOR_A_FIND && !repeats_wastefully(table);
        table->n_indexed = table->n_sought = 0;
    }
    table->n_sought += n_more;
    return sk_hash_index_reserve(&table->index, table->n_indexed + n_more, table->layout->account, error);
}

SK_INLINE SkRecord *add_group(SkGroupTable *table, const SkKeys *keys, size_t row, GError **error) {
    uint64_t hash = keys->hashes[row];
    size_t body_size = table->layout->body_size;
    size_t partition = sk_radix_partition(hash, table->layout->partition_bits + table->level * MERGE_BITS);
    SkRecord *record =
        sk_record_list_add(&table->partitions[table->level > 0 ? partition % MERGE_PARTITIONS : partition], keys, row,
                           body_size, table->layout->account, error);
    if (record == NULL)
        return NULL;
    if (body_size <= 32)
        memset(sk_record_body(record), 0, 32); /* inlined, where the exact size is a call; what follows is unused */
    else
        memset(sk_record_body(record), 0, body_size);
    __builtin_prefetch((char *)record + record->size + 128, 1);
    sk_hll_add(&table->hll, hash);
    table->n_indexed++;
    table->n_in_memory++;
    return record;
}

static bool append_groups(SkGroupTable *table, const SkKeys *keys, char **bodies, GError **error) {
    for (size_t row = 0, count = keys->count; row < count; row++) {
        SkRecord *record = add_group(table, keys, row, error);
        if (record == NULL)
            return false;
        bodies[row] = sk_record_body(record);
    }
    return true;
}

static void prefetch_groups(const SkHashIndex *index, const uint64_t *hashes, size_t count) {
    for (size_t row = 0; row < count; row++)
        sk_hash_index_prefetch_slot(index, hashes[row]);
    for (size_t row = 0; row < count; row++)
        sk_hash_index_prefetch_record(index, hashes[row]);
}

bool sk_group_table_find(SkGroupTable *table, const SkKeys *keys, char **bodies, GError **error) {
    size_t count = keys->count;
    if (!make_room(table, count, error))
        return false;
    if (table->only_appends)
        return append_groups(table, keys, bodies, error);
    const SkHashIndex index = table->index;
    for (size_t row = 0; row < count; row++) {
        if (row % ROWS_PREFETCHED == 0 && table->n_indexed >= PREFETCH_FROM_GROUPS)
            prefetch_groups(&index, keys->hashes + row, MIN(count - row, ROWS_PREFETCHED));
        uint64_t *slot = sk_hash_index_find(&index, keys->hashes[row], keys->bytes[row], keys->lengths[row]);
        if (*slot == 0) {
            SkRecord *record = add_group(table, keys, row, error);
            if (record == NULL)
                return false;
            *slot = sk_slot_of(record);
        }
        bodies[row] = sk_slot_record(*slot)->key + sk_round_to_words(keys->lengths[row]);
    }
    return true;
}

bool sk_group_table_spill(SkGroupTable *table, GError **error) {
    const SkGroupLayout *layout = table->layout;
    if (table->n_in_memory == 0)
        return true;
    sk_hash_index_clear(&table->index);
    for (size_t i = 0; i < (size_t)1 << layout->partition_bits; i++)
        if (!sk_record_list_spill(&table->partitions[i], layout->payloads, layout->spill, layout->account, error))
            return false;
    forget(table);
    table->spilled = true;
    return true;
}

typedef struct {
    SkRecordList list;
    unsigned level;
} Pending;

struct SkGroupMerger {
    enum { IDLE, MERGING, MERGING_IN_PLACE, GIVING } state;
    SkGroupTable table;
    SkRecordList list; /* what is being merged or given */
    SkRecordReader reader;
    Pending pending[DEEPEST_LEVEL * MERGE_PARTITIONS];
    size_t n_pending;
    SkKeys keys;
    char *bodies[SK_BATCH_ROWS];
    SkRecord *records[SK_BATCH_ROWS];
};

SkGroupMerger *sk_group_merger_new(SkAccount *account, GError **error) {
    SkGroupMerger *merger = sk_alloc0(account, 1, sizeof *merger, error);
    if (merger != NULL)
        merger->table.arena = sk_arena_new(account);
    return merger;
}

void sk_group_merger_free(SkGroupMerger *merger) {
    sk_group_table_destroy(&merger->table);
    sk_record_list_clear(&merger->list);
    sk_buffer_clear(&merger->reader.buffer);
    for (size_t i = 0; i < merger->n_pending; i++)
        sk_record_list_clear(&merger->pending[i].list);
    sk_free(merger);
}

static void push_pending(SkGroupMerger *merger, SkRecordList *list, unsigned level) {
    if (list->n_records > 0)
        merger->pending[merger->n_pending++] = (Pending){*list, level};
    *list = (SkRecordList){0};
}

void sk_group_merger_start(SkGroupMerger *merger, const SkGroupLayout *layout, SkRecordList *list) {
    merger->table.layout = layout;
    push_pending(merger, list, 1);
}

bool sk_group_merger_is_done(const SkGroupMerger *merger) { return merger->state == IDLE && merger->n_pending == 0; }

static bool start_merging(SkGroupMerger *merger, GError **error) {
    SkGroupTable *table = &merger->table;
    const SkGroupLayout *layout = table->layout;
    const Pending *next = &merger->pending[--merger->n_pending];
    merger->list = next->list;
    table->level = next->level;
    table->spilled = false;
    merger->state = MERGING;
    sk_record_reader_start(&merger->reader, &merger->list, layout->spill, layout->account);
    size_t headroom = sk_account_headroom(layout->account), affordable = MIN(headroom / 256, MOST_GROUPS_EXPECTED);
    if (merger->list.extents.length == 0 && layout->payloads.count == 0 && merger->list.n_records <= headroom / 64) {
        merger->state = MERGING_IN_PLACE;
        affordable = merger->list.n_records;
    }
    return sk_hash_index_reserve(&table->index, MIN(merger->list.n_records, affordable), layout->account, error);
}

/* A record that has been on disk has its payloads after its states. */
static void find_payloads(const SkGroupLayout *layout, SkRecord *record) {
    char *body = sk_record_body(record), *next = body + layout->body_size;
    for (size_t i = 0; i < layout->payloads.count; i++) {
        SkPayload *payload = (SkPayload *)(body + layout->payloads.offsets[i]);
        if (next < (char *)record + record->size) {
            payload->data = next;
            next += sk_round_to_words(payload->length);
        }
        __builtin_prefetch(payload->data);
    }
}

static bool merge_records(SkGroupMerger *merger, size_t n_records, GError **error) {
    SkGroupTable *table = &merger->table;
    const SkGroupLayout *layout = table->layout;
    sk_keys_of_records(&merger->keys, merger->records, n_records);
    if (!sk_group_table_find(table, &merger->keys, merger->bodies, error))
        return false;
    for (size_t row = 0; row < n_records && layout->payloads.count > 0; row++)
        find_payloads(layout, merger->records[row]);
    for (size_t row = 0; row < n_records; row++) {
        const char *from = sk_record_body(merger->records[row]);
        for (size_t i = 0; i < layout->n_aggregates; i++)
            if (!sk_aggregate_merge(layout->aggregates[i], merger->bodies[row] + layout->offsets[i],
                                    from + layout->offsets[i], table->arena, error))
                return false;
    }
    bool can_split = table->level < DEEPEST_LEVEL && table->n_in_memory > 1 &&
                     (table->n_in_memory >= SPLIT_FROM_GROUPS || table->arena->held >= SPLIT_FROM_PAYLOAD_BYTES);
    return !can_split || !sk_account_should_spill(layout->account) || sk_group_table_spill(table, error);
}

/* The first record of each group takes in the others. */
static void merge_in_place(SkGroupMerger *merger, size_t n_records) {
    const SkGroupLayout *layout = merger->table.layout;
    const SkHashIndex index = merger->table.index;
    SkRecord *const *records = merger->records;
    for (size_t row = 0; row < n_records; row++)
        sk_hash_index_prefetch_slot(&index, records[row]->hash);
    for (size_t row = 0; row < n_records; row++) {
        SkRecord *record = records[row];
        uint64_t *slot = sk_hash_index_find(&index, record->hash, record->key, record->key_length);
        if (*slot == 0) {
            *slot = sk_slot_of(record);
            continue;
        }
        char *into = sk_record_body(sk_slot_record(*slot)), *from = sk_record_body(record);
        for (size_t i = 0; i < layout->n_aggregates; i++)
            sk_aggregate_merge_compact(layout->aggregates[i], into + layout->offsets[i], from + layout->offsets[i]);
        record->key_length = MERGED_AWAY;
    }
}

static bool end_merging(SkGroupMerger *merger, GError **error) {
    SkGroupTable *table = &merger->table;
    if (merger->state == MERGING)
        sk_record_list_clear(&merger->list);
    sk_hash_index_clear(&table->index);
    if (table->spilled && !sk_group_table_spill(table, error))
        return false;
    for (size_t i = 0; i < MERGE_PARTITIONS; i++) {
        if (table->spilled)
            push_pending(merger, &table->partitions[i], table->level + 1);
        else if (!sk_record_list_absorb(&merger->list, &table->partitions[i], error))
            return false;
    }
    merger->state = GIVING;
    sk_record_reader_start(&merger->reader, &merger->list, table->layout->spill, table->layout->account);
    return true;
}

bool sk_group_merger_step(SkGroupMerger *merger, SkRecord **groups, size_t most, size_t *n_groups, GError **error) {
    *n_groups = 0;
    if (merger->state == IDLE)
        return start_merging(merger, error);
    size_t n_records;
    if (merger->state != GIVING) {
        if (!sk_record_reader_read(&merger->reader, merger->records, SK_BATCH_ROWS, &n_records, error))
            return false;
        if (n_records == 0)
            return end_merging(merger, error);
        if (merger->state == MERGING)
            return merge_records(merger, n_records, error);
        merge_in_place(merger, n_records);
        return true;
    }
    size_t count = 0;
    do {
        SkRecord **next = groups + count;
        if (!sk_record_reader_read(&merger->reader, next, most - count, &n_records, error))
            return false;
        for (size_t row = 0; row < n_records; row++) {
            groups[count] = next[row];
            count += next[row]->key_length != MERGED_AWAY;
        }
    } while (n_records > 0 && count < most - most / 4); /* they are all in memory by now, so earlier ones last */
    *n_groups = count;
    if (count == 0) {
        sk_record_list_clear(&merger->list);
        forget(&merger->table);
        merger->state = IDLE;
    }
    return true;
}
