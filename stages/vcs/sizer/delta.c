#include "stages/vcs/sizer/delta.h"

enum {
    COPY = 0x80,
    OFFSET_BYTES = 4,
    LENGTH_BYTES = 3,
    LENGTH_OF_ZERO = 0x10000,
};

static bool read_size(Delta *delta, uint64_t *out_size)
{
    *out_size = 0;
    for (int shift = 0; delta->instructions < delta->end && shift <= 56; shift += 7) {
        uint8_t byte = *delta->instructions++;
        *out_size |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

bool delta_open(const uint8_t *data, size_t size, Delta *out_delta)
{
    *out_delta = (Delta){ .instructions = data, .end = data + size };
    return read_size(out_delta, &out_delta->base_size) && read_size(out_delta, &out_delta->result_size);
}

/* Each bit of `code` says whether a byte of the offset, and then of the length, is present. */
static bool read_copy(uint8_t code, const uint8_t **at, const uint8_t *end, uint64_t *out_offset, uint64_t *out_length)
{
    uint64_t both = 0;
    for (int i = 0; i < OFFSET_BYTES + LENGTH_BYTES; i++) {
        if (!(code >> i & 1))
            continue;
        if (*at == end)
            return false;
        both |= (uint64_t) * (*at)++ << 8 * i;
    }
    *out_offset = both & UINT32_MAX;
    *out_length = both >> 32 ? both >> 32 : LENGTH_OF_ZERO;
    return true;
}

bool delta_apply(const Delta *delta, const char *base, char *result)
{
    uint64_t done = 0;
    for (const uint8_t *at = delta->instructions; at < delta->end;) {
        uint8_t code = *at++;
        uint64_t offset = 0, length = code;
        bool sound = code & COPY
                         ? read_copy(code, &at, delta->end, &offset, &length) && offset + length <= delta->base_size
                         : length > 0 && length <= (uint64_t)(delta->end - at);
        if (!sound || length > delta->result_size - done)
            return false;
        memcpy(result + done, code & COPY ? base + offset : (const char *)at, length);
        at += code & COPY ? 0 : length;
        done += length;
    }
    return done == delta->result_size;
}
