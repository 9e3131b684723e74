#pragma once
/* The transform before a join's sink that collects a source's values, and passes its rows on as they are. */
#include "engine/exec/runtime/operator.h"
#include "engine/exec/runtime_filter/values.h"

SkOperator *sk_filter_collector_new(SkQuery *query, const SkFilterSource *source, SkFilterValues *values);
