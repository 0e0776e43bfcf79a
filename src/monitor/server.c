#include "monitor/server.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "monitor/http_api.h"
#include "monitor/page.h"

/* libmicrohttpd's own timeout starts anew with every byte, so a trickle would never meet it. These are absolute. */
#define REQUEST_NS (2 * WSG_SECOND_NS)
#define RESPONSE_NS (10 * WSG_SECOND_NS)

/* Beyond CROWD clients, each newcomer displaces one, so that those who hold connections can't lock others out. */
enum { CROWD = 128, MOST_CLIENTS = 2 * CROWD, REQUEST_BYTES = 16 << 10 };

struct client {
    struct MHD_Connection *connection; /* NULL for a free place */
    uint64_t deadline_ns;
    bool welcome, served, cut;
};

struct wsg_server {
    struct wsg_http_api api;
    struct wsg_server_options options;
    struct MHD_Daemon *daemon;
    struct MHD_Response *metrics;
    uint64_t metrics_stale_ns, refusals;
    bool has_room; /* a client has just left */
    struct client clients[MOST_CLIENTS];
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

static struct MHD_Response *make_response(struct wsg_server *server, void *body, size_t length,
                                          enum MHD_ResponseMemoryMode mode, const char *type)
{
    struct MHD_Response *response = server->api.MHD_create_response_from_buffer(length, body, mode);
    if (response) {
        server->api.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
        server->api.MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
        server->api.MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
        server->api.MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    }
    return response;
}

static enum MHD_Result say(struct wsg_server *server, struct MHD_Connection *connection, unsigned status,
                           const char *text)
{
    struct MHD_Response *response =
        make_response(server, (void *)text, strlen(text), MHD_RESPMEM_PERSISTENT, "text/plain");
    if (!response)
        return MHD_NO;
    const enum MHD_Result result = server->api.MHD_queue_response(connection, status, response);
    server->api.MHD_destroy_response(response);
    return result;
}

/* Those who are still reading the page keep it until they have done. */
static void drop_metrics(struct wsg_server *server)
{
    if (server->metrics)
        server->api.MHD_destroy_response(server->metrics);
    server->metrics = NULL;
}

static struct MHD_Response *metrics_of(struct wsg_server *server)
{
    if (server->metrics && wsg_now_ns() < server->metrics_stale_ns)
        return server->metrics;
    drop_metrics(server);
    char *body = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&body, &length);
    if (!out)
        return NULL;
    const bool written = server->options.write_metrics(server->options.context, out) == 0 && !ferror(out);
    if (fclose(out) == 0 && written)
        server->metrics = make_response(server, body, length, MHD_RESPMEM_MUST_FREE, WSG_PAGE_TYPE);
    if (!server->metrics)
        free(body);
    server->metrics_stale_ns = wsg_now_ns() + server->options.fresh_ns;
    return server->metrics;
}

/* It answers as soon as the headers are there, so no body is ever read. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_bytes, void **request)
{
    (void)version, (void)upload, (void)upload_bytes, (void)request;
    struct wsg_server *server = context;
    struct client *client = client_of(server, connection);
    const bool metrics = strcmp(path, "/metrics") == 0;
    if (!client || client->cut)
        return MHD_NO;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return say(server, connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.\n");
    if (!metrics && strcmp(path, "/healthz") != 0)
        return say(server, connection, MHD_HTTP_NOT_FOUND, "Warpsight's monitor serves /metrics and /healthz.\n");
    if (metrics && !metrics_of(server))
        return say(server, connection, MHD_HTTP_SERVICE_UNAVAILABLE, "The monitor is out of memory.\n");
    client->welcome = true;
    client->deadline_ns = wsg_now_ns() + RESPONSE_NS;
    return metrics ? server->api.MHD_queue_response(connection, MHD_HTTP_OK, server->metrics)
                   : say(server, connection, MHD_HTTP_OK, "ok\n");
}

int wsg_server_open(const struct wsg_server_options *options, struct wsg_server **opened, struct wsg_error *error)
{
    struct wsg_server *server = *opened = calloc(1, sizeof *server);
    if (!server)
        return wsg_error_set(error, ENOMEM, "out of memory");
    server->options = *options;
    const int loaded = wsg_http_api_load(&server->api, error);
    const int listener = loaded < 0 ? loaded : wsg_address_listen(options->address, error);
    if (listener < 0)
        return listener;
    /* clang-format off */
    server->daemon = server->api.MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CLIENTS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)(RESPONSE_NS / WSG_SECOND_NS),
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
    if (now_ns >= server->metrics_stale_ns)
        drop_metrics(server);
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
    drop_metrics(server);
    free(server);
}
