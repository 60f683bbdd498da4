#include "engine/store/garbage.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"

#include <errno.h>
#include <string.h>

typedef struct {
    Store *store;
    const Collection *collection;
    GHashTable *needed;
    GHashTable *freed;
    Tally *freed_tally;
    Tally *kept_tally;
} Sweep;

bool garbage_find_digests(const char *path, GHashTable *needed, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (!file)
        return false;
    const char *bytes = g_mapped_file_get_contents(file);
    DigestHex hex = { 0 };
    for (size_t i = 0, run = 0, size = g_mapped_file_get_length(file); i < size; i++) {
        run = g_ascii_isxdigit(bytes[i]) ? run + 1 : 0;
        Digest digest;
        if (run == DIGEST_HEX_LENGTH && digest_parse(memcpy(hex.text, bytes + i + 1 - run, run), &digest))
            g_hash_table_add(needed, g_memdup2(&digest, sizeof digest));
    }
    return true;
}

/* Removing it can wait until runs may go on. */
static bool throw_away(const Sweep *sweep, const char *path, GError **error)
{
    if (sweep->collection->dry_run)
        return true;
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *bin = sweep->store->scratch.path ? g_build_filename(sweep->store->scratch.path, name, NULL) : NULL;
    /* A full disk may have no room for another name. */
    return (bin && rename(path, bin) == 0) || path_remove(path, error);
}

static bool read_attempts(const Sweep *sweep, const char *parent, GError **error)
{
    g_autoptr(GPtrArray) abandoned = owned_folders_list(parent, OWNED_PREFIX, true),
                         all = owned_folders_list(parent, OWNED_PREFIX, false);
    for (guint i = 0; i < all->len; i++) {
        g_autofree char *holds = g_build_filename(all->pdata[i], ATTEMPT_HOLDS_FILE, NULL);
        struct stat status = { 0 };
        stat(holds, &status);
        bool kept = !g_ptr_array_find_with_equal_func(abandoned, all->pdata[i], g_str_equal, NULL) ||
                    sweep->collection->keeps_attempt(timespec_ns(status.st_mtim), sweep->collection->data);
        g_autoptr(GError) cause = NULL;
        if (!kept && !throw_away(sweep, all->pdata[i], error))
            return false;
        /* Holds go only after the campaign was written, and the campaigns are read next. */
        if (kept && !garbage_find_digests(holds, sweep->needed, &cause) && cause->code != G_FILE_ERROR_NOENT)
            return fail(error, "%s", cause->message);
    }
    return true;
}

static bool judge_object(const Sweep *sweep, const char *path, GError **error)
{
    Digest digest;
    g_autofree char *hex = g_strndup(strrchr(path, '/') + 1, DIGEST_HEX_LENGTH);
    if (!digest_parse(hex, &digest))
        return true;
    bool needed = g_hash_table_contains(sweep->needed, &digest);
    g_autoptr(Tree) tree = tree_scan(path, NULL, NULL);
    Tally *tally = needed ? sweep->kept_tally : sweep->freed_tally;
    tally->objects++;
    tally->bytes += tree ? tree->size_bytes : 0;
    if (!needed)
        g_hash_table_add(sweep->freed, g_memdup2(&digest, sizeof digest));
    return needed || throw_away(sweep, path, error);
}

typedef bool (*Visit)(const Sweep *sweep, const char *path, GError **error);

static bool visit_folder(const Sweep *sweep, const char *folder, Visit visit, GError **error)
{
    g_autoptr(GPtrArray) names = folder_names(folder);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (!visit(sweep, path, error))
            return false;
    }
    return true;
}

static bool judge_shelf(const Sweep *sweep, const char *shelf, GError **error)
{
    return visit_folder(sweep, shelf, judge_object, error);
}

bool garbage_collect(Store *store, const Collection *collection, Tally *out_freed, Tally *out_kept, GError **error)
{
    g_autoptr(GHashTable) needed = digest_table_new(NULL), freed = digest_table_new(NULL);
    Sweep sweep = { store, collection, needed, freed, out_freed, out_kept };
    g_autofree char *attempts = g_build_filename(store->path, ATTEMPTS_FOLDER, NULL);
    g_autofree char *objects = g_build_filename(store->path, OBJECTS_FOLDER, NULL);
    if (!collection->find_needed(needed, collection->data, error))
        return false;
    g_auto(Fd) lock = holds_exclude(store->path, error);
    if (lock < 0 || !visit_folder(&sweep, attempts, read_attempts, error) ||
        !collection->find_needed(needed, collection->data, error) || !visit_folder(&sweep, objects, judge_shelf, error))
        return false;
    /* The index is left to find out for itself if it cannot be written, since a full disk is what gc is for. */
    if (!collection->dry_run && out_freed->objects > 0)
        index_forget(store->index, freed, NULL);
    return true;
}
