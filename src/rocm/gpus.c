#include "rocm/gpus.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct order {
    size_t count;
    struct wsg_rocm_device *devices[WSG_ROCM_MOST_GPUS];
};

void wsg_rocm_gpus_add(struct wsg_rocm_gpus *gpus, const struct wsg_rocm_gpu *gpu)
{
    if (gpus->count == WSG_ROCM_MOST_GPUS)
        return;
    struct wsg_rocm_device *device = &gpus->devices[gpus->count++];
    *device = (struct wsg_rocm_device){.agent = gpu->agent,
                                       .memory_bytes = gpu->memory_bytes,
                                       .compute_units = gpu->compute_units,
                                       .usable = gpu->usable};
    char bus_id[WSG_AMD_BUS_ID_BYTES];
    wsg_amd_bus_id(bus_id, gpu->domain, gpu->location);
    wsg_amd_uuid(device->uuid, gpu->unique_id, bus_id);
    memcpy(device->bus_id, bus_id, sizeof bus_id);
    snprintf(device->name, sizeof device->name, "%s", gpu->name ? gpu->name : "");
    snprintf(device->architecture, sizeof device->architecture, "%s", gpu->architecture ? gpu->architecture : "");
}

/* An index, or the start of a UUID. */
static struct wsg_rocm_device *named_by(const struct order *order, const char *word, size_t length)
{
    char *end;
    unsigned long index = strtoul(word, &end, 10);
    if (end != word)
        return index < order->count ? order->devices[index] : NULL;
    for (size_t i = 0; length > strlen("GPU-") && i < order->count; i++)
        if (strncasecmp(order->devices[i]->uuid, word, length) == 0)
            return order->devices[i];
    return NULL;
}

static bool holds(const struct order *order, const struct wsg_rocm_device *device)
{
    for (size_t i = 0; i < order->count; i++)
        if (order->devices[i] == device)
            return true;
    return false;
}

/* A list ends at its first word that names no GPU. */
static void narrow(struct order *order, const char *list)
{
    struct order kept = {0};
    while (*(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        struct wsg_rocm_device *device = named_by(order, list, length);
        if (!device)
            break;
        if (!holds(&kept, device))
            kept.devices[kept.count++] = device;
        list += length;
    }
    *order = kept;
}

void wsg_rocm_gpus_number(struct wsg_rocm_gpus *gpus)
{
    struct order order = {0};
    for (size_t i = 0; i < gpus->count; i++)
        if (gpus->devices[i].usable)
            order.devices[order.count++] = &gpus->devices[i];
    const char *runtime = getenv("ROCR_VISIBLE_DEVICES"), *hip = getenv("HIP_VISIBLE_DEVICES");
    if (!hip || !*hip)
        hip = getenv("CUDA_VISIBLE_DEVICES");
    if (runtime)
        narrow(&order, runtime);
    if (hip && *hip)
        narrow(&order, hip);

    uint32_t next = 0;
    for (size_t i = 0; i < order.count; i++)
        order.devices[i]->ordinal = next++;
    for (struct wsg_rocm_device *device = gpus->devices; device < gpus->devices + gpus->count; device++) {
        device->visible = holds(&order, device);
        if (!device->visible)
            device->ordinal = next++;
    }
}

const struct wsg_rocm_device *wsg_rocm_gpus_find(const struct wsg_rocm_gpus *gpus, uint64_t agent)
{
    for (size_t i = 0; i < gpus->count; i++)
        if (gpus->devices[i].agent == agent)
            return &gpus->devices[i];
    return NULL;
}
