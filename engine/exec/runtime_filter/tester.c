#include "engine/exec/runtime_filter/tester.h"

void sk_tester_clear(SkTester *tester) { sk_buffer_clear(&tester->verdicts); }

bool sk_tester_refresh(SkTester *tester, bool *has_changed, GError **error) {
    unsigned before = tester->version;
    if (!sk_filter_values_read(tester->values, &tester->version, &tester->summary, error))
        return false;
    *has_changed |= tester->version != before;
    /* Stale verdicts only keep too many rows, so those of a large dictionary are not worth making again. */
    if (tester->version != before && tester->verdicts.length <= SK_BATCH_ROWS)
        tester->verdicts.length = 0;
    return true;
}

static bool test_new_entries(SkTester *tester, const SkVector *subject, GError **error) {
    SkBuffer *verdicts = &tester->verdicts;
    if (subject->dictionary_id != tester->dictionary_id)
        verdicts->length = 0;
    tester->dictionary_id = subject->dictionary_id;
    while (verdicts->length < subject->n_entries) {
        uint32_t codes[SK_BATCH_ROWS], kept[SK_BATCH_ROWS];
        size_t count = MIN(SK_BATCH_ROWS, subject->n_entries - verdicts->length);
        if (!sk_buffer_reserve(verdicts, count, error))
            return false;
        for (size_t i = 0; i < count; i++)
            codes[i] = (uint32_t)(verdicts->length + i);
        SkVector entries = *subject;
        entries.codes = codes;
        char *passes = memset(verdicts->data + verdicts->length, 0, count);
        for (size_t i = sk_summary_select(&tester->summary, tester->filter, &entries, count, kept); i-- > 0;)
            passes[kept[i]] = 1;
        verdicts->length += count;
    }
    return true;
}

static size_t select_by_codes(const uint8_t *verdicts, const uint32_t *codes, size_t n_rows, uint32_t *restrict kept) {
    size_t n_kept = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < n_rows; row++) {
        kept[n_kept] = (uint32_t)row;
        n_kept += verdicts[codes[row]];
    }
    return n_kept;
}

bool sk_tester_select(SkTester *tester, const SkVector *subject, size_t n_rows, uint32_t *kept, size_t *n_kept,
                      GError **error) {
    if (subject->dictionary_id == 0 || subject->codes == NULL) {
        *n_kept = sk_summary_select(&tester->summary, tester->filter, subject, n_rows, kept);
        return true;
    }
    if (!test_new_entries(tester, subject, error))
        return false;
    *n_kept = select_by_codes((const uint8_t *)tester->verdicts.data, subject->codes, n_rows, kept);
    return true;
}
