#include "engine/exec/ops/batch_splitter.h"

/* A sink may hold several copies of a batch. */
#define COPIES 4
#define SAMPLED_ELEMENTS 4
#define SMALL_CONSTANTS_BYTES (16U << 10)

typedef struct {
    SkArena *arena;
    size_t first_row;
} Worker;

typedef struct {
    SkOperator base;
    Worker *workers;
} BatchSplitter;

static bool varies_in_size(const SkType *type) { return type->layout == SK_LAYOUT_STRING || sk_type_is_nested(type); }

bool sk_needs_batch_splitter(const SkQuery *query, const SkPlan *plan) {
    bool shares = plan->kind == SK_PLAN_GENERATE || plan->kind == SK_PLAN_WINDOW || plan->kind == SK_PLAN_SORT ||
                  plan->kind == SK_PLAN_AGGREGATE ||
                  (plan->kind == SK_PLAN_PROJECT && query->constants->held > SMALL_CONSTANTS_BYTES);
    for (size_t i = 0; plan->kind == SK_PLAN_CUBE && i < plan->aggregate.n_measures; i++)
        shares |= !plan->aggregate.measures[i].function->compact;
    for (size_t i = 0; shares && i < plan->columns.count; i++)
        if (varies_in_size(plan->columns.items[i]->type))
            return true;
    return false;
}

/* A list is estimated from a few of its elements, so that the cost does not follow its length. */
static size_t estimate_bytes(const SkVector *vector, size_t entry) {
    const SkType *type = vector->type;
    if (!varies_in_size(type) || sk_entry_is_null(vector, entry))
        return 0;
    if (type->layout == SK_LAYOUT_STRING)
        return vector->strings[entry].length;
    SkRange range = type->layout == SK_LAYOUT_LIST ? vector->ranges[entry] : (SkRange){(uint32_t)entry, 1};
    size_t bytes = 0, step = range.length / SAMPLED_ELEMENTS + 1;
    for (size_t i = 0; i < type->n_children; i++)
        for (size_t at = 0; at < range.length; at += step)
            bytes += step * (type->children[i]->width + estimate_bytes(&vector->children[i], range.offset + at));
    return MIN(bytes, UINT32_MAX);
}

static size_t estimate_rows(const SkBatch *batch, size_t first, size_t end) {
    size_t bytes = 0;
    for (size_t i = 0; i < batch->n_columns; i++) {
        const SkVector column = batch->columns[i];
        if (column.type->layout == SK_LAYOUT_STRING) {
            for (size_t row = first; row < end; row++) {
                size_t entry = sk_vector_entry(&column, row);
                bytes += sk_entry_is_null(&column, entry) ? 0 : column.strings[entry].length;
            }
        } else if (sk_type_is_nested(column.type)) {
            for (size_t row = first; row < end; row++)
                bytes += estimate_bytes(&column, sk_vector_entry(&column, row));
        }
    }
    return bytes;
}

size_t sk_batch_count_fitting_rows(const SkQuery *query, const SkBatch *batch, size_t first) {
    size_t most_bytes = sk_query_batch_bytes(query) / COPIES, end = first + 1;
    if (first == 0 && estimate_rows(batch, 0, batch->n_rows) <= most_bytes)
        return batch->n_rows;
    size_t bytes = estimate_rows(batch, first, end);
    while (end < batch->n_rows && (bytes += estimate_rows(batch, end, end + 1)) <= most_bytes)
        end++;
    return end - first;
}

static bool apply(SkOperator *op, unsigned number, const SkBatch *in, SkBatch *out, bool *again, GError **error) {
    Worker *worker = &((BatchSplitter *)op)->workers[number];
    size_t first = worker->first_row, end = first + sk_batch_count_fitting_rows(op->query, in, first);
    if (end - first == in->n_rows) {
        *out = *in;
        return true;
    }
    *again = end < in->n_rows;
    worker->first_row = *again ? end : 0;
    if (worker->arena == NULL)
        worker->arena = sk_arena_new(op->account);
    sk_arena_reset(worker->arena);
    return sk_batch_slice(in, first, end - first, worker->arena, out, error);
}

static void release(SkOperator *op) {
    BatchSplitter *self = (BatchSplitter *)op;
    for (unsigned i = 0; i < op->query->n_workers; i++)
        sk_arena_free(self->workers[i].arena);
    g_free(self->workers);
}

SkOperator *sk_batch_splitter_new(SkQuery *query, const SkPlan *plan) {
    static const SkTransformOps transform = {apply};
    static const SkOperatorClass class = {.name = "a batch", .transform = &transform, .release = release};
    BatchSplitter *self = sk_operator_new(&class, sizeof *self, query, plan);
    self->workers = g_new0(Worker, query->n_workers);
    return &self->base;
}
