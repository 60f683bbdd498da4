/* An HTTP server on the loopback interface that hands each request to a CGI program.
 *
 * civetweb's own CGI support is not used: it waits for the program by sleeping, inside the request that is timed. */
#pragma once

#include "engine/base/json.h"

typedef struct Server Server;

/* Borrowed while the server lives. */
typedef struct {
    const char *program;
    char *const *arguments;
    char *const *environment;
    const char *folder;
    const Json *headers;       /* for each request header to pass on, its variable; or NULL */
    const char *secret_header; /* must hold server_secret(); or NULL */
} Cgi;

/* Listens on a free port, and answers 404 until it has a program. */
Server *server_new(GError **error);
void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)
void server_serve(Server *server, const Cgi *cgi);

/* Other users of the host can reach the port, so the URL holds a random token. As they can also read command lines,
 * there is a second one for clients that can send it in a header. */
const char *server_url(const Server *server);
const char *server_secret(const Server *server);
bool server_draw_token(DigestHex *out_token, GError **error);

/* How many requests it has admitted. */
int server_request_count(const Server *server);

/* Call it when the client has ended. Returns once every CGI program has been waited for; those that do not end by
 * themselves are killed. */
void server_drain(Server *server);
