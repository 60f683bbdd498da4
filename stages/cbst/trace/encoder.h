/* Writes records of named fields, and the side file: the counterpart of container.h. A path that ends in .zst is
 * compressed. Records gather in memory until encoder_flush, which has a thread hash, compress and write them, so an
 * error is told by a later encoder_flush or by encoder_finish. */
#pragma once

#include "engine/base/digest.h"
#include "stages/cbst/trace/format.h"

typedef struct Encoder Encoder;

Encoder *encoder_new(const char *path, GError **error);
void encoder_free(Encoder *encoder);

/* Gives the record its `seq`. */
void encoder_begin_record(Encoder *encoder, TraceTag tag);
void encoder_end_record(Encoder *encoder);
size_t encoder_gathered_bytes(const Encoder *encoder);
bool encoder_flush(Encoder *encoder, GError **error);

void encode_integer(Encoder *encoder, const char *name, int64_t value);
void encode_string(Encoder *encoder, const char *name, const char *text);
void encode_strings(Encoder *encoder, const char *name, const char *const *texts); /* NULL is empty */
/* An empty array is always inline. */
void encode_array(Encoder *encoder, const char *name, const void *elements, size_t count, int element_bytes,
                  TraceStorage storage);

/* An integer that gets its value later, but before the next flush. Never 0. */
typedef size_t Blank;
Blank encode_blank(Encoder *encoder, const char *name);
void encoder_fill(Encoder *encoder, Blank blank, uint64_t value);

/* With its head; 0 if there is none. */
int64_t encoder_side_bytes(const Encoder *encoder);
/* `out_content` (optional) is the SHA-256 of the uncompressed trace. */
bool encoder_finish(Encoder *encoder, Digest *out_content, GError **error);
