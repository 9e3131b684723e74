#include "engine/exec/ops/window/distinct_frame.h"

#define ROOT 1

bool sk_distinct_frame_init(SkDistinctFrame *frame, const SkAggregate *aggregate, const uint32_t *numbers,
                            size_t n_values, SkArena *arena, GError **error) {
    *frame = (SkDistinctFrame){aggregate, sk_aggregate_subtraction(aggregate), numbers, n_values};
    /* A tree has two leaves at least, so that its root is not one. */
    size_t n_leaves = MAX(n_values, 2);
    frame->first_leaf = frame->subtract != NULL ? ROOT + 1 : n_leaves;
    frame->uses = sk_arena_alloc0(arena, n_leaves, sizeof *frame->uses, error);
    if (frame->uses != NULL)
        frame->nodes = sk_arena_alloc0(arena, frame->first_leaf + n_leaves, aggregate->state_size, error);
    return frame->nodes != NULL;
}

static char *node_at(const SkDistinctFrame *frame, size_t node) {
    return frame->nodes + node * frame->aggregate->state_size;
}

char *sk_distinct_frame_value_state(const SkDistinctFrame *frame, size_t number) {
    return node_at(frame, frame->first_leaf + number);
}

const char *sk_distinct_frame_total(const SkDistinctFrame *frame) { return node_at(frame, ROOT); }

/* A value has entered the frame, or left it. */
static void note_change(SkDistinctFrame *frame, size_t number) {
    size_t leaf = frame->first_leaf + number;
    if (frame->subtract != NULL) {
        if (frame->uses[number] > 0)
            sk_aggregate_merge_compact(frame->aggregate, node_at(frame, ROOT), node_at(frame, leaf));
        else
            frame->subtract(node_at(frame, ROOT), node_at(frame, leaf));
        return;
    }
    for (size_t node = leaf / 2; node >= ROOT; node /= 2) {
        memset(node_at(frame, node), 0, frame->aggregate->state_size);
        for (size_t child = 2 * node; child <= 2 * node + 1; child++)
            if (child < frame->first_leaf || frame->uses[child - frame->first_leaf] > 0)
                sk_aggregate_merge_compact(frame->aggregate, node_at(frame, node), node_at(frame, child));
    }
}

bool sk_distinct_frame_move(SkDistinctFrame *frame, SkSpan rows, SkQuery *query, GError **error) {
    for (size_t row = MAX(frame->rows.end, rows.begin); row < rows.end; row++) {
        if (!sk_query_keep_going(query, error))
            return false;
        if (++frame->uses[frame->numbers[row]] == 1)
            note_change(frame, frame->numbers[row]);
    }
    for (size_t row = frame->rows.begin; row < MIN(frame->rows.end, rows.begin); row++) {
        if (!sk_query_keep_going(query, error))
            return false;
        if (--frame->uses[frame->numbers[row]] == 0)
            note_change(frame, frame->numbers[row]);
    }
    frame->rows = rows;
    return true;
}
