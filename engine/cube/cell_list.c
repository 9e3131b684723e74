#include "engine/cube/cell_list.h"

#define CHUNK_BYTES ((size_t)64 << 10)
#define FEWEST_CHUNK_CELLS 64
#define MOST_PAYLOAD_BYTES ((size_t)1 << 20)
/* A worker may fill 64 chunks at once, or hold a few for each level. */
#define CHUNKS_IN_WORKER_SHARE 512
/* Payloads go to disk once the cube holds this share of the memory limit. A closed chunk never leaves memory, and a
 * cell that is merged from them all later may need several times their size. */
#define RESIDENT_PAYLOADS_SHARE 8

typedef struct SkChunk {
    uint64_t *cells; /* NULL once spilled */
    char *payloads;  /* in the order of their states */
    size_t count;
    SkExtent extent, payload_extent;
} Chunk;

SkCellFormat sk_cell_format(SkQuery *query, SkAccount *account, SkSpill *spill, const SkMeasures *measures,
                            const SkKeyLayout *layout) {
    size_t stride = layout->n_words + measures->n_words;
    /* Tiny batches bring tiny chunks, so that small tests take the paths of large cubes. */
    size_t chunk_cells = CLAMP(CHUNK_BYTES / (stride * sizeof(uint64_t)), FEWEST_CHUNK_CELLS, SK_MOST_CHUNK_CELLS);
    size_t payload_bytes = sk_account_usage(account).limit / query->n_workers / CHUNKS_IN_WORKER_SHARE;
    payload_bytes = CLAMP(payload_bytes, CHUNK_BYTES, MOST_PAYLOAD_BYTES) / SK_BATCH_ROWS * query->batch_rows;
    return (SkCellFormat){
        query,        account, spill, measures, layout, stride, MIN(chunk_cells, 2 * (size_t)query->batch_rows),
        payload_bytes};
}

SkCellList *sk_cell_list_new(const SkCellFormat *format) {
    SkCellList *list = g_new0(SkCellList, 1);
    list->references = 1;
    list->format = *format;
    list->payloads.account = format->account;
    return list;
}

SkCellList *sk_cell_list_ref(SkCellList *list) {
    list->references++;
    return list;
}

void sk_cell_list_unref(SkCellList *list) {
    if (list == NULL || --list->references > 0)
        return;
    for (size_t i = 0; i < list->n_chunks; i++) {
        sk_free(list->chunks[i].cells);
        sk_free(list->chunks[i].payloads);
    }
    sk_buffer_clear(&list->payloads);
    sk_free(list->chunks);
    g_free(list);
}

static void note_keys(SkCellList *list, const uint64_t *cells, size_t stride, size_t count) {
    size_t n_words = list->format.layout->n_words;
    if (list->n_cells == 0)
        sk_words_copy(list->first_key, cells, n_words);
    for (size_t word = 0; word < n_words; word++)
        list->varying[word] |= sk_keys_varying(cells, stride, count, word) | (cells[word] ^ list->first_key[word]);
}

/* Points the growing states at their copies in @payloads. */
static void link_payloads(const SkCellFormat *format, uint64_t *cells, size_t count, char *payloads) {
    const SkMeasures *measures = format->measures;
    for (size_t cell = 0; measures->n_growing > 0 && cell < count; cell++) {
        for (size_t i = 0; i < measures->n_growing; i++) {
            uint64_t *state = cells + cell * format->stride + format->layout->n_words + measures->growing[i].word;
            SkPayload copy = {payloads, sk_payload_at(state).length};
            memcpy(state, &copy, sizeof copy);
            payloads += sk_round_to_words(copy.length);
        }
    }
}

static bool should_spill(SkAccount *account, size_t payload_bytes) {
    SkUsage usage = sk_account_usage(account);
    return (payload_bytes > 0 && usage.held > usage.limit / RESIDENT_PAYLOADS_SHARE) ||
           sk_account_should_spill(account);
}

bool sk_cell_list_close(SkCellList *list, GError **error) {
    if (list->next == NULL)
        return true;
    const SkCellFormat *format = &list->format;
    Chunk *chunk = &list->chunks[list->n_chunks - 1];
    size_t n_words = (size_t)(list->next - chunk->cells);
    list->next = list->end = NULL;
    chunk->count = n_words / format->stride;
    if (chunk->count == 0) {
        sk_free(list->chunks[--list->n_chunks].cells);
        return true;
    }
    note_keys(list, chunk->cells, format->stride, chunk->count);
    list->n_cells += chunk->count;
    size_t payload_bytes = list->payloads.length;
    list->n_bytes += n_words * sizeof(uint64_t) + payload_bytes;
    chunk->payloads = list->payloads.data;
    list->payloads = (SkBuffer){format->account};
    link_payloads(format, chunk->cells, chunk->count, chunk->payloads);
    if (!should_spill(format->account, payload_bytes))
        return true;
    if (!sk_spill_write(format->spill, chunk->cells, n_words * sizeof(uint64_t), &chunk->extent, error) ||
        (payload_bytes > 0 &&
         !sk_spill_write(format->spill, chunk->payloads, payload_bytes, &chunk->payload_extent, error)))
        return false;
    sk_free(g_steal_pointer(&chunk->cells));
    sk_free(g_steal_pointer(&chunk->payloads));
    return true;
}

bool sk_cell_list_trim(SkCellList *list, GError **error) {
    if (list->next == NULL)
        return true;
    Chunk *chunk = &list->chunks[list->n_chunks - 1];
    size_t n_words = (size_t)(list->next - chunk->cells);
    uint64_t *cells = sk_alloc(list->format.account, n_words, sizeof *cells, error);
    if (cells == NULL)
        return false;
    memcpy(cells, chunk->cells, n_words * sizeof *cells);
    sk_free(chunk->cells);
    chunk->cells = cells;
    list->next = list->end = cells + n_words;
    return true;
}

bool sk_cell_list_add_chunk(SkCellList *list, GError **error) {
    const SkCellFormat *format = &list->format;
    size_t n_words = format->chunk_cells * format->stride;
    if (!sk_cell_list_close(list, error) ||
        !sk_grow(format->account, &list->chunks, &list->capacity, list->n_chunks + 1, sizeof(Chunk), error) ||
        (list->next = sk_alloc(format->account, n_words, sizeof(uint64_t), error)) == NULL)
        return false;
    list->end = list->next + n_words;
    list->chunks[list->n_chunks++] = (Chunk){.cells = list->next};
    return true;
}

bool sk_cell_list_append(SkCellList *list, const uint64_t *cell, GError **error) {
    const SkCellFormat *format = &list->format;
    const uint64_t *values = cell + format->layout->n_words;
    SkBuffer *payloads = &list->payloads;
    size_t bytes = sk_measures_payload_bytes(format->measures, values);
    bool is_full = list->next == list->end || payloads->length + bytes > format->chunk_payload_bytes;
    if ((is_full && !sk_cell_list_add_chunk(list, error)) || !sk_buffer_reserve(payloads, bytes, error))
        return false;
    for (size_t i = 0; i < format->measures->n_growing; i++) {
        SkPayload payload = sk_payload_at(values + format->measures->growing[i].word);
        if (payload.length > 0)
            memcpy(payloads->data + payloads->length, payload.data, payload.length);
        payloads->length += sk_round_to_words(payload.length);
    }
    sk_words_copy(list->next, cell, format->stride);
    list->next += format->stride;
    return true;
}

bool sk_cell_list_absorb(SkCellList *list, SkCellList *other, GError **error) {
    if (other->n_cells == 0)
        return true;
    size_t n_chunks = list->n_chunks + other->n_chunks;
    if (!sk_grow(list->format.account, &list->chunks, &list->capacity, n_chunks, sizeof(Chunk), error))
        return false;
    memcpy(list->chunks + list->n_chunks, other->chunks, other->n_chunks * sizeof(Chunk));
    note_keys(list, other->first_key, 0, 1);
    for (size_t word = 0; word < list->format.layout->n_words; word++)
        list->varying[word] |= other->varying[word];
    list->has_repeats |= other->has_repeats;
    list->n_bytes += other->n_bytes;
    list->n_cells += other->n_cells;
    list->n_chunks = n_chunks;
    other->n_cells = other->n_bytes = other->n_chunks = 0;
    return true;
}

const uint64_t *sk_cell_list_read(const SkCellList *list, size_t chunk, SkBuffer *buffer, size_t *count,
                                  GError **error) {
    const Chunk *wanted = &list->chunks[chunk];
    *count = wanted->count;
    if (wanted->cells != NULL)
        return wanted->cells;
    SkSpill *spill = list->format.spill;
    if (!sk_buffer_reserve(buffer, wanted->extent.length + wanted->payload_extent.length, error))
        return NULL;
    uint64_t *cells = (uint64_t *)buffer->data;
    char *payloads = buffer->data + wanted->extent.length;
    if (!sk_spill_read(spill, wanted->extent, cells, error) ||
        (wanted->payload_extent.length > 0 && !sk_spill_read(spill, wanted->payload_extent, payloads, error)))
        return NULL;
    link_payloads(&list->format, cells, wanted->count, payloads);
    return cells;
}

bool sk_cell_list_total_exceeds(const SkCellList *list, size_t most_bytes, bool *exceeds, GError **error) {
    const SkCellFormat *format = &list->format;
    const SkMeasures *measures = format->measures;
    *exceeds = false;
    if (measures->n_growing == 0 || list->n_bytes <= most_bytes)
        return true;
    g_autoptr(SkArena) arena = sk_arena_new(format->account);
    g_auto(SkBuffer) buffer = {format->account};
    g_autofree uint64_t *total = g_new0(uint64_t, measures->n_words);
    for (size_t chunk = 0; !*exceeds && chunk < list->n_chunks; chunk++) {
        size_t count = 0;
        const uint64_t *cells = sk_cell_list_read(list, chunk, &buffer, &count, error);
        if (cells == NULL || !sk_query_keep_going(format->query, error))
            return false;
        for (const uint64_t *cell = cells; cell < cells + count * format->stride; cell += format->stride)
            if (!sk_measures_merge_growing(measures, total, cell + format->layout->n_words, arena, error))
                return false;
        *exceeds = sk_measures_payload_bytes(measures, total) > most_bytes;
    }
    return true;
}
