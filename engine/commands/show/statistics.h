#pragma once
/* What DESCRIBE and SHOW say of a table's size. Files are counted when asked for; what ANALYZE found is shown for
 * as long as they stay the same. */
#include "engine/commands/job.h"
#include "engine/table/statistics.h"

/* A NULL @partition is the whole table. */
bool sk_total_files(SkJob *job, const SkTable *table, const SkPartition *partition, SkFileTotals *totals,
                    GError **error);
/* Adds DESCRIBE FORMATTED's row for each statistic, empty where none is known. A negative @column has none. */
void sk_report_column_statistics(SkJob *job, SkReport *report, const SkTable *table, int column);

/* The table's properties as clients see them: the user's own and, if @derived, those that Hive adds. In the region. */
SkProperties *sk_shown_properties(SkJob *job, const SkTable *table, bool derived);
