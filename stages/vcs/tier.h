/* Tiers: the recipes of generated repositories. docs/fixtures.md describes them. */
#pragma once

#include "engine/manifest/field.h"

enum {
    TIER_MAX_DEPTH = 100,
};

/* A recipe after scaling, with everything derived that it left open. */
typedef struct {
    uint32_t files, depth, commits, branches, tags;
    uint32_t changes; /* at most `files` */
    uint32_t min_size, max_size;
    uint32_t fan_out;
    uint32_t leaves; /* the folders that hold the files */
    uint64_t seed;
} Tier;

extern const Section tiers_section;

/* All three take the bound fields of a generate/git-repo step. */

/* Refuses a recipe that is impossible or past the limits. */
bool tier_resolve(const Json *fields, Tier *out_tier, GError **error);
/* The scaled recipe, with every default filled in. */
Json *tier_scaled(const Json *fields);
/* What fixture_spec_sha256 is taken of. It lacks the name and the options at their defaults, so that a new option
 * leaves the identity of existing fixtures alone. */
Json *tier_identity(const Json *fields);

/* How many folders lie one level below `count` folders. */
uint32_t tier_folders_below(const Tier *tier, uint32_t count);
