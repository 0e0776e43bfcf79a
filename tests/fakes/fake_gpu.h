/*
 * A simulated GPU for tests, exported by the fake libcuda.so.1 and seen through the fake libcupti. Its calls stand for
 * the CUDA runtime's: the first one runs cuInit. Any thread may call them. fake_gpu.py offers the same to Python.
 *
 * Work takes real time. It starts when its stream is free and ends exactly `length_ns` later.
 *
 * The environment sets the machine up:
 *   WARPSIGHT_CUPTI        the fake libcupti: BUILD/tests/fakes/cupti-{12.1,12.6,12.9,13.0,13.2,13.3}/libcupti.so
 *   FAKE_DRIVER            what cuDriverGetVersion says (13000)
 *   CUDA_VISIBLE_DEVICES   indices of its GPUs ("0,1"); a GPU's index is the last byte of its UUID
 *   FAKE_MIG               if set, the GPUs are MIG instances
 *   FAKE_HIDDEN_GPU        the name of one more GPU, which CUPTI reports as not visible
 *   FAKE_MACHINE, FAKE_CHIP, FAKE_COUNTERS   see fake_counters.h, and fake_stalls.h for PC samples
 *   FAKE_FAULT             makes a call of either library go wrong: see fault.h
 */
#ifndef WSG_TESTS_FAKE_GPU_H
#define WSG_TESTS_FAKE_GPU_H

#include <stdbool.h>
#include <stdint.h>

enum { FAKE_STREAMS = 64 }; /* a stream is a number below this, which is also its id in records */

/* What the calling thread's later calls go through. A runtime call makes a driver call of the same correlation id. */
enum fake_api { FAKE_RUNTIME, FAKE_DRIVER, FAKE_PER_THREAD_STREAMS };
void fake_use_api(enum fake_api api);

/* Makes a device's primary context current on this thread. A thread with none uses device 0. */
void fake_set_device(int device);

enum fake_direction { FAKE_HOST_TO_DEVICE = 1, FAKE_DEVICE_TO_HOST = 2, FAKE_DEVICE_TO_DEVICE = 8 };

void fake_kernel(const char *name, uint64_t length_ns, unsigned stream);
void fake_copy(enum fake_direction direction, uint64_t bytes, uint64_t length_ns, unsigned stream);
void fake_peer_copy(int target_device, uint64_t bytes, uint64_t length_ns, unsigned stream);
void fake_memset(uint64_t bytes, uint64_t length_ns, unsigned stream);

/* A kernel that is over at once and whose record has exactly these times, however absurd. */
void fake_kernel_dated(const char *name, uint64_t start, uint64_t end, unsigned stream);

/* Waits for the current device. */
void fake_synchronize(void);
void fake_stream_synchronize(unsigned stream);

/* An event is a number below FAKE_STREAMS. */
void fake_event_record(unsigned event, unsigned stream);
void fake_stream_wait_event(unsigned stream, unsigned event);
void fake_event_synchronize(unsigned event);

void fake_profiler_start(void);
void fake_profiler_stop(void);

/* Graphs, executable or not. Between begin and end, this thread's work becomes nodes and does not run. */
struct fake_graph;
void fake_capture_begin(void);
void fake_capture_body(void); /* the rest is a conditional node's body, reported with no correlation id as by 13.0 */
struct fake_graph *fake_capture_end(void); /* NULL if any thread has meanwhile waited for a whole device */
void fake_graph_add_child(struct fake_graph *parent, const struct fake_graph *child);
struct fake_graph *fake_graph_clone(const struct fake_graph *graph);
struct fake_graph *fake_graph_instantiate(const struct fake_graph *graph);
void fake_graph_update(struct fake_graph *executable, const struct fake_graph *same_shape);
void fake_graph_launch(const struct fake_graph *executable, unsigned stream);
void fake_graph_destroy(struct fake_graph *graph);
uint64_t fake_graph_node_id(const struct fake_graph *graph, unsigned index); /* as records have it, if executable */

/* nvtxRangePushA and nvtxRangePop, for callers that have no NVTX of their own. */
void fake_range_push(const char *name);
void fake_range_pop(void);

/* Another tool that uses the libcupti in WARPSIGHT_CUPTI. Subscribing returns CUPTI's answer. */
int fake_other_tool_subscribe(const char *name, bool allow_several);
void fake_other_tool_unsubscribe(void);
void fake_other_tool_trace_kernels(void); /* unless it is one of several subscribers, this takes the buffer callbacks */
uint64_t fake_other_tool_kernels(void);   /* flushes; the number of kernel records that it has had */

/* Trouble inside CUPTI. These do nothing until it is loaded. */
void fake_drop_records(uint64_t count);           /* the next so many records are dropped, and counted as such */
void fake_step_wall_clock(int64_t step_ns);       /* as CUPTI alone sees it */
void fake_fatal_error(const char *message);       /* CUPTI says so, and traces no more */
void fake_during_flush(void (*run)(bool forced)); /* runs on CUPTI's thread, before each flush hands buffers back */

/*
 * This thread's next flush begins with `run`. Until then the plain flushes of other threads hand nothing back, as if
 * they had come earlier, so a test need not mind when the periodic one falls. NULL takes it back.
 */
void fake_reserve_flush(void (*run)(void));

/* What CUPTI has been asked for. */
struct fake_cupti_state {
    uint64_t kinds; /* bit N: CUpti_ActivityKind N is on, for any subscriber */
    uint64_t subscribers, flushes, forced_flushes, finalizations;
    uint64_t records; /* made so far, those dropped included */
};
void fake_cupti_state(struct fake_cupti_state *state);

/* Acts out one of transcripts/, which must be of the loaded CUPTI's version. */
void fake_replay(const char *path);

#endif
