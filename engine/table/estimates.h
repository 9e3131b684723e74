#pragma once
/* What the planner may believe about a table's rows. It comes from ANALYZE, from a sample of footers or from
 * a guess, so no answer may rest on it. */
#include "engine/table/listing.h"
#include "engine/types/vector.h"

/* Each is NAN where it is not known. */
typedef struct {
    double least, greatest; /* as sk_row_magnitude() gives them */
    double null_share;
    double most_values; /* distinct ones */
    bool is_discrete;   /* an integer or a date */
} SkColumnEstimate;

typedef struct {
    double n_rows;
    SkColumnEstimate *columns; /* one for each that was asked for */
    size_t n_footers;          /* that it rests on */
    bool is_analyzed;
} SkTableEstimate;

/* A number's value, or the days since 1970 of a date or timestamp. NAN for a NULL, and for other types. */
double sk_row_magnitude(const SkVector *vector, size_t row);

/* From the count of ANALYZE, or else from the files' sizes and the first one's first lines. */
double sk_guess_rows(const SkListing *listing);

/* Reads the footers of a few files, passing over any that cannot be read, and prefers what ANALYZE found.
 * @columns are indexes into the table's, and out->columns has room for them. The listing keeps footers for its scan
 * while *@room bytes last, which this lowers. Fails only if the query is cancelled. */
bool sk_estimate_table(SkListing *listing, const unsigned *columns, size_t n_columns, size_t *room,
                       SkTableEstimate *out, GError **error) G_GNUC_WARN_UNUSED_RESULT;
