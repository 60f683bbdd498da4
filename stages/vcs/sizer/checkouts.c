/* While the first thread walks the history, the others begin with the trees that it has come across.
 *
 * Then each thread goes through all the roots, from a start of its own. Among roots, and among the entries of a tree,
 * it puts off what another thread has claimed; what is still unknown when it comes back, it measures too. So no thread
 * waits, and all of them share even a single commit. Only the first to finish an object counts it. */
#include "stages/vcs/sizer/checkouts.h"

#include "engine/base/parallel.h"
#include "stages/vcs/sizer/reading.h"
#include "stages/vcs/sizer/tree_entries.h"

enum {
    MAX_NESTING = 4096,
};

typedef struct {
    Reader *first_reader; /* the other threads make their own like it */
    const Json *listing;
    GAsyncQueue *early_trees; /* git_oid */
    atomic_bool walked;
    GArray *roots; /* once walked; NULL if that failed */
    size_t threads;
    Extents *extents;
    GMutex sizes_mutex;
    Sizes *sizes;
} Survey;

/* One thread's own. */
typedef struct {
    Extents *extents;
    Reader *reader;
    int nesting;
    uint64_t sums[SIZE_METRIC_COUNT];
    size_t recent_count;
    ExtentRecord recent[]; /* copies, which spare most look-ups the shared table and its locks */
} Surveyor;

typedef enum {
    VISIT_FAILED,
    VISIT_PUT_OFF,
    VISIT_DONE,
} Visit;

static Visit visit(Surveyor *surveyor, const git_oid *id, git_object_t type, bool insist, Extent *out_extent,
                   GError **error);

static uint32_t add_32(uint32_t a, uint64_t b)
{
    return MIN(a + b, UINT32_MAX);
}

static inline void fold(Extent *tree, const TreeEntries *entry, const Extent *below)
{
    uint32_t path_bytes = add_32(below->path_bytes + (below->path_bytes > 0), entry->name_length);
    tree->path_bytes = MAX(tree->path_bytes, path_bytes);
    tree->depth = MAX(tree->depth, below->depth + 1);
    tree->most_entries = MAX(tree->most_entries, below->most_entries);
    tree->largest_blob = MAX(tree->largest_blob, below->largest_blob);
    uint64_t bytes = 0;
    if (entry->file_type == GIT_FILEMODE_TREE) {
        tree->folders = add_32(tree->folders, below->folders);
        tree->files = add_32(tree->files, below->files);
        tree->links = add_32(tree->links, below->links);
        tree->submodules = add_32(tree->submodules, below->submodules);
        bytes = below->bytes;
    } else if (entry->file_type == GIT_FILEMODE_LINK) {
        tree->links = add_32(tree->links, 1);
    } else if (entry->file_type == GIT_FILEMODE_COMMIT) {
        tree->submodules = add_32(tree->submodules, 1);
    } else {
        tree->files = add_32(tree->files, 1);
        bytes = below->largest_blob;
    }
    if (__builtin_add_overflow(tree->bytes, bytes, &tree->bytes))
        tree->bytes = UINT64_MAX;
}

static ExtentRecord *recent_slot(Surveyor *surveyor, const git_oid *id)
{
    return &surveyor->recent[(id->id[0] << 8 | id->id[1]) * surveyor->recent_count >> 16];
}

/* Nearly every entry of a tree was in the version before, so the time goes to the first lines here. */
static inline Visit fold_entry(Surveyor *surveyor, const TreeEntries *entry, bool insist, Extent *tree, GError **error)
{
    git_object_t type = tree_entries_type(entry);
    const ExtentRecord *recent = recent_slot(surveyor, entry->id);
    if (recent->type == type && memcmp(&recent->id, entry->id, sizeof recent->id) == 0) {
        fold(tree, entry, &recent->extent);
        return VISIT_DONE;
    }
    Extent below = { 0 };
    Visit outcome = type == GIT_OBJECT_COMMIT ? VISIT_DONE : visit(surveyor, entry->id, type, insist, &below, error);
    if (outcome == VISIT_DONE)
        fold(tree, entry, &below);
    return outcome;
}

static bool fold_entries(Surveyor *surveyor, const git_oid *id, const Body *tree, Extent *extent, uint32_t *out_count,
                         GError **error)
{
    g_autoptr(GArray) put_off = NULL;
    TreeEntries entries = tree_entries_of(tree);
    for (*out_count = 0; tree_entries_advance(&entries); ++*out_count) {
        Visit outcome = fold_entry(surveyor, &entries, false, extent, error);
        if (outcome == VISIT_FAILED)
            return false;
        if (outcome == VISIT_PUT_OFF)
            put_off = g_array_append_val(put_off ? put_off : g_array_new(false, false, sizeof entries), entries);
    }
    if (entries.next != entries.end)
        return fail(error, "entry %u of tree %s is malformed", *out_count + 1, git_oid_tostr_s(id));
    for (guint i = 0; put_off && i < put_off->len; i++)
        if (fold_entry(surveyor, &g_array_index(put_off, TreeEntries, i), true, extent, error) == VISIT_FAILED)
            return false;
    return true;
}

static bool fail_nesting(GError **error)
{
    return fail(error, "its trees are nested more than %d deep", MAX_NESTING);
}

static bool measure_tree(Surveyor *surveyor, ExtentRecord *record, Extent *out_extent, GError **error)
{
    if (surveyor->nesting > MAX_NESTING)
        return fail_nesting(error);
    g_autoptr(Body) tree = reader_read(surveyor->reader, &record->id, GIT_OBJECT_TREE, error);
    *out_extent = (Extent){ .folders = 1 };
    uint32_t count;
    surveyor->nesting++;
    if (!tree || !fold_entries(surveyor, &record->id, tree, out_extent, &count, error))
        return false;
    surveyor->nesting--;
    /* The first test misses what was reached in parts, and the answer must not depend on the order. */
    if (out_extent->depth > MAX_NESTING)
        return fail_nesting(error);
    out_extent->most_entries = MAX(out_extent->most_entries, count);
    if (extent_record_set(record, out_extent)) {
        surveyor->sums[SIZE_TREES]++;
        surveyor->sums[SIZE_TREE_BYTES] += tree->size;
        surveyor->sums[SIZE_TREE_ENTRIES] += count;
    }
    return true;
}

static bool measure_blob(Surveyor *surveyor, ExtentRecord *record, Extent *out_extent, GError **error)
{
    uint64_t size;
    git_object_t type;
    if (!reader_describe(surveyor->reader, &record->id, &type, &size, error))
        return fail_prefix(error, "reading blob %s", git_oid_tostr_s(&record->id));
    *out_extent = (Extent){ .largest_blob = MIN(size, UINT32_MAX) };
    if (extent_record_set(record, out_extent)) {
        surveyor->sums[SIZE_BLOBS]++;
        surveyor->sums[SIZE_BLOB_BYTES] += out_extent->largest_blob;
    }
    return object_check_type(&record->id, type, GIT_OBJECT_BLOB, error);
}

static Visit visit(Surveyor *surveyor, const git_oid *id, git_object_t type, bool insist, Extent *out_extent,
                   GError **error)
{
    bool is_new;
    ExtentRecord *record = extents_claim(surveyor->extents, id, type, &is_new);
    if (record->type != type) {
        fail(error, "object %s is referred to both as a tree and as a blob", git_oid_tostr_s(id));
        return VISIT_FAILED;
    }
    if (record->state == EXTENT_KNOWN)
        *out_extent = record->extent;
    else if (!is_new && !insist)
        return VISIT_PUT_OFF;
    else if (!(type == GIT_OBJECT_TREE ? measure_tree : measure_blob)(surveyor, record, out_extent, error))
        return VISIT_FAILED;
    *recent_slot(surveyor, id) = (ExtentRecord){ *id, type, .extent = *out_extent };
    return VISIT_DONE;
}

static bool visit_roots(Surveyor *surveyor, const GArray *roots, size_t start, bool insist, GError **error)
{
    for (size_t i = 0; i < roots->len; i++) {
        const Root *root = &g_array_index(roots, Root, (start + i) % roots->len);
        Extent extent;
        if (visit(surveyor, &root->id, root->type, insist, &extent, error) != VISIT_FAILED)
            continue;
        if (!git_oid_is_zero(&root->commit))
            fail_prefix(error, "in commit %s", git_oid_tostr_s(&root->commit));
        return false;
    }
    return true;
}

static bool walk_history(Survey *survey, GError **error)
{
    survey->roots = ancestry_walk(survey->listing, survey->first_reader, survey->sizes,
                                  survey->threads > 1 ? survey->early_trees : NULL, error);
    survey->walked = true;
    for (size_t waiting = 1; waiting < survey->threads; waiting++)
        g_async_queue_push(survey->early_trees, g_new0(git_oid, 1));
    return survey->roots != NULL;
}

/* A tree that fails here stays unknown, so it fails again among the roots, where its commit can be named. */
static void visit_early_trees(Survey *survey, Surveyor *surveyor)
{
    for (bool sound = true; !survey->walked;) {
        g_autofree git_oid *id = g_async_queue_pop(survey->early_trees);
        Extent extent;
        if (sound && !survey->walked)
            sound = visit(surveyor, id, GIT_OBJECT_TREE, false, &extent, NULL) != VISIT_FAILED;
    }
    surveyor->nesting = 0;
}

static bool survey_from(size_t thread, void *data, GError **error)
{
    Survey *survey = data;
    Reader *first = survey->first_reader;
    g_autoptr(Reader) own = thread > 0 ? reader_new(first->packs, first->odb, survey->threads) : NULL;
    size_t recent_count = first->slots / 2;
    g_autofree Surveyor *surveyor = g_malloc0(sizeof *surveyor + recent_count * sizeof *surveyor->recent);
    *surveyor = (Surveyor){ survey->extents, own ? own : first, .recent_count = recent_count };
    if (thread > 0)
        visit_early_trees(survey, surveyor);
    else if (!walk_history(survey, error))
        return false;
    if (!survey->roots)
        return true;
    size_t start = thread * survey->roots->len / survey->threads;
    if (!visit_roots(surveyor, survey->roots, start, false, error) ||
        !visit_roots(surveyor, survey->roots, start, true, error))
        return false;
    g_mutex_lock(&survey->sizes_mutex);
    for (size_t i = 0; i < SIZE_METRIC_COUNT; i++)
        survey->sizes->figures[i].value += surveyor->sums[i];
    g_mutex_unlock(&survey->sizes_mutex);
    return true;
}

Extents *checkouts_measure(Reader *reader, const Json *listing, int threads, Sizes *sizes, GArray **out_roots,
                           GError **error)
{
    g_autoptr(Extents) extents = extents_new();
    g_autoptr(GAsyncQueue) early_trees = g_async_queue_new_full(g_free);
    Survey survey = { reader, listing, early_trees, .threads = threads, .extents = extents, .sizes = sizes };
    bool measured = parallel_for(threads, threads, survey_from, &survey, error);
    *out_roots = survey.roots;
    return measured ? g_steal_pointer(&extents) : NULL;
}
