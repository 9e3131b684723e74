/* Below DISTINCT, max() or the right input of a semi join, it does not matter how often a row comes. An inner join
 * there that gives the columns of only one input need not give a row for each match. */
#include "engine/plan/ir/repeatable.h"
#include "engine/plan/optimize/rewrite.h"

#include <math.h>

/* A join that repeats rows less than this is left as it is, since an inner join can stream either input. */
#define LEAST_REPEATS 1.5

static bool has_only_columns_of(const SkPlan *plan, const SkPlan *input) {
    for (size_t i = 0; i < plan->columns.count; i++)
        if (sk_columns_find(input->columns, plan->columns.items[i]) < 0)
            return false;
    return true;
}

static void make_semi(SkPlan *plan) {
    for (size_t side = 0; side < 2 && plan->join.kind == SK_JOIN_INNER && plan->join.condition != NULL; side++) {
        SkPlan *kept = plan->inputs[side];
        if (plan->estimated_rows < LEAST_REPEATS * kept->estimated_rows || !has_only_columns_of(plan, kept))
            continue;
        plan->inputs[1] = plan->inputs[1 - side];
        plan->inputs[0] = kept;
        plan->join.kind = SK_JOIN_SEMI;
        plan->estimated_rows = kept->estimated_rows;
    }
}

static bool measures_ignore_repeats(const SkAggregatePlan *aggregate) {
    for (size_t i = 0; i < aggregate->n_measures; i++) {
        const SkMeasure *measure = &aggregate->measures[i];
        const char *name = measure->function->signature.name;
        if (!measure->distinct && !g_str_equal(name, "min") && !g_str_equal(name, "max"))
            return false;
    }
    return true;
}

bool sk_plan_ignores_repeats(const SkPlan *plan, size_t input, bool are_own_ignored) {
    switch (plan->kind) {
    case SK_PLAN_DEDUP:
        return plan->dedup.ranking == SK_RANK_ROW_NUMBER && plan->dedup.keep == 1;
    case SK_PLAN_AGGREGATE:
        /* Grouping sets count the rows that have NULL keys, for a warning. */
        return plan->aggregate.n_sets == 0 && measures_ignore_repeats(&plan->aggregate);
    case SK_PLAN_JOIN: {
        SkJoinKind kind = plan->join.kind;
        bool is_only_tested = input == 0 ? kind == SK_JOIN_RIGHT_SEMI || kind == SK_JOIN_RIGHT_ANTI
                                         : kind == SK_JOIN_SEMI || kind == SK_JOIN_ANTI || kind == SK_JOIN_MARK;
        return sk_plan_is_steady(plan) &&
               (is_only_tested || (are_own_ignored && (input == 0 || kind != SK_JOIN_SINGLE)));
    }
    case SK_PLAN_FILTER:
    case SK_PLAN_PROJECT:
    case SK_PLAN_UNION:
    case SK_PLAN_MATERIALIZE:
        return are_own_ignored && sk_plan_is_steady(plan);
    default:
        return false;
    }
}

/* Adds to @counted the subplans whose repeats matter to a reader. */
static void visit(SkPlan *plan, bool are_repeats_ignored, GHashTable *counted) {
    if (plan->kind == SK_PLAN_SHARED_SCAN && !are_repeats_ignored)
        g_hash_table_add(counted, plan->shared.source);
    if (plan->kind == SK_PLAN_JOIN && are_repeats_ignored && sk_plan_is_steady(plan))
        make_semi(plan);
    for (size_t i = 0; i < plan->n_inputs; i++) {
        double n_rows = fmax(plan->inputs[i]->estimated_rows, 1);
        visit(plan->inputs[i], sk_plan_ignores_repeats(plan, i, are_repeats_ignored), counted);
        if (plan->kind == SK_PLAN_JOIN && (i == 0 || plan->join.kind == SK_JOIN_INNER))
            plan->estimated_rows *= plan->inputs[i]->estimated_rows / n_rows;
    }
    sk_estimate_node(plan);
}

void sk_find_semi_joins(const GPtrArray *roots) {
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < roots->len; i++)
        visit(roots->pdata[i], false, counted);
    g_autoptr(GPtrArray) subplans = sk_plan_subplans((const SkPlan *const *)roots->pdata, roots->len);
    for (guint i = subplans->len; i-- > 0;)
        visit(subplans->pdata[i], !g_hash_table_contains(counted, subplans->pdata[i]), counted);
}
