#include "engine/exec/expr/value_set.h"

#include "engine/types/compare.h"
#include "engine/types/row_mask.h"

/* Integers that lie this close together are looked up by their distance from the least. */
#define WIDEST_TABLE 16384

struct SkValueSet {
    SkVector members;
    uint32_t *slots; /* a member's entry + 1, or 0 */
    size_t mask;
    bool has_null;
    bool *table; /* for @least and the @span integers from it on, and then a false for all others */
    uint64_t least, span;
};

SK_INLINE uint64_t hash_entry(SkLayout layout, const SkVector *vector, size_t entry) {
    if (layout == SK_LAYOUT_I64)
        return sk_hash_words((uint64_t)vector->i64[entry], 0);
    return layout == SK_LAYOUT_STRING ? sk_string_hash(&vector->strings[entry]) : sk_entry_hash(vector, entry);
}

SK_INLINE bool is_member(SkLayout layout, const SkVector *members, size_t member, const SkVector *vector,
                         size_t entry) {
    if (layout == SK_LAYOUT_I64)
        return members->i64[member] == vector->i64[entry];
    if (layout == SK_LAYOUT_STRING)
        return sk_string_equal(&members->strings[member], &vector->strings[entry]);
    return sk_entry_compare(members, member, vector, entry) == 0;
}

/* The slot that holds the value, or the empty one where it belongs. */
SK_INLINE uint32_t *find_slot(SkLayout layout, const SkValueSet *set, const SkVector *vector, size_t entry) {
    size_t at = hash_entry(layout, vector, entry) & set->mask;
    while (set->slots[at] != 0 && !is_member(layout, &set->members, set->slots[at] - 1, vector, entry))
        at = (at + 1) & set->mask;
    return &set->slots[at];
}

static bool make_table(SkValueSet *set, SkArena *arena, GError **error) {
    const SkVector *members = &set->members;
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < members->n_entries; i++) {
        if (!sk_entry_is_null(members, i)) {
            least = MIN(least, members->i64[i]);
            greatest = MAX(greatest, members->i64[i]);
        }
    }
    if (least > greatest || (uint64_t)greatest - (uint64_t)least >= WIDEST_TABLE)
        return true;
    set->least = (uint64_t)least;
    set->span = (uint64_t)greatest - set->least + 1;
    set->table = sk_arena_alloc0(arena, set->span + 1, sizeof *set->table, error);
    for (size_t i = 0; set->table != NULL && i < members->n_entries; i++)
        if (!sk_entry_is_null(members, i))
            set->table[members->i64[i] - least] = true;
    return set->table != NULL;
}

SkValueSet *sk_value_set_new(const SkType *type, const SkExpr *const *constants, size_t n_constants, SkArena *arena,
                             GError **error) {
    SkValueSet *set = sk_arena_alloc0(arena, 1, sizeof *set, error);
    SkPick *picks = set != NULL ? sk_arena_alloc(arena, n_constants, sizeof *picks, error) : NULL;
    if (picks == NULL)
        return NULL;
    for (size_t i = 0; i < n_constants; i++)
        picks[i] = (SkPick){constants[i]->constant, 0};
    /* Mostly empty, so that a miss seldom compares anything. */
    set->mask = ((size_t)1 << g_bit_storage(MAX(4 * n_constants, 255))) - 1;
    set->slots = sk_arena_alloc0(arena, set->mask + 1, sizeof *set->slots, error);
    if (set->slots == NULL || !sk_vector_gather(type, picks, n_constants, arena, &set->members, error))
        return NULL;
    for (size_t i = 0; i < n_constants; i++) {
        if (sk_entry_is_null(&set->members, i))
            set->has_null = true;
        else
            *find_slot(type->layout, set, &set->members, i) = (uint32_t)i + 1;
    }
    return type->layout != SK_LAYOUT_I64 || make_table(set, arena, error) ? set : NULL;
}

static void look_up_rows(const SkValueSet *set, SkVector values, size_t n_rows, bool *restrict found) {
    const bool *table = set->table;
    uint64_t least = set->least, span = set->span;
    for (size_t row = 0; row < n_rows; row++)
        found[row] = table[MIN((uint64_t)values.i64[sk_vector_entry(&values, row)] - least, span)];
}

SK_INLINE void test_rows(SkLayout layout, const SkValueSet *set, const SkVector *values, size_t n_rows, SkVector *out) {
    for (size_t row = 0; row < n_rows; row++)
        out->bools[row] =
            !sk_entry_is_null(out, row) && *find_slot(layout, set, values, sk_vector_entry(values, row)) != 0;
}

bool sk_value_set_test(const SkValueSet *set, const SkVector *values, size_t n_rows, SkArena *arena, SkVector *out,
                       GError **error) {
    if (!sk_vector_init(out, sk_type(SK_BOOLEAN), n_rows, arena, error))
        return false;
    sk_mask_clear_nulls(values, n_rows, out->validity);
    if (set->table != NULL)
        look_up_rows(set, *values, n_rows, out->bools);
    else if (values->type->layout == SK_LAYOUT_I64)
        test_rows(SK_LAYOUT_I64, set, values, n_rows, out);
    else if (values->type->layout == SK_LAYOUT_STRING)
        test_rows(SK_LAYOUT_STRING, set, values, n_rows, out);
    else
        test_rows(values->type->layout, set, values, n_rows, out);
    for (size_t row = 0; set->has_null && row < n_rows; row++)
        if (!out->bools[row])
            sk_entry_set_null(out, row);
    return true;
}
