#include "engine/campaign/difference_files.h"

#include "engine/base/text.h"
#include "engine/store/objects.h"

static Json *list_if_sound(const char *path, const Digest *expected)
{
    g_autoptr(Tree) tree = path ? tree_scan(path, NULL, NULL) : NULL;
    Digest found;
    if (!tree || !tree_is_folder(tree) || !tree_hash(tree, NULL, &found, NULL) || !digest_equal(&found, expected))
        return NULL;
    Json *listing = cJSON_CreateObject();
    for (guint i = 1; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        if (entry_is_file(entry))
            json_add_format(listing, entry->path, "%s%s", entry->type == ENTRY_EXECUTABLE ? "executable " : "",
                            digest_hex(&entry->digest).text);
        else
            json_add_format(listing, entry->path, entry->target ? "link to %s" : "folder", entry->target);
    }
    return listing;
}

Json *difference_list_folder(const Campaign *campaign, const Json *described, const char *const *works)
{
    Artifact artifact = { .folder = json_bool(described, "folder") || text_is(json_text(described, "type"), "folder") };
    if (!artifact.folder || !json_digest(described, "sha256", &artifact.digest))
        return NULL;
    g_autofree char *kept = campaign_copy(campaign, &artifact, json_text(described, "path"), NULL);
    Json *listing = list_if_sound(kept, &artifact.digest);
    for (const char *const *work = works; !listing && work && *work; work++) {
        g_autofree char *stored = object_path(*work, &artifact);
        listing = list_if_sound(stored, &artifact.digest);
    }
    return listing;
}
