/* The stretches of launches that a budget has drawn: the open one, the weights of recent ones, and their rows. */
#ifndef WSG_AGENT_DRAWS_H
#define WSG_AGENT_DRAWS_H

#include <stdatomic.h>

#include "agent/outbox.h"
#include "agent/windows.h"

/* The serial of the open draw, or 0. */
extern _Atomic uint32_t wsg_open_draw;

/* ---- One thread at a time ---- */

/* Closes the open one, if any. `doubt` is the share by which the weight may be off. */
void wsg_draws_open(double weight, double doubt);
void wsg_draws_close(void);

/* Adds to the cost that the next row carries. */
void wsg_draws_charge(double cost_ns);

/* ---- Any thread ---- */

/* As WSG_WORK_WEIGHT has it. */
uint64_t wsg_draws_weight_bits(uint32_t serial);

/* The times in which a draw was open. */
struct wsg_windows *wsg_draws_windows(void);

/* Adds a row for each draw that has closed since the last call. One thread at a time. */
void wsg_draws_deliver(struct wsg_outbox *outbox);

/* A number from 0 up to 1 that no program's rhythm can follow. One thread at a time. */
double wsg_draws_random(void);

/* For a forked child. */
void wsg_draws_abandon(void);

#endif
