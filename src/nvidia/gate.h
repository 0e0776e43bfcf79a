/*
 * Holds the program's CUDA calls back for a moment, and knows when a graph is being captured. Stopping PC sampling
 * while another thread launches deadlocks inside CUPTI, and waiting for a context breaks any thread's capture. So:
 *
 *     if (wsg_gate_drain()) {
 *         unless a graph is being captured: wait for the GPU, and if (wsg_gate_shut()) change the sampling
 *         wsg_gate_open();
 *     }
 *
 * The GPU's work may itself be waiting for a call that is held. So until the gate is shut, a call that has waited for
 * two seconds forces it open again.
 */
#ifndef WSG_NVIDIA_GATE_H
#define WSG_NVIDIA_GATE_H

#include <stdbool.h>

/* Around a CUDA call. They may nest, and a leave without an entry does nothing. */
void wsg_gate_enter(void);
void wsg_gate_leave(void);

/* Within such a call: it began or ended a capture. */
void wsg_gate_count_capture(bool began);
bool wsg_gate_is_capturing(void);

/* Holds other threads' new calls back and waits for those under way. False if that takes too long. */
bool wsg_gate_drain(void);

/* False if it was forced open meanwhile. */
bool wsg_gate_shut(void);

void wsg_gate_open(void);

/* Forgets the calls and captures under way, whose ends are not heard of in a new subscription or a forked child. */
void wsg_gate_reset(void);

#endif
