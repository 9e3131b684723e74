#include "engine/format/columnar/write/file_writer.h"

#include "engine/format/columnar/write/splitter.h"

SkRowGroup sk_row_group_of(SkSegment *segment) { return (SkRowGroup){segment, segment, segment->size}; }

void sk_row_group_join(SkRowGroup *group, SkRowGroup *tail) {
    *(group->first == NULL ? &group->first : &group->last->next) = tail->first;
    group->last = tail->last;
    group->size.n_rows += tail->size.n_rows;
    group->size.n_bytes += tail->size.n_bytes;
    group->size.held += tail->size.held;
    *tail = (SkRowGroup){NULL};
}

bool sk_row_group_encode(SkRowGroup *group, const SkColumnarEncoder *encoder, const SkWriteOptions *options,
                         SkEncoderScratch *scratch, GError **error) {
    g_autoptr(SkArena) arena = sk_arena_new(options->request->account);
    if ((group->summary = sk_arena_alloc(arena, 1, sizeof(SkGroupSummary), error)) == NULL)
        return false;
    *group->summary = (SkGroupSummary){.arena = g_steal_pointer(&arena), .n_rows = group->size.n_rows};
    group->body = (SkRope){sk_arena_new(options->request->account)};
    if (!encoder->encode_group(options, group->first, scratch, &group->body, group->summary, error))
        return false;
    if (options->codec != SK_UNCOMPRESSED) {
        sk_segments_free(g_steal_pointer(&group->first));
        group->size.held = 0;
    }
    group->size.held += group->body.arena->held;
    return true;
}

static void free_summaries(SkGroupSummary *summary) {
    while (summary != NULL) {
        SkArena *arena = summary->arena;
        summary = summary->next;
        sk_arena_free(arena);
    }
}

void sk_row_group_clear(SkRowGroup *group) {
    sk_segments_free(group->first);
    sk_arena_free(group->body.arena);
    free_summaries(group->summary);
    *group = (SkRowGroup){NULL};
}

static bool append_rope(SkColumnarFile *file, const SkRope *rope, GError **error) {
    for (const SkRopePiece *piece = rope->first; piece != NULL; piece = piece->next)
        if (!sk_output_file_append(&file->output, piece->bytes.bytes, piece->bytes.length, error))
            return false;
    file->size += rope->length;
    return true;
}

bool sk_columnar_file_append(SkColumnarFile *file, SkRowGroup *group, GError **error) {
    const SkWriteRequest *request = file->options->request;
    if (file->first == NULL) {
        file->size = strlen(file->encoder->mark);
        if (!sk_output_file_open(&file->output, &request->files, file->set, file->rank, error) ||
            !sk_output_file_append(&file->output, file->encoder->mark, file->size, error))
            return false;
    }
    SkGroupSummary *summary = g_steal_pointer(&group->summary);
    summary->offset = file->size;
    *(file->first == NULL ? &file->first : &file->last->next) = summary;
    file->last = summary;
    file->held += summary->arena->held;
    /* Thousands of files may be open, so none of them may sit on a block. */
    return append_rope(file, &group->body, error) &&
           (!request->has_many_sets || sk_output_file_flush(&file->output, error));
}

bool sk_columnar_file_finish(SkColumnarFile *file, SkEncoderScratch *scratch, GError **error) {
    if (file->first == NULL)
        return true;
    g_autoptr(SkArena) arena = sk_arena_new(file->options->request->account);
    SkRope footer = {arena};
    bool ok = file->encoder->encode_footer(file->options, file->first, file->size, scratch, &footer, error) &&
              append_rope(file, &footer, error) && sk_output_file_finish(&file->output, error);
    sk_columnar_file_clear(file);
    return ok;
}

void sk_columnar_file_clear(SkColumnarFile *file) {
    sk_output_file_clear(&file->output);
    free_summaries(file->first);
    *file = (SkColumnarFile){file->encoder, file->options, file->set, file->rank};
}
