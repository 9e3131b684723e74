#pragma once
/* Rows as self-contained runs of bytes with no pointers or padding: the form for hash tables and spill files. */
#include "engine/types/vector.h"

/* The tag of a string whose length follows it. */
#define SK_PACK_LONG_STRING 255

typedef enum {
    SK_PACK_EXACT,
    SK_PACK_KEY, /* equal rows give equal bytes, at the price of the sign of a zero */
} SkPacking;

/* Adds to @sizes[row] the bytes that each row will take. */
void sk_pack_measure(const SkVector *columns, size_t n_columns, size_t n_rows, size_t *sizes);
/* Writes each row at @cursors[row] and advances it. Touches no byte beyond those measured. */
void sk_pack_write(const SkVector *columns, size_t n_columns, size_t n_rows, SkPacking packing, char **cursors);
/* The most bytes that a row takes if all the columns have a fixed width; else 0. */
size_t sk_pack_fixed_size(const SkVector *columns, size_t n_columns);
/* Writes the rows of such columns as SK_PACK_KEY does, that many bytes apart, and sets their @lengths. */
void sk_pack_fixed_keys(const SkVector *columns, size_t n_columns, size_t n_rows, char *to, size_t *lengths);
/* Reads one column of @type from each of @cursors into a flat vector, and advances them. Long strings borrow the packed
 * bytes, which must be followed by SK_SLACK readable ones. */
bool sk_pack_read(const SkType *type, const char **cursors, size_t n_rows, SkArena *arena, SkVector *out,
                  GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The end of the packed value at @cursor. Its first byte is 0 exactly when it is NULL. */
const char *sk_pack_skip(const SkType *type, const char *cursor);

/* Appends a whole batch to @out. */
bool sk_batch_serialize(const SkBatch *batch, SkBuffer *out, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Reads one at *@cursor and advances it. The batch borrows the bytes, which must be followed by SK_SLACK more. */
bool sk_batch_deserialize(const char **cursor, const SkType *const *types, size_t n_columns, SkArena *arena,
                          SkBatch *out, GError **error) G_GNUC_WARN_UNUSED_RESULT;
