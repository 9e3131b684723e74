#include "engine/exec/expr/merged_vector.h"

#include "engine/types/row_mask.h"

bool sk_merged_vector_init(SkMergedVector *merged, const SkType *type, size_t n_rows, SkArena *arena, GError **error) {
    *merged = (SkMergedVector){.arena = arena, .vector = {.type = type, .n_entries = n_rows}};
    if (!sk_type_is_nested(type))
        return sk_vector_init(&merged->vector, type, n_rows, arena, error);
    merged->picks = sk_arena_alloc(arena, n_rows, sizeof(SkPick), error);
    return merged->picks != NULL;
}

SK_INLINE void scatter_values(size_t width, char *to, const SkVector *part, const uint32_t *rows, size_t n_rows) {
    const char *from = part->data;
    const uint32_t *codes = part->codes;
    for (size_t i = 0; i < n_rows; i++)
        memcpy(to + rows[i] * width, from + (codes != NULL ? codes[i] : i) * width, width);
}

static void scatter_validity(SkVector *vector, const SkVector *part, const uint32_t *rows, size_t n_rows) {
    uint64_t *validity = vector->validity, present[SK_MASK_WORDS];
    if (sk_vector_may_have_nulls(vector))
        for (size_t i = 0; i < n_rows; i++)
            validity[rows[i] / 64] |= UINT64_C(1) << (rows[i] % 64);
    memset(present, 0xff, sizeof present);
    sk_mask_clear_nulls(part, n_rows, present);
    for (size_t first = 0; first < n_rows; first += 64) {
        for (uint64_t nulls = ~present[first / 64]; nulls != 0; nulls &= nulls - 1) {
            size_t i = first + (size_t)__builtin_ctzll(nulls);
            if (i < n_rows)
                sk_entry_set_null(vector, rows[i]);
        }
    }
}

bool sk_merged_vector_fill(SkMergedVector *merged, const SkVector *part, const uint32_t *rows, size_t n_rows,
                           GError **error) {
    if (merged->picks != NULL) {
        SkVector *kept = sk_arena_alloc(merged->arena, 1, sizeof *kept, error);
        if (kept == NULL)
            return false;
        *kept = *part;
        for (size_t i = 0; i < n_rows; i++)
            merged->picks[rows[i]] = (SkPick){kept, i};
        return true;
    }
    SkVector *vector = &merged->vector;
    if (vector->type->width == 1)
        scatter_values(1, vector->data, part, rows, n_rows);
    else if (vector->type->width == 8)
        scatter_values(8, vector->data, part, rows, n_rows);
    else
        scatter_values(16, vector->data, part, rows, n_rows);
    scatter_validity(vector, part, rows, n_rows);
    return true;
}

bool sk_merged_vector_finish(SkMergedVector *merged, SkVector *out, GError **error) {
    const SkVector *vector = &merged->vector;
    if (merged->picks != NULL)
        return sk_vector_gather(vector->type, merged->picks, vector->n_entries, merged->arena, out, error);
    *out = *vector;
    return true;
}
