#pragma once
/* Adds up cells with equal keys. When it may not grow, it empties itself into its list and starts again, so the list
 * that it ends with may repeat keys. One thread at a time. */
#include "engine/cube/cell_list.h"

typedef struct SkCellTable SkCellTable;

/* @expected is a guess at the number of different keys. */
SkCellTable *sk_cell_table_new(const SkCellFormat *format, size_t expected);
void sk_cell_table_free(SkCellTable *table);

/* Finds or makes the cell of each key, and points @values at its measures, until the next call. Keys lie @stride words
 * apart; at most SK_BATCH_ROWS. */
bool sk_cell_table_find(SkCellTable *table, const uint64_t *keys, size_t stride, size_t count, uint64_t **values,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Where the growing states of those cells are to keep their payloads. */
SkArena *sk_cell_table_arena(const SkCellTable *table);
/* Adds whole cells, with the field @rolled_up (which may be NULL) taken as ALL. */
bool sk_cell_table_add(SkCellTable *table, const uint64_t *cells, size_t count, const SkKeyField *rolled_up,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Adds the cells of a list that has an earlier layout, or no word for heavy ids. */
bool sk_cell_table_convert(SkCellTable *table, const SkCellList *list, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* All the cells, in a closed list that the caller owns. Only freeing may follow. */
SkCellList *sk_cell_table_finish(SkCellTable *table, GError **error);
