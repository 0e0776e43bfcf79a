/* What the verbs that read a recording share: -i, the filters, opening, and the warnings. */
#ifndef WSG_CLI_INPUT_H
#define WSG_CLI_INPUT_H

#include <getopt.h>

#include "analysis/profile.h"

/* A verb numbers its own long options from WSG_OPTION_OWN. */
enum {
    WSG_OPTION_FROM = 256,
    WSG_OPTION_TO,
    WSG_OPTION_PROCESS,
    WSG_OPTION_DEVICE,
    WSG_OPTION_REGION,
    WSG_OPTION_NAME,
    WSG_OPTION_STEP,
    WSG_OPTION_SYMBOLS,
    WSG_OPTION_LINE_IN,
    WSG_OPTION_LINE_OUTSIDE,
    WSG_OPTION_SOURCE_DIR,
    WSG_OPTION_OWN
};

#define WSG_INPUT_SHORT_OPTIONS "i:"

/* clang-format off */
#define WSG_INPUT_LONG_OPTIONS                                \
    {"input", required_argument, NULL, 'i'},                  \
    {"from", required_argument, NULL, WSG_OPTION_FROM},       \
    {"to", required_argument, NULL, WSG_OPTION_TO},           \
    {"process", required_argument, NULL, WSG_OPTION_PROCESS}, \
    {"device", required_argument, NULL, WSG_OPTION_DEVICE},   \
    {"region", required_argument, NULL, WSG_OPTION_REGION},   \
    {"step", required_argument, NULL, WSG_OPTION_STEP},       \
    {"symbols", required_argument, NULL, WSG_OPTION_SYMBOLS}, \
    {"line-in", required_argument, NULL, WSG_OPTION_LINE_IN}, \
    {"line-outside", required_argument, NULL, WSG_OPTION_LINE_OUTSIDE}, \
    {"name", required_argument, NULL, WSG_OPTION_NAME}

/* For the verbs that show source. */
#define WSG_SOURCE_DIR_OPTION {"source-dir", required_argument, NULL, WSG_OPTION_SOURCE_DIR}
#define WSG_SOURCE_DIR_HELP "      --source-dir DIR  where to look for source that the recording lacks; may be repeated\n"
/* clang-format on */

/* The lines of --help for these options. Descriptions start in column 24. */
extern const char wsg_input_help[];

/* Start with all zeroes, and don't move it once it is open. */
struct wsg_input {
    const char **paths;
    size_t path_count, path_capacity;
    struct wsg_filter_request request;
    size_t term_capacity;
    struct wsg_word_list source_folders;
    /* Set by wsg_input_open */
    struct wsg_recording *recording;
    struct wsg_names names;
    struct wsg_filter filter;
    struct wsg_profile profile; /* left for the verb to read */
};

/* These print what is wrong and return an exit status. */

/* For the `default:` of a verb's getopt_long switch: takes the options above and refuses any other. */
int wsg_input_option(struct wsg_input *input, int option, char **argv);

/* Takes the words left after the options as more paths; warpsight.data if there is none. */
int wsg_input_take_paths(struct wsg_input *input, int argc, char **argv);

/* Does that, opens the paths and resolves the filter. */
int wsg_input_open(struct wsg_input *input, int argc, char **argv);

/* Prints on stderr, a bounded number of lines, what was lost, what is incomplete and what the writers warned of. */
void wsg_input_warn(struct wsg_input *input);

/* Safe at any stage. */
void wsg_input_close(struct wsg_input *input);

#endif
