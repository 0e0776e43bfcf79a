/*
 * Where a controlled process listens: an abstract Unix socket, whose name says who it is. Anybody can take any name, so
 * a name proves nothing; its random part only keeps others from taking it first.
 */
#ifndef WSG_CTL_ADDRESS_H
#define WSG_CTL_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>

enum { WSG_CTL_ANCESTORS = 8, WSG_CTL_NAME_BYTES = 108 };

/* A process, in the numbers of its own pid namespace. */
struct wsg_ctl_place {
    uint32_t space; /* that namespace's inode */
    uint32_t pid;
    uint32_t ancestors[WSG_CTL_ANCESTORS]; /* as they were when this was made, the nearest first; then zeroes */
};

struct wsg_ctl_address {
    uint32_t run;   /* shared by a recorder and its program */
    uint32_t token; /* random; the recorder's is the run */
    struct wsg_ctl_place place;
};

static inline bool wsg_ctl_is_recorder(const struct wsg_ctl_address *address)
{
    return address->token == address->run;
}

/* `pid` is as /proc has it, or 0 for this process. False if there is none. */
bool wsg_ctl_place_of(pid_t pid, struct wsg_ctl_place *place);

/* Adds one that is not listed yet, if there is room. */
void wsg_ctl_place_add_ancestor(struct wsg_ctl_place *place, uint32_t pid);

/* Whether it is `root` or descends from it. */
bool wsg_ctl_place_is_within(const struct wsg_ctl_place *place, const struct wsg_ctl_place *root);

/* A new address for this process. A `run` of 0 begins one, with this process as its recorder. */
struct wsg_ctl_address wsg_ctl_address_make(uint32_t run);

void wsg_ctl_address_name(const struct wsg_ctl_address *address, char name[WSG_CTL_NAME_BYTES]);

/* Takes any text, and only the very spelling that the call above gives. */
bool wsg_ctl_address_parse(const char *name, struct wsg_ctl_address *address);

/* Each gives a socket that does not block, is closed by exec and is none of the standard three; or a negative errno. */
int wsg_ctl_listen(const struct wsg_ctl_address *address);
int wsg_ctl_connect(const struct wsg_ctl_address *address);

/* Whether the process at the other end is this one's user's. */
bool wsg_ctl_peer_is_ours(int socket);

#endif
