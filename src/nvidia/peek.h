/* Reads the records in the buffers that CUPTI still holds, which a flush can't do without ending their work's timing.
 */
#ifndef WSG_NVIDIA_PEEK_H
#define WSG_NVIDIA_PEEK_H

#include "nvidia/buffers.h"
#include "nvidia/cupti_api.h"
#include "nvidia/records.h"

/* See wsg_tracer_peek. */
void wsg_peek(const struct wsg_cupti *cupti, struct wsg_buffers *pool,
              void (*visit)(void *context, struct wsg_record *record), void *context);

#endif
