#include "engine/functions/table_function.h"
#include "engine/functions/window.h"
#include "engine/plan/optimize/rewrite.h"

#define MAX_INDENT 100

typedef struct {
    SkQuery *query;
    GString *text;
    SkExplainNote note;
    void *data;
} Explainer;

static const char *comma(size_t index) { return index > 0 ? ", " : ""; }

static void put_names(GString *text, SkColumns columns) {
    for (size_t i = 0; i < columns.count; i++)
        g_string_append_printf(text, "%s%s", comma(i), columns.items[i]->name);
}

static void put_columns(GString *text, const char *label, SkColumns columns) {
    if (columns.count > 0)
        g_string_append(text, label);
    put_names(text, columns);
}

static void put_expr(const Explainer *explainer, const char *label, const SkExpr *expr) {
    if (expr == NULL)
        return;
    g_string_append(explainer->text, label);
    sk_expr_print(expr, explainer->query->account, explainer->text);
}

static void put_order(GString *text, const char *label, SkOrder order) {
    for (size_t i = 0; i < order.count; i++) {
        SkDirection direction = order.items[i].direction;
        g_string_append_printf(text, "%s%s%s nulls %s", i > 0 ? ", " : label, order.items[i].column->name,
                               direction.descending ? " desc" : "", direction.nulls_first ? "first" : "last");
    }
}

static void put_call(GString *text, const SkSignature *signature, bool distinct, SkColumns arguments) {
    g_string_append_printf(text, "%s(%s", signature->name, distinct ? "distinct " : "");
    put_names(text, arguments);
    g_string_append_c(text, ')');
}

static const char *child_name(const SkType *type, size_t child) {
    if (type->kind == SK_STRUCT)
        return type->field_names[child];
    return type->kind == SK_ARRAY ? "element" : child == 0 ? "key" : "value";
}

static void put_used_fields(GString *text, const SkType *type, const SkUsedFields *used) {
    if (used == NULL)
        return;
    g_string_append_c(text, '{');
    for (size_t i = 0, n_shown = 0; i < type->n_children; i++) {
        if (!used->is_used[i])
            continue;
        g_string_append_printf(text, "%s%s", comma(n_shown++), child_name(type, i));
        put_used_fields(text, type->children[i], used->children[i]);
    }
    g_string_append_c(text, '}');
}

static void put_runtime_filters(const Explainer *explainer, const SkScanPlan *scan) {
    for (size_t i = 0; i < scan->n_runtime_filters; i++) {
        const SkRuntimeFilter *filter = &scan->runtime_filters[i];
        bool is_cutoff = filter->source->node->kind == SK_PLAN_SORT;
        put_expr(explainer, i > 0 ? ", " : "; run-time filters: ", filter->subject);
        g_string_append_printf(explainer->text, " %s ",
                               filter->keeps_nulls && !is_cutoff ? "<=>" : sk_relations_symbol(filter->relations));
        put_expr(explainer, is_cutoff ? "cutoff of " : "any ", filter->source->value);
    }
}

static void put_scan(const Explainer *explainer, const SkPlan *plan) {
    const SkScanPlan *scan = plan->scan;
    const SkListing *listing = scan->listing;
    g_string_append_printf(explainer->text, "Scan %s.%s", scan->table->database, scan->table->name);
    for (size_t i = 0; i < plan->columns.count; i++) {
        const SkColumn *column = plan->columns.items[i];
        g_string_append_printf(explainer->text, "%s%s", i > 0 ? ", " : "; columns: ", column->name);
        if (scan->used_fields != NULL && sk_type_is_nested(column->type))
            put_used_fields(explainer->text, column->type, scan->used_fields[scan->table_columns[i]]);
    }
    if (scan->table->n_keys > 0)
        g_string_append_printf(explainer->text, "; partitions: %zu of %zu", listing->n_chosen,
                               listing->partitions->count);
    put_expr(explainer, " where ", scan->partition_filter);
    g_string_append_printf(explainer->text, "; files: %zu; bytes: %" G_GUINT64_FORMAT, listing->n_files,
                           listing->n_bytes);
    if (scan->is_analyzed)
        g_string_append(explainer->text, "; analyzed");
    if (scan->one_row_each)
        g_string_append(explainer->text, "; one row of each partition");
    put_runtime_filters(explainer, scan);
    if (scan->n_footers > 0)
        g_string_append_printf(explainer->text, "; footers read: %zu", scan->n_footers);
    if (scan->estimates != NULL)
        g_string_append_printf(explainer->text, "; expected rows: %.0f", plan->estimated_rows);
}

static void put_project(const Explainer *explainer, const SkPlan *plan) {
    g_string_append(explainer->text, "Project ");
    for (size_t i = 0; i < plan->columns.count; i++) {
        g_string_append(explainer->text, comma(i));
        size_t start = explainer->text->len;
        put_expr(explainer, "", plan->expressions[i]);
        if (!g_str_equal(explainer->text->str + start, plan->columns.items[i]->name))
            g_string_append_printf(explainer->text, " as %s", plan->columns.items[i]->name);
    }
}

static void put_java(GString *text, const SkGeneratePlan *node) {
    const SkJavaCall *call = node->java;
    g_string_append_printf(text, "Java %s(%s) %s(", node->outer ? "outer " : "",
                           call->scalar.deterministic ? "stateless" : "one stream, in order", call->name);
    for (size_t i = 0, next = 0; i < call->scalar.signature.n_arguments; i++)
        g_string_append_printf(text, "%s%s", comma(i),
                               call->is_constant[i] ? "constant" : node->arguments.items[next++]->name);
    put_columns(text, ") as ", node->results);
    if (node->guard != NULL)
        g_string_append_printf(text, "; only where: %s", node->guard->name);
}

static void put_join(const Explainer *explainer, const SkJoinPlan *join) {
    static const char *const kinds[] = {"inner", "left",       "right",      "full", "semi",
                                        "anti",  "right semi", "right anti", "mark", "single"};
    static const char *const matches[] = {"=", "<=>", "in"};
    g_string_append_printf(explainer->text, "Join %s (%s)", kinds[join->kind],
                           join->n_keys > 0 ? "hash" : "every pair");
    for (size_t i = 0; i < join->n_keys; i++)
        g_string_append_printf(explainer->text, "%s%s %s %s", i > 0 ? ", " : "; keys: ", join->keys[i].left->name,
                               matches[join->keys[i].match], join->keys[i].right->name);
    put_expr(explainer, "; condition: ", join->condition);
}

static void put_obstacle(const Explainer *explainer, const SkAggregatePlan *aggregate) {
    const char *obstacle = sk_cube_setting_obstacle(explainer->query->settings);
    for (size_t i = 0; obstacle == NULL && i < aggregate->n_measures; i++) {
        const SkMeasure *measure = &aggregate->measures[i];
        obstacle = sk_cube_obstacle(measure->function, measure->distinct);
        if (obstacle != NULL) {
            g_string_append(explainer->text, "of ");
            put_call(explainer->text, &measure->function->signature, measure->distinct, measure->arguments);
            g_string_append(explainer->text, ": ");
        }
    }
    g_string_append(explainer->text,
                    obstacle != NULL ? obstacle : "it was planned for measures that are no longer needed");
}

static void put_aggregate(const Explainer *explainer, const SkPlan *plan) {
    GString *text = explainer->text;
    const SkAggregatePlan *aggregate = &plan->aggregate;
    if (plan->kind == SK_PLAN_CUBE) {
        g_string_append_printf(text, "Cube (one roll-up for %zu grouping sets)", aggregate->n_sets);
    } else if (aggregate->n_sets > 0) {
        g_string_append_printf(text, "Aggregate (a hash table for each of %zu grouping sets, because ",
                               aggregate->n_sets);
        put_obstacle(explainer, aggregate);
        g_string_append_c(text, ')');
    } else {
        g_string_append(text, aggregate->keys.count > 0 ? "Aggregate (hash)" : "Aggregate (total)");
    }
    put_columns(text, "; keys: ", aggregate->keys);
    for (size_t i = 0; i < aggregate->n_measures; i++) {
        const SkMeasure *measure = &aggregate->measures[i];
        g_string_append(text, i > 0 ? ", " : "; measures: ");
        put_call(text, &measure->function->signature, measure->distinct, measure->arguments);
        if (measure->filter != NULL)
            g_string_append_printf(text, " filter (%s)", measure->filter->name);
        g_string_append_printf(text, " as %s", measure->result->name);
    }
}

static void put_dedup(GString *text, const SkDedupPlan *dedup) {
    static const char *const rankings[] = {"row_number", "rank", "dense_rank"};
    if (dedup->ranking == SK_RANK_ROW_NUMBER && dedup->keep == 1)
        g_string_append_printf(text, "Dedup (%s row of each key)", dedup->order.count > 0 ? "best" : "first");
    else
        g_string_append_printf(text, "Dedup (%s <= %" G_GINT64_FORMAT " for each key)", rankings[dedup->ranking],
                               dedup->keep);
    put_columns(text, "; keys: ", dedup->keys);
    put_order(text, "; order: ", dedup->order);
    put_columns(text, "; first values: ", dedup->first_inputs);
}

static void put_window(GString *text, const SkWindowPlan *window) {
    g_string_append(text, "Window ");
    for (size_t i = 0; i < window->n_calls; i++) {
        const SkWindowCall *call = &window->calls[i];
        g_string_append(text, comma(i));
        put_call(text, call->function != NULL ? &call->function->signature : &call->aggregate->signature,
                 call->distinct, call->arguments);
        g_string_append_printf(text, " as %s", call->result->name);
    }
    put_columns(text, "; partition: ", window->partition);
    put_order(text, "; order: ", window->order);
}

static void put_sort(GString *text, const SkSortPlan *sort) {
    put_order(text, "Sort ", sort->order);
    if (sort->order.count == 0)
        g_string_append(text, "Limit");
    if (sort->offset > 0)
        g_string_append_printf(text, "; skip: %" G_GINT64_FORMAT, sort->offset);
    if (sort->limit >= 0)
        g_string_append_printf(text, "; keep: %" G_GINT64_FORMAT, sort->limit);
}

static void put_write(GString *text, const SkTarget *target) {
    const SkTable *table = target->table;
    g_string_append_printf(text, "Write %s.%s%s", table->database, table->name,
                           target->overwrite ? " (overwrite)" : "");
    for (size_t i = 0; i < table->n_keys; i++) {
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "; partition: ", sk_table_key(table, i)->name);
        if (i < target->n_static)
            g_string_append_printf(text, "=%s", target->static_values[i]);
    }
}

static void put_node(const Explainer *explainer, const SkPlan *plan) {
    GString *text = explainer->text;
    switch (plan->kind) {
    case SK_PLAN_SCAN:
        put_scan(explainer, plan);
        break;
    case SK_PLAN_VALUES:
        g_string_append_printf(text, "Values; rows: %zu", plan->values.n_rows);
        break;
    case SK_PLAN_FILTER:
        put_expr(explainer, "Filter ", plan->predicate);
        if (plan->inputs[0]->kind == SK_PLAN_SCAN && plan->inputs[0]->scan->estimates != NULL)
            g_string_append_printf(text, "; expected rows: %.0f", plan->estimated_rows);
        break;
    case SK_PLAN_PROJECT:
        put_project(explainer, plan);
        break;
    case SK_PLAN_GENERATE:
        g_string_append(text, plan->generate.outer ? "Generate outer " : "Generate ");
        put_call(text, &plan->generate.function->signature, false, plan->generate.arguments);
        put_columns(text, " as ", plan->generate.results);
        break;
    case SK_PLAN_JAVA:
        put_java(text, &plan->generate);
        break;
    case SK_PLAN_JOIN:
        put_join(explainer, &plan->join);
        g_string_append_printf(text, "; expected rows: %.0f", plan->estimated_rows);
        break;
    case SK_PLAN_UNION:
        g_string_append(text, "Union all");
        break;
    case SK_PLAN_AGGREGATE:
    case SK_PLAN_CUBE:
        put_aggregate(explainer, plan);
        break;
    case SK_PLAN_DEDUP:
        put_dedup(text, &plan->dedup);
        break;
    case SK_PLAN_WINDOW:
        put_window(text, &plan->window);
        break;
    case SK_PLAN_SORT:
    case SK_PLAN_LIMIT:
        put_sort(text, &plan->sort);
        break;
    case SK_PLAN_WRITE:
        put_write(text, plan->write->target);
        break;
    case SK_PLAN_MATERIALIZE:
        g_string_append_printf(text, "Materialize #%u", plan->materialize.number);
        put_columns(text, "; columns: ", plan->columns);
        break;
    case SK_PLAN_SHARED_SCAN:
        g_string_append_printf(text, "Shared scan #%u", plan->shared.source->materialize.number);
        put_columns(text, "; columns: ", plan->columns);
        break;
    }
}

static void put_plan(const Explainer *explainer, const SkPlan *plan, int depth) {
    g_string_append_printf(explainer->text, "%*s", MIN(2 * depth, MAX_INDENT), "");
    size_t start = explainer->text->len;
    put_node(explainer, plan);
    /* Names and partition values are the user's text. */
    g_strdelimit(explainer->text->str + start, "\r\n", ' ');
    if (explainer->note != NULL)
        explainer->note(plan, explainer->text, explainer->data);
    g_string_append_c(explainer->text, '\n');
    for (size_t i = 0; i < plan->n_inputs; i++)
        put_plan(explainer, plan->inputs[i], depth + 1);
    if (plan->kind == SK_PLAN_SHARED_SCAN && plan->shared.is_first)
        put_plan(explainer, plan->shared.source, depth + 1);
}

void sk_plan_explain(const SkPlanner *planner, const SkPlan *plan, SkExplainNote note, void *data, GString *text) {
    put_plan(&(Explainer){planner->query, text, note, data}, plan, 0);
}
