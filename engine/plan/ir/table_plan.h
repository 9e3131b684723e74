#pragma once
/* The plan nodes that touch tables. */
#include "engine/format/used_fields.h"
#include "engine/plan/ir/runtime_filter.h"
#include "engine/sql/ast.h"
#include "engine/table/estimates.h"
#include "engine/table/transaction.h"

/* Gives any of the table's columns, partition keys included, and the path of each row's file. */
typedef struct SkScanPlan {
    const SkTable *table;
    SkListing *listing; /* the partitions that pruning kept; the query's region owns it */
    /* For each of the node's columns, an index into table->columns; sk_table_n_columns(table) is INPUT__FILE__NAME. */
    unsigned *table_columns;
    const SkExpr *partition_filter; /* what the listing was pruned by, for EXPLAIN; may be NULL */
    const SkExpr *row_filter;       /* what a FILTER above goes on to test; may be NULL */
    const SkAstSample *sample;      /* a TABLESAMPLE by size, which the planner turns into a LIMIT; may be NULL */
    /* For each of the table's data columns, the parts that the statement looks at. NULL stands for all of each. */
    const SkUsedFields **used_fields;
    SkRuntimeFilter *runtime_filters;
    size_t n_runtime_filters;
    bool one_row_each;     /* of a partition's rows is enough */
    bool is_estimated;     /* statistics have been looked for */
    bool is_analyzed;      /* those of ANALYZE were found */
    size_t n_footers;      /* how many footers were read */
    GHashTable *estimates; /* the SkColumnEstimate of each of the node's columns; NULL if none were found */
} SkScanPlan;

/* Its input has the columns that SkTarget describes, in that order. For a bucketed table it has each row's bucket after
 * them, and comes from a SORT whose first keys stand for the dynamic keys and the bucket. */
typedef struct SkWritePlan {
    SkTarget *target;
} SkWritePlan;
