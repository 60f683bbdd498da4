#include "stages/vcs/timing/oracles.h"

#include "engine/base/files.h"
#include "stages/vcs/timing/git_store.h"
#include "stages/vcs/timing/parsers.h"
#include "stages/vcs/timing/trial.h"
#include "stages/vcs/timing/worktree.h"

enum {
    RECENT_COMMITS = 20,
    MAX_CONFLICT_BYTES = 1 << 30,
};

static const char *const reader_names[] = {
    NULL, "output", "worktree", "output+worktree", "store", "output+store", "worktree+store", "output+worktree+store",
};

/* An import has ids of its own, and a store that libgit2 cannot open leaves only the files to go by. */
static bool expect_whole_history(Trial *trial, GError **error)
{
    g_autofree char *path = site_store_path(trial->site, PLACE_SCRATCH);
    if (!path || trial->site->tool->import)
        return true;
    g_autoptr(GError) cause = NULL;
    g_autoptr(git_repository) store = git_store_open(path, &cause);
    if (!store)
        return cause->domain == READER_UNAVAILABLE || fail(error, "%s", cause->message);
    trial->readers |= READ_STORE;
    return git_store_check_history(store, trial->facts, error);
}

static bool check_full_checkout(Trial *trial, GError **error)
{
    trial->readers |= READ_WORKTREE;
    return worktree_check_whole(trial->facts, trial->site->values[PLACE_SCRATCH],
                                json_text(trial->site->tool->subject, "metadata"), error) &&
           expect_whole_history(trial, error);
}

static bool check_no_paths(Trial *trial, GError **error)
{
    return expect_paths(trial, (Edits){ 0 }, error);
}

/* A diff must also add the first line of each edited text file. */
static bool expect_changes(Trial *trial, Edits edits, GError **error)
{
    static const PathSet marked_sets[] = { SET_MODIFIED, SET_ADDED, SET_SIDE };
    if (!expect_paths(trial, edits, error))
        return false;
    if (!text_is(trial->parser, "diff-headers"))
        return true;
    size_t size = 0;
    g_autofree char *text = read_output(trial, &size, error);
    if (!text)
        return false;
    g_autoptr(GPtrArray) lines = parse_output(NULL, text, size, NULL);
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < lines->len; i++)
        g_hash_table_add(shown, lines->pdata[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(marked_sets); i++) {
        const GPtrArray *files = trial->facts->sets[marked_sets[i]];
        const char *mark = edits.marks[marked_sets[i]];
        for (guint j = 0; mark && j < files->len; j++) {
            const TrackedFile *file = files->pdata[j];
            g_autofree char *line = g_strdup_printf("+" EDITED_LINE, mark, file->path);
            if (!g_hash_table_contains(shown, line))
                return fail(error, "the diff does not show the edit of '%s'", file->path);
        }
    }
    return true;
}

static bool check_dirty_paths(Trial *trial, GError **error)
{
    return expect_changes(trial, edits_dirty(trial->mark), error);
}

static bool check_side_paths(Trial *trial, GError **error)
{
    return expect_changes(trial, (Edits){ { [SET_SIDE] = PREPARED_MARK } }, error);
}

static bool check_dirty_commit(Trial *trial, GError **error)
{
    return expect_commit(trial, PLACE_WORKSPACE, edits_dirty(trial->mark), 1, error);
}

static bool check_pushed(Trial *trial, GError **error)
{
    return expect_commit(trial, PLACE_SERVER, (Edits){ { [SET_MODIFIED] = trial->mark } }, 1, error);
}

static bool check_pushed_to_peer(Trial *trial, GError **error)
{
    return expect_files(trial, PLACE_PEER, (Edits){ { [SET_MODIFIED] = trial->mark } }, error);
}

static bool check_pulled_files(Trial *trial, GError **error)
{
    return expect_files(trial, PLACE_WORKSPACE, (Edits){ { [SET_MODIFIED] = trial->mark } }, error);
}

static Edits edits_of_both(const Trial *trial)
{
    return (Edits){ { [SET_MODIFIED] = trial->mark, [SET_SIDE] = trial->mark } };
}

static bool check_merged_files(Trial *trial, GError **error)
{
    return expect_files(trial, PLACE_WORKSPACE, edits_of_both(trial), error);
}

static bool check_fast_forwarded(Trial *trial, GError **error)
{
    if (!check_pulled_files(trial, error))
        return false;
    g_autofree char *local = read_tip_id(trial, PLACE_WORKSPACE, trial->facts->tmp, error);
    g_autofree char *remote = local ? read_tip_id(trial, PLACE_SERVER, trial->facts->tmp, error) : NULL;
    return remote && (text_is(local, remote) || fail(error, "the workspace's branch is not at the server's commit"));
}

static bool expect_merge(Trial *trial, Edits edits, GError **error)
{
    return expect_files(trial, PLACE_WORKSPACE, edits, error) && expect_commit(trial, PLACE_WORKSPACE, edits, 2, error);
}

static bool check_pulled_merge(Trial *trial, GError **error)
{
    return expect_merge(trial, edits_of_both(trial), error);
}

static bool check_merged(Trial *trial, GError **error)
{
    Edits edits = { { [SET_SIDE] = PREPARED_MARK, [SET_BASE] = PREPARED_MARK, [SET_CONFLICT] = PREPARED_MARK } };
    return expect_merge(trial, edits, error);
}

static bool check_on_main(Trial *trial, GError **error)
{
    return expect_files(trial, PLACE_WORKSPACE, (Edits){ 0 }, error);
}

static bool check_on_side(Trial *trial, GError **error)
{
    return expect_files(trial, PLACE_WORKSPACE, (Edits){ { [SET_SIDE] = PREPARED_MARK } }, error);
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
        g_autofree char *text = file_read(path, MAX_CONFLICT_BYTES, NULL, NULL);
        /* Both sides changed the first line. */
        if (!text || !g_str_has_prefix(text, "<<<<<<<"))
            return fail(error, "the file '%s' does not start with a conflict marker", file->path);
    }
    return true;
}

/* With any other parser, only the number of items can be checked. */
static bool has_ids(const Trial *trial)
{
    return text_is(trial->parser, "commit-ids");
}

static bool expect_commits(Trial *trial, GHashTable *commits, GError **error)
{
    g_autoptr(GPtrArray) items = read_items(trial, error);
    g_autoptr(GPtrArray) expected = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, commits);
    for (void *id; g_hash_table_iter_next(&iterator, &id, NULL);)
        g_ptr_array_add(expected, id);
    return items && expect_length(items, expected->len, error) &&
           (!has_ids(trial) || expect_same(items, expected, error));
}

static bool check_all_commits(Trial *trial, GError **error)
{
    return expect_commits(trial, trial->facts->history.parents, error);
}

/* Tools order branches of a history differently, but each lists a commit only after a child of it. */
static bool check_twenty_commits(Trial *trial, GError **error)
{
    GHashTable *parents = trial->facts->history.parents;
    g_autoptr(GPtrArray) items = read_items(trial, error);
    if (!items || !expect_length(items, MIN(g_hash_table_size(parents), RECENT_COMMITS), error))
        return false;
    g_autoptr(GString) reached = g_string_new(git_oid_tostr_s(&trial->facts->tip));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; has_ids(trial) && i < items->len; i++) {
        char *id = items->pdata[i];
        if (!g_hash_table_contains(parents, id) || !strstr(reached->str, id) || !g_hash_table_add(seen, id))
            return fail(error, "'%.200s' is not the next of the latest commits", id);
        g_string_append_printf(reached, " %s", (const char *)g_hash_table_lookup(parents, id));
    }
    return true;
}

static bool check_hot_commits(Trial *trial, GError **error)
{
    return expect_commits(trial, trial->facts->history.hot_commits, error);
}

/* For a tool that does not simplify history as git does. */
static bool check_hot_commits_if_plain(Trial *trial, GError **error)
{
    if (trial->facts->history.hot_is_plain)
        return check_hot_commits(trial, error);
    return check_hot_commits(trial, NULL) ||
           fail_unreadable(error, "the log differs from git's, as it may after merges, removals or changes of mode");
}

static bool check_hot_lines(Trial *trial, GError **error)
{
    size_t size;
    const char *text = g_bytes_get_data(trial->facts->hot->text, &size);
    g_autoptr(GPtrArray) lines = parse_output(NULL, text, size, NULL);
    g_autoptr(GPtrArray) items = read_items(trial, error);
    if (!items || !expect_length(items, lines->len, error))
        return false;
    for (guint i = 0; i < lines->len; i++) {
        if (text_is(items->pdata[i], lines->pdata[i]))
            return fail(error, "line %u of the output has nothing before that line of '%s'", i + 1,
                        trial->facts->hot->path);
        if (!g_str_has_suffix(items->pdata[i], lines->pdata[i]))
            return fail(error, "line %u of the output does not end with that line of '%s'", i + 1,
                        trial->facts->hot->path);
    }
    return true;
}

static bool check_hot_copy(Trial *trial, GError **error)
{
    trial->readers |= READ_WORKTREE;
    TrackedFile copy = { .path = (char *)place_names[PLACE_SCRATCH] };
    return worktree_check_file(trial->site->values[PLACE_ARM], &copy, trial->facts->hot->text, error);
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
    const Facts *facts = trial->facts;
    g_autofree char *tip = read_tip_id(trial, PLACE_WORKSPACE, facts->tmp, error);
    if (!tip)
        return false;
    /* An import has ids of its own. */
    g_autofree char *main = trial->site->tool->import ? read_tip_id(trial, PLACE_SERVER, facts->main, error)
                                                      : g_strdup(git_oid_tostr_s(&facts->tip));
    return main && (text_is(tip, main) || fail(error, "the new branch is not at the commit of '%s'", facts->main));
}

static GPtrArray *list_branches(const Facts *facts)
{
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_extend(names, facts->branches, NULL, NULL);
    g_ptr_array_add(names, facts->side);
    g_ptr_array_add(names, facts->base);
    g_ptr_array_add(names, facts->rival);
    return names;
}

static bool check_all_branches(Trial *trial, GError **error)
{
    g_autoptr(GPtrArray) names = list_branches(trial->facts);
    g_autoptr(GPtrArray) items = read_items(trial, error);
    return items && expect_same(items, names, error);
}

/* For a tool in which a branch of its own naming stands for the main one, which it may list too. */
static bool check_branch_count(Trial *trial, GError **error)
{
    g_autoptr(GPtrArray) names = list_branches(trial->facts);
    g_autoptr(GPtrArray) items = read_items(trial, error);
    return items && expect_length(items, names->len + names_contain(items, "main"), error);
}

static bool check_store_intact(Trial *trial, GError **error)
{
    g_autofree char *path = site_store_path(trial->site, PLACE_SCRATCH);
    Digest refs;
    return expect_committed_file(trial, PLACE_SCRATCH, trial->facts->main, trial->facts->hot, error) &&
           git_store_digest_refs(path, &refs, error) &&
           (digest_equal(&refs, &trial->site->refs[PLACE_WORKSPACE]) ||
            fail(error, "HEAD, branches or tags have changed"));
}

static bool check_store_packed(Trial *trial, GError **error)
{
    const Facts *facts = trial->facts;
    if (!check_store_intact(trial, error))
        return false;
    g_autofree char *path = site_store_path(trial->site, PLACE_SCRATCH);
    g_autoptr(git_repository) store = git_store_open(path, error);
    return store && git_store_check_packed(store, facts->side, error) &&
           git_store_check_packed(store, facts->base, error) && git_store_check_packed(store, facts->rival, error);
}

#define FUNCTION_OF(name, function) function,
static bool (*const oracles[])(Trial *trial, GError **error) = { VCS_ORACLES(FUNCTION_OF) };

void oracle_judge(Site *site, const char *oracle, const char *parser, Sample *sample)
{
    if (!oracle) {
        sample->oracle_note = g_strdup("operation_has_no_oracle");
        return;
    }
    g_auto(Trial) trial = { site, site->ground->facts, parser, site->values[VALUE_RUN] };
    g_autoptr(GError) error = NULL;
    if (oracles[choice_index(oracle_names, oracle)](&trial, &error)) {
        sample->oracle = ORACLE_PASSED;
    } else {
        sample->oracle = error->domain == READER_UNAVAILABLE ? ORACLE_NONE : ORACLE_FAILED;
        sample->oracle_note = g_utf8_make_valid(error->message, -1);
    }
    sample->oracle_reader = reader_names[trial.readers];
}
