/* The scheduler, with a source that parks at random and whose rows are the numbers 0, 1, 2, ... */
#include "engine/exec/ops/limit.h"
#include "engine/exec/ops/result_queue.h"
#include "engine/exec/ops/sort/sort.h"
#include "engine/exec/ops/streaming.h"
#include "engine/exec/runtime/execution.h"
#include "engine/types/compare.h"

#define MORSEL_ROWS 700
#define ENDLESS UINT32_MAX

typedef struct {
    int64_t next, end;
    int64_t values[MORSEL_ROWS];
    SkVector column;
    uint64_t n_calls;
} Reader;

typedef struct {
    SkOperator base;
    uint64_t first_morsel, n_morsels;
    int64_t bad_row;
    atomic_uint_fast64_t next_morsel;
    Reader readers[8];
} Numbers;

static SkFlow claim_numbers(SkOperator *op, unsigned worker, uint64_t *morsel, G_GNUC_UNUSED GError **error) {
    Numbers *self = (Numbers *)op;
    Reader *reader = &self->readers[worker];
    /* The wake-up that comes just before parking is the one that is easy to lose. */
    if (sk_hash_words(reader->n_calls++, worker) % 4 == 0) {
        sk_operator_wake(op);
        return SK_FLOW_PARK;
    }
    *morsel = atomic_fetch_add(&self->next_morsel, 1);
    reader->next = (int64_t)(self->first_morsel + *morsel) * MORSEL_ROWS;
    reader->end = reader->next + MORSEL_ROWS;
    return *morsel < self->n_morsels ? SK_FLOW_OK : SK_FLOW_END;
}

static SkFlow read_numbers(SkOperator *op, unsigned worker, SkBatch *out, GError **error) {
    Numbers *self = (Numbers *)op;
    Reader *reader = &self->readers[worker];
    if (reader->next == reader->end)
        return SK_FLOW_END;
    size_t n_rows = sk_hash_words(reader->n_calls++, worker) % (size_t)(reader->end - reader->next + 1);
    if (n_rows % 16 == 0)
        g_thread_yield();
    for (size_t i = 0; i < n_rows; i++) {
        if (reader->next == self->bad_row) {
            sk_fail(error, SK_ERROR_EXECUTION, "a bad row");
            return SK_FLOW_ERROR;
        }
        reader->values[i] = reader->next++;
    }
    reader->column = (SkVector){.type = sk_type(SK_BIGINT), .n_entries = n_rows, .i64 = reader->values};
    *out = (SkBatch){n_rows, 1, &reader->column};
    return SK_FLOW_OK;
}

typedef struct {
    SkAccount *budget;
    SkQuery *query;
    SkExecution *execution;
    SkResultStore *results;
    SkOperator *queue;
    GAsyncQueue *news; /* the run when rows arrive, its execution when it ends */
    SkColumn column;
    const SkColumn *columns[1];
    SkPlan input, node, *inputs[1];
} Fixture;

static void tell_rows(void *data) { g_async_queue_push(((Fixture *)data)->news, data); }

static void tell_end(void *data) {
    Fixture *fixture = data;
    g_autoptr(GAsyncQueue) news = g_async_queue_ref(fixture->news);
    g_async_queue_push(news, fixture->execution);
}

/* Whether fixtures have enough memory for their pipelines to overlap. */
static bool overlaps;

static Fixture *fixture_new(SkPool *pool) {
    g_autoptr(SkSettings) settings = sk_settings_new();
    Fixture *fixture = g_new0(Fixture, 1);
    fixture->budget = sk_budget_new(overlaps ? (size_t)4 << 30 : 8 << 20);
    fixture->query = sk_query_new(settings, pool, fixture->budget, "default", "test");
    fixture->execution = sk_execution_new(fixture->query);
    sk_execution_allow_overlap(fixture->execution);
    fixture->news = g_async_queue_new();
    fixture->results = sk_result_store_new(fixture->query, tell_rows, fixture);
    fixture->queue = sk_execution_own(fixture->execution, sk_result_queue_new(fixture->query, fixture->results));
    fixture->column.type = sk_type(SK_BIGINT);
    fixture->columns[0] = &fixture->column;
    fixture->input.columns = (SkColumns){fixture->columns, 1};
    fixture->inputs[0] = &fixture->input;
    fixture->node = (SkPlan){.columns = fixture->input.columns, .inputs = fixture->inputs, .n_inputs = 1};
    return fixture;
}

static void fixture_free(Fixture *fixture) {
    sk_execution_free(fixture->execution);
    sk_result_store_free(fixture->results);
    sk_query_free(fixture->query);
    g_assert_cmpuint(sk_account_usage(fixture->budget).held, ==, 0);
    sk_account_free(fixture->budget);
    g_async_queue_unref(fixture->news);
    g_free(fixture);
}

static void connect_operators(Fixture *fixture, SkOperator *source, SkOperator *sink) {
    sk_execution_add_pipeline(fixture->execution, (SkOperator *[]){source, sink}, 2);
}

static Numbers *add_numbers(Fixture *fixture, uint64_t first_morsel, uint64_t n_morsels, SkOperator *sink) {
    static const SkSourceOps source = {.claim = claim_numbers, .read = read_numbers};
    static const SkOperatorClass class = {.name = "numbers", .source = &source};
    Numbers *numbers = sk_operator_new(&class, sizeof *numbers, fixture->query, NULL);
    numbers->first_morsel = first_morsel;
    numbers->n_morsels = n_morsels;
    numbers->bad_row = -1;
    connect_operators(fixture, sk_execution_own(fixture->execution, &numbers->base), sink);
    return numbers;
}

/* Starts the run, and counts its rows, which must go from @first in steps of @step. */
static int64_t count_rows(Fixture *fixture, int64_t first, int64_t step) {
    sk_execution_start(fixture->execution, tell_end, fixture);
    int64_t count = 0;
    for (bool ended = false; !ended;) {
        ended = g_async_queue_pop(fixture->news) == fixture->execution;
        for (SkRows *rows; (rows = sk_result_store_take(fixture->results)) != NULL; sk_rows_free(rows))
            for (size_t i = 0; i < rows->n_rows; i++, count++)
                g_assert_cmpint(rows->columns[0].integers[i], ==, first + count * step);
    }
    return count;
}

static void cancel_and_wait(Fixture *fixture) {
    sk_execution_cancel(fixture->execution, SK_ERROR_TIMEOUT);
    while (g_async_queue_pop(fixture->news) != fixture->execution)
        continue;
    g_assert_error(sk_execution_error(fixture->execution), SK_ERROR, SK_ERROR_TIMEOUT);
}

static void check_order(SkPool *pool, unsigned round) {
    Fixture *fixture = fixture_new(pool);
    add_numbers(fixture, 0, round, fixture->queue);
    add_numbers(fixture, round, 0, fixture->queue);
    add_numbers(fixture, round, 20, fixture->queue);
    g_assert_cmpint(count_rows(fixture, 0, 1), ==, (round + 20) * MORSEL_ROWS);
    g_assert_no_error(sk_execution_error(fixture->execution));
    g_assert_cmpfloat(sk_execution_progress(fixture->execution), ==, 1);
    fixture_free(fixture);
}

static void check_limit(SkPool *pool, unsigned round) {
    Fixture *fixture = fixture_new(pool);
    fixture->node.sort = (SkSortPlan){.offset = round * 77, .limit = 1 + round * round};
    SkOperator *limit = sk_execution_own(fixture->execution, sk_limit_new(fixture->query, &fixture->node));
    add_numbers(fixture, 0, 2, limit);
    add_numbers(fixture, 2, ENDLESS, limit);
    add_numbers(fixture, 0, 1, limit)->bad_row = 0;
    connect_operators(fixture, limit, fixture->queue);
    sk_execution_measure(fixture->execution);
    g_assert_cmpint(count_rows(fixture, fixture->node.sort.offset, 1), ==, fixture->node.sort.limit);
    g_assert_no_error(sk_execution_error(fixture->execution));
    g_assert_cmpint(sk_execution_stats(fixture->execution, &fixture->node).rows, ==, fixture->node.sort.limit);
    fixture_free(fixture);
}

static void check_sort(SkPool *pool, unsigned round) {
    Fixture *fixture = fixture_new(pool);
    if (round % 2 == 1)
        sk_account_force_spill(fixture->query->account);
    SkSortKey key = {&fixture->column, {.descending = true}};
    fixture->node.sort = (SkSortPlan){.order = {&key, 1}, .limit = -1};
    SkOperator *sort = sk_execution_own(fixture->execution, sk_sort_new(fixture->query, &fixture->node));
    add_numbers(fixture, 0, round, sort);
    connect_operators(fixture, sort, fixture->queue);
    g_assert_cmpint(count_rows(fixture, (int64_t)round * MORSEL_ROWS - 1, -1), ==, round * MORSEL_ROWS);
    g_assert_no_error(sk_execution_error(fixture->execution));
    fixture_free(fixture);
}

/* A union of sorts, each of a union. An error in a later one may come before any row. */
static void check_branches(SkPool *pool, unsigned round) {
    Fixture *fixture = fixture_new(pool);
    SkSortKey key = {&fixture->column};
    fixture->node.sort = (SkSortPlan){.order = {&key, 1}, .limit = -1};
    bool fails = round % 4 == 0;
    uint64_t n_morsels = 0;
    for (unsigned branch = 0; branch < 6; branch++) {
        SkOperator *sort = sk_execution_own(fixture->execution, sk_sort_new(fixture->query, &fixture->node));
        uint64_t size = sk_hash_words(round, branch) % 4;
        add_numbers(fixture, n_morsels + 1, size, sort);
        add_numbers(fixture, n_morsels, 1, sort)->bad_row =
            fails && branch == 4 ? (int64_t)n_morsels * MORSEL_ROWS : -1;
        connect_operators(fixture, sort, fixture->queue);
        add_numbers(fixture, n_morsels + 1 + size, branch % 2, fixture->queue);
        n_morsels += 1 + size + branch % 2;
    }
    bool may_overlap = overlaps && round % 5 != 0;
    if (!may_overlap)
        sk_execution_forbid_overlap(fixture->execution);
    int64_t n_rows = count_rows(fixture, 0, 1);
    g_assert_true(may_overlap || !sk_execution_has_overlapped(fixture->execution));
    g_assert_cmpint(sk_execution_error(fixture->execution) != NULL, ==, fails);
    g_assert_cmpint(n_rows == (int64_t)n_morsels * MORSEL_ROWS, ==, !fails);
    fixture_free(fixture);
}

/* A source whose one morsel has no rows, and does not end until another such has begun. */
typedef struct Partner {
    SkOperator base;
    const struct Partner *other;
    atomic_bool has_begun;
} Partner;

static SkFlow claim_once(SkOperator *op, G_GNUC_UNUSED unsigned worker, uint64_t *morsel,
                         G_GNUC_UNUSED GError **error) {
    *morsel = 0;
    if (atomic_exchange(&((Partner *)op)->has_begun, true))
        return SK_FLOW_END;
    sk_operator_wake(op);
    return SK_FLOW_OK;
}

static SkFlow await_partner(SkOperator *op, G_GNUC_UNUSED unsigned worker, G_GNUC_UNUSED SkBatch *out,
                            G_GNUC_UNUSED GError **error) {
    return ((Partner *)op)->other->has_begun ? SK_FLOW_END : SK_FLOW_PARK;
}

static SkFlow expect_release(SkOperator *op, G_GNUC_UNUSED unsigned worker, G_GNUC_UNUSED uint64_t *morsel,
                             G_GNUC_UNUSED GError **error) {
    g_assert_true(((Partner *)op)->other->base.schedule.released);
    return SK_FLOW_END;
}

/* The first two pipelines end only if they run together. The third waits for the first. */
static void check_overlap(SkPool *pool, G_GNUC_UNUSED unsigned round) {
    static const SkSourceOps meets = {.claim = claim_once, .read = await_partner}, waits = {.claim = expect_release};
    static const SkOperatorClass classes[] = {{"first", &meets}, {"second", &meets}, {"third", &waits}};
    if (!overlaps || sk_pool_size(pool) == 1)
        return;
    Fixture *fixture = fixture_new(pool);
    Partner *sources[3];
    SkOperator *sinks[3];
    for (size_t i = 0; i < 3; i++) {
        sources[i] = sk_operator_new(&classes[i], sizeof(Partner), fixture->query, NULL);
        sinks[i] = sk_execution_own(fixture->execution, sk_discard_new(fixture->query));
        connect_operators(fixture, sk_execution_own(fixture->execution, &sources[i]->base), sinks[i]);
    }
    sources[0]->other = sources[1];
    sources[1]->other = sources[2]->other = sources[0];
    sk_operator_wait_for(&sources[2]->base, sinks[0]);
    g_assert_true(sk_execution_run(fixture->execution, NULL));
    g_assert_true(sk_execution_has_overlapped(fixture->execution));
    fixture_free(fixture);
}

static void check_error(SkPool *pool, unsigned round) {
    Fixture *fixture = fixture_new(pool);
    add_numbers(fixture, 0, ENDLESS, fixture->queue)->bad_row = round * 333;
    g_assert_cmpint(count_rows(fixture, 0, 1), <=, round * 333);
    g_assert_error(sk_execution_error(fixture->execution), SK_ERROR, SK_ERROR_EXECUTION);
    fixture_free(fixture);
}

/* One endless query is never read, and another never waits. A third has to get past both. */
static void check_turns(SkPool *pool, unsigned round) {
    Fixture *unread = fixture_new(pool);
    Fixture *busy = fixture_new(pool);
    add_numbers(unread, 0, ENDLESS, unread->queue);
    add_numbers(busy, 0, ENDLESS, sk_execution_own(busy->execution, sk_discard_new(busy->query)));
    sk_execution_start(unread->execution, tell_end, unread);
    sk_execution_start(busy->execution, tell_end, busy);
    check_limit(pool, round % 8);
    cancel_and_wait(unread);
    cancel_and_wait(busy);
    fixture_free(unread);
    fixture_free(busy);
}

typedef struct {
    const char *path;
    void (*check)(SkPool *pool, unsigned round);
    unsigned n_rounds;
} Case;

static void run_case(const void *data) {
    const Case *test = data;
    for (unsigned n_threads = 1; n_threads <= 8; n_threads *= 2) {
        g_autoptr(SkPool) pool = sk_pool_new(n_threads);
        for (unsigned round = 0; round < test->n_rounds; round++) {
            overlaps = round % 3 != 0;
            test->check(pool, round);
        }
    }
}

int main(int argc, char **argv) {
    static const Case cases[] = {
        {"/execution/rows-come-in-input-order", check_order, 30},
        {"/execution/limit-stops-its-input", check_limit, 60},
        {"/execution/sort-runs-its-phases", check_sort, 24},
        {"/execution/first-error-ends-it", check_error, 40},
        {"/execution/queries-take-turns", check_turns, 5},
        {"/execution/branches-keep-their-order", check_branches, 24},
        {"/execution/independent-pipelines-overlap", check_overlap, 60},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], run_case);
    return g_test_run();
}
