#pragma once
/* Reads a file, or a range of a plain one, as chunks of whole lines of UTF-8. Every line ends with '\n', whatever ended
 * it in the file; but a record delimiter stays as it is, and the last line may then lack it. A byte-order mark, the
 * header and the footer are left out. One thread at a time. */
#include "engine/format/text/gzip.h"
#include "engine/format/text/sniff.h"

/* A chunk's lines start this far into its buffer, so that loops may look behind them. */
#define SK_CHUNK_START 64

typedef struct SkLines SkLines;

/* Whether a reader can start anywhere in @file. */
bool sk_lines_can_split(const SkTextLayout *layout, const SkSplit *file);

/* The lines that start from byte @begin of the file up to byte @end. */
SkLines *sk_lines_open(const SkReadRequest *request, const SkSplit *file, const SkTextLayout *layout, uint64_t begin,
                       uint64_t end, GError **error);
/* All the lines of a file that is read through @gzip, which it borrows. */
SkLines *sk_lines_open_gzip(const SkReadRequest *request, const SkSplit *file, const SkTextLayout *layout, SkGzip *gzip,
                            GError **error);
void sk_lines_close(SkLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkLines, sk_lines_close)

/* Replaces @chunk with about @size bytes of lines, or none. */
bool sk_lines_read(SkLines *lines, size_t size, SkBuffer *chunk, GError **error) G_GNUC_WARN_UNUSED_RESULT;
bool sk_lines_ended(const SkLines *lines);
/* What the header so far has shown. */
SkMisplaced sk_lines_misplaced(const SkLines *lines);
/* How many times the bytes so far were not of the table's character set. Each gave a U+FFFD. */
uint64_t sk_lines_n_replaced(const SkLines *lines);

/* The start of the line after the one at @at, or @end. Sets *@length, which is optional, to that of the line's text. */
const char *sk_next_line(const SkTextLayout *layout, const char *at, const char *end, size_t *length);
size_t sk_count_lines(const SkTextLayout *layout, const SkBuffer *chunk);
/* Whether a file that starts with this text needs a byte-order mark before it to be read as it is. */
bool sk_lines_need_mark(const char *text, size_t length);
