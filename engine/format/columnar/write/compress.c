/* Each level is about the fastest whose output is no larger than that of the Java writers. Those use zlib's level 2 for
 * ORC, which ISA-L matches at several times the speed, and level 6 for Parquet, which takes libdeflate. */
#include "engine/format/columnar/write/compress.h"

#include "engine/format/columnar/write/snappy.h"

#include <brotli/encode.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#define ISAL_LEVEL 2
#define GZIP_LEVEL 5
#define ZSTD_LEVEL 3
#define BROTLI_QUALITY 4
#define BROTLI_WINDOW_BITS 18
/* What these two libraries allocate at those levels, rounded up. */
#define GZIP_STATE_BYTES ((size_t)768 << 10)
#define BROTLI_STATE_BYTES ((size_t)4 << 20)
/* Hadoop reads a block into a buffer of 256 kB. */
#define HADOOP_BLOCK_BYTES ((size_t)128 << 10)

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
} Isal;

void sk_compressor_clear(SkCompressor *compressor) {
    if (compressor->codec == SK_GZIP)
        libdeflate_free_compressor(compressor->state);
    else if (compressor->codec == SK_ZSTD)
        ZSTD_freeCCtx(compressor->state);
    else
        sk_free(compressor->state);
    sk_account_refund(compressor->account, compressor->charged);
    *compressor = (SkCompressor){compressor->codec, compressor->account};
}

static bool charge_up_to(SkCompressor *compressor, size_t bytes, GError **error) {
    if (bytes > compressor->charged && !sk_account_charge(compressor->account, bytes - compressor->charged, error))
        return false;
    compressor->charged = MAX(compressor->charged, bytes);
    return true;
}

static bool fail_library(GError **error) {
    return sk_fail(error, SK_ERROR_OUT_OF_MEMORY, "Out of memory: the system refused some to a compressor");
}

static bool prepare(SkCompressor *compressor, GError **error) {
    if (compressor->state != NULL)
        return true;
    switch (compressor->codec) {
    case SK_DEFLATE:
        return (compressor->state = sk_alloc0(compressor->account, 1, sizeof(Isal), error)) != NULL;
    case SK_GZIP:
        return charge_up_to(compressor, GZIP_STATE_BYTES, error) &&
               ((compressor->state = libdeflate_alloc_compressor(GZIP_LEVEL)) != NULL || fail_library(error));
    case SK_ZSTD:
        return (compressor->state = ZSTD_createCCtx()) != NULL || fail_library(error);
    case SK_BROTLI:
        return charge_up_to(compressor, BROTLI_STATE_BYTES, error);
    default:
        return true;
    }
}

static size_t run_isal(Isal *isal, SkByteSpan in, char *out, size_t room) {
    struct isal_zstream *stream = &isal->stream;
    isal_deflate_stateless_init(stream);
    stream->level = ISAL_LEVEL;
    stream->level_buf = isal->tables;
    stream->level_buf_size = sizeof isal->tables;
    stream->next_in = (uint8_t *)in.bytes;
    stream->avail_in = in.length;
    stream->next_out = (uint8_t *)out;
    stream->avail_out = room;
    stream->end_of_stream = true;
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

static size_t run_hadoop_lz4(SkByteSpan in, char *out) {
    size_t at = 0, size = 0;
    do {
        int length = (int)MIN(in.length - at, HADOOP_BLOCK_BYTES);
        uint32_t lengths[2];
        int packed =
            LZ4_compress_default(in.bytes + at, out + size + sizeof lengths, length, LZ4_COMPRESSBOUND(length));
        lengths[0] = GUINT32_TO_BE(length);
        lengths[1] = GUINT32_TO_BE(packed);
        memcpy(out + size, lengths, sizeof lengths);
        size += sizeof lengths + packed;
        at += length;
    } while (at < in.length);
    return size;
}

/* 0 for a failure. */
static size_t run(const SkCompressor *compressor, SkByteSpan in, char *out, size_t room) {
    switch (compressor->codec) {
    case SK_SNAPPY:
        return sk_snappy_compress((const uint8_t *)in.bytes, in.length, (uint8_t *)out);
    case SK_DEFLATE:
        return run_isal(compressor->state, in, out, room);
    case SK_GZIP:
        return libdeflate_gzip_compress(compressor->state, in.bytes, in.length, out, room);
    case SK_ZSTD:
        room = ZSTD_compressCCtx(compressor->state, out, room, in.bytes, in.length, ZSTD_LEVEL);
        return ZSTD_isError(room) ? 0 : room;
    case SK_BROTLI:
        return BrotliEncoderCompress(BROTLI_QUALITY, BROTLI_WINDOW_BITS, BROTLI_MODE_GENERIC, in.length,
                                     (const uint8_t *)in.bytes, &room, (uint8_t *)out)
                   ? room
                   : 0;
    case SK_LZ4:
        return LZ4_compress_default(in.bytes, out, (int)in.length, (int)room);
    case SK_LZ4_HADOOP:
        return run_hadoop_lz4(in, out);
    default:
        g_assert_not_reached();
    }
}

bool sk_compress(SkCompressor *compressor, SkByteSpan in, SkArena *arena, SkByteSpan *out, GError **error) {
    size_t room = compressor->codec == SK_SNAPPY ? sk_snappy_room(in.length)
                                                 : in.length + in.length / 64 + 512; /* above each library's bound */
    char *bytes = prepare(compressor, error) ? sk_arena_bytes(arena, room, error) : NULL;
    if (bytes == NULL)
        return false;
    *out = (SkByteSpan){bytes, run(compressor, in, bytes, room)};
    sk_arena_give_back(arena, room - out->length);
    if (out->length == 0)
        return fail_library(error);
    return compressor->codec != SK_ZSTD || charge_up_to(compressor, ZSTD_sizeof_CCtx(compressor->state), error);
}
