#pragma once
#include "engine/exec/runtime/operator.h"
#include "engine/exec/runtime_filter/values.h"

/* A sink, then a source, for a SORT node. With a limit it holds little more than the rows that it will give. */
SkOperator *sk_sort_new(SkQuery *query, const SkPlan *plan);
/* As sk_sorter_publish_cutoff(). */
void sk_sort_publish_cutoff(SkOperator *sort, SkFilterValues *values);
