/* Operators on numbers. Integers wrap, as Java's do, and division by zero is NULL. */
#include "engine/functions/scalar/call.h"
#include "engine/functions/scalar/date/interval.h"
#include "engine/types/decimal.h"
#include "engine/types/parse.h"
#include <math.h>

/* Operators are their symbols, but for these. */
enum { DIV = 'd', PMOD = 'p', SHIFT_LEFT = '<', SHIFT_RIGHT = '>', SHIFT_UNSIGNED = 'u' };

SK_INLINE int64_t integer_result(int op, SkKind kind, int64_t a, int64_t b) {
    unsigned shift = (unsigned)b & (kind == SK_BIGINT ? 63 : 31);
    switch (op) {
    case '+':
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case '-':
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case '*':
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case '&':
        return a & b;
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case SHIFT_LEFT:
        return (int64_t)((uint64_t)a << shift);
    case SHIFT_RIGHT:
        return a >> shift;
    case SHIFT_UNSIGNED:
        return (int64_t)((kind == SK_BIGINT ? (uint64_t)a : (uint32_t)a) >> shift);
    case DIV:
        return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
    default: {
        int64_t rest = b == -1 ? 0 : a % b;
        return op == PMOD && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    }
}

static void wrap_integers(SkVector *out, size_t n_rows) {
    SkKind kind = out->type->kind;
    int64_t *values = out->i64;
    for (size_t i = 0; kind != SK_BIGINT && i < n_rows; i++)
        values[i] = sk_integer_wrap(kind, values[i]);
}

SK_INLINE void integer_rows(SkCall *call, int op) {
    const int64_t *a = call->in[0].i64, *b = call->in[1].i64;
    int64_t *restrict out = call->out->i64;
    SkKind kind = call->out->type->kind;
    for (size_t i = 0, n = call->n_rows; i < n; i++) {
        if ((op == '%' || op == DIV || op == PMOD) && b[i] == 0)
            sk_entry_set_null(call->out, i);
        else
            out[i] = integer_result(op, kind, a[i], b[i]);
    }
    wrap_integers(call->out, call->n_rows);
}

SK_INLINE double floating_result(int op, double a, double b) {
    switch (op) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    default:
        return op == PMOD ? fmod(fmod(a, b) + b, b) : fmod(a, b);
    }
}

SK_INLINE void floating_rows(SkCall *call, int op) {
    const double *a = call->in[0].f64, *b = call->in[1].f64;
    double *restrict out = call->out->f64;
    size_t n = call->n_rows;
    for (size_t i = 0; i < n; i++)
        out[i] = floating_result(op, a[i], b[i]);
    for (size_t i = 0; op != '+' && op != '-' && op != '*' && i < n; i++)
        if (b[i] == 0)
            sk_entry_set_null(call->out, i);
    if (call->out->type->kind == SK_FLOAT)
        for (size_t i = 0; i < n; i++)
            out[i] = (float)out[i];
}

static bool decimal_result(int op, SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out) {
    switch (op) {
    case '+':
        return sk_decimal_add(a, b, to, out);
    case '-':
        return sk_decimal_add(a, (SkDecimal){-b.unscaled, b.scale}, to, out);
    case '*':
        return sk_decimal_multiply(a, b, to, out);
    case '/':
        return sk_decimal_divide(a, b, to, out);
    default:
        if (!sk_decimal_remainder(a, b, to, out))
            return false;
        return op != PMOD || *out == 0 || (*out < 0) == (b.unscaled < 0) ||
               sk_decimal_add((SkDecimal){*out, to->scale}, b, to, out);
    }
}

static bool is_short(const SkVector *decimals) { return decimals->type->precision <= SK_SHORT_DECIMAL_PRECISION; }

/* Where nothing is rounded, values of 64 bits need one widening multiplication each and cannot overflow. With @checks,
 * gives whether all of them, NULLs' slots included, were that short. */
SK_INLINE bool short_decimal_rows(SkCall *call, int op, int64_t a_factor, int64_t b_factor, bool checks) {
    const SkVector left = call->in[0], right = call->in[1];
    SkInt128 *restrict out = call->out->i128;
    int64_t excess = 0;
    for (size_t i = 0, n = call->n_rows; i < n; i++) {
        SkInt128 a = left.i128[sk_vector_entry(&left, i)], b = right.i128[sk_vector_entry(&right, i)];
        int64_t x = (int64_t)a, y = (int64_t)b;
        out[i] = op == '*' ? (SkInt128)x * y : (SkInt128)x * a_factor + (SkInt128)y * b_factor;
        if (checks)
            excess |= ((int64_t)(a >> 64) ^ x >> 63) | ((int64_t)(b >> 64) ^ y >> 63);
    }
    return excess == 0;
}

/* Of one scale, and with a digit to spare. */
SK_INLINE void add_aligned_decimals(SkCall *call, int op) {
    const SkVector left = call->in[0], right = call->in[1];
    SkInt128 *restrict out = call->out->i128;
    for (size_t i = 0, n = call->n_rows; i < n; i++) {
        SkUint128 a = (SkUint128)left.i128[sk_vector_entry(&left, i)];
        SkUint128 b = (SkUint128)right.i128[sk_vector_entry(&right, i)];
        out[i] = (SkInt128)(op == '+' ? a + b : a - b);
    }
}

SK_INLINE void decimal_rows(SkCall *call, int op) {
    const SkVector *left = &call->in[0], *right = &call->in[1];
    const SkType *to = call->out->type;
    unsigned a_scale = left->type->scale, b_scale = right->type->scale;
    bool adds = (op == '+' || op == '-') && to->scale == MAX(a_scale, b_scale);
    if (adds && a_scale == b_scale && to->precision > MAX(left->type->precision, right->type->precision)) {
        add_aligned_decimals(call, op);
        return;
    }
    adds = adds && to->scale - MIN(a_scale, b_scale) <= SK_SHORT_DECIMAL_PRECISION;
    bool exact = adds || (op == '*' && to->scale == a_scale + b_scale);
    int64_t a_factor = adds ? (int64_t)sk_powers_of_ten[to->scale - a_scale] : 1;
    int64_t b_factor = adds ? (int64_t)sk_powers_of_ten[to->scale - b_scale] * (op == '-' ? -1 : 1) : 1;
    if (exact && (is_short(left) && is_short(right) ? short_decimal_rows(call, op, a_factor, b_factor, false)
                                                    : short_decimal_rows(call, op, a_factor, b_factor, true)))
        return;
    for (size_t i = 0; i < call->n_rows; i++) {
        SkDecimal a = {left->i128[sk_vector_entry(left, i)], a_scale};
        SkDecimal b = {right->i128[sk_vector_entry(right, i)], b_scale};
        bool is_done = exact && a.unscaled == (int64_t)a.unscaled && b.unscaled == (int64_t)b.unscaled;
        if (!is_done && !sk_entry_is_null(call->out, i) && !decimal_result(op, a, b, to, &call->out->i128[i]))
            sk_entry_set_null(call->out, i);
    }
}

SK_INLINE bool number_rows(SkCall *call, int op) {
    if (call->out->type->layout == SK_LAYOUT_F64)
        floating_rows(call, op);
    else if (call->out->type->kind == SK_DECIMAL)
        decimal_rows(call, op);
    else if (op != '/')
        integer_rows(call, op);
    return true;
}

static bool add(SkCall *call) { return number_rows(call, '+'); }
static bool subtract(SkCall *call) { return number_rows(call, '-'); }
static bool multiply(SkCall *call) { return number_rows(call, '*'); }
static bool divide(SkCall *call) { return number_rows(call, '/'); }
static bool modulo(SkCall *call) { return number_rows(call, '%'); }
static bool positive_modulo(SkCall *call) { return number_rows(call, PMOD); }

static bool integer_operator(SkCall *call) {
    integer_rows(call, call->variant);
    return true;
}

/* A constant integer counts only as the digits that it has. */
static const SkType *decimal_operand(const SkBinding *binding, size_t i) {
    const int64_t *constant = sk_constant_integer(binding, i);
    return constant != NULL ? sk_type_decimal(sk_decimal_digits(*constant), 0) : sk_decimal_type_of(binding->types[i]);
}

static bool bind_numbers(SkBinding *binding) {
    const SkType **types = binding->types;
    for (size_t i = 0; i < 2; i++)
        if (binding->arguments[i].type->kind == SK_VOID && types[1 - i]->kind != SK_DECIMAL)
            types[i] = types[1 - i];
    const SkType *common = sk_common_type(types[0], types[1], SK_COERCE_BRANCHES);
    bool divides_exactly = binding->variant == '/' && sk_type_is_integer(common) &&
                           !g_str_equal(sk_settings_text(binding->query->settings, "hive.compat"), "0.12");
    if (common->kind != SK_DECIMAL && !divides_exactly) {
        binding->result = types[0] = types[1] = binding->variant == '/' ? sk_type(SK_DOUBLE) : common;
        return true;
    }
    types[0] = decimal_operand(binding, 0);
    types[1] = decimal_operand(binding, 1);
    binding->result = binding->variant == PMOD ? sk_common_type(types[0], types[1], SK_COERCE_BRANCHES)
                                               : sk_decimal_result_type((char)binding->variant, types[0], types[1]);
    return true;
}

static bool bind_shift(SkBinding *binding) {
    binding->result = sk_common_type(binding->types[0], sk_type(SK_INT), SK_COERCE_BRANCHES);
    return true;
}

/* Variants of the unary kernel. */
enum { KEEP, NEGATE, ABSOLUTE, COMPLEMENT };

static bool unary(SkCall *call) {
    const SkVector *in = call->in;
    SkVector *out = call->out;
    int op = call->variant;
    for (size_t i = 0; i < call->n_rows; i++) {
        if (in->type->layout == SK_LAYOUT_F64) {
            out->f64[i] = op == ABSOLUTE ? fabs(in->f64[i]) : in->f64[i] * (op == NEGATE ? -1 : 1);
            continue;
        }
        SkInt128 value = in->type->layout == SK_LAYOUT_I64 ? in->i64[i] : in->i128[i];
        if (op == NEGATE || op == COMPLEMENT || (op == ABSOLUTE && value < 0))
            value = (SkInt128)(~(SkUint128)value + (op != COMPLEMENT));
        if (in->type->layout == SK_LAYOUT_I64)
            out->i64[i] = (int64_t)value;
        else
            out->i128[i] = value;
    }
    if (sk_type_is_integer(out->type))
        wrap_integers(out, call->n_rows);
    return true;
}

#define NUMBERS(op, kernel)                                                                                            \
    "number number", .flags = SK_READS_CODES, .variant = (op), .vector = (kernel), .bind = bind_numbers
#define INTEGERS(op) "integer integer", .variant = (op), .vector = integer_operator, .bind = bind_numbers
#define SHIFT(op) "integer bigint", .variant = (op), .vector = integer_operator, .bind = bind_shift
#define UNARY(types, op) types, .variant = (op), .vector = unary

const SkScalarDef sk_arithmetic_functions[] = {
    {SK_SCALAR("+", "a + b", "Adds numbers, an interval to a time or an interval, or days to a date."),
     NUMBERS('+', add)},
    {SK_OVERLOAD, "interval_year_month interval_year_month -> first", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "interval_day_time interval_day_time -> first", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "timestamp interval_day_time -> timestamp", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "interval_day_time timestamp -> timestamp", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "timestamp interval_year_month -> timestamp", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "interval_year_month timestamp -> timestamp", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "date interval_year_month -> date", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "interval_year_month date -> date", sk_add_times, .variant = 1},
    {SK_OVERLOAD, "date bigint -> date", sk_add_times, SK_EXACT, .variant = 1},
    {SK_SCALAR("-", "a - b", "Subtracts numbers, times or intervals, an interval from a time, or days from a date."),
     NUMBERS('-', subtract)},
    {SK_OVERLOAD, "interval_year_month interval_year_month -> first", sk_add_times, .variant = -1},
    {SK_OVERLOAD, "interval_day_time interval_day_time -> first", sk_add_times, .variant = -1},
    {SK_OVERLOAD, "timestamp interval_day_time -> timestamp", sk_add_times, .variant = -1},
    {SK_OVERLOAD, "timestamp interval_year_month -> timestamp", sk_add_times, .variant = -1},
    {SK_OVERLOAD, "date interval_year_month -> date", sk_add_times, .variant = -1},
    {SK_OVERLOAD, "timestamp timestamp -> interval_day_time", sk_add_times, .variant = -1},
    {SK_OVERLOAD, "date bigint -> date", sk_add_times, SK_EXACT, .variant = -1},
    {SK_SCALAR("*", "a * b", "Multiplies numbers."), NUMBERS('*', multiply)},
    {SK_SCALAR("/", "a / b", "Divides, giving a double unless the operands meet as decimals. NULL when b is 0."),
     NUMBERS('/', divide)},
    {SK_SCALAR("% mod", "a % b", "The remainder, with the sign of a. NULL when b is 0."), NUMBERS('%', modulo)},
    {SK_SCALAR("pmod", "pmod(a, b)", "The remainder, with the sign of b."), NUMBERS(PMOD, positive_modulo)},
    {SK_SCALAR("div", "a div b", "Divides integers, dropping the fraction."), "bigint bigint -> bigint",
     .flags = SK_EXACT, .variant = DIV, .vector = integer_operator},
    {SK_SCALAR("&", "a & b", "Bitwise and."), INTEGERS('&')},
    {SK_SCALAR("|", "a | b", "Bitwise or."), INTEGERS('|')},
    {SK_SCALAR("^", "a ^ b", "Bitwise exclusive or."), INTEGERS('^')},
    {SK_SCALAR("~", "~a", "Bitwise not."), UNARY("integer -> first", COMPLEMENT)},
    {SK_SCALAR("shiftleft", "shiftleft(a, bits)", "Shifts an integer left."), SHIFT(SHIFT_LEFT)},
    {SK_SCALAR("shiftright", "shiftright(a, bits)", "Shifts an integer right, keeping its sign."), SHIFT(SHIFT_RIGHT)},
    {SK_SCALAR("shiftrightunsigned", "shiftrightunsigned(a, bits)", "Shifts an integer right, filling with zeros."),
     SHIFT(SHIFT_UNSIGNED)},
    {SK_SCALAR("negative", "negative(a)", "The same as -a."), UNARY("number -> first", NEGATE)},
    {SK_OVERLOAD, UNARY("interval_year_month -> first", NEGATE)},
    {SK_OVERLOAD, UNARY("interval_day_time -> first", NEGATE)},
    {SK_SCALAR("positive", "positive(a)", "The same as +a."), UNARY("number -> first", KEEP)},
    {SK_OVERLOAD, UNARY("interval_year_month -> first", KEEP)},
    {SK_OVERLOAD, UNARY("interval_day_time -> first", KEEP)},
    {SK_SCALAR("abs", "abs(a)", "The absolute value."), UNARY("int -> int", ABSOLUTE)},
    {SK_OVERLOAD, UNARY("bigint -> bigint", ABSOLUTE)},
    {SK_OVERLOAD, UNARY("decimal -> first", ABSOLUTE)},
    {SK_OVERLOAD, UNARY("double -> double", ABSOLUTE)},
    {SK_END},
};
