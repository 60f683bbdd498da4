/* The worker of ingest/git-size. */
#include "engine/base/files.h"
#include "engine/step.h"
#include "stages/vcs/sizer/sizer.h"

#include <stdlib.h>

/* References outside the input are not in the step's key, so the cached figures would outlive a change to them. */
static bool check_self_contained(git_repository *repository, const char *input, GError **error)
{
    g_autofree char *inside = realpath(input, NULL);
    g_autofree char *common = realpath(git_repository_commondir(repository), NULL);
    if (!inside || !common)
        return fail_errno(error, "resolving '%s'", input);
    return path_is_within(common, inside) ||
           fail(error, "the folder is a linked worktree or a submodule; give its repository, '%s', instead", common);
}

static bool size_repository(Step *step, GError **error)
{
    const char *input = step_input(step, "repo");
    g_autoptr(git_repository) repository = sizer_open(input, error);
    g_autoptr(Sizes) sizes = repository && check_self_contained(repository, input, error)
                                 ? sizer_measure(repository, step_threads(step), error)
                                 : NULL;
    if (!sizes)
        return fail_prefix(error, "input 'repo'");
    g_autoptr(Json) stats = sizes_as_json(sizes);
    return json_write_file(step_output(step, "stats"), stats, error);
}

int main(int argc, char **argv)
{
    return worker_main((const WorkerEntry[]){ { &kind_git_size, size_repository }, { 0 } }, argc, argv);
}
