#include "engine/plan/optimize/rewrite.h"
#include "engine/types/cast.h"

static unsigned whole_digits(const SkType *type) { return type->precision - type->scale; }

static bool holds_all_of(const SkType *common, const SkType *type) {
    return common->kind != SK_DECIMAL || type->kind != SK_DECIMAL ||
           (common->scale >= type->scale && whole_digits(common) >= whole_digits(type));
}

bool sk_as_equality(SkPlanning *p, const SkExpr *condition, const char *symbol, SkEquality *equality) {
    if (!sk_expr_is_call(condition, symbol))
        return false;
    const SkExpr *a = condition->arguments[0];
    const SkExpr *b = condition->arguments[1];
    const SkType *type = sk_common_type(a->type, b->type, SK_COERCE_COMPARISON);
    if (type == NULL || !holds_all_of(type, a->type) || !holds_all_of(type, b->type))
        return false;
    *equality = (SkEquality){sk_expr_cast(p, a, type), sk_expr_cast(p, b, type)};
    return true;
}

static bool is_computed_from(const SkExpr *expr, const SkPlan *input) {
    return sk_expr_uses_any(expr, input->columns) && sk_expr_uses_only(expr, input->columns);
}

/* A key may call rand(): that is how Hive's users spread NULL keys. */
static bool take_key(SkPlanning *p, const SkExpr *condition, SkProjection *sides, SkJoinKey *key) {
    SkEquality equality;
    bool null_safe = sk_as_equality(p, condition, "<=>", &equality);
    if (!null_safe && !sk_as_equality(p, condition, "=", &equality))
        return false;
    if (is_computed_from(equality.right, sides[0].input))
        equality = (SkEquality){equality.right, equality.left};
    if (!is_computed_from(equality.left, sides[0].input) || !is_computed_from(equality.right, sides[1].input))
        return false;
    *key = (SkJoinKey){sk_projection_add(&sides[0], equality.left, NULL),
                       sk_projection_add(&sides[1], equality.right, NULL),
                       null_safe ? SK_MATCH_NULL_SAFE : SK_MATCH_EQUAL};
    return true;
}

static void take_keys(SkPlanning *p, SkPlan *plan) {
    SkJoinPlan *join = &plan->join;
    GPtrArray *conjuncts = sk_list(p);
    GPtrArray *rest = sk_list(p);
    sk_expr_split(join->condition, SK_EXPR_AND, conjuncts);
    SkJoinKey *keys = sk_region_new0(p->region, SkJoinKey, conjuncts->len + 1);
    size_t n_keys = 0;
    SkProjection sides[] = {sk_projection_begin(p, plan->inputs[0]), sk_projection_begin(p, plan->inputs[1])};
    for (guint i = 0; i < conjuncts->len; i++) {
        if (take_key(p, conjuncts->pdata[i], sides, &keys[n_keys]))
            n_keys++;
        else
            sk_list_add(rest, conjuncts->pdata[i]);
    }
    if (join->n_keys > 0)
        keys[n_keys++] = join->keys[0]; /* that of an IN */
    join->keys = keys;
    join->n_keys = n_keys;
    join->condition = rest->len > 0 ? sk_expr_all(p, rest) : NULL;
    for (size_t i = 0; i < 2; i++) {
        plan->inputs[i] = sk_projection_end(&sides[i]);
        sk_estimate_node(plan->inputs[i]);
    }
}

static void hold_the_smaller(SkPlan *plan) {
    static const SkJoinKind mirrored[] = {
        [SK_JOIN_INNER] = SK_JOIN_INNER,     [SK_JOIN_LEFT] = SK_JOIN_RIGHT,      [SK_JOIN_FULL] = SK_JOIN_FULL,
        [SK_JOIN_SEMI] = SK_JOIN_RIGHT_SEMI, [SK_JOIN_ANTI] = SK_JOIN_RIGHT_ANTI,
    };
    SkJoinPlan *join = &plan->join;
    SkPlan *left = plan->inputs[0];
    if (join->kind > SK_JOIN_ANTI || sk_estimate_held_bytes(plan->inputs[1]) <= sk_estimate_held_bytes(left))
        return;
    plan->inputs[0] = plan->inputs[1];
    plan->inputs[1] = left;
    join->kind = mirrored[join->kind];
    for (size_t i = 0; i < join->n_keys; i++)
        join->keys[i] = (SkJoinKey){join->keys[i].right, join->keys[i].left, join->keys[i].match};
}

static bool gives_one_row(const SkPlan *plan) {
    while (plan->kind == SK_PLAN_PROJECT || plan->kind == SK_PLAN_FILTER || plan->kind == SK_PLAN_SHARED_SCAN)
        plan = (plan->kind == SK_PLAN_SHARED_SCAN ? plan->shared.source : plan)->inputs[0];
    return (plan->kind == SK_PLAN_AGGREGATE && plan->aggregate.keys.count == 0) ||
           (plan->kind == SK_PLAN_VALUES && plan->values.n_rows <= 1);
}

SkPlan *sk_finish_joins(SkPlanning *p, SkPlan *plan) {
    sk_rewrite_inputs(p, plan, sk_finish_joins);
    if (p->error != NULL)
        return plan;
    sk_estimate_node(plan);
    if (plan->kind != SK_PLAN_JOIN)
        return plan;
    take_keys(p, plan);
    const char *check = "hive.strict.checks.cartesian.product";
    if (plan->join.n_keys == 0 && plan->join.kind <= SK_JOIN_FULL && !gives_one_row(plan->inputs[0]) &&
        !gives_one_row(plan->inputs[1]) && sk_planning_is_strict(p, check))
        sk_reject_as_strict(p, SK_ERROR_SEMANTIC, SK_NOWHERE, "Cartesian products", check);
    if (p->rewrites)
        hold_the_smaller(plan);
    return sk_plan_refresh(p, plan);
}
