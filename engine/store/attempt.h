/* What a run keeps in the work folder until its campaign has ended whole, and so leaves if it is killed or fails: its
 * holds, and its finished measurements for --resume. */
#pragma once

#include "engine/base/json.h"
#include "engine/store/holds.h"
#include "engine/store/owned.h"

#define ATTEMPTS_FOLDER "unfinished"
#define ATTEMPT_HOLDS_FILE "holds"

typedef struct {
    char *parent; /* of all attempts at campaigns of this name */
    OwnedFolder folder;
    char *holds_path;
    Holds *holds;
    GHashTable *resumed; /* texts of results */
    bool stays;          /* it has measurements, or results that no campaign names */
} Attempt;

Attempt *attempt_begin(const char *work, const char *campaign, GError **error);
/* Leaves the attempt in place only if it `stays`. */
void attempt_free(Attempt *attempt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attempt, attempt_free)

/* Each concerns the earlier attempts that no process has any more. */
void attempt_resume(Attempt *attempt);
void attempt_drop_earlier_measurements(const Attempt *attempt);
/* The campaign has ended whole and was written: neither this attempt nor those is needed. */
void attempt_succeed(Attempt *attempt);

/* NULL unless attempt_resume found one. */
Json *attempt_find_measurement(const Attempt *attempt, const char *step, const Digest *key);
bool attempt_note_measurement(Attempt *attempt, const char *step, const Digest *key, const Json *result,
                              GError **error);
