/* Reads what NCCL, or an importer, says about a collective: names, and payloads of the form "key=value key=value". */
#ifndef WSG_ANALYSIS_RANKS_PAYLOAD_H
#define WSG_ANALYSIS_RANKS_PAYLOAD_H

#include "analysis/ranks/summary.h"

/* Numbers are WSG_UNKNOWN, and texts empty, where the payload does not have them. */
struct wsg_payload {
    struct wsg_text communicator, collective;
    uint64_t sequence, bytes, ranks, own_rank, peer;
};

struct wsg_payload wsg_payload_parse(const char *text);

/* From a kernel's name, a function's, or PyTorch's, such as "_reduce_scatter_base". */
enum wsg_operation_kind wsg_operation_kind_of(struct wsg_text name);
const char *wsg_operation_kind_name(enum wsg_operation_kind kind);

#endif
