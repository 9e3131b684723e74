#include "engine/exec/ops/table/scan_partitions.h"

#include "engine/exec/expr/evaluator.h"
#include "engine/plan/ir/expr_inspect.h"
#include "engine/plan/ir/table_plan.h"
#include "engine/table/partitioning.h"

static bool evaluate_subject(SkOperator *scan, const SkExpr *subject, const SkSplit *splits, size_t count,
                             SkArena *arena, SkVector *out, GError **error) {
    const SkScanPlan *plan = scan->plan->scan;
    const SkColumn *column = sk_expr_sole_column(subject);
    size_t key =
        plan->table_columns[sk_columns_find(scan->plan->columns, column)] - sk_table_n_data_columns(plan->table);
    SkPartition *partitions = sk_arena_alloc(arena, count, sizeof *partitions, error);
    if (partitions == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        partitions[i] = (SkPartition){.values = splits[i].partition_values};
    SkVector values;
    if (!sk_partition_vector(plan->table, key, partitions, count, arena, &values, error))
        return false;
    *out = values;
    return subject->kind == SK_EXPR_COLUMN || sk_evaluate_once(scan->query, subject, (SkColumns){&column, 1},
                                                               &(SkBatch){count, 1, &values}, arena, out, error);
}

static bool prune_by(SkOperator *scan, const SkTester *tester, SkSplit *splits, size_t *count, GError **error) {
    g_autoptr(SkArena) arena = sk_arena_new(scan->account);
    size_t n_kept = 0;
    for (size_t first = 0; first < *count; first += SK_BATCH_ROWS) {
        size_t n_splits = MIN(SK_BATCH_ROWS, *count - first);
        SkVector subject;
        sk_arena_reset(arena);
        if (!sk_query_keep_going(scan->query, error) ||
            !evaluate_subject(scan, tester->filter->subject, splits + first, n_splits, arena, &subject, error))
            return false;
        uint32_t passed[SK_BATCH_ROWS];
        size_t n_passed = sk_summary_select(&tester->summary, tester->filter, &subject, n_splits, passed);
        for (size_t i = 0; i < n_passed; i++)
            splits[n_kept++] = splits[first + passed[i]];
    }
    *count = n_kept;
    return true;
}

bool sk_scan_prune_splits(SkOperator *scan, const SkTester *testers, SkSplit *splits, size_t *count, GError **error) {
    for (size_t i = 0; i < scan->plan->scan->n_runtime_filters; i++) {
        const SkTester *tester = &testers[i];
        if (sk_tester_rejects_all(tester))
            *count = 0;
        else if (tester->version != 0 && tester->filter->is_on_partitions &&
                 !prune_by(scan, tester, splits, count, error))
            return false;
    }
    return true;
}
