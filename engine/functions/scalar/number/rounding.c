/* Numbers rounded to some places, or to whole ones. */
#include "engine/functions/scalar/number/rounding.h"
#include "engine/types/parse.h"
#include "engine/types/print.h"
#include "engine/types/shortest.h"
#include <math.h>

/* More places than any number has. */
#define MOST_PLACES 400

SkInt128 sk_round_off(SkInt128 value, int64_t dropped, SkRounding rounding) {
    if (dropped > SK_MAX_DECIMAL_PRECISION)
        return 0;
    SkInt128 unit = sk_powers_of_ten[dropped];
    bool is_short = value == (int64_t)value && dropped <= SK_SHORT_DECIMAL_PRECISION;
    SkInt128 kept = is_short ? (int64_t)value / (int64_t)unit : value / unit, rest = value - kept * unit;
    int sign = (rest > 0) - (rest < 0);
    SkInt128 past_half = rest * sign - unit / 2;
    switch (rounding) {
    case SK_HALF_UP:
        return kept + (past_half >= 0 ? sign : 0);
    case SK_HALF_EVEN:
        return kept + (past_half > 0 || (past_half == 0 && kept % 2 != 0) ? sign : 0);
    case SK_FLOOR:
        return kept - (sign < 0);
    case SK_CEILING:
        return kept + (sign > 0);
    default:
        return kept;
    }
}

double sk_round_double(double value, int64_t places, SkRounding rounding) {
    if (!isfinite(value) || value == 0)
        return value + 0.0;
    SkShortest number = sk_shortest(fabs(value), false);
    if (-number.exponent <= places)
        return value;
    int64_t digits = (int64_t)sk_round_off(number.digits, -number.exponent - places, rounding);
    char text[2 * SK_PRINT_ROOM];
    char *end = sk_print_int64(stpcpy(sk_print_int64(text, value < 0 ? -digits : digits), "e"), -places);
    sk_parse_double(text, (size_t)(end - text), &value);
    return value + 0.0;
}

static bool round_exact(SkCall *call, SkDecimal value, int64_t places) {
    const SkType *to = call->out->type;
    if (places < value.scale)
        value =
            (SkDecimal){sk_round_off(value.unscaled, value.scale - places, call->variant), (unsigned)MAX(places, 0)};
    if (places < 0 && value.unscaled != 0)
        value.unscaled *= sk_powers_of_ten[-places];
    if (to->kind != SK_DECIMAL)
        return sk_return_int(call, sk_integer_wrap(to->kind, (int64_t)value.unscaled));
    return sk_decimal_rescale(value, to, &call->out->i128[call->row]) || sk_return_null(call);
}

bool sk_round_row(SkCall *call) {
    const SkType *type = sk_arg_type(call, 0);
    int64_t places = sk_arg_int_or(call, 1, 0);
    places = CLAMP(places, -MOST_PLACES, MOST_PLACES);
    if (type->layout != SK_LAYOUT_F64)
        return round_exact(
            call, (SkDecimal){type->kind == SK_DECIMAL ? sk_arg_wide(call, 0) : sk_arg_int(call, 0), type->scale},
            places);
    double value = sk_round_double(sk_arg_double(call, 0), places, call->variant);
    return sk_return_double(call, type->kind == SK_FLOAT ? (float)value : value);
}

/* As the kernel will see them, after their cast. A NULL leaves *@places as it is. */
static bool read_constant_places(SkBinding *binding, int64_t *places) {
    const SkVector *constant = binding->arguments[1].constant;
    SkVector cast;
    if (constant == NULL)
        return sk_bind_refuse(binding, "for a decimal, the number of places must be constant");
    if (!sk_cast(binding->query, constant, 1, binding->types[1], binding->query->constants, &cast, binding->error))
        return false;
    if (!sk_entry_is_null(&cast, 0))
        *places = cast.i64[0];
    return true;
}

bool sk_bind_round(SkBinding *binding) {
    const SkType *type = binding->result = binding->types[0];
    if (type->kind != SK_DECIMAL)
        return true;
    int64_t places = 0;
    if (binding->count > 1 && !read_constant_places(binding, &places))
        return false;
    unsigned whole = type->precision - type->scale + (places < type->scale && binding->variant != SK_TOWARDS_ZERO);
    unsigned scale = (unsigned)CLAMP(places, 0, SK_MAX_DECIMAL_PRECISION);
    binding->result = sk_type_decimal(CLAMP(whole + scale, 1, SK_MAX_DECIMAL_PRECISION), scale);
    return true;
}

static bool to_whole(SkCall *call) {
    double value = sk_arg_double(call, 0);
    return sk_return_int(call, sk_double_to_integer(call->variant == SK_FLOOR ? floor(value) : ceil(value), SK_BIGINT));
}

static bool bind_whole_decimal(SkBinding *binding) {
    const SkType *type = binding->types[0];
    binding->result = sk_type_decimal(MIN(type->precision - type->scale + 1, SK_MAX_DECIMAL_PRECISION), 0);
    return true;
}

const SkScalarDef sk_rounding_functions[] = {
    {SK_SCALAR("round", "round(x[, places])", "x rounded, with halves away from zero."), "number bigint?", sk_round_row,
     .variant = SK_HALF_UP, .bind = sk_bind_round},
    {SK_SCALAR("bround", "bround(x[, places])", "x rounded, with halves to the even neighbour."), "number bigint?",
     sk_round_row, .variant = SK_HALF_EVEN, .bind = sk_bind_round},
    {SK_SCALAR("floor", "floor(x)", "The largest whole number that is at most x."), "bigint -> bigint", sk_round_row,
     SK_EXACT},
    {SK_OVERLOAD, "decimal", sk_round_row, .variant = SK_FLOOR, .bind = bind_whole_decimal},
    {SK_OVERLOAD, "double -> bigint", to_whole, .variant = SK_FLOOR},
    {SK_SCALAR("ceil ceiling", "ceil(x)", "The smallest whole number that is at least x."), "bigint -> bigint",
     sk_round_row, SK_EXACT},
    {SK_OVERLOAD, "decimal", sk_round_row, .variant = SK_CEILING, .bind = bind_whole_decimal},
    {SK_OVERLOAD, "double -> bigint", to_whole, .variant = SK_CEILING},
    {SK_END},
};
