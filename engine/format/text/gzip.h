#pragma once
/* One gzip file, inflated by several workers.
 *
 * One worker at a time, the reader, takes the file's bytes in order with zlib. Meanwhile others inflate segments
 * further on (gzip_segment.h). If the reader comes to the start of a block at the very bit where a segment starts, it
 * takes that segment's bytes and skips to its end. Otherwise the segment is dropped, so a wrong guess costs only time.
 * Every member's checksum is checked either way. */
#include "engine/format/file_format.h"

typedef struct SkGzip SkGzip;
typedef struct SkGzipTask SkGzipTask;

/* Leaves *@gzip NULL unless @file is gzip, and large enough to share. A segment has about @segment_bytes of output. */
bool sk_gzip_open(const SkReadRequest *request, const SkSplit *file, size_t segment_bytes, SkGzip **gzip,
                  GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_gzip_unref(SkGzip *gzip);

/* For the reader. Gives no bytes only at the end, but stops short where a segment is still being inflated. */
bool sk_gzip_read(SkGzip *gzip, char *out, size_t room, size_t *count, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The rest are safe on any thread. */

/* Whether the reader had better wait for a task to end. */
bool sk_gzip_is_waiting(SkGzip *gzip);
/* The next segment to inflate, or NULL if there is no use or no room for one. A task holds a reference. */
SkGzipTask *sk_gzip_take_task(SkGzip *gzip);
bool sk_gzip_task_run(SkGzipTask *task, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Hands the task back, whether it has run or not. */
void sk_gzip_task_end(SkGzipTask *task);
