/* Brings aggregations to the form that the cube wants, however they were written. */
#include "engine/plan/optimize/rewrite.h"
#include "engine/types/decimal.h"

/* A quotient with this many spare digits rounds as the exact one does, for fewer than a billion values. */
#define SPARE_DIGITS 9
/* How far a projection's expressions may grow by being written into an aggregation. */
#define MAX_INLINED_SIZE 2000

static bool is_named(const SkAggregate *function, const char *name) {
    return g_str_equal(function->signature.name, name);
}

static bool is_exact(const SkType *type) { return sk_type_is_integer(type) || type->kind == SK_DECIMAL; }

const char *sk_cube_obstacle(const SkAggregate *function, bool distinct) {
    if (is_named(function, "histogram_numeric") || is_named(function, "ngrams") || is_named(function, "context_ngrams"))
        return "its estimate changes when states are merged";
    if (!distinct)
        return NULL;
    if (is_named(function, "count") || (is_named(function, "sum") && is_exact(function->signature.result)))
        return NULL;
    return "its distinct values do not add up exactly";
}

const char *sk_cube_setting_obstacle(const SkSettings *settings) {
    if (!sk_settings_bool(settings, "skep.plan.rewrites"))
        return "skep.plan.rewrites is false";
    return g_str_equal(sk_settings_text(settings, "skep.cube.method"), "hash") ? "skep.cube.method is hash" : NULL;
}

bool sk_has_grouped_values(SkColumns keys) {
    for (size_t i = 0; i < keys.count; i++)
        if (sk_type_is_nested(keys.items[i]->type) && sk_type_has_unlike_equals(keys.items[i]->type))
            return false;
    return true;
}

const SkExpr *sk_grouped_value(SkPlanning *p, const SkExpr *key) {
    if (key->type->layout != SK_LAYOUT_F64)
        return key;
    return sk_expr_cast(p, sk_expr_binary(p, "+", key, sk_expr_parse(p, key->type, "0", 1)), key->type);
}

static bool can_roll_up(SkPlanning *p, const SkAggregateDraft *draft) {
    for (guint i = 0; i < draft->measures->len; i++) {
        const SkMeasureDraft *measure = draft->measures->pdata[i];
        if (sk_cube_obstacle(measure->function, measure->distinct) != NULL)
            return false;
    }
    return draft->n_sets > 0 && sk_cube_setting_obstacle(p->query->settings) == NULL;
}

static GPtrArray *substitute_all(SkPlanning *p, const GPtrArray *exprs, GHashTable *definitions) {
    GPtrArray *results = sk_list(p);
    for (guint i = 0; i < exprs->len; i++)
        sk_list_add(results, sk_expr_substitute(p, exprs->pdata[i], definitions));
    return results;
}

static SkAggregateDraft substitute_draft(SkPlanning *p, SkAggregateDraft draft, GHashTable *definitions) {
    draft.keys = substitute_all(p, draft.keys, definitions);
    draft.measures = sk_list_from(p, draft.measures->pdata, draft.measures->len);
    draft.known = NULL;
    for (guint i = 0; i < draft.measures->len; i++) {
        SkMeasureDraft *measure = sk_region_copy(p->region, draft.measures->pdata[i], 1, sizeof(SkMeasureDraft));
        measure->arguments = substitute_all(p, measure->arguments, definitions);
        measure->filter = measure->filter != NULL ? sk_expr_substitute(p, measure->filter, definitions) : NULL;
        draft.measures->pdata[i] = measure;
    }
    return draft;
}

static bool can_inline(const SkPlan *plan) {
    for (size_t i = 0; plan->kind == SK_PLAN_PROJECT && i < plan->columns.count; i++)
        if (plan->expressions[i]->varies || plan->expressions[i]->size > MAX_INLINED_SIZE)
            return false;
    return plan->kind == SK_PLAN_PROJECT;
}

/* The aggregation in @plan, over expressions of *@input, which lies below its projections. */
static SkAggregateDraft open_aggregate(SkPlanning *p, const SkPlan *plan, SkPlan **input) {
    const SkAggregatePlan *aggregate = &plan->aggregate;
    SkAggregateDraft draft = {sk_columns_exprs(p, aggregate->keys),
                              sk_list_from(p, aggregate->key_results.items, aggregate->key_results.count),
                              aggregate->sets,
                              aggregate->n_sets,
                              aggregate->grouping_id,
                              sk_list(p)};
    for (size_t i = 0; i < aggregate->n_measures; i++) {
        const SkMeasure *old = &aggregate->measures[i];
        SkMeasureDraft measure = {old->function, sk_columns_exprs(p, old->arguments), old->distinct,
                                  old->filter != NULL ? sk_expr_column(p, old->filter) : NULL, old->result};
        sk_list_add(draft.measures, sk_region_copy(p->region, &measure, 1, sizeof measure));
    }
    *input = plan->inputs[0];
    /* The second is one that was not merged because the first uses a result of it twice. */
    for (int i = 0; i < 2 && can_inline(*input); i++) {
        g_autoptr(GHashTable) definitions = sk_plan_definitions(p, *input);
        draft = substitute_draft(p, draft, definitions);
        *input = (*input)->inputs[0];
    }
    return draft;
}

/* An aggregation with other measures, and how to compute the old results from theirs. */
typedef struct {
    SkPlanning *p;
    SkAggregateDraft draft;
    GPtrArray *results, *values;
} Restatement;

static Restatement restate(SkPlanning *p, SkAggregateDraft draft) {
    draft.measures = sk_list(p);
    draft.known = NULL;
    return (Restatement){p, draft, sk_list(p), sk_list(p)};
}

static void define(Restatement *r, const SkColumn *result, const SkExpr *value) {
    sk_list_add(r->results, result);
    sk_list_add(r->values, sk_expr_cast(r->p, value, result->type));
}

static const SkExpr *add(Restatement *r, const char *name, const SkExpr *argument, bool distinct,
                         const SkExpr *filter) {
    return sk_aggregate_add_measure(r->p, &r->draft, name, sk_list_from(r->p, &argument, 1), distinct, filter,
                                    SK_NOWHERE);
}

/* For an argument that is either one expression or NULL: that expression. Adds to *@filter when it is taken. */
static const SkExpr *lift_condition(SkPlanning *p, const SkExpr *argument, const SkExpr **filter) {
    if (argument->kind == SK_EXPR_CAST)
        return sk_expr_cast(p, lift_condition(p, argument->arguments[0], filter), argument->type);
    if (argument->kind != SK_EXPR_CASE || argument->varies)
        return argument;
    const SkExpr *value = NULL;
    GPtrArray *taken = sk_list_from(p, argument->arguments, argument->n_arguments);
    for (guint i = 0; i < taken->len; i++) {
        const SkExpr *branch = taken->pdata[i];
        if (i % 2 == 0 && i + 1 < taken->len)
            continue;
        if (!sk_expr_is_null(branch) && (branch->can_fail || (value != NULL && !sk_expr_equal(value, branch))))
            return argument;
        value = sk_expr_is_null(branch) ? value : branch;
        taken->pdata[i] = (void *)sk_expr_bool(p, !sk_expr_is_null(branch));
    }
    if (value == NULL)
        return argument;
    bool is_plain = taken->len == 3 && sk_expr_is_null(argument->arguments[2]);
    *filter =
        sk_expr_and(p, *filter, is_plain ? taken->pdata[0] : sk_expr_form(p, SK_EXPR_CASE, sk_type(SK_BOOLEAN), taken));
    return value->kind == SK_EXPR_CASE ? lift_condition(p, value, filter) : value;
}

/* avg(distinct x) as a sum and a count, where that gives the very same value. */
static bool split_average(Restatement *r, const SkMeasureDraft *measure) {
    SkPlanning *p = r->p;
    const SkExpr *value = measure->arguments->pdata[0];
    if (value->kind == SK_EXPR_CAST && sk_type_is_integer(value->arguments[0]->type) &&
        (value->type->kind == SK_DOUBLE || value->type->kind == SK_BIGINT))
        value = value->arguments[0];
    const SkType *type = measure->result->type;
    if (!is_exact(value->type))
        return false;
    if (type->kind == SK_DECIMAL) {
        const SkType *quotient =
            sk_decimal_result_type('/', sk_decimal_sum_type(value->type), sk_decimal_type_of(sk_type(SK_BIGINT)));
        if (quotient->scale < type->scale + SPARE_DIGITS)
            return false;
    }
    /* A sum of BIGINT wraps, and an average does not. */
    const SkExpr *addend =
        value->type->kind == SK_BIGINT ? sk_expr_cast(p, value, sk_decimal_type_of(value->type)) : value;
    const SkExpr *sum = add(r, "sum", addend, true, measure->filter);
    const SkExpr *count = add(r, "count", addend, true, measure->filter);
    define(r, measure->result,
           sk_expr_binary(p, "/", type->kind == SK_DECIMAL ? sum : sk_expr_cast(p, sum, type), count));
    return true;
}

static void simplify_measure(Restatement *r, SkMeasureDraft measure) {
    SkPlanning *p = r->p;
    const SkAggregate *function = measure.function;
    if (measure.distinct && function->as_distinct != NULL) {
        measure.function = function->as_distinct;
        measure.distinct = false;
    }
    if (measure.distinct && (is_named(function, "count") || is_named(function, "sum") || is_named(function, "avg"))) {
        GPtrArray *arguments = sk_list(p);
        for (guint i = 0; i < measure.arguments->len; i++)
            sk_list_add(arguments, lift_condition(p, measure.arguments->pdata[i], &measure.filter));
        measure.arguments = arguments;
    }
    if (!measure.distinct || r->draft.n_sets == 0 || !is_named(function, "avg") || !split_average(r, &measure))
        sk_aggregate_keep_measure(p, &r->draft, measure);
}

static bool all_use_only(const GPtrArray *exprs, SkColumns columns) {
    for (guint i = 0; i < exprs->len; i++)
        if (((const SkExpr *)exprs->pdata[i])->varies || !sk_expr_uses_only(exprs->pdata[i], columns))
            return false;
    return true;
}

static const SkMeasureDraft *measure_giving(const SkAggregateDraft *draft, const SkExpr *result) {
    for (guint i = 0; i < draft->measures->len; i++)
        if (sk_expr_is_column(result, ((const SkMeasureDraft *)draft->measures->pdata[i])->result))
            return draft->measures->pdata[i];
    return NULL;
}

/* A sum of counts is NULL for no rows, and so is this, which is cheaper than a second count to tell. */
static const SkExpr *one_if_counted(SkPlanning *p, const SkMeasureDraft *count) {
    const SkExpr *counted = count->filter != NULL ? sk_expr_unary(p, "istrue", count->filter) : sk_expr_bool(p, true);
    for (guint i = 0; i < count->arguments->len; i++)
        counted = sk_expr_and(p, counted, sk_expr_unary(p, "isnotnull", count->arguments->pdata[i]));
    return sk_expr_cast(p, counted, sk_type(SK_BIGINT));
}

/* Restates a measure over the groups of @inner as one over its rows. The inner keys are still named by their results.
 */
static bool collapse_measure(Restatement *r, const SkMeasureDraft *outer, const SkAggregateDraft *inner) {
    SkColumns keys = sk_list_columns(inner->key_results);
    const SkAggregate *function = outer->function;
    bool is_extreme = is_named(function, "min") || is_named(function, "max");
    if (outer->filter != NULL && (outer->filter->varies || !sk_expr_uses_only(outer->filter, keys)))
        return false;
    if ((outer->distinct || is_extreme) && all_use_only(outer->arguments, keys)) {
        sk_aggregate_keep_measure(r->p, &r->draft, *outer);
        return true;
    }
    const SkMeasureDraft *part = outer->arguments->len == 1 ? measure_giving(inner, outer->arguments->pdata[0]) : NULL;
    if (part == NULL || part->distinct || outer->distinct || !(is_extreme || is_named(function, "sum")))
        return false;
    const char *name = function->signature.name;
    if (is_named(part->function, name))
        define(r, outer->result,
               add(r, name, part->arguments->pdata[0], false, sk_expr_and(r->p, outer->filter, part->filter)));
    else if (!is_extreme && is_named(part->function, "count"))
        define(r, outer->result, add(r, "sum", one_if_counted(r->p, part), false, outer->filter));
    else
        return false;
    return true;
}

static SkPlan *build(const Restatement *r, SkPlan *input) {
    SkPlan *aggregate = sk_plan_aggregate(r->p, input, &r->draft);
    if (can_roll_up(r->p, &r->draft))
        aggregate->kind = SK_PLAN_CUBE;
    return sk_plan_extend(r->p, aggregate, sk_list_columns(r->results), r->values);
}

/* A cube groups by its finest cells and ids anyway, so a GROUP BY below it that only prepares those is wasted work. */
static SkPlan *collapse(const Restatement *cube, SkPlan *input) {
    SkPlanning *p = cube->p;
    if (input->kind != SK_PLAN_AGGREGATE || input->aggregate.n_sets > 0 || input->aggregate.keys.count == 0 ||
        !sk_has_grouped_values(input->aggregate.keys) || !can_roll_up(p, &cube->draft) ||
        !all_use_only(cube->draft.keys, input->aggregate.key_results))
        return NULL;
    SkPlan *rows;
    SkAggregateDraft inner = open_aggregate(p, input, &rows);
    Restatement r = restate(p, cube->draft);
    for (guint i = 0; i < cube->draft.measures->len; i++)
        if (!collapse_measure(&r, cube->draft.measures->pdata[i], &inner))
            return NULL;
    GHashTable *definitions = sk_map(p, NULL, NULL);
    for (guint i = 0; i < inner.keys->len; i++)
        sk_map_put(definitions, inner.key_results->pdata[i], sk_grouped_value(p, inner.keys->pdata[i]));
    r.draft = substitute_draft(p, r.draft, definitions);
    SkPlan *plan = collapse(&r, rows);
    return sk_plan_extend(p, plan != NULL ? plan : build(&r, rows), sk_list_columns(cube->results), cube->values);
}

SkPlan *sk_rewrite_aggregates(SkPlanning *p, SkPlan *plan) {
    sk_rewrite_inputs(p, plan, sk_rewrite_aggregates);
    if (plan->kind != SK_PLAN_AGGREGATE || p->error != NULL)
        return plan;
    SkPlan *input;
    SkAggregateDraft draft = open_aggregate(p, plan, &input);
    Restatement r = restate(p, draft);
    for (guint i = 0; i < draft.measures->len; i++)
        simplify_measure(&r, *(const SkMeasureDraft *)draft.measures->pdata[i]);
    SkPlan *collapsed = collapse(&r, input);
    return collapsed != NULL ? collapsed : build(&r, input);
}
