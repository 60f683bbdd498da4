#include "stages/vcs/sizer/reading.h"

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
    return found == expected || expected == GIT_OBJECT_ANY ||
           fail(error, "object %s is a %s, but is referred to as a %s", git_oid_tostr_s(id),
                git_object_type2string(found), git_object_type2string(expected));
}

git_odb_object *object_read_as(git_odb *odb, const git_oid *id, git_object_t type, GError **error)
{
    g_autoptr(git_odb_object) object = NULL;
    if (git_odb_read(&object, odb, id) < 0) {
        fail_libgit2(error, "reading object %s", git_oid_tostr_s(id));
        return NULL;
    }
    return object_check_type(id, git_odb_object_type(object), type, error) ? g_steal_pointer(&object) : NULL;
}

git_odb *objects_open(const char *common_folder, size_t reader, GError **error)
{
    /* libgit2 shares a pack, with its locks and its cache of delta bases, among all who spell its path alike. */
    g_autofree char *slashes = g_strnfill(reader + 1, '/');
    g_autofree char *path = g_strconcat(common_folder, slashes, "objects", NULL);
    git_odb *odb = NULL;
    if (git_odb_open(&odb, path) < 0)
        fail_libgit2(error, "opening the repository's objects");
    return odb;
}
