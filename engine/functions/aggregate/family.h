#pragma once
/* What the files that implement aggregate functions share. */
#include "engine/functions/aggregate.h"
#include "engine/types/row_mask.h"

/* A 128-bit member of a state. */
typedef SkInt128 SkStateInt128 __attribute__((aligned(8)));

typedef struct {
    const SkAggregate *aggregate;
    const SkBatch *arguments;
    char *const *states; /* NULL when all the rows go to @only */
    size_t offset;
    void *only;
    SkArena *arena;
} SkUpdate;

typedef struct {
    const SkAggregate *aggregate;
    char *const *states;
    size_t offset, n_states;
    SkArena *arena;
} SkFinish;

typedef struct SkAggregateDef {
    size_t state_size;
    bool compact, has_payload, ignores_duplicates;
    bool (*update)(const SkUpdate *update, GError **error);
    /* One or both of these two: a compact state needs the first, and one with a payload the second. */
    void (*combine)(const SkAggregate *aggregate, void *into, const void *from);
    bool (*merge)(const SkAggregate *aggregate, void *into, const void *from, SkArena *arena, GError **error);
    /* One of these two. The first writes a value of fixed width, or returns false for NULL. */
    bool (*value)(const SkAggregate *aggregate, const void *state, void *out);
    bool (*finish)(const SkFinish *finish, SkVector *out, GError **error);
} SkAggregateDef;

/* A call being bound. Its argument types start as those of the arguments. */
typedef struct {
    SkQuery *query;
    const SkArgument *arguments;
    SkAggregate *aggregate;
} SkAggregateCall;

typedef struct {
    SkFunctionInfo info;
    unsigned min_arguments, max_arguments;
    /* Sets the definition and the result type. */
    bool (*bind)(const SkAggregateCall *call, GError **error);
    const void *bound; /* tells apart functions that share a definition */
} SkAggregateFunction;

#define SK_AGGREGATE_INFO(name, arguments, help) SK_ALIASED_AGGREGATE_INFO(name, "", arguments, help)
/* Each of @aliases starts with a space. */
#define SK_ALIASED_AGGREGATE_INFO(name, aliases, arguments, help)                                                      \
    { name aliases, SK_FUNCTION_AGGREGATE, name "(" arguments ")", help }

/* Each ends with a row that has no name. */
extern const SkAggregateFunction sk_sum_aggregates[], sk_pick_aggregates[], sk_collect_aggregates[],
    sk_moment_aggregates[], sk_quantile_aggregates[], sk_ngram_aggregates[];

/* Returns true, so that binding can end with it. */
bool sk_aggregate_define(const SkAggregateCall *call, const SkAggregateDef *definition, const SkType *result);
/* @wanted completes "must be". Returns false. */
bool sk_aggregate_refuse(const SkAggregateCall *call, size_t argument, const char *wanted, GError **error);
/* Has a number, text or timestamp cast to DOUBLE, and refuses the rest. */
bool sk_aggregate_take_double(const SkAggregateCall *call, size_t argument, GError **error);
bool sk_aggregate_take_flag(const SkAggregateCall *call, size_t argument, bool *flag, GError **error);

/* Makes room for @length bytes in all, keeping those that are there. */
bool sk_payload_reserve(SkPayload *payload, size_t length, SkArena *arena, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* NULL for a row that is to be skipped. */
static inline void *sk_update_state(const SkUpdate *update, size_t row) {
    if (update->states == NULL)
        return update->only;
    return update->states[row] != NULL ? update->states[row] + update->offset : NULL;
}

static inline void *sk_finish_state(const SkFinish *finish, size_t row) { return finish->states[row] + finish->offset; }

typedef void (*SkStep)(void *state, const void *values, size_t entry);

/* @only is the state of every row, or else NULL. */
SK_INLINE void sk_step_through(const SkUpdate *update, void *only, SkStep step, bool has_codes) {
    const SkVector *column = &update->arguments->columns[0];
    const void *values = column->data;
    const uint32_t *codes = column->codes;
    size_t n_rows = update->arguments->n_rows, offset = update->offset;
    char *const *states = update->states;
    if (!sk_vector_may_have_nulls(column)) {
        for (size_t row = 0; row < n_rows; row++)
            if (only != NULL || G_LIKELY(states[row] != NULL))
                step(only != NULL ? only : states[row] + offset, values, has_codes ? codes[row] : row);
        return;
    }
    /* Going from bit to bit has no branch that the NULLs could mislead. */
    uint64_t present[SK_MASK_WORDS];
    memset(present, 0xff, sizeof present);
    sk_mask_clear_nulls(column, n_rows, present);
    for (size_t first = 0; first < n_rows; first += 64) {
        for (uint64_t bits = sk_mask_word(present, first, n_rows); bits != 0; bits &= bits - 1) {
            size_t row = first + (size_t)__builtin_ctzll(bits);
            if (only != NULL || G_LIKELY(states[row] != NULL))
                step(only != NULL ? only : states[row] + offset, values, has_codes ? codes[row] : row);
        }
    }
}

/* Calls @step for each row that has a state and whose first argument is not NULL, with that argument's values and the
 * row's entry. Where there is one state it stays in registers, so it must be at most 32 bytes. */
SK_INLINE void sk_update_each(const SkUpdate *update, size_t state_size, SkStep step) {
    const SkVector *column = &update->arguments->columns[0];
    if (update->arguments->n_rows == 1) { /* as a window's frame grows */
        void *state = sk_update_state(update, 0);
        if (state != NULL && !sk_row_is_null(column, 0))
            step(state, column->data, sk_vector_entry(column, 0));
        return;
    }
    bool has_codes = column->codes != NULL;
    if (update->states != NULL) {
        has_codes ? sk_step_through(update, NULL, step, true) : sk_step_through(update, NULL, step, false);
        return;
    }
    uint64_t state[4];
    memcpy(state, update->only, state_size);
    has_codes ? sk_step_through(update, state, step, true) : sk_step_through(update, state, step, false);
    memcpy(update->only, state, state_size);
}
