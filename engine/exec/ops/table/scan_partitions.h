#pragma once
/* Partition pruning by run-time filters. */
#include "engine/exec/runtime/operator.h"
#include "engine/exec/runtime_filter/tester.h"
#include "engine/format/split.h"

/* Removes from @splits, which keep their order, those whose partition fails one of the scan's @testers. */
bool sk_scan_prune_splits(SkOperator *scan, const SkTester *testers, SkSplit *splits, size_t *count,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Puts first the partitions that a sort's @cutoff would keep longest. Rows that tie in that sort keep their order. */
bool sk_scan_order_splits(SkOperator *scan, const SkRuntimeFilter *cutoff, SkSplit *splits, size_t count,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
