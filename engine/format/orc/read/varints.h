#pragma once
#include <stddef.h>
#include <stdint.h>

/* Each says that a varint goes on past its byte. */
#define SK_TOP_BITS UINT64_C(0x8080808080808080)

/* Takes up to @count zigzag varints from *@at, moves that past them, and gives how many. It stops at one of over eight
 * bytes, and may stop within 64 bytes of @end. Eight bytes past @end may be read. */
size_t sk_orc_take_varints(const uint8_t **at, const uint8_t *end, size_t count, int64_t *out);
