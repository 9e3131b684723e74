/* Every field is a column of its own, with a value or a NULL for each value of its parent, or each element. A cursor
 * gets to a row by its columns' indexes, and from there by decoding rows and selecting none. */
#include "engine/format/orc/read/column.h"

#include "engine/format/columnar/read/presence.h"
#include "engine/format/orc/read/statistics.h"
#include "engine/format/orc/read/values.h"

/* How many rows or elements are passed over at a time. */
#define SKIP_STEP 2048
/* Of a stream whose plain length no statistics give. */
#define GUESSED_RATIO 4

enum { PRESENT, FIRST, SECOND, N_STREAMS };

typedef struct Node {
    const SkBinding *binding;
    SkOrcColumn *column; /* NULL for one that is all NULLs */
    SkOrcRuns streams[N_STREAMS];
    SkInputRange index_range;
    SkOrcValues *values;
    struct Node *children;
} Node;

typedef struct {
    SkOrcStripe *stripe;
    Node top;
    bool is_root; /* the top is the struct of all columns, since rows themselves may be NULL */
    uint64_t next_row;
} Cursor;

static size_t n_children(const Node *node) { return node->children != NULL ? node->binding->type->n_children : 0; }

static bool open_node(Node *node, SkOrcStripe *stripe, const SkBinding *binding, GError **error) {
    const SkType *type = binding->type;
    SkArena *arena = stripe->base.arena;
    *node = (Node){binding};
    if (binding->stored == NULL)
        return true;
    unsigned id = binding->stored->id;
    const SkOrcColumn *column = node->column = &stripe->columns[id];
    SkByteRange index = column->streams[SK_ORC_ROW_INDEX];
    if ((column->streams[SK_ORC_PRESENT].length > 0 &&
         !sk_orc_open_runs(&node->streams[PRESENT], stripe, id, SK_ORC_PRESENT, SK_RUNS_OF_BITS, false, error)) ||
        !sk_input_add(&stripe->base.input, &node->index_range, index.offset, index.length, error))
        return false;
    if (!sk_type_is_nested(type))
        return (node->values = sk_arena_alloc(arena, 1, sizeof(SkOrcValues), error)) != NULL &&
               sk_orc_open_values(node->values, stripe, binding, &node->streams[FIRST], error);
    if ((type->layout == SK_LAYOUT_LIST &&
         !sk_orc_open_runs(&node->streams[FIRST], stripe, id, SK_ORC_LENGTH, SK_RUNS_V2, false, error)) ||
        (node->children = sk_arena_alloc(arena, type->n_children, sizeof(Node), error)) == NULL)
        return false;
    for (size_t i = 0; i < type->n_children; i++)
        if (!open_node(&node->children[i], stripe, &binding->children[i], error))
            return false;
    return true;
}

static const SkBinding *within_root(const SkOrcStripe *stripe, const SkBinding *binding, GError **error) {
    struct {
        SkBinding binding;
        SkType type;
    } *root = sk_arena_alloc(stripe->base.arena, 1, sizeof *root, error);
    if (root == NULL)
        return NULL;
    root->type = (SkType){SK_STRUCT, SK_LAYOUT_STRUCT, .n_children = 1, .children = &binding->type};
    root->binding = (SkBinding){&root->type, &stripe->footer->base.root, (SkBinding *)binding};
    return &root->binding;
}

void *sk_orc_open_column(SkGroup *group, const SkBinding *binding, GError **error) {
    SkOrcStripe *stripe = (SkOrcStripe *)group;
    Cursor *cursor = sk_arena_alloc(group->arena, 1, sizeof *cursor, error);
    if (cursor == NULL)
        return NULL;
    *cursor =
        (Cursor){stripe, .is_root = binding->stored->id != 0 && stripe->columns->streams[SK_ORC_PRESENT].length > 0};
    if ((cursor->is_root && (binding = within_root(stripe, binding, error)) == NULL) ||
        !open_node(&cursor->top, stripe, binding, error))
        return NULL;
    const Node *own = cursor->is_root ? cursor->top.children : &cursor->top;
    if (own->values != NULL)
        own->values->leaf.may_share = true;
    return cursor;
}

static bool weigh_node(const SkOrcStripe *stripe, const Node *node, double *bytes, GError **error) {
    for (size_t i = 0; i < n_children(node); i++)
        if (!weigh_node(stripe, &node->children[i], bytes, error))
            return false;
    if (node->values == NULL)
        return true;
    const SkOrc__Statistics *statistics;
    if (!sk_orc_stripe_statistics(stripe->footer, stripe->base.index, node->values->stored.id, stripe->base.arena,
                                  &statistics, error))
        return false;
    const SkByteRange *streams = node->column->streams;
    double plain = GUESSED_RATIO * (double)(streams[SK_ORC_DATA].length + streams[SK_ORC_DICTIONARY_DATA].length);
    if (statistics->strings != NULL && statistics->strings->has_total_length)
        plain = (double)statistics->strings->total_length;
    else if (statistics->binaries != NULL && statistics->binaries->has_total_length)
        plain = (double)statistics->binaries->total_length;
    else if (node->values->leaf.stored_type->layout != SK_LAYOUT_STRING)
        plain = 0;
    *bytes += MAX(plain, 0) + (double)MAX(statistics->n_values, stripe->base.n_rows) * sizeof(int64_t);
    return true;
}

bool sk_orc_weigh_column(void *data, double *bytes, GError **error) {
    const Cursor *cursor = data;
    return weigh_node(cursor->stripe, &cursor->top, bytes, error);
}

/* Seeking */

static size_t n_positions(const Node *node) {
    size_t count = 0;
    for (size_t i = 0; i < N_STREAMS; i++)
        count += sk_orc_runs_n_positions(&node->streams[i]);
    return count;
}

/* Clears *@can_seek unless every column has an entry that fits its streams. */
static bool check_indexes(SkOrcStripe *stripe, Node *node, size_t stride, bool *can_seek, GError **error) {
    for (size_t i = 0; i < n_children(node); i++)
        if (!check_indexes(stripe, &node->children[i], stride, can_seek, error))
            return false;
    if (n_positions(node) == 0)
        return true;
    if (!sk_orc_load_index(stripe, node->column, &node->index_range, error))
        return false;
    const SkOrc__RowIndex *index = node->column->index;
    *can_seek &= stride < index->n_entries && index->entries[stride]->n_positions == n_positions(node);
    return true;
}

static void seek(Node *node, size_t stride) {
    for (size_t i = 0; i < n_children(node); i++)
        seek(&node->children[i], stride);
    if (n_positions(node) == 0)
        return;
    const SkOrc__RowIndex *index = node->column->index;
    const SkOrc__RowIndexEntry *entry = index->entries[stride],
                               *next = stride + 1 < index->n_entries ? index->entries[stride + 1] : NULL;
    bool has_next = next != NULL && next->n_positions == entry->n_positions;
    for (size_t i = 0, at = 0; i < N_STREAMS; at += sk_orc_runs_n_positions(&node->streams[i++]))
        sk_orc_runs_seek(&node->streams[i], entry->positions + at, has_next ? next->positions + at : NULL);
}

/* Reading */

typedef struct {
    SkArena *arena;
    uint64_t *n_lost;
    GError **error;
} Reading;

static bool read_node(Node *node, const Reading *reading, SkSelection rows, uint64_t *parents, SkVector *out);

static bool skip_node(Node *node, uint64_t count, SkAccount *account, GError **error) {
    g_autoptr(SkArena) scratch = sk_arena_new(account);
    for (size_t step; count > 0 && node->column != NULL; count -= step) {
        step = MIN(count, SKIP_STEP);
        sk_arena_reset(scratch);
        if (!sk_account_keep_going(account, error) ||
            !read_node(node, &(Reading){scratch, .error = error}, sk_select_none(step), NULL, NULL))
            return false;
    }
    return true;
}

/* Which of @count rows have a value, where @parents says which have a parent; NULL if all do. */
static bool read_presence(Node *node, const Reading *reading, size_t count, uint64_t *parents, uint64_t **present,
                          size_t *n_present) {
    size_t n_parents = parents != NULL ? sk_count_bits(parents, 0, count) : count;
    *present = parents;
    *n_present = n_parents;
    if (node->streams[PRESENT].kind == SK_RUNS_ABSENT)
        return true;
    uint64_t *own = sk_orc_read_bits(&node->streams[PRESENT], n_parents, reading->arena, reading->error);
    if (own == NULL || (*n_present = sk_count_bits(own, 0, n_parents)) == n_parents)
        return own != NULL;
    if ((*present = parents != NULL ? sk_new_bits(count, reading->arena, reading->error) : own) == NULL)
        return false;
    for (size_t row = 0, next = 0; parents != NULL && row < count; row++) {
        (*present)[row / 64] |= (uint64_t)(sk_bit_at(parents, row) && sk_bit_at(own, next)) << row % 64;
        next += sk_bit_at(parents, row);
    }
    return true;
}

static bool pick_values(const Reading *reading, SkSelection rows, const uint64_t *present, size_t n_present,
                        SkSelection *out) {
    *out = rows.items == NULL ? sk_select_all(n_present) : (SkSelection){n_present, rows.items, rows.n_items};
    if (rows.items == NULL || present == NULL)
        return true;
    uint32_t *picks = sk_arena_alloc(reading->arena, rows.n_items, sizeof *picks, reading->error);
    if (picks != NULL)
        *out = (SkSelection){n_present, picks, sk_pick_present(present, 0, rows.items, rows.n_items, picks)};
    return picks != NULL;
}

static bool count_elements(const uint64_t *lengths, size_t count, uint64_t *total, GError **error) {
    *total = 0;
    for (size_t i = 0; i < count && *total <= UINT32_MAX; i++)
        *total += MIN(lengths[i], UINT64_MAX / 2);
    return *total <= UINT32_MAX ||
           sk_fail(error, SK_ERROR_RESOURCE, "the arrays or maps of one batch have more than 2^32 elements");
}

/* Sets a range for each selected list, and gives their elements among those of all. */
static bool select_elements(const Reading *reading, const uint64_t *lengths, SkSelection lists, SkRange *ranges,
                            SkSelection *elements) {
    size_t n_selected = 0;
    for (size_t i = 0; i < lists.n_items; n_selected += ranges[i++].length)
        ranges[i] = (SkRange){n_selected, lengths[lists.items != NULL ? lists.items[i] : i]};
    if (n_selected == elements->count)
        return true;
    uint32_t *items = sk_arena_alloc(reading->arena, n_selected, sizeof *items, reading->error);
    *elements = (SkSelection){elements->count, items, n_selected};
    for (size_t i = 0, list = 0, first = 0; items != NULL && i < lists.n_items; i++) {
        for (; list < lists.items[i]; list++)
            first += lengths[list];
        for (size_t j = 0; j < ranges[i].length; j++)
            items[ranges[i].offset + j] = first + j;
    }
    return items != NULL;
}

static bool read_lists(Node *node, const Reading *reading, SkSelection lists, SkVector *out) {
    GError **error = reading->error;
    uint64_t total, *lengths = sk_arena_alloc(reading->arena, lists.count + SK_ORC_RUN_PADDING, sizeof *lengths, error);
    if (lengths == NULL || !sk_orc_read_integers(&node->streams[FIRST], lists.count, lengths, error) ||
        !count_elements(lengths, lists.count, &total, error))
        return false;
    SkSelection elements = sk_select_all(total);
    if (out != NULL && !select_elements(reading, lengths, lists, out->ranges, &elements))
        return false;
    for (size_t i = 0; i < n_children(node); i++)
        if (!(out != NULL ? read_node(&node->children[i], reading, elements, NULL, &out->children[i])
                          : skip_node(&node->children[i], total, reading->arena->account, error)))
            return false;
    if (out != NULL && out->validity != NULL)
        sk_spread(out->ranges, sizeof(SkRange), out->validity, out->n_entries, lists.n_items, 0);
    return true;
}

/* Without @out, @rows must select none. */
static bool read_node(Node *node, const Reading *reading, SkSelection rows, uint64_t *parents, SkVector *out) {
    const SkType *type = node->binding->type;
    SkArena *arena = reading->arena;
    GError **error = reading->error;
    if (node->column == NULL)
        return out == NULL || sk_null_vector(type, rows.n_items, arena, out, error);
    uint64_t *present;
    size_t n_present;
    SkSelection values;
    if (!read_presence(node, reading, rows.count, parents, &present, &n_present) ||
        !pick_values(reading, rows, present, n_present, &values))
        return false;
    uint64_t *validity = values.n_items < rows.n_items ? present : NULL;
    if (!sk_select_bits(&validity, rows, arena, error))
        return false;
    if (node->values != NULL) {
        /* A conversion may add NULLs, which are not its parent's. */
        if (validity != NULL && validity == parents) {
            if ((validity = sk_new_bits(rows.count, arena, error)) == NULL)
                return false;
            memcpy(validity, parents, sk_validity_words(rows.count) * sizeof *parents);
        }
        SkDecoded decoded = {rows.n_items, .validity = validity};
        return sk_orc_read_values(node->values, values, arena, &decoded, error) &&
               (out == NULL || sk_leaf_finish(&node->values->leaf, decoded, arena, reading->n_lost, out, error));
    }
    if (out != NULL) {
        *out = (SkVector){type, .n_entries = rows.n_items, .validity = validity};
        if ((out->children = sk_arena_alloc(arena, type->n_children, sizeof(SkVector), error)) == NULL ||
            (out->data = sk_arena_alloc(arena, rows.n_items, type->width, error)) == NULL)
            return false;
    }
    if (type->layout == SK_LAYOUT_LIST)
        return read_lists(node, reading, values, out);
    for (size_t i = 0; i < type->n_children; i++)
        if (!read_node(&node->children[i], reading, rows, present, out != NULL ? &out->children[i] : NULL))
            return false;
    return true;
}

static bool go_to(Cursor *cursor, uint64_t row, SkAccount *account, GError **error) {
    SkOrcStripe *stripe = cursor->stripe;
    size_t stride = stripe->stride > 0 ? row / stripe->stride : 0;
    bool can_seek = stride * stripe->stride > cursor->next_row;
    if (can_seek && !check_indexes(stripe, &cursor->top, stride, &can_seek, error))
        return false;
    if (can_seek) {
        seek(&cursor->top, stride);
        cursor->next_row = stride * stripe->stride;
    }
    return skip_node(&cursor->top, row - cursor->next_row, account, error);
}

bool sk_orc_read_column(void *data, SkRowRequest rows, SkArena *arena, SkVector *out, GError **error) {
    Cursor *cursor = data;
    if ((rows.first > cursor->next_row && !go_to(cursor, rows.first, arena->account, error)) ||
        !read_node(&cursor->top, &(Reading){arena, rows.n_lost, error}, rows.selection, NULL, out))
        return false;
    cursor->next_row = rows.first + rows.selection.count;
    if (cursor->is_root)
        *out = out->children[0];
    return true;
}
