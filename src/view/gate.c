#include "view/gate.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

#include "base/array.h"

enum { SECRET_LENGTH = sizeof(struct wsg_secret) - 1 };

static bool draw(struct wsg_secret *secret)
{
    unsigned long long bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return false;
    snprintf(secret->path, sizeof secret->path, "/%016llx%016llx/", bits[0], bits[1]);
    return true;
}

int wsg_gate_init(struct wsg_gate *gate, struct wsg_error *error)
{
    if (draw(&gate->token) && draw(&gate->ticket))
        return 0;
    return wsg_error_set(error, EIO, "can't draw a random token: %s; use 'warpsight export --format html'",
                         strerror(errno));
}

/* Takes the same time wherever they differ. */
static bool begins_with(const char *path, const struct wsg_secret *secret)
{
    if (strlen(path) < SECRET_LENGTH)
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < SECRET_LENGTH; i++)
        difference |= path[i] ^ secret->path[i];
    return difference == 0;
}

/* A site that points its own name at loopback still sends that name. The port may be any, since tunnels change it. */
static bool names_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < WSG_COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

const char *wsg_gate_admit(struct wsg_gate *gate, struct wsg_exchange *exchange, const char *path)
{
    if (!names_loopback(wsg_exchange_header(exchange, "Host"))) {
        wsg_exchange_say(exchange, 403, "Warpsight serves only 127.0.0.1 and localhost. From elsewhere, use ssh -L.\n");
    } else if (begins_with(path, &gate->token)) {
        return path + SECRET_LENGTH;
    } else if (gate->ticket_valid && begins_with(path, &gate->ticket)) {
        gate->ticket_valid = false;
        wsg_exchange_redirect(exchange, gate->token.path);
    } else {
        wsg_exchange_say(exchange, 403,
                         "Open the whole address that 'warpsight view' printed; each run has its own.\n");
    }
    return NULL;
}
