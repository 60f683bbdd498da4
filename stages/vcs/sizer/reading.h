/* Raw objects by id: from the mapped packs, or else from libgit2. A Reader belongs to one thread. */
#pragma once

#include "stages/vcs/sizer/unpacker.h"

typedef struct {
    const GArray *packs;
    size_t slots; /* of a cache of objects: in a small repository, touching the pages of a large one takes longest */
    Unpacker *unpacker;
    git_odb *odb;
} Reader;

/* `packs` and `odb` are borrowed, and may be shared by `readers` of them, which divide a fixed amount of memory. */
Reader *reader_new(const GArray *packs, git_odb *odb, size_t readers);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* Reads an object that must be of that type. */
Body *reader_read(Reader *reader, const git_oid *id, git_object_t type, GError **error);
bool reader_describe(Reader *reader, const git_oid *id, git_object_t *out_type, uint64_t *out_size, GError **error);

bool object_check_type(const git_oid *id, git_object_t found, git_object_t expected, GError **error);
/* For hash tables whose keys start with a git_oid. */
guint oid_key_hash(const void *key);
gboolean oid_key_equal(const void *a, const void *b);
