#include "engine/run/programs.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/plan/words.h"

#include <stdlib.h>

typedef enum {
    AS_WORD = 'w',     /* counts if it is a regular file */
    AS_VALUE = 'v',    /* what a variable holds counts only if it could be run */
    AS_DECLARED = 'd', /* a file or a folder */
} Mention;

typedef struct {
    char *path; /* NULL if there is none */
    Digest digest;
    Digest fingerprint;
    guint generation;
} Program;

/* What was found with one value of PATH. */
typedef struct {
    GHashTable *known; /* Program by mention and name */
    GStrv folders;
    Digest fingerprint; /* of the folders, which changes when a name comes or goes */
    guint generation;   /* in which that was taken */
    guint changed_in;   /* the last generation in which it was new */
    bool settled;       /* any later change is sure to show in it */
} SearchPath;

struct Programs {
    Store *store;
    const char *project;
    const char *const *excluded;
    GHashTable *by_search_path; /* SearchPath */
    guint generation;
    guint revision;
};

static void program_free(void *data)
{
    Program *program = data;
    g_free(program->path);
    g_free(program);
}

static void search_path_free(void *data)
{
    SearchPath *search_path = data;
    g_hash_table_unref(search_path->known);
    g_strfreev(search_path->folders);
    g_free(search_path);
}

Programs *programs_new(Store *store, const char *project, const char *const *excluded)
{
    Programs *programs = g_new(Programs, 1);
    GHashTable *tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, search_path_free);
    *programs = (Programs){ store, project, excluded, tables, .generation = 1 };
    return programs;
}

void programs_free(Programs *programs)
{
    g_hash_table_unref(programs->by_search_path);
    g_free(programs);
}

void programs_expire(Programs *programs)
{
    programs->generation++;
}

guint programs_generation(const Programs *programs)
{
    return programs->generation;
}

guint programs_revision(const Programs *programs)
{
    return programs->revision;
}

const char *programs_search_path(const Task *task)
{
    const char *path = json_text(task->recipe->env, "PATH");
    if (!path)
        path = g_getenv("PATH");
    return path ? path : "/usr/local/bin:/usr/bin:/bin";
}

static bool is_ordinary_file(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *written = g_canonicalize_filename(path, "/");
    static const char *const volatile_folders[] = { "/dev", "/proc", "/sys" };
    for (size_t i = 0; real && i < G_N_ELEMENTS(volatile_folders); i++)
        if (path_is_within(real, volatile_folders[i]) || path_is_within(written, volatile_folders[i]))
            return false;
    return real && g_file_test(real, G_FILE_TEST_IS_REGULAR);
}

static char *locate(const Programs *programs, const char *name, Mention mention, const char *search_path)
{
    if (!strchr(name, '/'))
        return path_find_program(name, search_path);
    g_autofree char *path = *name == '/' ? g_strdup(name) : g_canonicalize_filename(name, programs->project);
    bool counts = is_ordinary_file(path) ? mention != AS_VALUE || access(path, X_OK) == 0
                                         : mention == AS_DECLARED && g_file_test(path, G_FILE_TEST_IS_DIR);
    return counts ? g_steal_pointer(&path) : NULL;
}

static bool look_at(Programs *programs, Program *program, Mention mention, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(program->path, programs->excluded, mention == AS_DECLARED ? error : NULL);
    if (!tree) {
        g_clear_pointer(&program->path, g_free);
        return mention != AS_DECLARED;
    }
    Digest fingerprint = tree_fingerprint(tree);
    if (digest_equal(&fingerprint, &program->fingerprint))
        return true;
    /* A file that may be run but not read is known by what stat() says of it. */
    if (mention != AS_DECLARED && access(program->path, R_OK) < 0)
        program->digest = fingerprint;
    else if (!store_hash(programs->store, tree, &program->digest, error))
        return false;
    program->fingerprint = fingerprint;
    return true;
}

typedef struct {
    Programs *programs;
    const char *search_path;
    const SearchPath *memory;
    Json *found;
} Search;

static bool refresh(const Search *search, Program *program, const char *name, Mention mention, GError **error)
{
    Programs *programs = search->programs;
    Digest before = program->path ? program->digest : (Digest){ 0 };
    /* Most words are no program, and searching PATH for them again after every step would cost more than it. */
    if (program->generation < search->memory->changed_in || strchr(name, '/')) {
        g_free(program->path);
        program->path = locate(programs, name, mention, search->search_path);
    }
    bool seen = !program->path || look_at(programs, program, mention, error);
    if (program->generation && !digest_equal(&before, program->path ? &program->digest : &(Digest){ 0 }))
        programs->revision++;
    if (seen)
        program->generation = programs->generation;
    return seen;
}

static bool add_program(Search *search, const char *name, Mention mention, GError **error)
{
    g_autofree char *key = g_strconcat((char[]){ (char)mention, '\0' }, name, NULL);
    Program *program = g_hash_table_lookup(search->memory->known, key);
    if (!program) {
        program = g_new0(Program, 1);
        g_hash_table_insert(search->memory->known, g_steal_pointer(&key), program);
    }
    if (program->generation != search->programs->generation && !refresh(search, program, name, mention, error))
        return false;
    if (!program->path || json_has(search->found, name))
        return true;
    Json *entry = json_add_object(search->found, name);
    json_add_text(entry, "path", program->path);
    json_add_digest(entry, "sha256", &program->digest);
    json_add_digest(entry, "fingerprint", &program->fingerprint);
    json_add_bool(entry, "declared", mention == AS_DECLARED);
    return true;
}

static bool add_all(Search *search, GHashTable *names, Mention mention, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *name, *required; g_hash_table_iter_next(&iterator, &name, &required);) {
        if (!add_program(search, name, mention, error))
            return false;
        if (mention == AS_DECLARED && required && !json_has(search->found, name))
            return fail(error, "the tool '%s' is not %s", (const char *)name, strchr(name, '/') ? "there" : "on PATH");
    }
    return true;
}

static bool may_name_program(const Node *value)
{
    return value->text[strspn(value->text, "0123456789")] != '\0';
}

bool programs_depend_on_axes(const Task *task)
{
    for (guint i = 0; i < task->step->axes->len; i++)
        if (may_name_program(task->values[i]))
            return true;
    return false;
}

/* `$compiler -O2` runs a program that no literal word names. */
static bool add_named_by_values(Search *search, const Task *task, GError **error)
{
    g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < task->step->axes->len; i++)
        if (may_name_program(task->values[i]))
            words_find_literals(task->values[i]->text, words);
    json_each (value, task->recipe->vars)
        words_find_literals(value->valuestring, words);
    json_each (value, task->recipe->env)
        words_find_literals(value->valuestring, words);
    return add_all(search, words, AS_VALUE, error);
}

/* A step may install a program that is new, or that hides one later on PATH. */
static void look_at_folders(SearchPath *memory, guint generation)
{
    int64_t recent_ns = clock_read_ns(CLOCK_REALTIME) - 2 * NS_PER_SECOND;
    bool settled = true;
    g_autoptr(Hasher) hasher = hasher_new();
    for (char **folder = memory->folders; *folder; folder++) {
        struct stat status = { 0 };
        stat(*folder, &status);
        int64_t stamp[] = { (int64_t)status.st_ino, timespec_ns(status.st_ctim) };
        hasher_add(hasher, stamp, sizeof stamp);
        settled &= timespec_ns(status.st_ctim) < recent_ns;
    }
    Digest fingerprint = hasher_finish(hasher);
    if (!memory->settled || !digest_equal(&fingerprint, &memory->fingerprint))
        memory->changed_in = generation;
    memory->fingerprint = fingerprint;
    memory->generation = generation;
    memory->settled = settled;
}

static const SearchPath *recall(Programs *programs, const char *search_path)
{
    SearchPath *memory = g_hash_table_lookup(programs->by_search_path, search_path);
    if (!memory) {
        memory = g_new0(SearchPath, 1);
        memory->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, program_free);
        memory->folders = g_strsplit(search_path, ":", -1);
        g_hash_table_insert(programs->by_search_path, g_strdup(search_path), memory);
    }
    if (memory->generation != programs->generation)
        look_at_folders(memory, programs->generation);
    return memory;
}

Json *programs_of_task(Programs *programs, const Task *task, GError **error)
{
    const char *search_path = programs_search_path(task);
    g_autoptr(Json) found = cJSON_CreateObject();
    Search search = { programs, search_path, recall(programs, search_path), found };
    bool complete = add_all(&search, task->recipe->programs, AS_DECLARED, error) &&
                    add_all(&search, task->recipe->words, AS_WORD, error) &&
                    (!task_has_command(task) || add_named_by_values(&search, task, error));
    return complete ? g_steal_pointer(&found) : NULL;
}
