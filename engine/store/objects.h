/* The objects of a work folder: plain files and folders named by their digests, which appear whole or not at all.
 * Nothing here opens the index, so jobs can use it. */
#pragma once

#include "engine/store/artifact.h"
#include "engine/store/tree.h"

#define OBJECTS_FOLDER "objects"

enum {
    OBJECTS_MAX_SINGLE_FLUSHES = 32, /* for more, objects_flush flushes the whole file system */
};

typedef struct {
    char text[DIGEST_HEX_LENGTH + sizeof ".d"];
} ObjectName;

ObjectName object_name(const Artifact *artifact);
char *object_path(const char *work, const Artifact *artifact);

/* Fills in all of `artifact` but its file name. */
void object_describe_as(const Tree *tree, const Digest *digest, Artifact *artifact);
/* The same after hashing `tree`, making a sealed copy at `copy` unless NULL. */
bool object_describe(Tree *tree, const char *copy, Artifact *artifact, GError **error);
/* Readies what a step left at `path` for object_commit, and describes it. */
bool object_seal(const char *path, Artifact *artifact, GError **error);
/* Whether the file or folder at `place` hashes to the artifact's digest. Sets its fingerprint. */
bool object_is_sound(const char *place, Artifact *artifact);
/* Moves the sealed file or folder at `path`, on the work folder's file system, into place. If a sound object is
 * there already, that one stays and `path` is left for the caller to remove. Sets the artifact's fingerprint, which
 * whoever has the index may note, to spare a second read. */
bool object_commit(const char *work, const char *path, Artifact *artifact, GError **error);
/* Writes the files and folders whose paths are the keys of `paths` to the disk. All share a file system with `place`.
 */
bool objects_flush(const char *place, GHashTable *paths, GError **error);
