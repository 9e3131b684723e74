#include "engine/exec/ops/aggregate/direct_index.h"

#include "engine/exec/rows/numbering.h"

#define MOST_SLOTS ((size_t)1 << 21)
/* A numbered value is kept twice, here and in its groups. */
#define MOST_NUMBERED ((size_t)1 << 16)
/* So many slots need neither rows to earn them nor headroom. */
#define FREE_SLOTS 16384
#define SLOTS_EARNED_BY_A_ROW 4
/* How many of a dictionary's entries are as cheap to clear as a slot, which also has to be filled again. */
#define ENTRIES_PER_SLOT 8

typedef struct {
    size_t first, n_members; /* in the index's members */
    bool is_numbered;
    size_t radix; /* 0 at first */

    /* Of an integer. Its digit is 0 for NULL, and else its value less @base. */
    int64_t least, greatest; /* of all the batches */
    uint64_t base;
    SkVector values; /* of this batch: flat, with no bitmap unless it has NULLs */

    SkNumbering numbering;
    uint32_t *known; /* 1 + the number of each entry of the dictionary, or 0 */
    size_t n_known, known_capacity;
    uint32_t *numbers; /* the same for each row of this batch */
} Digit;

typedef struct {
    size_t column;
    uint64_t dictionary_id; /* that its digit knows */
} Member;

struct SkDirectIndex {
    SkAccount *account;
    bool has_given_up;
    size_t credit; /* in slots */
    char **slots;
    size_t n_slots, n_digits;
    Member *members;
    Digit digits[];
};

static bool is_integer(const SkVector *column) {
    return column->type->layout == SK_LAYOUT_I64 || column->type->layout == SK_LAYOUT_BOOL;
}

static bool has_lasting_dictionary(const SkVector *column) {
    return column->dictionary_id != 0 && column->codes != NULL && !sk_vector_is_constant(column);
}

static bool have_same_codes(const SkVector *a, const SkVector *b, size_t n_rows) {
    return a->codes == b->codes ||
           (a->codes != NULL && b->codes != NULL && memcmp(a->codes, b->codes, n_rows * sizeof *a->codes) == 0);
}

/* Codes that are equal by chance, in a few rows or in a run of one value, promise nothing for later batches. */
static bool share_dictionary(const SkVector *a, const SkVector *b, size_t n_rows) {
    return has_lasting_dictionary(a) && has_lasting_dictionary(b) &&
           (a->codes == b->codes ||
            (a->n_entries == b->n_entries && a->codes[0] != a->codes[n_rows - 1] && have_same_codes(a, b, n_rows)));
}

/* Whether a dictionary of integers has far fewer entries than its range has values. */
static bool is_sparse(const SkVector *column, size_t n_rows) {
    if (!has_lasting_dictionary(column) || column->type->layout != SK_LAYOUT_I64)
        return false;
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t row = 0; row < n_rows; row++) {
        if (!sk_row_is_null(column, row)) {
            least = MIN(least, column->i64[column->codes[row]]);
            greatest = MAX(greatest, column->i64[column->codes[row]]);
        }
    }
    return least < greatest && (uint64_t)greatest - (uint64_t)least > 4 * column->n_entries;
}

static bool is_member(const SkDirectIndex *index, size_t n_members, size_t column) {
    for (size_t i = 0; i < n_members; i++)
        if (index->members[i].column == column)
            return true;
    return false;
}

SkDirectIndex *sk_direct_index_new(const SkBatch *first, SkAccount *account, GError **error) {
    size_t n_columns = first->n_columns, n_members = 0;
    SkDirectIndex *index = sk_alloc0(account, 1, sizeof *index + n_columns * (sizeof(Digit) + sizeof(Member)), error);
    if (index == NULL)
        return NULL;
    index->account = account;
    index->credit = FREE_SLOTS;
    index->members = (Member *)(index->digits + n_columns);
    for (size_t i = 0; i < n_columns; i++) {
        const SkVector *column = &first->columns[i];
        if (is_member(index, n_members, i))
            continue;
        Digit *digit = &index->digits[index->n_digits++];
        *digit = (Digit){.first = n_members, .least = INT64_MAX, .greatest = INT64_MIN};
        index->members[n_members++].column = i;
        for (size_t other = i + 1; other < n_columns; other++)
            if (share_dictionary(column, &first->columns[other], first->n_rows) && !is_member(index, n_members, other))
                index->members[n_members++].column = other;
        digit->n_members = n_members - digit->first;
        digit->is_numbered = digit->n_members > 1 || !is_integer(column) || is_sparse(column, first->n_rows);
    }
    return index;
}

static void give_up(SkDirectIndex *index) {
    for (Digit *digit = index->digits; digit < index->digits + index->n_digits; digit++) {
        sk_numbering_clear(&digit->numbering);
        g_clear_pointer(&digit->known, sk_free);
    }
    g_clear_pointer(&index->slots, sk_free);
    index->has_given_up = true;
}

void sk_direct_index_free(SkDirectIndex *index) {
    give_up(index);
    sk_free(index);
}

static bool spend(SkDirectIndex *index, size_t n_slots) {
    if (n_slots > index->credit ||
        (n_slots > FREE_SLOTS && n_slots * sizeof(char *) > sk_account_headroom(index->account) / 4))
        return false;
    index->credit -= n_slots;
    return true;
}

static const SkVector *column_of(const SkDirectIndex *index, const Digit *digit, size_t member, const SkBatch *keys) {
    return &keys->columns[index->members[digit->first + member].column];
}

/* Numbered values */

/* Whether the digit's columns are one dictionary in this batch, whose entries are likely to be used again. */
static bool is_worth_numbering(const SkDirectIndex *index, const Digit *digit, const SkBatch *keys) {
    const SkVector *lead = column_of(index, digit, 0, keys);
    for (size_t i = 0; i < digit->n_members; i++) {
        const SkVector *column = column_of(index, digit, i, keys);
        if (column->codes == NULL || !have_same_codes(lead, column, keys->n_rows) ||
            !(has_lasting_dictionary(column) || sk_vector_is_constant(column) || column->n_entries <= keys->n_rows / 2))
            return false;
    }
    return true;
}

/* Makes the digit's known numbers those of this batch's dictionary, if it can afford to. */
static bool follow_dictionary(SkDirectIndex *index, Digit *digit, const SkBatch *keys, bool *follows, GError **error) {
    for (size_t i = 0; i < digit->n_members; i++) {
        uint64_t id = column_of(index, digit, i, keys)->dictionary_id;
        if (id == 0 || id != index->members[digit->first + i].dictionary_id)
            digit->n_known = 0;
        index->members[digit->first + i].dictionary_id = id;
    }
    const SkVector *lead = column_of(index, digit, 0, keys);
    size_t n_entries = sk_vector_is_constant(lead) ? 1 : lead->n_entries;
    *follows = n_entries <= digit->n_known || spend(index, (n_entries - digit->n_known) / ENTRIES_PER_SLOT);
    if (n_entries <= digit->n_known || !*follows)
        return true;
    if (!sk_grow(index->account, &digit->known, &digit->known_capacity, n_entries, sizeof *digit->known, error))
        return false;
    memset(digit->known + digit->n_known, 0, (n_entries - digit->n_known) * sizeof *digit->known);
    digit->n_known = n_entries;
    return true;
}

/* Gives whether all the rows' entries are known. */
static bool look_up_numbers(const uint32_t *known, const uint32_t *codes, size_t n_rows, uint32_t *restrict numbers) {
    uint32_t unknown = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < n_rows; row++) {
        numbers[row] = known[codes[row]];
        unknown |= numbers[row] - 1;
    }
    return unknown <= INT32_MAX;
}

static bool number_rows(SkDirectIndex *index, Digit *digit, const SkBatch *keys, SkKeys *packed, SkArena *arena,
                        GError **error) {
    const SkVector *lead = column_of(index, digit, 0, keys);
    digit->numbers = sk_arena_alloc(arena, keys->n_rows, sizeof *digit->numbers, error);
    if (digit->numbers == NULL)
        return false;
    if (look_up_numbers(digit->known, lead->codes, keys->n_rows, digit->numbers))
        return true;
    uint32_t entries[SK_BATCH_ROWS];
    size_t n_new = 0;
    for (size_t row = 0; row < keys->n_rows; row++) {
        if (digit->known[lead->codes[row]] == 0) {
            digit->known[lead->codes[row]] = UINT32_MAX;
            entries[n_new++] = lead->codes[row];
        }
    }
    SkVector *columns = sk_arena_alloc(arena, digit->n_members, sizeof *columns, error);
    if (columns == NULL)
        return false;
    for (size_t i = 0; i < digit->n_members; i++) {
        columns[i] = *column_of(index, digit, i, keys);
        columns[i].codes = entries;
    }
    if (!sk_keys_pack(packed, columns, digit->n_members, n_new, error) ||
        !sk_numbering_assign(&digit->numbering, packed, index->account, digit->numbers, error))
        return false;
    for (size_t i = 0; i < n_new; i++)
        digit->known[entries[i]] = digit->numbers[i] + 1;
    return look_up_numbers(digit->known, lead->codes, keys->n_rows, digit->numbers);
}

/* Integers */

SK_VECTORISED static void extend_range(Digit *digit, size_t n_rows) {
    const SkVector values = digit->values;
    int64_t least = digit->least, greatest = digit->greatest;
    for (size_t row = 0; row < n_rows && values.validity == NULL; row++) {
        least = MIN(least, values.i64[row]);
        greatest = MAX(greatest, values.i64[row]);
    }
    for (size_t row = 0; row < n_rows && values.validity != NULL; row++) {
        if (!sk_entry_is_null(&values, row)) {
            least = MIN(least, values.i64[row]);
            greatest = MAX(greatest, values.i64[row]);
        }
    }
    digit->least = least;
    digit->greatest = greatest;
}

static bool read_integers(Digit *digit, const SkVector *column, size_t n_rows, SkArena *arena, GError **error) {
    SkVector *values = &digit->values;
    if (!sk_vector_flatten(column, n_rows, arena, values, error))
        return false;
    if (column->type->layout == SK_LAYOUT_BOOL) {
        const uint8_t *truths = values->data;
        if ((values->i64 = sk_arena_alloc(arena, n_rows, sizeof(int64_t), error)) == NULL)
            return false;
        for (size_t row = 0; row < n_rows; row++)
            values->i64[row] = truths[row] != 0;
    }
    if (!sk_vector_may_have_nulls(values))
        values->validity = NULL;
    extend_range(digit, n_rows);
    return true;
}

/* Places */

/* Gives whether the digit had to grow to hold all its values. It then leaves room for more. */
static bool grow_digit(Digit *digit) {
    size_t radix = digit->radix;
    if (digit->is_numbered) {
        size_t count = sk_numbering_count(&digit->numbering);
        if (count > radix)
            digit->radix = count > MOST_NUMBERED ? MOST_SLOTS + 1 : count + count / 2;
        return count > radix;
    }
    if (digit->least > digit->greatest) {
        digit->radix = 1;
        return radix == 0;
    }
    uint64_t least = (uint64_t)digit->least, greatest = (uint64_t)digit->greatest;
    if (radix > 0 && greatest - least < radix && least - digit->base - 1 < radix - 1 &&
        greatest - digit->base - 1 < radix - 1)
        return false;
    size_t span = MIN(greatest - least, MOST_SLOTS) + 1, margin = radix == 0 ? span / 16 : span / 2;
    digit->base = least - margin - 1;
    digit->radix = 1 + span + 2 * margin;
    return true;
}

/* Leaves no slots if it cannot afford them. */
static bool fit_slots(SkDirectIndex *index, GError **error) {
    index->n_slots = 1;
    for (Digit *digit = index->digits; digit < index->digits + index->n_digits; digit++) {
        if (grow_digit(digit))
            g_clear_pointer(&index->slots, sk_free);
        index->n_slots = MIN(index->n_slots * digit->radix, MOST_SLOTS + 1);
    }
    if (index->n_slots > MOST_SLOTS)
        give_up(index);
    if (index->has_given_up || index->slots != NULL || !spend(index, index->n_slots))
        return true;
    index->slots = sk_alloc0(index->account, index->n_slots, sizeof(char *), error);
    return index->slots != NULL;
}

SK_VECTORISED static void append_digit(const Digit *digit, size_t n_rows, uint32_t *restrict places) {
    const SkVector values = digit->values;
    const uint32_t *numbers = digit->numbers;
    uint32_t radix = (uint32_t)digit->radix, base = (uint32_t)digit->base;
    if (digit->is_numbered)
        for (size_t row = 0; row < n_rows; row++)
            places[row] = places[row] * radix + numbers[row] - 1;
    else if (values.validity == NULL)
        for (size_t row = 0; row < n_rows; row++)
            places[row] = places[row] * radix + ((uint32_t)values.i64[row] - base);
    else
        for (size_t row = 0; row < n_rows; row++)
            places[row] = places[row] * radix + (sk_entry_is_null(&values, row) ? 0 : (uint32_t)values.i64[row] - base);
}

bool sk_direct_index_place(SkDirectIndex *index, const SkBatch *keys, SkKeys *packed, SkArena *arena, SkPlaces *places,
                           GError **error) {
    Digit *end = index->digits + index->n_digits;
    bool can_place = !index->has_given_up;
    places->slots = NULL;
    index->credit += SLOTS_EARNED_BY_A_ROW * keys->n_rows;
    for (Digit *digit = index->digits; digit < end && can_place; digit++)
        can_place = !digit->is_numbered || is_worth_numbering(index, digit, keys);
    for (Digit *digit = index->digits; digit < end && can_place; digit++)
        if (digit->is_numbered && !follow_dictionary(index, digit, keys, &can_place, error))
            return false;
    if (!can_place || (index->slots == NULL && index->n_slots > index->credit))
        return true;
    for (Digit *digit = index->digits; digit < end; digit++)
        if (!(digit->is_numbered ? number_rows(index, digit, keys, packed, arena, error)
                                 : read_integers(digit, column_of(index, digit, 0, keys), keys->n_rows, arena, error)))
            return false;
    if (!fit_slots(index, error))
        return false;
    places->slots = index->slots;
    places->n_slots = index->n_slots;
    memset(places->of_rows, 0, keys->n_rows * sizeof *places->of_rows);
    for (Digit *digit = index->digits; digit < end && index->slots != NULL; digit++)
        if (digit->radix > 1)
            append_digit(digit, keys->n_rows, places->of_rows);
    return true;
}
