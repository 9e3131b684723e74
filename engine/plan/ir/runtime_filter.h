#pragma once
/* Filters made at run time: a scan compares its rows with values that another node of its plan comes to know.
 * A filter is only a hint. The plan gives the same result whether a scan drops all, some or none of the rows that fail.
 */
#include "engine/format/read_condition.h"
#include "engine/plan/ir/plan.h"

/* The values of an expression over a JOIN's right input, or a SORT's first key in the last row within its limit. */
typedef struct {
    const SkPlan *node;
    const SkExpr *value;
    bool wants_set; /* else their bounds are enough */
} SkFilterSource;

/* A row passes if @subject stands in one of the @relations to one of the source's values. */
typedef struct {
    const SkFilterSource *source;
    const SkExpr *subject; /* one of the scan's data columns, or computed from one partition key; it cannot fail */
    unsigned relations;    /* of SkOrdering; never both SK_BELOW and SK_ABOVE */
    bool keeps_nulls, is_on_partitions;
} SkRuntimeFilter;

/* The comparison that holds for just these @relations, such as <=. */
const char *sk_relations_symbol(unsigned relations);
/* Those of its first argument to another for which a comparison or an IN holds; 0 for any other expression. */
unsigned sk_expr_relations(const SkExpr *test);
