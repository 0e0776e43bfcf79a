/* How the verbs that print tables choose a format and fit the terminal. */
#ifndef WSG_CLI_SCREEN_H
#define WSG_CLI_SCREEN_H

#include "base/error.h"
#include "export/render.h"

enum { WSG_FORMAT_TEXT, WSG_FORMAT_JSON, WSG_FORMAT_CSV };

/* Returns the format of that name, or -EINVAL. */
int wsg_choose_format(const char *word, struct wsg_error *error);

/* To standard output. Returns 0 or -ENOMEM. */
int wsg_print_table(int format, const struct wsg_table *table, const struct wsg_style *style);

/* Sets the style's width and boldness, and returns the lines that fit above a prompt. */
size_t wsg_screen_measure(struct wsg_style *style);

/* 0 unless the text is a positive whole number. */
size_t wsg_positive_number(const char *text);

#endif
