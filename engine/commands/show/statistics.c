#include "engine/commands/show/statistics.h"

#include "engine/resolve/partition_clause.h"

static bool keep_named(const SkPartitions *partitions, bool *keep, void *name, G_GNUC_UNUSED GError **error) {
    const SkPartition *named = sk_partitions_find(partitions, name);
    memset(keep, false, partitions->count);
    if (named != NULL)
        keep[named - partitions->items] = true;
    return true;
}

bool sk_total_files(SkJob *job, const SkTable *table, const SkPartition *partition, SkFileTotals *totals,
                    GError **error) {
    g_autoptr(SkListing) listing = sk_listing_new(job->snapshot, job->query, table, partition ? keep_named : NULL,
                                                  partition ? (void *)partition->name : NULL, error);
    if (listing != NULL)
        *totals = sk_file_totals(listing);
    return listing != NULL;
}

void sk_report_column_statistics(SkJob *job, SkReport *report, const SkTable *table, int column) {
    static const char *const names[SK_N_STATISTICS] = {"min",         "max",         "num_nulls", "distinct_count",
                                                       "avg_col_len", "max_col_len", "num_trues", "num_falses"};
    g_autoptr(SkListing) listing = column >= 0 && table->kind != SK_TABLE_VIEW
                                       ? sk_listing_new(job->snapshot, job->query, table, NULL, NULL, NULL)
                                       : NULL;
    g_auto(GStrv) values = listing != NULL ? sk_statistics_get_column(listing, (unsigned)column) : NULL;
    for (size_t i = 0; i < SK_N_STATISTICS; i++)
        sk_report_row(report, names[i], values != NULL ? sk_region_printf(job->region, "%s", values[i]) : "");
}

static void set_number(SkProperties *properties, const char *key, uint64_t number) {
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, number);
    sk_properties_set(properties, key, text);
}

static gboolean copy_public(void *key, void *value, void *shown) {
    if (!g_str_has_prefix(key, SK_PRIVATE_PREFIX))
        sk_properties_set(shown, key, value);
    return false;
}

SkProperties *sk_shown_properties(SkJob *job, const SkTable *table, bool derived) {
    SkProperties *shown = sk_region_own(job->region, sk_properties_new(), (GDestroyNotify)g_tree_unref);
    g_tree_foreach(table->properties, copy_public, shown);
    if (!derived)
        return shown;
    if (table->kind == SK_TABLE_EXTERNAL)
        sk_properties_set(shown, "EXTERNAL", "TRUE");
    set_number(shown, "transient_lastDdlTime", (uint64_t)table->created);
    const SkPartitions *partitions = sk_find_partitions(job->resolver, table, NULL);
    if (partitions != NULL)
        set_number(shown, "numPartitions", partitions->count);
    g_autoptr(SkListing) listing =
        table->kind != SK_TABLE_VIEW ? sk_listing_new(job->snapshot, job->query, table, NULL, NULL, NULL) : NULL;
    if (listing == NULL)
        return shown;
    set_number(shown, "numFiles", listing->n_files);
    set_number(shown, "totalSize", listing->n_bytes);
    SkAnalyzedSize size;
    if (sk_statistics_get_size(listing, &size))
        set_number(shown, "numRows", size.n_rows);
    return shown;
}
