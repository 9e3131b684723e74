#pragma once
/* The logical plan.
 *
 * 1. A node's batches hold its @columns, in that order. They are any subset of the columns that it can give, which are
 *    listed with each kind below; after pruning they are just those that its parent uses, possibly none.
 * 2. Only FILTER, PROJECT, VALUES and a join's condition hold expressions. Other nodes name columns of their input,
 *    which a PROJECT below computes.
 * 3. A plan is a graph of trees. A node has one parent, but any number of SHARED_SCAN leaves, in any of a statement's
 *    plans, may read one subplan: a tree whose root is a MATERIALIZE.
 * 4. Plans live in the query's region and are read-only once compiled. */
#include "engine/functions/aggregate.h"
#include "engine/plan/ir/expr.h"
#include "engine/types/sort_key.h"

#define SK_MAX_GROUPING_KEYS 64
#define SK_MAX_GROUPING_SETS 65536

typedef enum {
    SK_PLAN_SCAN,
    SK_PLAN_VALUES,
    SK_PLAN_FILTER,
    SK_PLAN_PROJECT,
    SK_PLAN_GENERATE,
    SK_PLAN_JAVA,
    SK_PLAN_JOIN,
    SK_PLAN_UNION,
    SK_PLAN_AGGREGATE,
    SK_PLAN_CUBE,
    SK_PLAN_DEDUP,
    SK_PLAN_WINDOW,
    SK_PLAN_SORT,
    SK_PLAN_LIMIT,
    SK_PLAN_WRITE,
    SK_PLAN_MATERIALIZE,
    SK_PLAN_SHARED_SCAN,
} SkPlanKind;

typedef struct {
    const SkColumn *column;
    SkDirection direction;
} SkSortKey;

typedef struct {
    SkSortKey *items;
    size_t count;
} SkOrder;

/* Gives one row for each row of cells; a cell for each of the node's columns. */
typedef struct {
    const SkExpr **cells; /* row by row; they name no column */
    size_t n_rows;
} SkValuesPlan;

/* GENERATE and JAVA. Gives its input's columns and the function's. */
typedef struct {
    const struct SkTableFunction *function; /* one of these two */
    const struct SkJavaCall *java;          /* of either kind; its arguments leave out the constants */
    SkColumns arguments, results;
    bool outer;
    const SkColumn *guard; /* a scalar Java function sees only the rows where it is true; may be NULL */
} SkGeneratePlan;

typedef enum {
    SK_JOIN_INNER,
    SK_JOIN_LEFT,
    SK_JOIN_RIGHT,
    SK_JOIN_FULL,
    SK_JOIN_SEMI,       /* left rows with a match */
    SK_JOIN_ANTI,       /* left rows without one */
    SK_JOIN_RIGHT_SEMI, /* right rows with a match */
    SK_JOIN_RIGHT_ANTI,
    SK_JOIN_MARK,   /* every left row, and whether it has a match */
    SK_JOIN_SINGLE, /* as LEFT, but a second match is an error: a scalar subquery */
} SkJoinKind;

typedef enum {
    SK_MATCH_EQUAL,
    SK_MATCH_NULL_SAFE, /* <=> */
    SK_MATCH_IN, /* MARK only, on one key: where a NULL on either side leaves the answer open, the mark is NULL */
} SkKeyMatch;

typedef struct {
    const SkColumn *left, *right; /* of one type */
    SkKeyMatch match;
} SkJoinKey;

/* Holds its right input, and streams its left past it. Gives the columns of both, and the mark. */
typedef struct {
    SkJoinKind kind;
    SkJoinKey *keys; /* none: every pair of rows is a candidate */
    size_t n_keys;
    const SkExpr *condition; /* over both inputs; may be NULL */
    const SkColumn *mark;
} SkJoinPlan;

typedef struct {
    const SkAggregate *function;
    SkColumns arguments;
    bool distinct;
    const SkColumn *filter; /* only rows where it is true count; may be NULL */
    const SkColumn *result;
} SkMeasure;

/* AGGREGATE and CUBE. Gives key_results, the measures' results and grouping_id.
 * A CUBE has grouping sets, and each of its measures is compact, or count(distinct ...), or sum(distinct x) of an
 * integer or decimal. */
typedef struct {
    SkColumns keys;        /* in written order */
    SkColumns key_results; /* one for each key: a column of its own, because rolling up makes it NULL */
    /* Each set as its GROUPING__ID: the first key is the highest bit, and 1 means rolled up. No set comes twice.
     * None for a plain GROUP BY. */
    uint64_t *sets;
    size_t n_sets;
    const SkColumn *grouping_id; /* BIGINT; NULL when the query uses neither GROUPING__ID nor grouping() */
    SkMeasure *measures;
    size_t n_measures;
    bool takes_early_groups; /* an input row then stands for many of the query's */
    double most_groups;      /* as estimated from the keys' bounds, whatever filters lie below; 0 where none is known */
} SkAggregatePlan;

typedef enum { SK_RANK_ROW_NUMBER, SK_RANK_RANK, SK_RANK_DENSE } SkRanking;

/* Keeps the rows of each key that rank within @keep, ties going to the earlier row, and gives them in input order.
 * Gives its input's columns, first_results and rank. */
typedef struct {
    SkColumns keys;
    SkOrder order;
    SkRanking ranking;
    int64_t keep;         /* at least 1 */
    const SkColumn *rank; /* INT; may be NULL */
    /* collect_set(x)[0]: each result is the key's first value of its input that is not NULL. Only with no order and
     * one row kept. */
    SkColumns first_inputs, first_results;
} SkDedupPlan;

typedef enum {
    SK_BOUND_UNBOUNDED_PRECEDING,
    SK_BOUND_PRECEDING,
    SK_BOUND_CURRENT_ROW,
    SK_BOUND_FOLLOWING,
    SK_BOUND_UNBOUNDED_FOLLOWING,
} SkBoundKind;

typedef struct {
    SkBoundKind kind;
    int64_t offset;
} SkBound;

typedef struct {
    const struct SkWindowFunction *function; /* one of these two */
    const SkAggregate *aggregate;
    SkColumns arguments;
    bool distinct, ignore_nulls;
    bool range; /* RANGE, not ROWS */
    SkBound start, end;
    const SkColumn *result;
} SkWindowCall;

/* Gives its input's columns and the calls' results. */
typedef struct {
    SkColumns partition;
    SkOrder order;
    SkWindowCall *calls;
    size_t n_calls;
} SkWindowPlan;

/* SORT and LIMIT give their input's columns. A sort is stable. LIMIT has no order. */
typedef struct {
    SkOrder order;
    int64_t offset;
    int64_t limit; /* -1 for none */
} SkSortPlan;

/* Runs its input once, and keeps the rows in their order. Gives its input's columns. */
typedef struct {
    SkColumns outer_columns; /* those of the queries around it that it names, until it is decorrelated */
    /* Set when planning ends. */
    unsigned number; /* from 1 */
    bool ordered;
} SkMaterializePlan;

typedef struct {
    struct SkPlan *source; /* a MATERIALIZE */
    SkColumns columns;     /* the source's column for each of the node's */
    bool is_first;         /* EXPLAIN shows the source below this one */
} SkSharedScanPlan;

typedef struct SkPlan {
    SkPlanKind kind;
    SkColumns columns;
    struct SkPlan **inputs;
    size_t n_inputs;
    double estimated_rows;
    /* When it was built: its depth, and how many branches of unions its rows come from, with subplans written out. */
    unsigned depth;
    uint64_t n_branches;
    union {
        struct SkScanPlan *scan;
        SkValuesPlan values;
        const SkExpr *predicate;    /* FILTER, which gives its input's columns */
        const SkExpr **expressions; /* PROJECT: one for each column. A column may be passed on as itself */
        SkGeneratePlan generate;
        SkJoinPlan join;
        /* UNION ALL needs nothing: column i of each input becomes its column i. */
        SkAggregatePlan aggregate;
        SkDedupPlan dedup;
        SkWindowPlan window;
        SkSortPlan sort;
        struct SkWritePlan *write; /* the root of a write; gives nothing */
        SkMaterializePlan materialize;
        SkSharedScanPlan shared;
    };
} SkPlan;

/* Whether the order of @plan's rows means anything: it does from a scan or a sort, not after a join or aggregate. */
bool sk_plan_is_ordered(const SkPlan *plan);
/* Those of this node alone. */
const SkExpr *const *sk_plan_expressions(const SkPlan *plan, size_t *count);
/* Every MATERIALIZE that @roots lead to, each after those that it reads. The caller owns the result. */
GPtrArray *sk_plan_subplans(const SkPlan *const *roots, size_t n_roots);
