/* Tidying up when a signal ends the command. Not for libraries, whose host owns the signals. */
#ifndef WSG_BASE_CLEANUP_H
#define WSG_BASE_CLEANUP_H

/*
 * Has `tidy`, which must be async-signal-safe, called before the process dies of an interrupt, a hang-up, a termination
 * or a closed pipe. A signal that is ignored or already handled is left so. Call it on the main thread.
 */
void wsg_cleanup_on_signal(void (*tidy)(void));

#endif
