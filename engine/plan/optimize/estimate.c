/* Guesses of size. A join is taken to follow a key of its smaller table, unless the bounds of its keys leave room for
 * fewer values than that. */
#include "engine/plan/optimize/rewrite.h"

#include <math.h>

#define UNMATCHED_SHARE 0.4
#define ROWS_PER_GROUP 8
#define DOUBT_EXPONENT 0.15
#define ROWS_PER_GENERATOR_CALL 4
#define MOST_TRACED_STEPS 100
#define MOST_TRACED_COLUMNS 32

/* Distinct values */

/* The column of one of @plan's inputs from which alone @column is made, which may be @column; NULL if there is none. */
static const SkColumn *source_of(const SkPlan *plan, const SkColumn *column) {
    int place = sk_columns_find(plan->columns, column);
    switch (plan->kind) {
    case SK_PLAN_PROJECT:
        return place < 0 || plan->expressions[place]->varies ? NULL : sk_expr_sole_column(plan->expressions[place]);
    case SK_PLAN_SHARED_SCAN:
        return place < 0 ? NULL : plan->shared.columns.items[place];
    case SK_PLAN_AGGREGATE:
    case SK_PLAN_CUBE:
        place = sk_columns_find(plan->aggregate.key_results, column);
        return place < 0 ? NULL : plan->aggregate.keys.items[place];
    default:
        return column;
    }
}

static const SkPlan *input_with(const SkPlan *plan, const SkColumn *column) {
    for (size_t i = 0; i < plan->n_inputs; i++)
        if (sk_columns_find(plan->inputs[i]->columns, column) >= 0)
            return plan->inputs[i];
    return plan->kind == SK_PLAN_SHARED_SCAN ? plan->shared.source : NULL;
}

/* Where the values of a column come from. */
typedef struct {
    const SkPlan *rows; /* a scan, the filter on one, or a union; NULL if it was not found */
    double most_values; /* whatever filters there are */
    double kept_values; /* by the scan's filter */
} Origin;

static Origin origin_in_scan(const SkPlan *scan, const SkPlan *parent, const SkColumn *column) {
    const SkColumnEstimate *estimate = sk_column_estimate(scan, column);
    double most = estimate != NULL && !isnan(estimate->most_values) ? estimate->most_values + (estimate->null_share > 0)
                                                                    : INFINITY;
    if (parent == NULL || parent->kind != SK_PLAN_FILTER)
        return (Origin){scan, most, most};
    double share = sk_estimate_value_share(scan, parent->predicate, column);
    return (Origin){parent, most, isfinite(most) ? fmax(most * share, 1) : most};
}

static Origin trace(const SkPlan *plan, const SkColumn *column, int *n_steps) {
    for (const SkPlan *parent = NULL; plan != NULL && column != NULL && ++*n_steps <= MOST_TRACED_STEPS;) {
        if (plan->kind == SK_PLAN_SCAN)
            return origin_in_scan(plan, parent, column);
        int place = plan->kind == SK_PLAN_UNION ? sk_columns_find(plan->columns, column) : -1;
        if (place >= 0) {
            /* The branches are taken to draw on the same values. */
            Origin all = {plan, 1, 1};
            for (size_t i = 0; i < plan->n_inputs && isfinite(all.most_values); i++) {
                Origin one = trace(plan->inputs[i], plan->inputs[i]->columns.items[place], n_steps);
                all = (Origin){plan, fmax(all.most_values, one.most_values), fmax(all.kept_values, one.kept_values)};
            }
            return all;
        }
        column = source_of(plan, column);
        parent = plan;
        plan = column != NULL ? input_with(plan, column) : NULL;
    }
    return (Origin){NULL, INFINITY, INFINITY};
}

static double most_values(const SkPlan *plan, const SkColumn *column) {
    return trace(plan, column, &(int){0}).most_values;
}

double sk_estimate_most_values(const SkPlan *plan, const SkExpr *expr) {
    return expr->varies ? INFINITY : most_values(plan, sk_expr_sole_column(expr));
}

static double most_combinations(const SkPlan *plan, SkColumns columns) {
    double product = 1;
    for (size_t i = 0; i < columns.count && isfinite(product); i++)
        product *= most_values(plan, columns.items[i]);
    return product;
}

double sk_estimate_groups(const SkPlan *plan, SkColumns columns) {
    double n_rows = fmax(plan->estimated_rows, 1);
    if (columns.count > MOST_TRACED_COLUMNS)
        return n_rows;
    /* The columns of one table have no more combinations than it has rows. */
    Origin tables[MOST_TRACED_COLUMNS];
    size_t n_tables = 0;
    for (size_t i = 0; i < columns.count; i++) {
        Origin origin = trace(plan, columns.items[i], &(int){0});
        if (origin.rows == NULL)
            return n_rows;
        size_t same = 0;
        while (same < n_tables && tables[same].rows != origin.rows)
            same++;
        if (same == n_tables)
            tables[n_tables++] = origin;
        else
            tables[same].kept_values *= origin.kept_values;
    }
    double possible = 1;
    for (size_t i = 0; i < n_tables; i++)
        possible = fmin(possible * fmin(tables[i].kept_values, fmax(tables[i].rows->estimated_rows, 1)), 1e30);
    /* How many of them that many random draws would meet. */
    return fmax(-possible * expm1(-n_rows / possible), 1);
}

/* Rows */

double sk_estimate_unfiltered(const SkPlan *plan) {
    if (plan->kind == SK_PLAN_AGGREGATE || plan->kind == SK_PLAN_DEDUP) {
        double groups = sk_estimate_unfiltered(plan->inputs[0]) / ROWS_PER_GROUP;
        if (plan->kind == SK_PLAN_AGGREGATE && plan->aggregate.most_groups > 0)
            groups = fmin(groups, plan->aggregate.most_groups);
        return fmax(plan->estimated_rows, groups);
    }
    double rows = plan->estimated_rows;
    for (size_t i = 0; i < plan->n_inputs; i++)
        rows = fmax(rows, sk_estimate_unfiltered(plan->inputs[i]));
    return rows;
}

/* A bound on the combinations of values that a join's equalities compare; 0 if it has none. */
static double most_key_values(const SkPlan *join, const SkExpr *condition) {
    if (sk_expr_is_call(condition, "=") || sk_expr_is_call(condition, "<=>"))
        return fmax(sk_estimate_most_values(join, condition->arguments[0]),
                    sk_estimate_most_values(join, condition->arguments[1]));
    double product = 0;
    for (size_t i = 0; condition->kind == SK_EXPR_AND && i < condition->n_arguments && isfinite(product); i++) {
        double n_values = most_key_values(join, condition->arguments[i]);
        product = n_values > 0 ? fmax(product, 1) * n_values : product;
    }
    return product;
}

static double join_rows(const SkPlan *plan) {
    const SkJoinPlan *join = &plan->join;
    double left = plan->inputs[0]->estimated_rows;
    double right = plan->inputs[1]->estimated_rows;
    double pairs = left * right;
    double n_values = join->n_keys > 0          ? INFINITY
                      : join->condition != NULL ? most_key_values(plan, join->condition)
                                                : 0;
    if (n_values > 0)
        pairs /= fmin(n_values, fmin(sk_estimate_unfiltered(plan->inputs[0]), sk_estimate_unfiltered(plan->inputs[1])));
    else
        pairs *= sk_estimate_share(NULL, join->condition);
    switch (join->kind) {
    case SK_JOIN_INNER:
        return pairs;
    case SK_JOIN_LEFT:
        return fmax(pairs, left);
    case SK_JOIN_RIGHT:
        return fmax(pairs, right);
    case SK_JOIN_FULL:
        return fmax(pairs, left + right);
    case SK_JOIN_SEMI:
        return fmin(pairs, left);
    case SK_JOIN_RIGHT_SEMI:
        return fmin(pairs, right);
    case SK_JOIN_ANTI:
        return left * UNMATCHED_SHARE;
    case SK_JOIN_RIGHT_ANTI:
        return right * UNMATCHED_SHARE;
    default:
        return left;
    }
}

static double group_rows(SkPlan *plan, double input) {
    SkAggregatePlan *aggregate = &plan->aggregate;
    if (aggregate->keys.count == 0)
        return 1;
    double n_sets = (double)MAX(aggregate->n_sets, 1);
    double most = most_combinations(plan->inputs[0], aggregate->keys) * n_sets;
    aggregate->most_groups = isfinite(most) ? most : 0;
    double groups = sk_estimate_groups(plan->inputs[0], aggregate->keys);
    return fmin((isfinite(most) ? groups : fmin(groups, input / ROWS_PER_GROUP)) * sqrt(n_sets), most);
}

static double node_rows(SkPlan *plan) {
    double input = 0;
    for (size_t i = 0; i < plan->n_inputs; i++)
        input += plan->inputs[i]->estimated_rows;
    switch (plan->kind) {
    case SK_PLAN_SCAN:
        return plan->estimated_rows;
    case SK_PLAN_SHARED_SCAN:
        return plan->shared.source->estimated_rows;
    case SK_PLAN_VALUES:
        return (double)plan->values.n_rows;
    case SK_PLAN_FILTER:
        return input * sk_estimate_share(plan->inputs[0], plan->predicate);
    case SK_PLAN_GENERATE:
        return input * ROWS_PER_GENERATOR_CALL;
    case SK_PLAN_JAVA:
        return plan->generate.java->makes_table ? input * ROWS_PER_GENERATOR_CALL : input;
    case SK_PLAN_JOIN:
        /* The search for a join order knows better. */
        return plan->estimated_rows > 0 ? plan->estimated_rows : join_rows(plan);
    case SK_PLAN_AGGREGATE:
    case SK_PLAN_CUBE:
        return group_rows(plan, input);
    case SK_PLAN_DEDUP:
        return fmin(plan->dedup.keys.count == 0 ? input : input / 2,
                    most_combinations(plan->inputs[0], plan->dedup.keys) * (double)plan->dedup.keep);
    case SK_PLAN_SORT:
    case SK_PLAN_LIMIT:
        return plan->sort.limit >= 0 ? fmin(input, (double)plan->sort.limit) : input;
    default:
        return input;
    }
}

double sk_estimate_node(SkPlan *plan) {
    plan->estimated_rows = fmin(fmax(node_rows(plan), 1), 1e30);
    return plan->estimated_rows;
}

double sk_estimate_plan(SkPlan *plan) {
    for (size_t i = 0; i < plan->n_inputs; i++)
        sk_estimate_plan(plan->inputs[i]);
    return sk_estimate_node(plan);
}

double sk_estimate_held_bytes(const SkPlan *plan) {
    double width = 32; /* a hash table's own, for each row */
    for (size_t i = 0; i < plan->columns.count; i++)
        width += plan->columns.items[i]->type->layout >= SK_LAYOUT_STRING ? 24 : 8;
    /* The more that filters are thought to take away, the more likely it is that they do not. */
    double doubt = pow(sk_estimate_unfiltered(plan) / fmax(plan->estimated_rows, 1), DOUBT_EXPONENT);
    return width * plan->estimated_rows * doubt;
}
