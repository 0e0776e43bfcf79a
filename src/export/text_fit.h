/* Fits users' text into a number of terminal columns. */
#ifndef WSG_EXPORT_TEXT_FIT_H
#define WSG_EXPORT_TEXT_FIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Any bytes as a string that is safe to print, for the caller to free; NULL when memory runs out. */
char *wsg_printable(const char *bytes, size_t length);

/* The rest take printable text. */

size_t wsg_text_width(const char *text);

/* Writes the text and a newline, breaking lines at `width`. The first starts at column `indent`, as the others will. */
void wsg_write_wrapped(FILE *out, const char *text, size_t indent, size_t width);

enum { WSG_MOST_FOCI = 4 };

/* What must survive when a text is cut. Offsets are in bytes. */
struct wsg_emphasis {
    bool end;                   /* its end says more than its start */
    size_t anchor;              /* where its most telling template argument begins; 0 if it has none */
    size_t foci[WSG_MOST_FOCI]; /* where it differs from others */
    size_t focus_count;
};

/* A copy no wider than `width` >= 1, with "…" for what is left out, for the caller to free; NULL without memory. */
char *wsg_text_fit(const char *text, size_t width, const struct wsg_emphasis *emphasis);

#endif
