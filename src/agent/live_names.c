#include "agent/live_names.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/demangle.h"
#include "base/shorten.h"
#include "base/text.h"

enum { HEAD_BYTES = 124, TAIL_BYTES = 60 };
_Static_assert(HEAD_BYTES + TAIL_BYTES + sizeof "... #12345678" <= WSG_LIVE_NAME_BYTES, "a cut name fits");

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static void set_name(struct wsg_live_row *row, const char *text, size_t length)
{
    char head[2 * WSG_LIVE_NAME_BYTES], end[4 * TAIL_BYTES + 1];
    if (wsg_text_for_terminal(head, sizeof head, text, length) < sizeof row->name) {
        snprintf(row->name, sizeof row->name, "%s", length ? head : "(unnamed)");
        return;
    }
    wsg_text_for_terminal(head, HEAD_BYTES + 1, text, length);
    size_t from = length - WSG_MIN(length, TAIL_BYTES);
    while (from < length && continues_character(text[from]))
        from++;
    const size_t end_bytes = wsg_text_for_terminal(end, sizeof end, text + from, length - from);
    const char *tail = end + end_bytes - WSG_MIN(end_bytes, TAIL_BYTES);
    while (continues_character(*tail))
        tail++;
    snprintf(row->name, sizeof row->name, "%s...%s #%08" PRIx64, head, tail, row->id >> 32);
}

void wsg_live_name_kernel(struct wsg_live_row *row, struct wsg_text symbol)
{
    char *full = NULL, *brief = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&full, &length);
    if (out) {
        wsg_demangle(out, symbol);
        brief = fclose(out) == 0 ? malloc(length + 1) : NULL;
    }
    if (brief)
        set_name(row, brief, wsg_shorten_symbol(brief, full, length));
    else
        set_name(row, symbol.bytes, symbol.length);
    free(brief);
    free(full);
}

/* Of a long level only as much is joined as could be shown. */
void wsg_live_name_region(struct wsg_live_row *row, const struct wsg_text *levels, size_t count)
{
    char path[WSG_LIVE_LEVELS * (WSG_LIVE_NAME_BYTES + TAIL_BYTES + 1)];
    size_t length = 0;
    for (const struct wsg_text *level = levels; level < levels + count; level++) {
        const size_t head = WSG_MIN(level->length, WSG_LIVE_NAME_BYTES);
        const size_t tail = WSG_MIN(level->length - head, TAIL_BYTES);
        if (level > levels)
            path[length++] = '/';
        memcpy(path + length, level->bytes, head);
        memcpy(path + length + head, level->bytes + level->length - tail, tail);
        length += head + tail;
    }
    set_name(row, path, length);
}
