/*
 * Splits a sum into whole shares. Its samples are laid evenly over the function's time, so a region's share is within
 * one sample of its due and the shares add up. Each sum starts at another point, or every lone sample would go to the
 * same region.
 */
#include "analysis/profile.h"

/* 2^64 over the golden ratio: its multiples spread as evenly as can be. */
#define GOLDEN_STEP UINT64_C(0x9E3779B97F4A7C15)

/* amount * part / whole, plus `phase` / 2^64, rounded down. */
static uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole, uint64_t phase)
{
    return (uint64_t)(((__uint128_t)amount * part + ((__uint128_t)phase * whole >> 64)) / whole);
}

bool wsg_profile_next_share(const struct wsg_profile *profile, const struct wsg_pc_sum *sum, size_t *cursor,
                            uint64_t *region, struct wsg_pc_count *share)
{
    const struct wsg_pc_function *function = wsg_profile_function(profile, sum);
    if (!function->slice_count) {
        *region = 0;
        *share = sum->all;
        return ++*cursor == 1;
    }
    const struct wsg_pc_slice *slices = profile->slices + function->first_slice;
    const uint64_t samples = sum->all.samples, whole = slices[function->slice_count - 1].reach;
    const uint64_t phase = (UINT64_C(1) << 63) + sum->turn * GOLDEN_STEP;
    const uint64_t before = *cursor ? portion(samples, slices[*cursor - 1].reach, whole, phase) : 0;
    if (before == samples)
        return false;
    /* There may be far more regions than samples. */
    size_t low = *cursor;
    for (size_t high = function->slice_count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (portion(samples, slices[middle].reach, whole, phase) > before)
            high = middle;
        else
            low = middle + 1;
    }
    const uint64_t through = portion(samples, slices[low].reach, whole, phase);
    /* Those not issued are laid over the samples in turn, so that they stay a part of each share. */
    *share = (struct wsg_pc_count){through - before, portion(sum->all.not_issued, through, samples, phase * 3) -
                                                         portion(sum->all.not_issued, before, samples, phase * 3)};
    *region = slices[low].region;
    *cursor = low + 1;
    return true;
}
