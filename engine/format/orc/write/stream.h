#pragma once
/* A stream of a stripe, or a part of a footer: bytes that are compressed a block at a time. One thread at a time. */
#include "engine/format/columnar/write/encoder.h"

#include <protobuf-c/protobuf-c.h>

/* A place in a stream is up to two numbers, and a place among booleans two more. */
#define SK_ORC_MOST_STREAM_POSITIONS 4

typedef struct {
    const SkWriteOptions *options;
    SkCompressor *compressor;
    SkBuffer *block; /* the open one, borrowed; encoders append to it and then settle the stream */
    SkRope rope;

    uint64_t loose_bits; /* of booleans, until they fill a byte */
    unsigned n_loose_bits;
} SkOrcStream;

/* Streams that are open together must use different buffers of @scratch. */
SkOrcStream sk_orc_stream_new(const SkWriteOptions *options, SkEncoderScratch *scratch, unsigned buffer,
                              SkArena *arena);

/* Closes any full blocks. */
bool sk_orc_stream_settle(SkOrcStream *stream, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* With no codec, long @bytes are borrowed. */
bool sk_orc_stream_put_bytes(SkOrcStream *stream, SkByteSpan bytes, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* The first values of @slots. */
bool sk_orc_stream_put_integers(SkOrcStream *stream, const SkSlots *slots, bool is_signed,
                                GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* The lowest bit of @words is the first. They are overwritten, and so is a word beyond them. */
bool sk_orc_stream_put_bits(SkOrcStream *stream, uint64_t *words, size_t count,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
bool sk_orc_stream_put_message(SkOrcStream *stream, const ProtobufCMessage *message,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* May close a block early, so that a reader who wants the next row group need not decompress this one. */
bool sk_orc_stream_end_row_group(SkOrcStream *stream, GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Its rope then has all of it. */
bool sk_orc_stream_finish(SkOrcStream *stream, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Writes where its next byte will lie, as an index has it. Gives the end of that. */
uint64_t *sk_orc_stream_position(const SkOrcStream *stream, uint64_t *out);
