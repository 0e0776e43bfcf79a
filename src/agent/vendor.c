#include "agent/vendor.h"

#include <stdatomic.h>

#include "nvidia/synchronize.h"

const struct wsg_vendor wsg_nvidia_vendor = {
    .call = wsg_tracer_call,
    .attach = wsg_tracer_attach,
    .detach = wsg_tracer_detach,
    .abandon = wsg_tracer_abandon,
    .set_kinds = wsg_tracer_set_kinds,
    .flush = wsg_tracer_flush,
    .take = wsg_tracer_take,
    .read = wsg_tracer_read,
    .held_records = wsg_tracer_held_records,
    .describe = wsg_tracer_describe,
    .synchronize = wsg_devices_synchronize,
};

static const struct wsg_vendor *_Atomic claimed;

const struct wsg_vendor *wsg_vendor(void)
{
    const struct wsg_vendor *vendor = claimed;
    return vendor ? vendor : &wsg_nvidia_vendor;
}

bool wsg_vendor_claim(const struct wsg_vendor *vendor)
{
    const struct wsg_vendor *before = NULL;
    return atomic_compare_exchange_strong(&claimed, &before, vendor) || before == vendor;
}
