/* A Parquet schema is a tree of groups whose members are required, optional or repeated, listed parents first. Arrays
 * and maps are conventions on top of that, and writers have followed several. */
#include "engine/format/parquet/read/schema.h"

#include "engine/types/datetime.h"

#define NONE (-1)
/* An element gives at most an array and a value; and a list or map, which has two, one more reading. */
#define FIELDS_PER_ELEMENT 2

enum {
    ELEMENT_TYPE = 1,
    ELEMENT_WIDTH,
    ELEMENT_REPETITION,
    ELEMENT_NAME,
    ELEMENT_CHILDREN,
    ELEMENT_ANNOTATION,
    ELEMENT_SCALE,
    ELEMENT_PRECISION,
    ELEMENT_LOGICAL_TYPE = 10,
    N_ELEMENT_FIELDS
};

enum {
    LOGICAL_STRING = 1,
    LOGICAL_MAP,
    LOGICAL_LIST,
    LOGICAL_ENUM,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTEGER = 10,
    LOGICAL_NULL,
    LOGICAL_JSON,
    LOGICAL_UUID = 14,
    LOGICAL_HALF_FLOAT,
};

/* A logical type, or the older annotation in its terms. */
typedef struct {
    int kind;
    int64_t precision, scale; /* the first is also an integer's bits */
    int64_t tick_nanos;
    bool is_signed, is_instant;
} Logical;

typedef struct {
    const char *name;
    int64_t physical, width, repetition;
    Logical logical;
    bool is_group;
    size_t n_children, first_column;
    size_t next; /* the element after its last descendant */
} Element;

typedef struct {
    SkParquetFooter *footer;
    Element *elements;
    size_t n_fields, most_fields;
    GError **error;
} Builder;

/* The levels above a field, and how deeply its type lies. */
typedef struct {
    unsigned repetition, slot, definition, depth;
} Levels;

static Logical annotated_type(const SkThriftValue *fields) {
    int64_t annotation = sk_thrift_integer(fields[ELEMENT_ANNOTATION], NONE);
    switch (annotation) {
    case SK_PARQUET_UTF8:
    case SK_PARQUET_ENUM:
    case SK_PARQUET_JSON:
        return (Logical){LOGICAL_STRING};
    case SK_PARQUET_MAP:
    case SK_PARQUET_MAP_KEY_VALUE:
        return (Logical){LOGICAL_MAP};
    case SK_PARQUET_LIST:
        return (Logical){LOGICAL_LIST};
    case SK_PARQUET_DECIMAL:
        return (Logical){LOGICAL_DECIMAL, sk_thrift_integer(fields[ELEMENT_PRECISION], 0),
                         sk_thrift_integer(fields[ELEMENT_SCALE], 0)};
    case SK_PARQUET_DATE:
        return (Logical){LOGICAL_DATE};
    case SK_PARQUET_TIME_MILLIS:
    case SK_PARQUET_TIME_MICROS:
        return (Logical){LOGICAL_TIME, .tick_nanos = annotation == SK_PARQUET_TIME_MILLIS ? 1000000 : 1000};
    case SK_PARQUET_TIMESTAMP_MILLIS:
    case SK_PARQUET_TIMESTAMP_MICROS:
        return (Logical){LOGICAL_TIMESTAMP, .tick_nanos = annotation == SK_PARQUET_TIMESTAMP_MILLIS ? 1000000 : 1000,
                         .is_instant = true};
    default:
        if (annotation < SK_PARQUET_UINT_8 || annotation > SK_PARQUET_INT_64)
            return (Logical){0};
        return (Logical){LOGICAL_INTEGER, 8 << (annotation - SK_PARQUET_UINT_8) % 4,
                         .is_signed = annotation >= SK_PARQUET_INT_8};
    }
}

static Logical logical_type(const SkThriftValue *fields) {
    static const int64_t tick_nanos[] = {0, 1000000, 1000, 1};
    SkThriftValue member, details[3];
    Logical logical = {sk_thrift_union(fields[ELEMENT_LOGICAL_TYPE], &member)};
    sk_thrift_fields(member, details, G_N_ELEMENTS(details));
    int64_t first = sk_thrift_integer(details[1], 0), second = sk_thrift_integer(details[2], 0);
    size_t unit = (size_t)sk_thrift_union(details[2], &member);
    switch (logical.kind) {
    case 0:
        return annotated_type(fields);
    case LOGICAL_ENUM:
    case LOGICAL_JSON:
        return (Logical){LOGICAL_STRING};
    case LOGICAL_DECIMAL:
        return (Logical){LOGICAL_DECIMAL, second, first};
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP:
        return (Logical){logical.kind, .tick_nanos = unit < G_N_ELEMENTS(tick_nanos) ? tick_nanos[unit] : 0,
                         .is_instant = first != 0};
    case LOGICAL_INTEGER:
        return (Logical){LOGICAL_INTEGER, first, .is_signed = second != 0};
    default:
        return logical;
    }
}

static bool fail_schema(GError **error) { return sk_fail_damaged(error, "its schema is damaged"); }

static bool read_elements(Builder *builder, SkThriftValue list, size_t *count, bool *has_repeats) {
    SkParquetFooter *footer = builder->footer;
    SkThrift items;
    SkThriftType type;
    if ((*count = sk_thrift_items(list, &items, &type)) == 0 || type != SK_THRIFT_STRUCT)
        return fail_schema(builder->error);
    if ((builder->elements = sk_arena_alloc(footer->base.arena, *count, sizeof(Element), builder->error)) == NULL)
        return false;
    *has_repeats = false;
    for (size_t i = 0; i < *count; i++) {
        SkThriftValue fields[N_ELEMENT_FIELDS];
        sk_thrift_struct(&items, fields, N_ELEMENT_FIELDS);
        Element *element = &builder->elements[i];
        *element = (Element){sk_footer_copy_text(&footer->base, fields[ELEMENT_NAME].bytes, builder->error),
                             sk_thrift_integer(fields[ELEMENT_TYPE], NONE),
                             sk_thrift_integer(fields[ELEMENT_WIDTH], 0),
                             sk_thrift_integer(fields[ELEMENT_REPETITION], SK_PARQUET_REQUIRED),
                             logical_type(fields),
                             .n_children = (size_t)sk_thrift_integer(fields[ELEMENT_CHILDREN], 0),
                             .first_column = footer->n_columns};
        if (element->name == NULL)
            return false;
        if (element->repetition < SK_PARQUET_REQUIRED || element->repetition > SK_PARQUET_REPEATED)
            return fail_schema(builder->error);
        element->is_group = i == 0 || element->n_children > 0 || element->physical == NONE;
        footer->n_columns += !element->is_group;
        *has_repeats |= i > 0 && element->repetition == SK_PARQUET_REPEATED;
    }
    return true;
}

/* From the last, so that no depth needs recursion. */
static bool link_elements(Element *elements, size_t count, GError **error) {
    size_t n_links = 0;
    for (size_t i = count; i-- > 0;) {
        size_t next = i + 1;
        for (size_t left = elements[i].n_children; left > 0; left--) {
            if (next == count || ++n_links >= count)
                return fail_schema(error);
            next = elements[next].next;
        }
        elements[i].next = next;
    }
    return elements->next == count || fail_schema(error);
}

static void describe_decimal(Logical logical, SkParquetField *field, SkStoredField *out) {
    bool is_integer = field->physical == SK_PARQUET_INT32 || field->physical == SK_PARQUET_INT64;
    bool is_short = is_integer || (field->physical == SK_PARQUET_FIXED_BYTES && field->width <= sizeof(int64_t));
    if (logical.precision < 1 || logical.scale < 0 ||
        logical.scale > MIN(logical.precision, SK_MAX_DECIMAL_PRECISION)) {
        sk_stored_set_unknown(out, "a decimal whose scale or precision is out of range");
        return;
    }
    sk_stored_set_type(out, is_short ? SK_STORED_UNSCALED : SK_STORED_PLAIN,
                       sk_type_decimal(MIN(logical.precision, SK_MAX_DECIMAL_PRECISION), logical.scale));
    if (logical.precision > SK_MAX_DECIMAL_PRECISION)
        out->unknown = "a decimal of more than 38 digits";
    if (!is_integer)
        field->widening = is_short ? SK_WIDEN_SHORT_DECIMAL : SK_WIDEN_DECIMAL;
}

static void describe_integer(Logical logical, SkParquetField *field, SkStoredField *out) {
    bool is_long = field->physical == SK_PARQUET_INT64;
    field->width = is_long ? sizeof(int64_t) : sizeof(int32_t);
    field->widening = is_long ? SK_WIDEN_WORD : SK_WIDEN_INT32;
    field->is_signed = logical.kind != LOGICAL_INTEGER || logical.is_signed;
    out->tick_nanos = logical.tick_nanos;
    out->is_instant = logical.is_instant;
    sk_stored_set_type(out, SK_STORED_PLAIN, sk_type(is_long ? SK_BIGINT : SK_INT));
    if (logical.kind == LOGICAL_DECIMAL) {
        describe_decimal(logical, field, out);
    } else if (logical.kind == LOGICAL_DATE && !is_long) {
        sk_stored_set_type(out, SK_STORED_PLAIN, sk_type(SK_DATE));
    } else if (logical.kind == LOGICAL_TIME && logical.tick_nanos > 0) {
        sk_stored_set_type(out, SK_STORED_TIME, sk_type(SK_BIGINT));
    } else if (logical.kind == LOGICAL_TIMESTAMP && logical.tick_nanos > 0 && is_long) {
        sk_stored_set_type(out, SK_STORED_TICKS, sk_type(SK_TIMESTAMP));
    } else if (!field->is_signed && is_long) {
        sk_stored_set_type(out, SK_STORED_UNSIGNED, sk_type_decimal(20, 0));
    } else if (!field->is_signed) {
        field->widening = SK_WIDEN_UINT32;
        sk_stored_set_type(out, SK_STORED_PLAIN, sk_type(SK_BIGINT));
        out->claimed = sk_type(logical.precision == 8 ? SK_SMALLINT : logical.precision == 16 ? SK_INT : SK_BIGINT);
    } else if (logical.kind == LOGICAL_INTEGER && !is_long && logical.precision < 32) {
        out->claimed = sk_type(logical.precision == 8 ? SK_TINYINT : SK_SMALLINT);
    }
}

static void describe_bytes(const Element *element, SkParquetField *field, SkStoredField *out) {
    Logical logical = element->logical;
    field->width = field->physical == SK_PARQUET_FIXED_BYTES ? element->width : 0;
    field->widening = SK_WIDEN_STRING;
    if (field->physical == SK_PARQUET_FIXED_BYTES && (element->width < 1 || element->width > SK_MAX_STRING_BYTES)) {
        sk_stored_set_unknown(out, "values of an impossible length");
    } else if (logical.kind == LOGICAL_DECIMAL) {
        describe_decimal(logical, field, out);
    } else if (logical.kind == LOGICAL_UUID && field->width == 16) {
        sk_stored_set_type(out, SK_STORED_UUID, sk_type(SK_STRING));
    } else if (logical.kind == LOGICAL_HALF_FLOAT && field->width == 2) {
        field->widening = SK_WIDEN_HALF_FLOAT;
        sk_stored_set_type(out, SK_STORED_PLAIN, sk_type(SK_FLOAT));
    } else {
        sk_stored_set_type(out, SK_STORED_PLAIN, sk_type(logical.kind == LOGICAL_STRING ? SK_STRING : SK_BINARY));
    }
}

static void describe_primitive(const Element *element, SkParquetField *field, SkStoredField *out) {
    static const struct {
        SkKind kind;
        size_t width;
        SkWidening widening;
    } simple[] = {[SK_PARQUET_BOOLEAN] = {SK_BOOLEAN, 0, SK_WIDEN_BOOLEAN},
                  [SK_PARQUET_INT96] = {SK_TIMESTAMP, 12, SK_WIDEN_INT96},
                  [SK_PARQUET_FLOAT] = {SK_FLOAT, sizeof(float), SK_WIDEN_FLOAT},
                  [SK_PARQUET_DOUBLE] = {SK_DOUBLE, sizeof(double), SK_WIDEN_WORD}};
    if (element->physical < SK_PARQUET_BOOLEAN || element->physical > SK_PARQUET_FIXED_BYTES) {
        sk_stored_set_unknown(out, "a type that Skep does not know");
        return;
    }
    field->physical = (SkParquetType)element->physical;
    if (field->physical == SK_PARQUET_INT32 || field->physical == SK_PARQUET_INT64) {
        describe_integer(element->logical, field, out);
    } else if (field->physical >= SK_PARQUET_BYTES) {
        describe_bytes(element, field, out);
    } else {
        field->width = simple[field->physical].width;
        field->widening = simple[field->physical].widening;
        field->is_signed = field->physical != SK_PARQUET_INT96;
        sk_stored_set_type(out, SK_STORED_PLAIN, sk_type(simple[field->physical].kind));
    }
    if (element->logical.kind == LOGICAL_NULL)
        sk_stored_set_type(out, SK_STORED_NULL, sk_type(SK_VOID));
}

/* Gives @out an id and its levels, and room for its children. */
static bool begin_field(Builder *builder, const Element *element, Levels levels, SkStoredForm form, size_t n_children,
                        SkStoredField *out) {
    SkParquetFooter *footer = builder->footer;
    if (builder->n_fields == builder->most_fields)
        return fail_schema(builder->error);
    *out = (SkStoredField){element->name, form, .id = builder->n_fields++, .n_children = n_children};
    footer->fields[out->id] =
        (SkParquetField){levels.repetition, levels.slot, levels.definition, element->first_column};
    return (out->children = sk_arena_alloc0(footer->base.arena, n_children, sizeof *out, builder->error)) != NULL;
}

static Levels within_repeat(Levels levels) {
    return (Levels){levels.repetition + 1, levels.definition + 1, levels.definition + 1, levels.depth + 1};
}

static bool build_member(Builder *builder, const Element *element, Levels levels, SkStoredField *out);
static bool build_value(Builder *builder, const Element *element, Levels levels, SkStoredField *out);

static bool build_members(Builder *builder, const Element *group, Levels levels, SkStoredField *out) {
    const Element *member = group + 1;
    for (size_t i = 0; i < group->n_children; i++, member = &builder->elements[member->next])
        if (!build_member(builder, member, levels, &out[i]))
            return false;
    return true;
}

static bool build_struct(Builder *builder, const Element *group, Levels levels, SkStoredField *out) {
    if (!begin_field(builder, group, levels, SK_STORED_STRUCT, group->n_children, out))
        return false;
    levels.depth++;
    return build_members(builder, group, levels, out->children);
}

/* Gives @out another reading, and returns that. */
static SkStoredField *add_alternative(Builder *builder, const Element *element, Levels levels, SkStoredForm form,
                                      size_t n_children, SkStoredField *out) {
    SkStoredField *other = sk_arena_alloc(builder->footer->base.arena, 1, sizeof *other, builder->error);
    out->alternative = other;
    return other != NULL && begin_field(builder, element, levels, form, n_children, other) ? other : NULL;
}

/* Old writers repeat the element itself, and others a group around it. */
static bool is_itself_the_element(const Element *list, const Element *repeated) {
    size_t length = strlen(list->name);
    return repeated->n_children != 1 || repeated[1].repetition == SK_PARQUET_REPEATED ||
           g_str_equal(repeated->name, "array") ||
           (strncmp(repeated->name, list->name, length) == 0 && g_str_equal(repeated->name + length, "_tuple"));
}

static bool build_list(Builder *builder, const Element *list, Levels levels, SkStoredField *out) {
    const Element *repeated = list + 1;
    Levels inner = within_repeat(levels);
    if (!begin_field(builder, list, levels, SK_STORED_ARRAY, 1, out))
        return false;
    if (is_itself_the_element(list, repeated))
        return build_value(builder, repeated, inner, out->children);
    if (!build_member(builder, repeated + 1, inner, out->children))
        return false;
    /* Under an unusual name, the group may yet have been meant as a struct of one field. */
    if (g_str_equal(repeated->name, "list") || g_str_equal(repeated->name, "bag"))
        return true;
    SkStoredField *as_struct = add_alternative(builder, repeated, inner, SK_STORED_STRUCT, 1, out->children);
    if (as_struct != NULL)
        as_struct->children = out->children;
    return as_struct != NULL;
}

/* One that has only keys is an array of them, or a map to NULLs. */
static bool build_map(Builder *builder, const Element *map, Levels levels, SkStoredField *out) {
    const Element *pair = map + 1;
    bool has_values = pair->n_children == 2;
    if (!begin_field(builder, map, levels, has_values ? SK_STORED_MAP : SK_STORED_ARRAY, pair->n_children, out) ||
        !build_members(builder, pair, within_repeat(levels), out->children))
        return false;
    if (has_values)
        return true;
    SkStoredField *as_map = add_alternative(builder, map, levels, SK_STORED_MAP, 2, out);
    if (as_map == NULL)
        return false;
    as_map->children[0] = out->children[0];
    sk_stored_set_type(&as_map->children[1], SK_STORED_NULL, sk_type(SK_VOID));
    return true;
}

/* @levels count the element's own repetition. */
static bool build_value(Builder *builder, const Element *element, Levels levels, SkStoredField *out) {
    bool is_too_deep = levels.depth + element->is_group > SK_MAX_TYPE_DEPTH;
    if (!element->is_group || is_too_deep) {
        if (!begin_field(builder, element, levels, SK_STORED_UNKNOWN, 0, out))
            return false;
        if (is_too_deep)
            sk_stored_set_unknown(out, "a type that is nested more than " G_STRINGIFY(SK_MAX_TYPE_DEPTH) " deep");
        else
            describe_primitive(element, &builder->footer->fields[out->id], out);
        return true;
    }
    bool repeats_one = element->n_children == 1 && element[1].repetition == SK_PARQUET_REPEATED;
    if (repeats_one && element->logical.kind == LOGICAL_MAP && element[1].n_children >= 1 && element[1].n_children <= 2)
        return build_map(builder, element, levels, out);
    if (repeats_one && element->logical.kind == LOGICAL_LIST)
        return build_list(builder, element, levels, out);
    return build_struct(builder, element, levels, out);
}

/* A repeated member outside any list or map is an array that is never NULL. */
static bool build_member(Builder *builder, const Element *element, Levels levels, SkStoredField *out) {
    if (element->repetition == SK_PARQUET_REPEATED)
        return begin_field(builder, element, levels, SK_STORED_ARRAY, 1, out) &&
               build_value(builder, element, within_repeat(levels), out->children);
    levels.definition += element->repetition == SK_PARQUET_OPTIONAL;
    return build_value(builder, element, levels, out);
}

bool sk_parquet_read_schema(SkParquetFooter *footer, SkThriftValue list, bool *has_repeats, GError **error) {
    Builder builder = {footer, .error = error};
    size_t count;
    if (!read_elements(&builder, list, &count, has_repeats) || !link_elements(builder.elements, count, error))
        return false;
    builder.most_fields = FIELDS_PER_ELEMENT * count;
    SkStoredField *root = &footer->base.root;
    return (footer->fields = sk_arena_alloc(footer->base.arena, builder.most_fields, sizeof(SkParquetField), error)) !=
               NULL &&
           begin_field(&builder, builder.elements, (Levels){0}, SK_STORED_STRUCT, builder.elements->n_children, root) &&
           build_members(&builder, builder.elements, (Levels){0}, root->children);
}
