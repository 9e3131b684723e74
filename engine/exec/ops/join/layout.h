#pragma once
/* What a join's plan comes to: which columns it needs of each input, and the form in which it holds them.
 *
 * In the stored form every column is of a primitive type, since a nested value is packed into a BINARY. A stored right
 * row has the hashed keys first, and then the other columns that are needed. */
#include "engine/exec/runtime/operator.h"

typedef struct {
    const SkPlan *plan;
    SkColumns left_keys, right_keys; /* those that are hashed */
    bool *null_safe;                 /* for each of them */
    SkColumns left, right;           /* what the output, the condition and @in need of each side */
    SkColumns pair;                  /* those two in turn */
    size_t *output_at;               /* where each column of the plan is in @pair; unset for the mark */

    size_t n_stored;
    const SkType **stored_types;
    size_t *stored_at; /* where each column of @right is in a stored row */

    const SkJoinKey *in; /* the key that is matched as by IN, if any */
    /* Which right rows an IN ranges over depends on the left row, so its key is compared pair by pair, not hashed. */
    bool in_by_pairs;
    bool needs_pairs;                              /* false where equal keys make a match, and only one side is given */
    atomic_bool right_has_rows, right_in_has_null; /* enough to tell false from NULL otherwise */
} SkJoinLayout;

void sk_join_layout_init(SkJoinLayout *layout, const SkPlan *plan);
void sk_join_layout_clear(SkJoinLayout *layout);

static inline bool sk_join_gives_only_left(SkJoinKind kind) {
    return kind == SK_JOIN_SEMI || kind == SK_JOIN_ANTI || kind == SK_JOIN_MARK;
}
static inline bool sk_join_gives_only_right(SkJoinKind kind) {
    return kind == SK_JOIN_RIGHT_SEMI || kind == SK_JOIN_RIGHT_ANTI;
}
/* Whether a left row without a match is given with NULLs for the right columns. */
static inline bool sk_join_pads_left_rows(SkJoinKind kind) {
    return kind == SK_JOIN_LEFT || kind == SK_JOIN_FULL || kind == SK_JOIN_SINGLE;
}
/* Whether some right rows are given after all left rows have passed. */
static inline bool sk_join_emits_right_rows(SkJoinKind kind) {
    return sk_join_gives_only_right(kind) || kind == SK_JOIN_RIGHT || kind == SK_JOIN_FULL;
}

/* From a batch of the left input: its keys in the stored form, and then the layout's left columns as they are. */
bool sk_join_take_left(const SkJoinLayout *layout, const SkBatch *in, SkArena *arena, SkBatch *out,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* From a batch of the right input: its stored rows. */
bool sk_join_take_right(const SkJoinLayout *layout, const SkBatch *in, SkArena *arena, SkBatch *out,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Turns a stored @column back into one of @type. */
bool sk_join_restore(SkVector *column, const SkType *type, size_t n_rows, SkArena *arena,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Lists the rows that have no NULL in a key that is compared with =, and gives their number. */
size_t sk_join_list_matchable(const SkJoinLayout *layout, const SkVector *keys, size_t n_rows, uint32_t *rows);
