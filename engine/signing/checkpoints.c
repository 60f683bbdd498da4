/* Only the calls of OpenSSL 1.1.1 show the state of a hash. */
#define OPENSSL_API_COMPAT 10101

#include "engine/signing/checkpoints.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"

#include <openssl/sha.h>

enum {
    SPAN_BYTES = 16 << 20,
    CHUNK_BYTES = 64 << 10,
    /* Starting a thread costs as much as this much work. */
    FILES_PER_THREAD = 16,
    BYTES_PER_THREAD = 1 << 20,
};

/* One span of a file from a given state or, without `end`, all the rest of it. */
typedef struct {
    guint entry;
    int64_t offset;
    const char *start, *end; /* states; `start` is NULL at offset 0 */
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

static DigestHex state_of(const SHA256_CTX *hash)
{
    Digest state;
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        state.bytes[i] = (uint8_t)(hash->h[i / 4] >> (24 - 8 * (i % 4)));
    return digest_hex(&state);
}

static SHA256_CTX resume(const Piece *piece)
{
    SHA256_CTX hash;
    SHA256_Init(&hash);
    Digest state;
    if (!digest_parse(piece->start, &state))
        return hash;
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        hash.h[i / 4] = hash.h[i / 4] << 8 | state.bytes[i];
    uint64_t bits = (uint64_t)piece->offset * 8;
    hash.Nl = (uint32_t)bits;
    hash.Nh = (uint32_t)(bits >> 32);
    return hash;
}

static bool hash_piece(size_t index, void *data, GError **error)
{
    const Work *work = data;
    Piece *piece = &g_array_index(work->pieces, Piece, index);
    TreeEntry *entry = tree_entry(work->tree, piece->entry);
    g_autofree char *path = g_build_filename(work->tree->root, entry->path, NULL);
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    SHA256_CTX hash = resume(piece);
    Json **states = (Json **)&work->checkpoints->pdata[piece->entry];
    ssize_t got = -1;
    int64_t at = piece->offset;
    while (fd >= 0 && (got = pread(fd, chunk, (size_t)MIN(CHUNK_BYTES, SPAN_BYTES - at % SPAN_BYTES), at)) > 0) {
        if (piece->makes_states && at > 0 && at % SPAN_BYTES == 0)
            json_add_text(*states ? *states : (*states = cJSON_CreateArray()), NULL, state_of(&hash).text);
        SHA256_Update(&hash, chunk, (size_t)got);
        if ((at += got) % SPAN_BYTES == 0 && piece->end)
            break;
    }
    if (got < 0)
        return fail_errno(error, "reading '%s'", path);
    if (piece->end)
        piece->broken = got == 0 || !text_is(state_of(&hash).text, piece->end);
    else
        SHA256_Final(entry->digest.bytes, &hash);
    return true;
}

static bool suit(const Json *states, const TreeEntry *entry)
{
    json_each (state, states)
        if (!digest_parse(cJSON_GetStringValue(state), &(Digest){ 0 }))
            return false;
    return json_first(states) && json_length(states) == (entry->stamp.size - 1) / SPAN_BYTES;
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
        piece.end = state->valuestring;
        g_array_append_val(pieces, piece);
        piece = (Piece){ entry, piece.offset + SPAN_BYTES, piece.end };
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
