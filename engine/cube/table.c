#include "engine/cube/table.h"

#define FEWEST_SLOTS 64
#define PREFETCH_DISTANCE 32
/* However short memory is, the tables of all workers together may take this share of it. */
#define GUARANTEED_SHARE 16
/* Below this size a table is kept sparser, since collisions then cost more than cache misses. */
#define CACHED_BYTES ((size_t)512 << 10)
/* Growing or emptying a larger one would hold a worker too long. */
#define MOST_BYTES ((size_t)256 << 20)

struct SkCellTable {
    SkCellFormat format;
    uint64_t *slots; /* cells, by open addressing */
    unsigned bits;
    size_t count, expected;
    /* Cells leave a table in the order of its hash, which would crowd a smaller table that hashed the same way. */
    uint64_t seed;
    SkArena *arena;
    SkCellList *list;
};

SkCellTable *sk_cell_table_new(const SkCellFormat *format, size_t expected) {
    SkCellTable *table = g_new(SkCellTable, 1);
    *table = (SkCellTable){.format = *format,
                           .expected = expected,
                           .arena = sk_arena_new(format->account),
                           .list = sk_cell_list_new(format)};
    table->seed = sk_new_dictionary_id() * UINT64_C(0xbf58476d1ce4e5b9);
    return table;
}

void sk_cell_table_free(SkCellTable *table) {
    if (table == NULL)
        return;
    sk_free(table->slots);
    sk_arena_free(table->arena);
    sk_cell_list_unref(table->list);
    g_free(table);
}

SkArena *sk_cell_table_arena(const SkCellTable *table) { return table->arena; }

static size_t bytes_for(const SkCellTable *table, unsigned bits) {
    return table->format.stride * sizeof(uint64_t) << bits;
}

static size_t room_in(const SkCellTable *table, unsigned bits) {
    return ((size_t)1 << bits) / 8 * (bytes_for(table, bits) <= CACHED_BYTES ? 2 : 5);
}

static unsigned bits_for(const SkCellTable *table, size_t count) {
    unsigned bits = g_bit_storage(FEWEST_SLOTS - 1);
    while (room_in(table, bits) < count)
        bits++;
    return bits;
}

SK_INLINE void rehash(SkCellShape shape, const SkCellTable *table, uint64_t *slots, unsigned bits) {
    const uint64_t *end = table->slots + (shape.stride << table->bits);
    for (const uint64_t *cell = table->slots; cell < end; cell += shape.stride) {
        if (cell[0] == 0)
            continue;
        size_t slot = sk_key_hash(cell, shape.n_key_words, table->seed) >> (64 - bits);
        while (slots[slot * shape.stride] != 0)
            slot = (slot + 1) & (((size_t)1 << bits) - 1);
        sk_words_copy(slots + slot * shape.stride, cell, shape.stride);
    }
}

static bool resize(SkCellTable *table, unsigned bits, GError **error) {
    uint64_t *slots = sk_alloc0(table->format.account, bytes_for(table, bits), 1, error);
    if (slots == NULL)
        return false;
    if (table->count > 0)
        SK_WITH_CELL_SHAPE(&table->format, rehash(shape, table, slots, bits));
    sk_free(table->slots);
    table->slots = slots;
    table->bits = bits;
    return true;
}

SK_INLINE bool copy_to_list(SkCellShape shape, SkCellTable *table, GError **error) {
    SkCellList *list = table->list;
    const uint64_t *cell = table->slots, *end = cell + (shape.stride << table->bits);
    while (cell < end) {
        if (!sk_query_keep_going(table->format.query, error) ||
            (list->next == list->end && !sk_cell_list_add_chunk(list, error)))
            return false;
        uint64_t *next = list->next;
        for (const uint64_t *full = list->end; cell < end && next < full; cell += shape.stride) {
            sk_words_copy(next, cell, shape.stride);
            next += shape.stride * (cell[0] >> 63);
        }
        list->next = next;
    }
    return true;
}

static bool append_to_list(SkCellTable *table, GError **error) {
    size_t stride = table->format.stride;
    for (const uint64_t *cell = table->slots; cell < table->slots + (stride << table->bits); cell += stride)
        if (cell[0] != 0 && !sk_cell_list_append(table->list, cell, error))
            return false;
    return true;
}

static bool drain(SkCellTable *table, GError **error) {
    bool copied = true;
    if (table->count > 0 && table->format.measures->n_growing > 0)
        copied = append_to_list(table, error);
    else if (table->count > 0)
        SK_WITH_CELL_SHAPE(&table->format, copied = copy_to_list(shape, table, error));
    table->count = 0;
    sk_arena_release(table->arena);
    return copied;
}

static bool start_again(SkCellTable *table, GError **error) {
    table->list->has_repeats = true;
    if (!drain(table, error))
        return false;
    memset(table->slots, 0, bytes_for(table, table->bits));
    return true;
}

/* A lone cell stays, so that the repeats of one key come to an end. */
static bool must_shed_payloads(const SkCellTable *table) {
    return table->count > 1 && table->arena->held > table->format.chunk_payload_bytes &&
           sk_account_should_spill(table->format.account);
}

static bool may_take(const SkCellTable *table, unsigned bits) {
    const SkCellFormat *format = &table->format;
    size_t guaranteed = sk_account_usage(format->account).limit / GUARANTEED_SHARE;
    size_t share = MAX(guaranteed, sk_account_headroom(format->account)) / format->query->n_workers;
    return bytes_for(table, bits) <= MIN(share, MOST_BYTES);
}

static bool make_room(SkCellTable *table, size_t extra, GError **error) {
    if (must_shed_payloads(table) && !start_again(table, error))
        return false;
    if (table->slots != NULL && table->count + extra <= room_in(table, table->bits))
        return true;
    /* A small table grows fourfold, to be rehashed less often. */
    bool is_small = bytes_for(table, table->bits) <= 4 * CACHED_BYTES;
    unsigned least = bits_for(table, table->count + extra);
    unsigned bits = MAX(least, table->slots == NULL ? bits_for(table, table->expected) : table->bits + 1 + is_small);
    while (bits > least && !may_take(table, bits))
        bits--;
    if (table->count == 0 || may_take(table, bits))
        return resize(table, bits, error);
    return start_again(table, error) &&
           (extra <= room_in(table, table->bits) || resize(table, bits_for(table, extra), error));
}

/* Takes @cell for @key if it is empty. False when another key has it. */
SK_INLINE bool try_cell(size_t n_words, uint64_t *cell, const uint64_t *key, size_t *n_cells) {
    uint64_t empty = (cell[0] >> 63) - 1;
    *n_cells -= empty;
    for (size_t word = 0; word < n_words; word++)
        cell[word] |= key[word] & empty;
    return sk_key_equal(cell, key, n_words);
}

/* Every key tries its home slot, then those that failed try the next, and so on. Whether a key is new, known or crowded
 * out is never a branch, since none of that can be predicted. */
SK_INLINE void find_all(SkCellShape shape, SkCellTable *table, const uint64_t *keys, size_t stride, size_t count,
                        uint64_t **values) {
    uint32_t waiting[SK_BATCH_ROWS];
    size_t n_cells = table->count, n_waiting = 0, n_words = shape.n_key_words;
    uint64_t *slots = table->slots, *end = slots + (shape.stride << table->bits), seed = table->seed;
    unsigned shift = 64 - table->bits;
    for (size_t i = 0; i < count; i++)
        values[i] = slots + (sk_key_hash(keys + i * stride, n_words, seed) >> shift) * shape.stride + n_words;
    for (size_t i = 0; i < MIN(count, PREFETCH_DISTANCE); i++)
        __builtin_prefetch(values[i] - n_words, 1);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *soon = values[MIN(i + PREFETCH_DISTANCE, count - 1)] - n_words;
        __builtin_prefetch(soon, 1);
        __builtin_prefetch(soon + shape.stride, 1);
        waiting[n_waiting] = (uint32_t)i;
        n_waiting += !try_cell(n_words, values[i] - n_words, keys + i * stride, &n_cells);
    }
    while (n_waiting > 0) {
        count = n_waiting;
        n_waiting = 0;
        for (size_t turn = 0; turn < count; turn++) {
            uint32_t i = waiting[turn];
            uint64_t *cell = values[i] - n_words + shape.stride;
            cell = cell == end ? slots : cell;
            values[i] = cell + n_words;
            __builtin_prefetch(cell + shape.stride, 1);
            waiting[n_waiting] = i;
            n_waiting += !try_cell(n_words, cell, keys + i * stride, &n_cells);
        }
    }
    table->count = n_cells;
}

bool sk_cell_table_find(SkCellTable *table, const uint64_t *keys, size_t stride, size_t count, uint64_t **values,
                        GError **error) {
    if (!make_room(table, count, error))
        return false;
    SK_WITH_CELL_SHAPE(&table->format, find_all(shape, table, keys, stride, count, values));
    return true;
}

/* Few enough that their keys fit the stack, and that their cells are still in the cache when the measures are added. */
#define CELLS_PER_STEP 256

/* The cells may have another layout. */
SK_INLINE bool add_cells(SkCellShape shape, SkCellTable *table, const SkCellFormat *from, const uint64_t *cells,
                         size_t count, SkKeyField rolled_up, GError **error) {
    const SkKeyLayout *layout = table->format.layout;
    uint64_t keys[CELLS_PER_STEP * SK_MAX_KEY_WORDS], *values[CELLS_PER_STEP];
    size_t n_words = shape.n_key_words, from_words = from->layout->n_words, from_stride = from->stride;
    for (size_t i = 0; i < count; i++) {
        if (from->layout == layout)
            sk_words_copy(keys + i * n_words, cells + i * from_stride, n_words);
        else
            sk_key_convert(from->layout, cells + i * from_stride, layout, keys + i * n_words);
        keys[i * n_words + rolled_up.word] &= ~rolled_up.mask;
    }
    if (!sk_cell_table_find(table, keys, n_words, count, values, error))
        return false;
    for (size_t i = 0; i < count; i++)
        sk_cell_add(shape, from->measures, values[i], cells + i * from_stride + from_words);
    for (size_t i = 0; from->measures->n_growing > 0 && i < count; i++)
        if (!sk_measures_merge_growing(from->measures, values[i], cells + i * from_stride + from_words, table->arena,
                                       error))
            return false;
    return true;
}

static bool add_in_steps(SkCellTable *table, const SkCellFormat *from, const uint64_t *cells, size_t count,
                         SkKeyField rolled_up, GError **error) {
    bool added = true;
    for (size_t done = 0; added && done < count; done += CELLS_PER_STEP)
        SK_WITH_CELL_SHAPE(&table->format, added = add_cells(shape, table, from, cells + done * from->stride,
                                                             MIN(count - done, CELLS_PER_STEP), rolled_up, error));
    return added;
}

bool sk_cell_table_add(SkCellTable *table, const uint64_t *cells, size_t count, const SkKeyField *rolled_up,
                       GError **error) {
    return add_in_steps(table, &table->format, cells, count, rolled_up != NULL ? *rolled_up : (SkKeyField){0}, error);
}

bool sk_cell_table_convert(SkCellTable *table, const SkCellList *list, GError **error) {
    const SkCellFormat *from = &list->format;
    g_auto(SkBuffer) buffer = {from->account};
    for (size_t chunk = 0; chunk < list->n_chunks; chunk++) {
        size_t count = 0;
        const uint64_t *cells = sk_cell_list_read(list, chunk, &buffer, &count, error);
        if (cells == NULL || !sk_query_keep_going(from->query, error) ||
            !add_in_steps(table, from, cells, count, (SkKeyField){0}, error))
            return false;
    }
    return true;
}

SkCellList *sk_cell_table_finish(SkCellTable *table, GError **error) {
    bool drained = drain(table, error);
    sk_free(g_steal_pointer(&table->slots));
    return drained && sk_cell_list_close(table->list, error) ? g_steal_pointer(&table->list) : NULL;
}
