#include "stages/vcs/timing/git_store.h"

#include "engine/base/text.h"
#include "stages/vcs/libgit2/listing.h"
#include "stages/vcs/libgit2/local.h"
#include "stages/vcs/timing/blobs.h"

enum {
    IGNORED_SAMPLES = 50,
};

git_repository *git_store_open(const char *path, GError **error)
{
    if (path && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        fail(error, "the repository is missing");
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    git_repository *store = path ? local_open_any(path, LOCAL_EXACTLY_THERE, &cause) : NULL;
    if (!store)
        fail_unreadable(error, "%s", cause ? cause->message : "the subject has no store that libgit2 reads");
    return store;
}

git_commit *git_store_tip(git_repository *store, const char *branch, GError **error)
{
    g_autofree char *name = g_strconcat(BRANCHES, branch, NULL);
    git_oid id;
    git_commit *commit = NULL;
    if (git_reference_name_to_id(&id, store, name) < 0 || git_commit_lookup(&commit, store, &id) < 0)
        fail_libgit2(error, "reading the branch '%s'", branch);
    return commit;
}

bool git_store_check_file(const git_commit *commit, const char *path, GBytes *expected, GError **error)
{
    g_autoptr(git_object) blob = NULL;
    int status = git_object_lookup_bypath(&blob, (const git_object *)commit, path, GIT_OBJECT_BLOB);
    if (!expected)
        return status == GIT_ENOTFOUND || fail(error, "the commit should lack '%s'", path);
    if (status < 0)
        return fail_libgit2(error, "reading '%s' from the commit", path);
    g_autoptr(GBytes) stored =
        g_bytes_new_static(git_blob_rawcontent((git_blob *)blob), (size_t)git_blob_rawsize((git_blob *)blob));
    return g_bytes_equal(stored, expected) || fail(error, "the commit's '%s' does not hold the expected bytes", path);
}

/* By its id, since libgit2 would hold all of it in memory. */
static bool check_binary(const git_commit *commit, const TrackedFile *file, GBytes *start, const char *checkout,
                         GError **error)
{
    git_oid expected = file->id;
    if (start != file->text && !binary_id_with(checkout, file, start, &expected, error))
        return false;
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_tree_entry) entry = NULL;
    g_autoptr(git_odb) odb = NULL;
    return (git_commit_tree(&tree, commit) == 0 && git_tree_entry_bypath(&entry, tree, file->path) == 0 &&
            git_oid_equal(git_tree_entry_id(entry), &expected) &&
            git_repository_odb(&odb, git_commit_owner(commit)) == 0 && git_odb_exists(odb, &expected)) ||
           fail(error, "the commit's '%s' does not hold the expected bytes", file->path);
}

bool git_store_check_edits(const git_commit *commit, const Facts *facts, const Edits *edits, const char *checkout,
                           GError **error)
{
    for (int set = 0; set < SET_COUNT; set++) {
        for (guint i = 0; i < facts->sets[set]->len; i++) {
            const TrackedFile *file = facts->sets[set]->pdata[i];
            g_autoptr(GBytes) expected = edited_text(file, set, edits->marks[set]);
            if (set == SET_BINARIES ? !check_binary(commit, file, expected, checkout, error)
                                    : !git_store_check_file(commit, file->path, expected, error))
                return false;
        }
    }
    for (guint i = 0; i < facts->ignored->len; i += facts->ignored->len / IGNORED_SAMPLES + 1)
        if (!git_store_check_file(commit, facts->ignored->pdata[i], NULL, error))
            return false;
    return true;
}

bool git_store_digest_refs(const char *path, Digest *out_digest, GError **error)
{
    g_autoptr(git_repository) store = git_store_open(path, error);
    g_autoptr(Json) refs = store ? listing_read(store, listing_branches_and_tags, error) : NULL;
    g_autoptr(git_reference) head = NULL;
    if (!refs)
        return false;
    if (git_reference_lookup(&head, store, "HEAD") < 0)
        return fail_libgit2(error, "reading HEAD");
    const git_oid *detached = git_reference_target(head);
    json_add_text(refs, NULL, detached ? git_oid_tostr_s(detached) : git_reference_symbolic_target(head));
    *out_digest = json_hash(refs);
    return true;
}

bool git_store_check_history(git_repository *store, const Facts *facts, GError **error)
{
    g_autoptr(git_odb) odb = NULL;
    if (git_repository_odb(&odb, store) < 0)
        return fail_libgit2(error, "opening the objects");
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, facts->history.parents);
    for (void *hex; g_hash_table_iter_next(&iterator, &hex, NULL);) {
        git_oid id;
        if (git_oid_fromstr(&id, hex) < 0 || !git_odb_exists(odb, &id))
            return fail(error, "the repository lacks the commit %s of '%s'", (const char *)hex, facts->main);
    }
    return true;
}

static bool is_loose(git_repository *store, const git_oid *id)
{
    const char *hex = git_oid_tostr_s(id);
    g_autofree char *path = g_strdup_printf("%sobjects/%.2s/%s", git_repository_commondir(store), hex, hex + 2);
    return access(path, F_OK) == 0;
}

bool git_store_check_packed(git_repository *store, const char *branch, GError **error)
{
    g_autoptr(git_commit) tip = git_store_tip(store, branch, error);
    if (!tip)
        return false;
    return (!is_loose(store, git_commit_id(tip)) && !is_loose(store, git_commit_tree_id(tip))) ||
           fail(error, "the objects of the branch '%s' are still loose", branch);
}
