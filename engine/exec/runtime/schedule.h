#pragma once
/* Which of a statement's pipelines has work for a free worker. Knows nothing of threads: one caller at a time.
 *
 * 1. Pipelines are added in an order in which they could run one after another, so each waits only for earlier ones.
 * 2. A pipeline starts when its prerequisites are done: the inputs of its transforms, all earlier pipelines of its
 *    source, and the inputs of the sinks that its operators wait for.
 * 3. It also waits until the one before it with the same sink has dealt its last morsel, and it is not done before that
 *    one is. So a sink sees one long source, and an operator is idle once its last pipeline is done.
 * 4. The earliest pipeline with work comes first. A later one thus gets only the workers that the earlier ones have no
 *    morsel or task for, and it starts early only while memory is plentiful.
 * 5. The earliest that is not done waits for nothing. It has a worker, or is the next to be given one. */
#include "engine/exec/runtime/pipeline.h"

typedef struct {
    GPtrArray *pipelines;
    size_t n_done; /* the first so many are all done */
    bool allows_overlap, has_overlapped;
    SkPipeline *barrier; /* the last that all later ones wait for */
} SkSchedule;

void sk_schedule_init(SkSchedule *schedule);
void sk_schedule_clear(SkSchedule *schedule);

SkPipeline *sk_schedule_add(SkSchedule *schedule, SkOperator *const *operators, size_t n_operators);
/* After the last is added. */
void sk_schedule_seal(SkSchedule *schedule);

/* A pipeline that is OPEN, or CLOSED and to be advanced; or NULL. Starts one if need be. */
SkPipeline *sk_schedule_next(SkSchedule *schedule, bool has_spare_memory);
bool sk_schedule_is_done(SkSchedule *schedule);

/* False when the rows that @op gives could only reach a sink that has enough. On any thread. */
bool sk_schedule_needs(const SkSchedule *schedule, const SkOperator *op);
