/* A site in a table's cells and in a sentence. */
#include <stdio.h>

#include "analysis/sites.h"

/* At most so many bytes, and whole characters. */
static int fitting(struct wsg_text text, size_t most)
{
    size_t length = WSG_MIN(text.length, most);
    while (length && length < text.length && ((unsigned char)text.bytes[length] & 0xC0) == 0x80)
        length--;
    return (int)length;
}

struct wsg_site_phrase wsg_site_phrase(const struct wsg_names *names, uint64_t id)
{
    const struct wsg_site site = wsg_site_get(names, id);
    const int place = fitting(site.place, 80), function = fitting(site.brief, 64);
    const char *more = (size_t)function < site.brief.length ? "…" : "";
    struct wsg_site_phrase phrase;
    if (site.file.length)
        snprintf(phrase.text, sizeof phrase.text, "%.*s (%.*s%s)", place, site.place.bytes, function, site.brief.bytes,
                 more);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.*s%s", function, site.brief.bytes, more);
    return phrase;
}

static struct wsg_cell text_if_any(struct wsg_text text)
{
    return text.length ? wsg_cell_text(text) : (struct wsg_cell){0};
}

void wsg_site_fill(const struct wsg_names *names, uint64_t id, struct wsg_cell *cells)
{
    const struct wsg_site site = wsg_site_get(names, id);
    cells[WSG_SITE_PLACE] = id ? wsg_cell_text(site.place) : wsg_cell_word("(no stack)");
    cells[WSG_SITE_FUNCTION] = text_if_any(site.function);
    cells[WSG_SITE_FILE] = text_if_any(site.file);
    cells[WSG_SITE_LINE] = wsg_cell_integer_if(site.line != 0, site.line);
    cells[WSG_SITE_BINARY] = text_if_any(site.binary);
}

const char *wsg_site_advice(const struct wsg_names *names, uint64_t id)
{
    const struct wsg_site site = wsg_site_get(names, id);
    if (!site.binary.length || site.line || site.nearness < WSG_SITE_OWN)
        return "";
    return site.named
               ? " Native code has lines if it is compiled with -g; --symbols FOLDER finds separate debug files."
               : " An offset stands for code whose binary is stripped, gone or rebuilt; --symbols FOLDER finds a "
                 "copy or a debug file with the same build id.";
}
