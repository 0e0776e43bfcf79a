#include "amd/pci.h"

#include "host/files.h"

#define DEVICES "%s/sys/bus/pci/devices"

enum { AMD = 0x1002, NVIDIA = 0x10de, DISPLAY = 0x03, ACCELERATOR = 0x12 };

struct census {
    const char *root;
    struct wsg_pci_gpus gpus;
};

static void count_device(const char *address, void *context)
{
    struct census *census = context;
    uint64_t vendor, class;
    if (wsg_file_number(&vendor, DEVICES "/%s/vendor", census->root, address) &&
        wsg_file_number(&class, DEVICES "/%s/class", census->root, address) &&
        (class >> 16 == DISPLAY || class >> 16 == ACCELERATOR)) {
        census->gpus.amd += vendor == AMD;
        census->gpus.nvidia += vendor == NVIDIA;
    }
}

struct wsg_pci_gpus wsg_pci_gpus_count(const char *root)
{
    struct census census = {.root = root};
    wsg_file_list(count_device, &census, DEVICES, root);
    return census.gpus;
}
