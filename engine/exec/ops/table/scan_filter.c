/* Rows pass through steps, each of which fetches the columns that it needs for the rows that are left.
 *
 * 1. Steps are sorted from time to time by their measured cost for each row that they remove.
 * 2. A condition that can fail or that varies, and all those written after it, stay last and in their order.
 * 3. A run-time filter that keeps most of a batch rests, for longer each time. It is tried again because rows are often
 *    clustered by the values that it tests. */
#include "engine/exec/ops/table/scan_filter.h"

#include "engine/exec/expr/sliced_evaluator.h"
#include "engine/plan/ir/expr_inspect.h"
#include "engine/plan/ir/table_plan.h"

#include <math.h>
#include <time.h>

#define MOST_KEPT_SHARE 0.8
#define LEAST_ROWS_TO_JUDGE 32
#define LONGEST_REST 31
#define MOST_BATCHES_BETWEEN_SORTS 32
/* Decoding is not timed, since what it costs for each row depends on the step's place. */
#define NS_PER_NUMBER 1.5
#define NS_PER_STRING 6
/* A condition looks no further back than this for a step that has its columns. */
#define MOST_STEPS_SEARCHED 16

typedef struct {
    GPtrArray *columns;
    unsigned *places;      /* of those among the scan's */
    GPtrArray *conditions; /* none for a run-time filter */
    SkSlicedEvaluator evaluator;
    SkTester *tester;
    unsigned rest, n_to_rest; /* in batches */

    double n_tested, n_kept; /* with the past fading */
    double ns_per_row;       /* the least of recent batches: the others may have been interrupted */
    double rank;
} Step;

struct SkScanFilter {
    GPtrArray *steps;
    unsigned n_movable; /* the first steps */
    uint64_t n_batches, next_sort, n_removed;
    bool *is_fetched;
    SkVector *inputs;
};

static void free_step(void *data) {
    Step *step = data;
    sk_sliced_evaluator_clear(&step->evaluator);
    g_ptr_array_unref(step->columns);
    g_ptr_array_unref(step->conditions);
    g_free(step->places);
    g_free(step);
}

static SkColumns columns_of(const Step *step) {
    return (SkColumns){(const SkColumn **)step->columns->pdata, step->columns->len};
}

static void add_column(const SkColumn *column, void *data) {
    Step *step = data;
    if (sk_columns_find(columns_of(step), column) < 0)
        g_ptr_array_add(step->columns, (void *)column);
}

static Step *add_step(SkScanFilter *filter, SkColumns scanned, const SkExpr *expr) {
    Step *step = g_new(Step, 1);
    *step = (Step){g_ptr_array_new(), .conditions = g_ptr_array_new(), .ns_per_row = INFINITY};
    sk_expr_visit_columns(expr, add_column, step);
    step->places = g_new(unsigned, step->columns->len);
    for (guint i = 0; i < step->columns->len; i++)
        step->places[i] = (unsigned)sk_columns_find(scanned, step->columns->pdata[i]);
    g_ptr_array_add(filter->steps, step);
    return step;
}

/* One of the steps from @first on that has all the columns of @condition, or NULL. */
static Step *find_step(const SkScanFilter *filter, guint first, const SkExpr *condition) {
    for (guint i = filter->steps->len; i > first && filter->steps->len - i < MOST_STEPS_SEARCHED; i--)
        if (sk_expr_uses_only(condition, columns_of(filter->steps->pdata[i - 1])))
            return filter->steps->pdata[i - 1];
    return NULL;
}

SkScanFilter *sk_scan_filter_new(SkOperator *scan, const SkExpr *predicate, SkTester *testers) {
    SkColumns scanned = scan->plan->columns;
    SkScanFilter *filter = g_new(SkScanFilter, 1);
    *filter = (SkScanFilter){g_ptr_array_new_with_free_func(free_step), .next_sort = 1,
                             .is_fetched = g_new(bool, scanned.count + 1), .inputs = g_new(SkVector, scanned.count)};
    g_autoptr(GPtrArray) conditions = g_ptr_array_new();
    sk_expr_split(predicate, SK_EXPR_AND, conditions);
    const SkExpr *const *items = (const SkExpr *const *)conditions->pdata;
    guint next = 0;
    for (; next < conditions->len && !items[next]->can_fail && !items[next]->varies; next++) {
        Step *step = find_step(filter, 0, items[next]) ?: add_step(filter, scanned, items[next]);
        g_ptr_array_add(step->conditions, (void *)items[next]);
    }
    for (size_t i = 0; i < scan->plan->scan->n_runtime_filters; i++) {
        const SkRuntimeFilter *runtime = testers[i].filter;
        /* A sort's bound may come to rule out a partition that has been opened. */
        if (!runtime->is_on_partitions ||
            (runtime->source->node->kind == SK_PLAN_SORT && runtime->subject->kind == SK_EXPR_COLUMN))
            add_step(filter, scanned, runtime->subject)->tester = &testers[i];
    }
    filter->n_movable = filter->steps->len;
    for (; next < conditions->len; next++) {
        guint last = MAX(filter->n_movable + 1, filter->steps->len) - 1;
        Step *step = find_step(filter, last, items[next]) ?: add_step(filter, scanned, items[next]);
        g_ptr_array_add(step->conditions, (void *)items[next]);
    }
    for (guint i = 0; i < filter->steps->len; i++) {
        Step *step = filter->steps->pdata[i];
        if (step->tester == NULL)
            step->evaluator = sk_sliced_evaluator(scan->query, scan->account, "filter",
                                                  (const SkExpr *const *)step->conditions->pdata, step->conditions->len,
                                                  columns_of(step));
    }
    return filter;
}

void sk_scan_filter_free(SkScanFilter *filter) {
    g_ptr_array_unref(filter->steps);
    g_free(filter->is_fetched);
    g_free(filter->inputs);
    g_free(filter);
}

uint64_t sk_scan_filter_rows_removed(const SkScanFilter *filter) { return filter->n_removed; }

/* The order of the steps */

static int compare_ranks(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    double a_rank = (*(Step *const *)a)->rank, b_rank = (*(Step *const *)b)->rank;
    return (a_rank > b_rank) - (a_rank < b_rank);
}

/* A step that has seen no rows stays behind those that removed them. */
static void sort_steps(SkScanFilter *filter) {
    for (guint i = 0; i < filter->n_movable; i++) {
        Step *step = filter->steps->pdata[i];
        step->rank = step->n_tested > step->n_kept ? step->ns_per_row / (1 - step->n_kept / step->n_tested) : INFINITY;
        step->n_tested /= 2;
        step->n_kept /= 2;
        step->ns_per_row *= 1.25;
    }
    g_qsort_with_data(filter->steps->pdata, (int)filter->n_movable, sizeof(Step *), compare_ranks, NULL);
    filter->next_sort += MIN(filter->next_sort, MOST_BATCHES_BETWEEN_SORTS);
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void note_cost(Step *step, const SkBatch *tested, size_t n_kept, int64_t ns) {
    double ns_per_row = (double)ns / (double)tested->n_rows;
    for (const SkVector *column = tested->columns; column < tested->columns + tested->n_columns; column++)
        ns_per_row +=
            column->type->layout >= SK_LAYOUT_STRING && column->dictionary_id == 0 ? NS_PER_STRING : NS_PER_NUMBER;
    step->ns_per_row = fmin(step->ns_per_row, ns_per_row);
    step->n_tested += (double)tested->n_rows;
    step->n_kept += (double)n_kept;
}

/* One batch */

typedef struct {
    SkScanFilter *filter;
    SkFetchColumn fetch;
    void *data;
    SkArena *arena;
    SkBatch *batch;
    SkSelection rows;
} Pass;

typedef struct {
    uint32_t *items;
    size_t count;
} Kept;

static bool fetch_once(Pass *pass, size_t place, GError **error) {
    bool was_fetched = pass->filter->is_fetched[place];
    pass->filter->is_fetched[place] = true;
    return was_fetched || pass->fetch(pass->data, place, pass->rows, &pass->batch->columns[place], error);
}

static bool select_slice(void *data, SkSlicedEvaluator *self, const SkBatch *slice, G_GNUC_UNUSED SkBatch *out,
                         GError **error) {
    Kept *kept = data;
    const uint32_t *rows;
    size_t count;
    if (!sk_evaluator_select(self->evaluator, slice, &rows, &count, error))
        return false;
    uint32_t *items = kept->items + kept->count, first = (uint32_t)self->first_row;
    for (size_t i = 0; i < count; i++)
        items[i] = first + rows[i];
    kept->count += count;
    return true;
}

static bool test_rows(Step *step, const SkBatch *batch, Kept *kept, GError **error) {
    if (step->tester != NULL)
        return sk_tester_select(step->tester, batch->columns, batch->n_rows, kept->items, &kept->count, error);
    SkBatch unused;
    for (bool again = true; again;)
        if (!sk_evaluate_slice(&step->evaluator, select_slice, kept, batch, &unused, &again, error))
            return false;
    return true;
}

/* Narrows the rows, and the columns so far with them. */
static bool narrow(Pass *pass, Kept kept, GError **error) {
    SkVector *columns = pass->batch->columns, numbers = {.codes = pass->rows.items};
    for (size_t i = 0; kept.count > 0 && i < pass->batch->n_columns; i++)
        if (pass->filter->is_fetched[i] &&
            !sk_vector_select(&columns[i], kept.items, kept.count, pass->arena, &columns[i], error))
            return false;
    if (!sk_vector_select(&numbers, kept.items, kept.count, pass->arena, &numbers, error))
        return false;
    pass->rows = (SkSelection){pass->rows.count, numbers.codes, kept.count};
    return true;
}

static bool take_step(Pass *pass, Step *step, GError **error) {
    if (step->tester != NULL && (step->tester->version == 0 || step->n_to_rest > 0)) {
        step->n_to_rest -= step->n_to_rest > 0;
        return true;
    }
    SkBatch batch = {pass->rows.n_items, step->columns->len, pass->filter->inputs};
    for (size_t i = 0; i < batch.n_columns; i++) {
        if (!fetch_once(pass, step->places[i], error))
            return false;
        batch.columns[i] = pass->batch->columns[step->places[i]];
    }
    Kept kept = {sk_arena_alloc(pass->arena, batch.n_rows, sizeof(uint32_t), error)};
    int64_t started_ns = now_ns();
    if (kept.items == NULL || !test_rows(step, &batch, &kept, error))
        return false;
    note_cost(step, &batch, kept.count, now_ns() - started_ns);
    if (step->tester != NULL) {
        bool keeps_most =
            batch.n_rows >= LEAST_ROWS_TO_JUDGE && (double)kept.count > MOST_KEPT_SHARE * (double)batch.n_rows;
        step->n_to_rest = keeps_most ? step->rest : 0;
        step->rest = keeps_most ? MIN(2 * step->rest + 1, LONGEST_REST) : 0;
        if (keeps_most)
            return true;
        pass->filter->n_removed += batch.n_rows - kept.count;
    }
    return kept.count == batch.n_rows || narrow(pass, kept, error);
}

bool sk_scan_filter_apply(SkScanFilter *filter, SkFetchColumn fetch, void *data, SkArena *arena, SkBatch *batch,
                          GError **error) {
    Pass pass = {filter, fetch, data, arena, batch, sk_select_all(batch->n_rows)};
    memset(filter->is_fetched, false, batch->n_columns);
    for (guint i = 0; i < filter->steps->len && pass.rows.n_items > 0; i++)
        if (!take_step(&pass, filter->steps->pdata[i], error))
            return false;
    for (size_t i = 0; i < batch->n_columns && pass.rows.n_items > 0; i++)
        if (!fetch_once(&pass, i, error))
            return false;
    batch->n_rows = pass.rows.n_items;
    if (++filter->n_batches == filter->next_sort && filter->n_movable > 1)
        sort_steps(filter);
    return true;
}
