/* The server's side. A job is one plan: a folder that tells the workers what to do, and one statement for Spark. */
#include "engine/spark/spark.h"

#include "engine/exec/ops/aggregate/null_dimensions.h"
#include "engine/exec/ops/streaming.h"
#include "engine/fs/local/machine.h"
#include "engine/fs/operations.h"
#include "engine/spark/fragmenter.h"
#include "engine/spark/ship.h"
#include "engine/spark/shuffle.h"
#include "engine/spark/text.h"
#include "engine/table/staging.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_INTERVAL_US (250 * G_TIME_SPAN_MILLISECOND)
#define MOST_MESSAGE_BYTES 2000

typedef struct {
    const SkPlan *plan;
    const SkStages *stages;
    const GByteArray **stage_files;
    const char *folder, *sql;
} Job;

struct SkSparkQuery {
    SkPlanner planner;
    SkQuery *query;
    SkSparkLink link;
    SkScratch *scratch;
    Job *jobs;
    size_t n_jobs;
    unsigned n_tasks;
};

/* A source with no rows, which ends when the jobs have. Its thread runs them. */
typedef struct {
    SkOperator base;
    SkSparkQuery *spark;
    GThread *thread;
    atomic_bool started, ended;
    atomic_uint n_tasks_done;

    /* The thread's, until it has ended. */
    SkRegion *region;
    GArray *blocks; /* a query's rows */
    GError *error;
    const Job *job;
    unsigned n_earlier_tasks;
    int64_t next_look_us;
} Wait;

/* Preparing */

/* Before any of the plan runs as a sample. */
static bool check_shippable(SkQuery *query, const SkPlan *plan, GError **error) {
    g_autoptr(SkRegion) region = sk_region_new();
    SkShipper shipper = sk_shipper_begin(sk_coder_writing(region), query, NULL);
    sk_ship_plan(&shipper, plan);
    return sk_shipper_end(&shipper, error);
}

static const GByteArray *stage_file(SkQuery *query, const SkStages *stages, const SkSparkStage *stage, GError **error) {
    g_autoptr(SkRegion) region = sk_region_new();
    SkShipper shipper = sk_shipper_begin(sk_coder_writing(region), query, stages->roles);
    sk_ship_stage(&shipper, stage);
    if (!sk_shipper_end(&shipper, error))
        return NULL;
    return sk_region_own(query->region, g_byte_array_ref((GByteArray *)sk_coder_seal(&shipper.coder)),
                         (GDestroyNotify)g_byte_array_unref);
}

/* Not before the transaction has begun, which tells a write of its partitions. */
static bool make_stage_files(SkQuery *query, Job *job, GError **error) {
    const GPtrArray *stages = job->stages->stages;
    job->stage_files = sk_region_new0(query->region, const GByteArray *, stages->len);
    for (guint i = 0; i < stages->len; i++)
        if ((job->stage_files[i] = stage_file(query, job->stages, stages->pdata[i], error)) == NULL)
            return false;
    return true;
}

static bool prepare_job(SkSparkQuery *spark, Job *job, SkPlan *plan, GError **error) {
    SkQuery *query = spark->query;
    job->plan = plan;
    if (!check_shippable(query, plan, error) || (job->stages = sk_fragment_plan(&spark->planner, plan, error)) == NULL)
        return false;
    spark->n_tasks += job->stages->n_tasks;
    const char *warehouse = sk_warehouse_path(sk_snapshot_warehouse(spark->planner.snapshot));
    job->folder = sk_region_own(query->region, sk_scratch_path(spark->scratch, warehouse, warehouse), g_free);

    const char *chosen = sk_settings_text(query->settings, "skep.spark.worker");
    g_autofree char *program = *chosen != '\0' ? g_strdup(chosen) : sk_program_path(error);
    if (program == NULL)
        return false;
    GString *sql = g_string_new(NULL);
    sk_stages_write_sql(job->stages, program, job->folder, sql);
    job->sql = sk_region_own(query->region, g_string_free(sql, false), g_free);
    return true;
}

static void remove_folders(void *spark) { g_clear_pointer(&((SkSparkQuery *)spark)->scratch, sk_scratch_free); }

SkSparkQuery *sk_spark_prepare(const SkPlanner *planner, const GPtrArray *plans, SkSparkLink link, GError **error) {
    if (sk_plans_share_rows((SkPlan *const *)plans->pdata, plans->len)) {
        sk_fail(error, SK_ERROR_UNSUPPORTED,
                "A multi-insert cannot run on Spark when its source may give other rows each time, as with rand(), "
                "LIMIT after a join or a floating-point sum; store the source in a table first, or SET "
                "skep.execution=local");
        return NULL;
    }
    SkRegion *region = planner->query->region;
    SkSparkQuery *spark = sk_region_new0(region, SkSparkQuery, 1);
    *spark = (SkSparkQuery){*planner, planner->query, link, .n_jobs = plans->len};
    spark->scratch = sk_scratch_new(sk_snapshot_warehouse(planner->snapshot));
    sk_region_own(region, spark, remove_folders);
    spark->jobs = sk_region_new0(region, Job, plans->len);
    for (guint i = 0; i < plans->len; i++)
        if (!prepare_job(spark, &spark->jobs[i], plans->pdata[i], error))
            return NULL;
    return spark;
}

char *sk_spark_explain(const SkSparkQuery *spark) {
    GString *text = g_string_new(NULL);
    for (const Job *job = spark->jobs; job < spark->jobs + spark->n_jobs; job++) {
        sk_stages_explain(job->stages, &spark->planner, text);
        g_string_append_printf(text, "Spark is sent:\n%s\n", job->sql);
    }
    return sk_region_own(spark->query->region, g_string_free(text, false), g_free);
}

/* Running */

static const char *path_in(const Wait *wait, const char *name) {
    return sk_region_printf(wait->region, "%s/%s", wait->job->folder, name);
}

static bool put_file(const Wait *wait, const char *name, const GByteArray *bytes, GError **error) {
    return sk_fs_write_all(path_in(wait, name), bytes->data, bytes->len, error);
}

static bool publish(const Wait *wait, GError **error) {
    const Job *job = wait->job;
    const SkQuery *query = wait->spark->query;
    if (!sk_scratch_prepare(wait->spark->scratch, error) || !sk_fs_make_folder(job->folder, error) ||
        !sk_fs_make_folder(path_in(wait, SK_DONE_FOLDER), error))
        return false;
    for (guint i = 0; i < job->stages->stages->len; i++)
        if (!put_file(wait, sk_region_printf(wait->region, SK_STAGE_FILE, i + 1), job->stage_files[i], error))
            return false;
    const SkTarget *target = job->stages->target;
    g_autofree char *output = target != NULL ? sk_staging_make_folder(target->staging, error) : g_strdup(job->folder);
    if (output == NULL)
        return false;
    SkCoder coder = sk_coder_writing(wait->region);
    sk_ship_context(&coder, (SkJobContext){query->settings, query->database, query->user,
                                           g_time_zone_get_identifier(query->zone), query->started_us, output});
    return put_file(wait, SK_JOB_FILE, sk_coder_seal(&coder), error);
}

static void withdraw(const Wait *wait) {
    g_autofree char *path = g_build_filename(wait->job->folder, SK_JOB_FILE, NULL);
    sk_fs_remove(path, NULL);
}

/* Spark's server reports no progress, so the workers do. */
static bool watch_tasks(void *data) {
    Wait *wait = data;
    if (!sk_query_keep_going(wait->spark->query, NULL))
        return false;
    if (g_get_monotonic_time() < wait->next_look_us)
        return true;
    wait->next_look_us = g_get_monotonic_time() + PROGRESS_INTERVAL_US;
    g_autofree char *folder = g_build_filename(wait->job->folder, SK_DONE_FOLDER, NULL);
    g_autoptr(GArray) marks = sk_fs_list(folder, false, NULL);
    if (marks != NULL && wait->n_earlier_tasks + marks->len > wait->n_tasks_done) {
        wait->n_tasks_done = wait->n_earlier_tasks + marks->len;
        sk_operator_wake(&wait->base);
    }
    return true;
}

/* A worker's own error comes wrapped in Spark's, and is given back its code. Spark's own lose their stack trace. */
static void unwrap(GError *error) {
    g_autofree char *whole = g_utf8_make_valid(error->message, -1);
    g_autoptr(GRegex) pattern = g_regex_new("skep worker: error (\\d{1,5}): (.*)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_free(error->message);
    if (g_regex_match(pattern, whole, 0, &match)) {
        g_autofree char *code = g_match_info_fetch(match, 1);
        g_autofree char *cause = g_match_info_fetch(match, 2);
        error->code = (int)strtol(code, NULL, 10);
        error->message = g_strconcat("A task failed on Spark: ", cause, NULL);
    } else {
        const char *trace = strstr(whole, "\n\tat ");
        error->message =
            g_strchomp(g_strndup(whole, MIN(trace != NULL ? (size_t)(trace - whole) : SIZE_MAX, MOST_MESSAGE_BYTES)));
    }
}

static bool read_manifests(const Wait *wait, const GPtrArray *lines, SkManifestSet *received, GError **error) {
    for (guint i = 0; i < lines->len; i++) {
        SkShuffleMessage message;
        if (!sk_shuffle_read(lines->pdata[i], wait->region, &message, error))
            return false;
        if (message.stage != 0 || message.manifest == NULL)
            return sk_fail(error, SK_ERROR_EXECUTION, "Spark returned a line that is meant for stage %u",
                           message.stage);
        if (!sk_manifest_set_add(received, message.manifest, error))
            return false;
    }
    return sk_manifest_set_check(received, error);
}

static bool report_counters(const Wait *wait, GTree *counters, GError **error) {
    SkQuery *query = wait->spark->query;
    for (GTreeNode *node = g_tree_node_first(counters); node != NULL; node = g_tree_node_next(node))
        if (g_str_has_prefix(g_tree_node_key(node), SK_WARNING_PREFIX))
            sk_query_warn(query, "%s", (const char *)g_tree_node_key(node) + strlen(SK_WARNING_PREFIX));
    const GPtrArray *watched = wait->job->stages->watched;
    for (unsigned cube = 0; cube < watched->len; cube++) {
        SkNullDimensions nulls;
        sk_null_dimensions_init(&nulls, query, watched->pdata[cube]);
        for (size_t key = 0; key < nulls.plan->keys.count; key++)
            nulls.counts[key] =
                GPOINTER_TO_SIZE(g_tree_lookup(counters, sk_region_printf(wait->region, SK_NULL_COUNTER, cube, key)));
        if (!sk_null_dimensions_report(&nulls, error))
            return false;
    }
    return true;
}

static bool take_results(const Wait *wait, const SkTaskManifest *manifest, GError **error) {
    SkShuffleBlock block = {.path = manifest->result_path};
    for (size_t i = 0; block.path != NULL && i < manifest->n_blocks; i++) {
        block.extent = (SkExtent){block.extent.offset + block.extent.length, manifest->block_lengths[i]};
        g_array_append_val(wait->blocks, block);
    }
    const SkTarget *target = wait->job->stages->target;
    if (target == NULL)
        return true;
    sk_staging_count_rows(target->staging, manifest->n_rows_written);
    for (const SkWrittenFile *file = manifest->files; file < manifest->files + manifest->n_files; file++) {
        SkStagedPart *part = sk_staging_part(target->staging, file->partition, error);
        if (part == NULL || !sk_staging_adopt(target->staging, part, file->path, file->name, file->suffix, error))
            return false;
    }
    return true;
}

static bool run_job(Wait *wait, GError **error) {
    SkQuery *query = wait->spark->query;
    const SkStages *stages = wait->job->stages;
    const char *url = sk_settings_text(query->settings, "skep.spark.url");
    if (*url == '\0')
        return sk_fail(error, SK_ERROR_EXECUTION,
                       "skep.execution is spark, and skep.spark.url is not set: give it the jdbc:hive2:// URL of a "
                       "Spark Thrift server");
    if (!publish(wait, error))
        return false;
    sk_query_info(query, "Running on Spark; stages: %u; tasks: %u", stages->stages->len, stages->n_tasks);
    g_autoptr(GPtrArray) lines = wait->spark->link(url, wait->job->sql, watch_tasks, wait, error);
    withdraw(wait);
    if (lines == NULL) {
        unwrap(*error);
        return false;
    }
    SkManifestSet received = sk_manifest_set_new(wait->region, stages->n_final_tasks);
    if (!read_manifests(wait, lines, &received, error) || !report_counters(wait, received.counters, error))
        return false;
    for (unsigned task = 0; task < received.n_tasks; task++)
        if (!sk_query_keep_going(query, error) || !take_results(wait, received.manifests[task], error))
            return false;
    wait->n_earlier_tasks += stages->n_tasks;
    return true;
}

static void *run_jobs(void *data) {
    Wait *wait = data;
    const SkSparkQuery *spark = wait->spark;
    for (wait->job = spark->jobs; wait->job < spark->jobs + spark->n_jobs; wait->job++)
        if (wait->error != NULL || !sk_query_keep_going(spark->query, &wait->error) || !run_job(wait, &wait->error))
            break;
    wait->ended = true;
    sk_operator_wake(&wait->base);
    return NULL;
}

static SkFlow await_jobs(SkOperator *self, G_GNUC_UNUSED unsigned worker, G_GNUC_UNUSED uint64_t *morsel,
                         GError **error) {
    Wait *wait = (Wait *)self;
    if (!atomic_exchange(&wait->started, true) &&
        (wait->thread = g_thread_try_new("skep-spark", run_jobs, wait, error)) == NULL)
        return SK_FLOW_ERROR;
    if (!wait->ended)
        return SK_FLOW_PARK;
    if (wait->error == NULL)
        return SK_FLOW_END;
    g_propagate_error(error, g_error_copy(wait->error));
    return SK_FLOW_ERROR;
}

static double progress(SkOperator *self) {
    const Wait *wait = (Wait *)self;
    return (double)wait->n_tasks_done / wait->spark->n_tasks;
}

/* The thread is still running only if the query is cancelled, which it soon sees. */
static void release(SkOperator *self) {
    Wait *wait = (Wait *)self;
    if (wait->thread != NULL)
        g_thread_join(wait->thread);
    remove_folders(wait->spark);
    g_clear_error(&wait->error);
    g_array_unref(wait->blocks);
    sk_region_free(wait->region);
}

SkExecution *sk_spark_compile(SkSparkQuery *spark, SkOperator *sink) {
    static const SkSourceOps ops = {.claim = await_jobs, .progress = progress};
    static const SkOperatorClass class = {.name = "Spark", .source = &ops, .release = release, .outlasts_run = true};
    SkQuery *query = spark->query;
    SkExecution *execution = sk_execution_new(query);
    Wait *wait = sk_operator_new(&class, sizeof *wait, query, NULL);
    wait->spark = spark;
    wait->region = sk_region_new();
    wait->blocks = g_array_new(false, false, sizeof(SkShuffleBlock));
    for (size_t i = 0; i < spark->n_jobs && wait->error == NULL; i++)
        make_stage_files(query, &spark->jobs[i], &wait->error);
    SkOperator *waiting[] = {sk_execution_own(execution, &wait->base),
                             sk_execution_own(execution, sk_discard_new(query))};
    sk_execution_add_pipeline(execution, waiting, G_N_ELEMENTS(waiting));
    if (sink != NULL) {
        SkOperator *reading[] = {
            sk_execution_own(execution, sk_shuffle_source_new(query, spark->jobs[0].plan, wait->blocks)),
            sk_execution_own(execution, sink)};
        sk_execution_add_pipeline(execution, reading, G_N_ELEMENTS(reading));
    }
    return execution;
}
