/* Takes a job through its steps, each on the right pool, and publishes its state.
 *
 * 1. The client holds one reference and the work another, so releasing a statement frees nothing in use.
 * 2. The job belongs to the work. The client's calls read what has been published under the lock and, once the
 *    statement has FINISHED, the result store.
 * 3. A failed or finished write has already given up its files when its state changes. A cancelled one may not have.
 * 4. Locks are taken in this order: the arbiter's, the statement's, the result store's, the execution's. */
#include "engine/session.h"

#include "engine/commands/job.h"
#include "engine/sql/parser.h"

struct SkStatement {
    gatomicrefcount references;
    SkSession *session;
    SkEnvironment *environment;
    SkQuery *query;
    SkResultStore *results;
    SkJob job;
    GString *sql; /* one of these two */
    SkListRequest *request;
    _Atomic SkForecast forecast;
    atomic_bool is_tidy; /* the work holds nothing any more */
    bool saves_memory;   /* it ran out, and has started again */

    GMutex lock; /* guards the rest */
    SkNotify notify;
    void *data;
    SkStatementState state;
    GError *error;
    SkExecution *execution;
    const SkResultField *fields;
    size_t n_fields;
    const char *plan_text;
    bool prepared;
    bool streams;
    bool concluding;
    bool complete; /* no more rows will come */
    int64_t modified_rows;
};

static SkPool *pool_of(const SkStatement *statement) { return statement->session->engine->pool; }

static SkArbiter *arbiter_of(const SkStatement *statement) { return statement->session->engine->arbiter; }

static void drop_work(SkStatement *statement) {
    g_mutex_lock(&statement->lock);
    statement->execution = NULL;
    g_mutex_unlock(&statement->lock);
    sk_job_release(&statement->job);
}

static void destroy(void *data) {
    SkStatement *statement = data;
    /* The store may be waiting for memory, and may call back until it is freed. */
    sk_query_cancel(statement->query, SK_ERROR_CANCELLED);
    g_mutex_lock(&statement->lock);
    SkResultStore *results = g_steal_pointer(&statement->results);
    g_mutex_unlock(&statement->lock);
    sk_result_store_free(results);
    sk_arbiter_remove(arbiter_of(statement), statement->query->account);
    sk_query_free(statement->query);
    sk_environment_free(statement->environment);
    sk_session_release(statement->session);
    if (statement->sql != NULL)
        g_string_free(statement->sql, true);
    g_clear_error(&statement->error);
    g_mutex_clear(&statement->lock);
    g_free(statement);
}

/* Freeing the result store waits for its file, so the end comes on a thread that may wait. */
static void unref(SkStatement *statement) {
    if (g_atomic_ref_count_dec(&statement->references))
        sk_pool_run_blocking(pool_of(statement), destroy, statement);
}

/* With the lock held. */
static void enter_state(SkStatement *statement, SkStatementState state) {
    if (statement->state == SK_STATEMENT_FAILED)
        return;
    if (statement->state < SK_STATEMENT_FINISHED && state >= SK_STATEMENT_FINISHED)
        statement->session->engine->n_working--;
    statement->state = state;
    if (statement->notify != NULL)
        statement->notify(statement->data);
}

/* With the lock held. */
static void fail(SkStatement *statement, const GError *cause) {
    if (statement->state == SK_STATEMENT_FAILED)
        return;
    statement->error = g_error_copy(cause);
    sk_error_phrase_for_client(statement->error, !statement->prepared);
    sk_result_store_close(statement->results);
    enter_state(statement, SK_STATEMENT_FAILED);
}

/* A handle may stay open for hours, and all that it needs is the result store. Ending a snapshot may delete files. */
static void tidy_up(void *data) {
    SkStatement *statement = data;
    drop_work(statement);
    sk_arena_release(statement->query->constants);
    statement->is_tidy = true;
    unref(statement);
}

/* Ends the work's hold on the statement. */
static void finish(SkStatement *statement, const GError *failure) {
    sk_java_end(statement->job.planner.java);
    g_mutex_lock(&statement->lock);
    statement->complete = true;
    if (failure != NULL)
        fail(statement, failure);
    else
        enter_state(statement, SK_STATEMENT_FINISHED);
    g_mutex_unlock(&statement->lock);
    sk_pool_run_blocking(pool_of(statement), tidy_up, statement);
}

static bool begin_to_conclude(SkStatement *statement, GError **error) {
    SkJob *job = &statement->job;
    if (job->execution != NULL && sk_execution_error(job->execution) != NULL) {
        g_propagate_error(error, g_error_copy(sk_execution_error(job->execution)));
        return false;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    statement->concluding = true;
    return sk_query_keep_going(job->query, error);
}

static void conclude(void *data) {
    SkStatement *statement = data;
    SkJob *job = &statement->job;
    g_autoptr(GError) error = NULL;
    bool done = begin_to_conclude(statement, &error) && sk_job_conclude(job, &error) &&
                (job->report == NULL || sk_report_pack(job->report, statement->results, &error));
    g_mutex_lock(&statement->lock);
    if (done && job->writes_rows)
        statement->modified_rows = (int64_t)sk_transaction_rows_written(job->transaction);
    g_mutex_unlock(&statement->lock);
    drop_work(statement);
    finish(statement, error);
}

static void results_changed(void *data) {
    SkStatement *statement = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    if (statement->results == NULL)
        return;
    const GError *failure = sk_result_store_error(statement->results);
    if (failure != NULL) {
        if (statement->execution != NULL)
            sk_execution_cancel(statement->execution, SK_ERROR_CANCELLED);
        fail(statement, failure);
    } else if (statement->streams || statement->complete) {
        enter_state(statement, SK_STATEMENT_FINISHED);
    }
}

/* What the arbiter asks */

static SkHolderState holder_state(void *data) {
    SkStatement *statement = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    bool runs = !statement->complete;
    if (runs ? !sk_query_keep_going(statement->query, NULL) : !statement->is_tidy || statement->results == NULL)
        return SK_HOLDER_ENDING;
    if (runs ? statement->concluding : statement->error != NULL)
        return SK_HOLDER_EXEMPT;
    if (statement->state != SK_STATEMENT_FINISHED)
        return SK_HOLDER_WORKING;
    if (!runs && sk_account_usage(sk_result_store_account(statement->results)).held == 0)
        return SK_HOLDER_EXEMPT;
    SkResultStatus status = sk_result_store_status(statement->results);
    bool is_busy = runs && !sk_execution_is_parked(statement->execution);
    if (status.is_loading)
        return SK_HOLDER_WORKING;
    if (status.is_writing || (is_busy && status.lets_run))
        return SK_HOLDER_YIELDING;
    if (!status.reader_is_quiet)
        return runs && status.holds_back ? SK_HOLDER_STREAMING : SK_HOLDER_WORKING;
    if (is_busy)
        return SK_HOLDER_WORKING;
    if (status.holds_rows)
        return SK_HOLDER_IDLE;
    return runs && status.holds_back ? SK_HOLDER_PARKED : SK_HOLDER_STUCK;
}

static void yield_memory(void *data) {
    SkStatement *statement = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    if (statement->results != NULL)
        sk_result_store_yield(statement->results);
}

/* One that has no rows out yet is left to fail by its work, which may choose to start again. */
static void evict(void *data) {
    SkStatement *statement = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    if (statement->results == NULL || !sk_query_cancel(statement->query, SK_ERROR_OUT_OF_MEMORY))
        return;
    if (statement->execution != NULL)
        sk_execution_cancel(statement->execution, SK_ERROR_OUT_OF_MEMORY);
    g_autoptr(GError) error = NULL;
    if (statement->state == SK_STATEMENT_FINISHED && !sk_query_keep_going(statement->query, &error))
        fail(statement, error);
}

/* Running */

static void prepare(void *data);

static void drop_run(SkStatement *statement) {
    drop_work(statement);
    sk_java_end(statement->job.planner.java);
    sk_arena_release(statement->query->constants);
}

static void prepare_with_hashing(void *data) {
    SkStatement *statement = data;
    drop_run(statement);
    sk_settings_set(statement->query->settings, "skep.cube.method", "hash", SK_SCOPE_SESSION, NULL, NULL);
    prepare(statement);
}

static void prepare_to_save_memory(void *data) {
    SkStatement *statement = data;
    drop_run(statement);
    statement->query->n_workers = MIN(statement->query->n_workers, SK_FEWEST_WORKERS);
    statement->saves_memory = true;
    prepare(statement);
}

/* Until the client has seen a row, a run that failed for want of memory can start again in a way that takes less. */
static SkTask plan_restart(SkStatement *statement) {
    SkQuery *query = statement->query;
    const GError *failure = sk_execution_error(statement->job.execution);
    bool is_too_wide = g_error_matches(failure, SK_ERROR, SK_ERROR_CUBE_TOO_WIDE);
    bool can_do_less_at_once =
        query->n_workers > SK_FEWEST_WORKERS || sk_execution_has_overlapped(statement->job.execution);
    bool does_too_much = (is_too_wide || g_error_matches(failure, SK_ERROR, SK_ERROR_OUT_OF_MEMORY)) &&
                         can_do_less_at_once && statement->job.spark == NULL &&
                         sk_arbiter_has_denied(arbiter_of(statement), query->account);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    if (statement->state != SK_STATEMENT_RUNNING || !(is_too_wide || does_too_much))
        return NULL;
    if (does_too_much)
        sk_query_info(query, "Starting again with %u workers, one pipeline at a time: %s", SK_FEWEST_WORKERS,
                      failure->message);
    else
        sk_query_info(query, "Starting again with skep.cube.method=hash: %s", failure->message);
    sk_query_resume(query);
    return does_too_much ? prepare_to_save_memory : prepare_with_hashing;
}

static void execution_ended(void *data) {
    SkStatement *statement = data;
    SkTask restart = plan_restart(statement);
    if (restart != NULL)
        sk_pool_run_blocking(pool_of(statement), restart, statement);
    else if (statement->job.streams)
        finish(statement, sk_execution_error(statement->job.execution));
    else
        sk_pool_run_blocking(pool_of(statement), conclude, statement);
}

static bool prepare_job(SkStatement *statement, GError **error) {
    SkSession *session = statement->session;
    SkJob *job = &statement->job;
    *job = (SkJob){&session->state,    statement->environment, statement->query,    session->engine->warehouse,
                   statement->results, session->engine->spark, &statement->forecast};
    if (!sk_query_keep_going(job->query, error))
        return false;
    if (statement->sql == NULL)
        return sk_job_prepare_listing(job, statement->request, error);
    return sk_job_prepare(job, statement->sql->str, statement->sql->len, error);
}

static bool publish_job(SkStatement *statement, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    if (!sk_query_keep_going(statement->query, error))
        return false;
    statement->prepared = true;
    statement->streams = statement->job.streams;
    statement->execution = statement->job.execution;
    statement->fields = statement->job.fields;
    statement->n_fields = statement->job.n_fields;
    statement->plan_text = statement->job.plan_text;
    enter_state(statement, SK_STATEMENT_RUNNING);
    return true;
}

static void prepare(void *data) {
    SkStatement *statement = data;
    g_autoptr(GError) error = NULL;
    sk_arbiter_relieve(arbiter_of(statement));
    if (!prepare_job(statement, &error) || !publish_job(statement, &error)) {
        drop_work(statement);
        finish(statement, error);
    } else if (statement->job.execution != NULL) {
        if (statement->saves_memory)
            sk_execution_forbid_overlap(statement->job.execution);
        sk_execution_start(statement->job.execution, execution_ended, statement);
    } else {
        conclude(statement);
    }
}

static bool apply_overlay(SkEnvironment *environment, GHashTable *overlay, GPtrArray *warnings, GError **error) {
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, overlay);
    for (void *key, *value; g_hash_table_iter_next(&entries, &key, &value);) {
        char *warning = NULL;
        if (!sk_environment_set(environment, key, value, &warning, error))
            return false;
        if (warning != NULL)
            g_ptr_array_add(warnings, warning);
    }
    return true;
}

/* Gives a statement even when the overlay is refused. */
static SkStatement *statement_new(SkSession *session, GHashTable *overlay, SkNotify notify, void *data,
                                  GError **error) {
    SkStatement *statement = g_new(SkStatement, 1);
    *statement = (SkStatement){.session = session, .notify = notify, .data = data, .modified_rows = -1};
    g_atomic_ref_count_init(&statement->references);
    g_atomic_ref_count_inc(&statement->references);
    g_atomic_ref_count_inc(&session->references);
    g_mutex_init(&statement->lock);

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_mutex_lock(&session->state.lock);
    SkEnvironment *environment = statement->environment = sk_environment_copy(session->state.environment);
    while (session->warnings->len > 0)
        g_ptr_array_add(warnings, g_ptr_array_steal_index(session->warnings, 0));
    g_mutex_unlock(&session->state.lock);
    if (overlay != NULL)
        apply_overlay(environment, overlay, warnings, error);

    SkEngine *engine = session->engine;
    SkQuery *query = statement->query =
        sk_query_new(environment->settings, engine->pool, engine->budget, environment->database, session->state.user);
    query->confined = session->state.confined;
    sk_query_fit_workers(query, ++engine->n_working);
    statement->results = sk_result_store_new(query, results_changed, statement);
    static const SkHolderOps holder = {holder_state, yield_memory, evict};
    sk_arbiter_add(engine->arbiter, query->account, &holder, statement);
    if (!session->state.embedded)
        sk_query_info(query, "Compiling command");
    for (guint i = 0; i < warnings->len; i++)
        sk_query_warn(query, "%s", (char *)warnings->pdata[i]);
    return statement;
}

SkStatement *sk_statement_start_with(SkSession *session, const char *sql, size_t length, GHashTable *overlay,
                                     SkNotify notify, void *data) {
    g_autoptr(GError) error = NULL;
    SkStatement *statement = statement_new(session, overlay, notify, data, &error);
    if (error != NULL || !sk_check_statement_size(length, &error)) {
        finish(statement, error);
        return statement;
    }
    statement->sql = g_string_new_len(sql, (gssize)length);
    sk_pool_run_blocking(pool_of(statement), prepare, statement);
    return statement;
}

SkStatement *sk_statement_start(SkSession *session, const char *sql, size_t length, SkNotify notify, void *data) {
    return sk_statement_start_with(session, sql, length, NULL, notify, data);
}

SkStatement *sk_statement_list(SkSession *session, const SkListRequest *request, SkNotify notify, void *data) {
    SkStatement *statement = statement_new(session, NULL, notify, data, NULL);
    SkRegion *region = statement->query->region;
    SkListRequest *copy = statement->request = sk_region_copy(region, request, 1, sizeof *request);
    const char **texts[] = {&copy->schema, &copy->table, &copy->name, &copy->foreign_schema, &copy->foreign_table};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = sk_region_own(region, g_strdup(*texts[i]), g_free);
    copy->table_types = sk_region_own(region, g_strdupv((char **)request->table_types), (GDestroyNotify)g_strfreev);
    sk_pool_run_blocking(pool_of(statement), prepare, statement);
    return statement;
}

SkStatementState sk_statement_state(SkStatement *statement) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    return statement->state;
}

const GError *sk_statement_error(SkStatement *statement) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    return statement->error;
}

bool sk_statement_prepared(SkStatement *statement) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    return statement->prepared;
}

SkForecast sk_statement_forecast(SkStatement *statement) { return statement->forecast; }

const SkResultField *sk_statement_fields(SkStatement *statement, size_t *n_fields) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    *n_fields = statement->n_fields;
    return statement->fields;
}

const char *sk_statement_plan(SkStatement *statement) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    return statement->plan_text;
}

SkFetch sk_statement_fetch(SkStatement *statement, SkRows **rows) {
    g_mutex_lock(&statement->lock);
    SkStatementState state = statement->state;
    bool complete = statement->complete;
    g_mutex_unlock(&statement->lock);
    *rows = NULL;
    if (state != SK_STATEMENT_FINISHED)
        return state == SK_STATEMENT_FAILED ? SK_FETCH_FAILED : SK_FETCH_WAIT;
    if ((*rows = sk_result_store_take(statement->results)) != NULL)
        return SK_FETCH_ROWS;
    return complete && sk_result_store_backlog(statement->results).n_unread == 0 ? SK_FETCH_END : SK_FETCH_WAIT;
}

bool sk_statement_is_complete(SkStatement *statement) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    return statement->complete;
}

SkResultStore *sk_statement_results(SkStatement *statement) { return statement->results; }

SkProgress sk_statement_progress(SkStatement *statement) {
    SkQuery *query = statement->query;
    SkUsage usage = sk_account_usage(query->account);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    double fraction = statement->execution != NULL ? sk_execution_progress(statement->execution) : 0;
    if (statement->concluding || (statement->complete && statement->error == NULL))
        fraction = 1;
    return (SkProgress){fraction,      statement->modified_rows,  usage.held, usage.peak,
                        usage.spilled, sk_query_n_warnings(query)};
}

char *sk_statement_waiting(SkStatement *statement) { return sk_query_waiting(statement->query); }

GStrv sk_statement_log(SkStatement *statement, size_t first) { return sk_query_log(statement->query, first); }

void sk_statement_cancel(SkStatement *statement, SkErrorCode reason) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&statement->lock);
    if (statement->complete || !sk_query_cancel(statement->query, reason))
        return;
    if (statement->execution != NULL)
        sk_execution_cancel(statement->execution, reason);
    g_autoptr(GError) error = NULL;
    if (!sk_query_keep_going(statement->query, &error))
        fail(statement, error);
}

void sk_statement_release(SkStatement *statement) {
    if (statement == NULL)
        return;
    g_mutex_lock(&statement->lock);
    statement->notify = NULL;
    g_mutex_unlock(&statement->lock);
    sk_statement_cancel(statement, SK_ERROR_CANCELLED);
    unref(statement);
}
