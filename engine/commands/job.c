#include "engine/commands/commands.h"

#include "engine/compile/compile.h"
#include "engine/exec/expr/evaluator.h"
#include "engine/exec/ops/result_queue.h"
#include "engine/sql/variables.h"
#include "engine/warehouse/recovery.h"

/* About what a token comes to, with its part of the tree and the plan. */
#define BYTES_PER_TOKEN 350
#define MOST_UNCHARGED_TOKENS 10000
#define MOST_UNSET_WARNINGS 20

enum {
    CHANGES = 1 << 0,       /* has a transaction, and is refused to a user who may only read */
    MAY_USE_SPARK = 1 << 1, /* for its plans */
    PLANS_ROWS = 1 << 2,    /* its result set may be slow to prepare */
};

/* Each command's kind, title, first step, member of SkCommand and flags. The table is a macro so that the compiler
 * checks that each step takes its member's type. */
#define COMMANDS(ROW)                                                                                                  \
    ROW(SK_COMMAND_QUERY, "QUERY", sk_prepare_query, query, MAY_USE_SPARK | PLANS_ROWS)                                \
    ROW(SK_COMMAND_INSERT, "INSERT", sk_prepare_insert, insert, CHANGES | MAY_USE_SPARK)                               \
    ROW(SK_COMMAND_EXPLAIN, "EXPLAIN", sk_prepare_explain, explain, PLANS_ROWS)                                        \
    ROW(SK_COMMAND_SET, "SET", sk_prepare_set, set, 0)                                                                 \
    ROW(SK_COMMAND_RESET, "RESET", sk_prepare_reset, reset, 0)                                                         \
    ROW(SK_COMMAND_USE, "USE", sk_prepare_use, database, 0)                                                            \
    ROW(SK_COMMAND_CREATE_DATABASE, "CREATE DATABASE", sk_prepare_create_database, create_database, CHANGES)           \
    ROW(SK_COMMAND_ALTER_DATABASE, "ALTER DATABASE", sk_prepare_alter_database, alter_database, CHANGES)               \
    ROW(SK_COMMAND_DROP_DATABASE, "DROP DATABASE", sk_prepare_drop_database, drop_database, CHANGES)                   \
    ROW(SK_COMMAND_CREATE_TABLE, "CREATE TABLE", sk_prepare_create_table, create_table, CHANGES | MAY_USE_SPARK)       \
    ROW(SK_COMMAND_CREATE_VIEW, "CREATE VIEW", sk_prepare_create_view, create_view, CHANGES)                           \
    ROW(SK_COMMAND_DROP_TABLE, "DROP TABLE", sk_prepare_drop_table, drop_table, CHANGES)                               \
    ROW(SK_COMMAND_DROP_VIEW, "DROP VIEW", sk_prepare_drop_view, drop_table, CHANGES)                                  \
    ROW(SK_COMMAND_TRUNCATE, "TRUNCATE", sk_prepare_truncate, target, CHANGES)                                         \
    ROW(SK_COMMAND_LOAD, "LOAD DATA", sk_prepare_load, load, CHANGES)                                                  \
    ROW(SK_COMMAND_REPAIR, "MSCK", sk_prepare_repair, repair, CHANGES)                                                 \
    ROW(SK_COMMAND_ANALYZE, "ANALYZE", sk_prepare_analyze, analyze, CHANGES)                                           \
    ROW(SK_COMMAND_RENAME_TABLE, "RENAME TO", sk_prepare_rename_table, rename_table, CHANGES)                          \
    ROW(SK_COMMAND_ALTER_VIEW, "ALTER VIEW", sk_prepare_alter_view, alter_view, CHANGES)                               \
    ROW(SK_COMMAND_SET_PROPERTIES, "SET TBLPROPERTIES", sk_prepare_set_properties, set_properties, CHANGES)            \
    ROW(SK_COMMAND_UNSET_PROPERTIES, "UNSET TBLPROPERTIES", sk_prepare_unset_properties, unset_properties, CHANGES)    \
    ROW(SK_COMMAND_SET_FORMAT, "SET FILEFORMAT or SERDE", sk_prepare_set_format, set_format, CHANGES)                  \
    ROW(SK_COMMAND_SET_LOCATION, "SET LOCATION", sk_prepare_set_location, set_location, CHANGES)                       \
    ROW(SK_COMMAND_SET_BUCKETS, "CLUSTERED BY", sk_prepare_set_buckets, set_buckets, CHANGES)                          \
    ROW(SK_COMMAND_SET_OWNER, "SET OWNER", sk_prepare_set_owner, set_owner, CHANGES)                                   \
    ROW(SK_COMMAND_ADD_COLUMNS, "ADD COLUMNS", sk_prepare_add_columns, alter_columns, CHANGES)                         \
    ROW(SK_COMMAND_REPLACE_COLUMNS, "REPLACE COLUMNS", sk_prepare_replace_columns, alter_columns, CHANGES)             \
    ROW(SK_COMMAND_CHANGE_COLUMN, "CHANGE COLUMN", sk_prepare_change_column, change_column, CHANGES)                   \
    ROW(SK_COMMAND_DROP_COLUMN, "DROP COLUMN", sk_prepare_drop_column, drop_element, CHANGES)                          \
    ROW(SK_COMMAND_ADD_CONSTRAINT, "ADD CONSTRAINT", sk_prepare_add_constraint, add_constraint, CHANGES)               \
    ROW(SK_COMMAND_DROP_CONSTRAINT, "DROP CONSTRAINT", sk_prepare_drop_constraint, drop_element, CHANGES)              \
    ROW(SK_COMMAND_ADD_PARTITIONS, "ADD PARTITION", sk_prepare_add_partitions, add_partitions, CHANGES)                \
    ROW(SK_COMMAND_DROP_PARTITIONS, "DROP PARTITION", sk_prepare_drop_partitions, drop_partitions, CHANGES)            \
    ROW(SK_COMMAND_RENAME_PARTITION, "RENAME PARTITION", sk_prepare_rename_partition, rename_partition, CHANGES)       \
    ROW(SK_COMMAND_EXCHANGE_PARTITION, "EXCHANGE PARTITION", sk_prepare_exchange_partition, exchange_partition,        \
        CHANGES)                                                                                                       \
    ROW(SK_COMMAND_TOUCH, "TOUCH", sk_prepare_touch, target, 0)                                                        \
    ROW(SK_COMMAND_ADD_JARS, "ADD JAR", sk_prepare_add_jars, jars, CHANGES)                                            \
    ROW(SK_COMMAND_LIST_JARS, "LIST JARS", sk_prepare_list_jars, jars, 0)                                              \
    ROW(SK_COMMAND_DELETE_JARS, "DELETE JAR", sk_prepare_delete_jars, jars, 0)                                         \
    ROW(SK_COMMAND_CREATE_FUNCTION, "CREATE FUNCTION", sk_prepare_create_function, create_function, CHANGES)           \
    ROW(SK_COMMAND_DROP_FUNCTION, "DROP FUNCTION", sk_prepare_drop_function, drop_function, CHANGES)                   \
    ROW(SK_COMMAND_RELOAD_FUNCTIONS, "RELOAD FUNCTIONS", sk_prepare_reload_functions, nothing, 0)                      \
    ROW(SK_COMMAND_DROP_MATERIALIZED_VIEW, "DROP MATERIALIZED VIEW", sk_prepare_drop_materialized_view, drop_table, 0) \
    ROW(SK_COMMAND_SHOW_DATABASES, "SHOW DATABASES", sk_prepare_show_databases, show_names, 0)                         \
    ROW(SK_COMMAND_SHOW_TABLES, "SHOW TABLES", sk_prepare_show_tables, show_tables, 0)                                 \
    ROW(SK_COMMAND_SHOW_VIEWS, "SHOW VIEWS", sk_prepare_show_views, show_tables, 0)                                    \
    ROW(SK_COMMAND_SHOW_COLUMNS, "SHOW COLUMNS", sk_prepare_show_columns, show_columns, 0)                             \
    ROW(SK_COMMAND_SHOW_PARTITIONS, "SHOW PARTITIONS", sk_prepare_show_partitions, show_partitions, PLANS_ROWS)        \
    ROW(SK_COMMAND_SHOW_PROPERTIES, "SHOW TBLPROPERTIES", sk_prepare_show_properties, show_properties, 0)              \
    ROW(SK_COMMAND_SHOW_CREATE_TABLE, "SHOW CREATE TABLE", sk_prepare_show_create_table, table, 0)                     \
    ROW(SK_COMMAND_SHOW_CREATE_VIEW, "SHOW CREATE VIEW", sk_prepare_show_create_view, table, 0)                        \
    ROW(SK_COMMAND_SHOW_CREATE_DATABASE, "SHOW CREATE DATABASE", sk_prepare_show_create_database, database, 0)         \
    ROW(SK_COMMAND_SHOW_TABLE_STATUS, "SHOW TABLE EXTENDED", sk_prepare_show_table_status, show_tables, 0)             \
    ROW(SK_COMMAND_SHOW_FUNCTIONS, "SHOW FUNCTIONS", sk_prepare_show_functions, show_names, 0)                         \
    ROW(SK_COMMAND_SHOW_CONF, "SHOW CONF", sk_prepare_show_conf, show_conf, 0)                                         \
    ROW(SK_COMMAND_SHOW_NOTHING, "SHOW", sk_prepare_show_nothing, show_nothing, 0)                                     \
    ROW(SK_COMMAND_DESCRIBE_TABLE, "DESCRIBE", sk_prepare_describe_table, describe_table, 0)                           \
    ROW(SK_COMMAND_DESCRIBE_DATABASE, "DESCRIBE DATABASE", sk_prepare_describe_database, describe, 0)                  \
    ROW(SK_COMMAND_DESCRIBE_FUNCTION, "DESCRIBE FUNCTION", sk_prepare_describe_function, describe, 0)

static const struct {
    const char *title;
    unsigned flags;
} commands[] = {
#define DESCRIBE(kind, title, prepare, member, flags) [kind] = {title, flags},
    COMMANDS(DESCRIBE)
#undef DESCRIBE
};

static bool has_flag(const SkCommand *command, unsigned flag) { return (commands[command->kind].flags & flag) != 0; }

static bool dispatch(SkJob *job, const SkCommand *command, GError **error) {
    switch (command->kind) {
#define CALL(kind, title, prepare, member, flags)                                                                      \
    case kind:                                                                                                         \
        return prepare(job, &command->member, error);
        COMMANDS(CALL)
#undef CALL
    }
    g_assert_not_reached();
}

bool sk_prepare_command(SkJob *job, const SkCommand *command, GError **error) {
    job->title = commands[command->kind].title;
    if (has_flag(command, CHANGES)) {
        if (job->session->read_only)
            return sk_fail(error, SK_ERROR_DENIED, "user %s may only read, and cannot run %s", job->session->user,
                           job->title);
        job->transaction = sk_transaction_new(job->snapshot, job->query);
    }
    if (!dispatch(job, command, error))
        return false;
    if (!has_flag(command, MAY_USE_SPARK) || job->plans->len == 0 || !sk_query_wants_spark(job->query))
        return true;
    job->spark = sk_spark_prepare(&job->planner, job->plans, job->spark_link, error);
    return job->spark != NULL;
}

SkReport *sk_job_report(SkJob *job, const char *columns) {
    job->report = sk_report_new(job->region, columns);
    job->fields = job->report->fields;
    job->n_fields = job->report->n_fields;
    return job->report;
}

bool sk_may_be_missing(const SkJob *job, bool if_exists) {
    return if_exists || sk_settings_bool(job->query->settings, "hive.exec.drop.ignorenonexistent");
}

char *sk_job_explain(SkJob *job, SkExplainNote note) {
    if (job->spark != NULL)
        return sk_spark_explain(job->spark);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < job->plans->len; i++)
        sk_plan_explain(&job->planner, job->plans->pdata[i], note, job, text);
    return sk_region_own(job->region, g_string_free(text, false), g_free);
}

static bool begin(SkJob *job, GError **error) {
    job->region = job->query->region;
    job->snapshot = sk_snapshot_new(job->warehouse, job->query, job->session->id, error);
    if (job->snapshot == NULL)
        return false;
    SkResolver resolver = {job->query, sk_snapshot_catalog(job->snapshot), SK_VISIBLE_TABLES, job->query->database};
    job->resolver = sk_region_copy(job->region, &resolver, 1, sizeof resolver);
    job->planner = (SkPlanner){job->query, job->snapshot, job->resolver, sk_evaluate_once};
    job->planner.java = sk_session_state_java(job->session, job->environment, job->resolver);
    job->plans = sk_region_list(job->region);
    return true;
}

/* A variable may hold a reference that is set later, or never: the statement that uses it is judged. */
static bool has_lasting_effect(const SkCommand *command) {
    if (command->kind == SK_COMMAND_SET)
        return command->set.value != NULL && sk_environment_key_has_effect(command->set.key);
    return has_flag(command, CHANGES);
}

/* Hive leaves an unset reference as text, with which an overwrite matches no row and empties its table. @command is
 * NULL after a syntax error. */
static bool check_unset(const SkJob *job, const SkCommand *command, char **names, GError **error) {
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *cause = sk_environment_explain_unset(job->environment, job->session->embedded, *name);
        if (command != NULL && has_lasting_effect(command))
            return sk_fail(error, SK_ERROR_SEMANTIC,
                           "%s Give it a value with SET or --hivevar. If the text is meant as it is, write $\\{ in a "
                           "string, or SET hive.variable.substitute=false",
                           cause);
        sk_query_warn(job->query, "%s It stays as text", cause);
    }
    return true;
}

static SkCommand *parse(SkJob *job, const char *sql, size_t length, GError **error) {
    g_autoptr(GString) text = sk_environment_substitute(job->environment, job->session->embedded, sql, length, error);
    if (text == NULL)
        return NULL;
    const SkSettings *settings = job->query->settings;
    bool standard = sk_settings_bool(settings, "skep.sql.standard.quoting");
    bool standard_names = g_str_equal(sk_settings_text(settings, "hive.support.quoted.identifiers"), "standard");
    SkDialect dialect = {.standard_names = standard || standard_names, .standard_strings = standard};
    SkCommand *command = sk_parse_command(job->region, text->str, text->len, dialect, error);
    if (!sk_settings_bool(settings, "hive.variable.substitute"))
        return command;
    g_auto(GStrv) unset = sk_references(text->str, text->len, dialect, MOST_UNSET_WARNINGS);
    return check_unset(job, command, unset, error) ? command : NULL;
}

typedef struct {
    SkAccount *account;
    size_t bytes;
} Charge;

static void refund(void *data) {
    g_autofree Charge *charge = data;
    sk_account_refund(charge->account, charge->bytes);
}

/* Trees and plans lie outside the budget, where many large statements at once could use up the machine. */
static bool charge_for_size(SkJob *job, GError **error) {
    Charge charge = {job->query->account, job->command->n_tokens * BYTES_PER_TOKEN};
    if (job->command->n_tokens <= MOST_UNCHARGED_TOKENS)
        return true;
    if (!sk_account_charge(charge.account, charge.bytes, error))
        return false;
    sk_region_own(job->region, g_memdup2(&charge, sizeof charge), refund);
    return true;
}

static void compile(SkJob *job) {
    const SkPlan *const *plans = (const SkPlan *const *)job->plans->pdata;
    job->plan_text = sk_job_explain(job, NULL);
    SkOperator *queue = job->collects_rows ? sk_result_queue_new(job->query, job->results) : NULL;
    if (job->spark != NULL)
        job->execution = sk_spark_compile(job->spark, queue);
    else if (job->collects_rows)
        job->execution = sk_compile(job->query, plans[0], queue);
    else
        job->execution = sk_compile_all(job->query, plans, job->plans->len);
    if (job->is_measured)
        sk_execution_measure(job->execution);
}

/* The other commands evaluate nothing of the user's, so they are soon prepared. */
static SkForecast forecast(const SkCommand *command) {
    if (has_flag(command, CHANGES))
        return SK_FORECAST_NO_ROWS;
    return has_flag(command, PLANS_ROWS) ? SK_FORECAST_ROWS : SK_FORECAST_UNKNOWN;
}

static bool commits(const SkJob *job) { return job->transaction != NULL && job->command->kind != SK_COMMAND_EXPLAIN; }

static bool plan(SkJob *job, const char *sql, size_t length, bool is_first, GError **error) {
    if (!begin(job, error) || (job->command = parse(job, sql, length, error)) == NULL)
        return false;
    *job->forecast = forecast(job->command);
    return (!is_first || charge_for_size(job, error)) && sk_prepare_command(job, job->command, error);
}

/* All but the turn. What the plan put in the region stays there, unused. */
static void discard_plan(SkJob *job) {
    sk_java_end(job->planner.java);
    g_clear_pointer(&job->transaction, sk_transaction_free);
    g_clear_pointer(&job->snapshot, sk_snapshot_free);
    *job = (SkJob){job->session, job->environment, job->query,    job->warehouse,
                   job->results, job->spark_link,  job->forecast, job->turn};
}

static bool has_turn(const SkJob *job) {
    const SkClaims *wanted = commits(job) ? sk_transaction_claims(job->transaction) : NULL;
    return wanted == NULL ||
           (job->turn != NULL ? sk_claims_allow(sk_turn_claims(job->turn), wanted) : !sk_claims_has_writes(wanted));
}

/* A turn cannot grow without the risk of a deadlock, so one that is too small is given up for a new one. That keeps the
 * old claims, so that the tries come to an end. */
static bool ask_for_turn(SkJob *job, GError **error) {
    g_autoptr(SkClaims) claims = sk_claims_new();
    sk_claims_add_all(claims, sk_transaction_claims(job->transaction));
    sk_transaction_add_reads(job->transaction, claims);
    if (job->turn != NULL)
        sk_claims_add_all(claims, sk_turn_claims(job->turn));
    g_clear_pointer(&job->turn, sk_turn_end);
    job->turn = sk_turn_ask(sk_warehouse_locks(job->warehouse), claims, job->query, error);
    return job->turn != NULL;
}

/* Discards the plan if that is out of date. One that waits has none, since its snapshot would keep every file that is
 * replaced meanwhile on the disk. */
static bool take_turn(SkJob *job, GError **error) {
    if (!ask_for_turn(job, error))
        return false;
    const SkClaims *claims = sk_turn_claims(job->turn);
    if (!sk_turn_has_come(job->turn))
        discard_plan(job);
    bool is_outdated = false;
    if (!sk_turn_wait(job->turn, job->query, error) ||
        !sk_warehouse_settle_claimed(job->warehouse, claims, job->query, error) ||
        (job->snapshot != NULL && !sk_snapshot_is_outdated(job->snapshot, claims, &is_outdated, error)))
        return false;
    if (is_outdated)
        discard_plan(job);
    return true;
}

static bool plan_in_turn(SkJob *job, const char *sql, size_t length, GError **error) {
    for (bool is_first = true; job->snapshot == NULL; is_first = false)
        if (!plan(job, sql, length, is_first, error) || !(has_turn(job) || take_turn(job, error)))
            return false;
    return true;
}

bool sk_job_prepare(SkJob *job, const char *sql, size_t length, GError **error) {
    if (!plan_in_turn(job, sql, length, error) ||
        (job->transaction != NULL && !sk_transaction_begin(job->transaction, error)))
        return false;
    sk_snapshot_end_planning(job->snapshot);
    if (job->plans->len > 0)
        compile(job);
    return true;
}

bool sk_job_prepare_listing(SkJob *job, const SkListRequest *request, GError **error) {
    return begin(job, error) && sk_prepare_listing(job, request, error);
}

/* A commit can be cancelled for longer, since it may have to copy files and to wait. */
bool sk_job_conclude(SkJob *job, GError **error) {
    if ((!commits(job) || sk_transaction_is_empty(job->transaction)) &&
        !sk_query_pass_point_of_no_return(job->query, error))
        return false;
    return (job->conclude == NULL || job->conclude(job, error)) &&
           (!commits(job) || sk_transaction_commit(job->transaction, error));
}

/* The turn ends before the snapshot does, which may take a while to remove retired files. */
void sk_job_release(SkJob *job) {
    g_clear_pointer(&job->execution, sk_execution_free);
    g_clear_pointer(&job->transaction, sk_transaction_free);
    g_clear_pointer(&job->turn, sk_turn_end);
    g_clear_pointer(&job->snapshot, sk_snapshot_free);
}
