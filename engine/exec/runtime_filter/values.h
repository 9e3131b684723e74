#pragma once
/* The values of an SkFilterSource, on their way from the operator that sees them to the scans that they filter.
 * Counted by references, because operators are released in any order. Every function is safe on any thread. */
#include "engine/base/query.h"
#include "engine/exec/runtime_filter/summary.h"

typedef struct SkFilterValues SkFilterValues;

SkFilterValues *sk_filter_values_new(SkQuery *query, const SkFilterSource *source);
SkFilterValues *sk_filter_values_ref(SkFilterValues *values);
void sk_filter_values_unref(SkFilterValues *values);

/* For a join: adds rows, until it says that there are no more. Only the bounds are kept of too many values. */
bool sk_filter_values_add(SkFilterValues *values, unsigned worker, const SkVector *vector, size_t n_rows,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_filter_values_end(SkFilterValues *values);

/* For a sort: makes the first entry of @bound the one value, unless one that sorts no later is known. */
void sk_filter_values_tighten(SkFilterValues *values, const SkVector *bound);

/* Brings @summary up to date, unless *@version, which starts as 0, shows that it is. It borrows from @values. */
bool sk_filter_values_read(SkFilterValues *values, unsigned *version, SkSummary *summary,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
