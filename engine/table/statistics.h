#pragma once
/* What ANALYZE found in a table. It lies in the table's private properties beside a stamp of the files that were read,
 * and is given out only while that stamp holds. */
#include "engine/table/listing.h"

typedef struct {
    uint64_t count, bytes, smallest, largest;
    uint64_t fingerprint;
    int64_t last_change_us;
} SkFileTotals;

SkFileTotals sk_file_totals(const SkListing *listing);

/* A column's statistics are texts, in this order. One that does not apply to its type is empty. */
typedef enum {
    SK_STATISTIC_MIN,
    SK_STATISTIC_MAX,
    SK_STATISTIC_NULLS,
    SK_STATISTIC_DISTINCT,
    SK_STATISTIC_AVERAGE_LENGTH,
    SK_STATISTIC_MAX_LENGTH,
    SK_STATISTIC_TRUES,
    SK_STATISTIC_FALSES,
    SK_N_STATISTICS,
} SkStatistic;

/* These add to @annotations, for sk_transaction_annotate_table(). @files are all of the table's. */
void sk_statistics_put_rows(SkProperties *annotations, const SkTable *table, const SkFileTotals *files,
                            uint64_t n_rows);
void sk_statistics_put_column(SkProperties *annotations, const SkTable *table, const SkFileTotals *files,
                              unsigned column, const char *const values[SK_N_STATISTICS]);

typedef struct {
    uint64_t n_rows, n_bytes; /* of the whole table */
} SkAnalyzedSize;

/* False unless ANALYZE read the files of @listing as they are now. A listing of only some partitions cannot be compared
 * with the stamp, so for that it is enough that none of its files is newer. */
bool sk_statistics_get_size(const SkListing *listing, SkAnalyzedSize *size);
/* Likewise NULL, or SK_N_STATISTICS texts, which the caller owns. */
GStrv sk_statistics_get_column(const SkListing *listing, unsigned column);
