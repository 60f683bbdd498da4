#include "stages/vcs/tier.h"

#include "engine/base/text.h"
#include "stages/vcs/fixture.h"

#include <math.h>

enum {
    FEWEST_SCALED_FILES = 16,
};

/* A pin's key holds every default, so a field that is added here must have no `fallback`. */
static const Field tier_fields[] = {
    { "files", FIELD_INT, "Text files on main.", .required = true, .min = 1, .max = 5e6 },
    { "depth", FIELD_INT, "Components of each path, the file's name included.", .required = true, .min = 1,
      .max = TIER_MAX_DEPTH },
    { "commits", FIELD_INT, "Commits on main.", .required = true, .min = 1, .max = 5e6 },
    { "branches", FIELD_INT, "Branches, main included.", .fallback = "1", .min = 1, .max = 1e5 },
    { "tags", FIELD_INT, "Annotated tags.", .fallback = "0", .max = 1e5 },
    { "changes", FIELD_INT, "Files that each commit after the first edits.", .fallback = "3", .min = 1, .max = 5e6 },
    { "min_size", FIELD_BYTES, "The least size of a file.", .fallback = "256B", .min = 64, .max = 1 << 24 },
    { "max_size", FIELD_BYTES, "The greatest size of a file.", .fallback = "4KiB", .min = 64, .max = 1 << 24 },
    { "per_dir", FIELD_INT, "The most files in one folder, unless depth is 1.", .fallback = "16", .min = 1,
      .max = 5e6 },
    { "fan_out", FIELD_INT, "The most folders in one folder; by default the fewest that hold the files.", .min = 1,
      .max = 5e6 },
    { "seed", FIELD_INT, "Chooses the names, the text and the edits.", .fallback = "1", .max = UINT32_MAX },
    { "executables", FIELD_PERCENT, "The share of the text files that are executable.", .max = 1 },
    { "symlinks", FIELD_INT, "Symbolic links, each to a text file beside it.", .max = 1e5 },
    { "hot_lines", FIELD_INT, "Gives one file this many lines, and makes every commit edit it.", .min = 3, .max = 1e5 },
    { "binaries", FIELD_INT, "Binary files, besides the text files.", .max = 1e5 },
    { "binary_size", FIELD_BYTES, "The size of each binary.", .min = 64, .max = 0x1p36 },
    { "binary_revisions", FIELD_INT, "Versions of each binary, evenly spaced over main; by default one.", .min = 1,
      .max = 5e6 },
    { "binary_changes", FIELD_INT, "Instead, the binaries that each commit after the first edits.", .max = 1e5 },
    { "random_binaries", FIELD_BOOL,
      "Makes the binaries random throughout, not a random 4 KiB and zeros in each MiB." },
    { "ignored_files", FIELD_INT, "Files that time/vcs puts in a workspace, and a committed .gitignore covers.",
      .max = 5e6 },
    { "dirty", FIELD_OBJECT, "What makes a workspace dirty.", .fields = dirty_fields },
    { "side_files", FIELD_INT, "Files that each side of a clean merge edits.", .fallback = "10", .min = 1, .max = 5e6 },
    { "conflict_files", FIELD_INT, "Files that both sides of a conflict edit.", .fallback = "3", .min = 1, .max = 5e6 },
    { "skips", FIELD_MAP, "Operations not to run on this tier, each with its reason.",
      .element = &(const Field){ "reason", FIELD_TEXT } },
    { 0 },
};

const Section tiers_section = { "tiers", "tier", "generate/git-repo", tier_fields };

static const char *const principal_counts[] = { "files", "depth", "commits", "branches", "tags", NULL };
static const char *const scaled_counts[] = {
    "files",      "commits",        "branches", "tags",  "symlinks", "binaries", "ignored_files",
    "side_files", "conflict_files", "modified", "added", "deleted",  "renamed",  NULL,
};

static int64_t default_of(const Field *field)
{
    int64_t value = 0;
    if (field->fallback)
        (field->type == FIELD_BYTES ? parse_bytes : parse_integer)(field->fallback, &value);
    return value;
}

static int64_t scale_count(const char *name, int64_t count, double scale)
{
    if (!g_strv_contains(scaled_counts, name))
        return count;
    int64_t fewest = MIN(count, text_is(name, "files") ? FEWEST_SCALED_FILES : 1);
    return MAX(fewest, (int64_t)floor((double)count * scale + 0.5));
}

static Json *scale_members(const Field *fields, const Json *given, double scale)
{
    Json *scaled = cJSON_CreateObject();
    for (const Field *field = fields; field->name; field++) {
        const Json *value = json_get(given, field->name);
        if (field->type == FIELD_OBJECT)
            json_add(scaled, field->name, scale_members(field->fields, value, scale));
        else if (field->type == FIELD_MAP)
            json_add_all(json_add_object(scaled, field->name), value);
        else if (value && (field->type == FIELD_BOOL || field->type == FIELD_PERCENT))
            json_add_copy(scaled, field->name, value);
        else if (value || field->fallback)
            json_add_int(scaled, field->name,
                         scale_count(field->name, value ? json_int(given, field->name) : default_of(field), scale));
    }
    return scaled;
}

Json *tier_scaled(const Json *fields)
{
    return scale_members(tier_fields, json_get(fields, "tier"), json_number(fields, "scale"));
}

Json *tier_defaults(void)
{
    return scale_members(tier_fields, NULL, 1);
}

static bool is_default(const Field *field, const Json *value)
{
    if (cJSON_IsNumber(value))
        return value->valuedouble == (double)default_of(field);
    return cJSON_IsObject(value) ? !value->child : cJSON_IsFalse(value);
}

static void drop_defaults(const Field *fields, Json *object)
{
    for (const Field *field = fields; field->name; field++) {
        Json *value = (Json *)json_get(object, field->name);
        if (!value || g_strv_contains(principal_counts, field->name))
            continue;
        if (field->type == FIELD_OBJECT)
            drop_defaults(field->fields, value);
        if (is_default(field, value))
            cJSON_Delete(cJSON_DetachItemViaPointer(object, value));
    }
}

Json *tier_identity(const Json *fields)
{
    Json *identity = tier_scaled(fields);
    drop_defaults(tier_fields, identity);
    if (json_number(fields, "scale") != 1)
        json_add_number(identity, "scale", json_number(fields, "scale"));
    return identity;
}

uint32_t tier_folders_below(const Tier *tier, uint32_t count)
{
    return MIN((uint64_t)count * tier->fan_out, tier->leaves);
}

/* The folders at full depth that the fan-out has room for, up to `leaves`. */
static uint32_t reachable_leaves(const Tier *tier)
{
    uint32_t count = 1;
    for (uint32_t level = 1; level < tier->depth; level++)
        count = tier_folders_below(tier, count);
    return count;
}

static bool resolve_binaries(const Json *recipe, Tier *tier, GError **error)
{
    tier->binaries = json_int(recipe, "binaries");
    tier->binary_size = json_int(recipe, "binary_size");
    tier->binary_revisions = CLAMP(json_int(recipe, "binary_revisions"), 1, tier->commits);
    tier->binary_changes = MIN(json_int(recipe, "binary_changes"), tier->binaries);
    tier->random_binaries = json_bool(recipe, "random_binaries");
    if (tier->binaries && !tier->binary_size)
        return fail(error, "the tier has binaries, so it needs a binary_size");
    if (json_int(recipe, "binary_revisions") > 1 && json_int(recipe, "binary_changes") > 0)
        return fail(error, "the tier has both binary_revisions and binary_changes; keep one");
    if (json_int(json_get(recipe, "dirty"), "binaries") > tier->binaries)
        return fail(error, "the tier's dirty shape edits more binaries than the %u that it has", tier->binaries);
    return true;
}

bool tier_resolve(const Json *fields, Tier *out_tier, GError **error)
{
    if (!(json_number(fields, "scale") > 0))
        return fail(error, "'scale' must be above 0");
    g_autoptr(Json) recipe = tier_scaled(fields);
    Tier tier = {
        .files = json_int(recipe, "files"),
        .depth = json_int(recipe, "depth"),
        .commits = json_int(recipe, "commits"),
        .branches = json_int(recipe, "branches"),
        .tags = json_int(recipe, "tags"),
        .changes = MIN(json_int(recipe, "changes"), json_int(recipe, "files")),
        .min_size = json_int(recipe, "min_size"),
        .max_size = json_int(recipe, "max_size"),
        .fan_out = MAX(json_int(recipe, "fan_out"), 1),
        .seed = json_int(recipe, "seed"),
        .executables_ppm = json_has(recipe, "executables") ? lround(json_number(recipe, "executables") * 1e6) : 0,
        .symlinks = json_int(recipe, "symlinks"),
        .hot_lines = json_int(recipe, "hot_lines"),
        .ignored_files = json_int(recipe, "ignored_files"),
    };
    if (tier.min_size > tier.max_size)
        return fail(error, "the tier's min_size (%u bytes) is above its max_size (%u bytes)", tier.min_size,
                    tier.max_size);
    uint32_t per_dir = json_int(recipe, "per_dir");
    tier.leaves = tier.depth == 1 ? 1 : (tier.files + per_dir - 1) / per_dir;
    while (!json_has(recipe, "fan_out") && reachable_leaves(&tier) < tier.leaves)
        tier.fan_out++;
    if (reachable_leaves(&tier) < tier.leaves)
        return fail(error,
                    "%u files at %u a folder need %u folders, but depth %u with fan_out %u has room for %u; raise "
                    "per_dir, depth or fan_out",
                    tier.files, per_dir, tier.leaves, tier.depth, tier.fan_out, reachable_leaves(&tier));
    *out_tier = tier;
    return resolve_binaries(recipe, out_tier, error);
}
