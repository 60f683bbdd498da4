#include "stages/vcs/sizer/packs.h"

#include "engine/base/files.h"

enum {
    FAN_OUT_AT = 8,
    IDS_AT = FAN_OUT_AT + 256 * 4,
    INDEX_BYTES_PER_OBJECT = GIT_OID_RAWSZ + 4 + 4,
    INDEX_TRAILER_BYTES = 2 * GIT_OID_RAWSZ,
    FIRST_ENTRY_AT = 12,
    MAX_ALTERNATE_DEPTH = 5,
    MAX_ALTERNATES_BYTES = 1 << 20,
    MAX_GUESSES = 4,
};

#define LARGE_OFFSET UINT32_C(0x80000000)

static uint32_t read_32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return GUINT32_FROM_BE(value);
}

static uint64_t read_64(const uint8_t *at)
{
    return (uint64_t)read_32(at) << 32 | read_32(at + 4);
}

/* The number of ids whose first byte is less than `byte`. */
static uint32_t ids_below(const PackFile *pack, size_t byte)
{
    return byte == 0 ? 0 : read_32(pack->index + FAN_OUT_AT + 4 * (byte - 1));
}

static void pack_clear(void *data)
{
    PackFile *pack = data;
    g_free(pack->path);
    g_clear_pointer(&pack->index_file, g_mapped_file_unref);
    g_clear_pointer(&pack->data_file, g_mapped_file_unref);
}

static bool check_layout(PackFile *pack)
{
    pack->index = (const uint8_t *)g_mapped_file_get_contents(pack->index_file);
    pack->index_bytes = g_mapped_file_get_length(pack->index_file);
    pack->data = (const uint8_t *)g_mapped_file_get_contents(pack->data_file);
    size_t data_bytes = g_mapped_file_get_length(pack->data_file);
    if (pack->index_bytes < IDS_AT + INDEX_TRAILER_BYTES || memcmp(pack->index, "\377tOc\0\0\0\2", FAN_OUT_AT) != 0 ||
        data_bytes < FIRST_ENTRY_AT + GIT_OID_RAWSZ || memcmp(pack->data, "PACK\0\0\0\2", 8) != 0)
        return false;
    for (size_t byte = 0; byte < 256; byte++)
        if (ids_below(pack, byte) > ids_below(pack, byte + 1))
            return false;
    pack->count = ids_below(pack, 256);
    pack->entries_end = data_bytes - GIT_OID_RAWSZ;
    const uint8_t *checksum = pack->index + pack->index_bytes - INDEX_TRAILER_BYTES;
    return (pack->index_bytes - IDS_AT - INDEX_TRAILER_BYTES) / INDEX_BYTES_PER_OBJECT >= pack->count &&
           read_32(pack->data + 8) == pack->count &&
           memcmp(checksum, pack->data + pack->entries_end, GIT_OID_RAWSZ) == 0;
}

static void add_pack(GArray *packs, const char *index_path)
{
    PackFile pack = { g_strdup_printf("%.*spack", (int)(strlen(index_path) - strlen("idx")), index_path) };
    if ((pack.index_file = g_mapped_file_new(index_path, false, NULL)) &&
        (pack.data_file = g_mapped_file_new(pack.path, false, NULL)) && check_layout(&pack))
        g_array_append_val(packs, pack);
    else
        pack_clear(&pack);
}

static void add_folder(GArray *packs, const char *objects_folder, int depth, GHashTable *seen)
{
    char *real = realpath(objects_folder, NULL);
    if (!real || !g_hash_table_add(seen, real))
        return;
    g_autofree char *pack_folder = g_build_filename(real, "pack", NULL);
    g_autofree char *list_path = g_build_filename(real, "info/alternates", NULL);
    g_autoptr(GPtrArray) names = folder_names(pack_folder);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(pack_folder, names->pdata[i], NULL);
        if (g_str_has_suffix(path, ".idx"))
            add_pack(packs, path);
    }
    g_autofree char *list = depth < MAX_ALTERNATE_DEPTH ? file_read(list_path, MAX_ALTERNATES_BYTES, NULL, NULL) : NULL;
    g_auto(GStrv) lines = g_strsplit(list ? list : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *alternate = g_build_filename(**line == '/' ? "/" : objects_folder, *line, NULL);
        if (**line && **line != '#')
            add_folder(packs, alternate, depth + 1, seen);
    }
}

static int compare_counts(const void *a, const void *b)
{
    uint32_t first = ((const PackFile *)a)->count, second = ((const PackFile *)b)->count;
    return (first < second) - (first > second);
}

GArray *packs_open(const char *objects_folder)
{
    GArray *packs = g_array_new(false, false, sizeof(PackFile));
    g_array_set_clear_func(packs, pack_clear);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_folder(packs, objects_folder, 0, seen);
    g_array_sort(packs, compare_counts);
    return packs;
}

/* 0, where no entry can be, if the index has no such large offset. */
static uint64_t offset_at(const PackFile *pack, size_t position)
{
    size_t large_at = IDS_AT + (size_t)pack->count * INDEX_BYTES_PER_OBJECT;
    uint32_t small = read_32(pack->index + large_at - 4 * (pack->count - position));
    if (!(small & LARGE_OFFSET))
        return small;
    large_at += (size_t)8 * (small & ~LARGE_OFFSET);
    return large_at + 8 <= pack->index_bytes - INDEX_TRAILER_BYTES ? read_64(pack->index + large_at) : 0;
}

/* Ids are spread evenly, so a few guesses in proportion touch far less memory than halving does. */
static bool find_in(const PackFile *pack, const git_oid *id, uint64_t *out_offset)
{
    uint64_t low = ids_below(pack, id->id[0]), high = ids_below(pack, id->id[0] + 1);
    uint64_t key = read_32(id->id + 1), low_key = 0, high_key = UINT32_MAX;
    for (int guesses = 0; low < high; guesses++) {
        bool guessable = guesses < MAX_GUESSES && low_key <= key && key <= high_key;
        uint64_t middle =
            low + (guessable ? (high - low) * (key - low_key) / (high_key - low_key + 1) : (high - low) / 2);
        const uint8_t *found = pack->index + IDS_AT + middle * GIT_OID_RAWSZ;
        int order = memcmp(id->id, found, GIT_OID_RAWSZ);
        if (order == 0) {
            *out_offset = offset_at(pack, middle);
            return true;
        }
        *(order < 0 ? &high_key : &low_key) = read_32(found + 1);
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    return false;
}

const PackFile *packs_find(const GArray *packs, const git_oid *id, uint64_t *out_offset)
{
    for (guint i = 0; i < packs->len; i++)
        if (find_in(&g_array_index(packs, PackFile, i), id, out_offset))
            return &g_array_index(packs, PackFile, i);
    return NULL;
}

static bool read_type_and_size(const uint8_t **at, const uint8_t *end, PackEntry *entry)
{
    uint8_t byte = *(*at)++;
    entry->type = byte >> 4 & 7;
    entry->size = byte & 15;
    for (int shift = 4; byte & 0x80; shift += 7) {
        if (*at == end || shift > 53)
            return false;
        byte = *(*at)++;
        entry->size |= (uint64_t)(byte & 0x7f) << shift;
    }
    return true;
}

static bool read_base_distance(const uint8_t **at, const uint8_t *end, PackEntry *entry)
{
    for (uint64_t distance = 0; *at < end && distance < entry->offset; distance++) {
        uint8_t byte = *(*at)++;
        distance = distance << 7 | (byte & 0x7f);
        if (!(byte & 0x80)) {
            entry->base_offset = entry->offset - distance;
            return distance > 0 && distance < entry->offset;
        }
    }
    return false;
}

/* Only a pack on its way between repositories may leave a base out. */
static bool read_base_id(const uint8_t **at, const uint8_t *end, PackEntry *entry)
{
    if (end - *at < GIT_OID_RAWSZ || !find_in(entry->pack, (const git_oid *)*at, &entry->base_offset))
        return false;
    *at += GIT_OID_RAWSZ;
    return entry->base_offset > 0;
}

bool pack_entry_read(const PackFile *pack, uint64_t offset, PackEntry *out_entry)
{
    *out_entry = (PackEntry){ pack, offset };
    if (offset < FIRST_ENTRY_AT || offset >= pack->entries_end)
        return false;
    const uint8_t *at = pack->data + offset, *end = pack->data + pack->entries_end;
    if (!read_type_and_size(&at, end, out_entry))
        return false;
    bool sound = out_entry->type == GIT_OBJECT_OFS_DELTA   ? read_base_distance(&at, end, out_entry)
                 : out_entry->type == GIT_OBJECT_REF_DELTA ? read_base_id(&at, end, out_entry)
                                                           : git_object_typeisloose(out_entry->type);
    out_entry->deflated = at;
    out_entry->room = end - at;
    return sound;
}
