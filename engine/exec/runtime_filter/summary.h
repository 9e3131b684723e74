#pragma once
/* What is known of a set of values: enough to tell of most other values that they are not among them. */
#include "engine/plan/ir/runtime_filter.h"
#include "engine/types/compare.h"

/* A longer string is not kept as a bound, or listed. */
#define SK_LONGEST_HELD_STRING 128

/* A value with its own copy of a string's bytes. Copy it with sk_held_value_set(). */
typedef struct {
    union {
        SkInt128 i128;
        int64_t i64;
        SkString string;
    };
    char bytes[SK_LONGEST_HELD_STRING];
} SkHeldValue;

/* False for a string that is too long. */
bool sk_held_value_set(SkHeldValue *held, const SkVector *vector, size_t entry);
static inline SkVector sk_held_value_vector(const SkHeldValue *held, const SkType *type) {
    return (SkVector){type, .n_entries = 1, .data = (void *)&held->i128};
}

/* NULLs are left out. With only its type set, it promises nothing. */
typedef struct {
    const SkType *type;
    bool is_empty, has_bounds;
    SkHeldValue least, greatest;
    /* At most one of these two. The bitmap has a bit for each integer within the bounds, and then one that is clear. */
    const uint64_t *bitmap, *bloom;
    uint64_t bloom_mask;
    GPtrArray *listed; /* all of them as SkVector items, in order, if they are few; else NULL */
} SkSummary;

/* The Bloom filter sets four bits of one word for each value. An integer is its own fingerprint. */
SK_INLINE uint64_t sk_fingerprint(SkLayout layout, const SkVector *vector, size_t entry) {
    switch (layout) {
    case SK_LAYOUT_I64:
        return (uint64_t)vector->i64[entry];
    case SK_LAYOUT_STRING:
        return sk_string_hash(&vector->strings[entry]);
    default:
        return sk_entry_hash(vector, entry);
    }
}
static inline uint64_t sk_bloom_hash(uint64_t fingerprint) { return sk_hash_words(fingerprint, 0); }
static inline uint64_t sk_bloom_bits(uint64_t hash) {
    return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63) | UINT64_C(1) << (hash >> 46 & 63) |
           UINT64_C(1) << (hash >> 40 & 63);
}

/* sk_entry_compare() for entries that are not NULL. */
SK_INLINE int sk_compare_to_held(SkLayout layout, const SkVector *vector, size_t entry, const SkHeldValue *held) {
    switch (layout) {
    case SK_LAYOUT_I64:
        return (vector->i64[entry] > held->i64) - (vector->i64[entry] < held->i64);
    case SK_LAYOUT_I128:
        return (vector->i128[entry] > held->i128) - (vector->i128[entry] < held->i128);
    case SK_LAYOUT_STRING:
        return sk_string_compare(&vector->strings[entry], &held->string);
    default: {
        double number;
        memcpy(&number, &held->i64, sizeof number);
        return sk_double_compare(vector->f64[entry], number);
    }
    }
}

/* Lists in @kept, in order, those of @n_rows of @subject that may pass @filter, and gives how many they are. */
size_t sk_summary_select(const SkSummary *summary, const SkRuntimeFilter *filter, const SkVector *subject,
                         size_t n_rows, uint32_t *kept);
