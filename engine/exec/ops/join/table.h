#pragma once
/* The right rows that are in memory: a flat vector for each stored column, and an index of the keys. So a join gives a
 * right column as a dictionary whose codes are row numbers, and no value is read until a later step needs it.
 *
 * Entry 0 of each column belongs to no row. It is NULL if the join pads left rows, which then take code 0. */
#include "engine/exec/ops/join/key_index.h"

typedef struct {
    const SkBatch *batch;
    size_t first_row;
} SkPlacedChunk;

/* Start from {.rows = {layout, join}}, add to the rows, and then build it. */
typedef struct {
    SkBuildRows rows;
    SkVector *columns;
    SkKeyIndex index;
    atomic_bool *matched; /* for each row, if the join emits right rows */
    size_t widest_row;    /* no row's long strings take more bytes */

    SkKeyIndexStep step;
    size_t n_tasks;
    SkPlacedChunk *chunks;
} SkJoinTable;

/* What building takes beyond the rows themselves, and how much of that is still in addition afterwards. */
size_t sk_join_table_build_bytes(const SkJoinLayout *layout, size_t n_rows);
static inline size_t sk_join_table_index_bytes(size_t n_rows) { return n_rows * (SK_KEY_INDEX_ROW_BYTES + 1); }
#define SK_JOIN_TABLE_MOST_ROWS ((size_t)INT32_MAX)

/* These two build it as a sink's phases and tasks do. */
bool sk_join_table_next_phase(SkJoinTable *table, size_t *n_tasks, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_join_table_run_task(SkJoinTable *table, size_t task);
/* Builds it on this thread. */
bool sk_join_table_build(SkJoinTable *table, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Frees the rows; it can be used again. */
void sk_join_table_clear(SkJoinTable *table);
