#pragma once
/* The span of a measured run: how long it would take with a core for every morsel and task.
 *
 * A phase then takes as long as all its serial work, and its longest chain of morsels or tasks. A pipeline's phases
 * follow one another, and pipelines wait for each other as schedule.h has it. */
#include "engine/exec/runtime/execution.h"
#include "engine/exec/runtime/schedule.h"

/* The SkSpanPart of each operator and cause on the critical path, the longest first. */
GArray *sk_critical_path(const SkSchedule *schedule);
