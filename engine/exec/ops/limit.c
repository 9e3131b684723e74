/* Workers finish morsels out of order, so which rows are the first is known only once the morsels before them have
 * ended. Until then each worker stores what it is sent, and the sink counts the rows of each morsel.
 *
 * 1. The input stops when the morsels up to the head, the first that has not ended, hold enough rows.
 * 2. Before that, once enough rows have been seen anywhere, only the worker that has the head goes on. That bounds what
 *    is stored, and cannot deadlock, since that worker never parks here.
 * 3. The source orders the stored batches by position, and gives the wanted slice of each. */
#include "engine/exec/ops/limit.h"

#include "engine/exec/rows/batch_store.h"

#define NO_MORSEL UINT64_MAX

typedef struct {
    uint64_t n_rows;
    bool ended;
} Morsel;

/* The wanted rows of a stored batch. */
typedef struct {
    const SkBatchStore *store;
    size_t index;
    size_t first, n_rows;
} Slice;

typedef struct {
    SkBatchStore *store;
    SkArena *arena;
    uint64_t morsel;    /* that it last sent rows of */
    const Slice *slice; /* claimed and not yet read */
} Worker;

typedef struct {
    SkOperator base;
    uint64_t n_needed;
    Worker *workers;
    SkSpill *spill;

    GMutex lock;
    Morsel *morsels;
    size_t n_morsels, morsel_capacity;
    uint64_t head; /* the first morsel that has not ended */
    uint64_t n_before_head, n_seen;

    Slice *slices;
    size_t n_slices;
    atomic_size_t next_slice;
} Limit;

/* Once enough rows have been seen, no new morsel can matter, and the open ones finish in turn. */
static SkFlow flow_locked(const Limit *self, unsigned worker) {
    uint64_t n_in_head = self->head < self->n_morsels ? self->morsels[self->head].n_rows : 0;
    if (self->n_before_head + n_in_head >= self->n_needed)
        return SK_FLOW_END;
    return self->n_seen < self->n_needed || self->workers[worker].morsel == self->head ? SK_FLOW_OK : SK_FLOW_PARK;
}

static SkFlow count_rows(Limit *self, unsigned worker, uint64_t morsel, size_t n_rows, bool ended, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!sk_grow(self->base.account, &self->morsels, &self->morsel_capacity, morsel + 1, sizeof(Morsel), error))
        return SK_FLOW_ERROR;
    while (self->n_morsels <= morsel)
        self->morsels[self->n_morsels++] = (Morsel){0};
    self->morsels[morsel].n_rows += n_rows;
    self->morsels[morsel].ended = ended;
    self->n_seen += n_rows;
    self->workers[worker].morsel = ended ? NO_MORSEL : morsel;
    while (self->head < self->n_morsels && self->morsels[self->head].ended)
        self->n_before_head += self->morsels[self->head++].n_rows;
    if (ended && self->n_seen >= self->n_needed)
        sk_operator_wake(&self->base);
    return flow_locked(self, worker);
}

static SkFlow consume(SkOperator *op, unsigned worker, const SkBatch *in, GError **error) {
    Limit *self = (Limit *)op;
    Worker *state = &self->workers[worker];
    if (state->store == NULL)
        state->store = sk_batch_store_new(self->spill, op->account, op->plan->columns);
    SkBatch kept;
    if (!sk_operator_begin_batch(op, &state->arena, MIN(in->n_rows, self->n_needed), &kept, error))
        return SK_FLOW_ERROR;
    sk_columns_pick(op->plan->columns, op->plan->inputs[0]->columns, in, kept.columns);
    kept.position = in->position;
    if (kept.n_rows > 0 && !sk_batch_store_add(state->store, &kept, error))
        return SK_FLOW_ERROR;
    return count_rows(self, worker, in->position >> SK_MORSEL_SHIFT, kept.n_rows, false, error);
}

static SkFlow end_morsel(SkOperator *op, unsigned worker, uint64_t morsel, GError **error) {
    return count_rows((Limit *)op, worker, morsel, 0, true, error);
}

static bool has_room(SkOperator *op, unsigned worker) {
    Limit *self = (Limit *)op;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return flow_locked(self, worker) == SK_FLOW_OK;
}

static int compare_slices(const void *a_data, const void *b_data) {
    const Slice *a = a_data;
    const Slice *b = b_data;
    return a->store->batches[a->index].position < b->store->batches[b->index].position ? -1 : 1;
}

static void keep_wanted_slices(Limit *self, size_t n_stored) {
    uint64_t offset = (uint64_t)self->base.plan->sort.offset;
    uint64_t start = 0;
    for (size_t i = 0; i < n_stored && start < self->n_needed; i++) {
        Slice slice = self->slices[i];
        uint64_t end = start + slice.store->batches[slice.index].n_rows;
        if (MIN(end, self->n_needed) > offset) {
            slice.first = MAX(start, offset) - start;
            slice.n_rows = MIN(end, self->n_needed) - start - slice.first;
            self->slices[self->n_slices++] = slice;
        }
        start = end;
    }
}

static bool list_slices(SkOperator *op, size_t *n_tasks, GError **error) {
    Limit *self = (Limit *)op;
    size_t n_stored = 0;
    size_t capacity = 0;
    for (unsigned worker = 0; worker < op->query->n_workers; worker++) {
        const SkBatchStore *store = self->workers[worker].store;
        for (size_t i = 0; store != NULL && i < store->count; i++) {
            if (!sk_grow(op->account, &self->slices, &capacity, n_stored + 1, sizeof(Slice), error))
                return false;
            self->slices[n_stored++] = (Slice){.store = store, .index = i};
        }
    }
    if (n_stored > 1)
        qsort(self->slices, n_stored, sizeof(Slice), compare_slices);
    keep_wanted_slices(self, n_stored);
    *n_tasks = 0;
    return true;
}

static SkFlow claim(SkOperator *op, unsigned worker, uint64_t *morsel, G_GNUC_UNUSED GError **error) {
    Limit *self = (Limit *)op;
    *morsel = atomic_fetch_add(&self->next_slice, 1);
    if (*morsel >= self->n_slices)
        return SK_FLOW_END;
    self->workers[worker].slice = &self->slices[*morsel];
    return SK_FLOW_OK;
}

static SkFlow read_slice(SkOperator *op, unsigned worker, SkBatch *out, GError **error) {
    Worker *state = &((Limit *)op)->workers[worker];
    const Slice *slice = g_steal_pointer(&state->slice);
    if (slice == NULL)
        return SK_FLOW_END;
    bool done = sk_operator_begin_batch(op, &state->arena, 0, out, error) &&
                sk_batch_store_read(slice->store, slice->index, state->arena, out, error) &&
                sk_batch_slice(out, slice->first, slice->n_rows, state->arena, out, error);
    return done ? SK_FLOW_OK : SK_FLOW_ERROR;
}

static void release(SkOperator *op) {
    Limit *self = (Limit *)op;
    for (unsigned i = 0; i < op->query->n_workers; i++) {
        g_clear_pointer(&self->workers[i].store, sk_batch_store_free);
        g_clear_pointer(&self->workers[i].arena, sk_arena_free);
    }
    g_free(self->workers);
    sk_spill_free(self->spill);
    sk_free(self->morsels);
    sk_free(self->slices);
    g_mutex_clear(&self->lock);
}

SkOperator *sk_limit_new(SkQuery *query, const SkPlan *plan) {
    static const SkSinkOps sink = {.consume = consume,
                                   .end_morsel = end_morsel,
                                   .has_room = has_room,
                                   .next_phase = list_slices,
                                   .may_end_early = true};
    static const SkSourceOps source = {.claim = claim, .read = read_slice};
    static const SkOperatorClass class = {.name = "limit", .sink = &sink, .source = &source, .release = release};
    Limit *self = sk_operator_new(&class, sizeof *self, query, plan);
    self->n_needed = sk_rows_needed(&plan->sort);
    self->workers = g_new0(Worker, query->n_workers);
    self->spill = sk_spill_new(query, self->base.account);
    g_mutex_init(&self->lock);
    return &self->base;
}
