/*
 * Tells a signal that was sent to the recorder alone from one sent to its whole process group or job, which the program
 * has received too. Nothing in a signal says which it was, so an idle process of the group is asked if it got one.
 */
#ifndef WSG_LAUNCHER_WITNESS_H
#define WSG_LAUNCHER_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

struct wsg_witness {
    pid_t pid; /* 0 if it could not be started; it then sees nothing */
    int socket;
};

/* The signals to ask about must be blocked. `command` is the program's arguments, a tail of main's own. */
void wsg_witness_start(struct wsg_witness *witness, char *const *command);

/* Whether it has received the signal since it was last asked. A "no" takes a twentieth of a second. */
bool wsg_witness_saw(const struct wsg_witness *witness, int signal_number);

void wsg_witness_stop(struct wsg_witness *witness);

#endif
