/* The scheduler. Work comes in phases: a pipeline's streaming, then each phase of its sink.
 *
 * 1. Workers join a phase while it is open. The first to find no work left closes it; the last to leave sets up the
 *    next one, alone, and carries on with it. So a small query runs from start to end as one task.
 * 2. A worker that takes a morsel or a task recruits one idle worker. No phase waits for a recruit that is still in the
 *    pool's queue; its task holds a reference, and may run after the execution has been freed.
 * 3. A worker parks only if nothing has woken the execution since before the step that told it to.
 * 4. No operator is called with the lock held.
 * 5. Where memory is tight, a worker recruits only after its morsel's first batch, which shows what a worker costs,
 *    and only if the budget can afford another. Nothing depends on a recruit, so that only slows the phase. */
#include "engine/exec/runtime/execution.h"

#include "engine/exec/runtime/pipeline.h"

/* A source that can tell its progress reads real input, and counts for this many of the others. */
#define MEASURED_PIPELINE_WEIGHT 10
/* With less of the limit than this for each worker, their row groups and buffers alone might use it up. */
#define TIGHT_BYTES_PER_WORKER ((size_t)256 << 20)

typedef enum { WORKER_IDLE, WORKER_BUSY, WORKER_PARKED } WorkerState;

typedef struct {
    SkExecution *execution;
    WorkerState state;
    bool joined;
    unsigned wakes_seen;
    bool owes_recruit;
    size_t held_at_claim; /* by the statement */
    SkPipelineCursor cursor;
} Worker;

struct SkExecution {
    SkQuery *query;
    GPtrArray *operators, *pipelines;
    size_t longest_pipeline;
    SkTask ended;
    void *ended_data;
    bool is_tight;

    /* The phase. Changed only between phases. */
    size_t n_started; /* the current pipeline is the last of them */
    size_t n_tasks;   /* of a phase; 0 while streaming */
    double weight_done, weight_total;

    atomic_size_t next_task;
    atomic_size_t worker_bytes; /* the most that starting a morsel of this pipeline has taken */
    atomic_bool halted;         /* the phase's workers are to drop what they are doing */
    atomic_uint n_idle, n_wakes;
    _Atomic double progress;

    GMutex lock; /* for the rest, and the workers' state and joined */
    GError *error;
    bool open;
    unsigned n_joined, n_workers;
    Worker *workers;
};

static void run_worker(void *data);

static void free_pipeline(void *data) {
    SkPipeline *pipeline = data;
    g_free(pipeline->operators);
    g_free(pipeline);
}

SkExecution *sk_execution_new(SkQuery *query) {
    SkExecution *execution = g_atomic_rc_box_new0(SkExecution);
    execution->query = query;
    execution->is_tight = query->n_workers > SK_FEWEST_WORKERS &&
                          sk_account_unused(query->account) / query->n_workers < TIGHT_BYTES_PER_WORKER;
    execution->operators = g_ptr_array_new();
    execution->pipelines = g_ptr_array_new_with_free_func(free_pipeline);
    execution->n_idle = execution->n_workers = query->n_workers;
    execution->workers = g_new0(Worker, query->n_workers);
    for (unsigned i = 0; i < query->n_workers; i++)
        execution->workers[i] = (Worker){.execution = execution, .cursor.worker = i};
    g_mutex_init(&execution->lock);
    return execution;
}

static void clear_execution(void *data) {
    SkExecution *execution = data;
    for (unsigned i = 0; i < execution->n_workers; i++)
        g_free(execution->workers[i].cursor.outputs);
    g_free(execution->workers);
    g_clear_error(&execution->error);
    g_mutex_clear(&execution->lock);
}

void sk_execution_free(SkExecution *execution) {
    if (execution == NULL)
        return;
    for (unsigned i = 0; i < execution->operators->len; i++)
        sk_operator_free(execution->operators->pdata[i]);
    g_ptr_array_unref(execution->operators);
    g_ptr_array_unref(execution->pipelines);
    g_atomic_rc_box_release_full(execution, clear_execution);
}

SkOperator *sk_execution_own(SkExecution *execution, SkOperator *op) {
    op->execution = execution;
    g_ptr_array_add(execution->operators, op);
    return op;
}

static double pipeline_weight(const SkPipeline *pipeline) {
    return pipeline->operators[0]->class->source->progress != NULL ? MEASURED_PIPELINE_WEIGHT : 1;
}

void sk_execution_add_pipeline(SkExecution *execution, SkOperator *const *operators, size_t n_operators) {
    SkPipeline *pipeline = g_new0(SkPipeline, 1);
    pipeline->operators = g_memdup2(operators, n_operators * sizeof(SkOperator *));
    pipeline->n_operators = n_operators;
    g_ptr_array_add(execution->pipelines, pipeline);
    execution->longest_pipeline = MAX(execution->longest_pipeline, n_operators);
    execution->weight_total += pipeline_weight(pipeline);

    size_t number = execution->pipelines->len, before = operators[n_operators - 1]->schedule.last_input;
    pipeline->follows = before > 0 ? execution->pipelines->pdata[before - 1] : NULL;
    for (size_t i = 0; i < n_operators; i++) {
        pipeline->in_order |= operators[i]->class->in_order;
        operators[i]->schedule.last_use = number;
        if (i == n_operators - 1)
            operators[i]->schedule.last_input = number;
        else if (operators[i]->schedule.first_output == 0)
            operators[i]->schedule.first_output = number;
    }
}

/* Waking and recruiting */

static void queue_worker(Worker *worker) {
    worker->state = WORKER_BUSY;
    g_atomic_rc_box_acquire(worker->execution);
    sk_pool_run(worker->execution->query->pool, run_worker, worker);
}

static void wake_locked(SkExecution *execution) {
    execution->n_wakes++;
    for (unsigned i = 0; i < execution->n_workers; i++)
        if (execution->workers[i].state == WORKER_PARKED)
            queue_worker(&execution->workers[i]);
}

static void wake(SkExecution *execution) {
    g_mutex_lock(&execution->lock);
    wake_locked(execution);
    g_mutex_unlock(&execution->lock);
}

void sk_operator_wake(SkOperator *self) { wake(self->execution); }

void sk_execution_cancel(SkExecution *execution, SkErrorCode reason) {
    sk_query_cancel(execution->query, reason);
    wake(execution);
}

static void recruit(SkExecution *execution) {
    if (execution->n_idle == 0)
        return;
    g_mutex_lock(&execution->lock);
    for (unsigned i = 0; i < execution->n_workers; i++) {
        if (execution->workers[i].state == WORKER_IDLE) {
            execution->n_idle--;
            queue_worker(&execution->workers[i]);
            break;
        }
    }
    g_mutex_unlock(&execution->lock);
}

static void recruit_if_affordable(Worker *worker) {
    SkExecution *execution = worker->execution;
    size_t held = sk_account_usage(execution->query->account).held;
    size_t cost = MAX(execution->worker_bytes, held - MIN(held, worker->held_at_claim));
    execution->worker_bytes = cost;
    worker->owes_recruit = false;
    /* Room for two, since another recruit may be under way. */
    if (execution->n_workers - execution->n_idle < SK_FEWEST_WORKERS ||
        sk_account_can_afford(execution->query->account, 2 * cost))
        recruit(execution);
}

/* Takes @error. Cancelling the query stops the other workers' long calls. */
static void fail(SkExecution *execution, GError *error) {
    g_mutex_lock(&execution->lock);
    if (execution->error == NULL)
        execution->error = g_steal_pointer(&error);
    g_mutex_unlock(&execution->lock);
    g_clear_error(&error);
    execution->halted = true;
    sk_query_cancel(execution->query, SK_ERROR_CANCELLED);
}

/* Between phases */

static SkPipeline *pipeline_number(const SkExecution *execution, size_t number) {
    return execution->pipelines->pdata[number - 1];
}

static SkPipeline *current_pipeline(const SkExecution *execution) {
    return pipeline_number(execution, execution->n_started);
}

/* False when the rows that it gives could only reach a sink that has enough. */
static bool is_needed(const SkExecution *execution, const SkOperator *op) {
    while (op->schedule.first_output != 0) {
        op = sk_pipeline_sink(pipeline_number(execution, op->schedule.first_output));
        if (op->schedule.satisfied)
            return false;
    }
    return true;
}

static void release_if_done(const SkExecution *execution, SkOperator *op) {
    if (op->schedule.last_use <= execution->n_started && !op->class->outlasts_run)
        sk_operator_release(op);
}

static void end_streaming(SkExecution *execution) {
    SkPipeline *pipeline = current_pipeline(execution);
    for (size_t i = 0; i < pipeline->n_operators - 1; i++)
        release_if_done(execution, pipeline->operators[i]);
    execution->weight_done += pipeline_weight(pipeline);
    execution->progress = execution->weight_done / execution->weight_total;
}

/* Whether the current pipeline's sink has another phase. */
static bool start_sink_phase(SkExecution *execution) {
    SkOperator *sink = sk_pipeline_sink(current_pipeline(execution));
    execution->n_tasks = 0;
    execution->next_task = 0;
    if (sink->schedule.last_input != execution->n_started || sink->class->sink->next_phase == NULL ||
        !is_needed(execution, sink))
        return false;
    GError *error = NULL;
    int64_t clock_ns = sk_clock_ns();
    if (!sk_query_keep_going(execution->query, &error) ||
        !sink->class->sink->next_phase(sink, &execution->n_tasks, &error)) {
        fail(execution, error);
        return false;
    }
    sk_operator_count_time(sink, &clock_ns);
    return execution->n_tasks > 0;
}

/* Whether the next pipeline has to run. */
static bool start_pipeline(SkExecution *execution) {
    execution->n_started++;
    execution->worker_bytes = 0;
    SkPipeline *pipeline = current_pipeline(execution);
    const SkOperator *sink = sk_pipeline_sink(pipeline);
    if (pipeline->follows != NULL)
        pipeline->first_morsel = pipeline->follows->first_morsel + pipeline->follows->n_morsels;
    return !sink->schedule.satisfied && is_needed(execution, sink);
}

/* False when no phase is left. */
static bool next_phase(SkExecution *execution) {
    execution->halted = false;
    while (execution->error == NULL) {
        if (execution->n_started > 0) {
            if (execution->n_tasks == 0)
                end_streaming(execution);
            if (start_sink_phase(execution))
                return true;
            release_if_done(execution, sk_pipeline_sink(current_pipeline(execution)));
        }
        if (execution->error != NULL || execution->n_started == execution->pipelines->len)
            break;
        if (start_pipeline(execution))
            return true;
    }
    return false;
}

static void finish(SkExecution *execution) {
    execution->n_started = execution->pipelines->len;
    for (unsigned i = 0; i < execution->operators->len; i++)
        release_if_done(execution, execution->operators->pdata[i]);
    execution->ended(execution->ended_data);
}

/* Within a phase */

static SkStep run_next_task(Worker *worker, GError **error) {
    SkExecution *execution = worker->execution;
    size_t task = atomic_fetch_add(&execution->next_task, 1);
    if (task >= execution->n_tasks)
        return SK_STEP_DRAINED;
    if (task + 1 < execution->n_tasks)
        recruit(execution);
    SkOperator *sink = sk_pipeline_sink(worker->cursor.pipeline);
    bool done = sink->class->sink->run_task(sink, worker->cursor.worker, task, error);
    sk_operator_count_time(sink, &worker->cursor.clock_ns);
    return done ? SK_STEP_MORE : SK_STEP_ERROR;
}

static SkStep take_step(Worker *worker) {
    SkExecution *execution = worker->execution;
    worker->wakes_seen = execution->n_wakes;
    if (execution->halted)
        return SK_STEP_DRAINED;
    GError *error = NULL;
    SkStep step = SK_STEP_ERROR;
    if (execution->is_tight && !worker->cursor.in_morsel)
        worker->held_at_claim = sk_account_usage(execution->query->account).held;
    if (sk_query_keep_going(execution->query, &error))
        step = execution->n_tasks > 0 ? run_next_task(worker, &error) : sk_pipeline_step(&worker->cursor, &error);
    if (step == SK_STEP_ERROR)
        fail(execution, error);
    else if (step == SK_STEP_SATISFIED)
        execution->halted = true;
    else if (step == SK_STEP_CLAIMED && !execution->is_tight)
        recruit(execution);
    else if (step == SK_STEP_CLAIMED)
        worker->owes_recruit = true;
    else if (worker->owes_recruit)
        recruit_if_affordable(worker);
    return step == SK_STEP_CLAIMED ? SK_STEP_MORE : step;
}

static void sample_progress(SkExecution *execution) {
    SkOperator *source = current_pipeline(execution)->operators[0];
    if (execution->n_tasks > 0 || source->class->source->progress == NULL)
        return;
    double part = source->class->source->progress(source);
    execution->progress = (execution->weight_done + part * MEASURED_PIPELINE_WEIGHT) / execution->weight_total;
}

/* SK_STEP_MORE means that its turn is over. */
static SkStep work(Worker *worker, int64_t *turn_started_ns) {
    worker->cursor.clock_ns = sk_clock_ns();
    for (;;) {
        SkStep step = take_step(worker);
        if (step == SK_STEP_PARK)
            sample_progress(worker->execution);
        if (step != SK_STEP_MORE)
            return step;
        if (worker->cursor.clock_ns - *turn_started_ns >= SK_TIME_SLICE_US * INT64_C(1000)) {
            sample_progress(worker->execution);
            if (sk_pool_has_queue(worker->execution->query->pool))
                return step;
            *turn_started_ns = worker->cursor.clock_ns;
        }
    }
}

/* The rest run with the lock held, and those that return a bool say whether the worker's task goes on. */

static bool join_phase(Worker *worker) {
    SkExecution *execution = worker->execution;
    if (!execution->open) {
        worker->state = WORKER_IDLE;
        execution->n_idle++;
        return false;
    }
    worker->joined = true;
    worker->owes_recruit = false;
    execution->n_joined++;
    SkPipelineCursor *cursor = &worker->cursor;
    if (cursor->outputs == NULL)
        cursor->outputs = g_new(SkOperatorOutput, execution->longest_pipeline);
    cursor->pipeline = current_pipeline(execution);
    cursor->in_morsel = cursor->awaits_room = false;
    memset(cursor->outputs, 0, cursor->pipeline->n_operators * sizeof(SkOperatorOutput));
    return true;
}

static bool open_next_phase(SkExecution *execution) {
    g_mutex_unlock(&execution->lock);
    bool open = next_phase(execution);
    if (!open)
        finish(execution);
    g_mutex_lock(&execution->lock);
    execution->open = open;
    return open;
}

static bool leave_phase(Worker *worker) {
    SkExecution *execution = worker->execution;
    worker->joined = false;
    execution->open = false;
    if (--execution->n_joined == 0)
        return open_next_phase(execution);
    wake_locked(execution);
    return true;
}

static bool handle_step(Worker *worker, SkStep step) {
    SkExecution *execution = worker->execution;
    if (step == SK_STEP_MORE) {
        queue_worker(worker);
        return false;
    }
    if (step == SK_STEP_PARK) {
        if (worker->wakes_seen == execution->n_wakes)
            worker->state = WORKER_PARKED;
        return worker->state != WORKER_PARKED;
    }
    if (step == SK_STEP_SATISFIED)
        sk_pipeline_sink(worker->cursor.pipeline)->schedule.satisfied = true;
    return leave_phase(worker);
}

static void take_turn(Worker *worker, bool first) {
    SkExecution *execution = worker->execution;
    int64_t turn_started_ns = sk_clock_ns();
    g_mutex_lock(&execution->lock);
    bool going = !first || open_next_phase(execution);
    while (going && (worker->joined || join_phase(worker))) {
        g_mutex_unlock(&execution->lock);
        SkStep step = work(worker, &turn_started_ns);
        g_mutex_lock(&execution->lock);
        going = handle_step(worker, step);
    }
    g_mutex_unlock(&execution->lock);
    g_atomic_rc_box_release_full(execution, clear_execution);
}

static void run_worker(void *data) { take_turn(data, false); }

static void run_first_worker(void *data) { take_turn(data, true); }

/* From outside */

void sk_execution_start(SkExecution *execution, SkTask ended, void *data) {
    g_mutex_lock(&execution->lock);
    execution->ended = ended;
    execution->ended_data = data;
    execution->workers[0].state = WORKER_BUSY;
    execution->n_idle--;
    g_atomic_rc_box_acquire(execution);
    g_mutex_unlock(&execution->lock);
    sk_pool_run(execution->query->pool, run_first_worker, &execution->workers[0]);
}

static void announce_end(void *queue) {
    g_async_queue_push(queue, queue);
    g_async_queue_unref(queue);
}

bool sk_execution_run(SkExecution *execution, GError **error) {
    g_autoptr(GAsyncQueue) ends = g_async_queue_new();
    sk_execution_start(execution, announce_end, g_async_queue_ref(ends));
    g_async_queue_pop(ends);
    if (execution->error != NULL)
        g_propagate_error(error, g_error_copy(execution->error));
    return execution->error == NULL;
}

const GError *sk_execution_error(SkExecution *execution) { return execution->error; }

bool sk_execution_is_parked(SkExecution *execution) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&execution->lock);
    for (unsigned i = 0; i < execution->n_workers; i++)
        if (execution->workers[i].state == WORKER_BUSY)
            return false;
    return true;
}

double sk_execution_progress(SkExecution *execution) { return execution->progress; }

SkNodeStats sk_execution_stats(SkExecution *execution, const SkPlan *node) {
    for (unsigned i = 0; i < execution->operators->len; i++) {
        const SkOperator *op = execution->operators->pdata[i];
        if (op->plan == node) {
            SkUsage usage = sk_account_usage(op->account);
            return (SkNodeStats){op->rows_out, op->busy_ns, usage.peak, usage.spilled, op->detail};
        }
    }
    return (SkNodeStats){0};
}
