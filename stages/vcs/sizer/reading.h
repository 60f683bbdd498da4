/* Raw objects from libgit2. */
#pragma once

#include "stages/vcs/libgit2/repository.h"

/* For hash tables whose keys start with a git_oid. */
guint oid_key_hash(const void *key);
gboolean oid_key_equal(const void *a, const void *b);
/* Reads an object that must be of that type, unless the type is GIT_OBJECT_ANY. */
git_odb_object *object_read_as(git_odb *odb, const git_oid *id, git_object_t type, GError **error);
bool object_check_type(const git_oid *id, git_object_t found, git_object_t expected, GError **error);
/* Readers with different numbers, each on one thread, hardly hold each other up. */
git_odb *objects_open(const char *common_folder, size_t reader, GError **error);
