#pragma once
/* Finds the groups of a batch's rows, and packs and hashes as few of them as it can: those that a direct index has not
 * seen, or else the first of each run of equal keys, or else all. */
#include "engine/exec/ops/aggregate/direct_index.h"
#include "engine/exec/ops/aggregate/group_table.h"

/* One worker's scratch. Start from {.packed.buffer.account = account}. */
typedef struct {
    SkKeys packed;
    SkPlaces places;
    uint32_t rows[SK_BATCH_ROWS];
    char *bodies_of_rows[SK_BATCH_ROWS];
} SkGroupFinder;

/* Sets @bodies[row] to the states of each row's group, adding the groups that are new. @direct may be NULL. It points
 * into @table, so it must be freed when that spills. */
bool sk_find_groups(SkGroupFinder *finder, SkGroupTable *table, SkDirectIndex *direct, const SkBatch *keys,
                    SkArena *arena, char **bodies, GError **error) G_GNUC_WARN_UNUSED_RESULT;
