/* A work folder: its objects, its index and scratch space. Several runs may share one. */
#pragma once

#include "engine/store/attempt.h"
#include "engine/store/index.h"
#include "engine/store/objects.h"

typedef struct {
    char *path;          /* absolute */
    OwnedFolder scratch; /* this run's own, removed with the Store; its path is NULL when only looking */
    Index *index;
    Attempt *attempt;        /* NULL before store_begin_attempt */
    size_t snapshot_entries; /* the files and folders in the snapshots that it has stored */
} Store;

typedef enum {
    STORE_LOOK,      /* makes no folder and stores no object */
    STORE_WRITE,     /* makes the work folder if need be */
    STORE_TEMPORARY, /* the same for one that will not be used again: its index stays in memory */
    STORE_CLEAN,     /* for gc, which must work on a full disk: does without scratch space or SQLite file if need be */
} StoreAccess;

bool store_exists(const char *path);
Store *store_open(const char *path, StoreAccess access, GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* From here on, gc spares what this Store looks at or stores. It also learns that `results` has campaigns of ours. */
bool store_begin_attempt(Store *store, const char *campaign, const char *results, GError **error);
/* Those folders of results. */
GPtrArray *store_results_folders(const Store *store);
/* Call it before a long wait, so that neither gc nor another run waits too. */
void store_pause(Store *store);
bool store_flush(Store *store, GError **error);
void store_note_result(Store *store, const Digest *key, const Json *result);

/* The digest of what `tree` found, read again only if its fingerprint is new. */
bool store_hash(Store *store, Tree *tree, Digest *out_digest, GError **error);
/* Whether the object is there and undamaged. */
bool store_has(Store *store, const Artifact *artifact);
/* The same, and sets the artifact's fingerprint, which spares later calls a look-up. */
bool store_check(Store *store, Artifact *artifact);

typedef struct {
    const char *const *excluded; /* left out of folders: what runs write, such as the results */
    const char *project;         /* the manifest's folder, into which no absolute link may lead */
} SourceRules;

/* Describes the file or folder at `path` in all of `artifact` but its name, and, unless the store is only looked
 * at, makes sure that a snapshot with that digest is stored. */
bool store_take_source(Store *store, const char *path, const SourceRules *rules, Artifact *artifact, GError **error);
