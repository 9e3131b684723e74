#pragma once
/* Finds the rows of a join's table by their keys. Rows are numbered from 1, so that 0 means none. The index leads to
 * one row for each key, and @next to the others. A row with a NULL in a key that is compared with = is left out.
 *
 * Integer keys whose ranges multiply to a small enough number are combined into one, the key's code. Then nothing has
 * to be compared, and unless the codes are very sparse nothing is hashed either, so keys that come in order are looked
 * up in order. No keys at all have the one code 0.
 *
 * It is built in steps. The tasks of a step share the arrays through atomic operations, and a step starts only when
 * the one before has ended. After the last, any number of threads may read it. */
#include "engine/exec/ops/join/build_rows.h"

typedef enum {
    SK_INDEX_ARRAY,  /* @firsts has an item for each code */
    SK_INDEX_BITMAP, /* @firsts has an item for each bit that is set in @present, found by counting bits */
    SK_INDEX_HASH,   /* @slots, with linear probing; @present is a Bloom filter, a sixteenth of their size */
} SkKeyIndexKind;

typedef enum { SK_INDEX_ZERO, SK_INDEX_MARK, SK_INDEX_RANK, SK_INDEX_LINK, SK_INDEX_DONE } SkKeyIndexStep;

/* The most that a large index takes for each row. */
#define SK_KEY_INDEX_ROW_BYTES 38

typedef struct {
    const SkJoinLayout *layout;
    const SkVector *keys;
    const SkColumnSummary *summaries;
    size_t n_rows;
    SkKeyIndexKind kind;
    uint32_t n_codes; /* of an array or a bitmap; also the code of any key that cannot be there */
    bool tags_are_codes;
    unsigned row_bits;

    uint64_t *present;
    uint32_t *ranks;  /* for each word of @present, where its items start in @firsts */
    uint32_t *firsts; /* this and the next are NULL where it only matters whether a key is there */
    uint32_t *next;
    uint64_t *slots; /* 0, or a row in @row_bits with a tag above it: the code, or else part of a hash */
    size_t n_words, n_firsts, n_slots;
    atomic_uint n_ranked;
    atomic_bool has_duplicates;
} SkKeyIndex;

/* Borrows @keys, which have an entry 0 before those of @rows, and need their values only after the first step. */
bool sk_key_index_init(SkKeyIndex *index, const SkBuildRows *rows, const SkVector *keys,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Also for one that is all zeros. */
void sk_key_index_clear(SkKeyIndex *index);
SkKeyIndexStep sk_key_index_step_after(const SkKeyIndex *index, SkKeyIndexStep step);
void sk_key_index_run_task(SkKeyIndex *index, SkKeyIndexStep step, size_t task, size_t n_tasks);

/* Lists in @found, ascending, those of a batch of @keys that are there, and gives their number. @firsts gets a row for
 * each, unless it only matters whether a key is there. @expects_misses affects only the speed. */
size_t sk_key_index_find(const SkKeyIndex *index, const SkVector *keys, size_t n_rows, bool expects_misses,
                         uint32_t *found, uint32_t *firsts);
