#include "engine/exec/ops/join/table.h"

#define ROWS_PER_TASK 16384
/* Each worker of a later step may keep a result for each entry of a dictionary that lasts, so only small ones do. */
#define MOST_LASTING_ENTRIES ((size_t)1 << 17)
#define LASTING_TEXT_DIVISOR 8

size_t sk_join_table_build_bytes(const SkJoinLayout *layout, size_t n_rows) {
    size_t width = 0;
    for (size_t i = 0; i < layout->n_stored; i++)
        width += layout->stored_types[i]->width;
    return n_rows * width + sk_join_table_index_bytes(n_rows);
}

static bool allocate_column(SkJoinTable *table, size_t index, GError **error) {
    const SkBuildRows *rows = &table->rows;
    SkAccount *account = rows->join->account;
    SkVector *column = &table->columns[index];
    SkColumnSummary summary = rows->n_rows > 0 ? rows->summaries[index] : (SkColumnSummary){0};
    *column = (SkVector){rows->layout->stored_types[index], .n_entries = rows->n_rows + 1};
    size_t text_bytes = MIN(rows->text_bytes, summary.longest * rows->n_rows);
    size_t share = sk_query_batch_bytes(rows->join->query) / LASTING_TEXT_DIVISOR;
    if (rows->n_rows <= MOST_LASTING_ENTRIES && rows->n_rows * column->type->width + text_bytes <= share)
        column->dictionary_id = sk_new_dictionary_id();
    table->widest_row += summary.longest;
    if ((column->data = sk_alloc(account, column->n_entries, column->type->width, error)) == NULL)
        return false;
    memset(column->data, 0, column->type->width);
    if (!summary.has_null && !sk_join_pads_left_rows(rows->layout->plan->join.kind))
        return true;
    size_t n_words = sk_validity_words(column->n_entries);
    if ((column->validity = sk_alloc(account, n_words, sizeof(uint64_t), error)) == NULL)
        return false;
    memset(column->validity, 0xff, n_words * sizeof(uint64_t));
    sk_entry_set_null(column, 0);
    return true;
}

static bool allocate(SkJoinTable *table, GError **error) {
    const SkBuildRows *rows = &table->rows;
    SkAccount *account = rows->join->account;
    if ((table->columns = sk_alloc0(account, rows->layout->n_stored, sizeof *table->columns, error)) == NULL ||
        (table->chunks = sk_alloc(account, rows->n_chunks, sizeof *table->chunks, error)) == NULL ||
        (sk_join_emits_right_rows(rows->layout->plan->join.kind) &&
         (table->matched = sk_alloc(account, rows->n_rows + 1, sizeof *table->matched, error)) == NULL))
        return false;
    for (size_t i = 0; i < rows->layout->n_stored; i++)
        if (!allocate_column(table, i, error))
            return false;
    /* From the end, since the newest chunks come first: keys that came in order stay so. */
    size_t n_chunks = rows->n_chunks, end = rows->n_rows + 1;
    for (const SkBuildSegment *segment = rows->segments; segment != NULL; segment = segment->older) {
        for (const SkBuildChunk *chunk = segment->chunks; chunk != NULL; chunk = chunk->older) {
            end -= chunk->batch.n_rows;
            table->chunks[--n_chunks] = (SkPlacedChunk){&chunk->batch, end};
        }
    }
    table->n_tasks = rows->n_rows / ROWS_PER_TASK + 1;
    return sk_key_index_init(&table->index, rows, table->columns, error);
}

/* Neighbouring chunks share a word of the bitmap. */
static void copy_nulls(const SkVector *from, SkVector *to, size_t first) {
    unsigned shift = first % 64;
    for (size_t word = 0; word < sk_validity_words(from->n_entries); word++) {
        size_t n_bits = MIN(from->n_entries - word * 64, 64);
        uint64_t nulls = ~from->validity[word] & UINT64_MAX >> (64 - n_bits);
        uint64_t low = nulls << shift, high = shift > 0 ? nulls >> (64 - shift) : 0;
        if (low != 0)
            __atomic_fetch_and(&to->validity[first / 64 + word], ~low, __ATOMIC_RELAXED);
        if (high != 0)
            __atomic_fetch_and(&to->validity[first / 64 + word + 1], ~high, __ATOMIC_RELAXED);
    }
}

static void copy_chunk(SkJoinTable *table, SkPlacedChunk chunk) {
    for (size_t i = 0; i < chunk.batch->n_columns; i++) {
        const SkVector *from = &chunk.batch->columns[i];
        SkVector *to = &table->columns[i];
        memcpy((char *)to->data + chunk.first_row * to->type->width, from->data, from->n_entries * to->type->width);
        if (from->validity != NULL)
            copy_nulls(from, to, chunk.first_row);
    }
    for (size_t row = 0; table->matched != NULL && row < chunk.batch->n_rows; row++)
        atomic_init(&table->matched[chunk.first_row + row], false);
}

static void free_chunks(SkJoinTable *table) {
    g_clear_pointer(&table->chunks, sk_free);
    for (SkBuildSegment *segment = table->rows.segments; segment != NULL; segment = segment->older) {
        segment->chunks = NULL;
        sk_arena_release(&segment->arrays);
    }
}

static void run_step(SkJoinTable *table, size_t task) {
    size_t n_chunks = table->rows.n_chunks, n_tasks = table->n_tasks;
    if (table->step == SK_INDEX_ZERO)
        for (size_t i = n_chunks * task / n_tasks; i < n_chunks * (task + 1) / n_tasks; i++)
            copy_chunk(table, table->chunks[i]);
    else if (task == 0)
        free_chunks(table);
    sk_key_index_run_task(&table->index, table->step, task, n_tasks);
}

void sk_join_table_run_task(SkJoinTable *table, size_t task) {
    run_step(table, task);
    /* A lone task has nobody to wait for between steps. */
    while (table->n_tasks == 1 && (table->step = sk_key_index_step_after(&table->index, table->step)) != SK_INDEX_DONE)
        run_step(table, task);
}

bool sk_join_table_next_phase(SkJoinTable *table, size_t *n_tasks, GError **error) {
    if (table->columns != NULL)
        table->step = sk_key_index_step_after(&table->index, table->step);
    else if (!allocate(table, error))
        return false;
    *n_tasks = table->step != SK_INDEX_DONE ? table->n_tasks : 0;
    if (*n_tasks == 0 && !table->index.has_duplicates)
        g_clear_pointer(&table->index.next, sk_free);
    return true;
}

bool sk_join_table_build(SkJoinTable *table, GError **error) {
    size_t n_tasks;
    do {
        if (!sk_join_table_next_phase(table, &n_tasks, error))
            return false;
        for (size_t task = 0; task < n_tasks; task++) {
            if (!sk_query_keep_going(table->rows.join->query, error))
                return false;
            sk_join_table_run_task(table, task);
        }
    } while (n_tasks > 0);
    return true;
}

void sk_join_table_clear(SkJoinTable *table) {
    for (size_t i = 0; table->columns != NULL && i < table->rows.layout->n_stored; i++) {
        sk_free(table->columns[i].data);
        sk_free(table->columns[i].validity);
    }
    sk_free(table->columns);
    sk_free(table->chunks);
    sk_free(table->matched);
    sk_key_index_clear(&table->index);
    sk_build_rows_clear(&table->rows);
    *table = (SkJoinTable){table->rows};
}
