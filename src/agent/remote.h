/* The program's side of `warpsight ctl`: whether it is wanted to record, and what it answers. Any thread. */
#ifndef WSG_AGENT_REMOTE_H
#define WSG_AGENT_REMOTE_H

#include <stdint.h>

/* Listens, if the recorder does, and learns the state that this process inherits. Once in each process. */
void wsg_remote_open(const char *folder);

/* The time until which it is wanted to record: past while it is stopped, UINT64_MAX if there is no end. */
uint64_t wsg_remote_until_ns(void);

/* Blocks until it has been wanted to record for the first time. */
void wsg_remote_await_start(void);

#endif
