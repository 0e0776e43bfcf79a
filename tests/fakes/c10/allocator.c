/* A libc10_cuda.so whose allocator takes blocks of 20 MiB or more from the simulated GPU, and never reuses a byte. */
#include "c10.h"
#include "fake_memory.h"

enum { LEAST_BLOCK_BYTES = 20 << 20 };

static const struct c10_device device = {1, 0};
static uint64_t next, left, used, reserved;

/* Gives an address; with negative bytes, frees `address`. */
uint64_t fake_tensor(uint64_t address, int64_t bytes);

uint64_t fake_tensor(uint64_t address, int64_t bytes)
{
    if (bytes > (int64_t)left) {
        left = bytes > LEAST_BLOCK_BYTES ? (uint64_t)bytes : LEAST_BLOCK_BYTES;
        next = fake_memory_allocate("device", left);
        left = next ? left : 0;
        reserved += left;
    }
    if (bytes > (int64_t)left) {
        c10_report_refusal(bytes, used, reserved, device);
        return 0;
    }
    if (bytes > 0) {
        address = next;
        next += (uint64_t)bytes;
        left -= (uint64_t)bytes;
    }
    used += (uint64_t)bytes;
    c10_report_usage((void *)address, bytes, used, reserved, device); /* NOLINT(performance-no-int-to-ptr) */
    return address;
}
