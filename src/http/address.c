#include "http/address.h"

#include <errno.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void describe(struct wsg_address *address)
{
    char host[80] = "?", port[8] = "?";
    getnameinfo((struct sockaddr *)&address->socket, address->length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(address->text, sizeof address->text, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

int wsg_address_read(struct wsg_address *address, const char *text, struct wsg_error *error)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    const int length = colon ? (int)(colon - text) : 0;
    const bool bracketed = length > 2 && text[0] == '[' && colon[-1] == ']';
    char host[80];
    snprintf(host, sizeof host, "%.*s", length - 2 * bracketed, text + bracketed);
    const char *number = !colon || strcmp(host, "localhost") == 0 ? "127.0.0.1" : length ? host : "0.0.0.0";
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                   .ai_family = bracketed ? AF_INET6 : AF_INET,
                                   .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (!*port || port[strspn(port, "0123456789")] || strtoull(port, NULL, 10) > 65535 ||
        getaddrinfo(number, port, &hints, &found) != 0)
        return wsg_error_set(error, EINVAL,
                             "--listen takes a port, or a numeric address and a port such as 0.0.0.0:19400 or "
                             "[::1]:19400, not '%s'",
                             text);
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->length = found->ai_addrlen;
    freeaddrinfo(found);
    describe(address);
    return 0;
}

int wsg_address_listen(struct wsg_address *address)
{
    struct sockaddr *own = (struct sockaddr *)&address->socket;
    const int listener = socket(own->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, own, address->length) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, own, &address->length) == 0) {
        describe(address);
        return listener;
    }
    const int code = errno;
    if (listener >= 0)
        close(listener);
    return -code;
}
