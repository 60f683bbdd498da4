/* One file's SHA-256 is a chain, which only one core can follow. Given the state of the hash at fixed distances, any
 * number of cores can each check a link. The states need no trust: all links must meet, and the last gives the file's
 * ordinary digest. */
#pragma once

#include "engine/base/json.h"

enum {
    CHAIN_SPAN_BYTES = 16 << 20,
};

typedef struct {
    Hasher *hasher;
    int64_t offset;
    Json *states; /* in hex, one for each multiple of the span that it has gone beyond */
} Chain;

/* `state` is that at `offset`; NULL at the start of the file. */
void chain_init(Chain *chain, int64_t offset, const char *state);
void chain_clear(Chain *chain);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chain, chain_clear)

/* Hashes on to `end`, a multiple of the span, or as far as the file goes. Sets errno. */
bool chain_follow(Chain *chain, int fd, int64_t end);
/* At a multiple of the span. */
DigestHex chain_state(const Chain *chain);

/* Notes some of the states in an extended attribute of a sealed file of ours, where the file system has those. */
void chain_attach(const Chain *chain, int fd);
/* What was attached to a file of that size, with null for the states that were left out; or NULL. */
Json *chain_recall(const char *path, int64_t size);
