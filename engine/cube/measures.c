#include "engine/cube/measures.h"

#include "engine/exec/rows/columns.h"
#include "engine/types/decimal.h"

#define DECIMAL_LIMBS 4

typedef enum { COUNT, INTEGER_SUM, DECIMAL_SUM, STATE } Form;

typedef struct SkPlacement {
    Form form;
    unsigned count; /* the sum that counts values; a total of none is NULL */
    unsigned total; /* the first sum of the total, or the word at which a state starts */
} Placement;

static int filter_of(const SkMeasures *measures, const SkMeasure *measure) {
    return measure->filter != NULL ? sk_columns_find(measures->input, measure->filter) : -1;
}

static unsigned take_sums(SkMeasures *measures, unsigned count) {
    measures->n_sums += count;
    return (unsigned)measures->n_sums - count;
}

static SkDistinctCondition *condition_for(SkMeasures *measures, const SkMeasure *measure) {
    int filter = filter_of(measures, measure);
    SkDistinctGroup *group = measures->groups, *end = group + measures->n_groups;
    for (; group < end; group++) {
        if (!sk_columns_equal(group->arguments, measure->arguments))
            continue;
        for (size_t i = 0; i < group->n_conditions; i++)
            if (group->conditions[i].filter == filter)
                return &group->conditions[i];
        if (group->n_conditions < SK_MAX_CONDITIONS)
            break;
    }
    if (group == end) {
        measures->n_groups++;
        group->arguments = measure->arguments;
    }
    group->conditions[group->n_conditions] = (SkDistinctCondition){.filter = filter, .weight = take_sums(measures, 1)};
    return &group->conditions[group->n_conditions++];
}

static Placement place(SkMeasures *measures, const SkMeasure *measure) {
    const SkSignature *signature = &measure->function->signature;
    bool counts = g_str_equal(signature->name, "count"), integer = signature->result->kind == SK_BIGINT;
    if (measure->distinct) {
        SkDistinctCondition *condition = condition_for(measures, measure);
        if (!counts && condition->n_limbs == 0) {
            condition->n_limbs = integer ? 1 : DECIMAL_LIMBS;
            condition->first_limb = take_sums(measures, condition->n_limbs);
        }
        Form sum = integer ? INTEGER_SUM : DECIMAL_SUM;
        return (Placement){counts ? COUNT : sum, condition->weight, condition->first_limb};
    }
    if (counts)
        return (Placement){COUNT, take_sums(measures, 1)};
    if (!g_str_equal(signature->name, "sum") || !integer)
        return (Placement){STATE};
    unsigned first = take_sums(measures, 2);
    return (Placement){INTEGER_SUM, first, first + 1};
}

static size_t place_states(SkMeasures *measures, bool compact, SkCellState *states) {
    size_t count = 0;
    for (size_t i = 0; i < measures->plan->n_measures; i++) {
        const SkAggregate *function = measures->plan->measures[i].function;
        if (measures->placements[i].form != STATE || function->compact != compact)
            continue;
        g_assert(compact || function->has_payload);
        measures->placements[i].total = (unsigned)measures->n_words;
        states[count++] = (SkCellState){function, measures->n_words};
        measures->n_words += function->state_size / sizeof(uint64_t);
    }
    return count;
}

SkMeasures *sk_measures_new(const SkPlan *cube) {
    const SkAggregatePlan *plan = &cube->aggregate;
    SkMeasures *measures = g_new(SkMeasures, 1);
    *measures = (SkMeasures){.input = cube->inputs[0]->columns,
                             .plan = plan,
                             .placements = g_new(Placement, plan->n_measures),
                             .compact = g_new(SkCellState, plan->n_measures),
                             .growing = g_new(SkCellState, plan->n_measures),
                             .groups = g_new0(SkDistinctGroup, plan->n_measures)};
    for (size_t i = 0; i < plan->n_measures; i++)
        measures->placements[i] = place(measures, &plan->measures[i]);
    measures->n_words = measures->n_sums;
    measures->n_compact = place_states(measures, true, measures->compact);
    measures->n_growing = place_states(measures, false, measures->growing);
    return measures;
}

void sk_measures_free(SkMeasures *measures) {
    if (measures == NULL)
        return;
    g_free(measures->placements);
    g_free(measures->compact);
    g_free(measures->growing);
    g_free(measures->groups);
    g_free(measures);
}

static void update_sums(Placement placement, const SkBatch *arguments, const SkVector *filter,
                        uint64_t *const *values) {
    size_t n_rows = arguments->n_rows;
    uint8_t counted[SK_BATCH_ROWS];
    memset(counted, 1, n_rows);
    for (size_t row = 0; filter != NULL && row < n_rows; row++)
        counted[row] = sk_row_is_true(filter, row);
    for (size_t i = 0; i < arguments->n_columns; i++)
        if (sk_vector_may_have_nulls(&arguments->columns[i]))
            for (size_t row = 0; row < n_rows; row++)
                counted[row] &= !sk_row_is_null(&arguments->columns[i], row);
    for (size_t row = 0; row < n_rows; row++)
        values[row][placement.count] += counted[row];
    if (placement.form == COUNT)
        return;
    SkVector addends = arguments->columns[0];
    for (size_t row = 0; row < n_rows; row++)
        values[row][placement.total] += (uint64_t)addends.i64[sk_vector_entry(&addends, row)] * counted[row];
}

static bool update_state(const SkAggregate *function, Placement placement, const SkBatch *arguments,
                         const SkVector *filter, uint64_t *const *values, SkStateArenas arenas, GError **error) {
    char *states[SK_BATCH_ROWS];
    for (size_t row = 0; row < arguments->n_rows; row++)
        states[row] = filter == NULL || sk_row_is_true(filter, row) ? (char *)values[row] : NULL;
    return sk_aggregate_update(function, arguments, states, placement.total * sizeof(uint64_t),
                               function->compact ? arenas.compact : arenas.growing, error);
}

bool sk_measures_update(const SkMeasures *measures, const SkBatch *in, uint64_t *const *values, SkArena *scratch,
                        SkStateArenas arenas, GError **error) {
    for (size_t i = 0; i < measures->plan->n_measures; i++) {
        const SkMeasure *measure = &measures->plan->measures[i];
        if (measure->distinct)
            continue;
        SkBatch arguments;
        if (!sk_batch_pick(measure->arguments, measures->input, in, scratch, &arguments, error))
            return false;
        const SkVector *filter = measure->filter != NULL ? &in->columns[filter_of(measures, measure)] : NULL;
        if (measures->placements[i].form != STATE)
            update_sums(measures->placements[i], &arguments, filter, values);
        else if (!update_state(measure->function, measures->placements[i], &arguments, filter, values, arenas, error))
            return false;
    }
    return true;
}

void sk_measures_merge_compact(const SkMeasures *measures, uint64_t *into, const uint64_t *from) {
    for (const SkCellState *state = measures->compact; state < measures->compact + measures->n_compact; state++)
        sk_aggregate_merge_compact(state->function, into + state->word, from + state->word);
    if (measures->heavy_bits_by_sum != NULL)
        into[measures->n_words - 1] |= from[measures->n_words - 1];
}

bool sk_measures_merge_growing(const SkMeasures *measures, uint64_t *into, const uint64_t *from, SkArena *arena,
                               GError **error) {
    for (size_t i = 0; i < measures->n_growing; i++) {
        SkCellState state = measures->growing[i];
        if (sk_payload_at(from + state.word).length > 0 &&
            !sk_aggregate_merge(state.function, into + state.word, from + state.word, arena, error))
            return false;
    }
    return true;
}

size_t sk_measures_payload_bytes(const SkMeasures *measures, const uint64_t *values) {
    size_t bytes = 0;
    for (size_t i = 0; i < measures->n_growing; i++)
        bytes += sk_round_to_words(sk_payload_at(values + measures->growing[i].word).length);
    return bytes;
}

/* False when the total is too large for @type. */
static bool join_limbs(const uint64_t *limbs, const SkType *type, SkInt128 *total) {
    SkInt128 carried[DECIMAL_LIMBS] = {limbs[0], limbs[1], limbs[2], (int64_t)limbs[3]};
    SkUint128 low = 0;
    for (unsigned i = 0; i + 1 < DECIMAL_LIMBS; i++) {
        carried[i + 1] += carried[i] >> 32;
        low |= (SkUint128)(uint32_t)carried[i] << (32 * i);
    }
    SkInt128 top = carried[DECIMAL_LIMBS - 1];
    *total = (SkInt128)((SkUint128)top << 96 | low);
    return top >= INT32_MIN && top <= INT32_MAX && sk_decimal_fits(*total, type->precision);
}

bool sk_measures_finish(const SkMeasures *measures, size_t measure, uint64_t *values, size_t stride, size_t count,
                        SkArena *arena, SkVector *out, GError **error) {
    Placement placement = measures->placements[measure];
    const SkAggregate *function = measures->plan->measures[measure].function;
    if (placement.form == STATE) {
        char *states[SK_BATCH_ROWS];
        for (size_t i = 0; i < count; i++)
            states[i] = (char *)(values + i * stride);
        return sk_aggregate_finish(function, states, placement.total * sizeof(uint64_t), count, arena, out, error);
    }
    if (!sk_vector_init(out, function->signature.result, count, arena, error))
        return false;
    int64_t *restrict integers = out->i64;
    const uint64_t *sums = values + (placement.form == COUNT ? placement.count : placement.total);
    if (placement.form != DECIMAL_SUM)
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            integers[i] = (int64_t)sums[i * stride];
    uint64_t heavy_ids = measures->heavy_bits_by_sum != NULL ? measures->heavy_bits_by_sum[placement.count] : 0;
    for (size_t i = 0; heavy_ids != 0 && i < count; i++)
        integers[i] += __builtin_popcountll(values[i * stride + measures->n_words - 1] & heavy_ids);
    for (size_t i = 0; placement.form != COUNT && i < count; i++)
        if (values[i * stride + placement.count] == 0 ||
            (placement.form == DECIMAL_SUM && !join_limbs(sums + i * stride, out->type, &out->i128[i])))
            sk_entry_set_null(out, i);
    return true;
}
