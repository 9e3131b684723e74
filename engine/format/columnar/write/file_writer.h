#pragma once
/* Groups on their way from segments to bytes, and the files that they go to. Each is for one thread at a time. */
#include "engine/format/columnar/write/encoder.h"
#include "engine/format/output_file.h"

typedef struct {
    SkSegment *first, *last;
    SkRowsSize size;
    SkRope body;
    SkGroupSummary *summary; /* NULL until it is encoded */
} SkRowGroup;

/* Takes @segment. */
SkRowGroup sk_row_group_of(SkSegment *segment);
/* Moves the rows of @tail to the end of @group. Neither is encoded, and @group may be all zeros. */
void sk_row_group_join(SkRowGroup *group, SkRowGroup *tail);
/* Its segments are all collected. Afterwards its size says what it still holds. */
bool sk_row_group_encode(SkRowGroup *group, const SkColumnarEncoder *encoder, const SkWriteOptions *options,
                         SkEncoderScratch *scratch, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_row_group_clear(SkRowGroup *group);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkRowGroup, sk_row_group_clear)

/* Start from {encoder, options, set}. The file itself is made for the first group, and another after each finish. */
typedef struct {
    const SkColumnarEncoder *encoder;
    const SkWriteOptions *options;
    SkFileSet *set;
    uint64_t rank; /* as SkFileMaker has it */

    SkOutputFile output;
    uint64_t size;
    SkGroupSummary *first, *last;
    size_t held; /* by those */
} SkColumnarFile;

/* Takes the summary of @group, which is encoded. */
bool sk_columnar_file_append(SkColumnarFile *file, SkRowGroup *group, GError **error) G_GNUC_WARN_UNUSED_RESULT;
bool sk_columnar_file_finish(SkColumnarFile *file, SkEncoderScratch *scratch, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_columnar_file_clear(SkColumnarFile *file);
