/* Serves a run's page, and what the page asks for, to the user's own browser. */
#ifndef WSG_VIEW_VIEW_H
#define WSG_VIEW_VIEW_H

#include "export/html/html.h"

enum { WSG_VIEW_PORT = 19401 };

struct wsg_view_options {
    int port; /* on loopback. 0 is any; -1 is WSG_VIEW_PORT, or any if that is taken */
    bool no_browser;
};

/* Prints the page's address on stdout, and returns after SIGINT, SIGTERM or SIGHUP. */
int wsg_view_run(struct wsg_html *page, const struct wsg_view_options *options, struct wsg_error *error);

#endif
