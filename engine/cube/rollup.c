#include "engine/cube/rollup.h"

#include "engine/base/span.h"
#include "engine/cube/table.h"
#include "engine/types/compare.h"

#define MOST_SPLIT_BITS 6
#define CHUNKS_PER_STEP 16
#define FEWEST_CHUNKS_IN_SLICE 4

typedef enum {
    FINISH,  /* each chunk is rolled up on its own */
    SPLIT,   /* drops the cells that have ALL in @field, and divides the rest by some of their fixed bits */
    MERGE,   /* adds cells up, with @field as ALL */
    SCATTER, /* divides cells so that those which a MERGE would add up stay together */
} TaskKind;

/* The results of a task's slices. */
typedef struct {
    atomic_size_t n_running, references;
    size_t n_slices, n_parts;
    int64_t *chains_ns;  /* of each slice */
    SkCellList *parts[]; /* slice by slice */
} Fork;

typedef struct {
    TaskKind kind;
    SkCellList *list;
    const SkKeyField *field; /* may be NULL */
    size_t level;            /* levels before it are settled once the task is done */
    SkSetRange sets;
    double share;          /* of the whole roll-up */
    SkKeyField split_bits; /* choose a cell's part; a SCATTER takes as many from a hash */
    size_t next_chunk, end_chunk;
    Fork *fork; /* may be NULL */
    size_t slice;
    int64_t chain_ns; /* its time so far, after the longest chain of tasks that it waited for */
} Task;

typedef struct {
    Task task; /* no list: idle */
    bool has_begun;
    int64_t mark; /* up to which its time is in the task's chain */
    SkBuffer buffer;
    SkChunkRollup *chunk_rollup;
    SkCellTable *table;
    SkCellList *parts[1 << MOST_SPLIT_BITS];
} Worker;

struct SkRollup {
    SkOperator *owner;
    SkCellFormat format;
    const SkGroupingSets *sets;
    Worker *workers;
    size_t root_bytes;
    GMutex lock; /* guards the rest */
    GArray *tasks;
    unsigned n_busy;
    bool anyone_parked;
    double done;
};

/* The highest bits, @most at most, among the levels before @level in which the list's keys differ; none has width 0. */
static SkKeyField fixed_varying_bits(const SkCellList *list, size_t level, unsigned most) {
    const SkKeyField *fields = list->format.layout->fields;
    for (size_t first = 0; first < level; first++) {
        unsigned word = fields[first].word;
        uint64_t varying = list->varying[word] & fields[first].mask;
        if (varying == 0)
            continue;
        size_t last = first;
        while (last + 1 < level && fields[last + 1].word == word)
            last++;
        unsigned top = g_bit_storage(varying), width = MIN(most, top - fields[last].shift);
        return (SkKeyField){
            .word = word, .shift = top - width, .width = width, .mask = ((UINT64_C(1) << width) - 1) << (top - width)};
    }
    return (SkKeyField){0};
}

static size_t n_parts_of(const Task *task) { return task->kind == FINISH ? 0 : (size_t)1 << task->split_bits.width; }

static Fork *fork_new(size_t n_slices, size_t n_parts) {
    Fork *fork = g_malloc0(sizeof(Fork) + n_slices * n_parts * sizeof(SkCellList *));
    fork->n_running = fork->references = fork->n_slices = n_slices;
    fork->n_parts = n_parts;
    fork->chains_ns = g_new0(int64_t, n_slices);
    return fork;
}

static void fork_unref(Fork *fork) {
    if (fork == NULL || --fork->references > 0)
        return;
    for (size_t i = 0; i < fork->n_slices * fork->n_parts; i++)
        sk_cell_list_unref(fork->parts[i]);
    g_free(fork->chains_ns);
    g_free(fork);
}

static void task_clear(Task *task) {
    g_clear_pointer(&task->list, sk_cell_list_unref);
    g_clear_pointer(&task->fork, fork_unref);
}

/* A list gets the workers' share that it has of the first one. One is left out, since tasks come in twos. */
static size_t count_slices(const SkRollup *rollup, const SkCellList *list) {
    size_t chunk_bytes = rollup->format.chunk_cells * rollup->format.stride * sizeof(uint64_t);
    size_t share = (rollup->owner->query->n_workers - 1) * MIN(list->n_bytes, rollup->root_bytes) / rollup->root_bytes;
    size_t worthwhile = MIN(list->n_bytes / chunk_bytes / FEWEST_CHUNKS_IN_SLICE, list->n_chunks);
    return MAX(MIN(share, worthwhile), 1);
}

static void queue(SkRollup *rollup, Task task) {
    task.list = sk_cell_list_ref(task.list);
    g_array_append_val(rollup->tasks, task);
}

static void push(SkRollup *rollup, Task task) {
    const SkCellFormat *format = &rollup->format;
    const SkCellList *list = task.list;
    size_t n_slices = count_slices(rollup, list);
    if (task.kind == SPLIT) {
        size_t payload_bytes = list->n_bytes - list->n_cells * format->stride * sizeof(uint64_t);
        size_t n_full_chunks = MAX(list->n_cells / format->chunk_cells, payload_bytes / format->chunk_payload_bytes);
        task.split_bits = fixed_varying_bits(list, task.level, MIN(g_bit_storage(n_full_chunks) + 1, MOST_SPLIT_BITS));
    } else if (task.kind == MERGE && n_slices > 1) {
        task.kind = SCATTER;
        task.split_bits.width = MIN(g_bit_storage(n_slices) + 1, MOST_SPLIT_BITS);
    }
    if (task.kind == FINISH)
        task.share /= (double)n_slices;
    else if (n_slices > 1)
        task.fork = fork_new(n_slices, n_parts_of(&task));
    for (task.slice = 0; task.slice < n_slices; task.slice++) {
        task.next_chunk = task.end_chunk;
        task.end_chunk = list->n_chunks * (task.slice + 1) / n_slices;
        queue(rollup, task);
    }
}

/* Queues a MERGE for each part that @scatter has made, as the slices of one fork. */
static void push_merges(SkRollup *rollup, const Task *scatter, SkCellList *const *parts) {
    size_t n_parts = n_parts_of(scatter);
    Task task = {
        MERGE, NULL, scatter->field, scatter->level, scatter->sets, scatter->share, .fork = fork_new(n_parts, 1)};
    for (; task.slice < n_parts; task.slice++) {
        task.list = parts[task.slice];
        task.end_chunk = task.list->n_chunks;
        queue(rollup, task);
    }
}

/* Queues what comes next for the cells that a task has made. The lock must be held. */
static void follow_up(SkRollup *rollup, SkCellList *list, size_t level, SkSetRange sets, double share) {
    const SkKeyLayout *layout = rollup->format.layout;
    bool settled = level == layout->n_fields;
    if (list->n_cells == 0) {
        rollup->done += share;
    } else if (list->n_chunks == 1 || (settled && !list->has_repeats)) {
        push(rollup, (Task){FINISH, list, NULL, level, sets, share});
    } else if (fixed_varying_bits(list, level, 1).width > 0) {
        push(rollup, (Task){SPLIT, list, NULL, level, sets, share});
    } else if (settled) {
        push(rollup, (Task){MERGE, list, NULL, level, sets, share});
    } else {
        uint32_t divide = sk_sets_divide(rollup->sets, sets, level);
        double kept_share = share * (divide - sets.first) / (sets.end - sets.first);
        const SkKeyField *field = &layout->fields[level];
        if (divide < sets.end)
            push(rollup, (Task){MERGE, list, field, level + 1, {divide, sets.end}, share - kept_share});
        if (divide > sets.first)
            push(rollup, (Task){SPLIT, list, field, level + 1, {sets.first, divide}, kept_share});
    }
}

SkRollup *sk_rollup_new(SkOperator *owner, SkCellList *cells, const SkGroupingSets *sets) {
    SkRollup *rollup = g_new(SkRollup, 1);
    *rollup = (SkRollup){.owner = owner,
                         .format = cells->format,
                         .sets = sets,
                         .workers = g_new0(Worker, owner->query->n_workers),
                         .root_bytes = MAX(cells->n_bytes, 1),
                         .tasks = g_array_new(FALSE, FALSE, sizeof(Task))};
    g_mutex_init(&rollup->lock);
    for (unsigned i = 0; i < owner->query->n_workers; i++)
        rollup->workers[i] =
            (Worker){.buffer = {rollup->format.account}, .chunk_rollup = sk_chunk_rollup_new(&rollup->format, sets)};
    SkSetRange all = {0, (uint32_t)sets->count};
    /* Many workers bring many repeats of each key, which every level would otherwise copy. */
    if (cells->has_repeats && count_slices(rollup, cells) > 1)
        push(rollup, (Task){MERGE, cells, NULL, 0, all, 1});
    else
        follow_up(rollup, cells, 0, all, 1);
    return rollup;
}

static void drop_task(Worker *worker) {
    for (size_t i = 0; i < n_parts_of(&worker->task); i++)
        g_clear_pointer(&worker->parts[i], sk_cell_list_unref);
    task_clear(&worker->task);
    g_clear_pointer(&worker->table, sk_cell_table_free);
    worker->has_begun = false;
}

void sk_rollup_free(SkRollup *rollup) {
    if (rollup == NULL)
        return;
    for (unsigned i = 0; i < rollup->owner->query->n_workers; i++) {
        drop_task(&rollup->workers[i]);
        sk_chunk_rollup_free(rollup->workers[i].chunk_rollup);
        sk_buffer_clear(&rollup->workers[i].buffer);
    }
    for (size_t i = 0; i < rollup->tasks->len; i++)
        task_clear(&g_array_index(rollup->tasks, Task, i));
    g_array_unref(rollup->tasks);
    g_mutex_clear(&rollup->lock);
    g_free(rollup->workers);
    g_free(rollup);
}

SkFlow sk_rollup_claim(SkRollup *rollup, unsigned worker) {
    Task *task = &rollup->workers[worker].task;
    if (task->list != NULL)
        return SK_FLOW_OK;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rollup->lock);
    if (rollup->tasks->len == 0) {
        rollup->anyone_parked = true;
        return rollup->n_busy > 0 ? SK_FLOW_PARK : SK_FLOW_END;
    }
    *task = g_array_index(rollup->tasks, Task, rollup->tasks->len - 1);
    g_array_set_size(rollup->tasks, rollup->tasks->len - 1);
    rollup->n_busy++;
    return SK_FLOW_OK;
}

double sk_rollup_progress(SkRollup *rollup) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rollup->lock);
    return MIN(rollup->done, 1);
}

static void begin(SkRollup *rollup, Worker *worker) {
    const Task *task = &worker->task;
    worker->has_begun = true;
    if (task->kind == MERGE) {
        worker->table = sk_cell_table_new(&rollup->format, task->list->n_cells / 3);
        return;
    }
    for (size_t i = 0; i < n_parts_of(task); i++) {
        worker->parts[i] = sk_cell_list_new(&rollup->format);
        worker->parts[i]->has_repeats = task->list->has_repeats;
    }
}

/* Puts @cell in @part if it is @wanted, which is not a branch unless it has growing states. */
SK_INLINE bool put(SkCellShape shape, SkCellList *part, const uint64_t *cell, bool wanted, GError **error) {
    if (shape.n_key_words + shape.n_sums < shape.stride && part->format.measures->n_growing > 0)
        return !wanted || sk_cell_list_append(part, cell, error);
    if (G_UNLIKELY(part->next == part->end) && !sk_cell_list_add_chunk(part, error))
        return false;
    uint64_t *next = part->next;
    part->next = next + wanted * shape.stride;
    sk_words_copy(next, cell, shape.stride);
    return true;
}

SK_INLINE bool split(SkCellShape shape, Worker *worker, const uint64_t *cells, size_t count, GError **error) {
    SkKeyField bits = worker->task.split_bits;
    SkKeyField needed = worker->task.field != NULL ? *worker->task.field : (SkKeyField){.mask = SK_KEY_MARK};
    for (const uint64_t *cell = cells; cell < cells + count * shape.stride; cell += shape.stride)
        if (!put(shape, worker->parts[sk_key_code(&bits, cell)], cell, (cell[needed.word] & needed.mask) != 0, error))
            return false;
    return true;
}

SK_INLINE bool scatter(SkCellShape shape, Worker *worker, const uint64_t *cells, size_t count, GError **error) {
    SkKeyField rolled_up = worker->task.field != NULL ? *worker->task.field : (SkKeyField){0};
    unsigned shift = 64 - worker->task.split_bits.width;
    for (const uint64_t *cell = cells; cell < cells + count * shape.stride; cell += shape.stride) {
        /* Not sk_key_hash(), or each part would crowd a few stretches of its table. */
        uint64_t hash = 0;
        for (size_t word = 0; word < shape.n_key_words; word++)
            hash = sk_hash_words(hash, word == rolled_up.word ? cell[word] & ~rolled_up.mask : cell[word]);
        if (!put(shape, worker->parts[hash >> shift], cell, true, error))
            return false;
    }
    return true;
}

static bool take_chunk(SkRollup *rollup, Worker *worker, GError **error) {
    Task *task = &worker->task;
    size_t count = 0;
    const uint64_t *cells = sk_cell_list_read(task->list, task->next_chunk++, &worker->buffer, &count, error);
    if (cells == NULL)
        return false;
    if (task->kind == FINISH)
        return sk_chunk_rollup_start(worker->chunk_rollup, cells, count, task->list->has_repeats, task->level,
                                     task->sets, error);
    if (task->kind == MERGE)
        return sk_cell_table_add(worker->table, cells, count, task->field, error);
    bool done = false;
    if (task->kind == SPLIT)
        SK_WITH_CELL_SHAPE(&rollup->format, done = split(shape, worker, cells, count, error));
    else
        SK_WITH_CELL_SHAPE(&rollup->format, done = scatter(shape, worker, cells, count, error));
    return done;
}

/* For EXPLAIN ANALYZE. A morsel may hold many tasks or a part of one, so the scheduler cannot see their chains. */
static void lengthen_chain(Worker *worker) {
    worker->task.chain_ns += sk_span_mark() - worker->mark;
    sk_span_follow(worker->task.chain_ns);
    worker->mark = sk_span_mark();
}

/* Leaves the worker's parts with its fork. If it is the last, it then takes those of all the slices. */
static bool join(Worker *worker, bool *is_last, GError **error) {
    Fork *fork = worker->task.fork;
    for (size_t i = 0; i < fork->n_parts; i++)
        fork->parts[worker->task.slice * fork->n_parts + i] = g_steal_pointer(&worker->parts[i]);
    lengthen_chain(worker);
    fork->chains_ns[worker->task.slice] = worker->task.chain_ns;
    *is_last = --fork->n_running == 0;
    for (size_t slice = 0; *is_last && slice < fork->n_slices; slice++)
        worker->task.chain_ns = MAX(worker->task.chain_ns, fork->chains_ns[slice]);
    for (size_t i = 0; *is_last && i < fork->n_parts; i++) {
        worker->parts[i] = g_steal_pointer(&fork->parts[i]);
        for (size_t slice = 1; slice < fork->n_slices; slice++)
            if (!sk_cell_list_absorb(worker->parts[i], fork->parts[slice * fork->n_parts + i], error))
                return false;
    }
    return true;
}

/* The lock must be held. */
static void follow_up_parts(SkRollup *rollup, const Task *task, SkCellList *const *parts) {
    if (task->kind == SCATTER) {
        push_merges(rollup, task, parts);
        return;
    }
    size_t n_parts = n_parts_of(task), n_cells = 0;
    for (size_t i = 0; i < n_parts; i++)
        n_cells += parts[i]->n_cells;
    for (size_t i = 0; n_cells > 0 && i < n_parts; i++)
        follow_up(rollup, parts[i], task->level, task->sets, task->share * (double)parts[i]->n_cells / (double)n_cells);
    rollup->done += n_cells == 0 ? task->share : 0;
}

/* Gives whether a parked worker should be woken. */
static bool hand_on(SkRollup *rollup, Worker *worker, bool is_last) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rollup->lock);
    SK_SERIAL_SECTION;
    size_t n_earlier = rollup->tasks->len;
    if (is_last)
        follow_up_parts(rollup, &worker->task, worker->parts);
    for (size_t i = n_earlier; i < rollup->tasks->len; i++)
        g_array_index(rollup->tasks, Task, i).chain_ns = worker->task.chain_ns;
    bool wake = (--rollup->n_busy == 0 || rollup->tasks->len > 0) && rollup->anyone_parked;
    rollup->anyone_parked &= !wake;
    return wake;
}

static bool end_task(SkRollup *rollup, Worker *worker, GError **error) {
    const Task *task = &worker->task;
    if (task->kind == MERGE && (worker->parts[0] = sk_cell_table_finish(worker->table, error)) == NULL)
        return false;
    for (size_t i = 0; i < n_parts_of(task); i++)
        if ((task->fork != NULL && !sk_cell_list_trim(worker->parts[i], error)) ||
            !sk_cell_list_close(worker->parts[i], error))
            return false;
    bool is_last = true;
    if (task->fork != NULL && !join(worker, &is_last, error))
        return false;
    lengthen_chain(worker);
    if (hand_on(rollup, worker, is_last))
        sk_operator_wake(rollup->owner);
    drop_task(worker);
    if (rollup->format.measures->n_growing > 0 && worker->buffer.capacity > rollup->format.chunk_payload_bytes)
        sk_buffer_clear(&worker->buffer);
    return true;
}

SkFlow sk_rollup_work(SkRollup *rollup, unsigned worker_index, SkFinishedCells *out, GError **error) {
    Worker *worker = &rollup->workers[worker_index];
    for (size_t step = 0; step < CHUNKS_PER_STEP && !out->is_due; step++) {
        if (sk_rollup_claim(rollup, worker_index) != SK_FLOW_OK)
            return SK_FLOW_END;
        if (!worker->has_begun)
            begin(rollup, worker);
        bool worked = false;
        worker->mark = sk_span_mark();
        if (!sk_chunk_rollup_is_done(worker->chunk_rollup))
            worked = sk_chunk_rollup_continue(worker->chunk_rollup, out, error);
        else if (worker->task.next_chunk < worker->task.end_chunk)
            worked = take_chunk(rollup, worker, error);
        else
            worked = end_task(rollup, worker, error);
        if (!worked)
            return SK_FLOW_ERROR;
        lengthen_chain(worker);
    }
    return SK_FLOW_OK;
}
