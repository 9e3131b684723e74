#pragma once
/* Parquet's mix of runs and bit-packing, for levels, dictionary codes and booleans. Each function takes the next @count
 * values, and gives false if there are fewer. */
#include "engine/format/parquet/read/thrift.h"
#include "engine/format/reader.h"

typedef struct {
    SkThrift in;
    unsigned width;
    size_t n_left; /* in the present run */
    uint32_t value;
    const uint8_t *packed; /* NULL in a run of one value */
    size_t index;          /* of the next packed value */
    bool is_high_first;
} SkHybrid;

/* @width is at most 32. */
static inline SkHybrid sk_hybrid(SkBytes bytes, unsigned width) { return (SkHybrid){sk_thrift(bytes), width}; }
/* Values that are only packed, with no header. */
static inline SkHybrid sk_hybrid_packed(const uint8_t *bytes, size_t count, unsigned width, bool is_high_first) {
    return (SkHybrid){.width = width, .n_left = count, .packed = bytes, .is_high_first = is_high_first};
}

/* @out needs SK_UNPACK_PADDING more than all that @selection counts. */
bool sk_hybrid_read(SkHybrid *hybrid, SkSelection selection, uint32_t *out) G_GNUC_WARN_UNUSED_RESULT;
/* For a width of 1. Sets those of @bits from @first on, which are all clear, and counts the ones. */
bool sk_hybrid_read_bits(SkHybrid *hybrid, size_t count, uint64_t *bits, size_t first,
                         size_t *n_ones) G_GNUC_WARN_UNUSED_RESULT;
