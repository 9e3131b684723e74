#pragma once
/* The tests that a scan applies itself, so that it can put off decoding a column until the rows are known that need it:
 * the conditions of its filter, and its run-time filters. For one worker. */
#include "engine/exec/runtime/operator.h"
#include "engine/exec/runtime_filter/tester.h"
#include "engine/format/reader.h"

typedef struct SkScanFilter SkScanFilter;

/* Gives the scan's column @index for the selected rows. */
typedef bool (*SkFetchColumn)(void *data, size_t index, SkSelection rows, SkVector *out, GError **error);

/* @predicate may be NULL. Borrows @testers, one for each of the scan's run-time filters. */
SkScanFilter *sk_scan_filter_new(SkOperator *scan, const SkExpr *predicate, SkTester *testers);
void sk_scan_filter_free(SkScanFilter *filter);
/* By run-time filters, so far. */
uint64_t sk_scan_filter_rows_removed(const SkScanFilter *filter);

/* Fills the columns of @batch with those of its rows that pass, fetching each column at most once. */
bool sk_scan_filter_apply(SkScanFilter *filter, SkFetchColumn fetch, void *data, SkArena *arena, SkBatch *batch,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
