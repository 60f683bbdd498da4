/* The volume that holds a path. */
#pragma once

#include "engine/base/text.h"

/* The file system's type and id, which outlasts a reboot where the file system has a UUID. */
ShortText volume_id(const char *path);
/* "physical disk", "virtual disk", "disk image", "RAM disk", "network share" or "volume of unknown kind". */
const char *volume_kind(const char *path);
/* The same for a block device, given its folder in sysfs. A stack of devices is as weak as its weakest part. */
const char *volume_kind_of_device(const char *sysfs_path);
