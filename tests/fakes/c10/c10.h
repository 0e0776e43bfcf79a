/* The two functions of PyTorch's libc10.so that its caching allocator reports to, under their real names. */
#ifndef WSG_TESTS_FAKES_C10_H
#define WSG_TESTS_FAKES_C10_H

#include <stddef.h>
#include <stdint.h>

struct c10_device {
    int8_t type, index;
};

void c10_report_usage(void *address, int64_t bytes, size_t used, size_t reserved,
                      struct c10_device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void c10_report_refusal(int64_t bytes, size_t used, size_t reserved,
                        struct c10_device device) __asm__("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

#endif
