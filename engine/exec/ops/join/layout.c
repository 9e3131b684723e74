#include "engine/exec/ops/join/layout.h"

#include "engine/plan/ir/expr_inspect.h"
#include "engine/types/packed.h"

static SkColumns add_needed_columns(SkJoinLayout *layout, SkColumns input) {
    const SkExpr *condition = layout->plan->join.condition;
    size_t first = layout->pair.count;
    for (size_t i = 0; i < input.count; i++) {
        const SkColumn *column = input.items[i];
        if (sk_columns_find(layout->plan->columns, column) >= 0 ||
            (condition != NULL && sk_expr_uses_any(condition, (SkColumns){&column, 1})) ||
            (layout->in != NULL &&
             (column == layout->in->left || (layout->in_by_pairs && column == layout->in->right))))
            layout->pair.items[layout->pair.count++] = column;
    }
    return (SkColumns){layout->pair.items + first, layout->pair.count - first};
}

static size_t add_stored_column(SkJoinLayout *layout, const SkType *type) {
    layout->stored_types[layout->n_stored] = sk_type_is_nested(type) ? sk_type(SK_BINARY) : type;
    return layout->n_stored++;
}

static void place_columns(SkJoinLayout *layout) {
    layout->stored_types = g_new(const SkType *, layout->right_keys.count + layout->right.count);
    layout->stored_at = g_new(size_t, layout->right.count);
    for (size_t i = 0; i < layout->right_keys.count; i++)
        add_stored_column(layout, layout->right_keys.items[i]->type);
    for (size_t i = 0; i < layout->right.count; i++) {
        const SkColumn *column = layout->right.items[i];
        /* A packed key has lost the signs of its zeros, so it cannot stand for the value. */
        bool is_key = !sk_type_is_nested(column->type) && sk_columns_find(layout->right_keys, column) >= 0;
        layout->stored_at[i] =
            is_key ? (size_t)sk_columns_find(layout->right_keys, column) : add_stored_column(layout, column->type);
    }
    SkColumns outputs = layout->plan->columns;
    layout->output_at = g_new(size_t, outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        layout->output_at[i] = (size_t)sk_columns_find(layout->pair, outputs.items[i]);
}

void sk_join_layout_init(SkJoinLayout *layout, const SkPlan *plan) {
    const SkJoinPlan *join = &plan->join;
    SkColumns left = plan->inputs[0]->columns, right = plan->inputs[1]->columns;
    *layout = (SkJoinLayout){plan, .left_keys.items = g_new(const SkColumn *, join->n_keys),
                             .right_keys.items = g_new(const SkColumn *, join->n_keys),
                             .null_safe = g_new(bool, join->n_keys),
                             .pair.items = g_new(const SkColumn *, left.count + right.count + 1)};
    for (size_t i = 0; i < join->n_keys; i++) {
        const SkJoinKey *key = &join->keys[i];
        if (key->match == SK_MATCH_IN) {
            layout->in = key;
            layout->in_by_pairs = join->n_keys > 1 || join->condition != NULL;
            if (layout->in_by_pairs)
                continue;
        }
        layout->null_safe[layout->left_keys.count] = key->match == SK_MATCH_NULL_SAFE;
        layout->left_keys.items[layout->left_keys.count++] = key->left;
        layout->right_keys.items[layout->right_keys.count++] = key->right;
    }
    layout->needs_pairs = join->condition != NULL || layout->in_by_pairs ||
                          !(sk_join_gives_only_left(join->kind) || sk_join_gives_only_right(join->kind));
    layout->left = add_needed_columns(layout, left);
    layout->right = add_needed_columns(layout, right);
    place_columns(layout);
}

void sk_join_layout_clear(SkJoinLayout *layout) {
    g_free(layout->left_keys.items);
    g_free(layout->right_keys.items);
    g_free(layout->null_safe);
    g_free(layout->pair.items);
    g_free(layout->output_at);
    g_free(layout->stored_types);
    g_free(layout->stored_at);
}

static bool pack_if_nested(SkVector *column, size_t n_rows, SkPacking packing, SkArena *arena, GError **error) {
    if (!sk_type_is_nested(column->type))
        return true;
    size_t sizes[SK_BATCH_ROWS] = {0};
    char *cursors[SK_BATCH_ROWS];
    SkVector packed;
    if (!sk_vector_init(&packed, sk_type(SK_BINARY), n_rows, arena, error))
        return false;
    sk_pack_measure(column, 1, n_rows, sizes);
    for (size_t row = 0; row < n_rows; row++) {
        if (sizes[row] > INT32_MAX)
            return sk_fail(error, SK_ERROR_RESOURCE, "One row of a join exceeds the limit of 2 GB");
        if ((cursors[row] = sk_arena_bytes(arena, sizes[row], error)) == NULL)
            return false;
    }
    sk_pack_write(column, 1, n_rows, packing, cursors);
    for (size_t row = 0; row < n_rows; row++) {
        packed.strings[row] = sk_string(cursors[row] - sizes[row], sizes[row]);
        if (sk_row_is_null(column, row))
            sk_entry_set_null(&packed, row);
    }
    *column = packed;
    return true;
}

bool sk_join_restore(SkVector *column, const SkType *type, size_t n_rows, SkArena *arena, GError **error) {
    static const char packed_null[] = {0};
    if (!sk_type_is_nested(type))
        return true;
    const char *cursors[SK_BATCH_ROWS];
    for (size_t row = 0; row < n_rows; row++)
        cursors[row] =
            sk_row_is_null(column, row) ? packed_null : sk_string_data(&column->strings[sk_vector_entry(column, row)]);
    return sk_pack_read(type, cursors, n_rows, arena, column, error);
}

/* Starts a batch of @n_columns with the @keys of a batch that holds @held. */
static bool take_keys(SkColumns keys, SkColumns held, const SkBatch *in, size_t n_columns, SkArena *arena, SkBatch *out,
                      GError **error) {
    *out = (SkBatch){in->n_rows, n_columns, sk_arena_alloc(arena, n_columns, sizeof(SkVector), error)};
    if (out->columns == NULL)
        return false;
    sk_columns_pick(keys, held, in, out->columns);
    for (size_t i = 0; i < keys.count; i++)
        if (!pack_if_nested(&out->columns[i], in->n_rows, SK_PACK_KEY, arena, error))
            return false;
    return true;
}

bool sk_join_take_left(const SkJoinLayout *layout, const SkBatch *in, SkArena *arena, SkBatch *out, GError **error) {
    SkColumns held = layout->plan->inputs[0]->columns;
    size_t n_keys = layout->left_keys.count;
    if (!take_keys(layout->left_keys, held, in, n_keys + layout->left.count, arena, out, error))
        return false;
    sk_columns_pick(layout->left, held, in, out->columns + n_keys);
    return true;
}

bool sk_join_take_right(const SkJoinLayout *layout, const SkBatch *in, SkArena *arena, SkBatch *out, GError **error) {
    SkColumns held = layout->plan->inputs[1]->columns;
    if (!take_keys(layout->right_keys, held, in, layout->n_stored, arena, out, error))
        return false;
    for (size_t i = 0; i < layout->right.count; i++) {
        SkVector *column = &out->columns[layout->stored_at[i]];
        *column = in->columns[sk_columns_find(held, layout->right.items[i])];
        if (!pack_if_nested(column, in->n_rows, SK_PACK_EXACT, arena, error))
            return false;
    }
    return true;
}

size_t sk_join_list_matchable(const SkJoinLayout *layout, const SkVector *keys, size_t n_rows, uint32_t *rows) {
    for (size_t row = 0; row < n_rows; row++)
        rows[row] = (uint32_t)row;
    for (size_t key = 0; key < layout->right_keys.count; key++) {
        if (layout->null_safe[key] || !sk_vector_may_have_nulls(&keys[key]))
            continue;
        size_t n_kept = 0;
        for (size_t i = 0; i < n_rows; i++) {
            uint32_t row = rows[i];
            rows[n_kept] = row;
            n_kept += !sk_row_is_null(&keys[key], row);
        }
        n_rows = n_kept;
    }
    return n_rows;
}
