#pragma once
/* The columns of an ORC or Parquet file, in one shape for both. Legacy spellings of lists and maps are already undone.
 */
#include "engine/types/type.h"

/* What a decoder gives for a field, before convert.h makes the table's type of it. */
typedef enum {
    SK_STORED_PLAIN,    /* a vector of its type, though a DECIMAL, DATE or TIMESTAMP may be out of range */
    SK_STORED_UNSCALED, /* BIGINT digits, of a DECIMAL */
    SK_STORED_UNSIGNED, /* the bits of a 64-bit integer with no sign, as a BIGINT. Its type is DECIMAL(20,0) */
    SK_STORED_TICKS,    /* BIGINT ticks since 1970, of a TIMESTAMP */
    SK_STORED_TIME,     /* BIGINT ticks since midnight. Its type is BIGINT */
    SK_STORED_UUID,     /* BINARY, of 16 bytes. Its type is STRING */
    SK_STORED_NULL,     /* no values at all. Its type is VOID */
    SK_STORED_ARRAY,    /* these three have children and no type */
    SK_STORED_MAP,
    SK_STORED_STRUCT,
    SK_STORED_UNKNOWN, /* an error, if a statement uses it */
} SkStoredForm;

typedef struct SkStoredField {
    const char *name;
    SkStoredForm form;
    const SkType *type;
    /* The type that the file claims, where a decoder gives a wider one: TINYINT for an INT, or CHAR(3) for a STRING
     * with its padding. Otherwise the same. */
    const SkType *claimed;
    const char *unknown; /* what it is, if no type holds all its values: "a union" */
    int64_t tick_nanos;
    bool is_instant; /* of a TIMESTAMP: marked as a moment in UTC, and not as a clock's reading */
    unsigned id;     /* the format's own */
    struct SkStoredField *children;
    size_t n_children;
    const struct SkStoredField *alternative; /* another reading of it, for a table that does not suit this one */
} SkStoredField;

static inline void sk_stored_set_type(SkStoredField *field, SkStoredForm form, const SkType *type) {
    field->form = form;
    field->type = field->claimed = type;
}

static inline void sk_stored_set_unknown(SkStoredField *field, const char *what) {
    sk_stored_set_type(field, SK_STORED_UNKNOWN, NULL);
    field->unknown = what;
}

static inline bool sk_stored_is_nested(const SkStoredField *field) {
    return field->form >= SK_STORED_ARRAY && field->form <= SK_STORED_STRUCT;
}

/* The type of the vectors that a decoder gives for a primitive field. */
static inline const SkType *sk_stored_vector_type(const SkStoredField *field) {
    return field->form == SK_STORED_PLAIN ? field->type
                                          : sk_type(field->form == SK_STORED_UUID ? SK_BINARY : SK_BIGINT);
}
