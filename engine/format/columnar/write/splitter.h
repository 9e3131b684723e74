#pragma once
/* Buffers rows that are bound for many sets. A set may get only a few from each morsel, and a segment of their own
 * would take many times their size. So they stay in the buffer, as segments that are not yet collected, until their
 * group is encoded. A buffer is freed with the last of its segments. One thread at a time, but any may have the
 * segments. */
#include "engine/format/columnar/write/collector.h"

typedef struct SkSetSplitter SkSetSplitter;

SkSetSplitter *sk_set_splitter_new(SkAccount *account);
void sk_set_splitter_free(SkSetSplitter *splitter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkSetSplitter, sk_set_splitter_free)

/* Copies @batch. @sets has one for each row. */
bool sk_set_splitter_add(SkSetSplitter *splitter, const SkBatch *batch, SkFileSet *const *sets,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
size_t sk_set_splitter_held(const SkSetSplitter *splitter);
/* Gives all the rows of one more set, or NULL at the end. The caller owns the result. No rows may be added after it. */
SkSegment *sk_set_splitter_take(SkSetSplitter *splitter, SkFileSet **set);

/* Replaces each stretch of uncollected segments in the list at *@link with a collected one. @collector is empty. */
bool sk_segments_collect(SkSegment **link, SkCollector *collector, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Frees a list of segments of either kind. */
void sk_segments_free(SkSegment *segment);
