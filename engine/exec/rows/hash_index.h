#pragma once
/* Finds records by their keys, with linear probing. It owns only its slots, so the records must stay where they are.
 * One thread at a time may change it. */
#include "engine/exec/rows/records.h"

/* A slot is 0, or a record's address with 16 bits of its hash above it. */
typedef struct {
    uint64_t *slots;
    size_t mask;
} SkHashIndex;

#define SK_SLOT_ADDRESS ((UINT64_C(1) << 48) - 1)

static inline uint64_t sk_slot_of(const SkRecord *record) {
    return (record->hash << 16 & ~SK_SLOT_ADDRESS) | (uintptr_t)record;
}
static inline SkRecord *sk_slot_record(uint64_t slot) {
    return (SkRecord *)(uintptr_t)(slot & SK_SLOT_ADDRESS); // NOLINT(performance-no-int-to-ptr)
}
static inline bool sk_slot_may_hold(uint64_t slot, uint64_t hash) { return (slot ^ hash << 16) <= SK_SLOT_ADDRESS; }
static inline size_t sk_hash_index_capacity(const SkHashIndex *index) {
    return index->slots != NULL ? index->mask / 2 : 0;
}

/* Makes room for at least @capacity records, keeping those that are there. */
bool sk_hash_index_reserve(SkHashIndex *index, size_t capacity, SkAccount *account,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_hash_index_clear(SkHashIndex *index);

static inline bool sk_record_has_key(const SkRecord *record, const char *key, size_t length) {
    if (record->key_length != length)
        return false;
    size_t at = 0;
    for (; at + 8 <= length; at += 8)
        if (sk_load_64(record->key + at) != sk_load_64(key + at))
            return false;
    return at == length ||
           ((sk_load_64(record->key + at) ^ sk_load_64(key + at)) & ((UINT64_C(1) << 8 * (length - at)) - 1)) == 0;
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline uint64_t *sk_hash_index_find(const SkHashIndex *index, uint64_t hash, const char *key, size_t length) {
    for (size_t i = hash;; i++) {
        uint64_t *slot = &index->slots[i & index->mask];
        if (*slot == 0 || (sk_slot_may_hold(*slot, hash) && sk_record_has_key(sk_slot_record(*slot), key, length)))
            return slot;
    }
}

/* A batch of lookups calls the first for every key, then the second, so that their cache misses overlap. */
static inline void sk_hash_index_prefetch_slot(const SkHashIndex *index, uint64_t hash) {
    __builtin_prefetch(&index->slots[hash & index->mask]);
}
static inline void sk_hash_index_prefetch_record(const SkHashIndex *index, uint64_t hash) {
    const uint64_t *slot = &index->slots[hash & index->mask];
    for (size_t i = hash; *slot != 0 && !sk_slot_may_hold(*slot, hash);)
        slot = &index->slots[++i & index->mask];
    const char *record = *slot != 0 ? (char *)sk_slot_record(*slot) : (char *)slot;
    __builtin_prefetch(record);
    __builtin_prefetch(record + 40);
}
