#include "engine/format/columnar/read/skipping.h"

#include "engine/types/cast.h"
#include "engine/types/compare.h"

#include <math.h>

/* Past this many, some value is likely to pass any bloom filter. */
#define MOST_PROBES 256

typedef struct {
    const SkSkipper *skipper;
    size_t group_index;
    SkGroup *group; /* NULL to go by the footer */
    SkArena *scratch;
} Search;

bool sk_zones_init(SkZones *zones, const SkBinding *leaf, size_t count, SkArena *arena, GError **error) {
    *zones = (SkZones){sk_arena_alloc(arena, count, sizeof(SkZone), error), count, leaf->stored};
    for (size_t i = 0; zones->items != NULL && i < count; i++)
        zones->items[i] = (SkZone){.n_nulls = -1};
    return zones->items != NULL;
}

bool sk_summarize_groups(const SkSource *source, const SkBinding *leaf, size_t first_group, size_t n_groups,
                         SkArena *arena, SkZones *zones, GError **error) {
    if (!sk_zones_init(zones, leaf, n_groups, arena, error))
        return false;
    for (size_t i = 0; i < n_groups; i++)
        zones->items[i].rows.end = source->footer->groups[first_group + i].n_rows;
    return source->footer->decoder->summarize_groups(source, leaf, first_group, arena, zones, error);
}

static SkConversion conversion_of(const SkSource *source, const SkZones *zones, const SkType *type) {
    return (SkConversion){source->query, source->footer->decoder->rules, zones->stored, type, zones->clock};
}

bool sk_zone_bounds(const SkSource *source, const SkZones *zones, const SkZone *zone, const SkType *type,
                    SkArena *arena, SkVector *bounds, GError **error) {
    const SkType *stored = sk_stored_vector_type(zones->stored);
    bool is_usable = zone->has_bounds &&
                     (stored->layout != SK_LAYOUT_F64 || (!isnan(zone->least.f64) && !isnan(zone->greatest.f64)));
    if (!sk_vector_init(bounds, is_usable ? stored : type, 2, arena, error))
        return false;
    if (is_usable) {
        memcpy(mempcpy(bounds->data, &zone->least, stored->width), &zone->greatest, stored->width);
        SkConversion conversion = conversion_of(source, zones, type);
        if (sk_entry_compare(bounds, 0, bounds, 1) <= 0 || zones->stored->form == SK_STORED_UNSIGNED)
            return sk_convert_bounds(&conversion, bounds, arena, error);
        if (!sk_vector_init(bounds, type, 2, arena, error))
            return false;
    }
    bounds->validity[0] = 0;
    return true;
}

/* How many of the constants lie below a bound. */
static size_t count_below(const GPtrArray *constants, const SkVector *bounds, size_t bound) {
    size_t low = 0, high = constants->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sk_entry_compare(bounds, bound, constants->pdata[middle], 0) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool may_hold_between(const SkReadCondition *condition, const SkVector *bounds) {
    const GPtrArray *constants = condition->constants;
    bool has_least = !sk_entry_is_null(bounds, 0), has_greatest = !sk_entry_is_null(bounds, 1);
    if ((condition->relations & SK_BELOW) &&
        (!has_least || sk_entry_compare(bounds, 0, constants->pdata[constants->len - 1], 0) < 0))
        return true;
    if ((condition->relations & SK_ABOVE) && (!has_greatest || sk_entry_compare(bounds, 1, constants->pdata[0], 0) > 0))
        return true;
    size_t first = has_least ? count_below(constants, bounds, 0) : 0;
    return (condition->relations & SK_AT) && first < constants->len &&
           (!has_greatest || sk_entry_compare(bounds, 1, constants->pdata[first], 0) >= 0);
}

/* Bounds leave out NaN, which is above every number. */
static bool may_hold_for_nan(const SkReadCondition *condition) {
    const SkVector *last = condition->constants->pdata[condition->constants->len - 1];
    return (condition->relations & SK_ABOVE) || (last->type->layout == SK_LAYOUT_F64 && isnan(last->f64[0]));
}

static bool test_zone(const Search *search, const SkReadCondition *condition, const SkBinding *leaf,
                      const SkZones *zones, const SkZone *zone, bool *may_hold, GError **error) {
    const SkSource *source = search->skipper->source;
    if (condition->kind == SK_IS_NULL) {
        /* A field is also NULL wherever its struct is. */
        SkConversion conversion = conversion_of(source, zones, leaf->type);
        *may_hold = !zone->lacks_nulls || condition->depth > 0 || !sk_conversion_is_total(&conversion);
        return true;
    }
    *may_hold = !zone->lacks_values;
    if (!*may_hold || condition->kind == SK_IS_NOT_NULL ||
        (zones->stored->type->layout == SK_LAYOUT_F64 && !zone->lacks_nans && may_hold_for_nan(condition)))
        return true;
    SkVector own, bounds;
    sk_arena_reset(search->scratch);
    if (!sk_zone_bounds(source, zones, zone, leaf->type, search->scratch, &own, error) ||
        !sk_cast(source->query, &own, 2, condition->type, search->scratch, &bounds, error))
        return false;
    *may_hold = may_hold_between(condition, &bounds);
    return true;
}

static bool find_zones(const Search *search, const SkBinding *leaf, SkZones *zones, GError **error) {
    const SkSource *source = search->skipper->source;
    const SkColumnarDecoder *decoder = source->footer->decoder;
    SkArena *arena = search->skipper->arena;
    if (search->group != NULL)
        return decoder->read_index(search->group, leaf, arena, zones, error);
    if (search->group_index != SK_WHOLE_FILE)
        return sk_summarize_groups(source, leaf, search->group_index, 1, arena, zones, error);
    if (!sk_zones_init(zones, leaf, 1, arena, error))
        return false;
    zones->items->rows.end = source->footer->base.n_rows;
    return decoder->summarize_file == NULL || decoder->summarize_file(source, leaf, arena, zones, error);
}

static bool probe(const Search *search, const SkReadCondition *condition, const SkBinding *leaf, const SkZones *zones,
                  SkRowSet *rows, GError **error) {
    const SkSource *source = search->skipper->source;
    size_t count = condition->constants->len;
    if (condition->relations != SK_AT || count > MOST_PROBES || !sk_cast_keeps_values(leaf->type, condition->type))
        return true;
    SkConversion conversion = conversion_of(source, zones, leaf->type);
    conversion.from = leaf->stored;
    SkStoredValue values[MOST_PROBES];
    for (size_t i = 0; i < count; i++)
        if (!sk_convert_back(&conversion, condition->constants->pdata[i], &values[i]))
            return true;
    return source->footer->decoder->probe(search->group, leaf, values, count, search->skipper->arena, rows, error);
}

static const SkBinding *leaf_of(const SkSkipper *skipper, const SkReadCondition *condition) {
    size_t place = 0;
    while (skipper->request->columns[place] != condition->column)
        place++;
    const SkBinding *binding = &skipper->columns[place];
    for (size_t i = 0; i < condition->depth && binding->stored != NULL; i++)
        binding = &binding->children[condition->path[i]];
    return binding;
}

static bool narrow_by_leaf(const Search *search, const SkReadCondition *condition, SkRowSet *rows, GError **error) {
    const SkBinding *leaf = leaf_of(search->skipper, condition);
    if (leaf->stored == NULL) {
        rows->count = condition->kind == SK_IS_NULL ? rows->count : 0;
        return true;
    }
    SkArena *arena = search->skipper->arena;
    SkZones zones;
    SkRowSet passed;
    if (!find_zones(search, leaf, &zones, error) || !sk_row_set_init(&passed, zones.count, arena, error))
        return false;
    for (const SkZone *zone = zones.items; zone < zones.items + zones.count; zone++) {
        bool may_hold;
        if (!test_zone(search, condition, leaf, &zones, zone, &may_hold, error))
            return false;
        if (may_hold)
            sk_row_set_add(&passed, zone->rows);
    }
    return (zones.count == 0 || sk_row_set_intersect(rows, passed, arena, error)) &&
           (search->group == NULL || rows->count == 0 || condition->kind != SK_COMPARES ||
            probe(search, condition, leaf, &zones, rows, error));
}

static bool narrow(const Search *search, const SkReadCondition *condition, SkRowSet *rows, GError **error) {
    if (condition->kind != SK_ALL_OF && condition->kind != SK_ANY_OF)
        return sk_query_keep_going(search->skipper->source->query, error) &&
               narrow_by_leaf(search, condition, rows, error);
    SkRowSet any = {0};
    for (unsigned i = 0; i < condition->operands->len && rows->count > 0; i++) {
        SkRowSet own = *rows;
        if (!narrow(search, condition->operands->pdata[i], &own, error))
            return false;
        if (condition->kind == SK_ALL_OF)
            *rows = own;
        else if (sk_row_set_size(own) == sk_row_set_size(*rows))
            return true;
        else if (!sk_row_set_unite(&any, own, search->skipper->arena, error))
            return false;
    }
    if (condition->kind == SK_ANY_OF)
        *rows = any;
    return true;
}

static bool search_rows(Search search, uint64_t n_rows, SkRowSet *rows, GError **error) {
    const SkSkipper *skipper = search.skipper;
    g_autoptr(SkArena) scratch = search.scratch = sk_arena_new(skipper->arena->account);
    if (!sk_row_set_init(rows, 1, skipper->arena, error))
        return false;
    sk_row_set_add(rows, (SkRowRun){0, n_rows});
    const SkReadRequest *request = skipper->request;
    const SkReadCondition *conditions[] = {
        request->condition, request->runtime_conditions != NULL ? request->runtime_conditions[skipper->worker] : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(conditions) && n_rows > 0 && rows->count > 0; i++)
        if (conditions[i] != NULL && !narrow(&search, conditions[i], rows, error))
            return false;
    return true;
}

bool sk_may_skip(const SkSkipper *skipper, size_t group, bool *can_skip, GError **error) {
    const SkColumnarFooter *footer = skipper->source->footer;
    SkRowSet rows;
    if (!search_rows((Search){skipper, group},
                     group == SK_WHOLE_FILE ? footer->base.n_rows : footer->groups[group].n_rows, &rows, error))
        return false;
    *can_skip = rows.count == 0;
    return true;
}

bool sk_find_wanted_rows(const SkSkipper *skipper, SkGroup *group, SkRowSet *rows, GError **error) {
    return search_rows((Search){skipper, group->index, group}, group->n_rows, rows, error) &&
           sk_row_set_unite(rows, (SkRowSet){0}, group->arena, error);
}
