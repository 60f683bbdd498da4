#include "stages/vcs/git_repo.h"

#include "stages/stages.h"
#include "stages/vcs/tier_size.h"

static const Field git_repo_fields[] = {
    { "tier", FIELD_ENTRY, "The name of a tier, or a recipe.", .required = true, .section = &tiers_section },
    { "scale", FIELD_NUMBER, "Shrinks the tier's counts, but never its depth.", .fallback = "1", .max = 1 },
    { 0 },
};

static bool check_tier(const Json *fields, const GPtrArray *switches, GError **error)
{
    Tier tier;
    return tier_resolve(fields, &tier, error) && tier_check_limits(&tier, error) &&
           (!switches || tier_check_switches(&tier, switches, error));
}

const Kind kind_git_repo = {
    .stage = &stage_generate,
    .name = "git-repo",
    .help = "Writes a git repository whose commit ids depend on the recipe alone.",
    .version = 1,
    .fields = git_repo_fields,
    .outputs = (const Port[]){ { "repo", "A bare repository with HEAD at main.", .file = "repo.git" }, { 0 } },
    .uses_all_cores = true,
    .worker = "engine-git-repo",
    .check = check_tier,
};
