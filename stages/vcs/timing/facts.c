#include "stages/vcs/timing/facts.h"

#include "engine/base/text.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/timing/history.h"

enum {
    MAX_TEXT_BYTES = 1024 * 1024,
    DEFAULT_SIDE_FILES = 10,
    DEFAULT_CONFLICT_FILES = 3,
    MAX_ADDED_FILES = 1000000,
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
    g_free(facts->main);
    g_free(facts);
}

static int add_branch(const char *name, void *branches)
{
    if (g_str_has_prefix(name, "refs/heads/"))
        g_ptr_array_add(branches, g_strdup(name + strlen("refs/heads/")));
    return 0;
}

static bool read_branches(Facts *facts, git_repository *repository, GError **error)
{
    g_autoptr(git_reference) head = NULL;
    if (git_repository_head(&head, repository) < 0 ||
        git_reference_foreach_name(repository, add_branch, facts->branches) < 0)
        return fail_libgit2(error, "reading the branches");
    if (!git_reference_is_branch(head))
        return fail(error, "HEAD names no branch");
    facts->main = g_strdup(git_reference_shorthand(head));
    facts->tip = *git_reference_target(head);
    static const char *const reserved[] = { SIDE_BRANCH, BASE_BRANCH, RIVAL_BRANCH, TMP_BRANCH };
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        if (names_contain(facts->branches, reserved[i]))
            return fail(error, "it has a branch '%s', a name that the operations need", reserved[i]);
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
           fail_libgit2(error, "listing the files of '%s'", facts->main);
}

/* Loads the file if it is text that can be edited without changing how the tools behave. */
static bool load_text(git_repository *repository, TrackedFile *file)
{
    const char *slash = strrchr(file->path, '/');
    g_autoptr(git_odb) odb = NULL;
    g_autoptr(git_blob) blob = NULL;
    size_t size = 0;
    git_object_t type;
    if (file->mode == GIT_FILEMODE_LINK || g_str_has_prefix(slash ? slash + 1 : file->path, ".git") ||
        git_repository_odb(&odb, repository) < 0 || git_odb_read_header(&size, &type, odb, &file->id) < 0 ||
        size == 0 || size > MAX_TEXT_BYTES || git_blob_lookup(&blob, repository, &file->id) < 0 ||
        memchr(git_blob_rawcontent(blob), '\0', size))
        return false;
    if (!file->text)
        file->text = g_bytes_new(git_blob_rawcontent(blob), size);
    return true;
}

static int64_t dirty_count(const Json *fixture, const char *name)
{
    return fixture ? json_int(json_get(fixture, "dirty"), name)
                   : g_ascii_strtoll(field_find(dirty_fields, name)->fallback, NULL, 10);
}

static void read_set_sizes(const Json *fixture, int64_t *sizes)
{
    sizes[SET_MODIFIED] = MAX(1, dirty_count(fixture, "modified"));
    sizes[SET_SIDE] = sizes[SET_BASE] = MAX(1, fixture ? json_int(fixture, "side_files") : DEFAULT_SIDE_FILES);
    sizes[SET_CONFLICT] = MAX(1, fixture ? json_int(fixture, "conflict_files") : DEFAULT_CONFLICT_FILES);
    sizes[SET_DELETED] = MAX(0, dirty_count(fixture, "deleted"));
    sizes[SET_ADDED] = CLAMP(dirty_count(fixture, "added"), 0, MAX_ADDED_FILES);
}

/* Up to `count` text files, evenly spaced. Where some stretches hold none, a second pass makes up for them. */
static GPtrArray *pick_texts(const Facts *facts, git_repository *repository, size_t count)
{
    GPtrArray *picked = g_ptr_array_new(), *files = facts->files;
    g_autofree bool *seen = g_new0(bool, files->len);
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < files->len && picked->len < count; i++) {
            if (seen[i] || (pass == 0 && i * count < (size_t)picked->len * files->len))
                continue;
            seen[i] = true;
            if (load_text(repository, files->pdata[i]))
                g_ptr_array_add(picked, files->pdata[i]);
        }
    }
    return picked;
}

static void add_new_file(Facts *facts, PathSet set)
{
    TrackedFile file = { g_strdup_printf("bench-%s-%u.txt", set_names[set], facts->sets[set]->len),
                         .mode = GIT_FILEMODE_BLOB };
    TrackedFile *kept = g_memdup2(&file, sizeof file);
    g_ptr_array_add(facts->new_files, kept);
    g_ptr_array_add(facts->sets[set], kept);
}

/* Deals the files out in turn, so that in a small repository the sets shrink together. */
static void fill_sets(Facts *facts, git_repository *repository, const Json *fixture)
{
    int64_t sizes[SET_COUNT], wanted = 0;
    read_set_sizes(fixture, sizes);
    for (int set = 0; set < SET_ADDED; set++)
        wanted += MIN(sizes[set], facts->files->len);
    g_autoptr(GPtrArray) texts = pick_texts(facts, repository, (size_t)wanted);
    for (guint next = 0, set = 0; next < texts->len; set = (set + 1) % SET_ADDED)
        if (facts->sets[set]->len < sizes[set])
            g_ptr_array_add(facts->sets[set], texts->pdata[next++]);
    for (int set = SET_SIDE; set <= SET_CONFLICT; set++)
        if (facts->sets[set]->len == 0)
            add_new_file(facts, set);
    while (facts->sets[SET_ADDED]->len < sizes[SET_ADDED])
        add_new_file(facts, SET_ADDED);
}

static bool read_history(Facts *facts, git_repository *repository, GError **error)
{
    if (!history_count_touches(repository, &facts->tip, facts->files, &facts->commits, error))
        return false;
    for (guint i = 0; i < facts->files->len; i++) {
        TrackedFile *file = facts->files->pdata[i];
        if ((!facts->hot || file->touches > facts->hot->touches) && load_text(repository, file))
            facts->hot = file;
    }
    if (!facts->hot)
        return fail(error, "'%s' has no text file of at most %s", facts->main, format_bytes(MAX_TEXT_BYTES).text);
    return history_count_log(repository, &facts->tip, facts->hot->path, &facts->hot_commits, error);
}

Facts *facts_read(const char *repository_path, const Json *fixture, GError **error)
{
    g_autoptr(Facts) facts = g_new0(Facts, 1);
    facts->branches = g_ptr_array_new_with_free_func(g_free);
    facts->files = g_ptr_array_new_with_free_func(tracked_file_free);
    facts->new_files = g_ptr_array_new_with_free_func(tracked_file_free);
    for (int set = 0; set < SET_COUNT; set++)
        facts->sets[set] = g_ptr_array_new();
    g_autoptr(git_repository) repository = repository_open(repository_path, error);
    if (!repository || !read_branches(facts, repository, error) || !read_files(facts, repository, error) ||
        !read_history(facts, repository, error))
        return NULL;
    fill_sets(facts, repository, fixture);
    return g_steal_pointer(&facts);
}

Edits edits_dirty(const char *mark)
{
    return (Edits){ { [SET_MODIFIED] = mark, [SET_DELETED] = mark, [SET_ADDED] = mark } };
}

GBytes *edited_text(const TrackedFile *file, PathSet set, const char *mark)
{
    if (!mark)
        return file->text ? g_bytes_ref(file->text) : NULL;
    if (set == SET_DELETED)
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: %s\n", mark, file->path);
    size_t size = 0;
    const char *old = file->text ? g_bytes_get_data(file->text, &size) : "";
    const char *line_end = memchr(old, '\n', size);
    if (line_end)
        g_string_append_len(text, line_end + 1, old + size - line_end - 1);
    return g_string_free_to_bytes(text);
}
