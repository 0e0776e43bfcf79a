/* A verb's table for people to read. The verb may be wsg_program. */
#ifndef WSG_CLI_GRAMMAR_PAGES_H
#define WSG_CLI_GRAMMAR_PAGES_H

#include <stdio.h>

#include "cli/grammar/verb.h"

void wsg_write_help(FILE *out, const struct wsg_verb *verb, size_t width);

/* In man(7). It bears the version's date, so that it is the same whenever it is written. */
void wsg_write_man_page(FILE *out, const struct wsg_verb *verb);

#endif
