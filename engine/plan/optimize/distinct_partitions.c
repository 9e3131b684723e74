/* A scan of partition keys alone gives the same row over and over for each partition. Where repeats change nothing, as
 * in max(dt) or SELECT DISTINCT dt, one is enough. It still has to be read, because a partition may have no rows. */
#include "engine/plan/optimize/rewrite.h"

static bool ignores_repeats(const SkPlan *plan) {
    if (plan->kind == SK_PLAN_DEDUP)
        return plan->dedup.ranking == SK_RANK_ROW_NUMBER && plan->dedup.keep == 1;
    /* Grouping sets count the rows that have NULL keys, for a warning. */
    if (plan->kind != SK_PLAN_AGGREGATE || plan->aggregate.n_sets > 0)
        return false;
    for (size_t i = 0; i < plan->aggregate.n_measures; i++) {
        const SkMeasure *measure = &plan->aggregate.measures[i];
        const char *name = measure->function->signature.name;
        if (!measure->distinct && !g_str_equal(name, "min") && !g_str_equal(name, "max"))
            return false;
    }
    return true;
}

/* Whether equal input rows give equal output rows, one for each or none. */
static bool keeps_repeats(const SkPlan *plan) {
    if (plan->kind != SK_PLAN_FILTER && plan->kind != SK_PLAN_PROJECT)
        return plan->kind == SK_PLAN_UNION;
    size_t count;
    const SkExpr *const *exprs = sk_plan_expressions(plan, &count);
    for (size_t i = 0; i < count; i++)
        if (exprs[i]->varies || exprs[i]->calls_java)
            return false;
    return true;
}

static bool reads_only_keys(const SkPlan *plan) {
    const SkTable *table = plan->scan->table;
    for (size_t i = 0; i < plan->columns.count; i++) {
        size_t column = plan->scan->table_columns[i];
        if (column < sk_table_n_data_columns(table) || column == sk_table_n_columns(table))
            return false;
    }
    return table->n_keys > 0;
}

static void visit(SkPlan *plan, bool are_repeats_ignored) {
    if (plan->kind == SK_PLAN_SCAN)
        plan->scan->one_row_each = are_repeats_ignored && reads_only_keys(plan);
    are_repeats_ignored = ignores_repeats(plan) || (are_repeats_ignored && keeps_repeats(plan));
    for (size_t i = 0; i < plan->n_inputs; i++)
        visit(plan->inputs[i], are_repeats_ignored);
}

SkPlan *sk_find_distinct_partitions(G_GNUC_UNUSED SkPlanning *p, SkPlan *plan) {
    visit(plan, false);
    return plan;
}
