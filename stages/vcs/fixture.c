#include "stages/vcs/fixture.h"

#include "engine/base/text.h"

const Field dirty_fields[] = {
    { "modified", FIELD_INT, "Tracked files that are edited.", .fallback = "10", .min = 1, .max = 5e6 },
    { "added", FIELD_INT, "New files.", .fallback = "3", .max = 5e6 },
    { "deleted", FIELD_INT, "Tracked files that are removed.", .fallback = "2", .max = 5e6 },
    /* A tier has these too, so a new one must have no `fallback`. */
    { "renamed", FIELD_INT,
      "Further tracked text files that get another name in the same folder and keep their bytes; none if left out. "
      "Status and diff must list the old and the new path.",
      .max = 5e6 },
    { "binaries", FIELD_INT,
      "Tracked files whose names end in " FIXTURE_BINARY_ENDING " that are edited too; none if left out. An edit keeps "
      "the size, and writes bytes that are new in each run: over the first 4 KiB, or with random_binaries over all.",
      .max = 1e5 },
    { 0 },
};

static const Field name_field = { "name", FIELD_TEXT };

static const Field ignored_fields[] = {
    { "folders", FIELD_LIST, "Folders to make at the top of the workspace.", .required = true, .element = &name_field },
    { "files_per_folder", FIELD_INT, "Files to write under each of them, with any names.", .required = true },
    { "endings", FIELD_LIST, "The endings that the scattered files' names take in turn.", .required = true,
      .element = &name_field },
    { "scattered_files", FIELD_INT, "Files to write beside the tracked ones, spread evenly over their folders.",
      .required = true },
    { "file_bytes", FIELD_INT, "The size of each file.", .required = true },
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
    { "random_binaries", FIELD_BOOL, "The binaries are random throughout, not a random 4 KiB and zeros in each MiB." },
    { "ignored", FIELD_OBJECT,
      "Files that the committed .gitignore covers, to be written once into each timed workspace when it is prepared. "
      "No status may list them, no commit may hold them and no teardown may remove them.",
      .fields = ignored_fields },
    { "checkout_bytes", FIELD_INT,
      "An estimate of the disk that one checkout of main takes, with the ignored files and without the repository." },
    { 0 },
};

const Document fixture_document = {
    .name = "fixture",
    .help = FIXTURE_FILE ", in a repository that generate/git-repo made.",
    .version = 1,
    .value = &(const Field){ "fixture", FIELD_OBJECT, .fields = fixture_fields },
};

Json *fixture_new(const char *tier, const Json *recipe, const Digest *manifest, const char *writer,
                  const Json *exercises)
{
    static const char *const copied[] = { "dirty", "side_files", "conflict_files", "skips" };
    Digest spec = json_hash(recipe);
    Json *fixture = document_new(&fixture_document);
    json_add_text(fixture, "tier", tier);
    json_add_copy(fixture, "recipe", recipe);
    json_add_digest(fixture, "fixture_spec_sha256", &spec);
    json_add_digest(fixture, "fixture_manifest_sha256", manifest);
    json_add_text(fixture, "writer", writer);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        json_add_copy(fixture, copied[i], json_get(exercises, copied[i]));
    return fixture;
}

Digest fixture_manifest(GPtrArray *lines)
{
    names_sort(lines);
    g_autofree char *text = names_join(lines, "");
    return digest_of_text(text);
}
