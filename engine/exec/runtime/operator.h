#pragma once
/* Operators, and the three roles that they play in a pipeline: a source, any number of transforms, a sink.
 *
 * 1. Each call names a worker, below query->n_workers. Calls for one worker never overlap, though they may come on
 *    different threads; calls for different workers do. So an operator keeps an array of states that need no lock.
 * 2. A call returns within a few milliseconds where it can, and checks sk_query_keep_going() where it cannot. It never
 *    waits for another worker: it parks. Only an allocation may wait, for other statements.
 * 3. A source deals out morsels, numbered 0, 1, 2, ... in input order. One worker takes all the batches of a morsel
 *    through the pipeline, in order.
 * 4. Several pipelines may end in one sink, or pass through one transform (UNION ALL, an outer join's unmatched rows).
 *    Each starts once the one before has dealt its last morsel, and the morsel numbers that the sink sees go on without
 *    a gap. An operator's roles never overlap: it is a sink, then a transform, then a source.
 * 5. No batch is empty. A batch lasts until the worker's next call to the operator that made it.
 * 6. Pipelines that share no operator may run at the same time, and release theirs at the same time. An operator that
 *    reads what another has made says so with sk_operator_wait_for(). */
#include "engine/exec/rows/columns.h"
#include "engine/plan/ir/plan.h"

#include <stdatomic.h>

typedef struct SkOperator SkOperator;

typedef enum {
    SK_FLOW_OK,
    SK_FLOW_END,
    SK_FLOW_PARK, /* this worker rests until sk_operator_wake(), and may be woken needlessly */
    SK_FLOW_ERROR,
} SkFlow;

typedef struct {
    /* Takes the next morsel. END: none is left. PARK: ask again later. */
    SkFlow (*claim)(SkOperator *self, unsigned worker, uint64_t *morsel, GError **error);
    /* The morsel's next batch, or END. As an exception to 5, OK with no rows means "still working: call again". */
    SkFlow (*read)(SkOperator *self, unsigned worker, SkBatch *out, GError **error);
    /* Optional: from 0 to 1, asked on any thread. */
    double (*progress)(SkOperator *self);
    /* Optional: asks it, before it runs, to deal few morsels, each long enough to fill a file. */
    void (*lengthen_morsels)(SkOperator *self);
    /* Optional: offered before it runs, if its rows go straight to a filter. True takes on applying it. */
    bool (*accept_filter)(SkOperator *self, const SkExpr *predicate);
} SkSourceOps;

typedef struct {
    /* Fills @out, perhaps with no rows. Sets *@again, which starts false, to be called again with the same input. */
    bool (*apply)(SkOperator *self, unsigned worker, const SkBatch *in, SkBatch *out, bool *again, GError **error);
    /* Optional: asked before it is called again. True parks the worker. */
    bool (*is_waiting)(SkOperator *self, unsigned worker);
} SkTransformOps;

typedef struct {
    /* Takes the batch whatever it returns; copy what you keep. END: no worker need send more. */
    SkFlow (*consume)(SkOperator *self, unsigned worker, const SkBatch *in, GError **error);
    /* Optional: called for every morsel, even one that sent no rows. Returns as consume() does. */
    SkFlow (*end_morsel)(SkOperator *self, unsigned worker, uint64_t morsel, GError **error);
    /* Optional: whether a worker that this sink parked may go on. Without it, any wake-up lets it. */
    bool (*has_room)(SkOperator *self, unsigned worker);
    /* Optional: the work after the last batch, in phases. next_phase() is called alone, first when all input is in and
     * then whenever a phase's tasks are all done, until it gives no tasks. Tasks start in order and run in parallel. */
    bool (*next_phase)(SkOperator *self, size_t *n_tasks, GError **error);
    bool (*run_task)(SkOperator *self, unsigned worker, size_t task, GError **error);
    /* Optional: offered before it runs, if its one source can deal them. True accepts. */
    bool (*accept_long_morsels)(SkOperator *self);
    bool parks_for_long; /* so a worker that it parks between morsels has the pipeline's operators trim */
    bool may_end_early;  /* so later pipelines wait to see whether they are needed */
} SkSinkOps;

typedef struct {
    const char *name;
    const SkSourceOps *source;
    const SkTransformOps *transform;
    const SkSinkOps *sink;
    /* Frees what the operator holds, but not its struct. Called once, as soon as its last pipeline has ended, or after
     * an error or cancel at any point. */
    void (*release)(SkOperator *self);
    /* Optional: frees the buffers that a worker does not need between two morsels. */
    void (*trim)(SkOperator *self, unsigned worker);
    bool outlasts_run; /* release() waits until the execution is freed */
    bool in_order;     /* one worker takes every morsel of its pipelines */
} SkOperatorClass;

/* The first member of each operator's own struct. */
struct SkOperator {
    const SkOperatorClass *class;
    SkQuery *query;
    const SkPlan *plan;
    SkAccount *account;
    struct SkExecution *execution;
    /* For EXPLAIN ANALYZE. The scheduler counts; the operator may set @detail, which is freed with g_free(). */
    atomic_uint_fast64_t rows_out, busy_ns;
    char *detail;
    /* The scheduler's own. Pipelines are counted from 1, so that 0 means none. */
    struct {
        size_t last_input, first_output, last_use;
        GSList *awaited; /* operators */
        atomic_bool satisfied;
        bool released;
    } schedule;
};

/* Allocates @size zeroed bytes that start with an SkOperator. */
void *sk_operator_new(const SkOperatorClass *class, size_t size, SkQuery *query, const SkPlan *plan);
/* Both call release() unless that has been done. */
void sk_operator_release(SkOperator *self);
void sk_operator_free(SkOperator *self);
/* No pipeline of @self starts until @sink has had all its input and its phases, or has turned out not to be needed.
 * Call it before the execution starts. It has no effect unless @sink's pipelines are added before those of @self. */
void sk_operator_wait_for(SkOperator *self, SkOperator *sink);
/* Wakes the parked workers of its execution, or keeps a worker that is about to park awake. Safe on any thread. */
void sk_operator_wake(SkOperator *self);

/* Makes or resets a worker's *@arena, and starts a batch there whose columns, those of the plan node, are unset. */
bool sk_operator_begin_batch(SkOperator *self, SkArena **arena, size_t n_rows, SkBatch *out,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;
