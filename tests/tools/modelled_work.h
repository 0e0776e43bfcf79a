/* Seeded models of a decoder's kernels on an H100, for the tests of the format's size and the benchmark of its speed.
 */
#ifndef WSG_TESTS_TOOLS_MODELLED_WORK_H
#define WSG_TESTS_TOOLS_MODELLED_WORK_H

#include "format/writer.h"

enum work_model {
    MODEL_GRAPH, /* replays of one graph */
    MODEL_EAGER, /* a launch call for each kernel */
    MODEL_MIXED, /* replays on four CUDA streams at once, each delivered in buffers of its own, so chunks overlap */
    MODEL_COUNT
};

const char *model_name(enum work_model model);

/* Writes whole steps until there are `kernels`, with a flush every 250 ms. Returns the CPU time of the writer alone. */
uint64_t model_write(struct wsg_writer *writer, enum work_model kind, uint64_t kernels);

#endif
