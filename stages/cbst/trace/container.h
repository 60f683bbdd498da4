/* A trace as records of named fields, whatever they mean. Arrays in the side file are checked against their hashes,
 * and those of an op record then look inline. */
#pragma once

#include "stages/cbst/trace/format.h"
#include "stages/cbst/trace/source.h"

typedef struct {
    const char *name; /* without a NUL */
    uint16_t name_bytes;
    uint8_t type, storage, element_bytes;
    int64_t integer;     /* or the hash of an array that is not inline */
    uint64_t count;      /* of a string's bytes, an array's elements or a list's strings */
    const uint8_t *data; /* of those; NULL if they are not at hand */
    uint64_t offset;     /* in the trace */
} RawField;

/* It lasts until the next one is read. */
typedef struct {
    TraceTag tag; /* 0 at the end of the file */
    uint64_t offset;
    const RawField *fields;
    size_t field_count;
} RawRecord;

typedef struct Container Container;

Container *container_open(const char *path, GError **error);
void container_free(Container *container);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Container, container_free)

bool container_next(Container *container, RawRecord *out_record, GError **error);
/* At the end of the trace: whether the side file, if any array lay there, ends at the size that the trace gives. */
bool container_end_side_file(Container *container, int64_t stated_bytes, GError **error);
/* For fail_source. */
const Source *container_source(const Container *container);

typedef struct {
    const char *name;
    uint16_t name_bytes;
    TraceType type;
    uint8_t element_bytes; /* of an array */
    bool required;
} FieldSpec;

#define SPEC(name, ...)                                                                                                \
    {                                                                                                                  \
        name, sizeof(name) - 1, __VA_ARGS__                                                                            \
    }

/* Gives for each spec the first field of its name, or NULL. Fastest with the specs in the order of the file. */
bool container_pick(const Container *container, const RawRecord *record, const FieldSpec *specs, size_t count,
                    const RawField **out_fields, GError **error);

/* The elements of a 32-bit array that are at hand. It moves them down to an aligned address, over the head of their
 * field, so `data` is of no more use. */
const int32_t *raw_take_aligned(const RawField *array);
bool raw_is(const RawField *string, const char *text);
/* Copies. A field that is NULL gives NULL, or an empty list. */
char *raw_string(const RawField *string);
GStrv raw_strings(const RawField *list);
