#pragma once
/* Batches kept for later, as flat vectors while the budget allows, and packed on disk after that.
 * One thread at a time adds; once nothing more is added, any number may read. */
#include "engine/base/spill.h"
#include "engine/plan/ir/expr.h"

typedef struct {
    uint64_t position;
    size_t n_rows;
    union {
        SkVector *columns;
        SkExtent extent; /* once spilled */
    };
} SkStoredBatch;

typedef struct {
    SkStoredBatch *batches;
    size_t count, capacity;
    size_t n_spilled; /* the first batches */
    size_t n_columns;
    const SkType **types;
    SkAccount *account;
    SkSpill *spill;
    SkArena *arena;
    SkBuffer scratch;
} SkBatchStore;

/* Borrows @spill, which stores may share. */
SkBatchStore *sk_batch_store_new(SkSpill *spill, SkAccount *account, SkColumns columns);
void sk_batch_store_free(SkBatchStore *store);
/* Copies @batch, which holds the store's columns. */
bool sk_batch_store_add(SkBatchStore *store, const SkBatch *batch, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Moves all that it holds to disk. */
bool sk_batch_store_spill(SkBatchStore *store, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* @out is flat, and lasts as long as both @arena's pieces and the store's contents. */
bool sk_batch_store_read(const SkBatchStore *store, size_t index, SkArena *arena, SkBatch *out,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_batch_store_empty(SkBatchStore *store);

/* Finds a store's rows by their number, fastest when each is near the last. Start from {store, arena}. */
typedef struct {
    const SkBatchStore *store;
    SkArena *arena;
    bool keeps; /* earlier batches last until the arena's owner resets it, and sets batch.n_rows to 0 */
    size_t index, first_row;
    SkBatch batch;
} SkStoreCursor;

bool sk_store_cursor_load(SkStoreCursor *cursor, size_t row, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Makes the cursor's batch the one that holds @row, at row - first_row. */
G_GNUC_WARN_UNUSED_RESULT static inline bool sk_store_cursor_seek(SkStoreCursor *cursor, size_t row, GError **error) {
    return row - cursor->first_row < cursor->batch.n_rows || sk_store_cursor_load(cursor, row, error);
}
