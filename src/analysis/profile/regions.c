/* Shares a function's samples among regions by its traced time in each. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/estimator.h"
#include "analysis/losses.h"
#include "analysis/profile/steps.h"

/* A kernel is weighed by the first of these that it has any of. */
enum { TIME_WHEN_SAMPLED, ANY_TIME, LAUNCHES, MEASURES };

struct kernel {
    struct kernel_key {
        uint64_t sampling, name;
    } key;
    bool traced;
    size_t first_slice, slice_count;
    bool unsure;
};

struct weight {
    struct weight_key {
        uint64_t group, region;
    } key;
    uint64_t by[MEASURES];
};

struct weighing {
    struct wsg_profile *profile;
    struct wsg_keyed kernels, weights;
    size_t *own; /* the samplings of the stream whose work was last seen */
    size_t own_count, stream;
};

/* How much of this time the GPU was sampled for a scope, whose samples continuous sampling does not have. */
static uint64_t time_in_scopes(const struct weighing *weighing, uint64_t device, uint64_t start_ns, uint64_t end_ns)
{
    uint64_t time_ns = 0;
    for (size_t i = 0; i < weighing->own_count; i++) {
        struct wsg_pc_sampling *other = wsg_keyed_at(&weighing->profile->samplings, weighing->own[i]);
        if (other->key.scope && other->key.device == device)
            time_ns = wsg_add_saturating(time_ns, wsg_intervals_overlap(&other->windows, start_ns, end_ns));
    }
    return time_ns;
}

static int add_launch(struct weighing *weighing, size_t index, const struct wsg_batch *batch, size_t row)
{
    const uint64_t *const *column = batch->column;
    struct wsg_pc_sampling *sampling = wsg_keyed_at(&weighing->profile->samplings, index);
    if (sampling->key.device != column[WSG_WORK_DEVICE][row])
        return 0;
    struct kernel *kernel = wsg_keyed_get(&weighing->kernels, &(struct kernel_key){index, column[WSG_WORK_NAME][row]});
    if (!kernel)
        return 0;
    kernel->traced = true;
    uint64_t start_ns = column[WSG_START][row], end_ns = column[WSG_END][row];
    uint64_t by[MEASURES] = {[LAUNCHES] = 1};
    if (column[WSG_FLAGS][row] & WSG_UNTIMED) {
        kernel->unsure = true;
    } else if (sampling->key.scope) {
        by[TIME_WHEN_SAMPLED] = wsg_intervals_overlap(&sampling->windows, start_ns, end_ns);
    } else {
        uint64_t apart_ns = time_in_scopes(weighing, sampling->key.device, start_ns, end_ns);
        if (apart_ns && apart_ns >= end_ns - start_ns)
            return 0;
        by[ANY_TIME] = end_ns - start_ns - apart_ns;
        bool sampled = start_ns < sampling->span.end_ns && end_ns > sampling->span.start_ns;
        by[TIME_WHEN_SAMPLED] = sampled || !weighing->profile->filter->timed ? by[ANY_TIME] : 0;
    }
    if (sampling->key.scope && !by[TIME_WHEN_SAMPLED])
        return 0;
    struct weight *weight =
        wsg_keyed_put(&weighing->weights,
                      &(struct weight_key){wsg_keyed_index(&weighing->kernels, kernel), column[WSG_WORK_REGION][row]});
    for (size_t i = 0; weight && i < MEASURES; i++)
        weight->by[i] = wsg_add_saturating(weight->by[i], wsg_weighted(by[i], wsg_work_weight(batch, row)));
    return weight ? 0 : -ENOMEM;
}

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct weighing *weighing = context;
    const struct wsg_pc_sampling *samplings = weighing->profile->samplings.items;
    if (stream != weighing->stream) {
        weighing->stream = stream;
        weighing->own_count = 0;
        for (size_t i = 0; i < weighing->profile->samplings.count; i++)
            if (samplings[i].key.stream == stream)
                weighing->own[weighing->own_count++] = i;
    }
    for (size_t row = 0; row < batch->rows; row++)
        for (size_t i = 0; i < weighing->own_count && batch->column[WSG_WORK_TYPE][row] == WSG_KERNEL; i++)
            if (add_launch(weighing, weighing->own[i], batch, row) < 0)
                return -ENOMEM;
    return 0;
}

static int scan_work(struct weighing *weighing, struct wsg_recording *recording, struct wsg_error *error)
{
    const struct wsg_profile *profile = weighing->profile;
    bool *streams = calloc(recording->stream_count, sizeof *streams);
    weighing->own = calloc(profile->samplings.count, sizeof *weighing->own);
    struct wsg_pc_sampling *samplings = profile->samplings.items;
    for (size_t i = 0; streams && i < profile->samplings.count; i++) {
        streams[samplings[i].key.stream] = true;
        wsg_intervals_merge(&samplings[i].windows);
    }
    const struct wsg_scan scan = {WSG_KIND_WORK, WSG_FILTER_WORK_READS | wsg_pick_reads(recording), .streams = streams,
                                  .visit = add_work, .context = weighing};
    int result = streams && weighing->own ? wsg_recording_scan(recording, &scan, error) : -ENOMEM;
    free(streams);
    free(weighing->own);
    return result;
}

static int compare_weights(const void *left, const void *right)
{
    const struct weight_key *a = left, *b = right;
    return a->group != b->group ? wsg_order_of(a->group, b->group) : wsg_order_of(a->region, b->region);
}

static int add_slice(struct wsg_profile *profile, uint64_t region, uint64_t reach)
{
    if (WSG_RESERVE(profile->slices, profile->slice_capacity, profile->slice_count + 1) < 0)
        return -ENOMEM;
    profile->slices[profile->slice_count++] = (struct wsg_pc_slice){region, reach};
    return 0;
}

/* Turns the weights, whose groups are places in `kernels`, into slices. */
static int cut_slices(struct wsg_profile *profile, struct wsg_keyed *weights, const struct wsg_keyed *kernels)
{
    wsg_keyed_sort(weights, compare_weights);
    const struct weight *all = weights->items;
    for (size_t first = 0, end; first < weights->count; first = end) {
        size_t measure = LAUNCHES;
        for (end = first; end < weights->count && all[end].key.group == all[first].key.group; end++)
            for (size_t i = 0; i < measure; i++)
                measure = all[end].by[i] ? i : measure;
        struct kernel *kernel = wsg_keyed_at(kernels, all[first].key.group);
        kernel->first_slice = profile->slice_count;
        uint64_t reach = 0;
        for (size_t i = first; i < end; i++) {
            reach = wsg_add_saturating(reach, all[i].by[measure]);
            if (all[i].by[measure] && add_slice(profile, all[i].key.region, reach) < 0)
                return -ENOMEM;
        }
        kernel->slice_count = profile->slice_count - kernel->first_slice;
        /* Samples come later than they are taken, so a time filter can't rule a region out. */
        kernel->unsure |= kernel->slice_count < end - first;
    }
    return 0;
}

/* Whether a launch could have been sampled without being traced. */
static bool has_blind_spots(const struct wsg_recording *recording, const struct wsg_pc_sampling *sampling)
{
    const struct wsg_stream *stream = &recording->streams[sampling->key.stream];
    for (size_t i = 0; i < recording->loss_count; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        if (loss->stream == sampling->key.stream && wsg_loss_may_be_work(loss))
            return true;
    }
    return (stream->windowed && !sampling->key.scope) || stream->thinned || !stream->ended || stream->ran_on ||
           stream->kept_from_ns;
}

static void take_own_slices(const struct weighing *weighing)
{
    const struct wsg_profile *profile = weighing->profile;
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct wsg_pc_function *function = wsg_keyed_at(&profile->functions, i);
        const struct kernel *kernel =
            wsg_keyed_get(&weighing->kernels, &(struct kernel_key){function->key.sampling, wsg_pc_owner(function)});
        if (kernel->traced)
            function->kernel = kernel->key.name;
        function->first_slice = kernel->first_slice;
        function->slice_count = kernel->slice_count;
        function->unsure = kernel->unsure || has_blind_spots(profile->names->recording,
                                                             wsg_keyed_at(&profile->samplings, kernel->key.sampling));
    }
}

static int lend_slices(struct wsg_keyed *weights, size_t group, const struct wsg_pc_slice *slices, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct weight *weight = wsg_keyed_put(weights, &(struct weight_key){group, slices[i].region});
        if (!weight)
            return -ENOMEM;
        uint64_t own = slices[i].reach - (i ? slices[i - 1].reach : 0);
        weight->by[ANY_TIME] = wsg_add_saturating(weight->by[ANY_TIME], own);
    }
    return 0;
}

/* A function that is no kernel was called by a kernel of its cubin, so it goes by the time of all that were sampled. */
static int borrow_from_cubins(struct wsg_profile *profile)
{
    struct wsg_keyed cubins = WSG_KEYED_OF(struct kernel), weights = WSG_KEYED_OF(struct weight);
    struct wsg_pc_function *first = profile->functions.items, *end = first + profile->functions.count;
    int result = 0;
    for (const struct wsg_pc_function *at = first; at < end && result == 0; at++)
        if (!at->kernel && !wsg_keyed_put(&cubins, &(struct kernel_key){at->key.sampling, at->key.cubin}))
            result = -ENOMEM;
    for (const struct wsg_pc_function *at = first; at < end && result == 0; at++) {
        const struct kernel *cubin = wsg_keyed_get(&cubins, &(struct kernel_key){at->key.sampling, at->key.cubin});
        if (cubin && at->kernel == at->key.symbol && at->slice_count)
            result = lend_slices(&weights, wsg_keyed_index(&cubins, cubin), profile->slices + at->first_slice,
                                 at->slice_count);
    }
    if (result == 0)
        result = cut_slices(profile, &weights, &cubins);
    for (struct wsg_pc_function *at = first; at < end && result == 0; at++) {
        if (at->kernel)
            continue;
        const struct kernel *cubin = wsg_keyed_get(&cubins, &(struct kernel_key){at->key.sampling, at->key.cubin});
        at->first_slice = cubin->first_slice;
        at->slice_count = cubin->slice_count;
        at->unsure = true;
    }
    wsg_keyed_free(&cubins);
    wsg_keyed_free(&weights);
    return result;
}

/* 0 unless exactly one region has the scope's name. */
static uint64_t region_of_scope(const struct wsg_recording *recording, uint64_t scope)
{
    uint64_t found = 0;
    for (size_t id = 1; scope && id < recording->region_count; id++) {
        if (recording->regions[id].name != scope)
            continue;
        if (found)
            return 0;
        found = id;
    }
    return found;
}

/* Without any trace, samples that were confined to a region still belong to it. */
static int fall_back_on_scopes(struct wsg_profile *profile)
{
    uint64_t scope = 0, region = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        struct wsg_pc_function *function = wsg_keyed_at(&profile->functions, i);
        const struct wsg_pc_sampling *sampling = wsg_keyed_at(&profile->samplings, function->key.sampling);
        if (function->slice_count)
            continue;
        if (sampling->key.scope != scope) {
            scope = sampling->key.scope;
            region = region_of_scope(profile->names->recording, scope);
        }
        if (!region)
            continue;
        if (add_slice(profile, region, 1) < 0)
            return -ENOMEM;
        function->first_slice = profile->slice_count - 1;
        function->slice_count = 1;
        function->unsure = true;
    }
    return 0;
}

int wsg_profile_weigh_regions(struct wsg_profile *profile, struct wsg_recording *recording, struct wsg_error *error)
{
    struct weighing weighing = {profile, WSG_KEYED_OF(struct kernel), WSG_KEYED_OF(struct weight), .stream = SIZE_MAX};
    int result = 0;
    for (size_t i = 0; i < profile->functions.count && result == 0; i++) {
        const struct wsg_pc_function *function = wsg_keyed_at(&profile->functions, i);
        if (!wsg_keyed_put(&weighing.kernels, &(struct kernel_key){function->key.sampling, wsg_pc_owner(function)}))
            result = -ENOMEM;
    }
    if (result == 0)
        result = scan_work(&weighing, recording, error);
    if (result == 0)
        result = cut_slices(profile, &weighing.weights, &weighing.kernels);
    if (result == 0) {
        take_own_slices(&weighing);
        result = borrow_from_cubins(profile);
    }
    wsg_keyed_free(&weighing.kernels);
    wsg_keyed_free(&weighing.weights);
    return result < 0 ? result : fall_back_on_scopes(profile);
}
