/* Runs a probe in a child process, so that a crash or a hang in vendor code becomes a finding. */
#ifndef WSG_LAUNCHER_ISOLATE_H
#define WSG_LAUNCHER_ISOLATE_H

#include "nvidia/probe.h"

/*
 * Returns the probe's result and fills in `probe` with all that it found before it ended. A crash gives -ECANCELED and
 * a hang -ETIMEDOUT, with the error naming the step. The child leaves by exit(), so that an injected library can close.
 */
int wsg_isolate(int (*run)(struct wsg_probe *probe), uint64_t timeout_ns, struct wsg_probe *probe);

#endif
