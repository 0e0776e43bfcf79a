#include "ctl/client.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"

#define RETRY_NS (20 * WSG_MILLISECOND_NS)

enum { MOST_AT_ONCE = 256 };

/* Returns the socket on which the answer will come. Without one the result is set, to -EAGAIN if it may be retried. */
static int ask(struct wsg_ctl_call *call)
{
    struct wsg_error *error = &call->reply.text;
    int socket = wsg_ctl_connect(&call->address);
    if (socket == -ECONNREFUSED)
        call->result = wsg_error_set(error, ESRCH, "it has ended");
    else if (socket < 0)
        call->result = wsg_error_set(error, -socket, "can't connect to it: %s", strerror(-socket));
    else if (!wsg_ctl_peer_is_ours(socket))
        call->result = wsg_error_set(error, EACCES, "its socket belongs to another user");
    else if (send(socket, &call->request, sizeof call->request, MSG_NOSIGNAL) >= 0 || errno == EPIPE)
        return socket; /* a refusal may have come first */
    else
        call->result = -EAGAIN;
    if (socket >= 0)
        close(socket);
    return -1;
}

static void hear(struct wsg_ctl_call *call, int socket)
{
    char bytes[sizeof call->reply + 1];
    ssize_t size = recv(socket, bytes, sizeof bytes, 0);
    if (size < 0 && errno == ECONNRESET) /* it has not read the request, but may have said why */
        size = recv(socket, bytes, sizeof bytes, 0);
    close(socket);
    struct wsg_error error;
    if (size <= 0) {
        call->result = -EAGAIN; /* the next try shows whether it has ended */
    } else if ((call->result = wsg_ctl_reply_parse(bytes, (size_t)size, &call->reply, &error)) < 0) {
        call->reply = WSG_CTL_REPLY_INIT;
        call->reply.text = error;
    } else {
        call->result = -(int)call->reply.code;
        call->answered = call->reply.program[0];
    }
}

static const char *why_silent(const struct wsg_ctl_call *call)
{
    if (call->request.verb != WSG_CTL_START)
        return "it hangs, is frozen or is held by a debugger";
    return "it hangs or is frozen, or many threads launch without pause, which starves the attaching of CUPTI. The "
           "program then runs on at full speed, and recording starts as soon as they pause";
}

static void call_some(struct wsg_ctl_call *calls, size_t count, uint64_t patience_ns)
{
    struct pollfd sockets[MOST_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        sockets[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    const uint64_t until_ns = wsg_ctl_until_ns(patience_ns);
    for (uint64_t retry_ns = 0;;) {
        const bool tries = wsg_now_ns() >= retry_ns;
        retry_ns = tries ? wsg_now_ns() + RETRY_NS : retry_ns;
        size_t open = 0;
        for (size_t i = 0; i < count; i++) {
            if (sockets[i].fd >= 0 && sockets[i].revents) {
                hear(&calls[i], sockets[i].fd);
                sockets[i].fd = -1;
            }
            const bool wanted = calls[i].request.verb;
            if (wanted && tries && sockets[i].fd < 0 && calls[i].result == -EAGAIN)
                sockets[i].fd = ask(&calls[i]);
            sockets[i].revents = 0;
            open += wanted && calls[i].result == -EAGAIN;
        }
        if (!open || wsg_now_ns() >= until_ns)
            break;
        const struct timespec timeout = wsg_timespec(wsg_ctl_left_ns(WSG_MIN(until_ns, retry_ns)));
        ppoll(sockets, count, &timeout, NULL);
    }
    for (size_t i = 0; i < count; i++) {
        if (sockets[i].fd >= 0)
            close(sockets[i].fd);
        if (calls[i].request.verb && calls[i].result == -EAGAIN)
            calls[i].result = wsg_error_set(&calls[i].reply.text, ETIMEDOUT,
                                            "it did not answer within %s: %s. --timeout waits longer",
                                            wsg_label_duration(patience_ns).text, why_silent(&calls[i]));
    }
}

void wsg_ctl_call_all(struct wsg_ctl_call *calls, size_t count, uint64_t patience_ns)
{
    for (struct wsg_ctl_call *call = calls; call < calls + count; call++) {
        if (!call->request.verb)
            continue;
        call->request.magic = WSG_CTL_MAGIC;
        call->result = -EAGAIN;
        call->answered = false;
        call->reply = WSG_CTL_REPLY_INIT;
    }
    for (size_t first = 0; first < count; first += MOST_AT_ONCE)
        call_some(calls + first, WSG_MIN(count - first, MOST_AT_ONCE), patience_ns);
}
