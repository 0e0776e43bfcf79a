/* Gets the user to the page: starts a browser, or tells how to reach this machine from one. */
#ifndef WSG_VIEW_BROWSER_H
#define WSG_VIEW_BROWSER_H

#include <stdbool.h>

/* No browser is named in $BROWSER, and there is no screen or the user came by ssh. */
bool wsg_is_headless(void);

/* Starts $BROWSER, or else xdg-open. Warns and returns false if it can't. */
bool wsg_browser_open(const char *url);

void wsg_print_tunnel(const char *port);

#endif
