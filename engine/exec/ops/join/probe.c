#include "engine/exec/ops/join/probe.h"

#include "engine/exec/expr/evaluator.h"
#include "engine/exec/ops/batch_splitter.h"
#include "engine/types/compare.h"

#define MOST_REMEMBERED_ENTRIES ((size_t)1 << 17)
/* With this many lists to follow, taking one row of each in turn keeps the memory busy. */
#define MANY_LISTS 16
/* Right values that take less than this fraction of a batch's allowance are not measured. */
#define SMALL_VALUES_DIVISOR 16

/* What was found for the entries of a key that is a lasting dictionary. */
typedef struct {
    uint64_t dictionary_id;
    size_t n_rows_seen, n_known, capacity;
    uint32_t *firsts;
} EntryMatches;

struct SkProbe {
    const SkJoinLayout *layout;
    SkJoinKind kind;
    SkQuery *query;
    SkArena *arena;
    SkEvaluator *condition;
    size_t small_bytes;
    EntryMatches entries;
    bool expects_misses; /* as the last batch had */

    const SkJoinTable *table;
    SkBatch left;
    uint8_t *match_states;
    bool only_table;
    bool owes_left_rows; /* those that follow from the match states */
    bool pads_in_place;  /* each left row is given once, in its place, with its one match or with NULLs */
    size_t n_right_rows; /* that are listed, to be given without a left row */

    uint32_t open[SK_BATCH_ROWS];       /* the left rows that have a candidate */
    uint32_t candidates[SK_BATCH_ROWS]; /* the next for each of those */
    size_t n_open, n_visited, n_still_open;
    uint32_t left_rows[SK_BATCH_ROWS], right_rows[SK_BATCH_ROWS];
    uint8_t own_match_states[SK_BATCH_ROWS];

    SkBatch result; /* large values leave a few rows at a time */
    size_t n_given;
};

SkProbe *sk_probe_new(const SkJoinLayout *layout, const SkOperator *join, GError **error) {
    const SkExpr *const *condition = &layout->plan->join.condition;
    SkProbe *probe = sk_alloc0(join->account, 1, sizeof *probe, error);
    if (probe == NULL)
        return NULL;
    probe->layout = layout;
    probe->kind = layout->plan->join.kind;
    probe->query = join->query;
    probe->arena = sk_arena_new(join->account);
    probe->small_bytes = sk_query_batch_bytes(join->query) / SMALL_VALUES_DIVISOR;
    if (*condition != NULL)
        probe->condition = sk_evaluator_new(join->query, join->account, condition, 1, layout->pair);
    return probe;
}

void sk_probe_free(SkProbe *probe) {
    if (probe == NULL)
        return;
    g_clear_pointer(&probe->condition, sk_evaluator_free);
    sk_arena_free(probe->arena);
    sk_free(probe->entries.firsts);
    sk_free(probe);
}

/* Right rows */

static bool is_matched(const SkJoinTable *table, uint32_t row) {
    return atomic_load_explicit(&table->matched[row], memory_order_relaxed);
}

/* Workers that race here all store the same value. */
static void set_matched(const SkJoinTable *table, uint32_t row) {
    if (!is_matched(table, row))
        atomic_store_explicit(&table->matched[row], true, memory_order_relaxed);
}

/* Looking up keys */

/* Looking up every entry pays once the rows that use them outnumber them, unless a lookup is one load anyway. */
static bool should_find_entries(SkProbe *probe, const SkVector *key) {
    EntryMatches *entries = &probe->entries;
    if (key->dictionary_id == 0 || key->codes == NULL || key->n_entries > MOST_REMEMBERED_ENTRIES ||
        probe->table->index.kind != SK_INDEX_HASH)
        return false;
    if (key->dictionary_id != entries->dictionary_id) {
        entries->dictionary_id = key->dictionary_id;
        entries->n_rows_seen = entries->n_known = 0;
    }
    entries->n_rows_seen += probe->left.n_rows;
    return entries->n_rows_seen >= key->n_entries;
}

static bool find_entries(SkProbe *probe, SkVector key, GError **error) {
    EntryMatches *entries = &probe->entries;
    if (!sk_grow(probe->arena->account, &entries->firsts, &entries->capacity, key.n_entries, sizeof(uint32_t), error))
        return false;
    key.codes = probe->left_rows;
    while (entries->n_known < key.n_entries) {
        size_t count = MIN(key.n_entries - entries->n_known, SK_BATCH_ROWS);
        uint32_t *firsts = entries->firsts + entries->n_known;
        for (size_t i = 0; i < count; i++)
            probe->left_rows[i] = (uint32_t)(entries->n_known + i);
        size_t n_found = sk_key_index_find(&probe->table->index, &key, count, true, probe->open, probe->candidates);
        memset(firsts, 0, count * sizeof *firsts);
        for (size_t i = 0; i < n_found; i++)
            firsts[probe->open[i]] = probe->candidates[i];
        entries->n_known += count;
    }
    return true;
}

static bool look_up(SkProbe *probe, const SkVector *keys, GError **error) {
    size_t n_rows = probe->left.n_rows, n_open = 0;
    if (probe->layout->left_keys.count != 1 || !should_find_entries(probe, keys)) {
        probe->n_open = sk_key_index_find(&probe->table->index, keys, n_rows, probe->expects_misses, probe->open,
                                          probe->candidates);
        probe->expects_misses = probe->n_open < n_rows / 2;
        return true;
    }
    if (!find_entries(probe, *keys, error))
        return false;
    const uint32_t *firsts = probe->entries.firsts, *codes = keys->codes;
    for (size_t row = 0; row < n_rows; row++) {
        uint32_t first = firsts[codes[row]];
        probe->open[n_open] = (uint32_t)row;
        probe->candidates[n_open] = first;
        n_open += first != 0;
    }
    probe->n_open = n_open;
    return true;
}

bool sk_probe_start(SkProbe *probe, const SkJoinTable *table, const SkBatch *left, uint8_t *match_states,
                    bool last_table, GError **error) {
    size_t n_keys = probe->layout->left_keys.count;
    bool pads = sk_join_pads_left_rows(probe->kind);
    if (table != probe->table)
        probe->entries.dictionary_id = 0;
    probe->table = table;
    probe->left = (SkBatch){left->n_rows, left->n_columns - n_keys, left->columns + n_keys};
    probe->only_table = match_states == NULL;
    probe->match_states = probe->only_table ? memset(probe->own_match_states, SK_NO_MATCH, left->n_rows) : match_states;
    probe->owes_left_rows = last_table && (pads || sk_join_gives_only_left(probe->kind));
    probe->pads_in_place = pads && probe->only_table && table->index.next == NULL;
    probe->n_visited = probe->n_still_open = 0;
    if (probe->pads_in_place)
        memset(probe->right_rows, 0, left->n_rows * sizeof *probe->right_rows);
    return look_up(probe, left->columns, error);
}

/* Finding pairs */

typedef struct {
    size_t count;
    const uint32_t *left, *right; /* NULL for a side that is all NULLs */
    bool left_ascends;            /* strictly */
} Pairs;

/* Gives each of the next open rows a turn of up to @turn pairs, until there are @most. */
SK_INLINE size_t take_turns(SkProbe *probe, size_t turn, bool one_settles, size_t n_pairs, size_t most) {
    const uint32_t *next = probe->table->index.next;
    size_t visited = probe->n_visited, n_open = probe->n_open, n_still_open = probe->n_still_open;
    for (; n_pairs < most && visited < n_open; visited++) {
        uint32_t row = probe->open[visited], candidate = probe->candidates[visited];
        if (one_settles && probe->match_states[row] == SK_MATCH)
            continue;
        size_t n_taken = 0;
        do {
            probe->left_rows[n_pairs] = row;
            probe->right_rows[n_pairs++] = candidate;
            candidate = next[candidate];
        } while (++n_taken < turn && candidate != 0 && n_pairs < most);
        probe->open[n_still_open] = row;
        probe->candidates[n_still_open] = candidate;
        n_still_open += candidate != 0;
    }
    bool round_is_over = visited == n_open;
    probe->n_open = round_is_over ? n_still_open : n_open;
    probe->n_visited = round_is_over ? 0 : visited;
    probe->n_still_open = round_is_over ? 0 : n_still_open;
    return n_pairs;
}

/* The left rows take turns. So the cache misses of their lists overlap, and where one match settles a row, few pairs
 * are formed in vain. */
static Pairs form_pairs(SkProbe *probe) {
    size_t most = probe->query->batch_rows, n_pairs = 0;
    if (probe->table->index.next == NULL) {
        n_pairs = probe->n_open;
        probe->n_open = 0;
        return (Pairs){n_pairs, probe->open, probe->candidates, true};
    }
    if (sk_join_gives_only_left(probe->kind))
        n_pairs = take_turns(probe, most / probe->n_open, true, 0, most);
    else
        while (n_pairs < most && probe->n_open > 0)
            n_pairs = probe->n_open >= MANY_LISTS ? take_turns(probe, 1, false, n_pairs, most)
                                                  : take_turns(probe, most, false, n_pairs, most);
    return (Pairs){n_pairs, probe->left_rows, probe->right_rows};
}

/* Giving rows. A batch of pairs has the layout's pair columns. */

static bool fill_nulls(SkProbe *probe, SkColumns columns, SkVector *out, GError **error) {
    for (size_t i = 0; i < columns.count; i++)
        if (!sk_vector_init_null(&out[i], columns.items[i]->type, probe->arena, error))
            return false;
    return true;
}

static bool fill_left(SkProbe *probe, Pairs pairs, SkVector *out, GError **error) {
    SkBatch left = probe->left;
    if (pairs.left == NULL)
        return fill_nulls(probe, probe->layout->left, out, error);
    if (!(pairs.left_ascends && pairs.count == left.n_rows) &&
        !sk_batch_select(&left, pairs.left, pairs.count, probe->arena, &left, error))
        return false;
    memcpy(out, left.columns, left.n_columns * sizeof *out);
    return true;
}

static SkVector constant_of_entry(const SkVector *column, size_t entry) {
    static const uint64_t null = 0;
    return (SkVector){column->type, sk_constant_codes, .n_entries = 1,
                      .validity = sk_entry_is_null(column, entry) ? (uint64_t *)&null : NULL,
                      .data = (char *)column->data + entry * column->type->width};
}

static bool fill_right(SkProbe *probe, Pairs pairs, SkVector *out, GError **error) {
    const SkJoinLayout *layout = probe->layout;
    if (pairs.right == NULL)
        return fill_nulls(probe, layout->right, out, error);
    /* As with a scalar subquery. */
    bool constant = probe->table->rows.n_rows == 1;
    for (size_t i = 1; constant && i < pairs.count; i++)
        constant = pairs.right[i] == pairs.right[0];
    for (size_t i = 0; i < layout->right.count; i++) {
        out[i] = probe->table->columns[layout->stored_at[i]];
        out[i].codes = pairs.right;
        if (constant)
            out[i] = constant_of_entry(&out[i], pairs.right[0]);
        if (!sk_join_restore(&out[i], layout->right.items[i]->type, pairs.count, probe->arena, error))
            return false;
    }
    return true;
}

static bool make_batch(SkProbe *probe, Pairs pairs, SkBatch *batch, GError **error) {
    size_t n_columns = probe->layout->pair.count;
    *batch = (SkBatch){pairs.count, n_columns, sk_arena_alloc(probe->arena, n_columns, sizeof(SkVector), error)};
    return batch->columns != NULL && fill_left(probe, pairs, batch->columns, error) &&
           fill_right(probe, pairs, batch->columns + probe->layout->left.count, error);
}

static const SkVector *pair_column(const SkProbe *probe, const SkBatch *batch, const SkColumn *column) {
    return &batch->columns[sk_columns_find(probe->layout->pair, column)];
}

static bool make_marks(SkProbe *probe, SkVector *marks, GError **error) {
    const SkJoinLayout *layout = probe->layout;
    bool may_be_open = layout->in != NULL && !layout->in_by_pairs && layout->right_has_rows;
    const SkVector *sought = may_be_open ? pair_column(probe, &probe->left, layout->in->left) : NULL;
    bool right_has_null = layout->right_in_has_null;
    if (!sk_vector_init(marks, sk_type(SK_BOOLEAN), probe->left.n_rows, probe->arena, error))
        return false;
    for (size_t row = 0; row < probe->left.n_rows; row++) {
        marks->bools[row] = probe->match_states[row] == SK_MATCH;
        if (probe->match_states[row] == SK_MAYBE_MATCH ||
            (may_be_open && !marks->bools[row] && (right_has_null || sk_row_is_null(sought, row))))
            sk_entry_set_null(marks, row);
    }
    return true;
}

static bool give_batch(SkProbe *probe, const SkBatch *batch, SkBatch *out, GError **error) {
    const SkPlan *plan = probe->layout->plan;
    *out = (SkBatch){batch->n_rows, plan->columns.count,
                     sk_arena_alloc(probe->arena, plan->columns.count, sizeof(SkVector), error)};
    if (out->columns == NULL)
        return false;
    for (size_t i = 0; i < plan->columns.count; i++) {
        if (plan->columns.items[i] != plan->join.mark)
            out->columns[i] = batch->columns[probe->layout->output_at[i]];
        else if (!make_marks(probe, &out->columns[i], error))
            return false;
    }
    return true;
}

static bool give(SkProbe *probe, Pairs pairs, SkBatch *out, GError **error) {
    SkBatch batch;
    return pairs.count == 0 || (make_batch(probe, pairs, &batch, error) && give_batch(probe, &batch, out, error));
}

static SkMatchState compare_in(const SkVector *left, const SkVector *right, size_t pair) {
    if (sk_row_is_null(left, pair) || sk_row_is_null(right, pair))
        return SK_MAYBE_MATCH;
    int order = sk_entry_compare(left, sk_vector_entry(left, pair), right, sk_vector_entry(right, pair));
    return order == 0 ? SK_MATCH : SK_NO_MATCH;
}

/* @passed lists the pairs that met the condition; NULL means the first @n_passed. */
static bool note_matches(SkProbe *probe, Pairs pairs, const SkBatch *batch, const uint32_t *passed, size_t n_passed,
                         GError **error) {
    const SkJoinLayout *layout = probe->layout;
    for (size_t i = 0; probe->table->matched != NULL && i < n_passed; i++)
        set_matched(probe->table, pairs.right[passed != NULL ? passed[i] : i]);
    if (probe->pads_in_place) {
        for (size_t i = 0; i < n_passed; i++) {
            size_t pair = passed != NULL ? passed[i] : i;
            probe->right_rows[pairs.left[pair]] = pairs.right[pair];
        }
        return true;
    }
    if (!sk_join_pads_left_rows(probe->kind) && !sk_join_gives_only_left(probe->kind))
        return true;
    const SkVector *left_in = layout->in_by_pairs ? pair_column(probe, batch, layout->in->left) : NULL;
    const SkVector *right_in = layout->in_by_pairs ? pair_column(probe, batch, layout->in->right) : NULL;
    for (size_t i = 0; i < n_passed; i++) {
        size_t pair = passed != NULL ? passed[i] : i;
        uint8_t *known = &probe->match_states[pairs.left[pair]];
        if (probe->kind == SK_JOIN_SINGLE && *known == SK_MATCH)
            return sk_fail(error, SK_ERROR_EXECUTION, "Scalar subquery expression returns more than one row");
        SkMatchState match_state = left_in != NULL ? compare_in(left_in, right_in, pair) : SK_MATCH;
        *known = MAX(*known, (uint8_t)match_state);
    }
    return true;
}

static bool try_pairs(SkProbe *probe, SkBatch *out, GError **error) {
    Pairs pairs = form_pairs(probe);
    bool gives_pairs =
        !probe->pads_in_place && !sk_join_gives_only_left(probe->kind) && !sk_join_gives_only_right(probe->kind);
    size_t n_passed = pairs.count;
    const uint32_t *passed = NULL;
    SkBatch batch = {0};
    if (n_passed == 0)
        return true;
    if (((!probe->pads_in_place || probe->condition != NULL) && !make_batch(probe, pairs, &batch, error)) ||
        (probe->condition != NULL && !sk_evaluator_select(probe->condition, &batch, &passed, &n_passed, error)) ||
        !note_matches(probe, pairs, &batch, passed, n_passed, error))
        return false;
    if (n_passed == 0 || !gives_pairs)
        return true;
    return give_batch(probe, &batch, out, error) &&
           (n_passed == pairs.count || sk_batch_select(out, passed, n_passed, probe->arena, out, error));
}

/* Where equal keys are all that a match needs and no pair is given, none need be formed. */
static bool match_by_keys(SkProbe *probe, SkBatch *out, GError **error) {
    const SkJoinTable *table = probe->table;
    const uint32_t *next = table->index.next;
    size_t n_open = probe->n_open;
    probe->n_open = 0;
    if (probe->kind == SK_JOIN_SEMI && probe->only_table) {
        probe->owes_left_rows = false;
        return give(probe, (Pairs){n_open, probe->open, NULL, true}, out, error);
    }
    if (sk_join_gives_only_left(probe->kind)) {
        for (size_t i = 0; i < n_open; i++)
            probe->match_states[probe->open[i]] = SK_MATCH;
        return true;
    }
    /* Whoever marked a row goes on to mark the rest. */
    for (size_t i = 0; i < n_open; i++)
        for (uint32_t row = probe->candidates[i]; row != 0 && !is_matched(table, row); row = next ? next[row] : 0)
            set_matched(table, row);
    return true;
}

static bool give_left_rows(SkProbe *probe, SkBatch *out, GError **error) {
    Pairs pairs = {probe->left.n_rows, probe->left_rows, probe->pads_in_place ? probe->right_rows : NULL, true};
    probe->owes_left_rows = false;
    if (probe->pads_in_place || probe->kind == SK_JOIN_MARK)
        return give(probe, pairs, out, error);
    const uint8_t *match_states = probe->match_states;
    bool gives_matched = probe->kind == SK_JOIN_SEMI;
    pairs.count = 0;
    for (size_t row = 0, n_rows = probe->left.n_rows; row < n_rows; row++) {
        probe->left_rows[pairs.count] = (uint32_t)row;
        pairs.count += (match_states[row] == SK_MATCH) == gives_matched;
    }
    return give(probe, pairs, out, error);
}

void sk_probe_start_right_rows(SkProbe *probe, const SkJoinTable *table, size_t first, size_t count) {
    size_t n_rows = 0;
    for (uint32_t row = (uint32_t)first; row < first + count; row++) {
        probe->right_rows[n_rows] = row;
        n_rows += is_matched(table, row) == (probe->kind == SK_JOIN_RIGHT_SEMI);
    }
    probe->table = table;
    probe->n_right_rows = n_rows;
}

bool sk_probe_is_busy(const SkProbe *probe) {
    return probe->n_open > 0 || probe->owes_left_rows || probe->n_right_rows > 0 ||
           probe->n_given < probe->result.n_rows;
}

static bool make_result(SkProbe *probe, SkBatch *out, GError **error) {
    Pairs right_only = {probe->n_right_rows, NULL, probe->right_rows};
    probe->n_right_rows = 0;
    if (right_only.count > 0)
        return give(probe, right_only, out, error);
    if (probe->n_open > 0 && !(probe->layout->needs_pairs ? try_pairs : match_by_keys)(probe, out, error))
        return false;
    return out->n_rows > 0 || probe->n_open > 0 || !probe->owes_left_rows || give_left_rows(probe, out, error);
}

/* Whether the result can have much more in it than the left batch had. */
static bool may_be_large(const SkProbe *probe) {
    return !sk_join_gives_only_left(probe->kind) &&
           (probe->table->index.next != NULL || probe->table->widest_row * probe->result.n_rows > probe->small_bytes);
}

bool sk_probe_step(SkProbe *probe, SkBatch *out, GError **error) {
    SkBatch *result = &probe->result;
    if (!sk_query_keep_going(probe->query, error))
        return false;
    if (probe->n_given == result->n_rows) {
        *result = (SkBatch){0};
        probe->n_given = 0;
        sk_arena_reset(probe->arena);
        if (!make_result(probe, result, error))
            return false;
    }
    size_t first = probe->n_given, count = result->n_rows;
    if (count > 0 && may_be_large(probe))
        count = sk_batch_count_fitting_rows(probe->query, result, first);
    probe->n_given += count;
    return sk_batch_slice(result, first, count, probe->arena, out, error);
}
