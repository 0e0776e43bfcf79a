/* The address that a server listens on. */
#ifndef WSG_HTTP_ADDRESS_H
#define WSG_HTTP_ADDRESS_H

#include <sys/socket.h>

#include "base/error.h"

struct wsg_address {
    struct sockaddr_storage socket;
    socklen_t length;
    char text[96];
};

/* "PORT" on loopback, ":PORT" on all of IPv4, "1.2.3.4:PORT", "[::1]:PORT" or "localhost:PORT". Returns 0 or -EINVAL.
 */
int wsg_address_read(struct wsg_address *address, const char *text, struct wsg_error *error);

/* Returns a socket that listens, or a negative errno. A port of 0 is replaced with the one that was given out. */
int wsg_address_listen(struct wsg_address *address);

#endif
