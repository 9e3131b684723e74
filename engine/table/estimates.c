/* Files are sampled at evenly spaced bytes, so a few large ones among many small ones count for what they hold. The
 * first and the last are always among them, since that is where a table filled over time has its extremes. */
#include "engine/table/estimates.h"

#include "engine/format/file_format.h"
#include "engine/table/statistics.h"
#include "engine/types/parse.h"

#include <math.h>

#define MOST_FOOTERS 16
/* A sample ends early once its footers have taken this much, whether or not they are kept. */
#define MOST_FOOTER_BYTES (16U << 20)
#define NANOSECONDS_PER_DAY 86400e9

typedef struct {
    double n_rows, n_nulls; /* in the files that count their NULLs */
} NullCount;

typedef struct {
    SkListing *listing;
    const unsigned *columns;
    size_t n_columns;
    SkTableEstimate *estimate;
    NullCount *null_counts;
    double n_rows, n_bytes; /* that the footers stand for */
    size_t footer_bytes, room;
} Sample;

double sk_row_magnitude(const SkVector *vector, size_t row) {
    const SkType *type = vector->type;
    size_t entry = sk_vector_entry(vector, row);
    if (sk_entry_is_null(vector, entry))
        return NAN;
    if (sk_type_is_integer(type) || type->kind == SK_DATE)
        return (double)vector->i64[entry];
    if (type->kind == SK_DECIMAL || type->kind == SK_TIMESTAMP)
        return (double)vector->i128[entry] / (type->kind == SK_DECIMAL ? pow(10, type->scale) : NANOSECONDS_PER_DAY);
    return type->layout == SK_LAYOUT_F64 ? vector->f64[entry] : NAN;
}

static double listed_rows(const SkListing *listing, SkAnalyzedSize size) {
    return (double)size.n_rows * ((double)listing->n_bytes / (double)MAX(size.n_bytes, 1));
}

double sk_guess_rows(const SkListing *listing) {
    SkAnalyzedSize size;
    if (sk_statistics_get_size(listing, &size))
        return listed_rows(listing, size);
    return listing->n_files > 0 ? sk_split_estimate_rows(listing->files, sk_listing_opener(listing), listing->n_bytes)
                                : 0;
}

/* Footers */

static bool has_footer(const SkSplit *file) { return file->storage->format->read_footer != NULL; }

/* A partition may have been made before its table's columns were changed. */
static bool has_plain_column(const SkStorage *stored, const SkStorage *table, unsigned index) {
    return index < MIN(stored->n_columns, table->n_columns) && !sk_type_is_nested(table->columns[index].type) &&
           stored->columns[index].type == table->columns[index].type &&
           g_str_equal(stored->columns[index].name, table->columns[index].name);
}

static void add_columns(Sample *sample, const SkSplit *file, const SkFooter *footer, double weight) {
    const SkListing *listing = sample->listing;
    SkTableDesc table = sk_table_desc(listing->table, file->storage);
    g_autoptr(SkArena) arena = sk_arena_new(listing->query->account);
    for (size_t i = 0; i < sample->n_columns && sk_query_keep_going(listing->query, NULL); i++) {
        SkColumnStatistics statistics;
        g_autoptr(GError) ignored = NULL;
        sk_arena_reset(arena);
        if (!has_plain_column(file->storage, listing->table->storage, sample->columns[i]) ||
            !footer->ops->statistics(footer, listing->query, &table, file, sample->columns[i], arena, &statistics,
                                     &ignored))
            continue;
        SkColumnEstimate *column = &sample->estimate->columns[i];
        column->least = fmin(column->least, sk_row_magnitude(&statistics.bounds, 0));
        column->greatest = fmax(column->greatest, sk_row_magnitude(&statistics.bounds, 1));
        if (statistics.n_nulls >= 0) {
            sample->null_counts[i].n_rows += weight * (double)footer->n_rows;
            sample->null_counts[i].n_nulls += weight * (double)statistics.n_nulls;
        }
    }
}

/* @file stands for @n_bytes of the table. */
static void add_file(Sample *sample, SkSplit *file, double n_bytes) {
    SkAccount *account = sample->listing->query->account;
    g_autoptr(GError) ignored = NULL;
    g_autoptr(SkFile) opened = sk_split_open(sk_listing_opener(sample->listing), file, &ignored);
    g_autoptr(SkFooter) footer =
        opened != NULL ? file->storage->format->read_footer(opened, file->size, account, &ignored) : NULL;
    if (footer == NULL)
        return;
    double weight = n_bytes / (double)file->size;
    sample->estimate->n_footers++;
    sample->n_rows += weight * (double)footer->n_rows;
    sample->n_bytes += n_bytes;
    sample->footer_bytes += footer->held;
    add_columns(sample, file, footer, weight);
    if (footer->held <= sample->room && sk_account_can_afford(account, 0)) {
        sample->room -= footer->held;
        file->footer = g_steal_pointer(&footer);
    }
}

/* Of the @n_files that have footers, and @n_bytes between them. */
static void add_files(Sample *sample, size_t n_files, uint64_t n_bytes) {
    SkListing *listing = sample->listing;
    uint64_t end = 0;
    unsigned n_points = 0;
    for (size_t i = 0; i < listing->n_files && sample->footer_bytes < MOST_FOOTER_BYTES; i++) {
        SkSplit *file = &listing->files[i];
        if (!has_footer(file))
            continue;
        end += file->size;
        unsigned n_before = n_points;
        while (n_points < MOST_FOOTERS && (SkUint128)(n_bytes - 1) * n_points / (MOST_FOOTERS - 1) < end)
            n_points++;
        double stands_for =
            n_files <= MOST_FOOTERS ? (double)file->size : (double)n_bytes * (n_points - n_before) / MOST_FOOTERS;
        if (stands_for > 0 && sk_query_keep_going(listing->query, NULL))
            add_file(sample, file, stands_for);
    }
}

static void add_footers(SkListing *listing, const unsigned *columns, size_t n_columns, size_t *room,
                        SkTableEstimate *out) {
    const SkSplit *other = NULL; /* the first file of a format without footers */
    size_t n_files = 0;
    uint64_t n_bytes = 0;
    for (const SkSplit *file = listing->files; file != NULL && file < listing->files + listing->n_files; file++) {
        n_files += has_footer(file);
        n_bytes += has_footer(file) ? file->size : 0;
        other = other == NULL && !has_footer(file) ? file : other;
    }
    g_autofree NullCount *null_counts = g_new0(NullCount, n_columns);
    Sample sample = {listing, columns, n_columns, out, null_counts, .room = *room};
    add_files(&sample, n_files, n_bytes);
    *room = sample.room;
    for (size_t i = 0; i < n_columns; i++)
        if (null_counts[i].n_rows > 0)
            out->columns[i].null_share = fmin(null_counts[i].n_nulls / null_counts[i].n_rows, 1);
    if (out->n_footers > 0) {
        out->n_rows = sample.n_rows * (double)n_bytes / sample.n_bytes;
        if (other != NULL)
            out->n_rows += sk_split_estimate_rows(other, sk_listing_opener(listing), listing->n_bytes - n_bytes);
    }
}

/* ANALYZE */

static double text_magnitude(const char *text, const SkType *type) {
    char padded[64 + SK_SLACK] = "";
    size_t length = g_strlcpy(padded, text, sizeof padded - SK_SLACK);
    if (length == 0 || length >= sizeof padded - SK_SLACK)
        return NAN;
    SkInt128 slot = 0;
    uint64_t validity = UINT64_MAX;
    SkVector value = {.type = type, .n_entries = 1, .data = &slot, .validity = &validity};
    sk_parse_entry(padded, length, &value, 0);
    return sk_row_magnitude(&value, 0);
}

/* Footers' bounds stay, since they are those of the listed partitions. */
static void add_analyzed_column(const SkListing *listing, SkAnalyzedSize size, unsigned index,
                                SkColumnEstimate *column) {
    g_auto(GStrv) values = sk_statistics_get_column(listing, index);
    if (values == NULL || size.n_rows == 0)
        return;
    const SkType *type = sk_table_column(listing->table, index)->type, *count = sk_type(SK_BIGINT);
    if (isnan(column->least) || listing->n_bytes == size.n_bytes) {
        column->least = text_magnitude(values[SK_STATISTIC_MIN], type);
        column->greatest = text_magnitude(values[SK_STATISTIC_MAX], type);
    }
    column->null_share = text_magnitude(values[SK_STATISTIC_NULLS], count) / (double)size.n_rows;
    double n_values = text_magnitude(values[SK_STATISTIC_DISTINCT], count);
    column->most_values = n_values > 0 ? n_values : NAN;
}

/* Both together */

static void finish_column(const SkListing *listing, unsigned index, SkColumnEstimate *column) {
    const SkTable *table = listing->table;
    if (index >= sk_table_n_data_columns(table) && index < sk_table_n_columns(table))
        column->most_values = (double)MAX(listing->n_chosen, 1);
    if (!isfinite(column->greatest - column->least) || column->greatest < column->least) {
        column->least = column->greatest = NAN;
    } else if (sk_table_column(table, index)->type->layout == SK_LAYOUT_I64) {
        column->is_discrete = true;
        column->most_values = fmin(column->most_values, column->greatest - column->least + 1);
    }
}

bool sk_estimate_table(SkListing *listing, const unsigned *columns, size_t n_columns, size_t *room,
                       SkTableEstimate *out, GError **error) {
    for (size_t i = 0; i < n_columns; i++)
        out->columns[i] = (SkColumnEstimate){NAN, NAN, NAN, NAN};
    add_footers(listing, columns, n_columns, room, out);
    SkAnalyzedSize size;
    out->is_analyzed = sk_statistics_get_size(listing, &size);
    if (out->is_analyzed && (out->n_footers == 0 || listing->n_bytes == size.n_bytes))
        out->n_rows = listed_rows(listing, size);
    for (size_t i = 0; i < n_columns; i++) {
        if (out->is_analyzed)
            add_analyzed_column(listing, size, columns[i], &out->columns[i]);
        finish_column(listing, columns[i], &out->columns[i]);
    }
    return sk_query_keep_going(listing->query, error);
}
