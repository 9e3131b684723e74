#pragma once
/* A statement's pipelines, run by the workers of the shared pool.
 * One thread builds and starts an execution; after that every function is safe on any thread. */
#include "engine/exec/runtime/operator.h"

typedef struct SkExecution SkExecution;

/* Borrows @query, which must outlive it. */
SkExecution *sk_execution_new(SkQuery *query);
/* Before it starts, or once it has called back (within that call too). Frees its operators. */
void sk_execution_free(SkExecution *execution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkExecution, sk_execution_free)

/* Returns @op, which the execution will free. */
SkOperator *sk_execution_own(SkExecution *execution, SkOperator *op);
/* Pipelines that are added from now on need not wait for earlier ones that they do not depend on: see schedule.h. */
void sk_execution_allow_overlap(SkExecution *execution);
/* Adds a pipeline of owned operators: a source, transforms, a sink. It runs after those added before it. */
void sk_execution_add_pipeline(SkExecution *execution, SkOperator *const *operators, size_t n_operators);
/* After the last pipeline is added: has each wait for all those before it. */
void sk_execution_forbid_overlap(SkExecution *execution);
/* Likewise: has it count rows and time, for the last functions here. */
void sk_execution_measure(SkExecution *execution);

/* Returns at once. @ended is called once, on a worker, when all work has stopped and every operator is released. */
void sk_execution_start(SkExecution *execution, SkTask ended, void *data);
/* Starts it and waits. Not for a worker's thread. */
bool sk_execution_run(SkExecution *execution, GError **error);
/* Cancels the query and wakes parked workers, so that it ends soon. At any time, before the start too. */
void sk_execution_cancel(SkExecution *execution, SkErrorCode reason);
/* Once it has ended: the first error, or NULL. */
const GError *sk_execution_error(SkExecution *execution);
/* Likewise: whether a pipeline started before an earlier one was done. */
bool sk_execution_has_overlapped(SkExecution *execution);

/* Whether none of its workers is running or queued. */
bool sk_execution_is_parked(SkExecution *execution);
/* From 0 to 1. */
double sk_execution_progress(SkExecution *execution);

typedef struct {
    uint64_t rows, busy_ns; /* rows given; CPU time in its own calls, summed over the workers */
    uint64_t span_ns;       /* its part of the span */
    size_t peak_bytes, spilled_bytes;
    const char *detail; /* may be NULL; lives as long as the execution */
} SkNodeStats;

/* Once a measured run has ended. Zeros for a node that did not run. */
SkNodeStats sk_execution_stats(SkExecution *execution, const SkPlan *node);

typedef struct {
    const SkOperator *op;
    const char *cause;
    int64_t ns;
} SkSpanPart;

typedef struct {
    uint64_t work_ns, span_ns; /* CPU time in all, and on the critical path */
    const SkSpanPart *parts;   /* of the span, the longest first; they live as long as the execution */
    size_t n_parts;
} SkRunStats;

/* Likewise. */
SkRunStats sk_execution_run_stats(SkExecution *execution);
