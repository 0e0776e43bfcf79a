/* Shared by the parts of the fake NVML. */
#ifndef WSG_TESTS_FAKES_NVML_PARTS_H
#define WSG_TESTS_FAKES_NVML_PARTS_H

#include <nvml.h>
#include <stdatomic.h>

#include "fake_nvml.h"

struct nvmlDevice_st {
    int gpu; /* in the simulated machine */
    bool instance;
    atomic_long questions; /* about its load */
};

/* The text after the word in FAKE_NVML; NULL if it is not there. */
const char *fake_nvml_option(const char *word);
bool fake_nvml_is_hopper(void);
bool fake_nvml_has_nvlink(void);
bool fake_nvml_is_divided(nvmlDevice_t device);
unsigned fake_nvml_count(void);

/* What any call on a device returns before it does its work. `device` may be NULL. */
nvmlReturn_t fake_nvml_enter(const char *call, nvmlDevice_t device);

#define CHECK(device, supported)                                                                                       \
    do {                                                                                                               \
        nvmlReturn_t result_ = fake_nvml_enter(__func__, device);                                                      \
        if (result_ != NVML_SUCCESS || !(supported))                                                                   \
            return result_ != NVML_SUCCESS ? result_ : NVML_ERROR_NOT_SUPPORTED;                                       \
    } while (0)

#endif
