/*
 * Fits a listing's rows to the terminal. Figures stand to the left of the text and stalls to its right; where both do
 * not fit, the text keeps the line and the stalls take the next.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "export/listing/model.h"
#include "export/text_fit.h"

enum { GAP = 2, SHARE_WIDTH = 6, WIDE_ENOUGH_FOR_COUNTS = 100, ONE_STALL_WIDTH = 23, MOST_STALLS = 3 };
enum { HOT_PERCENT = 20, WARM_PERCENT = 5, LESSER_STALL_PERCENT = 10 };

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[1;31m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"

struct printer {
    FILE *out;
    const struct wsg_listing *listing;
    const struct wsg_style *style;
    int count_width, number_width; /* the first is 0 on a narrow terminal */
    size_t gutter, room;           /* left and right of the text's start */
    size_t stall_column;           /* from the text's start */
};

struct wsg_label wsg_listing_share(const struct wsg_listing *listing, uint64_t samples)
{
    struct wsg_label share;
    double percent = wsg_listing_percent(listing, samples);
    snprintf(share.text, sizeof share.text, "%s%.1f%%", percent < 0.05 ? "<" : "", WSG_MAX(percent, 0.1));
    return share;
}

static void paint(const struct printer *printer, const char *colour, int width, const char *text)
{
    bool painted = printer->style->bold && *colour && *text;
    fprintf(printer->out, "%s%*s%s", painted ? colour : "", width, text, painted ? "\033[0m" : "");
}

static const char *heat_of(const struct printer *printer, const struct wsg_listing_row *row)
{
    double percent = row->stalls ? wsg_listing_percent(printer->listing, row->stalls->all.samples) : 0;
    return row->type == WSG_ROW_UNDER ? DIM : percent >= HOT_PERCENT ? RED : percent >= WARM_PERCENT ? YELLOW : "";
}

static void write_gutter(const struct printer *printer, const struct wsg_listing_row *row)
{
    struct wsg_label share = {""}, count = {""};
    if (row->stalls) {
        share = wsg_listing_share(printer->listing, row->stalls->all.samples);
        count = wsg_label_count(row->stalls->all.samples);
    }
    paint(printer, heat_of(printer, row), SHARE_WIDTH, share.text);
    if (printer->count_width)
        paint(printer, heat_of(printer, row), GAP + printer->count_width, count.text);
    paint(printer, DIM, GAP + printer->number_width, row->number);
    paint(printer, DIM, 0, row->type == WSG_ROW_GAP ? " ┆" : " │");
}

/* The leading stall whatever the room, and the next ones that matter and fit. NULL when memory runs out. */
static char *word_stalls(const struct printer *printer, const struct wsg_stalls *stalls, size_t room)
{
    char words[256] = "";
    for (size_t i = 0; i < WSG_MIN(stalls->count, MOST_STALLS); i++) {
        double percent = 100.0 * (double)stalls->items[i].count.samples / (double)stalls->all.samples;
        size_t used = strlen(words);
        snprintf(words + used, sizeof words - used, "%s%.64s %.0f%%", i ? ", " : "",
                 wsg_stall_name(printer->listing->profile->names->recording, stalls->items[i].reason).bytes, percent);
        if (i > 0 && (percent < LESSER_STALL_PERCENT || strlen(words) > room)) {
            words[used] = '\0';
            break;
        }
    }
    return wsg_printable(words, strlen(words));
}

static int write_fitted(const struct printer *printer, const char *colour, const char *text, size_t room, bool end)
{
    char *fitted = wsg_text_fit(text, room, &(struct wsg_emphasis){.end = end});
    if (!fitted)
        return -ENOMEM;
    paint(printer, colour, 0, fitted);
    free(fitted);
    return 0;
}

static int write_stalls(const struct printer *printer, const struct wsg_listing_row *row)
{
    size_t used = wsg_text_width(row->text), column = WSG_MAX(printer->stall_column, used ? used + GAP : 0);
    char *words = word_stalls(printer, row->stalls, printer->room - WSG_MIN(printer->room, column));
    if (!words)
        return -ENOMEM;
    size_t width = WSG_MIN(wsg_text_width(words), printer->room);
    bool beside = column + width <= printer->room;
    int result = 0;
    if (beside || wsg_listing_percent(printer->listing, row->stalls->all.samples) >= WSG_NOTABLE_PERCENT) {
        if (!beside) {
            if (used) {
                putc('\n', printer->out);
                write_gutter(printer, &(struct wsg_listing_row){WSG_ROW_UNDER, NULL, "", NULL});
            }
            used = 0;
            column = WSG_MIN(printer->stall_column, printer->room - width);
        }
        fprintf(printer->out, "%*s", (int)(column - used + !used), "");
        result = write_fitted(printer, heat_of(printer, row), words, width, false);
    }
    free(words);
    return result;
}

/* Under an instruction or inlined line that has all of its line's samples, the same stalls would only be noise. */
static bool repeats_its_line(const struct wsg_listing_row *row)
{
    const struct wsg_listing_row *line = row;
    while (line->type == WSG_ROW_UNDER)
        line--;
    return line != row && line->stalls && line->stalls->all.samples == row->stalls->all.samples;
}

static int write_row(const struct printer *printer, const struct wsg_listing_row *row)
{
    const char *colour = row->type == WSG_ROW_UNDER ? CYAN
                         : row->type == WSG_ROW_GAP ? DIM
                         : *heat_of(printer, row)   ? BOLD
                                                    : "";
    write_gutter(printer, row);
    fputs(*row->text ? " " : "", printer->out);
    int result = write_fitted(printer, colour, row->text, printer->room, false);
    if (result == 0 && row->stalls && !repeats_its_line(row))
        result = write_stalls(printer, row);
    putc('\n', printer->out);
    return result;
}

static void write_headings(const struct printer *printer, bool source)
{
    const char *text = printer->stall_column < strlen("source") + GAP ? "" : source ? "source" : "SASS";
    paint(printer, DIM, SHARE_WIDTH, "share");
    if (printer->count_width)
        paint(printer, DIM, GAP + printer->count_width, "samples");
    paint(printer, DIM, GAP + printer->number_width, source ? "line" : "offset");
    paint(printer, DIM, 0, " │ ");
    paint(printer, DIM, -(int)printer->stall_column, text);
    paint(printer, DIM, 0, "stalls");
    putc('\n', printer->out);
}

static void measure(struct printer *printer)
{
    const struct wsg_listing *listing = printer->listing;
    const size_t width = printer->style->width;
    size_t number = strlen("line"), text = 0;
    for (const struct wsg_listing_row *row = listing->rows; row < listing->rows + listing->row_count; row++) {
        number = WSG_MAX(number, strlen(row->number));
        if (row->stalls && *row->text)
            text = WSG_MAX(text, wsg_text_width(row->text) + GAP);
    }
    size_t count = WSG_MAX(strlen("samples"), strlen(wsg_label_count(listing->kernel->stalls.all.samples).text));
    printer->count_width = width >= WIDE_ENOUGH_FOR_COUNTS ? (int)count : 0;
    printer->number_width = (int)number;
    printer->gutter = SHARE_WIDTH + (printer->count_width ? GAP + count : 0) + GAP + number + strlen(" | ");
    printer->room = width - printer->gutter;
    printer->stall_column = WSG_MIN(text, printer->room - WSG_MIN(printer->room, ONE_STALL_WIDTH));
}

int wsg_listing_print_rows(FILE *out, const struct wsg_listing *listing, const struct wsg_style *style)
{
    struct printer printer = {.out = out, .listing = listing, .style = style};
    measure(&printer);
    int result = 0;
    enum wsg_row_type headed = WSG_ROW_TITLE;
    for (size_t i = 0; i < listing->row_count && result == 0; i++) {
        const struct wsg_listing_row *row = &listing->rows[i];
        if (row->type == WSG_ROW_TITLE) {
            putc('\n', out);
            result = write_fitted(&printer, BOLD, row->text, style->width, true);
            putc('\n', out);
        } else if (row->type == WSG_ROW_NOTE) {
            wsg_write_wrapped(out, row->text, 0, style->width);
        } else {
            if (row->type != headed && (row->type == WSG_ROW_SOURCE || row->type == WSG_ROW_INSTRUCTION)) {
                headed = row->type;
                write_headings(&printer, headed == WSG_ROW_SOURCE);
            }
            result = write_row(&printer, row);
        }
    }
    return result;
}
