#pragma once
/* Rolls up one chunk of cells through all its remaining levels, depth first and inside the processor's cache.
 *
 * At each level the cells go two ways: those with a value there stay as they are, and all of them are added up with the
 * level taken as ALL. Neither way makes more cells, so a chunk for each level is all the memory it takes.
 * Each level has an arena for the payloads of its growing states, which finished cells go on pointing into. */
#include "engine/cube/cell_list.h"
#include "engine/cube/sets.h"

typedef struct SkChunkRollup SkChunkRollup;

/* Finished cells, gathered into a batch. */
typedef struct {
    uint64_t *cells;
    int64_t *grouping_ids; /* NULL when nobody asks */
    size_t count, room;
    bool is_due; /* it must be passed on and emptied before the roll-up can go on */
} SkFinishedCells;

/* Borrows both. */
SkChunkRollup *sk_chunk_rollup_new(const SkCellFormat *format, const SkGroupingSets *sets);
void sk_chunk_rollup_free(SkChunkRollup *chunk_rollup);

/* Copies at most a chunk of cells that are rolled up as @sets say for every level before @level. */
bool sk_chunk_rollup_start(SkChunkRollup *chunk_rollup, const uint64_t *cells, size_t count, bool has_repeats,
                           size_t level, SkSetRange sets, GError **error) G_GNUC_WARN_UNUSED_RESULT;
bool sk_chunk_rollup_is_done(const SkChunkRollup *chunk_rollup);
/* Goes on until it is done or @out is due. */
bool sk_chunk_rollup_continue(SkChunkRollup *chunk_rollup, SkFinishedCells *out,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;
