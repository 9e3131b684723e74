#pragma once
/* What operators and formats tell EXPLAIN ANALYZE about the span, the longest chain of work that cannot run in
 * parallel. The scheduler itself counts claims, next_phase(), release() and in-order pipelines as serial, and takes the
 * morsels or tasks of one phase to be independent. These calls report the rest. They do nothing unless a run is
 * measured. */
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Counts the rest of the enclosing block as serial: it holds a lock or a turn that all workers need. These may nest. */
#define SK_SERIAL_SECTION                                                                                              \
    __attribute__((cleanup(sk_serial_section_end))) G_GNUC_UNUSED int64_t serial_section = sk_serial_section_begin()
int64_t sk_serial_section_begin(void);
void sk_serial_section_end(const int64_t *began_ns);

/* The opposite, for the rest of a block in a claim that holds no lock. These do not nest. */
#define SK_PARALLEL_SECTION                                                                                            \
    __attribute__((cleanup(sk_parallel_section_end))) G_GNUC_UNUSED int64_t parallel_section =                         \
        sk_parallel_section_begin()
int64_t sk_parallel_section_begin(void);
void sk_parallel_section_end(const int64_t *began_ns);

/* For work that depends on other work of the same phase. The earlier work takes a mark when it ends, and the later
 * follows that mark when it starts. A worker's chain starts from 0 with each claim and each task. */
int64_t sk_span_mark(void);
void sk_span_follow(int64_t mark);

/* The scheduler's side: one worker's stopwatch. */
typedef struct {
    int64_t clock_ns;    /* its thread's CPU time at the last lap */
    int64_t serial_ns;   /* in serial sections since then */
    int64_t parallel_ns; /* likewise */
    int64_t chain_ns;    /* the length of its chain then */
    unsigned depth;      /* of serial sections */
} SkStopwatch;

/* The calls above report to @stopwatch on this thread from now on, or to nothing if it is NULL. Starts a lap. */
void sk_stopwatch_attach(SkStopwatch *stopwatch);

typedef struct {
    int64_t total_ns, serial_ns;
} SkLap;

typedef enum { SK_LAP_PARALLEL, SK_LAP_SERIAL, SK_LAP_ALONE } SkLapKind;

/* Ends a lap and starts the next. Sections are exceptions to its @kind, unless it ran alone. What was not serial
 * lengthens the chain. */
SkLap sk_stopwatch_lap(SkStopwatch *stopwatch, SkLapKind kind);
