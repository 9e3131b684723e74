#include "engine/plan/ir/repeatable.h"

#include "engine/plan/ir/expr_inspect.h"
#include "engine/plan/ir/table_plan.h"

bool sk_plan_is_steady(const SkPlan *node) {
    size_t count;
    const SkExpr *const *exprs = sk_plan_expressions(node, &count);
    for (size_t i = 0; i < count; i++)
        if (exprs[i]->varies || exprs[i]->calls_java)
            return false;
    return true;
}

static bool is_deterministic(const SkPlan *node) {
    /* A sample by size is taken from the partitions that its reader leaves. */
    return sk_plan_is_steady(node) && node->kind != SK_PLAN_JAVA &&
           (node->kind != SK_PLAN_SCAN || node->scan->sample == NULL);
}

bool sk_plan_is_plain_read(const SkPlan *plan) {
    if (!is_deterministic(plan))
        return false;
    if (plan->kind == SK_PLAN_FILTER || plan->kind == SK_PLAN_PROJECT || plan->kind == SK_PLAN_GENERATE)
        return sk_plan_is_plain_read(plan->inputs[0]);
    return plan->n_inputs == 0;
}

static bool has_fixed_order(const SkPlan *plan) {
    for (size_t i = 0; i < plan->n_inputs; i++)
        if (!has_fixed_order(plan->inputs[i]))
            return false;
    return plan->kind != SK_PLAN_JOIN && plan->kind != SK_PLAN_AGGREGATE;
}

/* Whether neither the order of the rows nor the way they are split up can change the result. */
static bool is_exact(const SkAggregate *function, SkColumns arguments) {
    static const char *const names[] = {"min", "max", "sum", "avg", NULL};
    const char *name = function->signature.name;
    return g_str_equal(name, "count") ||
           (g_strv_contains(names, name) && !sk_type_has_unlike_equals(arguments.items[0]->type));
}

static bool ignores_order(const SkPlan *node) {
    for (size_t i = 0; node->kind == SK_PLAN_WINDOW && i < node->window.n_calls; i++) {
        const SkWindowCall *call = &node->window.calls[i];
        bool takes_peers = call->range || (call->start.kind == SK_BOUND_UNBOUNDED_PRECEDING &&
                                           call->end.kind == SK_BOUND_UNBOUNDED_FOLLOWING);
        if (call->aggregate == NULL || !takes_peers || !is_exact(call->aggregate, call->arguments))
            return false;
    }
    bool sorts = node->kind == SK_PLAN_SORT || node->kind == SK_PLAN_LIMIT;
    return !sorts || (node->sort.limit < 0 && node->sort.offset == 0);
}

bool sk_plan_is_repeatable(const SkPlan *plan) {
    for (size_t i = 0; plan->kind == SK_PLAN_AGGREGATE && i < plan->aggregate.n_measures; i++)
        if (!is_exact(plan->aggregate.measures[i].function, plan->aggregate.measures[i].arguments))
            return false;
    for (size_t i = 0; i < plan->n_inputs; i++)
        if (!sk_plan_is_repeatable(plan->inputs[i]))
            return false;
    return is_deterministic(plan) && (ignores_order(plan) || has_fixed_order(plan));
}
