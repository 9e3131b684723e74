#include "engine/cube/dictionary.h"

#include "engine/cube/value_key.h"
#include "engine/exec/rows/radix.h"
#include "engine/types/compare.h"

#include <stdatomic.h>

#define FEWEST_CACHE_BITS 8
#define MOST_CACHE_BITS 15
/* Caches stay this sparse, so that nearly every value is in the first slot tried. */
#define CACHE_SLOTS_PER_VALUE 8
/* Downstream operators keep something for each entry of a lasting dictionary, which pays only for small ones. */
#define MOST_LASTING_ENTRIES 65536
#define PREFETCH_DISTANCE 8
#define MOST_SHARD_BITS 6
/* A worker remembers the codes of a vector's entries once it has had a row for this many of them, */
#define ENTRIES_PER_ROW 16
/* and if the workers' arrays together take no more than this share of the memory limit. */
#define ENTRY_CODES_SHARE 256
#define PENDING_CODE UINT32_MAX

typedef struct {
    SkString value_key;
    uint32_t code; /* 0: empty */
} CacheSlot;

typedef struct {
    CacheSlot *slots;
    unsigned bits;
    size_t count;
} Cache;

/* The codes for the entries of one lasting dictionary vector. */
typedef struct {
    uint64_t dictionary_id;
    size_t n_rows;   /* seen with it */
    uint32_t *codes; /* 0: not known yet */
    size_t count, capacity;
} EntryCodes;

typedef struct {
    Cache cache;
    EntryCodes entries;
} Worker;

typedef struct {
    GMutex lock; /* guards the rest */
    SkInterner values;
    uint32_t *codes; /* of each value */
    size_t capacity;
} Shard;

struct SkDictionary {
    const SkType *type;
    SkAccount *account;
    atomic_uint size;
    unsigned n_workers, n_shards;
    size_t most_entries;
    Worker *workers;
    Shard *shards;
    SkArena *finished;
};

SkDictionary *sk_dictionary_new(SkAccount *account, const SkType *type, unsigned n_workers) {
    SkDictionary *dictionary = g_new0(SkDictionary, 1);
    dictionary->type = type;
    dictionary->account = account;
    dictionary->n_workers = n_workers;
    dictionary->n_shards = n_workers == 1 ? 1 : 1U << MIN(g_bit_storage(n_workers), MOST_SHARD_BITS);
    dictionary->most_entries = sk_account_usage(account).limit / ENTRY_CODES_SHARE / n_workers / sizeof(uint32_t);
    dictionary->workers = g_new0(Worker, n_workers);
    dictionary->shards = g_new0(Shard, dictionary->n_shards);
    dictionary->finished = sk_arena_new(account);
    for (unsigned i = 0; i < dictionary->n_shards; i++) {
        dictionary->shards[i].values.account = account;
        g_mutex_init(&dictionary->shards[i].lock);
    }
    return dictionary;
}

static void drop_caches(SkDictionary *dictionary) {
    for (unsigned i = 0; i < dictionary->n_workers; i++) {
        sk_free(g_steal_pointer(&dictionary->workers[i].cache.slots));
        sk_free(g_steal_pointer(&dictionary->workers[i].entries.codes));
    }
}

void sk_dictionary_free(SkDictionary *dictionary) {
    if (dictionary == NULL)
        return;
    drop_caches(dictionary);
    for (Shard *shard = dictionary->shards; shard < dictionary->shards + dictionary->n_shards; shard++) {
        sk_interner_clear(&shard->values);
        sk_free(shard->codes);
        g_mutex_clear(&shard->lock);
    }
    sk_arena_free(dictionary->finished);
    g_free(dictionary->shards);
    g_free(dictionary->workers);
    g_free(dictionary);
}

uint32_t sk_dictionary_size(const SkDictionary *dictionary) { return dictionary->size; }

static inline uint64_t hash_short(const SkString *value_key) {
    return value_key->head * UINT64_C(0x9e3779b97f4a7c15) + value_key->tail * UINT64_C(0xd6e8feb86659fd93);
}

/* The slot that holds @value_key, or the empty one where it belongs. */
SK_INLINE CacheSlot *find_slot(CacheSlot *slots, unsigned bits, const SkString *value_key) {
    uint64_t hash = value_key->length <= SK_STRING_INLINE ? hash_short(value_key)
                                                          : sk_hash_bytes(value_key->pointer, value_key->length);
    size_t slot = hash >> (64 - bits);
    while (!sk_string_equal(&slots[slot].value_key, value_key) && slots[slot].code != 0)
        slot = (slot + 1) & (((size_t)1 << bits) - 1);
    return &slots[slot];
}

/* A larger cache starts empty, and refills from the misses. */
static bool fit_cache(SkDictionary *dictionary, Cache *cache, GError **error) {
    unsigned bits = g_bit_storage((size_t)dictionary->size * CACHE_SLOTS_PER_VALUE);
    bits = CLAMP(bits, FEWEST_CACHE_BITS, MOST_CACHE_BITS);
    if (cache->slots != NULL && bits <= cache->bits)
        return true;
    sk_free(cache->slots);
    *cache = (Cache){sk_alloc0(dictionary->account, (size_t)1 << bits, sizeof(CacheSlot), error), bits};
    return cache->slots != NULL;
}

typedef struct {
    uint64_t hash;
    uint32_t row;
} Miss;

static bool resolve_in_shard(SkDictionary *dictionary, Shard *shard, Cache *cache, const SkString *value_keys,
                             const Miss *misses, size_t n_misses, uint32_t *codes, GError **error) {
    SkInterner *values = &shard->values;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&shard->lock);
    size_t n_known = values->count;
    if (!sk_interner_reserve(values, n_misses, error) ||
        !sk_grow(dictionary->account, &shard->codes, &shard->capacity, n_known + n_misses, sizeof(uint32_t), error))
        return false;
    bool interned = true;
    for (size_t i = 0; interned && i < n_misses; i++) {
        if (i + PREFETCH_DISTANCE < n_misses)
            __builtin_prefetch(&values->slots[misses[i + PREFETCH_DISTANCE].hash & (values->n_slots - 1)]);
        interned = sk_intern(values, &value_keys[misses[i].row], misses[i].hash, &codes[misses[i].row], error);
    }
    /* Even after a failure each value needs a code, for the workers that have yet to stop. */
    uint32_t n_new = (uint32_t)(values->count - n_known),
             code = n_new > 0 ? atomic_fetch_add(&dictionary->size, n_new) : 0;
    for (size_t i = n_known; i < values->count; i++)
        shard->codes[i] = ++code;
    if (!interned ||
        (code > INT32_MAX && !sk_fail(error, SK_ERROR_CUBE_TOO_WIDE, "A cube's dimension has more than 2^31 values")))
        return false;
    for (size_t i = 0; i < n_misses; i++) {
        const SkString *kept = &values->value_keys[codes[misses[i].row]];
        code = codes[misses[i].row] = shard->codes[codes[misses[i].row]];
        if (cache->count < (size_t)1 << (cache->bits - 1)) {
            CacheSlot *slot = find_slot(cache->slots, cache->bits, kept);
            cache->count += slot->code == 0;
            *slot = (CacheSlot){*kept, code};
        }
    }
    return true;
}

static bool resolve_misses(SkDictionary *dictionary, unsigned worker, const SkString *value_keys, const uint32_t *rows,
                           size_t n_misses, uint32_t *codes, GError **error) {
    uint64_t hashes[SK_BATCH_ROWS];
    uint32_t starts[(1 << MOST_SHARD_BITS) + 1] = {0}, mask = dictionary->n_shards - 1;
    for (size_t i = 0; i < n_misses; i++) {
        hashes[i] = sk_string_hash(&value_keys[rows[i]]);
        starts[sk_radix_partition(hashes[i], MOST_SHARD_BITS) & mask]++;
    }
    for (unsigned shard = 1; shard <= dictionary->n_shards; shard++)
        starts[shard] += starts[shard - 1];
    Miss misses[SK_BATCH_ROWS];
    for (size_t i = n_misses; i-- > 0;)
        misses[--starts[sk_radix_partition(hashes[i], MOST_SHARD_BITS) & mask]] = (Miss){hashes[i], rows[i]};
    /* Each worker starts at a shard of its own, so that they do not queue behind one another. */
    for (unsigned turn = 0; turn < dictionary->n_shards; turn++) {
        unsigned shard = (turn + worker * dictionary->n_shards / dictionary->n_workers) & mask;
        if (starts[shard] < starts[shard + 1] &&
            !resolve_in_shard(dictionary, &dictionary->shards[shard], &dictionary->workers[worker].cache, value_keys,
                              misses + starts[shard], starts[shard + 1] - starts[shard], codes, error))
            return false;
    }
    return true;
}

static bool encode_rows(SkDictionary *dictionary, unsigned worker, const SkVector *values, size_t n_rows,
                        SkArena *scratch, uint32_t *codes, GError **error) {
    Cache *cache = &dictionary->workers[worker].cache;
    const SkString *value_keys = sk_value_keys_of(values, 1, n_rows, scratch, error);
    if (value_keys == NULL || !fit_cache(dictionary, cache, error))
        return false;
    CacheSlot *slots = cache->slots;
    unsigned bits = cache->bits;
    uint32_t misses[SK_BATCH_ROWS];
    size_t n_unsure = 0, n_misses = 0;
    /* Nearly always a short value is in its first slot. The rest are only listed, so that this loop has no branch. */
    for (size_t row = 0; row < n_rows; row++) {
        SkString value_key = value_keys[row];
        const CacheSlot *slot = &slots[hash_short(&value_key) >> (64 - bits)];
        codes[row] = slot->code;
        misses[n_unsure] = (uint32_t)row;
        n_unsure += (((slot->value_key.head ^ value_key.head) | (slot->value_key.tail ^ value_key.tail)) != 0) |
                    (slot->code == 0);
    }
    for (size_t i = 0; i < n_unsure; i++) {
        uint32_t row = misses[n_misses] = misses[i];
        codes[row] = find_slot(slots, bits, &value_keys[row])->code;
        n_misses += codes[row] == 0;
    }
    return n_misses == 0 || resolve_misses(dictionary, worker, value_keys, misses, n_misses, codes, error);
}

/* Encodes the entries that rows use and that have no code in @by_entry yet. */
static bool encode_entries(SkDictionary *dictionary, unsigned worker, const SkVector *values, size_t n_rows,
                           uint32_t *by_entry, SkArena *scratch, uint32_t *codes, GError **error) {
    const uint32_t *entries = values->codes;
    bool all_known = true;
    for (size_t row = 0; row < n_rows; row++)
        all_known &= (codes[row] = by_entry[entries[row]]) != 0;
    if (all_known)
        return true;
    uint32_t unknown[SK_BATCH_ROWS];
    size_t n_unknown = 0;
    for (size_t row = 0; row < n_rows; row++) {
        uint32_t entry = unknown[n_unknown] = entries[row];
        bool is_unknown = by_entry[entry] == 0;
        by_entry[entry] |= is_unknown * PENDING_CODE;
        n_unknown += is_unknown;
    }
    SkVector picked = *values;
    picked.codes = unknown;
    bool encoded = encode_rows(dictionary, worker, &picked, n_unknown, scratch, codes, error);
    for (size_t i = 0; i < n_unknown; i++)
        by_entry[unknown[i]] = encoded ? codes[i] : 0;
    for (size_t row = 0; row < n_rows; row++)
        codes[row] = by_entry[entries[row]];
    return encoded;
}

bool sk_dictionary_encode(SkDictionary *dictionary, unsigned worker, const SkVector *values, size_t n_rows,
                          SkArena *scratch, uint32_t *codes, GError **error) {
    EntryCodes *known = &dictionary->workers[worker].entries;
    size_t n_entries = values->n_entries;
    if (values->codes == NULL)
        return encode_rows(dictionary, worker, values, n_rows, scratch, codes, error);
    if (values->dictionary_id == 0 && n_entries <= n_rows / 2) {
        uint32_t by_entry[SK_BATCH_ROWS / 2];
        memset(by_entry, 0, n_entries * sizeof *by_entry);
        return encode_entries(dictionary, worker, values, n_rows, by_entry, scratch, codes, error);
    }
    if (known->dictionary_id != values->dictionary_id)
        known->n_rows = known->count = 0;
    known->dictionary_id = values->dictionary_id;
    known->n_rows += n_rows;
    if (values->dictionary_id == 0 || n_entries > MIN(known->n_rows * ENTRIES_PER_ROW, dictionary->most_entries))
        return encode_rows(dictionary, worker, values, n_rows, scratch, codes, error);
    if (known->count < n_entries) {
        if (!sk_grow(dictionary->account, &known->codes, &known->capacity, n_entries, sizeof(uint32_t), error))
            return false;
        memset(known->codes + known->count, 0, (n_entries - known->count) * sizeof(uint32_t));
        known->count = n_entries;
    }
    return encode_entries(dictionary, worker, values, n_rows, known->codes, scratch, codes, error);
}

bool sk_dictionary_finish(SkDictionary *dictionary, SkVector *values, GError **error) {
    Shard *end = dictionary->shards + dictionary->n_shards;
    size_t count = (size_t)dictionary->size + 1;
    drop_caches(dictionary);
    for (Shard *shard = dictionary->shards; shard < end; shard++)
        sk_free(g_steal_pointer(&shard->values.slots));
    SkString *value_keys = sk_arena_alloc(dictionary->finished, count, sizeof *value_keys, error);
    if (value_keys == NULL)
        return false;
    value_keys[0] = SK_NULL_VALUE_KEY;
    for (Shard *shard = dictionary->shards; shard < end; shard++) {
        for (size_t i = 0; i < shard->values.count; i++)
            value_keys[shard->codes[i]] = shard->values.value_keys[i];
        sk_free(g_steal_pointer(&shard->values.value_keys));
        sk_free(g_steal_pointer(&shard->codes));
    }
    if (!sk_value_keys_to_vector(dictionary->type, value_keys, count, dictionary->finished, values, error))
        return false;
    values->dictionary_id = count <= MOST_LASTING_ENTRIES ? sk_new_dictionary_id() : 0;
    return true;
}
