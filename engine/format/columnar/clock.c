/* Neighbouring timestamps nearly always move by the same amount. So each is first tried against the run of values that
 * the last one lay in, and only one outside it is worked out in full. */
#include "engine/format/columnar/clock.h"

#include "engine/types/julian.h"

#define START_OF_1900 INT64_C(-2208988800)
#define FIRST_GREGORIAN_SECOND (SK_FIRST_GREGORIAN_DAY * SK_SECONDS_PER_DAY)
#define DAYS_SKIPPED_IN_1582 10
#define MODERN_BITS 77 /* of nanoseconds: under five million years */
/* No two offsets differ by this much. */
#define OFFSET_RANGE (2 * SK_SECONDS_PER_DAY)

/* The @length values from @first on all move by @shift. */
typedef struct {
    SkInt128 first;
    SkUint128 length;
    SkInt128 shift;
} Run;

static SkInt128 nanos_of(int64_t seconds) { return (SkInt128)seconds * SK_NANOS_PER_SECOND; }

static Run run_of(int64_t first, int64_t end, int64_t shift) {
    return (Run){nanos_of(first), (SkUint128)nanos_of(end - first), nanos_of(shift)};
}

/* Before this, stored seconds may not be the true instant. */
static int64_t end_of_legacy(const SkFileClock *clock) {
    if (clock->legacy_zone != NULL)
        return START_OF_1900;
    return clock->has_julian_times ? FIRST_GREGORIAN_SECOND : INT64_MIN;
}

static int64_t show_legacy(const SkFileClock *clock, int64_t stored) {
    int64_t reading = stored + sk_zone_standard_offset(clock->legacy_zone);
    int64_t day = sk_floor_div(reading, SK_SECONDS_PER_DAY);
    if (clock->has_julian_times)
        reading += (sk_date_from_julian(day) - day) * SK_SECONDS_PER_DAY;
    if (clock->legacy_zone == clock->zone)
        return reading;
    int64_t instant = reading - sk_zone_span_showing(clock->legacy_zone, reading).offset;
    return instant + sk_zone_span_at(clock->zone, instant).offset;
}

static Run run_from_seconds(const SkFileClock *clock, int64_t stored) {
    if (stored < end_of_legacy(clock))
        return run_of(stored, stored + 1, show_legacy(clock, stored) - stored);
    SkZoneSpan span = sk_zone_span_at(clock->zone, stored);
    /* A span may last for ever, but past the range of a TIMESTAMP lie the marked values. */
    int64_t first = MAX(MAX(span.first, end_of_legacy(clock)), INT32_MIN * SK_SECONDS_PER_DAY);
    return run_of(first, MIN(span.end, INT32_MAX * SK_SECONDS_PER_DAY + 1), span.offset);
}

static Run run_from_stored(const SkFileClock *clock, SkInt128 stored) {
    if (G_LIKELY(sk_timestamp_in_range(stored)))
        return run_from_seconds(clock, sk_timestamp_seconds(stored));
    SkInt128 mark = sk_timestamp_of_date(SK_SKIP_MARK_DAYS);
    bool may_be_marked = clock->skip_marks != SK_MARKS_ABSENT && stored > 0 && stored / mark <= SK_SKIPPED_BY_BOTH;
    int64_t marks = may_be_marked ? sk_skip_marks_of(sk_timestamp_split(stored).days) : 0;
    SkInt128 unmarked = stored - marks * mark;
    if (!sk_timestamp_in_range(unmarked))
        return (Run){stored, 1, 0};
    int64_t seconds = sk_timestamp_seconds(unmarked), instant = seconds;
    if (clock->skip_marks == SK_MARKS_DROPPED)
        return (Run){stored, 1, unmarked - stored + run_from_seconds(clock, seconds).shift};
    if (marks & SK_SKIPPED_BY_CALENDAR)
        instant -= DAYS_SKIPPED_IN_1582 * SK_SECONDS_PER_DAY;
    SkZoneSpan span = sk_zone_span_at(clock->zone, instant);
    if (marks & SK_SKIPPED_BY_ZONE)
        span = sk_zone_span_at(clock->zone, span.first - 1);
    return (Run){stored, 1, unmarked - stored + nanos_of(instant - seconds + span.offset)};
}

static Run run_to_stored(const SkFileClock *clock, SkInt128 shown) {
    if (!sk_timestamp_in_range(shown))
        return (Run){shown, 1, 0};
    int64_t reading = sk_timestamp_seconds(shown);
    SkZoneSpan span = sk_zone_span_showing(clock->zone, reading);
    int64_t instant = reading - span.offset, first = MAX(span.first + OFFSET_RANGE, end_of_legacy(clock));
    if (instant >= first && instant < span.end)
        return run_of(first + span.offset, span.end + span.offset, -span.offset);
    int marks = instant >= span.end ? SK_SKIPPED_BY_ZONE : 0;
    int64_t day = sk_floor_div(instant, SK_SECONDS_PER_DAY), stored_day = day;
    if (clock->has_julian_times && day < SK_FIRST_GREGORIAN_DAY) {
        bool is_skipped = day >= SK_FIRST_GREGORIAN_DAY - DAYS_SKIPPED_IN_1582;
        stored_day = is_skipped ? day + DAYS_SKIPPED_IN_1582 : sk_date_to_julian(day);
        marks |= is_skipped ? SK_SKIPPED_BY_CALENDAR : 0;
    }
    stored_day += marks * SK_SKIP_MARK_DAYS;
    return run_of(reading, reading + 1, (stored_day - day) * SK_SECONDS_PER_DAY - span.offset);
}

SK_INLINE void shift_timestamps(const SkFileClock *clock, SkVector *values,
                                Run (*find_run)(const SkFileClock *, SkInt128)) {
    SkInt128 *times = values->i128;
    Run run = {0};
    for (size_t i = 0, count = values->n_entries; i < count; i++) {
        if (G_UNLIKELY((SkUint128)times[i] - (SkUint128)run.first >= run.length)) {
            if (sk_entry_is_null(values, i))
                continue;
            run = find_run(clock, times[i]);
        }
        times[i] += run.shift;
    }
}

/* Whether each is from 1582-10-15 on. May say no of a value that is out of range. */
SK_VECTORISED static bool are_gregorian(const int64_t *days, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)days[i] - (uint64_t)SK_FIRST_GREGORIAN_DAY;
    return bits >> 63 == 0;
}

SK_INLINE void shift_dates(const SkFileClock *clock, SkVector *values, int64_t (*shift)(int64_t)) {
    if (!clock->has_julian_dates || are_gregorian(values->i64, values->n_entries))
        return;
    for (size_t i = 0; i < values->n_entries; i++)
        if (sk_date_in_range(values->i64[i]))
            values->i64[i] = shift(values->i64[i]);
}

/* Whether each is from 1970 on, and has no mark. */
SK_VECTORISED static bool are_modern(const SkInt128 *times, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)(times[i] >> 64);
    return bits >> (MODERN_BITS - 64) == 0;
}

static bool keeps_all(const SkFileClock *clock, const SkVector *values) {
    bool is_plain = end_of_legacy(clock) == INT64_MIN && clock->skip_marks == SK_MARKS_ABSENT;
    return clock->zone == NULL && (is_plain || are_modern(values->i128, values->n_entries));
}

void sk_clock_from_stored(const SkFileClock *clock, SkVector *values) {
    if (values->type->kind == SK_DATE)
        shift_dates(clock, values, sk_date_from_julian);
    else if (!keeps_all(clock, values))
        shift_timestamps(clock, values, run_from_stored);
}

void sk_clock_to_stored(const SkFileClock *clock, SkVector *values) {
    if (values->type->kind == SK_DATE)
        shift_dates(clock, values, sk_date_to_julian);
    else if (!keeps_all(clock, values))
        shift_timestamps(clock, values, run_to_stored);
}

bool sk_clock_keeps(const SkFileClock *clock, SkKind kind, SkInt128 least, G_GNUC_UNUSED SkInt128 greatest) {
    if (kind == SK_DATE)
        return !clock->has_julian_dates || least >= SK_FIRST_GREGORIAN_DAY;
    return clock->zone == NULL && least >= nanos_of(end_of_legacy(clock));
}

/* Clocks go back in autumn, so a value a little inside the bound may be shown outside it. */
SkInt128 sk_clock_bound(const SkFileClock *clock, SkInt128 stored, bool is_upper) {
    int64_t seconds = sk_timestamp_seconds(stored);
    Run run = run_from_seconds(clock, seconds);
    SkInt128 inside = stored + nanos_of(is_upper ? -OFFSET_RANGE : OFFSET_RANGE);
    bool is_steady = (SkUint128)(inside - run.first) < run.length;
    /* A Julian 29 February is shown as 1 March, which can put a time back by another day. */
    SkInt128 margin = is_steady ? 0 : nanos_of(OFFSET_RANGE + SK_SECONDS_PER_DAY);
    return stored + run.shift + (is_upper ? margin : -margin);
}
