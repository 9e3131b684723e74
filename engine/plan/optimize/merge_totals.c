/* Reports often take several totals of one table, each in a subquery with a WHERE of its own. One scan can serve them
 * all: it keeps the rows that any of them wants, and each measure gets its subquery's condition as a filter.
 *
 * Totals are merged only if they read the same partitions and test the same columns, so that the one scan decodes
 * little that each would not have. */
#include "engine/plan/optimize/rewrite.h"

/* Every condition is tested on every row that is kept, so the gain ends somewhere. */
#define MOST_MERGED 32
#define MOST_TOTALS 256
#define MOST_MEASURES 64

/* An aggregation without keys, restated over columns that all the totals of its table have in common. */
typedef struct {
    SkPlan *plan; /* NULL once it is merged */
    const SkPlan *scan;
    const SkColumn **columns;              /* by their indexes in the table; NULL for those that no total reads */
    const SkExpr *on_partitions, *on_rows; /* its filter, in two parts; either may be NULL */
    SkColumns tested;                      /* by @on_rows */
    GHashTable *definitions;               /* of its input's columns */
} Total;

static bool has_plain_measures(const SkAggregatePlan *aggregate) {
    static const char *const names[] = {"count", "sum", "avg", "min", "max", NULL};
    for (size_t i = 0; i < aggregate->n_measures; i++)
        if (!g_strv_contains(names, aggregate->measures[i].function->signature.name))
            return false;
    return aggregate->n_measures > 0 && aggregate->n_measures <= MOST_MEASURES;
}

/* The scan below a total's projections and filters; NULL if @plan is anything else. */
static const SkPlan *scan_of_total(const SkPlan *plan) {
    if (plan->kind != SK_PLAN_AGGREGATE || plan->aggregate.keys.count > 0 || plan->aggregate.n_sets > 0 ||
        !has_plain_measures(&plan->aggregate))
        return NULL;
    static const SkPlanKind steps[] = {SK_PLAN_PROJECT, SK_PLAN_FILTER};
    plan = plan->inputs[0];
    for (size_t step = 0; step < G_N_ELEMENTS(steps); step++) {
        if (plan->kind != steps[step])
            continue;
        size_t count;
        const SkExpr *const *exprs = sk_plan_expressions(plan, &count);
        for (size_t i = 0; i < count; i++)
            if (!sk_expr_is_movable(exprs[i]))
                return NULL;
        plan = plan->inputs[0];
    }
    return plan->kind == SK_PLAN_SCAN && plan->scan->sample == NULL ? plan : NULL;
}

static void find_totals(SkPlanning *p, SkPlan *plan, GPtrArray *totals) {
    const SkPlan *scan = totals->len < MOST_TOTALS ? scan_of_total(plan) : NULL;
    if (scan != NULL)
        sk_list_add(totals, sk_region_copy(p->region, &(Total){plan, scan}, 1, sizeof(Total)));
    for (size_t i = 0; i < plan->n_inputs; i++)
        find_totals(p, plan->inputs[i], totals);
}

static bool is_same_table(const SkTable *a, const SkTable *b) {
    return a->id == b->id && g_str_equal(a->database, b->database) && g_str_equal(a->name, b->name);
}

static void split_filter(SkPlanning *p, Total *total, const SkExpr *predicate, SkColumns data_columns) {
    GPtrArray *conjuncts = sk_list(p), *tested = sk_list(p), *on_rows = sk_list(p), *on_partitions = sk_list(p);
    sk_expr_split(predicate, SK_EXPR_AND, conjuncts);
    for (guint i = 0; i < conjuncts->len; i++)
        sk_list_add(sk_expr_uses_only(conjuncts->pdata[i], data_columns) ? on_rows : on_partitions,
                    conjuncts->pdata[i]);
    total->on_rows = on_rows->len > 0 ? sk_expr_all(p, on_rows) : NULL;
    total->on_partitions = on_partitions->len > 0 ? sk_expr_all(p, on_partitions) : NULL;
    for (size_t i = 0; total->on_rows != NULL && i < data_columns.count; i++)
        if (sk_expr_uses_any(total->on_rows, (SkColumns){&data_columns.items[i], 1}))
            sk_list_add(tested, data_columns.items[i]);
    total->tested = sk_list_columns(tested);
}

static void restate(SkPlanning *p, Total *total) {
    const SkScanPlan *scan = total->scan->scan;
    GHashTable *renames = sk_map(p, NULL, NULL);
    GPtrArray *data_columns = sk_list(p);
    for (size_t i = 0; i < total->scan->columns.count; i++) {
        const SkColumn *own = total->scan->columns.items[i], **common = &total->columns[scan->table_columns[i]];
        *common = *common ?: sk_column_new(p, own->type, own->name);
        sk_map_put(renames, own, sk_expr_column(p, *common));
        if (scan->table_columns[i] < sk_table_n_data_columns(scan->table))
            sk_list_add(data_columns, *common);
    }
    const SkPlan *input = total->plan->inputs[0];
    total->definitions = renames;
    if (input->kind == SK_PLAN_PROJECT) {
        total->definitions = sk_map(p, NULL, NULL);
        for (size_t i = 0; i < input->columns.count; i++)
            sk_map_put(total->definitions, input->columns.items[i],
                       sk_expr_substitute(p, input->expressions[i], renames));
        input = input->inputs[0];
    }
    if (input->kind == SK_PLAN_FILTER)
        split_filter(p, total, sk_expr_substitute(p, input->predicate, renames), sk_list_columns(data_columns));
}

static bool can_merge(const Total *a, const Total *b) {
    bool is_alike = b->plan != NULL && a->columns == b->columns && sk_expr_equal(a->on_partitions, b->on_partitions) &&
                    a->tested.count == b->tested.count && (a->on_rows == NULL) == (b->on_rows == NULL);
    for (size_t i = 0; is_alike && i < a->tested.count; i++)
        is_alike = sk_columns_find(b->tested, a->tested.items[i]) >= 0;
    return is_alike;
}

static SkPlan *common_scan(SkPlanning *p, const Total *total) {
    SkScanPlan *scan = sk_region_copy(p->region, total->scan->scan, 1, sizeof *scan);
    size_t n_indexes = sk_table_n_columns(scan->table) + 1;
    scan->table_columns = sk_region_new0(p->region, unsigned, n_indexes);
    GPtrArray *columns = sk_list(p);
    for (unsigned i = 0; i < n_indexes; i++) {
        if (total->columns[i] != NULL) {
            scan->table_columns[columns->len] = i;
            sk_list_add(columns, total->columns[i]);
        }
    }
    return sk_plan_new(p, (SkPlan){.kind = SK_PLAN_SCAN, .columns = sk_list_columns(columns), .scan = scan}, NULL, 0);
}

/* Gives the columns that stand for those of @total. @filter may be NULL. */
static GPtrArray *add_measures(SkPlanning *p, SkAggregateDraft *draft, const Total *total, const SkExpr *filter) {
    const SkAggregatePlan *aggregate = &total->plan->aggregate;
    GPtrArray *results = sk_list_from(p, total->plan->columns.items, total->plan->columns.count);
    for (const SkMeasure *old = aggregate->measures; old != aggregate->measures + aggregate->n_measures; old++) {
        SkMeasureDraft measure = {old->function, sk_list(p), old->distinct,
                                  sk_expr_and(p, filter, g_hash_table_lookup(total->definitions, old->filter)),
                                  sk_column_new(p, old->result->type, old->result->name)};
        for (size_t i = 0; i < old->arguments.count; i++)
            sk_list_add(measure.arguments, g_hash_table_lookup(total->definitions, old->arguments.items[i]));
        sk_aggregate_keep_measure(p, draft, measure);
        int place = sk_columns_find(total->plan->columns, old->result);
        if (place >= 0)
            results->pdata[place] = (void *)measure.result;
    }
    return results;
}

static void merge(SkPlanning *p, Total *const *totals, size_t count) {
    GPtrArray *conditions = sk_list(p), *results = sk_list(p);
    for (size_t i = 0; i < count && totals[i]->on_rows != NULL; i++)
        if (!g_ptr_array_find_with_equal_func(conditions, totals[i]->on_rows, sk_expr_equal, NULL))
            sk_list_add(conditions, totals[i]->on_rows);
    SkAggregateDraft draft = sk_aggregate_draft(p);
    for (size_t i = 0; i < count; i++)
        sk_list_add(results, add_measures(p, &draft, totals[i], conditions->len > 1 ? totals[i]->on_rows : NULL));
    const SkExpr *wanted =
        sk_expr_and(p, totals[0]->on_partitions, conditions->len > 0 ? sk_expr_any(p, conditions) : NULL);
    SkPlan *rows = sk_push_filters(p, sk_plan_filter(p, common_scan(p, totals[0]), wanted));
    const SkPlan *shared = sk_plan_share(p, sk_plan_aggregate(p, rows, &draft));
    for (size_t i = 0; i < count; i++) {
        SkPlan *plan = g_steal_pointer(&totals[i]->plan);
        *plan = *sk_plan_read_again(p, shared, sk_list_columns(results->pdata[i]), plan->columns);
    }
}

void sk_merge_totals(SkPlanning *p, const GPtrArray *roots) {
    GPtrArray *list = sk_list(p);
    g_autoptr(GPtrArray) subplans = sk_plan_subplans((const SkPlan *const *)roots->pdata, roots->len);
    for (guint i = 0; i < roots->len + subplans->len; i++)
        find_totals(p, i < roots->len ? roots->pdata[i] : subplans->pdata[i - roots->len], list);
    if (list->len < 2)
        return;
    Total **totals = (Total **)list->pdata;
    for (guint i = 0; i < list->len; i++) {
        const SkTable *table = totals[i]->scan->scan->table;
        guint same = 0;
        while (same < i && !is_same_table(totals[same]->scan->scan->table, table))
            same++;
        totals[i]->columns = same < i ? totals[same]->columns
                                      : sk_region_new0(p->region, const SkColumn *, sk_table_n_columns(table) + 1);
        restate(p, totals[i]);
    }
    for (guint first = 0; first < list->len && p->error == NULL; first++) {
        Total *alike[MOST_MERGED];
        size_t count = 0;
        for (guint i = first; totals[first]->plan != NULL && i < list->len && count < MOST_MERGED; i++)
            if (can_merge(totals[first], totals[i]))
                alike[count++] = totals[i];
        if (count > 1)
            merge(p, alike, count);
    }
}
