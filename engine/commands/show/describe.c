/* DESCRIBE of tables, columns and databases. Tools parse these rows, so their shapes are Hive's. */
#include "engine/commands/commands.h"

#include "engine/commands/ddl/draft.h"
#include "engine/commands/paths.h"
#include "engine/commands/show/constraint_syntax.h"
#include "engine/commands/show/statistics.h"
#include "engine/format/file_format.h"
#include "engine/resolve/partition_clause.h"

static void add_columns(SkReport *report, const SkTableColumn *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        sk_report_row(report, columns[i].name, columns[i].type->name, columns[i].comment ?: "");
}

static void add_section(SkReport *report, const char *title) {
    sk_report_row(report, "");
    sk_report_row(report, title);
}

static const char *padded(SkReport *report, const char *text) {
    return sk_region_printf(report->region, "%-20s", text);
}

static void add_fact(SkReport *report, const char *label, const char *value) {
    sk_report_row(report, padded(report, label), padded(report, value ?: ""));
}

/* Delimiters would not show. */
static const char *with_controls_escaped(SkReport *report, const char *value) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *value != '\0'; value++) {
        if (*value == '\t' || *value == '\n')
            g_string_append(text, *value == '\t' ? "\\t" : "\\n");
        else
            g_string_append_printf(text, (guchar)*value < ' ' ? "\\u%04X" : "%c", *value);
    }
    return padded(report, text->str);
}

static gboolean add_parameter(void *key, void *value, void *report) {
    sk_report_row(report, "", padded(report, key), with_controls_escaped(report, value));
    return false;
}

static void add_parameters(SkReport *report, const char *title, SkProperties *properties) {
    if (g_tree_nnodes(properties) > 0)
        sk_report_row(report, title);
    g_tree_foreach(properties, add_parameter, report);
}

/* As Java prints a list or a map, with @brackets around it. */
static const char *join(SkRegion *region, const char *brackets, const GPtrArray *texts) {
    g_autoptr(GString) joined = g_string_new(NULL);
    for (guint i = 0; i < texts->len; i++)
        g_string_append_printf(joined, "%s%s", i > 0 ? ", " : "", (const char *)texts->pdata[i]);
    return sk_region_printf(region, "%c%s%c", brackets[0], joined->str, brackets[1]);
}

static const char *properties_text(SkRegion *region, SkProperties *properties) {
    GPtrArray *texts = sk_region_list(region);
    for (GTreeNode *node = g_tree_node_first(properties); node != NULL; node = g_tree_node_next(node))
        g_ptr_array_add(
            texts, sk_region_printf(region, "%s=%s", (char *)g_tree_node_key(node), (char *)g_tree_node_value(node)));
    return join(region, "{}", texts);
}

static const char *columns_text(SkRegion *region, const SkTableColumn *columns, size_t count) {
    GPtrArray *texts = sk_region_list(region);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(texts, sk_region_printf(region, "FieldSchema(name:%s, type:%s, comment:%s)", columns[i].name,
                                                columns[i].type->name, columns[i].comment ?: "null"));
    return join(region, "[]", texts);
}

static const char *values_text(SkRegion *region, const SkTable *table, const SkPartition *partition) {
    GPtrArray *texts = sk_region_list(region);
    for (size_t key = 0; key < table->n_keys; key++)
        g_ptr_array_add(texts, (void *)partition->values[key]);
    return join(region, "[]", texts);
}

static const char *folder_text(SkJob *job, const SkTable *table, const SkPartition *partition) {
    g_autofree char *folder = table->kind == SK_TABLE_VIEW ? NULL : sk_partition_folder(table, partition);
    return folder != NULL ? sk_location_text(job, folder) : "null";
}

static void add_buckets(SkReport *report, const SkBuckets *buckets) {
    SkRegion *region = report->region;
    GPtrArray *sorted = sk_region_list(region);
    for (guint i = 0; i < buckets->order->len; i++) {
        const SkBucketOrder *order = &g_array_index(buckets->order, SkBucketOrder, i);
        g_ptr_array_add(sorted, sk_region_printf(region, "Order(col:%s, order:%d)", order->column, !order->descending));
    }
    add_fact(report, "Num Buckets:", sk_region_printf(region, "%d", buckets->count > 0 ? (int)buckets->count : -1));
    add_fact(report, "Bucket Columns:", join(region, "[]", buckets->columns));
    add_fact(report, "Sort Columns:", join(region, "[]", sorted));
}

static void add_storage(SkReport *report, const SkTable *table, const SkStorage *storage) {
    const SkFileFormat *format = storage->format;
    add_section(report, "# Storage Information");
    add_fact(report, "SerDe Library:", table->kind == SK_TABLE_VIEW ? "null" : format->serdes[0]);
    add_fact(report, "InputFormat:", format->input_format);
    add_fact(report, "OutputFormat:", format->output_format);
    add_fact(report, "Compressed:", "No");
    add_buckets(report, &storage->buckets);
    add_parameters(report, "Storage Desc Params:", storage->serde_properties);
}

static const char *creation_time(SkJob *job, const SkTable *table) {
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(table->created);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, job->query->zone);
    return sk_region_own(job->region, g_date_time_format(local, "%a %b %d %T %Z %Y"), g_free);
}

static void add_table_details(SkJob *job, const SkTable *table) {
    SkReport *report = job->report;
    add_section(report, "# Detailed Table Information");
    add_fact(report, "Database:", table->database);
    add_fact(report, "OwnerType:", "USER");
    add_fact(report, "Owner:", table->owner);
    add_fact(report, "CreateTime:", creation_time(job, table));
    add_fact(report, "LastAccessTime:", "UNKNOWN");
    add_fact(report, "Retention:", "0");
    if (table->kind != SK_TABLE_VIEW)
        add_fact(report, "Location:", folder_text(job, table, NULL));
    add_fact(report, "Table Type:", sk_table_kind_name(table));
    add_parameters(report, "Table Parameters:", sk_shown_properties(job, table, true));
}

static void add_partition_details(SkJob *job, const SkTable *table, const SkPartition *partition) {
    SkReport *report = job->report;
    add_section(report, "# Detailed Partition Information");
    add_fact(report, "Partition Value:", values_text(job->region, table, partition));
    add_fact(report, "Database:", table->database);
    add_fact(report, "Table:", table->name);
    add_fact(report, "LastAccessTime:", "UNKNOWN");
    add_fact(report, "Location:", folder_text(job, table, partition));
    SkFileTotals files;
    if (!sk_total_files(job, table, partition, &files, NULL))
        return;
    sk_report_row(report, "Partition Parameters:");
    add_parameter("numFiles", sk_region_printf(job->region, "%" G_GUINT64_FORMAT, files.count), report);
    add_parameter("totalSize", sk_region_printf(job->region, "%" G_GUINT64_FORMAT, files.bytes), report);
}

static void add_constraints(SkReport *report, const SkTable *table) {
    const GPtrArray *constraints = table->constraints;
    if (constraints->len > 0)
        add_section(report, "# Constraints");
    for (guint i = 0; i < constraints->len; i++) {
        const SkConstraint *constraint = constraints->pdata[i];
        g_autoptr(GString) text = g_string_new(NULL);
        sk_append_constraint(text, constraint);
        add_fact(report, "Constraint Name:", constraint->name);
        for (guint j = 0; j < constraint->columns->len; j++)
            add_fact(report, "Column Name:", constraint->columns->pdata[j]);
        add_fact(report, "Definition:", text->str);
    }
}

static void add_formatted(SkJob *job, const SkTable *table, const SkPartition *partition) {
    if (partition != NULL)
        add_partition_details(job, table, partition);
    else
        add_table_details(job, table);
    add_storage(job->report, table, sk_partition_storage(table, partition));
    if (table->kind == SK_TABLE_VIEW) {
        add_section(job->report, "# View Information");
        add_fact(job->report, "Original Query:", table->view_text);
        add_fact(job->report, "Expanded Query:", table->view_text);
    }
    add_constraints(job->report, table);
}

static void add_extended(SkJob *job, const SkTable *table, const SkPartition *partition) {
    SkRegion *region = job->region;
    const SkStorage *own = sk_partition_storage(table, partition);
    const SkFileFormat *format = own->format;
    const char *storage = sk_region_printf(
        region,
        "sd:StorageDescriptor(cols:%s, location:%s, inputFormat:%s, outputFormat:%s, "
        "serdeInfo:SerDeInfo(name:null, serializationLib:%s, parameters:%s))",
        columns_text(region, own->columns, own->n_columns), folder_text(job, table, partition), format->input_format,
        format->output_format, format->serdes[0], properties_text(region, own->serde_properties));
    sk_report_row(job->report, "");
    if (partition != NULL) {
        sk_report_row(job->report, "Detailed Partition Information",
                      sk_region_printf(region, "Partition(values:%s, dbName:%s, tableName:%s, %s)",
                                       values_text(region, table, partition), table->database, table->name, storage),
                      "");
        return;
    }
    const char *details = sk_region_printf(region,
                                           "Table(tableName:%s, dbName:%s, owner:%s, createTime:%" G_GINT64_FORMAT
                                           ", lastAccessTime:0, retention:0, %s, "
                                           "partitionKeys:%s, parameters:%s, viewOriginalText:%s, tableType:%s)",
                                           table->name, table->database, table->owner, table->created, storage,
                                           columns_text(region, sk_table_key(table, 0), table->n_keys),
                                           properties_text(region, sk_shown_properties(job, table, true)),
                                           table->view_text ?: "null", sk_table_kind_name(table));
    sk_report_row(job->report, "Detailed Table Information", details, "");
}

/* NULL when @type has nothing of that name. */
static const SkType *part_of(const SkType *type, const char *name) {
    for (unsigned i = 0; i < type->n_children; i++) {
        const char *part = type->kind == SK_STRUCT  ? type->field_names[i]
                           : type->kind == SK_ARRAY ? "$elem$"
                           : i == 0                 ? "$key$"
                                                    : "$value$";
        if (g_ascii_strcasecmp(part, name) == 0)
            return type->children[i];
    }
    return NULL;
}

static bool describe_column(SkJob *job, const SkTable *table, const SkAstDescribeTable *command, GError **error) {
    const SkAstName *name = command->path->pdata[0];
    int column = sk_find_column(job->resolver, table, *name, error);
    if (column < 0)
        return false;
    const SkType *type = sk_table_column(table, column)->type;
    for (guint i = 1; i < command->path->len; i++) {
        name = command->path->pdata[i];
        if ((type = part_of(type, name->name)) == NULL)
            return sk_fail_at(error, SK_ERROR_SEMANTIC, name->at, "cannot find field %s", name->name);
    }
    const char *comment =
        (command->path->len == 1 ? sk_table_column(table, column)->comment : NULL) ?: "from deserializer";
    if (command->formatted) {
        SkReport *report = sk_job_report(job, "column_property value");
        sk_report_row(report, "col_name", name->name);
        sk_report_row(report, "data_type", type->name);
        bool is_whole = command->path->len == 1 && command->target.partition->len == 0;
        sk_report_column_statistics(job, report, table, is_whole ? column : -1);
        sk_report_row(report, "comment", comment);
    } else if (type->kind != SK_STRUCT) {
        sk_report_row(job->report, name->name, type->name, comment);
    } else {
        for (unsigned i = 0; i < type->n_children; i++)
            sk_report_row(job->report, type->field_names[i], type->children[i]->name, "from deserializer");
    }
    return true;
}

bool sk_prepare_describe_table(SkJob *job, const SkAstDescribeTable *command, GError **error) {
    const SkTable *table = sk_find_table(job->resolver, command->target.table, error);
    const SkPartition *partition = NULL;
    if (table == NULL ||
        (command->target.partition->len > 0 &&
         (partition = sk_find_partition(job->resolver, table, command->target.partition, error)) == NULL))
        return false;
    SkReport *report = sk_job_report(job, "col_name data_type comment");
    if (command->path->len > 0)
        return describe_column(job, table, command, error);
    const SkStorage *storage = sk_partition_storage(table, partition);
    add_columns(report, storage->columns, storage->n_columns);
    add_columns(report, table->keys, command->formatted ? 0 : table->n_keys);
    if (table->n_keys > 0) {
        add_section(report, "# Partition Information");
        sk_report_row(report, "# col_name", "data_type", "comment");
        add_columns(report, sk_table_key(table, 0), table->n_keys);
    }
    if (command->formatted)
        add_formatted(job, table, partition);
    else if (command->extended)
        add_extended(job, table, partition);
    return true;
}

bool sk_prepare_describe_database(SkJob *job, const SkAstDescribe *command, GError **error) {
    const SkDatabase *database = sk_find_database(job->resolver, command->name, error);
    if (database == NULL)
        return false;
    bool with_properties = command->extended && g_tree_nnodes(database->properties) > 0;
    sk_report_row(sk_job_report(job, "db_name comment location owner_name owner_type parameters"), database->name,
                  database->comment ?: "", sk_location_text(job, database->location), database->owner ?: "", "USER",
                  with_properties ? properties_text(job->region, database->properties) : "");
    return true;
}
