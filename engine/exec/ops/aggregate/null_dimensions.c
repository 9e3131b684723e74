#include "engine/exec/ops/aggregate/null_dimensions.h"

#include <inttypes.h>

#define SETTING "skep.cube.null.dimensions"

static bool setting_is(const SkQuery *query, const char *choice) {
    return g_str_equal(sk_settings_text(query->settings, SETTING), choice);
}

void sk_null_dimensions_init(SkNullDimensions *nulls, SkQuery *query, const SkAggregatePlan *plan) {
    *nulls = (SkNullDimensions){.query = query, .plan = plan};
    if (plan->n_sets == 0 || plan->grouping_id != NULL || setting_is(query, "ignore"))
        return;
    /* A key that every set keeps, or that none does, has only one kind of NULL. */
    uint64_t rolled_up = 0, kept = 0;
    for (size_t i = 0; i < plan->n_sets; i++) {
        rolled_up |= plan->sets[i];
        kept |= ~plan->sets[i];
    }
    for (size_t key = 0; key < plan->keys.count; key++)
        nulls->watched |= ((rolled_up & kept) >> (plan->keys.count - 1 - key) & 1) << key;
}

static size_t count_nulls(const SkVector *vector, size_t n_rows) {
    if (!sk_vector_may_have_nulls(vector))
        return 0;
    size_t count = 0, row = 0;
    for (; vector->codes == NULL && row + 64 <= n_rows; row += 64)
        count += (size_t)__builtin_popcountll(~vector->validity[row / 64]);
    for (; row < n_rows; row++)
        count += sk_row_is_null(vector, row);
    return count;
}

void sk_null_dimensions_count(SkNullDimensions *nulls, const SkVector *keys, size_t n_rows) {
    for (uint64_t left = nulls->watched; left != 0; left &= left - 1) {
        int key = __builtin_ctzll(left);
        size_t count = count_nulls(&keys[key], n_rows);
        if (count > 0)
            nulls->counts[key] += count;
    }
}

bool sk_null_dimensions_report(SkNullDimensions *nulls, GError **error) {
    g_autoptr(GString) found = g_string_new(NULL);
    const char *example = NULL;
    for (size_t key = 0; nulls->watched != 0 && key < nulls->plan->keys.count; key++) {
        uint64_t count = nulls->counts[key];
        const char *name = nulls->plan->keys.items[key]->name;
        if (count == 0)
            continue;
        g_string_append_printf(found, "%s%s (%s%" PRIu64 " %s)", example != NULL ? ", " : "", name,
                               nulls->plan->takes_early_groups ? "at least " : "", count, count == 1 ? "row" : "rows");
        example = example != NULL ? example : name;
    }
    if (example == NULL)
        return true;
    g_autofree char *message = g_strdup_printf(
        "Cube dimensions hold real NULLs, which look like subtotals and can repeat keys in the result: %s. "
        "Either name them before the cube, as in nvl(%s, 'unknown'), or select GROUPING__ID or grouping(%s) to tell "
        "them apart. (" SETTING "=warn|error|ignore)",
        found->str, example, example);
    if (setting_is(nulls->query, "error"))
        return sk_fail(error, SK_ERROR_EXECUTION, "%s", message);
    sk_query_warn(nulls->query, "%s", message);
    return true;
}
