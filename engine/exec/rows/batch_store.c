#include "engine/exec/rows/batch_store.h"

#include "engine/types/packed.h"

SkBatchStore *sk_batch_store_new(SkSpill *spill, SkAccount *account, SkColumns columns) {
    SkBatchStore *store = g_new0(SkBatchStore, 1);
    store->n_columns = columns.count;
    store->types = g_new(const SkType *, columns.count);
    for (size_t i = 0; i < columns.count; i++)
        store->types[i] = columns.items[i]->type;
    store->account = store->scratch.account = account;
    store->spill = spill;
    store->arena = sk_arena_new(account);
    return store;
}

void sk_batch_store_free(SkBatchStore *store) {
    sk_free(store->batches);
    g_free(store->types);
    sk_arena_free(store->arena);
    sk_buffer_clear(&store->scratch);
    g_free(store);
}

static bool write_batch(SkBatchStore *store, const SkBatch *batch, SkExtent *extent, GError **error) {
    SkBuffer *scratch = &store->scratch;
    scratch->length = 0;
    return sk_batch_serialize(batch, scratch, error) &&
           sk_spill_write(store->spill, scratch->data, scratch->length, extent, error);
}

bool sk_batch_store_spill(SkBatchStore *store, GError **error) {
    for (; store->n_spilled < store->count; store->n_spilled++) {
        SkStoredBatch *stored = &store->batches[store->n_spilled];
        SkBatch batch = {stored->n_rows, store->n_columns, stored->columns};
        if (!write_batch(store, &batch, &stored->extent, error))
            return false;
    }
    sk_arena_release(store->arena);
    return true;
}

bool sk_batch_store_add(SkBatchStore *store, const SkBatch *batch, GError **error) {
    SkStoredBatch stored = {batch->position, batch->n_rows};
    if (!sk_grow(store->account, &store->batches, &store->capacity, store->count + 1, sizeof stored, error))
        return false;
    if (sk_account_should_spill(store->account)) {
        if (!sk_batch_store_spill(store, error) || !write_batch(store, batch, &stored.extent, error))
            return false;
        store->n_spilled++;
    } else {
        SkBatch copy;
        if (!sk_batch_copy(batch, store->arena, &copy, error))
            return false;
        stored.columns = copy.columns;
    }
    store->batches[store->count++] = stored;
    return true;
}

bool sk_batch_store_read(const SkBatchStore *store, size_t index, SkArena *arena, SkBatch *out, GError **error) {
    const SkStoredBatch *stored = &store->batches[index];
    if (index >= store->n_spilled) {
        *out = (SkBatch){stored->n_rows, store->n_columns, stored->columns};
        return true;
    }
    char *bytes = sk_arena_alloc(arena, stored->extent.length, 1, error);
    const char *cursor = bytes;
    return bytes != NULL && sk_spill_read(store->spill, stored->extent, bytes, error) &&
           sk_batch_deserialize(&cursor, store->types, store->n_columns, arena, out, error);
}

void sk_batch_store_empty(SkBatchStore *store) {
    store->count = store->n_spilled = 0;
    sk_arena_reset(store->arena);
}

bool sk_store_cursor_load(SkStoreCursor *cursor, size_t row, GError **error) {
    const SkStoredBatch *batches = cursor->store->batches;
    while (row < cursor->first_row)
        cursor->first_row -= batches[--cursor->index].n_rows;
    while (row >= cursor->first_row + batches[cursor->index].n_rows)
        cursor->first_row += batches[cursor->index++].n_rows;
    if (!cursor->keeps)
        sk_arena_reset(cursor->arena);
    return sk_batch_store_read(cursor->store, cursor->index, cursor->arena, &cursor->batch, error);
}
