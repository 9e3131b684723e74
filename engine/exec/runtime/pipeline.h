#pragma once
/* One worker's way through a pipeline, in steps that it can stop between. Knows nothing of threads. */
#include "engine/base/span.h"
#include "engine/exec/runtime/operator.h"

/* Its phases are streaming and then, if it is the last into its sink, those of the sink. */
typedef enum {
    SK_PIPELINE_WAITING,
    SK_PIPELINE_OPEN,      /* workers may join its phase */
    SK_PIPELINE_CLOSED,    /* the phase has no morsel or task left to deal */
    SK_PIPELINE_ADVANCING, /* one worker is setting up the next */
    SK_PIPELINE_DONE,
} SkPipelineState;

/* What an operator adds to the span. */
typedef enum {
    SK_SPAN_CLAIMS,
    SK_SPAN_SERIAL,
    SK_SPAN_MORSELS,
    SK_SPAN_TASKS,
    SK_SPAN_SERIAL_IN_TASKS,
    SK_SPAN_NEXT_PHASE,
    SK_SPAN_RELEASE,
    SK_N_SPAN_CAUSES,
} SkSpanCause;

typedef struct {
    atomic_int_fast64_t ns[SK_N_SPAN_CAUSES];
} SkTimings;

typedef struct SkPipeline {
    size_t number;          /* from 1 */
    SkOperator **operators; /* a source, transforms, a sink */
    size_t n_operators;
    bool in_order;
    struct SkPipeline *follows; /* the one before it that has the same sink */
    GPtrArray *prerequisites;

    /* Under the execution's lock. */
    SkPipelineState state;
    unsigned n_joined;
    bool waits_for_all; /* that come before it */

    /* Changed only between phases. */
    uint64_t first_morsel; /* the sink's number for the source's morsel 0 */
    size_t n_tasks;        /* of a phase; 0 while streaming */

    atomic_uint_fast64_t n_morsels;
    atomic_uint n_claiming;
    atomic_uint sole_worker; /* in order: counted from 1, and 0 before the first morsel and after the last */
    atomic_size_t next_task;
    atomic_size_t worker_bytes; /* the most that starting a morsel has taken */

    SkTimings *timings;                   /* one for each operator; NULL unless the run is measured */
    atomic_int_fast64_t longest_chain_ns; /* in this phase */
    atomic_bool has_parked;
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
    uint64_t morsel, n_rows; /* as the sink counts them */
    SkStopwatch stopwatch;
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

/* In a measured run, counts the time since the last such call as that of the operator at @index. Its serial part goes
 * to @cause. */
void sk_pipeline_count_time(SkPipelineCursor *cursor, size_t index, SkSpanCause cause);
/* Counts the longest chain of the phase that has ended. */
void sk_pipeline_count_chain(SkPipeline *pipeline);
