/* What one step hands to another: a stored file or folder, and the name and mode that it appears under. */
#pragma once

#include "engine/base/json.h"
#include "engine/manifest/field.h"

typedef struct {
    Digest digest;
    /* What pins hold: the digest of the logical content where the bytes depend on a library's version, else
     * `digest` again. */
    Digest content;
    const char *file; /* borrowed */
    int64_t size_bytes;
    bool folder;
    bool executable;
    bool read_once;     /* a snapshot that this run stored and copies once, so the page cache need not keep it */
    Digest fingerprint; /* that its object had when this run made it or found it sound; else zeros */
} Artifact;

extern const Field artifact_fields[];

Json *artifact_to_json(const Artifact *artifact);
/* The file name is borrowed from `json`. */
bool artifact_from_json(const Json *json, Artifact *out_artifact);
/* The Artifacts in the "outputs" and "log" of a step's result. */
GArray *artifacts_of_result(const Json *result);
/* Copies the file or folder at `from`, which holds the artifact, to a new writable one at `to`. */
bool artifact_copy(const Artifact *artifact, const char *from, const char *to, GError **error);
