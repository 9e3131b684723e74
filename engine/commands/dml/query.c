/* The statements that run a plan: queries, inserts and EXPLAIN. */
#include "engine/commands/commands.h"

#include "engine/commands/ddl/draft.h"
#include "engine/commands/paths.h"
#include "engine/plan/ir/table_plan.h"
#include "engine/resolve/partition_clause.h"
#include "engine/table/listing.h"

static void describe_results(SkJob *job, const SkBoundQuery *bound) {
    SkColumns columns = bound->plan->columns;
    SkResultField *fields = sk_region_new0(job->region, SkResultField, columns.count);
    for (size_t i = 0; i < columns.count; i++) {
        const SkType *type = columns.items[i]->type;
        fields[i] = (SkResultField){bound->labels[i], type->kind, type->precision, type->scale};
    }
    job->fields = fields;
    job->n_fields = columns.count;
}

static bool add_plan(SkJob *job, SkPlan *plan) {
    if (plan != NULL)
        g_ptr_array_add(job->plans, plan);
    return plan != NULL;
}

bool sk_prepare_query(SkJob *job, const SkAstQuery *query, GError **error) {
    const SkBoundQuery *bound = sk_bind_query(&job->planner, query, error);
    if (bound == NULL)
        return false;
    describe_results(job, bound);
    job->collects_rows = job->streams = true;
    return add_plan(job, sk_plan_read(bound, error));
}

bool sk_prepare_own_query(SkJob *job, SkAstQuery *query, GError **error) {
    return sk_settings_set(job->query->settings, "hive.mapred.mode", "nonstrict", SK_SCOPE_SESSION, NULL, error) &&
           sk_prepare_query(job, query, error);
}

bool sk_job_write(SkJob *job, const SkBoundQuery *bound, SkTarget *target, GError **error) {
    job->writes_rows = true;
    return add_plan(job, sk_plan_write(bound, target, error));
}

static bool write_directory(SkJob *job, const SkAstInsert *insert, GError **error) {
    const char *path = sk_resolve_location(job, insert->directory, error);
    const SkBoundQuery *bound = path != NULL ? sk_bind_query(&job->planner, insert->query, error) : NULL;
    if (bound == NULL)
        return false;
    SkTable *layout = sk_own_table(job->region, sk_table_new(job->query->database, "directory"));
    layout->location = g_strdup(path);
    sk_properties_set(layout->properties, SK_EXPORT_PROPERTY, "true");
    for (size_t i = 0; i < bound->plan->columns.count; i++) {
        const SkType *type = bound->plan->columns.items[i]->type;
        sk_table_add_column(layout, sk_region_printf(job->region, "_col%zu", i),
                            type->kind == SK_VOID ? sk_type(SK_STRING) : type, NULL);
    }
    return sk_draft_format(layout, &insert->format, error) &&
           sk_job_write(job, bound, sk_transaction_write_directory(job->transaction, layout), error);
}

static bool choose_below(const SkPartitions *partitions, bool *keep, void *prefix, G_GNUC_UNUSED GError **error) {
    size_t length = strlen(prefix);
    for (size_t i = 0; length > 0 && i < partitions->count; i++) {
        const char *name = partitions->items[i].name;
        keep[i] = g_str_has_prefix(name, prefix) && (name[length] == '\0' || name[length] == '/');
    }
    return true;
}

/* @partition is the name that the static keys spell. */
static bool check_immutable(const SkJob *job, const SkTarget *target, char *partition, GError **error) {
    const char *immutable = sk_properties_get(target->table->properties, "immutable");
    if (target->overwrite || immutable == NULL || g_ascii_strcasecmp(immutable, "true") != 0)
        return true;
    g_autoptr(SkListing) listing =
        sk_listing_new(job->snapshot, job->query, target->table, choose_below, partition, error);
    return listing != NULL &&
           (listing->n_files == 0 ||
            sk_fail(error, SK_ERROR_IMMUTABLE,
                    "Inserting into a non-empty immutable table is not allowed %s. Use INSERT OVERWRITE, or unset its "
                    "property 'immutable'",
                    target->table->name));
}

static bool write_table(SkJob *job, const SkAstInsert *insert, GError **error) {
    SkPlan *plan = NULL;
    if (!sk_plan_insert(&job->planner, insert, job->transaction, &plan, error))
        return false;
    if (!add_plan(job, plan))
        return true; /* IF NOT EXISTS found the partition */
    const SkTarget *target = plan->write->target;
    g_autofree char *name =
        sk_partition_name(target->table, (const char *const *)target->static_values, target->n_static);
    return sk_check_partition_folder(job->resolver, target->table, name, error) &&
           check_immutable(job, target, name, error);
}

static bool is_same_place(const SkTarget *a, const SkTarget *b) {
    if (!g_str_equal(a->table->location, b->table->location) || a->n_static != a->table->n_keys ||
        b->n_static != a->n_static)
        return false;
    for (size_t key = 0; key < a->n_static; key++)
        if (!g_str_equal(a->static_values[key], b->static_values[key]))
            return false;
    return true;
}

/* An OVERWRITE would discard what another part of the statement writes to the same table or partition. */
static bool check_last_target(const GPtrArray *plans, SkPosition at, GError **error) {
    for (guint i = 0; i + 1 < plans->len; i++) {
        const SkTarget *last = ((const SkPlan *)plans->pdata[plans->len - 1])->write->target;
        const SkTarget *other = ((const SkPlan *)plans->pdata[i])->write->target;
        if ((last->overwrite || other->overwrite) && is_same_place(last, other))
            return sk_fail_at(error, SK_ERROR_TARGET_REPEATED, at,
                              "The same output cannot be present multiple times: %s", last->table->name);
    }
    return true;
}

bool sk_prepare_insert(SkJob *job, const SkAstInserts *command, GError **error) {
    job->writes_rows = true;
    bool is_multi_insert = command->inserts->len > 1;
    if (is_multi_insert)
        sk_begin_multi_insert(&job->planner, command->from);
    for (guint i = 0; i < command->inserts->len; i++) {
        const SkAstInsert *insert = command->inserts->pdata[i];
        if (!(insert->directory != NULL ? write_directory : write_table)(job, insert, error) ||
            !check_last_target(job->plans, insert->at, error))
            return false;
    }
    return !is_multi_insert || sk_end_multi_insert(&job->planner, job->plans, error);
}

#define LEAST_SHOWN_SPAN_NS 50000
#define MOST_SHOWN_SPAN_PARTS 3

static void append_size(GString *line, const char *label, size_t bytes) {
    g_autofree char *size = g_format_size(bytes);
    if (bytes > 0)
        g_string_append_printf(line, ", %s %s", label, size);
}

static void note_run(const SkPlan *node, GString *line, void *data) {
    const SkJob *job = data;
    SkNodeStats stats = sk_execution_stats(job->execution, node);
    g_string_append_printf(line, "  [rows %" G_GUINT64_FORMAT ", time %.1f ms", stats.rows,
                           (double)stats.busy_ns / 1e6);
    if (stats.span_ns >= LEAST_SHOWN_SPAN_NS)
        g_string_append_printf(line, ", span %.1f ms", (double)stats.span_ns / 1e6);
    append_size(line, "memory", stats.peak_bytes);
    append_size(line, "spilled", stats.spilled_bytes);
    if (stats.detail != NULL)
        g_string_append_printf(line, ", %s", stats.detail);
    g_string_append_c(line, ']');
}

static void report_span(SkJob *job) {
    SkRunStats stats = sk_execution_run_stats(job->execution);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Work %.1f ms, span %.1f ms, work / span %.1f, workers %u", (double)stats.work_ns / 1e6,
                    (double)stats.span_ns / 1e6, (double)stats.work_ns / (double)MAX(stats.span_ns, 1),
                    job->query->n_workers);
    sk_report_row(job->report, line->str);
    g_string_assign(line, "Most of the span:");
    for (size_t i = 0; i < MIN(stats.n_parts, MOST_SHOWN_SPAN_PARTS); i++)
        g_string_append_printf(line, "%s %.1f ms in %s (%s)", i > 0 ? "," : "", (double)stats.parts[i].ns / 1e6,
                               stats.parts[i].op->class->name, stats.parts[i].cause);
    sk_report_row(job->report, line->str);
}

static bool report_run(SkJob *job, G_GNUC_UNUSED GError **error) {
    sk_report_lines(job->report, sk_job_explain(job, note_run));
    report_span(job);
    return true;
}

bool sk_prepare_explain(SkJob *job, const SkAstExplain *explain, GError **error) {
    if (!sk_prepare_command(job, explain->command, error))
        return false;
    if (explain->analyze && job->spark != NULL)
        return sk_fail(error, SK_ERROR_UNSUPPORTED, "EXPLAIN ANALYZE is not supported with skep.execution=spark");
    job->collects_rows = job->streams = job->writes_rows = false;
    job->conclude = NULL;
    SkReport *report = sk_job_report(job, "Explain");
    if (job->plans->len == 0) {
        sk_report_row(report, job->title);
    } else if (explain->analyze) {
        job->conclude = report_run;
        job->is_measured = true;
    } else {
        sk_report_lines(report, sk_job_explain(job, NULL));
        g_ptr_array_set_size(job->plans, 0);
    }
    return true;
}
