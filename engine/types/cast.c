#include "engine/types/cast.h"
#include "engine/types/datetime.h"
#include "engine/types/parse.h"
#include "engine/types/print.h"
#include "engine/types/scanner.h"
#include <float.h>
#include <math.h>

typedef struct {
    const SkQuery *query;
    const SkVector *in;
    SkVector *out;
} Cast;

int64_t sk_double_to_integer(double value, SkKind kind) {
    int64_t most = kind == SK_BIGINT ? INT64_MAX : INT32_MAX;
    if (isnan(value))
        return 0;
    if (value >= (double)most || value <= (double)(-most - 1))
        return sk_integer_wrap(kind, value > 0 ? most : -most - 1);
    return sk_integer_wrap(kind, (int64_t)value);
}

static bool store_seconds(SkDecimal seconds, SkInt128 *timestamp) {
    return sk_decimal_rescale(seconds, sk_type_decimal(SK_MAX_DECIMAL_PRECISION, 9), timestamp) &&
           sk_timestamp_in_range(*timestamp);
}

SK_INLINE bool store_integer(int64_t value, SkVector *out, size_t i) {
    const SkType *to = out->type;
    switch (to->kind) {
    case SK_BOOLEAN:
        out->bools[i] = value != 0;
        return true;
    case SK_FLOAT:
        out->f64[i] = (float)value;
        return true;
    case SK_DOUBLE:
        out->f64[i] = (double)value;
        return true;
    case SK_DECIMAL:
        return !__builtin_mul_overflow((SkInt128)value, sk_powers_of_ten[to->scale], &out->i128[i]) &&
               sk_decimal_fits(out->i128[i], to->precision);
    case SK_TIMESTAMP: /* milliseconds, unlike the other numbers */
        return store_seconds((SkDecimal){value, 3}, &out->i128[i]);
    default:
        out->i64[i] = sk_integer_wrap(to->kind, value);
        return true;
    }
}

static bool store_decimal(SkDecimal value, SkVector *out, size_t i) {
    const SkType *to = out->type;
    switch (to->kind) {
    case SK_BOOLEAN:
        out->bools[i] = value.unscaled != 0;
        return true;
    case SK_FLOAT:
        out->f64[i] = (float)sk_decimal_to_double(value);
        return true;
    case SK_DOUBLE:
        out->f64[i] = sk_decimal_to_double(value);
        return true;
    case SK_DECIMAL:
        return sk_decimal_rescale(value, to, &out->i128[i]);
    case SK_TIMESTAMP:
        return store_seconds(value, &out->i128[i]);
    default:
        value.unscaled /= sk_powers_of_ten[value.scale];
        out->i64[i] = sk_integer_wrap(to->kind, (int64_t)value.unscaled);
        return out->i64[i] == value.unscaled;
    }
}

SK_INLINE bool from_boolean(const Cast *cast, size_t i) { return store_integer(cast->in->bools[i], cast->out, i); }
SK_INLINE bool from_integer(const Cast *cast, size_t i) { return store_integer(cast->in->i64[i], cast->out, i); }

SK_INLINE bool from_decimal(const Cast *cast, size_t i) {
    return store_decimal((SkDecimal){cast->in->i128[i], cast->in->type->scale}, cast->out, i);
}

SK_INLINE bool from_floating(const Cast *cast, size_t i) {
    SkVector *out = cast->out;
    double value = cast->in->f64[i];
    char text[SK_PRINT_ROOM];
    switch (out->type->kind) {
    case SK_BOOLEAN:
        out->bools[i] = value != 0;
        return true;
    case SK_FLOAT:
        out->f64[i] = (float)value;
        return true;
    case SK_DECIMAL: /* by way of the shortest text, so that 0.1 stays 0.1 */
        return sk_parse_decimal(text, (size_t)(sk_print_fixed(text, cast->in, i) - text), out->type, &out->i128[i]);
    case SK_TIMESTAMP:
        return sk_parse_decimal(text, (size_t)(sk_print_double(text, value) - text),
                                sk_type_decimal(SK_MAX_DECIMAL_PRECISION, 9), &out->i128[i]) &&
               sk_timestamp_in_range(out->i128[i]);
    default:
        out->i64[i] = sk_double_to_integer(value, out->type->kind);
        return true;
    }
}

SK_INLINE bool from_date(const Cast *cast, size_t i) {
    if (cast->out->type->kind != SK_TIMESTAMP)
        return false;
    cast->out->i128[i] = sk_timestamp_of_date(cast->in->i64[i]);
    return true;
}

SK_INLINE bool from_timestamp(const Cast *cast, size_t i) {
    if (cast->out->type->kind == SK_DATE) {
        cast->out->i64[i] = sk_timestamp_split(cast->in->i128[i]).days;
        return true;
    }
    /* Hive counts a DECIMAL from the time as if in UTC, and the other numbers from the time in the session's zone. */
    SkInt128 instant = cast->in->i128[i];
    if (cast->out->type->kind != SK_DECIMAL)
        instant = sk_timestamp_to_utc(instant, cast->query->zone);
    if (sk_type_is_integer(cast->out->type))
        return store_decimal((SkDecimal){sk_timestamp_seconds(instant), 0}, cast->out, i);
    return store_decimal((SkDecimal){instant, 9}, cast->out, i);
}

static bool text_is_true(const char *text, size_t length) {
    static const char *const false_words[] = {"", "0", "no", "off", "false"};
    for (size_t i = 0; i < G_N_ELEMENTS(false_words); i++) {
        SkScanner scanner = {text, text + length};
        if (sk_take_word(&scanner, false_words[i]) && sk_scanner_done(&scanner))
            return false;
    }
    return true;
}

/* CAST also takes a time with no date, and a date with anything after it. */
static bool text_to_timestamp(const char *text, size_t length, SkInt128 *out) {
    int64_t days = 0, nanos = 0;
    if (sk_parse_timestamp(text, length, out))
        return true;
    if (!sk_parse_date(text, length, &days) && !sk_parse_time(text, length, &nanos))
        return false;
    *out = sk_timestamp_of_date(days) + nanos;
    return true;
}

SK_INLINE bool parse_text(const Cast *cast, size_t i) {
    const char *text = sk_string_data(&cast->in->strings[i]);
    size_t length = cast->in->strings[i].length;
    if (cast->out->type->kind == SK_TIMESTAMP)
        return text_to_timestamp(text, length, &cast->out->i128[i]);
    if (cast->out->type->kind == SK_BOOLEAN)
        cast->out->bools[i] = text_is_true(text, length);
    else
        sk_parse_entry(text, length, cast->out, i);
    return true;
}

SK_INLINE void convert_each(const Cast *cast, bool (*convert)(const Cast *, size_t)) {
    for (size_t i = 0; i < cast->out->n_entries; i++)
        if (!sk_entry_is_null(cast->in, i) && !convert(cast, i))
            sk_entry_set_null(cast->out, i);
}

/* Every entry may be a view of one long text, so this checks for a cancel. */
static bool from_text(const Cast *cast, GError **error) {
    for (size_t i = 0; i < cast->out->n_entries; i++) {
        if (!sk_query_keep_going(cast->query, error))
            return false;
        if (!sk_entry_is_null(cast->in, i) && !parse_text(cast, i))
            sk_entry_set_null(cast->out, i);
    }
    return true;
}

static bool to_text(const SkVector *in, SkVector *out, SkArena *arena, GError **error) {
    for (size_t i = 0; i < out->n_entries; i++) {
        if (sk_entry_is_null(in, i))
            continue;
        char text[SK_PRINT_ROOM];
        char *end =
            in->type->kind == SK_BOOLEAN ? stpcpy(text, in->bools[i] ? "TRUE" : "FALSE") : sk_print_fixed(text, in, i);
        if (!sk_string_copy(text, sk_text_fit(out->type, text, (size_t)(end - text)), arena, &out->strings[i], error))
            return false;
    }
    return true;
}

static bool char_to_binary(const SkVector *in, SkVector *out, SkArena *arena, GError **error) {
    for (size_t i = 0; i < out->n_entries; i++) {
        if (sk_entry_is_null(in, i))
            continue;
        const SkString *text = &in->strings[i];
        size_t padding = sk_char_padding(in->type, sk_string_data(text), text->length);
        char *bytes = sk_arena_alloc(arena, text->length + padding, 1, error);
        if (bytes == NULL)
            return false;
        memset(mempcpy(bytes, sk_string_data(text), text->length), ' ', padding);
        out->strings[i] = sk_string(bytes, text->length + padding);
    }
    return true;
}

/* Casts between numbers that no value of the type can fail, so that NULLs' slots need not be told from the others.
 * Gives whether this is one. */
static bool widen_numbers(const SkVector *in, SkVector *out) {
    const SkType *to = out->type;
    bool is_integer = sk_type_is_integer(in->type);
    if (!is_integer && in->type->kind != SK_DECIMAL)
        return false;
    const SkType *from = sk_decimal_type_of(in->type);
    /* Of a decimal, the low half. */
    const int64_t *values = in->i64 + (!is_integer && G_BYTE_ORDER == G_BIG_ENDIAN);
    size_t step = is_integer ? 1 : 2, n_entries = out->n_entries;
    if (to->kind == SK_DOUBLE && (is_integer || from->precision <= DBL_DIG)) {
        double *restrict doubles = out->f64, unit = (double)(int64_t)sk_powers_of_ten[from->scale];
        for (size_t i = 0; i < n_entries; i++)
            doubles[i] = is_integer ? (double)values[i] : (double)values[2 * i] / unit;
        return true;
    }
    if (to->kind != SK_DECIMAL || to->scale < from->scale || to->precision - to->scale < from->precision - from->scale)
        return false;
    SkInt128 *restrict decimals = out->i128, factor = sk_powers_of_ten[to->scale - from->scale];
    if ((is_integer || from->precision <= SK_SHORT_DECIMAL_PRECISION) && factor <= INT64_MAX)
        for (size_t i = 0; i < n_entries; i++)
            decimals[i] = (SkInt128)values[step * i] * (int64_t)factor;
    else
        for (size_t i = 0; i < n_entries; i++)
            decimals[i] = (SkInt128)((SkUint128)(is_integer ? values[i] : in->i128[i]) * (SkUint128)factor);
    return true;
}

static bool cast_primitive(const Cast *cast, SkArena *arena, GError **error) {
    const SkType *from = cast->in->type;
    if (from->kind == SK_CHAR && cast->out->type->kind == SK_BINARY)
        return char_to_binary(cast->in, cast->out, arena, error);
    if (from->layout == SK_LAYOUT_STRING)
        return from_text(cast, error);
    if (cast->out->type->layout == SK_LAYOUT_STRING)
        return to_text(cast->in, cast->out, arena, error);
    if (widen_numbers(cast->in, cast->out))
        return true;
    if (sk_type_is_integer(from))
        convert_each(cast, from_integer);
    else if (from->layout == SK_LAYOUT_F64)
        convert_each(cast, from_floating);
    else if (from->kind == SK_DECIMAL)
        convert_each(cast, from_decimal);
    else if (from->kind == SK_BOOLEAN)
        convert_each(cast, from_boolean);
    else if (from->kind == SK_DATE)
        convert_each(cast, from_date);
    else
        convert_each(cast, from_timestamp);
    return true;
}

/* Makes NULL the entries of @child that no entry of @parent refers to, since their values may be unset. */
static bool keep_reachable(const SkVector *parent, SkVector *child, SkArena *arena, GError **error) {
    uint64_t *reachable = sk_arena_alloc0(arena, sk_validity_words(child->n_entries) + 1, sizeof *reachable, error);
    if (reachable == NULL)
        return false;
    for (size_t i = 0; i < parent->n_entries; i++) {
        if (sk_entry_is_null(parent, i))
            continue;
        SkRange range = sk_entry_children(parent, i);
        for (size_t entry = range.offset; entry < (size_t)range.offset + range.length; entry++)
            reachable[entry / 64] |= (uint64_t)!sk_entry_is_null(child, entry) << (entry % 64);
    }
    child->validity = reachable;
    return true;
}

static bool cast_children(const SkQuery *query, const SkVector *in, SkArena *arena, SkVector *out, GError **error) {
    out->children = sk_arena_alloc(arena, in->type->n_children, sizeof(SkVector), error);
    if (out->children == NULL)
        return false;
    for (size_t i = 0; i < in->type->n_children; i++) {
        SkVector child = in->children[i];
        if (in->type->kind == SK_STRUCT)
            child.n_entries = in->n_entries;
        if ((child.type != out->type->children[i] && !keep_reachable(in, &child, arena, error)) ||
            !sk_cast(query, &child, child.n_entries, out->type->children[i], arena, &out->children[i], error))
            return false;
    }
    return true;
}

bool sk_cast_keeps_values(const SkType *from, const SkType *to) {
    if (from->kind == SK_DECIMAL && to->kind == SK_DECIMAL)
        return from->scale == to->scale && from->precision <= to->precision;
    if (from->layout == SK_LAYOUT_STRING)
        return from == to || to->kind == SK_STRING || (to->kind == SK_BINARY && from->kind != SK_CHAR);
    return from == to || (from->kind == SK_FLOAT && to->kind == SK_DOUBLE) ||
           (sk_type_is_integer(from) && sk_type_is_integer(to) && from->kind < to->kind);
}

bool sk_cast(const SkQuery *query, const SkVector *in, size_t n_entries, const SkType *to, SkArena *arena,
             SkVector *out, GError **error) {
    SkVector source = *in;
    source.codes = NULL;
    source.n_entries = n_entries;
    source.dictionary_id = 0;
    if (!sk_can_cast(source.type, to))
        return sk_fail(error, SK_ERROR_SEMANTIC, "Cannot convert %s to %s", source.type->name, to->name);
    *out = source;
    out->type = to;
    if (sk_cast_keeps_values(source.type, to))
        return true;
    if (sk_type_is_nested(source.type))
        return cast_children(query, &source, arena, out, error);
    if (!sk_vector_init(out, to, n_entries, arena, error))
        return false;
    size_t bitmap_bytes = sk_validity_words(n_entries) * sizeof(uint64_t);
    if (source.type->kind == SK_VOID) {
        memset(out->validity, 0, bitmap_bytes);
        return true;
    }
    if (source.validity != NULL)
        memcpy(out->validity, source.validity, bitmap_bytes);
    return cast_primitive(&(Cast){query, &source, out}, arena, error);
}
