/* Eager aggregation. Sales that are joined to customers and summed by name can first be summed by customer number, so
 * that the join and the wide keys see far fewer rows.
 *
 * An input of the joins is grouped by every column of it that a key or a condition above names. The rows of such a
 * group then share their fate, so one row with their partial results can stand for them. That needs no key to be
 * unique. */
#include "engine/plan/ir/repeatable.h"
#include "engine/plan/optimize/rewrite.h"
#include "engine/types/decimal.h"

#include <math.h>

/* The work for one row, where hashing a number or adding to a measure is 1. */
#define GROUPING_COST 2
#define JOIN_COST 2
#define STRING_COST 3
/* An early group has to be made and passed on, besides going through the late aggregation. */
#define EARLY_GROUP_FACTOR 1.5
/* Joins that leave less than this share of the rows are better done first. */
#define LEAST_JOINED_SHARE 0.5
#define MOST_JOINS 16
#define MOST_COLUMNS 128
/* A sum has ten more digits than its values, so a partial sum of these cannot overflow and pass for a NULL. */
#define MOST_SUMMED_DIGITS 28
/* A quotient with this many spare digits rounds as the exact one does, for fewer than a billion values. */
#define SPARE_DIGITS 9

/* An aggregation, and the path from it down through joins to the input that may be grouped. */
typedef struct {
    SkPlanning *p;
    const SkPlan *plan;
    GHashTable *definitions; /* of the projection right below it */
    SkPlan *joins[MOST_JOINS];
    size_t sides[MOST_JOINS], n_joins;
} Path;

/* The aggregation as two. Until they are built, the late one still names the columns of the early one's input. */
typedef struct {
    SkPlanning *p;
    SkPlan *input;
    SkAggregateDraft early, late;
    GPtrArray *keys;             /* the columns of @input that are still needed above it */
    GPtrArray *results, *values; /* the old measures, from the late ones */
} Split;

static const SkExpr *definition_of(const Path *path, const SkColumn *column) {
    return g_hash_table_lookup(path->definitions, column) ?: sk_expr_column(path->p, column);
}

static void need_column(const SkColumn *column, void *data) {
    Split *split = data;
    if (sk_columns_find(split->input->columns, column) >= 0 && !g_ptr_array_find(split->keys, column, NULL))
        sk_list_add(split->keys, column);
}

static const SkExpr *add_measure(SkPlanning *p, SkAggregateDraft *draft, const char *name, const SkExpr *argument) {
    return sk_aggregate_add_measure(p, draft, name, sk_list_from(p, &argument, argument != NULL), false, NULL,
                                    SK_NOWHERE);
}

/* The function @name of @argument over one early group; NULL if it cannot be had. A CASE may choose by other columns.
 */
static const SkExpr *partial_result(Split *split, const char *name, const SkExpr *argument) {
    SkPlanning *p = split->p;
    if (argument == NULL || sk_expr_uses_only(argument, split->input->columns))
        return add_measure(p, &split->early, name, argument);
    if (argument->kind != SK_EXPR_CASE)
        return NULL;
    GPtrArray *parts = sk_list_from(p, argument->arguments, argument->n_arguments);
    const SkExpr *value = NULL;
    for (guint i = 0; i < parts->len; i++) {
        if (i % 2 == 0 && i + 1 < parts->len)
            sk_expr_visit_columns(parts->pdata[i], need_column, split);
        else if (sk_expr_is_null(parts->pdata[i]))
            parts->pdata[i] = NULL;
        else if ((parts->pdata[i] = (void *)(value = partial_result(split, name, parts->pdata[i]))) == NULL)
            return NULL;
    }
    for (guint i = 0; value != NULL && i < parts->len; i++)
        if (parts->pdata[i] == NULL)
            parts->pdata[i] = (void *)sk_expr_null(p, value->type);
    return value != NULL ? sk_expr_form(p, SK_EXPR_CASE, value->type, parts) : NULL;
}

/* The same over all the rows of a late group. */
static const SkExpr *total_result(Split *split, const char *name, const SkExpr *argument) {
    SkPlanning *p = split->p;
    const SkExpr *partial = partial_result(split, name, argument);
    if (partial == NULL || !g_str_equal(name, "count"))
        return partial != NULL ? add_measure(p, &split->late, name, partial) : NULL;
    const SkExpr *choices[] = {add_measure(p, &split->late, "sum", partial), sk_expr_integer(p, SK_BIGINT, 0)};
    return sk_expr_form(p, SK_EXPR_COALESCE, choices[1]->type, sk_list_from(p, choices, 2));
}

/* Floating-point sums are left alone, as their rounding depends on how they are grouped. */
static bool adds_exactly(const SkType *type) {
    return sk_type_is_integer(type) || (type->kind == SK_DECIMAL && type->precision <= MOST_SUMMED_DIGITS);
}

static const SkExpr *average(Split *split, const SkExpr *value, const SkType *type) {
    SkPlanning *p = split->p;
    if (value->kind == SK_EXPR_CAST && sk_type_is_integer(value->arguments[0]->type) &&
        (value->type->kind == SK_DOUBLE || value->type->kind == SK_BIGINT))
        value = value->arguments[0];
    /* A sum of BIGINT wraps, and an average does not. */
    if (!adds_exactly(value->type) || value->type->kind == SK_BIGINT)
        return NULL;
    const SkExpr *sum = total_result(split, "sum", value), *count = total_result(split, "count", value);
    if (sum == NULL || count == NULL)
        return NULL;
    bool is_decimal = type->kind == SK_DECIMAL;
    const SkExpr *quotient =
        sk_expr_binary(p, "/", sk_expr_cast(p, sum, is_decimal ? sk_decimal_sum_type(value->type) : type), count);
    return !is_decimal || quotient->type->scale >= type->scale + SPARE_DIGITS ? quotient : NULL;
}

static const SkExpr *split_measure(const Path *path, Split *split, const SkMeasure *measure) {
    const char *name = measure->function->signature.name;
    const SkExpr *argument = measure->arguments.count > 0 ? definition_of(path, measure->arguments.items[0]) : NULL;
    if (measure->distinct || measure->filter != NULL || measure->arguments.count > 1 || !sk_expr_is_movable(argument))
        return NULL;
    if (g_str_equal(name, "count"))
        return total_result(split, name, argument);
    if (argument == NULL)
        return NULL;
    if (g_str_equal(name, "avg"))
        return average(split, argument, measure->result->type);
    bool is_extreme = g_str_equal(name, "min") || g_str_equal(name, "max");
    if (is_extreme ? sk_type_is_nested(argument->type) || sk_type_has_unlike_equals(argument->type)
                   : !g_str_equal(name, "sum") || !adds_exactly(argument->type))
        return NULL;
    return total_result(split, name, argument);
}

/* False unless every measure can be split at the end of @path. */
static bool try_split(const Path *path, SkPlan *input, Split *split) {
    SkPlanning *p = path->p;
    const SkAggregatePlan *aggregate = &path->plan->aggregate;
    *split = (Split){p, input, sk_aggregate_draft(p), sk_aggregate_draft(p), sk_list(p), sk_list(p), sk_list(p)};
    for (size_t i = 0; i < aggregate->n_measures; i++) {
        const SkExpr *value = split_measure(path, split, &aggregate->measures[i]);
        if (value == NULL)
            return false;
        sk_list_add(split->results, aggregate->measures[i].result);
        sk_list_add(split->values, sk_expr_cast(p, value, aggregate->measures[i].result->type));
    }
    for (size_t i = 0; i < aggregate->keys.count; i++) {
        sk_list_add(split->late.keys, definition_of(path, aggregate->keys.items[i]));
        sk_list_add(split->late.key_results, aggregate->key_results.items[i]);
        sk_expr_visit_columns(split->late.keys->pdata[i], need_column, split);
    }
    for (size_t i = 0; i < path->n_joins; i++)
        if (path->joins[i]->join.condition != NULL)
            sk_expr_visit_columns(path->joins[i]->join.condition, need_column, split);
    for (guint i = 0; i < split->keys->len; i++)
        if (sk_type_has_unlike_equals(((const SkColumn *)split->keys->pdata[i])->type))
            return false;
    /* Without keys there would be a group even for no rows. */
    return split->keys->len > 0;
}

static void rename_all(SkPlanning *p, GPtrArray *exprs, SkColumns from, SkColumns to) {
    for (guint i = 0; i < exprs->len; i++)
        exprs->pdata[i] = (void *)sk_expr_rename(p, exprs->pdata[i], from, to);
}

static SkPlan *build(const Path *path, Split *split) {
    SkPlanning *p = path->p;
    SkColumns from = sk_list_columns(split->keys);
    for (size_t i = 0; i < from.count; i++)
        sk_aggregate_add_key(p, &split->early, sk_expr_column(p, from.items[i]));
    SkColumns to = sk_list_columns(split->early.key_results);
    SkPlan *plan = sk_plan_aggregate(p, split->input, &split->early);
    double share = sk_estimate_plan(plan) / split->input->estimated_rows;
    for (size_t i = path->n_joins; i-- > 0;) {
        SkPlan *join = path->joins[i];
        join->inputs[path->sides[i]] = plan;
        if (join->join.condition != NULL)
            join->join.condition = sk_expr_rename(p, join->join.condition, from, to);
        join->estimated_rows = fmax(join->estimated_rows * share, 1);
        plan = sk_plan_refresh(p, join);
    }
    SkAggregateDraft *late = &split->late;
    rename_all(p, late->keys, from, to);
    for (guint i = 0; i < late->measures->len; i++)
        rename_all(p, ((SkMeasureDraft *)late->measures->pdata[i])->arguments, from, to);
    late->sets = path->plan->aggregate.sets;
    late->n_sets = path->plan->aggregate.n_sets;
    late->grouping_id = path->plan->aggregate.grouping_id;
    plan = sk_plan_aggregate(p, plan, late);
    plan->kind = path->plan->kind;
    plan->aggregate.takes_early_groups = true;
    return sk_plan_extend(p, plan, sk_list_columns(split->results), split->values);
}

/* Takes @path to the larger input of @plan, if that is a join which treats equal rows of it alike. */
static SkPlan *descend(Path *path, SkPlan *plan) {
    if (plan->kind != SK_PLAN_JOIN || path->n_joins == MOST_JOINS || plan->columns.count > MOST_COLUMNS ||
        !sk_expr_is_movable(plan->join.condition))
        return NULL;
    SkJoinKind kind = plan->join.kind;
    if (kind != SK_JOIN_INNER && kind != SK_JOIN_LEFT && kind != SK_JOIN_SEMI && kind != SK_JOIN_ANTI)
        return NULL;
    size_t side =
        kind == SK_JOIN_INNER && sk_estimate_unfiltered(plan->inputs[1]) > sk_estimate_unfiltered(plan->inputs[0]);
    path->joins[path->n_joins] = plan;
    path->sides[path->n_joins++] = side;
    return plan->inputs[side];
}

static double grouping_cost(SkColumns keys, size_t n_measures) {
    double cost = GROUPING_COST + (double)n_measures;
    for (size_t i = 0; i < keys.count; i++)
        cost += keys.items[i]->type->layout >= SK_LAYOUT_STRING ? STRING_COST : 1;
    return cost;
}

/* @n_joined rows come out of the joins. */
static double saving(const Path *path, const Split *split, double n_joined) {
    const SkAggregatePlan *aggregate = &path->plan->aggregate;
    SkColumns keys = sk_list_columns(split->keys);
    double n_rows = split->input->estimated_rows, share = sk_estimate_groups(split->input, keys) / n_rows;
    double late =
        n_joined * (grouping_cost(aggregate->keys, aggregate->n_measures) + JOIN_COST * (double)path->n_joins);
    return late * (1 - EARLY_GROUP_FACTOR * share) - n_rows * grouping_cost(keys, split->early.measures->len);
}

SkPlan *sk_aggregate_early(SkPlanning *p, SkPlan *plan) {
    sk_rewrite_inputs(p, plan, sk_aggregate_early);
    if ((plan->kind != SK_PLAN_AGGREGATE && plan->kind != SK_PLAN_CUBE) || plan->columns.count > MOST_COLUMNS ||
        p->error != NULL)
        return plan;
    SkPlan *input = plan->inputs[0];
    bool is_projected = input->kind == SK_PLAN_PROJECT;
    if (is_projected && !sk_plan_is_steady(input))
        return plan;
    g_autoptr(GHashTable) definitions = is_projected ? sk_plan_definitions(p, input) : g_hash_table_new(NULL, NULL);
    input = is_projected ? input->inputs[0] : input;
    double n_joined = input->estimated_rows, fewest_rows = n_joined, best_saving = 0;
    Path path = {p, plan, definitions}, best_path = path;
    Split split, best = {0};
    while ((input = descend(&path, input)) != NULL && input->estimated_rows * LEAST_JOINED_SHARE <= fewest_rows &&
           try_split(&path, input, &split)) {
        fewest_rows = fmin(fewest_rows, input->estimated_rows);
        double saved = saving(&path, &split, n_joined);
        if (saved > best_saving) {
            best_saving = saved;
            best = split;
            best_path = path;
        }
    }
    return best.input != NULL && p->error == NULL ? build(&best_path, &best) : plan;
}
