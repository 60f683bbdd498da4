/* Tiers: the recipes of generated repositories. docs/fixtures.md describes them. */
#pragma once

#include "engine/manifest/field.h"

enum {
    TIER_MAX_DEPTH = 100,
    TIER_LONGEST_LINE = 80,   /* of the hot file */
    LONGEST_DELTA_CHAIN = 50, /* git's default */
};

/* A recipe after scaling, with everything derived that it left open. */
typedef struct {
    uint32_t files, depth, commits, branches, tags;
    uint32_t changes; /* at most `files` */
    uint32_t min_size, max_size;
    uint32_t fan_out;
    uint32_t leaves; /* the folders that hold the files */
    uint64_t seed;
    uint32_t executables_ppm; /* parts per million of `files` */
    uint32_t symlinks, hot_lines, ignored_files;
    uint32_t binaries;
    uint32_t binary_revisions; /* from 1 to `commits` */
    uint32_t binary_changes;   /* at most `binaries` */
    uint64_t binary_size;
    bool random_binaries;
} Tier;

/* Files are numbered in this order. */
typedef enum {
    FILE_TEXT,
    FILE_BINARY,
    FILE_SYMLINK,
    FILE_GITIGNORE,
} FileType;

static inline FileType tier_file_type(const Tier *tier, uint32_t file)
{
    uint32_t links = tier->files + tier->binaries;
    return (file >= tier->files) + (file >= links) + (file >= links + tier->symlinks);
}

/* The files of all types. */
static inline uint32_t tier_entries(const Tier *tier)
{
    return tier->files + tier->binaries + tier->symlinks + (tier->ignored_files > 0);
}

extern const Section tiers_section;

/* All three take the bound fields of a generate/git-repo step. */

/* Refuses a recipe that is impossible. tier_size.h has the limits. */
bool tier_resolve(const Json *fields, Tier *out_tier, GError **error);
/* The scaled recipe, with every default filled in. */
Json *tier_scaled(const Json *fields);
/* What fixture_spec_sha256 is taken of. It lacks the name and the options at their defaults, so that a new option
 * leaves the identity of existing fixtures alone. */
Json *tier_identity(const Json *fields);

/* The fields that have a default, as tier_scaled gives them. */
Json *tier_defaults(void);

/* How many folders lie one level below `count` folders. */
uint32_t tier_folders_below(const Tier *tier, uint32_t count);
