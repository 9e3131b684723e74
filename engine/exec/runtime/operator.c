#include "engine/exec/runtime/operator.h"

void *sk_operator_new(const SkOperatorClass *class, size_t size, SkQuery *query, const SkPlan *plan) {
    SkOperator *self = g_malloc0(size);
    self->class = class;
    self->query = query;
    self->plan = plan;
    self->account = sk_account_new(query->account, class->name);
    return self;
}

void sk_operator_release(SkOperator *self) {
    if (!self->schedule.released && self->class->release != NULL)
        self->class->release(self);
    self->schedule.released = true;
}

void sk_operator_free(SkOperator *self) {
    sk_operator_release(self);
    sk_account_free(self->account);
    g_slist_free(self->schedule.awaited);
    g_free(self->detail);
    g_free(self);
}

void sk_operator_wait_for(SkOperator *self, SkOperator *sink) {
    self->schedule.awaited = g_slist_prepend(self->schedule.awaited, sink);
}

bool sk_operator_begin_batch(SkOperator *self, SkArena **arena, size_t n_rows, SkBatch *out, GError **error) {
    if (*arena == NULL)
        *arena = sk_arena_new(self->account);
    sk_arena_reset(*arena);
    *out = (SkBatch){.n_rows = n_rows, .n_columns = self->plan->columns.count};
    out->columns = sk_arena_alloc(*arena, out->n_columns + 1, sizeof(SkVector), error);
    return out->columns != NULL;
}
