#pragma once
/* A value of any type, or a row of values, as a string that is equal exactly when the values are. A string stands for
 * itself, and anything else for its packed form. */
#include "engine/types/vector.h"

/* No real string has bytes beyond its length. */
#define SK_NULL_VALUE_KEY ((SkString){.head = UINT64_C(1) << 32, .tail = 0})

static inline bool sk_value_key_is_null(const SkString *value_key) { return value_key->head == SK_NULL_VALUE_KEY.head; }

/* One for each row; the NULL value key where any column is NULL. They last as long as @columns and @arena. */
const SkString *sk_value_keys_of(const SkVector *columns, size_t n_columns, size_t n_rows, SkArena *arena,
                                 GError **error);
/* The values that single-column @value_keys stand for, as a flat vector that borrows them. */
bool sk_value_keys_to_vector(const SkType *type, SkString *value_keys, size_t count, SkArena *arena, SkVector *out,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* The unscaled decimal that one stands for. */
SkInt128 sk_value_key_number(const SkString *value_key);

/* Numbers value keys from 0 in order of arrival, and keeps copies. Start from {.account = account}. */
typedef struct {
    SkAccount *account;
    SkString *value_keys;
    size_t count, capacity;
    uint32_t *slots; /* a number + 1 */
    size_t n_slots;
    SkArena *bytes;
} SkInterner;

/* Makes room for @extra more. */
bool sk_interner_reserve(SkInterner *interner, size_t extra, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Forgets them all, and keeps its memory. */
void sk_interner_reset(SkInterner *interner);
void sk_interner_clear(SkInterner *interner);

/* There must be room. @hash is sk_string_hash(). */
G_GNUC_WARN_UNUSED_RESULT static inline bool sk_intern(SkInterner *interner, const SkString *value_key, uint64_t hash,
                                                       uint32_t *number, GError **error) {
    size_t mask = interner->n_slots - 1, slot = hash & mask;
    for (; interner->slots[slot] != 0; slot = (slot + 1) & mask) {
        *number = interner->slots[slot] - 1;
        if (sk_string_equal(&interner->value_keys[*number], value_key))
            return true;
    }
    SkString *copy = &interner->value_keys[interner->count];
    *copy = *value_key;
    if (value_key->length > SK_STRING_INLINE &&
        !sk_string_copy(value_key->pointer, value_key->length, interner->bytes, copy, error))
        return false;
    *number = (uint32_t)interner->count++;
    interner->slots[slot] = *number + 1;
    return true;
}
