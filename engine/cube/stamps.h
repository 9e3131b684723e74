#pragma once
/* Counts ids directly, for a cube that has few sets and few enough possible cells to make an array of them all.
 *
 * Ids come one at a time, so a cell need only remember the last id that it counted: its stamp. That takes one step for
 * each row and set, however many cells an id has. The counts end up as weights like any others. One for each worker. */
#include "engine/cube/weights.h"

typedef struct SkStamper SkStamper;

/* @sizes has each dimension's highest code. Borrows the others. */
SkStamper *sk_stamper_new(const SkCellFormat *format, const SkGroupingSets *sets, const uint32_t *sizes,
                          SkWeigher *weigher);
void sk_stamper_free(SkStamper *stamper);

/* Whether it can count @group, and whether that pays for @n_pairs among all the workers. */
bool sk_stamper_suits(const SkStamper *stamper, const SkDistinctGroup *group, size_t n_pairs);
/* Counts one id under a condition of a group that suits. @keys are its finest cells, and may repeat. A change of group
 * flushes. */
bool sk_stamp(SkStamper *stamper, const SkDistinctGroup *group, size_t condition, const uint64_t *keys, size_t count,
              GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Hands the counts so far to the weigher. */
bool sk_stamper_flush(SkStamper *stamper, GError **error) G_GNUC_WARN_UNUSED_RESULT;
