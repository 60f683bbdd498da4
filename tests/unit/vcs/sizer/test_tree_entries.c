#include "tests/unit/check.h"

#include "stages/vcs/sizer/tree_entries.h"

#define ID "0123456789abcdefghij"

static void a_tree_cut_anywhere_yields_only_whole_entries(void **state)
{
    static const char body[] = "100755 a b\0" ID "040000 c\0" ID "160000 d\0" ID;
    static const size_t ends[] = { 0, 31, 60, 89, SIZE_MAX };
    static const git_object_t types[] = { GIT_OBJECT_BLOB, GIT_OBJECT_TREE, GIT_OBJECT_COMMIT };
    for (size_t size = 1; size < sizeof body; size++) {
        g_autofree char *cut = g_memdup2(body, size);
        TreeEntries entries = { cut, cut + size };
        size_t count = 0;
        for (; count < G_N_ELEMENTS(types) && tree_entries_advance(&entries); count++) {
            assert_int_equal(tree_entries_type(&entries), types[count]);
            assert_memory_equal(entries.id, ID, GIT_OID_RAWSZ);
        }
        assert_int_equal(entries.next - cut, ends[count]);
        assert_in_range(size, ends[count], ends[count + 1] - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_tree_cut_anywhere_yields_only_whole_entries) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
