/* A scan of partition keys alone gives the same row over and over for each partition. Where repeats change nothing, as
 * in max(dt) or SELECT DISTINCT dt, one is enough. It still has to be read, because a partition may have no rows. */
#include "engine/plan/optimize/rewrite.h"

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
    for (size_t i = 0; i < plan->n_inputs; i++)
        visit(plan->inputs[i], sk_plan_ignores_repeats(plan, i, are_repeats_ignored));
}

SkPlan *sk_find_distinct_partitions(G_GNUC_UNUSED SkPlanning *p, SkPlan *plan) {
    visit(plan, false);
    return plan;
}
