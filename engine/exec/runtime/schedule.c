#include "engine/exec/runtime/schedule.h"

/* How far past the earliest unfinished pipeline a free worker looks. */
#define LOOKAHEAD 256

static void free_pipeline(void *data) {
    SkPipeline *pipeline = data;
    g_ptr_array_unref(pipeline->prerequisites);
    g_free(pipeline->timings);
    g_free(pipeline->operators);
    g_free(pipeline);
}

void sk_schedule_init(SkSchedule *schedule) { *schedule = (SkSchedule){g_ptr_array_new_with_free_func(free_pipeline)}; }

void sk_schedule_clear(SkSchedule *schedule) { g_ptr_array_unref(schedule->pipelines); }

static SkPipeline *numbered(const SkSchedule *schedule, size_t number) {
    return number > 0 ? schedule->pipelines->pdata[number - 1] : NULL;
}

static void require(SkPipeline *pipeline, SkPipeline *prerequisite) {
    if (prerequisite != NULL && prerequisite->number < pipeline->number)
        g_ptr_array_add(pipeline->prerequisites, prerequisite);
}

SkPipeline *sk_schedule_add(SkSchedule *schedule, SkOperator *const *operators, size_t n_operators) {
    SkOperator *sink = operators[n_operators - 1];
    SkPipeline *pipeline = g_new0(SkPipeline, 1);
    g_ptr_array_add(schedule->pipelines, pipeline);
    pipeline->number = schedule->pipelines->len;
    pipeline->operators = g_memdup2(operators, n_operators * sizeof(SkOperator *));
    pipeline->n_operators = n_operators;
    pipeline->prerequisites = g_ptr_array_new();
    pipeline->follows = numbered(schedule, sink->schedule.last_input);
    require(pipeline, schedule->barrier);
    for (size_t i = 0; i < n_operators - 1; i++) {
        SkOperator *op = operators[i];
        require(pipeline, numbered(schedule, i == 0 ? op->schedule.last_use : op->schedule.last_input));
        pipeline->in_order |= op->class->in_order;
        op->schedule.last_use = pipeline->number;
        if (op->schedule.first_output == 0)
            op->schedule.first_output = pipeline->number;
    }
    pipeline->in_order |= sink->class->in_order;
    sink->schedule.last_use = sink->schedule.last_input = pipeline->number;
    pipeline->waits_for_all = !schedule->allows_overlap || pipeline->in_order;
    if (pipeline->in_order || sink->class->sink->may_end_early)
        schedule->barrier = pipeline;
    return pipeline;
}

void sk_schedule_seal(SkSchedule *schedule) {
    for (size_t number = 1; number <= schedule->pipelines->len; number++) {
        SkPipeline *pipeline = numbered(schedule, number);
        for (size_t i = 0; i < pipeline->n_operators; i++)
            for (GSList *awaited = pipeline->operators[i]->schedule.awaited; awaited != NULL; awaited = awaited->next)
                require(pipeline, numbered(schedule, ((SkOperator *)awaited->data)->schedule.last_input));
    }
}

bool sk_schedule_needs(const SkSchedule *schedule, const SkOperator *op) {
    while (op->schedule.first_output != 0) {
        op = sk_pipeline_sink(numbered(schedule, op->schedule.first_output));
        if (op->schedule.satisfied)
            return false;
    }
    return true;
}

/* A claim that began before the source ran out may still bring a morsel. No later one can. */
static bool has_dealt(const SkPipeline *pipeline) {
    return pipeline->state > SK_PIPELINE_OPEN && pipeline->n_claiming == 0;
}

static bool may_start_early(const SkPipeline *pipeline) {
    if (pipeline->waits_for_all || (pipeline->follows != NULL && !has_dealt(pipeline->follows)))
        return false;
    for (size_t i = 0; i < pipeline->prerequisites->len; i++)
        if (((SkPipeline *)pipeline->prerequisites->pdata[i])->state != SK_PIPELINE_DONE)
            return false;
    return true;
}

static void start(SkSchedule *schedule, SkPipeline *pipeline) {
    const SkOperator *sink = sk_pipeline_sink(pipeline);
    schedule->has_overlapped |= pipeline->number > schedule->n_done + 1;
    if (pipeline->follows != NULL)
        pipeline->first_morsel = pipeline->follows->first_morsel + pipeline->follows->n_morsels;
    bool is_needed = !sink->schedule.satisfied && sk_schedule_needs(schedule, sink);
    pipeline->state = is_needed ? SK_PIPELINE_OPEN : SK_PIPELINE_CLOSED;
}

static bool has_work(const SkPipeline *pipeline) {
    return pipeline->state == SK_PIPELINE_OPEN ||
           (pipeline->state == SK_PIPELINE_CLOSED && pipeline->n_joined == 0 &&
            (pipeline->follows == NULL || pipeline->follows->state == SK_PIPELINE_DONE));
}

bool sk_schedule_is_done(SkSchedule *schedule) {
    while (schedule->n_done < schedule->pipelines->len &&
           numbered(schedule, schedule->n_done + 1)->state == SK_PIPELINE_DONE)
        schedule->n_done++;
    return schedule->n_done == schedule->pipelines->len;
}

SkPipeline *sk_schedule_next(SkSchedule *schedule, bool has_spare_memory) {
    if (sk_schedule_is_done(schedule))
        return NULL;
    size_t first = schedule->n_done + 1, last = MIN(first + LOOKAHEAD, schedule->pipelines->len);
    for (size_t number = first; number <= last; number++) {
        SkPipeline *pipeline = numbered(schedule, number);
        if (pipeline->state == SK_PIPELINE_WAITING && (number == first || may_start_early(pipeline))) {
            if (number == first || has_spare_memory)
                start(schedule, pipeline);
            else
                pipeline->waits_for_all = true;
        }
        if (has_work(pipeline))
            return pipeline;
    }
    return NULL;
}
