#include "engine/compile/compile.h"

#include "engine/compile/filter_links.h"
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
#include "engine/exec/runtime_filter/collector.h"
#include "engine/plan/ir/table_plan.h"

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
    GHashTable *filled; /* MATERIALIZE and JOIN nodes, once their input is added, to their operators */
    const SkFilterLinks *links;
} Compiler;

static void add_node(const Compiler *compiler, const SkPlan *plan, const Downstream *downstream);

/* A subplan runs just before the first of its scans. */
static SkOperator *add_subplan(const Compiler *compiler, const SkPlan *subplan) {
    SkOperator *op = g_hash_table_lookup(compiler->filled, subplan);
    if (op == NULL) {
        op = sk_execution_own(compiler->execution, sk_materialize_new(compiler->query, subplan));
        g_hash_table_insert(compiler->filled, (void *)subplan, op);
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

/* The operator of a node, with the pipelines that it takes as a sink. A scan may need a join's before the join's turn.
 */
static SkOperator *add_operator(const Compiler *compiler, const SkPlan *plan) {
    SkOperator *op = g_hash_table_lookup(compiler->filled, plan);
    if (op != NULL)
        return op;
    op = sk_execution_own(compiler->execution, operator_for(compiler, plan));
    for (size_t i = 0; plan->kind == SK_PLAN_SCAN && i < plan->scan->n_runtime_filters; i++) {
        const SkFilterSource *source = plan->scan->runtime_filters[i].source;
        sk_scan_connect_filter(op, i, sk_filter_links_find(compiler->links, source));
        if (source->node->kind == SK_PLAN_JOIN)
            sk_operator_wait_for(op, add_operator(compiler, source->node));
    }
    if (op->class->sink == NULL)
        return op;
    size_t n_links, n_collectors = 0;
    const SkFilterLink *links = sk_filter_links_at(compiler->links, plan, &n_links);
    g_autofree Downstream *chain = g_new(Downstream, n_links + 1);
    chain[0] = (Downstream){op, NULL};
    for (size_t i = 0; i < n_links; i++) {
        if (plan->kind == SK_PLAN_SORT) {
            sk_sort_publish_cutoff(op, links[i].values);
        } else {
            SkOperator *collector = sk_filter_collector_new(compiler->query, links[i].source, links[i].values);
            chain[++n_collectors] = (Downstream){sk_execution_own(compiler->execution, collector), &chain[i]};
        }
    }
    if (plan->kind == SK_PLAN_JOIN)
        g_hash_table_insert(compiler->filled, (void *)plan, op);
    add_node(compiler, plan->inputs[plan->n_inputs - 1], &chain[n_collectors]);
    return op;
}

/* Adds the pipelines that bring @plan's rows to @downstream. An operator's roles say how: as a sink it takes its last
 * input, as a transform the others, and as a source it comes after them. */
static void add_node(const Compiler *compiler, const SkPlan *plan, const Downstream *downstream) {
    if ((plan->kind == SK_PLAN_LIMIT || plan->kind == SK_PLAN_SORT) && plan->sort.limit == 0) {
        static const SkPlan no_rows = {.kind = SK_PLAN_VALUES};
        plan = &no_rows;
    }
    SkExecution *execution = compiler->execution;
    SkOperator *op = add_operator(compiler, plan);
    Downstream with_splitter = {.next = downstream};
    if (sk_needs_batch_splitter(compiler->query, plan)) {
        with_splitter.op = sk_execution_own(execution, sk_batch_splitter_new(compiler->query, plan));
        downstream = &with_splitter;
    }
    Downstream through = {op, downstream};
    size_t n_streamed = plan->n_inputs - (op->class->sink != NULL);
    for (size_t i = 0; i < n_streamed; i++)
        add_node(compiler, plan->inputs[i], &through);
    if (op->class->source != NULL)
        add_pipeline(execution, &through);
}

/* Only a single plan may have a @sink. */
static SkExecution *compile(SkQuery *query, const SkPlan *const *plans, size_t n_plans, SkOperator *sink,
                            const SkOperatorOverrides *overrides) {
    g_autoptr(GHashTable) filled = g_hash_table_new(NULL, NULL);
    g_autoptr(SkFilterLinks) links = sk_filter_links_new(query, plans, n_plans);
    Compiler compiler = {query, overrides, sk_execution_new(query), filled, links};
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
