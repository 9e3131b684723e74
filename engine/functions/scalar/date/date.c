/* Functions of dates and timestamps. Only those that count from the epoch, or name a zone, know of zones. */
#include "engine/functions/scalar/date/date_pattern.h"
#include "engine/functions/scalar/number/rounding.h"
#include "engine/types/datetime.h"
#include "engine/types/parse.h"
#include "engine/types/print.h"

#define SIMPLE_PATTERN "yyyy-MM-dd HH:mm:ss"

typedef enum { YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, DAY_OF_WEEK, WEEKDAY, DAY_OF_YEAR } Unit;

static const int64_t unit_seconds[] = {[DAY] = SK_SECONDS_PER_DAY, [HOUR] = 3600, [MINUTE] = 60, [SECOND] = 1};

SK_INLINE int64_t part_of_date(int32_t date, Unit unit) {
    SkCivil civil = sk_eras_to_civil(date / SK_DAYS_PER_ERA, date % SK_DAYS_PER_ERA);
    int64_t days = date;
    switch (unit) {
    case YEAR:
        return civil.year;
    case QUARTER:
        return (civil.month + 2) / 3;
    case MONTH:
        return civil.month;
    case WEEK: /* an ISO week belongs to the year of its Thursday */
        return (sk_date_day_of_year(days + 4 - sk_date_weekday(days)) + 6) / 7;
    case DAY_OF_WEEK:
        return sk_date_weekday(days) % 7 + 1;
    case WEEKDAY:
        return sk_date_weekday(days) - 1;
    case DAY_OF_YEAR:
        return sk_date_day_of_year(days);
    default:
        return civil.day;
    }
}

/* NULLs' slots are computed too, cut to the 32 bits that a date has. */
SK_INLINE bool date_parts(SkCall *call, Unit unit) {
    const int64_t *days = call->in[0].i64;
    int64_t *restrict parts = call->out->i64;
    for (size_t row = 0, n_rows = call->n_rows; row < n_rows; row++)
        parts[row] = part_of_date((int32_t)days[row], unit);
    return true;
}

SK_VECTORISED static bool date_part(SkCall *call) {
    switch (call->variant) {
    case YEAR:
        return date_parts(call, YEAR);
    case QUARTER:
        return date_parts(call, QUARTER);
    case MONTH:
        return date_parts(call, MONTH);
    case DAY:
        return date_parts(call, DAY);
    default:
        return date_parts(call, call->variant);
    }
}

static bool time_part(SkCall *call) {
    SkInt128 nanos = sk_arg_wide(call, 0);
    int64_t seconds = sk_arg_type(call, 0)->kind == SK_TIMESTAMP ? sk_timestamp_split(nanos).second
                                                                 : (int64_t)(nanos / SK_NANOS_PER_SECOND);
    if (call->variant != DAY)
        seconds %= unit_seconds[call->variant - 1];
    return sk_return_int(call, seconds / unit_seconds[call->variant]);
}

static bool months_part(SkCall *call) {
    return sk_return_int(call, call->variant == YEAR ? sk_arg_int(call, 0) / 12 : sk_arg_int(call, 0) % 12);
}

static SkInt128 floor_to(SkInt128 timestamp, Unit unit) {
    SkTimestampParts moment = sk_timestamp_split(timestamp);
    if (unit >= DAY)
        return timestamp - moment.nanos - (SkInt128)(moment.second % unit_seconds[unit]) * SK_NANOS_PER_SECOND;
    if (unit == WEEK)
        return sk_timestamp_of_date(moment.days + 1 - sk_date_weekday(moment.days));
    SkCivil civil = sk_date_to_civil(moment.days);
    int months = unit == YEAR ? 12 : unit == QUARTER ? 3 : 1;
    return sk_timestamp_of_date(sk_date_from_civil((SkCivil){civil.year, (civil.month - 1) / months * months + 1, 1}));
}

/* Past SECOND when there is none. */
static Unit unit_named(SkText name) {
    static const char *const names[] = {"year yyyy yy", "quarter q", "month mon mm", "week",
                                        "day dd",       "hour",      "minute",       "second"};
    Unit unit = YEAR;
    while (unit <= SECOND && !sk_text_is_among(name, names[unit]))
        unit++;
    return unit;
}

static bool return_date_text(SkCall *call, int64_t days) {
    char text[SK_PRINT_ROOM];
    return sk_return_copy(call, sk_text_between(text, sk_print_date(text, days)));
}

static bool floor_time(SkCall *call) {
    return sk_return_timestamp(call, floor_to(sk_arg_wide(call, 0), call->variant));
}

static bool date_trunc(SkCall *call) {
    Unit unit = unit_named(sk_arg_text(call, 0));
    return unit > SECOND ? sk_return_null(call) : sk_return_timestamp(call, floor_to(sk_arg_wide(call, 1), unit));
}

static bool trunc_date(SkCall *call) {
    Unit unit = unit_named(sk_arg_text(call, 1));
    return unit > WEEK ? sk_return_null(call)
                       : return_date_text(
                             call, sk_timestamp_split(floor_to(sk_timestamp_of_date(sk_arg_int(call, 0)), unit)).days);
}

/* Unlike round, it takes NULL places for none. */
static bool trunc_number(SkCall *call) { return sk_arg_is_null(call, 0) ? sk_return_null(call) : sk_round_row(call); }

SK_INLINE bool add_days_row(SkCall *call) {
    int64_t days = sk_arg_int_or(call, 1, 0);
    return sk_date_in_range(days) ? sk_return_date(call, sk_arg_int(call, 0) + days * call->variant)
                                  : sk_return_null(call);
}
static bool add_days(SkCall *call) { return sk_each_row(call, add_days_row); }

static bool datediff(SkCall *call) { return sk_return_int(call, (int32_t)(sk_arg_int(call, 0) - sk_arg_int(call, 1))); }

static int64_t last_of_month(int64_t days) {
    SkCivil civil = sk_date_to_civil(days);
    return days + sk_days_in_month(civil.year, civil.month) - civil.day;
}

static bool last_day(SkCall *call) { return return_date_text(call, last_of_month(sk_arg_int(call, 0))); }

static bool next_day(SkCall *call) {
    int64_t days = sk_arg_int(call, 0);
    int weekday = sk_weekday_named(sk_arg_text(call, 1));
    return weekday == 0 ? sk_return_null(call)
                        : return_date_text(call, days + (weekday - sk_date_weekday(days) + 6) % 7 + 1);
}

static bool return_formatted(SkCall *call, SkZonedTime time, SkText pattern) {
    return sk_timestamp_in_range(time.local) && sk_put_time(call, &time, pattern) ? sk_return_built(call)
                                                                                  : sk_return_null(call);
}

static bool add_months(SkCall *call) {
    int64_t days = sk_timestamp_split(sk_arg_wide(call, 0)).days, months = sk_arg_int(call, 1);
    if (months != (int32_t)months)
        return sk_return_null(call);
    int64_t moved = sk_date_add_months(days, (int32_t)months);
    if (days == last_of_month(days))
        moved = last_of_month(moved);
    return return_formatted(call, (SkZonedTime){sk_arg_wide(call, 0) + sk_timestamp_of_date(moved - days)},
                            sk_arg_text_or(call, 2, "yyyy-MM-dd"));
}

/* What is left over after whole months counts in months of 31 days. */
static bool months_between(SkCall *call) {
    SkTimestampParts a = sk_timestamp_split(sk_arg_wide(call, 0)), b = sk_timestamp_split(sk_arg_wide(call, 1));
    SkCivil a_civil = sk_date_to_civil(a.days), b_civil = sk_date_to_civil(b.days);
    double months = (a_civil.year - b_civil.year) * 12.0 + (a_civil.month - b_civil.month);
    if (a_civil.day != b_civil.day && (a.days != last_of_month(a.days) || b.days != last_of_month(b.days)))
        months += (double)((a_civil.day - b_civil.day) * SK_SECONDS_PER_DAY + a.second - b.second) /
                  (31 * SK_SECONDS_PER_DAY);
    return sk_return_double(call,
                            call->n_in < 3 || sk_arg_bool(call, 2) ? sk_round_double(months, 8, SK_HALF_UP) : months);
}

static bool date_format(SkCall *call) {
    return return_formatted(call, (SkZonedTime){sk_arg_wide(call, 0)}, sk_arg_text(call, 1));
}

static bool is_simple(const SkCall *call) {
    return ((const SkDateFormat *)call->scalar->bound)->style == SK_DATES_SIMPLE;
}

static bool from_unixtime(SkCall *call) {
    SkInt128 instant = (SkInt128)sk_arg_int(call, 0) * SK_NANOS_PER_SECOND;
    if (!sk_timestamp_in_range(instant))
        return sk_return_null(call);
    return return_formatted(call, sk_zoned_time_at(instant, call->query->zone),
                            sk_arg_text_or(call, 1, is_simple(call) ? SIMPLE_PATTERN : "uuuu-MM-dd HH:mm:ss"));
}

enum { BAD_PATTERN_GIVES_NULL, BAD_PATTERN_FAILS };

/* Under a bad pattern, some of Hive's functions fail. The others give NULL for every row, which is easy to miss. */
static bool check_pattern(SkBinding *binding) {
    SkDateStyle style = ((const SkDateFormat *)binding->scalar->bound)->style;
    SkText pattern = sk_constant_text(binding, binding->count - 1);
    bool has_pattern = binding->count > 1 && binding->types[binding->count - 1]->kind == SK_STRING;
    if (!has_pattern || pattern.data == NULL || sk_date_pattern_is_valid(pattern, style))
        return true;
    if (binding->variant == BAD_PATTERN_FAILS)
        return sk_bind_refuse(binding, "'%.*s' is not a date pattern. Put letters that are plain text in quotes",
                              SK_QUOTED(pattern));
    sk_query_warn(binding->query,
                  "%s: '%.*s' is not a date pattern, so the result is NULL. Put letters that are plain text in quotes",
                  binding->scalar->signature.name, SK_QUOTED(pattern));
    return true;
}

static bool bind_pattern(SkBinding *binding) {
    sk_bind_date_format(binding);
    return check_pattern(binding);
}

/* Hive has not moved this one to DateTimeFormatter. */
static bool bind_add_months(SkBinding *binding) {
    SkDateFormat *format = sk_bind_date_format(binding);
    format->style = SK_DATES_SIMPLE;
    format->julian = false;
    return check_pattern(binding);
}

/* As the call's result type: a date, a timestamp, or seconds since the epoch. */
static bool return_time(SkCall *call, SkZonedTime time) {
    if (call->out->type->kind == SK_TIMESTAMP)
        return sk_return_timestamp(call, time.local);
    if (call->out->type->kind == SK_DATE)
        return sk_return_date(call, sk_timestamp_split(time.local).days);
    return sk_return_int(call, sk_timestamp_seconds(sk_zoned_time_instant(&time, call->query->zone)));
}

static bool convert_time(SkCall *call) { return return_time(call, (SkZonedTime){sk_arg_wide(call, 0)}); }

static bool read_time(SkCall *call) {
    SkZonedTime time;
    return sk_read_time(call, sk_arg_text(call, 0), sk_arg_text_or(call, 1, SIMPLE_PATTERN), &time)
               ? return_time(call, time)
               : sk_return_null(call);
}

/* Unlike CAST, needs both a date and a time. */
static bool read_full_time(SkCall *call) {
    if (is_simple(call))
        return read_time(call);
    SkText text = sk_arg_text(call, 0);
    SkZonedTime time = {0};
    return sk_text_has_any(text, ":") && sk_parse_timestamp(text.data, text.length, &time.local)
               ? return_time(call, time)
               : sk_return_null(call);
}

/* Text and numbers are read by the pattern. A date or a timestamp needs none. */
static bool read_or_convert_time(SkCall *call) {
    return sk_arg_type(call, 0)->kind == SK_TIMESTAMP ? convert_time(call) : read_time(call);
}

static bool bind_reading(SkBinding *binding) {
    SkKind kind = binding->arguments[0].type->kind;
    if (kind == SK_DATE || kind == SK_TIMESTAMP)
        binding->types[0] = sk_type(SK_TIMESTAMP);
    return bind_pattern(binding);
}

static bool now(SkCall *call) {
    return return_time(call, sk_zoned_time_at((SkInt128)(call->query->started_us / 1000) * 1000000, call->query->zone));
}

static bool to_epoch_milli(SkCall *call) {
    SkInt128 timestamp = sk_arg_wide(call, 0);
    return sk_return_int(call, sk_timestamp_seconds(timestamp) * 1000 + sk_timestamp_split(timestamp).nanos / 1000000);
}

enum { FROM_UTC, TO_UTC };

typedef struct {
    char name[SK_ZONE_NAME_ROOM];
    GTimeZone *zone;
} NamedZone;

static void free_named_zone(void *data) {
    g_clear_pointer(&((NamedZone *)data)->zone, g_time_zone_unref);
    g_free(data);
}

/* Hive takes an unknown zone for UTC, which shifts every time without a word. */
#define UNKNOWN_ZONE "unknown time zone '%.*s'; write one such as Asia/Shanghai, GMT+8 or UTC"

static bool shift_zone(SkCall *call) {
    SkText name = sk_arg_text(call, 1);
    NamedZone *known = sk_call_state(call, sizeof *known, free_named_zone);
    if (known->zone == NULL || !sk_text_is(name, known->name)) {
        g_clear_pointer(&known->zone, g_time_zone_unref);
        known->zone = sk_zone_new_from(name.data, name.length);
        if (known->zone == NULL)
            return sk_call_fail(call, UNKNOWN_ZONE, SK_QUOTED(name));
        g_snprintf(known->name, sizeof known->name, "%.*s", SK_QUOTED(name));
    }
    SkInt128 time = sk_arg_wide(call, 0);
    return sk_return_timestamp(call, call->variant == TO_UTC ? sk_timestamp_to_utc(time, known->zone)
                                                             : sk_timestamp_from_utc(time, known->zone));
}

/* Takes numbers too, as CAST does. A constant zone is checked now, so that no row can make the call fail. */
static bool bind_shift_zone(SkBinding *binding) {
    SkText name = sk_constant_text(binding, 1);
    if (name.data != NULL) {
        g_autoptr(GTimeZone) zone = sk_zone_new_from(name.data, name.length);
        if (zone == NULL)
            return sk_bind_refuse(binding, UNKNOWN_ZONE, SK_QUOTED(name));
        binding->scalar->can_fail = false;
    }
    binding->types[0] = sk_type(SK_TIMESTAMP);
    return sk_can_cast(binding->arguments[0].type, binding->types[0]) ||
           sk_bind_refuse(binding, "the first is not a time");
}

#define DATE_PART(unit) "date -> int", .variant = (unit), .vector = date_part
#define TIME_PART(type, unit) type " -> int", time_part, .variant = (unit)
#define FLOOR(name, unit)                                                                                              \
    SK_SCALAR("floor_" name, "floor(t to " name ")", "The start of the " name " of a timestamp."),                     \
        "timestamp -> timestamp", floor_time, .variant = (unit)
#define READING(result) "string string -> " result, read_or_convert_time, .bind = bind_reading

const SkScalarDef sk_date_functions[] = {
    {SK_SCALAR("year", "year(d)", "The year of a date, or the years of an interval."), DATE_PART(YEAR)},
    {SK_OVERLOAD, "interval_year_month -> int", months_part, .variant = YEAR},
    {SK_SCALAR("quarter", "quarter(d)", "The quarter of the year, from 1."), DATE_PART(QUARTER)},
    {SK_SCALAR("month", "month(d)", "The month of a date, from 1, or the odd months of an interval."),
     DATE_PART(MONTH)},
    {SK_OVERLOAD, "interval_year_month -> int", months_part, .variant = MONTH},
    {SK_SCALAR("weekofyear", "weekofyear(d)", "The ISO week of the year."), DATE_PART(WEEK)},
    {SK_SCALAR("day dayofmonth", "day(d)", "The day of the month, or the days of an interval."), DATE_PART(DAY)},
    {SK_OVERLOAD, TIME_PART("interval_day_time", DAY)},
    {SK_SCALAR("dayofweek", "dayofweek(d)", "The day of the week, with Sunday as 1."), DATE_PART(DAY_OF_WEEK)},
    {SK_SCALAR("weekday", "weekday(d)", "The day of the week, with Monday as 0."), DATE_PART(WEEKDAY)},
    {SK_SCALAR("dayofyear", "dayofyear(d)", "The day of the year, from 1."), DATE_PART(DAY_OF_YEAR)},
    {SK_SCALAR("hour", "hour(t)", "The hour of a time or an interval."), TIME_PART("timestamp", HOUR)},
    {SK_OVERLOAD, TIME_PART("interval_day_time", HOUR)},
    {SK_SCALAR("minute", "minute(t)", "The minute of a time or an interval."), TIME_PART("timestamp", MINUTE)},
    {SK_OVERLOAD, TIME_PART("interval_day_time", MINUTE)},
    {SK_SCALAR("second", "second(t)", "The second of a time or an interval."), TIME_PART("timestamp", SECOND)},
    {SK_OVERLOAD, TIME_PART("interval_day_time", SECOND)},
    {FLOOR("year", YEAR)},
    {FLOOR("quarter", QUARTER)},
    {FLOOR("month", MONTH)},
    {FLOOR("week", WEEK)},
    {FLOOR("day", DAY)},
    {FLOOR("hour", HOUR)},
    {FLOOR("minute", MINUTE)},
    {FLOOR("second", SECOND)},
    {SK_SCALAR("date_trunc", "date_trunc(unit, t)",
               "The start of the year, quarter, month, week, day, hour, minute or second of a timestamp."),
     "string timestamp -> timestamp", date_trunc},
    {SK_SCALAR("trunc", "trunc(d, unit) or trunc(x[, places])",
               "The first day of a date's YEAR, QUARTER, MONTH or WEEK, as text; or a number cut towards zero."),
     "date string -> string", trunc_date},
    {SK_OVERLOAD, "number bigint?", trunc_number, SK_SEES_NULLS, SK_TOWARDS_ZERO, .bind = sk_bind_round},
    {SK_SCALAR("date_add", "date_add(d, days)", "The date that many days later."), "date bigint -> date",
     .vector = add_days, .variant = 1},
    {SK_SCALAR("date_sub", "date_sub(d, days)", "The date that many days earlier."), "date bigint -> date",
     .vector = add_days, .variant = -1},
    {SK_SCALAR("datediff", "datediff(end, start)", "The days from start to end, whatever their times of day."),
     "date date -> int", datediff},
    {SK_SCALAR("add_months", "add_months(d, n[, pattern])",
               "The date n months later, as text. A month's last day gives a last day."),
     "timestamp bigint string? -> string", add_months, .variant = BAD_PATTERN_FAILS, .bind = bind_add_months},
    {SK_SCALAR("months_between", "months_between(end, start[, rounded])",
               "The months from start to end, with a fraction."),
     "timestamp timestamp boolean? -> double", months_between},
    {SK_SCALAR("last_day", "last_day(d)", "The last day of the month, as text."), "date -> string", last_day},
    {SK_SCALAR("next_day", "next_day(d, weekday)", "The first such weekday after d, as text."), "date string -> string",
     next_day},
    {SK_SCALAR("date_format", "date_format(t, pattern)", "A time written by a Java pattern."),
     "timestamp string -> string", date_format, .bind = bind_pattern},
    {SK_SCALAR("from_unixtime", "from_unixtime(seconds[, pattern])",
               "Seconds since the epoch, written as a time of the session's zone."),
     "bigint string? -> string", from_unixtime, .variant = BAD_PATTERN_FAILS, .bind = bind_pattern},
    {SK_SCALAR("unix_timestamp to_unix_timestamp", "unix_timestamp([t[, pattern]])",
               "Seconds since the epoch at a time of the session's zone, or at the statement's start."),
     "timestamp -> bigint", convert_time},
    {SK_OVERLOAD, "string -> bigint", read_full_time, .bind = bind_pattern},
    {SK_OVERLOAD, READING("bigint")},
    {SK_OVERLOAD, "-> bigint", now},
    {SK_SCALAR("to_date", "to_date(t[, pattern])", "The date of a time, or of text read by a Java pattern."),
     "date -> date", .vector = add_days},
    {SK_OVERLOAD, READING("date")},
    {SK_SCALAR("to_timestamp", "to_timestamp(s[, pattern])",
               "A timestamp from text, read as CAST does or by a Java pattern."),
     "timestamp -> timestamp", convert_time},
    {SK_OVERLOAD, READING("timestamp")},
    {SK_SCALAR("to_epoch_milli", "to_epoch_milli(t)", "Milliseconds since the epoch at a time of UTC."),
     "timestamp -> bigint", to_epoch_milli},
    {SK_SCALAR("from_utc_timestamp", "from_utc_timestamp(t, zone)", "What clocks in the zone show at a time of UTC."),
     "primitive string -> timestamp", shift_zone, SK_FALLIBLE, FROM_UTC, .bind = bind_shift_zone},
    {SK_SCALAR("to_utc_timestamp", "to_utc_timestamp(t, zone)", "The time of UTC when clocks in the zone show t."),
     "primitive string -> timestamp", shift_zone, SK_FALLIBLE, TO_UTC, .bind = bind_shift_zone},
    {SK_SCALAR("current_date", "current_date", "The date at the statement's start."), "-> date", now},
    {SK_SCALAR("current_timestamp now", "current_timestamp", "The time at the statement's start."), "-> timestamp",
     now},
    {SK_END},
};
