#include "stages/vcs/importer/snapshot.h"

#include "engine/base/text.h"
#include "stages/vcs/libgit2/listing.h"
#include "stages/vcs/libgit2/local.h"

/* What follows `prefix` in the target of a symbolic reference, or NULL. */
static char *target_below(git_repository *repository, const char *name, const char *prefix)
{
    g_autoptr(git_reference) reference = NULL;
    const char *target =
        git_reference_lookup(&reference, repository, name) == 0 ? git_reference_symbolic_target(reference) : NULL;
    return target && g_str_has_prefix(target, prefix) ? g_strdup(target + strlen(prefix)) : NULL;
}

/* origin/HEAD comes first because it stays put while the user switches branches. */
static const char *default_branch(git_repository *repository, const GPtrArray *branches)
{
    g_autofree char *upstream = target_below(repository, "refs/remotes/origin/HEAD", "refs/remotes/origin/");
    g_autofree char *current = target_below(repository, "HEAD", BRANCHES);
    const char *candidates[] = { upstream, current, "main", "master" };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        for (guint j = 0; j < branches->len; j++)
            if (text_is(candidates[i], branches->pdata[j]))
                return branches->pdata[j];
    return branches->len == 1 ? branches->pdata[0] : NULL;
}

static bool add_branch(Json *key, git_repository *repository, const Json *refs, const char *wanted, GError **error)
{
    g_autoptr(GPtrArray) branches = g_ptr_array_new();
    json_each (line, refs)
        if (g_str_has_prefix(listing_name(line), BRANCHES))
            g_ptr_array_add(branches, (void *)(listing_name(line) + strlen(BRANCHES)));
    if (branches->len == 0)
        return fail(error, git_repository_head_detached(repository) == 1
                               ? "it has no branch, only a detached HEAD; make one with `git branch main`"
                               : "it is empty: no branch has a commit");
    if (wanted && !names_contain(branches, wanted)) {
        g_autofree char *suggestion = names_suggest(branches, wanted);
        return fail(error, "it has no branch '%s'%s", wanted, suggestion);
    }
    const char *branch = wanted ? wanted : default_branch(repository, branches);
    json_add_text(key, "branch", branch);
    return branch || fail(error, "HEAD names none of its branches; choose one with the step's 'branch'");
}

static bool fill(Json *snapshot, const Json *fields, GError **error)
{
    g_autoptr(git_repository) given = local_open(json_text(fields, "repository"), LOCAL_EXACTLY_THERE, error);
    /* A linked worktree has a HEAD of its own, which says nothing about the default branch. */
    g_autoptr(git_repository) repository =
        given ? local_open(git_repository_commondir(given), LOCAL_EXACTLY_THERE, error) : NULL;
    Json *refs = repository ? listing_read(repository, listing_branches_and_tags, error) : NULL;
    if (!refs)
        return false;
    Digest digest = listing_digest(json_add(snapshot, "refs", refs));
    Json *key = json_add_object(snapshot, "key");
    json_add_digest(key, "refs_sha256", &digest);
    return add_branch(key, repository, refs, json_text(fields, "branch"), error);
}

Json *snapshot_take(const Json *fields, GError **error)
{
    g_autoptr(Json) snapshot = cJSON_CreateObject();
    if (fill(snapshot, fields, error))
        return g_steal_pointer(&snapshot);
    fail_prefix(error, "'%s'", json_text(fields, "repository"));
    return NULL;
}
