/* Each worker keeps the bounds and the fingerprints of the values that it adds. The first reader merges them, since
 * only then is it known whether a bitmap fits, and how large a Bloom filter must be. */
#include "engine/exec/runtime_filter/values.h"

#include "engine/base/span.h"

/* The merge is serial, and its result is of little use once it is far larger than a processor's cache. */
#define MOST_VALUES ((size_t)4 << 20)
/* Fingerprints cannot spill, so they get no more than this part of memory. */
#define MEMORY_DIVISOR 64
#define MOST_LISTED 1024
/* A bitmap is exact and cheaper to test than a Bloom filter, so it may be this much larger. */
#define BITMAP_BITS_PER_VALUE 128
#define SMALL_BITMAP_BITS ((size_t)4 << 20)
#define BLOOM_VALUES_PER_WORD 4
#define LEAST_BLOOM_WORDS 2048

typedef struct {
    bool has_values, has_long_string;
    SkHeldValue least, greatest;
    uint64_t *fingerprints; /* without those that repeat the one before */
    size_t count, capacity;
    SkArena *arena;
    GPtrArray *listed; /* an SkVector for each of the first fingerprints */
} Part;

struct SkFilterValues {
    const SkFilterSource *source;
    SkAccount *account;
    Part *parts;
    unsigned n_parts;
    atomic_size_t n_fingerprints;
    atomic_bool keeps_set;
    atomic_uint version;

    GMutex mutex; /* guards the rest */
    bool needs_merge;
    SkSummary summary;
};

SkFilterValues *sk_filter_values_new(SkQuery *query, const SkFilterSource *source) {
    SkFilterValues *values = g_atomic_rc_box_new0(SkFilterValues);
    values->source = source;
    values->account = sk_account_new(query->account, "a run-time filter");
    values->parts = g_new0(Part, values->n_parts = query->n_workers);
    values->keeps_set = source->wants_set;
    values->summary.type = source->value->type;
    g_mutex_init(&values->mutex);
    return values;
}

SkFilterValues *sk_filter_values_ref(SkFilterValues *values) { return g_atomic_rc_box_acquire(values); }

static void drop_fingerprints(Part *part) {
    g_clear_pointer(&part->fingerprints, sk_free);
    part->count = part->capacity = 0;
}

static void clear_values(void *data) {
    SkFilterValues *values = data;
    for (Part *part = values->parts; part < values->parts + values->n_parts; part++) {
        drop_fingerprints(part);
        g_clear_pointer(&part->arena, sk_arena_free);
        g_clear_pointer(&part->listed, g_ptr_array_unref);
    }
    g_free(values->parts);
    sk_free((void *)(values->summary.bitmap ?: values->summary.bloom));
    g_clear_pointer(&values->summary.listed, g_ptr_array_unref);
    sk_account_free(values->account);
    g_mutex_clear(&values->mutex);
}

void sk_filter_values_unref(SkFilterValues *values) { g_atomic_rc_box_release_full(values, clear_values); }

static size_t most_fingerprints(const SkFilterValues *values) {
    return MIN(MOST_VALUES, sk_account_usage(values->account).limit / MEMORY_DIVISOR / sizeof(uint64_t));
}

/* Adding */

SK_INLINE void widen_bounds(SkLayout layout, Part *part, const SkVector *vector, size_t entry) {
    if (!part->has_values || sk_compare_to_held(layout, vector, entry, &part->least) < 0)
        part->has_long_string |= !sk_held_value_set(&part->least, vector, entry);
    if (!part->has_values || sk_compare_to_held(layout, vector, entry, &part->greatest) > 0)
        part->has_long_string |= !sk_held_value_set(&part->greatest, vector, entry);
    part->has_values = true;
}

static bool list_value(SkFilterValues *values, Part *part, const SkVector *vector, size_t entry, GError **error) {
    if (part->arena == NULL) {
        part->arena = sk_arena_new(values->account);
        part->listed = g_ptr_array_new();
    }
    struct {
        SkVector vector;
        SkHeldValue value;
    } *copy = sk_arena_alloc(part->arena, 1, sizeof *copy, error);
    if (copy == NULL)
        return false;
    copy->vector = sk_held_value_vector(&copy->value, vector->type);
    if (sk_held_value_set(&copy->value, vector, entry))
        g_ptr_array_add(part->listed, &copy->vector);
    return true;
}

static bool add_values(SkFilterValues *values, Part *part, const SkVector *vector, size_t n_rows, GError **error) {
    SkLayout layout = vector->type->layout;
    for (size_t row = 0; row < n_rows; row++) {
        size_t entry = sk_vector_entry(vector, row);
        if (sk_entry_is_null(vector, entry))
            continue;
        widen_bounds(layout, part, vector, entry);
        if (part->fingerprints == NULL)
            continue;
        uint64_t fingerprint = sk_fingerprint(layout, vector, entry);
        /* Values that differ may share a fingerprint, so the list goes by the values themselves. */
        const GPtrArray *listed = part->listed;
        bool lists = part->count <= MOST_LISTED;
        if (part->count > 0 && fingerprint == part->fingerprints[part->count - 1] &&
            (!lists || (listed->len > 0 && sk_entry_compare(vector, entry, listed->pdata[listed->len - 1], 0) == 0)))
            continue;
        part->fingerprints[part->count++] = fingerprint;
        if (lists && !list_value(values, part, vector, entry, error))
            return false;
    }
    return true;
}

/* Once it has bounds, and too many values to list. */
static void add_integers(Part *part, SkVector vector, size_t n_rows) {
    int64_t least = part->least.i64, greatest = part->greatest.i64;
    uint64_t *fingerprints = part->fingerprints, last = (uint64_t)least;
    size_t count = part->count;
    if (!sk_vector_may_have_nulls(&vector))
        vector.validity = NULL;
    for (size_t row = 0; row < n_rows; row++) {
        size_t entry = sk_vector_entry(&vector, row);
        if (sk_entry_is_null(&vector, entry))
            continue;
        int64_t value = vector.i64[entry];
        least = MIN(least, value);
        greatest = MAX(greatest, value);
        if (fingerprints != NULL) {
            fingerprints[count] = (uint64_t)value;
            count += (uint64_t)value != last;
            last = (uint64_t)value;
        }
    }
    part->least.i64 = least;
    part->greatest.i64 = greatest;
    part->count = count;
}

bool sk_filter_values_add(SkFilterValues *values, unsigned worker, const SkVector *vector, size_t n_rows,
                          GError **error) {
    Part *part = &values->parts[worker];
    if (values->n_fingerprints > most_fingerprints(values))
        values->keeps_set = false;
    if (!values->keeps_set)
        drop_fingerprints(part);
    else if (!sk_grow(values->account, &part->fingerprints, &part->capacity, part->count + n_rows, sizeof(uint64_t),
                      error))
        return false;
    size_t before = part->count;
    if (vector->type->layout == SK_LAYOUT_I64 && part->has_values &&
        (part->fingerprints == NULL || part->count > MOST_LISTED))
        add_integers(part, *vector, n_rows);
    else if (!add_values(values, part, vector, n_rows, error))
        return false;
    values->n_fingerprints += part->count - before;
    return true;
}

void sk_filter_values_end(SkFilterValues *values) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&values->mutex);
    values->needs_merge = true;
    values->version++;
}

/* Merging */

static void set_bounds(SkSummary *summary, const SkHeldValue *least, const SkHeldValue *greatest) {
    SkVector low = sk_held_value_vector(least, summary->type), high = sk_held_value_vector(greatest, summary->type);
    summary->has_bounds =
        sk_held_value_set(&summary->least, &low, 0) && sk_held_value_set(&summary->greatest, &high, 0);
}

static void merge_bounds(SkFilterValues *values) {
    SkSummary *summary = &values->summary;
    Part all = {0};
    for (const Part *part = values->parts; part < values->parts + values->n_parts; part++) {
        all.has_long_string |= part->has_long_string;
        for (int end = 0; part->has_values && end < 2; end++) {
            SkVector bound = sk_held_value_vector(end == 0 ? &part->least : &part->greatest, summary->type);
            widen_bounds(summary->type->layout, &all, &bound, 0);
        }
    }
    summary->is_empty = !all.has_values;
    if (all.has_values && !all.has_long_string)
        set_bounds(summary, &all.least, &all.greatest);
}

static int compare_listed(const void *a, const void *b) {
    return sk_entry_compare(*(SkVector *const *)a, 0, *(SkVector *const *)b, 0);
}

static void merge_lists(SkFilterValues *values) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (const Part *part = values->parts; part < values->parts + values->n_parts; part++)
        if (part->listed != NULL)
            g_ptr_array_extend(all, part->listed, NULL, NULL);
    if (all->len < values->n_fingerprints)
        return;
    g_ptr_array_sort(all, compare_listed);
    GPtrArray *distinct = values->summary.listed = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (i == 0 || compare_listed(&all->pdata[i - 1], &all->pdata[i]) != 0)
            g_ptr_array_add(distinct, all->pdata[i]);
}

static bool merge_fingerprints(SkFilterValues *values, GError **error) {
    SkSummary *summary = &values->summary;
    size_t count = values->n_fingerprints, n_words = LEAST_BLOOM_WORDS;
    uint64_t least = (uint64_t)summary->least.i64, span = (uint64_t)summary->greatest.i64 - least;
    size_t small_bits = MIN(SMALL_BITMAP_BITS, most_fingerprints(values) * CHAR_BIT);
    bool is_dense = summary->type->layout == SK_LAYOUT_I64 && span < MAX(small_bits, count * BITMAP_BITS_PER_VALUE);
    while (n_words * BLOOM_VALUES_PER_WORD < count)
        n_words *= 2;
    uint64_t *words = sk_alloc0(values->account, is_dense ? (span + 1) / 64 + 1 : n_words, sizeof *words, error);
    if (words == NULL)
        return false;
    for (const Part *part = values->parts; part < values->parts + values->n_parts; part++) {
        const uint64_t *fingerprints = part->fingerprints;
        for (size_t i = 0, end = part->count; i < end; i++) {
            if (is_dense) {
                uint64_t offset = fingerprints[i] - least;
                words[offset / 64] |= UINT64_C(1) << offset % 64;
            } else {
                uint64_t hash = sk_bloom_hash(fingerprints[i]);
                words[hash & (n_words - 1)] |= sk_bloom_bits(hash);
            }
        }
    }
    *(is_dense ? &summary->bitmap : &summary->bloom) = words;
    summary->bloom_mask = n_words - 1;
    return true;
}

static bool merge_parts(SkFilterValues *values, GError **error) {
    SK_SERIAL_SECTION;
    merge_bounds(values);
    if (values->keeps_set && !values->summary.is_empty) {
        if (!merge_fingerprints(values, error))
            return false;
        if (values->n_fingerprints <= MOST_LISTED)
            merge_lists(values);
    }
    for (unsigned i = 0; i < values->n_parts; i++)
        drop_fingerprints(&values->parts[i]);
    values->needs_merge = false;
    return true;
}

bool sk_filter_values_read(SkFilterValues *values, unsigned *version, SkSummary *summary, GError **error) {
    if (*version == values->version)
        return true;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&values->mutex);
    if (values->needs_merge && !merge_parts(values, error))
        return false;
    *version = values->version;
    *summary = values->summary;
    if (summary->has_bounds)
        set_bounds(summary, &values->summary.least, &values->summary.greatest);
    return true;
}

void sk_filter_values_tighten(SkFilterValues *values, const SkVector *bound) {
    SkDirection direction = values->source->node->sort.order.items->direction;
    SkSummary *summary = &values->summary;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&values->mutex);
    if (summary->is_empty)
        return;
    if (sk_entry_is_null(bound, 0)) {
        /* Where NULLs come first, nothing else is still wanted. */
        if (direction.nulls_first) {
            *summary = (SkSummary){summary->type, .is_empty = true};
            values->version++;
        }
        return;
    }
    int order = summary->has_bounds ? sk_compare_to_held(bound->type->layout, bound, 0, &summary->least) : 0;
    SkHeldValue held;
    if ((!summary->has_bounds || (direction.descending ? order > 0 : order < 0)) &&
        sk_held_value_set(&held, bound, 0)) {
        set_bounds(summary, &held, &held);
        values->version++;
    }
}
