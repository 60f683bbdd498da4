#include "engine/signing/checkpoints.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/store/chain.h"

enum {
    /* Starting a thread costs as much as this much work. */
    FILES_PER_THREAD = 16,
    BYTES_PER_THREAD = 1 << 20,
};

/* A file from one state to another or, without `end`, all the rest of it. */
typedef struct {
    guint entry;
    int64_t offset;
    const char *start, *end; /* states; `start` is NULL at offset 0 */
    int64_t end_offset;
    bool makes_states;
    bool broken;
} Piece;

typedef struct {
    Tree *tree;
    GPtrArray *checkpoints;
    GArray *pieces;
} Work;

GPtrArray *checkpoints_new(const Tree *tree)
{
    GPtrArray *checkpoints = g_ptr_array_new_with_free_func((GDestroyNotify)cJSON_Delete);
    g_ptr_array_set_size(checkpoints, (int)tree->entries->len);
    return checkpoints;
}

GPtrArray *checkpoints_recall(const Tree *tree)
{
    GPtrArray *checkpoints = checkpoints_new(tree);
    for (guint i = 0; i < tree->entries->len; i++) {
        g_autofree char *path = g_build_filename(tree->root, tree_entry(tree, i)->path, NULL);
        checkpoints->pdata[i] = chain_recall(path, tree_entry(tree, i)->stamp.size);
    }
    return checkpoints;
}

static bool hash_piece(size_t index, void *data, GError **error)
{
    const Work *work = data;
    Piece *piece = &g_array_index(work->pieces, Piece, index);
    TreeEntry *entry = tree_entry(work->tree, piece->entry);
    g_autofree char *path = g_build_filename(work->tree->root, entry->path, NULL);
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_auto(Chain) chain;
    chain_init(&chain, piece->offset, piece->start);
    if (fd < 0 || !chain_follow(&chain, fd, piece->end ? piece->end_offset : INT64_MAX))
        return fail_errno(error, "reading '%s'", path);
    if (piece->end)
        piece->broken = chain.offset != piece->end_offset || !text_is(chain_state(&chain).text, piece->end);
    else
        entry->digest = hasher_finish(chain.hasher);
    if (piece->makes_states && json_first(chain.states))
        work->checkpoints->pdata[piece->entry] = g_steal_pointer(&chain.states);
    return true;
}

static bool suit(const Json *states, const TreeEntry *entry)
{
    json_each (state, states)
        if (!cJSON_IsNull(state) && !digest_parse(cJSON_GetStringValue(state), &(Digest){ 0 }))
            return false;
    return json_first(states) && json_length(states) == (entry->stamp.size - 1) / CHAIN_SPAN_BYTES;
}

static void add_whole(const Work *work, GArray *pieces, guint entry)
{
    g_clear_pointer(&work->checkpoints->pdata[entry], cJSON_Delete);
    g_array_append_vals(pieces, &(Piece){ entry, .makes_states = true }, 1);
}

static void add_spans(GArray *pieces, guint entry, const Json *states)
{
    Piece piece = { entry };
    json_each (state, states) {
        piece.end_offset += CHAIN_SPAN_BYTES;
        if (!(piece.end = state->valuestring))
            continue;
        g_array_append_val(pieces, piece);
        piece = (Piece){ entry, piece.end_offset, piece.end, .end_offset = piece.end_offset };
    }
    g_array_append_val(pieces, piece);
}

static bool hash_pieces(Work *work, GArray *pieces, GError **error)
{
    work->pieces = pieces;
    int64_t useful = 1 + pieces->len / FILES_PER_THREAD + work->tree->size_bytes / BYTES_PER_THREAD;
    return pieces->len == 0 ||
           parallel_for(pieces->len, useful > 1 ? (int)MIN(useful, parallel_cores()) : 1, hash_piece, work, error);
}

bool checkpoints_hash(Tree *tree, GPtrArray *checkpoints, GError **error)
{
    Work work = { tree, checkpoints };
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(Piece));
    for (guint i = 0; i < tree->entries->len; i++) {
        if (!entry_is_file(tree_entry(tree, i)))
            continue;
        if (suit(checkpoints->pdata[i], tree_entry(tree, i)))
            add_spans(pieces, i, checkpoints->pdata[i]);
        else
            add_whole(&work, pieces, i);
    }
    if (!hash_pieces(&work, pieces, error))
        return false;
    g_autoptr(GArray) again = g_array_new(false, false, sizeof(Piece));
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        if (piece->broken && checkpoints->pdata[piece->entry])
            add_whole(&work, again, piece->entry);
    }
    return hash_pieces(&work, again, error);
}
