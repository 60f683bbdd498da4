#include "stages/vcs/revision/commits.h"

#include "engine/base/text.h"

enum {
    MAX_SUBJECT_BYTES = 200,
};

git_commit *commit_by_id(git_repository *repository, const char *id)
{
    git_oid raw;
    git_commit *commit = NULL;
    bool is_id = id && strlen(id) == GIT_OID_HEXSZ && git_oid_fromstr(&raw, id) == 0;
    return is_id && git_commit_lookup(&commit, repository, &raw) == 0 ? commit : NULL;
}

static void explain_unfound(git_repository *repository, const char *revision, int status, GError **error)
{
    g_autofree char *cause = g_strdup(libgit2_last_message());
    g_autofree char *start = g_strndup(revision, strcspn(revision, "~^"));
    g_autofree char *remote = g_strconcat("refs/remotes/origin/", start, NULL);
    git_oid id;
    if (status != GIT_ENOTFOUND)
        fail(error, "'%s' names no single commit: %s", revision, cause);
    else if (text_is(start, "HEAD") && git_repository_head_unborn(repository) == 1)
        fail(error, "HEAD has no commit yet");
    else if (text_is(start, revision) && git_reference_name_to_id(&id, repository, remote) == 0)
        fail(error, "it has no revision '%s'; did you mean 'origin/%s'?", revision, revision);
    else
        fail(error, "it has no revision '%s'%s", revision,
             local_is_shallow(repository) ? ": " LOCAL_SHALLOW_ADVICE : "");
}

git_commit *commit_by_revision(git_repository *repository, const char *revision, GError **error)
{
    g_autoptr(git_object) object = NULL;
    git_object *commit = NULL;
    int status = git_revparse_single(&object, repository, revision);
    if (status < 0 || (status = git_object_peel(&commit, object, GIT_OBJECT_COMMIT)) < 0)
        explain_unfound(repository, revision, status, error);
    return (git_commit *)commit;
}

Json *commit_describe(git_commit *commit)
{
    const char *summary = git_commit_summary(commit) ? git_commit_summary(commit) : "";
    g_autofree char *subject = g_utf8_make_valid(summary, (gssize)strnlen(summary, MAX_SUBJECT_BYTES));
    Json *described = cJSON_CreateObject();
    json_add_text(described, "commit", git_oid_tostr_s(git_commit_id(commit)));
    json_add_text(described, "subject", subject);
    json_add_int(described, "committed", git_commit_time(commit));
    return described;
}

bool commits_walk(git_repository *repository, const char *tip, CommitVisit visit, void *data)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) queued = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(queue, g_strdup(tip));
    bool whole = true;
    for (guint next = 0; next < queue->len; next++) {
        g_autoptr(git_commit) commit = commit_by_id(repository, queue->pdata[next]);
        whole &= commit != NULL;
        if (!commit || !visit(commit, queue->pdata[next], data))
            continue;
        for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
            const char *parent = git_oid_tostr_s(git_commit_parent_id(commit, i));
            if (g_hash_table_contains(queued, parent))
                continue;
            g_ptr_array_add(queue, g_strdup(parent));
            g_hash_table_add(queued, queue->pdata[queue->len - 1]);
        }
    }
    return whole;
}

static bool seek(git_commit *commit, const char *id, void *data)
{
    const char **sought = data;
    if (text_is(id, *sought))
        *sought = NULL;
    return *sought != NULL;
}

/* A commit reaches itself. */
static bool commit_reaches(git_repository *repository, const char *tip, const char *ancestor)
{
    commits_walk(repository, tip, seek, (void *)&ancestor);
    return !ancestor;
}

const Json *commit_later(git_repository *repository, const Json *commit, const Json *other)
{
    if (!commit)
        return other;
    if (json_int(commit, "committed") != json_int(other, "committed"))
        return json_int(commit, "committed") > json_int(other, "committed") ? commit : other;
    return commit_reaches(repository, json_text(commit, "commit"), json_text(other, "commit")) ? commit : other;
}

typedef struct {
    GHashTable *before; /* the good commit and its ancestors */
    Json *commits;
} Range;

static bool add_to_before(git_commit *commit, const char *id, void *data)
{
    return g_hash_table_add(((Range *)data)->before, g_strdup(id));
}

static bool add_to_range(git_commit *commit, const char *id, void *data)
{
    Range *range = data;
    if (g_hash_table_contains(range->before, id))
        return false;
    Json *parents = json_add_array(json_add(range->commits, NULL, commit_describe(commit)), "parents");
    for (unsigned i = 0; i < git_commit_parentcount(commit); i++)
        json_add_text(parents, NULL, git_oid_tostr_s(git_commit_parent_id(commit, i)));
    return true;
}

Json *commits_between(git_repository *repository, const char *good, const char *bad, GError **error)
{
    g_autoptr(GHashTable) before = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Json) commits = cJSON_CreateArray();
    Range range = { before, commits };
    commits_walk(repository, good, add_to_before, &range);
    if (!commits_walk(repository, bad, add_to_range, &range))
        fail(error, "commits between %.12s and %.12s are missing%s", good, bad,
             local_is_shallow(repository) ? ": " LOCAL_SHALLOW_ADVICE : "");
    else if (text_is(good, bad))
        fail(error, "the good and the bad revision are the same commit, %.12s", good);
    else if (!commits->child)
        fail(error, "the bad commit %.12s is an ancestor of the good one, %.12s; are they swapped?", bad, good);
    else if (!commit_reaches(repository, bad, good))
        fail(error, "the good commit %.12s is no ancestor of the bad one, %.12s; `git merge-base` gives one", good,
             bad);
    else
        return g_steal_pointer(&commits);
    return NULL;
}
