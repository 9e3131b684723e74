#pragma once
/* Makes a distinct count additive. One id's cells become signed weights, such that the weights below any wanted cell
 * add up to 1 if the id has a cell below it, and to 0 if not. docs/cube.md has the method. One for each worker. */
#include "engine/cube/heavy_ids.h"
#include "engine/cube/sets.h"

/* Whose weights they are. */
typedef struct {
    const SkDistinctCondition *condition;
    SkInt128 value; /* the id, for sum(distinct) */
    /* The levels at which a large id was divided by value: these weights count only in cells that keep them all. */
    uint64_t divided_levels;
} SkWeightOwner;

/* A part of a large id, set aside for any worker to take. The taker frees it with sk_free(). */
typedef struct {
    SkWeightOwner owner;
    size_t count;
    uint64_t keys[];
} SkWeightJob;

typedef struct SkWeigher SkWeigher;

/* Where a worker's ids go. */
typedef struct {
    unsigned worker;
    SkCellTable *table;    /* its weights */
    SkHeavyIds *heavy_ids; /* the largest ids */
    GAsyncQueue *jobs;     /* an SkWeightJob for what is better done in parallel */
} SkWeightTargets;

SkWeigher *sk_weigher_new(const SkCellFormat *format, const SkGroupingSets *sets, SkWeightTargets targets,
                          GError **error);
void sk_weigher_free(SkWeigher *weigher);

/* @keys are different cells; it reorders them. */
bool sk_weigh(SkWeigher *weigher, const SkWeightOwner *owner, uint64_t *keys, size_t count,
              GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Takes a weight that was found by other means, for a condition that only counts. */
bool sk_weigher_add(SkWeigher *weigher, const SkDistinctCondition *condition, const uint64_t *key, int64_t weight,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Brings the table up to date, and gives the number of weights so far. */
bool sk_weigher_flush(SkWeigher *weigher, uint64_t *n_weights, GError **error) G_GNUC_WARN_UNUSED_RESULT;
