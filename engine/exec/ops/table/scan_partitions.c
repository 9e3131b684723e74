#include "engine/exec/ops/table/scan_partitions.h"

#include "engine/base/sort.h"
#include "engine/exec/expr/evaluator.h"
#include "engine/plan/ir/expr_inspect.h"
#include "engine/plan/ir/table_plan.h"
#include "engine/table/partitioning.h"
#include "engine/types/compare.h"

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

typedef struct {
    const SkVector *subject;
    size_t entry, place;
} Ranked;

static int compare_ranked(const void *left, const void *right, void *data) {
    const SkRuntimeFilter *cutoff = data;
    const Ranked *a = left, *b = right;
    int order = sk_entry_compare(a->subject, a->entry, b->subject, b->entry);
    bool has_null = sk_entry_is_null(a->subject, a->entry) || sk_entry_is_null(b->subject, b->entry);
    if (order == 0)
        return (a->place > b->place) - (a->place < b->place);
    return (has_null ? cutoff->keeps_nulls : (cutoff->relations & SK_BELOW) != 0) ? order : -order;
}

bool sk_scan_order_splits(SkOperator *scan, const SkRuntimeFilter *cutoff, SkSplit *splits, size_t count,
                          GError **error) {
    g_autoptr(SkArena) arena = sk_arena_new(scan->account);
    Ranked *ranked = sk_arena_alloc(arena, count, sizeof *ranked + sizeof *splits, error);
    if (ranked == NULL)
        return false;
    for (size_t first = 0; first < count; first += SK_BATCH_ROWS) {
        size_t n_splits = MIN(SK_BATCH_ROWS, count - first);
        SkVector *subject = sk_arena_alloc(arena, 1, sizeof *subject, error);
        if (subject == NULL ||
            !evaluate_subject(scan, cutoff->subject, splits + first, n_splits, arena, subject, error))
            return false;
        for (size_t i = 0; i < n_splits; i++)
            ranked[first + i] = (Ranked){subject, sk_vector_entry(subject, i), first + i};
    }
    if (!sk_sort_items(scan->account, ranked, count, sizeof *ranked, compare_ranked, (void *)cutoff, error))
        return false;
    const SkSplit *before = memcpy(ranked + count, splits, count * sizeof *splits);
    for (size_t i = 0; i < count; i++)
        splits[i] = before[ranked[i].place];
    return true;
}
