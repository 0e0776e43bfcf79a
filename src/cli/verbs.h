/* The verbs of the command. Each gets the arguments from its own name on, and returns the exit status. */
#ifndef WSG_CLI_VERBS_H
#define WSG_CLI_VERBS_H

#include "format/folder.h"

enum { WSG_EXIT_OK, WSG_EXIT_FAILED, WSG_EXIT_USAGE };

int wsg_verb_record(int argc, char **argv);
int wsg_verb_report(int argc, char **argv);
int wsg_verb_view(int argc, char **argv);
int wsg_verb_diff(int argc, char **argv);
int wsg_verb_annotate(int argc, char **argv);
int wsg_verb_export(int argc, char **argv);
int wsg_verb_query(int argc, char **argv);
int wsg_verb_ctl(int argc, char **argv);
int wsg_verb_top(int argc, char **argv);
int wsg_verb_monitor(int argc, char **argv);
int wsg_verb_metrics(int argc, char **argv);
int wsg_verb_doctor(int argc, char **argv);

/* Prints what is wrong with a verb's arguments and where its help is. Returns WSG_EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) int wsg_usage_error(const char *verb, const char *format, ...);

/* The same for getopt_long's results '?' and ':'. The option string must begin with ':' or "+:". */
int wsg_option_error(int result, char **argv);

#endif
