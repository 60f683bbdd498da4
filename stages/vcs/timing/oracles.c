#include "stages/vcs/timing/oracles.h"

#include "engine/base/files.h"
#include "stages/vcs/time_vcs.h"
#include "stages/vcs/timing/git_store.h"
#include "stages/vcs/timing/parsers.h"
#include "stages/vcs/timing/worktree.h"

enum {
    MAX_OUTPUT_BYTES = 1 << 30,
    RECENT_COMMITS = 20,
};

typedef enum {
    READ_OUTPUT = 1,
    READ_WORKTREE = 2,
    READ_STORE = 4,
} Reader;

static const char *const reader_names[] = {
    NULL, "output", "worktree", "output+worktree", "store", "output+store", "worktree+store", "output+worktree+store",
};

/* One run before its oracle. */
typedef struct {
    const Site *site;
    const Facts *facts;
    const char *parser;
    const char *mark;
    unsigned readers; /* those that have been used */
    git_repository *stores[PLACE_COUNT];
} Trial;

static char *read_output(Trial *trial, size_t *out_size, GError **error)
{
    trial->readers |= READ_OUTPUT;
    return file_read(trial->site->output_path, MAX_OUTPUT_BYTES, out_size, error);
}

static GPtrArray *read_items(Trial *trial, GError **error)
{
    size_t size = 0;
    g_autofree char *text = read_output(trial, &size, error);
    return text ? parse_output(trial->parser, text, size, error) : NULL;
}

static bool expect_count(Trial *trial, int64_t expected, GError **error)
{
    g_autoptr(GPtrArray) items = read_items(trial, error);
    return items && (items->len == expected || fail(error, "expected %s, but the output has %u",
                                                    format_plural(expected, "line").text, items->len));
}

/* In any order; sorts `expected`. */
static bool expect_items(Trial *trial, GPtrArray *expected, GError **error)
{
    g_autoptr(GPtrArray) items = read_items(trial, error);
    if (!items)
        return false;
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

/* The output lists the paths that `edits` changes. */
static bool expect_paths(Trial *trial, Edits edits, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (int set = 0; set < SET_COUNT; set++)
        for (guint i = 0; edits.marks[set] && i < trial->facts->sets[set]->len; i++)
            g_ptr_array_add(paths, ((TrackedFile *)trial->facts->sets[set]->pdata[i])->path);
    return expect_items(trial, paths, error);
}

static bool expect_files(Trial *trial, Edits edits, GError **error)
{
    trial->readers |= READ_WORKTREE;
    return worktree_check_edits(trial->facts, trial->site->values[PLACE_WORKSPACE], &edits, error);
}

static git_commit *read_tip(Trial *trial, Placeholder place, const char *branch, GError **error)
{
    trial->readers |= READ_STORE;
    g_autofree char *path = site_store_path(trial->site, place);
    if (!trial->stores[place] && !(trial->stores[place] = git_store_open(path, error)))
        return NULL;
    return git_store_tip(trial->stores[place], branch, error);
}

/* The temporary branch ends in a commit with those edits and that many parents. */
static bool expect_commit(Trial *trial, Placeholder place, Edits edits, unsigned parents, GError **error)
{
    g_autoptr(git_commit) tip = read_tip(trial, place, TMP_BRANCH, error);
    if (!tip || !git_store_check_edits(tip, trial->facts, &edits, error))
        return false;
    return git_commit_parentcount(tip) == parents ||
           fail(error, "expected a commit with %s, but it has %u", format_plural(parents, "parent").text,
                git_commit_parentcount(tip));
}

static bool check_full_checkout(Trial *trial, GError **error)
{
    trial->readers |= READ_WORKTREE;
    return worktree_check_whole(trial->facts, trial->site->values[PLACE_SCRATCH],
                                json_text(trial->site->tool->subject, "metadata"), error);
}

static bool check_no_paths(Trial *trial, GError **error)
{
    return expect_paths(trial, (Edits){ 0 }, error);
}

static bool check_dirty_paths(Trial *trial, GError **error)
{
    return expect_paths(trial, edits_dirty(trial->mark), error);
}

static bool check_side_paths(Trial *trial, GError **error)
{
    return expect_paths(trial, (Edits){ { [SET_SIDE] = PREPARED_MARK } }, error);
}

static bool check_dirty_commit(Trial *trial, GError **error)
{
    return expect_commit(trial, PLACE_WORKSPACE, edits_dirty(trial->mark), 1, error);
}

static bool check_pushed(Trial *trial, GError **error)
{
    return expect_commit(trial, PLACE_SERVER, (Edits){ { [SET_MODIFIED] = trial->mark } }, 1, error);
}

static bool check_fast_forwarded(Trial *trial, GError **error)
{
    if (!expect_files(trial, (Edits){ { [SET_MODIFIED] = trial->mark } }, error))
        return false;
    g_autoptr(git_commit) local = read_tip(trial, PLACE_WORKSPACE, TMP_BRANCH, error);
    g_autoptr(git_commit) remote = local ? read_tip(trial, PLACE_SERVER, TMP_BRANCH, error) : NULL;
    return remote && (git_oid_equal(git_commit_id(local), git_commit_id(remote)) ||
                      fail(error, "the workspace's branch is not at the server's commit"));
}

static bool expect_merge(Trial *trial, Edits edits, GError **error)
{
    return expect_files(trial, edits, error) && expect_commit(trial, PLACE_WORKSPACE, edits, 2, error);
}

static bool check_pulled_merge(Trial *trial, GError **error)
{
    return expect_merge(trial, (Edits){ { [SET_MODIFIED] = trial->mark, [SET_SIDE] = trial->mark } }, error);
}

static bool check_merged(Trial *trial, GError **error)
{
    Edits edits = { { [SET_SIDE] = PREPARED_MARK, [SET_BASE] = PREPARED_MARK, [SET_CONFLICT] = PREPARED_MARK } };
    return expect_merge(trial, edits, error);
}

static bool check_on_main(Trial *trial, GError **error)
{
    return expect_files(trial, (Edits){ 0 }, error);
}

static bool check_on_side(Trial *trial, GError **error)
{
    return expect_files(trial, (Edits){ { [SET_SIDE] = PREPARED_MARK } }, error);
}

static bool check_clean_preview(Trial *trial, GError **error)
{
    return check_no_paths(trial, error) && check_on_main(trial, error);
}

static bool check_conflict_preview(Trial *trial, GError **error)
{
    return expect_paths(trial, (Edits){ { [SET_CONFLICT] = PREPARED_MARK } }, error) && check_on_main(trial, error);
}

static bool check_conflict_markers(Trial *trial, GError **error)
{
    trial->readers |= READ_WORKTREE;
    const GPtrArray *files = trial->facts->sets[SET_CONFLICT];
    for (guint i = 0; i < files->len; i++) {
        const TrackedFile *file = files->pdata[i];
        g_autofree char *path = g_build_filename(trial->site->values[PLACE_WORKSPACE], file->path, NULL);
        g_autofree char *text = file_read(path, MAX_OUTPUT_BYTES, NULL, NULL);
        /* Both sides changed the first line. */
        if (!text || !g_str_has_prefix(text, "<<<<<<<"))
            return fail(error, "the file '%s' does not start with a conflict marker", file->path);
    }
    return true;
}

static bool check_all_commits(Trial *trial, GError **error)
{
    return expect_count(trial, trial->facts->commits, error);
}

static bool check_twenty_commits(Trial *trial, GError **error)
{
    return expect_count(trial, MIN(trial->facts->commits, RECENT_COMMITS), error);
}

static bool check_hot_commits(Trial *trial, GError **error)
{
    return expect_count(trial, trial->facts->hot_commits, error);
}

static bool check_hot_lines(Trial *trial, GError **error)
{
    size_t size;
    const char *text = g_bytes_get_data(trial->facts->hot->text, &size);
    int64_t lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n' || i == size - 1;
    return expect_count(trial, lines, error);
}

static bool check_hot_bytes(Trial *trial, GError **error)
{
    size_t size = 0;
    g_autofree char *text = read_output(trial, &size, error);
    g_autoptr(GBytes) output = g_bytes_new_static(text, size);
    return text && (g_bytes_equal(output, trial->facts->hot->text) ||
                    fail(error, "the output is not the text of '%s'", trial->facts->hot->path));
}

static bool check_new_branch(Trial *trial, GError **error)
{
    g_autoptr(git_commit) tip = read_tip(trial, PLACE_WORKSPACE, TMP_BRANCH, error);
    return tip && (git_oid_equal(git_commit_id(tip), &trial->facts->tip) ||
                   fail(error, "the new branch is not at the commit of '%s'", trial->facts->main));
}

static bool check_all_branches(Trial *trial, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_extend(names, trial->facts->branches, NULL, NULL);
    g_ptr_array_add(names, SIDE_BRANCH);
    g_ptr_array_add(names, BASE_BRANCH);
    g_ptr_array_add(names, RIVAL_BRANCH);
    return expect_items(trial, names, error);
}

static bool check_store_intact(Trial *trial, GError **error)
{
    const TrackedFile *hot = trial->facts->hot;
    g_autoptr(git_commit) tip = read_tip(trial, PLACE_SCRATCH, trial->facts->main, error);
    g_autofree char *path = site_store_path(trial->site, PLACE_SCRATCH);
    Digest refs;
    return tip && git_store_check_file(tip, hot->path, hot->text, error) && git_store_digest_refs(path, &refs, error) &&
           (digest_equal(&refs, &trial->site->refs[PLACE_WORKSPACE]) ||
            fail(error, "HEAD, branches or tags have changed"));
}

#define FUNCTION_OF(name, function) function,
static bool (*const oracles[])(Trial *trial, GError **error) = { VCS_ORACLES(FUNCTION_OF) };

void oracle_judge(const Site *site, const char *oracle, const char *parser, Sample *sample)
{
    if (!oracle) {
        sample->oracle_note = g_strdup("operation_has_no_oracle");
        return;
    }
    Trial trial = { site, site->ground->facts, parser, site->values[VALUE_RUN] };
    g_autoptr(GError) error = NULL;
    if (oracles[choice_index(oracle_names, oracle)](&trial, &error)) {
        sample->oracle = ORACLE_PASSED;
    } else {
        sample->oracle = error->domain == READER_UNAVAILABLE ? ORACLE_NONE : ORACLE_FAILED;
        sample->oracle_note = g_utf8_make_valid(error->message, -1);
    }
    sample->oracle_reader = reader_names[trial.readers];
    for (int place = 0; place < PLACE_COUNT; place++)
        git_repository_free(trial.stores[place]);
}
