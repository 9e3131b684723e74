/* Every column of a scan passes through here, and nearly all keep their kind of type. For those, one loop without
 * branches finds that all values fit; only if one does not, even in a NULL's slot, does a second look at each. The
 * other columns go on to retype.c. */
#include "engine/format/columnar/convert.h"

#include <math.h>

#include "engine/format/columnar/retype.h"
#include "engine/types/cast.h"
#include "engine/types/decimal.h"
#include "engine/types/julian.h"
#include "engine/types/parse.h"
#include "engine/types/utf8.h"

/* Far enough inside the range that no zone moves a value out of it. */
#define MOST_NANOS ((SkInt128)(INT32_MAX - 2) * SK_NANOS_PER_DAY)

/* Of a little-endian SkInt128, since GCC has no vectors of those. */
typedef int64_t __attribute__((may_alias)) Half;

typedef struct {
    SkVector *values;
    SkArena *arena;
    uint64_t *n_lost;
    GError **error;
} Column;

/* The type that the values are taken as. Under a number or text, Hive reads ticks as the stored number. */
static const SkType *source_type(const SkConversion *conversion) {
    const SkType *to = conversion->to;
    if (conversion->from->form == SK_STORED_TICKS && (sk_type_is_number(to) || sk_type_is_text(to)))
        return sk_type(SK_BIGINT);
    return conversion->from->form == SK_STORED_UUID ? sk_type(SK_BINARY) : conversion->from->type;
}

/* Whether text or bytes stay as they are, but for padding and length. */
static bool keeps_bytes(const SkConversion *conversion) {
    const SkType *from = source_type(conversion), *to = conversion->to;
    if (from->layout != SK_LAYOUT_STRING || to->layout != SK_LAYOUT_STRING)
        return false;
    return from->kind != SK_BINARY || to->kind == SK_BINARY ||
           (conversion->rules == SK_RULES_OF_PARQUET && conversion->from->form != SK_STORED_UUID);
}

static bool drops_padding(const SkConversion *conversion) {
    const SkType *claimed = conversion->from->claimed;
    return claimed != NULL && claimed->kind == SK_CHAR && conversion->to->kind != SK_BINARY;
}

static int64_t most_of(const SkType *integer) { return INT64_MAX >> (64 - (8 << (integer->kind - SK_TINYINT))); }

bool sk_can_convert(const SkConversion *conversion) {
    if (conversion->from->form >= SK_STORED_ARRAY)
        return false;
    const SkType *from = source_type(conversion), *to = conversion->to;
    if (conversion->from->form == SK_STORED_UUID)
        return to->layout == SK_LAYOUT_STRING;
    if (from->kind == SK_DATE && (sk_type_is_number(to) || to->kind == SK_BOOLEAN))
        return false; /* CAST would make every value NULL */
    return sk_can_cast(from->kind == SK_BINARY ? sk_type(SK_STRING) : from, to);
}

/* Ranges */

static bool lose(const Column *column, size_t entry) {
    SkVector *values = column->values;
    if (sk_entry_is_null(values, entry))
        return true;
    if (values->validity == NULL) {
        size_t n_words = sk_validity_words(values->n_entries);
        if ((values->validity = sk_arena_alloc(column->arena, n_words, sizeof(uint64_t), column->error)) == NULL)
            return false;
        memset(values->validity, 0xff, n_words * sizeof(uint64_t));
    }
    sk_entry_set_null(values, entry);
    ++*column->n_lost;
    return true;
}

static bool lose_outside(const Column *column, int64_t least, int64_t most) {
    for (size_t i = 0; i < column->values->n_entries; i++)
        if ((column->values->i64[i] < least || column->values->i64[i] > most) && !lose(column, i))
            return false;
    return true;
}

SK_VECTORISED static bool all_between(const int64_t *values, size_t count, int64_t least, int64_t most) {
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= (uint64_t)(values[i] < least) | (uint64_t)(values[i] > most);
    return outside == 0;
}

static bool keep_between(const Column *column, int64_t least, int64_t most) {
    return all_between(column->values->i64, column->values->n_entries, least, most) ||
           lose_outside(column, least, most);
}

SK_VECTORISED static bool all_upper_halves_inside(const SkInt128 *values, size_t count, int64_t least, int64_t most) {
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t upper = ((const Half *)values)[2 * i + 1];
        outside |= (uint64_t)(upper <= least) | (uint64_t)(upper >= most);
    }
    return outside == 0;
}

static bool keep_wide_between(const Column *column, SkInt128 least, SkInt128 most) {
    const SkInt128 *values = column->values->i128;
    if (most >> 64 > 0 &&
        all_upper_halves_inside(values, column->values->n_entries, (int64_t)(least >> 64), (int64_t)(most >> 64)))
        return true;
    SkUint128 range = (SkUint128)most - (SkUint128)least;
    for (size_t i = 0, count = column->values->n_entries; i < count; i++)
        if (G_UNLIKELY((SkUint128)values[i] - (SkUint128)least > range) && !lose(column, i))
            return false;
    return true;
}

/* Returns whether all are within @most of zero. */
SK_VECTORISED static bool multiply(const int64_t *restrict values, size_t count, int64_t factor, int64_t most,
                                   SkInt128 *restrict out) {
    uint64_t outside = 0;
    if (factor == 1) {
        for (size_t i = 0; i < count; i++) {
            outside |= (uint64_t)(values[i] < -most) | (uint64_t)(values[i] > most);
            ((Half *)out)[2 * i] = values[i];
            ((Half *)out)[2 * i + 1] = -(int64_t)(values[i] < 0);
        }
        return outside == 0;
    }
    for (size_t i = 0; i < count; i++) {
        outside |= (uint64_t)values[i] + (uint64_t)most > 2 * (uint64_t)most;
        out[i] = (SkInt128)values[i] * factor;
    }
    return outside == 0;
}

/* From 64 bits to 128, times @factor. A product further than @most from zero is lost. */
static bool widen(const Column *column, int64_t factor, SkInt128 most) {
    SkVector *values = column->values;
    SkInt128 *wide = sk_arena_alloc(column->arena, values->n_entries, sizeof *wide, column->error);
    SkInt128 limit = most / factor;
    if (wide == NULL || (!multiply(values->i64, values->n_entries, factor, (int64_t)MIN(limit, INT64_MAX), wide) &&
                         limit <= INT64_MAX && !lose_outside(column, (int64_t)-limit, (int64_t)limit)))
        return false;
    values->i128 = wide;
    return true;
}

static bool widen_unsigned(const Column *column) {
    SkVector *values = column->values;
    SkInt128 *wide = sk_arena_alloc(column->arena, values->n_entries, sizeof *wide, column->error);
    for (size_t i = 0; wide != NULL && i < values->n_entries; i++)
        wide[i] = (uint64_t)values->i64[i];
    values->i128 = wide;
    return wide != NULL;
}

/* Each of these leaves the values in range, and in the wanted type if that costs nothing more. */

static bool settle_integers(const SkConversion *conversion, const SkType *from, const Column *column) {
    const SkType *to = conversion->to;
    if (!sk_type_is_integer(to))
        return true;
    column->values->type = to;
    return to->kind >= from->kind || keep_between(column, -most_of(to) - 1, most_of(to));
}

static bool settle_decimals(const SkConversion *conversion, const SkType *from, const Column *column) {
    const SkType *to = conversion->to;
    SkStoredForm form = conversion->from->form;
    if (form == SK_STORED_UNSIGNED && sk_type_is_integer(to)) {
        column->values->type = to;
        return keep_between(column, 0, most_of(to));
    }
    unsigned most_added = form == SK_STORED_UNSCALED ? SK_SHORT_DECIMAL_PRECISION : 0;
    bool is_direct = to->kind == SK_DECIMAL && to->scale >= from->scale && to->scale - from->scale <= most_added;
    const SkType *type = is_direct ? to : sk_type_decimal(SK_MAX_DECIMAL_PRECISION, from->scale);
    SkInt128 most = sk_powers_of_ten[type->precision] - 1;
    column->values->type = type;
    if (form == SK_STORED_UNSCALED)
        return widen(column, (int64_t)sk_powers_of_ten[type->scale - from->scale], most);
    return (form != SK_STORED_UNSIGNED || widen_unsigned(column)) && keep_wide_between(column, -most, most);
}

static bool settle_timestamps(const SkConversion *conversion, const Column *column) {
    bool has_ticks = conversion->from->form == SK_STORED_TICKS;
    if (has_ticks && !widen(column, conversion->from->tick_nanos, MOST_NANOS))
        return false;
    sk_clock_from_stored(&conversion->clock, column->values);
    return has_ticks || keep_wide_between(column, sk_timestamp_of_date(INT32_MIN), sk_timestamp_of_date(INT32_MAX));
}

static void settle_text(const SkConversion *conversion, SkVector *values) {
    const SkType *type = keeps_bytes(conversion) ? conversion->to : values->type;
    bool is_padded = drops_padding(conversion), trims = is_padded || type->kind == SK_CHAR;
    size_t room = type->kind == SK_VARCHAR || type->kind == SK_CHAR ? type->precision : SIZE_MAX;
    values->type = type;
    for (size_t i = 0; (trims || room != SIZE_MAX) && i < values->n_entries; i++) {
        SkString *string = &values->strings[i];
        if ((!trims && string->length <= room) || sk_entry_is_null(values, i))
            continue;
        const char *text = sk_string_data(string);
        size_t length = string->length;
        while (trims && length > 0 && text[length - 1] == ' ')
            length--;
        if (length > room)
            length = sk_text_fit(type, text, length);
        if (length != string->length)
            *string = sk_string(text, length);
    }
}

static bool settle(const SkConversion *conversion, const Column *column) {
    const SkType *from = column->values->type = source_type(conversion);
    switch (from->kind) {
    case SK_TINYINT ... SK_BIGINT:
        return settle_integers(conversion, from, column);
    case SK_DECIMAL:
        return settle_decimals(conversion, from, column);
    case SK_DATE:
        sk_clock_from_stored(&conversion->clock, column->values);
        return keep_between(column, INT32_MIN, INT32_MAX);
    case SK_TIMESTAMP:
        return settle_timestamps(conversion, column);
    case SK_STRING ... SK_BINARY:
        settle_text(conversion, column->values);
        return true;
    default:
        return true;
    }
}

bool sk_convert(const SkConversion *conversion, SkVector *values, SkArena *arena, uint64_t *n_lost, GError **error) {
    if (!settle(conversion, &(Column){values, arena, n_lost, error}))
        return false;
    if (values->type == conversion->to)
        return true;
    SkVector before = *values;
    if (!sk_retype(conversion, values, arena, error))
        return false;
    for (size_t i = 0; before.type->kind != SK_VOID && values->validity != before.validity && i < before.n_entries; i++)
        *n_lost += sk_entry_is_null(values, i) && !sk_entry_is_null(&before, i);
    return true;
}

/* Bounds */

/* True promises that a greater value never converts to a lesser one, the clock aside. */
static bool keeps_order(const SkConversion *conversion) {
    const SkType *from = source_type(conversion), *to = conversion->to;
    if (from->kind == SK_DATE || from->kind == SK_TIMESTAMP)
        return to->kind == SK_DATE || to->kind == SK_TIMESTAMP;
    if (sk_type_is_number(from) || from->kind == SK_BOOLEAN)
        return sk_type_is_number(to) || to->kind == SK_TIMESTAMP || to == from;
    return false;
}

/* Cutting and trimming only lower a text, so the greatest stands. The least is cut where any text above it may be. */
static void bound_text(const SkConversion *conversion, SkVector *bounds) {
    const SkType *to = bounds->type = conversion->to;
    if (sk_entry_is_null(bounds, 0))
        return;
    const char *text = sk_string_data(&bounds->strings[0]);
    size_t length = bounds->strings[0].length;
    if (to->kind == SK_VARCHAR || to->kind == SK_CHAR)
        length = MIN(length, sk_utf8_skip(text, length, to->precision - 1) + 1);
    if (to->kind == SK_CHAR || drops_padding(conversion))
        for (size_t i = 0; i < length; i++)
            length = (unsigned char)text[i] <= ' ' ? i : length;
    bounds->strings[0] = sk_string(text, length);
}

static bool bound_timestamps(const SkConversion *conversion, const Column *column) {
    SkVector *bounds = column->values;
    SkConversion unshifted = *conversion;
    unshifted.clock = (SkFileClock){0};
    if (!settle(&unshifted, column))
        return false;
    for (size_t i = 0; i < bounds->n_entries; i++)
        if (!sk_entry_is_null(bounds, i))
            bounds->i128[i] = sk_clock_bound(&conversion->clock, bounds->i128[i], i == 1);
    return keep_wide_between(column, -MOST_NANOS, MOST_NANOS) &&
           (bounds->type == conversion->to || sk_retype(conversion, bounds, column->arena, column->error));
}

bool sk_convert_bounds(const SkConversion *conversion, SkVector *bounds, SkArena *arena, GError **error) {
    uint64_t n_lost = 0;
    if (keeps_bytes(conversion)) {
        bound_text(conversion, bounds);
        return true;
    }
    if (keeps_order(conversion))
        return source_type(conversion)->kind == SK_TIMESTAMP
                   ? bound_timestamps(conversion, &(Column){bounds, arena, &n_lost, error})
                   : sk_convert(conversion, bounds, arena, &n_lost, error);
    if (!sk_vector_init(bounds, conversion->to, 2, arena, error))
        return false;
    sk_entry_clear(bounds, 0);
    sk_entry_clear(bounds, 1);
    return true;
}

bool sk_conversion_is_total(const SkConversion *conversion) {
    const SkType *from = source_type(conversion), *to = conversion->to;
    if (from->kind == SK_TIMESTAMP)
        return to == from && conversion->from->form == SK_STORED_TICKS &&
               MOST_NANOS / conversion->from->tick_nanos > INT64_MAX;
    if (from->kind == SK_DATE) /* Parquet has only 32 bits for one */
        return to == from && conversion->rules == SK_RULES_OF_PARQUET;
    if (sk_type_is_integer(from) && to->layout == SK_LAYOUT_F64)
        return true;
    return keeps_bytes(conversion) ||
           (from->kind != SK_DECIMAL && from->layout != SK_LAYOUT_STRING && sk_cast_keeps_values(from, to));
}

/* Back */

/* The digits of an integer or DECIMAL constant at the scale of @from, if they hold it exactly. */
static bool number_back(const SkStoredField *field, const SkType *from, const SkVector *constant,
                        SkStoredValue *stored) {
    const SkType *to = constant->type;
    unsigned from_scale = from->kind == SK_DECIMAL ? from->scale : 0, to_scale = to->kind == SK_DECIMAL ? to->scale : 0;
    SkInt128 digits = to->kind == SK_DECIMAL ? constant->i128[0] : constant->i64[0];
    if (to_scale < from_scale || digits % sk_powers_of_ten[to_scale - from_scale] != 0)
        return false;
    digits /= sk_powers_of_ten[to_scale - from_scale];
    if (from->kind == SK_DECIMAL && field->form == SK_STORED_PLAIN) {
        stored->i128 = digits;
        return true;
    }
    stored->i64 = (int64_t)digits;
    if (field->form == SK_STORED_UNSIGNED)
        return digits >= 0 && digits <= UINT64_MAX;
    return digits == sk_integer_wrap(from->kind == SK_DECIMAL ? SK_BIGINT : from->kind, stored->i64);
}

static bool text_back(const SkConversion *conversion, const SkString *text, SkStoredValue *stored) {
    const SkType *to = conversion->to;
    stored->string = *text;
    if (to->kind == SK_VARCHAR) /* a full one may have been cut */
        return sk_utf8_skip(sk_string_data(text), text->length, to->precision - 1) == text->length &&
               !drops_padding(conversion);
    return to->kind != SK_CHAR && !drops_padding(conversion);
}

/* 29 February and 1 March of the old calendar can both be 1 March. */
static bool date_back(const SkFileClock *clock, int64_t days, SkStoredValue *stored) {
    stored->i64 = clock->has_julian_dates ? sk_date_to_julian(days) : days;
    return !clock->has_julian_dates ||
           (sk_date_from_julian(stored->i64) == days && sk_date_from_julian(stored->i64 - 1) != days);
}

static bool is_exact(const SkType *type) { return sk_type_is_integer(type) || type->kind == SK_DECIMAL; }

bool sk_convert_back(const SkConversion *conversion, const SkVector *constant, SkStoredValue *stored) {
    const SkType *from = source_type(conversion), *to = conversion->to;
    if (sk_entry_is_null(constant, 0))
        return false;
    if (keeps_bytes(conversion))
        return text_back(conversion, &constant->strings[0], stored);
    if (is_exact(from) && is_exact(to))
        return number_back(conversion->from, from, constant, stored);
    if (from->kind == SK_DATE && to == from)
        return date_back(&conversion->clock, constant->i64[0], stored);
    if (from->layout == SK_LAYOUT_F64 && sk_cast_keeps_values(from, to)) { /* zero and NaN each have several forms */
        stored->f64 = constant->f64[0];
        return stored->f64 != 0 && !isnan(stored->f64) &&
               (from->kind == SK_DOUBLE || (float)stored->f64 == stored->f64);
    }
    if (conversion->from->form != SK_STORED_TICKS || to->kind != SK_TIMESTAMP ||
        !sk_clock_keeps(&conversion->clock, SK_TIMESTAMP, constant->i128[0] - 2 * SK_NANOS_PER_DAY, constant->i128[0]))
        return false; /* the days are for a legacy time that is shown as a later one */
    stored->i64 = (int64_t)(constant->i128[0] / conversion->from->tick_nanos);
    return (SkInt128)stored->i64 * conversion->from->tick_nanos == constant->i128[0];
}
