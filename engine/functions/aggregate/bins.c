/* The loops here decide by arithmetic rather than by branches, since the order of two values cannot be predicted. */
#include "engine/functions/aggregate/bins.h"

#include "engine/base/kernel.h"

#include <string.h>

#define FEWEST_BINS_ALLOCATED 64

/* A NaN can only be the last of a sorted list. Takes it off, and adds its rows to @nan. */
static size_t without_nan(const SkBin *bins, size_t count, SkBin *nan) {
    if (count == 0 || !isnan(bins[count - 1].value))
        return count;
    *nan = (SkBin){bins[count - 1].value, nan->count + bins[count - 1].count};
    return count - 1;
}

/* Goes from the back, so that it needs no other room. Equal values leave a hole, which is closed at the end. */
size_t sk_bins_merge(SkBin *bins, size_t count, const SkBin *more, size_t n_more) {
    SkBin nan = {0};
    size_t left = without_nan(bins, count, &nan), right = without_nan(more, n_more, &nan);
    size_t end = left + right, to = end;
    while (left > 0 && right > 0) {
        const SkBin *a = &bins[left - 1], *b = &more[right - 1];
        if (a->value == b->value) {
            bins[--to] = (SkBin){a->value, a->count + b->count};
            left--;
            right--;
            continue;
        }
        size_t takes_left = a->value > b->value;
        bins[--to] = *(const SkBin *[]){b, a}[takes_left];
        left -= takes_left;
        right -= 1 - takes_left;
    }
    if (right > 0)
        memcpy(bins, more, right * sizeof *bins);
    count = left + right;
    if (count < to)
        memmove(bins + count, bins + to, (end - to) * sizeof *bins);
    count += end - to;
    if (nan.count > 0)
        bins[count++] = nan;
    return count;
}

/* Of the strictly rising run that starts the list. */
static size_t run_length(const SkBin *bins, size_t count) {
    size_t length = 1;
    while (length < count && bins[length - 1].value < bins[length].value)
        length++;
    return length;
}

/* A merge sort of the list's runs. They wait on a stack at its front, each over twice as long as the next. */
static bool merge_runs(SkAccount *account, SkBin *bins, size_t n_sorted, size_t *count, SkBin *spare, GError **error) {
    size_t lengths[64] = {n_sorted}, depth = n_sorted > 0, end = n_sorted;
    for (size_t next = n_sorted; next < *count;) {
        size_t length = run_length(bins + next, *count - next);
        const SkBin *run = bins + next;
        next += length;
        for (; depth > 0 && (lengths[depth - 1] <= 2 * length || next == *count); depth--) {
            if (length > FEWEST_BINS_ALLOCATED && !sk_account_keep_going(account, error))
                return false;
            memcpy(spare, run, length * sizeof *bins);
            end -= lengths[depth - 1];
            length = sk_bins_merge(bins + end, lengths[depth - 1], spare, length);
            run = bins + end;
        }
        if (run != bins + end)
            memmove(bins + end, run, length * sizeof *bins);
        end += lengths[depth++] = length;
    }
    *count = end;
    return true;
}

bool sk_bins_sort(SkAccount *account, SkBin *bins, size_t n_sorted, size_t *count, GError **error) {
    SkBin few[FEWEST_BINS_ALLOCATED];
    sk_autofree SkBin *many = NULL;
    /* The sorted bins lie at the bottom of the stack, and are copied only as part of a merge with that. */
    if (*count - n_sorted > FEWEST_BINS_ALLOCATED &&
        (many = sk_alloc(account, *count - n_sorted, sizeof *many, error)) == NULL)
        return false;
    return merge_runs(account, bins, n_sorted, count, many != NULL ? many : few, error);
}

static double median_of(double a, double b, double c) { return MAX(MIN(a, b), MIN(MAX(a, b), c)); }

/* The one that would be at @rank if they were sorted. Overwrites them. */
SK_VECTORISED static double select_gap(double *gaps, size_t count, size_t rank) {
    for (uint64_t random = 1;;) {
        random *= UINT64_C(0xd1342543de82ef95);
        double pivot = median_of(gaps[(random >> 32) % count], gaps[count / 2], gaps[count - 1]);
        size_t n_below = 0, n_above = 0, n_kept = 0;
        for (size_t i = 0; i < count; i++) {
            n_below += gaps[i] < pivot;
            n_above += gaps[i] > pivot;
        }
        if (rank >= n_below && rank < count - n_above)
            return pivot;
        double sign = rank < n_below ? 1 : -1;
        rank -= rank < n_below ? 0 : count - n_above;
        for (size_t i = 0; i < count; i++) {
            double gap = gaps[n_kept] = gaps[i];
            n_kept += sign * gap < sign * pivot;
        }
        count = n_kept;
    }
}

/* Joins many of the closest pairs in one pass, and at least one. Gives the new count. */
static size_t join_closest(SkBin *bins, size_t count, size_t excess, double *gaps) {
    for (size_t i = 0; i + 1 < count; i++)
        gaps[i] = sk_bin_gap_after(&bins[i]);
    double widest = select_gap(gaps, count - 1, excess - 1);
    size_t n = 0, i = 0;
    for (; excess > 0 && i + 1 < count; i++) {
        bool join = sk_bin_gap_after(&bins[i]) <= widest;
        bins[n++] = join ? sk_bins_joined(&bins[i]) : bins[i];
        excess -= join;
        i += join;
    }
    memmove(bins + n, bins + i, (count - i) * sizeof *bins);
    return n + count - i;
}

bool sk_bins_thin_out(SkAccount *account, SkBin *bins, size_t *count, size_t most, GError **error) {
    if (*count <= most)
        return true;
    sk_autofree double *gaps = sk_alloc(account, *count, sizeof *gaps, error);
    while (gaps != NULL && *count > most) {
        if (!sk_account_keep_going(account, error))
            return false;
        *count = join_closest(bins, *count, *count - most, gaps);
    }
    return gaps != NULL;
}
