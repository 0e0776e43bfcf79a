/* A part of the page's data: deflated and in base64, so that no text of a user's ever meets the HTML parser. */
#define ZLIB_CONST
#include <stdarg.h>
#include <stdlib.h>
#include <zlib.h>

#include "export/html/base64.h"
#include "export/html/html.h"

struct part {
    FILE *out;
    z_stream deflater;
    unsigned char packed[3 << 14];
};

static void drain(struct part *part)
{
    wsg_write_base64(part->out, part->packed, sizeof part->packed - part->deflater.avail_out);
    part->deflater.next_out = part->packed;
    part->deflater.avail_out = sizeof part->packed;
}

static ssize_t write_part(void *cookie, const char *bytes, size_t length)
{
    struct part *part = cookie;
    for (size_t done = 0; done < length;) {
        part->deflater.next_in = (const unsigned char *)bytes + done;
        done += part->deflater.avail_in = (unsigned)WSG_MIN(length - done, (size_t)1 << 30);
        while (part->deflater.avail_in) {
            deflate(&part->deflater, Z_NO_FLUSH);
            if (part->deflater.avail_out == 0)
                drain(part);
        }
    }
    return (ssize_t)length;
}

static int close_part(void *cookie)
{
    struct part *part = cookie;
    while (deflate(&part->deflater, Z_FINISH) == Z_OK)
        drain(part);
    drain(part);
    fputs("</script>\n", part->out);
    deflateEnd(&part->deflater);
    free(part);
    return 0;
}

FILE *wsg_html_part(struct wsg_html *page, const char *name_format, ...)
{
    struct part *part = calloc(1, sizeof *part);
    if (!part)
        return NULL;
    FILE *stream = NULL;
    if (deflateInit(&part->deflater, Z_DEFAULT_COMPRESSION) == Z_OK)
        stream = fopencookie(part, "w", (cookie_io_functions_t){.write = write_part, .close = close_part});
    if (!stream) {
        deflateEnd(&part->deflater);
        free(part);
        return NULL;
    }
    part->out = page->out;
    part->deflater.next_out = part->packed;
    part->deflater.avail_out = sizeof part->packed;
    va_list args;
    va_start(args, name_format);
    fputs("<script type=\"application/octet-stream\" id=\"part:", page->out);
    vfprintf(page->out, name_format, args);
    fputs("\">", page->out);
    va_end(args);
    return stream;
}
