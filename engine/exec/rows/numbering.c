#include "engine/exec/rows/numbering.h"

bool sk_numbering_assign(SkNumbering *numbering, const SkKeys *keys, SkAccount *account, uint32_t *numbers,
                         GError **error) {
    if (!sk_hash_index_reserve(&numbering->index, sk_numbering_count(numbering) + keys->count, account, error))
        return false;
    for (size_t row = 0; row < keys->count; row++) {
        uint64_t *slot = sk_hash_index_find(&numbering->index, keys->hashes[row], keys->bytes[row], keys->lengths[row]);
        if (*slot == 0) {
            SkRecord *record = sk_record_list_add(&numbering->records, keys, row, sizeof(uint32_t), account, error);
            if (record == NULL)
                return false;
            *(uint32_t *)sk_record_body(record) = (uint32_t)(sk_numbering_count(numbering) - 1);
            *slot = sk_slot_of(record);
        }
        numbers[row] = *(const uint32_t *)sk_record_body(sk_slot_record(*slot));
    }
    return true;
}

void sk_numbering_clear(SkNumbering *numbering) {
    sk_record_list_clear(&numbering->records);
    sk_hash_index_clear(&numbering->index);
}
