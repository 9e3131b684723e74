#pragma once
/* Exact DECIMAL arithmetic on unscaled 128-bit integers. Rounding is half away from zero. A function returns false
 * where Hive gives NULL: the result needs more digits than its type has, or the divisor is zero. */
#include "engine/base/kernel.h"
#include "engine/types/type.h"

/* A value of at most so many digits is the sign extension of its low 64 bits. */
#define SK_SHORT_DECIMAL_PRECISION 18

typedef struct {
    SkInt128 unscaled;
    unsigned scale;
} SkDecimal;

extern const SkInt128 sk_powers_of_ten[SK_MAX_DECIMAL_PRECISION + 1];

static inline SkUint128 sk_magnitude(SkInt128 value) { return value < 0 ? -(SkUint128)value : (SkUint128)value; }
static inline bool sk_decimal_fits(SkInt128 unscaled, unsigned precision) {
    return unscaled < sk_powers_of_ten[precision] && unscaled > -sk_powers_of_ten[precision];
}
/* At least 1. */
unsigned sk_decimal_digits(SkInt128 unscaled);

/* Each gives the unscaled value in the decimal type @to. */
bool sk_decimal_rescale(SkDecimal value, const SkType *to, SkInt128 *out);
bool sk_decimal_add(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out);
bool sk_decimal_multiply(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out);
bool sk_decimal_divide(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out);
/* Takes the sign of @a. */
bool sk_decimal_remainder(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out);

int sk_decimal_compare(SkDecimal a, SkDecimal b);
/* The nearest double. */
double sk_decimal_to_double(SkDecimal value);

/* What a number counts as beside a decimal: int is decimal(10,0). Other types count as decimal(38,18). */
const SkType *sk_decimal_type_of(const SkType *type);
/* The type of a @symbol b, for one of + - * / %. */
const SkType *sk_decimal_result_type(char symbol, const SkType *a, const SkType *b);
const SkType *sk_decimal_sum_type(const SkType *type);
const SkType *sk_decimal_average_type(const SkType *type);
