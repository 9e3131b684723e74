#pragma once
/* Gives one dimension's values dense codes from 1; NULL is a value like any other, and code 0 means ALL.
 * Workers share the codes. Each looks in a cache of its own first, and takes its misses to the shared values, which are
 * sharded by hash with a lock for each shard. A dictionary vector is looked up once for each entry that is used. */
#include "engine/types/vector.h"

typedef struct SkDictionary SkDictionary;

SkDictionary *sk_dictionary_new(SkAccount *account, const SkType *type, unsigned n_workers);
void sk_dictionary_free(SkDictionary *dictionary);

bool sk_dictionary_encode(SkDictionary *dictionary, unsigned worker, const SkVector *values, size_t n_rows,
                          SkArena *scratch, uint32_t *codes, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* The highest code given so far. Safe on any thread. */
uint32_t sk_dictionary_size(const SkDictionary *dictionary);
/* Ends encoding. Gives a vector with an entry for each code, in which ALL is NULL.
 * It lasts as long as the dictionary. */
bool sk_dictionary_finish(SkDictionary *dictionary, SkVector *values, GError **error) G_GNUC_WARN_UNUSED_RESULT;
