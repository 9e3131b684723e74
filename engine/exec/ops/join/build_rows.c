#include "engine/exec/ops/join/build_rows.h"

/* The workers' newest segments together take about this fraction of the memory limit. */
#define SEGMENT_DIVISOR 64

static SkBuildSegment *segment_with_room(SkBuildRows *rows, GError **error) {
    SkAccount *account = rows->join->account;
    SkBuildSegment *segment = rows->segments;
    size_t most = sk_account_usage(account).limit / SEGMENT_DIVISOR / rows->join->query->n_workers;
    if (segment != NULL && segment->arrays.held + segment->texts.held < most)
        return segment;
    if ((segment = sk_alloc(account, 1, sizeof *segment, error)) == NULL)
        return NULL;
    *segment = (SkBuildSegment){rows->segments, .arrays.account = account, .texts.account = account};
    return rows->segments = segment;
}

static bool start_summaries(SkBuildRows *rows, GError **error) {
    rows->summaries = sk_alloc(rows->join->account, rows->layout->n_stored, sizeof *rows->summaries, error);
    for (size_t i = 0; rows->summaries != NULL && i < rows->layout->n_stored; i++)
        rows->summaries[i] = (SkColumnSummary){INT64_MAX, INT64_MIN};
    return rows->summaries != NULL;
}

SK_VECTORISED static void widen_bounds(SkColumnSummary *summary, const SkVector *column) {
    int64_t least = summary->least, greatest = summary->greatest;
    SkVector values = *column;
    for (size_t i = 0; i < values.n_entries; i++) {
        if (sk_entry_is_null(&values, i))
            continue;
        least = MIN(least, values.i64[i]);
        greatest = MAX(greatest, values.i64[i]);
    }
    summary->least = least;
    summary->greatest = greatest;
}

static bool copy_strings(SkBuildRows *rows, SkVector in, size_t n_rows, SkColumnSummary *summary, SkVector *out,
                         GError **error) {
    SkBuildSegment *segment = rows->segments;
    if (!sk_vector_init(out, in.type, n_rows, &segment->arrays, error))
        return false;
    for (size_t row = 0; row < n_rows; row++) {
        size_t entry = sk_vector_entry(&in, row);
        if (sk_entry_is_null(&in, entry)) {
            sk_entry_clear(out, row);
            continue;
        }
        SkString string = in.strings[entry];
        if (string.length > SK_STRING_INLINE) {
            char *copy = sk_arena_bytes(&segment->texts, string.length, error);
            if (copy == NULL)
                return false;
            string.pointer = memcpy(copy, string.pointer, string.length);
            summary->longest = MAX(summary->longest, string.length);
            rows->text_bytes += string.length;
        }
        out->strings[row] = string;
    }
    return true;
}

bool sk_build_rows_add(SkBuildRows *rows, const SkBatch *batch, GError **error) {
    if (batch->n_rows == 0)
        return true;
    SkBuildSegment *segment = segment_with_room(rows, error);
    if (segment == NULL || (rows->summaries == NULL && !start_summaries(rows, error)))
        return false;
    SkBuildChunk *chunk =
        sk_arena_alloc(&segment->arrays, 1, sizeof *chunk + batch->n_columns * sizeof(SkVector), error);
    if (chunk == NULL)
        return false;
    *chunk = (SkBuildChunk){segment->chunks, {batch->n_rows, batch->n_columns, (SkVector *)(chunk + 1)}};
    for (size_t i = 0; i < batch->n_columns; i++) {
        const SkVector *in = &batch->columns[i];
        SkVector *copy = &chunk->batch.columns[i];
        SkColumnSummary *summary = &rows->summaries[i];
        if (!(in->type->layout == SK_LAYOUT_STRING ? copy_strings(rows, *in, batch->n_rows, summary, copy, error)
                                                   : sk_vector_copy(in, batch->n_rows, &segment->arrays, copy, error)))
            return false;
        if (sk_vector_may_have_nulls(copy))
            summary->has_null = true;
        else
            copy->validity = NULL;
        if (i < rows->layout->right_keys.count && in->type->layout == SK_LAYOUT_I64)
            widen_bounds(summary, copy);
    }
    segment->chunks = chunk;
    rows->n_rows += batch->n_rows;
    rows->n_chunks++;
    return true;
}

void sk_build_rows_absorb(SkBuildRows *into, SkBuildRows *from) {
    while (from->segments != NULL) {
        SkBuildSegment *segment = from->segments;
        from->segments = segment->older;
        segment->older = into->segments;
        into->segments = segment;
    }
    if (into->summaries == NULL)
        into->summaries = g_steal_pointer(&from->summaries);
    for (size_t i = 0; from->summaries != NULL && i < from->layout->n_stored; i++) {
        SkColumnSummary a = into->summaries[i], b = from->summaries[i];
        into->summaries[i] = (SkColumnSummary){MIN(a.least, b.least), MAX(a.greatest, b.greatest),
                                               MAX(a.longest, b.longest), a.has_null || b.has_null};
    }
    into->n_rows += from->n_rows;
    into->n_chunks += from->n_chunks;
    into->text_bytes += from->text_bytes;
    sk_build_rows_clear(from);
}

void sk_build_rows_drop_segment(SkBuildRows *rows) {
    SkBuildSegment *segment = rows->segments;
    rows->segments = segment->older;
    sk_arena_release(&segment->arrays);
    sk_arena_release(&segment->texts);
    sk_free(segment);
}

void sk_build_rows_clear(SkBuildRows *rows) {
    while (rows->segments != NULL)
        sk_build_rows_drop_segment(rows);
    sk_free(rows->summaries);
    *rows = (SkBuildRows){rows->layout, rows->join};
}
