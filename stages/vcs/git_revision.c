#include "stages/vcs/git_revision.h"

#include "engine/campaign/view.h"
#include "engine/exec/question.h"
#include "stages/stages.h"
#include "stages/vcs/nights.h"

static const Field git_revision_fields[] = {
    { "repository", FIELD_PATH, "A work tree, a bare repository or a linked worktree. It is only read.",
      .required = true },
    { "revision", FIELD_TEXT,
      "A branch, tag, id or the like of HEAD~1; or " REVISION_LAST_PASSED " or " REVISION_FIRST_PASSED ".",
      .fallback = "HEAD" },
    { "exclude", FIELD_LIST, "Files, folders and submodules to leave out, by their paths from the top.",
      .element = &(const Field){ "path", FIELD_TEXT } },
    { "lfs", FIELD_CHOICE, "Whether Git LFS files get their content, which must have been fetched, or stay pointers.",
      .fallback = "content", .choices = (const char *const[]){ "content", "pointers", NULL } },
    { 0 },
};

static const Field commit_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "revision", FIELD_TEXT, "What the step asked for.", .required = true },
    { "commit", FIELD_TEXT, "The id that it resolved to.", .required = true },
    { "subject", FIELD_TEXT, "The first paragraph of the commit's message, as one line.", .required = true },
    { "committed", FIELD_INT, "The committer's time, in seconds since 1970.", .required = true },
    { 0 },
};

const Document commit_document = {
    .name = "commit",
    .help = "commit.json, the commit whose tree an ingest/git-revision step took.",
    .version = 1,
    .value = &(const Field){ "commit", FIELD_OBJECT, .fields = commit_fields },
};

const char *git_revision_of_task(const Task *task)
{
    return task->step->kind == &kind_git_revision ? json_text(task->recipe->fields, "revision") : NULL;
}

const char *git_revision_repository(const Task *task)
{
    return json_text(task->recipe->fields, "repository");
}

Json *git_revision_find(const char *repository, const char *revision, const Occasion *occasion, GError **error)
{
    g_autoptr(Json) question = cJSON_CreateObject();
    json_add_text(question, "repository", repository);
    json_add_text(question, "revision", revision);
    if (text_is(revision, REVISION_LAST_PASSED) || text_is(revision, REVISION_FIRST_PASSED)) {
        nights_describe(question, occasion, repository, revision);
    } else if (g_str_has_prefix(revision, REVISION_PREFIX)) {
        fail_usage(error, "unknown revision '%s'; expected " REVISION_LAST_PASSED " or " REVISION_FIRST_PASSED,
                   revision);
        return NULL;
    }
    Json *commit = question_ask(&kind_git_revision, question, error);
    g_autoptr(Json) why = cJSON_DetachItemFromObjectCaseSensitive(commit, "why");
    g_autofree char *reason = why ? text_printable(why->valuestring) : NULL;
    if (reason)
        fprintf(stderr, "%s is %.12s: %s\n", revision, json_text(commit, "commit"), reason);
    return commit;
}

Json *git_revision_range(const char *repository, const char *good, const char *bad, GError **error)
{
    g_autoptr(Json) question = cJSON_CreateObject();
    json_add_text(question, "repository", repository);
    json_add_text(question, "good", good);
    json_add_text(question, "bad", bad);
    return question_ask(&kind_git_revision, question, error);
}

static Json *resolve(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error)
{
    Json *commit = git_revision_find(json_text(fields, "repository"), json_text(fields, "revision"), occasion, error);
    Json *resolved = commit ? cJSON_CreateObject() : NULL;
    if (resolved)
        json_add(resolved, "key", commit);
    return resolved;
}

static bool present(const Finished *instances, size_t count, View *view, GError **error)
{
    view_begin(view, count == 1 ? TOPIC_VERDICT : TOPIC_PROVENANCE);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Json) commit = document_read(&commit_document, json_text(instances[i].files, "commit"), error);
        if (!commit)
            return false;
        view_paragraph(view, "%s: %s is %.12s, \"%s\".", instances[i].id, json_text(commit, "revision"),
                       json_text(commit, "commit"), json_text(commit, "subject"));
    }
    return true;
}

static const Port git_revision_outputs[] = {
    { "tree", "The commit's files, with those of its submodules.", .file = "tree" },
    { "commit", "Which commit that is.", .file = "commit.json", .kept = true },
    { 0 },
};

const Kind kind_git_revision = {
    .stage = &stage_ingest,
    .name = "git-revision",
    .help = "Takes the files of one commit of a local git repository.",
    .version = 1,
    .fields = git_revision_fields,
    .outputs = git_revision_outputs,
    .uses_all_cores = true,
    .worker = "engine-git-revision",
    .resolve = resolve,
    .present = present,
};
