/* The passes over a whole graph. The other passes see one tree at a time, and a SHARED_SCAN as a leaf.
 *
 * What a subplan's readers want of it is known only when they have been rewritten, so filters and columns go from the
 * roots down. Sizes come from the subplans up. */
#include "engine/plan/ir/repeatable.h"
#include "engine/plan/optimize/rewrite.h"

typedef struct {
    SkPlan *scan;
    const SkExpr *predicate; /* of the filter right above it; may be NULL */
} Reader;

static const GPtrArray *subplans_of(SkPlanning *p, const GPtrArray *roots) {
    return sk_region_own(p->region, sk_plan_subplans((const SkPlan *const *)roots->pdata, roots->len),
                         (GDestroyNotify)g_ptr_array_unref);
}

/* @readers maps each MATERIALIZE to a list of Reader. */
static void note_readers(SkPlanning *p, GHashTable *readers, SkPlan *plan, const SkExpr *predicate) {
    for (size_t i = 0; i < plan->n_inputs; i++)
        note_readers(p, readers, plan->inputs[i], plan->kind == SK_PLAN_FILTER ? plan->predicate : NULL);
    if (plan->kind != SK_PLAN_SHARED_SCAN)
        return;
    if (!g_hash_table_contains(readers, plan->shared.source))
        sk_map_put(readers, plan->shared.source, sk_list(p));
    sk_list_add(g_hash_table_lookup(readers, plan->shared.source),
                sk_region_copy(p->region, &(Reader){plan, predicate}, 1, sizeof(Reader)));
}

void sk_inline_subplans(SkPlanning *p, const GPtrArray *roots, bool may_copy) {
    const GPtrArray *subplans = subplans_of(p, roots);
    g_autoptr(GHashTable) all_readers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < roots->len + subplans->len; i++)
        note_readers(p, all_readers, i < roots->len ? roots->pdata[i] : subplans->pdata[i - roots->len], NULL);
    /* Spark's stages cannot share rows, so there a copy keeps the work spread over many tasks. */
    bool on_spark = sk_query_wants_spark(p->query);
    for (guint i = 0; i < subplans->len && p->error == NULL; i++) {
        SkPlan *input = ((SkPlan *)subplans->pdata[i])->inputs[0];
        const GPtrArray *readers = g_hash_table_lookup(all_readers, subplans->pdata[i]);
        if (readers->len > 1 && !(may_copy && (on_spark ? sk_plan_is_repeatable(input) : sk_plan_is_plain_read(input))))
            continue;
        for (guint n = 0; n < readers->len && p->error == NULL; n++) {
            SkPlan *scan = ((Reader *)readers->pdata[n])->scan;
            *scan = *sk_plan_project(p, n == 0 ? input : sk_plan_copy(p, input), scan->columns,
                                     sk_columns_exprs(p, scan->shared.columns));
        }
    }
}

/* From the roots down */

typedef void (*SubplanPass)(SkPlanning *p, SkPlan *subplan, const GPtrArray *readers);

static void descend(SkPlanning *p, const GPtrArray *roots, SubplanPass pass) {
    const GPtrArray *subplans = subplans_of(p, roots);
    g_autoptr(GHashTable) all_readers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < roots->len && subplans->len > 0; i++)
        note_readers(p, all_readers, roots->pdata[i], NULL);
    for (guint i = subplans->len; i-- > 0 && p->error == NULL;) {
        const GPtrArray *readers = g_hash_table_lookup(all_readers, subplans->pdata[i]);
        if (readers == NULL)
            continue;
        pass(p, subplans->pdata[i], readers);
        note_readers(p, all_readers, subplans->pdata[i], NULL);
    }
}

/* True of every row that some reader keeps; NULL when no such condition is known. */
static const SkExpr *wanted_rows(SkPlanning *p, const GPtrArray *readers) {
    g_autoptr(GHashTable) seen = g_hash_table_new(sk_expr_hash, sk_expr_equal);
    GPtrArray *alternatives = sk_list(p);
    for (guint i = 0; i < readers->len; i++) {
        const Reader *reader = readers->pdata[i];
        SkColumns columns = reader->scan->columns;
        const SkExpr *condition =
            reader->predicate != NULL ? sk_implied_condition(p, reader->predicate, columns) : NULL;
        if (condition == NULL)
            return NULL;
        condition = sk_expr_rename(p, condition, columns, reader->scan->shared.columns);
        if (g_hash_table_add(seen, (void *)condition))
            sk_list_add(alternatives, condition);
    }
    return sk_expr_any(p, alternatives);
}

static void filter_subplan(SkPlanning *p, SkPlan *subplan, const GPtrArray *readers) {
    subplan->inputs[0] = sk_plan_filter(p, subplan->inputs[0], wanted_rows(p, readers));
    sk_push_filters(p, subplan);
}

void sk_push_filters_in_graph(SkPlanning *p, GPtrArray *roots) {
    for (guint i = 0; i < roots->len; i++)
        roots->pdata[i] = sk_push_filters(p, roots->pdata[i]);
    descend(p, roots, filter_subplan);
}

static void prune_subplan(SkPlanning *p, SkPlan *subplan, const GPtrArray *readers) {
    g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < readers->len; i++) {
        SkColumns columns = ((const Reader *)readers->pdata[i])->scan->shared.columns;
        for (size_t n = 0; n < columns.count; n++)
            g_hash_table_add(read, (void *)columns.items[n]);
    }
    GPtrArray *wanted = sk_list(p);
    for (size_t i = 0; i < subplan->columns.count; i++)
        if (g_hash_table_contains(read, subplan->columns.items[i]))
            sk_list_add(wanted, subplan->columns.items[i]);
    sk_prune_columns(p, subplan, sk_list_columns(wanted));
}

void sk_prune_graph(SkPlanning *p, GPtrArray *roots, SkColumns results) {
    for (guint i = 0; i < roots->len; i++)
        roots->pdata[i] = sk_prune_columns(p, roots->pdata[i], results);
    descend(p, roots, prune_subplan);
}

/* From the subplans up */

void sk_rewrite_graph(SkPlanning *p, GPtrArray *roots, SkPass pass) {
    const GPtrArray *subplans = subplans_of(p, roots);
    for (guint i = 0; i < subplans->len && p->error == NULL; i++)
        pass(p, subplans->pdata[i]);
    for (guint i = 0; i < roots->len && p->error == NULL; i++)
        roots->pdata[i] = pass(p, roots->pdata[i]);
}

static void number_subplans(SkPlan *plan, unsigned *n_subplans) {
    for (size_t i = 0; i < plan->n_inputs; i++)
        number_subplans(plan->inputs[i], n_subplans);
    if (plan->kind != SK_PLAN_SHARED_SCAN || plan->shared.source->materialize.number != 0)
        return;
    SkPlan *subplan = plan->shared.source;
    plan->shared.is_first = true;
    subplan->materialize.number = ++*n_subplans;
    number_subplans(subplan, n_subplans);
    subplan->materialize.ordered = sk_plan_is_ordered(subplan);
}

void sk_finish_subplans(const GPtrArray *roots) {
    unsigned n_subplans = 0;
    for (guint i = 0; i < roots->len; i++)
        number_subplans(roots->pdata[i], &n_subplans);
}
