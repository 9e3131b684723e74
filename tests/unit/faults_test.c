/* Fails each allocation, spill write and spill read in turn, for every statement of the scripts in tests/faults/sweep.
 * The statement must give the error or its usual answer, and leave no memory, descriptor or file behind.
 *
 * A statement that opens with "-- setup" is only run. The others must do the same each time that they are run.
 * A quick run tries a sample of a long statement's fault points; `-m thorough` tries them all, in every manner. */
#include "tests/unit/world.h"

#include "engine/session.h"

#include <glib/gstdio.h>

#define QUICK_TRIALS 40
#define NEVER INT64_MAX

typedef struct {
    const char *name, *threads, *spill, *batch_rows;
    bool lasting; /* every later fault point fails too, as when the memory or the disk is really full */
    bool quick;
} Manner;

static const Manner manners[] = {
    {"plain", "1", "false", "2048", .quick = true},
    {"spilled", "1", "true", "3", .quick = true},
    {"parallel", "3", "true", "3", .lasting = true, .quick = true},
    {"plain-lasting", "1", "false", "2048", .lasting = true},
    {"spilled-lasting", "1", "true", "2048", .lasting = true},
    {"parallel-once", "3", "false", "3"},
};

typedef struct {
    const Manner *manner;
    const char *script;
} Sweep;

typedef struct {
    const World *world;
    const char *sql;
    char *answer, *files;
    size_t n_descriptors;
} Usual;

static int compare_texts(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* The order of rows may follow the order of the work. */
static char *sort_words(const char *text) {
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    qsort(words, g_strv_length(words), sizeof *words, compare_texts);
    return g_strjoinv(" ", words);
}

static void list_folder(const char *path, bool with_sizes, GString *listing) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        GStatBuf status;
        if (g_str_has_prefix(name, "catalog.db") || g_str_has_prefix(name, "journal.db") ||
            g_lstat(inner, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            list_folder(inner, with_sizes, listing);
        g_string_append_printf(listing, "%s:%jd ", inner,
                               S_ISDIR(status.st_mode) || !with_sizes ? 0 : (intmax_t)status.st_size);
    }
}

static char *list_files(const World *world, bool with_sizes) {
    g_autoptr(GString) listing = g_string_new(NULL);
    list_folder(world->folder, with_sizes, listing);
    return sort_words(listing->str);
}

static size_t count_descriptors(void) {
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(folder) != NULL)
        count++;
    return count;
}

/* Gives the number of fault points that the statement passed. */
static int64_t run_with_faults(const World *world, const char *sql, int64_t first, int64_t last, char **outcome,
                               bool *failed) {
    SkAccount *budget = world->engine->budget;
    sk_account_plan_faults(budget, first, last);
    *outcome = world_run(world, world->owner, sql, NULL, failed);
    /* A released statement ends on another thread, and the last thing that it lets go of is its session. */
    int64_t deadline_us = g_get_monotonic_time() + WORLD_PATIENCE_US;
    while (!g_atomic_ref_count_compare(&world->owner->references, 1)) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline_us);
        g_usleep(10);
    }
    int64_t n_points = sk_account_fault_points_passed(budget);
    sk_account_plan_faults(budget, 0, 0);
    return n_points;
}

static void require(bool holds, const Usual *usual, int64_t nth, const char *what, const char *found) {
    if (!holds)
        g_error("%s\nwith a fault at point %" G_GINT64_FORMAT ", %s: %s", usual->sql, nth, what, found);
}

/* Whether the statement failed. */
static bool try_fault(const Usual *usual, int64_t nth, bool lasting) {
    const World *world = usual->world;
    g_autofree char *outcome = NULL, *before = usual->files != NULL ? list_files(world, true) : NULL;
    bool failed;
    int64_t n_points = run_with_faults(world, usual->sql, nth, lasting ? NEVER : nth, &outcome, &failed);
    g_autofree char *answer = sort_words(outcome);
    if (failed)
        require(n_points >= nth && strstr(outcome, "Fault injected") != NULL, usual, nth, "the error is", outcome);
    else
        require(g_str_equal(answer, usual->answer), usual, nth, "the answer is", outcome);
    require(sk_engine_usage(world->engine).memory_held == 0, usual, nth, "memory is held after", outcome);
    require(count_descriptors() == usual->n_descriptors, usual, nth, "a file is open after", outcome);
    if (usual->files != NULL) {
        /* Where row groups end, and so a new file's size, may follow the order of the work. */
        g_autofree char *files = list_files(world, failed);
        require(g_str_equal(files, failed ? before : usual->files), usual, nth, "the files are", files);
    }
    return failed;
}

static void sweep_statement(const World *world, const char *sql, const Manner *manner) {
    g_autofree char *outcome = NULL;
    bool failed;
    int64_t n_points = run_with_faults(world, sql, NEVER, NEVER, &outcome, &failed);
    if (failed)
        g_error("%s\n%s", sql, outcome);
    g_autofree char *answer = sort_words(outcome);
    g_autofree char *files = *answer == '\0' ? list_files(world, false) : NULL;
    Usual usual = {world, sql, answer, files, count_descriptors()};

    int64_t step = g_test_thorough() ? 1 : n_points / QUICK_TRIALS + 1;
    size_t n_trials = 0, n_failures = 0;
    for (int64_t nth = g_test_rand_int_range(1, (int32_t)step + 1); nth <= n_points; nth += step, n_trials++)
        n_failures += try_fault(&usual, nth, manner->lasting);
    g_test_message("%zu of %zu trials failed, at %" G_GINT64_FORMAT " fault points: %.50s", n_failures, n_trials,
                   n_points, sql);
    require(n_failures > 0, &usual, n_points, "no trial failed", outcome);
    require(!try_fault(&usual, NEVER, false), &usual, NEVER, "the next statement failed", outcome);
}

static void run_script(const World *world, const char *path, const Manner *manner) {
    g_autofree char *script = NULL;
    size_t length;
    g_assert_true(g_file_get_contents(path, &script, &length, NULL));
    g_autoptr(GArray) parts = sk_script_split(script, length);
    size_t start = 0;
    for (guint i = 0; i < parts->len; i++) {
        SkScriptPart part = g_array_index(parts, SkScriptPart, i);
        g_autofree char *sql = g_strstrip(g_strndup(script + start, part.offset + part.length - start));
        start = part.offset + part.length + 1;
        if (manner == NULL || g_str_has_prefix(sql, "-- setup") || g_str_has_prefix(sql, "set "))
            world_expect(world, world->owner, sql, "");
        else
            sweep_statement(world, sql, manner);
    }
}

static void test_sweep(const void *data) {
    const Sweep *sweep = data;
    World world;
    world_set_up(&world, sweep->manner->threads);
    run_script(&world, g_test_get_filename(G_TEST_DIST, "tables.hql", NULL), NULL);
    g_assert_true(sk_session_set(world.owner, "skep.test.force.spill", sweep->manner->spill, NULL));
    g_assert_true(sk_session_set(world.owner, "skep.test.batch.rows", sweep->manner->batch_rows, NULL));
    run_script(&world, sweep->script, sweep->manner);
    world_tear_down(&world, NULL);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "sweep", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_assert_nonnull(folder);
    g_autoptr(SkRegion) region = sk_region_new();
    for (const char *file; (file = g_dir_read_name(folder)) != NULL;) {
        for (size_t i = 0; i < G_N_ELEMENTS(manners); i++) {
            if (!manners[i].quick && !g_test_thorough())
                continue;
            Sweep sweep = {&manners[i], sk_region_printf(region, "%s/%s", path, file)};
            g_autofree char *name = g_strdup_printf("/faults/%s/%s", file, manners[i].name);
            g_test_add_data_func(name, sk_region_copy(region, &sweep, 1, sizeof sweep), test_sweep);
        }
    }
    return g_test_run();
}
