/* NVTX's structured payloads, such as NCCL's message sizes, as "key=value" text. */
#ifndef WSG_NVIDIA_NVTX_PAYLOAD_H
#define WSG_NVIDIA_NVTX_PAYLOAD_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>

#include "base/string_pool.h"

/* Keeps a schema for good and returns its id, or 0. One thread at a time. */
uint64_t wsg_nvtx_payload_register(const char *domain, const nvtxPayloadSchemaAttr_t *from);

/*
 * Writes the numbers and strings of fixed-layout payloads, up to the first field of another type that has no known
 * size, and returns the length. A field that is the event's name goes to `message` instead. Takes no lock.
 */
size_t wsg_nvtx_payload_format(const char *domain, const nvtxPayloadData_t *payloads, size_t count, char *out,
                               size_t size, struct wsg_text *message);

#endif
