#include "stages/vcs/timing/server.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <civetweb.h>
#include <errno.h>
#include <netinet/in.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    BUFFER_BYTES = 64 * 1024,
    DRAIN_SECONDS = 1,
    MAX_KNOCKS = 50,
};

struct Server {
    struct mg_context *context;
    int port;
    char *url;
    DigestHex token, secret;
    Cgi cgi;
    int requests; /* atomic */
    GMutex mutex;
    GCond idle;
    GArray *running; /* pid_t; none has been reaped, so no id can have passed to another process */
};

typedef struct mg_connection Connection;

static bool starts_with_token(const char *text, const DigestHex *token)
{
    return text && strlen(text) >= DIGEST_HEX_LENGTH && CRYPTO_memcmp(text, token->text, DIGEST_HEX_LENGTH) == 0;
}

/* What follows the token, or NULL if the request is not to be served. */
static const char *admitted_path(const Server *server, const Connection *connection)
{
    const char *uri = mg_get_request_info(connection)->local_uri;
    if (!server->cgi.program || !uri || *uri != '/' || !starts_with_token(uri + 1, &server->token))
        return NULL;
    const char *header = server->cgi.secret_header, *path = uri + 1 + DIGEST_HEX_LENGTH;
    bool knows_secret = !header || starts_with_token(mg_get_header(connection, header), &server->secret);
    return knows_secret && (!*path || *path == '/') && !strstr(path, "..") ? path : NULL;
}

static char **set_if_given(char **environment, const char *name, const char *value)
{
    return value ? g_environ_setenv(environment, name, value, true) : environment;
}

static char **request_environment(const Cgi *cgi, const Connection *connection, const char *path)
{
    const struct mg_request_info *request = mg_get_request_info(connection);
    const char *const variables[][2] = {
        { "REQUEST_METHOD", request->request_method },
        { "PATH_INFO", path },
        { "QUERY_STRING", request->query_string },
        { "REMOTE_ADDR", request->remote_addr },
        { "CONTENT_TYPE", mg_get_header(connection, "Content-Type") },
        { "CONTENT_LENGTH", mg_get_header(connection, "Content-Length") },
    };
    char **environment = g_strdupv((char **)cgi->environment);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        environment = set_if_given(environment, variables[i][0], variables[i][1]);
    json_each (header, cgi->headers)
        environment = set_if_given(environment, header->valuestring, mg_get_header(connection, header->string));
    return environment;
}

/* In a process group of its own, with `stream` as its input and output. Returns -1 if it cannot be started. */
static pid_t spawn(const Cgi *cgi, char **environment, int stream)
{
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stream, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stream, STDOUT_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, cgi->folder);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    pid_t pid;
    int cause = posix_spawn(&pid, cgi->program, &actions, &attributes, cgi->arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause ? -1 : pid;
}

static pid_t start_program(Server *server, char **environment, int *out_stream)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    g_auto(Fd) theirs = ends[1];
    *out_stream = ends[0];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->mutex);
    pid_t pid = spawn(&server->cgi, environment, theirs);
    if (pid > 0)
        g_array_append_val(server->running, pid);
    return pid;
}

static void await_program(Server *server, pid_t pid)
{
    siginfo_t ending;
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &ending, WEXITED | WNOWAIT));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->mutex);
    waitpid(pid, NULL, 0);
    for (guint i = 0; i < server->running->len; i++)
        if (g_array_index(server->running, pid_t, i) == pid)
            g_array_remove_index_fast(server->running, i);
    g_cond_broadcast(&server->idle);
}

/* False at the end of the program's output. */
static bool receive(int stream, GString *output)
{
    size_t length = output->len;
    g_string_set_size(output, length + BUFFER_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(read(stream, output->str + length, BUFFER_BYTES));
    g_string_truncate(output, length + (size_t)MAX(got, 0));
    return got > 0;
}

/* Keeps what the program says meanwhile, or each could wait for the other to read. */
static bool feed(int stream, const char *bytes, size_t size, GString *output)
{
    while (size > 0) {
        struct pollfd wanted = { stream, POLLIN | POLLOUT };
        if (TEMP_FAILURE_RETRY(poll(&wanted, 1, -1)) < 0 || ((wanted.revents & POLLIN) && !receive(stream, output)))
            return false;
        ssize_t sent = send(stream, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return false;
        bytes += MAX(sent, 0);
        size -= (size_t)MAX(sent, 0);
    }
    return true;
}

/* mg_read undoes chunked encoding. */
static void forward_body(Connection *connection, int stream, GString *output)
{
    g_autofree char *bytes = g_malloc(BUFFER_BYTES);
    bool listening = true;
    for (int got; (got = mg_read(connection, bytes, BUFFER_BYTES)) > 0;)
        listening = listening && feed(stream, bytes, (size_t)got, output);
    shutdown(stream, SHUT_WR);
}

/* The length of the CGI headers with the blank line after them, or 0 if there are none. */
static size_t receive_headers(int stream, GString *output)
{
    do {
        const char *bare = strstr(output->str, "\n\n"), *full = strstr(output->str, "\n\r\n");
        if (full && (!bare || full < bare))
            return (size_t)(full - output->str) + 3;
        if (bare)
            return (size_t)(bare - output->str) + 2;
    } while (output->len < BUFFER_BYTES && receive(stream, output));
    return 0;
}

static bool send_headers(Connection *connection, const char *text, size_t length)
{
    g_autofree char *copy = g_strndup(text, length);
    g_auto(GStrv) lines = g_strsplit_set(copy, "\r\n", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    const char *status = "200 OK";
    for (char **line = lines; *line; line++) {
        if (g_ascii_strncasecmp(*line, "Status:", strlen("Status:")) == 0)
            status = g_strchug(*line + strlen("Status:"));
        else if (**line && g_ascii_strncasecmp(*line, "Content-Length:", strlen("Content-Length:")) != 0)
            g_string_append_printf(kept, "%s\r\n", *line);
    }
    return mg_printf(connection, "HTTP/1.1 %s\r\n%sTransfer-Encoding: chunked\r\n\r\n", status, kept->str) > 0;
}

/* One write, where mg_send_chunk makes three packets. Empties `output`. */
static bool send_chunk(Connection *connection, GString *output)
{
    g_string_append(g_string_prepend(output, format_short("%zx\r\n", output->len).text), "\r\n");
    bool sent = mg_write(connection, output->str, output->len) == (int)output->len;
    g_string_truncate(output, 0);
    return sent;
}

/* Sends all but the last, empty chunk. False if the program gave no answer. */
static bool relay(Connection *connection, int stream)
{
    g_autoptr(GString) output = g_string_new(NULL);
    forward_body(connection, stream, output);
    size_t header_length = receive_headers(stream, output);
    bool connected = header_length > 0 && send_headers(connection, output->str, header_length);
    g_string_erase(output, 0, (gssize)header_length);
    while (connected && (output->len > 0 || receive(stream, output)))
        connected = send_chunk(connection, output);
    return header_length > 0;
}

static int refuse(Connection *connection, int status)
{
    mg_send_http_error(connection, status, "%s", mg_get_response_code_text(connection, status));
    return status;
}

static int handle(Connection *connection)
{
    Server *server = mg_get_request_info(connection)->user_data;
    g_mutex_lock(&server->mutex);
    const char *path = admitted_path(server, connection);
    g_mutex_unlock(&server->mutex);
    if (!path)
        return refuse(connection, 404);
    g_atomic_int_inc(&server->requests);
    g_auto(GStrv) environment = request_environment(&server->cgi, connection, path);
    g_auto(Fd) stream = -1;
    pid_t pid = start_program(server, environment, &stream);
    if (pid < 0)
        return refuse(connection, 500);
    bool answered = relay(connection, stream);
    fd_clear(&stream);
    await_program(server, pid);
    if (!answered)
        return refuse(connection, 502);
    mg_printf(connection, "0\r\n\r\n");
    return 200;
}

bool server_draw_token(DigestHex *out_token, GError **error)
{
    Digest random;
    if (getentropy(random.bytes, sizeof random.bytes) < 0)
        return fail_errno(error, "drawing a token");
    *out_token = digest_hex(&random);
    return true;
}

static bool start_listening(Server *server, GError **error)
{
    /* The watchdog limits a run; no time-out of the server's should cut one short. */
    const char *options[] = { "listening_ports",
                              "127.0.0.1:0",
                              "num_threads",
                              "8",
                              "tcp_nodelay",
                              "1",
                              "enable_keep_alive",
                              "yes",
                              "request_timeout_ms",
                              "86400000",
                              "keep_alive_timeout_ms",
                              "86400000",
                              NULL };
    server->context = mg_start(&(struct mg_callbacks){ .begin_request = handle }, server, options);
    struct mg_server_port port;
    if (!server->context || mg_get_server_ports(server->context, 1, &port) != 1)
        return fail(error, "cannot start an HTTP server on 127.0.0.1");
    server->port = port.port;
    server->url = g_strdup_printf("http://127.0.0.1:%d/%s", port.port, server->token.text);
    return true;
}

Server *server_new(GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);
    g_mutex_init(&server->mutex);
    g_cond_init(&server->idle);
    server->running = g_array_new(false, false, sizeof(pid_t));
    bool started = server_draw_token(&server->token, error) && server_draw_token(&server->secret, error) &&
                   start_listening(server, error);
    return started ? g_steal_pointer(&server) : NULL;
}

static void *stop(void *context)
{
    mg_stop(context);
    return NULL;
}

static bool knock(int port)
{
    g_auto(Fd) fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
    return connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

/* civetweb sees that it is to stop only at the next connection, or else after two seconds. */
static void stop_listening(Server *server)
{
    GThread *stopper = g_thread_new("stop", stop, server->context);
    for (int tries = 0; tries < MAX_KNOCKS && knock(server->port); tries++)
        g_usleep(1000);
    g_thread_join(stopper);
}

void server_free(Server *server)
{
    server_drain(server);
    if (server->context)
        stop_listening(server);
    g_array_unref(server->running);
    g_cond_clear(&server->idle);
    g_mutex_clear(&server->mutex);
    g_free(server->url);
    g_free(server);
}

void server_serve(Server *server, const Cgi *cgi)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->mutex);
    server->cgi = *cgi;
}

const char *server_url(const Server *server)
{
    return server->url;
}

const char *server_secret(const Server *server)
{
    return server->secret.text;
}

int server_request_count(const Server *server)
{
    return g_atomic_int_get(&server->requests);
}

void server_drain(Server *server)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->mutex);
    while (server->running->len > 0)
        if (!g_cond_wait_until(&server->idle, &server->mutex, g_get_monotonic_time() + DRAIN_SECONDS * G_USEC_PER_SEC))
            for (guint i = 0; i < server->running->len; i++)
                kill(-g_array_index(server->running, pid_t, i), SIGKILL);
}
