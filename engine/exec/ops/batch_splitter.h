#pragma once
/* A batch's rows may share one large value, which costs nothing until a later step copies or reads it for each of them.
 * This transform passes such a batch on a few rows at a time. It is no step of the plan. */
#include "engine/exec/runtime/operator.h"

/* Whether the batches of @plan's own operator may need it. */
bool sk_needs_batch_splitter(const SkQuery *query, const SkPlan *plan);
SkOperator *sk_batch_splitter_new(SkQuery *query, const SkPlan *plan);
/* How many rows from @first on it would pass on together: at least one. The join splits its own batches, because it
 * mostly knows without looking that they are small. */
size_t sk_batch_count_fitting_rows(const SkQuery *query, const SkBatch *batch, size_t first);
