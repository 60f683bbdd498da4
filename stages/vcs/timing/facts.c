#include "stages/vcs/timing/facts.h"

#include "engine/base/text.h"
#include "stages/vcs/libgit2/listing.h"
#include "stages/vcs/libgit2/local.h"
#include "stages/vcs/timing/hg_traits.h"
#include "stages/vcs/timing/history.h"
#include "stages/vcs/timing/sets.h"

enum {
    BLOCK_BYTES = 4096,
};

static void tracked_file_free(void *data)
{
    TrackedFile *file = data;
    g_free(file->path);
    g_bytes_unref(file->text);
    g_free(file);
}

void facts_free(Facts *facts)
{
    for (int set = 0; set < SET_COUNT; set++)
        g_ptr_array_unref(facts->sets[set]);
    g_ptr_array_unref(facts->branches);
    g_ptr_array_unref(facts->files);
    g_ptr_array_unref(facts->new_files);
    g_ptr_array_unref(facts->ignored);
    g_clear_pointer(&facts->history.parents, g_hash_table_unref);
    g_clear_pointer(&facts->history.hot_commits, g_hash_table_unref);
    char *texts[] = { facts->main,  facts->prefix, facts->side,        facts->base,
                      facts->rival, facts->tmp,    facts->ignore_rules };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(facts);
}

static bool read_branches(Facts *facts, git_repository *repository, const Json *refs, GError **error)
{
    g_autoptr(git_reference) head = NULL;
    int status = git_repository_head(&head, repository);
    if (status < 0 && status != GIT_EUNBORNBRANCH)
        return fail_libgit2(error, "reading HEAD");
    if (!head || !git_reference_is_branch(head))
        return fail(error, "HEAD names no branch that has a commit");
    facts->main = g_strdup(git_reference_shorthand(head));
    facts->tip = *git_reference_target(head);
    json_each (line, refs)
        if (g_str_has_prefix(listing_name(line), BRANCHES))
            g_ptr_array_add(facts->branches, g_strdup(listing_name(line) + strlen(BRANCHES)));
    return true;
}

static int add_file(const char *folder, const git_tree_entry *entry, void *files)
{
    /* Such a path would lead the engine's own edits out of the workspace. */
    if (text_is(git_tree_entry_name(entry), "..") || strchr(git_tree_entry_name(entry), '/')) {
        git_error_set_str(GIT_ERROR_TREE, "a name is '..' or holds a slash");
        return -1;
    }
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB) {
        TrackedFile file = { g_strconcat(folder, git_tree_entry_name(entry), NULL), *git_tree_entry_id(entry),
                             git_tree_entry_filemode(entry) };
        g_ptr_array_add(files, g_memdup2(&file, sizeof file));
    }
    return 0;
}

static bool read_files(Facts *facts, git_repository *repository, GError **error)
{
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_tree) tree = NULL;
    return (git_commit_lookup(&commit, repository, &facts->tip) == 0 && git_commit_tree(&tree, commit) == 0 &&
            git_tree_walk(tree, GIT_TREEWALK_PRE, add_file, facts->files) == 0) ||
           fail_libgit2(error, "listing the files of '%s', at the commit %s", facts->main,
                        git_oid_tostr_s(&facts->tip));
}

static void note_taken(GHashTable *stems, const char *name)
{
    if (g_str_has_prefix(name, "bench") && strchr(name, '-'))
        g_hash_table_add(stems, g_strndup(name, strcspn(name, "-")));
}

/* "bench-", or else "bench2-" and so on. */
static void choose_names(Facts *facts, const Json *refs)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_each (line, refs) {
        const char *slash = strchr(listing_name(line) + strlen("refs/"), '/');
        note_taken(taken, slash ? slash + 1 : "");
    }
    for (guint i = 0; i < facts->files->len; i++)
        note_taken(taken, ((TrackedFile *)facts->files->pdata[i])->path);
    ShortText stem = format_short("bench");
    for (int number = 2; g_hash_table_contains(taken, stem.text); number++)
        stem = format_short("bench%d", number);
    facts->prefix = g_strconcat(stem.text, "-", NULL);
    facts->side = g_strconcat(facts->prefix, "side", NULL);
    facts->base = g_strconcat(facts->prefix, "base", NULL);
    facts->rival = g_strconcat(facts->prefix, "rival", NULL);
    facts->tmp = g_strconcat(facts->prefix, "tmp", NULL);
}

static void note_special_files(Facts *facts, git_repository *repository)
{
    for (guint i = 0; i < facts->files->len; i++) {
        const TrackedFile *file = facts->files->pdata[i];
        facts->has_attributes |= g_str_has_suffix(file->path, ".gitattributes");
        facts->history.traits[TRAIT_SUBMODULES] |= text_is(file->path, ".gitmodules");
    }
    facts->ignore_rules = read_tracked_text(facts, repository, ".gitignore");
}

static int64_t measure_checkout(const Facts *facts, git_repository *repository)
{
    int64_t bytes = 0;
    for (guint i = 0; i < facts->files->len; i++)
        bytes += (int64_t)(blob_size(repository, facts->files->pdata[i]) / BLOCK_BYTES + 1) * BLOCK_BYTES;
    return bytes;
}

static bool read_history(Facts *facts, git_repository *repository, GError **error)
{
    if (!history_read(&facts->history, repository, &facts->tip, facts->files, error))
        return false;
    for (guint i = 0; i < facts->files->len; i++) {
        TrackedFile *file = facts->files->pdata[i];
        if ((!facts->hot || file->touches > facts->hot->touches) && load_text(repository, file))
            facts->hot = file;
    }
    if (!facts->hot)
        return fail(error, "'%s' has no text file of at most %s", facts->main, format_bytes(MAX_TEXT_BYTES).text);
    return history_follow(&facts->history, repository, &facts->tip, facts->hot->path, error);
}

Facts *facts_read(git_repository *repository, const Json *fixture, GError **error)
{
    g_autoptr(Facts) facts = g_new0(Facts, 1);
    facts->branches = g_ptr_array_new_with_free_func(g_free);
    facts->files = g_ptr_array_new_with_free_func(tracked_file_free);
    facts->new_files = g_ptr_array_new_with_free_func(tracked_file_free);
    facts->ignored = g_ptr_array_new_with_free_func(g_free);
    for (int set = 0; set < SET_COUNT; set++)
        facts->sets[set] = g_ptr_array_new();
    g_autoptr(Json) refs = listing_read(repository, (const char *[]){ "refs/", NULL }, error);
    if (!refs || !read_branches(facts, repository, refs, error))
        return NULL;
    if (!read_files(facts, repository, error) || !read_history(facts, repository, error)) {
        local_blame_partial_clone(repository, error);
        return NULL;
    }
    choose_names(facts, refs);
    note_special_files(facts, repository);
    facts->checkout_bytes =
        json_has(fixture, "checkout_bytes") ? json_int(fixture, "checkout_bytes") : measure_checkout(facts, repository);
    if (!sets_fill(facts, repository, fixture, error))
        return NULL;
    hg_traits_note(facts, repository);
    return g_steal_pointer(&facts);
}

Edits edits_dirty(const char *mark)
{
    return (Edits){ { [SET_MODIFIED] = mark,
                      [SET_DELETED] = mark,
                      [SET_RENAMED] = mark,
                      [SET_ADDED] = mark,
                      [SET_NEW_NAMES] = mark,
                      [SET_BINARIES] = mark } };
}

static GBytes *noise(const TrackedFile *file, const char *mark)
{
    g_autoptr(GRand) random = g_rand_new_with_seed_array((guint32[]){ g_str_hash(mark), g_str_hash(file->path) }, 2);
    size_t size = g_bytes_get_size(file->text), count = size / sizeof(guint32) + 1;
    guint32 *words = g_new(guint32, count);
    for (size_t i = 0; i < count; i++)
        words[i] = g_rand_int(random);
    return g_bytes_new_take(words, size);
}

GBytes *edited_text(const TrackedFile *file, PathSet set, const char *mark)
{
    if (set == SET_NEW_NAMES)
        return mark ? g_bytes_ref(file->text) : NULL;
    if (!mark)
        return file->text ? g_bytes_ref(file->text) : NULL;
    if (set == SET_DELETED || set == SET_RENAMED)
        return NULL;
    if (set == SET_BINARIES)
        return noise(file, mark);
    GString *text = g_string_new(NULL);
    g_string_printf(text, EDITED_LINE "\n", mark, file->path);
    size_t size = 0;
    const char *old = file->text ? g_bytes_get_data(file->text, &size) : "";
    const char *line_end = memchr(old, '\n', size);
    if (line_end)
        g_string_append_len(text, line_end + 1, old + size - line_end - 1);
    return g_string_free_to_bytes(text);
}
