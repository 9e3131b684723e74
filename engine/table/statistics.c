#include "engine/table/statistics.h"

#include "engine/format/file_format.h"
#include "engine/types/compare.h"

#define ROWS_KEY SK_PRIVATE_PREFIX "rows"
#define FINGERPRINT_KEY SK_PRIVATE_PREFIX "rows.files"
#define BYTES_KEY SK_PRIVATE_PREFIX "rows.bytes"
#define CHANGED_KEY SK_PRIVATE_PREFIX "rows.changed"
#define LAYOUT_KEY SK_PRIVATE_PREFIX "rows.layout"
/* Then the column's name. The value is a stamp and the statistics, with commas between. */
#define COLUMN_PREFIX SK_PRIVATE_PREFIX "column."

/* What else decides how many rows the same files hold. */
static uint64_t hash_layout(const SkTable *table) {
    SkTableDesc desc = sk_table_desc(table, table->storage);
    g_autofree char *layout =
        g_strjoin(" ", table->storage->format->name, sk_desc_property(&desc, "skip.header.line.count") ?: "",
                  sk_desc_property(&desc, "skip.footer.line.count") ?: "",
                  sk_desc_property(&desc, "ignore.malformed.json") ?: "", NULL);
    return g_str_hash(layout);
}

static gboolean hash_property(void *key, void *value, void *data) {
    uint64_t *hash = data;
    if (!g_str_has_prefix(key, SK_PRIVATE_PREFIX) && !g_str_equal(key, "comment"))
        *hash += sk_hash_words(g_str_hash(key), g_str_hash(value));
    return false;
}

/* Of the files, and of what decides which values are read from them as @column. */
static char *column_stamp(const SkTable *table, uint64_t fingerprint, unsigned column) {
    uint64_t hash = sk_hash_words(column, g_str_hash(sk_table_column(table, column)->type->name));
    g_tree_foreach(table->properties, hash_property, &hash);
    g_tree_foreach(table->storage->serde_properties, hash_property, &hash);
    return g_strdup_printf("%" G_GUINT64_FORMAT ",", fingerprint ^ hash);
}

static char *column_key(const SkTable *table, unsigned column) {
    return g_strconcat(COLUMN_PREFIX, sk_table_column(table, column)->name, NULL);
}

SkFileTotals sk_file_totals(const SkListing *listing) {
    SkFileTotals totals = {.count = listing->n_files,
                           .bytes = listing->n_bytes,
                           .fingerprint = sk_hash_words(listing->fingerprint, hash_layout(listing->table)),
                           .last_change_us = listing->last_change_us};
    for (size_t i = 0; i < listing->n_files; i++) {
        const SkSplit *file = &listing->files[i];
        totals.smallest = i == 0 ? file->size : MIN(totals.smallest, file->size);
        totals.largest = MAX(totals.largest, file->size);
    }
    return totals;
}

static void put_number(SkProperties *properties, const char *key, uint64_t number) {
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, number);
    sk_properties_set(properties, key, text);
}

static uint64_t get_number(const SkTable *table, const char *key) {
    return g_ascii_strtoull(sk_properties_get(table->properties, key) ?: "0", NULL, 10);
}

void sk_statistics_put_rows(SkProperties *annotations, const SkTable *table, const SkFileTotals *files,
                            uint64_t n_rows) {
    put_number(annotations, ROWS_KEY, n_rows);
    put_number(annotations, FINGERPRINT_KEY, files->fingerprint);
    put_number(annotations, BYTES_KEY, files->bytes);
    put_number(annotations, CHANGED_KEY, (uint64_t)files->last_change_us);
    put_number(annotations, LAYOUT_KEY, hash_layout(table));
}

void sk_statistics_put_column(SkProperties *annotations, const SkTable *table, const SkFileTotals *files,
                              unsigned column, const char *const values[SK_N_STATISTICS]) {
    g_autofree char *key = column_key(table, column);
    g_autofree char *stamp = column_stamp(table, files->fingerprint, column);
    g_autoptr(GString) record = g_string_new(stamp);
    for (size_t i = 0; i < SK_N_STATISTICS; i++)
        g_string_append_printf(record, "%s%s", i > 0 ? "," : "", values[i]);
    sk_properties_set(annotations, key, record->str);
}

bool sk_statistics_get_size(const SkListing *listing, SkAnalyzedSize *size) {
    const SkTable *table = listing->table;
    if (sk_properties_get(table->properties, ROWS_KEY) == NULL)
        return false;
    *size = (SkAnalyzedSize){get_number(table, ROWS_KEY), listing->n_bytes};
    if (listing->n_chosen == listing->partitions->count)
        return get_number(table, FINGERPRINT_KEY) == sk_hash_words(listing->fingerprint, hash_layout(table));
    size->n_bytes = get_number(table, BYTES_KEY);
    return get_number(table, LAYOUT_KEY) == hash_layout(table) && listing->n_bytes <= size->n_bytes &&
           listing->last_change_us <= (int64_t)get_number(table, CHANGED_KEY);
}

GStrv sk_statistics_get_column(const SkListing *listing, unsigned column) {
    const SkTable *table = listing->table;
    SkAnalyzedSize size;
    if (column >= sk_table_n_data_columns(table) || !sk_statistics_get_size(listing, &size))
        return NULL;
    g_autofree char *key = column_key(table, column);
    g_autofree char *stamp = column_stamp(table, get_number(table, FINGERPRINT_KEY), column);
    const char *record = sk_properties_get(table->properties, key);
    if (record == NULL || !g_str_has_prefix(record, stamp))
        return NULL;
    g_auto(GStrv) values = g_strsplit(record + strlen(stamp), ",", -1);
    return g_strv_length(values) == SK_N_STATISTICS ? g_steal_pointer(&values) : NULL;
}
