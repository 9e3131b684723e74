/* Functions that measure, cut, join and pad text. Places and lengths count characters. */
#include "engine/functions/scalar/call.h"
#include "engine/types/utf8.h"

enum { LEFT = 1, RIGHT = 2 };

static bool is_binary(const SkCall *call) { return sk_arg_type(call, 0)->kind == SK_BINARY; }

SK_INLINE bool length_row(SkCall *call) {
    SkText text = sk_arg_text(call, 0);
    return sk_return_int(call, (int64_t)(is_binary(call) ? text.length : sk_utf8_length(text.data, text.length)));
}
static bool length(SkCall *call) { return sk_each_row(call, length_row); }

static bool character_length(SkCall *call) {
    SkText text = sk_arg_text(call, 0);
    return sk_return_int(call, (int64_t)sk_utf8_length(text.data, text.length));
}

static bool octet_length(SkCall *call) { return sk_return_int(call, (int64_t)sk_arg_text(call, 0).length); }

SK_INLINE size_t skip(SkText text, uint64_t count, bool binary) {
    uint64_t word;
    if (count < sizeof word && text.length >= sizeof word) {
        /* That many characters of one byte, with no stray continuation byte after them. */
        memcpy(&word, text.data, sizeof word);
        if ((GUINT64_FROM_LE(word) & UINT64_C(0x8080808080808080) >> 8 * (7 - count)) == 0)
            return count;
    }
    return binary ? MIN(count, text.length) : sk_utf8_skip(text.data, text.length, count);
}

/* @start counts from 1, or from the end when negative. */
SK_INLINE SkText cut(SkText text, int64_t start, int64_t count, bool binary) {
    if (start < 0) {
        start += (int64_t)(binary ? text.length : sk_utf8_length(text.data, text.length));
        count = start < 0 ? 0 : count;
    } else {
        start--;
    }
    text = sk_text_from(text, skip(text, (uint64_t)MAX(start, 0), binary));
    return sk_text_slice(text, 0, skip(text, (uint64_t)MAX(count, 0), binary));
}

SK_INLINE bool substr_row(SkCall *call) {
    int64_t start = sk_arg_int(call, 1), count = call->n_in > 2 ? sk_arg_int(call, 2) : INT32_MAX;
    if (start != (int32_t)start || count != (int32_t)count)
        return sk_return_null(call);
    return sk_return_view(call, cut(sk_arg_text(call, 0), start, count, is_binary(call)));
}
static bool substr(SkCall *call) { return sk_each_row(call, substr_row); }

static bool end_of_text(SkCall *call) {
    SkText text = sk_arg_text(call, 0);
    int64_t count = CLAMP(sk_arg_int(call, 1), 0, (int64_t)sk_utf8_length(text.data, text.length));
    return sk_return_view(call, cut(text, call->variant == LEFT ? 1 : -count, count, false));
}

static bool concat(SkCall *call) {
    for (size_t i = 0; i < call->n_in; i++)
        sk_put(call, sk_arg_text(call, i));
    return sk_return_built(call);
}

/* Binary stays binary, and text of limited lengths keeps a limit. */
static bool bind_concat(SkBinding *binding) {
    bool all_binary = true, all_sized = true, all_char = true;
    size_t total = 0;
    for (size_t i = 0; i < binding->count; i++) {
        const SkType *type = binding->arguments[i].type;
        all_binary &= type->kind == SK_BINARY;
        all_sized &= type->kind == SK_CHAR || type->kind == SK_VARCHAR;
        all_char &= type->kind == SK_CHAR;
        total += type->precision;
    }
    if (all_binary)
        binding->result = sk_type(SK_BINARY);
    else if (all_sized && total <= (all_char ? SK_MAX_CHAR_LENGTH : SK_MAX_VARCHAR_LENGTH))
        binding->result = sk_type_sized_text(all_char ? SK_CHAR : SK_VARCHAR, (unsigned)total);
    return true;
}

static bool concat_ws(SkCall *call) {
    if (sk_arg_is_null(call, 0))
        return sk_return_null(call);
    SkText separator = sk_arg_text(call, 0), gap = {"", 0};
    for (size_t i = 1; i < call->n_in; i++) {
        if (sk_arg_is_null(call, i))
            continue;
        bool is_array = sk_arg_type(call, i)->kind == SK_ARRAY;
        const SkVector *parts = is_array ? call->in[i].children : &call->in[i];
        SkRange range = is_array ? sk_arg_range(call, i) : (SkRange){(uint32_t)call->row, 1};
        sk_put(call, gap);
        for (size_t k = 0; k < range.length; k++) {
            if (k > 0)
                sk_put(call, separator);
            size_t entry = range.offset + k;
            if (sk_entry_is_null(parts, entry))
                sk_put(call, sk_text_c("null"));
            else if (parts->type->kind == SK_CHAR)
                sk_put_entry(call, parts, entry);
            else
                sk_put(call, sk_text_of(&parts->strings[entry]));
        }
        gap = separator;
    }
    return sk_return_built(call);
}

static bool bind_concat_ws(SkBinding *binding) {
    const SkType *string = sk_type(SK_STRING);
    for (size_t i = 1; i < binding->count; i++) {
        /* In an array, a CHAR keeps its padding. */
        if (binding->types[i]->kind == SK_ARRAY && binding->types[i]->children[0]->kind == SK_CHAR)
            continue;
        const SkType *wanted = binding->types[i]->kind == SK_ARRAY ? sk_type_array(string) : string;
        if (!sk_can_cast(binding->types[i], wanted))
            return sk_bind_refuse(binding, "argument %zu is neither text nor an array of it", i + 1);
        binding->types[i] = wanted;
    }
    return true;
}

static bool elt(SkCall *call) {
    int64_t index = sk_arg_int_or(call, 0, 0);
    return index > 0 && sk_arg_given(call, (size_t)index) ? sk_return_view(call, sk_arg_text(call, (size_t)index))
                                                          : sk_return_null(call);
}

static bool is_unwanted(SkCall *call, SkText character) {
    if (call->n_in == 1)
        return character.data[0] == ' ';
    return sk_call_keep_going(call) && sk_text_find(sk_arg_text(call, 1), 0, character) != SK_NOT_FOUND;
}

static bool trim(SkCall *call) {
    SkText text = sk_arg_text(call, 0);
    while ((call->variant & LEFT) && text.length > 0) {
        size_t end = skip(text, 1, false);
        if (!is_unwanted(call, sk_text_slice(text, 0, end)))
            break;
        text = sk_text_from(text, end);
    }
    while ((call->variant & RIGHT) && text.length > 0) {
        size_t start = text.length - 1;
        while (start > 0 && sk_utf8_continues(text.data[start]))
            start--;
        if (!is_unwanted(call, sk_text_from(text, start)))
            break;
        text.length = start;
    }
    return sk_return_view(call, text);
}

static bool pad(SkCall *call) {
    SkText text = sk_arg_text(call, 0), padding = sk_arg_text_or(call, 2, " ");
    size_t have = sk_utf8_length(text.data, text.length), unit = sk_utf8_length(padding.data, padding.length);
    int64_t wanted = sk_arg_int(call, 1);
    if (unit == 0 || wanted < 0)
        return sk_return_null(call);
    if ((size_t)wanted <= have)
        return sk_return_view(call, cut(text, 1, wanted, false));
    size_t missing = (size_t)wanted - have;
    if (call->variant == RIGHT)
        sk_put(call, text);
    sk_put_repeated(call, padding, missing / unit);
    sk_put(call, cut(padding, 1, (int64_t)(missing % unit), false));
    if (call->variant == LEFT)
        sk_put(call, text);
    return sk_return_built(call);
}

static bool repeat(SkCall *call) {
    int64_t count = sk_arg_int(call, call->n_in - 1);
    sk_put_repeated(call, call->n_in > 1 ? sk_arg_text(call, 0) : sk_text_c(" "), (size_t)MAX(count, 0));
    return sk_return_built(call);
}

static bool reverse(SkCall *call) {
    SkText text = sk_arg_text(call, 0);
    char *out = sk_put_room(call, text.length);
    while (out != NULL && text.length > 0) {
        size_t size = skip(text, 1, false);
        memcpy(out + text.length - size, text.data, size);
        text = sk_text_from(text, size);
    }
    return sk_return_built(call);
}

static bool ascii(SkCall *call) {
    SkText text = sk_arg_text(call, 0);
    return sk_return_int(call, text.length > 0 ? (int8_t)text.data[0] : 0);
}

static bool chr(SkCall *call) {
    int64_t code = sk_arg_int(call, 0);
    if (code >= 0 && (int16_t)code >= 0)
        sk_put_character(call, (gunichar)(code % 256));
    return sk_return_built(call);
}

static bool quote(SkCall *call) {
    SkText text = sk_arg_text(call, 0);
    sk_put_byte(call, '\'');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\'')
            sk_put_byte(call, '\\');
        sk_put_byte(call, text.data[i]);
    }
    sk_put_byte(call, '\'');
    return sk_return_built(call);
}

const SkScalarDef sk_string_functions[] = {
    {SK_SCALAR("length", "length(s)", "The characters in text, or the bytes in binary."), "bytes -> int",
     .vector = length},
    {SK_SCALAR("character_length char_length", "character_length(s)", "The characters in s."), "bytes -> int",
     character_length},
    {SK_SCALAR("octet_length", "octet_length(s)", "The bytes in s."), "bytes -> int", octet_length},
    {SK_SCALAR("substr substring mid", "substr(s, start[, length])",
               "Part of s; start counts from 1, or from the end when negative."),
     "bytes bigint bigint? -> first", .vector = substr},
    {SK_SCALAR("left", "left(s, n)", "The first n characters."), "string bigint -> string", end_of_text,
     .variant = LEFT},
    {SK_SCALAR("right", "right(s, n)", "The last n characters."), "string bigint -> string", end_of_text,
     .variant = RIGHT},
    {SK_SCALAR("concat ||", "concat(a, ...)", "The arguments joined; NULL if any is NULL."), "bytes bytes* -> string",
     concat, .bind = bind_concat},
    {SK_SCALAR("concat_ws", "concat_ws(separator, a, ...)",
               "Texts and arrays of text joined, leaving out NULL arguments."),
     "string any any* -> string", concat_ws, SK_SEES_NULLS, .bind = bind_concat_ws},
    {SK_SCALAR("elt", "elt(n, a, ...)", "The nth of the other arguments, as text."), "bigint string string* -> string",
     elt, SK_SEES_NULLS},
    {SK_SCALAR("trim", "trim(s[, characters])", "s without spaces, or the given characters, at either end."),
     "string string? -> string", trim, .variant = LEFT | RIGHT},
    {SK_SCALAR("ltrim", "ltrim(s[, characters])", "s without spaces, or the given characters, at its start."),
     "string string? -> string", trim, .variant = LEFT},
    {SK_SCALAR("rtrim", "rtrim(s[, characters])", "s without spaces, or the given characters, at its end."),
     "string string? -> string", trim, .variant = RIGHT},
    {SK_SCALAR("lpad", "lpad(s, length[, padding])", "s padded on the left, or cut, to the length."),
     "string bigint string? -> string", pad, SK_FALLIBLE, LEFT},
    {SK_SCALAR("rpad", "rpad(s, length[, padding])", "s padded on the right, or cut, to the length."),
     "string bigint string? -> string", pad, SK_FALLIBLE, RIGHT},
    {SK_SCALAR("repeat", "repeat(s, n)", "s, n times over."), "string bigint -> string", repeat, SK_FALLIBLE},
    {SK_SCALAR("space", "space(n)", "n spaces."), "bigint -> string", repeat, SK_FALLIBLE},
    {SK_SCALAR("reverse", "reverse(s)", "The characters of s, last first."), "string -> string", reverse},
    {SK_SCALAR("ascii", "ascii(s)", "The first byte of s as a signed number, or 0."), "string -> int", ascii},
    {SK_SCALAR("chr", "chr(n)", "The character whose code is n modulo 256."), "bigint -> string", chr},
    {SK_SCALAR("quote", "quote(s)", "s in single quotes, with those inside it escaped."), "string -> string", quote},
    {SK_END},
};
