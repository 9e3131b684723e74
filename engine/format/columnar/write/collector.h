#pragma once
/* Copies batches into a segment, and gives its strings dictionaries where they repeat. One thread at a time. */
#include "engine/format/columnar/write/segment.h"

typedef struct SkCollector SkCollector;

/* Borrows @options. Its dictionaries are judged early when together they would take over about @dictionary_bytes. */
SkCollector *sk_collector_new(const SkWriteOptions *options, size_t dictionary_bytes, GError **error);
void sk_collector_free(SkCollector *collector);

/* After a failure it can only be freed. */
bool sk_collector_append(SkCollector *collector, const SkBatch *batch, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Of the open segment. */
SkRowsSize sk_collector_size(const SkCollector *collector);
/* Ends the segment, which has rows. The caller owns it. */
SkSegment *sk_collector_cut(SkCollector *collector, GError **error);
