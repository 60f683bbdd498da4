/* The work folder's memory: what was hashed and what was run. A result goes to the journal at once, so that no crash
 * loses it. The SQLite file only speeds up look-ups: it takes in the journal in batches, each after its objects were
 * flushed, and is made again from it when missing or damaged. Several processes may have it open; one Index belongs to
 * one thread. */
#pragma once

#include "engine/store/artifact.h"

#define INDEX_JOURNAL_FILE "journal"

typedef struct Index Index;

/* Unless `on_disk`, it reads the journal and writes nothing. */
Index *index_open(const char *work, bool on_disk, GError **error);
/* Flushes. */
void index_free(Index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Index, index_free)

/* Flushes the objects that were noted, then names them in the SQLite file. A failure costs later runs work and
 * nothing else. */
bool index_flush(Index *index, GError **error);
/* When the oldest note that awaits a flush was made, by the monotonic clock; 0 if there is none. */
int64_t index_unflushed_since_ns(const Index *index);
/* Call it before a long wait: look-ups share a transaction, which keeps SQLite's log from being reused. */
void index_pause(Index *index);

bool index_find_digest(Index *index, const Digest *fingerprint, Digest *out_digest);
/* Of a source or a program. */
void index_note_digest(Index *index, const Digest *fingerprint, const Digest *digest);
/* Of a stored object, by the artifact's fingerprint. */
void index_note_object(Index *index, const Artifact *artifact);

/* A result is the JSON that the scheduler keeps of a finished step. Note one only between holds_enter and
 * holds_leave, as gc replaces the journal. */
Json *index_find_result(Index *index, const Digest *key);
void index_note_result(Index *index, const Digest *key, const Json *result);
/* For gc: drops the results and fingerprints of the objects whose digests are keys of `freed`. */
bool index_forget(Index *index, GHashTable *freed, GError **error);

/* Hints are lost with the SQLite file. Noting one keeps other writers waiting until index_pause or index_flush. */
GBytes *index_find_hint(Index *index, const char *subject, const char *name);
void index_note_hint(Index *index, const char *subject, const char *name, const void *value, size_t size);

/* Hints on what a step's key was made of when it last succeeded, and how long it took. */
Json *index_find_last_identity(Index *index, const char *campaign, const char *step);
int64_t index_find_last_wall_ns(Index *index, const char *campaign, const char *step);
void index_note_last(Index *index, const char *campaign, const char *step, const char *identity, int64_t wall_ns);
