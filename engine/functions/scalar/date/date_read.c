/* Reads a time by a date pattern. Fields are gathered as written, and the style then decides which values pass. */
#include "engine/functions/scalar/date/date_pattern.h"
#include "engine/types/decimal.h"
#include "engine/types/julian.h"

#define SECONDS_PER_HOUR 3600
/* SimpleDateFormat puts a year of two digits no further back than this. */
#define YEARS_BACK 80

typedef enum { NO_ZONE, OFFSET, ZONE_ID, ZONE_NAME } ZoneKind;

typedef struct {
    SkScanner in;
    SkCivil civil;
    int day_of_year, week, weekday, hour, minute, second;
    int64_t nanos;
    bool has_day, has_year, has_week_year, has_year_of_era, has_era, has_hour_of_day, afternoon;
    ZoneKind zone_kind;
    int offset;
    SkText zone_id;
    SkZoneMeaning meaning;
} Reading;

static const SkDateFormat *format_of(const SkCall *call) { return call->scalar->bound; }
static bool is_simple(const SkCall *call) { return format_of(call)->style == SK_DATES_SIMPLE; }
/* Whether a value past its field's range carries into the next field. */
static bool carries(const SkCall *call) { return is_simple(call) || format_of(call)->style == SK_DATES_LENIENT; }
static bool is_strict(const SkCall *call) {
    return format_of(call)->style == SK_DATES_STRICT || format_of(call)->style == SK_DATES_SQL;
}

/* Returns the name's place from 1, or 0. */
static int take_name(SkScanner *in, const char *const *names, int count) {
    for (int i = 0; i < count; i++) {
        char short_name[] = {names[i][0], names[i][1], names[i][2], '\0'};
        if (sk_take_word(in, names[i]) || sk_take_word(in, short_name))
            return i + 1;
    }
    return 0;
}

static bool take_offset(Reading *reading) {
    SkScanner *in = &reading->in;
    int hours = 0, minutes = 0;
    bool west = sk_take_sign(in);
    if (!sk_take_number(in, 2, &hours))
        return false;
    sk_take(in, ':');
    sk_take_number(in, 2, &minutes);
    reading->offset = (hours * SECONDS_PER_HOUR + minutes * 60) * (west ? -1 : 1);
    return hours <= 18 && minutes < 60;
}

/* The letters at the start, or all of an id such as Etc/GMT+5. */
static SkText peek_zone_id(SkScanner in) {
    const char *start = in.at;
    for (bool has_area = false; in.at - start < SK_ZONE_NAME_ROOM; in.at++) {
        char next = sk_scanner_peek(&in);
        has_area |= next == '/';
        if (!g_ascii_isalpha(next) && !(has_area && (g_ascii_isdigit(next) || sk_scanner_at_any(&in, "/_+-"))))
            break;
    }
    return sk_text_between(start, in.at);
}

static bool take_zone(Reading *reading, bool long_first) {
    SkScanner *in = &reading->in;
    bool universal = sk_take_word(in, "GMT") || sk_take_word(in, "UTC");
    reading->zone_kind = OFFSET;
    reading->offset = 0;
    if (universal || sk_scanner_at_any(in, "+-"))
        return !sk_scanner_at_any(in, "+-") || take_offset(reading);
    SkText id = peek_zone_id(*in);
    reading->zone_kind = ZONE_NAME;
    if (!sk_text_has_any(id, "/") && !sk_text_is(id, "Z") &&
        ((long_first && sk_take_long_zone_name(in, &reading->meaning)) ||
         sk_take_zone_abbreviation(in, &reading->meaning) || sk_take_long_zone_name(in, &reading->meaning)))
        return true;
    reading->zone_kind = ZONE_ID;
    reading->zone_id = id;
    in->at += id.length;
    g_autoptr(GTimeZone) zone = sk_zone_new_from(id.data, id.length);
    return zone != NULL;
}

static int this_year(const SkCall *call) {
    return sk_date_to_civil(call->query->started_us / G_USEC_PER_SEC / SK_SECONDS_PER_DAY).year;
}

static bool store_year(const SkCall *call, Reading *reading, SkDateField field, int year, size_t n_digits) {
    int earlier = reading->has_year ? reading->civil.year : -1;
    reading->has_year = true;
    reading->has_year_of_era |= field.letter == 'y';
    reading->has_week_year |= field.letter == 'Y';
    reading->civil.year = year;
    switch (format_of(call)->style) {
    case SK_DATES_SIMPLE:
        if (field.count <= 2 && n_digits == 2) {
            int first = this_year(call) - YEARS_BACK;
            reading->civil.year = first + (int)sk_floor_mod(year - first, 100);
        }
        break;
    case SK_DATES_SQL: /* the missing digits are this year's */
        if (n_digits < 4)
            reading->civil.year += this_year(call) - this_year(call) % (int)sk_powers_of_ten[n_digits];
        break;
    default:
        if (field.count >= 4 && n_digits < 4 && format_of(call)->style != SK_DATES_STORED)
            return false;
        if (field.count == 2 && n_digits == 2)
            reading->civil.year += 2000;
    }
    return year <= 9999 && (earlier < 0 || earlier == reading->civil.year || is_simple(call));
}

/* Returns whether the number is in its field's range. */
static bool store_number(const SkCall *call, Reading *reading, SkDateField field, int number, size_t n_digits) {
    switch (field.letter) {
    case 'M':
    case 'L':
        reading->civil.month = number;
        return number >= 1 && number <= 12;
    case 'd':
        reading->civil.day = number;
        reading->has_day = true;
        return number >= 1 && number <= 31;
    case 'D':
        reading->day_of_year = number;
        return number >= 1 && number <= 366;
    case 'w':
        reading->week = number;
        return true;
    case 'u':
        reading->weekday = number;
        return true;
    case 'H':
    case 'k':
        reading->hour = field.letter == 'k' && number == 24 ? 0 : number;
        reading->has_hour_of_day = true;
        return reading->hour <= (is_strict(call) ? 23 : 24);
    case 'h':
    case 'K':
        reading->hour = number == 12 ? 0 : number;
        return number <= 12;
    case 'm':
        reading->minute = number;
        return number < 60;
    case 's':
        reading->second = number;
        return number < 60;
    case 'S':
        reading->nanos = number * (int64_t)sk_powers_of_ten[is_simple(call) ? 6 : 9 - n_digits];
        return true;
    default:
        reading->nanos = number;
        return true;
    }
}

/* A number takes just its letters' width when another follows at once. */
static bool take_number(const SkCall *call, const SkDatePattern *pattern, SkDateField field, Reading *reading) {
    SkScanner *in = &reading->in, next = pattern->rest;
    while (pattern->has_optional_parts && sk_scanner_at_any(&next, "[]"))
        next.at++;
    while (is_simple(call) && sk_scanner_at_any(in, " \t"))
        in->at++;
    const char *start = in->at;
    int number = 0;
    if (!sk_take_number(in, sk_scanner_at_any(&next, "yuYMdDHkKhmsSw") ? (int)MIN(field.count, 9) : 9, &number))
        return false;
    size_t n_digits = (size_t)(in->at - start);
    if (field.letter == 'y' || field.letter == 'Y' || (field.letter == 'u' && !is_simple(call)))
        return store_year(call, reading, field, number, n_digits);
    /* Quarters do not place a day, nor do weeks for DateTimeFormatter. */
    return strchr(is_simple(call) ? "MLdDHkhKmsSwu" : "MLdDHkhKmsSn", field.letter) != NULL &&
           (store_number(call, reading, field, number, n_digits) || carries(call));
}

/* For CAST ... FORMAT, any separators stand for any others. */
static bool take_literal(const SkCall *call, SkScanner *in, char literal) {
    if (format_of(call)->style != SK_DATES_SQL)
        return sk_take(in, literal);
    const char *start = in->at;
    while (sk_scanner_at_any(in, SK_SQL_DATE_SEPARATORS))
        in->at++;
    return in->at > start;
}

static bool take_field(const SkCall *call, const SkDatePattern *pattern, SkDateField field, Reading *reading) {
    SkScanner *in = &reading->in;
    if (field.letter == '\0')
        return take_literal(call, in, field.literal);
    if (field.letter == 'p') {
        for (size_t i = 1; i < field.count; i++)
            sk_take(in, ' ');
        return true;
    }
    if (field.letter == 'E')
        return (reading->weekday = take_name(in, sk_day_names, 7)) > 0;
    if ((field.letter == 'M' || field.letter == 'L') && field.count > 2)
        return (reading->civil.month = take_name(in, sk_month_names, 12)) > 0;
    if (field.letter == 'a') {
        reading->afternoon = sk_take_word(in, "PM");
        return reading->afternoon || sk_take_word(in, "AM");
    }
    if (field.letter == 'G')
        return (reading->has_era = sk_take_word(in, "AD") || sk_take_word(in, "Anno Domini"));
    return strchr("zZOXxV", field.letter) != NULL ? take_zone(reading, field.count >= 4)
                                                  : take_number(call, pattern, field, reading);
}

/* Goes to the end of the pattern, or of the optional part that it is in, even when the text does not fit. */
static bool take_fields(SkCall *call, SkDatePattern *pattern, bool fits, Reading *reading) {
    for (SkDateField field; sk_call_keep_going(call) && sk_date_pattern_next(pattern, &field) && field.letter != ']';) {
        if (field.letter == '[') {
            Reading attempt = *reading;
            if (take_fields(call, pattern, fits, &attempt))
                *reading = attempt;
        } else {
            fits = fits && take_field(call, pattern, field, reading);
        }
    }
    return fits && !pattern->broken && !call->failed;
}

static bool resolve_date(const SkCall *call, const Reading *reading, int64_t *days) {
    SkCivil civil = reading->civil;
    int64_t new_year = sk_date_from_civil((SkCivil){civil.year, 1, 1});
    if (format_of(call)->style == SK_DATES_STRICT && reading->has_year_of_era && !reading->has_era)
        return false;
    if (is_simple(call) && (reading->has_week_year || (reading->week > 0 && !reading->has_day))) {
        *days =
            new_year - sk_date_weekday(new_year) % 7 + (int64_t)MAX(reading->week - 1, 0) * 7 + reading->weekday % 7;
        return true;
    }
    if (reading->day_of_year > 0) {
        *days = new_year + reading->day_of_year - 1;
        return carries(call) || sk_date_to_civil(*days).year == civil.year;
    }
    int last = carries(call) ? civil.day : sk_days_in_month(civil.year, civil.month);
    *days = sk_date_add_months(new_year, civil.month - 1) + MIN(civil.day, last) - 1;
    return civil.day <= last || !is_strict(call);
}

/* SimpleDateFormat takes PST for standard time even in summer, and prefers the session's zone for a shared name. */
static SkInt128 simple_instant(const SkCall *call, SkInt128 written, SkZoneMeaning meaning, GTimeZone *zone) {
    const SkZoneNames *own = format_of(call)->zone_names, *names = NULL;
    for (int is_daylight = 1; own != NULL && is_daylight >= 0; is_daylight--) {
        if (g_str_equal(own->abbreviations[is_daylight], meaning.name)) {
            zone = call->query->zone;
            names = own;
            meaning.daylight = is_daylight;
        }
    }
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL,
                                             sk_timestamp_seconds(sk_timestamp_to_utc(written, zone)));
    int shift = (meaning.daylight - sk_zone_is_daylight(zone, names, interval)) * SECONDS_PER_HOUR;
    return written - (SkInt128)(g_time_zone_get_offset(zone, interval) + shift) * SK_NANOS_PER_SECOND;
}

static bool resolve_zone(const SkCall *call, const Reading *reading, SkInt128 written, SkInt128 *instant) {
    if (reading->zone_kind == OFFSET) {
        *instant = written - (SkInt128)reading->offset * SK_NANOS_PER_SECOND;
        return true;
    }
    bool simply = reading->zone_kind == ZONE_NAME && is_simple(call);
    g_autoptr(GTimeZone) zone = reading->zone_kind == ZONE_ID
                                    ? sk_zone_new_from(reading->zone_id.data, reading->zone_id.length)
                                    : sk_zone_new(simply ? reading->meaning.simple_zone : reading->meaning.zone);
    if (zone != NULL)
        *instant = simply ? simple_instant(call, written, reading->meaning, zone) : sk_timestamp_to_utc(written, zone);
    return zone != NULL;
}

static bool resolve(const SkCall *call, const Reading *reading, SkZonedTime *time) {
    int64_t days = 0, hour = reading->hour;
    if (!resolve_date(call, reading, &days) || !sk_date_in_range(days))
        return false;
    if (reading->afternoon && (is_simple(call) ? !reading->has_hour_of_day : hour < 12))
        hour += 12;
    *time =
        (SkZonedTime){sk_timestamp_of_date(format_of(call)->julian ? sk_date_to_julian(days) : days) + reading->nanos +
                      (SkInt128)((hour * 60 + reading->minute) * 60 + reading->second) * SK_NANOS_PER_SECOND};
    if (reading->zone_kind == NO_ZONE)
        return true;
    if (!resolve_zone(call, reading, time->local, &time->instant))
        return false;
    *time = sk_zoned_time_at(time->instant, call->query->zone);
    return true;
}

static bool read_by(SkCall *call, SkText text, SkDatePattern pattern, bool all_of_it, SkZonedTime *time) {
    Reading reading = {sk_scanner_trimmed(text.data, text.length), .civil = {1970, 1, 1}};
    return take_fields(call, &pattern, true, &reading) && (!all_of_it || sk_scanner_done(&reading.in)) &&
           resolve(call, &reading, time);
}

/* Brackets mark optional parts. Where the text does not fit so, they are literal, as in Hive 2 and in web logs. */
bool sk_read_time(SkCall *call, SkText text, SkText pattern_text, SkZonedTime *time) {
    SkDatePattern pattern = sk_date_pattern(pattern_text, format_of(call)->style);
    if (pattern.has_optional_parts && sk_text_has_any(pattern_text, "[") && read_by(call, text, pattern, true, time))
        return true;
    pattern.has_optional_parts = false;
    return read_by(call, text, pattern, is_strict(call), time);
}

bool sk_read_stored_time(SkQuery *query, SkText text, SkText pattern, SkInt128 *timestamp) {
    static const SkDateFormat format = {SK_DATES_STORED};
    static const SkScalar scalar = {.bound = &format};
    SkZonedTime time = {0};
    bool fits = sk_read_time(&(SkCall){query, .scalar = &scalar}, text, pattern, &time);
    *timestamp = time.local;
    return fits;
}
