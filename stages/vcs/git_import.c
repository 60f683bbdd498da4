#include "stages/vcs/git_import.h"

#include "engine/exec/question.h"
#include "stages/stages.h"

static const Field git_import_fields[] = {
    { "repository", FIELD_PATH, "A work tree, a bare repository or a linked worktree. It is only read.",
      .required = true },
    { "branch", FIELD_TEXT, "The branch that operations start from; by default that of origin/HEAD, else of HEAD." },
    { "name", FIELD_TEXT, "What rows call the repository, in place of a tier's name.", .fallback = "repository" },
    { "git", FIELD_PROGRAM, "The git that packs the copy.", .fallback = "git" },
    { 0 },
};

static Json *take_snapshot(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error)
{
    return question_ask(kind, fields, error);
}

const Kind kind_git_import = {
    .stage = &stage_ingest,
    .name = "git-repo",
    .help = "Makes a fixture of the branches and tags of a local git repository.",
    .version = 1,
    .fields = git_import_fields,
    .outputs =
        (const Port[]){ { "repo", "A bare repository with HEAD at the default branch.", .file = "repo.git" }, { 0 } },
    .uses_all_cores = true,
    .worker = "engine-git-import",
    .resolve = take_snapshot,
};
