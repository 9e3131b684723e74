#include "engine/exec/ops/aggregate/group_finder.h"

static bool hash_rows(SkGroupFinder *finder, SkGroupTable *table, const SkBatch *keys, char **bodies, GError **error) {
    return sk_keys_pack(&finder->packed, keys->columns, keys->n_columns, keys->n_rows, error) &&
           sk_group_table_find(table, &finder->packed, bodies, error);
}

/* The first @count of the finder's rows. */
static bool hash_listed_rows(SkGroupFinder *finder, SkGroupTable *table, const SkBatch *keys, size_t count,
                             SkArena *arena, GError **error) {
    SkBatch listed;
    return sk_batch_select(keys, finder->rows, count, arena, &listed, error) &&
           hash_rows(finder, table, &listed, finder->bodies_of_rows, error);
}

/* Gives whether every row's slot was filled. */
static bool read_slots(const SkPlaces *places, size_t n_rows, char **restrict bodies) {
    char *const *slots = places->slots;
    uintptr_t empty = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < n_rows; row++) {
        bodies[row] = slots[places->of_rows[row]];
        empty |= (uintptr_t)bodies[row] - 1;
    }
    return empty <= INTPTR_MAX;
}

static bool find_by_places(SkGroupFinder *finder, SkGroupTable *table, const SkBatch *keys, SkArena *arena,
                           char **bodies, GError **error) {
    static char claimed;
    const SkPlaces *places = &finder->places;
    if (read_slots(places, keys->n_rows, bodies))
        return true;
    size_t n_new = 0;
    for (size_t row = 0; row < keys->n_rows; row++) {
        char **slot = &places->slots[places->of_rows[row]];
        finder->rows[n_new] = (uint32_t)row;
        n_new += *slot == NULL;
        *slot = *slot == NULL ? &claimed : *slot;
    }
    if (!hash_listed_rows(finder, table, keys, n_new, arena, error))
        return false;
    for (size_t i = 0; i < n_new; i++)
        places->slots[places->of_rows[finder->rows[i]]] = finder->bodies_of_rows[i];
    return read_slots(places, keys->n_rows, bodies);
}

/* Compares bits, so it may see a change between equal values, but never misses one. */
SK_INLINE void mark_changes_of_width(size_t width, SkVector column, size_t n_rows, uint8_t *restrict starts) {
    const char *values = column.data;
    for (size_t row = 1; row < n_rows; row++) {
        const char *a = values + sk_vector_entry(&column, row - 1) * width;
        const char *b = values + sk_vector_entry(&column, row) * width;
        uint64_t change = width == 1 ? *a != *b : sk_load_64(a) ^ sk_load_64(b);
        if (width == 16)
            change |= sk_load_64(a + 8) ^ sk_load_64(b + 8);
        starts[row] |= change != 0;
    }
}

SK_VECTORISED static void mark_changes(const SkVector *column, size_t n_rows, uint8_t *restrict starts) {
    if (column->type->width == 1)
        mark_changes_of_width(1, *column, n_rows, starts);
    else if (column->type->width == 8)
        mark_changes_of_width(8, *column, n_rows, starts);
    else
        mark_changes_of_width(16, *column, n_rows, starts);
    if (sk_vector_may_have_nulls(column))
        for (size_t row = 1; row < n_rows; row++)
            starts[row] |= sk_row_is_null(column, row - 1) != sk_row_is_null(column, row);
}

/* Marks the rows that start a run. Gives false as soon as it is clear that most do. */
static bool mark_runs(const SkBatch *keys, size_t n_rows, uint8_t *starts) {
    memset(starts, 0, n_rows);
    starts[0] = 1;
    for (const SkVector *key = keys->columns; key < keys->columns + keys->n_columns; key++) {
        if (sk_vector_is_constant(key))
            continue;
        if (sk_type_is_nested(key->type))
            return false;
        mark_changes(key, n_rows, starts);
        uint16_t n_runs = 0;
        for (size_t row = 0; row < n_rows; row++)
            n_runs += starts[row];
        if (n_runs > n_rows - n_rows / 4)
            return false;
    }
    return true;
}

bool sk_find_groups(SkGroupFinder *finder, SkGroupTable *table, SkDirectIndex *direct, const SkBatch *keys,
                    SkArena *arena, char **bodies, GError **error) {
    finder->places.slots = NULL;
    if (direct != NULL && !sk_direct_index_place(direct, keys, &finder->packed, arena, &finder->places, error))
        return false;
    if (finder->places.slots != NULL)
        return find_by_places(finder, table, keys, arena, bodies, error);

    /* The first rows tell cheaply of most batches that have no runs. */
    enum { SAMPLED_ROWS = 128 };
    uint8_t starts[SK_BATCH_ROWS];
    size_t n_rows = keys->n_rows, n_runs = 0;
    if ((n_rows > SAMPLED_ROWS && !mark_runs(keys, SAMPLED_ROWS, starts)) || !mark_runs(keys, n_rows, starts))
        return hash_rows(finder, table, keys, bodies, error);
    for (size_t row = 0; row < n_rows; row++) {
        finder->rows[n_runs] = (uint32_t)row;
        n_runs += starts[row];
    }
    if (!hash_listed_rows(finder, table, keys, n_runs, arena, error))
        return false;
    for (size_t row = 0, n_started = 0; row < n_rows; row++) {
        n_started += starts[row];
        bodies[row] = finder->bodies_of_rows[n_started - 1];
    }
    return true;
}
