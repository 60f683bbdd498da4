/* JSON messages between the engine's own processes, one a line, over a socket. */
#pragma once

#include "engine/base/json.h"

typedef struct {
    int fd;
    GString *unread;
    size_t searched_bytes; /* of `unread`, without finding the end of a line */
} Channel;

/* Takes the descriptor. */
void channel_init(Channel *channel, int fd);
void channel_clear(Channel *channel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Channel, channel_clear)

/* Both are false if the other side is gone, and raise no SIGPIPE. */
bool channel_send_bytes(int socket_fd, const char *bytes, size_t size);
bool channel_send(int socket_fd, const Json *message);
/* Reads once, blocking if nothing has come. False at the end of the stream. */
bool channel_fill(Channel *channel);
/* The next whole message among what was read, or NULL. */
Json *channel_next(Channel *channel);
