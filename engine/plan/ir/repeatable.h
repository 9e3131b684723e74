#pragma once
/* Which bound plans may be run twice in one statement. All of a statement's scans see one snapshot. */
#include "engine/plan/ir/plan.h"

/* Whether none of the node's own expressions varies or calls Java. */
bool sk_plan_is_steady(const SkPlan *node);
/* Whether every run gives the same rows, however its work is shared out. A shared scan's rows count as fixed. */
bool sk_plan_is_repeatable(const SkPlan *plan);
/* Whether it is also about as cheap to run again as to store: one scan, with filters, projections and lateral views. */
bool sk_plan_is_plain_read(const SkPlan *plan);
