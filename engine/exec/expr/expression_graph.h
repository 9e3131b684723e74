#pragma once
/* Expressions as one graph in which equal subexpressions are one node. Part of the evaluator, whose state for each
 * node is kept here too. */
#include "engine/exec/expr/value_set.h"
#include "engine/exec/rows/vector_builder.h"
#include "engine/plan/ir/expr.h"

enum { SK_NO_INPUT = -1, SK_MANY_INPUTS = -2 };

typedef struct SkNode {
    const SkExpr *expr;
    struct SkNode **arguments; /* of an IN, only the first */
    size_t n_arguments;
    int input; /* the index of the one column that it depends on, or one of the two above */
    bool deterministic, can_fail;
    bool per_entry; /* worth working out once for each entry of that column's dictionary */

    uint64_t scope_id; /* the rows that @value is for */
    SkVector value;
    SkVector flat; /* the same rows, or for a constant its first n_entries; no type until asked for */

    SkScalarState *state;
    SkVectorBuilder *cache; /* its result for each entry of the dictionary @source_id: the dictionary @cache_id */
    uint64_t source_id, cache_id;
    size_t n_source_rows; /* that have come with that dictionary */
    SkValueSet *set;      /* IN */
    SkVector choices;     /* a CASE whose values are all constants */
} SkNode;

typedef struct {
    SkRegion *region;
    SkNode **roots;
    size_t n_roots;
} SkExpressionGraph;

/* Freed with its region. */
SkExpressionGraph sk_expression_graph_new(const SkExpr *const *expressions, size_t n_expressions, SkColumns inputs);
