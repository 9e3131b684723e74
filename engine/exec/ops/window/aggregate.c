/* The frame is a queue made of two stacks. Its newer rows, those of @back, are in one state. For each older row there
 * is a state of the rows from it up to @back. When the frame's start moves into @back, those rows become the older.
 * That does not serve DISTINCT, which has distinct_frame.h, or states that are not compact, which start afresh. */
#include "engine/exec/ops/window/aggregate.h"

#include "engine/exec/ops/window/distinct_frame.h"
#include "engine/exec/rows/numbering.h"
#include "engine/exec/rows/vector_builder.h"

struct SkFrameAggregate {
    SkQuery *query;
    SkAccount *account;
    const SkAggregate *aggregate;
    bool distinct, slides_distinct;
    SkStoreCursor cursor;
    SkBatch batch; /* some of the cursor's rows, by way of @codes */
    uint32_t codes[SK_BATCH_ROWS];
    char *targets[SK_BATCH_ROWS];
    SkKeys *keys;

    /* For DISTINCT. */
    SkArena *values_arena;
    uint32_t *numbers;    /* of each row's value */
    uint32_t *counted_in; /* for each value, 1 + the start of the last @back that has counted it, or 0 */
    SkDistinctFrame sliding;

    SkArena *arena; /* for the states */
    SkSpan back;
    char *back_state;
    size_t first_older;
    char *older_states;

    SkVectorBuilder *results; /* where states are not compact: the last is that of @finished */
    SkSpan finished;
};

SkFrameAggregate *sk_frame_aggregate_new(SkQuery *query, SkAccount *account, const SkWindowCall *call) {
    SkFrameAggregate *self = g_new0(SkFrameAggregate, 1);
    self->query = query;
    self->account = account;
    const SkAggregate *shortcut = call->aggregate->as_distinct;
    self->distinct = call->distinct && (shortcut == NULL || !shortcut->compact);
    self->aggregate = call->distinct && !self->distinct ? shortcut : call->aggregate;
    self->slides_distinct =
        self->distinct && self->aggregate->compact && call->start.kind != SK_BOUND_UNBOUNDED_PRECEDING;
    self->values_arena = sk_arena_new(account);
    self->batch = (SkBatch){.n_columns = call->arguments.count, .columns = g_new(SkVector, call->arguments.count)};
    if (self->distinct) {
        self->keys = g_new0(SkKeys, 1);
        self->keys->buffer.account = account;
    }
    self->arena = sk_arena_new(account);
    self->cursor.arena = sk_arena_new(account);
    self->back_state = g_malloc(self->aggregate->state_size);
    self->results = sk_vector_builder_new(account, call->result->type);
    return self;
}

void sk_frame_aggregate_free(SkFrameAggregate *self) {
    g_free(self->batch.columns);
    if (self->keys != NULL)
        sk_buffer_clear(&self->keys->buffer);
    g_free(self->keys);
    sk_arena_free(self->values_arena);
    sk_arena_free(self->arena);
    sk_arena_free(self->cursor.arena);
    g_free(self->back_state);
    sk_vector_builder_free(self->results);
    g_free(self);
}

/* Points the batch at the stored one that holds @row. *@n_rows, counted from @row, is cut to what that holds. */
static bool reach(SkFrameAggregate *self, size_t row, size_t *n_rows, GError **error) {
    SkStoreCursor *cursor = &self->cursor;
    if (!sk_query_keep_going(self->query, error) || !sk_store_cursor_seek(cursor, row, error))
        return false;
    for (size_t i = 0; i < self->batch.n_columns; i++) {
        self->batch.columns[i] = cursor->batch.columns[i];
        self->batch.columns[i].codes = self->codes;
    }
    self->batch.position = row;
    *n_rows = MIN(*n_rows, cursor->first_row + cursor->batch.n_rows - row);
    return true;
}

static bool number_values(SkFrameAggregate *self, size_t n_rows, size_t *n_values, GError **error) {
    g_auto(SkNumbering) numbering = {0};
    self->numbers = sk_arena_alloc(self->values_arena, n_rows, sizeof *self->numbers, error);
    for (size_t first = 0, count = 0; self->numbers != NULL && first < n_rows; first += count) {
        count = n_rows - first;
        if (!reach(self, first, &count, error) ||
            !sk_keys_pack(self->keys, self->cursor.batch.columns, self->batch.n_columns, count, error) ||
            !sk_numbering_assign(&numbering, self->keys, self->account, self->numbers + first, error))
            return false;
    }
    *n_values = sk_numbering_count(&numbering);
    return self->numbers != NULL;
}

/* Adds the first row of each value to that value's own state. */
static bool fill_value_states(SkFrameAggregate *self, size_t n_rows, GError **error) {
    for (size_t first = 0, count = 0, n_filled = 0; n_filled < self->sliding.n_values; first += count) {
        count = n_rows - first;
        if (!reach(self, first, &count, error))
            return false;
        for (size_t i = 0; i < count; i++) {
            self->codes[i] = (uint32_t)(first + i - self->cursor.first_row);
            bool is_new = self->numbers[first + i] == n_filled;
            self->targets[i] = is_new ? sk_distinct_frame_value_state(&self->sliding, n_filled++) : NULL;
        }
        self->batch.n_rows = count;
        if (!sk_aggregate_update(self->aggregate, &self->batch, self->targets, 0, self->values_arena, error))
            return false;
    }
    return true;
}

static bool begin_distinct(SkFrameAggregate *self, size_t n_rows, GError **error) {
    size_t n_values;
    sk_arena_release(self->values_arena);
    if (!number_values(self, n_rows, &n_values, error))
        return false;
    if (self->slides_distinct)
        return sk_distinct_frame_init(&self->sliding, self->aggregate, self->numbers, n_values, self->values_arena,
                                      error) &&
               fill_value_states(self, n_rows, error);
    self->counted_in = sk_arena_alloc0(self->values_arena, n_values, sizeof *self->counted_in, error);
    return self->counted_in != NULL;
}

static void start_at(SkFrameAggregate *self, size_t row) {
    sk_arena_reset(self->arena);
    memset(self->back_state, 0, self->aggregate->state_size);
    self->back = (SkSpan){row, row};
}

bool sk_frame_aggregate_begin(SkFrameAggregate *self, const SkBatchStore *store, size_t n_rows, GError **error) {
    self->cursor = (SkStoreCursor){store, self->cursor.arena};
    start_at(self, 0);
    self->finished = (SkSpan){SIZE_MAX, SIZE_MAX};
    return !self->distinct || begin_distinct(self, n_rows, error);
}

/* Whether @row is the first of @back with its value. */
static bool count_value(SkFrameAggregate *self, size_t row) {
    uint32_t *counted_in = &self->counted_in[self->numbers[row]], before = *counted_in;
    *counted_in = (uint32_t)self->back.begin + 1;
    return before != *counted_in;
}

static bool extend_back(SkFrameAggregate *self, size_t end, GError **error) {
    while (self->back.end < end) {
        size_t n_rows = end - self->back.end;
        if (!reach(self, self->back.end, &n_rows, error))
            return false;
        size_t count = 0;
        for (size_t row = self->back.end; row < self->back.end + n_rows; row++) {
            self->codes[count] = (uint32_t)(row - self->cursor.first_row);
            count += !self->distinct || count_value(self, row);
        }
        self->back.end += n_rows;
        self->batch.n_rows = count;
        if (count > 0 && !sk_aggregate_update_one(self->aggregate, &self->batch, self->back_state, self->arena, error))
            return false;
    }
    return true;
}

static char *older_state(const SkFrameAggregate *self, size_t row) {
    return self->older_states + (row - self->first_older) * self->aggregate->state_size;
}

static bool make_older(SkFrameAggregate *self, SkSpan rows, GError **error) {
    start_at(self, rows.end);
    self->first_older = rows.begin;
    self->older_states = sk_arena_alloc0(self->arena, rows.end - rows.begin, self->aggregate->state_size, error);
    if (self->older_states == NULL)
        return false;
    for (size_t first = rows.begin; first < rows.end; first += self->batch.n_rows) {
        self->batch.n_rows = rows.end - first;
        if (!reach(self, first, &self->batch.n_rows, error))
            return false;
        for (size_t i = 0; i < self->batch.n_rows; i++) {
            self->codes[i] = (uint32_t)(first + i - self->cursor.first_row);
            self->targets[i] = older_state(self, first + i);
        }
        if (!sk_aggregate_update(self->aggregate, &self->batch, self->targets, 0, self->arena, error))
            return false;
    }
    for (size_t row = rows.end - 1; row > rows.begin; row--)
        sk_aggregate_merge_compact(self->aggregate, older_state(self, row - 1), older_state(self, row));
    return true;
}

static bool move_to(SkFrameAggregate *self, SkSpan frame, GError **error) {
    if (frame.begin > self->back.begin) {
        if (frame.begin >= self->back.end || !self->aggregate->compact || self->distinct)
            start_at(self, frame.begin);
        else if (!make_older(self, (SkSpan){frame.begin, self->back.end}, error))
            return false;
    }
    return extend_back(self, frame.end, error);
}

static bool same_span(SkSpan a, SkSpan b) { return a.begin == b.begin && a.end == b.end; }

static bool copy_state(SkFrameAggregate *self, SkSpan frame, char *state, SkArena *arena, GError **error) {
    const SkAggregate *aggregate = self->aggregate;
    if (self->slides_distinct)
        return sk_distinct_frame_move(&self->sliding, frame, self->query, error) &&
               sk_aggregate_merge(aggregate, state, sk_distinct_frame_total(&self->sliding), arena, error);
    return move_to(self, frame, error) &&
           (frame.begin >= self->back.begin ||
            sk_aggregate_merge(aggregate, state, older_state(self, frame.begin), arena, error)) &&
           sk_aggregate_merge(aggregate, state, self->back_state, arena, error);
}

/* Copies each frame's state, and finishes them all together. */
static bool run_compact(SkFrameAggregate *self, const SkSpan *frames, size_t count, uint32_t *codes, SkArena *arena,
                        SkVector *out, GError **error) {
    const SkAggregate *aggregate = self->aggregate;
    char *room = sk_arena_alloc0(arena, count, aggregate->state_size, error);
    char **states = room != NULL ? sk_arena_alloc(arena, count, sizeof *states, error) : NULL;
    if (states == NULL)
        return false;
    uint32_t n_states = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !same_span(frames[i], frames[i - 1])) {
            char *state = states[n_states] = room + n_states * aggregate->state_size;
            n_states++;
            if (!copy_state(self, frames[i], state, arena, error))
                return false;
        }
        codes[i] = n_states - 1;
    }
    return sk_aggregate_finish(aggregate, states, 0, n_states, arena, out, error);
}

static bool finish_frame(SkFrameAggregate *self, SkSpan frame, SkArena *scratch, GError **error) {
    SkVector result;
    self->finished = frame;
    sk_arena_reset(scratch);
    return move_to(self, frame, error) &&
           sk_aggregate_finish(self->aggregate, &self->back_state, 0, 1, scratch, &result, error) &&
           sk_vector_builder_append(self->results, &result, 1, error);
}

/* Finishes the one state at each frame. A result serves the following batches too, while their frame is the same. */
static bool run_growing(SkFrameAggregate *self, const SkSpan *frames, size_t count, uint32_t *codes, SkVector *out,
                        GError **error) {
    g_autoptr(SkArena) scratch = sk_arena_new(self->account);
    const SkVector *results = sk_vector_builder_vector(self->results);
    if (!same_span(frames[count - 1], self->finished))
        sk_vector_builder_empty(self->results);
    for (size_t i = 0; i < count; i++) {
        if ((results->n_entries == 0 || !same_span(frames[i], self->finished)) &&
            !finish_frame(self, frames[i], scratch, error))
            return false;
        codes[i] = (uint32_t)results->n_entries - 1;
    }
    *out = *results;
    return true;
}

bool sk_frame_aggregate_run(SkFrameAggregate *self, const SkSpan *frames, size_t count, SkArena *arena, SkVector *out,
                            GError **error) {
    uint32_t *codes = sk_arena_alloc(arena, count, sizeof *codes, error);
    if (codes == NULL || !(self->aggregate->compact ? run_compact(self, frames, count, codes, arena, out, error)
                                                    : run_growing(self, frames, count, codes, out, error)))
        return false;
    out->codes = codes;
    return true;
}
