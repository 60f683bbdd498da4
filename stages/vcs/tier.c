#include "stages/vcs/tier.h"

#include "engine/base/text.h"
#include "stages/vcs/fixture.h"

#include <math.h>

enum {
    FEWEST_SCALED_FILES = 16,
    MAX_OBJECTS = 25000000,
    TREE_ENTRY_BYTES = 48,
};

#define MAX_CONTENT_BYTES 0x1p38

/* A pin's key holds every default, so a field that is added here must have no `fallback`. */
static const Field tier_fields[] = {
    { "files", FIELD_INT, "Files on main.", .required = true, .min = 1, .max = 5e6 },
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
    { "dirty", FIELD_OBJECT, "What makes a workspace dirty.", .fields = dirty_fields },
    { "side_files", FIELD_INT, "Files that each side of a clean merge edits.", .fallback = "10", .min = 1, .max = 5e6 },
    { "conflict_files", FIELD_INT, "Files that both sides of a conflict edit.", .fallback = "3", .min = 1, .max = 5e6 },
    { "skips", FIELD_MAP, "Operations not to run on this tier, each with its reason.",
      .element = &(const Field){ "reason", FIELD_TEXT } },
    { 0 },
};

const Section tiers_section = { "tiers", "tier", "generate/git-repo", tier_fields };

static const char *const principal_counts[] = { "files", "depth", "commits", "branches", "tags", NULL };
static const char *const scaled_counts[] = { "files",          "commits",  "branches", "tags",    "side_files",
                                             "conflict_files", "modified", "added",    "deleted", NULL };

static int64_t default_of(const Field *field)
{
    int64_t value = -1;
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

static void drop_defaults(const Field *fields, Json *object)
{
    for (const Field *field = fields; field->name; field++) {
        Json *value = (Json *)json_get(object, field->name);
        if (!value || g_strv_contains(principal_counts, field->name))
            continue;
        if (field->type == FIELD_OBJECT)
            drop_defaults(field->fields, value);
        if (cJSON_IsObject(value) ? !value->child : json_int(object, field->name) == default_of(field))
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

static bool check_limits(const Tier *tier, GError **error)
{
    double edits = (tier->commits - 1.0) * tier->changes + tier->branches - 1;
    double objects = edits + tier->files + tier->commits + tier->branches + tier->tags;
    double bytes = (edits + tier->files) * tier->max_size;
    for (uint32_t level = 0, count = 1; level < tier->depth; level++) {
        uint32_t below = level + 1 < tier->depth ? tier_folders_below(tier, count) : tier->files;
        double trees = count + (tier->commits - 1.0) * MIN(tier->changes, count) + tier->branches - 1;
        objects += trees;
        bytes += trees * below / count * TREE_ENTRY_BYTES;
        count = below;
    }
    if (objects > MAX_OBJECTS)
        return fail(error,
                    "the tier needs up to %s objects, and the limit is %s; lower files, depth, commits or changes",
                    format_count((int64_t)objects).text, format_count(MAX_OBJECTS).text);
    if (bytes > MAX_CONTENT_BYTES)
        return fail(error,
                    "the tier's files and folders come to as much as %s over its history, and the limit is %s; lower "
                    "max_size, files, commits or the entries of a folder",
                    format_bytes(bytes).text, format_bytes(MAX_CONTENT_BYTES).text);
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
    return check_limits(&tier, error);
}
