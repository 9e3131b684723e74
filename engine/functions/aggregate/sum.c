/* Counts, sums and averages. */
#include "engine/functions/aggregate/sum.h"

#include "engine/functions/aggregate/family.h"
#include "engine/functions/hyperloglog.h"
#include "engine/types/compare.h"
#include "engine/types/decimal.h"
#include "engine/types/parse.h"

static bool has_null(const SkBatch *arguments, size_t row) {
    for (size_t i = 0; i < arguments->n_columns; i++)
        if (sk_row_is_null(&arguments->columns[i], row))
            return true;
    return false;
}

static inline void count_step(void *state, G_GNUC_UNUSED const void *values, G_GNUC_UNUSED size_t entry) {
    ++*(int64_t *)state;
}

static bool count_update(const SkUpdate *update, G_GNUC_UNUSED GError **error) {
    const SkBatch *arguments = update->arguments;
    bool check = false;
    for (size_t i = 0; i < arguments->n_columns; i++)
        check = check || sk_vector_may_have_nulls(&arguments->columns[i]);
    if (!check && update->states == NULL) {
        *(int64_t *)update->only += (int64_t)arguments->n_rows;
        return true;
    }
    if (check && arguments->n_columns == 1) {
        sk_update_each(update, sizeof(int64_t), count_step);
        return true;
    }
    const SkUpdate local = *update; /* so that no store to a state makes the loop load it again */
    for (size_t row = 0, n_rows = arguments->n_rows; row < n_rows; row++) {
        int64_t *count = sk_update_state(&local, row);
        if (count != NULL && !(check && has_null(arguments, row)))
            ++*count;
    }
    return true;
}

static void count_combine(G_GNUC_UNUSED const SkAggregate *aggregate, void *into, const void *from) {
    *(int64_t *)into += *(const int64_t *)from;
}

static bool count_value(G_GNUC_UNUSED const SkAggregate *aggregate, const void *state, void *out) {
    *(int64_t *)out = *(const int64_t *)state;
    return true;
}

static bool bind_count(const SkAggregateCall *call, G_GNUC_UNUSED GError **error) {
    static const SkAggregateDef count = {sizeof(int64_t), .compact = true, .update = count_update,
                                         .combine = count_combine, .value = count_value};
    return sk_aggregate_define(call, &count, sk_type(SK_BIGINT));
}

static inline void count_if_step(void *state, const void *values, size_t entry) {
    *(int64_t *)state += ((const bool *)values)[entry];
}

static bool count_if_update(const SkUpdate *update, G_GNUC_UNUSED GError **error) {
    sk_update_each(update, sizeof(int64_t), count_if_step);
    return true;
}

static bool bind_count_if(const SkAggregateCall *call, GError **error) {
    static const SkAggregateDef count_if = {sizeof(int64_t), .compact = true, .update = count_if_update,
                                            .combine = count_combine, .value = count_value};
    if (call->arguments[0].type->layout != SK_LAYOUT_BOOL)
        return sk_aggregate_refuse(call, 0, "a boolean", error);
    return sk_aggregate_define(call, &count_if, sk_type(SK_BIGINT));
}

/* Hive's sum of integers wraps, which C defines only for unsigned types. */
typedef struct {
    uint64_t sum, count;
} IntegerSum;

static inline void integer_step(void *state, const void *values, size_t entry) {
    IntegerSum *total = state;
    total->sum += ((const uint64_t *)values)[entry];
    total->count++;
}

static bool integer_update(const SkUpdate *update, G_GNUC_UNUSED GError **error) {
    sk_update_each(update, sizeof(IntegerSum), integer_step);
    return true;
}

static void integer_combine(G_GNUC_UNUSED const SkAggregate *aggregate, void *into, const void *from) {
    IntegerSum *total = into;
    const IntegerSum *part = from;
    total->sum += part->sum;
    total->count += part->count;
}

static bool integer_sum(G_GNUC_UNUSED const SkAggregate *aggregate, const void *state, void *out) {
    const IntegerSum *total = state;
    *(uint64_t *)out = total->sum;
    return total->count > 0;
}

typedef struct {
    double sum;
    int64_t count;
} DoubleSum;

static inline void double_step(void *state, const void *values, size_t entry) {
    DoubleSum *total = state;
    total->sum += ((const double *)values)[entry];
    total->count++;
}

static bool double_update(const SkUpdate *update, G_GNUC_UNUSED GError **error) {
    sk_update_each(update, sizeof(DoubleSum), double_step);
    return true;
}

/* Hive's sum, unlike its other aggregates, counts text that is not a number as 0. */
static inline void text_step(void *state, const void *values, size_t entry) {
    const SkString *text = (const SkString *)values + entry;
    double value;
    if (!sk_parse_double(sk_string_data(text), text->length, &value))
        value = 0;
    double_step(state, &value, 0);
}

static bool text_update(const SkUpdate *update, G_GNUC_UNUSED GError **error) {
    sk_update_each(update, sizeof(DoubleSum), text_step);
    return true;
}

static void double_combine(G_GNUC_UNUSED const SkAggregate *aggregate, void *into, const void *from) {
    DoubleSum *total = into;
    const DoubleSum *part = from;
    total->sum += part->sum;
    total->count += part->count;
}

static bool double_sum(G_GNUC_UNUSED const SkAggregate *aggregate, const void *state, void *out) {
    const DoubleSum *total = state;
    *(double *)out = total->sum;
    return total->count > 0;
}

static bool double_average(G_GNUC_UNUSED const SkAggregate *aggregate, const void *state, void *out) {
    const DoubleSum *total = state;
    *(double *)out = total->sum / (double)MAX(total->count, 1);
    return total->count > 0;
}

/* The true sum is @sum + @wraps * 2^128, so whether a result overflows does not depend on the order of the rows. */
typedef struct {
    SkStateInt128 sum;
    int64_t wraps, count;
} WideSum;

static inline void wide_add(WideSum *total, SkInt128 value, int64_t count) {
    SkInt128 sum;
    if (G_UNLIKELY(__builtin_add_overflow(total->sum, value, &sum)))
        total->wraps += value < 0 ? -1 : 1;
    total->sum = sum;
    total->count += count;
}

static inline void decimal_step(void *state, const void *values, size_t entry) {
    wide_add(state, ((const SkInt128 *)values)[entry], 1);
}

/* It would take 2^63 values of 64 bits to wrap. */
static inline void widening_step(void *state, const void *values, size_t entry) {
    WideSum *total = state;
    total->sum += ((const int64_t *)values)[entry];
    total->count++;
}

static inline void short_decimal_step(void *state, const void *values, size_t entry) {
    int64_t value = (int64_t)((const SkInt128 *)values)[entry];
    widening_step(state, &value, 0);
}

static bool wide_update(const SkUpdate *update, G_GNUC_UNUSED GError **error) {
    const SkType *type = update->arguments->columns[0].type;
    if (type->layout != SK_LAYOUT_I128)
        sk_update_each(update, sizeof(WideSum), widening_step);
    else if (type->precision <= SK_SHORT_DECIMAL_PRECISION)
        sk_update_each(update, sizeof(WideSum), short_decimal_step);
    else
        sk_update_each(update, sizeof(WideSum), decimal_step);
    return true;
}

static void wide_combine(G_GNUC_UNUSED const SkAggregate *aggregate, void *into, const void *from) {
    WideSum *total = into;
    const WideSum *part = from;
    wide_add(total, part->sum, part->count);
    total->wraps += part->wraps;
}

static bool decimal_sum(const SkAggregate *aggregate, const void *state, void *out) {
    const WideSum *total = state;
    *(SkInt128 *)out = total->sum;
    return total->count > 0 && total->wraps == 0 && sk_decimal_fits(total->sum, aggregate->signature.result->precision);
}

static bool decimal_average(const SkAggregate *aggregate, const void *state, void *out) {
    const WideSum *total = state;
    return total->count > 0 && total->wraps == 0 && sk_decimal_fits(total->sum, SK_MAX_DECIMAL_PRECISION) &&
           sk_decimal_divide((SkDecimal){total->sum, aggregate->signature.argument_types[0]->scale},
                             (SkDecimal){total->count, 0}, aggregate->signature.result, out);
}

static bool integer_average(const SkAggregate *aggregate, const void *state, void *out) {
    const WideSum *total = state;
    return double_average(aggregate, &(DoubleSum){(double)total->sum, total->count}, out);
}

#define SUM_DEFINITION(State, prefix, result)                                                                          \
    { sizeof(State), .compact = true, .update = prefix##_update, .combine = prefix##_combine, .value = (result) }

static bool bind_sum(const SkAggregateCall *call, GError **error) {
    static const SkAggregateDef of_integers = SUM_DEFINITION(IntegerSum, integer, integer_sum),
                                of_decimals = SUM_DEFINITION(WideSum, wide, decimal_sum),
                                of_doubles = SUM_DEFINITION(DoubleSum, double, double_sum);
    static const SkAggregateDef of_text = {sizeof(DoubleSum), .compact = true, .update = text_update,
                                           .combine = double_combine, .value = double_sum};
    const SkType *type = call->arguments[0].type;
    if (sk_type_is_text(type))
        return sk_aggregate_define(call, &of_text, sk_type(SK_DOUBLE));
    if (sk_type_is_integer(type))
        return sk_aggregate_define(call, &of_integers, sk_type(SK_BIGINT));
    if (type->kind == SK_DECIMAL)
        return sk_aggregate_define(call, &of_decimals, sk_decimal_sum_type(type));
    return sk_aggregate_take_double(call, 0, error) && sk_aggregate_define(call, &of_doubles, sk_type(SK_DOUBLE));
}

static bool bind_average(const SkAggregateCall *call, GError **error) {
    static const SkAggregateDef of_integers = SUM_DEFINITION(WideSum, wide, integer_average),
                                of_decimals = SUM_DEFINITION(WideSum, wide, decimal_average),
                                of_doubles = SUM_DEFINITION(DoubleSum, double, double_average);
    const SkType *type = call->arguments[0].type;
    if (sk_type_is_integer(type))
        return sk_aggregate_define(call, &of_integers, sk_type(SK_DOUBLE));
    if (type->kind == SK_DECIMAL)
        return sk_aggregate_define(call, &of_decimals, sk_decimal_average_type(type));
    return sk_aggregate_take_double(call, 0, error) && sk_aggregate_define(call, &of_doubles, sk_type(SK_DOUBLE));
}

bool sk_aggregates_share_state(const SkAggregate *a, const SkAggregate *b) {
    return a->definition->update == b->definition->update &&
           (a->definition->update == wide_update || a->definition->update == double_update);
}

static void count_subtract(void *total, const void *part) { *(int64_t *)total -= *(const int64_t *)part; }

static void integer_subtract(void *from, const void *state) {
    IntegerSum *total = from;
    const IntegerSum *part = state;
    total->sum -= part->sum;
    total->count -= part->count;
}

static void wide_subtract(void *from, const void *state) {
    WideSum *total = from;
    const WideSum *part = state;
    SkInt128 sum;
    if (__builtin_sub_overflow(total->sum, part->sum, &sum))
        total->wraps += part->sum < 0 ? 1 : -1;
    *total = (WideSum){sum, total->wraps - part->wraps, total->count - part->count};
}

SkSubtractState sk_aggregate_subtraction(const SkAggregate *aggregate) {
    if (aggregate->definition->combine == count_combine)
        return count_subtract;
    if (aggregate->definition->combine == integer_combine)
        return integer_subtract;
    return aggregate->definition->combine == wide_combine ? wide_subtract : NULL;
}

static SkHyperLogLog *hll_of(SkPayload *payload, SkArena *arena, GError **error) {
    if (payload->length == 0) {
        if (!sk_payload_reserve(payload, sizeof(SkHyperLogLog), arena, error))
            return NULL;
        memset(payload->data, 0, sizeof(SkHyperLogLog));
        payload->length = sizeof(SkHyperLogLog);
    }
    return (SkHyperLogLog *)payload->data;
}

static bool hll_update(const SkUpdate *update, GError **error) {
    const SkVector *column = &update->arguments->columns[0];
    uint64_t hashes[SK_BATCH_ROWS];
    sk_columns_hash(column, 1, update->arguments->n_rows, hashes);
    for (size_t row = 0; row < update->arguments->n_rows; row++) {
        SkPayload *state = sk_update_state(update, row);
        if (state == NULL || sk_row_is_null(column, row))
            continue;
        SkHyperLogLog *hll = hll_of(state, update->arena, error);
        if (hll == NULL)
            return false;
        sk_hll_add(hll, hashes[row]);
    }
    return true;
}

static bool hll_merge(G_GNUC_UNUSED const SkAggregate *aggregate, void *into, const void *from, SkArena *arena,
                      GError **error) {
    const SkPayload *part = from;
    SkHyperLogLog *hll = hll_of(into, arena, error);
    for (size_t i = 0; hll != NULL && i < part->length; i++)
        hll->ranks[i] = MAX(hll->ranks[i], (uint8_t)part->data[i]);
    return hll != NULL;
}

static bool hll_value(G_GNUC_UNUSED const SkAggregate *aggregate, const void *state, void *out) {
    const SkPayload *payload = state;
    *(int64_t *)out = payload->length > 0 ? llround(sk_hll_estimate((const SkHyperLogLog *)payload->data)) : 0;
    return true;
}

static bool bind_hll(const SkAggregateCall *call, G_GNUC_UNUSED GError **error) {
    static const SkAggregateDef hll = {sizeof(SkPayload),    .has_payload = true, .ignores_duplicates = true,
                                       .update = hll_update, .merge = hll_merge,  .value = hll_value};
    return sk_aggregate_define(call, &hll, sk_type(SK_BIGINT));
}

const SkAggregateFunction sk_sum_aggregates[] = {
    {SK_AGGREGATE_INFO("count", "* | [DISTINCT] x, ...", "The number of rows in which no argument is NULL."), 0,
     G_MAXUINT, bind_count},
    {SK_AGGREGATE_INFO("count_if", "condition", "The number of rows for which the condition is true."), 1, 1,
     bind_count_if},
    {SK_AGGREGATE_INFO("sum", "x", "The sum. Strings are read as doubles."), 1, 1, bind_sum},
    {SK_ALIASED_AGGREGATE_INFO("avg", " mean", "x", "The mean: a decimal of decimals, else a double."), 1, 1,
     bind_average},
    {SK_ALIASED_AGGREGATE_INFO("approx_count_distinct", " approx_distinct", "x",
                               "The number of different values, with a standard error of 3%."),
     1, 1, bind_hll},
    {.bind = NULL},
};
