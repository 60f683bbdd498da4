#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/tree.h"

enum {
    NAMES = 3,
    FORMS = 7,
};

static void make_entry(const char *path, int form)
{
    g_autofree char *inner = g_build_filename(path, "0", NULL);
    if (form >= 1 && form <= 3)
        assert_true(file_write(path, "x", form > 1, NULL) && chmod(path, form == 3 ? 0755 : 0644) == 0);
    if (form == 4)
        assert_int_equal(symlink("x", path), 0);
    if (form >= 5)
        assert_true(folder_make(path, NULL) && (form == 5 || file_write(inner, "x", 1, NULL)));
}

static Digest digest_of_path(const char *path, const char *copy)
{
    g_autoptr(Tree) tree = tree_scan(path, NULL, NULL);
    Digest digest = { 0 };
    assert_true(tree && tree_hash(tree, copy, &digest, NULL));
    return digest;
}

/* Each name is absent, an empty file, a file, an executable, a link, an empty folder or a full one. */
static void every_small_folder_has_its_own_digest_which_its_copy_shares(void **state)
{
    g_autofree char *scratch = g_dir_make_tmp(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int shape = 0; shape < FORMS * FORMS * FORMS; shape++) {
        g_autofree char *root = g_strdup_printf("%s/%d", scratch, shape);
        g_autofree char *copy = g_strconcat(root, ".copy", NULL);
        assert_true(folder_make(root, NULL));
        for (int name = 0, rest = shape; name < NAMES; name++, rest /= FORMS) {
            g_autofree char *path = g_strdup_printf("%s/%d", root, name);
            make_entry(path, rest % FORMS);
        }
        Digest digest = digest_of_path(root, copy);
        assert_true(g_hash_table_add(seen, g_strdup(digest_hex(&digest).text)));
        assert_memory_equal(digest.bytes, digest_of_path(copy, NULL).bytes, DIGEST_BYTES);
    }
    assert_true(path_remove(scratch, NULL));
}

static void once_settled_any_write_changes_the_fingerprint(void **state)
{
    g_autofree char *path = NULL;
    g_auto(Fd) fd = g_file_open_tmp(NULL, &path, NULL);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    const struct timespec same_times[2] = { { .tv_sec = 1 }, { .tv_sec = 1 } };
    for (int i = 0; i < 30; i++) {
        g_autoptr(Tree) before = tree_scan(path, NULL, NULL);
        bool settled = tree_settle(before);
        guint32 bytes = g_rand_int(chance);
        assert_true(pwrite(fd, &bytes, sizeof bytes, 0) == sizeof bytes && futimens(fd, same_times) == 0);
        g_autoptr(Tree) after = tree_scan(path, NULL, NULL);
        if (settled)
            assert_memory_not_equal(tree_fingerprint(before).bytes, tree_fingerprint(after).bytes, DIGEST_BYTES);
    }
    assert_true(path_remove(path, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_small_folder_has_its_own_digest_which_its_copy_shares),
        cmocka_unit_test(once_settled_any_write_changes_the_fingerprint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
