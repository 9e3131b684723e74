#pragma once
/* The proleptic Gregorian calendar. A date is days since 1970-01-01; a timestamp is zoneless nanoseconds since then. */
#include "engine/base/kernel.h"
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SK_NANOS_PER_SECOND INT64_C(1000000000)
#define SK_SECONDS_PER_DAY INT64_C(86400)
#define SK_NANOS_PER_DAY (SK_SECONDS_PER_DAY * SK_NANOS_PER_SECOND)

typedef struct {
    int year, month, day; /* the last two count from 1 */
} SkCivil;

typedef struct {
    int64_t days;
    int second; /* of the day */
    int nanos;
} SkTimestampParts;

/* These round down, for a positive @divisor. */
static inline int64_t sk_floor_div(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0); }
static inline int64_t sk_floor_mod(int64_t value, int64_t divisor) {
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

/* Dates lie within 32 bits of days, as Hive's do, and timestamps on such dates. */
static inline bool sk_date_in_range(int64_t days) { return days >= INT32_MIN && days <= INT32_MAX; }
static inline bool sk_timestamp_in_range(SkInt128 timestamp) {
    return timestamp >= (SkInt128)INT32_MIN * SK_NANOS_PER_DAY && timestamp <= (SkInt128)INT32_MAX * SK_NANOS_PER_DAY;
}

/* The calendar repeats every era of 400 years. Counting each year from March puts the leap day at its end. */
#define SK_DAYS_PER_ERA 146097
#define SK_DAYS_FROM_YEAR_0_MARCH 719468
static inline int sk_days_before_month(int months_from_march) { return (153 * months_from_march + 2) / 5; }

/* The date @n_eras and @days after 1970-01-01, where @days is less than an era either way. It keeps to 32 bits so that
 * a loop over it can use vector instructions. */
static inline SkCivil sk_eras_to_civil(int32_t n_eras, int32_t days) {
    uint32_t from_year_0 = (uint32_t)(days + SK_DAYS_FROM_YEAR_0_MARCH), in_era = from_year_0 % SK_DAYS_PER_ERA;
    int32_t era = n_eras + (int32_t)(from_year_0 / SK_DAYS_PER_ERA);
    uint32_t century = (4 * in_era + 3) / SK_DAYS_PER_ERA, in_century = in_era - century * 36524;
    uint32_t year = (4 * in_century + 3) / 1461, in_year = in_century - year * 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    return (SkCivil){(int)((uint32_t)era * 400 + century * 100 + year) + (month >= 10),
                     (int)month + 3 - 12 * (month >= 10), (int)in_year - sk_days_before_month((int)month) + 1};
}
static inline SkCivil sk_date_to_civil(int64_t days) {
    return sk_eras_to_civil((int32_t)(days / SK_DAYS_PER_ERA), (int32_t)(days % SK_DAYS_PER_ERA));
}
/* A day past the month's end runs on into the next month. */
int64_t sk_date_from_civil(SkCivil civil);
int sk_days_in_month(int year, int month);
/* From 1. */
int sk_date_day_of_year(int64_t days);
/* Monday is 1 and Sunday is 7. */
static inline int sk_date_weekday(int64_t days) { return (int)sk_floor_mod(days + 3, 7) + 1; }
/* Keeps the day of the month where it can, else takes the month's last. */
int64_t sk_date_add_months(int64_t days, int32_t months);

static inline SkInt128 sk_timestamp_of_date(int64_t days) { return (SkInt128)days * SK_NANOS_PER_DAY; }
SkTimestampParts sk_timestamp_split(SkInt128 timestamp);
/* Rounded down. */
int64_t sk_timestamp_seconds(SkInt128 timestamp);

/* What clocks in @zone show at the instant @utc, and the reverse. As in Java, a time that occurs twice is the earlier
 * instant, and one that is skipped moves on by the length of the gap. */
SkInt128 sk_timestamp_from_utc(SkInt128 utc, GTimeZone *zone);
SkInt128 sk_timestamp_to_utc(SkInt128 local, GTimeZone *zone);
/* Every zone's name fits, with its NUL. */
#define SK_ZONE_NAME_ROOM 64
/* A zone by any name that Java knows: Asia/Shanghai, GMT+8, +05:30, PST. NULL when there is none. */
GTimeZone *sk_zone_new(const char *name);
/* The same for a name with no NUL after it. */
GTimeZone *sk_zone_new_from(const char *text, size_t length);
