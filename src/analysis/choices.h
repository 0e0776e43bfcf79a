/* Turns a user's word into a table, a column or another choice. A word that is none is an error that lists them. */
#ifndef WSG_ANALYSIS_CHOICES_H
#define WSG_ANALYSIS_CHOICES_H

#include "analysis/analysis.h"

/* Returns the word's place in the list, or -EINVAL. */
int wsg_choose(const char *noun, const char *word, const void *list, size_t count,
               const char *(*name)(const void *list, size_t index), struct wsg_error *error);

/* Returns the table's place in wsg_analyses, or -EINVAL. */
int wsg_choose_table(const char *word, struct wsg_error *error);

/* Takes "COLUMN", "COLUMN:asc" or "COLUMN:desc". Unless told, numbers fall and text rises. */
int wsg_choose_order(const struct wsg_analysis *analysis, const char *text, struct wsg_order *order,
                     struct wsg_error *error);

#endif
