/* Who may see the page. Every user of a machine can reach its loopback, and so can every site in a browser on it. */
#ifndef WSG_VIEW_GATE_H
#define WSG_VIEW_GATE_H

#include "http/server.h"

/* "/", 128 random bits in hexadecimal, and "/". */
struct wsg_secret {
    char path[35];
};

struct wsg_gate {
    struct wsg_secret token;
    /* Stands in for the token on the browser's command line, which other users can read. It works once. */
    struct wsg_secret ticket;
    bool ticket_valid;
};

int wsg_gate_init(struct wsg_gate *gate, struct wsg_error *error);

/* What follows the token in the path; NULL if the request has been answered, by a refusal or a redirection. */
const char *wsg_gate_admit(struct wsg_gate *gate, struct wsg_exchange *exchange, const char *path);

#endif
