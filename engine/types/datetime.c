#include "engine/types/datetime.h"
#include "config/time_zone.h"
#include "engine/types/zone_offsets.h"
#include <string.h>

#define MOST_KNOWN_ZONES 2048

static int64_t days_before_year(int64_t year) { return year * 365 + year / 4 - year / 100 + year / 400; }

int64_t sk_date_from_civil(SkCivil civil) {
    int64_t year = (int64_t)civil.year - (civil.month <= 2);
    return sk_floor_div(year, 400) * SK_DAYS_PER_ERA + days_before_year(sk_floor_mod(year, 400)) +
           sk_days_before_month((civil.month + 9) % 12) + civil.day - 1 - SK_DAYS_FROM_YEAR_0_MARCH;
}

int sk_days_in_month(int year, int month) {
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + ((month + month / 8) & 1);
}

int sk_date_day_of_year(int64_t days) {
    return (int)(days - sk_date_from_civil((SkCivil){sk_date_to_civil(days).year, 1, 0}));
}

int64_t sk_date_add_months(int64_t days, int32_t months) {
    SkCivil civil = sk_date_to_civil(days);
    int64_t total = (int64_t)civil.year * 12 + civil.month - 1 + months;
    civil.year = (int)sk_floor_div(total, 12);
    civil.month = (int)sk_floor_mod(total, 12) + 1;
    civil.day = MIN(civil.day, sk_days_in_month(civil.year, civil.month));
    return sk_date_from_civil(civil);
}

int64_t sk_timestamp_seconds(SkInt128 timestamp) {
    if (G_LIKELY(timestamp == (int64_t)timestamp))
        return sk_floor_div((int64_t)timestamp, SK_NANOS_PER_SECOND);
    return (int64_t)(timestamp / SK_NANOS_PER_SECOND - (timestamp % SK_NANOS_PER_SECOND < 0));
}

SkTimestampParts sk_timestamp_split(SkInt128 timestamp) {
    int64_t seconds = sk_timestamp_seconds(timestamp);
    return (SkTimestampParts){sk_floor_div(seconds, SK_SECONDS_PER_DAY), (int)sk_floor_mod(seconds, SK_SECONDS_PER_DAY),
                              (int)(timestamp - (SkInt128)seconds * SK_NANOS_PER_SECOND)};
}

SkInt128 sk_timestamp_from_utc(SkInt128 utc, GTimeZone *zone) {
    return utc +
           (SkInt128)sk_zone_span_at(sk_zone_offsets(zone), sk_timestamp_seconds(utc)).offset * SK_NANOS_PER_SECOND;
}

SkInt128 sk_timestamp_to_utc(SkInt128 local, GTimeZone *zone) {
    return local - (SkInt128)sk_zone_span_showing(sk_zone_offsets(zone), sk_timestamp_seconds(local)).offset *
                       SK_NANOS_PER_SECOND;
}

static GTimeZone *load_zone(const char *name) {
    static const char *const short_names[][2] = {
        {"ACT", "Australia/Darwin"},
        {"AET", "Australia/Sydney"},
        {"AGT", "America/Argentina/Buenos_Aires"},
        {"ART", "Africa/Cairo"},
        {"AST", "America/Anchorage"},
        {"BET", "America/Sao_Paulo"},
        {"BST", "Asia/Dhaka"},
        {"CAT", "Africa/Harare"},
        {"CNT", "America/St_Johns"},
        {"CST", "America/Chicago"},
        {"CTT", "Asia/Shanghai"},
        {"EAT", "Africa/Addis_Ababa"},
        {"ECT", "Europe/Paris"},
        {"IET", "America/Indiana/Indianapolis"},
        {"IST", "Asia/Kolkata"},
        {"JST", "Asia/Tokyo"},
        {"MIT", "Pacific/Apia"},
        {"NET", "Asia/Yerevan"},
        {"NST", "Pacific/Auckland"},
        {"PLT", "Asia/Karachi"},
        {"PNT", "America/Phoenix"},
        {"PRT", "America/Puerto_Rico"},
        {"PST", "America/Los_Angeles"},
        {"SST", "Pacific/Guadalcanal"},
        {"VST", "Asia/Ho_Chi_Minh"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(short_names); i++)
        if (strcmp(name, short_names[i][0]) == 0)
            return sk_time_zone_named(short_names[i][1]);
    return g_ascii_strcasecmp(name, "LOCAL") != 0 ? sk_time_zone_named(name) : NULL;
}

static void drop_zone(void *zone) {
    if (zone != NULL)
        g_time_zone_unref(zone);
}

/* Loading reads a file, and each row may name another zone. So the answers are kept, those of unknown names too. */
GTimeZone *sk_zone_new(const char *name) {
    static GMutex lock;
    static GHashTable *known;
    if (strlen(name) >= SK_ZONE_NAME_ROOM)
        return NULL;
    g_mutex_lock(&lock);
    if (known == NULL)
        known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, drop_zone);
    void *zone = NULL;
    if (!g_hash_table_lookup_extended(known, name, NULL, &zone)) {
        if (g_hash_table_size(known) == MOST_KNOWN_ZONES)
            g_hash_table_remove_all(known);
        zone = load_zone(name);
        g_hash_table_insert(known, g_strdup(name), zone);
    }
    if (zone != NULL)
        g_time_zone_ref(zone);
    g_mutex_unlock(&lock);
    return zone;
}

GTimeZone *sk_zone_new_from(const char *text, size_t length) {
    char name[SK_ZONE_NAME_ROOM] = "";
    if (length == 0 || length >= sizeof name || memchr(text, '\0', length) != NULL)
        return NULL;
    return sk_zone_new(memcpy(name, text, length));
}
