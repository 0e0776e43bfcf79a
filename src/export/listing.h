/* The page that `warpsight annotate` prints: a kernel's source with each line's samples and stalls. */
#ifndef WSG_EXPORT_LISTING_H
#define WSG_EXPORT_LISTING_H

#include "analysis/profile.h"
#include "export/render.h"

enum wsg_sass { WSG_SASS_HOT, WSG_SASS_ALL, WSG_SASS_NONE };

struct wsg_listing_options {
    size_t context;  /* lines around each sampled one */
    bool everything; /* the kernel's own files whole, and every sampled line or instruction of the rest */
    enum wsg_sass sass;
};

/* In colour if the style is bold. Returns 0 or -ENOMEM. */
int wsg_render_listing(FILE *out, struct wsg_profile *profile, const struct wsg_pc_kernel *kernel,
                       const struct wsg_listing_options *options, const struct wsg_style *style);

/*
 * Lists kernels of wsg_profile_kernels, each with its place there from 1. `chosen` says which, by
 * index. The style's limit applies. Returns 0 or -ENOMEM.
 */
int wsg_render_kernel_list(FILE *out, const struct wsg_profile *profile, const struct wsg_keyed *kernels,
                           const bool *chosen, const struct wsg_style *style);

#endif
