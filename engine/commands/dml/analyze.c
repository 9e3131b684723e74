/* ANALYZE TABLE, which gathers its statistics with one query of its own. */
#include "engine/commands/commands.h"

#include "engine/commands/show/statistics.h"
#include "engine/resolve/partition_clause.h"
#include "engine/sql/lexer.h"
#include "engine/sql/parser.h"

typedef struct {
    const SkTable *table;
    SkFileTotals files;
    bool whole;
    unsigned *columns; /* those that get statistics */
    size_t n_columns;
} Analysis;

/* The SQL for one statistic of a column of @type, which stands where the @ is. NULL where it does not apply. */
static const char *measure_of(SkStatistic statistic, const SkType *type) {
    bool has_bounds = sk_type_is_number(type) || type->kind == SK_DATE || type->kind == SK_TIMESTAMP;
    bool has_length = type->layout == SK_LAYOUT_STRING, is_boolean = type->kind == SK_BOOLEAN;
    const char *measures[SK_N_STATISTICS] = {
        [SK_STATISTIC_MIN] = has_bounds ? "min(@)" : NULL,
        [SK_STATISTIC_MAX] = has_bounds ? "max(@)" : NULL,
        [SK_STATISTIC_NULLS] = "count(*) - count(@)",
        [SK_STATISTIC_DISTINCT] = has_bounds || has_length ? "least(approx_count_distinct(@), count(@))" : NULL,
        [SK_STATISTIC_AVERAGE_LENGTH] = has_length ? "avg(length(@))" : NULL,
        [SK_STATISTIC_MAX_LENGTH] = has_length ? "max(length(@))" : NULL,
        [SK_STATISTIC_TRUES] = is_boolean ? "count_if(@)" : NULL,
        [SK_STATISTIC_FALSES] = is_boolean ? "count_if(NOT @)" : NULL,
    };
    return measures[statistic];
}

static void append_measures(GString *text, const SkTableColumn *column) {
    for (SkStatistic statistic = 0; statistic < SK_N_STATISTICS; statistic++) {
        const char *measure = measure_of(statistic, column->type);
        if (measure == NULL)
            continue;
        g_string_append(text, ", CAST(");
        for (; *measure != '\0'; measure++) {
            if (*measure == '@')
                sk_append_sql_name(text, column->name);
            else
                g_string_append_c(text, *measure);
        }
        g_string_append(text, " AS STRING)");
    }
}

static const char *first_text(SkRegion *region, const SkResultColumn *result) {
    uint32_t length = result->offsets[1] - result->offsets[0];
    return length > 0 ? sk_region_strndup(region, result->text + result->offsets[0], length) : "";
}

static bool record_statistics(SkJob *job, G_GNUC_UNUSED GError **error) {
    const Analysis *analysis = job->state;
    const SkTable *table = analysis->table;
    g_autoptr(SkRows) rows = sk_result_store_take(job->results);
    uint64_t count = (uint64_t)rows->columns[0].integers[0];
    sk_query_info(job->query, "%s %s.%s stats: [numRows=%" G_GUINT64_FORMAT "]",
                  analysis->whole ? "Table" : "Partitions of", table->database, table->name, count);
    if (!analysis->whole)
        return true;
    g_autoptr(GTree) annotations = sk_properties_new();
    sk_statistics_put_rows(annotations, table, &analysis->files, count);
    const SkResultColumn *next = &rows->columns[1];
    for (size_t i = 0; i < analysis->n_columns; i++) {
        const SkType *type = sk_table_column(table, analysis->columns[i])->type;
        const char *values[SK_N_STATISTICS];
        for (SkStatistic statistic = 0; statistic < SK_N_STATISTICS; statistic++)
            values[statistic] = measure_of(statistic, type) != NULL ? first_text(job->region, next++) : "";
        sk_statistics_put_column(annotations, table, &analysis->files, analysis->columns[i], values);
    }
    sk_transaction_annotate_table(job->transaction, table, annotations);
    return true;
}

/* Nested columns and partition keys get no statistics. */
static void choose_columns(SkJob *job, Analysis *analysis, const GPtrArray *names) {
    const SkTable *table = analysis->table;
    bool *is_named = sk_region_new0(job->region, bool, sk_table_n_columns(table));
    for (guint i = 0; i < names->len; i++)
        is_named[sk_table_find_column(table, ((const SkAstName *)names->pdata[i])->name)] = true;
    analysis->columns = sk_region_new0(job->region, unsigned, sk_table_n_data_columns(table));
    for (unsigned i = 0; i < sk_table_n_data_columns(table); i++)
        if ((names->len == 0 || is_named[i]) && !sk_type_is_nested(sk_table_column(table, i)->type))
            analysis->columns[analysis->n_columns++] = i;
}

static bool prepare_scan(SkJob *job, Analysis *analysis, const GPtrArray *partition, GError **error) {
    /* A file that changed again within one tick of its clock would keep its times. */
    if (ABS(g_get_real_time() - analysis->files.last_change_us) < SK_FILE_CLOCK_TICK_US)
        g_usleep(SK_FILE_CLOCK_TICK_US);
    g_autoptr(GString) text = g_string_new("SELECT count(*)");
    for (size_t i = 0; i < analysis->n_columns; i++)
        append_measures(text, sk_table_column(analysis->table, analysis->columns[i]));
    g_string_append(text, " FROM ");
    const char *joiner = " WHERE ";
    sk_append_sql_table(text, analysis->table->database, analysis->table->name);
    for (guint i = 0; i < partition->len; i++) {
        const SkAstPartitionValue *value = partition->pdata[i];
        if (value->value == NULL)
            continue;
        const SkTable *table = analysis->table;
        g_string_append(text, joiner);
        sk_append_sql_name(text, value->column.name);
        g_string_append(text, " <=> CAST(");
        sk_append_sql_string(text, value->value->text, value->value->length);
        g_string_append_printf(text, " AS %s)",
                               sk_table_column(table, sk_table_find_column(table, value->column.name))->type->name);
        joiner = " AND ";
    }
    SkAstQuery *query = sk_parse_query(job->region, text->str, error);
    if (query == NULL || !sk_prepare_own_query(job, query, error))
        return false;
    job->streams = false;
    job->fields = NULL;
    job->n_fields = 0;
    job->state = analysis;
    job->conclude = record_statistics;
    return true;
}

bool sk_prepare_analyze(SkJob *job, const SkAstAnalyze *command, GError **error) {
    Analysis *analysis = sk_region_new0(job->region, Analysis, 1);
    const SkTable *table = analysis->table = sk_find_table(job->resolver, command->target.table, error);
    if (table == NULL)
        return false;
    if (table->kind == SK_TABLE_VIEW)
        return sk_fail(error, SK_ERROR_SEMANTIC, "ANALYZE is not supported for views");
    if (!sk_check_columns(job->resolver, table, command->columns, error))
        return false;
    if (command->target.partition->len > 0 &&
        sk_choose_partitions(job->resolver, table, command->target.partition, error) == NULL)
        return false;
    analysis->whole = true;
    for (guint i = 0; i < command->target.partition->len; i++)
        analysis->whole &= ((const SkAstPartitionValue *)command->target.partition->pdata[i])->value == NULL;
    if (command->for_columns && analysis->whole)
        choose_columns(job, analysis, command->columns);
    return command->noscan || (sk_total_files(job, table, NULL, &analysis->files, error) &&
                               prepare_scan(job, analysis, command->target.partition, error));
}
