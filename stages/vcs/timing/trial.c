#include "stages/vcs/timing/trial.h"

#include "engine/base/files.h"
#include "stages/vcs/timing/blobs.h"
#include "stages/vcs/timing/execution.h"
#include "stages/vcs/timing/git_store.h"
#include "stages/vcs/timing/parsers.h"
#include "stages/vcs/timing/worktree.h"

enum {
    MAX_OUTPUT_BYTES = 1 << 30,
};

void trial_clear(Trial *trial)
{
    for (int place = 0; place < PLACE_COUNT; place++)
        git_repository_free(trial->stores[place]);
}

char *read_output(Trial *trial, size_t *out_size, GError **error)
{
    trial->readers |= READ_OUTPUT;
    struct stat status;
    if (stat(trial->site->output_path, &status) == 0 && status.st_size > MAX_OUTPUT_BYTES) {
        fail_unreadable(error, "the output is larger than %s", format_bytes(MAX_OUTPUT_BYTES).text);
        return NULL;
    }
    return file_read(trial->site->output_path, MAX_OUTPUT_BYTES, out_size, error);
}

GPtrArray *read_items(Trial *trial, GError **error)
{
    size_t size = 0;
    g_autofree char *text = read_output(trial, &size, error);
    return text ? parse_output(trial->parser, text, size, error) : NULL;
}

bool expect_length(const GPtrArray *items, int64_t expected, GError **error)
{
    return items->len == expected ||
           fail(error, "expected %s, but the output has %u", format_plural(expected, "line").text, items->len);
}

bool expect_same(GPtrArray *items, GPtrArray *expected, GError **error)
{
    names_sort(items);
    names_sort(expected);
    for (guint i = 0; i < MAX(items->len, expected->len); i++) {
        int order = i == items->len ? 1 : i == expected->len ? -1 : strcmp(items->pdata[i], expected->pdata[i]);
        if (order < 0)
            return fail(error, "the output should not list '%.200s'", (const char *)items->pdata[i]);
        if (order > 0)
            return fail(error, "the output lacks '%s'", (const char *)expected->pdata[i]);
    }
    return true;
}

bool expect_paths(Trial *trial, Edits edits, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (int set = 0; set < SET_COUNT; set++)
        for (guint i = 0; edits.marks[set] && i < trial->facts->sets[set]->len; i++)
            g_ptr_array_add(paths, ((TrackedFile *)trial->facts->sets[set]->pdata[i])->path);
    g_autoptr(GPtrArray) items = read_items(trial, error);
    return items && expect_same(items, paths, error);
}

bool expect_files(Trial *trial, Placeholder place, Edits edits, GError **error)
{
    trial->readers |= READ_WORKTREE;
    return worktree_check_edits(trial->facts, trial->site->values[place], &edits, error);
}

static git_commit *read_tip(Trial *trial, Placeholder place, const char *branch, GError **error)
{
    trial->readers |= READ_STORE;
    g_autofree char *path = site_store_path(trial->site, place);
    if (!trial->stores[place] && !(trial->stores[place] = git_store_open(path, error)))
        return NULL;
    return git_store_tip(trial->stores[place], branch, error);
}

static bool exports(const Trial *trial)
{
    return json_has(trial->site->tool->subject, "export") && !json_has(trial->site->tool->subject, "store");
}

/* Fills $export. Returns the commit's id and its parents', or no id if the subject does not tell them. */
static GStrv export_tip(Trial *trial, Placeholder place, const char *branch, GError **error)
{
    Site *site = trial->site;
    site_set(site, VALUE_BRANCH, branch);
    trial->readers |= READ_OUTPUT;
    if (!worktree_remove(site->values[VALUE_EXPORT], error) || !file_write(site->output_path, "", 0, error) ||
        !site_run_in(site, place, json_get(site->tool->subject, "export"), true, NULL, error))
        return NULL;
    g_autofree char *text = read_output(trial, NULL, error);
    g_auto(GStrv) words = text ? g_strsplit_set(text, " \n", -1) : NULL;
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    for (char **word = words; word && *word; word++)
        if (strlen(*word) >= GIT_OID_HEXSZ && !(*word)[strspn(*word, "0123456789abcdef")])
            g_strv_builder_add(ids, *word);
    return text ? g_strv_builder_end(ids) : NULL;
}

static bool fail_without_ids(GError **error)
{
    return fail_unreadable(error, "the subject's export prints no commit ids");
}

static bool expect_parents(unsigned found, unsigned expected, GError **error)
{
    return found == expected ||
           fail(error, "expected a commit with %s, but it has %u", format_plural(expected, "parent").text, found);
}

static bool expect_export(Trial *trial, Placeholder place, Edits edits, unsigned parents, GError **error)
{
    const char *folder = trial->site->values[VALUE_EXPORT];
    const GPtrArray *binaries = trial->facts->sets[SET_BINARIES];
    g_auto(GStrv) ids = export_tip(trial, place, trial->facts->tmp, error);
    bool fine = ids && worktree_check_edits(trial->facts, folder, &edits, error);
    for (guint i = 0; fine && i < binaries->len; i++)
        fine = binary_check_rest(folder, binaries->pdata[i], error);
    if (!fine)
        return fail_prefix(error, "in the commit");
    /* Only of a merge are the parents part of what was asked for. */
    return *ids ? expect_parents(g_strv_length(ids) - 1, parents, error) : parents == 1 || fail_without_ids(error);
}

bool expect_commit(Trial *trial, Placeholder place, Edits edits, unsigned parents, GError **error)
{
    if (exports(trial))
        return expect_export(trial, place, edits, parents, error);
    g_autoptr(git_commit) tip = read_tip(trial, place, trial->facts->tmp, error);
    return tip && git_store_check_edits(tip, trial->facts, &edits, trial->site->values[PLACE_WORKSPACE], error) &&
           expect_parents(git_commit_parentcount(tip), parents, error);
}

bool expect_committed_file(Trial *trial, Placeholder place, const char *branch, const TrackedFile *file, GError **error)
{
    if (exports(trial)) {
        g_auto(GStrv) ids = export_tip(trial, place, branch, error);
        return ids && worktree_check_file(trial->site->values[VALUE_EXPORT], file, file->text, error);
    }
    g_autoptr(git_commit) tip = read_tip(trial, place, branch, error);
    return tip && git_store_check_file(tip, file->path, file->text, error);
}

char *read_tip_id(Trial *trial, Placeholder place, const char *branch, GError **error)
{
    if (exports(trial)) {
        g_auto(GStrv) ids = export_tip(trial, place, branch, error);
        return ids && (*ids || fail_without_ids(error)) ? g_strdup(*ids) : NULL;
    }
    g_autoptr(git_commit) tip = read_tip(trial, place, branch, error);
    return tip ? g_strdup(git_oid_tostr_s(git_commit_id(tip))) : NULL;
}
