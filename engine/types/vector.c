#include "engine/types/vector.h"

#include <stdatomic.h>

/* Past this many entries, reading the whole bitmap costs more than the batch's rows would. */
#define MOST_ENTRIES_SCANNED ((size_t)16 * SK_BATCH_ROWS)
#define MOST_NEIGHBOURS_TRIED 16

const uint32_t sk_constant_codes[SK_BATCH_ROWS];

uint64_t sk_new_dictionary_id(void) {
    static atomic_uint_fast64_t last;
    return ++last;
}

bool sk_vector_may_have_nulls(const SkVector *vector) {
    if (vector->validity == NULL)
        return false;
    /* The join's tables and the readers' dictionaries keep a NULL at one end. */
    if (vector->n_entries > MOST_ENTRIES_SCANNED ||
        (vector->n_entries > 0 && (sk_entry_is_null(vector, 0) || sk_entry_is_null(vector, vector->n_entries - 1))))
        return true;
    uint64_t all = UINT64_MAX;
    size_t whole_words = vector->n_entries / 64, rest = vector->n_entries % 64;
    for (size_t i = 0; i < whole_words; i++)
        all &= vector->validity[i];
    if (rest > 0)
        all &= vector->validity[whole_words] | UINT64_MAX << rest;
    return all != UINT64_MAX;
}

/* Leaves the children unset. */
static bool init_top_level(SkVector *vector, const SkType *type, size_t n_entries, SkArena *arena, GError **error) {
    *vector = (SkVector){.type = type, .n_entries = n_entries};
    if (n_entries > UINT32_MAX)
        return sk_fail(error, SK_ERROR_RESOURCE, "The arrays or maps of one batch have more than 2^32 elements");
    size_t n_words = sk_validity_words(n_entries);
    if ((vector->validity = sk_arena_alloc(arena, n_words, sizeof(uint64_t), error)) == NULL ||
        (vector->data = sk_arena_alloc(arena, n_entries, type->width, error)) == NULL)
        return false;
    memset(vector->validity, 0xff, n_words * sizeof(uint64_t));
    return type->n_children == 0 ||
           (vector->children = sk_arena_alloc(arena, type->n_children, sizeof(SkVector), error)) != NULL;
}

bool sk_vector_init(SkVector *vector, const SkType *type, size_t n_entries, SkArena *arena, GError **error) {
    if (!init_top_level(vector, type, n_entries, arena, error))
        return false;
    size_t n_child_entries = type->layout == SK_LAYOUT_STRUCT ? n_entries : 0;
    for (size_t i = 0; i < type->n_children; i++)
        if (!sk_vector_init(&vector->children[i], type->children[i], n_child_entries, arena, error))
            return false;
    return true;
}

void sk_entry_clear(SkVector *vector, size_t entry) {
    const SkType *type = vector->type;
    sk_entry_set_null(vector, entry);
    memset((char *)vector->data + entry * type->width, 0, type->width);
    for (size_t i = 0; type->layout == SK_LAYOUT_STRUCT && i < type->n_children; i++)
        sk_entry_clear(&vector->children[i], entry);
}

bool sk_vector_init_null(SkVector *vector, const SkType *type, SkArena *arena, GError **error) {
    if (!sk_vector_init(vector, type, 1, arena, error))
        return false;
    sk_entry_clear(vector, 0);
    vector->codes = sk_constant_codes;
    return true;
}

static void take_validity(const uint64_t *in, const uint32_t *entries, size_t count, uint64_t *restrict out) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t word = UINT64_MAX;
#pragma GCC unroll 4
        for (size_t i = MIN(first + 64, count); i > first; i--)
            word = word * 2 + ((in[entries[i - 1] / 64] >> entries[i - 1] % 64 & 1) != 0);
        out[first / 64] = word;
    }
}

SK_INLINE void take_values(size_t width, const char *in, const uint32_t *entries, size_t count, char *restrict out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, in + entries[i] * width, width);
}

/* Makes *@out flat, from the listed entries of @in. A list keeps its children. */
static bool take_entries(const SkVector *in, const uint32_t *entries, size_t count, SkArena *arena, SkVector *out,
                         GError **error) {
    const SkType *type = in->type;
    SkVector flat;
    if (!init_top_level(&flat, type, count, arena, error))
        return false;
    if (type->width == sizeof(bool))
        take_values(sizeof(bool), in->data, entries, count, flat.data);
    else if (type->width == sizeof(int64_t))
        take_values(sizeof(int64_t), in->data, entries, count, flat.data);
    else if (type->width == sizeof(SkString))
        take_values(sizeof(SkString), in->data, entries, count, flat.data);
    if (sk_vector_may_have_nulls(in))
        take_validity(in->validity, entries, count, flat.validity);
    for (size_t i = 0; i < type->n_children; i++) {
        if (type->layout == SK_LAYOUT_LIST)
            flat.children[i] = in->children[i];
        else if (!take_entries(&in->children[i], entries, count, arena, &flat.children[i], error))
            return false;
    }
    *out = flat;
    return true;
}

bool sk_vector_select(const SkVector *in, const uint32_t *rows, size_t n_rows, SkArena *arena, SkVector *out,
                      GError **error) {
    *out = *in;
    if (in->codes == NULL) {
        out->codes = rows;
    } else if (!sk_vector_is_constant(in)) {
        uint32_t *codes = sk_arena_alloc(arena, n_rows, sizeof *codes, error);
        if (codes == NULL)
            return false;
        take_values(sizeof *codes, (const char *)in->codes, rows, n_rows, (char *)codes);
        out->codes = codes;
    }
    return true;
}

bool sk_batch_select(const SkBatch *in, const uint32_t *rows, size_t n_rows, SkArena *arena, SkBatch *out,
                     GError **error) {
    SkVector *columns = sk_arena_alloc(arena, in->n_columns, sizeof *columns, error);
    if (columns == NULL)
        return false;
    for (size_t i = 0; i < in->n_columns; i++) {
        /* Columns that came through the same filter or join share their codes, and can go on doing so. */
        size_t back = 1, farthest = MIN(i, MOST_NEIGHBOURS_TRIED);
        while (back <= farthest && in->columns[i].codes != in->columns[i - back].codes)
            back++;
        if (back <= farthest) {
            columns[i] = in->columns[i];
            columns[i].codes = columns[i - back].codes;
        } else if (!sk_vector_select(&in->columns[i], rows, n_rows, arena, &columns[i], error)) {
            return false;
        }
    }
    *out = (SkBatch){.n_rows = n_rows, .n_columns = in->n_columns, .columns = columns, .position = in->position};
    return true;
}

bool sk_vector_flatten(const SkVector *in, size_t n_rows, SkArena *arena, SkVector *out, GError **error) {
    if (in->codes != NULL)
        return take_entries(in, in->codes, n_rows, arena, out, error);
    *out = *in;
    return true;
}

static bool pick_is_null(SkPick pick) { return pick.vector == NULL || sk_row_is_null(pick.vector, pick.row); }

/* Fills child @index of @out, whose validity and ranges are set. */
static bool gather_child(const SkPick *picks, size_t n_picks, size_t n_child_picks, size_t index, SkArena *arena,
                         SkVector *out, GError **error) {
    sk_autofree SkPick *child_picks = sk_alloc(arena->account, n_child_picks, sizeof(SkPick), error);
    if (child_picks == NULL)
        return false;
    SkPick *next = child_picks;
    for (size_t i = 0; i < n_picks; i++) {
        bool is_null = sk_entry_is_null(out, i);
        const SkVector *child = is_null ? NULL : &picks[i].vector->children[index];
        size_t entry = is_null ? 0 : sk_vector_entry(picks[i].vector, picks[i].row);
        if (out->type->layout == SK_LAYOUT_STRUCT)
            *next++ = (SkPick){child, entry};
        else
            for (size_t element = 0; element < out->ranges[i].length; element++)
                *next++ = (SkPick){child, picks[i].vector->ranges[entry].offset + element};
    }
    return sk_vector_gather(out->type->children[index], child_picks, n_child_picks, arena, &out->children[index],
                            error);
}

SK_INLINE void gather_values(size_t width, const SkPick *picks, size_t n_picks, SkVector *out) {
    for (size_t i = 0; i < n_picks; i++) {
        char *value = (char *)out->data + i * width;
        if (pick_is_null(picks[i])) {
            sk_entry_set_null(out, i);
            memset(value, 0, width);
        } else if (width > 0) {
            const SkVector *from = picks[i].vector;
            memcpy(value, (const char *)from->data + sk_vector_entry(from, picks[i].row) * width, width);
        }
    }
}

bool sk_vector_gather(const SkType *type, const SkPick *picks, size_t n_picks, SkArena *arena, SkVector *out,
                      GError **error) {
    SkVector flat;
    if (!init_top_level(&flat, type, n_picks, arena, error))
        return false;
    if (type->width == sizeof(int64_t))
        gather_values(sizeof(int64_t), picks, n_picks, &flat);
    else if (type->width == sizeof(SkString))
        gather_values(sizeof(SkString), picks, n_picks, &flat);
    else
        gather_values(type->width, picks, n_picks, &flat);

    size_t n_child_picks = n_picks;
    if (type->layout == SK_LAYOUT_LIST) {
        n_child_picks = 0;
        for (size_t i = 0; i < n_picks; i++) {
            flat.ranges[i].offset = (uint32_t)n_child_picks;
            n_child_picks += flat.ranges[i].length;
        }
    }
    for (size_t i = 0; i < type->n_children; i++)
        if (!gather_child(picks, n_picks, n_child_picks, i, arena, &flat, error))
            return false;
    *out = flat;
    return true;
}

/* @vector's arrays are its own already; this gives it the bytes of its long strings too. */
static bool own_strings(SkVector *vector, SkArena *arena, GError **error) {
    for (size_t i = 0; i < vector->type->n_children; i++)
        if (!own_strings(&vector->children[i], arena, error))
            return false;
    for (size_t i = 0; vector->type->layout == SK_LAYOUT_STRING && i < vector->n_entries; i++) {
        SkString *string = &vector->strings[i];
        if (sk_entry_is_null(vector, i))
            *string = sk_string("", 0);
        else if (string->length > SK_STRING_INLINE &&
                 !sk_string_copy(string->pointer, string->length, arena, string, error))
            return false;
    }
    return true;
}

static bool copy_arrays(const SkVector *in, size_t n_rows, SkArena *arena, SkVector *out, GError **error) {
    if (sk_type_is_nested(in->type)) {
        sk_autofree SkPick *picks = sk_alloc(arena->account, n_rows, sizeof(SkPick), error);
        if (picks == NULL)
            return false;
        for (size_t i = 0; i < n_rows; i++)
            picks[i] = (SkPick){in, i};
        return sk_vector_gather(in->type, picks, n_rows, arena, out, error);
    }
    if (in->codes != NULL)
        return take_entries(in, in->codes, n_rows, arena, out, error);
    SkVector flat;
    if (!init_top_level(&flat, in->type, n_rows, arena, error))
        return false;
    if (n_rows > 0)
        memcpy(flat.data, in->data, n_rows * in->type->width);
    if (in->validity != NULL)
        memcpy(flat.validity, in->validity, sk_validity_words(n_rows) * sizeof(uint64_t));
    *out = flat;
    return true;
}

bool sk_vector_copy(const SkVector *in, size_t n_rows, SkArena *arena, SkVector *out, GError **error) {
    return copy_arrays(in, n_rows, arena, out, error) && own_strings(out, arena, error);
}

bool sk_batch_copy(const SkBatch *in, SkArena *arena, SkBatch *out, GError **error) {
    SkVector *columns = sk_arena_alloc(arena, in->n_columns, sizeof *columns, error);
    if (columns == NULL)
        return false;
    for (size_t i = 0; i < in->n_columns; i++)
        if (!sk_vector_copy(&in->columns[i], in->n_rows, arena, &columns[i], error))
            return false;
    *out = *in;
    out->columns = columns;
    return true;
}
