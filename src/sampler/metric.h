/* A consumer's metric, in terms of those that the hardware samples. */
#ifndef WSG_SAMPLER_METRIC_H
#define WSG_SAMPLER_METRIC_H

#include "base/string_pool.h"
#include "nvidia/chip.h"
#include "nvidia/common_counters.h"

enum { WSG_MOST_METRICS = 256 };

struct wsg_metric {
    char name[192], unit[48];
    uint32_t terms[WSG_MOST_TERMS]; /* ids in the sampler's pool of vendor metrics, or 0; they are summed */
    bool per_second;
};

/* Distinct terms, in order of their ids, so that equal sets are equal arrays. */
struct wsg_terms {
    size_t count;
    uint32_t ids[WSG_MOST_METRICS * WSG_MOST_TERMS];
};

/* -EINVAL if the chip has no such metric. */
int wsg_metric_resolve(struct wsg_metric *metric, const char *name, struct wsg_chip *chip, struct wsg_strings *pool,
                       struct wsg_error *error);

/* False if there is no room, which is far more than any pass holds. */
bool wsg_terms_add(struct wsg_terms *terms, const struct wsg_metric *metric);

bool wsg_terms_equal(const struct wsg_terms *a, const struct wsg_terms *b);

#endif
