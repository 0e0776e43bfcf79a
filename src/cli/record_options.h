/* The options of `warpsight record`, and its help. */
#ifndef WSG_CLI_RECORD_OPTIONS_H
#define WSG_CLI_RECORD_OPTIONS_H

#include "launcher/injection.h"

struct wsg_record_options {
    const char *output;
    struct wsg_settings settings;
};

/* Reads up to the command, which is then at `optind`. False if the verb is over, with this exit status. */
bool wsg_record_options_read(int argc, char **argv, struct wsg_record_options *options, int *status);

#endif
