#pragma once
/* What a file format provides to the scan operator. Workers and morsels are as engine/exec/runtime/operator.h has
 * them: calls for one worker never overlap, and none waits for another worker. */
#include "engine/base/query.h"
#include "engine/format/read_condition.h"
#include "engine/format/split.h"
#include "engine/format/table_desc.h"
#include "engine/format/used_fields.h"
#include "engine/types/vector.h"

/* Some of @count rows or values: the listed ones, in order, or all if there is no list. */
typedef struct {
    size_t count;
    const uint32_t *items;
    size_t n_items;
} SkSelection;

static inline SkSelection sk_select_all(size_t count) { return (SkSelection){count, NULL, count}; }
static inline SkSelection sk_select_none(size_t count) { return (SkSelection){count, sk_constant_codes, 0}; }

/* Outlives the reader. */
typedef struct {
    SkQuery *query;
    SkAccount *account;
    SkTableDesc table;
    const SkSplit *splits; /* all in the format of @table, and none empty */
    size_t n_splits;
    SkSplitOpener opener;
    const unsigned *columns; /* the data columns to read, as distinct indexes into the table's; perhaps none */
    size_t n_columns;
    SkTask wake; /* for workers that were told to wait */
    void *wake_data;
    const SkReadCondition *condition;       /* rows that fail it may be left out; may be NULL */
    const SkUsedFields *const *used_fields; /* for each of the table's data columns; may be NULL */
    /* For each worker, a further condition or NULL, which may be replaced between its calls. May be NULL. */
    const SkReadCondition *const *runtime_conditions;
} SkReadRequest;

typedef enum { SK_READ_OK, SK_READ_END, SK_READ_WAIT, SK_READ_ERROR } SkReadStatus;

typedef struct {
    void *(*open)(const SkReadRequest *request, GError **error);
    /* Takes the next morsel, which lies within one split. Morsels are numbered from 0 in the splits' order, and
     * END comes with the number that another would have had. */
    SkReadStatus (*claim)(void *reader, unsigned worker, uint64_t *morsel, const SkSplit **split, GError **error);
    /* The morsel's next rows, at most query->batch_rows and perhaps none, as a vector for each requested column; or
     * END. @arena is empty, and lasts until the worker's next call. */
    SkReadStatus (*read)(void *reader, unsigned worker, SkArena *arena, SkVector *columns, size_t *n_rows,
                         GError **error);
    /* Logs its warnings, and frees it. */
    void (*close)(void *reader);
    /* Optional: frees the buffers that a worker does not need between two morsels. */
    void (*trim)(void *reader, unsigned worker);
    /* Optional. With it, read() gives only the number of rows, and this gives the requested column @index for at least
     * one of them. A column is asked for once, or not at all. */
    bool (*fetch)(void *reader, unsigned worker, size_t index, SkSelection rows, SkArena *arena, SkVector *out,
                  GError **error);
} SkFormatReader;
