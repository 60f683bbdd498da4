#include "stages/vcs/sizer/ancestry.h"

#include "stages/vcs/libgit2/listing.h"

/* An object that a reference, a tag or a commit's parent line points at. */
typedef struct {
    git_oid id;
    git_object_t type; /* GIT_OBJECT_ANY until it is read */
    bool is_parent, finished;
    uint32_t depth; /* the longest chain of objects of its type that starts here */
    uint32_t size;
    git_oid tree;          /* of a commit */
    const char *reference; /* the first that points at it */
    uint32_t first_link, link_count;
} Ancestor;

typedef struct {
    Reader *reader;
    Sizes *sizes;
    GHashTable *ancestors;
    GPtrArray *links; /* Ancestor: the parents of commits and the targets of tags */
    GPtrArray *stack;
    GArray *roots;
    GAsyncQueue *trees;
} Walk;

static Ancestor *ancestor_of(Walk *walk, const git_oid *id)
{
    Ancestor *ancestor = g_hash_table_lookup(walk->ancestors, id);
    if (!ancestor) {
        ancestor = g_new(Ancestor, 1);
        *ancestor = (Ancestor){ *id, GIT_OBJECT_ANY };
        g_hash_table_add(walk->ancestors, ancestor);
    }
    return ancestor;
}

static bool read_links(Walk *walk, Ancestor *ancestor, GError **error)
{
    uint64_t size;
    ancestor->type = GIT_OBJECT_COMMIT;
    if (!ancestor->is_parent && !reader_describe(walk->reader, &ancestor->id, &ancestor->type, &size, error))
        return fail_prefix(error, "reading object %s", git_oid_tostr_s(&ancestor->id));
    if (ancestor->type == GIT_OBJECT_TREE || ancestor->type == GIT_OBJECT_BLOB)
        return true;
    g_autoptr(Body) body = reader_read(walk->reader, &ancestor->id, ancestor->type, error);
    if (!body)
        return false;
    const char *at = body->bytes, *end = at + body->size;
    ancestor->size = MIN(end - at, UINT32_MAX);
    ancestor->first_link = walk->links->len;
    git_oid link;
    if (ancestor->type == GIT_OBJECT_COMMIT) {
        if (!header_take_id(&at, end, "tree ", &ancestor->tree))
            return fail(error, "commit %s names no tree", git_oid_tostr_s(&ancestor->id));
        if (walk->trees)
            g_async_queue_push(walk->trees, g_memdup2(&ancestor->tree, sizeof ancestor->tree));
        while (header_take_id(&at, end, "parent ", &link)) {
            Ancestor *parent = ancestor_of(walk, &link);
            parent->is_parent = true;
            g_ptr_array_add(walk->links, parent);
        }
    } else {
        if (!header_take_id(&at, end, "object ", &link))
            return fail(error, "tag %s names no object", git_oid_tostr_s(&ancestor->id));
        g_ptr_array_add(walk->links, ancestor_of(walk, &link));
    }
    ancestor->link_count = walk->links->len - ancestor->first_link;
    return true;
}

static void record(Walk *walk, const Ancestor *ancestor)
{
    Figure *figures = walk->sizes->figures;
    if (ancestor->type == GIT_OBJECT_TAG) {
        figures[SIZE_TAGS].value++;
        sizes_offer(walk->sizes, SIZE_TAG_DEPTH, ancestor->depth, &ancestor->id, ancestor->reference);
        return;
    }
    Root root = { ancestor->id, ancestor->type };
    if (ancestor->type == GIT_OBJECT_COMMIT) {
        figures[SIZE_COMMITS].value++;
        figures[SIZE_COMMIT_BYTES].value += ancestor->size;
        figures[SIZE_HISTORY_DEPTH].value = MAX(figures[SIZE_HISTORY_DEPTH].value, ancestor->depth);
        sizes_offer(walk->sizes, SIZE_MAX_COMMIT_BYTES, ancestor->size, &ancestor->id, ancestor->reference);
        sizes_offer(walk->sizes, SIZE_MAX_PARENTS, ancestor->link_count, &ancestor->id, ancestor->reference);
        root = (Root){ ancestor->tree, GIT_OBJECT_TREE, ancestor->id };
    }
    root.reference = g_strdup(ancestor->reference);
    g_array_append_val(walk->roots, root);
}

static bool finish(Walk *walk, Ancestor *ancestor, GError **error)
{
    ancestor->depth = 1;
    for (uint32_t i = 0; i < ancestor->link_count; i++) {
        const Ancestor *link = walk->links->pdata[ancestor->first_link + i];
        if (!link->finished)
            return fail(error, "object %s is its own ancestor", git_oid_tostr_s(&link->id));
        if (ancestor->type == GIT_OBJECT_COMMIT && !object_check_type(&link->id, link->type, ancestor->type, error))
            return false;
        if (link->type == ancestor->type)
            ancestor->depth = MAX(ancestor->depth, link->depth + 1);
    }
    ancestor->finished = true;
    record(walk, ancestor);
    return true;
}

/* An object is on top of the stack twice: to be read, and again once all that it links to is finished. */
static bool descend(Walk *walk, Ancestor *start, GError **error)
{
    for (g_ptr_array_add(walk->stack, start); walk->stack->len > 0;) {
        Ancestor *top = walk->stack->pdata[walk->stack->len - 1];
        if (top->type != GIT_OBJECT_ANY) {
            g_ptr_array_set_size(walk->stack, (int)walk->stack->len - 1);
            if (!top->finished && !finish(walk, top, error))
                return false;
            continue;
        }
        if (!read_links(walk, top, error))
            return false;
        for (uint32_t i = top->link_count; i-- > 0;)
            g_ptr_array_add(walk->stack, walk->links->pdata[top->first_link + i]);
    }
    return true;
}

static void root_clear(void *root)
{
    g_free(((Root *)root)->reference);
}

GArray *ancestry_walk(const Json *listing, Reader *reader, Sizes *sizes, GAsyncQueue *trees, GError **error)
{
    g_autoptr(GHashTable) ancestors = g_hash_table_new_full(oid_key_hash, oid_key_equal, g_free, NULL);
    g_autoptr(GPtrArray) links = g_ptr_array_new();
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(Root));
    g_array_set_clear_func(roots, root_clear);
    Walk walk = { reader, sizes, ancestors, links, stack, roots, trees };

    json_each (line, listing) {
        git_oid id = listing_id(line);
        Ancestor *target = ancestor_of(&walk, &id);
        if (!target->reference)
            target->reference = listing_name(line);
    }
    json_each (line, listing) {
        git_oid id = listing_id(line);
        sizes_count_reference(sizes, listing_name(line));
        if (!descend(&walk, ancestor_of(&walk, &id), error)) {
            fail_prefix(error, "in the history of %s", listing_name(line));
            return NULL;
        }
    }
    return g_steal_pointer(&roots);
}
