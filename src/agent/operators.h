/*
 * Follows PyTorch's operators through its RecordFunction callbacks, on every thread. Nothing is written for an operator
 * unless it launches work or makes a node for the backward pass.
 */
#ifndef WSG_AGENT_OPERATORS_H
#define WSG_AGENT_OPERATORS_H

#include <stdbool.h>
#include <stdint.h>

/* What python/annotate/_warpsight_annotate/operators.py has found of this build of PyTorch. Offsets are in bytes. */
struct wsg_torch {
    const char *(*name)(const void *record); /* at::RecordFunction::name */
    uint64_t (*next_sequence)(void);         /* at::sequence_number::peek */
    uint64_t (*thread)(void);                /* at::RecordFunction::currentThreadId */
    const void *undefined_tensor;
    uint64_t record_sequence, record_inputs, record_forward_thread;
    uint64_t tensor_tag, list_tag, list_items, tensor_sizes;
};

/* Each as the C++ ABI of x86-64 calls it: a start returns a smart pointer, through its first argument. */
struct wsg_torch_callbacks {
    void **(*start)(void **context, const void *record);
    void **(*start_backward)(void **context, const void *record);
    void (*end)(const void *record, void *context);
};

/* Once, before the callbacks are registered. */
const struct wsg_torch_callbacks *wsg_operators_follow(const struct wsg_torch *given);

/* Before each launch of a kernel, written or not. */
void wsg_operators_count_kernel(void);

/* Writes the calling thread's innermost operator, if any, for its next entry: a launch or else a graph's node. */
void wsg_operators_write(bool for_node);

#endif
