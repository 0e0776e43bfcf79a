#include "http/server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "http/api.h"

/* libmicrohttpd's own timeout starts anew with every byte, so a trickle would never meet it. Ours are absolute. */
#define REQUEST_NS (2 * WSG_SECOND_NS)

/* Beyond CROWD clients, each newcomer displaces one, so that those who hold connections can't lock others out. */
enum { CROWD = 128, MOST_CLIENTS = 2 * CROWD };

struct client {
    struct MHD_Connection *connection; /* NULL for a free place */
    uint64_t deadline_ns;
    bool welcome, served, cut;
};

struct wsg_server {
    struct wsg_http_api api;
    struct wsg_server_options options;
    struct MHD_Daemon *daemon;
    uint64_t refusals;
    bool has_room; /* a client has just left */
    struct client clients[MOST_CLIENTS];
};

struct wsg_exchange {
    struct wsg_server *server;
    struct MHD_Connection *connection;
    enum MHD_Result result;
    bool welcome;
};

/* The library then finds the socket closed, and clears up. */
static void cut(struct wsg_server *server, struct client *client)
{
    client->cut = true;
    shutdown(server->api.MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
}

static struct client *client_of(struct wsg_server *server, const struct MHD_Connection *connection)
{
    for (struct client *client = server->clients; client < server->clients + MOST_CLIENTS; client++)
        if (client->connection == connection)
            return client;
    return NULL;
}

/* The one that came first goes, but one that is being answered only if none is still asking. */
static void thin_crowd(struct wsg_server *server, const struct client *newcomer)
{
    struct client *first = NULL;
    size_t count = 0;
    for (struct client *client = server->clients; client < server->clients + MOST_CLIENTS; client++) {
        if (!client->connection || client->cut || client == newcomer)
            continue;
        count++;
        if (!first || (client->welcome == first->welcome ? client->deadline_ns < first->deadline_ns : first->welcome))
            first = client;
    }
    if (count >= CROWD)
        cut(server, first);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode change)
{
    struct wsg_server *server = context;
    struct client *client = *own;
    if (change == MHD_CONNECTION_NOTIFY_STARTED && (client = client_of(server, NULL))) {
        *client = (struct client){.connection = connection, .deadline_ns = wsg_now_ns() + REQUEST_NS};
        *own = client;
        thin_crowd(server, client);
    } else if (client) {
        server->refusals += !client->served;
        server->has_room = true;
        client->connection = NULL;
    }
}

static void on_end(void *context, struct MHD_Connection *connection, void **request,
                   enum MHD_RequestTerminationCode how)
{
    (void)request;
    struct client *client = client_of(context, connection);
    if (client)
        client->served = client->welcome && how == MHD_REQUEST_TERMINATED_COMPLETED_OK;
}

static struct MHD_Response *make_response(struct wsg_server *server, void *bytes, size_t length,
                                          enum MHD_ResponseMemoryMode mode, const char *type)
{
    struct MHD_Response *response = server->api.MHD_create_response_from_buffer(length, bytes, mode);
    if (!response)
        return NULL;
    server->api.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    server->api.MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    server->api.MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    server->api.MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    for (const char *const *header = server->options.headers; header && *header; header += 2)
        server->api.MHD_add_response_header(response, header[0], header[1]);
    return response;
}

struct wsg_body *wsg_body_new(struct wsg_server *server, void *bytes, size_t length, const char *type)
{
    struct MHD_Response *response = make_response(server, bytes, length, MHD_RESPMEM_MUST_FREE, type);
    if (!response)
        free(bytes);
    return (struct wsg_body *)response;
}

void wsg_body_drop(struct wsg_server *server, struct wsg_body *body)
{
    if (body)
        server->api.MHD_destroy_response((struct MHD_Response *)body);
}

const char *wsg_exchange_header(const struct wsg_exchange *exchange, const char *name)
{
    return exchange->server->api.MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *wsg_exchange_argument(const struct wsg_exchange *exchange, const char *name)
{
    return exchange->server->api.MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

static void queue(struct wsg_exchange *exchange, unsigned status, struct MHD_Response *response)
{
    exchange->result = exchange->server->api.MHD_queue_response(exchange->connection, status, response);
    exchange->welcome = status < MHD_HTTP_BAD_REQUEST;
}

void wsg_exchange_send(struct wsg_exchange *exchange, struct wsg_body *body)
{
    queue(exchange, MHD_HTTP_OK, (struct MHD_Response *)body);
}

static void say(struct wsg_exchange *exchange, unsigned status, const char *text, const char *location)
{
    struct wsg_server *server = exchange->server;
    struct MHD_Response *response =
        make_response(server, (void *)text, strlen(text), MHD_RESPMEM_MUST_COPY, "text/plain");
    if (!response)
        return;
    if (location)
        server->api.MHD_add_response_header(response, MHD_HTTP_HEADER_LOCATION, location);
    queue(exchange, status, response);
    server->api.MHD_destroy_response(response);
}

void wsg_exchange_say(struct wsg_exchange *exchange, unsigned status, const char *text)
{
    say(exchange, status, text, NULL);
}

void wsg_exchange_redirect(struct wsg_exchange *exchange, const char *location)
{
    say(exchange, MHD_HTTP_SEE_OTHER, "", location);
}

/* It answers as soon as the headers are there, so no body is ever read. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_bytes, void **request)
{
    (void)version, (void)upload, (void)upload_bytes, (void)request;
    struct wsg_server *server = context;
    struct client *client = client_of(server, connection);
    if (!client || client->cut)
        return MHD_NO;
    struct wsg_exchange exchange = {server, connection, MHD_NO, false};
    const uint64_t began_ns = wsg_now_ns();
    if (strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0)
        server->options.answer(server->options.context, &exchange, path);
    else
        wsg_exchange_say(&exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.\n");
    const uint64_t now_ns = wsg_now_ns();
    for (struct client *other = server->clients; other < server->clients + MOST_CLIENTS; other++)
        other->deadline_ns += now_ns - began_ns;
    client->welcome = exchange.welcome;
    if (client->welcome)
        client->deadline_ns = now_ns + server->options.response_ns;
    return exchange.result;
}

int wsg_server_open(const struct wsg_server_options *options, struct wsg_server **opened, struct wsg_error *error)
{
    struct wsg_server *server = *opened = calloc(1, sizeof *server);
    const int loaded =
        server ? wsg_http_api_load(&server->api, options->verb, error) : wsg_error_set(error, ENOMEM, "out of memory");
    if (!server || loaded < 0) {
        close(options->listener);
        return loaded;
    }
    server->options = *options;
    /* clang-format off */
    server->daemon = server->api.MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server,
        MHD_OPTION_LISTEN_SOCKET, options->listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CLIENTS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, options->request_bytes,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)(options->response_ns / WSG_SECOND_NS),
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, server,
        MHD_OPTION_END);
    /* clang-format on */
    return server->daemon ? 0 : wsg_error_set(error, EIO, "libmicrohttpd did not start; it needs a build with epoll");
}

int wsg_server_descriptor(const struct wsg_server *server)
{
    return server->api.MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

uint64_t wsg_server_run(struct wsg_server *server)
{
    server->has_room = false;
    server->api.MHD_run(server->daemon);
    const uint64_t now_ns = wsg_now_ns();
    MHD_UNSIGNED_LONG_LONG wait_ms;
    uint64_t due_ns = server->has_room ? now_ns : UINT64_MAX; /* a library that was full listens only at its next run */
    if (server->api.MHD_get_timeout(server->daemon, &wait_ms) == MHD_YES)
        due_ns = WSG_MIN(due_ns, now_ns + wait_ms * WSG_MILLISECOND_NS);
    for (struct client *client = server->clients; client < server->clients + MOST_CLIENTS; client++) {
        if (!client->connection || client->cut)
            continue;
        if (client->deadline_ns <= now_ns)
            cut(server, client);
        due_ns = WSG_MIN(due_ns, client->deadline_ns);
    }
    return due_ns;
}

uint64_t wsg_server_refusals(const struct wsg_server *server)
{
    return server->refusals;
}

void wsg_server_close(struct wsg_server *server)
{
    if (!server)
        return;
    if (server->daemon)
        server->api.MHD_stop_daemon(server->daemon);
    free(server);
}

int wsg_server_take_signals(struct wsg_error *error)
{
    struct sigaction on_hangup;
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGINT);
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaddset(&taken, SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &taken, NULL);
    const int signals = signalfd(-1, &taken, SFD_CLOEXEC);
    return signals >= 0 ? signals : wsg_error_set(error, errno, "can't watch for signals: %s", strerror(errno));
}
