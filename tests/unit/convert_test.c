/* What convert.h and clock.h promise for any stored bits, which no writer of files would give SQL. */
#include "engine/format/columnar/convert.h"

#include <math.h>

#include "engine/format/parquet/int96.h"
#include "engine/types/compare.h"
#include "engine/types/decimal.h"
#include "engine/types/julian.h"
#include "engine/types/parse.h"

#define N_VALUES 3
#define N_ROUNDS 60

static const char *const zone_names[] = {"UTC",           "GMT+8",        "Asia/Shanghai",      "America/New_York",
                                         "Europe/Dublin", "Pacific/Apia", "Australia/Lord_Howe"};

static SkZoneOffsets *offsets_of(const char *name) {
    g_autoptr(GTimeZone) zone = sk_zone_new(name);
    return sk_zone_offsets(zone);
}

static int pick(size_t count) { return g_test_rand_int_range(0, (int)count); }

/* Of any size up to @n_bits. */
static SkInt128 random_bits(int n_bits) {
    SkUint128 bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 32 | (uint32_t)g_test_rand_int();
    return (SkInt128)bits >> (127 - pick((size_t)n_bits));
}

/* Where a zone or a calendar changes. */
static SkInt128 awkward_time(void) {
    static const int64_t seconds[] = {-14825894400, -12219292800, -2208988800, 1710054000, 1730613600, 32503680000};
    return (SkInt128)seconds[pick(G_N_ELEMENTS(seconds))] * SK_NANOS_PER_SECOND + random_bits(4) * 3600000000000;
}

static void set_random(const SkStoredField *field, SkVector *values, size_t i, SkInt128 time) {
    static const char *const parts[] = {"", " ", "\t", "a", "1", "\xc3\xa9", "\x80", "\xc3"};
    SkKind kind = values->type->kind;
    if (field->type->kind == SK_TIMESTAMP && time != 0) {
        time += random_bits(45);
        if (kind == SK_TIMESTAMP)
            values->i128[i] = time;
        else
            values->i64[i] = (int64_t)(time / field->tick_nanos);
    } else if (kind == SK_DATE && time != 0) {
        values->i64[i] = (int64_t)(time / SK_NANOS_PER_DAY + random_bits(3));
    } else if (values->type->layout == SK_LAYOUT_I64) {
        values->i64[i] = sk_integer_wrap(kind == SK_DATE ? SK_BIGINT : kind, (int64_t)random_bits(64));
    } else if (values->type->layout == SK_LAYOUT_I128) {
        values->i128[i] = random_bits(128);
    } else if (values->type->layout == SK_LAYOUT_F64) {
        double value = pick(20) == 0 ? -INFINITY : ldexp((double)random_bits(64), pick(60) - 30);
        values->f64[i] = kind == SK_FLOAT ? (float)value : value;
    } else if (kind == SK_BOOLEAN) {
        values->bools[i] = pick(2);
    } else {
        g_autofree char *text = g_strconcat(parts[pick(8)], parts[pick(8)], parts[pick(8)], parts[pick(8)], NULL);
        values->strings[i] = sk_string(text, strlen(text));
    }
}

static SkVector picked(const SkVector *values, size_t first, size_t second, SkArena *arena) {
    SkVector out;
    g_assert_true(sk_vector_gather(values->type, (SkPick[]){{values, first}, {values, second}}, 2, arena, &out, NULL));
    return out;
}

static bool stored_before(const SkStoredField *field, const SkVector *values, size_t i, size_t j) {
    if (field->form == SK_STORED_UNSIGNED)
        return (uint64_t)values->i64[i] < (uint64_t)values->i64[j];
    return sk_entry_compare(values, i, values, j) < 0;
}

static void check_promises(const SkConversion *conversion, SkArena *arena) {
    const SkStoredField *field = conversion->from;
    SkVector stored, values;
    g_assert_true(sk_vector_init(&stored, sk_stored_vector_type(field), N_VALUES + 1, arena, NULL));
    SkInt128 time = pick(4) > 0 ? awkward_time() : 0;
    size_t least = 0, greatest = 0;
    for (size_t i = 0; i < N_VALUES; i++) {
        set_random(field, &stored, i, time);
        least = stored_before(field, &stored, i, least) ? i : least;
        greatest = stored_before(field, &stored, greatest, i) ? i : greatest;
    }
    sk_entry_clear(&stored, N_VALUES);
    g_assert_true(sk_vector_copy(&stored, N_VALUES + 1, arena, &values, NULL));
    memset((char *)values.data + (size_t)N_VALUES * values.type->width, 0x7f + pick(2), values.type->width);

    SkVector bounds = picked(&stored, least, greatest, arena);
    uint64_t n_lost = 0;
    g_assert_true(sk_convert(conversion, &values, arena, &n_lost, NULL));
    g_assert_true(sk_convert_bounds(conversion, &bounds, arena, NULL));
    g_assert_true(values.type == conversion->to && bounds.type == conversion->to);
    g_assert_true(sk_entry_is_null(&values, N_VALUES));
    g_assert_true(n_lost == 0 || !sk_conversion_is_total(conversion));
    for (size_t i = 0; i < N_VALUES; i++) {
        if (sk_entry_is_null(&values, i)) {
            n_lost--;
            continue;
        }
        g_assert_true(sk_entry_is_null(&bounds, 0) || sk_entry_compare(&bounds, 0, &values, i) <= 0);
        g_assert_true(sk_entry_is_null(&bounds, 1) || sk_entry_compare(&bounds, 1, &values, i) >= 0);
        SkVector constant = picked(&values, i, i, arena);
        SkStoredValue back;
        if (sk_convert_back(conversion, &constant, &back))
            g_assert_cmpmem(&back, stored.type->width, (char *)stored.data + i * stored.type->width,
                            stored.type->width);
    }
    g_assert_cmpuint(n_lost, ==, 0);
}

static SkFileClock random_clock(void) {
    SkZoneOffsets *zone = offsets_of(zone_names[pick(G_N_ELEMENTS(zone_names))]);
    SkZoneOffsets *legacy_zones[] = {NULL, zone, offsets_of(zone_names[pick(G_N_ELEMENTS(zone_names))])};
    return (SkFileClock){zone, legacy_zones[pick(3)], pick(2), pick(2)};
}

static void test_bounds_hold_and_losses_are_counted(void) {
    g_autoptr(SkSettings) settings = sk_settings_new();
    SkAccount *budget = sk_budget_new(8 << 20);
    SkPool *pool = sk_pool_new(1);
    SkQuery *query = sk_query_new(settings, pool, budget, "default", "test");
    SkArena *arena = sk_arena_new(query->account);
    const SkType *types[] = {
        sk_type(SK_BOOLEAN),
        sk_type(SK_TINYINT),
        sk_type(SK_INT),
        sk_type(SK_BIGINT),
        sk_type(SK_FLOAT),
        sk_type(SK_DOUBLE),
        sk_type_decimal(9, 2),
        sk_type_decimal(38, 20),
        sk_type_decimal(38, 0),
        sk_type(SK_DATE),
        sk_type(SK_TIMESTAMP),
        sk_type(SK_STRING),
        sk_type(SK_BINARY),
        sk_type_sized_text(SK_VARCHAR, 2),
        sk_type_sized_text(SK_CHAR, 2),
    };
    SkStoredField fields[G_N_ELEMENTS(types) + 4] = {
        {.form = SK_STORED_UNSCALED, .type = sk_type_decimal(18, 2)},
        {.form = SK_STORED_UNSIGNED, .type = sk_type_decimal(20, 0)},
        {.form = SK_STORED_TICKS, .type = sk_type(SK_TIMESTAMP), .tick_nanos = 1000},
        {.form = SK_STORED_TICKS, .type = sk_type(SK_TIMESTAMP), .tick_nanos = 1000000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        fields[i + 4] =
            (SkStoredField){.type = sk_type_is_text(types[i]) ? sk_type(SK_STRING) : types[i], .claimed = types[i]};
    for (size_t pair = 0; pair < G_N_ELEMENTS(fields) * G_N_ELEMENTS(types); pair++) {
        const SkStoredField *field = &fields[pair / G_N_ELEMENTS(types)];
        int n_rounds = field->type->kind == SK_TIMESTAMP ? 10 * N_ROUNDS : N_ROUNDS;
        for (int round = 0; round < n_rounds; round++) {
            /* A Parquet date has 32 bits, and these have 64. */
            bool is_orc = round % 2 == 0 || field->type->kind == SK_DATE;
            SkConversion conversion = {query, is_orc ? SK_RULES_OF_ORC : SK_RULES_OF_PARQUET, field,
                                       types[pair % G_N_ELEMENTS(types)], random_clock()};
            if (sk_can_convert(&conversion))
                check_promises(&conversion, arena);
            sk_arena_reset(arena);
        }
    }
    sk_arena_free(arena);
    sk_query_free(query);
    sk_pool_free(pool);
    sk_account_free(budget);
}

static void test_spans_agree_with_glib(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(zone_names); i++) {
        g_autoptr(GTimeZone) zone = sk_zone_new(zone_names[i]);
        SkZoneOffsets *offsets = sk_zone_uncorrected_offsets(zone);
        for (SkZoneSpan span = {.end = -6000000000}; span.end < 5000000000;) {
            int64_t change = span.end;
            span = sk_zone_span_at(offsets, change);
            for (int64_t second = change - 1; second <= change; second++)
                g_assert_cmpint(
                    sk_zone_span_at(offsets, second).offset, ==,
                    g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, second)));
        }
    }
}

/* Every half hour for twelve days on each side of @middle. */
static void check_round_trip(const SkFileClock *clock, int64_t middle) {
    enum { COUNT = 2 * 12 * 48 };
    SkInt128 shown[COUNT], times[COUNT];
    for (int i = 0; i < COUNT; i++)
        times[i] = shown[i] = (SkInt128)(middle + (int64_t)(i - COUNT / 2) * 1800) * SK_NANOS_PER_SECOND + i;
    SkVector values = {.type = sk_type(SK_TIMESTAMP), .n_entries = COUNT, .i128 = times};
    sk_clock_to_stored(clock, &values);
    for (int i = 0; i < COUNT; i++) {
        char bytes[SK_INT96_BYTES];
        sk_int96_store(sk_timestamp_seconds(times[i]), i, bytes);
        times[i] = sk_int96_load(bytes);
    }
    sk_clock_from_stored(clock, &values);
    g_assert_cmpmem(times, sizeof times, shown, sizeof shown);
}

static void test_skipped_times_read_back_from_int96(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(zone_names); i++) {
        SkFileClock clock = {
            .zone = offsets_of(zone_names[i]), .has_julian_times = true, .skip_marks = SK_MARKS_HEEDED};
        check_round_trip(&clock, SK_FIRST_GREGORIAN_DAY * SK_SECONDS_PER_DAY);
        check_round_trip(&clock, sk_date_from_civil((SkCivil){1500, 3, 1}) * SK_SECONDS_PER_DAY);
        check_round_trip(&clock, sk_date_from_civil((SkCivil){9999, 3, 10}) * SK_SECONDS_PER_DAY);
        check_round_trip(&clock, SK_START_OF_3000);
        for (int64_t change = -6000000000; change < INT32_MAX; change = sk_zone_span_at(clock.zone, change).end)
            check_round_trip(&clock, change);
    }
}

static void test_another_writers_long_day_is_no_mark(void) {
    struct {
        int64_t nanos;
        int32_t day;
    } int96 = {SK_NANOS_PER_DAY * 2 + 5, SK_INT96_DAY_OF_1970};
    SkInt128 time = sk_int96_load(&int96);
    sk_clock_from_stored(&(SkFileClock){.skip_marks = SK_MARKS_DROPPED},
                         &(SkVector){.type = sk_type(SK_TIMESTAMP), .n_entries = 1, .i128 = &time});
    g_assert_true(time == int96.nanos);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/convert/bounds-hold-and-losses-are-counted", test_bounds_hold_and_losses_are_counted);
    g_test_add_func("/convert/spans-agree-with-glib", test_spans_agree_with_glib);
    g_test_add_func("/convert/skipped-times-read-back-from-int96", test_skipped_times_read_back_from_int96);
    g_test_add_func("/convert/another-writers-long-day-is-no-mark", test_another_writers_long_day_is_no_mark);
    return g_test_run();
}
