#include "engine/exec/rows/partitioner.h"

#include <string.h>

#define SMALLEST_SEGMENT ((size_t)64 << 10)
#define BYTES_PER_TASK ((size_t)128 << 10)

typedef struct {
    char *bytes; /* NULL once spilled */
    SkExtent extent;
    const void *tag;
    uint32_t starts[SK_PARTITIONER_PARTITIONS + 1];
} Segment;

typedef struct {
    SkBuffer records, partitions, sizes;
    const void *tag;
    Segment *segments;
    size_t n_segments, capacity, n_spilled;
    size_t bytes;
} Writer;

struct SkPartitioner {
    SkAccount *account;
    SkSpill *spill;
    size_t segment_bytes;
    unsigned n_workers;
    Writer *writers;
};

SkPartitioner *sk_partitioner_new(SkQuery *query, SkAccount *account, SkSpill *spill, size_t n_sharers) {
    size_t share = sk_account_usage(account).limit / 32 / query->n_workers / n_sharers;
    SkPartitioner *partitioner = g_new(SkPartitioner, 1);
    *partitioner = (SkPartitioner){account, spill, CLAMP(share, SMALLEST_SEGMENT, SK_HUGE_BLOCK), query->n_workers,
                                   g_new0(Writer, query->n_workers)};
    for (Writer *writer = partitioner->writers; writer < partitioner->writers + query->n_workers; writer++)
        writer->records = writer->partitions = writer->sizes = (SkBuffer){.account = account};
    return partitioner;
}

static void clear_buffers(Writer *writer) {
    sk_buffer_clear(&writer->records);
    sk_buffer_clear(&writer->partitions);
    sk_buffer_clear(&writer->sizes);
}

void sk_partitioner_free(SkPartitioner *partitioner) {
    if (partitioner == NULL)
        return;
    for (Writer *writer = partitioner->writers; writer < partitioner->writers + partitioner->n_workers; writer++) {
        for (size_t i = 0; i < writer->n_segments; i++)
            sk_free(writer->segments[i].bytes);
        sk_free(writer->segments);
        clear_buffers(writer);
    }
    g_free(partitioner->writers);
    g_free(partitioner);
}

static void sort_into(const Writer *writer, Segment *segment) {
    const uint8_t *partitions = (const uint8_t *)writer->partitions.data;
    const uint32_t *sizes = (const uint32_t *)writer->sizes.data;
    size_t count = writer->partitions.length;
    for (size_t i = 0; i < count; i++)
        segment->starts[partitions[i] + 1] += sizes[i];
    char *cursors[SK_PARTITIONER_PARTITIONS];
    for (size_t partition = 0; partition < SK_PARTITIONER_PARTITIONS; partition++) {
        cursors[partition] = segment->bytes + segment->starts[partition];
        segment->starts[partition + 1] += segment->starts[partition];
    }
    const char *record = writer->records.data;
    for (size_t i = 0; i < count; i++) {
        size_t size = sizes[i];
        char *to = cursors[partitions[i]];
        cursors[partitions[i]] = to + size;
        if (size >= 16 && size <= 32) {
            memcpy(to, record, 16);
            memcpy(to + size - 16, record + size - 16, 16);
        } else if (size == 8) {
            memcpy(to, record, 8);
        } else {
            memcpy(to, record, size);
        }
        record += size;
    }
}

static bool seal(SkPartitioner *partitioner, Writer *writer, GError **error) {
    size_t length = writer->records.length;
    if (length == 0)
        return true;
    if (!sk_grow(partitioner->account, &writer->segments, &writer->capacity, writer->n_segments + 1, sizeof(Segment),
                 error))
        return false;
    /* A segment that is nearly full size takes all of it, which may then be one huge page. */
    size_t size = length > partitioner->segment_bytes / 4 * 3 ? MAX(length, partitioner->segment_bytes) : length;
    Segment *segment = &writer->segments[writer->n_segments];
    *segment = (Segment){.bytes = sk_alloc(partitioner->account, size, 1, error), .tag = writer->tag};
    if (segment->bytes == NULL)
        return false;
    writer->n_segments++;
    writer->bytes += length;
    sort_into(writer, segment);
    writer->records.length = writer->partitions.length = writer->sizes.length = 0;
    return true;
}

char *sk_partitioner_add(SkPartitioner *partitioner, unsigned worker, SkPartitionBatch batch, GError **error) {
    Writer *writer = &partitioner->writers[worker];
    size_t total = 0;
    for (size_t i = 0; i < batch.count; i++)
        total += batch.sizes[i];
    if (total > UINT32_MAX) {
        sk_fail(error, SK_ERROR_RESOURCE, "The keys of one batch of rows are larger than 4 GiB");
        return NULL;
    }
    bool full = writer->records.length + total > partitioner->segment_bytes;
    if (((full || batch.tag != writer->tag) && !seal(partitioner, writer, error)) ||
        !sk_buffer_reserve(&writer->records, total, error) ||
        !sk_buffer_append(&writer->partitions, batch.partitions, batch.count, error) ||
        !sk_buffer_append(&writer->sizes, batch.sizes, batch.count * sizeof *batch.sizes, error))
        return NULL;
    writer->tag = batch.tag;
    writer->records.length += total;
    return writer->records.data + writer->records.length - total;
}

bool sk_partitioner_finish(SkPartitioner *partitioner, unsigned worker, GError **error) {
    bool sealed = seal(partitioner, &partitioner->writers[worker], error);
    clear_buffers(&partitioner->writers[worker]);
    return sealed;
}

bool sk_partitioner_spill(SkPartitioner *partitioner, unsigned worker, GError **error) {
    Writer *writer = &partitioner->writers[worker];
    for (; writer->n_spilled < writer->n_segments; writer->n_spilled++) {
        Segment *segment = &writer->segments[writer->n_spilled];
        size_t length = segment->starts[SK_PARTITIONER_PARTITIONS];
        if (!sk_spill_write(partitioner->spill, segment->bytes, length, &segment->extent, error))
            return false;
        sk_free(g_steal_pointer(&segment->bytes));
    }
    return true;
}

size_t sk_partitioner_n_tasks(const SkPartitioner *partitioner) {
    size_t bytes = 0;
    for (unsigned worker = 0; worker < partitioner->n_workers; worker++)
        bytes += partitioner->writers[worker].bytes;
    return MIN((bytes + BYTES_PER_TASK - 1) / BYTES_PER_TASK, SK_PARTITIONER_PARTITIONS);
}

SkPartitionReader sk_partition_reader(const SkPartitioner *partitioner, size_t task, size_t n_tasks) {
    return (SkPartitionReader){.partitioner = partitioner,
                               .first = task * SK_PARTITIONER_PARTITIONS / n_tasks,
                               .end = (task + 1) * SK_PARTITIONER_PARTITIONS / n_tasks,
                               .buffer = {.account = partitioner->account}};
}

static const Segment *next_segment(SkPartitionReader *reader) {
    for (; reader->worker < reader->partitioner->n_workers; reader->worker++, reader->segment = 0) {
        const Writer *writer = &reader->partitioner->writers[reader->worker];
        while (reader->segment < writer->n_segments) {
            const Segment *segment = &writer->segments[reader->segment++];
            if (segment->starts[reader->end] > segment->starts[reader->first])
                return segment;
        }
    }
    return NULL;
}

bool sk_partition_reader_next(SkPartitionReader *reader, SkPartitionChunk *chunk, GError **error) {
    const Segment *segment = next_segment(reader);
    *chunk = (SkPartitionChunk){0};
    if (segment == NULL)
        return true;
    size_t offset = segment->starts[reader->first], length = segment->starts[reader->end] - offset;
    bool resident = segment->bytes != NULL;
    if (!resident && (!sk_buffer_reserve(&reader->buffer, length, error) ||
                      !sk_spill_read(reader->partitioner->spill, (SkExtent){segment->extent.offset + offset, length},
                                     reader->buffer.data, error)))
        return false;
    const char *start = resident ? segment->bytes + offset : reader->buffer.data;
    *chunk = (SkPartitionChunk){start, start + length, segment->tag, resident};
    return true;
}

void sk_partition_reader_clear(SkPartitionReader *reader) { sk_buffer_clear(&reader->buffer); }
