/* A bundle: a campaign and the objects that it needs, in one .tar.zst. A worker packs and unpacks it. */
#pragma once

#include "engine/base/json.h"

#define BUNDLE_INDEX_FILE "bundle.json"
#define BUNDLE_CAMPAIGN_FOLDER "campaign"
#define BUNDLE_LIMIT_VARIABLE "ENGINE_BUNDLE_LIMIT"

/* The exact text of the index of a bundle that holds all outputs and logs, or only those that it must. */
const char *bundle_index_text(bool all);
/* `members` maps each name in the archive to the file or folder that goes there. */
bool bundle_pack(const char *path, const Json *members, bool all, GError **error);

/* The folder lasts until this is freed or the process ends, in whatever way. */
typedef struct {
    char *folder;
    int socket;
    pid_t worker;
} Unpacked;

Unpacked *bundle_unpack(const char *path, GError **error);
void unpacked_free(Unpacked *unpacked);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unpacked, unpacked_free)
