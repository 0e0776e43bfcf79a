#include "analysis/ranks/payload.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* NCCL's keys have spaces in them, and its values have none. The first match counts. */
static struct wsg_text value_of(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++) {
        const char *value = at + strlen(key);
        if (at == text || at[-1] == ' ')
            return (struct wsg_text){value, strcspn(value, " ")};
    }
    return (struct wsg_text){"", 0};
}

static uint64_t number_of(const char *text, const char *key)
{
    struct wsg_text value = value_of(text, key);
    bool digits = value.length && strspn(value.bytes, "0123456789") == value.length;
    return digits ? strtoull(value.bytes, NULL, 10) : WSG_UNKNOWN;
}

struct wsg_payload wsg_payload_parse(const char *text)
{
    struct wsg_payload payload = {
        .communicator = value_of(text, "NCCL communicator ID="),
        .collective = value_of(text, "collective="),
        .sequence = number_of(text, "sequence="),
        .bytes = number_of(text, "Message size [bytes]="),
        .ranks = number_of(text, "ranks="), /* also the end of NCCL's "No. of ranks=" */
        .own_rank = number_of(text, "Rank="),
        .peer = number_of(text, "Peer rank="),
    };
    if (!payload.communicator.length)
        payload.communicator = value_of(text, "communicator=");
    if (payload.bytes == WSG_UNKNOWN)
        payload.bytes = WSG_MIN(number_of(text, "bytes="), number_of(text, "Bytes="));
    if (payload.ranks == WSG_UNKNOWN)
        payload.ranks = number_of(text, "No. of devices=");
    return payload;
}

static const char *const kind_names[WSG_OPERATION_KINDS] = {
    "other",    "AllReduce", "ReduceScatter", "AllGather", "AllToAll", "Barrier",
    "SendRecv", "Broadcast", "Reduce",        "Gather",    "Scatter",
};

const char *wsg_operation_kind_name(enum wsg_operation_kind kind)
{
    return kind_names[kind];
}

enum wsg_operation_kind wsg_operation_kind_of(struct wsg_text name)
{
    char letters[64];
    size_t length = 0;
    for (size_t i = 0; i < name.length && length + 1 < sizeof letters; i++)
        if (isalpha((unsigned char)name.bytes[i]))
            letters[length++] = name.bytes[i];
    letters[length] = '\0';
    /* A name that is a part of another comes after it in the list. */
    for (enum wsg_operation_kind kind = WSG_ALL_REDUCE; kind < WSG_OPERATION_KINDS; kind++)
        if (strcasestr(letters, kind_names[kind]))
            return kind;
    if (strcasestr(letters, "send") || strcasestr(letters, "recv"))
        return WSG_SEND_RECEIVE;
    return strcasestr(letters, "bcast") ? WSG_BROADCAST : WSG_OPERATION_OTHER;
}
