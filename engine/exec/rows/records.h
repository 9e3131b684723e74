#pragma once
/* What the hash aggregate and the join keep rows in: packed keys, records that start with one, and lists of records
 * that can move to disk. One thread at a time may change any of them. */
#include "engine/base/spill.h"
#include "engine/exec/rows/radix.h"
#include "engine/functions/aggregate.h"
#include "engine/types/compare.h"

/* A batch of packed keys, each followed by slack. Start from {.buffer.account = account}. */
typedef struct {
    size_t count;
    char *bytes[SK_BATCH_ROWS];
    size_t lengths[SK_BATCH_ROWS];
    uint64_t hashes[SK_BATCH_ROWS];
    SkBuffer buffer;
} SkKeys;

bool sk_keys_pack(SkKeys *keys, const SkVector *columns, size_t n_columns, size_t n_rows,
                  GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* For keys whose bytes and lengths the caller has set. */
void sk_keys_hash(SkKeys *keys);

typedef struct {
    uint64_t hash;
    uint32_t key_length;
    uint32_t size; /* of the whole record: a multiple of 8 */
    char key[];
} SkRecord;

/* What follows the key, aligned to 8. */
static inline char *sk_record_body(SkRecord *record) { return record->key + sk_round_to_words(record->key_length); }
/* Points @keys at those of @records. */
void sk_keys_of_records(SkKeys *keys, SkRecord *const *records, size_t n_records);

/* Records in no particular order, which stay where they are until the list is spilled. Starts as zeros. */
typedef struct {
    char *next, *end; /* the room in the newest block */
    struct SkRecordBlock *blocks;
    size_t n_records, held;
    SkBuffer extents; /* of the records on disk */
} SkRecordList;

bool sk_record_list_add_block(SkRecordList *list, size_t room, SkAccount *account,
                              GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A new record for one of @keys, with @body_size bytes that are not set. */
G_GNUC_WARN_UNUSED_RESULT static inline SkRecord *sk_record_list_add(SkRecordList *list, const SkKeys *keys, size_t row,
                                                                     size_t body_size, SkAccount *account,
                                                                     GError **error) {
    size_t length = keys->lengths[row];
    size_t size = sizeof(SkRecord) + sk_round_to_words(length) + sk_round_to_words(body_size);
    if (G_UNLIKELY(size > (size_t)(list->end - list->next)) && !sk_record_list_add_block(list, size, account, error))
        return NULL;
    SkRecord *record = (SkRecord *)list->next;
    list->next += size;
    list->n_records++;
    *record = (SkRecord){keys->hashes[row], (uint32_t)length, (uint32_t)size};
    for (size_t at = 0; at < length; at += 16)
        memcpy(record->key + at, keys->bytes[row] + at, 16);
    return record;
}

/* Leaves @from empty. */
bool sk_record_list_absorb(SkRecordList *into, SkRecordList *from, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Where in each record's body there is an SkPayload. */
typedef struct {
    size_t *offsets, count;
} SkPayloadOffsets;

/* Moves the records to disk, each with its payloads appended in order and padded to words. */
bool sk_record_list_spill(SkRecordList *list, SkPayloadOffsets payloads, SkSpill *spill, SkAccount *account,
                          GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Frees the records; the list can be used again. */
void sk_record_list_clear(SkRecordList *list);

/* Goes through a list, which must not change meanwhile, in the same order each time. Start from zeros. */
typedef struct {
    const SkRecordList *list;
    SkSpill *spill;
    struct SkRecordBlock *block;
    size_t n_extents_read;
    char *next, *end;
    SkBuffer buffer;
} SkRecordReader;

void sk_record_reader_start(SkRecordReader *reader, const SkRecordList *list, SkSpill *spill, SkAccount *account);
/* Gives up to @most records, and none at the end. Those that come from disk last until the next call. */
bool sk_record_reader_read(SkRecordReader *reader, SkRecord **records, size_t most, size_t *n_records,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
