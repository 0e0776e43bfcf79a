/* Runs the user's command as if no recorder stood between it and its caller. */
#ifndef WSG_LAUNCHER_PROGRAM_H
#define WSG_LAUNCHER_PROGRAM_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "host/family.h"
#include "launcher/witness.h"

enum { WSG_EXIT_CANNOT_RUN = 126, WSG_EXIT_NOT_FOUND = 127, WSG_EXIT_SIGNAL = 128 };

struct wsg_program {
    pid_t pid;
    int wait_status; /* once it is reaped */
    struct wsg_family family;
    sigset_t awaited;
    struct wsg_witness witness;
};

/*
 * Returns once the command has been executed, or a negative errno if it can't be. The signals that are meant for the
 * program stay blocked from here on, so that none keeps the recorder from closing.
 */
int wsg_program_start(struct wsg_program *program, char *const *command, struct wsg_error *error);

/* Waits for at most about that long, passing on signals. Returns whether the program has ended. */
bool wsg_program_wait(struct wsg_program *program, uint64_t timeout_ns);

/* Once it has ended. Until then, /proc still shows what it has used. */
void wsg_program_reap(struct wsg_program *program);

/* As a shell would give it. */
int wsg_program_status(const struct wsg_program *program);

/* Walks the program and its descendants, as far as they are alive, until `visit` returns false. */
void wsg_program_each_process(const struct wsg_program *program,
                              bool (*visit)(const struct wsg_process *process, void *context), void *context);

/* Descendants that outlive the program. */
struct wsg_survivors {
    size_t count;
    pid_t pid; /* of one of them */
    char name[16];
};

struct wsg_survivors wsg_program_survivors(const struct wsg_program *program);

#endif
