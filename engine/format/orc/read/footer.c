#include "engine/format/orc/read/footer.h"

#define MAGIC "ORC"
#define MAGIC_BYTES 3
#define USUAL_BLOCK_BYTES ((size_t)256 << 10)
#define MOST_BLOCK_BYTES ((size_t)1 << 30)
#define MOST_SHORT_DIGITS 18
#define PREVIEW_MINOR_VERSION 9999

typedef struct {
    SkOrcFooter *footer;
    bool *is_taken, *is_encrypted; /* by column */
    GError **error;
} Builder;

static bool fail_schema(GError **error) { return sk_fail_damaged(error, "its schema is damaged"); }

/* Until Hive 0.13, a decimal had no precision and each value its own scale. */
static void describe_decimal(const SkOrc__Type *type, SkStoredField *out) {
    if (type->precision == 0)
        sk_stored_set_type(out, SK_STORED_PLAIN, sk_type_decimal(SK_MAX_DECIMAL_PRECISION, 18));
    else if (type->precision > SK_MAX_DECIMAL_PRECISION || type->scale > type->precision)
        sk_stored_set_unknown(out, "a decimal whose scale or precision is out of range");
    else
        sk_stored_set_type(out, type->precision <= MOST_SHORT_DIGITS ? SK_STORED_UNSCALED : SK_STORED_PLAIN,
                           sk_type_decimal(type->precision, type->scale));
}

static void describe_primitive(const SkOrc__Type *type, SkStoredField *out) {
    static const SkKind kinds[] = {
        [SK_ORC_BOOLEAN] = SK_BOOLEAN, [SK_ORC_BYTE] = SK_TINYINT,        [SK_ORC_SHORT] = SK_SMALLINT,
        [SK_ORC_INT] = SK_INT,         [SK_ORC_LONG] = SK_BIGINT,         [SK_ORC_FLOAT] = SK_FLOAT,
        [SK_ORC_DOUBLE] = SK_DOUBLE,   [SK_ORC_STRING] = SK_STRING,       [SK_ORC_BINARY] = SK_BINARY,
        [SK_ORC_DATE] = SK_DATE,       [SK_ORC_TIMESTAMP] = SK_TIMESTAMP, [SK_ORC_VARCHAR] = SK_STRING,
        [SK_ORC_CHAR] = SK_STRING,     [SK_ORC_INSTANT] = SK_TIMESTAMP};
    if (type->kind == SK_ORC_DECIMAL) {
        describe_decimal(type, out);
    } else if (type->kind == SK_ORC_UNION || type->kind >= G_N_ELEMENTS(kinds)) {
        sk_stored_set_unknown(out, type->kind == SK_ORC_UNION ? "a union" : "a type that Skep does not know");
    } else {
        sk_stored_set_type(out, SK_STORED_PLAIN, sk_type(kinds[type->kind]));
        out->is_instant = type->kind == SK_ORC_INSTANT;
        if (type->kind == SK_ORC_CHAR && type->length >= 1 && type->length <= SK_MAX_CHAR_LENGTH)
            out->claimed = sk_type_sized_text(SK_CHAR, type->length);
        if (type->kind == SK_ORC_VARCHAR && type->length >= 1 && type->length <= SK_MAX_VARCHAR_LENGTH)
            out->claimed = sk_type_sized_text(SK_VARCHAR, type->length);
    }
}

static bool build_field(const Builder *builder, size_t id, const char *name, unsigned depth, SkStoredField *out) {
    SkColumnarFooter *base = &builder->footer->base;
    const SkOrc__Footer *message = builder->footer->message;
    if (id >= message->n_types || builder->is_taken[id])
        return fail_schema(builder->error);
    builder->is_taken[id] = true;
    const SkOrc__Type *type = message->types[id];
    bool is_nested = type->kind >= SK_ORC_LIST && type->kind <= SK_ORC_STRUCT;
    *out = (SkStoredField){name, .id = id};
    if (builder->is_encrypted[id] && id > 0)
        sk_stored_set_unknown(out, "encrypted values");
    else if (!is_nested)
        describe_primitive(type, out);
    else if (depth > SK_MAX_TYPE_DEPTH)
        sk_stored_set_unknown(out, "a type that is nested more than " G_STRINGIFY(SK_MAX_TYPE_DEPTH) " deep");
    else
        out->form = type->kind == SK_ORC_LIST  ? SK_STORED_ARRAY
                    : type->kind == SK_ORC_MAP ? SK_STORED_MAP
                                               : SK_STORED_STRUCT;
    if (!sk_stored_is_nested(out))
        return true;
    out->n_children = type->kind == SK_ORC_LIST ? 1 : type->kind == SK_ORC_MAP ? 2 : type->n_names;
    if (out->n_children != type->n_children)
        return fail_schema(builder->error);
    if ((out->children = sk_arena_alloc(base->arena, out->n_children, sizeof *out, builder->error)) == NULL)
        return false;
    for (size_t i = 0; i < out->n_children; i++) {
        const char *own =
            type->kind == SK_ORC_STRUCT ? sk_footer_copy_text(base, sk_orc_bytes(type->names[i]), builder->error) : "";
        if (own == NULL || !build_field(builder, type->children[i], own, depth + 1, &out->children[i]))
            return false;
    }
    return true;
}

/* Without its key, an encrypted column would read as the mask that stands in for it. */
static bool mark_encrypted(const Builder *builder) {
    const SkOrc__Footer *message = builder->footer->message;
    const SkOrc__Encryption *encryption =
        sk_orc_unpack(&sk_orc__encryption__descriptor, sk_orc_bytes(message->encryption), "its footer",
                      builder->footer->base.arena, builder->error);
    for (size_t i = 0; encryption != NULL && i < encryption->n_columns; i++)
        if (encryption->columns[i]->column < message->n_types)
            builder->is_encrypted[encryption->columns[i]->column] = true;
    return encryption != NULL;
}

/* A file of single values is a table of one column. */
static bool read_schema(SkOrcFooter *footer, GError **error) {
    const SkOrc__Footer *message = footer->message;
    SkStoredField *root = &footer->base.root;
    Builder builder = {footer, sk_arena_alloc0(footer->base.arena, 2 * message->n_types, sizeof(bool), error),
                       .error = error};
    if (builder.is_taken == NULL)
        return false;
    builder.is_encrypted = builder.is_taken + message->n_types;
    *root = (SkStoredField){"", SK_STORED_STRUCT};
    if (message->n_types == 0)
        return message->n_stripes == 0 || fail_schema(error);
    if (!mark_encrypted(&builder))
        return false;
    if (message->types[0]->kind == SK_ORC_STRUCT)
        return build_field(&builder, 0, "", 0, root);
    root->n_children = 1;
    return (root->children = sk_arena_alloc(footer->base.arena, 1, sizeof *root, error)) != NULL &&
           build_field(&builder, 0, "_col0", 1, root->children);
}

static bool read_stripes(SkOrcFooter *footer, GError **error) {
    const SkOrc__Footer *message = footer->message;
    SkColumnarFooter *base = &footer->base;
    base->n_groups = message->n_stripes;
    if ((base->groups = sk_arena_alloc(base->arena, base->n_groups, sizeof(SkGroupInfo), error)) == NULL)
        return false;
    uint64_t n_rows = 0;
    for (size_t i = 0; i < base->n_groups; i++) {
        const SkOrc__Stripe *stripe = message->stripes[i];
        if ((SkUint128)stripe->offset + stripe->index_length + stripe->data_length + stripe->footer_length >
            base->file_size)
            return sk_fail_damaged(error, "a stripe reaches past its end");
        base->groups[i] =
            (SkGroupInfo){stripe->n_rows, stripe->data_length, stripe->index_length > 0 ? message->index_stride : 0};
        n_rows += stripe->n_rows;
    }
    return !message->has_n_rows || n_rows == message->n_rows ||
           sk_fail_damaged(error, "its stripes do not have the number of rows that its footer gives");
}

static bool read_stripe_statistics(SkOrcFooter *footer, SkDecompressor *decompressor, SkBytes blocks, GError **error) {
    const char *what = "the list of its stripes' statistics";
    SkArena *arena = footer->base.arena;
    g_autoptr(SkArena) scratch = sk_arena_new(arena->account);
    const SkOrc__Items *stripes =
        sk_orc_unpack_blocks(footer, decompressor, &sk_orc__items__descriptor, blocks, what, scratch, error);
    if (stripes == NULL || stripes->n_items != footer->base.n_groups)
        return stripes != NULL;
    if ((footer->stripe_statistics = sk_arena_alloc(arena, stripes->n_items, sizeof(SkOrc__Items *), error)) == NULL)
        return false;
    for (size_t i = 0; i < stripes->n_items; i++)
        if ((footer->stripe_statistics[i] = sk_orc_unpack(&sk_orc__items__descriptor, sk_orc_bytes(stripes->items[i]),
                                                          what, arena, error)) == NULL)
            return false;
    return true;
}

static bool describe_writer(SkOrcFooter *footer, const SkOrc__Postscript *postscript, GError **error) {
    const SkOrc__Footer *message = footer->message;
    for (size_t i = 0; i < message->n_notes; i++)
        sk_footer_add_note(&footer->base, sk_orc_bytes(message->notes[i]->key), sk_orc_bytes(message->notes[i]->value));
    footer->writer =
        (SkOrcWriter){message->program, postscript->writer_version,
                      sk_footer_copy_text(&footer->base, sk_orc_bytes(message->software), error),
                      message->calendar <= SK_ORC_CALENDAR_GREGORIAN ? message->calendar : SK_ORC_CALENDAR_UNKNOWN,
                      footer->base.notes};
    if (footer->writer.software == NULL)
        return false;
    if (postscript->n_format_version < 2 || postscript->format_version[0] == 0 || message->n_stripes == 0)
        return true;
    footer->has_short_decimal_runs =
        postscript->format_version[0] == 1 && postscript->format_version[1] == PREVIEW_MINOR_VERSION;
    return footer->has_short_decimal_runs ||
           sk_fail(error, SK_ERROR_UNSUPPORTED, "it is in version %u.%u of the format, which Skep does not know",
                   postscript->format_version[0], postscript->format_version[1]);
}

/* Hive 0.11 marked only the start of the file. */
static const SkOrc__Postscript *read_postscript(SkColumnarFooter *base, SkFile *file, SkBytes *tail, uint64_t *start,
                                                GError **error) {
    const uint8_t *last = sk_footer_read_tail(base, file, tail, base->file_size, 1, error);
    if (last == NULL)
        return NULL;
    bool has_room = *last > MAGIC_BYTES && *last + 1U + MAGIC_BYTES <= base->file_size;
    const uint8_t *magic = has_room ? last - MAGIC_BYTES : NULL;
    if (has_room && memcmp(magic, MAGIC, MAGIC_BYTES) != 0 &&
        (magic = sk_read_whole(file, base->file_size, 0, MAGIC_BYTES, base->arena, error)) == NULL)
        return NULL;
    const SkOrc__Postscript *postscript = NULL;
    g_autoptr(GError) failure = NULL;
    if (has_room && memcmp(magic, MAGIC, MAGIC_BYTES) == 0)
        postscript =
            sk_orc_unpack(&sk_orc__postscript__descriptor, (SkBytes){last - *last, *last}, "", base->arena, &failure);
    *start = base->file_size - 1 - *last;
    if (postscript != NULL && postscript->has_footer_length)
        return postscript;
    if (failure != NULL && failure->code != SK_ERROR_EXECUTION)
        g_propagate_error(error, g_steal_pointer(&failure));
    else
        sk_fail_damaged(error, "it does not end as an ORC file does, so it is cut short or of another format");
    return NULL;
}

bool sk_orc_read_footer(SkColumnarFooter *base, SkFile *file, GError **error) {
    static const SkCompression codecs[] = {SK_UNCOMPRESSED, SK_DEFLATE, SK_SNAPPY, SK_LZO, SK_LZ4, SK_ZSTD, SK_BROTLI};
    SkOrcFooter *footer = (SkOrcFooter *)base;
    SkBytes tail = {0};
    uint64_t end;
    const SkOrc__Postscript *postscript = read_postscript(base, file, &tail, &end, error);
    if (postscript == NULL)
        return false;
    if (postscript->codec >= G_N_ELEMENTS(codecs))
        return sk_fail(error, SK_ERROR_UNSUPPORTED, "it has codec %u, which Skep does not know", postscript->codec);
    footer->codec = codecs[postscript->codec];
    footer->block_bytes =
        postscript->block_size > 0 ? MIN(postscript->block_size, MOST_BLOCK_BYTES) : USUAL_BLOCK_BYTES;

    size_t n_statistics = MIN(postscript->stripe_statistics_length, base->file_size);
    size_t n_footer = MIN(postscript->footer_length, base->file_size);
    const uint8_t *bytes = sk_footer_read_tail(base, file, &tail, end, n_statistics + n_footer, error);
    g_auto(SkDecompressor) decompressor = {base->arena->account};
    return bytes != NULL &&
           (footer->message = sk_orc_unpack_blocks(footer, &decompressor, &sk_orc__footer__descriptor,
                                                   (SkBytes){bytes + n_statistics, n_footer}, "its footer", base->arena,
                                                   error)) != NULL &&
           describe_writer(footer, postscript, error) && read_schema(footer, error) && read_stripes(footer, error) &&
           read_stripe_statistics(footer, &decompressor, (SkBytes){bytes, n_statistics}, error);
}
