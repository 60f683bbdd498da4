#include "stages/vcs/generator/folders.h"

#include "engine/base/parallel.h"

#include <stdlib.h>

/* The folders are nodes 0 (the root) and up, level by level. The files follow them. */
typedef struct {
    uint32_t parent;
    uint32_t id_offset;    /* in the parent's body */
    uint32_t next_changed; /* a sibling, or 0 */
} Node;

typedef struct {
    char *body;
    uint32_t size;
    uint32_t awaited;       /* children that this commit has yet to set */
    uint32_t first_changed; /* a child, or 0 */
    uint32_t revisions;
    Oid id;
} Folder;

struct Folders {
    const Tier *tier;
    uint32_t level_starts[TIER_MAX_DEPTH + 1];
    uint32_t count;
    Folder *folders;
    Node *nodes;
    GArray *spans;
};

/* Git compares a folder's name as if it ended in a slash. */
static int compare_entries(const void *left, const void *right)
{
    const FolderEntry *a = left, *b = right;
    size_t i = 0;
    while (a->name[i] && a->name[i] == b->name[i])
        i++;
    return (a->name[i] ? (uint8_t)a->name[i] : !a->mode * '/') - (b->name[i] ? (uint8_t)b->name[i] : !b->mode * '/');
}

static const char *mode_of(const FolderEntry *entry)
{
    return entry->mode ? entry->mode : "40000 ";
}

char *folder_encode(FolderEntry *entries, size_t count, uint32_t *out_size)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    *out_size = 0;
    for (size_t i = 0; i < count; i++) {
        entries[i].id_offset = *out_size + strlen(mode_of(&entries[i])) + strlen(entries[i].name) + 1;
        *out_size = entries[i].id_offset + OID_BYTES;
    }
    char *body = g_malloc0(*out_size), *at = body;
    for (size_t i = 0; i < count; i++)
        at = stpcpy(stpcpy(at, mode_of(&entries[i])), entries[i].name) + 1 + OID_BYTES;
    return body;
}

/* The children of a level are dealt out to its folders in turn, which makes long chains of a deep tree. */
static void list_subfolders(const Folders *folders, uint32_t level, uint32_t place, GArray *entries)
{
    const uint32_t *starts = folders->level_starts + level;
    for (uint32_t node = starts[1] + place; node < starts[2]; node += starts[1] - starts[0]) {
        FolderEntry entry = { .node = node };
        content_folder_name(folders->tier, node, entries->len, entry.name);
        g_array_append_val(entries, entry);
    }
}

static void list_file(const Folders *folders, uint32_t file, GArray *entries)
{
    FolderEntry entry = { .mode = content_file_mode(folders->tier, file), .node = folders->count + file };
    content_file_name(folders->tier, file, entry.name);
    g_array_append_val(entries, entry);
}

static void list_files(const Folders *folders, uint32_t leaf, GArray *entries)
{
    const Tier *tier = folders->tier;
    for (uint32_t file = content_first_file(tier, leaf), end = content_first_file(tier, leaf + 1); file < end; file++)
        list_file(folders, file, entries);
    for (uint32_t file = tier->files + leaf; tier_file_type(tier, file) != FILE_GITIGNORE; file += tier->leaves)
        list_file(folders, file, entries);
}

static bool lay_out(size_t index, void *data, GError **error)
{
    Folders *folders = data;
    uint32_t level = 0;
    while (index >= folders->level_starts[level + 1])
        level++;
    uint32_t place = index - folders->level_starts[level];
    g_autoptr(GArray) listed = g_array_new(false, false, sizeof(FolderEntry));
    if (level + 1 < folders->tier->depth)
        list_subfolders(folders, level, place, listed);
    else
        list_files(folders, place, listed);
    if (index == 0 && folders->tier->ignored_files)
        list_file(folders, tier_entries(folders->tier) - 1, listed);
    FolderEntry *entries = (FolderEntry *)listed->data;
    folders->folders[index].body = folder_encode(entries, listed->len, &folders->folders[index].size);
    for (size_t i = 0; i < listed->len; i++)
        folders->nodes[entries[i].node] = (Node){ index, entries[i].id_offset };
    return true;
}

Folders *folders_new(const Tier *tier, int threads)
{
    Folders *folders = g_new0(Folders, 1);
    folders->tier = tier;
    for (uint32_t level = 0, width = 1; level < tier->depth; level++, width = tier_folders_below(tier, width))
        folders->level_starts[level + 1] = folders->count += width;
    folders->folders = g_new0(Folder, folders->count);
    folders->nodes = g_new0(Node, folders->count + tier_entries(tier));
    folders->spans = g_array_new(false, false, sizeof(Span));
    parallel_for(folders->count, threads, lay_out, folders, NULL);
    return folders;
}

void folders_free(Folders *folders)
{
    for (uint32_t i = 0; i < folders->count; i++)
        g_free(folders->folders[i].body);
    g_free(folders->folders);
    g_free(folders->nodes);
    g_array_unref(folders->spans);
    g_free(folders);
}

static Folder *parent_of(const Folders *folders, uint32_t node)
{
    return &folders->folders[folders->nodes[node].parent];
}

static Oid *id_in_parent(const Folders *folders, uint32_t node)
{
    return (Oid *)(parent_of(folders, node)->body + folders->nodes[node].id_offset);
}

Oid folders_blob(const Folders *folders, uint32_t file)
{
    return *id_in_parent(folders, folders->count + file);
}

void folders_expect(Folders *folders, uint32_t file)
{
    for (uint32_t node = folders->count + file; node && parent_of(folders, node)->awaited++ == 0;)
        node = folders->nodes[node].parent;
}

static int compare_spans(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static Oid add_changed_tree(Folders *folders, const Folder *folder, Batch *batch)
{
    GArray *spans = g_array_set_size(folders->spans, 0);
    for (uint32_t node = folder->first_changed; node; node = folders->nodes[node].next_changed)
        g_array_append_vals(spans, &((Span){ folders->nodes[node].id_offset, OID_BYTES }), 1);
    if (spans->len > 1)
        g_array_sort(spans, compare_spans);
    return batch_add_changed(batch, OBJECT_TREE, folder->body, folder->size, (Span *)spans->data, spans->len,
                             &folder->id);
}

bool folders_set(Folders *folders, uint32_t file, const Oid *blob, Batch *batch, Oid *out_root)
{
    Oid id = *blob;
    for (uint32_t node = folders->count + file; node; node = folders->nodes[node].parent) {
        Folder *folder = parent_of(folders, node);
        *id_in_parent(folders, node) = id;
        folders->nodes[node].next_changed = folder->first_changed;
        folder->first_changed = node;
        if (--folder->awaited > 0)
            return false;
        bool whole = folder->revisions++ % LONGEST_DELTA_CHAIN == 0;
        id = folder->id = whole ? batch_add(batch, OBJECT_TREE, folder->body, folder->size)
                                : add_changed_tree(folders, folder, batch);
        folder->first_changed = 0;
    }
    *out_root = id;
    return true;
}

Oid folders_fork(Folders *folders, uint32_t file, const Oid *blob, Batch *batch)
{
    Oid id = *blob;
    for (uint32_t node = folders->count + file; node; node = folders->nodes[node].parent) {
        const Folder *folder = parent_of(folders, node);
        Oid on_main = *id_in_parent(folders, node);
        *id_in_parent(folders, node) = id;
        Span changed = { folders->nodes[node].id_offset, OID_BYTES };
        id = batch_add_changed(batch, OBJECT_TREE, folder->body, folder->size, &changed, 1, &folder->id);
        *id_in_parent(folders, node) = on_main;
    }
    return id;
}
