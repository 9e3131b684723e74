/* A cell's index has a digit for each level, and the digit of ALL is 0. */
#include "engine/cube/stamps.h"

#define MOST_SETS 64
#define MOST_LEVELS 21
/* The arrays of all workers together may take this share of the memory limit. */
#define MEMORY_SHARE 16
/* Turning the counts into weights passes over the whole array, which a worker must have enough pairs to pay for. */
#define MOST_CELLS_PER_PAIR 2
#define CELLS_PER_STEP 32
#define N_LANES 8
/* An entry is a stamp above a count. An id adds at most 1, so the stamps run out before a count can overflow. */
#define COUNT_BITS 16
#define COUNT_MASK ((1U << COUNT_BITS) - 1)

typedef uint32_t Lanes __attribute__((vector_size(N_LANES * sizeof(uint32_t)), aligned(4), may_alias));

typedef struct {
    uint32_t *entries;
    int64_t *totals; /* of the entries' earlier counts */
    uint32_t n_stamps;
} Counts;

typedef struct {
    unsigned shift;
    uint32_t mask, radix, stride;
    uint32_t kept[MOST_SETS]; /* all ones for each coarser set that keeps it */
} Level;

struct SkStamper {
    const SkCellFormat *format;
    SkWeigher *weigher;
    size_t n_cells; /* 0 when the cube does not suit */
    size_t n_levels, n_coarser_sets;
    uint32_t most_stamps;
    Level levels[MOST_LEVELS];
    const SkDistinctGroup *group;
    Counts counts[SK_MAX_CONDITIONS];
};

SkStamper *sk_stamper_new(const SkCellFormat *format, const SkGroupingSets *sets, const uint32_t *sizes,
                          SkWeigher *weigher) {
    const SkKeyLayout *layout = format->layout;
    /* Tiny batches lower the limits, so that small tests take the paths of large cubes. */
    size_t scale = format->query->batch_rows, most_cells = scale * scale / 2, n_cells = 1;
    SkStamper *stamper = g_new(SkStamper, 1);
    *stamper = (SkStamper){format, weigher, .n_levels = layout->n_fields,
                           .most_stamps = (uint32_t)(COUNT_MASK * scale / SK_BATCH_ROWS)};
    if (sets->count > MOST_SETS || layout->n_fields > MOST_LEVELS || layout->n_words > 1)
        return stamper;
    for (size_t level = layout->n_fields; level-- > 0;) {
        const SkKeyField *field = &layout->fields[level];
        uint32_t radix = sizes[field->dimension] + 1;
        stamper->levels[level] =
            (Level){field->shift, (uint32_t)(field->mask >> field->shift), radix, (uint32_t)n_cells};
        if ((n_cells *= radix) > most_cells)
            return stamper;
    }
    for (const SkGroupingSet *set = sets->sets; set < sets->sets + sets->count; set++) {
        for (size_t level = 0; level < layout->n_fields; level++)
            stamper->levels[level].kept[stamper->n_coarser_sets] = set->path << level >> 63 == 0 ? UINT32_MAX : 0;
        stamper->n_coarser_sets += set->path != 0;
    }
    stamper->n_cells = n_cells;
    return stamper;
}

static void counts_clear(Counts *counts) {
    sk_free(counts->entries);
    sk_free(counts->totals);
    *counts = (Counts){0};
}

void sk_stamper_free(SkStamper *stamper) {
    for (size_t i = 0; stamper != NULL && i < SK_MAX_CONDITIONS; i++)
        counts_clear(&stamper->counts[i]);
    g_free(stamper);
}

bool sk_stamper_suits(const SkStamper *stamper, const SkDistinctGroup *group, size_t n_pairs) {
    for (size_t i = 0; i < group->n_conditions; i++)
        if (group->conditions[i].n_limbs > 0)
            return false;
    size_t n_cells = stamper->n_cells * stamper->format->query->n_workers;
    size_t bytes = n_cells * group->n_conditions * (sizeof(uint32_t) + sizeof(int64_t));
    return n_cells > 0 && n_cells <= n_pairs * MOST_CELLS_PER_PAIR &&
           bytes <= sk_account_usage(stamper->format->account).limit / MEMORY_SHARE;
}

SK_VECTORISED static void add_to_totals(Counts *counts, size_t n_cells) {
    uint32_t *restrict entries = counts->entries;
    int64_t *restrict totals = counts->totals;
    for (size_t i = 0; i < n_cells; i++) {
        totals[i] += entries[i] & COUNT_MASK;
        entries[i] = 0;
    }
    counts->n_stamps = 0;
}

/* @stamp is the newest, in an entry's place for it. Gives whether the id is new here, which must not be a branch. */
SK_INLINE bool stamp_entry(uint32_t *entry, uint32_t stamp) {
    uint32_t old = *entry;
    *entry = stamp | ((old + (old < stamp)) & COUNT_MASK);
    return old < stamp;
}

/* The finest cells go first, since one that the id has been in before needs nothing more. */
SK_INLINE void stamp_some(const SkStamper *restrict stamper, size_t n_vectors, uint32_t *restrict entries,
                          uint32_t stamp, const uint64_t *keys, size_t count) {
    size_t n_sets = stamper->n_coarser_sets, n_ancestors = 0;
    uint32_t ancestors[CELLS_PER_STEP * MOST_SETS];
    for (size_t i = 0; i < count; i++) {
        Lanes indexes[MOST_SETS / N_LANES] = {0};
        uint32_t finest = 0;
        for (const Level *level = stamper->levels; level < stamper->levels + stamper->n_levels; level++) {
            uint32_t offset = ((uint32_t)(keys[i] >> level->shift) & level->mask) * level->stride;
            finest += offset;
            for (size_t vector = 0; vector < n_vectors; vector++)
                indexes[vector] += ((const Lanes *)level->kept)[vector] & offset;
        }
        for (size_t vector = 0; vector < n_vectors; vector++)
            ((Lanes *)(ancestors + n_ancestors))[vector] = indexes[vector];
        n_ancestors += n_sets * stamp_entry(&entries[finest], stamp);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < n_ancestors; i++)
        stamp_entry(&entries[ancestors[i]], stamp);
}

SK_VECTORISED static void stamp_cells(const SkStamper *stamper, uint32_t *entries, uint32_t stamp, const uint64_t *keys,
                                      size_t count) {
    size_t n_vectors = (stamper->n_coarser_sets + N_LANES - 1) / N_LANES;
    if (n_vectors <= 1)
        stamp_some(stamper, 1, entries, stamp, keys, count);
    else if (n_vectors <= 2)
        stamp_some(stamper, 2, entries, stamp, keys, count);
    else if (n_vectors <= 4)
        stamp_some(stamper, 4, entries, stamp, keys, count);
    else
        stamp_some(stamper, MOST_SETS / N_LANES, entries, stamp, keys, count);
}

bool sk_stamp(SkStamper *stamper, const SkDistinctGroup *group, size_t condition, const uint64_t *keys, size_t count,
              GError **error) {
    SkAccount *account = stamper->format->account;
    Counts *counts = &stamper->counts[condition];
    if (stamper->group != group && !sk_stamper_flush(stamper, error))
        return false;
    stamper->group = group;
    if (counts->entries == NULL &&
        ((counts->totals = sk_alloc0(account, stamper->n_cells, sizeof(int64_t), error)) == NULL ||
         (counts->entries = sk_alloc0(account, stamper->n_cells, sizeof(uint32_t), error)) == NULL))
        return false;
    if (counts->n_stamps == stamper->most_stamps)
        add_to_totals(counts, stamper->n_cells);
    uint32_t stamp = ++counts->n_stamps << COUNT_BITS;
    for (size_t done = 0; done < count; done += CELLS_PER_STEP) {
        if (!sk_query_keep_going(stamper->format->query, error))
            return false;
        stamp_cells(stamper, counts->entries, stamp, keys + done, MIN(count - done, CELLS_PER_STEP));
    }
    return true;
}

/* The roll-up will add each value's cell to the one with ALL, so that is taken away in advance. */
SK_VECTORISED static void subtract_values(int64_t *totals, size_t n_cells, const Level *level) {
    size_t stride = level->stride, span = stride * level->radix;
    for (int64_t *all = totals; all < totals + n_cells; all += span)
        for (const int64_t *value = all + stride; value < all + span; value += stride)
            for (size_t i = 0; i < stride; i++)
                all[i] -= value[i];
}

static bool hand_over(SkStamper *stamper, const SkDistinctCondition *condition, Counts *counts, GError **error) {
    const Level *end = stamper->levels + stamper->n_levels;
    add_to_totals(counts, stamper->n_cells);
    for (const Level *level = stamper->levels; level < end; level++)
        subtract_values(counts->totals, stamper->n_cells, level);
    for (uint32_t index = 0; index < stamper->n_cells; index++) {
        if (counts->totals[index] == 0)
            continue;
        uint64_t key = SK_KEY_MARK;
        for (const Level *level = stamper->levels; level < end; level++)
            key |= (uint64_t)(index / level->stride % level->radix) << level->shift;
        if (!sk_weigher_add(stamper->weigher, condition, &key, counts->totals[index], error))
            return false;
    }
    return true;
}

bool sk_stamper_flush(SkStamper *stamper, GError **error) {
    for (size_t i = 0; stamper->group != NULL && i < stamper->group->n_conditions; i++) {
        Counts *counts = &stamper->counts[i];
        if (counts->entries != NULL && !hand_over(stamper, &stamper->group->conditions[i], counts, error))
            return false;
        counts_clear(counts);
    }
    return true;
}
