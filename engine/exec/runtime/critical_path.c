#include "engine/exec/runtime/critical_path.h"

/* Each pipeline is three nodes of the graph: its serial work while streaming, its longest morsel, and the rest. */
typedef enum { DEAL, STREAM, FINISH, N_STAGES } Stage;

typedef struct Node {
    const SkPipeline *pipeline;
    Stage stage;
    const struct Node *before;
    int64_t end_ns;
} Node;

static const struct {
    Stage stage;
    const char *description;
} causes[SK_N_SPAN_CAUSES] = {
    [SK_SPAN_CLAIMS] = {DEAL, "dealing morsels"},
    [SK_SPAN_SERIAL] = {DEAL, "serial sections"},
    [SK_SPAN_MORSELS] = {STREAM, "its longest morsel"},
    [SK_SPAN_TASKS] = {FINISH, "its longest tasks"},
    [SK_SPAN_SERIAL_IN_TASKS] = {FINISH, "serial sections of tasks"},
    [SK_SPAN_NEXT_PHASE] = {FINISH, "between phases"},
    [SK_SPAN_RELEASE] = {FINISH, "freeing memory"},
};

static const Node *later(const Node *a, const Node *b) {
    return a == NULL || (b != NULL && b->end_ns >= a->end_ns) ? b : a;
}

static Node *node_of(Node *nodes, const SkPipeline *pipeline, Stage stage) {
    return pipeline != NULL ? &nodes[(pipeline->number - 1) * N_STAGES + stage] : NULL;
}

static const Node *add_node(Node *nodes, const SkPipeline *pipeline, Stage stage, const Node *before) {
    Node *node = &nodes[(pipeline->number - 1) * N_STAGES + stage];
    *node = (Node){pipeline, stage, before, before != NULL ? before->end_ns : 0};
    for (size_t i = 0; i < pipeline->n_operators; i++)
        for (size_t cause = 0; cause < SK_N_SPAN_CAUSES; cause++)
            node->end_ns += causes[cause].stage == stage ? pipeline->timings[i].ns[cause] : 0;
    return node;
}

static void add_part(GArray *parts, SkSpanPart part) {
    for (size_t i = 0; i < parts->len; i++) {
        SkSpanPart *known = &g_array_index(parts, SkSpanPart, i);
        if (known->op == part.op && known->cause == part.cause) {
            known->ns += part.ns;
            return;
        }
    }
    g_array_append_val(parts, part);
}

static int compare_parts(const void *a_data, const void *b_data) {
    const SkSpanPart *a = a_data, *b = b_data;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

static GArray *list_parts(const Node *last) {
    GArray *parts = g_array_new(false, false, sizeof(SkSpanPart));
    for (const Node *node = last; node != NULL; node = node->before) {
        for (size_t i = 0; i < node->pipeline->n_operators; i++) {
            for (size_t cause = 0; cause < SK_N_SPAN_CAUSES; cause++) {
                int64_t ns = node->pipeline->timings[i].ns[cause];
                if (causes[cause].stage == node->stage && ns > 0)
                    add_part(parts, (SkSpanPart){node->pipeline->operators[i], causes[cause].description, ns});
            }
        }
    }
    g_array_sort(parts, compare_parts);
    return parts;
}

GArray *sk_critical_path(const SkSchedule *schedule) {
    g_autofree Node *nodes = g_new0(Node, (size_t)schedule->pipelines->len * N_STAGES);
    const Node *last = NULL;
    const Node *workers_free = NULL; /* workers that are parked in one pipeline cannot start another */
    for (size_t i = 0; i < schedule->pipelines->len; i++) {
        const SkPipeline *pipeline = schedule->pipelines->pdata[i];
        const Node *start =
            pipeline->waits_for_all ? last : later(workers_free, node_of(nodes, pipeline->follows, DEAL));
        for (size_t j = 0; j < pipeline->prerequisites->len; j++)
            start = later(start, node_of(nodes, pipeline->prerequisites->pdata[j], FINISH));
        const Node *streamed = add_node(nodes, pipeline, STREAM, add_node(nodes, pipeline, DEAL, start));
        const Node *done =
            add_node(nodes, pipeline, FINISH, later(node_of(nodes, pipeline->follows, FINISH), streamed));
        if (pipeline->has_parked)
            workers_free = later(workers_free, streamed);
        last = later(last, done);
    }
    return list_parts(last);
}
