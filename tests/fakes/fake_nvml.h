/*
 * The fake libnvidia-ml.so.1, in BUILD/tests/fakes/nvml. It shows the simulated machine of fake_counters.h: with
 * FAKE_MACHINE set, its readings follow the work of every process there. Its figures and habits are an H100's under
 * driver 580, as transcripts/nvml-580.json has them.
 *
 *   FAKE_GPUS    how many there are, up to 8 (2), whatever CUDA_VISIBLE_DEVICES says
 *   FAKE_MIG     if set, there is one GPU instead, with that many instances
 *   FAKE_CHIP    GH100 (the default) has GPM, NVLink and a memory sensor; any other has a fan instead
 *   FAKE_FAULT   see fault.h
 *   FAKE_NVML    any of these, with commas:
 *                  lost@N       GPU 1 falls off the bus at the Nth question about its load; at 0 it has no handle
 *                  forbidden    GPU 0 may not be opened
 *                  host-pids    processes are listed under the pid of init, as if by a host's numbering
 *                  long-entries they are listed as early builds of driver 535 did
 *                  no-energy    there is no energy counter
 *                  no-nvlink
 *                  hot          GPU 0 is throttled for its temperature
 *                  gpm-yields   GPM refuses while the GPU's hardware counters are sampled
 *   FAKE_NVML_LOG   a file to which the name of every call is added
 *
 * The library in nvml/old is driver 525's, which lacks the newer calls and fields.
 */
#ifndef WSG_TESTS_FAKE_NVML_H
#define WSG_TESTS_FAKE_NVML_H

#include <stddef.h>
#include <sys/types.h>

#include "counter_wire.h"

/* Power is the idle figure plus the SMs' activity times the other. Above the limit the GPU is throttled. */
#define FAKE_IDLE_WATTS 75.0
#define FAKE_LOAD_WATTS 625.0
#define FAKE_LIMIT_WATTS 700.0
#define FAKE_MEMORY_BYTES 85520809984ULL
#define FAKE_RESERVED_BYTES 503316480ULL
#define FAKE_PROCESS_BYTES 916455424ULL /* of each process that has worked on a GPU */

/* These are the fake driver's, and take a GPU's index in the machine. */
struct fake_sample fake_machine_between(int gpu, uint64_t start_ns, uint64_t end_ns);
size_t fake_machine_users(int gpu, pid_t *pids, size_t room);
bool fake_machine_sampled(int gpu);

#endif
