#pragma once
/* Something that is true of every row that a scan's filter keeps, in terms that statistics can test. */
#include "engine/types/vector.h"

typedef enum { SK_BELOW = 1, SK_AT = 2, SK_ABOVE = 4 } SkOrdering;

/* Those of b to a, from those of a to b. */
static inline unsigned sk_relations_mirrored(unsigned relations) {
    return (relations & SK_AT) | (relations & SK_BELOW ? SK_ABOVE : 0) | (relations & SK_ABOVE ? SK_BELOW : 0);
}

typedef struct {
    enum { SK_ALL_OF, SK_ANY_OF, SK_IS_NULL, SK_IS_NOT_NULL, SK_COMPARES } kind;
    GPtrArray *operands; /* of the first two */

    /* The others are about a primitive: a column that is read, by its index in the table, or a field of structs in it.
     */
    unsigned column, depth, path[SK_MAX_TYPE_DEPTH];

    /* The value, cast to @type, stands in one of the @relations to one of the @constants. That cast keeps the order. */
    const SkType *type;
    unsigned relations;
    GPtrArray *constants; /* SkVector items with that type's layout and scale, in order: at least one, and none NULL */
} SkReadCondition;
