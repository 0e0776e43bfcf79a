/* One run of a command under the recorder, from claiming the folder to closing the recorder's own stream. */
#ifndef WSG_LAUNCHER_SESSION_H
#define WSG_LAUNCHER_SESSION_H

#include "launcher/injection.h"
#include "launcher/program.h"
#include "sampler/sample_stream.h"

struct wsg_outcome {
    int status;        /* to exit with; after an error, 126 or 127 if the command is at fault and otherwise 0 */
    int signal_number; /* that ended the program, or 0 */
    bool kept_old;     /* the last recording moved to NAME.old */
    bool shared;       /* other recorders of the run may write to the folder */
    bool stood_by;     /* to its end, so that nothing was to be recorded */
    bool refused;      /* the error is in the settings */
    bool amd_untraced; /* its work on AMD's GPUs could not be seen */
    struct wsg_survivors survivors;
    struct wsg_sample_totals counters; /* of this recorder's sampler */
};

/* An error means that the command did not run and that no recording changed. Later trouble is logged as a warning. */
int wsg_session_run(char *const *command, const char *folder, const struct wsg_settings *asked,
                    struct wsg_outcome *outcome, struct wsg_error *error);

#endif
