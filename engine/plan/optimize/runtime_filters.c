/* Links scans to the joins and sorts whose values can filter them.
 *
 * A comparison of x with y, in a join or a filter, rejects the rows whose x has no partner among the values of y. So y
 * is traced down to a join that holds all of its values, and x to the scans that it comes from.
 *
 * 1. x is traced through a node only if dropping the input rows that have some value of it changes no output row that
 *    has another.
 * 2. A scan may drop only some of those rows, so an aggregate may give a wrong sum for a group that is going to be
 *    rejected. x is therefore traced through such a node only if nothing above it could fail on what it gives.
 * 3. A scan waits for its sources, so no source may need that scan. Where two links conflict, the smaller source wins.
 */
#include "engine/plan/optimize/rewrite.h"
#include "engine/types/cast.h"

/* Filters are optional, so a huge plan just gets fewer. */
#define MOST_STEPS 200000
#define MOST_AWAITED_NODES 2000
#define MOST_FILTERS_OF_A_SCAN 32
#define LARGEST_EXPR 32
/* Values are not worth collecting from this many times the rows of the scan that they would filter. */
#define LARGEST_SOURCE_RATIO 2

typedef struct {
    SkPlan *scan;
    SkRuntimeFilter filter;
} Link;

typedef struct {
    SkPlanning *p;
    GPtrArray *sources, *links;
    size_t n_steps;
} Linker;

static bool take_step(Linker *linker) { return linker->p->error == NULL && ++linker->n_steps <= MOST_STEPS; }

static bool is_steady(const SkExpr *expr) { return !expr->varies && !expr->calls_java; }

/* Whether it may be computed a second time, and for any row. */
static bool is_traceable(const SkExpr *expr) {
    return is_steady(expr) && !expr->can_fail && expr->size <= LARGEST_EXPR && sk_expr_sole_column(expr) != NULL;
}

static const SkExpr *without_widening(const SkExpr *expr) {
    while (expr->kind == SK_EXPR_CAST && sk_cast_keeps_values(expr->arguments[0]->type, expr->type))
        expr = expr->arguments[0];
    return expr;
}

/* @expr with @definition in place of its column; NULL if that cannot be traced. */
static const SkExpr *redefine(Linker *linker, const SkExpr *expr, const SkExpr *definition) {
    if (!is_traceable(definition))
        return NULL;
    g_autoptr(GHashTable) definitions = g_hash_table_new(NULL, NULL);
    sk_map_put(definitions, sk_expr_sole_column(expr), definition);
    expr = sk_expr_substitute(linker->p, expr, definitions);
    return is_traceable(expr) ? expr : NULL;
}

static const SkExpr *rename_to(Linker *linker, const SkExpr *expr, const SkColumn *column) {
    return redefine(linker, expr, sk_expr_column(linker->p, column));
}

static bool has_column(const SkPlan *plan, const SkColumn *column) {
    return sk_columns_find(plan->columns, column) >= 0;
}

/* Whether it has the same result for all values of its column that grouping takes for equal. */
static bool follows_equality(const SkExpr *expr) {
    return without_widening(expr)->kind == SK_EXPR_COLUMN ||
           !sk_type_has_unlike_equals(sk_expr_sole_column(expr)->type);
}

/* Whether a row of input @side that has no match gives nothing. */
static bool drops_unmatched(const SkJoinPlan *join, size_t side) {
    for (size_t i = 0; i < join->n_keys; i++)
        if (join->keys[i].match == SK_MATCH_IN)
            return false;
    switch (join->kind) {
    case SK_JOIN_INNER:
    case SK_JOIN_SEMI:
    case SK_JOIN_RIGHT_SEMI:
        return true;
    case SK_JOIN_RIGHT:
    case SK_JOIN_RIGHT_ANTI:
        return side == 0;
    case SK_JOIN_FULL:
        return false;
    default:
        return side == 1;
    }
}

/* Whether NULLs may stand in for a row of input @side. */
static bool pads(const SkJoinPlan *join, size_t side) {
    return join->kind == SK_JOIN_FULL ||
           (side == 0 ? join->kind == SK_JOIN_RIGHT : join->kind == SK_JOIN_LEFT || join->kind == SK_JOIN_SINGLE);
}

static const SkColumn *key_of(const SkJoinKey *key, size_t side) { return side == 0 ? key->left : key->right; }

/* From x to scans */

typedef struct {
    SkRuntimeFilter filter;
    bool may_fail; /* a node that has been passed */
} Trace;

static void trace(Linker *linker, SkPlan *plan, const SkExpr *subject, Trace state);

static void reach_scan(Linker *linker, SkPlan *plan, const SkExpr *subject, SkRuntimeFilter filter) {
    const SkScanPlan *scan = plan->scan;
    size_t column = scan->table_columns[sk_columns_find(plan->columns, sk_expr_sole_column(subject))];
    const SkPlan *source = filter.source->node;
    filter.subject = without_widening(subject);
    filter.is_on_partitions = column >= sk_table_n_data_columns(scan->table);
    if (column == sk_table_n_columns(scan->table))
        return;
    bool is_too_large =
        source->kind == SK_PLAN_JOIN && source->inputs[1]->estimated_rows > LARGEST_SOURCE_RATIO * plan->estimated_rows;
    if (filter.is_on_partitions || (filter.subject->kind == SK_EXPR_COLUMN && !is_too_large))
        sk_list_add(linker->links, sk_region_copy(linker->p->region, &(Link){plan, filter}, 1, sizeof(Link)));
}

/* A sort's bound is of use only to the scans that run while it takes rows. */
static bool must_stream(const Trace *state) { return state->filter.source->node->kind == SK_PLAN_SORT; }

static void trace_join(Linker *linker, SkPlan *plan, const SkExpr *subject, Trace state) {
    const SkJoinPlan *join = &plan->join;
    const SkColumn *column = sk_expr_sole_column(subject);
    size_t side = has_column(plan->inputs[1], column), other = 1 - side;
    if (!has_column(plan->inputs[side], column) || pads(join, side))
        return;
    state.may_fail |= join->kind == SK_JOIN_SINGLE;
    if (side == 0 || !must_stream(&state))
        trace(linker, plan->inputs[side], subject, state);
    if ((other == 1 && must_stream(&state)) || !follows_equality(subject) || !drops_unmatched(join, other) ||
        (state.may_fail && !drops_unmatched(join, side)))
        return;
    for (size_t i = 0; i < join->n_keys; i++)
        if (key_of(&join->keys[i], side) == column)
            trace(linker, plan->inputs[other], rename_to(linker, subject, key_of(&join->keys[i], other)), state);
}

/* The input's column that gives @column and whose values the node keeps apart, or NULL. */
static const SkColumn *grouping_column(const SkPlan *plan, const SkColumn *column) {
    if (plan->kind == SK_PLAN_DEDUP || plan->kind == SK_PLAN_WINDOW) {
        SkColumns keys = plan->kind == SK_PLAN_DEDUP ? plan->dedup.keys : plan->window.partition;
        return sk_columns_find(keys, column) >= 0 ? column : NULL;
    }
    const SkAggregatePlan *aggregate = &plan->aggregate;
    int key = sk_columns_find(aggregate->key_results, column);
    for (size_t i = 0; key >= 0 && i < aggregate->n_sets; i++)
        if (aggregate->sets[i] >> (aggregate->keys.count - 1 - (size_t)key) & 1)
            return NULL;
    return key >= 0 ? aggregate->keys.items[key] : NULL;
}

/* @subject may be NULL. */
static void trace(Linker *linker, SkPlan *plan, const SkExpr *subject, Trace state) {
    if (subject == NULL || !take_step(linker))
        return;
    size_t n_exprs;
    const SkExpr *const *exprs = sk_plan_expressions(plan, &n_exprs);
    linker->n_steps += n_exprs / 16;
    for (size_t i = 0; i < n_exprs; i++) {
        if (!is_steady(exprs[i]))
            return;
        state.may_fail |= exprs[i]->can_fail;
    }
    const SkColumn *column = sk_expr_sole_column(subject);
    int place = sk_columns_find(plan->columns, column);
    switch (plan->kind) {
    case SK_PLAN_SCAN:
        reach_scan(linker, plan, subject, state.filter);
        break;
    case SK_PLAN_PROJECT:
        trace(linker, plan->inputs[0], redefine(linker, subject, plan->expressions[place]), state);
        break;
    case SK_PLAN_UNION:
        for (size_t i = 0; i < plan->n_inputs; i++)
            trace(linker, plan->inputs[i], rename_to(linker, subject, plan->inputs[i]->columns.items[place]), state);
        break;
    case SK_PLAN_JOIN:
        trace_join(linker, plan, subject, state);
        break;
    case SK_PLAN_GENERATE:
        state.may_fail = true;
        G_GNUC_FALLTHROUGH;
    case SK_PLAN_FILTER:
        if (has_column(plan->inputs[0], column))
            trace(linker, plan->inputs[0], subject, state);
        break;
    case SK_PLAN_AGGREGATE:
    case SK_PLAN_CUBE:
    case SK_PLAN_DEDUP:
    case SK_PLAN_WINDOW:
        column = grouping_column(plan, column);
        if (column != NULL && !state.may_fail && !must_stream(&state) && follows_equality(subject))
            trace(linker, plan->inputs[0], rename_to(linker, subject, column), state);
        break;
    default:
        break;
    }
}

/* From y to joins */

static const SkFilterSource *source_at(Linker *linker, const SkPlan *node, const SkExpr *value, bool wants_set) {
    for (guint i = linker->sources->len; i-- > 0 && take_step(linker);) {
        const SkFilterSource *known = linker->sources->pdata[i];
        if (known->node == node && known->wants_set == wants_set && sk_expr_equal(known->value, value))
            return known;
    }
    SkFilterSource *source =
        sk_region_copy(linker->p->region, &(SkFilterSource){node, value, wants_set}, 1, sizeof *source);
    sk_list_add(linker->sources, source);
    return source;
}

/* A comparison whose x is @subject in the rows of @plan. */
typedef struct {
    SkPlan *plan;
    const SkExpr *subject;
    unsigned relations;
    bool keeps_nulls, may_fail;
} Comparison;

/* @value is y in the right input of @join. */
static void link_to_join(Linker *linker, const SkPlan *join, const SkExpr *value, const Comparison *comparison) {
    if (value == NULL)
        return;
    SkRuntimeFilter filter = {source_at(linker, join, value, comparison->relations == SK_AT),
                              .relations = comparison->relations, .keeps_nulls = comparison->keeps_nulls};
    trace(linker, comparison->plan, comparison->subject, (Trace){filter, comparison->may_fail});
}

static bool passes_null_on(const SkExpr *expr) {
    return expr->kind == SK_EXPR_COLUMN || (expr->kind == SK_EXPR_CAST && passes_null_on(expr->arguments[0]));
}

/* Finds the joins that hold every value but NULL that @value, which may be NULL, takes in the rows of @plan. */
static void find_sources(Linker *linker, const SkPlan *plan, const SkExpr *value, const Comparison *comparison) {
    if (value == NULL || !take_step(linker))
        return;
    const SkColumn *column = sk_expr_sole_column(value);
    if (plan->kind == SK_PLAN_PROJECT) {
        const SkExpr *definition = plan->expressions[sk_columns_find(plan->columns, column)];
        find_sources(linker, plan->inputs[0], redefine(linker, value, definition), comparison);
    } else if (plan->kind == SK_PLAN_FILTER) {
        find_sources(linker, plan->inputs[0], value, comparison);
    } else if (plan->kind == SK_PLAN_JOIN) {
        const SkJoinPlan *join = &plan->join;
        size_t side = has_column(plan->inputs[1], column);
        if (!has_column(plan->inputs[side], column) || (pads(join, side) && !passes_null_on(value)))
            return;
        if (side == 1)
            link_to_join(linker, plan, value, comparison);
        for (size_t i = 0; side == 0 && i < join->n_keys; i++)
            if (join->keys[i].left == column && drops_unmatched(join, 0) && follows_equality(value))
                link_to_join(linker, plan, rename_to(linker, value, join->keys[i].right), comparison);
        find_sources(linker, plan->inputs[side], value, comparison);
    }
}

/* Comparisons */

static bool can_summarize(const SkType *type) { return !sk_type_is_nested(type) && type->layout != SK_LAYOUT_BOOL; }

/* @x is of the left input, and @y of the right. */
static void link_across(Linker *linker, SkPlan *plan, const SkExpr *x, const SkExpr *y, unsigned relations,
                        bool keeps_nulls) {
    const SkJoinPlan *join = &plan->join;
    bool may_fail = join->condition != NULL && join->condition->can_fail;
    if (join->condition != NULL && !is_steady(join->condition))
        return;
    if (drops_unmatched(join, 0))
        link_to_join(linker, plan, y, &(Comparison){plan->inputs[0], x, relations, keeps_nulls, may_fail});
    if (drops_unmatched(join, 1) && relations == SK_AT)
        find_sources(linker, plan->inputs[0], x, &(Comparison){plan->inputs[1], y, SK_AT, keeps_nulls, may_fail});
}

/* 0 unless @test is a comparison that can become a filter. */
static unsigned usable_relations(const SkExpr *test) {
    unsigned relations = test->kind == SK_EXPR_CALL ? sk_expr_relations(test) : 0;
    if (relations == 0 || relations == (SK_BELOW | SK_ABOVE))
        return 0;
    const SkExpr *a = test->arguments[0], *b = test->arguments[1];
    bool lie_alike = sk_cast_keeps_values(a->type, b->type) || sk_cast_keeps_values(b->type, a->type);
    return lie_alike && can_summarize(a->type) && is_traceable(a) && is_traceable(b) ? relations : 0;
}

/* That of a FILTER or a JOIN. */
static void link_condition(Linker *linker, SkPlan *plan, const SkExpr *condition) {
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    if (condition != NULL && is_steady(condition))
        sk_expr_split(condition, SK_EXPR_AND, tests);
    SkPlan *input = plan->inputs[0];
    for (guint i = 0; i < tests->len; i++) {
        const SkExpr *test = tests->pdata[i];
        unsigned relations = usable_relations(test);
        for (size_t side = 0; relations != 0 && side < 2; side++, relations = sk_relations_mirrored(relations)) {
            const SkExpr *x = test->arguments[side], *y = test->arguments[1 - side];
            if (plan->kind == SK_PLAN_FILTER)
                find_sources(linker, input, y, &(Comparison){input, x, relations, false, condition->can_fail});
            else if (sk_expr_uses_only(x, input->columns) && sk_expr_uses_only(y, plan->inputs[1]->columns))
                link_across(linker, plan, x, y, relations, false);
        }
    }
}

static void link_join(Linker *linker, SkPlan *plan) {
    SkPlanning *p = linker->p;
    for (const SkJoinKey *key = plan->join.keys; key != plan->join.keys + plan->join.n_keys; key++)
        if (can_summarize(key->left->type))
            link_across(linker, plan, sk_expr_column(p, key->left), sk_expr_column(p, key->right), SK_AT,
                        key->match == SK_MATCH_NULL_SAFE);
    link_condition(linker, plan, plan->join.condition);
}

static void link_sort(Linker *linker, SkPlan *plan) {
    const SkSortKey *key = plan->sort.order.items;
    if (plan->sort.limit <= 0 || plan->sort.order.count == 0 || !can_summarize(key->column->type))
        return;
    const SkExpr *value = sk_expr_column(linker->p, key->column);
    SkRuntimeFilter filter = {source_at(linker, plan, value, false),
                              .relations = SK_AT | (key->direction.descending ? SK_ABOVE : SK_BELOW),
                              .keeps_nulls = key->direction.nulls_first};
    trace(linker, plan->inputs[0], value, (Trace){filter});
}

static void find_links(Linker *linker, SkPlan *plan) {
    if (plan->kind == SK_PLAN_JOIN)
        link_join(linker, plan);
    else if (plan->kind == SK_PLAN_FILTER)
        link_condition(linker, plan, plan->predicate);
    else if (plan->kind == SK_PLAN_SORT)
        link_sort(linker, plan);
    for (size_t i = 0; i < plan->n_inputs; i++)
        find_links(linker, plan->inputs[i]);
}

/* Choosing among the links */

/* Whether @source can be complete before @scan starts. */
static bool can_precede(Linker *linker, const SkFilterSource *source, const SkPlan *scan) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) awaited = g_ptr_array_new();
    sk_list_add(awaited, source->node->inputs[1]);
    while (awaited->len > 0) {
        const SkPlan *plan = g_ptr_array_steal_index_fast(awaited, awaited->len - 1);
        if (plan == scan || !take_step(linker) || g_hash_table_size(seen) > MOST_AWAITED_NODES)
            return false;
        if (!g_hash_table_add(seen, (void *)plan))
            continue;
        for (size_t i = 0; i < plan->n_inputs; i++)
            sk_list_add(awaited, plan->inputs[i]);
        for (size_t i = 0; plan->kind == SK_PLAN_SCAN && i < plan->scan->n_runtime_filters; i++)
            if (plan->scan->runtime_filters[i].source->node->kind == SK_PLAN_JOIN)
                sk_list_add(awaited, plan->scan->runtime_filters[i].source->node->inputs[1]);
    }
    return true;
}

static void add_link(Linker *linker, const Link *link) {
    SkScanPlan *scan = link->scan->scan;
    const SkRuntimeFilter *filter = &link->filter;
    for (size_t i = 0; i < scan->n_runtime_filters; i++) {
        const SkRuntimeFilter *known = &scan->runtime_filters[i];
        if (known->source == filter->source && known->relations == filter->relations &&
            sk_expr_equal(known->subject, filter->subject))
            return;
    }
    if (scan->n_runtime_filters == MOST_FILTERS_OF_A_SCAN ||
        (filter->source->node->kind == SK_PLAN_JOIN && !can_precede(linker, filter->source, link->scan)))
        return;
    if (scan->runtime_filters == NULL)
        scan->runtime_filters = sk_region_new0(linker->p->region, SkRuntimeFilter, MOST_FILTERS_OF_A_SCAN);
    scan->runtime_filters[scan->n_runtime_filters++] = *filter;
}

static double source_rows(const Link *link) {
    const SkPlan *node = link->filter.source->node;
    return node->inputs[node->n_inputs - 1]->estimated_rows;
}

static int compare_links(const void *a, const void *b) {
    double a_rows = source_rows(*(Link *const *)a), b_rows = source_rows(*(Link *const *)b);
    return (a_rows > b_rows) - (a_rows < b_rows);
}

void sk_link_runtime_filters(SkPlanning *p, const GPtrArray *roots) {
    /* It counts its own steps, and must not be what makes a query too large to plan. */
    int64_t allowance = p->allowance;
    p->allowance = INT64_MAX;
    Linker linker = {p, sk_list(p), sk_list(p)};
    g_autoptr(GPtrArray) subplans = sk_plan_subplans((const SkPlan *const *)roots->pdata, roots->len);
    for (guint i = 0; i < roots->len + subplans->len; i++)
        find_links(&linker, i < roots->len ? roots->pdata[i] : subplans->pdata[i - roots->len]);
    g_ptr_array_sort(linker.links, compare_links);
    linker.n_steps = 0;
    for (guint i = 0; i < linker.links->len && p->error == NULL; i++)
        add_link(&linker, linker.links->pdata[i]);
    p->allowance = allowance;
}
