#pragma once
/* What every part of one running statement shares. The fields are fixed while it runs; the functions are safe
 * on any thread. */
#include "config/settings.h"
#include "engine/base/arena.h"
#include "engine/base/pool.h"
#include "engine/base/region.h"

typedef struct {
    SkSettings *settings;
    SkPool *pool;
    SkAccount *account;
    SkRegion *region;    /* the syntax tree and the plan; for the planning thread only */
    SkArena *constants;  /* the plan's constant vectors; likewise */
    unsigned n_workers;  /* operators keep one state for each worker, indexed from 0 */
    unsigned batch_rows; /* what sources aim for: SK_BATCH_ROWS, or fewer under test */
    GTimeZone *zone;     /* hive.local.time.zone */
    int64_t started_us;  /* since the epoch: current_timestamp */
    const char *database, *user;
    bool confined; /* to the warehouse and skep.storage.roots */

    atomic_int cancel_reason; /* for the functions below */
    struct SkQueryState *state;
} SkQuery;

/* Copies @settings, @database and @user. */
SkQuery *sk_query_new(const SkSettings *settings, SkPool *pool, SkAccount *budget, const char *database,
                      const char *user);
void sk_query_free(SkQuery *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkQuery, sk_query_free)

/* False, and does nothing, past the point of no return. */
bool sk_query_cancel(SkQuery *query, SkErrorCode reason);
/* Fails if the query has been cancelled. Otherwise it no longer can be, since its effects are about to begin. */
bool sk_query_pass_point_of_no_return(SkQuery *query, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Undoes that, for a statement that starts again. */
void sk_query_resume(SkQuery *query);
/* Fails once the query is cancelled, as its allocations do. Any loop that can run for more than a few milliseconds
 * calls it. */
G_GNUC_WARN_UNUSED_RESULT static inline bool sk_query_keep_going(const SkQuery *query, GError **error) {
    return G_LIKELY(atomic_load_explicit(&query->cancel_reason, memory_order_relaxed) == 0) ||
           sk_account_keep_going(query->account, error);
}

/* A shortage of memory cuts a statement's workers no further than this. */
#define SK_FEWEST_WORKERS 2U
/* Lowers n_workers to what its part of the free memory can keep busy, when @n_statements are at work. Before it runs.
 */
void sk_query_fit_workers(SkQuery *query, unsigned n_statements);

/* What one step should take for one batch. Large values travel fewer to a batch, down to one row. */
size_t sk_query_batch_bytes(const SkQuery *query);
/* Whether skep.execution asks for Spark. */
bool sk_query_wants_spark(const SkQuery *query);

/* Lines for the client's log. */
void sk_query_info(SkQuery *query, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sk_query_warn(SkQuery *query, const char *format, ...) G_GNUC_PRINTF(2, 3);
GStrv sk_query_log(SkQuery *query, size_t first);
unsigned sk_query_n_warnings(SkQuery *query);

/* What the statement is waiting for, or NULL. The caller frees the result. */
void sk_query_set_waiting(SkQuery *query, const char *what);
char *sk_query_waiting(SkQuery *query);
