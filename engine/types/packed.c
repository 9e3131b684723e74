/* A packed value starts with a tag byte, which is 0 for NULL and then all there is. Otherwise:
 *   fixed width  1, the value
 *   string       its length + 1, or SK_PACK_LONG_STRING and a 32-bit length; the bytes
 *   list         1, a 32-bit length, each element's children in turn
 *   struct       1, each field */
#include "engine/types/packed.h"

#include "engine/types/compare.h"

static inline size_t string_size(const SkString *string) {
    return (size_t)string->length + (string->length + 1 < SK_PACK_LONG_STRING ? 1 : 1 + sizeof(uint32_t));
}

static size_t measure_entry(const SkVector *vector, size_t entry) {
    const SkType *type = vector->type;
    if (sk_entry_is_null(vector, entry))
        return 1;
    if (type->layout == SK_LAYOUT_STRING)
        return string_size(&vector->strings[entry]);
    if (!sk_type_is_nested(type))
        return 1 + type->width;
    size_t size = type->layout == SK_LAYOUT_LIST ? 1 + sizeof(uint32_t) : 1;
    SkRange range = sk_entry_children(vector, entry);
    for (size_t element = 0; element < range.length; element++)
        for (size_t i = 0; i < type->n_children; i++)
            size += measure_entry(&vector->children[i], range.offset + element);
    return size;
}

void sk_pack_measure(const SkVector *columns, size_t n_columns, size_t n_rows, size_t *restrict sizes) {
    for (const SkVector *column = columns; column < columns + n_columns; column++) {
        SkLayout layout = column->type->layout;
        size_t width = column->type->width;
        bool is_nested = sk_type_is_nested(column->type);
        SkVector vector = *column;
        vector.validity = sk_vector_may_have_nulls(column) ? column->validity : NULL;
        for (size_t row = 0; row < n_rows; row++) {
            size_t entry = sk_vector_entry(&vector, row);
            if (sk_entry_is_null(&vector, entry))
                sizes[row]++;
            else if (layout == SK_LAYOUT_STRING)
                sizes[row] += string_size(&vector.strings[entry]);
            else
                sizes[row] += is_nested ? measure_entry(column, entry) : 1 + width;
        }
    }
}

/* Two overlapping moves, where a call to memcpy() would cost more than the bytes. */
static inline void copy_short(char *to, const char *from, size_t length) {
    if (length >= 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length > 0) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
}

static inline char *write_string(const SkString *string, char *to) {
    uint32_t length = string->length;
    *to++ = (char)MIN(length + 1, SK_PACK_LONG_STRING);
    if (length <= SK_STRING_INLINE) {
        copy_short(to, string->bytes, length);
        return to + length;
    }
    if (length + 1 >= SK_PACK_LONG_STRING)
        to = mempcpy(to, &length, sizeof length);
    return mempcpy(to, string->pointer, length);
}

static char *write_entry(const SkVector *vector, size_t entry, SkPacking packing, char *to);

static char *write_children(const SkVector *vector, size_t entry, SkPacking packing, char *to) {
    SkRange range = sk_entry_children(vector, entry);
    if (vector->type->layout == SK_LAYOUT_LIST)
        to = mempcpy(to, &range.length, sizeof range.length);
    for (size_t element = 0; element < range.length; element++)
        for (size_t i = 0; i < vector->type->n_children; i++)
            to = write_entry(&vector->children[i], range.offset + element, packing, to);
    return to;
}

SK_INLINE char *write_value(SkLayout layout, const SkVector *vector, size_t entry, SkPacking packing, char *to) {
    if (sk_entry_is_null(vector, entry)) {
        *to = 0;
        return to + 1;
    }
    if (layout == SK_LAYOUT_STRING)
        return write_string(&vector->strings[entry], to);
    *to++ = 1;
    switch (layout) {
    case SK_LAYOUT_BOOL:
        return mempcpy(to, &vector->bools[entry], sizeof(bool));
    case SK_LAYOUT_I64:
        return mempcpy(to, &vector->i64[entry], sizeof(int64_t));
    case SK_LAYOUT_F64: {
        double value = packing == SK_PACK_KEY ? sk_double_canonical(vector->f64[entry]) : vector->f64[entry];
        return mempcpy(to, &value, sizeof value);
    }
    case SK_LAYOUT_I128:
        return mempcpy(to, &vector->i128[entry], sizeof(SkInt128));
    default:
        return write_children(vector, entry, packing, to);
    }
}

static char *write_entry(const SkVector *vector, size_t entry, SkPacking packing, char *to) {
    return write_value(vector->type->layout, vector, entry, packing, to);
}

SK_INLINE void write_column(SkLayout layout, SkVector column, size_t n_rows, SkPacking packing, char **cursors) {
    if (!sk_vector_may_have_nulls(&column))
        column.validity = NULL;
    for (size_t row = 0; row < n_rows; row++)
        cursors[row] = write_value(layout, &column, sk_vector_entry(&column, row), packing, cursors[row]);
}

void sk_pack_write(const SkVector *columns, size_t n_columns, size_t n_rows, SkPacking packing, char **cursors) {
    for (size_t i = 0; i < n_columns; i++) {
        SkLayout layout = columns[i].type->layout;
        if (layout == SK_LAYOUT_I64)
            write_column(SK_LAYOUT_I64, columns[i], n_rows, packing, cursors);
        else if (layout == SK_LAYOUT_STRING)
            write_column(SK_LAYOUT_STRING, columns[i], n_rows, packing, cursors);
        else
            write_column(layout, columns[i], n_rows, packing, cursors);
    }
}

size_t sk_pack_fixed_size(const SkVector *columns, size_t n_columns) {
    size_t size = 0;
    for (size_t i = 0; i < n_columns; i++) {
        if (columns[i].type->layout == SK_LAYOUT_STRING || sk_type_is_nested(columns[i].type))
            return 0;
        size += 1 + columns[i].type->width;
    }
    return size;
}

/* With no @lengths, no row has had a NULL and @to is this column's place in the first row. A NULL's slot is copied too,
 * to be overwritten or ignored. */
SK_INLINE void write_fixed(size_t width, SkVector column, size_t n_rows, size_t stride, char *restrict to,
                           size_t *restrict lengths) {
    bool is_double = width == sizeof(double) && column.type->layout == SK_LAYOUT_F64;
    for (size_t row = 0; row < n_rows; row++, to += stride) {
        size_t entry = sk_vector_entry(&column, row);
        bool is_present = lengths == NULL || !sk_entry_is_null(&column, entry);
        char *tag = lengths != NULL ? to + lengths[row] : to;
        *tag = (char)is_present;
        if (is_double)
            memcpy(tag + 1, &(double){sk_double_canonical(column.f64[entry])}, sizeof(double));
        else
            memcpy(tag + 1, (const char *)column.data + entry * width, width);
        if (lengths != NULL)
            lengths[row] += 1 + (is_present ? width : 0);
    }
}

SK_INLINE void write_any_fixed(const SkVector *column, size_t n_rows, size_t stride, char *to, size_t *lengths) {
    if (column->type->width == sizeof(int64_t))
        write_fixed(sizeof(int64_t), *column, n_rows, stride, to, lengths);
    else if (column->type->width == sizeof(SkInt128))
        write_fixed(sizeof(SkInt128), *column, n_rows, stride, to, lengths);
    else
        write_fixed(sizeof(bool), *column, n_rows, stride, to, lengths);
}

void sk_pack_fixed_keys(const SkVector *columns, size_t n_columns, size_t n_rows, char *to, size_t *lengths) {
    size_t stride = sk_pack_fixed_size(columns, n_columns), offset = 0, i = 0;
    for (; i < n_columns && !sk_vector_may_have_nulls(&columns[i]); offset += 1 + columns[i++].type->width)
        write_any_fixed(&columns[i], n_rows, stride, to + offset, NULL);
    for (size_t row = 0; row < n_rows; row++)
        lengths[row] = offset;
    for (; i < n_columns; i++)
        write_any_fixed(&columns[i], n_rows, stride, to, lengths);
}

static inline uint32_t read_length(const char **cursor) {
    uint32_t length;
    memcpy(&length, *cursor, sizeof length);
    *cursor += sizeof length;
    return length;
}

static inline uint32_t read_string_length(uint8_t tag, const char **cursor) {
    return tag == SK_PACK_LONG_STRING ? read_length(cursor) : tag - 1U;
}

const char *sk_pack_skip(const SkType *type, const char *cursor) {
    uint8_t tag = (uint8_t)*cursor++;
    if (tag == 0)
        return cursor;
    if (type->layout == SK_LAYOUT_STRING) {
        uint32_t length = read_string_length(tag, &cursor);
        return cursor + length;
    }
    if (!sk_type_is_nested(type))
        return cursor + type->width;
    size_t n_elements = type->layout == SK_LAYOUT_LIST ? read_length(&cursor) : 1;
    for (size_t element = 0; element < n_elements; element++)
        for (size_t i = 0; i < type->n_children; i++)
            cursor = sk_pack_skip(type->children[i], cursor);
    return cursor;
}

SK_INLINE void read_fixed(size_t width, const char **cursors, size_t n_rows, SkVector *out) {
    for (size_t row = 0; row < n_rows; row++) {
        const char *cursor = cursors[row];
        if (*cursor++ == 0) {
            sk_entry_clear(out, row);
        } else {
            memcpy((char *)out->data + row * width, cursor, width);
            cursor += width;
        }
        cursors[row] = cursor;
    }
}

static void read_strings(const char **cursors, size_t n_rows, SkVector *out) {
    SkString *strings = out->strings;
    for (size_t row = 0; row < n_rows; row++) {
        const char *cursor = cursors[row];
        uint8_t tag = (uint8_t)*cursor++;
        if (tag == 0) {
            sk_entry_clear(out, row);
        } else {
            uint32_t length = read_string_length(tag, &cursor);
            strings[row] = sk_string_from_slack(cursor, length);
            cursor += length;
        }
        cursors[row] = cursor;
    }
}

/* Finds where each element starts, and then reads each child as a column of its own. */
static bool read_nested(const char **cursors, size_t n_rows, SkArena *arena, SkVector *out, GError **error) {
    static const char null_value[] = {0};
    const SkType *type = out->type;
    bool is_list = type->layout == SK_LAYOUT_LIST;
    size_t n_elements = 0;
    for (size_t row = 0; row < n_rows; row++) {
        bool is_null = *cursors[row]++ == 0;
        if (is_null)
            sk_entry_set_null(out, row);
        if (is_list)
            out->ranges[row] = (SkRange){(uint32_t)n_elements, is_null ? 0 : read_length(&cursors[row])};
        n_elements += is_list ? out->ranges[row].length : 1;
    }
    sk_autofree const char **starts = sk_alloc(arena->account, n_elements, type->n_children * sizeof(char *), error);
    if (starts == NULL)
        return false;
    for (size_t row = 0; row < n_rows; row++) {
        SkRange range = sk_entry_children(out, row);
        for (size_t element = range.offset; element < (size_t)range.offset + range.length; element++) {
            for (size_t i = 0; i < type->n_children; i++) {
                starts[i * n_elements + element] = sk_entry_is_null(out, row) ? null_value : cursors[row];
                if (!sk_entry_is_null(out, row))
                    cursors[row] = sk_pack_skip(type->children[i], cursors[row]);
            }
        }
    }
    for (size_t i = 0; i < type->n_children; i++)
        if (!sk_pack_read(type->children[i], starts + i * n_elements, n_elements, arena, &out->children[i], error))
            return false;
    return true;
}

bool sk_pack_read(const SkType *type, const char **cursors, size_t n_rows, SkArena *arena, SkVector *out,
                  GError **error) {
    if (!sk_vector_init(out, type, n_rows, arena, error))
        return false;
    if (sk_type_is_nested(type))
        return read_nested(cursors, n_rows, arena, out, error);
    if (type->layout == SK_LAYOUT_STRING)
        read_strings(cursors, n_rows, out);
    else if (type->width == sizeof(int64_t))
        read_fixed(sizeof(int64_t), cursors, n_rows, out);
    else if (type->width == sizeof(SkInt128))
        read_fixed(sizeof(SkInt128), cursors, n_rows, out);
    else
        read_fixed(sizeof(bool), cursors, n_rows, out);
    return true;
}

/* A serialized batch is its row count, each row's size, and the packed rows. */
bool sk_batch_serialize(const SkBatch *batch, SkBuffer *out, GError **error) {
    size_t sizes[SK_BATCH_ROWS], total = 0;
    char *cursors[SK_BATCH_ROWS];
    uint32_t n_rows = (uint32_t)batch->n_rows;
    memset(sizes, 0, n_rows * sizeof *sizes);
    sk_pack_measure(batch->columns, batch->n_columns, n_rows, sizes);
    for (size_t row = 0; row < n_rows; row++) {
        if (sizes[row] > UINT32_MAX)
            return sk_fail(error, SK_ERROR_RESOURCE, "A row is larger than 4 GiB");
        total += sizes[row];
    }
    if (!sk_buffer_reserve(out, (1 + (size_t)n_rows) * sizeof(uint32_t) + total, error))
        return false;
    char *header = mempcpy(out->data + out->length, &n_rows, sizeof n_rows);
    char *next = header + n_rows * sizeof(uint32_t);
    for (size_t row = 0; row < n_rows; row++) {
        header = mempcpy(header, &(uint32_t){(uint32_t)sizes[row]}, sizeof(uint32_t));
        cursors[row] = next;
        next += sizes[row];
    }
    sk_pack_write(batch->columns, batch->n_columns, n_rows, SK_PACK_EXACT, cursors);
    out->length = (size_t)(next - out->data);
    return true;
}

bool sk_batch_deserialize(const char **cursor, const SkType *const *types, size_t n_columns, SkArena *arena,
                          SkBatch *out, GError **error) {
    const char *cursors[SK_BATCH_ROWS];
    const char *header = *cursor;
    size_t n_rows = read_length(&header);
    *cursor = header + n_rows * sizeof(uint32_t);
    for (size_t row = 0; row < n_rows; row++) {
        cursors[row] = *cursor;
        *cursor += read_length(&header);
    }
    *out = (SkBatch){n_rows, n_columns, sk_arena_alloc(arena, n_columns, sizeof(SkVector), error)};
    if (out->columns == NULL)
        return false;
    for (size_t i = 0; i < n_columns; i++)
        if (!sk_pack_read(types[i], cursors, n_rows, arena, &out->columns[i], error))
            return false;
    return true;
}
