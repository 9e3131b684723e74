#include "engine/exec/runtime/pipeline.h"

static SkLapKind kind_of_lap(const SkPipeline *pipeline, SkSpanCause cause) {
    if (cause == SK_SPAN_SERIAL_IN_TASKS || (cause == SK_SPAN_SERIAL && !pipeline->in_order))
        return SK_LAP_PARALLEL;
    return cause == SK_SPAN_CLAIMS && !pipeline->in_order ? SK_LAP_SERIAL : SK_LAP_ALONE;
}

void sk_pipeline_count_time(SkPipelineCursor *cursor, size_t index, SkSpanCause cause) {
    SkPipeline *pipeline = cursor->pipeline;
    if (pipeline->timings == NULL)
        return;
    SkLapKind kind = kind_of_lap(pipeline, cause);
    SkLap lap = sk_stopwatch_lap(&cursor->stopwatch, kind);
    pipeline->operators[index]->busy_ns += (uint64_t)lap.total_ns;
    pipeline->timings[index].ns[cause] += lap.serial_ns;
    int_fast64_t longest = pipeline->longest_chain_ns, chain = kind != SK_LAP_ALONE ? cursor->stopwatch.chain_ns : 0;
    while (chain > longest && !atomic_compare_exchange_weak(&pipeline->longest_chain_ns, &longest, chain))
        continue;
}

void sk_pipeline_count_chain(SkPipeline *pipeline) {
    int64_t ns = atomic_exchange(&pipeline->longest_chain_ns, 0);
    if (pipeline->timings != NULL && pipeline->n_tasks == 0)
        pipeline->timings[0].ns[SK_SPAN_MORSELS] += ns;
    else if (pipeline->timings != NULL)
        pipeline->timings[pipeline->n_operators - 1].ns[SK_SPAN_TASKS] += ns;
}

static void count_output(SkPipelineCursor *cursor, size_t index) {
    sk_pipeline_count_time(cursor, index, SK_SPAN_SERIAL);
    if (cursor->pipeline->timings != NULL)
        cursor->pipeline->operators[index]->rows_out += cursor->outputs[index].batch.n_rows;
}

static SkStep handle_sink_flow(SkPipelineCursor *cursor, SkFlow flow) {
    sk_pipeline_count_time(cursor, cursor->pipeline->n_operators - 1, SK_SPAN_SERIAL);
    cursor->awaits_room = flow == SK_FLOW_PARK;
    static const SkStep steps[] = {[SK_FLOW_OK] = SK_STEP_MORE,
                                   [SK_FLOW_END] = SK_STEP_SATISFIED,
                                   [SK_FLOW_PARK] = SK_STEP_PARK,
                                   [SK_FLOW_ERROR] = SK_STEP_ERROR};
    return steps[flow];
}

static SkStep claim_morsel(SkPipelineCursor *cursor, GError **error) {
    SkPipeline *pipeline = cursor->pipeline;
    SkOperator *source = pipeline->operators[0];
    unsigned holder = 0;
    if (pipeline->in_order && !atomic_compare_exchange_strong(&pipeline->sole_worker, &holder, cursor->worker + 1) &&
        holder != cursor->worker + 1)
        return SK_STEP_PARK;
    uint64_t morsel = 0;
    cursor->stopwatch.chain_ns = 0;
    pipeline->n_claiming++;
    SkFlow flow = source->class->source->claim(source, cursor->worker, &morsel, error);
    pipeline->n_morsels += flow == SK_FLOW_OK;
    pipeline->n_claiming--;
    sk_pipeline_count_time(cursor, 0, SK_SPAN_CLAIMS);
    if (flow == SK_FLOW_END)
        pipeline->sole_worker = 0;
    if (flow != SK_FLOW_OK)
        return flow == SK_FLOW_END ? SK_STEP_DRAINED : flow == SK_FLOW_PARK ? SK_STEP_PARK : SK_STEP_ERROR;
    cursor->morsel = pipeline->first_morsel + morsel;
    cursor->n_rows = 0;
    cursor->in_morsel = true;
    return pipeline->in_order ? SK_STEP_MORE : SK_STEP_CLAIMED;
}

static void trim_operators(const SkPipelineCursor *cursor) {
    for (size_t i = 0; i < cursor->pipeline->n_operators - 1; i++) {
        SkOperator *op = cursor->pipeline->operators[i];
        if (op->class->trim != NULL)
            op->class->trim(op, cursor->worker);
    }
}

static SkStep end_morsel(SkPipelineCursor *cursor, GError **error) {
    SkOperator *sink = sk_pipeline_sink(cursor->pipeline);
    cursor->in_morsel = false;
    if (sink->class->sink->end_morsel == NULL)
        return SK_STEP_MORE;
    SkFlow flow = sink->class->sink->end_morsel(sink, cursor->worker, cursor->morsel, error);
    if (flow == SK_FLOW_PARK && sink->class->sink->parks_for_long)
        trim_operators(cursor);
    return handle_sink_flow(cursor, flow);
}

/* Takes what the operator before @index gave through the rest of the pipeline. */
static SkStep push_from(SkPipelineCursor *cursor, size_t index, GError **error) {
    const SkPipeline *pipeline = cursor->pipeline;
    for (; index < pipeline->n_operators - 1; index++) {
        SkOperator *op = pipeline->operators[index];
        SkOperatorOutput *output = &cursor->outputs[index];
        *output = (SkOperatorOutput){0};
        if (!op->class->transform->apply(op, cursor->worker, &output[-1].batch, &output->batch, &output->again, error))
            return SK_STEP_ERROR;
        count_output(cursor, index);
        if (output->batch.n_rows == 0)
            return SK_STEP_MORE;
    }
    SkOperator *sink = pipeline->operators[index];
    SkBatch batch = cursor->outputs[index - 1].batch;
    batch.position = (cursor->morsel << SK_MORSEL_SHIFT) + cursor->n_rows;
    cursor->n_rows += batch.n_rows;
    return handle_sink_flow(cursor, sink->class->sink->consume(sink, cursor->worker, &batch, error));
}

static SkStep read_batch(SkPipelineCursor *cursor, GError **error) {
    SkOperator *source = cursor->pipeline->operators[0];
    SkBatch *batch = &cursor->outputs[0].batch;
    *batch = (SkBatch){0};
    SkFlow flow = source->class->source->read(source, cursor->worker, batch, error);
    if (flow != SK_FLOW_OK)
        batch->n_rows = 0;
    count_output(cursor, 0);
    if (flow == SK_FLOW_END)
        return end_morsel(cursor, error);
    if (flow != SK_FLOW_OK)
        return flow == SK_FLOW_PARK ? SK_STEP_PARK : SK_STEP_ERROR;
    return batch->n_rows > 0 ? push_from(cursor, 1, error) : SK_STEP_MORE;
}

SkStep sk_pipeline_step(SkPipelineCursor *cursor, GError **error) {
    if (cursor->awaits_room) {
        SkOperator *sink = sk_pipeline_sink(cursor->pipeline);
        if (sink->class->sink->has_room != NULL && !sink->class->sink->has_room(sink, cursor->worker))
            return SK_STEP_PARK;
        cursor->awaits_room = false;
    }
    if (!cursor->in_morsel)
        return claim_morsel(cursor, error);
    for (size_t index = cursor->pipeline->n_operators - 2; index > 0; index--) {
        SkOperator *op = cursor->pipeline->operators[index];
        if (!cursor->outputs[index].again)
            continue;
        bool waits = op->class->transform->is_waiting != NULL && op->class->transform->is_waiting(op, cursor->worker);
        return waits ? SK_STEP_PARK : push_from(cursor, index, error);
    }
    return read_batch(cursor, error);
}
