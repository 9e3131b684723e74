#pragma once
/* A radix partitioner: records of any size, written by many workers and read back by partition, from memory or from
 * disk. All writing comes before all reading.
 *
 * A worker gathers its records in a buffer, and sorts a full buffer by partition into a segment. A segment never
 * changes, so spilling it is one write, and reading a range of partitions from it is one read.
 *
 * The hash aggregate keeps a record list for each partition instead (records.h), because its records are
 * updated in place. On such lists, whose small blocks get no huge pages, a cube and a dedup of 2M rows took 6 and 3
 * times the page faults; when spilling they made far fewer reads, but ran 5% and 10% more instructions. */
#include "engine/base/spill.h"
#include "engine/exec/rows/radix.h"

typedef struct SkPartitioner SkPartitioner;

static inline uint8_t sk_partition_of_hash(uint64_t hash) {
    return (uint8_t)sk_radix_partition(hash, SK_PARTITIONER_BITS);
}

/* @n_sharers is the number of partitioners that the operator fills at once, which divide its share of memory. */
SkPartitioner *sk_partitioner_new(SkQuery *query, SkAccount *account, SkSpill *spill, size_t n_sharers);
void sk_partitioner_free(SkPartitioner *partitioner);

typedef struct {
    size_t count;
    const uint8_t *partitions;
    const uint32_t *sizes; /* multiples of 8 */
    const void *tag;       /* handed back with these records */
} SkPartitionBatch;

/* Where the caller must write the records, one after another. */
char *sk_partitioner_add(SkPartitioner *partitioner, unsigned worker, SkPartitionBatch batch,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Makes the worker's last records readable, and frees its buffer. */
bool sk_partitioner_finish(SkPartitioner *partitioner, unsigned worker, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Moves the worker's segments to disk. */
bool sk_partitioner_spill(SkPartitioner *partitioner, unsigned worker, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* How many tasks are worth starting to read it: from 0, when it is empty, to one for each partition. */
size_t sk_partitioner_n_tasks(const SkPartitioner *partitioner);

/* Reads the partitions from @first up to @end. */
typedef struct {
    const SkPartitioner *partitioner;
    size_t first, end;
    SkBuffer buffer;
    size_t worker, segment;
} SkPartitionReader;

typedef struct {
    const char *start, *end; /* aligned to 8 bytes, and followed by slack */
    const void *tag;
    bool resident; /* as long as the partitioner; otherwise until the next read */
} SkPartitionChunk;

/* A reader for one of @n_tasks equal shares of the partitions. */
SkPartitionReader sk_partition_reader(const SkPartitioner *partitioner, size_t task, size_t n_tasks);
/* The next records; at the end, a chunk that starts at NULL. */
bool sk_partition_reader_next(SkPartitionReader *reader, SkPartitionChunk *chunk,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;
void sk_partition_reader_clear(SkPartitionReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkPartitionReader, sk_partition_reader_clear)
