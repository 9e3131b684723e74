#pragma once
/* One worker's way through a pipeline, in steps that it can stop between. Knows nothing of threads. */
#include "engine/exec/runtime/operator.h"

typedef struct SkPipeline {
    const struct SkPipeline *follows; /* the one before it that has the same sink */
    SkOperator **operators;           /* a source, transforms, a sink */
    size_t n_operators;
    uint64_t first_morsel; /* the sink's number for the source's morsel 0 */
    atomic_uint_fast64_t n_morsels;
    bool in_order;
    atomic_uint sole_worker; /* in order: counted from 1, and 0 before the first morsel and after the last */
} SkPipeline;

static inline SkOperator *sk_pipeline_sink(const SkPipeline *pipeline) {
    return pipeline->operators[pipeline->n_operators - 1];
}

/* What an operator of the pipeline last gave. */
typedef struct {
    SkBatch batch;
    bool again;
} SkOperatorOutput;

typedef struct {
    SkPipeline *pipeline;
    unsigned worker;
    bool in_morsel, awaits_room;
    uint64_t morsel, n_rows;   /* as the sink counts them */
    int64_t clock_ns;          /* when the last call ended */
    SkOperatorOutput *outputs; /* one for each operator */
} SkPipelineCursor;

typedef enum {
    SK_STEP_MORE,
    SK_STEP_CLAIMED, /* took a morsel, so there may be work for another worker */
    SK_STEP_PARK,
    SK_STEP_DRAINED,   /* no morsel is left */
    SK_STEP_SATISFIED, /* the sink wants no more */
    SK_STEP_ERROR,
} SkStep;

/* Moves at most one batch. */
SkStep sk_pipeline_step(SkPipelineCursor *cursor, GError **error);

int64_t sk_clock_ns(void);
/* Counts the time since *@clock_ns as @op's, and sets that clock to now. */
void sk_operator_count_time(SkOperator *op, int64_t *clock_ns);
