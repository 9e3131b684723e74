#pragma once
#include "engine/exec/runtime_filter/tester.h"

/* What a scan's row filter implies about its data columns, in @region; NULL if nothing. */
const SkReadCondition *sk_scan_condition(const SkPlan *scan, SkRegion *region);
/* What its run-time filters now imply. It borrows from @testers until one is refreshed. */
const SkReadCondition *sk_scan_runtime_condition(const SkPlan *scan, const SkTester *testers, SkRegion *region);
