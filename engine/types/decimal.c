/* Every operation tries 64 or 128 bits first, and goes on in 256 only when an intermediate result needs them. */
#include "engine/types/decimal.h"
#include <math.h>

#define E19 ((SkInt128)UINT64_C(10000000000000000000))
#define TEN_POWERS(first)                                                                                              \
    (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000, (first)*1000000, (first)*10000000,  \
        (first)*100000000, (first)*1000000000

const SkInt128 sk_powers_of_ten[SK_MAX_DECIMAL_PRECISION + 1] = {
    TEN_POWERS((SkInt128)1),   TEN_POWERS((SkInt128)10000000000),
    TEN_POWERS(E19 * 10),      E19 * 100000000000,
    E19 * 1000000000000,       E19 * 10000000000000,
    E19 * 100000000000000,     E19 * 1000000000000000,
    E19 * 10000000000000000,   E19 * 100000000000000000,
    E19 * 1000000000000000000, E19 *E19,
};

typedef struct {
    SkUint128 high, low;
} Wide;

static Wide wide_add(Wide a, Wide b) { return (Wide){a.high + b.high + (a.low + b.low < a.low), a.low + b.low}; }
static Wide wide_subtract(Wide a, Wide b) { return (Wide){a.high - b.high - (a.low < b.low), a.low - b.low}; }
static bool wide_less(Wide a, Wide b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }

static Wide wide_product(SkUint128 a, SkUint128 b) {
    SkUint128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    SkUint128 cross = a_low * b_high + a_high * b_low; /* both are below 2^127, so this does not carry */
    return wide_add((Wide){a_high * b_high, a_low * b_low}, (Wide){cross >> 64, cross << 64});
}

/* Leaves the quotient in @value and returns the remainder. @divisor is below 2^127. */
static SkUint128 wide_divide(Wide *value, SkUint128 divisor) {
    SkUint128 rest = value->high % divisor, quotient = 0;
    if (rest == 0) {
        quotient = value->low / divisor;
        rest = value->low - quotient * divisor;
    } else {
        /* Long division, taking as many bits at a time as fit beside the divisor. */
        int step = divisor >> 64 == 0 ? 64 : __builtin_clzll((uint64_t)(divisor >> 64));
        for (int left = 128; left > 0; left -= step) {
            step = MIN(step, left);
            rest = rest << step | (value->low << (128 - left)) >> (128 - step);
            quotient = quotient << step | rest / divisor;
            rest %= divisor;
        }
    }
    *value = (Wide){value->high / divisor, quotient};
    return rest;
}

static Wide widen(SkDecimal value, unsigned scale) {
    return wide_product(sk_magnitude(value.unscaled), (SkUint128)sk_powers_of_ten[scale - value.scale]);
}

static bool narrow(Wide value, bool negative, unsigned scale, const SkType *to, SkInt128 *out) {
    while (scale > to->scale) {
        unsigned step = MIN(scale - to->scale, SK_MAX_DECIMAL_PRECISION);
        SkUint128 unit = (SkUint128)sk_powers_of_ten[step];
        SkUint128 rest = wide_divide(&value, unit);
        scale -= step;
        if (scale == to->scale && rest >= unit / 2)
            value = wide_add(value, (Wide){0, 1});
    }
    if (value.high != 0 || value.low >= (SkUint128)sk_powers_of_ten[SK_MAX_DECIMAL_PRECISION])
        return false;
    return sk_decimal_rescale((SkDecimal){negative ? -(SkInt128)value.low : (SkInt128)value.low, scale}, to, out);
}

unsigned sk_decimal_digits(SkInt128 unscaled) {
    unsigned digits = 1;
    while (digits <= SK_MAX_DECIMAL_PRECISION && !sk_decimal_fits(unscaled, digits))
        digits++;
    return digits;
}

/* Rounds half up. @divisor is below 2^127. */
static inline SkUint128 rounded_quotient(SkUint128 value, SkUint128 divisor) {
    SkUint128 quotient = (value | divisor) >> 64 == 0 ? (uint64_t)value / (uint64_t)divisor : value / divisor;
    return quotient + ((value - quotient * divisor) * 2 >= divisor);
}

static inline bool store_signed(SkUint128 magnitude, bool negative, const SkType *to, SkInt128 *out) {
    *out = (SkInt128)(negative ? -magnitude : magnitude);
    return magnitude < (SkUint128)sk_powers_of_ten[to->precision];
}

bool sk_decimal_rescale(SkDecimal value, const SkType *to, SkInt128 *out) {
    if (to->scale >= value.scale)
        return !__builtin_mul_overflow(value.unscaled, sk_powers_of_ten[to->scale - value.scale], out) &&
               sk_decimal_fits(*out, to->precision);
    SkUint128 unit = (SkUint128)sk_powers_of_ten[value.scale - to->scale];
    return store_signed(rounded_quotient(sk_magnitude(value.unscaled), unit), value.unscaled < 0, to, out);
}

bool sk_decimal_add(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out) {
    unsigned scale = MAX(a.scale, b.scale);
    SkInt128 sum;
    if (a.scale == b.scale && !__builtin_add_overflow(a.unscaled, b.unscaled, &sum))
        return sk_decimal_rescale((SkDecimal){sum, scale}, to, out);
    Wide left = widen(a, scale), right = widen(b, scale);
    if ((a.unscaled < 0) == (b.unscaled < 0))
        return narrow(wide_add(left, right), a.unscaled < 0, scale, to, out);
    if (wide_less(left, right))
        return narrow(wide_subtract(right, left), b.unscaled < 0, scale, to, out);
    return narrow(wide_subtract(left, right), a.unscaled < 0, scale, to, out);
}

bool sk_decimal_multiply(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out) {
    SkInt128 product;
    if (a.scale + b.scale <= SK_MAX_DECIMAL_PRECISION && !__builtin_mul_overflow(a.unscaled, b.unscaled, &product))
        return sk_decimal_rescale((SkDecimal){product, a.scale + b.scale}, to, out);
    return narrow(wide_product(sk_magnitude(a.unscaled), sk_magnitude(b.unscaled)),
                  (a.unscaled < 0) != (b.unscaled < 0), a.scale + b.scale, to, out);
}

bool sk_decimal_divide(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out) {
    if (b.unscaled == 0)
        return false;
    bool negative = (a.unscaled < 0) != (b.unscaled < 0);
    SkUint128 divisor = sk_magnitude(b.unscaled);
    SkUint128 dividend;
    if (a.scale <= to->scale + b.scale && to->scale + b.scale - a.scale <= SK_MAX_DECIMAL_PRECISION &&
        !__builtin_mul_overflow(sk_magnitude(a.unscaled), (SkUint128)sk_powers_of_ten[to->scale + b.scale - a.scale],
                                &dividend))
        return store_signed(rounded_quotient(dividend, divisor), negative, to, out);
    Wide quotient = {0, sk_magnitude(a.unscaled)};
    SkUint128 rest = wide_divide(&quotient, divisor);
    if (a.scale > to->scale + b.scale) /* digits are dropped, and the first of them decides the rounding */
        return narrow(quotient, negative, a.scale - b.scale, to, out);
    for (unsigned shift = to->scale + b.scale - a.scale; shift > 0;) {
        unsigned step = MIN(shift, SK_MAX_DECIMAL_PRECISION);
        if (quotient.high != 0 || quotient.low >> 127 != 0)
            return false;
        Wide digits = wide_product(rest, (SkUint128)sk_powers_of_ten[step]);
        rest = wide_divide(&digits, divisor);
        quotient = wide_add(wide_product(quotient.low, (SkUint128)sk_powers_of_ten[step]), digits);
        shift -= step;
    }
    return narrow(wide_add(quotient, (Wide){0, rest * 2 >= divisor}), negative, to->scale, to, out);
}

bool sk_decimal_remainder(SkDecimal a, SkDecimal b, const SkType *to, SkInt128 *out) {
    if (b.unscaled == 0)
        return false;
    unsigned scale = MAX(a.scale, b.scale);
    Wide left = widen(a, scale), right = widen(b, scale);
    /* One of the two was not scaled up, so a divisor that is not the larger has at most 38 digits. */
    Wide rest = wide_less(left, right) ? left : (Wide){0, wide_divide(&left, right.low)};
    return narrow(rest, a.unscaled < 0, scale, to, out);
}

int sk_decimal_compare(SkDecimal a, SkDecimal b) {
    if (a.scale == b.scale || (a.unscaled < 0) != (b.unscaled < 0))
        return (a.unscaled > b.unscaled) - (a.unscaled < b.unscaled);
    unsigned scale = MAX(a.scale, b.scale);
    SkInt128 x, y;
    if (!__builtin_mul_overflow(a.unscaled, sk_powers_of_ten[scale - a.scale], &x) &&
        !__builtin_mul_overflow(b.unscaled, sk_powers_of_ten[scale - b.scale], &y))
        return (x > y) - (x < y);
    Wide left = widen(a, scale), right = widen(b, scale);
    int order = wide_less(right, left) - wide_less(left, right);
    return a.unscaled < 0 ? -order : order;
}

double sk_decimal_to_double(SkDecimal value) {
    SkUint128 size = sk_magnitude(value.unscaled);
    if (size >> 53 == 0 && value.scale <= 18) /* both are exact, so the division rounds once */
        return (double)(int64_t)value.unscaled / (double)(int64_t)sk_powers_of_ten[value.scale];
    if (size != 0 && value.scale <= 30) {
        /* Dividing 128 bits by 5^scale leaves 57 at least, so the lowest can stand for a remainder. */
        int shift = size >> 64 != 0 ? __builtin_clzll((uint64_t)(size >> 64)) : 64 + __builtin_clzll((uint64_t)size);
        SkUint128 fives = (SkUint128)sk_powers_of_ten[value.scale] >> value.scale, quotient = (size << shift) / fives;
        double nearest = ldexp((double)(quotient | (quotient * fives != size << shift)), -shift - (int)value.scale);
        return value.unscaled < 0 ? -nearest : nearest;
    }
    char text[64];
    g_snprintf(text, sizeof text, "%s%" G_GUINT64_FORMAT "%019" G_GUINT64_FORMAT "e-%u", value.unscaled < 0 ? "-" : "",
               (uint64_t)(size / E19), (uint64_t)(size % E19), value.scale);
    return g_ascii_strtod(text, NULL);
}

const SkType *sk_decimal_type_of(const SkType *type) {
    static const unsigned digits[] = {
        [SK_VOID] = 1, [SK_BOOLEAN] = 1, [SK_TINYINT] = 3, [SK_SMALLINT] = 5, [SK_INT] = 10, [SK_BIGINT] = 19};
    if (type->kind == SK_DECIMAL)
        return type;
    return type->kind <= SK_BIGINT ? sk_type_decimal(digits[type->kind], 0) : sk_type_decimal(38, 18);
}

/* Past 38 digits the fraction gives way, but keeps six. */
static const SkType *capped_type(unsigned whole, unsigned scale) {
    if (whole + scale <= SK_MAX_DECIMAL_PRECISION)
        return sk_type_decimal(MAX(whole + scale, 1), scale);
    unsigned room = whole < SK_MAX_DECIMAL_PRECISION ? SK_MAX_DECIMAL_PRECISION - whole : 0;
    return sk_type_decimal(SK_MAX_DECIMAL_PRECISION, MAX(room, MIN(scale, 6)));
}

const SkType *sk_decimal_result_type(char symbol, const SkType *a, const SkType *b) {
    unsigned a_whole = a->precision - a->scale, b_whole = b->precision - b->scale;
    switch (symbol) {
    case '*':
        return capped_type(a_whole + b_whole + 1, a->scale + b->scale);
    case '/':
        return capped_type(a_whole + b->scale, MAX(6, a->scale + b->precision + 1));
    case '%':
        return capped_type(MIN(a_whole, b_whole), MAX(a->scale, b->scale));
    default:
        return capped_type(MAX(a_whole, b_whole) + 1, MAX(a->scale, b->scale));
    }
}

const SkType *sk_decimal_sum_type(const SkType *type) {
    return sk_type_decimal(MIN(type->precision + 10, SK_MAX_DECIMAL_PRECISION), type->scale);
}

const SkType *sk_decimal_average_type(const SkType *type) {
    unsigned whole = type->precision - type->scale;
    unsigned scale = MIN(type->scale + 4, SK_MAX_DECIMAL_PRECISION - whole);
    return sk_type_decimal(whole + scale, scale);
}
