#include "stages/vcs/generator/pack_index.h"

#include "engine/base/files.h"

enum {
    FIRST_SLOT_BITS = 10,
    WRITE_BYTES = 1 << 16,
};

#define LARGE_OFFSET UINT32_C(0x80000000)

/* The table is addressed by an id's first bits, so its slots are all but sorted. */
typedef struct {
    uint32_t prefix;
    uint32_t entry; /* counted from 1; 0 in an empty slot */
} Slot;

struct PackIndex {
    GArray *entries;
    Slot *slots;
    int slot_bits;

    Sha1 *sha1;
    size_t unwritten;
    uint8_t buffer[WRITE_BYTES];
};

PackIndex *pack_index_new(void)
{
    PackIndex *index = g_new0(PackIndex, 1);
    index->entries = g_array_new(false, false, sizeof(PackEntry));
    index->slot_bits = FIRST_SLOT_BITS;
    index->slots = g_new0(Slot, 1 << FIRST_SLOT_BITS);
    index->sha1 = sha1_new();
    return index;
}

void pack_index_free(PackIndex *index)
{
    g_array_unref(index->entries);
    g_free(index->slots);
    sha1_free(index->sha1);
    g_free(index);
}

uint32_t pack_index_count(const PackIndex *index)
{
    return index->entries->len;
}

static size_t slot_count(const PackIndex *index)
{
    return (size_t)1 << index->slot_bits;
}

static PackEntry *entry_of(const PackIndex *index, Slot slot)
{
    return &g_array_index(index->entries, PackEntry, slot.entry - 1);
}

static uint32_t prefix_of(const Oid *id)
{
    uint32_t prefix;
    memcpy(&prefix, id->bytes, sizeof prefix);
    return GUINT32_FROM_BE(prefix);
}

/* The slot that holds `id`, or the empty one where it belongs. A NULL `id` equals none. */
static Slot *probe(const PackIndex *index, uint32_t prefix, const Oid *id)
{
    for (size_t place = prefix >> (32 - index->slot_bits);; place = (place + 1) & (slot_count(index) - 1)) {
        Slot *slot = &index->slots[place];
        if (!slot->entry || (id && slot->prefix == prefix && memcmp(&entry_of(index, *slot)->id, id, OID_BYTES) == 0))
            return slot;
    }
}

void pack_index_prefetch(const PackIndex *index, const Oid *id)
{
    __builtin_prefetch(&index->slots[prefix_of(id) >> (32 - index->slot_bits)]);
}

static void grow(PackIndex *index)
{
    g_autofree Slot *old = index->slots;
    size_t old_count = slot_count(index);
    index->slot_bits++;
    index->slots = g_new0(Slot, slot_count(index));
    for (size_t i = 0; i < old_count; i++)
        if (old[i].entry)
            *probe(index, old[i].prefix, NULL) = old[i];
}

const PackEntry *pack_index_find(const PackIndex *index, const Oid *id)
{
    const Slot *slot = probe(index, prefix_of(id), id);
    return slot->entry ? entry_of(index, *slot) : NULL;
}

PackEntry *pack_index_add(PackIndex *index, const Oid *id)
{
    if (index->entries->len >= slot_count(index) / 4 * 3)
        grow(index);
    Slot *slot = probe(index, prefix_of(id), id);
    if (slot->entry)
        return NULL;
    g_array_append_vals(index->entries, &(PackEntry){ .id = *id }, 1);
    *slot = (Slot){ prefix_of(id), index->entries->len };
    return entry_of(index, *slot);
}

static bool comes_before(const PackIndex *index, Slot a, Slot b)
{
    return a.prefix != b.prefix ? a.prefix < b.prefix
                                : memcmp(&entry_of(index, a)->id, &entry_of(index, b)->id, OID_BYTES) < 0;
}

/* Moves the full slots to the front, in order. Insertion is linear here, as few slots are far from their place. */
static void sort_slots(PackIndex *index)
{
    Slot *slots = index->slots;
    for (size_t i = 0, sorted = 0; i < slot_count(index); i++) {
        Slot slot = slots[i];
        if (!slot.entry)
            continue;
        size_t place = sorted++;
        for (; place > 0 && comes_before(index, slot, slots[place - 1]); place--)
            slots[place] = slots[place - 1];
        slots[place] = slot;
    }
}

static bool flush(PackIndex *index, int fd)
{
    size_t size = index->unwritten;
    index->unwritten = 0;
    sha1_add(index->sha1, index->buffer, size);
    return fd_write_all(fd, index->buffer, size);
}

static inline bool put(PackIndex *index, int fd, const void *data, size_t size)
{
    if (index->unwritten + size > WRITE_BYTES && !flush(index, fd))
        return false;
    memcpy(index->buffer + index->unwritten, data, size);
    index->unwritten += size;
    return true;
}

static bool put_word(PackIndex *index, int fd, uint32_t word)
{
    return put(index, fd, &(uint32_t){ GUINT32_TO_BE(word) }, sizeof word);
}

static bool put_fan_out(PackIndex *index, int fd)
{
    bool fine = true;
    for (uint32_t byte = 0, passed = 0; fine && byte < 256; byte++) {
        while (passed < index->entries->len && index->slots[passed].prefix >> 24 == byte)
            passed++;
        fine = put_word(index, fd, passed);
    }
    return fine;
}

bool pack_index_write_tables(PackIndex *index, int fd)
{
    sort_slots(index);
    const Slot *slots = index->slots;
    uint32_t count = index->entries->len;
    bool fine = put(index, fd, "\377tOc", 4) && put_word(index, fd, 2) && put_fan_out(index, fd);
    for (uint32_t i = 0; fine && i < count; i++)
        fine = put(index, fd, &entry_of(index, slots[i])->id, OID_BYTES);
    for (uint32_t i = 0; fine && i < count; i++)
        fine = put_word(index, fd, entry_of(index, slots[i])->crc);
    uint32_t large = 0;
    for (uint32_t i = 0; fine && i < count; i++) {
        uint64_t offset = entry_of(index, slots[i])->offset;
        fine = put_word(index, fd, offset < LARGE_OFFSET ? offset : LARGE_OFFSET | large++);
    }
    for (uint32_t i = 0; fine && large && i < count; i++) {
        uint64_t offset = entry_of(index, slots[i])->offset;
        fine = offset < LARGE_OFFSET || (put_word(index, fd, offset >> 32) && put_word(index, fd, offset));
    }
    return fine;
}

bool pack_index_write_trailer(PackIndex *index, int fd, const Oid *pack_checksum)
{
    if (!put(index, fd, pack_checksum, OID_BYTES) || !flush(index, fd))
        return false;
    Oid checksum = sha1_finish(index->sha1);
    return fd_write_all(fd, &checksum, OID_BYTES);
}
