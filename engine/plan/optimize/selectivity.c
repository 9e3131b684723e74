/* The share of rows that a condition keeps. A column's values are taken to lie evenly between its bounds, and columns
 * to be independent. Where nothing is known of a column, each kind of test has a fixed share. */
#include "engine/plan/optimize/rewrite.h"

#include <math.h>

#define EQUAL_SHARE 0.05
#define RANGE_SHARE 0.4
/* Bounds come from a sample, and one date of 9999-12-31 stretches them, so no test is believed to keep less. */
#define LEAST_SHARE 0.01
/* But a range of so few integers or days has no such outlier. */
#define MOST_TRUSTED_VALUES 100000

/* From @low up to, but without, @high. An integer or a date takes up the interval from itself to the next. */
typedef struct {
    const SkColumnEstimate *column;
    double low, high;
} Interval;

const SkColumnEstimate *sk_column_estimate(const SkPlan *plan, const SkColumn *column) {
    bool has_estimates = plan != NULL && plan->kind == SK_PLAN_SCAN && plan->scan->estimates != NULL;
    return has_estimates ? g_hash_table_lookup(plan->scan->estimates, column) : NULL;
}

static bool is_time(const SkType *type) { return type->kind == SK_DATE || type->kind == SK_TIMESTAMP; }

static bool keeps_magnitude(const SkType *from, const SkType *to) {
    return (sk_type_is_number(from) && sk_type_is_number(to)) || (is_time(from) && is_time(to));
}

static const SkColumnEstimate *estimate_of(const SkPlan *input, const SkExpr *operand) {
    while (operand->kind == SK_EXPR_CAST && keeps_magnitude(operand->arguments[0]->type, operand->type))
        operand = operand->arguments[0];
    return operand->kind == SK_EXPR_COLUMN ? sk_column_estimate(input, operand->column) : NULL;
}

static double magnitude_of(const SkExpr *operand) {
    return operand->kind == SK_EXPR_CONSTANT ? sk_row_magnitude(operand->constant, 0) : NAN;
}

/* Which of a test's arguments is the one tested. */
static size_t subject_of(const SkExpr *test) {
    return test->kind == SK_EXPR_CALL && test->n_arguments == 2 && test->arguments[0]->kind == SK_EXPR_CONSTANT;
}

static double share_not_null(const SkColumnEstimate *column) {
    return column == NULL || isnan(column->null_share) ? 1 : 1 - column->null_share;
}

/* @share was worked out from what is known of @column, which may be NULL. */
static double believed_share(const SkColumnEstimate *column, double share) {
    bool is_trusted =
        column != NULL && share > 0 && column->is_discrete && column->greatest - column->least < MOST_TRUSTED_VALUES;
    return is_trusted ? share : fmax(share, LEAST_SHARE);
}

/* Ranges */

static bool as_interval(const SkPlan *input, const SkExpr *test, Interval *interval) {
    bool is_less = sk_expr_is_call(test, "<") || sk_expr_is_call(test, "<=");
    bool is_strict = sk_expr_is_call(test, "<") || sk_expr_is_call(test, ">");
    if (!is_less && !is_strict && !sk_expr_is_call(test, ">="))
        return false;
    size_t subject = subject_of(test);
    const SkColumnEstimate *column = estimate_of(input, test->arguments[subject]);
    double limit = magnitude_of(test->arguments[1 - subject]);
    if (column == NULL || isnan(column->least) || isnan(limit))
        return false;
    bool is_upper = is_less == (subject == 0), lies_below_cut = is_upper != is_strict;
    if (column->is_discrete)
        limit = lies_below_cut ? floor(limit) + 1 : ceil(limit);
    else if (lies_below_cut)
        limit = nextafter(limit, INFINITY);
    *interval = is_upper ? (Interval){column, -INFINITY, limit} : (Interval){column, limit, INFINITY};
    return true;
}

static double interval_share(const Interval *interval) {
    const SkColumnEstimate *column = interval->column;
    double end = fmax(column->greatest + column->is_discrete, nextafter(column->greatest, INFINITY));
    double covered = fmin(interval->high, end) - fmax(interval->low, column->least);
    return believed_share(column, share_not_null(column) * covered / (end - column->least));
}

static bool is_guessed(const SkPlan *input, const SkExpr *test) {
    if (test->kind != SK_EXPR_IN && !sk_expr_is_call(test, "=") && !sk_expr_is_call(test, "like"))
        return false;
    const SkColumnEstimate *column = estimate_of(input, test->arguments[subject_of(test)]);
    return column == NULL || isnan(column->most_values);
}

/* What a conjunction's tests of one column come to. */
typedef struct {
    Interval interval;
    double least_share; /* among the tests that are not ranges */
} Subject;

static Subject *subject_for(Subject *subjects, size_t *count, const SkColumnEstimate *column) {
    for (size_t i = 0; i < *count; i++)
        if (subjects[i].interval.column == column)
            return &subjects[i];
    subjects[*count] = (Subject){{column, -INFINITY, INFINITY}, 1};
    return &subjects[(*count)++];
}

/* Tests of one column, such as the two ends of a BETWEEN, are far from independent. So its ranges are intersected, and
 * only the strictest test counts. The errors of several guesses would multiply, so each counts for half as much as the
 * one before. */
static double conjunction_share(const SkPlan *input, const GPtrArray *tests) {
    g_autofree Subject *subjects = g_new(Subject, tests->len);
    size_t n_subjects = 0;
    double share = 1, weight = 1;
    for (guint i = 0; i < tests->len; i++) {
        const SkExpr *test = tests->pdata[i];
        const SkColumnEstimate *column = sk_column_estimate(input, sk_expr_sole_column(test));
        Interval next;
        if (as_interval(input, test, &next)) {
            Interval *known = &subject_for(subjects, &n_subjects, next.column)->interval;
            *known = (Interval){next.column, fmax(known->low, next.low), fmin(known->high, next.high)};
        } else if (is_guessed(input, test)) {
            share *= pow(sk_estimate_share(input, test), weight);
            weight /= 2;
        } else if (column != NULL) {
            Subject *subject = subject_for(subjects, &n_subjects, column);
            subject->least_share = fmin(subject->least_share, sk_estimate_share(input, test));
        } else {
            share *= sk_estimate_share(input, test);
        }
    }
    for (size_t i = 0; i < n_subjects; i++) {
        const Interval *interval = &subjects[i].interval;
        bool is_bounded = interval->low > -INFINITY || interval->high < INFINITY;
        share *= fmin(subjects[i].least_share, is_bounded ? interval_share(interval) : 1);
    }
    return share;
}

/* Other tests */

/* Of the rows in which the subject of @test equals one of its other arguments. */
static double equal_share(const SkColumnEstimate *column, const SkExpr *test) {
    size_t n_candidates = 0;
    bool are_constants = true;
    for (size_t i = 0; i < test->n_arguments; i++) {
        if (i == subject_of(test))
            continue;
        double value = magnitude_of(test->arguments[i]);
        are_constants &= test->arguments[i]->kind == SK_EXPR_CONSTANT;
        n_candidates += column == NULL || !(value < column->least || value > column->greatest);
    }
    double share = column != NULL && !isnan(column->most_values) && are_constants
                       ? fmin(1, (double)n_candidates / column->most_values)
                       : fmin(0.5, EQUAL_SHARE * (double)n_candidates);
    return believed_share(column, share * share_not_null(column));
}

static double test_share(const SkPlan *input, const SkExpr *test) {
    const SkColumnEstimate *column =
        test->n_arguments > 0 ? estimate_of(input, test->arguments[subject_of(test)]) : NULL;
    double null_share = column != NULL && !isnan(column->null_share) ? column->null_share : EQUAL_SHARE;
    Interval interval;
    if (as_interval(input, test, &interval))
        return interval_share(&interval);
    if (test->kind == SK_EXPR_IN || sk_expr_is_call(test, "=") || sk_expr_is_call(test, "<=>"))
        return equal_share(column, test);
    if (sk_expr_is_call(test, "<>"))
        return fmax(share_not_null(column) - equal_share(column, test), LEAST_SHARE);
    if (sk_expr_is_call(test, "isnull"))
        return fmax(null_share, LEAST_SHARE);
    if (sk_expr_is_call(test, "isnotnull"))
        return fmax(1 - null_share, LEAST_SHARE);
    if (sk_expr_is_call(test, "not"))
        return fmax(1 - sk_estimate_share(input, test->arguments[0]), LEAST_SHARE);
    return sk_expr_is_call(test, "like") ? EQUAL_SHARE : RANGE_SHARE;
}

double sk_estimate_share(const SkPlan *input, const SkExpr *condition) {
    if (condition == NULL)
        return 1;
    if (condition->kind == SK_EXPR_AND) {
        g_autoptr(GPtrArray) tests = g_ptr_array_new();
        sk_expr_split(condition, SK_EXPR_AND, tests);
        return conjunction_share(input, tests);
    }
    if (condition->kind != SK_EXPR_OR)
        return test_share(input, condition);
    double rejected = 1;
    for (size_t i = 0; i < condition->n_arguments; i++)
        rejected *= 1 - sk_estimate_share(input, condition->arguments[i]);
    return 1 - rejected;
}

double sk_estimate_value_share(const SkPlan *input, const SkExpr *condition, const SkColumn *column) {
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    sk_expr_split(condition, SK_EXPR_AND, tests);
    for (guint i = tests->len; i-- > 0;)
        if (sk_expr_sole_column(tests->pdata[i]) != column)
            g_ptr_array_remove_index_fast(tests, i);
    return conjunction_share(input, tests);
}
