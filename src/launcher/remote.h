/*
 * The recorder's side of `warpsight ctl`. It keeps the state that later processes inherit, and switches the samplers:
 *
 *     open, start the samplers and the program, serve, close
 *
 * Without an option that asks for control, nothing listens and these do nothing.
 */
#ifndef WSG_LAUNCHER_REMOTE_H
#define WSG_LAUNCHER_REMOTE_H

#include "launcher/injection.h"
#include "launcher/job.h"

/* Sets the environment for the program, and the settings' `sampler_switch`. Fails only under --standby or --control. */
int wsg_recorder_remote_open(struct wsg_settings *settings, struct wsg_error *error);

void wsg_recorder_remote_serve(char *const *command, const char *folder, const struct wsg_job *job);

/* Returns whether the program stood by to its end. */
bool wsg_recorder_remote_close(void);

#endif
