#pragma once
/* Groups, as records whose bodies are aggregate states.
 *
 * 1. Each worker adds rows to a table of its own. That table may hold a group more than once: it forgets its records
 *    when it spills, and when an index too large for the cache would not pay. While nearly every key is new, it
 *    appends them without looking.
 * 2. Its records lie in partitions by hash, so one partition of all the workers' tables can be merged on its own.
 * 3. A merger does that in place if the records are in memory and have no payloads. Otherwise it copies them to a table
 *    that never forgets. If this one must spill, its partitions are merged in turn. */
#include "engine/exec/rows/hash_index.h"
#include "engine/functions/hyperloglog.h"

#define SK_MOST_GROUP_BITS 8

/* What the tables for one kind of group share. */
typedef struct {
    SkAccount *account;
    SkSpill *spill;
    unsigned partition_bits; /* of a worker's table */
    const SkAggregate **aggregates;
    size_t *offsets; /* of their states in a record's body */
    size_t n_aggregates, body_size;
    SkPayloadOffsets payloads;
} SkGroupLayout;

/* Copies the array. */
void sk_group_layout_init(SkGroupLayout *layout, const SkAggregate *const *aggregates, size_t n_aggregates,
                          unsigned n_workers, SkAccount *account, SkSpill *spill);
void sk_group_layout_clear(SkGroupLayout *layout);

typedef struct {
    const SkGroupLayout *layout;
    unsigned level; /* 0 for a worker's table, then one more for each round of merging */
    bool spilled, only_appends;
    SkHashIndex index;
    size_t n_indexed, n_sought; /* since the index was last emptied */
    size_t n_in_memory;
    SkHyperLogLog hll; /* of the records in memory */
    SkArena *arena;    /* for the states' payloads */
    SkRecordList partitions[1U << SK_MOST_GROUP_BITS];
} SkGroupTable;

/* For a table that is all zeros. */
void sk_group_table_init(SkGroupTable *table, const SkGroupLayout *layout);
void sk_group_table_destroy(SkGroupTable *table);
/* Sets @bodies[row] to the states of each key's group, adding the groups that are new. */
bool sk_group_table_find(SkGroupTable *table, const SkKeys *keys, char **bodies,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
bool sk_group_table_spill(SkGroupTable *table, GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct SkGroupMerger SkGroupMerger;

SkGroupMerger *sk_group_merger_new(SkAccount *account, GError **error);
void sk_group_merger_free(SkGroupMerger *merger);
/* Takes the records of @list, which are all those of some groups. The last list must have been finished. */
void sk_group_merger_start(SkGroupMerger *merger, const SkGroupLayout *layout, SkRecordList *list);
bool sk_group_merger_is_done(const SkGroupMerger *merger);
/* Does a little work, and gives up to @most finished groups, perhaps none, which last until the next call. */
bool sk_group_merger_step(SkGroupMerger *merger, SkRecord **groups, size_t most, size_t *n_groups,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
