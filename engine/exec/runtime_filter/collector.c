#include "engine/exec/runtime_filter/collector.h"

#include "engine/exec/expr/sliced_evaluator.h"

typedef struct {
    SkOperator base;
    const SkFilterSource *source;
    SkFilterValues *values;
    SkSlicedEvaluator *workers;
    atomic_size_t n_rows;
} Collector;

static bool evaluate(G_GNUC_UNUSED void *data, SkSlicedEvaluator *state, const SkBatch *in, SkBatch *out,
                     GError **error) {
    return sk_evaluator_run(state->evaluator, in, out, error);
}

static bool apply(SkOperator *op, unsigned worker, const SkBatch *in, SkBatch *out, G_GNUC_UNUSED bool *again,
                  GError **error) {
    Collector *self = (Collector *)op;
    SkColumns inputs = op->plan->inputs[1]->columns;
    const SkExpr *value = self->source->value;
    *out = *in;
    self->n_rows += in->n_rows;
    if (value->kind == SK_EXPR_COLUMN)
        return sk_filter_values_add(self->values, worker, &in->columns[sk_columns_find(inputs, value->column)],
                                    in->n_rows, error);
    SkSlicedEvaluator *state = &self->workers[worker];
    if (state->evaluator == NULL)
        *state = sk_sliced_evaluator(op->query, op->account, op->class->name, &self->source->value, 1, inputs);
    for (bool has_more = true; has_more;) {
        SkBatch slice;
        if (!sk_evaluate_slice(state, evaluate, NULL, in, &slice, &has_more, error) ||
            (slice.n_rows > 0 && !sk_filter_values_add(self->values, worker, slice.columns, slice.n_rows, error)))
            return false;
    }
    return true;
}

/* However its pipelines have ended, the values are those of the rows that the join has been given. */
static void release(SkOperator *op) {
    Collector *self = (Collector *)op;
    for (unsigned i = 0; i < op->query->n_workers; i++)
        sk_sliced_evaluator_clear(&self->workers[i]);
    g_free(self->workers);
    /* A scalar subquery's second row is an error, but only if some row comes to meet it. */
    if (op->plan->join.kind != SK_JOIN_SINGLE || self->n_rows <= 1)
        sk_filter_values_end(self->values);
    sk_filter_values_unref(self->values);
}

SkOperator *sk_filter_collector_new(SkQuery *query, const SkFilterSource *source, SkFilterValues *values) {
    static const SkTransformOps transform = {apply};
    static const SkOperatorClass class = {.name = "a run-time filter", .transform = &transform, .release = release};
    Collector *self = sk_operator_new(&class, sizeof *self, query, source->node);
    self->source = source;
    self->values = sk_filter_values_ref(values);
    self->workers = g_new0(SkSlicedEvaluator, query->n_workers);
    return &self->base;
}
