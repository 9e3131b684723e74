#include "engine/exec/runtime_filter/summary.h"

bool sk_held_value_set(SkHeldValue *held, const SkVector *vector, size_t entry) {
    if (vector->type->layout != SK_LAYOUT_STRING) {
        memcpy(&held->i128, (const char *)vector->data + entry * vector->type->width, vector->type->width);
        return true;
    }
    const SkString *string = &vector->strings[entry];
    if (string->length > sizeof held->bytes)
        return false;
    held->string = sk_string(memcpy(held->bytes, sk_string_data(string), string->length), string->length);
    return true;
}

static inline bool bloom_has(const uint64_t *bloom, uint64_t mask, uint64_t fingerprint) {
    uint64_t hash = sk_bloom_hash(fingerprint), bits = sk_bloom_bits(hash);
    return (bloom[hash & mask] & bits) == bits;
}

/* Integers, with no branch on their values. A NULL is tested as whatever its slot holds. */

typedef enum { BY_RANGE, BY_BITMAP, BY_BLOOM } Method;

typedef struct {
    uint64_t least, span; /* the greatest lies that far above the least */
    const uint64_t *words;
    uint64_t mask;
} IntegerTest;

SK_INLINE size_t select_integers_by(Method method, IntegerTest test, const int64_t *values, const uint32_t *codes,
                                    size_t n_rows, uint32_t *restrict kept) {
    size_t n_kept = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < n_rows; row++) {
        uint64_t value = (uint64_t)values[codes != NULL ? codes[row] : row], offset = value - test.least;
        kept[n_kept] = (uint32_t)row;
        if (method == BY_BITMAP) {
            offset = MIN(offset, test.span + 1);
            n_kept += test.words[offset / 64] >> offset % 64 & 1;
        } else {
            n_kept += (offset <= test.span) & (method == BY_RANGE || bloom_has(test.words, test.mask, value));
        }
    }
    return n_kept;
}

SK_INLINE size_t select_coded_integers(const SkSummary *summary, IntegerTest test, const int64_t *values,
                                       const uint32_t *codes, size_t n_rows, uint32_t *kept) {
    if (summary->bitmap != NULL)
        return select_integers_by(BY_BITMAP, test, values, codes, n_rows, kept);
    return summary->bloom != NULL ? select_integers_by(BY_BLOOM, test, values, codes, n_rows, kept)
                                  : select_integers_by(BY_RANGE, test, values, codes, n_rows, kept);
}

SK_VECTORISED static size_t select_integers(const SkSummary *summary, unsigned relations, const SkVector *subject,
                                            size_t n_rows, uint32_t *kept) {
    bool is_strict = !(relations & SK_AT);
    SkInt128 least = relations & SK_BELOW ? INT64_MIN : (SkInt128)summary->least.i64 + is_strict;
    SkInt128 greatest = relations & SK_ABOVE ? INT64_MAX : (SkInt128)summary->greatest.i64 - is_strict;
    if (least > greatest)
        return 0;
    IntegerTest test = {(uint64_t)least, (uint64_t)(greatest - least), summary->bitmap ?: summary->bloom,
                        summary->bloom_mask};
    return subject->codes != NULL ? select_coded_integers(summary, test, subject->i64, subject->codes, n_rows, kept)
                                  : select_coded_integers(summary, test, subject->i64, NULL, n_rows, kept);
}

static size_t drop_nulls(const SkVector *subject, uint32_t *rows, size_t n_rows) {
    SkVector vector = *subject;
    size_t n_kept = 0;
    for (size_t i = 0; i < n_rows; i++) {
        uint32_t row = rows[n_kept] = rows[i];
        n_kept += !sk_row_is_null(&vector, row);
    }
    return n_kept;
}

/* Any values */

SK_INLINE bool may_pass(SkLayout layout, const SkSummary *summary, unsigned relations, const SkVector *subject,
                        size_t entry) {
    if (summary->is_empty)
        return false;
    if (summary->bloom != NULL &&
        !bloom_has(summary->bloom, summary->bloom_mask, sk_fingerprint(layout, subject, entry)))
        return false;
    int margin = !(relations & SK_AT);
    if (summary->has_bounds &&
        ((!(relations & SK_BELOW) && sk_compare_to_held(layout, subject, entry, &summary->least) < margin) ||
         (!(relations & SK_ABOVE) && sk_compare_to_held(layout, subject, entry, &summary->greatest) > -margin)))
        return false;
    if (layout != SK_LAYOUT_I64 || summary->bitmap == NULL)
        return true;
    uint64_t offset = (uint64_t)subject->i64[entry] - (uint64_t)summary->least.i64;
    return summary->bitmap[offset / 64] >> offset % 64 & 1;
}

SK_INLINE size_t select_values(SkLayout layout, const SkSummary *summary, const SkRuntimeFilter *filter,
                               const SkVector *subject, size_t n_rows, uint32_t *restrict kept) {
    size_t n_kept = 0;
    for (size_t row = 0; row < n_rows; row++) {
        size_t entry = sk_vector_entry(subject, row);
        kept[n_kept] = (uint32_t)row;
        n_kept += sk_entry_is_null(subject, entry) ? filter->keeps_nulls
                                                   : may_pass(layout, summary, filter->relations, subject, entry);
    }
    return n_kept;
}

size_t sk_summary_select(const SkSummary *summary, const SkRuntimeFilter *filter, const SkVector *subject,
                         size_t n_rows, uint32_t *kept) {
    switch (subject->type->layout) {
    case SK_LAYOUT_I64: {
        bool has_nulls = sk_vector_may_have_nulls(subject);
        if (!summary->has_bounds || (has_nulls && filter->keeps_nulls))
            return select_values(SK_LAYOUT_I64, summary, filter, subject, n_rows, kept);
        size_t n_kept = select_integers(summary, filter->relations, subject, n_rows, kept);
        return has_nulls ? drop_nulls(subject, kept, n_kept) : n_kept;
    }
    case SK_LAYOUT_I128:
        return select_values(SK_LAYOUT_I128, summary, filter, subject, n_rows, kept);
    case SK_LAYOUT_STRING:
        return select_values(SK_LAYOUT_STRING, summary, filter, subject, n_rows, kept);
    default:
        return select_values(SK_LAYOUT_F64, summary, filter, subject, n_rows, kept);
    }
}
