#pragma once
/* What operators may exploit in counts, sums and averages. */
#include "engine/functions/aggregate.h"

/* Whether, given the same rows, either can be finished from the other's state: a sum and an average. */
bool sk_aggregates_share_state(const SkAggregate *a, const SkAggregate *b);

/* Undoes the merging of @part into @total, exactly. */
typedef void (*SkSubtractState)(void *total, const void *part);
/* NULL for an aggregate that has none, such as a sum of doubles. */
SkSubtractState sk_aggregate_subtraction(const SkAggregate *aggregate);
