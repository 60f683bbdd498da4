/* Git's deltas (gitformat-pack), which are not trusted. */
#pragma once

#include "engine/base/error.h"

typedef struct {
    uint64_t base_size, result_size;
    const uint8_t *instructions, *end;
} Delta;

/* Reads the two sizes at the start. The Delta points into `data`. */
bool delta_open(const uint8_t *data, size_t size, Delta *out_delta);
/* False unless the instructions stay within base_size bytes of `base`, and give exactly result_size bytes. */
bool delta_apply(const Delta *delta, const char *base, char *result);
