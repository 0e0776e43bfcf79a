/* What the sampler's process does for AMD GPUs. Its calls are made once each, in this order. */
#ifndef WSG_LAUNCHER_SAMPLER_ROCM_H
#define WSG_LAUNCHER_SAMPLER_ROCM_H

#include "launcher/sampler_process.h"

/* False for a refusal, which is then in the state. Other trouble is told by the next call. */
bool wsg_sampler_rocm_prepare(struct wsg_sampler_state *state);

/* Samples into a stream that is open, until its end or until the recorder says stop. */
void wsg_sampler_rocm_record(struct wsg_sample_stream *stream, const struct wsg_helper *recorder);

#endif
