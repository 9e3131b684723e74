#pragma once
/* One statement's work, in three steps that each take one thread at a time:
 *
 * 1. prepare: take a snapshot, resolve names, plan, and note changes in the transaction. A statement that writes then
 *    waits for its turn, and prepares again if what it saw has changed meanwhile. Nothing takes effect;
 * 2. run the execution, if there is one;
 * 3. conclude, unless the execution streams rows to the client: commit, and fill in the report. */
#include "engine/commands/report.h"
#include "engine/commands/session/environment.h"
#include "engine/commands/show/list_request.h"
#include "engine/exec/runtime/execution.h"
#include "engine/plan/planner.h"
#include "engine/resolve/resolver.h"
#include "engine/spark/spark.h"
#include "engine/sql/command.h"
#include "engine/warehouse/turn.h"

typedef struct SkJob SkJob;
typedef bool (*SkJobStep)(SkJob *job, GError **error);

struct SkJob {
    /* Given. */
    SkSessionState *session;
    const SkEnvironment *environment; /* as it was when the statement started */
    SkQuery *query;
    SkWarehouse *warehouse;
    SkResultStore *results;
    SkSparkLink spark_link;
    _Atomic SkForecast *forecast; /* set once the statement is parsed, for other threads */

    SkTurn *turn;

    /* For the commands. */
    SkSnapshot *snapshot;
    const SkCommand *command;
    const char *title; /* of the command, or of the one that it explains */
    SkRegion *region;
    const SkResolver *resolver;
    SkPlanner planner;
    SkTransaction *transaction; /* NULL for a command that changes nothing */
    GPtrArray *plans;
    SkSparkQuery *spark; /* the plans in stages, when they run on Spark */
    bool collects_rows;  /* of its one plan, in @results */
    SkJobStep conclude;  /* optional; before the commit */
    const void *state;   /* the command's own, as for @conclude */

    /* The outcome of preparing. */
    const SkResultField *fields; /* NULL when there is no result set */
    size_t n_fields;
    SkReport *report;
    SkExecution *execution;
    bool streams;     /* the collected rows are the result */
    bool is_measured; /* for EXPLAIN ANALYZE */
    bool writes_rows;
    const char *plan_text;
};

bool sk_job_prepare(SkJob *job, const char *sql, size_t length, GError **error);
bool sk_job_prepare_listing(SkJob *job, const SkListRequest *request, GError **error);
bool sk_job_conclude(SkJob *job, GError **error);
/* Gives up the execution, the transaction, the turn and the snapshot. On a thread that may wait. */
void sk_job_release(SkJob *job);
