#include "stages/vcs/timing/sets.h"

#include "engine/base/text.h"
#include "stages/vcs/fixture.h"
#include "stages/vcs/tier.h"

enum {
    MAX_NEW_FILES = 5000000,
    MAX_IGNORED_BYTES = 64 * 1024 * 1024,
};

size_t blob_size(git_repository *repository, const TrackedFile *file)
{
    g_autoptr(git_odb) odb = NULL;
    size_t size = 0;
    git_object_t type;
    return git_repository_odb(&odb, repository) == 0 && git_odb_read_header(&size, &type, odb, &file->id) == 0 ? size
                                                                                                               : 0;
}

static const char *name_of(const TrackedFile *file)
{
    const char *slash = strrchr(file->path, '/');
    return slash ? slash + 1 : file->path;
}

static bool steers_a_tool(const TrackedFile *file)
{
    const char *name = name_of(file);
    return g_str_has_prefix(name, ".git") || g_str_has_prefix(name, ".hg") || g_str_has_prefix(name, ".oak");
}

/* Of the tools, only git quotes the paths that it prints. */
static bool is_ambiguous_in_output(const TrackedFile *file)
{
    return strpbrk(file->path, "\r\n") || *file->path == ' ' || *file->path == '"';
}

bool load_text(git_repository *repository, TrackedFile *file)
{
    if (file->mode == GIT_FILEMODE_LINK || steers_a_tool(file) || is_ambiguous_in_output(file))
        return false;
    g_autoptr(git_blob) blob = NULL;
    size_t size = blob_size(repository, file);
    if (size == 0 || size > MAX_TEXT_BYTES || git_blob_lookup(&blob, repository, &file->id) < 0 ||
        memchr(git_blob_rawcontent(blob), '\0', size))
        return false;
    if (!file->text)
        file->text = g_bytes_new(git_blob_rawcontent(blob), size);
    return true;
}

char *read_tracked_text(const Facts *facts, git_repository *repository, const char *path)
{
    for (guint i = 0; i < facts->files->len; i++) {
        const TrackedFile *file = facts->files->pdata[i];
        g_autoptr(git_blob) blob = NULL;
        if (text_is(file->path, path) && git_blob_lookup(&blob, repository, &file->id) == 0)
            return g_strndup(git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob));
    }
    return NULL;
}

static int64_t dirty_count(const Json *fixture, const char *name)
{
    return CLAMP(json_int(json_get(fixture, "dirty"), name), 0, MAX_NEW_FILES);
}

static void read_set_sizes(const Json *fixture, int64_t *sizes)
{
    sizes[SET_MODIFIED] = MAX(1, dirty_count(fixture, "modified"));
    sizes[SET_SIDE] = sizes[SET_BASE] = MAX(1, json_int(fixture, "side_files"));
    sizes[SET_CONFLICT] = MAX(1, json_int(fixture, "conflict_files"));
    sizes[SET_DELETED] = dirty_count(fixture, "deleted");
    sizes[SET_RENAMED] = dirty_count(fixture, "renamed");
    sizes[SET_ADDED] = dirty_count(fixture, "added");
    sizes[SET_BINARIES] = dirty_count(fixture, "binaries");
}

static bool is_binary(const TrackedFile *file)
{
    return file->mode != GIT_FILEMODE_LINK && g_str_has_suffix(file->path, FIXTURE_BINARY_ENDING);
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
            if (!is_binary(files->pdata[i]) && load_text(repository, files->pdata[i]))
                g_ptr_array_add(picked, files->pdata[i]);
        }
    }
    return picked;
}

/* In turn, so that in a small repository the sets shrink together. */
static void deal_texts(Facts *facts, git_repository *repository, const int64_t *sizes)
{
    int64_t wanted = 0;
    for (int set = 0; set < SET_ADDED; set++)
        wanted += MIN(sizes[set], facts->files->len);
    g_autoptr(GPtrArray) texts = pick_texts(facts, repository, (size_t)wanted);
    for (guint next = 0, set = 0; next < texts->len; set = (set + 1) % SET_ADDED)
        if (facts->sets[set]->len < sizes[set])
            g_ptr_array_add(facts->sets[set], texts->pdata[next++]);
}

static void add_to_set(Facts *facts, PathSet set, TrackedFile file)
{
    TrackedFile *kept = g_memdup2(&file, sizeof file);
    g_ptr_array_add(facts->new_files, kept);
    g_ptr_array_add(facts->sets[set], kept);
}

/* At the top, under the first ending that the repository does not ignore. False if it ignores them all. */
static bool add_new_file(Facts *facts, git_repository *repository, PathSet set)
{
    static const char *const endings[] = { ".txt", "", ".md", ".c", ".py", ".js", ".go", ".rs", ".java", ".sh" };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *path =
            g_strdup_printf("%s%s-%u%s", facts->prefix, set_names[set], facts->sets[set]->len, endings[i]);
        int ignored = false;
        if (facts->ignore_rules && (git_ignore_path_is_ignored(&ignored, repository, path) < 0 || ignored))
            continue;
        add_to_set(facts, set, (TrackedFile){ g_steal_pointer(&path), .mode = GIT_FILEMODE_BLOB });
        return true;
    }
    return false;
}

static char *path_beside(const TrackedFile *file, const char *prefix, const char *name, const char *ending)
{
    return g_strdup_printf("%.*s%s%s%s", (int)(name_of(file) - file->path), file->path, prefix, name, ending);
}

static void name_renamed(Facts *facts)
{
    for (guint i = 0; i < facts->sets[SET_RENAMED]->len; i++) {
        const TrackedFile *old = facts->sets[SET_RENAMED]->pdata[i];
        add_to_set(facts, SET_NEW_NAMES,
                   (TrackedFile){ path_beside(old, facts->prefix, name_of(old), ""), old->id, old->mode,
                                  g_bytes_ref(old->text) });
    }
}

static void list_ignored(Facts *facts, const Json *ignored)
{
    int64_t each = json_int(ignored, "files_per_folder"), scattered = json_int(ignored, "scattered_files");
    json_each (folder, json_get(ignored, "folders"))
        for (int64_t i = 0; i < each; i++)
            g_ptr_array_add(facts->ignored, g_strdup_printf("%s/%d/%d", folder->valuestring, (int)(i / 100), (int)i));
    const Json *endings = json_get(ignored, "endings"), *ending = json_first(endings);
    for (int64_t i = 0; ending && i < scattered; i++, ending = ending->next ? ending->next : json_first(endings))
        g_ptr_array_add(facts->ignored,
                        path_beside(facts->files->pdata[i * facts->files->len / scattered], facts->prefix,
                                    format_short("%d", (int)i).text, ending->valuestring));
    facts->ignored_bytes = json_int(ignored, "file_bytes");
}

static bool check_ignored(const Json *ignored, GError **error)
{
    static const char *const lists[] = { "folders", "endings" };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        json_each (name, json_get(ignored, lists[i]))
            if (strchr(name->valuestring, '/') || text_is(name->valuestring, ".."))
                return fail(error, FIXTURE_FILE ": ignored.%s: '%s' is no name", lists[i], name->valuestring);
    double files = (double)json_int(ignored, "files_per_folder") * json_length(json_get(ignored, "folders")) +
                   (double)json_int(ignored, "scattered_files");
    return (files <= MAX_NEW_FILES && (uint64_t)json_int(ignored, "file_bytes") <= MAX_IGNORED_BYTES) ||
           fail(error, FIXTURE_FILE ": ignored: the limit is %s files of %s", format_count(MAX_NEW_FILES).text,
                format_bytes(MAX_IGNORED_BYTES).text);
}

bool sets_fill(Facts *facts, git_repository *repository, const Json *fixture, GError **error)
{
    if (!check_ignored(json_get(fixture, "ignored"), error))
        return false;
    if (facts->ignore_rules && git_ignore_add_rule(repository, facts->ignore_rules) < 0)
        return fail_libgit2(error, "reading .gitignore");
    int64_t sizes[SET_COUNT] = { 0 };
    g_autoptr(Json) defaults = tier_defaults();
    read_set_sizes(fixture ? fixture : defaults, sizes);
    deal_texts(facts, repository, sizes);
    for (int set = SET_MODIFIED; set <= SET_CONFLICT; set++)
        if (facts->sets[set]->len == 0 && !add_new_file(facts, repository, set))
            return fail(error, "'%s' has fewer than four text files, and ignores new ones", facts->main);
    while (facts->sets[SET_ADDED]->len < sizes[SET_ADDED] && add_new_file(facts, repository, SET_ADDED))
        continue;
    for (guint i = 0; i < facts->files->len && facts->sets[SET_BINARIES]->len < sizes[SET_BINARIES]; i++)
        if (is_binary(facts->files->pdata[i]) && facts->files->pdata[i] != facts->hot)
            g_ptr_array_add(facts->sets[SET_BINARIES], facts->files->pdata[i]);
    facts->random_binaries = json_bool(fixture, "random_binaries");
    name_renamed(facts);
    list_ignored(facts, json_get(fixture, "ignored"));
    return true;
}
