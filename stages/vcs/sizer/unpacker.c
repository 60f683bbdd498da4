#include "stages/vcs/sizer/unpacker.h"

#include "engine/base/text.h"
#include "stages/vcs/sizer/delta.h"

#include <inttypes.h>
#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    MAX_DEFLATE_RATIO = 1032,
    MAX_BODY_BYTES = 1 << 30,
    SHORT_DELTA_BYTES = 512,
    DELTA_SIZES_BYTES = 18,
};

typedef struct {
    const uint8_t *place;
    git_object_t type;
} KnownType;

struct Unpacker {
    struct libdeflate_decompressor *inflater;
    z_stream peeker;
    GArray *chain; /* PackEntry: the deltas on the way down to a base */
    GByteArray *delta;
    size_t cache_bytes, held_bytes, next_to_drop;
    size_t slots;
    Body **bodies;
    KnownType *types;
};

Body *body_new(git_object_t type, size_t size)
{
    Body *body = g_rc_box_alloc(sizeof *body + size);
    *body = (Body){ NULL, type, size };
    return body;
}

Unpacker *unpacker_new(size_t slots, size_t cache_bytes)
{
    Unpacker *unpacker = g_new0(Unpacker, 1);
    if (!(unpacker->inflater = libdeflate_alloc_decompressor()) || inflateInit(&unpacker->peeker) != Z_OK)
        g_error("out of memory");
    unpacker->chain = g_array_new(false, false, sizeof(PackEntry));
    unpacker->delta = g_byte_array_sized_new(1);
    unpacker->cache_bytes = cache_bytes;
    unpacker->slots = slots;
    unpacker->bodies = g_new0(Body *, slots);
    unpacker->types = g_new0(KnownType, slots);
    return unpacker;
}

static void drop(Unpacker *unpacker, size_t slot)
{
    if (unpacker->bodies[slot])
        unpacker->held_bytes -= unpacker->bodies[slot]->size;
    g_clear_pointer(&unpacker->bodies[slot], g_rc_box_release);
}

void unpacker_free(Unpacker *unpacker)
{
    for (size_t slot = 0; slot < unpacker->slots; slot++)
        drop(unpacker, slot);
    libdeflate_free_decompressor(unpacker->inflater);
    inflateEnd(&unpacker->peeker);
    g_array_unref(unpacker->chain);
    g_byte_array_unref(unpacker->delta);
    g_free(unpacker->bodies);
    g_free(unpacker->types);
    g_free(unpacker);
}

static size_t slot_of(const Unpacker *unpacker, const uint8_t *place)
{
    return ((uintptr_t)place * UINT64_C(0x9e3779b97f4a7c15) >> 32) * unpacker->slots >> 32;
}

static const uint8_t *place_of(const PackEntry *entry)
{
    return entry->pack->data + entry->offset;
}

static void keep(Unpacker *unpacker, const PackEntry *entry, Body *body)
{
    body->place = place_of(entry);
    drop(unpacker, slot_of(unpacker, body->place));
    while (unpacker->held_bytes > 0 && unpacker->held_bytes + body->size > unpacker->cache_bytes)
        drop(unpacker, unpacker->next_to_drop++ % unpacker->slots);
    unpacker->bodies[slot_of(unpacker, body->place)] = g_rc_box_acquire(body);
    unpacker->held_bytes += body->size;
}

static bool fail_damaged(const PackEntry *entry, GError **error)
{
    return fail(error, "'%s' is damaged at byte %" PRIu64, entry->pack->path, entry->offset);
}

static bool check_size(const PackEntry *entry, uint64_t size, GError **error)
{
    if (entry->size / MAX_DEFLATE_RATIO > entry->room)
        return fail_damaged(entry, error);
    return size <= MAX_BODY_BYTES || fail(error, "at byte %" PRIu64 ", '%s' has a tree, commit or tag of more than %s",
                                          entry->offset, entry->pack->path, format_bytes(MAX_BODY_BYTES).text);
}

static bool inflate_entry(Unpacker *unpacker, const PackEntry *entry, void *out, GError **error)
{
    return libdeflate_zlib_decompress(unpacker->inflater, entry->deflated, entry->room, out, entry->size, NULL) ==
               LIBDEFLATE_SUCCESS ||
           fail_damaged(entry, error);
}

static bool inflate_delta(Unpacker *unpacker, const PackEntry *entry, Delta *out_delta, GError **error)
{
    if (!check_size(entry, entry->size, error))
        return false;
    g_byte_array_set_size(unpacker->delta, entry->size);
    return inflate_entry(unpacker, entry, unpacker->delta->data, error) &&
           (delta_open(unpacker->delta->data, entry->size, out_delta) || fail_damaged(entry, error));
}

/* `base` is NULL for an entry that is no delta. */
static Body *build(Unpacker *unpacker, const PackEntry *entry, const Body *base, GError **error)
{
    Delta delta = { .result_size = entry->size };
    if ((base && !inflate_delta(unpacker, entry, &delta, error)) || !check_size(entry, delta.result_size, error))
        return NULL;
    g_autoptr(Body) body = body_new(base ? base->type : entry->type, delta.result_size);
    bool built = !base ? inflate_entry(unpacker, entry, body->bytes, error)
                       : (delta.base_size == base->size && delta_apply(&delta, base->bytes, body->bytes)) ||
                             fail_damaged(entry, error);
    if (!built)
        return NULL;
    keep(unpacker, entry, body);
    return g_steal_pointer(&body);
}

/* Reads the next entry on the way down. A chain with more links than the pack has entries goes round in a circle. */
static bool step_down(Unpacker *unpacker, const PackFile *pack, uint64_t offset, PackEntry *out_entry, GError **error)
{
    return (pack_entry_read(pack, offset, out_entry) && unpacker->chain->len < pack->count) ||
           fail_damaged(out_entry, error);
}

/* Returns the first body on the way down that is kept or stored whole, and leaves the deltas above it in the chain. */
static Body *find_base(Unpacker *unpacker, const PackFile *pack, uint64_t offset, GError **error)
{
    g_array_set_size(unpacker->chain, 0);
    for (PackEntry entry; step_down(unpacker, pack, offset, &entry, error); offset = entry.base_offset) {
        Body *kept = unpacker->bodies[slot_of(unpacker, place_of(&entry))];
        if (kept && kept->place == place_of(&entry))
            return g_rc_box_acquire(kept);
        if (!entry.base_offset)
            return build(unpacker, &entry, NULL, error);
        g_array_append_val(unpacker->chain, entry);
    }
    return NULL;
}

Body *unpacker_read(Unpacker *unpacker, const PackFile *pack, uint64_t offset, GError **error)
{
    Body *body = find_base(unpacker, pack, offset, error);
    for (guint i = unpacker->chain->len; body && i-- > 0;) {
        g_autoptr(Body) base = body;
        body = build(unpacker, &g_array_index(unpacker->chain, PackEntry, i), base, error);
    }
    return body;
}

static bool find_type(Unpacker *unpacker, PackEntry entry, git_object_t *out_type, GError **error)
{
    g_array_set_size(unpacker->chain, 0);
    const KnownType *known;
    while (entry.base_offset &&
           (known = &unpacker->types[slot_of(unpacker, place_of(&entry))])->place != place_of(&entry)) {
        g_array_append_val(unpacker->chain, entry);
        if (!step_down(unpacker, entry.pack, entry.base_offset, &entry, error))
            return false;
    }
    *out_type = entry.base_offset ? known->type : entry.type;
    for (guint i = 0; i < unpacker->chain->len; i++) {
        const uint8_t *place = place_of(&g_array_index(unpacker->chain, PackEntry, i));
        unpacker->types[slot_of(unpacker, place)] = (KnownType){ place, *out_type };
    }
    return true;
}

/* libdeflate is the faster, but only zlib can stop after the sizes at a delta's start. */
static bool read_result_size(Unpacker *unpacker, const PackEntry *entry, uint64_t *out_size, GError **error)
{
    uint8_t start[DELTA_SIZES_BYTES];
    Delta delta;
    if (entry->size > SHORT_DELTA_BYTES) {
        z_stream *stream = &unpacker->peeker;
        inflateReset(stream);
        stream->next_in = entry->deflated;
        stream->avail_in = MIN(entry->room, UINT_MAX);
        stream->next_out = start;
        stream->avail_out = sizeof start;
        if (inflate(stream, Z_SYNC_FLUSH) != Z_OK || !delta_open(start, stream->total_out, &delta))
            return fail_damaged(entry, error);
    } else if (!inflate_delta(unpacker, entry, &delta, error)) {
        return false;
    }
    *out_size = delta.result_size;
    return true;
}

bool unpacker_describe(Unpacker *unpacker, const PackFile *pack, uint64_t offset, git_object_t *out_type,
                       uint64_t *out_size, GError **error)
{
    PackEntry entry;
    if (!pack_entry_read(pack, offset, &entry))
        return fail_damaged(&entry, error);
    *out_size = entry.size;
    return (!entry.base_offset || read_result_size(unpacker, &entry, out_size, error)) &&
           find_type(unpacker, entry, out_type, error);
}
