#pragma once
/* Stored right rows that are collected until their number is known and a table can be made of them. They lie in
 * segments, so that memory comes back little by little while they move to disk. One thread at a time. */
#include "engine/exec/ops/join/layout.h"

/* A batch of flat columns. */
typedef struct SkBuildChunk {
    struct SkBuildChunk *older;
    SkBatch batch;
} SkBuildChunk;

typedef struct SkBuildSegment {
    struct SkBuildSegment *older;
    SkBuildChunk *chunks;
    SkArena arrays; /* with the chunks themselves */
    SkArena texts;  /* the bytes of long strings, which a table goes on using */
} SkBuildSegment;

typedef struct {
    int64_t least, greatest; /* of an integer key; the wrong way round if it has no value */
    size_t longest;          /* of the strings that are not inline */
    bool has_null;
} SkColumnSummary;

/* Start from {layout, join}. */
typedef struct {
    const SkJoinLayout *layout;
    const SkOperator *join;
    SkBuildSegment *segments;
    SkColumnSummary *summaries; /* for each stored column, once there are rows */
    size_t n_rows, n_chunks, text_bytes;
} SkBuildRows;

/* Copies @batch, which may be empty. */
bool sk_build_rows_add(SkBuildRows *rows, const SkBatch *batch, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Leaves @from empty. */
void sk_build_rows_absorb(SkBuildRows *into, SkBuildRows *from);
/* Frees the newest segment. The counts stay as they were. */
void sk_build_rows_drop_segment(SkBuildRows *rows);
/* Frees the rows; more can then be added. */
void sk_build_rows_clear(SkBuildRows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkBuildRows, sk_build_rows_clear)
