#include "engine/exec/ops/sort/sort.h"

#include "engine/exec/ops/limit.h"
#include "engine/exec/ops/sort/sorter.h"

typedef struct {
    SkSorter sorter;
    SkArena **arenas;
    uint64_t n_needed;
    uint64_t n_read; /* counted only under an offset or limit, when there is one range */
} Sort;

/* Narrows the records to those within the offset and limit. */
static void clip(Sort *self, const SkSortRecord *const **records, size_t *count) {
    uint64_t offset = (uint64_t)self->sorter.base.plan->sort.offset;
    size_t n_wanted = MIN(*count, self->n_needed - self->n_read);
    size_t n_skipped = MIN(n_wanted, offset - MIN(offset, self->n_read));
    self->n_read += n_wanted;
    *records += n_skipped;
    *count = n_wanted - n_skipped;
}

static SkFlow read_sorted(SkOperator *op, unsigned worker, SkBatch *out, GError **error) {
    Sort *self = (Sort *)op;
    const SkSortRecord *const *records = NULL;
    size_t count = 0;
    if (self->n_read == self->n_needed)
        return SK_FLOW_END;
    if (!sk_sorter_read(&self->sorter, worker, &records, &count, error))
        return SK_FLOW_ERROR;
    if (count == 0)
        return SK_FLOW_END;
    if (self->n_needed != UINT64_MAX)
        clip(self, &records, &count);
    bool done =
        count == 0 || (sk_operator_begin_batch(op, &self->arenas[worker], count, out, error) &&
                       sk_sorter_unpack(&self->sorter, records, count, self->arenas[worker], out->columns, error));
    return done ? SK_FLOW_OK : SK_FLOW_ERROR;
}

static void release(SkOperator *op) {
    Sort *self = (Sort *)op;
    for (unsigned i = 0; i < op->query->n_workers; i++)
        g_clear_pointer(&self->arenas[i], sk_arena_free);
    g_free(self->arenas);
    sk_sorter_release(&self->sorter);
}

SkOperator *sk_sort_new(SkQuery *query, const SkPlan *plan) {
    static const SkSourceOps source = {.claim = sk_sorter_claim, .read = read_sorted, .progress = sk_sorter_progress};
    static const SkOperatorClass class = {
        .name = "sort", .sink = &sk_sorter_sink, .source = &source, .release = release};
    Sort *self = sk_operator_new(&class, sizeof *self, query, plan);
    self->arenas = g_new0(SkArena *, query->n_workers);
    self->n_needed = sk_rows_needed(&plan->sort);
    /* Rows before an offset have to be counted, which takes one range. */
    if (self->n_needed == UINT64_MAX && plan->sort.offset > 0)
        self->n_needed--;
    sk_sorter_init(&self->sorter,
                   (SkSortSpec){.order = plan->sort.order, .payload = plan->columns, .n_needed = self->n_needed});
    return &self->sorter.base;
}

void sk_sort_publish_cutoff(SkOperator *sort, SkFilterValues *values) {
    sk_sorter_publish_cutoff(&((Sort *)sort)->sorter, values);
}
