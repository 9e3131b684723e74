#pragma once
/* Cells in no order, in chunks that go to disk when memory is short. One thread fills a list; once it is closed, any
 * number may read it. A chunk has its own copy of the payloads of its growing states, which can only be merged from. */
#include "engine/base/spill.h"
#include "engine/cube/key.h"
#include "engine/cube/measures.h"

#include <stdatomic.h>

#define SK_MOST_CHUNK_CELLS 4096

/* A cell is its key and then its measures. This says how large, and where cells are kept. */
typedef struct {
    SkQuery *query;
    SkAccount *account;
    SkSpill *spill;
    const SkMeasures *measures;
    const SkKeyLayout *layout;
    size_t stride;              /* words of one cell */
    size_t chunk_cells;         /* few enough to roll up inside the processor's cache */
    size_t chunk_payload_bytes; /* likewise; only a chunk of one cell has more */
} SkCellFormat;

SkCellFormat sk_cell_format(SkQuery *query, SkAccount *account, SkSpill *spill, const SkMeasures *measures,
                            const SkKeyLayout *layout);

/* The sizes that a kernel needs. Constant ones let the compiler unroll it. */
typedef struct {
    size_t n_key_words, n_sums, stride;
} SkCellShape;

/* Runs @statement with `shape` set, as a constant for the commonest cells: a one-word key and a few sums. */
#define SK_WITH_CELL_SHAPE(format, statement)                                                                          \
    do {                                                                                                               \
        SkCellShape actual = {(format)->layout->n_words, (format)->measures->n_sums, (format)->stride};                \
        switch (actual.stride == 1 + actual.n_sums ? actual.n_sums : 0) {                                              \
        case 1: {                                                                                                      \
            const SkCellShape shape = {1, 1, 2};                                                                       \
            statement;                                                                                                 \
            break;                                                                                                     \
        }                                                                                                              \
        case 2: {                                                                                                      \
            const SkCellShape shape = {1, 2, 3};                                                                       \
            statement;                                                                                                 \
            break;                                                                                                     \
        }                                                                                                              \
        case 3: {                                                                                                      \
            const SkCellShape shape = {1, 3, 4};                                                                       \
            statement;                                                                                                 \
            break;                                                                                                     \
        }                                                                                                              \
        default:                                                                                                       \
            if (actual.n_key_words == 1) {                                                                             \
                const SkCellShape shape = {1, actual.n_sums, actual.stride};                                           \
                statement;                                                                                             \
            } else {                                                                                                   \
                const SkCellShape shape = actual;                                                                      \
                statement;                                                                                             \
            }                                                                                                          \
        }                                                                                                              \
    } while (0)

/* Adds all but the growing states. Both point at a cell's measures. */
SK_INLINE void sk_cell_add(SkCellShape shape, const SkMeasures *measures, uint64_t *into, const uint64_t *from) {
    for (size_t i = 0; i < shape.n_sums; i++)
        into[i] += from[i];
    if (shape.n_key_words + shape.n_sums < shape.stride)
        sk_measures_merge_compact(measures, into, from);
}

typedef struct {
    atomic_uint references;
    SkCellFormat format;
    uint64_t *next, *end; /* the free part of the last chunk */
    SkBuffer payloads;    /* of the last chunk */
    struct SkChunk *chunks;
    size_t n_chunks, capacity;
    bool has_repeats; /* of a key; whoever fills the list says so */

    /* Known once it is closed. */
    size_t n_cells, n_bytes;
    uint64_t first_key[SK_MAX_KEY_WORDS];
    uint64_t varying[SK_MAX_KEY_WORDS]; /* the bits in which any two keys differ */
} SkCellList;

SkCellList *sk_cell_list_new(const SkCellFormat *format);
SkCellList *sk_cell_list_ref(SkCellList *list);
void sk_cell_list_unref(SkCellList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkCellList, sk_cell_list_unref)

/* Call it when next == end; then write cells at @next, and advance it. Only for cells with no growing state. */
bool sk_cell_list_add_chunk(SkCellList *list, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Copies any cell. */
bool sk_cell_list_append(SkCellList *list, const uint64_t *cell, GError **error) G_GNUC_WARN_UNUSED_RESULT;
bool sk_cell_list_close(SkCellList *list, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Gives back the room that is left in an open list's last chunk. Only closing may follow. */
bool sk_cell_list_trim(SkCellList *list, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Moves the cells of closed @other, which has the same format, into closed @list. If they may share a key, the caller
 * sets @has_repeats. */
bool sk_cell_list_absorb(SkCellList *list, SkCellList *other, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Whether the growing states of all the cells, merged into one, would have more than @most_bytes. */
bool sk_cell_list_total_exceeds(const SkCellList *list, size_t most_bytes, bool *exceeds,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* One chunk's cells: in place, or read into @buffer. */
const uint64_t *sk_cell_list_read(const SkCellList *list, size_t chunk, SkBuffer *buffer, size_t *count,
                                  GError **error);
