/* Percentiles and histograms. A state is a list of bins, each a value and its number of rows. The exact functions keep
 * a bin for each different value; the others merge the closest bins to stay within a limit. */
#include "engine/functions/aggregate/bins.h"
#include "engine/functions/aggregate/family.h"
#include "engine/functions/scalar/number/random.h"
#include "engine/functions/signature.h"
#include "engine/types/cast.h"
#include "engine/types/compare.h"

#include <math.h>

#define DEFAULT_APPROXIMATE_BINS 10000
/* A row costs a histogram one step for each bin. */
#define MOST_HISTOGRAM_BINS 10000
/* Fewer bins are not worth sorting before the end. */
#define SORT_FROM_BINS 256
/* Merging settles a list once one part in this many is new. A state that is merged into many others, as in a cube, then
 * hands them bins that are in order already. */
#define SETTLE_SHARE 8

typedef struct {
    SkPayload payload;
    uint64_t n_settled; /* the first bins, which are sorted and have no value twice */
    uint64_t random;    /* histogram_numeric */
} Bins;

typedef enum { INTERPOLATED, DISCRETE, APPROXIMATE } Method;

typedef struct {
    Method method;
    bool descending;
    size_t most_bins; /* 0 for no limit */
    const double *fractions;
    size_t n_fractions;
} Request;

static SkBin *bins_of(const Bins *state) { return (SkBin *)state->payload.data; }
static size_t count_of(const Bins *state) { return state->payload.length / sizeof(SkBin); }
static void set_count(Bins *state, size_t count) { state->payload.length = (uint32_t)(count * sizeof(SkBin)); }

/* Merges @more, which are sorted and different, into a list that is settled. */
static bool merge_settled(Bins *state, const SkBin *more, size_t n_more, SkArena *arena, GError **error) {
    if (!sk_payload_reserve(&state->payload, (count_of(state) + n_more) * sizeof(SkBin), arena, error))
        return false;
    state->n_settled = sk_bins_merge(bins_of(state), count_of(state), more, n_more);
    set_count(state, state->n_settled);
    return true;
}

static bool settle(const Request *request, Bins *state, SkAccount *account, GError **error) {
    size_t count = count_of(state);
    if ((state->n_settled < count && !sk_bins_sort(account, bins_of(state), state->n_settled, &count, error)) ||
        (request->most_bins > 0 && !sk_bins_thin_out(account, bins_of(state), &count, request->most_bins, error)))
        return false;
    set_count(state, count);
    state->n_settled = count;
    return true;
}

/* A full list is settled first, and grows only if it is then still more than half full. */
static bool append_bins(const Request *request, Bins *state, const void *bins, size_t size, SkArena *arena,
                        GError **error) {
    SkPayload *payload = &state->payload;
    if (payload->length + size > payload->capacity) {
        if (count_of(state) >= SORT_FROM_BINS && !settle(request, state, arena->account, error))
            return false;
        if (!sk_payload_reserve(payload, payload->length + MAX(size, payload->length), arena, error))
            return false;
    }
    memcpy(payload->data + payload->length, bins, size);
    payload->length += (uint32_t)size;
    return true;
}

SK_INLINE bool add_each(const SkUpdate *update,
                        bool (*add)(const Request *request, Bins *state, SkBin bin, SkArena *arena, GError **error),
                        GError **error) {
    const SkVector *values = &update->arguments->columns[0];
    for (size_t row = 0; row < update->arguments->n_rows; row++) {
        Bins *state = sk_update_state(update, row);
        if (state != NULL && !sk_row_is_null(values, row) &&
            !add(update->aggregate->bound, state, (SkBin){values->f64[sk_vector_entry(values, row)], 1}, update->arena,
                 error))
            return false;
    }
    return true;
}

static bool append_bin(const Request *request, Bins *state, SkBin bin, SkArena *arena, GError **error) {
    return append_bins(request, state, &bin, sizeof bin, arena, error);
}

static bool percentile_update(const SkUpdate *update, GError **error) { return add_each(update, append_bin, error); }

static bool percentile_merge(const SkAggregate *aggregate, void *into, const void *from, SkArena *arena,
                             GError **error) {
    const Request *request = aggregate->bound;
    Bins *state = into;
    const Bins *other = from;
    size_t n_more = count_of(other), n_new = count_of(state) - state->n_settled + n_more;
    if (n_more == 0)
        return true;
    bool settles = n_new * SETTLE_SHARE >= state->n_settled;
    bool merged = settles && n_new == n_more && other->n_settled == n_more
                      ? merge_settled(state, bins_of(other), n_more, arena, error)
                      : append_bins(request, state, bins_of(other), other->payload.length, arena, error);
    return merged && (!settles || settle(request, state, arena->account, error));
}

/* A settled list that is not empty, with the rows up to the end of each bin. */
typedef struct {
    const SkBin *bins;
    const double *ends;
    size_t count;
} Ranking;

/* The first bin whose end, divided by @unit, is at least @wanted; else the last. */
static size_t find_bin(Ranking ranking, double wanted, double unit) {
    size_t low = 0, high = ranking.count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranking.ends[middle] / unit < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of the row that would be at @rank, counting from 0, if they were sorted. */
static double value_at(const Request *request, Ranking ranking, double rank, double total) {
    return ranking.bins[find_bin(ranking, request->descending ? total - rank : rank + 1, 1)].value;
}

/* As Hive reads a histogram: a bin's rows are spread evenly between its value and the one before. */
static double approximate_percentile(Ranking ranking, double fraction, double total) {
    const SkBin *bins = ranking.bins;
    size_t i = find_bin(ranking, fraction, total);
    if (i == 0)
        return bins[0].value;
    return bins[i - 1].value +
           (fraction * total - ranking.ends[i - 1]) * (bins[i].value - bins[i - 1].value) / bins[i].count;
}

static double percentile(const Request *request, Ranking ranking, double fraction) {
    double total = ranking.ends[ranking.count - 1];
    if (request->method == APPROXIMATE)
        return approximate_percentile(ranking, fraction, total);
    double rank = fraction * (total - 1), below = floor(rank), above = ceil(rank);
    double high = value_at(request, ranking, above, total);
    double low = request->method == DISCRETE ? high : value_at(request, ranking, below, total);
    return low == high ? high : (above - rank) * low + (rank - below) * high;
}

static bool write_percentiles(const Request *request, Bins *state, SkBuffer *scratch, double *out, GError **error) {
    if (!sk_account_keep_going(scratch->account, error) || !settle(request, state, scratch->account, error) ||
        !sk_buffer_reserve(scratch, count_of(state) * sizeof(double), error))
        return false;
    double *ends = (double *)scratch->data, total = 0;
    Ranking ranking = {bins_of(state), ends, count_of(state)};
    for (size_t i = 0; i < ranking.count; i++)
        ends[i] = total += ranking.bins[i].count;
    for (size_t i = 0; i < request->n_fractions; i++)
        out[i] = ranking.count > 0 ? percentile(request, ranking, request->fractions[i]) : 0;
    return true;
}

static bool percentile_finish(const SkFinish *finish, SkVector *out, GError **error) {
    const Request *request = finish->aggregate->bound;
    size_t n_fractions = request->n_fractions;
    if (!sk_vector_init(out, finish->aggregate->signature.result, finish->n_states, finish->arena, error))
        return false;
    SkVector *values = out->type->kind == SK_ARRAY ? out->children : out;
    if (values != out &&
        !sk_vector_init(values, sk_type(SK_DOUBLE), finish->n_states * n_fractions, finish->arena, error))
        return false;
    g_auto(SkBuffer) scratch = {.account = finish->arena->account};
    for (size_t row = 0; row < finish->n_states; row++) {
        Bins *state = sk_finish_state(finish, row);
        if (!write_percentiles(request, state, &scratch, values->f64 + row * n_fractions, error))
            return false;
        if (values != out)
            out->ranges[row] = (SkRange){(uint32_t)(row * n_fractions), (uint32_t)n_fractions};
        if (count_of(state) == 0)
            sk_entry_set_null(out, row);
    }
    return true;
}

/* Hive breaks ties between equal gaps with java.util.Random and a fixed seed; the same draws give the same bins. */
static double next_random(Bins *state) {
    if (state->random == 0)
        state->random = sk_random_seeded(31183);
    return sk_random_next(&state->random);
}

static void join_closest(Bins *state) {
    SkBin *bins = bins_of(state);
    size_t count = count_of(state), closest = 0;
    double n_ties = 1;
    for (size_t i = 1; i + 1 < count; i++) {
        if (sk_bin_gap_after(&bins[i]) < sk_bin_gap_after(&bins[closest])) {
            closest = i;
            n_ties = 1;
        } else if (sk_bin_gap_after(&bins[i]) == sk_bin_gap_after(&bins[closest]) &&
                   next_random(state) <= 1 / ++n_ties) {
            closest = i;
        }
    }
    bins[closest] = sk_bins_joined(&bins[closest]);
    memmove(&bins[closest + 1], &bins[closest + 2], (count - closest - 2) * sizeof *bins);
    set_count(state, count - 1);
}

static bool insert_bin(const Request *request, Bins *state, SkBin bin, SkArena *arena, GError **error) {
    size_t count = count_of(state), at = 0;
    if (!sk_payload_reserve(&state->payload, (count + 1) * sizeof bin, arena, error))
        return false;
    SkBin *bins = bins_of(state);
    while (at < count && sk_double_compare(bins[at].value, bin.value) < 0)
        at++;
    if (at < count && sk_double_compare(bins[at].value, bin.value) == 0) {
        bins[at].count += bin.count;
        return true;
    }
    memmove(&bins[at + 1], &bins[at], (count - at) * sizeof bin);
    bins[at] = bin;
    set_count(state, count + 1);
    if (count + 1 > request->most_bins)
        join_closest(state);
    return true;
}

static bool histogram_update(const SkUpdate *update, GError **error) { return add_each(update, insert_bin, error); }

static bool histogram_merge(const SkAggregate *aggregate, void *into, const void *from, SkArena *arena,
                            GError **error) {
    for (size_t i = 0; i < count_of(from); i++)
        if (!sk_account_keep_going(arena->account, error) ||
            !insert_bin(aggregate->bound, into, bins_of(from)[i], arena, error))
            return false;
    return true;
}

static bool histogram_finish(const SkFinish *finish, SkVector *out, GError **error) {
    const SkType *type = finish->aggregate->signature.result;
    size_t total = 0;
    for (size_t row = 0; row < finish->n_states; row++)
        total += count_of(sk_finish_state(finish, row));
    if (!sk_vector_init(out, type, finish->n_states, finish->arena, error) ||
        !sk_vector_init(out->children, type->children[0], total, finish->arena, error))
        return false;
    const SkVector *fields = out->children->children;
    for (size_t row = 0, n = 0; row < finish->n_states; row++) {
        const Bins *state = sk_finish_state(finish, row);
        out->ranges[row] = (SkRange){(uint32_t)n, (uint32_t)count_of(state)};
        if (count_of(state) == 0)
            sk_entry_set_null(out, row);
        for (size_t i = 0; i < count_of(state); i++, n++) {
            fields[0].f64[n] = bins_of(state)[i].value;
            fields[1].f64[n] = bins_of(state)[i].count;
        }
    }
    return true;
}

/* Binding */

static bool take_fractions(const SkAggregateCall *call, Request *request, GError **error) {
    const char *wanted = "a constant from 0 to 1, or an array of them";
    const SkArgument *argument = &call->arguments[1];
    if (!sk_argument_is_known(argument))
        return sk_aggregate_refuse(call, 1, wanted, error);
    bool many = argument->type->kind == SK_ARRAY;
    SkRange range = many ? argument->constant->ranges[0] : (SkRange){0, 1};
    SkVector numbers = many ? argument->constant->children[0] : *argument->constant, doubles;
    numbers.codes = NULL;
    if (!sk_type_is_number(numbers.type))
        return sk_aggregate_refuse(call, 1, wanted, error);
    if (!sk_cast(call->query, &numbers, range.offset + range.length, sk_type(SK_DOUBLE), call->query->constants,
                 &doubles, error))
        return false;
    for (size_t i = range.offset; i < range.offset + range.length; i++)
        if (sk_entry_is_null(&doubles, i) || !(doubles.f64[i] >= 0 && doubles.f64[i] <= 1))
            return sk_aggregate_refuse(call, 1, wanted, error);
    request->fractions = doubles.f64 + range.offset;
    request->n_fractions = range.length;
    return true;
}

static bool take_bin_limit(const SkAggregateCall *call, size_t argument, int64_t most, Request *request,
                           GError **error) {
    const SkVector *limit = call->arguments[argument].constant;
    if (!sk_argument_is_known(&call->arguments[argument]) || !sk_type_is_integer(limit->type) || limit->i64[0] < 2 ||
        limit->i64[0] > most) {
        g_autofree char *wanted = g_strdup_printf("a constant integer from 2 to %" G_GINT64_FORMAT, most);
        return sk_aggregate_refuse(call, argument, wanted, error);
    }
    request->most_bins = (size_t)limit->i64[0];
    return true;
}

static Request *new_request(const SkAggregateCall *call) {
    Request *request = sk_region_copy(call->query->region, call->aggregate->bound, 1, sizeof *request);
    call->aggregate->bound = request;
    return request;
}

static bool define_percentile(const SkAggregateCall *call, Request *request, GError **error) {
    static const SkAggregateDef definition = {sizeof(Bins), .has_payload = true, .update = percentile_update,
                                              .merge = percentile_merge, .finish = percentile_finish};
    const SkType *result = sk_type(SK_DOUBLE);
    return sk_aggregate_take_double(call, 0, error) && take_fractions(call, request, error) &&
           sk_aggregate_define(call, &definition,
                               call->arguments[1].type->kind == SK_ARRAY ? sk_type_array(result) : result);
}

static bool bind_exact(const SkAggregateCall *call, GError **error) {
    Request *request = new_request(call);
    return (call->aggregate->signature.n_arguments < 3 ||
            sk_aggregate_take_flag(call, 2, &request->descending, error)) &&
           define_percentile(call, request, error);
}

static bool bind_approximate(const SkAggregateCall *call, GError **error) {
    Request *request = new_request(call);
    return (call->aggregate->signature.n_arguments < 3 || take_bin_limit(call, 2, INT32_MAX, request, error)) &&
           define_percentile(call, request, error);
}

static bool bind_histogram(const SkAggregateCall *call, GError **error) {
    static const SkAggregateDef definition = {sizeof(Bins), .has_payload = true, .update = histogram_update,
                                              .merge = histogram_merge, .finish = histogram_finish};
    const SkType *fields[] = {sk_type(SK_DOUBLE), sk_type(SK_DOUBLE)};
    const SkType *bin = sk_type_struct((const char *[]){"x", "y"}, fields, 2);
    return sk_aggregate_take_double(call, 0, error) &&
           take_bin_limit(call, 1, MOST_HISTOGRAM_BINS, new_request(call), error) &&
           sk_aggregate_define(call, &definition, sk_type_array(bin));
}

static const Request interpolated = {INTERPOLATED}, discrete = {DISCRETE},
                     approximate = {APPROXIMATE, .most_bins = DEFAULT_APPROXIMATE_BINS};

const SkAggregateFunction sk_quantile_aggregates[] = {
    {SK_AGGREGATE_INFO("percentile", "x, p", "The exact percentile at the fraction p, or at each in an array."), 2, 2,
     bind_exact, &interpolated},
    {SK_AGGREGATE_INFO("percentile_cont", "p) WITHIN GROUP (ORDER BY x", "The exact percentile, interpolated."), 2, 3,
     bind_exact, &interpolated},
    {SK_AGGREGATE_INFO("percentile_disc", "p) WITHIN GROUP (ORDER BY x", "The first x at or past the percentile."), 2,
     3, bind_exact, &discrete},
    {SK_ALIASED_AGGREGATE_INFO("percentile_approx", " approx_percentile", "x, p[, bins]",
                               "A percentile read from a histogram of 10,000 bins, or as many as are given."),
     2, 3, bind_approximate, &approximate},
    {SK_AGGREGATE_INFO("histogram_numeric", "x, bins", "An array of bins, each with its centre x and its height y."), 2,
     2, bind_histogram, &approximate},
    {.bind = NULL},
};
