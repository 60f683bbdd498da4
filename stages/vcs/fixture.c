#include "stages/vcs/fixture.h"

const Field dirty_fields[] = {
    { "modified", FIELD_INT, "Tracked files that are edited.", .fallback = "10", .min = 1, .max = 5e6 },
    { "added", FIELD_INT, "New files.", .fallback = "3", .max = 5e6 },
    { "deleted", FIELD_INT, "Tracked files that are removed.", .fallback = "2", .max = 5e6 },
    { 0 },
};

static const Field fixture_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "tier", FIELD_TEXT, "The tier's name.", .required = true },
    { "recipe", FIELD_MAP, "The recipe after scaling, without the options at their defaults.", .required = true,
      .element = &(const Field){ "value", FIELD_ANY } },
    { "fixture_spec_sha256", FIELD_DIGEST, "The SHA-256 of the recipe.", .required = true },
    { "fixture_manifest_sha256", FIELD_DIGEST, "The SHA-256 of the sorted '<oid> <ref>' lines.", .required = true },
    { "writer", FIELD_TEXT, "What wrote the pack, and at which compression level.", .required = true },
    { "dirty", FIELD_OBJECT, "What makes a workspace dirty.", .required = true, .fields = dirty_fields },
    { "side_files", FIELD_INT, "Files that each side of a clean merge edits.", .required = true },
    { "conflict_files", FIELD_INT, "Files that both sides of a conflict edit.", .required = true },
    { "skips", FIELD_MAP, "Operations not to run here, each with its reason.", .required = true,
      .element = &(const Field){ "reason", FIELD_TEXT } },
    { 0 },
};

const Document fixture_document = {
    .name = "fixture",
    .help = FIXTURE_FILE ", in a repository that generate/git-repo made.",
    .version = 1,
    .value = &(const Field){ "fixture", FIELD_OBJECT, .fields = fixture_fields },
};
