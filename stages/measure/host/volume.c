#include "stages/measure/host/volume.h"

#include "engine/base/files.h"
#include "stages/measure/host/host.h"

#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define VIRTUAL "virtual disk"
#define IN_MEMORY "RAM disk"
#define NETWORK "network share"
#define UNKNOWN "volume of unknown kind"

typedef struct {
    const char *pattern;
    const char *kind;
} Sign;

/* In a device's place in sysfs, or in its vendor and model. */
static const Sign signs[] = {
    { "*/block/loop*", "disk image" },
    { "*/block/zram*", IN_MEMORY },
    { "*/block/ram*", IN_MEMORY },
    { "*/block/nbd*", NETWORK },
    { "*/block/rbd*", NETWORK },
    { "*/virtio*", VIRTUAL },
    { "*/vbd-*", VIRTUAL },
    { "*QEMU*", VIRTUAL },
    { "*VBOX*", VIRTUAL },
    { "*VMware*", VIRTUAL },
    { "*Virtual*", VIRTUAL },
    { "*Elastic Block Store*", VIRTUAL },
    { "*PersistentDisk*", VIRTUAL },
    { "*nvme_card-pd*", VIRTUAL },
    { "*/virtual/block/*", UNKNOWN },
};

ShortText volume_id(const char *path)
{
    struct statfs status = { 0 };
    statfs(path, &status);
    uint32_t id[2];
    memcpy(id, &status.f_fsid, sizeof id);
    return format_short("%lx:%08x%08x", (unsigned long)status.f_type, id[0], id[1]);
}

static char *read_attribute(const char *device, const char *name)
{
    g_autofree char *path = g_build_filename(device, "device", name, NULL);
    char *text = file_read(path, 4096, NULL, NULL);
    return text ? text : g_strdup("");
}

const char *volume_kind_of_device(const char *sysfs_path)
{
    g_autofree char *device = realpath(sysfs_path, NULL);
    if (!device)
        return UNKNOWN;
    g_autofree char *partition = g_build_filename(device, "partition", NULL);
    if (g_file_test(partition, G_FILE_TEST_EXISTS))
        *strrchr(device, '/') = '\0';

    g_autofree char *parts_folder = g_build_filename(device, "slaves", NULL);
    g_autoptr(GPtrArray) parts = folder_names(parts_folder);
    for (guint i = 0; i < parts->len; i++) {
        g_autofree char *part = g_build_filename(parts_folder, parts->pdata[i], NULL);
        const char *kind = volume_kind_of_device(part);
        if (!text_is(kind, VOLUME_PHYSICAL))
            return kind;
    }
    g_autofree char *vendor = read_attribute(device, "vendor");
    g_autofree char *model = read_attribute(device, "model");
    g_autofree char *names = g_strconcat(device, " ", vendor, model, NULL);
    for (size_t i = 0; parts->len == 0 && i < G_N_ELEMENTS(signs); i++)
        if (g_pattern_match_simple(signs[i].pattern, names))
            return signs[i].kind;
    return VOLUME_PHYSICAL;
}

/* btrfs gives its files a device number of no device; the mount table names the real one. */
static dev_t mounted_device(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    FILE *mounts = real ? setmntent("/proc/self/mounts", "re") : NULL;
    dev_t device = 0;
    size_t longest = 0;
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        struct stat source;
        if (!path_is_within(real, mount->mnt_dir) || strlen(mount->mnt_dir) < longest)
            continue;
        longest = strlen(mount->mnt_dir);
        device = stat(mount->mnt_fsname, &source) == 0 && S_ISBLK(source.st_mode) ? source.st_rdev : 0;
    }
    if (mounts)
        endmntent(mounts);
    return device;
}

const char *volume_kind(const char *path)
{
    struct statfs system;
    struct stat status;
    if (statfs(path, &system) < 0 || stat(path, &status) < 0)
        return UNKNOWN;
    switch (system.f_type) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
        return IN_MEMORY;
    case NFS_SUPER_MAGIC:
    case SMB2_SUPER_MAGIC:
    case CIFS_SUPER_MAGIC:
    case CEPH_SUPER_MAGIC:
    case V9FS_MAGIC:
        return NETWORK;
    default:
        break;
    }
    dev_t device = major(status.st_dev) != 0 ? status.st_dev : mounted_device(path);
    return volume_kind_of_device(format_short("/sys/dev/block/%u:%u", major(device), minor(device)).text);
}
