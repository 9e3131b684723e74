/* Comparisons and tests of truth. */
#include "engine/functions/scalar/call.h"
#include "engine/types/compare.h"
#include "engine/types/decimal.h"
#include "engine/types/parse.h"

/* A comparison's variant is the set of outcomes that make it true; so is a test's. */
enum { LESS = 1, EQUAL = 2, GREATER = 4 };
enum { ON_FALSE = 1, ON_TRUE = 2, ON_NULL = 4 };

/* A batch of shorter ones is compared within a millisecond. */
#define LONG_TEXT 1024

SK_INLINE bool holds(int outcomes, int64_t a, int64_t b) {
    switch (outcomes) {
    case LESS:
        return a < b;
    case LESS | EQUAL:
        return a <= b;
    case EQUAL:
        return a == b;
    case GREATER | EQUAL:
        return a >= b;
    case GREATER:
        return a > b;
    default:
        return a != b;
    }
}

SK_INLINE bool holds_of_wide(int outcomes, SkInt128 a, SkInt128 b) {
    if (outcomes == EQUAL || outcomes == (LESS | GREATER))
        return (a == b) == (outcomes == EQUAL);
    bool is_strict = (outcomes & EQUAL) == 0;
    return ((outcomes & LESS) != 0) == is_strict ? (a < b) == is_strict : (b < a) == is_strict;
}

static int compare_row(const SkVector *a, const SkVector *b, size_t row) {
    size_t i = sk_vector_entry(a, row), j = sk_vector_entry(b, row);
    if (a->type == b->type)
        return sk_entry_compare(a, i, b, j);
    return sk_decimal_compare((SkDecimal){a->i128[i], a->type->scale}, (SkDecimal){b->i128[j], b->type->scale});
}

SK_INLINE void compare_strings(SkCall *call, int outcomes) {
    const SkVector left = call->in[0], right = call->in[1], nulls = *call->out;
    bool *restrict out = call->out->bools;
    for (size_t i = 0, n = call->n_rows; i < n; i++) {
        const SkString *a = &left.strings[sk_vector_entry(&left, i)], *b = &right.strings[sk_vector_entry(&right, i)];
        if (sk_entry_is_null(&nulls, i) || (a->length > LONG_TEXT && !sk_call_keep_going(call)))
            out[i] = false;
        else if (outcomes == EQUAL || outcomes == (LESS | GREATER))
            out[i] = sk_string_equal(a, b) == (outcomes == EQUAL);
        else
            out[i] = holds(outcomes, sk_string_compare(a, b), 0);
    }
}

SK_INLINE void compare_wide(SkCall *call, int outcomes, bool is_short) {
    const SkVector left = call->in[0], right = call->in[1];
    bool *restrict out = call->out->bools;
    for (size_t i = 0, n = call->n_rows; i < n; i++) {
        SkInt128 a = left.i128[sk_vector_entry(&left, i)], b = right.i128[sk_vector_entry(&right, i)];
        out[i] = is_short ? holds(outcomes, (int64_t)a, (int64_t)b) : holds_of_wide(outcomes, a, b);
    }
}

SK_INLINE bool compare_rows(SkCall *call, int outcomes) {
    const SkVector a = call->in[0], b = call->in[1];
    bool *restrict out = call->out->bools;
    size_t n = call->n_rows;
    if (a.type->layout == SK_LAYOUT_I64)
        for (size_t i = 0; i < n; i++)
            out[i] = holds(outcomes, a.i64[i], b.i64[i]);
    else if (a.type->layout == SK_LAYOUT_F64)
        for (size_t i = 0; i < n; i++)
            out[i] = holds(outcomes, sk_double_compare(a.f64[i], b.f64[i]), 0);
    else if (a.type == b.type && a.type->kind == SK_DECIMAL && a.type->precision <= SK_SHORT_DECIMAL_PRECISION)
        compare_wide(call, outcomes, true);
    else if (a.type == b.type && a.type->layout == SK_LAYOUT_I128)
        compare_wide(call, outcomes, false);
    else if (a.type->layout == SK_LAYOUT_STRING)
        compare_strings(call, outcomes);
    else
        for (size_t i = 0; i < n && sk_call_keep_going(call); i++)
            out[i] = !sk_entry_is_null(call->out, i) && holds(outcomes, compare_row(&a, &b, i), 0);
    return true;
}

SK_VECTORISED static bool equal(SkCall *call) { return compare_rows(call, EQUAL); }
SK_VECTORISED static bool unequal(SkCall *call) { return compare_rows(call, LESS | GREATER); }
SK_VECTORISED static bool less(SkCall *call) { return compare_rows(call, LESS); }
SK_VECTORISED static bool at_most(SkCall *call) { return compare_rows(call, LESS | EQUAL); }
SK_VECTORISED static bool greater(SkCall *call) { return compare_rows(call, GREATER); }
SK_VECTORISED static bool at_least(SkCall *call) { return compare_rows(call, GREATER | EQUAL); }

static bool same(SkCall *call) {
    for (size_t i = 0; i < call->n_rows && sk_call_keep_going(call); i++)
        call->out->bools[i] = sk_entry_compare(&call->in[0], i, &call->in[1], i) == 0;
    return true;
}

/* Constant text is read in the type that it is compared with, where that loses nothing. So a long id in quotes is not
 * rounded to a double. */
static const SkType *type_of_constant_text(SkText text, const SkType *other) {
    int64_t integer;
    if (sk_type_is_integer(other) && sk_parse_integer(other->kind, text.data, text.length, &integer) &&
        !sk_text_has_any(text, "."))
        return other;
    if (other->kind == SK_CHAR &&
        sk_text_fit(other, text.data, text.length) ==
            sk_text_fit(sk_type_sized_text(SK_CHAR, SK_MAX_CHAR_LENGTH), text.data, text.length))
        return other;
    const SkType *decimal = other->kind == SK_DECIMAL ? sk_decimal_literal_type(text.data, text.length) : NULL;
    if (decimal != NULL)
        return decimal;
    return other->kind == SK_FLOAT ? other : sk_type(SK_STRING);
}

static bool bind_comparison(SkBinding *binding) {
    const SkType **types = binding->types;
    for (size_t i = 0; i < 2; i++) {
        SkText text = sk_constant_text(binding, i);
        if (text.data != NULL && types[i]->kind == SK_STRING && binding->arguments[1 - i].constant == NULL)
            types[i] = type_of_constant_text(text, types[1 - i]);
    }
    const SkType *a = types[0], *b = types[1];
    if (!sk_bind_common(binding, 0, 1, SK_COERCE_COMPARISON))
        return false;
    /* Where no decimal type holds both sides, each keeps its own. Join keys need one type, so equality cannot. */
    if (types[0]->kind == SK_DECIMAL && binding->variant != EQUAL &&
        types[0] != sk_common_type(a, b, SK_COERCE_BRANCHES)) {
        types[0] = sk_decimal_type_of(a);
        types[1] = sk_decimal_type_of(b);
    }
    return true;
}

static bool negation(SkCall *call) {
    const uint8_t *in = call->in[0].data; /* the bytes under NULLs need not be valid booleans */
    bool *restrict out = call->out->bools;
    for (size_t i = 0, n = call->n_rows; i < n; i++)
        out[i] = in[i] == 0;
    return true;
}

static bool test(SkCall *call) {
    const SkVector in = call->in[0];
    int outcomes = call->variant;
    bool *restrict out = call->out->bools;
    bool reads_value = outcomes != ON_NULL && outcomes != (ON_FALSE | ON_TRUE);
    if (!reads_value) {
        memset(out, outcomes != ON_NULL, call->n_rows);
        for (size_t first = 0; in.validity != NULL && first < call->n_rows; first += 64)
            for (uint64_t nulls = ~in.validity[first / 64]; nulls != 0; nulls &= nulls - 1)
                if (first + (size_t)__builtin_ctzll(nulls) < call->n_rows)
                    out[first + (size_t)__builtin_ctzll(nulls)] = outcomes == ON_NULL;
        return true;
    }
    for (size_t i = 0, n = call->n_rows; i < n; i++) {
        if (sk_entry_is_null(&in, i))
            out[i] = outcomes & ON_NULL;
        else
            out[i] = outcomes & (in.bools[i] ? ON_TRUE : ON_FALSE);
    }
    return true;
}

static bool extreme(SkCall *call) {
    const SkVector *best = &call->in[0];
    for (size_t i = 1; i < call->n_in && sk_call_keep_going(call); i++)
        if (sk_entry_compare(&call->in[i], call->row, best, call->row) * call->variant > 0)
            best = &call->in[i];
    return sk_return_pick(call, best, call->row);
}

static bool field(SkCall *call) {
    for (size_t i = 1; i < call->n_in && !sk_arg_is_null(call, 0) && sk_call_keep_going(call); i++)
        if (sk_arg_type(call, i) == sk_arg_type(call, 0) &&
            sk_entry_compare(&call->in[0], call->row, &call->in[i], call->row) == 0)
            return sk_return_int(call, (int64_t)i);
    return sk_return_int(call, 0);
}

/* Hive converts nothing here: a value of another kind, even a BIGINT beside an INT, is never equal. */
static bool bind_field(SkBinding *binding) {
    const SkType **types = binding->types, *common = types[0];
    for (size_t i = 1; i < binding->count; i++)
        if (types[i]->kind == common->kind)
            common = sk_common_type(common, types[i], SK_COERCE_COMPARISON);
    for (size_t i = 0; i < binding->count; i++)
        if (types[i]->kind == common->kind)
            types[i] = common;
    return true;
}

/* The result must hold any of the arguments, so decimals give up places rather than whole digits, as in Hive. */
static bool bind_extreme(SkBinding *binding) {
    bool all_numbers = true;
    for (size_t i = 0; i < binding->count; i++)
        all_numbers &= sk_type_is_number(binding->types[i]) || binding->types[i]->kind == SK_VOID;
    bool met = sk_bind_common(binding, 0, 1, all_numbers ? SK_COERCE_BRANCHES : SK_COERCE_COMPARISON);
    binding->result = binding->types[0];
    return met;
}

#define COMPARISON(outcomes, kernel)                                                                                   \
    "any any -> boolean", .flags = SK_READS_CODES, .variant = (outcomes), .vector = (kernel), .bind = bind_comparison
#define TEST(type, outcomes) type " -> boolean", .flags = SK_SEES_NULLS, .variant = (outcomes), .vector = test

const SkScalarDef sk_comparison_functions[] = {
    {SK_SCALAR("= ==", "a = b", "Whether a equals b."), COMPARISON(EQUAL, equal)},
    {SK_SCALAR("<> !=", "a <> b", "Whether a differs from b."), COMPARISON(LESS | GREATER, unequal)},
    {SK_SCALAR("<", "a < b", "Whether a is less than b."), COMPARISON(LESS, less)},
    {SK_SCALAR("<=", "a <= b", "Whether a is at most b."), COMPARISON(LESS | EQUAL, at_most)},
    {SK_SCALAR(">", "a > b", "Whether a is greater than b."), COMPARISON(GREATER, greater)},
    {SK_SCALAR(">=", "a >= b", "Whether a is at least b."), COMPARISON(GREATER | EQUAL, at_least)},
    {SK_SCALAR("<=> is_not_distinct_from", "a <=> b", "Whether a equals b or both are NULL; never NULL."),
     "any any -> boolean", .flags = SK_SEES_NULLS, .variant = EQUAL, .vector = same, .bind = bind_comparison},
    {SK_SCALAR("not !", "not a", "Logical negation."), "boolean -> boolean", .vector = negation},
    {SK_SCALAR("isnull", "isnull(x)", "Whether x is NULL."), TEST("any", ON_NULL), .bind = sk_bind_shallow},
    {SK_SCALAR("isnotnull", "isnotnull(x)", "Whether x is not NULL."), TEST("any", ON_FALSE | ON_TRUE),
     .bind = sk_bind_shallow},
    {SK_SCALAR("istrue", "x is true", "Whether x is true; never NULL."), TEST("boolean", ON_TRUE)},
    {SK_SCALAR("isnottrue", "x is not true", "Whether x is false or NULL."), TEST("boolean", ON_FALSE | ON_NULL)},
    {SK_SCALAR("isfalse", "x is false", "Whether x is false; never NULL."), TEST("boolean", ON_FALSE)},
    {SK_SCALAR("isnotfalse", "x is not false", "Whether x is true or NULL."), TEST("boolean", ON_TRUE | ON_NULL)},
    {SK_SCALAR("greatest", "greatest(a, b, ...)", "The largest argument; NULL if any is NULL."),
     "primitive primitive primitive*", extreme, SK_PICKS, 1, .bind = bind_extreme},
    {SK_SCALAR("least", "least(a, b, ...)", "The smallest argument; NULL if any is NULL."),
     "primitive primitive primitive*", extreme, SK_PICKS, -1, .bind = bind_extreme},
    {SK_SCALAR("field", "field(x, a, ...)",
               "The place of x among the other arguments that have its type, from 1; else 0."),
     "primitive primitive primitive* -> int", field, SK_SEES_NULLS, .bind = bind_field},
    {SK_END},
};
