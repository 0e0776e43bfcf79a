/* Asks controlled processes, side by side. */
#ifndef WSG_CTL_CLIENT_H
#define WSG_CTL_CLIENT_H

#include "ctl/message.h"

struct wsg_ctl_call {
    struct wsg_ctl_address address;
    struct wsg_ctl_request request; /* with no verb, it is left as it is */
    /*
     * 0 or a negative errno that the reply's text explains: the process's own, or -ESRCH if it is gone, -EACCES if the
     * socket is another user's, who is told nothing, or -ETIMEDOUT.
     */
    int result;
    bool answered; /* the rest of the reply holds, whatever the result */
    struct wsg_ctl_reply reply;
};

/* A process that is busy is asked again for as long as the patience lasts. */
void wsg_ctl_call_all(struct wsg_ctl_call *calls, size_t count, uint64_t patience_ns);

#endif
