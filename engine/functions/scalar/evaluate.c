/* Runs kernels: their NULLs, their text and their lists. */
#include "engine/functions/scalar/call.h"
#include "engine/functions/scalar/codes.h"
#include "engine/types/datetime.h"
#include "engine/types/print.h"
#include "engine/types/row_mask.h"

/* Stands for NULL among a list's strings. */
#define NO_LENGTH UINT32_MAX
#define MOST_NESTED_BYTES ((size_t)4 << 30)

SkScalarState *sk_scalar_state_new(SkQuery *query, SkAccount *account, const SkScalar *scalar) {
    SkCall *call = g_new(SkCall, 1);
    SkBuffer empty = {.account = account};
    *call = (SkCall){query,
                     account,
                     scalar,
                     scalar->definition->variant,
                     .n_in = scalar->signature.n_arguments,
                     .text = empty,
                     .scratch = empty,
                     .elements = {empty, empty}};
    return call;
}

void sk_scalar_state_free(SkScalarState *state) {
    if (state == NULL)
        return;
    if (state->state != NULL)
        state->free_state(state->state);
    sk_buffer_clear(&state->text);
    sk_buffer_clear(&state->scratch);
    sk_buffer_clear(&state->elements[0]);
    sk_buffer_clear(&state->elements[1]);
    g_free(state);
}

bool sk_call_fail(SkCall *call, const char *format, ...) {
    if (call->failed)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(reason, -1);
    call->failed = true;
    return sk_fail(call->error, SK_ERROR_EXECUTION, "%s: %s", call->scalar->signature.name, valid);
}

void *sk_call_state(SkCall *call, size_t size, GDestroyNotify destroy) {
    if (call->state == NULL) {
        call->state = g_malloc0(size);
        call->free_state = destroy;
    }
    return call->state;
}

static bool reserve(SkCall *call, SkBuffer *buffer, size_t extra) {
    call->failed = !sk_call_keep_going(call) || !sk_buffer_reserve(buffer, extra, call->error);
    return !call->failed;
}

void *sk_call_scratch(SkCall *call, size_t count, size_t size) {
    call->scratch.length = 0;
    return reserve(call, &call->scratch, count * size + 1) ? call->scratch.data : NULL;
}

bool sk_return_date(SkCall *call, int64_t days) {
    return sk_date_in_range(days) ? sk_return_int(call, days) : sk_return_null(call);
}

bool sk_return_timestamp(SkCall *call, SkInt128 timestamp) {
    return sk_timestamp_in_range(timestamp) ? sk_return_wide(call, timestamp) : sk_return_null(call);
}

static bool within_limit(SkCall *call, size_t length) {
    if (call->failed || length <= SK_MAX_STRING_BYTES)
        return !call->failed;
    call->failed = true;
    return sk_fail(call->error, SK_ERROR_RESOURCE, "%s: the result would pass the limit of %u bytes for a string",
                   call->scalar->signature.name, SK_MAX_STRING_BYTES);
}

bool sk_return_copy(SkCall *call, SkText text) {
    return within_limit(call, text.length) &&
           sk_string_copy(text.data, text.length, call->arena, &call->out->strings[call->row], call->error);
}

bool sk_return_built(SkCall *call) {
    size_t length = call->text.length;
    call->text.length = 0;
    return sk_return_copy(call, (SkText){call->text.data, length});
}

char *sk_put_room(SkCall *call, size_t length) {
    if (!within_limit(call, MAX(length, call->text.length + length)) || !reserve(call, &call->text, MAX(length, 1)))
        return NULL;
    call->text.length += length;
    return call->text.data + call->text.length - length;
}

bool sk_put(SkCall *call, SkText text) {
    char *room = sk_put_room(call, text.length);
    if (room != NULL && text.length > 0)
        memcpy(room, text.data, text.length);
    return room != NULL;
}

bool sk_put_byte(SkCall *call, char byte) { return sk_put(call, (SkText){&byte, 1}); }

bool sk_put_character(SkCall *call, gunichar character) {
    char bytes[8];
    return sk_put(call, (SkText){bytes, (size_t)g_unichar_to_utf8(character, bytes)});
}

bool sk_put_repeated(SkCall *call, SkText text, size_t count) {
    size_t total;
    if (__builtin_mul_overflow(text.length, count, &total))
        total = SIZE_MAX;
    char *room = sk_put_room(call, total);
    if (room == NULL || total == 0)
        return room != NULL;
    memcpy(room, text.data, text.length);
    for (size_t done = text.length; done < total; done *= 2)
        memcpy(room + done, room, MIN(done, total - done));
    return true;
}

bool sk_put_entry(SkCall *call, const SkVector *vector, size_t entry) {
    call->failed = call->failed || !sk_print_entry(&call->text, vector, entry, call->error);
    return within_limit(call, call->text.length);
}

SkText sk_arg_padded_text(SkCall *call, size_t i) {
    if (sk_arg_type(call, i)->kind != SK_CHAR || !sk_put_entry(call, &call->in[i], call->row))
        return sk_arg_text(call, i);
    return sk_take_back(call, 0);
}

SkText sk_take_back(SkCall *call, size_t start) {
    size_t length = call->text.length - start;
    char *copy = sk_call_scratch(call, length, 1);
    call->text.length = start;
    return copy == NULL || length == 0 ? sk_text_c("")
                                       : (SkText){memcpy(copy, call->text.data + start, length), length};
}

static bool add_element(SkCall *call, size_t child, const void *item) {
    G_STATIC_ASSERT(sizeof(SkPick) == sizeof(SkString));
    SkBuffer *elements = &call->elements[child];
    if (elements->length / sizeof(SkPick) >= INT32_MAX)
        return sk_call_fail(call, "the results have too many elements");
    if (!reserve(call, elements, sizeof(SkPick)))
        return false;
    memcpy(elements->data + elements->length, item, sizeof(SkPick));
    elements->length += sizeof(SkPick);
    return true;
}

bool sk_add_pick(SkCall *call, size_t child, SkPick pick) { return add_element(call, child, &pick); }

bool sk_add_text(SkCall *call, size_t child, SkText text) {
    SkString string = text.data != NULL ? sk_string(text.data, text.length) : (SkString){.length = NO_LENGTH};
    return add_element(call, child, &string);
}

bool sk_finish_texts(SkCall *call, size_t child, SkVector *out) {
    size_t count = sk_count_elements(call, child);
    const SkString *strings = (const SkString *)call->elements[child].data;
    if (!sk_vector_init(out, sk_type(SK_STRING), count, call->arena, call->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        out->strings[i] = strings[i];
        if (strings[i].length == NO_LENGTH)
            sk_entry_clear(out, i);
    }
    return true;
}

static bool finish_lists(SkCall *call, bool picked) {
    for (size_t i = 0; i < call->out->type->n_children; i++) {
        SkVector *child = &call->out->children[i];
        if (!(picked ? sk_vector_gather(child->type, (const SkPick *)call->elements[i].data, sk_count_elements(call, i),
                                        call->arena, child, call->error)
                     : sk_finish_texts(call, i, child)))
            return false;
    }
    return true;
}

static bool run_rows(SkCall *call, const SkScalarDef *definition) {
    SkVector *out = call->out;
    bool picks_whole = definition->flags & SK_PICKS, builds_lists = !picks_whole && out->type->layout == SK_LAYOUT_LIST;
    if (picks_whole) {
        call->picks = sk_arena_alloc0(call->arena, call->n_rows, sizeof(SkPick), call->error);
        if (call->picks == NULL)
            return false;
    }
    for (call->row = 0; call->row < call->n_rows; call->row++) {
        size_t first = sk_count_elements(call, 0);
        call->text.length = 0;
        if (!sk_call_keep_going(call))
            return false;
        if (!sk_entry_is_null(out, call->row) && (!definition->row(call) || call->failed))
            return false;
        if (builds_lists)
            out->ranges[call->row] = (SkRange){(uint32_t)first, (uint32_t)(sk_count_elements(call, 0) - first)};
    }
    if (picks_whole)
        return sk_vector_gather(out->type, call->picks, call->n_rows, call->arena, out, call->error);
    return !builds_lists || finish_lists(call, definition->flags & SK_PICKS_ELEMENTS);
}

/* Adds what the entries would take if they shared nothing. Stops once *@bytes is past the limit. */
static void count_bytes(const SkVector *vector, SkRange entries, size_t *bytes) {
    const SkType *type = vector->type;
    *bytes += (size_t)entries.length * type->width;
    if (type->layout != SK_LAYOUT_STRING && !sk_type_is_nested(type))
        return;
    size_t text_bytes = 0, end = (size_t)entries.offset + entries.length;
    for (size_t entry = entries.offset; entry < end && *bytes <= MOST_NESTED_BYTES; entry++) {
        if (sk_entry_is_null(vector, entry))
            continue;
        if (type->layout == SK_LAYOUT_STRING)
            text_bytes += vector->strings[entry].length;
        for (size_t i = 0; i < type->n_children; i++)
            count_bytes(&vector->children[i], sk_entry_children(vector, entry), bytes);
    }
    *bytes += text_bytes;
}

/* Of values that are not NULL. */
static bool fit_together(const SkVector *nested, SkRange entries) {
    size_t bytes = 0;
    if (nested->type->layout == SK_LAYOUT_LIST)
        count_bytes(nested, entries, &bytes);
    for (size_t i = 0; nested->type->layout == SK_LAYOUT_STRUCT && i < nested->type->n_children; i++)
        count_bytes(&nested->children[i], entries, &bytes);
    return bytes <= MOST_NESTED_BYTES;
}

/* Comparing or hashing one value does not check for a cancel, and sharing would let a small budget hold a value of any
 * size. */
static bool check_nested_sizes(SkCall *call) {
    if (fit_together(call->out, (SkRange){0, (uint32_t)call->n_rows}))
        return true;
    for (uint32_t row = 0; row < call->n_rows && sk_call_keep_going(call); row++)
        if (!fit_together(call->out, (SkRange){row, 1}))
            return sk_fail(call->error, SK_ERROR_RESOURCE,
                           "%s: the result would pass the limit of %zu GB for an array, map or struct",
                           call->scalar->signature.name, MOST_NESTED_BYTES >> 30);
    return !call->failed;
}

bool sk_scalar_reads_codes(const SkScalar *scalar, const SkType *type) {
    return scalar->java == NULL && (scalar->definition->flags & SK_READS_CODES) &&
           (type->layout == SK_LAYOUT_I128 || type->layout == SK_LAYOUT_STRING);
}

bool sk_scalar_evaluate(SkScalarState *call, const SkVector *arguments, size_t n_rows, SkArena *arena, SkVector *out,
                        GError **error) {
    const SkScalarDef *definition = call->scalar->definition;
    SkVector result;
    if (!sk_vector_init(&result, call->scalar->signature.result, n_rows, arena, error))
        return false;
    for (size_t i = 0; call->scalar->strict && i < call->n_in; i++)
        sk_mask_clear_nulls(&arguments[i], n_rows, result.validity);
    call->in = arguments;
    call->n_rows = n_rows;
    call->out = &result;
    call->arena = arena;
    call->error = error;
    call->failed = false;
    call->text.length = call->elements[0].length = call->elements[1].length = 0;
    bool done = definition->vector != NULL ? definition->vector(call) : run_rows(call, definition);
    done = done && !call->failed && (!(definition->flags & SK_NESTS) || check_nested_sizes(call));
    call->out = NULL;
    *out = result;
    return done;
}
