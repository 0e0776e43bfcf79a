/*
 * Lets one Warpsight process of a host at a time reach for a GPU's sampling hardware, so that none is taken between
 * another's check that it is free and its start.
 */
#ifndef WSG_NVIDIA_TURNSTILE_H
#define WSG_NVIDIA_TURNSTILE_H

/* Returns what to leave with. It gives up waiting after a while, as for a process that is stopped in there. */
int wsg_turnstile_enter(void);
void wsg_turnstile_leave(int ticket);

#endif
