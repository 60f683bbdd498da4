/* A work folder: its objects, its index and scratch space. Several runs may share one. */
#pragma once

#include "engine/store/index.h"
#include "engine/store/objects.h"

typedef struct {
    char *path;    /* absolute */
    char *scratch; /* this run's own folder, removed with the Store; NULL when only looking */
    Index *index;
    int scratch_lock;
} Store;

typedef enum {
    STORE_LOOK,      /* makes no folder and stores no object */
    STORE_WRITE,     /* makes the work folder if need be */
    STORE_TEMPORARY, /* the same for one that will not be used again: its index stays in memory */
} StoreAccess;

Store *store_open(const char *path, StoreAccess access, GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* The digest of what `tree` found, read again only if its fingerprint is new. */
bool store_hash(Store *store, Tree *tree, Digest *out_digest, GError **error);
/* Whether the object is there and undamaged. */
bool store_has(Store *store, const Artifact *artifact);

typedef struct {
    const char *const *excluded; /* left out of folders: what runs write, such as the results */
    const char *project;         /* the manifest's folder, into which no absolute link may lead */
} SourceRules;

/* Describes the file or folder at `path` in all of `artifact` but its name, and, unless the store is only looked
 * at, makes sure that a snapshot with that digest is stored. */
bool store_take_source(Store *store, const char *path, const SourceRules *rules, Artifact *artifact, GError **error);
