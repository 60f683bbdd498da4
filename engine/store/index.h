/* The work folder's memory, in SQLite: what was hashed and what was run. All of it only saves work, so a failed read
 * is a miss. Several processes may have it open; one Index belongs to one thread. */
#pragma once

#include "engine/base/json.h"

typedef struct Index Index;

/* `path` NULL gives an empty index in memory. A damaged file is replaced by an empty one. */
Index *index_open(const char *path, GError **error);
void index_free(Index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Index, index_free)

/* Writes gather in a transaction, which keeps other writers waiting: call this before anything slow. It reports
 * the first write that failed since the last call. */
bool index_flush(Index *index, GError **error);

bool index_find_digest(Index *index, const Digest *fingerprint, Digest *out_digest);
void index_note_digest(Index *index, const Digest *fingerprint, const Digest *digest);

/* A result is the JSON that the scheduler keeps of a finished step. */
Json *index_find_result(Index *index, const Digest *key);
void index_note_result(Index *index, const Digest *key, const Json *result);

/* Measurements of a campaign that has not ended yet, for --resume. */
Json *index_find_measurement(Index *index, const char *campaign, const char *step, const Digest *key);
void index_note_measurement(Index *index, const char *campaign, const char *step, const Digest *key,
                            const Json *result);
void index_drop_measurements(Index *index, const char *campaign);

/* What a step's key was made of when it last succeeded, and how long it took. */
Json *index_find_last_identity(Index *index, const char *campaign, const char *step);
int64_t index_find_last_wall_ns(Index *index, const char *campaign, const char *step);
void index_note_last(Index *index, const char *campaign, const char *step, const char *identity, int64_t wall_ns);
