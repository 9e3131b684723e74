#include "engine/plan/planner.h"

#include "engine/plan/bind/bind.h"
#include "engine/plan/optimize/rewrite.h"

SkPlan *sk_rewrite_inputs(SkPlanning *p, SkPlan *plan, SkPass pass) {
    for (size_t i = 0; i < plan->n_inputs && p->error == NULL; i++) {
        SkColumns before = plan->inputs[i]->columns;
        plan->inputs[i] = pass(p, plan->inputs[i]);
        bool by_position = plan->kind == SK_PLAN_UNION || plan->kind == SK_PLAN_WRITE;
        if (by_position &&
            (plan->inputs[i]->columns.items != before.items || plan->inputs[i]->columns.count != before.count))
            plan->inputs[i] = sk_plan_arrange(p, plan->inputs[i], sk_columns_exprs(p, before));
    }
    return sk_plan_refresh(p, plan);
}

static SkPlan *result_of(SkPlanning *p, SkPlan *plan, GError **error) {
    if (p->error == NULL)
        return plan;
    g_propagate_error(error, g_error_copy(p->error));
    return NULL;
}

static SkPlan *estimate(G_GNUC_UNUSED SkPlanning *p, SkPlan *plan) {
    sk_estimate_plan(plan);
    return plan;
}

static void run_pass(SkPlanning *p, GPtrArray *roots, SkColumns results, SkPass pass) {
    if (p->error != NULL)
        return;
    sk_rewrite_graph(p, roots, pass);
    sk_prune_graph(p, roots, results);
}

static void optimize(SkPlanning *p, GPtrArray *roots, SkColumns results) {
    sk_inline_subplans(p, roots, true);
    if (p->varies)
        sk_isolate_varying_calls(p, roots);
    /* These two checks look at where the conditions end up. */
    if (p->rewrites || sk_planning_is_strict(p, "hive.strict.checks.no.partition.filter") ||
        sk_planning_is_strict(p, "hive.strict.checks.cartesian.product"))
        sk_push_filters_in_graph(p, roots);
    sk_prune_graph(p, roots, results);
    /* Pruning may have taken away all but one of a subplan's readers. */
    sk_inline_subplans(p, roots, false);
    sk_rewrite_graph(p, roots, sk_check_aggregates);
    /* Spark's stages cannot share rows. */
    if (p->rewrites && p->error == NULL && !sk_query_wants_spark(p->query))
        sk_merge_totals(p, roots);
    sk_rewrite_graph(p, roots, sk_list_files);
    sk_prune_graph(p, roots, results);
    if (p->error == NULL)
        sk_gather_estimates(p, roots);
    if (p->rewrites) {
        run_pass(p, roots, results, sk_rewrite_aggregates);
        run_pass(p, roots, results, sk_rewrite_dedups);
        run_pass(p, roots, results, sk_order_joins);
        if (p->error == NULL)
            sk_find_semi_joins(roots);
        run_pass(p, roots, results, sk_aggregate_early);
    }
    run_pass(p, roots, results, sk_finish_joins);
    if (p->calls_java)
        run_pass(p, roots, results, sk_isolate_other_calls);
    sk_rewrite_graph(p, roots, estimate);
    sk_finish_subplans(roots);
    if (p->rewrites && p->error == NULL)
        sk_prune_fields(p, roots);
    /* Spark cuts a plan into stages, which would part a scan from the sources of its filters. */
    if (p->rewrites && p->error == NULL && !sk_query_wants_spark(p->query)) {
        sk_rewrite_graph(p, roots, sk_find_distinct_partitions);
        sk_link_runtime_filters(p, roots);
    }
}

/* A multi-insert's plans are left as they are bound, until all are known. */
static SkPlan *finish(SkPlanning *p, SkPlan *plan, GError **error) {
    if (plan == NULL || p->error != NULL || p->shared_from != NULL)
        return result_of(p, plan, error);
    GPtrArray *roots = sk_list_from(p, &plan, 1);
    optimize(p, roots, plan->columns);
    return result_of(p, roots->pdata[0], error);
}

static SkPlanning *planning_for(const SkPlanner *planner) {
    if (planner->multi_insert == NULL)
        return sk_planning_new(planner);
    sk_planning_renew(planner->multi_insert);
    return planner->multi_insert;
}

const SkBoundQuery *sk_bind_query(const SkPlanner *planner, const SkAstQuery *query, GError **error) {
    SkPlanning *p = planning_for(planner);
    const SkRelation *relation = sk_bind_outermost(p, query, NULL);
    if (result_of(p, relation != NULL ? relation->plan : NULL, error) == NULL)
        return NULL;
    bool qualify = sk_planning_flag(p, "hive.resultset.use.unique.column.names");
    SkBoundQuery bound = {relation->plan, sk_region_new0(p->region, const char *, relation->fields->len),
                          sk_region_new0(p->region, const char *, relation->fields->len), p, p->sources};
    for (guint i = 0; i < relation->fields->len; i++) {
        const SkField *field = relation->fields->pdata[i];
        bound.names[i] = field->name;
        bound.labels[i] = qualify && field->table != NULL
                              ? sk_region_printf(p->region, "%s.%s", field->table, field->name)
                              : field->name;
    }
    return sk_region_copy(p->region, &bound, 1, sizeof bound);
}

/* Whether @value comes from a call that leaves a CHAR unpadded, in a query that Hive would run without a job. */
static bool is_unpadded(SkPlanning *p, const SkPlan *plan, const SkExpr *value) {
    for (; plan->kind == SK_PLAN_PROJECT || plan->kind == SK_PLAN_LIMIT || plan->kind == SK_PLAN_FILTER;
         plan = plan->inputs[0]) {
        if (plan->kind == SK_PLAN_PROJECT && value->kind == SK_EXPR_COLUMN) {
            g_autoptr(GHashTable) definitions = sk_plan_definitions(p, plan);
            value = sk_expr_substitute(p, value, definitions);
        }
    }
    if (plan->kind == SK_PLAN_SHARED_SCAN)
        return is_unpadded(p, plan->shared.source->inputs[0],
                           sk_expr_rename(p, value, plan->columns, plan->shared.columns));
    return (plan->kind == SK_PLAN_SCAN || plan->kind == SK_PLAN_VALUES) && sk_gives_unpadded_char(value);
}

SkPlan *sk_plan_read(const SkBoundQuery *bound, GError **error) {
    SkPlanning *p = bound->planning;
    SkPlan *plan = bound->plan;
    GPtrArray *results = sk_columns_exprs(p, plan->columns);
    bool changed = false;
    for (guint i = 0; i < results->len && p->error == NULL; i++) {
        const SkColumn *column = plan->columns.items[i];
        if (column->type->kind == SK_CHAR && is_unpadded(p, plan, results->pdata[i])) {
            results->pdata[i] = (void *)sk_expr_cast(p, results->pdata[i], sk_type(SK_STRING));
            changed = true;
        }
    }
    return finish(p, changed ? sk_plan_arrange(p, plan, results) : plan, error);
}

SkPlan *sk_plan_write(const SkBoundQuery *bound, SkTarget *target, GError **error) {
    SkPlanning *p = bound->planning;
    const GPtrArray *values = sk_values_for_new_table(p, bound->plan->columns, target->table);
    return finish(p, sk_write_plan(p, bound->plan, values, target, SK_NOWHERE), error);
}

bool sk_bind_checks(const SkPlanner *planner, const SkTable *table, const GPtrArray *checks, GError **error) {
    SkPlanning *p = sk_planning_new(planner);
    sk_validate_checks(p, table, checks);
    result_of(p, NULL, error);
    return p->error == NULL;
}

bool sk_plan_insert(const SkPlanner *planner, const SkAstInsert *insert, SkTransaction *transaction, SkPlan **plan,
                    GError **error) {
    SkPlanning *p = planning_for(planner);
    *plan = finish(p, sk_bind_insert(p, insert, transaction), error);
    return p->error == NULL;
}

void sk_begin_multi_insert(SkPlanner *planner, const SkAstFrom *source) {
    planner->multi_insert = sk_planning_new(planner);
    planner->multi_insert->shared_from = source;
}

bool sk_end_multi_insert(SkPlanner *planner, GPtrArray *plans, GError **error) {
    SkPlanning *p = g_steal_pointer(&planner->multi_insert);
    optimize(p, plans, (SkColumns){0});
    result_of(p, NULL, error);
    return p->error == NULL;
}
