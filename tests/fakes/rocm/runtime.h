/* What HIP and its GPUs would tell a tool. Work takes no real time, and word of it comes late, from another thread. */
#ifndef FAKE_ROCM_RUNTIME_H
#define FAKE_ROCM_RUNTIME_H

#include "machine.h"

enum { NEVER_ENDS = 0 }; /* as a length */

/* It does nothing if no tool is loaded. */
extern const struct wsg_rocm_host *tool;

void runtime_load(void);

/* Waits until the tool has heard of all work that ends. */
void runtime_drain(void);

/* The kernel's id. It has 32 registers and 1 KiB of LDS. */
uint64_t runtime_load_kernel(const char *name);

/* 1,000 by 6 threads in blocks of 256 by 2, with 4 KiB of LDS and 16 bytes of scratch. */
void runtime_dispatch(int gpu, uint64_t kernel, uint64_t length_ns);

/* -1 is the host. It takes 5 us. */
void runtime_copy(int from, int to, uint64_t bytes);

#endif
