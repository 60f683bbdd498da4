/* The worker of ingest/git-revision. It also answers the questions that git_revision.c asks. */
#include "engine/step.h"
#include "stages/vcs/git_revision.h"
#include "stages/vcs/revision/checkout.h"
#include "stages/vcs/revision/passed.h"

static Json *answer_from(git_repository *repository, const Json *question, GError **error)
{
    if (json_has(question, "good"))
        return commits_between(repository, json_text(question, "good"), json_text(question, "bad"), error);
    if (json_has(question, "nights"))
        return passed_find(repository, question, error);
    g_autoptr(git_commit) commit = commit_by_revision(repository, json_text(question, "revision"), error);
    return commit ? commit_describe(commit) : NULL;
}

static Json *answer(const Json *question, GError **error)
{
    const char *path = json_text(question, "repository");
    g_autoptr(git_repository) repository = local_open_any(path, LOCAL_EXACTLY_THERE, error);
    Json *found = repository ? answer_from(repository, question, error) : NULL;
    if (!found)
        fail_prefix(error, "'%s'", path);
    return found;
}

static bool take_revision(Step *step, GError **error)
{
    const Json *fields = step_fields(step), *commit = json_get(step_resolved(step), "key");
    const char *path = json_text(fields, "repository"), *id = json_text(commit, "commit");
    g_autoptr(git_repository) repository = local_open_any(path, LOCAL_EXACTLY_THERE, error);
    if (!repository || !checkout_write(repository, id, fields, step_output(step, "tree"), step_threads(step), error))
        return fail_prefix(error, "'%s' at %.12s", path, id);
    g_autoptr(Json) document = document_new(&commit_document);
    json_add_copy(document, "revision", json_get(fields, "revision"));
    json_add_all(document, commit);
    return json_write_file(step_output(step, "commit"), document, error);
}

int main(int argc, char **argv)
{
    const WorkerEntry entries[] = { { &kind_git_revision, take_revision, answer }, { 0 } };
    return worker_main(entries, argc, argv);
}
