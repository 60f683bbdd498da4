#include "stages/vcs/sizer/witnesses.h"

#include "stages/vcs/sizer/reading.h"
#include "stages/vcs/sizer/tree_entries.h"

enum {
    FIRST_TREE_METRIC = SIZE_MAX_TREE_ENTRIES,
};

typedef struct {
    const Root *root;
    uint64_t value;
} Leader;

/* Goes down from the tree `id` while an entry has the same value, and appends the way to `path`. */
static bool follow(Reader *reader, Extents *extents, SizeMetric metric, git_oid *id, GString *path, GError **error)
{
    uint64_t value = extent_value(extents_get(extents, id), metric);
    g_autoptr(Body) tree = reader_read(reader, id, GIT_OBJECT_TREE, error);
    if (!tree)
        return false;
    for (TreeEntries entries = tree_entries_of(tree); tree_entries_advance(&entries);) {
        git_object_t type = tree_entries_type(&entries);
        if (type == GIT_OBJECT_COMMIT || extent_value(extents_get(extents, entries.id), metric) != value)
            continue;
        g_string_append_printf(path, "%s%s", path->len ? "/" : "", entries.name);
        *id = *entries.id;
        return type == GIT_OBJECT_BLOB || follow(reader, extents, metric, id, path, error);
    }
    return true;
}

static char *revision_of(const Root *root, const char *path)
{
    bool in_commit = !git_oid_is_zero(&root->commit);
    const char *start = root->reference ? root->reference : git_oid_tostr_s(in_commit ? &root->commit : &root->id);
    return *path ? g_strconcat(start, ":", path, NULL) : g_strconcat(start, in_commit ? "^{tree}" : "", NULL);
}

static bool record(Reader *reader, Extents *extents, SizeMetric metric, Leader leader, Sizes *sizes, GError **error)
{
    git_oid id = leader.root->id;
    g_autoptr(GString) path = g_string_new(NULL);
    bool of_one_object = metric == SIZE_MAX_TREE_ENTRIES || metric == SIZE_MAX_BLOB_BYTES;
    if (of_one_object && leader.root->type == GIT_OBJECT_TREE && !follow(reader, extents, metric, &id, path, error))
        return false;
    g_autofree char *revision = revision_of(leader.root, path->str);
    sizes_offer(sizes, metric, leader.value, &id, revision);
    return true;
}

/* No object has a greater value than a root above it, so the roots hold every maximum. */
bool witnesses_find(Reader *reader, const GArray *roots, Extents *extents, Sizes *sizes, GError **error)
{
    Leader leaders[SIZE_METRIC_COUNT] = { 0 };
    for (guint i = 0; i < roots->len; i++) {
        const Root *root = &g_array_index(roots, Root, i);
        const Extent *extent = extents_get(extents, &root->id);
        for (int metric = FIRST_TREE_METRIC; metric < SIZE_METRIC_COUNT; metric++) {
            Leader *leader = &leaders[metric];
            uint64_t value = extent_value(extent, metric);
            bool better_named = leader->root && !leader->root->reference && root->reference;
            if (value > leader->value || (value == leader->value && better_named))
                *leader = (Leader){ root, value };
        }
    }
    for (int metric = FIRST_TREE_METRIC; metric < SIZE_METRIC_COUNT; metric++)
        if (leaders[metric].root && !record(reader, extents, metric, leaders[metric], sizes, error))
            return false;
    return true;
}
