#pragma once
/* What a cell holds after its key: sums, which simply add, then compact states, and then growing states.
 * Counts, integer sums and the weights of distinct measures are all sums, and wrap as Hive's do.
 * A growing state, such as a percentile's, starts with a payload that belongs to whatever holds the cell, and that is
 * empty only if the state has no rows. Read-only once made. */
#include "engine/plan/ir/plan.h"

/* A pair records the conditions that its row met in this many bits. */
#define SK_MAX_CONDITIONS 24

/* The distinct measures that count the same values under the same filter. */
typedef struct {
    int filter;      /* an input column, or -1 */
    unsigned weight; /* the sum that counts the values */
    /* sum(distinct): the sums that add them up. An integer takes one; a decimal takes one for each 32 bits, so that no
     * weight can overflow the total. */
    unsigned first_limb, n_limbs;
} SkDistinctCondition;

/* The distinct measures with the same arguments, which share one partitioning of the rows. */
typedef struct {
    SkColumns arguments;
    size_t n_conditions;
    SkDistinctCondition conditions[SK_MAX_CONDITIONS];
} SkDistinctGroup;

typedef struct {
    const SkAggregate *function;
    size_t word; /* at which it starts */
} SkCellState;

typedef struct {
    SkColumns input;
    const SkAggregatePlan *plan;
    struct SkPlacement *placements; /* one for each of the plan's measures */
    size_t n_sums, n_words;
    SkCellState *compact, *growing;
    size_t n_compact, n_growing;
    SkDistinctGroup *groups;
    size_t n_groups;
    /* When a last word holds the bits of heavy ids (see heavy_ids.h): for each sum, the bits that count towards it.
     * Otherwise NULL. */
    const uint64_t *heavy_bits_by_sum;
} SkMeasures;

SkMeasures *sk_measures_new(const SkPlan *cube);
void sk_measures_free(SkMeasures *measures);

/* Where states keep what they point to. */
typedef struct {
    SkArena *compact, *growing;
} SkStateArenas;

/* Adds each row to the plain measures at @values[row]. */
bool sk_measures_update(const SkMeasures *measures, const SkBatch *in, uint64_t *const *values, SkArena *scratch,
                        SkStateArenas arenas, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Merges the compact states, and the bits of heavy ids. */
void sk_measures_merge_compact(const SkMeasures *measures, uint64_t *into, const uint64_t *from);
/* Copies what it keeps of @from to @arena. */
bool sk_measures_merge_growing(const SkMeasures *measures, uint64_t *into, const uint64_t *from, SkArena *arena,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Of one cell's growing states, with each rounded up to whole words. */
size_t sk_measures_payload_bytes(const SkMeasures *measures, const uint64_t *values);
/* One measure's results, from cells whose values lie @stride words apart. */
bool sk_measures_finish(const SkMeasures *measures, size_t measure, uint64_t *values, size_t stride, size_t count,
                        SkArena *arena, SkVector *out, GError **error) G_GNUC_WARN_UNUSED_RESULT;

static inline SkPayload sk_payload_at(const uint64_t *state) {
    SkPayload payload;
    memcpy(&payload, state, sizeof payload);
    return payload;
}

static inline uint64_t sk_condition_limb(const SkDistinctCondition *condition, SkInt128 value, unsigned limb) {
    uint64_t bits = (uint64_t)(value >> (32 * limb));
    return limb + 1 < condition->n_limbs ? bits & UINT32_MAX : bits;
}
