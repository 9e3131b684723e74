#include "engine/compile/compile.h"

#include "engine/cube/cube.h"
#include "engine/dedup/dedup.h"
#include "engine/exec/ops/aggregate/aggregate.h"
#include "engine/exec/ops/batch_splitter.h"
#include "engine/exec/ops/generate.h"
#include "engine/exec/ops/java.h"
#include "engine/exec/ops/join/join.h"
#include "engine/exec/ops/limit.h"
#include "engine/exec/ops/materialize.h"
#include "engine/exec/ops/sort/sort.h"
#include "engine/exec/ops/streaming.h"
#include "engine/exec/ops/table/scan.h"
#include "engine/exec/ops/table/write.h"
#include "engine/exec/ops/values.h"
#include "engine/exec/ops/window/window.h"

static SkOperator *(*const constructors[])(SkQuery *, const SkPlan *) = {
    [SK_PLAN_SCAN] = sk_scan_new,         [SK_PLAN_VALUES] = sk_values_new,
    [SK_PLAN_FILTER] = sk_filter_new,     [SK_PLAN_PROJECT] = sk_project_new,
    [SK_PLAN_GENERATE] = sk_generate_new, [SK_PLAN_JOIN] = sk_join_new,
    [SK_PLAN_UNION] = sk_union_new,       [SK_PLAN_AGGREGATE] = sk_hash_aggregate_new,
    [SK_PLAN_CUBE] = sk_cube_new,         [SK_PLAN_DEDUP] = sk_dedup_new,
    [SK_PLAN_WINDOW] = sk_window_new,     [SK_PLAN_SORT] = sk_sort_new,
    [SK_PLAN_LIMIT] = sk_limit_new,       [SK_PLAN_WRITE] = sk_write_new,
    [SK_PLAN_JAVA] = sk_java_new,
};

/* The operators that rows have still to pass, the last of them a sink. */
typedef struct Downstream {
    SkOperator *op;
    const struct Downstream *next;
} Downstream;

static void agree_on_morsels(const Downstream *source) {
    const Downstream *at = source->next;
    for (; at->next != NULL; at = at->next)
        if (at->op->plan->n_inputs > 1 || at->op->class->source != NULL)
            return;
    void (*lengthen)(SkOperator *) = source->op->class->source->lengthen_morsels;
    bool (*accept)(SkOperator *) = at->op->class->sink->accept_long_morsels;
    if (lengthen != NULL && accept != NULL && accept(at->op))
        lengthen(source->op);
}

static void agree_on_filter(const Downstream *source) {
    SkOperator *next = source->next->op;
    bool (*accept)(SkOperator *, const SkExpr *) = source->op->class->source->accept_filter;
    if (accept != NULL && sk_is_filter(next) && accept(source->op, next->plan->predicate))
        sk_filter_hand_over(next);
}

static void add_pipeline(SkExecution *execution, const Downstream *source) {
    agree_on_morsels(source);
    agree_on_filter(source);
    g_autoptr(GPtrArray) operators = g_ptr_array_new();
    for (const Downstream *at = source; at != NULL; at = at->next)
        g_ptr_array_add(operators, at->op);
    sk_execution_add_pipeline(execution, (SkOperator **)operators->pdata, operators->len);
}

typedef struct {
    SkQuery *query;
    const SkOperatorOverrides *overrides;
    SkExecution *execution;
    GHashTable *materialized; /* MATERIALIZE nodes to their operators */
} Compiler;

static void add_node(const Compiler *compiler, const SkPlan *plan, const Downstream *downstream);

/* A subplan runs just before the first of its scans. */
static SkOperator *add_subplan(const Compiler *compiler, const SkPlan *subplan) {
    SkOperator *op = g_hash_table_lookup(compiler->materialized, subplan);
    if (op == NULL) {
        op = sk_execution_own(compiler->execution, sk_materialize_new(compiler->query, subplan));
        g_hash_table_insert(compiler->materialized, (void *)subplan, op);
        add_node(compiler, subplan->inputs[0], &(Downstream){op, NULL});
    }
    return op;
}

static SkOperator *operator_for(const Compiler *compiler, const SkPlan *plan) {
    if (plan->kind == SK_PLAN_SHARED_SCAN)
        return sk_shared_scan_new(add_subplan(compiler, plan->shared.source), plan);
    const SkOperatorOverrides *overrides = compiler->overrides;
    SkOperator *op = overrides != NULL ? overrides->make(plan, overrides->data) : NULL;
    return op != NULL ? op : constructors[plan->kind](compiler->query, plan);
}

/* Adds the pipelines that bring @plan's rows to @downstream. An operator's roles say how: as a sink it takes its last
 * input, as a transform the others, and as a source it comes after them. */
static void add_node(const Compiler *compiler, const SkPlan *plan, const Downstream *downstream) {
    if ((plan->kind == SK_PLAN_LIMIT || plan->kind == SK_PLAN_SORT) && plan->sort.limit == 0) {
        static const SkPlan no_rows = {.kind = SK_PLAN_VALUES};
        plan = &no_rows;
    }
    SkExecution *execution = compiler->execution;
    SkOperator *op = sk_execution_own(execution, operator_for(compiler, plan));
    Downstream with_splitter = {.next = downstream};
    if (sk_needs_batch_splitter(compiler->query, plan)) {
        with_splitter.op = sk_execution_own(execution, sk_batch_splitter_new(compiler->query, plan));
        downstream = &with_splitter;
    }
    Downstream through = {op, downstream};
    size_t n_streamed = plan->n_inputs;
    if (op->class->sink != NULL)
        add_node(compiler, plan->inputs[--n_streamed], &(Downstream){op, NULL});
    for (size_t i = 0; i < n_streamed; i++)
        add_node(compiler, plan->inputs[i], &through);
    if (op->class->source != NULL)
        add_pipeline(execution, &through);
}

/* Only a single plan may have a @sink. */
static SkExecution *compile(SkQuery *query, const SkPlan *const *plans, size_t n_plans, SkOperator *sink,
                            const SkOperatorOverrides *overrides) {
    g_autoptr(GHashTable) materialized = g_hash_table_new(NULL, NULL);
    Compiler compiler = {query, overrides, sk_execution_new(query), materialized};
    /* Several writes, and operators from elsewhere, may share what the plan does not show. */
    if (n_plans == 1 && overrides == NULL)
        sk_execution_allow_overlap(compiler.execution);
    for (size_t i = 0; i < n_plans; i++) {
        SkOperator *end = sk_execution_own(compiler.execution, sink != NULL ? sink : sk_discard_new(query));
        add_node(&compiler, plans[i], &(Downstream){end, NULL});
    }
    return compiler.execution;
}

SkExecution *sk_compile_with(SkQuery *query, const SkPlan *plan, SkOperator *sink,
                             const SkOperatorOverrides *overrides) {
    return compile(query, &plan, 1, sink, overrides);
}

SkExecution *sk_compile(SkQuery *query, const SkPlan *plan, SkOperator *sink) {
    return compile(query, &plan, 1, sink, NULL);
}

SkExecution *sk_compile_all(SkQuery *query, const SkPlan *const *plans, size_t n_plans) {
    return compile(query, plans, n_plans, NULL, NULL);
}
