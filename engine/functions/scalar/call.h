#pragma once
/* How scalar functions are written. Each family is one file that ends in a table of definitions.
 *
 * A definition's types read "string bigint bigint? -> string". A parameter is a type's name or one of
 *   integer    any integer type, kept         number     any number, kept; text becomes double
 *   decimal    any decimal type, kept         bytes      binary, kept; else string
 *   primitive  any such type, kept            array, map, any
 * followed by ? when optional, or * when repeated any number of times. The result is a type's name, `first` for the
 * first parameter's type, or absent when the bind hook sets it. The overload that needs the least conversion wins, and
 * of equals the earlier.
 *
 * A row kernel computes call->row and ends in one of the sk_return functions. It never sees a row with a NULL argument
 * unless it has SK_SEES_NULLS. A vector kernel fills call->out, whose NULLs are already set in the same way. */
#include "engine/functions/scalar.h"
#include "engine/functions/scalar/string/text.h"
#include "engine/types/cast.h"

/* Of the nested types in one call, written out. Types lie outside the budget. */
#define SK_MAX_CALL_TYPE_BYTES (4U << 20)

typedef struct SkScalarState SkCall;
typedef bool (*SkKernel)(SkCall *call);

typedef struct {
    SkQuery *query;
    SkScalar *scalar;
    const SkArgument *arguments; /* as written */
    size_t count;
    const SkType **types; /* what each will be cast to */
    const SkType *result;
    int variant;
    GError **error;
} SkBinding;

enum {
    SK_SEES_NULLS = 1 << 0,
    SK_FALLIBLE = 1 << 1,
    SK_VOLATILE = 1 << 2,
    SK_PICKS = 1 << 3,          /* the result is an entry of another vector */
    SK_EXACT = 1 << 4,          /* no conversion beyond those that Hive makes unasked */
    SK_PICKS_ELEMENTS = 1 << 5, /* the result is a list of such entries */
    SK_NESTS = 1 << 6,          /* the result holds the arguments, which may be one value many times over */
    SK_READS_CODES = 1 << 7,    /* a vector kernel that takes arguments of 16 bytes in any encoding */
};

typedef struct SkScalarDef {
    SkFunctionInfo info;
    const char *types;
    SkKernel row;
    unsigned flags;
    int variant; /* for kernels and hooks that serve several functions */
    SkKernel vector;
    bool (*bind)(SkBinding *binding);
} SkScalarDef;

/* A table's row starts with one of these. */
#define SK_SCALAR(names, usage, help)                                                                                  \
    { names, SK_FUNCTION_SCALAR, usage, help }
#define SK_OVERLOAD                                                                                                    \
    { NULL }
#define SK_END .types = NULL

extern const SkScalarDef sk_arithmetic_functions[], sk_cast_format_functions[], sk_collection_functions[],
    sk_comparison_functions[], sk_date_functions[], sk_encoding_functions[], sk_format_number_functions[],
    sk_hash_functions[], sk_interval_functions[], sk_json_functions[], sk_letter_case_functions[], sk_like_functions[],
    sk_mask_functions[], sk_math_functions[], sk_printf_functions[], sk_random_functions[], sk_reflect_functions[],
    sk_regex_functions[], sk_rounding_functions[], sk_search_functions[], sk_session_functions[], sk_set_functions[],
    sk_string_functions[], sk_url_functions[];
/* The first row of a function, which its overloads follow. */
const SkScalarDef *sk_scalar_definition(const char *name);

/* For bind hooks. Those that return bool set the error when they return false. */
bool sk_bind_refuse(SkBinding *binding, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool sk_bind_refuse_count(SkBinding *binding);
/* Has every @step-th argument from @first cast to their common type, which is STRING if all are NULL. */
bool sk_bind_common(SkBinding *binding, size_t first, size_t step, SkCoercionContext context);
/* See SkPassage. Returns true. */
bool sk_bind_passage(SkBinding *binding, size_t argument, int from, int to);
/* A hook for a function that asks only whether its argument is NULL, or how long it is. */
bool sk_bind_shallow(SkBinding *binding);
/* The argument's value when it is a constant of that sort and not NULL; else NULL, or no data. */
const int64_t *sk_constant_integer(const SkBinding *binding, size_t argument);
SkText sk_constant_text(const SkBinding *binding, size_t argument);

struct SkScalarState {
    SkQuery *query;
    SkAccount *account;
    const SkScalar *scalar;
    int variant;

    const SkVector *in;
    size_t n_in, n_rows, row;
    SkVector *out;
    SkArena *arena;
    GError **error;

    bool failed;          /* a sk_put function has set the error; later ones do nothing */
    SkBuffer text;        /* the row's result so far */
    SkBuffer scratch;     /* for the kernel's own use */
    SkBuffer elements[2]; /* the SkPick or SkString items of the batch's lists; else more scratch */
    SkPick *picks;
    void *state; /* kept from batch to batch */
    GDestroyNotify free_state;
};

/* Returns false. */
bool sk_call_fail(SkCall *call, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For loops that may be long. Rows and arguments may all share one large value, so a loop over those is such a one. */
static inline bool sk_call_keep_going(SkCall *call) {
    if (G_UNLIKELY(!call->failed && !sk_query_keep_going(call->query, call->error)))
        call->failed = true;
    return !call->failed;
}
/* Zeros at first. @destroy frees what the state holds, and the state with g_free(). */
void *sk_call_state(SkCall *call, size_t size, GDestroyNotify destroy);
/* Room for the kernel, until it next asks. */
void *sk_call_scratch(SkCall *call, size_t count, size_t size);

/* Runs a row kernel inline, for functions that are hot. */
SK_INLINE bool sk_each_row(SkCall *call, SkKernel kernel) {
    for (size_t row = 0; row < call->n_rows; row++) {
        call->row = row;
        if (!sk_entry_is_null(call->out, row) && !(sk_call_keep_going(call) && kernel(call)))
            return false;
    }
    return true;
}

static inline const SkType *sk_arg_type(const SkCall *call, size_t i) { return call->in[i].type; }
static inline bool sk_arg_is_null(const SkCall *call, size_t i) { return sk_entry_is_null(&call->in[i], call->row); }
/* Passed, and not NULL. */
static inline bool sk_arg_given(const SkCall *call, size_t i) { return i < call->n_in && !sk_arg_is_null(call, i); }
static inline bool sk_arg_bool(const SkCall *call, size_t i) { return call->in[i].bools[call->row]; }
static inline int64_t sk_arg_int(const SkCall *call, size_t i) { return call->in[i].i64[call->row]; }
static inline double sk_arg_double(const SkCall *call, size_t i) { return call->in[i].f64[call->row]; }
static inline SkInt128 sk_arg_wide(const SkCall *call, size_t i) { return call->in[i].i128[call->row]; }
static inline SkText sk_arg_text(const SkCall *call, size_t i) { return sk_text_of(&call->in[i].strings[call->row]); }
static inline SkRange sk_arg_range(const SkCall *call, size_t i) { return call->in[i].ranges[call->row]; }
static inline int64_t sk_arg_int_or(const SkCall *call, size_t i, int64_t otherwise) {
    return sk_arg_given(call, i) ? sk_arg_int(call, i) : otherwise;
}
static inline SkText sk_arg_text_or(const SkCall *call, size_t i, const char *otherwise) {
    return sk_arg_given(call, i) ? sk_arg_text(call, i) : sk_text_c(otherwise);
}

static inline bool sk_return_null(SkCall *call) {
    sk_entry_set_null(call->out, call->row);
    return true;
}
static inline bool sk_return_bool(SkCall *call, bool value) {
    call->out->bools[call->row] = value;
    return true;
}
static inline bool sk_return_int(SkCall *call, int64_t value) {
    call->out->i64[call->row] = value;
    return true;
}
static inline bool sk_return_double(SkCall *call, double value) {
    call->out->f64[call->row] = value;
    return true;
}
static inline bool sk_return_wide(SkCall *call, SkInt128 value) {
    call->out->i128[call->row] = value;
    return true;
}
/* Part of an argument, or other text that outlives the batch. No data gives NULL. */
static inline bool sk_return_view(SkCall *call, SkText text) {
    if (text.data == NULL)
        return sk_return_null(call);
    call->out->strings[call->row] = sk_string(text.data, text.length);
    return true;
}
static inline bool sk_return_pick(SkCall *call, const SkVector *vector, size_t entry) {
    call->picks[call->row] = (SkPick){vector, entry};
    return true;
}
/* NULL when out of range. */
bool sk_return_date(SkCall *call, int64_t days);
bool sk_return_timestamp(SkCall *call, SkInt128 timestamp);
bool sk_return_copy(SkCall *call, SkText text);
/* Returns what was put. */
bool sk_return_built(SkCall *call);

/* These add to call->text, within the budget and the limit on strings. After a failure they return false, so only a
 * loop that may be long has to check. */
char *sk_put_room(SkCall *call, size_t length); /* the caller fills it; NULL after a failure */
bool sk_put(SkCall *call, SkText text);
bool sk_put_byte(SkCall *call, char byte);
bool sk_put_character(SkCall *call, gunichar character);
bool sk_put_repeated(SkCall *call, SkText text, size_t count);
/* As a client would see the entry. */
bool sk_put_entry(SkCall *call, const SkVector *vector, size_t entry);
/* Moves what was put from @start on to the call's scratch, so that it can be put again in another form. */
SkText sk_take_back(SkCall *call, size_t start);

/* A text argument, with its padding if it is a CHAR. It may lie in the call's scratch. Nothing must have been put. */
SkText sk_arg_padded_text(SkCall *call, size_t i);

/* These add an element to the row's list: with SK_PICKS_ELEMENTS an entry, and else text that is borrowed as by
 * sk_return_view(). @child is 1 for a map's values. */
bool sk_add_pick(SkCall *call, size_t child, SkPick pick);
bool sk_add_text(SkCall *call, size_t child, SkText text);
/* Those of the whole batch so far. */
static inline size_t sk_count_elements(const SkCall *call, size_t child) {
    return call->elements[child].length / sizeof(SkPick);
}
/* Makes a vector of the added texts, for a vector kernel. */
bool sk_finish_texts(SkCall *call, size_t child, SkVector *out);
