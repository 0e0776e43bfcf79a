/* Sums the samples by kernel. */
#include <errno.h>

#include "analysis/profile.h"

static int compare_kernels(const void *left, const void *right)
{
    const struct wsg_pc_kernel *a = left, *b = right;
    int order = wsg_order_of(b->stalls.all.samples, a->stalls.all.samples);
    return order ? order : wsg_order_of(a->key, b->key);
}

int wsg_profile_kernels(const struct wsg_profile *profile, struct wsg_keyed *kernels)
{
    *kernels = WSG_KEYED_OF(struct wsg_pc_kernel);
    for (size_t i = 0; i < profile->sums.count; i++) {
        const struct wsg_pc_sum *sum = wsg_keyed_at(&profile->sums, i);
        if (!sum->kept.samples)
            continue;
        const struct wsg_pc_function *function = wsg_profile_function(profile, sum);
        struct wsg_pc_kernel *kernel = wsg_keyed_put(kernels, &(uint64_t){wsg_pc_owner(function)});
        if (!kernel || wsg_stalls_add(&kernel->stalls, sum->key.reason, sum->kept) < 0)
            return -ENOMEM;
        kernel->estimated |= function->estimated;
        kernel->traced |= function->kernel != 0;
    }
    wsg_keyed_sort(kernels, compare_kernels);
    return 0;
}

void wsg_pc_kernels_free(struct wsg_keyed *kernels)
{
    for (size_t i = 0; i < kernels->count; i++)
        wsg_stalls_free(&((struct wsg_pc_kernel *)wsg_keyed_at(kernels, i))->stalls);
    wsg_keyed_free(kernels);
}
