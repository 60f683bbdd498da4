/* The worker of ingest/git-size and `engine size`. */
#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/step.h"
#include "stages/vcs/libgit2/local.h"
#include "stages/vcs/sizer/references.h"
#include "stages/vcs/sizer/sizer.h"

static char *print_stats(git_repository *repository, const Json *listing, int threads, GError **error)
{
    g_autoptr(Sizes) sizes = sizer_measure(repository, listing, threads, error);
    g_autoptr(Json) stats = sizes ? sizes_as_json(sizes) : NULL;
    return stats ? json_print(stats, JSON_PRETTY) : NULL;
}

static char *size_input(Step *step, const char *input, GError **error)
{
    g_autoptr(git_repository) repository = local_open_input(input, error);
    g_autoptr(Json) listing = repository ? references_read(repository, error) : NULL;
    return listing ? print_stats(repository, listing, step_threads(step), error) : NULL;
}

static char *size_in_place(Step *step, const char *path, GError **error)
{
    g_autoptr(git_repository) repository = local_open(path, LOCAL_THERE_OR_ABOVE, error);
    const Json *listing = json_get(step_resolved(step), "refs");
    return repository ? print_stats(repository, listing, step_threads(step), error) : NULL;
}

static bool size_repository(Step *step, GError **error)
{
    const char *input = step_input(step, "repo"), *path = json_text(step_fields(step), "repository");
    if (!input == !path)
        return fail(error, "it takes either the input 'repo' or the field 'repository'");
    g_autofree char *stats = input ? size_input(step, input, error) : size_in_place(step, path, error);
    if (!stats)
        return input ? fail_prefix(error, "input 'repo'") : fail_prefix(error, "'%s'", path);
    return file_write(step_output(step, "stats"), stats, strlen(stats), error);
}

static bool fill_answer(Json *answer, const Json *question, GError **error)
{
    g_autoptr(git_repository) repository = local_open(json_text(question, "repository"), LOCAL_THERE_OR_ABOVE, error);
    g_autoptr(Json) listing = repository ? references_read(repository, error) : NULL;
    if (!listing)
        return false;
    if (json_has(question, SIZE_QUESTION_MEASURE)) {
        g_autofree char *stats = print_stats(repository, listing, parallel_cores(), error);
        json_add_text(answer, "stats", stats);
        return stats != NULL;
    }
    Digest digest = listing_digest(json_add(answer, "refs", g_steal_pointer(&listing)));
    json_add_digest(json_add_object(answer, "key"), "refs_sha256", &digest);
    return true;
}

static Json *answer_question(const Json *question, GError **error)
{
    g_autoptr(Json) answer = cJSON_CreateObject();
    if (fill_answer(answer, question, error))
        return g_steal_pointer(&answer);
    fail_prefix(error, "'%s'", json_text(question, "repository"));
    return NULL;
}

int main(int argc, char **argv)
{
    const WorkerEntry entries[] = { { &kind_git_size, size_repository, answer_question }, { 0 } };
    return worker_main(entries, argc, argv);
}
