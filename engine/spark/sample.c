#include "engine/spark/sample.h"

#include "engine/compile/compile.h"
#include "engine/plan/ir/plan_build.h"
#include "engine/types/compare.h"

#define SAMPLE_ROWS 16384
/* Filters and joins may leave too little of a sample to judge by. */
#define FEWEST_TELLING_ROWS 100
#define BLIND_GUESS 8

typedef struct {
    SkOperator base;
    SkColumns keys, columns;
    GHashTable **hashes; /* a set for each key */
    size_t n_rows;
} Counter;

static SkFlow count_values(SkOperator *self, G_GNUC_UNUSED unsigned worker, const SkBatch *in,
                           G_GNUC_UNUSED GError **error) {
    Counter *counter = (Counter *)self;
    uint64_t hashes[SK_BATCH_ROWS];
    for (size_t key = 0; key < counter->keys.count; key++) {
        sk_columns_hash(&in->columns[sk_columns_find(counter->columns, counter->keys.items[key])], 1, in->n_rows,
                        hashes);
        for (size_t row = 0; row < in->n_rows; row++)
            g_hash_table_add(counter->hashes[key], GSIZE_TO_POINTER(hashes[row]));
    }
    counter->n_rows += in->n_rows;
    return counter->n_rows < SAMPLE_ROWS ? SK_FLOW_OK : SK_FLOW_END;
}

/* @plan over the first rows of each table. */
static SkPlan *shorten(SkPlanning *p, SkPlan *plan) {
    if (plan->kind == SK_PLAN_SCAN)
        return sk_plan_limit(p, plan, 0, SAMPLE_ROWS);
    SkPlan *copy = sk_region_copy(p->region, plan, 1, sizeof *plan);
    copy->inputs = sk_region_new0(p->region, SkPlan *, plan->n_inputs);
    for (size_t i = 0; i < plan->n_inputs; i++)
        copy->inputs[i] = shorten(p, plan->inputs[i]);
    return copy;
}

static void announce_end(void *queue) {
    g_async_queue_push(queue, queue);
    g_async_queue_unref(queue);
}

/* Joins can make even a sample endless. */
static void run_until(SkExecution *execution, int64_t deadline) {
    g_autoptr(GAsyncQueue) ends = g_async_queue_new();
    sk_execution_start(execution, announce_end, g_async_queue_ref(ends));
    if (g_async_queue_timeout_pop(ends, (guint64)MAX(deadline - g_get_monotonic_time(), 0)) != NULL)
        return;
    sk_execution_cancel(execution, SK_ERROR_TIMEOUT);
    g_async_queue_pop(ends);
}

const double *sk_sample_cardinalities(SkPlanning *p, const SkPlan *aggregate, int64_t deadline) {
    static const SkSinkOps sink = {.consume = count_values, .may_end_early = true};
    static const SkOperatorClass class = {.name = "a sample", .sink = &sink};
    SkColumns keys = aggregate->aggregate.keys;
    double *cardinalities = sk_region_new0(p->region, double, keys.count);
    for (size_t key = 0; key < keys.count; key++)
        cardinalities[key] = BLIND_GUESS;
    if (g_get_monotonic_time() >= deadline)
        return cardinalities;
    const SkPlan *input = shorten(p, aggregate->inputs[0]);

    /* A query of its own keeps the sample's warnings and failures from the statement. */
    const SkQuery *parent = p->query;
    g_autoptr(SkQuery) query =
        sk_query_new(parent->settings, parent->pool, parent->account, parent->database, parent->user);
    query->n_workers = 1;
    Counter *counter = sk_operator_new(&class, sizeof *counter, query, NULL);
    counter->keys = keys;
    counter->columns = input->columns;
    counter->hashes = sk_region_new0(query->region, GHashTable *, keys.count);
    for (size_t key = 0; key < keys.count; key++)
        counter->hashes[key] =
            sk_region_own(query->region, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    g_autoptr(SkExecution) execution = sk_compile(query, input, &counter->base);
    run_until(execution, deadline);
    if (counter->n_rows >= FEWEST_TELLING_ROWS)
        for (size_t key = 0; key < keys.count; key++)
            cardinalities[key] = g_hash_table_size(counter->hashes[key]);
    return cardinalities;
}
