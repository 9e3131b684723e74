/* Writes a time by a date pattern. */
#include "engine/functions/scalar/date/date_pattern.h"
#include "engine/types/julian.h"
#include "engine/types/print.h"
#include "engine/types/zone_offsets.h"
#include <stdlib.h>

#define MODIFIED_JULIAN_DAY_OF_1970 40587
/* Any field fits. A zone's long name is the longest. */
#define FIELD_ROOM 128

typedef struct {
    const SkZonedTime *zoned;
    SkTimestampParts moment;
    SkCivil civil;
    GTimeZone *zone;
    const SkDateFormat *format;
    bool simple, u_is_weekday;
} Time;

/* A week belongs to the year of its Saturday. */
static int64_t end_of_week(int64_t days) { return days + 6 - sk_date_weekday(days) % 7; }

static int64_t field_number(const Time *time, SkDateField field) {
    int64_t days = time->moment.days;
    int hour = time->moment.second / 3600;
    switch (field.letter) {
    case 'u':
        return time->u_is_weekday ? sk_date_weekday(days) : time->civil.year;
    case 'y':
        return time->civil.year > 0 ? time->civil.year : 1 - time->civil.year;
    case 'Y':
        return sk_date_to_civil(end_of_week(days)).year;
    case 'Q':
    case 'q':
        return (time->civil.month + 2) / 3;
    case 'M':
    case 'L':
        return time->civil.month;
    case 'w':
        return (sk_date_day_of_year(end_of_week(days)) + 6) / 7;
    case 'W':
        return (int)(time->civil.day + end_of_week(days) - days + 6) / 7;
    case 'F':
        return (time->civil.day + 6) / 7;
    case 'd':
        return time->civil.day;
    case 'D':
        return sk_date_day_of_year(sk_date_from_civil(time->civil));
    case 'g':
        return days + MODIFIED_JULIAN_DAY_OF_1970;
    case 'H':
        return hour;
    case 'k':
        return (hour + 23) % 24 + 1;
    case 'K':
        return hour % 12;
    case 'h':
        return (hour + 11) % 12 + 1;
    case 'm':
        return time->moment.second / 60 % 60;
    case 's':
        return time->moment.second % 60;
    case 'S':
        return time->moment.nanos / 1000000;
    case 'A':
        return time->moment.second * 1000 + time->moment.nanos / 1000000;
    case 'N':
        return time->moment.second * SK_NANOS_PER_SECOND + time->moment.nanos;
    case 'n':
        return time->moment.nanos;
    default:
        return sk_date_weekday(days) % 7 + 1;
    }
}

static char *print_name(char *out, const Time *time, const char *name, size_t count) {
    return mempcpy(out, name, count <= 3 ? 3 : count == 5 && !time->simple ? 1 : strlen(name));
}

static char *print_quarter(char *out, int64_t quarter, size_t count) {
    static const char *const ordinals[] = {"1st", "2nd", "3rd", "4th"};
    if (count == 4)
        return stpcpy(stpcpy(out, ordinals[quarter - 1]), " quarter");
    return sk_print_int64(stpcpy(out, count == 3 ? "Q" : ""), quarter);
}

static char *print_era(char *out, const Time *time, size_t count) {
    bool common = time->civil.year > 0;
    if (time->simple || count <= 3)
        return stpcpy(out, common ? "AD" : "BC");
    return mempcpy(out, common ? "Anno Domini" : "Before Christ", count > 4 ? 1 : common ? 11 : 13);
}

/* A NULL @separator leaves out the minutes. */
static char *print_offset(char *out, int minutes, unsigned hour_digits, const char *separator) {
    out = sk_print_padded(stpcpy(out, minutes < 0 ? "-" : "+"), (uint64_t)abs(minutes) / 60, hour_digits);
    return separator != NULL ? sk_print_padded(stpcpy(out, separator), (uint64_t)abs(minutes) % 60, 2) : out;
}

static char *print_zone(char *out, const Time *time, SkDateField field) {
    int64_t instant = sk_timestamp_seconds(sk_zoned_time_instant(time->zoned, time->zone));
    int interval = g_time_zone_find_interval(time->zone, G_TIME_TYPE_UNIVERSAL, instant);
    int minutes = (int)(sk_zone_span_at(sk_zone_offsets(time->zone), instant).offset / 60);
    const SkZoneNames *names = time->format->zone_names;
    char letter = field.letter;
    size_t count = time->simple && letter == 'Z' ? 1 : field.count;
    if (letter == 'z' && names != NULL) {
        bool is_daylight = sk_zone_is_daylight(time->zone, names, interval);
        return stpcpy(out, (count < 4 ? names->abbreviations : names->long_names)[is_daylight]);
    }
    if (letter == 'V' || (letter == 'z' && !time->simple))
        return mempcpy(out, time->format->zone_id, strnlen(time->format->zone_id, FIELD_ROOM));
    if (letter == 'z' || letter == 'O' || (letter == 'Z' && count == 4)) {
        bool brief = letter == 'O' && count < 4;
        out = stpcpy(out, "GMT");
        return minutes == 0 ? out : print_offset(out, minutes, brief ? 1 : 2, brief && minutes % 60 == 0 ? NULL : ":");
    }
    if (minutes == 0 && (letter == 'X' || (letter == 'Z' && count == 5)))
        return stpcpy(out, "Z");
    if (letter != 'Z' && count == 1 && (minutes % 60 == 0 || time->simple))
        return print_offset(out, minutes, 2, NULL);
    return print_offset(out, minutes, 2, count == 5 || (letter != 'Z' && count == 3) ? ":" : "");
}

static char *print_number(char *out, const Time *time, SkDateField field) {
    int64_t number = field_number(time, field);
    bool is_year = field.letter == 'y' || field.letter == 'Y' || (field.letter == 'u' && !time->u_is_weekday);
    if (is_year && field.count == 2)
        number = llabs(number) % 100;
    if (number < 0 || (is_year && field.count == 4 && number > 9999 && !time->simple))
        *out++ = number < 0 ? '-' : '+';
    return sk_print_padded(out, (uint64_t)llabs(number), (unsigned)field.count);
}

static char *print_field(char *out, const Time *time, SkDateField field) {
    char letter = field.letter;
    if (letter == '\0')
        return mempcpy(out, &field.literal, 1);
    if (letter == '[' || letter == ']' || letter == 'p')
        return out;
    if (letter == 'E' || ((letter == 'e' || letter == 'c') && field.count > 2))
        return print_name(out, time, sk_day_names[sk_date_weekday(time->moment.days) - 1], field.count);
    if ((letter == 'M' || letter == 'L') && field.count > 2)
        return print_name(out, time, sk_month_names[time->civil.month - 1], field.count);
    if ((letter == 'Q' || letter == 'q') && field.count > 2)
        return print_quarter(out, field_number(time, field), field.count);
    if (letter == 'a')
        return stpcpy(out, time->moment.second < 12 * 3600 ? "AM" : "PM");
    if (letter == 'G')
        return print_era(out, time, field.count);
    if (letter == 'S' && !time->simple) {
        sk_print_padded(out, (uint64_t)time->moment.nanos, 9);
        return out + MIN(field.count, 9);
    }
    if (g_ascii_toupper(letter) == 'Z' || g_ascii_toupper(letter) == 'X' || letter == 'V' || letter == 'O')
        return print_zone(out, time, field);
    return print_number(out, time, field);
}

bool sk_put_time(SkCall *call, const SkZonedTime *zoned, SkText text) {
    Time time = {zoned, sk_timestamp_split(zoned->local), .zone = call->query->zone, .format = call->scalar->bound};
    time.simple = time.format->style == SK_DATES_SIMPLE;
    /* Superset asks for the day of the week by the pattern u, as in Hive 2. */
    time.u_is_weekday = time.simple || sk_text_is(text, "u");
    time.civil = sk_date_to_civil(time.format->julian ? sk_date_from_julian(time.moment.days) : time.moment.days);
    SkDatePattern pattern = sk_date_pattern(text, time.format->style);
    size_t width = 0; /* that a p asks of the next field */
    for (SkDateField field; sk_date_pattern_next(&pattern, &field); width = field.letter == 'p' ? field.count : 0) {
        char *room = sk_put_room(call, FIELD_ROOM);
        if (room == NULL)
            break;
        size_t length = (size_t)(print_field(room, &time, field) - room);
        if (length < width) {
            memmove(room + width - length, room, length);
            memset(room, ' ', width - length);
        }
        call->text.length = (size_t)(room - call->text.data) + MAX(length, width);
    }
    return !pattern.broken;
}
