#pragma once
/* One worker's use of one of a scan's run-time filters. */
#include "engine/exec/runtime_filter/values.h"

/* Start from the first two members and the verdicts' account. */
typedef struct {
    const SkRuntimeFilter *filter;
    SkFilterValues *values;
    unsigned version; /* 0 while nothing is known */
    SkSummary summary;

    uint64_t dictionary_id;
    SkBuffer verdicts; /* a byte for each of that dictionary's entries so far */
} SkTester;

void sk_tester_clear(SkTester *tester);
/* Takes in what its source has come to know. Sets *@has_changed if that is anything. */
bool sk_tester_refresh(SkTester *tester, bool *has_changed, GError **error) G_GNUC_WARN_UNUSED_RESULT;
static inline bool sk_tester_rejects_all(const SkTester *tester) {
    return tester->summary.is_empty && !tester->filter->keeps_nulls;
}
/* As sk_summary_select(), but it tests each entry of a lasting dictionary once. */
bool sk_tester_select(SkTester *tester, const SkVector *subject, size_t n_rows, uint32_t *kept, size_t *n_kept,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
