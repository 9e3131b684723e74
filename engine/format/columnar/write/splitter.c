#include "engine/format/columnar/write/splitter.h"

/* About how much less a value takes in a file than in a vector. */
#define SPARED_VALUE_BYTES 12

/* Rows of a buffered batch that belong to one set. */
typedef struct RowRange {
    struct RowRange *next;
    const SkBatch *batch;
    uint32_t first, count;
} RowRange;

/* Counted, and shared by the splitter and its segments. */
typedef struct {
    SkArena *arena;
} Buffer;

typedef struct SkBufferedRows {
    struct SkBufferedRows *next;
    Buffer *buffer;
    SkFileSet *set;
    SkSegment *segment;
    RowRange *first, *last;
} SkBufferedRows;

struct SkSetSplitter {
    Buffer *buffer;
    size_t n_rows, n_columns;
    GHashTable *by_set;
    SkBufferedRows *sets;
};

static void clear_buffer(void *buffer) { sk_arena_free(((Buffer *)buffer)->arena); }

SkSetSplitter *sk_set_splitter_new(SkAccount *account) {
    SkSetSplitter *splitter = g_new(SkSetSplitter, 1);
    *splitter = (SkSetSplitter){g_atomic_rc_box_new(Buffer), .by_set = g_hash_table_new(NULL, NULL)};
    splitter->buffer->arena = sk_arena_new(account);
    return splitter;
}

void sk_set_splitter_free(SkSetSplitter *splitter) {
    g_atomic_rc_box_release_full(splitter->buffer, clear_buffer);
    g_hash_table_unref(splitter->by_set);
    g_free(splitter);
}

size_t sk_set_splitter_held(const SkSetSplitter *splitter) { return splitter->buffer->arena->held; }

static SkBufferedRows *rows_of(SkSetSplitter *splitter, SkFileSet *set, GError **error) {
    SkBufferedRows *rows = g_hash_table_lookup(splitter->by_set, set);
    if (rows != NULL ||
        (rows = sk_arena_alloc(splitter->buffer->arena, 1, sizeof *rows + sizeof(SkSegment), error)) == NULL)
        return rows;
    *rows = (SkBufferedRows){splitter->sets, splitter->buffer, set, (SkSegment *)(rows + 1)};
    *rows->segment = (SkSegment){.uncollected = rows};
    g_hash_table_insert(splitter->by_set, set, rows);
    return splitter->sets = rows;
}

bool sk_set_splitter_add(SkSetSplitter *splitter, const SkBatch *batch, SkFileSet *const *sets, GError **error) {
    SkArena *arena = splitter->buffer->arena;
    SkBatch *copy = sk_arena_alloc(arena, 1, sizeof *copy, error);
    if (copy == NULL || !sk_batch_copy(batch, arena, copy, error))
        return false;
    splitter->n_rows += batch->n_rows;
    splitter->n_columns = batch->n_columns;
    for (size_t first = 0, end = 0; first < batch->n_rows; first = end) {
        while (end < batch->n_rows && sets[end] == sets[first])
            end++;
        SkBufferedRows *rows = rows_of(splitter, sets[first], error);
        RowRange *range = rows != NULL ? sk_arena_alloc(arena, 1, sizeof *range, error) : NULL;
        if (range == NULL)
            return false;
        *range = (RowRange){NULL, copy, first, end - first};
        *(rows->first == NULL ? &rows->first : &rows->last->next) = range;
        rows->last = range;
        rows->segment->size.n_rows += range->count;
    }
    return true;
}

SkSegment *sk_set_splitter_take(SkSetSplitter *splitter, SkFileSet **set) {
    const SkBufferedRows *rows = splitter->sets;
    if (rows == NULL)
        return NULL;
    splitter->sets = rows->next;
    *set = rows->set;
    g_atomic_rc_box_acquire(splitter->buffer);
    SkRowsSize *size = &rows->segment->size;
    size->held = sk_set_splitter_held(splitter) * size->n_rows / splitter->n_rows;
    size->n_bytes = size->held - MIN(size->n_rows * splitter->n_columns * SPARED_VALUE_BYTES, size->held / 4 * 3);
    return rows->segment;
}

/* Makes a batch of the rows from *@range on, and moves that past them. */
static bool gather_ranges(const RowRange **range, SkArena *arena, SkBatch *batch, GError **error) {
    const RowRange *first = *range;
    *batch = (SkBatch){.n_columns = first->batch->n_columns};
    for (; *range != NULL && batch->n_rows + (*range)->count <= SK_BATCH_ROWS; *range = (*range)->next)
        batch->n_rows += (*range)->count;
    sk_arena_reset(arena);
    SkPick *picks = sk_arena_alloc(arena, batch->n_rows, sizeof(SkPick), error);
    if (picks == NULL || (batch->columns = sk_arena_alloc(arena, batch->n_columns, sizeof(SkVector), error)) == NULL)
        return false;
    for (size_t column = 0; column < batch->n_columns; column++) {
        SkPick *pick = picks;
        for (const RowRange *at = first; at != *range; at = at->next)
            for (size_t i = 0; i < at->count; i++)
                *pick++ = (SkPick){&at->batch->columns[column], at->first + i};
        if (!sk_vector_gather(first->batch->columns[column].type, picks, batch->n_rows, arena, &batch->columns[column],
                              error))
            return false;
    }
    return true;
}

static SkSegment *collect_rows(const SkBufferedRows *rows, SkCollector *collector, GError **error) {
    g_autoptr(SkArena) scratch = sk_arena_new(rows->buffer->arena->account);
    SkBatch batch;
    for (const RowRange *range = rows->first; range != NULL;)
        if (!gather_ranges(&range, scratch, &batch, error) || !sk_collector_append(collector, &batch, error))
            return NULL;
    return sk_collector_cut(collector, error);
}

bool sk_segments_collect(SkSegment **link, SkCollector *collector, GError **error) {
    for (; *link != NULL; link = &(*link)->next) {
        SkSegment *first = *link, *last = first;
        if (first->uncollected == NULL)
            continue;
        for (; last->next != NULL && last->next->uncollected != NULL; last = last->next)
            last->uncollected->last->next = last->next->uncollected->first;
        SkSegment *collected = collect_rows(first->uncollected, collector, error);
        if (collected == NULL)
            return false;
        collected->next = g_steal_pointer(&last->next);
        *link = collected;
        sk_segments_free(first);
    }
    return true;
}

void sk_segments_free(SkSegment *segment) {
    for (SkSegment *next; segment != NULL; segment = next) {
        next = segment->next;
        if (segment->uncollected != NULL)
            g_atomic_rc_box_release_full(segment->uncollected->buffer, clear_buffer);
        else
            sk_arena_free(segment->arena);
    }
}
