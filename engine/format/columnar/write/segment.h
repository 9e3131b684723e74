#pragma once
/* Consecutive rows, held compactly and by field until they are encoded. The form suits both formats.
 *
 * A field has a slot for each row, for each struct above it that is not NULL, or for each item of the list above it.
 * The slots that are not NULL have values, which are one or two integers:
 *
 *   BOOLEAN, integers, DATE      the value, as the file's clock has it
 *   FLOAT, DOUBLE                the bits of the double
 *   DECIMAL                      the low word and, unless the type is short, the high one
 *   TIMESTAMP                    seconds since 1970 by the file's clock, and nanoseconds after that
 *   strings                      a code into the segment's dictionary; or a length, with the bytes beside it
 *   ARRAY, MAP                   the length */
#include "engine/format/columnar/write/options.h"
#include "engine/types/decimal.h"

/* Integers, as their distances from a lower bound, in the fewest of 0, 1, 2, 4 or 8 bytes that reach the upper one. */
typedef struct {
    int64_t least, greatest;
    const void *distances;
} SkNarrowed;

static inline unsigned sk_narrowed_width(const SkNarrowed *numbers) {
    uint64_t span = (uint64_t)numbers->greatest - (uint64_t)numbers->least;
    return span == 0 ? 0 : span <= UINT8_MAX ? 1 : span <= UINT16_MAX ? 2 : span <= UINT32_MAX ? 4 : 8;
}

bool sk_narrow(const int64_t *values, size_t count, SkArena *arena, SkNarrowed *out,
               GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_widen(const SkNarrowed *numbers, size_t first, size_t count, int64_t *out);

/* What a segment's code stands for in the dictionary of a whole group. */
typedef struct {
    uint32_t code, length;
} SkRecoding;

/* Up to SK_BATCH_ROWS slots. */
typedef struct SkSlotBlock {
    struct SkSlotBlock *next;
    uint16_t n_slots, n_values;
    bool is_coded;
    const uint64_t *present; /* a bit for each slot that has a value; NULL if all do, or none */
    SkNarrowed first;
    union {
        SkNarrowed second;
        struct {
            const char *bytes; /* end to end, each after its length if the options say so */
            size_t n_bytes;
        };
        const SkRecoding *recodings; /* set when the group is encoded */
    };
} SkSlotBlock;

/* Makes @block hold the listed @strings as lengths and bytes. No list stands for 0, 1, 2, ... */
bool sk_slot_block_set_strings(SkSlotBlock *block, const SkString *strings, const uint32_t *listed,
                               unsigned length_bytes, SkArena *arena, GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct {
    SkSlotBlock *first, *last;
    size_t n_slots, n_values;
    size_t n_coded, uncoded_bytes; /* of strings, as they were collected */
    const SkString *entries;       /* distinct, and each in use */
    size_t n_entries;
} SkSegmentField;

/* How much a segment or a group holds. */
typedef struct {
    size_t n_rows;
    size_t n_bytes; /* about what it will take in the file before compression */
    size_t held;    /* in memory */
} SkRowsSize;

typedef struct SkSegment {
    struct SkSegment *next;
    SkArena *arena; /* has all of it */
    SkRowsSize size;
    struct SkBufferedRows *uncollected; /* in place of the arena and the fields: see splitter.h */
    SkSegmentField fields[];
} SkSegment;
