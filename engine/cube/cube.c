/* The cube operator. docs/cube.md has the method; this file takes it through its phases:
 *   consume   encodes each row's cell, adds plain measures there, and partitions (id, cell) pairs by id
 *   CONVERT   finishes the dictionaries, and brings each worker's cells to the last key layout
 *   WEIGH     turns each id into signed weights, or stamps its cells; JOBS follows as often as large ids leave parts
 * for later COLLECT   puts every worker's cells in one list source    rolls the list up, and gives each dimension as
 * codes into its dictionary */
#include "engine/cube/cube.h"

#include "engine/cube/dictionary.h"
#include "engine/cube/pairs.h"
#include "engine/cube/rollup.h"
#include "engine/exec/ops/aggregate/null_dimensions.h"

#include <inttypes.h>

#define BATCHES_PER_MORSEL 32
/* Dictionaries cannot spill, so past this share of the memory limit the cube gives way to hashing. */
#define DICTIONARY_SHARE 0.35
/* Pairs beyond this share of it go to disk before weighing, which needs the room more. */
#define RESIDENT_PAIRS_SHARE 0.25
/* The roll-up holds several copies of a cell's growing states, so those of the total may take one part in this many. */
#define TOTAL_STATES_SHARE 16

typedef enum { CONSUME, CONVERT, WEIGH, JOBS, COLLECT } Phase;

typedef struct {
    SkArena *scratch;
    SkArena *persistent; /* what compact states point to */
    SkCellFormat format;
    SkCellTable *table;
    GPtrArray *earlier; /* lists of cells in earlier layouts */
    SkWeigher *weigher;
    SkStamper *stamper;
    SkPairGrouper *grouper;
    SkCellList *cells;
    uint64_t n_weights;
    SkFinishedCells finished;
    unsigned batches_left; /* in its morsel */
} Worker;

typedef struct {
    SkOperator base;
    const SkAggregatePlan *plan;
    SkMeasures *measures;
    SkNullDimensions nulls;
    SkSpill *spill;
    SkAccount *dictionary_account;
    SkDictionary *dictionaries[SK_MAX_GROUPING_KEYS];
    SkPairs *pairs; /* for each distinct group */
    Worker *workers;

    GMutex layout_lock;
    GPtrArray *layouts; /* the last is the newest */

    Phase phase;
    bool spill_pairs;
    size_t tasks_per_group;
    GAsyncQueue *jobs;
    SkGroupingSets *sets;
    SkHeavyIds *heavy_ids;
    SkVector values[SK_MAX_GROUPING_KEYS];
    _Atomic(SkRollup *) rollup;
    atomic_uint_fast64_t next_morsel;
} Cube;

static void read_sizes(const Cube *cube, uint32_t *sizes) {
    for (size_t i = 0; i < cube->plan->keys.count; i++)
        sizes[i] = sk_dictionary_size(cube->dictionaries[i]);
}

/* A layout that fits every code given so far. */
static const SkKeyLayout *newest_layout(Cube *cube) {
    uint32_t sizes[SK_MAX_GROUPING_KEYS];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cube->layout_lock);
    read_sizes(cube, sizes);
    GPtrArray *layouts = cube->layouts;
    if (layouts->len == 0 || !sk_key_layout_fits(layouts->pdata[layouts->len - 1], sizes))
        g_ptr_array_add(layouts, sk_key_layout_new(cube->plan, sizes));
    return layouts->pdata[layouts->len - 1];
}

static bool adopt_layout(Cube *cube, Worker *worker, const SkKeyLayout *layout, GError **error) {
    if (worker->format.layout == layout)
        return true;
    if (worker->table != NULL) {
        SkCellList *list = sk_cell_table_finish(worker->table, error);
        if (list == NULL)
            return false;
        g_ptr_array_add(worker->earlier, list);
        sk_cell_table_free(worker->table);
    }
    worker->format = sk_cell_format(cube->base.query, cube->base.account, cube->spill, cube->measures, layout);
    worker->table = sk_cell_table_new(&worker->format, 0);
    return true;
}

/* The dictionaries and one id's cells must fit in memory here, and need not when each set is hashed. */
static bool fall_back_to_hashing(GError **error) {
    if (g_error_matches(*error, SK_ERROR, SK_ERROR_OUT_OF_MEMORY))
        (*error)->code = SK_ERROR_CUBE_TOO_WIDE;
    return false;
}

/* So must a few copies of any one cell's growing states, where hashing makes do with one. */
static bool fall_back_if_growing(const Cube *cube, GError **error) {
    return cube->measures->n_growing > 0 && fall_back_to_hashing(error);
}

static bool check_dictionaries(const Cube *cube, GError **error) {
    SkUsage usage = sk_account_usage(cube->dictionary_account);
    if ((double)usage.held <= DICTIONARY_SHARE * (double)usage.limit)
        return true;
    size_t widest = 0;
    for (size_t i = 1; i < cube->plan->keys.count; i++)
        if (sk_dictionary_size(cube->dictionaries[i]) > sk_dictionary_size(cube->dictionaries[widest]))
            widest = i;
    return sk_fail(error, SK_ERROR_CUBE_TOO_WIDE,
                   "The values of the cube's dimensions do not fit in memory: %s has over %u. "
                   "SET skep.cube.method=hash, or raise --memory-limit",
                   cube->plan->keys.items[widest]->name, sk_dictionary_size(cube->dictionaries[widest]));
}

/* The key of each row's finest cell, in the layout that the worker then has. */
static const uint64_t *encode(Cube *cube, unsigned index, const SkBatch *in, GError **error) {
    Worker *worker = &cube->workers[index];
    SkColumns dimensions = cube->plan->keys;
    SkBatch values;
    uint32_t *codes = NULL, sizes[SK_MAX_GROUPING_KEYS];
    if (!sk_batch_pick(dimensions, cube->measures->input, in, worker->scratch, &values, error) ||
        (codes = sk_arena_alloc(worker->scratch, dimensions.count * SK_BATCH_ROWS, sizeof *codes, error)) == NULL)
        return NULL;
    sk_null_dimensions_count(&cube->nulls, values.columns, in->n_rows);
    for (size_t i = 0; i < dimensions.count; i++)
        if (!sk_dictionary_encode(cube->dictionaries[i], index, &values.columns[i], in->n_rows, worker->scratch,
                                  codes + i * SK_BATCH_ROWS, error) ||
            !check_dictionaries(cube, error)) {
            fall_back_to_hashing(error);
            return NULL;
        }
    read_sizes(cube, sizes);
    if ((worker->table == NULL || !sk_key_layout_fits(worker->format.layout, sizes)) &&
        !adopt_layout(cube, worker, newest_layout(cube), error))
        return NULL;
    const SkKeyLayout *layout = worker->format.layout;
    uint64_t *keys = sk_arena_alloc(worker->scratch, in->n_rows * layout->n_words, sizeof *keys, error);
    if (keys != NULL)
        sk_cell_keys_pack(layout, codes, in->n_rows, keys);
    return keys;
}

static bool spill_pairs(Cube *cube, unsigned worker, GError **error) {
    for (size_t i = 0; i < cube->measures->n_groups; i++)
        if (!sk_partitioner_spill(cube->pairs[i].partitioner, worker, error))
            return false;
    return true;
}

static bool add_rows(Cube *cube, unsigned index, const SkBatch *in, GError **error) {
    Worker *worker = &cube->workers[index];
    uint64_t *values[SK_BATCH_ROWS];
    sk_arena_reset(worker->scratch);
    const uint64_t *keys = encode(cube, index, in, error);
    if (keys == NULL ||
        !sk_cell_table_find(worker->table, keys, worker->format.layout->n_words, in->n_rows, values, error))
        return false;
    SkStateArenas arenas = {worker->persistent, sk_cell_table_arena(worker->table)};
    if (!sk_measures_update(cube->measures, in, values, worker->scratch, arenas, error))
        return false;
    for (size_t i = 0; i < cube->measures->n_groups; i++)
        if (!sk_pairs_add(&cube->pairs[i], index, &worker->format, in, keys, worker->scratch, error))
            return false;
    return !sk_account_should_spill(cube->base.account) || spill_pairs(cube, index, error);
}

static SkFlow consume(SkOperator *self, unsigned index, const SkBatch *in, GError **error) {
    Cube *cube = (Cube *)self;
    return add_rows(cube, index, in, error) || fall_back_if_growing(cube, error) ? SK_FLOW_OK : SK_FLOW_ERROR;
}

static bool end_input(Cube *cube, GError **error) {
    SkAccount *account = cube->base.account;
    SkUsage usage = sk_account_usage(account);
    cube->spill_pairs =
        (double)usage.held > RESIDENT_PAIRS_SHARE * (double)usage.limit || sk_account_should_spill(account);
    const SkKeyLayout *layout = newest_layout(cube);
    SkCellFormat format = sk_cell_format(cube->base.query, account, cube->spill, cube->measures, layout);
    cube->heavy_ids = sk_heavy_ids_new(&format);
    return sk_null_dimensions_report(&cube->nulls, error) &&
           (cube->sets = sk_sets_new(account, cube->plan, layout, error)) != NULL;
}

static bool convert(Cube *cube, unsigned index, GError **error) {
    Worker *worker = &cube->workers[index];
    for (size_t i = 0; i < cube->measures->n_groups; i++)
        if (!sk_partitioner_finish(cube->pairs[i].partitioner, index, error))
            return false;
    if ((cube->spill_pairs && !spill_pairs(cube, index, error)) ||
        !adopt_layout(cube, worker, cube->sets->layout, error))
        return false;
    while (worker->earlier->len > 0) {
        g_autoptr(SkCellList) list = g_ptr_array_steal_index(worker->earlier, worker->earlier->len - 1);
        if (!sk_cell_table_convert(worker->table, list, error))
            return false;
    }
    /* The grand total has a row even when there is no input. */
    uint64_t total[SK_MAX_KEY_WORDS] = {SK_KEY_MARK}, *values = NULL;
    return index > 0 || sk_cell_table_find(worker->table, total, 0, 1, &values, error);
}

static bool weigh(Cube *cube, unsigned index, size_t task, GError **error) {
    Worker *worker = &cube->workers[index];
    if (worker->weigher == NULL) {
        SkWeightTargets targets = {index, worker->table, cube->heavy_ids, cube->jobs};
        if ((worker->weigher = sk_weigher_new(&worker->format, cube->sets, targets, error)) == NULL)
            return false;
        uint32_t sizes[SK_MAX_GROUPING_KEYS];
        read_sizes(cube, sizes);
        worker->stamper = sk_stamper_new(&worker->format, cube->sets, sizes, worker->weigher);
        worker->grouper = sk_pair_grouper_new(&worker->format, worker->weigher, worker->stamper);
    }
    if (cube->phase == JOBS) {
        sk_autofree SkWeightJob *job = g_async_queue_pop(cube->jobs);
        return sk_weigh(worker->weigher, &job->owner, job->keys, job->count, error);
    }
    size_t group = task / cube->tasks_per_group;
    return sk_pairs_weigh(worker->grouper, &cube->pairs[group], task % cube->tasks_per_group, cube->tasks_per_group,
                          error);
}

static void free_pairs(Cube *cube) {
    for (size_t i = 0; i < cube->measures->n_groups; i++)
        g_clear_pointer(&cube->pairs[i].partitioner, sk_partitioner_free);
    for (unsigned i = 0; i < cube->base.query->n_workers; i++)
        g_clear_pointer(&cube->workers[i].grouper, sk_pair_grouper_free);
}

/* Comes before the first row is given, as the statement can then still start again. */
static bool check_growing_states(const Cube *cube, const SkCellList *cells, GError **error) {
    size_t most_bytes = sk_account_usage(cube->base.account).limit / TOTAL_STATES_SHARE / cube->base.query->n_workers;
    bool exceeds = false;
    return sk_cell_list_total_exceeds(cells, most_bytes, &exceeds, error) &&
           (!exceeds || sk_fail(error, SK_ERROR_CUBE_TOO_WIDE,
                                "The percentiles or collections of the cube's totals do not fit in memory. "
                                "SET skep.cube.method=hash, or raise --memory-limit"));
}

static bool collect(Cube *cube, unsigned index, GError **error) {
    Worker *worker = &cube->workers[index];
    if (worker->weigher != NULL &&
        (!sk_stamper_flush(worker->stamper, error) || !sk_weigher_flush(worker->weigher, &worker->n_weights, error)))
        return false;
    g_clear_pointer(&worker->stamper, sk_stamper_free);
    g_clear_pointer(&worker->weigher, sk_weigher_free);
    worker->cells = sk_cell_table_finish(worker->table, error);
    g_clear_pointer(&worker->table, sk_cell_table_free);
    if (worker->cells == NULL ||
        (worker->cells = sk_heavy_ids_join(cube->heavy_ids, index, worker->cells, error)) == NULL)
        return false;
    worker->format = worker->cells->format;
    return check_growing_states(cube, worker->cells, error);
}

static bool start_rollup(Cube *cube, GError **error) {
    g_autoptr(SkCellList) cells = g_steal_pointer(&cube->workers[0].cells);
    uint64_t n_weights = cube->workers[0].n_weights;
    for (unsigned i = 1; i < cube->base.query->n_workers; i++) {
        n_weights += cube->workers[i].n_weights;
        cells->has_repeats |= cells->n_cells > 0 && cube->workers[i].cells->n_cells > 0;
        if (!sk_cell_list_absorb(cells, cube->workers[i].cells, error))
            return false;
    }
    cube->base.detail = g_strdup_printf("%zu-word keys, %" PRIu64 " weights, %zu cells before the roll-up",
                                        cube->sets->layout->n_words, n_weights, cells->n_cells);
    cube->rollup = sk_rollup_new(&cube->base, cells, cube->sets);
    return true;
}

static bool next_phase(SkOperator *self, size_t *n_tasks, GError **error) {
    Cube *cube = (Cube *)self;
    *n_tasks = self->query->n_workers;
    if (cube->phase == CONSUME) {
        cube->phase = CONVERT;
        *n_tasks += cube->plan->keys.count;
        return end_input(cube, error);
    }
    if (cube->phase == COLLECT) {
        *n_tasks = 0;
        return start_rollup(cube, error);
    }
    if (cube->phase == CONVERT) {
        for (size_t i = 0; i < cube->measures->n_groups; i++)
            cube->tasks_per_group = MAX(cube->tasks_per_group, sk_partitioner_n_tasks(cube->pairs[i].partitioner));
        if (cube->tasks_per_group > 0) {
            cube->phase = WEIGH;
            *n_tasks = cube->tasks_per_group * cube->measures->n_groups;
            return true;
        }
    }
    free_pairs(cube);
    size_t n_jobs = (size_t)g_async_queue_length(cube->jobs);
    cube->phase = n_jobs > 0 ? JOBS : COLLECT;
    *n_tasks = n_jobs > 0 ? n_jobs : *n_tasks;
    return true;
}

static bool run_task(SkOperator *self, unsigned worker, size_t task, GError **error) {
    Cube *cube = (Cube *)self;
    if (cube->phase == CONVERT && task < cube->plan->keys.count)
        return sk_dictionary_finish(cube->dictionaries[task], &cube->values[task], error) ||
               fall_back_to_hashing(error);
    if (cube->phase == CONVERT)
        return convert(cube, (unsigned)(task - cube->plan->keys.count), error) || fall_back_if_growing(cube, error);
    if (cube->phase == COLLECT)
        return collect(cube, (unsigned)task, error) || fall_back_if_growing(cube, error);
    return weigh(cube, worker, task, error) || fall_back_to_hashing(error);
}

static SkFlow claim(SkOperator *self, unsigned index, uint64_t *morsel, GError **error) {
    Cube *cube = (Cube *)self;
    Worker *worker = &cube->workers[index];
    SkFinishedCells *finished = &worker->finished;
    SkFlow flow = sk_rollup_claim(cube->rollup, index);
    if (flow != SK_FLOW_OK)
        return flow;
    if (finished->cells == NULL) {
        finished->room = self->query->batch_rows;
        finished->cells =
            sk_arena_alloc(worker->persistent, finished->room, worker->format.stride * sizeof(uint64_t), error);
        if (finished->cells == NULL || (cube->plan->grouping_id != NULL &&
                                        (finished->grouping_ids = sk_arena_alloc(worker->persistent, finished->room,
                                                                                 sizeof(int64_t), error)) == NULL))
            return SK_FLOW_ERROR;
    }
    worker->batches_left = BATCHES_PER_MORSEL;
    *morsel = cube->next_morsel++;
    return SK_FLOW_OK;
}

/* @any has the bits of all the keys. Each set rolls up about half of the dimensions, and often fills a batch. */
static bool decode_dimension(const Cube *cube, const Worker *worker, size_t dimension, const uint64_t *keys,
                             const uint64_t *any, SkVector *out, GError **error) {
    const SkKeyLayout *layout = worker->format.layout;
    const SkKeyField *field = &layout->fields[layout->level_of[dimension]];
    *out = cube->values[dimension];
    out->codes = sk_constant_codes;
    if (sk_key_code(field, any) == 0)
        return true;
    uint32_t *codes = sk_arena_alloc(worker->scratch, worker->finished.count, sizeof *codes, error);
    if (codes == NULL)
        return false;
    sk_cell_keys_unpack(field, keys, layout->n_words, worker->finished.count, codes);
    out->codes = codes;
    return true;
}

/* The keys side by side, so that each dimension is unpacked by vector instructions. */
static const uint64_t *gather_keys(const Worker *worker, uint64_t *any, GError **error) {
    size_t n_words = worker->format.layout->n_words, stride = worker->format.stride, count = worker->finished.count;
    uint64_t *restrict keys = sk_arena_alloc(worker->scratch, count * n_words, sizeof *keys, error);
    const uint64_t *cells = worker->finished.cells;
    for (size_t word = 0; keys != NULL && word < n_words; word++) {
        uint64_t bits = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            bits |= keys[i * n_words + word] = cells[i * stride + word];
        any[word] = bits;
    }
    return keys;
}

static bool decode(const Cube *cube, const Worker *worker, SkBatch *out, GError **error) {
    SkColumns columns = cube->base.plan->columns;
    const SkFinishedCells *finished = &worker->finished;
    const uint64_t *keys = NULL;
    uint64_t any[SK_MAX_KEY_WORDS];
    sk_arena_reset(worker->scratch);
    *out = (SkBatch){finished->count, columns.count,
                     sk_arena_alloc(worker->scratch, columns.count, sizeof(SkVector), error)};
    bool decoded = out->columns != NULL;
    for (size_t i = 0; decoded && i < columns.count; i++) {
        const SkColumn *column = columns.items[i];
        int dimension = sk_columns_find(cube->plan->key_results, column);
        if (dimension >= 0) {
            decoded = (keys != NULL || (keys = gather_keys(worker, any, error)) != NULL) &&
                      decode_dimension(cube, worker, (size_t)dimension, keys, any, &out->columns[i], error);
        } else if (column == cube->plan->grouping_id) {
            out->columns[i] = (SkVector){column->type, .n_entries = finished->count, .i64 = finished->grouping_ids};
        } else {
            size_t measure = 0;
            while (cube->plan->measures[measure].result != column)
                measure++;
            decoded =
                sk_measures_finish(worker->format.measures, measure, finished->cells + worker->format.layout->n_words,
                                   worker->format.stride, finished->count, worker->scratch, &out->columns[i], error);
        }
    }
    return decoded;
}

static SkFlow read_cells(SkOperator *self, unsigned index, SkBatch *out, GError **error) {
    Cube *cube = (Cube *)self;
    Worker *worker = &cube->workers[index];
    if (worker->batches_left == 0)
        return SK_FLOW_END;
    SkFlow flow = sk_rollup_work(cube->rollup, index, &worker->finished, error);
    if (flow == SK_FLOW_ERROR)
        fall_back_if_growing(cube, error);
    if (flow == SK_FLOW_ERROR || (flow == SK_FLOW_END && worker->finished.count == 0))
        return flow;
    *out = (SkBatch){0};
    if (flow == SK_FLOW_OK && !worker->finished.is_due)
        return SK_FLOW_OK;
    worker->batches_left--;
    bool decoded = decode(cube, worker, out, error) || fall_back_if_growing(cube, error);
    worker->finished.count = 0;
    worker->finished.is_due = false;
    return decoded ? SK_FLOW_OK : SK_FLOW_ERROR;
}

static double progress(SkOperator *self) {
    SkRollup *rollup = ((Cube *)self)->rollup;
    return rollup != NULL ? sk_rollup_progress(rollup) : 0;
}

static void release(SkOperator *self) {
    Cube *cube = (Cube *)self;
    sk_rollup_free(atomic_exchange(&cube->rollup, NULL));
    free_pairs(cube);
    for (Worker *worker = cube->workers; worker < cube->workers + self->query->n_workers; worker++) {
        sk_stamper_free(worker->stamper);
        sk_weigher_free(worker->weigher);
        sk_cell_table_free(worker->table);
        sk_cell_list_unref(worker->cells);
        g_ptr_array_unref(worker->earlier);
        sk_arena_free(worker->scratch);
        sk_arena_free(worker->persistent);
    }
    for (size_t i = 0; i < cube->plan->keys.count; i++)
        sk_dictionary_free(cube->dictionaries[i]);
    sk_account_free(cube->dictionary_account);
    g_async_queue_unref(cube->jobs);
    sk_heavy_ids_free(cube->heavy_ids);
    sk_sets_free(cube->sets);
    g_ptr_array_unref(cube->layouts);
    g_mutex_clear(&cube->layout_lock);
    sk_spill_free(cube->spill);
    sk_measures_free(cube->measures);
    g_free(cube->pairs);
    g_free(cube->workers);
}

SkOperator *sk_cube_new(SkQuery *query, const SkPlan *plan) {
    static const SkSourceOps source = {.claim = claim, .read = read_cells, .progress = progress};
    static const SkSinkOps sink = {.consume = consume, .next_phase = next_phase, .run_task = run_task};
    static const SkOperatorClass class = {.name = "the cube", .source = &source, .sink = &sink, .release = release};
    Cube *cube = sk_operator_new(&class, sizeof(Cube), query, plan);
    SkAccount *account = cube->base.account;
    cube->plan = &plan->aggregate;
    cube->measures = sk_measures_new(plan);
    cube->spill = sk_spill_new(query, account);
    cube->dictionary_account = sk_account_new(account, "the cube's dictionaries");
    cube->layouts = g_ptr_array_new_with_free_func(g_free);
    cube->jobs = g_async_queue_new_full(sk_free);
    g_mutex_init(&cube->layout_lock);
    sk_null_dimensions_init(&cube->nulls, query, cube->plan);
    for (size_t i = 0; i < cube->plan->keys.count; i++)
        cube->dictionaries[i] =
            sk_dictionary_new(cube->dictionary_account, cube->plan->keys.items[i]->type, query->n_workers);
    cube->pairs = g_new(SkPairs, cube->measures->n_groups);
    for (size_t i = 0; i < cube->measures->n_groups; i++)
        cube->pairs[i] = (SkPairs){&cube->measures->groups[i],
                                   sk_partitioner_new(query, account, cube->spill, cube->measures->n_groups)};
    cube->workers = g_new(Worker, query->n_workers);
    for (unsigned i = 0; i < query->n_workers; i++)
        cube->workers[i] = (Worker){.scratch = sk_arena_new(account),
                                    .persistent = sk_arena_new(account),
                                    .earlier = g_ptr_array_new_with_free_func((GDestroyNotify)sk_cell_list_unref)};
    return &cube->base;
}
