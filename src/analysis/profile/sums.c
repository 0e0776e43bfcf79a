/* Reads the PC samples into sums, and works out how much of each the filter keeps. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/profile/steps.h"

bool wsg_has_pc_samples(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (recording->streams[i].rows[WSG_KIND_STALL])
            return true;
    return false;
}

_Static_assert((int)WSG_STALL_DEVICE == (int)WSG_STALL_TOTAL_DEVICE &&
                   (int)WSG_STALL_SCOPE == (int)WSG_STALL_TOTAL_SCOPE,
               "both kinds name their sampling alike");

static struct wsg_pc_sampling_key key_of(size_t stream, const struct wsg_batch *batch, size_t row)
{
    return (struct wsg_pc_sampling_key){stream, batch->column[WSG_STALL_DEVICE][row],
                                        batch->column[WSG_STALL_SCOPE][row]};
}

static struct wsg_pc_sampling *sampling_of(struct wsg_profile *profile, size_t stream, const struct wsg_batch *batch,
                                           size_t row)
{
    struct wsg_pc_sampling_key key = key_of(stream, batch, row);
    struct wsg_pc_sampling *sampling = wsg_keyed_put(&profile->samplings, &key);
    if (sampling && !(batch->column[WSG_FLAGS][row] & WSG_UNTIMED)) {
        struct wsg_interval *span = &sampling->span;
        uint64_t start_ns = batch->column[WSG_START][row];
        span->start_ns = span->start_ns ? WSG_MIN(span->start_ns, start_ns) : start_ns;
        span->end_ns = WSG_MAX(span->end_ns, batch->column[WSG_END][row]);
    }
    return sampling;
}

static int add_samples(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct wsg_profile *profile = context;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t samples = column[WSG_STALL_SAMPLES][row];
        if (!samples)
            continue;
        struct wsg_pc_sampling *sampling = sampling_of(profile, stream, batch, row);
        if (!sampling)
            return -ENOMEM;
        const struct wsg_pc_function *function =
            wsg_keyed_put(&profile->functions,
                          &(struct wsg_pc_function_key){wsg_keyed_index(&profile->samplings, sampling),
                                                        column[WSG_STALL_CUBIN][row], column[WSG_STALL_FUNCTION][row]});
        if (!function)
            return -ENOMEM;
        struct wsg_pc_sum *sum = wsg_keyed_put(
            &profile->sums, &(struct wsg_pc_sum_key){wsg_keyed_index(&profile->functions, function),
                                                     column[WSG_STALL_OFFSET][row], column[WSG_STALL_REASON][row]});
        if (!sum)
            return -ENOMEM;
        struct wsg_pc_count count = {samples, WSG_MIN(samples, column[WSG_STALL_NOT_ISSUED][row])};
        wsg_pc_count_add(&sum->all, count);
        wsg_pc_count_add(&sampling->count, count);
    }
    return 0;
}

static int add_totals(void *context, size_t stream, const struct wsg_batch *batch)
{
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows; row++) {
        struct wsg_pc_sampling *sampling = sampling_of(context, stream, batch, row);
        if (!sampling)
            return -ENOMEM;
        sampling->period_varies |=
            sampling->totalled && sampling->period_cycles != column[WSG_STALL_TOTAL_PERIOD_CYCLES][row];
        sampling->totalled = true;
        sampling->period_cycles = column[WSG_STALL_TOTAL_PERIOD_CYCLES][row];
        sampling->total = wsg_add_saturating(sampling->total, column[WSG_STALL_TOTAL_SAMPLES][row]);
        sampling->dropped = wsg_add_saturating(sampling->dropped, column[WSG_STALL_TOTAL_DROPPED][row]);
        sampling->non_user = wsg_add_saturating(sampling->non_user, column[WSG_STALL_TOTAL_NON_USER][row]);
        if (sampling->key.scope && !(column[WSG_FLAGS][row] & WSG_UNTIMED) &&
            wsg_intervals_add(&sampling->windows, column[WSG_START][row], column[WSG_END][row]) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int compare_sums(const void *left, const void *right)
{
    const struct wsg_pc_sum_key *a = left, *b = right;
    if (a->function != b->function)
        return wsg_order_of(a->function, b->function);
    return a->offset != b->offset ? wsg_order_of(a->offset, b->offset) : wsg_order_of(a->reason, b->reason);
}

/* A filter that keeps all of a function's regions, or none, needs no estimate. */
static bool is_estimated(const struct wsg_profile *profile, const struct wsg_pc_function *function)
{
    const bool *regions = profile->filter->regions;
    size_t kept = 0;
    for (size_t i = 0; regions && i < function->slice_count; i++)
        kept += regions[profile->slices[function->first_slice + i].region];
    return kept && (kept < function->slice_count || function->unsure);
}

static void keep_part(const struct wsg_profile *profile, struct wsg_pc_sum *sum)
{
    const struct wsg_filter *filter = profile->filter;
    const struct wsg_pc_function *function = wsg_profile_function(profile, sum);
    if (filter->names && !filter->names[function->key.symbol] && !filter->names[wsg_pc_owner(function)])
        return;
    if (!filter->regions) {
        sum->kept = sum->all;
        return;
    }
    uint64_t region;
    struct wsg_pc_count share;
    for (size_t cursor = 0; wsg_profile_next_share(profile, sum, &cursor, &region, &share);)
        if (filter->regions[region])
            wsg_pc_count_add(&sum->kept, share);
}

static void apply_filter(struct wsg_profile *profile)
{
    wsg_keyed_sort(&profile->sums, compare_sums);
    struct wsg_pc_sum *sums = profile->sums.items;
    for (size_t i = 0; i < profile->sums.count; i++) {
        struct wsg_pc_sum *sum = &sums[i];
        struct wsg_pc_function *function = wsg_keyed_at(&profile->functions, sum->key.function);
        struct wsg_pc_sampling *sampling = wsg_keyed_at(&profile->samplings, function->key.sampling);
        if (i > 0 && sums[i - 1].key.function == sum->key.function)
            sum->turn = sums[i - 1].turn + 1;
        else
            function->estimated = is_estimated(profile, function);
        keep_part(profile, sum);
        profile->kept = wsg_add_saturating(profile->kept, sum->kept.samples);
        if (function->estimated)
            profile->estimated = wsg_add_saturating(profile->estimated, sum->kept.samples);
        if (!function->slice_count)
            sampling->untraced = wsg_add_saturating(sampling->untraced, sum->all.samples);
    }
}

int wsg_profile_read(struct wsg_profile *profile, struct wsg_recording *recording, struct wsg_names *names,
                     const struct wsg_filter *filter, struct wsg_error *error)
{
    if (profile->read)
        return 0;
    profile->read = true;
    profile->names = names;
    profile->filter = filter;
    profile->samplings = WSG_KEYED_OF(struct wsg_pc_sampling);
    profile->functions = WSG_KEYED_OF(struct wsg_pc_function);
    profile->sums = WSG_KEYED_OF(struct wsg_pc_sum);
    const struct wsg_scan samples = {WSG_KIND_STALL, WSG_ALL_COLUMNS, .visit = add_samples, .context = profile};
    const struct wsg_scan totals = {WSG_KIND_STALL_TOTAL, WSG_ALL_COLUMNS, .visit = add_totals, .context = profile};
    int result = wsg_filter_scan(filter, recording, &samples, error);
    if (result == 0)
        result = wsg_filter_scan(filter, recording, &totals, error);
    if (result == 0 && profile->sums.count) {
        result = wsg_profile_name_functions(profile);
        if (result == 0)
            result = wsg_profile_weigh_regions(profile, recording, error);
        if (result == 0) {
            apply_filter(profile);
            result = wsg_profile_place_sums(profile, error);
        }
    }
    if (result == -ENOMEM)
        return wsg_error_set(error, ENOMEM, "out of memory for the PC samples; filter them, as by --process");
    return result;
}

void wsg_profile_free(struct wsg_profile *profile)
{
    struct wsg_pc_sampling *samplings = profile->samplings.items;
    for (size_t i = 0; i < profile->samplings.count; i++)
        wsg_intervals_free(&samplings[i].windows);
    struct wsg_keyed *sets[] = {&profile->samplings, &profile->functions,    &profile->files,      &profile->lines,
                                &profile->sums,      &profile->known_places, &profile->known_files};
    for (size_t i = 0; i < WSG_COUNT_OF(sets); i++)
        wsg_keyed_free(sets[i]);
    free(profile->slices);
    wsg_strings_free(&profile->texts);
    if (profile->code)
        wsg_code_close(profile->code);
    *profile = (struct wsg_profile){0};
}
