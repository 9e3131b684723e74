#include "engine/cube/chunk_rollup.h"

#define MOST_SLOT_BITS 14
/* Resetting an arena ends a batch, so it waits until this share of a chunk's payloads has gone into it. */
#define RESET_SHARE 4

typedef struct {
    uint64_t *cells; /* belongs to this depth of the stack */
    size_t count, level;
    SkSetRange sets;
    size_t n_given;       /* of a frame past its last level */
    SkArena *arena;       /* belongs to this depth too */
    size_t payload_bytes; /* merged into the arena since it was last reset */
} Frame;

/* For one merge. All hold cells' indexes but @keys. */
typedef struct {
    uint16_t slots[1 << MOST_SLOT_BITS];
    uint16_t homes[SK_MOST_CHUNK_CELLS], leaders[SK_MOST_CHUNK_CELLS], indexes[SK_MOST_CHUNK_CELLS];
    uint16_t waiting[SK_MOST_CHUNK_CELLS];
    uint64_t keys[];
} Scratch;

struct SkChunkRollup {
    const SkCellFormat *format;
    const SkGroupingSets *sets;
    Scratch *scratch;
    Frame frames[SK_MAX_GROUPING_KEYS + 1];
    size_t depth;
};

SkChunkRollup *sk_chunk_rollup_new(const SkCellFormat *format, const SkGroupingSets *sets) {
    SkChunkRollup *chunk_rollup = g_new0(SkChunkRollup, 1);
    chunk_rollup->format = format;
    chunk_rollup->sets = sets;
    return chunk_rollup;
}

void sk_chunk_rollup_free(SkChunkRollup *chunk_rollup) {
    if (chunk_rollup == NULL)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(chunk_rollup->frames); i++) {
        sk_free(chunk_rollup->frames[i].cells);
        sk_arena_free(chunk_rollup->frames[i].arena);
    }
    sk_free(chunk_rollup->scratch);
    g_free(chunk_rollup);
}

bool sk_chunk_rollup_is_done(const SkChunkRollup *chunk_rollup) { return chunk_rollup->depth == 0; }

static Frame *push(SkChunkRollup *chunk_rollup, size_t level, SkSetRange sets, GError **error) {
    const SkCellFormat *format = chunk_rollup->format;
    Frame *frame = &chunk_rollup->frames[chunk_rollup->depth];
    if (frame->cells == NULL && (frame->cells = sk_alloc(format->account, format->chunk_cells,
                                                         format->stride * sizeof(uint64_t), error)) == NULL)
        return NULL;
    if (frame->arena == NULL)
        frame->arena = sk_arena_new(format->account);
    chunk_rollup->depth++;
    frame->level = level;
    frame->sets = sets;
    frame->count = frame->n_given = 0;
    return frame;
}

static void pop(SkChunkRollup *chunk_rollup, Frame *frame, SkFinishedCells *out) {
    if (frame->payload_bytes > chunk_rollup->format->chunk_payload_bytes / RESET_SHARE) {
        out->is_due = out->count > 0;
        if (out->is_due)
            return;
        sk_arena_reset(frame->arena);
        frame->payload_bytes = 0;
    }
    chunk_rollup->depth--;
}

/* Finds each cell's leader, the first with its key. Cells write themselves into slots from the last to the first, so
 * the slots need no clearing and no step waits for the one before. Those whose slot another key took go again. */
SK_INLINE void find_leaders(size_t n_words, Scratch *scratch, size_t count) {
    const uint64_t *keys = scratch->keys;
    unsigned shift = 64 - MIN(g_bit_storage(count) + 3, MOST_SLOT_BITS);
    size_t n_waiting = 0;
    for (size_t i = count; i-- > 0;) {
        uint16_t home = scratch->homes[i] = (uint16_t)(sk_key_hash(keys + i * n_words, n_words, 0) >> shift);
        scratch->slots[home] = (uint16_t)i;
    }
    for (size_t i = 0; i < count; i++) {
        size_t leader = scratch->leaders[i] = scratch->slots[scratch->homes[i]];
        scratch->waiting[n_waiting] = (uint16_t)i;
        n_waiting += !sk_key_equal(keys + leader * n_words, keys + i * n_words, n_words);
    }
    for (uint64_t seed = 0; n_waiting > 0;) {
        seed += UINT64_C(0xbf58476d1ce4e5b9);
        count = n_waiting;
        n_waiting = 0;
        for (size_t turn = count; turn-- > 0;) {
            uint16_t i = scratch->waiting[turn];
            scratch->homes[i] = (uint16_t)(sk_key_hash(keys + i * n_words, n_words, seed) >> shift);
            scratch->slots[scratch->homes[i]] = i;
        }
        for (size_t turn = 0; turn < count; turn++) {
            uint16_t i = scratch->waiting[turn];
            size_t leader = scratch->leaders[i] = scratch->slots[scratch->homes[i]];
            scratch->waiting[n_waiting] = i;
            n_waiting += !sk_key_equal(keys + leader * n_words, keys + i * n_words, n_words);
        }
    }
}

/* Adds up @cells into @out with @field as ALL. */
SK_INLINE size_t merge(SkCellShape shape, SkChunkRollup *chunk_rollup, const uint64_t *restrict cells, size_t count,
                       SkKeyField field, uint64_t *restrict out) {
    const SkMeasures *measures = chunk_rollup->format->measures;
    Scratch *restrict scratch = chunk_rollup->scratch;
    size_t n_words = shape.n_key_words, n_merged = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t word = 0; word < n_words; word++)
            scratch->keys[i * n_words + word] =
                cells[i * shape.stride + word] & (n_words == 1 || word == field.word ? ~field.mask : UINT64_MAX);
    find_leaders(n_words, scratch, count);
    for (size_t i = 0; i < count; i++) {
        scratch->indexes[i] = (uint16_t)n_merged;
        n_merged += scratch->leaders[i] == i;
    }
    memset(out, 0, n_merged * shape.stride * sizeof *out);
    for (size_t i = 0; i < count; i++) {
        uint64_t *into = out + scratch->indexes[scratch->leaders[i]] * shape.stride;
        sk_words_copy(into, scratch->keys + i * n_words, n_words);
        sk_cell_add(shape, measures, into + n_words, cells + i * shape.stride + n_words);
    }
    return n_merged;
}

/* Follows merge(), whose scratch says where each cell went. */
static bool merge_growing(SkChunkRollup *chunk_rollup, const uint64_t *cells, size_t count, Frame *out,
                          GError **error) {
    const SkCellFormat *format = chunk_rollup->format;
    const Scratch *scratch = chunk_rollup->scratch;
    for (size_t i = 0; format->measures->n_growing > 0 && i < count; i++) {
        uint64_t *into = out->cells + scratch->indexes[scratch->leaders[i]] * format->stride + format->layout->n_words;
        const uint64_t *from = cells + i * format->stride + format->layout->n_words;
        out->payload_bytes += sk_measures_payload_bytes(format->measures, from);
        if (!sk_measures_merge_growing(format->measures, into, from, out->arena, error))
            return false;
    }
    return true;
}

SK_INLINE size_t drop_rolled_up(SkCellShape shape, uint64_t *cells, size_t count, SkKeyField field) {
    uint64_t *cell = cells, *end = cells + count * shape.stride;
    while (cell < end && (cell[field.word] & field.mask) != 0)
        cell += shape.stride;
    size_t n_kept = (size_t)(cell - cells) / shape.stride;
    for (; cell < end; cell += shape.stride) {
        bool kept = (cell[field.word] & field.mask) != 0;
        sk_words_copy(cells + n_kept * shape.stride, cell, shape.stride);
        n_kept += kept;
    }
    return n_kept;
}

bool sk_chunk_rollup_start(SkChunkRollup *chunk_rollup, const uint64_t *cells, size_t count, bool has_repeats,
                           size_t level, SkSetRange sets, GError **error) {
    const SkCellFormat *format = chunk_rollup->format;
    size_t scratch_bytes = sizeof(Scratch) + format->chunk_cells * format->layout->n_words * sizeof(uint64_t);
    if (chunk_rollup->scratch == NULL &&
        (chunk_rollup->scratch = sk_alloc(format->account, 1, scratch_bytes, error)) == NULL)
        return false;
    Frame *frame = push(chunk_rollup, level, sets, error);
    if (frame == NULL)
        return false;
    frame->count = count;
    /* Merging also makes growing states that can be finished, which a list's copies cannot. */
    if (has_repeats || format->measures->n_growing > 0)
        SK_WITH_CELL_SHAPE(format,
                           frame->count = merge(shape, chunk_rollup, cells, count, (SkKeyField){0}, frame->cells));
    else
        memcpy(frame->cells, cells, count * format->stride * sizeof(uint64_t));
    return merge_growing(chunk_rollup, cells, count, frame, error);
}

static void give(const SkChunkRollup *chunk_rollup, Frame *frame, SkFinishedCells *out) {
    size_t stride = chunk_rollup->format->stride, count = MIN(frame->count - frame->n_given, out->room - out->count);
    memcpy(out->cells + out->count * stride, frame->cells + frame->n_given * stride, count * stride * sizeof(uint64_t));
    int64_t grouping_id = (int64_t)chunk_rollup->sets->sets[frame->sets.first].grouping_id;
    for (size_t i = 0; out->grouping_ids != NULL && i < count; i++)
        out->grouping_ids[out->count + i] = grouping_id;
    out->count += count;
    out->is_due = out->count == out->room;
    frame->n_given += count;
}

/* The frame goes on as the side that keeps the level, under a new frame for the side that rolls it up. */
SK_INLINE bool descend(SkCellShape shape, SkChunkRollup *chunk_rollup, Frame *frame, GError **error) {
    SkKeyField field = chunk_rollup->format->layout->fields[frame->level];
    uint32_t divide = sk_sets_divide(chunk_rollup->sets, frame->sets, frame->level++);
    if (divide < frame->sets.end) {
        Frame *all = push(chunk_rollup, frame->level, (SkSetRange){divide, frame->sets.end}, error);
        if (all == NULL)
            return false;
        all->count = merge(shape, chunk_rollup, frame->cells, frame->count, field, all->cells);
        if (!merge_growing(chunk_rollup, frame->cells, frame->count, all, error))
            return false;
    }
    frame->sets.end = divide;
    if (frame->sets.first < divide)
        frame->count = drop_rolled_up(shape, frame->cells, frame->count, field);
    return true;
}

bool sk_chunk_rollup_continue(SkChunkRollup *chunk_rollup, SkFinishedCells *out, GError **error) {
    bool going = true;
    while (going && chunk_rollup->depth > 0 && !out->is_due) {
        Frame *frame = &chunk_rollup->frames[chunk_rollup->depth - 1];
        if (frame->n_given == frame->count || frame->sets.first == frame->sets.end)
            pop(chunk_rollup, frame, out);
        else if (frame->level == chunk_rollup->format->layout->n_fields)
            give(chunk_rollup, frame, out);
        else
            SK_WITH_CELL_SHAPE(chunk_rollup->format, going = descend(shape, chunk_rollup, frame, error));
    }
    return going;
}
