/* References as they were at one time: an array of "<id> <name>" texts, in the order of the names. */
#pragma once

#include "engine/base/json.h"
#include "stages/vcs/libgit2/repository.h"

#define BRANCHES "refs/heads/"

/* Prefixes for listing_read. */
extern const char *const listing_branches_and_tags[];

/* Sorts `lines` and copies them. */
Json *listing_of_lines(GPtrArray *lines);
/* Those whose names start with one of `prefixes`, which ends with NULL. A symbolic reference gives its target's id;
 * like git, this passes over one that leads nowhere. */
Json *listing_read(git_repository *repository, const char *const *prefixes, GError **error);
/* The SHA-256 of the sorted lines, as in fixture_manifest_sha256. */
Digest listing_digest(const Json *listing);

static inline const char *listing_name(const Json *line)
{
    return line->valuestring + GIT_OID_HEXSZ + 1;
}

git_oid listing_id(const Json *line);
