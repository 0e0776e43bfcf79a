/* A libc10.so that prints what it is told, as PyTorch's own profiler would hear it. */
#include "c10.h"

#include <stdio.h>

void c10_report_usage(void *address, int64_t bytes, size_t used, size_t reserved, struct c10_device device)
{
    printf("c10 %p %ld %zu %zu %d\n", address, bytes, used, reserved, device.index);
}

void c10_report_refusal(int64_t bytes, size_t used, size_t reserved, struct c10_device device)
{
    printf("c10 refused %ld %zu %zu %d\n", bytes, used, reserved, device.index);
}
