/*
 * libmicrohttpd, loaded when a server starts. Linking it would make every verb need it, and linking it statically
 * would bring in its LGPL terms and GnuTLS with eight more libraries.
 */
#ifndef WSG_HTTP_API_H
#define WSG_HTTP_API_H

#include <microhttpd.h>

#include "base/error.h"

#define WSG_HTTP_CALLS(X)                                                                                              \
    X(MHD_start_daemon)                                                                                                \
    X(MHD_stop_daemon)                                                                                                 \
    X(MHD_run)                                                                                                         \
    X(MHD_get_timeout)                                                                                                 \
    X(MHD_get_daemon_info)                                                                                             \
    X(MHD_get_connection_info)                                                                                         \
    X(MHD_lookup_connection_value)                                                                                     \
    X(MHD_create_response_from_buffer)                                                                                 \
    X(MHD_add_response_header)                                                                                         \
    X(MHD_queue_response)                                                                                              \
    X(MHD_destroy_response)

struct wsg_http_api {
#define WSG_HTTP_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    WSG_HTTP_CALLS(WSG_HTTP_MEMBER)
};

int wsg_http_api_load(struct wsg_http_api *api, const char *verb, struct wsg_error *error);

#endif
