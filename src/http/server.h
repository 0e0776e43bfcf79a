/* Serves GET and HEAD on its caller's thread. No client is ever waited for, and none can lock others out. */
#ifndef WSG_HTTP_SERVER_H
#define WSG_HTTP_SERVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct wsg_server;
struct wsg_exchange; /* a request that is to be answered */
struct wsg_body;     /* may be sent many times */

struct wsg_server_options {
    const char *verb; /* for errors */
    int listener;     /* the server takes it over */
    /* Sends or refuses; if it does neither, the server hangs up. The time that it takes counts against no client. */
    void (*answer)(void *context, struct wsg_exchange *exchange, const char *path);
    void *context;
    size_t request_bytes;       /* at most */
    uint64_t response_ns;       /* for a client to read all */
    const char *const *headers; /* of every response: names and values in turn, then NULL. May be NULL */
};

/* Close it even after a failure. */
int wsg_server_open(const struct wsg_server_options *options, struct wsg_server **opened, struct wsg_error *error);

/* Becomes readable when there is something to do. */
int wsg_server_descriptor(const struct wsg_server *server);

/* Does that, and returns the time by which it is to be called again. */
uint64_t wsg_server_run(struct wsg_server *server);

/* The connections that ended without being served in full: slow, oversized, malformed or unknown requests. */
uint64_t wsg_server_refusals(const struct wsg_server *server);

/* Takes NULL too. */
void wsg_server_close(struct wsg_server *server);

/*
 * A descriptor that becomes readable at SIGINT, SIGTERM or SIGHUP, or a negative errno. They stay blocked, so that a
 * second one does not cut the ending short. SIGHUP under nohup stays ignored.
 */
int wsg_server_take_signals(struct wsg_error *error);

/* Takes over bytes from malloc, even when it fails and returns NULL. */
struct wsg_body *wsg_body_new(struct wsg_server *server, void *bytes, size_t length, const char *type);

/* Those who are still reading it keep it until they have done. Takes NULL too. */
void wsg_body_drop(struct wsg_server *server, struct wsg_body *body);

/* NULL if the request has none of that name. */
const char *wsg_exchange_header(const struct wsg_exchange *exchange, const char *name);
const char *wsg_exchange_argument(const struct wsg_exchange *exchange, const char *name);

void wsg_exchange_send(struct wsg_exchange *exchange, struct wsg_body *body);
void wsg_exchange_redirect(struct wsg_exchange *exchange, const char *location);

/* Answers with plain text. Any status but 200 is a refusal. */
void wsg_exchange_say(struct wsg_exchange *exchange, unsigned status, const char *text);

#endif
