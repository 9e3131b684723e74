#include "engine/compile/filter_links.h"

#include "engine/plan/ir/table_plan.h"

struct SkFilterLinks {
    SkQuery *query;
    GHashTable *by_node; /* arrays of SkFilterLink */
};

static void clear_link(void *link) { sk_filter_values_unref(((SkFilterLink *)link)->values); }

static void add_source(SkFilterLinks *links, const SkFilterSource *source) {
    if (sk_filter_links_find(links, source) != NULL)
        return;
    GArray *at_node = g_hash_table_lookup(links->by_node, source->node);
    if (at_node == NULL) {
        at_node = g_array_new(false, false, sizeof(SkFilterLink));
        g_array_set_clear_func(at_node, clear_link);
        g_hash_table_insert(links->by_node, (void *)source->node, at_node);
    }
    g_array_append_vals(at_node, &(SkFilterLink){source, sk_filter_values_new(links->query, source)}, 1);
}

static void add_sources(SkFilterLinks *links, const SkPlan *plan) {
    for (size_t i = 0; plan->kind == SK_PLAN_SCAN && i < plan->scan->n_runtime_filters; i++)
        add_source(links, plan->scan->runtime_filters[i].source);
    for (size_t i = 0; i < plan->n_inputs; i++)
        add_sources(links, plan->inputs[i]);
}

SkFilterLinks *sk_filter_links_new(SkQuery *query, const SkPlan *const *plans, size_t n_plans) {
    SkFilterLinks *links = g_new(SkFilterLinks, 1);
    *links = (SkFilterLinks){query, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    g_autoptr(GPtrArray) subplans = sk_plan_subplans(plans, n_plans);
    for (size_t i = 0; i < n_plans + subplans->len; i++)
        add_sources(links, i < n_plans ? plans[i] : subplans->pdata[i - n_plans]);
    return links;
}

void sk_filter_links_free(SkFilterLinks *links) {
    g_hash_table_unref(links->by_node);
    g_free(links);
}

const SkFilterLink *sk_filter_links_at(const SkFilterLinks *links, const SkPlan *node, size_t *count) {
    const GArray *at_node = g_hash_table_lookup(links->by_node, node);
    *count = at_node != NULL ? at_node->len : 0;
    return at_node != NULL ? (const SkFilterLink *)at_node->data : NULL;
}

SkFilterValues *sk_filter_links_find(const SkFilterLinks *links, const SkFilterSource *source) {
    size_t count;
    const SkFilterLink *at_node = sk_filter_links_at(links, source->node, &count);
    for (size_t i = 0; i < count; i++)
        if (at_node[i].source == source)
            return at_node[i].values;
    return NULL;
}
