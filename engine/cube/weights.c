/* Three methods, each for ids with more cells than the last:
 *   by meets    adds one cell at a time; see meets.h.
 *   in memory   divides the cells by one dimension's value, and cancels terms at each step.
 *   streaming   divides likewise but leaves the cancelling to the table, which can spill. Its parts are jobs.
 * The first few ids that would be streamed get a bit instead; see heavy_ids.h. */
#include "engine/cube/weights.h"

#include "engine/cube/meets.h"

#define MOST_CELLS_IN_MEMORY 16384
#define MOST_BYTES_IN_MEMORY ((size_t)2 << 20)
#define FEWEST_CELLS_IN_JOB 1024
#define PENDING_WEIGHTS 512

struct SkWeigher {
    SkCellFormat format;
    size_t n_words;
    SkCellReducer reducer;
    SkWeightTargets targets;
    size_t most_by_meets, most_in_memory, most_terms;

    SkMeets *meets;
    SkTerms terms;   /* scratch for one step */
    uint64_t *found; /* the in-memory method's results: each a key and a weight */
    size_t n_found, found_capacity;
    bool overflowed; /* they grew too many, so the cells must be streamed */

    /* Weights wait here, so that the table can prefetch. */
    uint64_t *pending_keys, pending_amounts[PENDING_WEIGHTS];
    unsigned pending_sums[PENDING_WEIGHTS];
    size_t n_pending;
    uint64_t n_weights;
};

SkWeigher *sk_weigher_new(const SkCellFormat *format, const SkGroupingSets *sets, SkWeightTargets targets,
                          GError **error) {
    size_t n_words = format->layout->n_words, key_bytes = n_words * sizeof(uint64_t);
    /* Tiny batches lower the thresholds, so that small tests take the paths of large ids. */
    size_t scale = format->query->batch_rows;
    SkWeigher *weigher = g_new(SkWeigher, 1);
    *weigher = (SkWeigher){.format = *format,
                           .n_words = n_words,
                           .reducer = {sets},
                           .targets = targets,
                           .most_in_memory = MOST_CELLS_IN_MEMORY * scale / SK_BATCH_ROWS,
                           .most_terms = MOST_BYTES_IN_MEMORY / (key_bytes + 8) * scale / SK_BATCH_ROWS,
                           .terms = {format->account, n_words}};
    if (sk_reducer_start(&weigher->reducer, format->account, error) &&
        (weigher->meets = sk_meets_new(format->account, &weigher->reducer, error)) != NULL &&
        (weigher->pending_keys = sk_alloc(format->account, PENDING_WEIGHTS, key_bytes, error)) != NULL) {
        weigher->most_by_meets = MIN(sk_meets_most_cells(weigher->meets), scale);
        return weigher;
    }
    sk_weigher_free(weigher);
    return NULL;
}

void sk_weigher_free(SkWeigher *weigher) {
    if (weigher == NULL)
        return;
    sk_reducer_clear(&weigher->reducer);
    sk_terms_clear(&weigher->terms);
    sk_meets_free(weigher->meets);
    sk_free(weigher->found);
    sk_free(weigher->pending_keys);
    g_free(weigher);
}

static bool flush(SkWeigher *weigher, GError **error) {
    uint64_t *values[PENDING_WEIGHTS];
    size_t count = weigher->n_pending;
    if (!sk_query_keep_going(weigher->format.query, error) ||
        !sk_cell_table_find(weigher->targets.table, weigher->pending_keys, weigher->n_words, count, values, error))
        return false;
    for (size_t i = 0; i < count; i++)
        values[i][weigher->pending_sums[i]] += weigher->pending_amounts[i];
    weigher->n_weights += count;
    weigher->n_pending = 0;
    return true;
}

bool sk_weigher_flush(SkWeigher *weigher, uint64_t *n_weights, GError **error) {
    bool flushed = flush(weigher, error);
    *n_weights = weigher->n_weights;
    return flushed;
}

SK_INLINE bool add_to_sum(SkWeigher *weigher, size_t n_words, const uint64_t *key, unsigned sum, uint64_t amount,
                          GError **error) {
    size_t index = weigher->n_pending;
    sk_words_copy(weigher->pending_keys + index * n_words, key, n_words);
    weigher->pending_sums[index] = sum;
    weigher->pending_amounts[index] = amount;
    weigher->n_pending = index + (amount != 0);
    return weigher->n_pending < PENDING_WEIGHTS || flush(weigher, error);
}

bool sk_weigher_add(SkWeigher *weigher, const SkDistinctCondition *condition, const uint64_t *key, int64_t weight,
                    GError **error) {
    return add_to_sum(weigher, weigher->n_words, key, condition->weight, (uint64_t)weight, error);
}

/* Makes @out the cell with @field rolled up. False when that has no wanted ancestor. */
static inline bool roll_up(SkWeigher *weigher, const SkKeyField *field, const uint64_t *key, uint64_t *out) {
    sk_words_copy(out, key, weigher->n_words);
    out[field->word] &= ~field->mask;
    return sk_reduce(&weigher->reducer, out);
}

/* A term counts only where a level is kept if its twin with that level rolled up is taken away. */
static bool emit_divided(SkWeigher *weigher, const SkWeightOwner *owner, uint64_t levels, const uint64_t *key,
                         uint64_t weight, GError **error) {
    for (; levels != 0; levels &= levels - 1) {
        const SkKeyField *field = &weigher->format.layout->fields[__builtin_ctzll(levels)];
        uint64_t twin[SK_MAX_KEY_WORDS];
        if (sk_key_code(field, key) == 0)
            return true;
        if (roll_up(weigher, field, key, twin) &&
            !emit_divided(weigher, owner, levels & (levels - 1), twin, -weight, error))
            return false;
    }
    const SkDistinctCondition *condition = owner->condition;
    for (unsigned limb = 0; limb < condition->n_limbs; limb++)
        if (!add_to_sum(weigher, weigher->n_words, key, condition->first_limb + limb,
                        weight * sk_condition_limb(condition, owner->value, limb), error))
            return false;
    return add_to_sum(weigher, weigher->n_words, key, condition->weight, weight, error);
}

SK_INLINE bool emit(SkWeigher *weigher, size_t n_words, const SkWeightOwner *owner, const uint64_t *key, int64_t weight,
                    GError **error) {
    if (G_LIKELY(owner->divided_levels == 0 && owner->condition->n_limbs == 0))
        return add_to_sum(weigher, n_words, key, owner->condition->weight, (uint64_t)weight, error);
    return weight == 0 || emit_divided(weigher, owner, owner->divided_levels, key, (uint64_t)weight, error);
}

/* Leaves the weights in weigher->terms, if there are few enough cells and terms for this method. */
static bool weigh_by_meets(SkWeigher *weigher, const uint64_t *keys, size_t count, bool *done, GError **error) {
    return count > weigher->most_by_meets || sk_meets_weigh(weigher->meets, keys, count, &weigher->terms, done, error);
}

/* Cells sorted by the first field in which they differ, and the different cells left when it is rolled up. */
typedef struct {
    const SkKeyField *field;
    uint64_t *keys, *end;
    uint64_t *rolled_up;
    size_t n_rolled_up;
} Division;

static void division_clear(Division *division) { sk_free(division->rolled_up); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Division, division_clear)

static const SkKeyField *first_varying_field(const SkKeyLayout *layout, const uint64_t *keys, size_t count) {
    const SkKeyField *field = layout->fields;
    for (size_t word = 0;; word++) {
        uint64_t varying = sk_keys_varying(keys, layout->n_words, count, word);
        if (varying == 0)
            continue;
        while (field->word != word || (field->mask & varying) == 0)
            field++;
        return field;
    }
}

static void sort_by_field(const SkKeyField *field, size_t n_words, uint64_t *keys, size_t count, uint64_t *spare) {
    for (unsigned shift = 0; shift < field->width; shift += 8) {
        size_t starts[257], n_digits = (size_t)1 << MIN(field->width - shift, 8);
        memset(starts, 0, (n_digits + 1) * sizeof *starts);
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(sk_key_code(field, keys + i * n_words) >> shift) + 1]++;
        for (size_t digit = 1; digit < n_digits; digit++)
            starts[digit] += starts[digit - 1];
        for (const uint64_t *key = keys; key < keys + count * n_words; key += n_words)
            sk_words_copy(spare + starts[(uint8_t)(sk_key_code(field, key) >> shift)]++ * n_words, key, n_words);
        memcpy(keys, spare, count * n_words * sizeof *keys);
    }
}

static void add_term(SkTerms *terms, const uint64_t *key, int64_t weight) {
    if (terms->n_words == 1)
        sk_terms_add(terms, 1, key, weight);
    else
        sk_terms_add(terms, terms->n_words, key, weight);
}

/* The different cells among @keys, after rolling up @field and reducing. @out may be @keys. */
static bool distinct_after(SkWeigher *weigher, const SkKeyField *field, const uint64_t *keys, size_t *count,
                           uint64_t *out, GError **error) {
    SkTerms *terms = &weigher->terms;
    if (!sk_terms_restart(terms, 0, error))
        return false;
    for (size_t i = 0; i < *count; i++) {
        uint64_t cell[SK_MAX_KEY_WORDS];
        if (!sk_terms_reserve(terms, MIN(*count - i, SK_BATCH_ROWS), error))
            return false;
        if (roll_up(weigher, field, keys + i * weigher->n_words, cell))
            add_term(terms, cell, 0);
    }
    *count = terms->count;
    memcpy(out, terms->keys, terms->count * weigher->n_words * sizeof *out);
    sk_terms_trim(terms);
    return true;
}

/* There must be two different cells or more. */
static bool divide(SkWeigher *weigher, uint64_t *keys, size_t count, Division *division, GError **error) {
    size_t n_words = weigher->n_words;
    *division = (Division){first_varying_field(weigher->format.layout, keys, count), keys, keys + count * n_words,
                           sk_alloc(weigher->format.account, count * n_words, sizeof *keys, error), count};
    if (division->rolled_up == NULL || !sk_query_keep_going(weigher->format.query, error))
        return false;
    sort_by_field(division->field, n_words, keys, count, division->rolled_up);
    return distinct_after(weigher, division->field, keys, &division->n_rolled_up, division->rolled_up, error);
}

/* The cells that share the next value, other than ALL; NULL after the last. */
static uint64_t *next_part(Division *division, size_t n_words, size_t *count) {
    while (division->keys < division->end) {
        uint64_t *part = division->keys;
        uint32_t code = sk_key_code(division->field, part);
        for (*count = 0; division->keys < division->end && sk_key_code(division->field, division->keys) == code;
             ++*count)
            division->keys += n_words;
        if (code != 0)
            return part;
    }
    return NULL;
}

static bool keep_found(SkWeigher *weigher, const SkTerms *terms, GError **error) {
    size_t n_words = weigher->n_words, stride = n_words + 1;
    if (!sk_grow(weigher->format.account, &weigher->found, &weigher->found_capacity,
                 weigher->n_found + terms->count + 1, stride * sizeof(uint64_t), error))
        return false;
    for (size_t i = 0; i < terms->count; i++) {
        uint64_t *term = weigher->found + weigher->n_found * stride;
        sk_words_copy(term, terms->keys + i * n_words, n_words);
        term[n_words] = (uint64_t)terms->weights[i];
        weigher->n_found += terms->weights[i] != 0;
    }
    weigher->overflowed |= weigher->n_found > weigher->most_terms;
    return true;
}

/* Adds the terms found from @first on to @all, with @field rolled up and multiplied by @sign. */
static bool fold_found(SkWeigher *weigher, size_t first, const SkKeyField *field, int sign, SkTerms *all,
                       GError **error) {
    size_t n_words = weigher->n_words;
    if (!sk_terms_reserve(all, weigher->n_found - first, error))
        return false;
    for (size_t i = first; i < weigher->n_found; i++) {
        const uint64_t *term = weigher->found + i * (n_words + 1);
        uint64_t cell[SK_MAX_KEY_WORDS];
        if (roll_up(weigher, field, term, cell))
            add_term(all, cell, (int64_t)(term[n_words] * (uint64_t)sign));
    }
    return true;
}

/* Appends to weigher->found: each value's own weights, and at ALL those of the whole less those of each value. */
static bool weigh_in_memory(SkWeigher *weigher, uint64_t *keys, size_t count, GError **error) {
    bool done = false;
    if (!weigh_by_meets(weigher, keys, count, &done, error))
        return false;
    if (done)
        return keep_found(weigher, &weigher->terms, error);

    g_auto(Division) division = {0};
    g_auto(SkTerms) all = {weigher->format.account, weigher->n_words};
    if (!divide(weigher, keys, count, &division, error))
        return false;
    for (uint64_t *part; !weigher->overflowed && (part = next_part(&division, weigher->n_words, &count)) != NULL;) {
        size_t first = weigher->n_found;
        if (!weigh_in_memory(weigher, part, count, error) ||
            !fold_found(weigher, first, division.field, -1, &all, error))
            return false;
    }
    if (weigher->overflowed)
        return true;
    size_t first = weigher->n_found;
    if (!weigh_in_memory(weigher, division.rolled_up, division.n_rolled_up, error) ||
        !fold_found(weigher, first, division.field, 1, &all, error))
        return false;
    weigher->n_found = first;
    return keep_found(weigher, &all, error);
}

static bool weigh_now_or_later(SkWeigher *weigher, const SkWeightOwner *owner, uint64_t *keys, size_t count,
                               GError **error) {
    size_t bytes = count * weigher->n_words * sizeof *keys;
    SkAccount *account = weigher->format.account;
    if (count < MIN(FEWEST_CELLS_IN_JOB, weigher->most_in_memory) ||
        sk_account_headroom(account) < bytes + sk_account_usage(account).limit / 4)
        return sk_weigh(weigher, owner, keys, count, error);
    SkWeightJob *job = sk_alloc(account, sizeof *job + bytes, 1, error);
    if (job == NULL)
        return false;
    *job = (SkWeightJob){*owner, count};
    memcpy(job->keys, keys, bytes);
    g_async_queue_push(weigher->targets.jobs, job);
    return true;
}

static bool weigh_streaming(SkWeigher *weigher, const SkWeightOwner *owner, uint64_t *keys, size_t count,
                            GError **error) {
    g_auto(Division) division = {0};
    if (!divide(weigher, keys, count, &division, error))
        return false;
    SkWeightOwner divided = *owner;
    divided.divided_levels |= UINT64_C(1) << (division.field - weigher->format.layout->fields);
    for (uint64_t *part; (part = next_part(&division, weigher->n_words, &count)) != NULL;)
        if (!weigh_now_or_later(weigher, &divided, part, count, error))
            return false;
    return weigh_now_or_later(weigher, owner, division.rolled_up, division.n_rolled_up, error);
}

SK_INLINE bool emit_terms(SkWeigher *weigher, size_t n_words, const SkWeightOwner *owner, GError **error) {
    const SkTerms *terms = &weigher->terms;
    for (size_t i = 0; i < terms->count; i++)
        if (!emit(weigher, n_words, owner, terms->keys + i * n_words, terms->weights[i], error))
            return false;
    return true;
}

bool sk_weigh(SkWeigher *weigher, const SkWeightOwner *owner, uint64_t *keys, size_t count, GError **error) {
    size_t n_words = weigher->n_words;
    bool done = false;
    if (count == 1)
        return emit(weigher, n_words, owner, keys, 1, error);
    if (!weigh_by_meets(weigher, keys, count, &done, error))
        return false;
    if (done)
        return n_words == 1 ? emit_terms(weigher, 1, owner, error) : emit_terms(weigher, n_words, owner, error);
    if (count > weigher->most_in_memory && owner->divided_levels == 0 &&
        !sk_heavy_ids_add(weigher->targets.heavy_ids, weigher->targets.worker, owner->condition, keys, count, &done,
                          error))
        return false;
    if (done)
        return true;
    weigher->n_found = 0;
    weigher->overflowed = count > weigher->most_in_memory;
    if (!weigher->overflowed && !weigh_in_memory(weigher, keys, count, error))
        return false;
    if (weigher->overflowed)
        return weigh_streaming(weigher, owner, keys, count, error);
    for (size_t i = 0; i < weigher->n_found; i++) {
        const uint64_t *term = weigher->found + i * (n_words + 1);
        if (!emit(weigher, n_words, owner, term, (int64_t)term[n_words], error))
            return false;
    }
    return true;
}
