#include "ctl/message.h"

#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

#define VERSION_BITS UINT32_C(0xFF000000)

_Static_assert(sizeof(struct wsg_ctl_request) == 56 && sizeof(struct wsg_ctl_reply) == 5200,
               "a change of either needs a new WSG_CTL_MAGIC");

static int unpack(const void *bytes, size_t size, void *message, size_t message_size, struct wsg_error *error)
{
    uint32_t magic = 0;
    if (size >= sizeof magic)
        memcpy(&magic, bytes, sizeof magic);
    if ((magic ^ WSG_CTL_MAGIC) & ~VERSION_BITS)
        return wsg_error_set(error, EPROTO, "that is no control message");
    if (magic != WSG_CTL_MAGIC)
        return wsg_error_set(error, EPROTONOSUPPORT,
                             "it runs under another version of Warpsight; use the command that started it");
    if (size != message_size)
        return wsg_error_set(error, EMSGSIZE, "the control message is too %s", size < message_size ? "short" : "long");
    memcpy(message, bytes, size);
    return 0;
}

int wsg_ctl_request_parse(const void *bytes, size_t size, struct wsg_ctl_request *request, struct wsg_error *error)
{
    int result = unpack(bytes, size, request, sizeof *request, error);
    if (result < 0)
        return result;
    if (request->verb < WSG_CTL_STATUS || request->verb >= WSG_CTL_VERB_END)
        return wsg_error_set(error, EPROTO, "there is no request numbered %u", request->verb);
    if ((request->verb == WSG_CTL_START) != (request->for_ns > 0))
        return wsg_error_set(error, EPROTO, "a start has a duration, and no other request has one");
    return 0;
}

int wsg_ctl_reply_parse(const void *bytes, size_t size, struct wsg_ctl_reply *reply, struct wsg_error *error)
{
    int result = unpack(bytes, size, reply, sizeof *reply, error);
    if (result < 0)
        return result;
    reply->program[sizeof reply->program - 1] = '\0';
    reply->folder[sizeof reply->folder - 1] = '\0';
    reply->text.text[sizeof reply->text.text - 1] = '\0';
    if (reply->state >= WSG_CTL_STATE_END || reply->code > INT16_MAX)
        return wsg_error_set(error, EPROTO, "its answer makes no sense");
    return 0;
}

uint64_t wsg_ctl_until_ns(uint64_t left_ns)
{
    return wsg_add_saturating(wsg_now_ns(), left_ns);
}

uint64_t wsg_ctl_left_ns(uint64_t until_ns)
{
    const uint64_t now_ns = wsg_now_ns();
    return until_ns == WSG_CTL_FOREVER ? until_ns : WSG_MAX(until_ns, now_ns) - now_ns;
}
