/* Only the calls of OpenSSL 1.1.1 show the state of a hash. */
#define OPENSSL_API_COMPAT 10101

#include "engine/store/chain.h"

#include <errno.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ATTRIBUTE "user.engine.sha256-states-1"

enum {
    MOST_ATTACHED = 100, /* ext4 has 4 KiB for all attributes of a file */
};

void chain_init(Chain *chain, int64_t offset, const char *state)
{
    *chain = (Chain){ hasher_new(), offset, cJSON_CreateArray() };
    Digest words;
    if (!digest_parse(state, &words))
        return;
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        chain->hasher->h[i / 4] = chain->hasher->h[i / 4] << 8 | words.bytes[i];
    uint64_t bits = (uint64_t)offset * 8;
    chain->hasher->Nl = (uint32_t)bits;
    chain->hasher->Nh = (uint32_t)(bits >> 32);
}

void chain_clear(Chain *chain)
{
    hasher_free(chain->hasher);
    cJSON_Delete(chain->states);
}

DigestHex chain_state(const Chain *chain)
{
    Digest words;
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        words.bytes[i] = (uint8_t)(chain->hasher->h[i / 4] >> (24 - 8 * (i % 4)));
    return digest_hex(&words);
}

bool chain_follow(Chain *chain, int fd, int64_t end)
{
    g_autofree char *chunk = g_malloc(DIGEST_CHUNK_BYTES);
    while (chain->offset < end) {
        int64_t within = chain->offset % CHAIN_SPAN_BYTES;
        size_t wanted = (size_t)MIN(DIGEST_CHUNK_BYTES, CHAIN_SPAN_BYTES - within);
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, chunk, wanted, chain->offset));
        if (got <= 0)
            return got == 0;
        if (chain->offset > 0 && within == 0)
            json_add_text(chain->states, NULL, chain_state(chain).text);
        hasher_add(chain->hasher, chunk, (size_t)got);
        chain->offset += got;
    }
    return true;
}

/* Of so many states, every n-th is attached. */
static int64_t stride_of(int64_t count)
{
    return count / MOST_ATTACHED + 1;
}

void chain_attach(const Chain *chain, int fd)
{
    Digest states[MOST_ATTACHED];
    int64_t stride = stride_of(json_length(chain->states)), seen = 0;
    size_t count = 0;
    json_each (state, chain->states)
        if (++seen % stride == 0)
            digest_parse(state->valuestring, &states[count++]);
    /* Only who may write a file may set its attributes. */
    struct stat status;
    if (fstat(fd, &status) < 0 || fchmod(fd, status.st_mode | S_IWUSR) < 0)
        return;
    fsetxattr(fd, ATTRIBUTE, states, count * sizeof *states, 0);
    fchmod(fd, status.st_mode);
}

Json *chain_recall(const char *path, int64_t size)
{
    Digest attached[MOST_ATTACHED];
    int64_t count = (size - 1) / CHAIN_SPAN_BYTES, stride = stride_of(count);
    if (count <= 0 || getxattr(path, ATTRIBUTE, attached, sizeof attached) != count / stride * DIGEST_BYTES)
        return NULL;
    Json *states = cJSON_CreateArray();
    for (int64_t i = 1; i <= count; i++)
        json_add_text(states, NULL, i % stride == 0 ? digest_hex(&attached[i / stride - 1]).text : NULL);
    return states;
}
