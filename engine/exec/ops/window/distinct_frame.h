#pragma once
/* A compact aggregate of the different values in a frame whose start moves. Each value has a state of its own, and the
 * total changes only when a value's first row enters or its last one leaves. That takes constant time where states can
 * be subtracted; elsewhere the total is the root of a binary tree over the values. */
#include "engine/exec/ops/window/frame.h"
#include "engine/functions/aggregate/sum.h"

typedef struct {
    const SkAggregate *aggregate;
    SkSubtractState subtract;
    const uint32_t *numbers; /* of each row's value */
    size_t n_values;
    uint32_t *uses; /* of each value, in @rows */
    /* The total is node 1, the children of node i are 2i and 2i + 1, and the values' states are the last @n_values. */
    char *nodes;
    size_t first_leaf;
    SkSpan rows;
} SkDistinctFrame;

/* An empty frame in @arena. The caller then adds one row of each value to that value's state. */
bool sk_distinct_frame_init(SkDistinctFrame *frame, const SkAggregate *aggregate, const uint32_t *numbers,
                            size_t n_values, SkArena *arena, GError **error) G_GNUC_WARN_UNUSED_RESULT;
char *sk_distinct_frame_value_state(const SkDistinctFrame *frame, size_t number);
/* Neither end may move back. */
bool sk_distinct_frame_move(SkDistinctFrame *frame, SkSpan rows, SkQuery *query,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
const char *sk_distinct_frame_total(const SkDistinctFrame *frame);
