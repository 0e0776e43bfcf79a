/*
 * The recorder's side of telemetry. The host's collectors run in one child process and each GPU vendor's in another, so
 * that a crash in a vendor's library costs only that vendor's tracks:
 *
 *     start, start the program, begin, check whenever a child may have ended, stop
 *
 * A struct of all zeroes samples nothing, and every call but `start` then does nothing.
 */
#ifndef WSG_LAUNCHER_TELEMETRY_H
#define WSG_LAUNCHER_TELEMETRY_H

#include "format/writer.h"
#include "launcher/telemetry_process.h"

struct wsg_telemetry_run {
    struct wsg_telemetry_shared *shared;
    struct wsg_helper helpers[WSG_MOST_COLLECTORS];
    unsigned failures[WSG_MOST_COLLECTORS];
    size_t count;
};

/*
 * Waits for a GPU's collector only if the settings name devices. The only error is -EINVAL, for one that is not there;
 * nothing is then left to stop. The settings must have been checked.
 */
int wsg_telemetry_run_start(struct wsg_telemetry_run *run, const struct wsg_settings *settings,
                            const struct wsg_job *job, struct wsg_error *error);

/* Has the samples written to a folder. --delay counts from `began_ns`. */
void wsg_telemetry_run_begin(struct wsg_telemetry_run *run, const char *folder, uint64_t began_ns,
                             const struct wsg_family *program);

/* Replaces a process that has died. The recorder's own stream, which may be NULL, is for what no other can note. */
void wsg_telemetry_run_check(struct wsg_telemetry_run *run, struct wsg_writer *writer);

/* Takes a last sample, before the program is reaped. Returns the number of streams that were written. */
size_t wsg_telemetry_run_stop(struct wsg_telemetry_run *run, const struct wsg_family *program,
                              struct wsg_writer *writer);

#endif
