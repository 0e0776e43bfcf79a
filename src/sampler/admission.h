/* Decides whether a consumer's metrics can be sampled beside the others', without changing anything. */
#ifndef WSG_SAMPLER_ADMISSION_H
#define WSG_SAMPLER_ADMISSION_H

#include "sampler/consumers.h"
#include "sampler/gpu_sampler.h"

/*
 * Fills `metrics`, which has room for all that are asked for, and adds their terms to the others' in `terms`. Returns
 * how many were admitted, or a negative errno with what to drop.
 */
int wsg_admit(struct wsg_gpu_sampler *sampler, const struct wsg_consumer_request *request, struct wsg_metric *metrics,
              struct wsg_terms *terms, struct wsg_error *error);

#endif
