#include "engine/cube/value_key.h"

#include "engine/types/compare.h"
#include "engine/types/packed.h"

#define PACKED_INTEGER_BYTES 9

/* The packed form, a tag byte of 1 and the value, without the trip through memory. */
static inline SkString integer_value_key(int64_t value) {
    return (SkString){.head = PACKED_INTEGER_BYTES | UINT64_C(1) << 32 | (uint64_t)value << 40,
                      .tail = (uint64_t)value >> 24};
}

static bool identify_by_packing(const SkVector *columns, size_t n_columns, size_t n_rows, SkArena *arena,
                                SkString *value_keys, GError **error) {
    size_t sizes[SK_BATCH_ROWS];
    char *cursors[SK_BATCH_ROWS];
    memset(sizes, 0, n_rows * sizeof *sizes);
    sk_pack_measure(columns, n_columns, n_rows, sizes);
    for (size_t row = 0; row < n_rows; row++) {
        if (sizes[row] > SK_MAX_STRING_BYTES)
            return sk_fail(error, SK_ERROR_RESOURCE, "A cube's dimension or distinct value is larger than 1 GiB");
        if ((cursors[row] = sk_arena_bytes(arena, sizes[row], error)) == NULL)
            return false;
    }
    sk_pack_write(columns, n_columns, n_rows, SK_PACK_KEY, cursors);
    for (size_t row = 0; row < n_rows; row++)
        value_keys[row] = sk_string_from_slack(cursors[row] - sizes[row], sizes[row]);
    return true;
}

static void mark_nulls(const SkVector *column, size_t n_rows, SkString *value_keys) {
    if (!sk_vector_may_have_nulls(column))
        return;
    size_t row = 0;
    for (; column->codes == NULL && row + 64 <= n_rows; row += 64)
        for (uint64_t nulls = ~column->validity[row / 64]; nulls != 0; nulls &= nulls - 1)
            value_keys[row + (size_t)__builtin_ctzll(nulls)] = SK_NULL_VALUE_KEY;
    for (; row < n_rows; row++)
        if (sk_row_is_null(column, row))
            value_keys[row] = SK_NULL_VALUE_KEY;
}

const SkString *sk_value_keys_of(const SkVector *columns, size_t n_columns, size_t n_rows, SkArena *arena,
                                 GError **error) {
    SkVector first = columns[0];
    bool one_string = n_columns == 1 && first.type->layout == SK_LAYOUT_STRING;
    if (one_string && first.codes == NULL && !sk_vector_may_have_nulls(&first))
        return first.strings;
    SkString *value_keys = sk_arena_alloc(arena, n_rows, sizeof(SkString), error);
    if (value_keys == NULL)
        return NULL;
    if (one_string) {
        for (size_t row = 0; row < n_rows; row++)
            value_keys[row] = first.strings[sk_vector_entry(&first, row)];
    } else if (n_columns == 1 && first.type->layout == SK_LAYOUT_I64) {
        for (size_t row = 0; row < n_rows; row++)
            value_keys[row] = integer_value_key(first.i64[sk_vector_entry(&first, row)]);
    } else if (!identify_by_packing(columns, n_columns, n_rows, arena, value_keys, error)) {
        return NULL;
    }
    for (size_t i = 0; i < n_columns; i++)
        mark_nulls(&columns[i], n_rows, value_keys);
    return value_keys;
}

bool sk_value_keys_to_vector(const SkType *type, SkString *value_keys, size_t count, SkArena *arena, SkVector *out,
                             GError **error) {
    if (type->layout == SK_LAYOUT_STRING) {
        *out = (SkVector){.type = type, .n_entries = count, .strings = value_keys};
        if ((out->validity = sk_arena_alloc0(arena, sk_validity_words(count), sizeof(uint64_t), error)) == NULL)
            return false;
        for (size_t i = 0; i < count; i++)
            out->validity[i / 64] |= (uint64_t)!sk_value_key_is_null(&value_keys[i]) << (i % 64);
        return true;
    }
    sk_autofree const char **cursors = sk_alloc(arena->account, count, sizeof(char *), error);
    if (cursors == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        cursors[i] = sk_value_key_is_null(&value_keys[i]) ? "" : sk_string_data(&value_keys[i]);
    return sk_pack_read(type, cursors, count, arena, out, error);
}

SkInt128 sk_value_key_number(const SkString *value_key) {
    SkInt128 decimal;
    memcpy(&decimal, sk_string_data(value_key) + 1, sizeof decimal);
    return decimal;
}

bool sk_interner_reserve(SkInterner *interner, size_t extra, GError **error) {
    size_t wanted = interner->count + extra;
    if (wanted > INT32_MAX)
        return sk_fail(error, SK_ERROR_CUBE_TOO_WIDE, "A cube's dimension has more than 2^31 values");
    if (interner->bytes == NULL)
        interner->bytes = sk_arena_new(interner->account);
    if (!sk_grow(interner->account, &interner->value_keys, &interner->capacity, wanted, sizeof(SkString), error))
        return false;
    if (wanted * 2 <= interner->n_slots)
        return true;
    size_t n_slots = (size_t)2 << g_bit_storage(wanted);
    uint32_t *slots = sk_alloc0(interner->account, n_slots, sizeof *slots, error);
    if (slots == NULL)
        return false;
    for (size_t i = 0; i < interner->count; i++) {
        size_t slot = sk_string_hash(&interner->value_keys[i]) & (n_slots - 1);
        while (slots[slot] != 0)
            slot = (slot + 1) & (n_slots - 1);
        slots[slot] = (uint32_t)i + 1;
    }
    sk_free(interner->slots);
    interner->slots = slots;
    interner->n_slots = n_slots;
    return true;
}

void sk_interner_reset(SkInterner *interner) {
    if (interner->count == 0)
        return;
    interner->count = 0;
    memset(interner->slots, 0, interner->n_slots * sizeof *interner->slots);
    sk_arena_reset(interner->bytes);
}

void sk_interner_clear(SkInterner *interner) {
    sk_free(interner->value_keys);
    sk_free(interner->slots);
    sk_arena_free(interner->bytes);
    *interner = (SkInterner){.account = interner->account};
}
