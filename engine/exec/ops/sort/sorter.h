#pragma once
/* The parallel, stable, spilling sort under ORDER BY and windows.
 *
 * Each worker sorts its rows into runs of a few megabytes. The keys that start the runs' blocks are a sample of all
 * keys, and cut them into ranges of about equal size. Each range is a morsel, merged from all runs by one worker. */
#include "engine/exec/ops/sort/record_sort.h"
#include "engine/exec/runtime/operator.h"
#include "engine/exec/runtime_filter/values.h"

typedef struct {
    bool grouped;
    SkColumns groups; /* if so, these sort first, and no range ends among rows that agree on them */
    SkOrder order;
    SkColumns payload;
    uint64_t n_needed; /* of the first rows, or UINT64_MAX. Where it is less there is one range, which may give more */
} SkSortSpec;

/* The first member of an operator's own struct. */
typedef struct {
    SkOperator base;
    struct SkSorterState *state;
} SkSorter;

/* Borrows the lists in @spec, which name columns of the plan node's input. */
void sk_sorter_init(SkSorter *sorter, SkSortSpec spec);
void sk_sorter_release(SkSorter *sorter);
/* Has it tell @values, to which it takes a reference, the first key of the last row that is needed so far. */
void sk_sorter_publish_cutoff(SkSorter *sorter, SkFilterValues *values);

extern const SkSinkOps sk_sorter_sink;
/* For SkSourceOps. */
SkFlow sk_sorter_claim(SkOperator *op, unsigned worker, uint64_t *morsel, GError **error);
double sk_sorter_progress(SkOperator *op);

/* The next records of the worker's range: at most a batch, and none at its end. They last until the next call. */
bool sk_sorter_read(SkSorter *sorter, unsigned worker, const SkSortRecord *const **records, size_t *count,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Their payloads, as flat vectors that borrow from them. */
bool sk_sorter_unpack(const SkSorter *sorter, const SkSortRecord *const *records, size_t count, SkArena *arena,
                      SkVector *columns, GError **error) G_GNUC_WARN_UNUSED_RESULT;
