#include "stages/vcs/sizer/reading.h"

enum {
    ALL_CACHES_BYTES = 192 << 20,
    LEAST_CACHE_BYTES = 16 << 20,
    LEAST_SLOTS = 1 << 10,
    MOST_SLOTS = 1 << 16,
};

guint oid_key_hash(const void *key)
{
    guint hash;
    memcpy(&hash, key, sizeof hash);
    return hash;
}

gboolean oid_key_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(git_oid)) == 0;
}

bool object_check_type(const git_oid *id, git_object_t found, git_object_t expected, GError **error)
{
    return found == expected || fail(error, "object %s is a %s, but is referred to as a %s", git_oid_tostr_s(id),
                                     git_object_type2string(found), git_object_type2string(expected));
}

Reader *reader_new(const GArray *packs, git_odb *odb, size_t readers)
{
    size_t slots = 0;
    for (guint i = 0; i < packs->len; i++)
        slots += (size_t)2 * g_array_index(packs, PackFile, i).count;
    slots = CLAMP(slots, LEAST_SLOTS, MOST_SLOTS);
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){ packs, slots, unpacker_new(slots, MAX(ALL_CACHES_BYTES / readers, LEAST_CACHE_BYTES)), odb };
    return reader;
}

void reader_free(Reader *reader)
{
    unpacker_free(reader->unpacker);
    g_free(reader);
}

static Body *read_unpacked(git_odb *odb, const git_oid *id, GError **error)
{
    g_autoptr(git_odb_object) object = NULL;
    if (git_odb_read(&object, odb, id) < 0) {
        fail(error, "%s", libgit2_last_message());
        return NULL;
    }
    Body *body = body_new(git_odb_object_type(object), git_odb_object_size(object));
    memcpy(body->bytes, git_odb_object_data(object), body->size);
    return body;
}

Body *reader_read(Reader *reader, const git_oid *id, git_object_t type, GError **error)
{
    uint64_t offset;
    const PackFile *pack = packs_find(reader->packs, id, &offset);
    g_autoptr(Body) body =
        pack ? unpacker_read(reader->unpacker, pack, offset, error) : read_unpacked(reader->odb, id, error);
    if (!body)
        fail_prefix(error, "reading %s %s", git_object_type2string(type), git_oid_tostr_s(id));
    return body && object_check_type(id, body->type, type, error) ? g_steal_pointer(&body) : NULL;
}

bool reader_describe(Reader *reader, const git_oid *id, git_object_t *out_type, uint64_t *out_size, GError **error)
{
    uint64_t offset;
    const PackFile *pack = packs_find(reader->packs, id, &offset);
    if (pack)
        return unpacker_describe(reader->unpacker, pack, offset, out_type, out_size, error);
    size_t size;
    if (git_odb_read_header(&size, out_type, reader->odb, id) < 0)
        return fail(error, "%s", libgit2_last_message());
    *out_size = size;
    return true;
}
