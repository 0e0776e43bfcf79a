#include "cli/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/choices.h"
#include "base/array.h"

enum { USUAL_WIDTH = 120, NARROWEST = 40, WIDEST = 10000, USUAL_HEIGHT = 40, TALLEST = 50, PROMPT_LINES = 2 };

static const struct format {
    const char *name;
    int (*render)(FILE *out, const struct wsg_table *table, const struct wsg_style *style);
} formats[] = {
    [WSG_FORMAT_TEXT] = {"text", wsg_render_text},
    [WSG_FORMAT_JSON] = {"json", wsg_render_json},
    [WSG_FORMAT_CSV] = {"csv", wsg_render_csv},
};

static const char *format_name(const void *list, size_t index)
{
    return ((const struct format *)list)[index].name;
}

int wsg_choose_format(const char *word, struct wsg_error *error)
{
    return wsg_choose("format", word, formats, WSG_COUNT_OF(formats), format_name, error);
}

int wsg_print_table(int format, const struct wsg_table *table, const struct wsg_style *style)
{
    return formats[format].render(stdout, table, style);
}

size_t wsg_positive_number(const char *text)
{
    return text && text[strspn(text, "0123456789")] == '\0' ? strtoull(text, NULL, 10) : 0;
}

size_t wsg_screen_measure(struct wsg_style *style)
{
    struct winsize window = {0};
    bool terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    size_t width = wsg_positive_number(getenv("COLUMNS")), height = wsg_positive_number(getenv("LINES"));
    width = width ? width : window.ws_col ? window.ws_col : USUAL_WIDTH;
    height = height ? height : window.ws_row ? window.ws_row : USUAL_HEIGHT;
    style->width = WSG_MIN(WSG_MAX(width, NARROWEST), WIDEST);
    const char *term = getenv("TERM"), *no_color = getenv("NO_COLOR");
    style->bold = terminal && term && strcmp(term, "dumb") != 0 && !(no_color && *no_color);
    return WSG_MIN(WSG_MAX(height, PROMPT_LINES), TALLEST) - PROMPT_LINES;
}
