#pragma once
#include "engine/functions/scalar.h"

/* Whether an argument of @type may be passed to sk_scalar_evaluate() in any encoding, which spares flattening it. */
bool sk_scalar_reads_codes(const SkScalar *scalar, const SkType *type);
