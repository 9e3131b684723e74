/* The scheduler. A pipeline's work comes in phases: its streaming, then each phase of its sink. schedule.h says which
 * pipeline a free worker goes to.
 *
 * 1. Workers join a phase while it is open, and stay until it has no work left. The first to find none closes it. Once
 *    all have left, one sets up the next, alone. A worker that leaves or sets up a phase then looks for work itself, so
 *    a small query runs from start to end as one task.
 * 2. A worker that takes a morsel or a task recruits idle workers. No phase waits for a recruit that is still in the
 *    pool's queue; its task holds a reference, and may run after the execution has been freed.
 * 3. A worker parks only if nothing has woken the execution since before the step that told it to.
 * 4. No operator is called with the lock held.
 * 5. Where memory is tight, a worker recruits only after its morsel's first batch, which shows what a worker costs,
 *    and only if the budget can afford another. Nothing depends on a recruit, so that only slows the phase.
 * 6. After an error nothing starts. The execution ends when the last worker has left its phase. */
#include "engine/exec/runtime/execution.h"

#include "engine/exec/runtime/critical_path.h"

/* A source that can tell its progress reads real input, and counts for this many of the others. */
#define MEASURED_PIPELINE_WEIGHT 10
/* With less of the limit than this for each worker, their row groups and buffers alone might use it up. */
#define TIGHT_BYTES_PER_WORKER ((size_t)256 << 20)
/* A pipeline starts before its turn only while no more than this part of the memory limit is in use. */
#define OVERLAP_DIVISOR 4
/* With one, the last of 64 workers would start 63 wake-ups after the first. */
#define RECRUITS_PER_CLAIM 2U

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
    GPtrArray *operators;
    size_t longest_pipeline;
    SkTask ended;
    void *ended_data;
    bool is_tight, is_measured;
    unsigned weight_total;
    GArray *span_parts; /* once a measured run has ended */

    atomic_bool has_failed;
    atomic_uint n_idle, n_wakes, weight_done;
    _Atomic double progress;

    GMutex lock; /* for the rest, and the workers' state and joined */
    SkSchedule schedule;
    GError *error;
    bool has_ended;
    unsigned n_active; /* workers that are in a phase, or setting one up */
    unsigned n_workers;
    Worker *workers;
};

static void run_worker(void *data);

static bool is_short_of_memory(const SkQuery *query) {
    return sk_account_unused(query->account) / query->n_workers < TIGHT_BYTES_PER_WORKER;
}

SkExecution *sk_execution_new(SkQuery *query) {
    SkExecution *execution = g_atomic_rc_box_new0(SkExecution);
    execution->query = query;
    execution->is_tight = query->n_workers > SK_FEWEST_WORKERS && is_short_of_memory(query);
    execution->operators = g_ptr_array_new();
    sk_schedule_init(&execution->schedule);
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
    sk_schedule_clear(&execution->schedule);
    g_clear_pointer(&execution->span_parts, g_array_unref);
    g_atomic_rc_box_release_full(execution, clear_execution);
}

SkOperator *sk_execution_own(SkExecution *execution, SkOperator *op) {
    op->execution = execution;
    g_ptr_array_add(execution->operators, op);
    return op;
}

static unsigned pipeline_weight(const SkPipeline *pipeline) {
    return pipeline->operators[0]->class->source->progress != NULL ? MEASURED_PIPELINE_WEIGHT : 1;
}

void sk_execution_allow_overlap(SkExecution *execution) {
    execution->schedule.allows_overlap = !is_short_of_memory(execution->query);
}

void sk_execution_add_pipeline(SkExecution *execution, SkOperator *const *operators, size_t n_operators) {
    execution->longest_pipeline = MAX(execution->longest_pipeline, n_operators);
    execution->weight_total += pipeline_weight(sk_schedule_add(&execution->schedule, operators, n_operators));
}

void sk_execution_forbid_overlap(SkExecution *execution) {
    for (unsigned i = 0; i < execution->schedule.pipelines->len; i++)
        ((SkPipeline *)execution->schedule.pipelines->pdata[i])->waits_for_all = true;
}

void sk_execution_measure(SkExecution *execution) {
    execution->is_measured = true;
    for (unsigned i = 0; i < execution->schedule.pipelines->len; i++) {
        SkPipeline *pipeline = execution->schedule.pipelines->pdata[i];
        pipeline->timings = g_new0(SkTimings, pipeline->n_operators);
    }
}

/* The time since the worker's last lap is left uncounted. */
static void start_stopwatch(Worker *worker) {
    if (worker->execution->is_measured)
        sk_stopwatch_attach(&worker->cursor.stopwatch);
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

static void recruit(Worker *worker, size_t count) {
    SkExecution *execution = worker->execution;
    if (execution->n_idle == 0 || count == 0)
        return;
    g_mutex_lock(&execution->lock);
    for (unsigned i = 0; i < execution->n_workers && count > 0; i++) {
        if (execution->workers[i].state == WORKER_IDLE) {
            execution->n_idle--;
            count--;
            queue_worker(&execution->workers[i]);
        }
    }
    g_mutex_unlock(&execution->lock);
    start_stopwatch(worker);
}

static void recruit_if_affordable(Worker *worker) {
    SkExecution *execution = worker->execution;
    SkPipeline *pipeline = worker->cursor.pipeline;
    size_t held = sk_account_usage(execution->query->account).held;
    size_t cost = MAX(pipeline->worker_bytes, held - MIN(held, worker->held_at_claim));
    pipeline->worker_bytes = cost;
    worker->owes_recruit = false;
    /* Room for two, since another recruit may be under way. */
    if (execution->n_workers - execution->n_idle < SK_FEWEST_WORKERS ||
        sk_account_can_afford(execution->query->account, 2 * cost))
        recruit(worker, 1);
}

/* Takes @error. Cancelling the query stops the other workers' long calls. */
static void fail(SkExecution *execution, GError *error) {
    g_mutex_lock(&execution->lock);
    if (execution->error == NULL)
        execution->error = g_steal_pointer(&error);
    execution->has_failed = true;
    g_mutex_unlock(&execution->lock);
    g_clear_error(&error);
    sk_execution_cancel(execution, SK_ERROR_CANCELLED);
}

/* Between phases */

/* @part is a weight beyond that of the pipelines that have streamed. */
static void raise_progress(SkExecution *execution, double part) {
    double now = MIN((execution->weight_done + part) / execution->weight_total, 1), before = execution->progress;
    while (now > before && !atomic_compare_exchange_weak(&execution->progress, &before, now))
        continue;
}

static void release_if_done(SkPipelineCursor *cursor, size_t index) {
    SkOperator *op = cursor->pipeline->operators[index];
    if (op->schedule.last_use != cursor->pipeline->number || op->class->outlasts_run)
        return;
    sk_operator_release(op);
    sk_pipeline_count_time(cursor, index, SK_SPAN_RELEASE);
}

static void end_streaming(Worker *worker) {
    const SkPipeline *pipeline = worker->cursor.pipeline;
    for (size_t i = 0; i < pipeline->n_operators - 1; i++)
        release_if_done(&worker->cursor, i);
    worker->execution->weight_done += pipeline_weight(pipeline);
    raise_progress(worker->execution, 0);
}

/* Whether the pipeline's sink has another phase. */
static bool start_sink_phase(Worker *worker) {
    SkExecution *execution = worker->execution;
    SkPipeline *pipeline = worker->cursor.pipeline;
    SkOperator *sink = sk_pipeline_sink(pipeline);
    pipeline->n_tasks = 0;
    pipeline->next_task = 0;
    if (sink->schedule.last_input != pipeline->number || sink->class->sink->next_phase == NULL ||
        !sk_schedule_needs(&execution->schedule, sink))
        return false;
    GError *error = NULL;
    if (!sk_query_keep_going(execution->query, &error) ||
        !sink->class->sink->next_phase(sink, &pipeline->n_tasks, &error)) {
        fail(execution, error);
        return false;
    }
    sk_pipeline_count_time(&worker->cursor, pipeline->n_operators - 1, SK_SPAN_NEXT_PHASE);
    return pipeline->n_tasks > 0;
}

/* False when the worker's pipeline has no phase left. */
static bool next_phase(Worker *worker) {
    SkPipeline *pipeline = worker->cursor.pipeline;
    sk_pipeline_count_chain(pipeline);
    if (pipeline->n_tasks == 0)
        end_streaming(worker);
    if (start_sink_phase(worker))
        return true;
    release_if_done(&worker->cursor, pipeline->n_operators - 1);
    return false;
}

static void finish(SkExecution *execution) {
    for (unsigned i = 0; i < execution->operators->len; i++) {
        SkOperator *op = execution->operators->pdata[i];
        if (!op->class->outlasts_run)
            sk_operator_release(op);
    }
    if (execution->is_measured)
        execution->span_parts = sk_critical_path(&execution->schedule);
    execution->ended(execution->ended_data);
}

/* Within a phase */

static SkStep run_next_task(Worker *worker, GError **error) {
    SkPipeline *pipeline = worker->cursor.pipeline;
    size_t task = atomic_fetch_add(&pipeline->next_task, 1);
    if (task >= pipeline->n_tasks)
        return SK_STEP_DRAINED;
    recruit(worker, MIN(pipeline->n_tasks - task - 1, RECRUITS_PER_CLAIM));
    SkOperator *sink = sk_pipeline_sink(pipeline);
    worker->cursor.stopwatch.chain_ns = 0;
    bool done = sink->class->sink->run_task(sink, worker->cursor.worker, task, error);
    sk_pipeline_count_time(&worker->cursor, pipeline->n_operators - 1, SK_SPAN_SERIAL_IN_TASKS);
    return done ? SK_STEP_MORE : SK_STEP_ERROR;
}

static SkStep take_step(Worker *worker) {
    SkExecution *execution = worker->execution;
    SkPipeline *pipeline = worker->cursor.pipeline;
    SkOperator *sink = sk_pipeline_sink(pipeline);
    worker->wakes_seen = execution->n_wakes;
    if (execution->has_failed || (pipeline->n_tasks == 0 && sink->schedule.satisfied))
        return SK_STEP_DRAINED;
    GError *error = NULL;
    SkStep step = SK_STEP_ERROR;
    if (execution->is_tight && !worker->cursor.in_morsel)
        worker->held_at_claim = sk_account_usage(execution->query->account).held;
    if (sk_query_keep_going(execution->query, &error))
        step = pipeline->n_tasks > 0 ? run_next_task(worker, &error) : sk_pipeline_step(&worker->cursor, &error);
    if (step == SK_STEP_ERROR)
        fail(execution, error);
    else if (step == SK_STEP_SATISFIED)
        sink->schedule.satisfied = true;
    else if (step == SK_STEP_CLAIMED && !execution->is_tight)
        recruit(worker, MIN(pipeline->n_morsels, RECRUITS_PER_CLAIM));
    else if (step == SK_STEP_CLAIMED)
        worker->owes_recruit = true;
    else if (worker->owes_recruit)
        recruit_if_affordable(worker);
    return step == SK_STEP_CLAIMED ? SK_STEP_MORE : step;
}

static void sample_progress(Worker *worker) {
    const SkPipeline *pipeline = worker->cursor.pipeline;
    SkOperator *source = pipeline->operators[0];
    if (pipeline->n_tasks == 0 && source->class->source->progress != NULL)
        raise_progress(worker->execution, source->class->source->progress(source) * MEASURED_PIPELINE_WEIGHT);
}

/* SK_STEP_MORE means that its turn is over. */
static SkStep work(Worker *worker, int64_t *turn_started_us) {
    for (;;) {
        SkStep step = take_step(worker);
        if (step == SK_STEP_PARK) {
            worker->cursor.pipeline->has_parked = true;
            sample_progress(worker);
        }
        if (step != SK_STEP_MORE)
            return step;
        int64_t now_us = g_get_monotonic_time();
        if (now_us - *turn_started_us >= SK_TIME_SLICE_US) {
            sample_progress(worker);
            if (sk_pool_has_queue(worker->execution->query->pool))
                return step;
            *turn_started_us = now_us;
        }
    }
}

/* The rest run with the lock held, and those that return a bool say whether the worker's task goes on. */

static void join_phase(Worker *worker) {
    SkExecution *execution = worker->execution;
    SkPipelineCursor *cursor = &worker->cursor;
    worker->joined = true;
    worker->owes_recruit = false;
    cursor->pipeline->n_joined++;
    execution->n_active++;
    if (cursor->outputs == NULL)
        cursor->outputs = g_new(SkOperatorOutput, execution->longest_pipeline);
    cursor->in_morsel = cursor->awaits_room = false;
    memset(cursor->outputs, 0, cursor->pipeline->n_operators * sizeof(SkOperatorOutput));
}

static void leave_phase(Worker *worker) {
    SkPipeline *pipeline = worker->cursor.pipeline;
    worker->joined = false;
    worker->execution->n_active--;
    pipeline->state = SK_PIPELINE_CLOSED;
    if (--pipeline->n_joined > 0)
        wake_locked(worker->execution);
}

static void advance(Worker *worker) {
    SkExecution *execution = worker->execution;
    SkPipeline *pipeline = worker->cursor.pipeline;
    pipeline->state = SK_PIPELINE_ADVANCING;
    execution->n_active++;
    g_mutex_unlock(&execution->lock);
    start_stopwatch(worker);
    bool has_phase = next_phase(worker);
    sk_stopwatch_attach(NULL);
    g_mutex_lock(&execution->lock);
    execution->n_active--;
    pipeline->state = has_phase ? SK_PIPELINE_OPEN : SK_PIPELINE_DONE;
}

static SkPipeline *next_pipeline(SkExecution *execution) {
    if (execution->has_ended || execution->has_failed)
        return NULL;
    const SkAccount *account = execution->query->account;
    size_t limit = sk_account_usage(account).limit;
    return sk_schedule_next(&execution->schedule, limit - sk_account_unused(account) <= limit / OVERLAP_DIVISOR);
}

static bool find_work(Worker *worker) {
    SkExecution *execution = worker->execution;
    while ((worker->cursor.pipeline = next_pipeline(execution)) != NULL) {
        if (worker->cursor.pipeline->state == SK_PIPELINE_OPEN) {
            join_phase(worker);
            return true;
        }
        advance(worker);
    }
    /* By rule 5 of schedule.h, there is work as long as a pipeline is left and no worker is active. */
    if (!execution->has_ended && execution->n_active == 0) {
        g_assert(execution->has_failed || sk_schedule_is_done(&execution->schedule));
        execution->has_ended = true;
        g_mutex_unlock(&execution->lock);
        finish(execution);
        g_mutex_lock(&execution->lock);
    }
    worker->state = WORKER_IDLE;
    execution->n_idle++;
    return false;
}

static bool handle_step(Worker *worker, SkStep step) {
    if (step == SK_STEP_MORE) {
        queue_worker(worker);
        return false;
    }
    if (step != SK_STEP_PARK)
        leave_phase(worker);
    else if (worker->wakes_seen == worker->execution->n_wakes)
        worker->state = WORKER_PARKED;
    return worker->state != WORKER_PARKED;
}

static void run_worker(void *data) {
    Worker *worker = data;
    SkExecution *execution = worker->execution;
    int64_t turn_started_us = g_get_monotonic_time();
    g_mutex_lock(&execution->lock);
    for (bool going = true; going && (worker->joined || find_work(worker));) {
        g_mutex_unlock(&execution->lock);
        start_stopwatch(worker);
        SkStep step = work(worker, &turn_started_us);
        sk_stopwatch_attach(NULL);
        g_mutex_lock(&execution->lock);
        going = handle_step(worker, step);
    }
    g_mutex_unlock(&execution->lock);
    g_atomic_rc_box_release_full(execution, clear_execution);
}

/* From outside */

void sk_execution_start(SkExecution *execution, SkTask ended, void *data) {
    g_mutex_lock(&execution->lock);
    execution->ended = ended;
    execution->ended_data = data;
    sk_schedule_seal(&execution->schedule);
    execution->workers[0].state = WORKER_BUSY;
    execution->n_idle--;
    g_atomic_rc_box_acquire(execution);
    g_mutex_unlock(&execution->lock);
    sk_pool_run(execution->query->pool, run_worker, &execution->workers[0]);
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

bool sk_execution_has_overlapped(SkExecution *execution) { return execution->schedule.has_overlapped; }

bool sk_execution_is_parked(SkExecution *execution) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&execution->lock);
    for (unsigned i = 0; i < execution->n_workers; i++)
        if (execution->workers[i].state == WORKER_BUSY)
            return false;
    return true;
}

double sk_execution_progress(SkExecution *execution) { return execution->progress; }

SkRunStats sk_execution_run_stats(SkExecution *execution) {
    SkRunStats stats = {.parts = (SkSpanPart *)(void *)execution->span_parts->data, execution->span_parts->len};
    for (unsigned i = 0; i < execution->operators->len; i++)
        stats.work_ns += ((SkOperator *)execution->operators->pdata[i])->busy_ns;
    for (size_t i = 0; i < stats.n_parts; i++)
        stats.span_ns += (uint64_t)stats.parts[i].ns;
    return stats;
}

static uint64_t span_of_node(const GArray *parts, const SkPlan *node) {
    uint64_t ns = 0;
    for (unsigned i = 0; i < parts->len; i++) {
        SkSpanPart part = g_array_index(parts, SkSpanPart, i);
        ns += part.op->plan == node ? (uint64_t)part.ns : 0;
    }
    return ns;
}

SkNodeStats sk_execution_stats(SkExecution *execution, const SkPlan *node) {
    for (unsigned i = 0; i < execution->operators->len; i++) {
        const SkOperator *op = execution->operators->pdata[i];
        if (op->plan == node) {
            SkUsage usage = sk_account_usage(op->account);
            uint64_t span_ns = span_of_node(execution->span_parts, node);
            return (SkNodeStats){op->rows_out, op->busy_ns, span_ns, usage.peak, usage.spilled, op->detail};
        }
    }
    return (SkNodeStats){0};
}
