#pragma once
/* A cell's key: the codes of its dimensions, packed into one or more words. A field of 0 means ALL.
 *
 * Fields lie from the highest bit down, in the order in which the roll-up takes them; a field's index in that order is
 * its level. The top bit of the first word is always set, so that zeroed memory holds no key.
 * Dictionaries grow while rows arrive, so there are several layouts over time, and keys are converted to the last. */
#include "engine/base/kernel.h"
#include "engine/plan/ir/plan.h"

#define SK_KEY_MARK (UINT64_C(1) << 63)
#define SK_MAX_KEY_WORDS SK_MAX_GROUPING_KEYS
#define SK_SMEAR_STEPS 5 /* a field has at most 2^5 bits */

typedef struct {
    unsigned dimension; /* its index among the written keys */
    unsigned word, shift, width;
    uint64_t mask;
} SkKeyField;

/* The constants for working on all the fields of one word at once. */
typedef struct {
    uint64_t top_bits, lower_bits;
    uint64_t smear[SK_SMEAR_STEPS]; /* the bits that have the bit 2^i places up in their own field */
} SkKeyWord;

typedef struct {
    size_t n_fields, n_words;
    SkKeyField fields[SK_MAX_GROUPING_KEYS];
    unsigned level_of[SK_MAX_GROUPING_KEYS]; /* by dimension */
    SkKeyWord words[SK_MAX_KEY_WORDS];
} SkKeyLayout;

/* For dimensions with these highest codes. The caller frees it with g_free(). */
SkKeyLayout *sk_key_layout_new(const SkAggregatePlan *plan, const uint32_t *sizes);
bool sk_key_layout_fits(const SkKeyLayout *layout, const uint32_t *sizes);

/* @codes has SK_BATCH_ROWS items for each dimension. */
void sk_cell_keys_pack(const SkKeyLayout *layout, const uint32_t *codes, size_t n_rows, uint64_t *keys);
/* One field of keys that lie @stride words apart. */
void sk_cell_keys_unpack(const SkKeyField *field, const uint64_t *keys, size_t stride, size_t count, uint32_t *codes);
void sk_key_convert(const SkKeyLayout *from, const uint64_t *key, const SkKeyLayout *to, uint64_t *out);

/* How many of the first word's low bits hold fields. */
static inline unsigned sk_key_layout_bits(const SkKeyLayout *layout) {
    return layout->fields[0].shift + layout->fields[0].width;
}

static inline uint32_t sk_key_code(const SkKeyField *field, const uint64_t *key) {
    return (uint32_t)((key[field->word] & field->mask) >> field->shift);
}

/* Every bit of each field that is not zero in @word. */
SK_INLINE uint64_t sk_key_nonzero_fields(const SkKeyWord *shape, uint64_t word) {
    uint64_t found = (((word & shape->lower_bits) + shape->lower_bits) | word) & shape->top_bits;
    for (unsigned step = 0; step < SK_SMEAR_STEPS; step++)
        found |= (found >> (1U << step)) & shape->smear[step];
    return found;
}

/* One word of the nearest common ancestor: the fields that agree, and ALL elsewhere. */
SK_INLINE uint64_t sk_key_meet(const SkKeyWord *shape, uint64_t a, uint64_t b) {
    return a & ~sk_key_nonzero_fields(shape, a ^ b);
}

SK_INLINE bool sk_key_equal(const uint64_t *a, const uint64_t *b, size_t n_words) {
    uint64_t difference = 0;
    for (size_t i = 0; i < n_words; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

/* The bits of one word in which any two keys differ. They lie @stride words apart. */
static inline uint64_t sk_keys_varying(const uint64_t *keys, size_t stride, size_t count, size_t word) {
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= keys[i * stride + word] ^ keys[word];
    return varying;
}

SK_INLINE void sk_words_copy(uint64_t *to, const uint64_t *from, size_t n_words) {
    for (size_t i = 0; i < n_words; i++)
        to[i] = from[i];
}

/* Use the top bits. */
SK_INLINE uint64_t sk_key_hash(const uint64_t *key, size_t n_words, uint64_t seed) {
    uint64_t hash = seed;
    for (size_t i = 0; i < n_words; i++)
        hash = (hash ^ hash >> 32 ^ key[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}
