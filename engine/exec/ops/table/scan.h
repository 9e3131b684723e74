#pragma once
/* The source that reads a table's files. */
#include "engine/exec/runtime/operator.h"
#include "engine/exec/runtime_filter/values.h"

SkOperator *sk_scan_new(SkQuery *query, const SkPlan *plan);
/* Call it for each of the plan's run-time filters, before the scan runs. Takes a reference. */
void sk_scan_connect_filter(SkOperator *self, size_t index, SkFilterValues *values);
