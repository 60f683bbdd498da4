#include "engine/base/channel.h"

#include "engine/base/files.h"

#include <errno.h>
#include <sys/socket.h>

void channel_init(Channel *channel, int fd)
{
    *channel = (Channel){ .fd = fd, .unread = g_string_new(NULL) };
}

void channel_clear(Channel *channel)
{
    if (!channel->unread)
        return;
    fd_clear(&channel->fd);
    g_string_free(g_steal_pointer(&channel->unread), true);
}

bool channel_send_bytes(int socket_fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(socket_fd, bytes + done, size - done, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        done += (size_t)sent;
    }
    return true;
}

bool channel_send(int socket_fd, const Json *message)
{
    g_autoptr(GString) line = g_string_new(NULL);
    json_append(line, message, JSON_LINE);
    g_string_append_c(line, '\n');
    return channel_send_bytes(socket_fd, line->str, line->len);
}

bool channel_fill(Channel *channel)
{
    char chunk[65536];
    ssize_t got = TEMP_FAILURE_RETRY(read(channel->fd, chunk, sizeof chunk));
    if (got > 0)
        g_string_append_len(channel->unread, chunk, got);
    return got > 0;
}

Json *channel_next(Channel *channel)
{
    const char *start = channel->unread->str;
    const char *end = memchr(start + channel->searched_bytes, '\n', channel->unread->len - channel->searched_bytes);
    channel->searched_bytes = end ? 0 : channel->unread->len;
    if (!end)
        return NULL;
    Json *message = cJSON_ParseWithLength(start, (size_t)(end - start));
    g_string_erase(channel->unread, 0, end - start + 1);
    return message ? message : cJSON_CreateNull();
}
