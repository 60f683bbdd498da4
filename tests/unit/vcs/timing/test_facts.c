/* Facts of random histories with merges, against what git itself says of them. */
#include "tests/unit/check.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "stages/vcs/libgit2/local.h"
#include "stages/vcs/timing/facts.h"

static int64_t shell_number(const char *folder, const char *command)
{
    char *arguments[] = { "/bin/sh", "-ec", (char *)command, NULL };
    g_autofree char *path = g_strconcat("PATH=", g_getenv("PATH"), NULL);
    char *environment[] = { path, "GIT_CONFIG_NOSYSTEM=1", NULL };
    g_autofree char *output = NULL;
    int status = -1;
    assert_true(g_spawn_sync(folder, arguments, environment, 0, NULL, NULL, &output, NULL, &status, NULL));
    assert_int_equal(status, 0);
    return g_ascii_strtoll(output, NULL, 10);
}

/* Few texts, so that merges often agree with a parent. */
static void make_history(const char *folder, GRand *random, int files)
{
    g_autoptr(GString) stream = g_string_new(NULL);
    for (int commit = 1; commit <= 40; commit++) {
        g_string_append_printf(stream, "commit refs/heads/main\nmark :%d\ncommitter T <t@t> %d +0000\ndata 0\n", commit,
                               commit);
        if (commit > 3 && g_rand_boolean(random))
            g_string_append_printf(stream, "from :%d\nmerge :%d\n", commit - 3, commit - 1);
        for (int file = 0; file < files; file++)
            if (commit == 1 || g_rand_int_range(random, 0, 3) == 0)
                g_string_append_printf(stream, "M 644 inline d%d/f%d\ndata 2\n%d\n", file % 3, file,
                                       g_rand_int_range(random, 0, 3));
    }
    g_autofree char *path = g_build_filename(folder, "stream", NULL);
    assert_true(file_write(path, stream->str, stream->len, NULL));
    shell_number(folder, "git init -q --bare -b main . && git fast-import --quiet --force < stream");
}

static void check_sets(const Facts *facts, int files)
{
    static const guint wanted[SET_COUNT] = { 10, 10, 10, 3, 2, [SET_ADDED] = 3 };
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (int set = 0; set < SET_COUNT; set++) {
        assert_in_range(facts->sets[set]->len, files >= 35 ? wanted[set] : set != SET_DELETED && wanted[set],
                        wanted[set]);
        for (guint i = 0; i < facts->sets[set]->len; i++)
            assert_true(g_hash_table_add(paths, ((TrackedFile *)facts->sets[set]->pdata[i])->path));
    }
}

static void counts_agree_with_git_and_sets_are_disjoint(void **state)
{
    static const int sizes[] = { 1, 2, 3, 4, 5, 9, 20, 34, 35, 36, 100 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autofree char *folder = g_dir_make_tmp("facts-XXXXXX", NULL);
        make_history(folder, random, sizes[i]);
        g_autoptr(git_repository) repository = local_open_input(folder, NULL);
        g_autoptr(Facts) facts = facts_read(repository, NULL, NULL);
        assert_non_null(facts);
        g_autofree char *log = g_strdup_printf("git log --oneline main -- %s | wc -l", facts->hot->path);
        assert_int_equal(g_hash_table_size(facts->history.hot_commits), shell_number(folder, log));
        assert_int_equal(facts->hot->touches,
                         shell_number(folder, "git log --min-parents=1 --max-parents=1 --no-renames --name-only "
                                              "--format= main | sort | uniq -c | sort -n | tail -1"));
        assert_int_equal(g_hash_table_size(facts->history.parents), shell_number(folder, "git rev-list --count main"));
        assert_int_equal(facts->files->len, sizes[i]);
        check_sets(facts, sizes[i]);
        assert_true(path_remove(folder, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(counts_agree_with_git_and_sets_are_disjoint) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
