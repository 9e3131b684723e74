#include "engine/base/query.h"

#include "config/time_zone.h"

#include <malloc.h>

#define MOST_LOG_LINES 1000
/* After a statement this large, the C library's free lists are worth giving back to the system. */
#define TRIM_AFTER_BYTES ((size_t)32 << 20)
#define BATCH_SHARE_DIVISOR 16
#define LEAST_BATCH_BYTES ((size_t)2 << 20)
#define MOST_BATCH_BYTES ((size_t)32 << 20)
/* A worker's buffers and tables cannot spill. Most take far less, and this leaves the rest for the data. */
#define BYTES_PER_WORKER ((size_t)32 << 20)

struct SkQueryState {
    atomic_uint n_warnings;
    GMutex lock; /* guards the rest */
    GPtrArray *log;
    char *waiting;
    bool is_past_return;
};

SkQuery *sk_query_new(const SkSettings *settings, SkPool *pool, SkAccount *budget, const char *database,
                      const char *user) {
    SkQuery *query = g_new0(SkQuery, 1);
    query->settings = sk_settings_copy(settings);
    query->pool = pool;
    query->account = sk_account_new(budget, "the statement");
    sk_account_watch_cancel(query->account, &query->cancel_reason);
    query->region = sk_region_new();
    query->constants = sk_arena_new(query->account);
    int64_t wanted_workers = sk_settings_int(settings, "skep.query.threads");
    query->n_workers = wanted_workers > 0 ? (unsigned)MIN(wanted_workers, sk_pool_size(pool)) : sk_pool_size(pool);
    query->batch_rows = (unsigned)sk_settings_int(settings, "skep.test.batch.rows");
    query->zone = sk_time_zone_named(sk_settings_text(settings, "hive.local.time.zone"));
    query->started_us = g_get_real_time();
    query->database = sk_region_own(query->region, g_strdup(database), g_free);
    query->user = sk_region_own(query->region, g_strdup(user), g_free);
    query->state = g_new0(struct SkQueryState, 1);
    g_mutex_init(&query->state->lock);
    query->state->log = g_ptr_array_new_with_free_func(g_free);
    if (sk_settings_bool(settings, "skep.test.force.spill"))
        sk_account_force_spill(query->account);
    int64_t fault = sk_settings_int(settings, "skep.test.fail.at");
    sk_account_plan_faults(query->account, fault, fault);
    return query;
}

void sk_query_free(SkQuery *query) {
    if (query == NULL)
        return;
    sk_region_free(query->region);
    sk_arena_free(query->constants);
    if (sk_account_usage(query->account).peak >= TRIM_AFTER_BYTES)
        malloc_trim(0);
    sk_account_free(query->account);
    sk_settings_free(query->settings);
    g_time_zone_unref(query->zone);
    g_ptr_array_unref(query->state->log);
    g_mutex_clear(&query->state->lock);
    g_free(query->state);
    g_free(query);
}

bool sk_query_cancel(SkQuery *query, SkErrorCode reason) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&query->state->lock);
    if (!query->state->is_past_return)
        atomic_compare_exchange_strong(&query->cancel_reason, &(int){0}, (int)reason);
    return !query->state->is_past_return;
}

bool sk_query_pass_point_of_no_return(SkQuery *query, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&query->state->lock);
    query->state->is_past_return = sk_query_keep_going(query, error);
    return query->state->is_past_return;
}

void sk_query_resume(SkQuery *query) { query->cancel_reason = 0; }

void sk_query_fit_workers(SkQuery *query, unsigned n_statements) {
    size_t n_affordable = sk_account_unused(query->account) / n_statements / BYTES_PER_WORKER;
    query->n_workers = (unsigned)MIN(query->n_workers, MAX(n_affordable, SK_FEWEST_WORKERS));
}

size_t sk_query_batch_bytes(const SkQuery *query) {
    size_t share = sk_account_usage(query->account).limit / BATCH_SHARE_DIVISOR / query->n_workers;
    return CLAMP(share, LEAST_BATCH_BYTES, MOST_BATCH_BYTES);
}

/* Gives whether the line is new. A statement that is planned again would say everything twice. */
G_GNUC_PRINTF(3, 0) static bool log_line(SkQuery *query, const char *level, const char *format, va_list arguments) {
    g_autofree char *bytes = g_strdup_vprintf(format, arguments);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    g_autofree char *line = g_strdup_printf("%s : %s", level, text);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&query->state->lock);
    GPtrArray *log = query->state->log;
    if (log->len <= MOST_LOG_LINES && g_ptr_array_find_with_equal_func(log, line, g_str_equal, NULL))
        return false;
    if (log->len < MOST_LOG_LINES)
        g_ptr_array_add(log, g_steal_pointer(&line));
    else if (log->len == MOST_LOG_LINES)
        g_ptr_array_add(log, g_strdup("WARN  : The log is full, and further lines are dropped"));
    return true;
}

void sk_query_info(SkQuery *query, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(query, "INFO ", format, arguments);
    va_end(arguments);
}

void sk_query_warn(SkQuery *query, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    query->state->n_warnings += log_line(query, "WARN ", format, arguments);
    va_end(arguments);
}

GStrv sk_query_log(SkQuery *query, size_t first) {
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&query->state->lock);
    for (size_t i = first; i < query->state->log->len; i++)
        g_strv_builder_add(lines, query->state->log->pdata[i]);
    return g_strv_builder_end(lines);
}

unsigned sk_query_n_warnings(SkQuery *query) { return query->state->n_warnings; }

void sk_query_set_waiting(SkQuery *query, const char *what) {
    g_mutex_lock(&query->state->lock);
    bool is_new = what != NULL && g_strcmp0(what, query->state->waiting) != 0;
    g_free(query->state->waiting);
    query->state->waiting = g_strdup(what);
    g_mutex_unlock(&query->state->lock);
    if (is_new)
        sk_query_info(query, "Waiting for %s", what);
}

char *sk_query_waiting(SkQuery *query) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&query->state->lock);
    return query->state->waiting != NULL ? g_utf8_make_valid(query->state->waiting, -1) : NULL;
}

bool sk_query_wants_spark(const SkQuery *query) {
    return g_str_equal(sk_settings_text(query->settings, "skep.execution"), "spark");
}
