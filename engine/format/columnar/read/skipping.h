#pragma once
/* Which rows may meet a condition, by a file's statistics, indexes and bloom filters. */
#include "engine/format/columnar/read/decoder.h"

typedef struct {
    const SkSource *source;
    const SkReadRequest *request;
    const SkBinding *columns; /* the request's */
    SkArena *arena;
    unsigned worker;
} SkSkipper;

#define SK_WHOLE_FILE SIZE_MAX

/* From the footer alone, for a group or SK_WHOLE_FILE. */
bool sk_may_skip(const SkSkipper *skipper, size_t group, bool *can_skip, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* The rows that its indexes and bloom filters leave, in the group's arena. */
bool sk_find_wanted_rows(const SkSkipper *skipper, SkGroup *group, SkRowSet *rows,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* One zone for each of @n_groups. */
bool sk_summarize_groups(const SkSource *source, const SkBinding *leaf, size_t first_group, size_t n_groups,
                         SkArena *arena, SkZones *zones, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* The least and the greatest value of one of @zones, as values of @type; NULL where one is not known. */
bool sk_zone_bounds(const SkSource *source, const SkZones *zones, const SkZone *zone, const SkType *type,
                    SkArena *arena, SkVector *bounds, GError **error) G_GNUC_WARN_UNUSED_RESULT;
