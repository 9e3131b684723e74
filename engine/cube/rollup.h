#pragma once
/* Rolls a list of cells up into every wanted grouping set, in parallel.
 *
 * A large list goes the same two ways at each level as a small one (chunk_rollup.h). The side that keeps the level is
 * split by the values that are now fixed, since cells that differ there never meet again. So lists shrink until each is
 * a chunk. Workers take the newest task first, which keeps few lists alive.
 *
 * The first lists are too few to go round many workers, so a task on one is forked into slices of its chunks, and the
 * last slice to end joins their results. A merge forks twice: the cells are scattered by hash, and each part is merged.
 */
#include "engine/cube/chunk_rollup.h"
#include "engine/exec/runtime/operator.h"

typedef struct SkRollup SkRollup;

/* Borrows @sets, and takes a reference to @cells. Wakes @owner's parked workers when there is more to do. */
SkRollup *sk_rollup_new(SkOperator *owner, SkCellList *cells, const SkGroupingSets *sets);
void sk_rollup_free(SkRollup *rollup);

/* OK when the worker has a task, PARK when another may yet leave it one, END when all are done. */
SkFlow sk_rollup_claim(SkRollup *rollup, unsigned worker);
/* Works for a moment, adding any finished cells to @out. END when the worker has nothing more to do for now. */
SkFlow sk_rollup_work(SkRollup *rollup, unsigned worker, SkFinishedCells *out, GError **error);
/* A guess, from 0 to 1. Safe on any thread. */
double sk_rollup_progress(SkRollup *rollup);
