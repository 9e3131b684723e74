/* Conditions sink one at a time, those of inner queries first, and so stay in the order in which they were written. */
#include "engine/plan/optimize/rewrite.h"

/* The rest of a longer conjunction stays where it is. */
#define MAX_CONJUNCTS 200
/* How much a condition may grow when a projection's expressions are written into it. */
#define MAX_GROWTH 200
#define MAX_GROWN_DEPTH 32
/* How far below itself a join's condition looks for outer joins. */
#define MAX_TIGHTENED_DEPTH 32

static SkPlan *sink(SkPlanning *p, SkPlan *plan, const SkExpr *condition);
static void tighten_joins_in(SkPlanning *p, SkPlan *plan, const SkExpr *condition, int depth);

static GPtrArray *operands_of(SkPlanning *p, const SkExpr *expr, SkExprKind kind) {
    GPtrArray *operands = sk_list(p);
    sk_expr_split(expr, kind, operands);
    sk_planning_spend(p, 1 + operands->len / 8);
    return operands;
}

const SkExpr *sk_implied_condition(SkPlanning *p, const SkExpr *condition, SkColumns columns) {
    if (condition->kind != SK_EXPR_AND && condition->kind != SK_EXPR_OR)
        return !condition->varies && sk_expr_uses_only(condition, columns) ? condition : NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (size_t i = 0; i < condition->n_arguments; i++) {
        const SkExpr *part = sk_implied_condition(p, condition->arguments[i], columns);
        if (part != NULL)
            sk_list_add(parts, part);
        else if (condition->kind == SK_EXPR_OR)
            return NULL;
    }
    return parts->len > 0 ? sk_expr_form(p, condition->kind, condition->type, parts) : NULL;
}

/* Where @condition is in @list, an equality either way round; -1 if it is not. */
static int find_condition(const GPtrArray *list, const SkExpr *condition) {
    for (guint i = 0; sk_expr_is_call(condition, "=") && i < list->len; i++) {
        const SkExpr *other = list->pdata[i];
        if (sk_expr_is_call(other, "=") && sk_expr_equal(other->arguments[0], condition->arguments[1]) &&
            sk_expr_equal(other->arguments[1], condition->arguments[0]))
            return (int)i;
    }
    guint index;
    return g_ptr_array_find_with_equal_func((GPtrArray *)list, condition, sk_expr_equal, &index) ? (int)index : -1;
}

/* (a and b) or (a and c) is a and (b or c), where a may be a join key. */
static void split_conjuncts(SkPlanning *p, const SkExpr *condition, GPtrArray *conjuncts) {
    const GPtrArray *written = operands_of(p, condition, SK_EXPR_AND);
    for (guint n = 0; n < written->len; n++) {
        const SkExpr *conjunct = written->pdata[n];
        /* Decorrelation leaves these behind. */
        if (sk_expr_is_call(conjunct, "=") && !conjunct->varies &&
            sk_expr_equal(conjunct->arguments[0], conjunct->arguments[1]))
            conjunct = sk_expr_unary(p, "isnotnull", conjunct->arguments[0]);
        if (conjunct->kind != SK_EXPR_OR || conjunct->varies || conjunct->size > 10 * MAX_CONJUNCTS) {
            sk_list_add(conjuncts, conjunct);
            continue;
        }
        GPtrArray *branches = operands_of(p, conjunct, SK_EXPR_OR);
        const GPtrArray *candidates = operands_of(p, branches->pdata[0], SK_EXPR_AND);
        for (guint i = 0; i < branches->len; i++)
            branches->pdata[i] = operands_of(p, branches->pdata[i], SK_EXPR_AND);
        for (guint c = 0; c < candidates->len; c++) {
            bool common = true;
            for (guint i = 0; i < branches->len && common; i++)
                common = find_condition(branches->pdata[i], candidates->pdata[c]) >= 0;
            for (guint i = 0; i < branches->len && common; i++)
                g_ptr_array_remove_index(branches->pdata[i],
                                         (guint)find_condition(branches->pdata[i], candidates->pdata[c]));
            if (common)
                sk_list_add(conjuncts, candidates->pdata[c]);
        }
        for (guint i = 0; i < branches->len; i++)
            branches->pdata[i] = (void *)sk_expr_all(p, branches->pdata[i]);
        sk_list_add(conjuncts, sk_expr_any(p, branches));
    }
}

static bool includes(SkPlanning *p, const SkExpr *conjunction, const SkExpr *condition) {
    return !condition->varies && find_condition(operands_of(p, conjunction, SK_EXPR_AND), condition) >= 0;
}

static SkPlan *stop_at(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    if (plan->kind != SK_PLAN_FILTER)
        return sk_plan_filter(p, plan, condition);
    if (!includes(p, plan->predicate, condition))
        plan->predicate = sk_expr_and(p, plan->predicate, condition);
    return plan;
}

static SkPlan *sink_all(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    GPtrArray *conjuncts = sk_list(p);
    split_conjuncts(p, condition, conjuncts);
    guint n_sunk = MIN(conjuncts->len, MAX_CONJUNCTS);
    for (guint i = 0; i < n_sunk; i++)
        plan = sink(p, plan, conjuncts->pdata[i]);
    if (n_sunk == conjuncts->len)
        return plan;
    return stop_at(p, plan, sk_expr_all(p, sk_list_from(p, conjuncts->pdata + n_sunk, conjuncts->len - n_sunk)));
}

static SkPlan *sink_input(SkPlanning *p, SkPlan *plan, size_t input, const SkExpr *condition) {
    plan->inputs[input] = sink_all(p, plan->inputs[input], condition);
    return plan;
}

static SkPlan *sink_filter(SkPlanning *p, SkPlan *filter, const SkExpr *condition) {
    if (includes(p, filter->predicate, condition))
        return filter;
    SkPlan *input = sink(p, filter->inputs[0], condition);
    if (input->kind == SK_PLAN_FILTER) {
        filter->predicate = sk_expr_and(p, filter->predicate, input->predicate);
        input = input->inputs[0];
    }
    filter->inputs[0] = input;
    return filter;
}

/* The part of an OR that is known from @columns alone, where it is safe to test that early; else NULL. */
static const SkExpr *implied_by_or(SkPlanning *p, const SkExpr *condition, SkColumns columns) {
    const SkExpr *implied = condition->kind == SK_EXPR_OR ? sk_implied_condition(p, condition, columns) : NULL;
    return implied != NULL && !implied->can_fail ? implied : NULL;
}

static SkColumns steady_results(SkPlanning *p, const SkPlan *project) {
    GPtrArray *steady = sk_list(p);
    for (size_t i = 0; i < project->columns.count; i++)
        if (!project->expressions[i]->varies)
            sk_list_add(steady, project->columns.items[i]);
    return sk_list_columns(steady);
}

static SkPlan *sink_project(SkPlanning *p, SkPlan *project, const SkExpr *condition) {
    g_autoptr(GHashTable) definitions = sk_plan_definitions(p, project);
    const SkExpr *below = sk_expr_substitute(p, condition, definitions);
    const SkExpr *implied = below->varies ? implied_by_or(p, condition, steady_results(p, project)) : NULL;
    if (implied != NULL)
        return stop_at(p, sink_all(p, project, implied), condition);
    if (below->varies || below->size > condition->size + MAX_GROWTH ||
        below->depth > MAX(condition->depth, MAX_GROWN_DEPTH))
        return stop_at(p, project, condition);
    return sink_input(p, project, 0, below);
}

/* For a node below which a condition may be tested if it names only @passed. With @as_keys, rows are grouped by those,
 * and a group must stay or go as a whole. */
static SkPlan *sink_past(SkPlanning *p, SkPlan *plan, const SkExpr *condition, SkColumns passed, bool as_keys) {
    bool is_whole = sk_expr_uses_only(condition, passed);
    const SkExpr *part = is_whole ? condition : implied_by_or(p, condition, passed);
    if (part == NULL || (as_keys && sk_expr_tells_equals_apart(part, passed)))
        return stop_at(p, plan, condition);
    if (plan->kind == SK_PLAN_AGGREGATE)
        part = sk_expr_rename(p, part, plan->aggregate.key_results, plan->aggregate.keys);
    sink_input(p, plan, 0, part);
    return is_whole ? plan : stop_at(p, plan, condition);
}

/* Only a key that no set rolls up has the same value above the node as below it. */
static SkPlan *sink_aggregate(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    const SkAggregatePlan *aggregate = &plan->aggregate;
    uint64_t rolled_up = 0;
    for (size_t i = 0; i < aggregate->n_sets; i++)
        rolled_up |= aggregate->sets[i];
    GPtrArray *steady = sk_list(p);
    for (size_t i = 0; i < aggregate->keys.count; i++)
        if (rolled_up == 0 || (rolled_up >> (aggregate->keys.count - 1 - i) & 1) == 0)
            sk_list_add(steady, aggregate->key_results.items[i]);
    return steady->len > 0 ? sink_past(p, plan, condition, sk_list_columns(steady), true) : stop_at(p, plan, condition);
}

static SkPlan *sink_union(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    for (size_t i = 0; i < plan->n_inputs; i++)
        sink_input(p, plan, i, sk_expr_rename(p, condition, plan->columns, plan->inputs[i]->columns));
    return plan;
}

static const SkExpr *renamed(SkPlanning *p, const SkExpr *condition, const SkColumn *from, const SkColumn *to) {
    return sk_expr_rename(p, condition, (SkColumns){&from, 1}, (SkColumns){&to, 1});
}

/* The one column of a condition that is safe and useful to apply to an equal column too; else NULL. */
static const SkColumn *subject_of(const SkExpr *condition) {
    return condition->varies || condition->can_fail || sk_expr_is_call(condition, "isnotnull")
               ? NULL
               : sk_expr_sole_column(condition);
}

/* Adds conditions on @column alone, but written of @as, that hold in @plan wherever it is not NULL. */
static void find_facts(SkPlanning *p, const SkPlan *plan, const SkColumn *column, const SkColumn *as,
                       GPtrArray *facts) {
    int index = sk_columns_find(plan->columns, column);
    if (index < 0 || plan->kind == SK_PLAN_UNION || !sk_planning_spend(p, 1))
        return;
    if (plan->kind == SK_PLAN_SHARED_SCAN) {
        find_facts(p, plan->shared.source, plan->shared.columns.items[index], as, facts);
    } else if (plan->kind == SK_PLAN_FILTER) {
        const GPtrArray *conjuncts = operands_of(p, plan->predicate, SK_EXPR_AND);
        for (guint i = 0; i < MIN(conjuncts->len, MAX_CONJUNCTS); i++) {
            const SkExpr *conjunct = conjuncts->pdata[i];
            if (subject_of(conjunct) == column)
                sk_list_add(facts, renamed(p, conjunct, column, as));
        }
    } else if (plan->kind == SK_PLAN_PROJECT) {
        column = plan->expressions[index]->kind == SK_EXPR_COLUMN ? plan->expressions[index]->column : NULL;
    } else if (plan->kind == SK_PLAN_AGGREGATE) {
        index = plan->aggregate.n_sets == 0 ? sk_columns_find(plan->aggregate.key_results, column) : -1;
        column = index >= 0 ? plan->aggregate.keys.items[index] : NULL;
    }
    for (size_t i = 0; column != NULL && i < plan->n_inputs; i++)
        find_facts(p, plan->inputs[i], column, as, facts);
}

/* Whether the rows of input @side that match nothing can be dropped. */
static bool needs_a_match(SkJoinKind kind, size_t side) {
    return kind == SK_JOIN_INNER || kind == SK_JOIN_SEMI || (side == 1 && kind != SK_JOIN_FULL);
}

/* For a = b: the column of input @side, and that of the other. Equal doubles can differ, as 0.0 and -0.0 do. */
static bool equates_columns(const SkPlan *join, const SkExpr *condition, size_t side, const SkColumn **here,
                            const SkColumn **there) {
    if (!sk_expr_is_call(condition, "=") || condition->arguments[0]->kind != SK_EXPR_COLUMN ||
        condition->arguments[1]->kind != SK_EXPR_COLUMN)
        return false;
    bool first_is_here = sk_columns_find(join->inputs[side]->columns, condition->arguments[0]->column) >= 0;
    *here = condition->arguments[!first_is_here]->column;
    *there = condition->arguments[first_is_here]->column;
    return (*here)->type == (*there)->type && !sk_type_has_unlike_equals((*here)->type) &&
           sk_columns_find(join->inputs[side]->columns, *here) >= 0 &&
           sk_columns_find(join->inputs[1 - side]->columns, *there) >= 0;
}

/* What holds for one side of an equality must hold for the other, and may prune partitions there. */
static void share_facts(SkPlanning *p, SkPlan *join, const SkExpr *equality) {
    for (size_t side = 0; side < 2; side++) {
        const SkColumn *here;
        const SkColumn *there;
        if (!needs_a_match(join->join.kind, 1 - side) || !equates_columns(join, equality, side, &here, &there))
            continue;
        GPtrArray *facts = sk_list(p);
        find_facts(p, join->inputs[side], here, there, facts);
        for (guint i = 0; i < facts->len; i++)
            sink_input(p, join, 1 - side, facts->pdata[i]);
    }
}

static SkPlan *sink_side(SkPlanning *p, SkPlan *join, size_t side, const SkExpr *condition) {
    const SkColumn *column = subject_of(condition);
    const GPtrArray *conjuncts = operands_of(p, join->join.condition, SK_EXPR_AND);
    for (guint i = 0; column != NULL && needs_a_match(join->join.kind, 1 - side) && i < conjuncts->len; i++) {
        const SkColumn *here;
        const SkColumn *there;
        if (equates_columns(join, conjuncts->pdata[i], side, &here, &there) && here == column) {
            sink_input(p, join, 1 - side, renamed(p, condition, here, there));
            break;
        }
    }
    return sink_input(p, join, side, condition);
}

static void sink_implied(SkPlanning *p, SkPlan *join, size_t side, const SkExpr *condition) {
    const SkExpr *implied = implied_by_or(p, condition, join->inputs[side]->columns);
    if (implied != NULL)
        sink_side(p, join, side, implied);
}

static SkPlan *add_to_condition(SkPlanning *p, SkPlan *join, const SkExpr *condition) {
    for (size_t side = 0; side < 2 && !condition->varies; side++) {
        if (!needs_a_match(join->join.kind, side))
            continue;
        if (sk_expr_uses_only(condition, join->inputs[side]->columns))
            return sink_side(p, join, side, condition);
        sink_implied(p, join, side, condition);
    }
    if (!sk_expr_is_true(condition) && !includes(p, join->join.condition, condition)) {
        for (size_t side = 0; side < 2 && !condition->varies; side++)
            if (needs_a_match(join->join.kind, side))
                tighten_joins_in(p, join->inputs[side], condition, 0);
        share_facts(p, join, condition);
        join->join.condition = sk_expr_and(p, join->join.condition, condition);
    }
    return join;
}

/* Sinks the join's own condition, when it is first met and whenever its kind changes. */
static SkPlan *settle_join(SkPlanning *p, SkPlan *join) {
    GPtrArray *conjuncts = sk_list(p);
    split_conjuncts(p, join->join.condition, conjuncts);
    if (conjuncts->len > MAX_CONJUNCTS)
        return join;
    join->join.condition = NULL;
    for (guint i = 0; i < conjuncts->len; i++)
        add_to_condition(p, join, conjuncts->pdata[i]);
    return join;
}

/* A test of the mark makes a semi or anti join, whose mark is then a constant. NOT IN keeps its mark for the NULLs. */
static SkPlan *sink_mark(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    SkJoinPlan *join = &plan->join;
    bool wants_match = sk_expr_is_column(condition, join->mark);
    bool wants_none = sk_expr_is_call(condition, "not") && sk_expr_is_column(condition->arguments[0], join->mark);
    if (!wants_match && !(wants_none && join->n_keys == 0))
        return stop_at(p, plan, condition);
    const SkExpr *match = join->condition;
    if (join->n_keys > 0)
        match = sk_expr_and(
            p, sk_expr_binary(p, "=", sk_expr_column(p, join->keys->left), sk_expr_column(p, join->keys->right)),
            match);
    SkPlan *filtered =
        sk_plan_join(p, wants_match ? SK_JOIN_SEMI : SK_JOIN_ANTI, plan->inputs[0], plan->inputs[1], match);
    const SkExpr *mark = sk_expr_bool(p, wants_match);
    return sk_plan_extend(p, settle_join(p, filtered), sk_columns_append(p, (SkColumns){0}, join->mark),
                          sk_list_from(p, &mark, 1));
}

/* A condition that drops the rows which an outer join pads makes it less outer. */
static void tighten_join(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    SkJoinKind *kind = &plan->join.kind;
    SkJoinKind before = *kind;
    if (*kind == SK_JOIN_FULL && sk_expr_rejects_nulls(condition, plan->inputs[1]->columns)) {
        SkPlan *right = plan->inputs[1];
        plan->inputs[1] = plan->inputs[0];
        plan->inputs[0] = right;
    }
    if (*kind == SK_JOIN_FULL && sk_expr_rejects_nulls(condition, plan->inputs[0]->columns))
        *kind = SK_JOIN_LEFT;
    if (*kind == SK_JOIN_LEFT && sk_expr_rejects_nulls(condition, plan->inputs[1]->columns))
        *kind = SK_JOIN_INNER;
    if (*kind != before)
        settle_join(p, plan);
}

/* For a @condition that stays above @plan, because it names other columns too. */
static void tighten_joins_in(SkPlanning *p, SkPlan *plan, const SkExpr *condition, int depth) {
    bool is_join = plan->kind == SK_PLAN_JOIN;
    if ((!is_join && plan->kind != SK_PLAN_FILTER) || depth == MAX_TIGHTENED_DEPTH ||
        !sk_expr_is_movable(is_join ? plan->join.condition : plan->predicate) ||
        !sk_expr_rejects_nulls(condition, plan->columns))
        return;
    if (is_join)
        tighten_join(p, plan, condition);
    tighten_joins_in(p, plan->inputs[0], condition, depth + 1);
    if (is_join && plan->join.kind == SK_JOIN_INNER)
        tighten_joins_in(p, plan->inputs[1], condition, depth + 1);
}

/* Whether @condition is true of just the rows that a LEFT join pads. */
static bool finds_padding(const SkPlan *plan, const SkExpr *condition) {
    if (plan->join.kind != SK_JOIN_LEFT || plan->join.condition == NULL || plan->join.condition->varies ||
        !sk_expr_is_call(condition, "isnull") || condition->arguments[0]->kind != SK_EXPR_COLUMN)
        return false;
    const SkColumn *column = condition->arguments[0]->column;
    return sk_columns_find(plan->inputs[1]->columns, column) >= 0 &&
           sk_expr_rejects_nulls(plan->join.condition, (SkColumns){&column, 1});
}

static SkPlan *keep_padded(SkPlanning *p, const SkPlan *plan) {
    GPtrArray *values = sk_columns_exprs(p, plan->columns);
    for (size_t i = 0; i < plan->columns.count; i++)
        if (sk_columns_find(plan->inputs[1]->columns, plan->columns.items[i]) >= 0)
            values->pdata[i] = (void *)sk_expr_null(p, plan->columns.items[i]->type);
    return sk_plan_project(p, sk_plan_join(p, SK_JOIN_ANTI, plan->inputs[0], plan->inputs[1], plan->join.condition),
                           plan->columns, values);
}

static SkPlan *sink_join(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    tighten_join(p, plan, condition);
    if (plan->join.kind == SK_JOIN_INNER)
        return add_to_condition(p, plan, condition);
    if (plan->join.kind == SK_JOIN_FULL)
        return stop_at(p, plan, condition);
    if (sk_expr_uses_only(condition, plan->inputs[0]->columns))
        return sink_side(p, plan, 0, condition);
    if (finds_padding(plan, condition))
        return keep_padded(p, plan);
    sink_implied(p, plan, 0, condition);
    return plan->join.kind == SK_JOIN_MARK ? sink_mark(p, plan, condition) : stop_at(p, plan, condition);
}

/* Gives a plan with the same columns, in the same order. */
static SkPlan *sink(SkPlanning *p, SkPlan *plan, const SkExpr *condition) {
    if (!sk_planning_spend(p, 1 + condition->size / 16) || sk_expr_is_true(condition))
        return plan;
    if (condition->kind == SK_EXPR_CONSTANT)
        return sk_plan_empty(p, plan->columns);
    if (condition->varies)
        return stop_at(p, plan, condition);
    bool passes = false;
    switch (plan->kind) {
    case SK_PLAN_FILTER:
        return sink_filter(p, plan, condition);
    case SK_PLAN_PROJECT:
        return sink_project(p, plan, condition);
    case SK_PLAN_JOIN:
        return sink_join(p, plan, condition);
    case SK_PLAN_UNION:
        return sink_union(p, plan, condition);
    case SK_PLAN_AGGREGATE:
        return sink_aggregate(p, plan, condition);
    case SK_PLAN_GENERATE:
        return sink_past(p, plan, condition, plan->inputs[0]->columns, false);
    case SK_PLAN_JAVA:
        passes = plan->generate.java->scalar.deterministic && !sk_expr_uses_any(condition, plan->generate.results);
        break;
    case SK_PLAN_WINDOW:
        return sink_past(p, plan, condition, plan->window.partition, true);
    case SK_PLAN_SORT:
        passes = plan->sort.limit < 0 && plan->sort.offset == 0;
        break;
    default:
        break;
    }
    return passes ? sink_input(p, plan, 0, condition) : stop_at(p, plan, condition);
}

SkPlan *sk_push_filters(SkPlanning *p, SkPlan *plan) {
    sk_rewrite_inputs(p, plan, sk_push_filters);
    if (plan->kind == SK_PLAN_FILTER)
        return sink_all(p, plan->inputs[0], plan->predicate);
    return plan->kind == SK_PLAN_JOIN ? settle_join(p, plan) : plan;
}
