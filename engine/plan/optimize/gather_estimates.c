/* Reading footers takes time before the first row, so only the scans whose sizes decide something get estimates. */
#include "engine/plan/optimize/rewrite.h"

/* The footers that one statement keeps for its scans take at most this part of the memory limit, and this much. */
#define FOOTER_MEMORY_DIVISOR 64
#define MOST_KEPT_BYTES (32U << 20)

void sk_gather_scan_estimates(SkPlanning *p, SkPlan *plan) {
    SkScanPlan *scan = plan->scan;
    if (scan->is_estimated || p->error != NULL)
        return;
    scan->is_estimated = true;
    size_t most = MIN(sk_account_usage(p->query->account).limit / FOOTER_MEMORY_DIVISOR, MOST_KEPT_BYTES);
    size_t room = most - MIN(p->footer_bytes, most), room_before = room;
    SkTableEstimate estimate = {.columns = sk_region_new0(p->region, SkColumnEstimate, plan->columns.count)};
    if (!sk_estimate_table(scan->listing, scan->table_columns, plan->columns.count, &room, &estimate, &p->error) ||
        (estimate.n_footers == 0 && !estimate.is_analyzed))
        return;
    p->footer_bytes += room_before - room;
    plan->estimated_rows = estimate.n_rows;
    scan->n_footers = estimate.n_footers;
    scan->is_analyzed = estimate.is_analyzed;
    scan->estimates = sk_map(p, NULL, NULL);
    for (size_t i = 0; i < plan->columns.count; i++)
        sk_map_put(scan->estimates, plan->columns.items[i], &estimate.columns[i]);
}

/* Spark's stages are cut by size. */
static bool depends_on_sizes(const SkPlanning *p, const SkPlan *plan) {
    bool has_sets = (plan->kind == SK_PLAN_AGGREGATE || plan->kind == SK_PLAN_CUBE) && plan->aggregate.n_sets > 0;
    if (plan->kind == SK_PLAN_JOIN && p->rewrites)
        return true;
    return (plan->kind == SK_PLAN_JOIN || has_sets) && sk_query_wants_spark(p->query);
}

static bool has_own_size(const SkPlan *plan) {
    return (plan->kind == SK_PLAN_AGGREGATE && plan->aggregate.keys.count == 0) ||
           (plan->kind == SK_PLAN_LIMIT && plan->sort.limit >= 0 && plan->sort.limit <= SK_BATCH_ROWS);
}

/* Adds to @wanted_subplans those whose size matters. */
static void gather(SkPlanning *p, SkPlan *plan, bool size_matters, GHashTable *wanted_subplans) {
    if (size_matters && plan->kind == SK_PLAN_SCAN)
        sk_gather_scan_estimates(p, plan);
    if (size_matters && plan->kind == SK_PLAN_SHARED_SCAN)
        g_hash_table_add(wanted_subplans, plan->shared.source);
    size_matters = depends_on_sizes(p, plan) || (size_matters && !has_own_size(plan));
    for (size_t i = 0; i < plan->n_inputs; i++)
        gather(p, plan->inputs[i], size_matters, wanted_subplans);
}

void sk_gather_estimates(SkPlanning *p, const GPtrArray *roots) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < roots->len; i++)
        gather(p, roots->pdata[i], false, wanted);
    g_autoptr(GPtrArray) subplans = sk_plan_subplans((const SkPlan *const *)roots->pdata, roots->len);
    for (guint i = subplans->len; i-- > 0;)
        gather(p, subplans->pdata[i], g_hash_table_contains(wanted, subplans->pdata[i]), wanted);
}
