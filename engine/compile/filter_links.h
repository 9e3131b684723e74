#pragma once
/* The values behind a statement's run-time filters, while its operators are made. */
#include "engine/exec/runtime_filter/values.h"

typedef struct SkFilterLinks SkFilterLinks;

typedef struct {
    const SkFilterSource *source;
    SkFilterValues *values;
} SkFilterLink;

SkFilterLinks *sk_filter_links_new(SkQuery *query, const SkPlan *const *plans, size_t n_plans);
void sk_filter_links_free(SkFilterLinks *links);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkFilterLinks, sk_filter_links_free)

/* The sources at a join or a sort that some scan uses. */
const SkFilterLink *sk_filter_links_at(const SkFilterLinks *links, const SkPlan *node, size_t *count);
SkFilterValues *sk_filter_links_find(const SkFilterLinks *links, const SkFilterSource *source);
