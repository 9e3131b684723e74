#pragma once
/* The passes from a bound plan to one that can be compiled, in the order in which they run. Each takes a plan and
 * gives what replaces it, with at least the same columns; a UNION's input and the root keep exactly theirs.
 * A WRITE and a MATERIALIZE are changed in place. @roots are the plans of one statement. */
#include "engine/plan/ir/plan_build.h"

/* Puts each subplan that has one reader in that reader's place. If @may_copy, also those that are better run again. */
void sk_inline_subplans(SkPlanning *p, const GPtrArray *roots, bool may_copy);
/* Makes a node of each call of a Java function that may keep state, which no later pass moves, copies or drops, and a
 * column of each call of rand() or the like that is used in several places. */
void sk_isolate_varying_calls(SkPlanning *p, GPtrArray *roots);
/* Moves each condition down to the first node that can test it. */
SkPlan *sk_push_filters(SkPlanning *p, SkPlan *plan);
/* Gives a plan with exactly @wanted, which computes nothing else, and whose projections are merged. */
SkPlan *sk_prune_columns(SkPlanning *p, SkPlan *plan, SkColumns wanted);
/* Applies Hive's guards. As in Hive 4, a measure that pruning has removed does not count. */
SkPlan *sk_check_aggregates(SkPlanning *p, SkPlan *plan);
/* Computes totals of one table in one shared subplan. */
void sk_merge_totals(SkPlanning *p, const GPtrArray *roots);
/* Prunes partitions, and lists the files of the rest. */
SkPlan *sk_list_files(SkPlanning *p, SkPlan *plan);
/* Reads statistics for each scan whose size decides something. */
void sk_gather_estimates(SkPlanning *p, const GPtrArray *roots);
/* Simplifies measures, and makes a CUBE of grouping sets. */
SkPlan *sk_rewrite_aggregates(SkPlanning *p, SkPlan *plan);
/* Makes a DEDUP of each way of writing one. */
SkPlan *sk_rewrite_dedups(SkPlanning *p, SkPlan *plan);
/* Orders inner, left, semi and anti joins by their estimated sizes. */
SkPlan *sk_order_joins(SkPlanning *p, SkPlan *plan);
/* Makes a semi join of each inner join that only repeats rows, where repeats change nothing. */
void sk_find_semi_joins(const GPtrArray *roots);
/* Groups rows before they are joined, where that leaves far fewer. */
SkPlan *sk_aggregate_early(SkPlanning *p, SkPlan *plan);
/* Draws keys from each join's condition, and puts its smaller input on the right. */
SkPlan *sk_finish_joins(SkPlanning *p, SkPlan *plan);
/* Makes nodes of the remaining calls of Java functions. */
SkPlan *sk_isolate_other_calls(SkPlanning *p, SkPlan *plan);
/* Numbers the subplans, and notes which are ordered. */
void sk_finish_subplans(const GPtrArray *roots);
/* Tells each scan which parts of its nested columns are looked at. */
void sk_prune_fields(SkPlanning *p, const GPtrArray *roots);
/* Marks the scans that need only one row of each partition. */
SkPlan *sk_find_distinct_partitions(SkPlanning *p, SkPlan *plan);
/* Gives scans their run-time filters. These point at nodes, so no pass may follow that moves any. */
void sk_link_runtime_filters(SkPlanning *p, const GPtrArray *roots);

/* What the passes share. */

typedef SkPlan *(*SkPass)(SkPlanning *p, SkPlan *plan);
/* Applies @pass to the inputs of @plan, and returns @plan. */
SkPlan *sk_rewrite_inputs(SkPlanning *p, SkPlan *plan, SkPass pass);
/* Applies it to each subplan, and then to @roots. */
void sk_rewrite_graph(SkPlanning *p, GPtrArray *roots, SkPass pass);
/* A subplan keeps the rows that any of its readers keeps. */
void sk_push_filters_in_graph(SkPlanning *p, GPtrArray *roots);
/* Each root gives @results, and a subplan the columns that any of its readers uses. */
void sk_prune_graph(SkPlanning *p, GPtrArray *roots, SkColumns results);

/* A condition on @columns alone that is true wherever @condition is; NULL when none is known. */
const SkExpr *sk_implied_condition(SkPlanning *p, const SkExpr *condition, SkColumns columns);

/* Whether @expr, which may be NULL, can be computed for more, fewer or other rows than it was written for. */
static inline bool sk_expr_is_movable(const SkExpr *expr) {
    return expr == NULL || !(expr->varies || expr->can_fail || expr->calls_java);
}

/* Whether it makes no difference how often each row of its @input comes, given whether that holds for its own rows. */
bool sk_plan_ignores_repeats(const SkPlan *plan, size_t input, bool are_own_ignored);

/* Whether sk_grouped_value() can be taken of all of @keys. */
bool sk_has_grouped_values(SkColumns keys);
/* @key as an aggregation gives it, which is with 0.0 for -0.0. */
const SkExpr *sk_grouped_value(SkPlanning *p, const SkExpr *key);

/* Why grouping sets with this measure cannot be rolled up; NULL when they can. */
const char *sk_cube_obstacle(const SkAggregate *function, bool distinct);
/* The same for the statement's settings. */
const char *sk_cube_setting_obstacle(const SkSettings *settings);

/* Reads statistics for a scan whose files have been listed. */
void sk_gather_scan_estimates(SkPlanning *p, SkPlan *plan);
/* NULL unless @plan, which may be NULL, is a scan that has one for @column. */
const SkColumnEstimate *sk_column_estimate(const SkPlan *plan, const SkColumn *column);
/* Sets and returns the node's estimated_rows, from its inputs'. */
double sk_estimate_node(SkPlan *plan);
/* The same for every node of a plan. */
double sk_estimate_plan(SkPlan *plan);
/* The share of the rows of @input for which @condition is expected to hold. Either may be NULL. */
double sk_estimate_share(const SkPlan *input, const SkExpr *condition);
/* The same for the values of @column, from the parts of @condition that name no other. */
double sk_estimate_value_share(const SkPlan *input, const SkExpr *condition, const SkColumn *column);
/* A bound, from statistics, on the distinct values that @expr takes over the rows of @plan; else INFINITY. */
double sk_estimate_most_values(const SkPlan *plan, const SkExpr *expr);
/* The rows that @plan would have without its filters: a bound on the values of any of its columns. */
double sk_estimate_unfiltered(const SkPlan *plan);
/* The combinations of @columns in the rows of @plan. Where nothing is known of a column, this errs on the high side. */
double sk_estimate_groups(const SkPlan *plan, SkColumns columns);
/* What a join would need to hold its rows, on the cautious side. */
double sk_estimate_held_bytes(const SkPlan *plan);

typedef struct {
    const SkExpr *left, *right; /* of one type */
} SkEquality;

/* Whether @condition is a call of @symbol that can serve as a key, and if so its two sides. */
bool sk_as_equality(SkPlanning *p, const SkExpr *condition, const char *symbol, SkEquality *equality);
