/* What is said on a control socket: one request and one reply, each one packet that holds one of these structs. */
#ifndef WSG_CTL_MESSAGE_H
#define WSG_CTL_MESSAGE_H

#include <limits.h>
#include <stddef.h>

#include "base/error.h"
#include "ctl/address.h"

/* "wsg" and a version, which changes with either struct. */
#define WSG_CTL_MAGIC UINT32_C(0x01677377)
#define WSG_CTL_FOREVER UINT64_MAX

enum wsg_ctl_verb {
    WSG_CTL_STATUS = 1,
    WSG_CTL_JOIN, /* a new process, at `root`, asks for the `left_ns` that it inherits */
    WSG_CTL_START,
    WSG_CTL_STOP,
    WSG_CTL_FLUSH,
    WSG_CTL_DUMP, /* the reply's folder is the dump */
    WSG_CTL_VERB_END
};

struct wsg_ctl_request {
    uint32_t magic, verb;
    uint64_t for_ns;           /* of a start, and otherwise 0 */
    struct wsg_ctl_place root; /* tells a recorder which part of its program is meant; zeroes for all */
};

enum wsg_ctl_state {
    WSG_CTL_STANDBY, /* never started */
    WSG_CTL_RECORDING,
    WSG_CTL_WAITING, /* started, but before --delay or outside a capture range */
    WSG_CTL_STOPPED,
    WSG_CTL_ENDED, /* by --duration */
    WSG_CTL_FAILED,
    WSG_CTL_STATE_END
};

struct wsg_ctl_reply {
    uint32_t magic;
    uint32_t code; /* an errno, which `text` explains; or 0. These two members are the same in every version */
    uint32_t state;
    uint8_t has_gap, has_ring, budget_unmet, unused;
    int64_t rank;     /* -1 if unknown */
    uint64_t left_ns; /* until it stops: 0 if it has, or FOREVER */
    uint64_t work, events, lost;
    double budget, cost, coverage; /* as in agent/budget.h */
    char program[256], folder[PATH_MAX];
    struct wsg_error text;
};

#define WSG_CTL_REPLY_INIT ((struct wsg_ctl_reply){.magic = WSG_CTL_MAGIC, .rank = -1})

/* These two take any bytes and touch nothing else. They return 0, -EMSGSIZE, -EPROTO or -EPROTONOSUPPORT. */
int wsg_ctl_request_parse(const void *bytes, size_t size, struct wsg_ctl_request *request, struct wsg_error *error);
int wsg_ctl_reply_parse(const void *bytes, size_t size, struct wsg_ctl_reply *reply, struct wsg_error *error);

/* Between a time on the one clock and what is left until then. FOREVER stays. */
uint64_t wsg_ctl_until_ns(uint64_t left_ns);
uint64_t wsg_ctl_left_ns(uint64_t until_ns);

#endif
