#include "engine/format/orc/write/stream.h"

#include "engine/format/orc/bits.h"
#include "engine/format/orc/write/runs.h"

#define HEADER_BYTES 3
#define FEWEST_COMPRESSED_BYTES 48
#define FEWEST_BORROWED_BYTES 4096
/* A longer block compresses little better, as Deflate looks no further back than this. */
#define FEWEST_SEEKABLE_BYTES ((size_t)32 << 10)

SkOrcStream sk_orc_stream_new(const SkWriteOptions *options, SkEncoderScratch *scratch, unsigned buffer,
                              SkArena *arena) {
    scratch->buffers[buffer].length = 0;
    return (SkOrcStream){options, &scratch->compressor, &scratch->buffers[buffer], {arena}};
}

static bool put_block(SkOrcStream *stream, SkByteSpan bytes, GError **error) {
    SkRope *rope = &stream->rope;
    if (stream->options->codec == SK_UNCOMPRESSED || bytes.length == 0)
        return sk_rope_copy(rope, bytes.bytes, bytes.length, error);
    SkByteSpan packed = bytes;
    if (bytes.length >= FEWEST_COMPRESSED_BYTES) {
        if (!sk_query_keep_going(stream->options->request->query, error) ||
            !sk_compress(stream->compressor, bytes, rope->arena, &packed, error))
            return false;
        if (packed.length >= bytes.length)
            sk_arena_give_back(rope->arena, packed.length);
    }
    bool is_stored = packed.length >= bytes.length;
    uint32_t header = (is_stored ? bytes : packed).length << 1 | is_stored;
    return sk_rope_copy(rope, &header, HEADER_BYTES, error) &&
           (is_stored ? sk_rope_copy(rope, bytes.bytes, bytes.length, error)
                      : sk_rope_borrow(rope, packed.bytes, packed.length, error));
}

/* Leaves in @bytes what does not fill a block. */
static bool put_full_blocks(SkOrcStream *stream, SkByteSpan *bytes, GError **error) {
    for (size_t size = stream->options->block_bytes; bytes->length >= size; bytes->bytes += size, bytes->length -= size)
        if (!put_block(stream, (SkByteSpan){bytes->bytes, size}, error))
            return false;
    return true;
}

static bool close_block(SkOrcStream *stream, GError **error) {
    SkByteSpan bytes = {stream->block->data, stream->block->length};
    stream->block->length = 0;
    return put_block(stream, bytes, error);
}

bool sk_orc_stream_settle(SkOrcStream *stream, GError **error) {
    SkBuffer *block = stream->block;
    SkByteSpan rest = {block->data, block->length};
    if (!put_full_blocks(stream, &rest, error))
        return false;
    if (rest.length < block->length)
        memmove(block->data, rest.bytes, rest.length);
    block->length = rest.length;
    return true;
}

bool sk_orc_stream_put_bytes(SkOrcStream *stream, SkByteSpan bytes, GError **error) {
    SkBuffer *block = stream->block;
    size_t block_bytes = stream->options->block_bytes;
    if (stream->options->codec == SK_UNCOMPRESSED && bytes.length >= FEWEST_BORROWED_BYTES)
        return close_block(stream, error) && sk_rope_borrow(&stream->rope, bytes.bytes, bytes.length, error);
    if (block->length + bytes.length < block_bytes)
        return sk_buffer_append(block, bytes.bytes, bytes.length, error);
    /* Blocks may be short, so a piece that makes half of one is compressed where it lies. */
    if (bytes.length >= block_bytes / 2)
        return close_block(stream, error) && put_full_blocks(stream, &bytes, error) &&
               (bytes.length >= block_bytes / 2 ? put_block(stream, bytes, error)
                                                : sk_buffer_append(block, bytes.bytes, bytes.length, error));
    return sk_buffer_append(block, bytes.bytes, bytes.length, error) && sk_orc_stream_settle(stream, error);
}

bool sk_orc_stream_put_integers(SkOrcStream *stream, const SkSlots *slots, bool is_signed, GError **error) {
    SkBuffer *block = stream->block;
    size_t count = slots->n_values;
    bool is_aligned = stream->options->codec != SK_UNCOMPRESSED;
    if (!sk_buffer_reserve(block, sk_orc_runs_room(count, slots->shorts != NULL ? 2 : 8), error))
        return false;
    char *out = block->data + block->length;
    out = slots->shorts != NULL ? sk_orc_encode_shorts(slots->shorts, count, is_signed, is_aligned, out)
                                : sk_orc_encode_longs(slots->first, count, is_signed, is_aligned, out);
    block->length = out - block->data;
    return sk_orc_stream_settle(stream, error);
}

SK_VECTORISED static void reverse_each_byte(uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        words[i] = sk_mirror_each_byte(words[i]);
}

bool sk_orc_stream_put_bits(SkOrcStream *stream, uint64_t *words, size_t count, GError **error) {
    unsigned shift = stream->n_loose_bits;
    size_t n_bytes = (shift + count) / 8, n_words = n_bytes / sizeof *words + 1;
    for (size_t i = 0; shift > 0 && i < n_words; i++) {
        uint64_t word = words[i];
        words[i] = word << shift | stream->loose_bits;
        stream->loose_bits = word >> (64 - shift);
    }
    stream->n_loose_bits = (shift + count) % 8;
    stream->loose_bits = ((uint8_t *)words)[n_bytes] & ((1U << stream->n_loose_bits) - 1);
    reverse_each_byte(words, n_words);
    SkBuffer *block = stream->block;
    if (!sk_buffer_reserve(block, sk_orc_runs_room(n_bytes, 1), error))
        return false;
    block->length = sk_orc_encode_bytes((uint8_t *)words, n_bytes, block->data + block->length) - block->data;
    return sk_orc_stream_settle(stream, error);
}

bool sk_orc_stream_put_message(SkOrcStream *stream, const ProtobufCMessage *message, GError **error) {
    SkBuffer *block = stream->block;
    if (!sk_buffer_reserve(block, protobuf_c_message_get_packed_size(message), error))
        return false;
    block->length += protobuf_c_message_pack(message, (uint8_t *)block->data + block->length);
    return sk_orc_stream_settle(stream, error);
}

bool sk_orc_stream_finish(SkOrcStream *stream, GError **error) {
    uint64_t zeros[SK_SLACK / sizeof(uint64_t) + 1] = {0};
    return (stream->n_loose_bits == 0 || sk_orc_stream_put_bits(stream, zeros, 8 - stream->n_loose_bits, error)) &&
           close_block(stream, error);
}

bool sk_orc_stream_end_row_group(SkOrcStream *stream, GError **error) {
    return stream->block->length < FEWEST_SEEKABLE_BYTES || close_block(stream, error);
}

uint64_t *sk_orc_stream_position(const SkOrcStream *stream, uint64_t *out) {
    if (stream->options->codec == SK_UNCOMPRESSED) {
        *out++ = stream->rope.length + stream->block->length;
    } else {
        *out++ = stream->rope.length;
        *out++ = stream->block->length;
    }
    return out;
}
