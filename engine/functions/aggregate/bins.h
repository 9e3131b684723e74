#pragma once
/* Lists of bins, each a value and its number of rows. Sorted lists are in the order of sk_double_compare(). */
#include "engine/base/memory.h"

#include <math.h>

typedef struct {
    double value, count;
} SkBin;

static inline double sk_bin_gap_after(const SkBin *bin) {
    double gap = bin[1].value - bin[0].value;
    return isnan(gap) ? INFINITY : gap;
}

static inline SkBin sk_bins_joined(const SkBin *pair) {
    double count = pair[0].count + pair[1].count;
    return (SkBin){pair[0].value * (pair[0].count / count) + pair[1].value / count * pair[1].count, count};
}

/* Both lists are sorted with no value twice, and so is the result, whose length it gives. @bins has room for both. */
size_t sk_bins_merge(SkBin *bins, size_t count, const SkBin *more, size_t n_more);
/* Sorts a list whose first @n_sorted are as above, and adds up the bins of equal values. Runs that are in order
 * already cost less. */
bool sk_bins_sort(SkAccount *account, SkBin *bins, size_t n_sorted, size_t *count,
                  GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Joins the closest neighbours of a sorted list until at most @most are left. */
bool sk_bins_thin_out(SkAccount *account, SkBin *bins, size_t *count, size_t most,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
