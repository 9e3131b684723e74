#include "engine/exec/rows/records.h"

#include "engine/types/packed.h"

/* A new block is a quarter of what its list holds, within these bounds, so that many small lists waste little. */
#define SMALLEST_BLOCK 512
#define LARGEST_BLOCK ((size_t)128 << 10)
#define LARGEST_RECORD ((size_t)2 << 30)

typedef struct SkRecordBlock {
    struct SkRecordBlock *older;
    char *end; /* set when it stops being the newest */
    char records[];
} Block;

static inline uint64_t hash_key(const char *key, size_t length) {
    if (length >= 16)
        return sk_hash_bytes(key, length);
    uint64_t tail = sk_load_64(key + (length & 8)) & ((UINT64_C(1) << 8 * (length & 7)) - 1);
    return sk_hash_words(length >= 8 ? sk_load_64(key) : 0, tail);
}

void sk_keys_hash(SkKeys *keys) {
    for (size_t row = 0, count = keys->count; row < count; row++)
        keys->hashes[row] = hash_key(keys->bytes[row], keys->lengths[row]);
}

static bool pack_fixed(SkKeys *keys, const SkVector *columns, size_t n_columns, size_t n_rows, size_t stride,
                       GError **error) {
    if (!sk_buffer_reserve(&keys->buffer, n_rows * stride + 1, error))
        return false;
    char *first = keys->buffer.data;
    sk_pack_fixed_keys(columns, n_columns, n_rows, first, keys->lengths);
    for (size_t row = 0; row < n_rows; row++)
        keys->bytes[row] = first + row * stride;
    return true;
}

static bool pack_measured(SkKeys *keys, const SkVector *columns, size_t n_columns, size_t n_rows, GError **error) {
    memset(keys->lengths, 0, n_rows * sizeof *keys->lengths);
    sk_pack_measure(columns, n_columns, n_rows, keys->lengths);
    size_t total = 0;
    for (size_t row = 0; row < n_rows; row++)
        total += keys->lengths[row];
    if (!sk_buffer_reserve(&keys->buffer, total + 1, error))
        return false;
    char *next = keys->buffer.data;
    for (size_t row = 0; row < n_rows; next += keys->lengths[row++])
        keys->bytes[row] = next;
    sk_pack_write(columns, n_columns, n_rows, SK_PACK_KEY, keys->bytes);
    for (size_t row = 0; row < n_rows; row++)
        keys->bytes[row] -= keys->lengths[row];
    return true;
}

bool sk_keys_pack(SkKeys *keys, const SkVector *columns, size_t n_columns, size_t n_rows, GError **error) {
    size_t stride = sk_pack_fixed_size(columns, n_columns);
    if (!(stride > 0 ? pack_fixed(keys, columns, n_columns, n_rows, stride, error)
                     : pack_measured(keys, columns, n_columns, n_rows, error)))
        return false;
    keys->count = n_rows;
    sk_keys_hash(keys);
    return true;
}

void sk_keys_of_records(SkKeys *keys, SkRecord *const *records, size_t n_records) {
    keys->count = n_records;
    for (size_t row = 0; row < n_records; row++) {
        keys->bytes[row] = records[row]->key;
        keys->lengths[row] = records[row]->key_length;
        keys->hashes[row] = records[row]->hash;
    }
}

static bool check_record_size(size_t size, GError **error) {
    return size <= LARGEST_RECORD ||
           sk_fail(error, SK_ERROR_RESOURCE, "One row of a join or aggregate exceeds the limit of 2 GB");
}

static void close_newest_block(SkRecordList *list) {
    if (list->next != NULL)
        list->blocks->end = list->next;
    list->next = list->end = NULL;
}

bool sk_record_list_add_block(SkRecordList *list, size_t room, SkAccount *account, GError **error) {
    size_t size = MAX(CLAMP(list->held / 4, SMALLEST_BLOCK, LARGEST_BLOCK), sizeof(Block) + room);
    Block *block = check_record_size(room, error) ? sk_alloc(account, size, 1, error) : NULL;
    if (block == NULL)
        return false;
    close_newest_block(list);
    block->older = list->blocks;
    list->blocks = block;
    list->next = block->records;
    list->end = (char *)block + size;
    list->held += size;
    return true;
}

bool sk_record_list_absorb(SkRecordList *into, SkRecordList *from, GError **error) {
    if (from->extents.length > 0) {
        into->extents.account = from->extents.account;
        if (!sk_buffer_append(&into->extents, from->extents.data, from->extents.length, error))
            return false;
    }
    close_newest_block(into);
    close_newest_block(from);
    while (from->blocks != NULL) {
        Block *block = from->blocks;
        from->blocks = block->older;
        block->older = into->blocks;
        into->blocks = block;
    }
    into->n_records += from->n_records;
    into->held += from->held;
    sk_record_list_clear(from);
    return true;
}

static void free_blocks(SkRecordList *list) {
    while (list->blocks != NULL) {
        Block *older = list->blocks->older;
        sk_free(list->blocks);
        list->blocks = older;
    }
    list->next = list->end = NULL;
    list->held = 0;
}

void sk_record_list_clear(SkRecordList *list) {
    free_blocks(list);
    sk_buffer_clear(&list->extents);
    list->n_records = 0;
}

static bool append_with_payloads(SkBuffer *out, SkRecord *record, SkPayloadOffsets payloads, GError **error) {
    size_t start = out->length;
    if (!sk_buffer_append(out, record, record->size, error))
        return false;
    for (size_t i = 0; i < payloads.count; i++) {
        const SkPayload *payload = (const SkPayload *)(sk_record_body(record) + payloads.offsets[i]);
        if (payload->length > 0 && !sk_buffer_append(out, payload->data, sk_round_to_words(payload->length), error))
            return false;
    }
    ((SkRecord *)(out->data + start))->size = (uint32_t)(out->length - start);
    return check_record_size(out->length - start, error);
}

static bool write_extent(SkRecordList *list, SkBuffer *bytes, SkSpill *spill, GError **error) {
    SkExtent extent;
    size_t length = bytes->length;
    bytes->length = 0;
    return length == 0 || (sk_spill_write(spill, bytes->data, length, &extent, error) &&
                           sk_buffer_append(&list->extents, &extent, sizeof extent, error));
}

bool sk_record_list_spill(SkRecordList *list, SkPayloadOffsets payloads, SkSpill *spill, SkAccount *account,
                          GError **error) {
    g_auto(SkBuffer) bytes = {.account = account};
    list->extents.account = account;
    close_newest_block(list);
    for (Block *block = list->blocks; block != NULL; block = block->older) {
        for (char *at = block->records; at < block->end;) {
            size_t size = payloads.count > 0 ? ((SkRecord *)at)->size : (size_t)(block->end - at);
            bool ok = payloads.count > 0 ? append_with_payloads(&bytes, (SkRecord *)at, payloads, error)
                                         : sk_buffer_append(&bytes, at, size, error);
            if (!ok || (bytes.length >= LARGEST_BLOCK && !write_extent(list, &bytes, spill, error)))
                return false;
            at += size;
        }
    }
    free_blocks(list);
    return write_extent(list, &bytes, spill, error);
}

void sk_record_reader_start(SkRecordReader *reader, const SkRecordList *list, SkSpill *spill, SkAccount *account) {
    *reader = (SkRecordReader){list, spill, list->blocks, .buffer = reader->buffer};
    reader->buffer.account = account;
}

static bool read_extent(SkRecordReader *reader, GError **error) {
    SkExtent extent = ((const SkExtent *)reader->list->extents.data)[reader->n_extents_read++];
    if (!sk_buffer_reserve(&reader->buffer, extent.length, error))
        return false;
    reader->next = reader->buffer.data;
    reader->end = reader->next + extent.length;
    return sk_spill_read(reader->spill, extent, reader->next, error);
}

bool sk_record_reader_read(SkRecordReader *reader, SkRecord **records, size_t most, size_t *n_records, GError **error) {
    const SkRecordList *list = reader->list;
    size_t n = 0;
    while (n < most) {
        if (reader->next != reader->end) {
            char *next = reader->next, *end = reader->end;
            for (; next != end && n < most; next += ((SkRecord *)next)->size) {
                __builtin_prefetch(next + 1024);
                records[n++] = (SkRecord *)next;
            }
            reader->next = next;
        } else if (reader->block != NULL) {
            reader->next = reader->block->records;
            reader->end = reader->block == list->blocks && list->next != NULL ? list->next : reader->block->end;
            reader->block = reader->block->older;
        } else if (n > 0 || reader->n_extents_read == list->extents.length / sizeof(SkExtent)) {
            break;
        } else if (!read_extent(reader, error)) {
            return false;
        }
    }
    *n_records = n;
    return true;
}
