/* Pieces of JSON for the sections. Each writes `lead` as it is, and then a value. */
#ifndef WSG_EXPORT_HTML_JSON_TEXT_H
#define WSG_EXPORT_HTML_JSON_TEXT_H

#include <inttypes.h>
#include <string.h>

#include "analysis/table.h"
#include "base/text.h"

static inline void wsg_put_text(FILE *out, const char *lead, struct wsg_text text)
{
    fputs(lead, out);
    wsg_text_write_json(out, text.bytes, text.length);
}

static inline void wsg_put_string(FILE *out, const char *lead, const char *text)
{
    wsg_put_text(out, lead, (struct wsg_text){text, strlen(text)});
}

/* An integer that is not negative, or null. */
static inline void wsg_put_integer(FILE *out, const char *lead, struct wsg_cell cell)
{
    if (cell.known)
        fprintf(out, "%s%" PRIu64, lead, cell.integer);
    else
        fprintf(out, "%snull", lead);
}

#endif
