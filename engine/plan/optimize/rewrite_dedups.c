/* Recognises the ways in which HiveQL says "one row for each key". */
#include "engine/functions/window.h"
#include "engine/plan/optimize/rewrite.h"

/* Past this many rows for each key, sorting does as well. */
#define MAX_KEPT 10000
#define NO_BOUND INT64_MAX

static SkColumns without_repeats(SkPlanning *p, SkColumns columns) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *unique = sk_list(p);
    for (size_t i = 0; i < columns.count; i++)
        if (g_hash_table_add(seen, (void *)columns.items[i]))
            sk_list_add(unique, columns.items[i]);
    return sk_list_columns(unique);
}

/* For a comparison of @rank with a number: its symbol as if the rank stood on the left. */
static const char *as_comparison(const SkExpr *condition, const SkColumn *rank, int64_t *number) {
    static const char *const mirrored[] = {"<", "<=", "=", ">=", ">"};
    for (size_t i = 0; i < G_N_ELEMENTS(mirrored); i++)
        for (size_t side = 0; side < 2 && sk_expr_is_call(condition, mirrored[i]); side++) {
            const SkExpr *operand = condition->arguments[side];
            if (operand->kind == SK_EXPR_CAST && operand->type->kind == SK_BIGINT)
                operand = operand->arguments[0];
            if (sk_expr_is_column(operand, rank) && sk_expr_get_integer(condition->arguments[1 - side], number))
                return mirrored[side == 0 ? i : G_N_ELEMENTS(mirrored) - 1 - i];
        }
    return "";
}

/* The highest rank for which @condition can be true. */
static int64_t highest_rank(const SkExpr *condition, const SkColumn *rank) {
    int64_t number = 0;
    int64_t bound = condition->kind == SK_EXPR_AND ? NO_BOUND : 0;
    if (condition->kind == SK_EXPR_AND || condition->kind == SK_EXPR_OR) {
        for (size_t i = 0; i < condition->n_arguments; i++) {
            number = highest_rank(condition->arguments[i], rank);
            bound = condition->kind == SK_EXPR_AND ? MIN(bound, number) : MAX(bound, number);
        }
        return bound;
    }
    if (condition->kind == SK_EXPR_IN && sk_expr_is_column(condition->arguments[0], rank)) {
        for (size_t i = 1; i < condition->n_arguments; i++)
            if (sk_expr_get_integer(condition->arguments[i], &number))
                bound = MAX(bound, number);
        return bound;
    }
    const char *symbol = as_comparison(condition, rank, &number);
    if (g_str_equal(symbol, "<"))
        return MAX(number, 1) - 1;
    return g_str_equal(symbol, "=") || g_str_equal(symbol, "<=") ? number : NO_BOUND;
}

static bool holds_up_to(const SkExpr *condition, const SkColumn *rank, int64_t keep) {
    int64_t number = 0;
    const char *symbol = as_comparison(condition, rank, &number);
    if (symbol[0] == '<')
        return highest_rank(condition, rank) >= keep;
    if (symbol[0] == '>')
        return number < 1 || (number == 1 && symbol[1] == '=');
    return symbol[0] == '=' && number == 1 && keep == 1;
}

/* A key of the partition, or one that came before, decides nothing. */
static SkOrder deciding_order(SkPlanning *p, const SkWindowPlan *window) {
    SkOrder order = {sk_region_new0(p->region, SkSortKey, window->order.count), 0};
    g_autoptr(GHashTable) settled = sk_columns_set(window->partition);
    for (size_t i = 0; i < window->order.count; i++)
        if (g_hash_table_add(settled, (void *)window->order.items[i].column))
            order.items[order.count++] = window->order.items[i];
    return order;
}

static SkPlan *rewrite_ranking(SkPlanning *p, SkPlan *filter) {
    static const SkRanking rankings[] = {[SK_WINDOW_ROW_NUMBER] = SK_RANK_ROW_NUMBER,
                                         [SK_WINDOW_RANK] = SK_RANK_RANK,
                                         [SK_WINDOW_DENSE_RANK] = SK_RANK_DENSE};
    const SkPlan *below = filter->inputs[0];
    const SkWindowCall *call = below->kind == SK_PLAN_WINDOW && below->window.n_calls == 1 ? below->window.calls : NULL;
    if (call == NULL || call->function == NULL || call->function->kind > SK_WINDOW_DENSE_RANK)
        return filter;
    int64_t keep = highest_rank(filter->predicate, call->result);
    if (keep > MAX_KEPT)
        return filter;
    if (keep < 1)
        return sk_plan_empty(p, filter->columns);
    SkDedupPlan dedup = {without_repeats(p, below->window.partition), deciding_order(p, &below->window),
                         rankings[call->function->kind], keep, call->result};
    GPtrArray *rest = sk_list(p);
    sk_expr_split(filter->predicate, SK_EXPR_AND, rest);
    for (guint i = rest->len; i-- > 0;)
        if (holds_up_to(rest->pdata[i], call->result, keep))
            g_ptr_array_remove_index(rest, i);
    SkPlan *plan = sk_plan_over(p, (SkPlan){.kind = SK_PLAN_DEDUP, .dedup = dedup}, below->inputs[0]);
    return sk_plan_filter(p, plan, sk_expr_all(p, rest));
}

static bool is_plain_grouping(const SkPlan *plan) {
    return plan->kind == SK_PLAN_AGGREGATE && plan->aggregate.n_sets == 0 && plan->aggregate.keys.count > 0 &&
           sk_has_grouped_values(plan->aggregate.keys);
}

static SkPlan *dedup_of_grouping(SkPlanning *p, const SkAggregatePlan *aggregate, SkPlan *input, SkColumns first_inputs,
                                 SkColumns first_results) {
    SkDedupPlan dedup = {.keys = without_repeats(p, aggregate->keys),
                         .keep = 1,
                         .first_inputs = first_inputs,
                         .first_results = first_results};
    SkPlan *plan = sk_plan_over(p, (SkPlan){.kind = SK_PLAN_DEDUP, .dedup = dedup}, input);
    GPtrArray *values = sk_columns_exprs(p, sk_columns_concat(p, aggregate->keys, first_results));
    for (size_t i = 0; i < aggregate->keys.count; i++)
        values->pdata[i] = (void *)sk_grouped_value(p, values->pdata[i]);
    /* Like the aggregation, this hides its input's columns, which a copied plan may share. */
    return sk_plan_project(p, plan, sk_columns_concat(p, aggregate->key_results, first_results), values);
}

/* The measures whose only use is collect_set(x)[0], and the columns that take the place of those. */
typedef struct {
    GHashTable *slots;       /* each collection's result to its place in @firsts */
    const SkColumn **firsts; /* for each measure; NULL where it is not a collection, or is used whole */
} Firsts;

static const SkColumn **slot_of(const Firsts *firsts, const SkExpr *expr) {
    return expr->kind == SK_EXPR_COLUMN ? g_hash_table_lookup(firsts->slots, expr->column) : NULL;
}

static const SkColumn **slot_of_first_element(const Firsts *firsts, const SkExpr *expr) {
    int64_t index = -1;
    bool is_first = sk_expr_is_call(expr, "index") && sk_expr_get_integer(expr->arguments[1], &index) && index == 0;
    return is_first ? slot_of(firsts, expr->arguments[0]) : NULL;
}

static const SkExpr *strike_other_uses(SkPlanning *p G_GNUC_UNUSED, const SkExpr *expr, void *firsts) {
    if (slot_of_first_element(firsts, expr) != NULL)
        return expr;
    const SkColumn **slot = slot_of(firsts, expr);
    if (slot != NULL)
        *slot = NULL;
    return NULL;
}

static const SkExpr *use_first(SkPlanning *p, const SkExpr *expr, void *firsts) {
    const SkColumn **slot = slot_of_first_element(firsts, expr);
    return slot != NULL && *slot != NULL ? sk_expr_column(p, *slot) : NULL;
}

static bool groups_values(const SkMeasure *collection) {
    return collection->distinct || g_str_equal(collection->function->signature.name, "collect_set");
}

static bool collects(const SkMeasure *measure) {
    const SkSignature *signature = &measure->function->signature;
    return (g_str_equal(signature->name, "collect_set") || g_str_equal(signature->name, "collect_list")) &&
           measure->arguments.items[0]->type == signature->result->children[0] &&
           (!groups_values(measure) || sk_has_grouped_values(measure->arguments));
}

/* A DEDUP when every measure is a first element; otherwise those become first(x, true), which keeps no set. */
static SkPlan *take_firsts(SkPlanning *p, const SkPlan *plan, const Firsts *firsts, size_t n_firsts) {
    SkAggregatePlan aggregate = plan->aggregate;
    aggregate.measures = sk_region_copy(p->region, aggregate.measures, aggregate.n_measures, sizeof(SkMeasure));
    SkProjection projection = sk_projection_begin(p, plan->inputs[0]);
    bool is_dedup = n_firsts == aggregate.n_measures && is_plain_grouping(plan);
    GPtrArray *inputs = sk_list(p);
    for (size_t i = 0; i < aggregate.n_measures; i++) {
        SkMeasure *measure = &aggregate.measures[i];
        if (firsts->firsts[i] == NULL)
            continue;
        const SkExpr *value = sk_expr_column(p, measure->arguments.items[0]);
        if (groups_values(measure))
            value = sk_grouped_value(p, value);
        if (is_dedup) {
            const SkExpr *filter = measure->filter != NULL ? sk_expr_column(p, measure->filter) : NULL;
            sk_list_add(inputs, sk_projection_add(&projection, sk_expr_if(p, filter, value, NULL), NULL));
            continue;
        }
        SkAggregateDraft draft = sk_aggregate_draft(p);
        sk_aggregate_add_measure(p, &draft, "first",
                                 sk_list_from(p, (const SkExpr *[]){value, sk_expr_bool(p, true)}, 2), false, NULL,
                                 SK_NOWHERE);
        if (draft.measures->len > 0) {
            const SkMeasureDraft *first = draft.measures->pdata[0];
            *measure = (SkMeasure){first->function, sk_projection_add_all(&projection, first->arguments), false,
                                   measure->filter, firsts->firsts[i]};
        }
    }
    SkPlan *input = sk_projection_end(&projection);
    if (is_dedup)
        return dedup_of_grouping(p, &aggregate, input, sk_list_columns(inputs), (SkColumns){firsts->firsts, n_firsts});
    return sk_plan_over(p, (SkPlan){.kind = plan->kind, .aggregate = aggregate}, input);
}

/* A projection over an aggregation, perhaps with HAVING between them. */
static void rewrite_first_elements(SkPlanning *p, SkPlan *project) {
    SkPlan *parent = project->inputs[0]->kind == SK_PLAN_FILTER ? project->inputs[0] : project;
    const SkPlan *plan = parent->inputs[0];
    if (plan->kind != SK_PLAN_AGGREGATE && plan->kind != SK_PLAN_CUBE)
        return;
    const SkAggregatePlan *aggregate = &plan->aggregate;
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    Firsts firsts = {slots, sk_region_new0(p->region, const SkColumn *, aggregate->n_measures)};
    for (size_t i = 0; i < aggregate->n_measures; i++) {
        const SkColumns *arguments = &aggregate->measures[i].arguments;
        if (!collects(&aggregate->measures[i]))
            continue;
        firsts.firsts[i] = sk_column_new(p, arguments->items[0]->type, arguments->items[0]->name);
        sk_map_put(slots, aggregate->measures[i].result, &firsts.firsts[i]);
    }
    GPtrArray *uses = sk_list_from(p, project->expressions, project->columns.count);
    if (parent != project)
        sk_list_add(uses, parent->predicate);
    for (guint i = 0; i < uses->len; i++)
        sk_expr_replace(p, uses->pdata[i], strike_other_uses, &firsts);
    size_t n_firsts = 0;
    for (size_t i = 0; i < aggregate->n_measures; i++)
        n_firsts += firsts.firsts[i] != NULL;
    if (n_firsts == 0)
        return;
    for (guint i = 0; i < uses->len; i++)
        uses->pdata[i] = (void *)sk_expr_replace(p, uses->pdata[i], use_first, &firsts);
    project->expressions = (const SkExpr **)uses->pdata;
    if (parent != project)
        parent->predicate = uses->pdata[uses->len - 1];
    parent->inputs[0] = take_firsts(p, plan, &firsts, n_firsts);
    sk_plan_refresh(p, parent);
}

SkPlan *sk_rewrite_dedups(SkPlanning *p, SkPlan *plan) {
    sk_rewrite_inputs(p, plan, sk_rewrite_dedups);
    if (plan->kind == SK_PLAN_FILTER)
        return rewrite_ranking(p, plan);
    if (plan->kind == SK_PLAN_PROJECT)
        rewrite_first_elements(p, plan);
    if (is_plain_grouping(plan) && plan->aggregate.n_measures == 0)
        return dedup_of_grouping(p, &plan->aggregate, plan->inputs[0], (SkColumns){0}, (SkColumns){0});
    return plan;
}
