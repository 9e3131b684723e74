#include "engine/exec/ops/join/key_index.h"

#include "engine/types/compare.h"

/* How many codes there may be for each row, and how many whatever the rows. */
#define ARRAY_CODES_PER_ROW 2
#define SMALL_ARRAY_CODES ((size_t)1 << 14)
#define BITMAP_CODES_PER_ROW 128
#define SMALL_BITMAP_CODES ((size_t)1 << 21)
/* Slots for fewer rows stay in the cache, even when they are made sparse so that few collide. */
#define CACHED_ROWS 8192
#define SPARSENESS 4
#define SLOTS_PER_WORD 16
#define PREFETCH_DISTANCE 16

static size_t count_keys(const SkKeyIndex *index) { return index->layout->right_keys.count; }

/* Codes */

/* How many values lie within the bounds. Larger spans than 2^63 count as that, and are never coded. */
static uint64_t span_of(const SkColumnSummary *summary) {
    uint64_t distance = (uint64_t)summary->greatest - (uint64_t)summary->least;
    return summary->least > summary->greatest ? 0 : MIN(distance, INT64_MAX) + 1;
}

/* With @n_spare digits more for each key. UINT64_MAX if the keys have no codes. */
static uint64_t count_codes(const SkKeyIndex *index, unsigned n_spare) {
    uint64_t n_codes = index->n_rows > 0;
    for (size_t i = 0; i < count_keys(index) && index->n_rows > 0; i++) {
        const SkColumnSummary *summary = &index->summaries[i];
        if (index->keys[i].type->layout != SK_LAYOUT_I64 || (summary->has_null && index->layout->null_safe[i]) ||
            __builtin_mul_overflow(n_codes, span_of(summary) + n_spare, &n_codes))
            return UINT64_MAX;
    }
    return n_codes;
}

SK_INLINE void add_digits(bool is_first, const int64_t *values, const uint32_t *entries, size_t n_rows,
                          const SkColumnSummary *summary, uint32_t absent, uint32_t *restrict codes) {
    uint64_t least = (uint64_t)summary->least, span = span_of(summary);
    for (size_t row = 0; row < n_rows; row++) {
        uint64_t digit = (uint64_t)values[entries != NULL ? entries[row] : row] - least;
        if (is_first) {
            codes[row] = digit < span ? (uint32_t)digit : absent;
        } else {
            uint32_t code = codes[row] * (uint32_t)span + (uint32_t)digit;
            codes[row] = ((digit < span) & (codes[row] != absent)) ? code : absent;
        }
    }
}

/* Until the last key is in, a code is below the product of the spans so far, and so never looks absent. */
SK_VECTORISED static void encode(const SkKeyIndex *index, const SkVector *keys, size_t n_rows,
                                 uint32_t *restrict codes) {
    uint32_t absent = index->n_codes;
    if (count_keys(index) == 0 || absent == 0) {
        memset(codes, 0, n_rows * sizeof *codes);
        return;
    }
    for (size_t i = 0; i < count_keys(index); i++) {
        SkVector key = keys[i];
        if (i > 0)
            add_digits(false, key.i64, key.codes, n_rows, &index->summaries[i], absent, codes);
        else if (key.codes != NULL)
            add_digits(true, key.i64, key.codes, n_rows, &index->summaries[i], absent, codes);
        else
            add_digits(true, key.i64, NULL, n_rows, &index->summaries[i], absent, codes);
        if (!sk_vector_may_have_nulls(&keys[i]))
            continue;
        if (key.codes != NULL) {
            for (size_t row = 0; row < n_rows; row++)
                codes[row] = sk_entry_is_null(&key, key.codes[row]) ? absent : codes[row];
            continue;
        }
        /* The bits past the last row fall within a whole batch's codes. */
        for (size_t word = 0; word < sk_validity_words(n_rows); word++)
            for (uint64_t nulls = ~key.validity[word]; nulls != 0; nulls &= nulls - 1)
                codes[word * 64 + (size_t)__builtin_ctzll(nulls)] = absent;
    }
}

/* Where a code that is present has its item in the firsts. */
SK_INLINE uint32_t place_of(const uint64_t *present, const uint32_t *ranks, uint32_t code) {
    uint64_t below = present[code / 64] & ((UINT64_C(1) << code % 64) - 1);
    return ranks[code / 64] + (uint32_t)__builtin_popcountll(below);
}

/* Hashing */

/* A spare digit stands for NULL and for any value out of bounds. */
static void add_wide_digits(const SkVector *column, size_t n_rows, const SkColumnSummary *summary,
                            uint64_t *restrict codes) {
    uint64_t least = (uint64_t)summary->least, spare = span_of(summary);
    SkVector key = *column;
    if (!sk_vector_may_have_nulls(column))
        key.validity = NULL;
    for (size_t row = 0; row < n_rows; row++) {
        size_t entry = sk_vector_entry(&key, row);
        uint64_t digit = ((uint64_t)key.i64[entry] - least) | -(uint64_t)sk_entry_is_null(&key, entry);
        codes[row] = codes[row] * (spare + 1) + MIN(digit, spare);
    }
}

/* Lists the rows that may have a match, and sets each row's tag, as it lies in a slot. */
static size_t make_tags(const SkKeyIndex *index, const SkVector *keys, size_t n_rows, uint32_t *rows,
                        uint64_t *restrict tags) {
    if (index->tags_are_codes) {
        memset(tags, 0, n_rows * sizeof *tags);
        for (size_t i = 0; i < count_keys(index); i++)
            add_wide_digits(&keys[i], n_rows, &index->summaries[i], tags);
    } else {
        sk_columns_hash(keys, count_keys(index), n_rows, tags);
    }
    for (size_t row = 0; row < n_rows; row++)
        tags[row] <<= index->row_bits;
    return sk_join_list_matchable(index->layout, keys, n_rows, rows);
}

/* The first slot to try for a tag, and its bits in that slot's word of the filter. */
typedef struct {
    uint32_t slot;
    uint64_t bits;
} Home;

SK_INLINE Home home_of(uint64_t tag, size_t n_slots) {
    uint64_t hash = sk_hash_words(tag, 0);
    return (Home){(uint32_t)(hash >> 32 & (n_slots - 1)), UINT64_C(1) << hash % 64 | UINT64_C(1) << hash / 64 % 64};
}

static inline uint32_t row_mask_of(const SkKeyIndex *index) { return (uint32_t)((UINT64_C(1) << index->row_bits) - 1); }

SK_INLINE bool values_equal(SkLayout layout, const SkVector *a, size_t a_entry, const SkVector *b, size_t b_entry) {
    bool a_null = sk_entry_is_null(a, a_entry), b_null = sk_entry_is_null(b, b_entry);
    if (a_null || b_null)
        return a_null == b_null;
    return layout == SK_LAYOUT_I64      ? a->i64[a_entry] == b->i64[b_entry]
           : layout == SK_LAYOUT_I128   ? a->i128[a_entry] == b->i128[b_entry]
           : layout == SK_LAYOUT_STRING ? sk_string_equal(&a->strings[a_entry], &b->strings[b_entry])
                                        : sk_entry_compare(a, a_entry, b, b_entry) == 0;
}

static bool keys_equal(const SkKeyIndex *index, const SkVector *keys, size_t row, uint32_t table_row) {
    for (size_t i = 0; i < count_keys(index); i++)
        if (!values_equal(keys[i].type->layout, &keys[i], sk_vector_entry(&keys[i], row), &index->keys[i], table_row))
            return false;
    return true;
}

/* Whether a @slot that is taken holds the key of one row of @keys, which has @tag. */
SK_INLINE bool holds_key(const SkKeyIndex *index, uint64_t slot, uint64_t tag, const SkVector *keys, size_t row) {
    uint64_t table_row = slot ^ tag;
    return table_row <= row_mask_of(index) &&
           (index->tags_are_codes || keys_equal(index, keys, row, (uint32_t)table_row));
}

/* Building */

static bool allocate(void *array, size_t count, size_t size, const SkBuildRows *rows, GError **error) {
    return (*(void **)array = sk_alloc(rows->join->account, count, size, error)) != NULL;
}

bool sk_key_index_init(SkKeyIndex *index, const SkBuildRows *rows, const SkVector *keys, GError **error) {
    const SkJoinLayout *layout = rows->layout;
    size_t n_rows = rows->n_rows, spare = sk_account_headroom(rows->join->account) / 16;
    *index = (SkKeyIndex){layout, keys, rows->summaries, n_rows, SK_INDEX_HASH};
    uint64_t n_codes = count_codes(index, 0);
    if (n_codes <= MAX(n_rows * ARRAY_CODES_PER_ROW, MIN(SMALL_ARRAY_CODES, spare)))
        index->kind = SK_INDEX_ARRAY;
    else if (n_codes <= MIN(MAX(n_rows * BITMAP_CODES_PER_ROW, MIN(SMALL_BITMAP_CODES, spare)), UINT32_MAX))
        index->kind = SK_INDEX_BITMAP;

    bool finds_rows = layout->needs_pairs || sk_join_emits_right_rows(layout->plan->join.kind);
    if (finds_rows && !allocate(&index->next, n_rows + 1, sizeof *index->next, rows, error))
        return false;
    if (index->kind == SK_INDEX_HASH) {
        index->n_slots = (size_t)2 << g_bit_storage(n_rows < CACHED_ROWS ? n_rows * SPARSENESS : n_rows);
        index->n_words = index->n_slots / SLOTS_PER_WORD;
        index->row_bits = g_bit_storage(n_rows);
        index->tags_are_codes = count_codes(index, 1) <= UINT64_MAX >> index->row_bits;
    } else {
        index->n_codes = (uint32_t)n_codes;
        index->n_words = n_codes / 64 + 1;
    }
    if (!allocate(&index->present, index->n_words, sizeof *index->present, rows, error))
        return false;
    if (index->kind == SK_INDEX_HASH)
        return allocate(&index->slots, index->n_slots, sizeof *index->slots, rows, error);
    if (!finds_rows) {
        index->kind = SK_INDEX_BITMAP;
        return true;
    }
    index->n_firsts = index->kind == SK_INDEX_ARRAY ? (size_t)index->n_codes + 1 : n_rows;
    return allocate(&index->firsts, index->n_firsts, sizeof *index->firsts, rows, error) &&
           (index->kind == SK_INDEX_ARRAY ||
            allocate(&index->ranks, index->n_words, sizeof *index->ranks, rows, error));
}

void sk_key_index_clear(SkKeyIndex *index) {
    sk_free(index->present);
    sk_free(index->ranks);
    sk_free(index->firsts);
    sk_free(index->next);
    sk_free(index->slots);
    *index = (SkKeyIndex){0};
}

SkKeyIndexStep sk_key_index_step_after(const SkKeyIndex *index, SkKeyIndexStep step) {
    if (step == SK_INDEX_ZERO)
        return index->kind == SK_INDEX_HASH ? SK_INDEX_LINK : SK_INDEX_MARK;
    if (step == SK_INDEX_MARK)
        return index->firsts == NULL ? SK_INDEX_DONE : index->ranks != NULL ? SK_INDEX_RANK : SK_INDEX_LINK;
    return step == SK_INDEX_RANK ? SK_INDEX_LINK : SK_INDEX_DONE;
}

static void zero_share(void *array, size_t count, size_t size, size_t task, size_t n_tasks) {
    size_t first = count * task / n_tasks, end = count * (task + 1) / n_tasks;
    if (array != NULL)
        memset((char *)array + first * size, 0, (end - first) * size);
}

static void note_duplicates(SkKeyIndex *index, bool any) {
    if (any && !atomic_load_explicit(&index->has_duplicates, memory_order_relaxed))
        index->has_duplicates = true;
}

/* Keys that come in order share one atomic operation for a word. */
static void mark_codes(SkKeyIndex *index, const uint32_t *codes, size_t count) {
    uint64_t twice = 0;
    for (size_t i = 0; i < count;) {
        uint32_t word = codes[i] / 64;
        uint64_t bits = 0;
        for (; i < count && codes[i] / 64 == word; i++) {
            uint64_t bit = (uint64_t)(codes[i] != index->n_codes) << codes[i] % 64;
            twice |= bits & bit;
            bits |= bit;
        }
        uint64_t before = __atomic_load_n(&index->present[word], __ATOMIC_RELAXED);
        if ((bits & ~before) != 0)
            before = __atomic_fetch_or(&index->present[word], bits, __ATOMIC_RELAXED);
        twice |= before & bits;
    }
    note_duplicates(index, twice != 0);
}

/* The tasks' ranges of the firsts may come in any order, so no task needs the counts of the others. */
SK_VECTORISED static void rank_words(SkKeyIndex *index, size_t first, size_t end) {
    uint32_t count = 0;
    for (size_t word = first; word < end; word++)
        count += (uint32_t)__builtin_popcountll(index->present[word]);
    uint32_t rank = atomic_fetch_add(&index->n_ranked, count);
    for (size_t word = first; word < end; word++) {
        index->ranks[word] = rank;
        rank += (uint32_t)__builtin_popcountll(index->present[word]);
    }
}

SK_VECTORISED static void link_codes(SkKeyIndex *index, const uint32_t *codes, size_t count, uint32_t first_row) {
    bool unique = !index->has_duplicates;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t code = codes[i], last = first_row + i;
        if (code == index->n_codes)
            continue;
        uint32_t *first = &index->firsts[index->ranks != NULL ? place_of(index->present, index->ranks, code) : code];
        if (unique) {
            *first = last;
            continue;
        }
        /* A run of equal keys goes in at once. */
        uint32_t row = last;
        for (; i + 1 < count && codes[i + 1] == code; i++, last++)
            index->next[last] = last + 1;
        index->next[last] = __atomic_exchange_n(first, row, __ATOMIC_RELAXED);
    }
}

/* Gives the row that had the key before, if any. */
static inline uint32_t insert_row(SkKeyIndex *index, uint32_t row, uint64_t tag, size_t at) {
    for (;; at++) {
        uint64_t *place = &index->slots[at & (index->n_slots - 1)];
        uint64_t slot = __atomic_load_n(place, __ATOMIC_RELAXED);
        while (slot == 0 || holds_key(index, slot, tag, index->keys, row))
            if ((slot != 0 && index->next == NULL) ||
                __atomic_compare_exchange_n(place, &slot, tag | row, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
                return (uint32_t)slot & row_mask_of(index);
    }
}

static void link_hashes(SkKeyIndex *index, const SkVector *keys, size_t n_rows, uint32_t first_row) {
    uint32_t rows[SK_BATCH_ROWS], any_before = 0;
    uint64_t tags[SK_BATCH_ROWS];
    size_t count = make_tags(index, keys, n_rows, rows, tags);
    for (size_t i = count > 0 && first_row + rows[0] == 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            uint32_t later = home_of(tags[rows[i + PREFETCH_DISTANCE]], index->n_slots).slot;
            __builtin_prefetch(&index->slots[later], 1);
            __builtin_prefetch(&index->present[later / SLOTS_PER_WORD], 1);
        }
        Home home = home_of(tags[rows[i]], index->n_slots);
        uint32_t row = first_row + rows[i], before = insert_row(index, row, tags[rows[i]], home.slot);
        if (before == 0)
            __atomic_fetch_or(&index->present[home.slot / SLOTS_PER_WORD], home.bits, __ATOMIC_RELAXED);
        if (index->next != NULL)
            index->next[row] = before;
        any_before |= before;
    }
    note_duplicates(index, any_before != 0);
}

/* Marks or links the batch of rows that starts at @first, a multiple of 64. @keys is room for its keys. */
static void add_batch(SkKeyIndex *index, SkKeyIndexStep step, size_t first, SkVector *keys) {
    size_t count = MIN(SK_BATCH_ROWS, index->n_rows + 1 - first);
    for (size_t i = 0; i < count_keys(index); i++) {
        const SkVector *all = &index->keys[i];
        keys[i] = (SkVector){all->type, .n_entries = count, .data = (char *)all->data + first * all->type->width,
                             .validity = all->validity != NULL ? all->validity + first / 64 : NULL};
    }
    if (index->kind == SK_INDEX_HASH) {
        link_hashes(index, keys, count, (uint32_t)first);
        return;
    }
    uint32_t codes[SK_BATCH_ROWS];
    encode(index, keys, count, codes);
    if (first == 0)
        codes[0] = index->n_codes;
    if (step == SK_INDEX_MARK)
        mark_codes(index, codes, count);
    else
        link_codes(index, codes, count, (uint32_t)first);
}

void sk_key_index_run_task(SkKeyIndex *index, SkKeyIndexStep step, size_t task, size_t n_tasks) {
    size_t n_words = index->n_words, n_batches = index->n_rows / SK_BATCH_ROWS + 1;
    if (step == SK_INDEX_ZERO) {
        zero_share(index->present, n_words, sizeof *index->present, task, n_tasks);
        zero_share(index->firsts, index->n_firsts, sizeof *index->firsts, task, n_tasks);
        zero_share(index->slots, index->n_slots, sizeof *index->slots, task, n_tasks);
    } else if (step == SK_INDEX_RANK) {
        rank_words(index, n_words * task / n_tasks, n_words * (task + 1) / n_tasks);
    } else {
        g_autofree SkVector *keys = g_new(SkVector, count_keys(index) + 1);
        for (size_t batch = n_batches * task / n_tasks; batch < n_batches * (task + 1) / n_tasks; batch++)
            add_batch(index, step, batch * SK_BATCH_ROWS, keys);
    }
}

/* Finding. Each pass over a batch has no branch that depends on a load, where it can, so that cache misses overlap. */

SK_VECTORISED static size_t find_codes(const SkKeyIndex *index, const uint32_t *codes, size_t n_rows,
                                       uint32_t *restrict found, uint32_t *restrict firsts) {
    const uint64_t *present = index->present;
    const uint32_t *ranks = index->ranks, *items = index->firsts;
    size_t n_found = 0;
    if (index->kind == SK_INDEX_ARRAY) {
        for (size_t row = 0; row < n_rows; row++) {
            uint32_t first = items[codes[row]];
            found[n_found] = (uint32_t)row;
            firsts[n_found] = first;
            n_found += first != 0;
        }
        return n_found;
    }
    for (size_t row = 0; row < n_rows; row++) {
        found[n_found] = (uint32_t)row;
        n_found += present[codes[row] / 64] >> codes[row] % 64 & 1;
    }
    if (items == NULL)
        return n_found;
    for (size_t i = 0; i < n_found; i++)
        firsts[i] = place_of(present, ranks, codes[found[i]]);
    for (size_t i = 0; i < n_found; i++)
        firsts[i] = items[firsts[i]];
    return n_found;
}

SK_INLINE void compare_column(SkLayout layout, SkVector key, SkVector stored, const uint32_t *rows,
                              const uint32_t *firsts, size_t count, bool *restrict differs) {
    for (size_t i = 0; i < count; i++)
        differs[i] |= !values_equal(layout, &key, sk_vector_entry(&key, rows[i]), &stored, firsts[i]);
}

static uint32_t find_by_comparing(const SkKeyIndex *index, const SkVector *keys, size_t row, uint64_t tag) {
    for (size_t at = home_of(tag, index->n_slots).slot;; at++) {
        uint64_t slot = index->slots[at & (index->n_slots - 1)];
        if (slot == 0 || holds_key(index, slot, tag, keys, row))
            return (uint32_t)slot & row_mask_of(index);
    }
}

/* Corrects what was found by tags alone. */
static size_t compare_keys(const SkKeyIndex *index, const SkVector *keys, const uint64_t *tags, uint32_t *found,
                           uint32_t *firsts, size_t count) {
    bool differs[SK_BATCH_ROWS];
    memset(differs, 0, count);
    for (size_t i = 0; i < count_keys(index); i++) {
        SkVector key = keys[i], stored = index->keys[i];
        if (!index->layout->null_safe[i])
            key.validity = stored.validity = NULL;
        if (key.type->layout == SK_LAYOUT_I64)
            compare_column(SK_LAYOUT_I64, key, stored, found, firsts, count, differs);
        else if (key.type->layout == SK_LAYOUT_STRING)
            compare_column(SK_LAYOUT_STRING, key, stored, found, firsts, count, differs);
        else
            compare_column(key.type->layout, key, stored, found, firsts, count, differs);
    }
    if (memchr(differs, true, count) == NULL)
        return count;
    size_t n_found = 0;
    for (size_t i = 0; i < count; i++) {
        firsts[n_found] = differs[i] ? find_by_comparing(index, keys, found[i], tags[found[i]]) : firsts[i];
        found[n_found] = found[i];
        n_found += firsts[n_found] != 0;
    }
    return n_found;
}

/* Narrows the @count listed @rows, if asked, to those that pass the filter, and gives the first slot of each. */
SK_INLINE size_t find_homes(const SkKeyIndex *index, bool filters, const uint64_t *tags, size_t count,
                            uint32_t *restrict rows, uint32_t *restrict places) {
    const uint64_t *present = index->present;
    size_t n_slots = index->n_slots, n_kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        Home home = home_of(tags[row], n_slots);
        rows[n_kept] = row;
        places[n_kept] = home.slot;
        n_kept += !filters || (home.bits & ~present[home.slot / SLOTS_PER_WORD]) == 0;
    }
    return n_kept;
}

/* In rounds, each of which tries one more slot for the rows that met another tag. */
static size_t find_tags(const SkKeyIndex *index, const uint64_t *tags, size_t count, uint32_t *restrict places,
                        uint32_t *restrict found, uint32_t *restrict firsts) {
    const uint64_t *slots = index->slots;
    uint32_t pending[SK_BATCH_ROWS], row_mask = row_mask_of(index), slot_mask = (uint32_t)(index->n_slots - 1);
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&slots[places[i]]);
        pending[i] = i;
    }
    for (size_t n_pending = count, n_left = 0; n_pending > 0; n_pending = n_left, n_left = 0) {
        for (size_t turn = 0; turn < n_pending; turn++) {
            uint32_t i = pending[turn];
            uint64_t slot = slots[places[i]];
            firsts[i] = (uint32_t)slot & row_mask;
            places[i] = (places[i] + 1) & slot_mask;
            pending[n_left] = i;
            n_left += (slot != 0) & ((slot ^ tags[found[i]]) > row_mask);
        }
    }
    size_t n_found = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t first = firsts[i];
        found[n_found] = found[i];
        firsts[n_found] = first;
        n_found += first != 0;
    }
    return n_found;
}

static size_t find_hashes(const SkKeyIndex *index, const SkVector *keys, size_t n_rows, bool expects_misses,
                          uint32_t *found, uint32_t *firsts) {
    uint64_t tags[SK_BATCH_ROWS];
    uint32_t places[SK_BATCH_ROWS];
    size_t count = make_tags(index, keys, n_rows, found, tags);
    count = expects_misses ? find_homes(index, true, tags, count, found, places)
                           : find_homes(index, false, tags, count, found, places);
    count = find_tags(index, tags, count, places, found, firsts);
    return index->tags_are_codes ? count : compare_keys(index, keys, tags, found, firsts, count);
}

size_t sk_key_index_find(const SkKeyIndex *index, const SkVector *keys, size_t n_rows, bool expects_misses,
                         uint32_t *found, uint32_t *firsts) {
    if (index->kind == SK_INDEX_HASH)
        return find_hashes(index, keys, n_rows, expects_misses, found, firsts);
    uint32_t codes[SK_BATCH_ROWS];
    encode(index, keys, n_rows, codes);
    return find_codes(index, codes, n_rows, found, firsts);
}
