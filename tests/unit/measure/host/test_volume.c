#include "stages/measure/host/volume.h"

#include "tests/unit/measure/scenario.h"

static void make(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    assert_true(folder_make(folder, NULL) && file_write(path, text, strlen(text), NULL));
}

static void devices_are_known_by_their_place_and_model(void **state)
{
    static const char *const cases[][3] = {
        { "pci/nvme/nvme0n1", "Samsung SSD 980", "physical disk" },
        { "pci/nvme/nvme1n1", "Amazon Elastic Block Store", "virtual disk" },
        { "pci/scsi/block/sdb", "QEMU HARDDISK", "virtual disk" },
        { "pci/virtio1/block/vda", "", "virtual disk" },
        { "virtual/block/loop0", "", "disk image" },
        { "virtual/block/zram0", "", "RAM disk" },
        { "virtual/block/dm-9", "", "volume of unknown kind" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *model = g_strconcat(cases[i][0], "/device/model", NULL);
        g_autofree char *part = g_strconcat(cases[i][0], "/part1", NULL);
        g_autofree char *number = g_strconcat(part, "/partition", NULL);
        make(model, cases[i][1]);
        make(number, "1");
        assert_string_equal(volume_kind_of_device(cases[i][0]), cases[i][2]);
        assert_string_equal(volume_kind_of_device(part), cases[i][2]);
    }
    assert_string_equal(volume_kind_of_device("no/such/device"), "volume of unknown kind");
}

static void a_stack_is_as_weak_as_its_weakest_part(void **state)
{
    make("pci/block/sda/device/model", "WDC");
    make("virtual/block/loop7/size", "1");
    assert_true(folder_make("virtual/block/dm-0/slaves", NULL));
    assert_int_equal(symlink("../../../../pci/block/sda", "virtual/block/dm-0/slaves/sda"), 0);
    assert_string_equal(volume_kind_of_device("virtual/block/dm-0"), "physical disk");
    assert_int_equal(symlink("../../loop7", "virtual/block/dm-0/slaves/loop7"), 0);
    assert_string_equal(volume_kind_of_device("virtual/block/dm-0"), "disk image");
}

static void tmpfs_is_a_ram_disk(void **state)
{
    assert_string_equal(volume_kind("/dev/shm"), "RAM disk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_are_known_by_their_place_and_model),
        cmocka_unit_test(a_stack_is_as_weak_as_its_weakest_part),
        cmocka_unit_test(tmpfs_is_a_ram_disk),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
