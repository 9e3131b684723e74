#include "engine/base/span.h"

#include <time.h>

static _Thread_local SkStopwatch *attached;

/* Unlike the time of day, it does not depend on how many threads share a core. */
static int64_t thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t sk_serial_section_begin(void) { return attached != NULL && attached->depth++ == 0 ? thread_cpu_ns() : 0; }

void sk_serial_section_end(const int64_t *began_ns) {
    if (attached != NULL && --attached->depth == 0)
        attached->serial_ns += thread_cpu_ns() - *began_ns;
}

int64_t sk_parallel_section_begin(void) { return attached != NULL ? thread_cpu_ns() : 0; }

void sk_parallel_section_end(const int64_t *began_ns) {
    if (attached != NULL)
        attached->parallel_ns += thread_cpu_ns() - *began_ns;
}

int64_t sk_span_mark(void) {
    return attached != NULL ? attached->chain_ns + thread_cpu_ns() - attached->clock_ns - attached->serial_ns : 0;
}

void sk_span_follow(int64_t mark) {
    if (attached != NULL)
        attached->chain_ns = MAX(attached->chain_ns, mark);
}

void sk_stopwatch_attach(SkStopwatch *stopwatch) {
    attached = stopwatch;
    if (stopwatch != NULL)
        stopwatch->clock_ns = thread_cpu_ns();
}

SkLap sk_stopwatch_lap(SkStopwatch *stopwatch, SkLapKind kind) {
    int64_t total_ns = thread_cpu_ns() - stopwatch->clock_ns;
    SkLap lap = {total_ns, total_ns};
    if (kind != SK_LAP_ALONE)
        lap.serial_ns = kind == SK_LAP_PARALLEL ? stopwatch->serial_ns : total_ns - stopwatch->parallel_ns;
    stopwatch->clock_ns += total_ns;
    stopwatch->chain_ns += total_ns - lap.serial_ns;
    stopwatch->serial_ns = stopwatch->parallel_ns = 0;
    return lap;
}
