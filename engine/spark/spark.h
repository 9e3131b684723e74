#pragma once
/* Runs a statement's plans on a Spark cluster. docs/spark.md has the method.
 *
 * 1. Spark schedules, shuffles and retries, and sees only opaque lines. Every row is read, computed and written by
 *    `skep worker`, with the operators of a local run.
 * 2. An attempt at a task takes effect only through its manifest, and Spark returns one manifest for each task.
 * 3. The wait for Spark has a thread of its own. */
#include "engine/exec/runtime/execution.h"
#include "engine/plan/planner.h"
#include "engine/spark/link.h"

typedef struct SkSparkQuery SkSparkQuery;

/* Cuts @plans, one query or any number of writes, into stages. Creates no file. Lives in the query's region. */
SkSparkQuery *sk_spark_prepare(const SkPlanner *planner, const GPtrArray *plans, SkSparkLink link, GError **error);
/* The stages, and the statements that Spark is sent. Lives in the query's region. */
char *sk_spark_explain(const SkSparkQuery *spark);
/* A query's rows go to @sink, which the execution takes over; writes have none. Free the execution on a thread that
 * may wait. */
SkExecution *sk_spark_compile(SkSparkQuery *spark, SkOperator *sink);
