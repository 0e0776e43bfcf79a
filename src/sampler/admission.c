#include "sampler/admission.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Adds the metrics to `terms` if all then take one pass. -E2BIG if they take more; -ENOENT if the card lacks one. */
static int try_adding(struct wsg_gpu_sampler *sampler, struct wsg_terms *terms, const struct wsg_metric *metrics,
                      size_t count, size_t *passes, struct wsg_error *error)
{
    struct wsg_terms more = *terms;
    *passes = 1;
    for (size_t i = 0; i < count; i++)
        if (!wsg_terms_add(&more, &metrics[i]))
            return wsg_error_set(error, EINVAL, "these are far more metrics than one pass holds; choose a few");
    int result = wsg_terms_equal(&more, terms) ? 0 : wsg_gpu_sampler_count_passes(sampler, &more, passes, error);
    if (result < 0 || *passes > 1)
        return result < 0 ? result : -E2BIG;
    *terms = more;
    return 0;
}

/* Finds the culprits by taking the metrics one by one, so that dropping them is sure to be enough. */
static int explain(struct wsg_gpu_sampler *sampler, const struct wsg_terms *others, const struct wsg_metric *metrics,
                   size_t count, size_t passes, struct wsg_error *error)
{
    struct wsg_terms kept = *others;
    char excess[480] = "";
    for (size_t i = 0, ignored; i < count; i++) {
        int result = try_adding(sampler, &kept, &metrics[i], 1, &ignored, error);
        if (result == -ENOENT)
            return wsg_error_set(
                error, EINVAL,
                "GPU %d can't sample %s: this card lacks the counter, or cuptiProfilerHostConfigAddMetrics "
                "failed; leave it out",
                sampler->chip->device, metrics[i].name);
        if (result < 0 && result != -E2BIG)
            return result;
        size_t used = strlen(excess);
        if (result < 0)
            snprintf(excess + used, sizeof excess - used, "%s%s", used ? ", " : "", metrics[i].name);
    }
    if (!*excess)
        return wsg_error_set(error, EIO, "cuptiProfilerHostConfigAddMetrics refuses these metrics together; try fewer");
    return wsg_error_set(error, E2BIG, "these metrics%s need %zu passes, and sampling has one; drop %s",
                         others->count ? " and those of other consumers" : "", passes, excess);
}

int wsg_admit(struct wsg_gpu_sampler *sampler, const struct wsg_consumer_request *request, struct wsg_metric *metrics,
              struct wsg_terms *terms, struct wsg_error *error)
{
    size_t count = request->count - request->optional_count, passes;
    for (size_t i = 0; i < count; i++) {
        int result = wsg_metric_resolve(&metrics[i], request->metrics[i], sampler->chip, &sampler->term_names, error);
        if (result < 0)
            return result;
    }
    int result = try_adding(sampler, terms, metrics, count, &passes, error);
    if (result == -E2BIG || result == -ENOENT)
        return explain(sampler, terms, metrics, count, passes, error);
    for (size_t i = count; result == 0 && i < request->count; i++)
        count +=
            wsg_metric_resolve(&metrics[count], request->metrics[i], sampler->chip, &sampler->term_names, error) == 0 &&
            try_adding(sampler, terms, &metrics[count], 1, &passes, error) == 0;
    if (result == 0 && !count)
        return wsg_error_set(error, ENOTSUP, "GPU %d has none of these counters", sampler->chip->device);
    return result < 0 ? result : (int)count;
}
