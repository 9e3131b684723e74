#pragma once
/* The (id, cell) pairs of one group of distinct measures: partitioned by id as rows arrive, then read back a partition
 * at a time, so that each id's different cells come together. */
#include "engine/cube/stamps.h"
#include "engine/cube/value_key.h"
#include "engine/exec/rows/partitioner.h"

typedef struct {
    const SkDistinctGroup *group;
    SkPartitioner *partitioner;
    atomic_size_t count;
    atomic_bool has_wide_ids; /* some pair did not fit one word, so no more are tried */
} SkPairs;

/* Adds a pair for each row that has an id and meets a condition. @keys has the rows' cells in @format's layout. */
bool sk_pairs_add(SkPairs *pairs, unsigned worker, const SkCellFormat *format, const SkBatch *in, const uint64_t *keys,
                  SkArena *scratch, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* One worker's memory for grouping pairs by id. */
typedef struct SkPairGrouper SkPairGrouper;

/* Borrows @format, which has the last layout. */
SkPairGrouper *sk_pair_grouper_new(const SkCellFormat *format, SkWeigher *weigher, SkStamper *stamper);
void sk_pair_grouper_free(SkPairGrouper *grouper);
/* Hands the weigher or the stamper each id in one of @n_tasks shares of @pairs. */
bool sk_pairs_weigh(SkPairGrouper *grouper, const SkPairs *pairs, size_t task, size_t n_tasks,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
