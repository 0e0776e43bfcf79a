/*
 * The section `source`: the part "source" lists the sampled kernels and the stall reasons, and "source/N" is the
 * listing of the kernel at that place, from 0, as `annotate` lays it out. web/source/ reads them.
 */
#include <errno.h>
#include <stdlib.h>

#include "export/html/html.h"
#include "export/html/json_text.h"
#include "export/listing/model.h"

enum {
    MOST_KERNELS = 200,
    MOST_DISASSEMBLED = 8, /* each may start a disassembler */
    CONTEXT_LINES = 6,
    MOST_ROWS = 2000,  /* of one kernel, before it loses its context and then its cold lines */
    PAGE_ROWS = 30000, /* after which no further kernel is listed */
    LONGEST_ROW_BYTES = 400,
};

static void write_stalls(FILE *out, const struct wsg_stalls *stalls)
{
    fprintf(out, ",\"samples\":%" PRIu64 ",\"not_issued\":%" PRIu64 ",\"stalls\":[", stalls->all.samples,
            stalls->all.not_issued);
    for (size_t i = 0; i < stalls->count; i++)
        fprintf(out, "%s[%" PRIu64 ",%" PRIu64 "]", i ? "," : "", stalls->items[i].reason,
                stalls->items[i].count.samples);
    putc(']', out);
}

static void write_row(FILE *out, const struct wsg_listing_row *row)
{
    static const char *const types[] = {
        [WSG_ROW_TITLE] = "title",   [WSG_ROW_NOTE] = "note",   [WSG_ROW_GAP] = "gap",
        [WSG_ROW_SOURCE] = "source", [WSG_ROW_UNDER] = "under", [WSG_ROW_INSTRUCTION] = "instruction"};
    size_t length = strnlen(row->text, LONGEST_ROW_BYTES);
    while (length && ((unsigned char)row->text[length] & 0xC0) == 0x80)
        length--;
    fprintf(out, "{\"type\":\"%s\",\"number\":\"%s\"%s", types[row->type], row->number,
            row->text[length] ? ",\"cut\":true" : "");
    wsg_put_text(out, ",\"text\":", (struct wsg_text){row->text, length});
    if (row->stalls)
        write_stalls(out, row->stalls);
    putc('}', out);
}

static bool is_kept(const struct wsg_listing *listing, const struct wsg_listing_row *row)
{
    return listing->row_count <= MOST_ROWS || row->type == WSG_ROW_TITLE || row->type == WSG_ROW_NOTE ||
           (row->stalls && row->stalls->all.samples > listing->kernel->stalls.all.samples / MOST_ROWS);
}

static int write_advice(FILE *out, const struct wsg_listing *listing)
{
    char *text = NULL;
    size_t length = 0;
    FILE *words = open_memstream(&text, &length);
    if (!words)
        return -ENOMEM;
    wsg_listing_advise(words, listing);
    const int result = fclose(words) == 0 ? 0 : -ENOMEM;
    if (result == 0)
        wsg_put_text(out, ",\"advice\":", (struct wsg_text){text, length});
    free(text);
    return result;
}

static int write_listing(FILE *out, const struct wsg_listing *listing, size_t *page_rows)
{
    size_t rows = 0;
    bool leaves_out = listing->leaves_out || listing->leaves_out_sass;
    fputs("{\"rows\":[", out);
    for (const struct wsg_listing_row *row = listing->rows; row < listing->rows + listing->row_count; row++) {
        if (is_kept(listing, row)) {
            fputs(rows++ ? "," : "", out);
            write_row(out, row);
        } else {
            leaves_out = true;
        }
    }
    *page_rows += rows;
    struct wsg_pc_remarks remarks;
    wsg_pc_remark_on_lines(&remarks, listing->kernel->stalls.all.samples, listing->without_lines,
                           listing->without_code);
    fprintf(out, "],\"leaves_out\":%s,\"inlines\":%s", leaves_out ? "true" : "false",
            listing->shows_inlining ? "true" : "false");
    wsg_put_string(out, ",\"remark\":", remarks.lines);
    wsg_put_string(out, ",\"no_sass\":", listing->without_code ? "" : listing->no_sass.text);
    const int result = write_advice(out, listing);
    putc('}', out);
    return result;
}

static int lay_out(struct wsg_listing *listing, struct wsg_profile *profile, const struct wsg_pc_kernel *kernel,
                   const struct wsg_listing_options *options)
{
    *listing = (struct wsg_listing){.profile = profile, .kernel = kernel, .options = options};
    const int result = wsg_listing_collect(listing);
    return result < 0 ? result : wsg_listing_lay_out(listing);
}

static int write_kernel(struct wsg_html *page, const struct wsg_pc_kernel *kernel, size_t place, size_t *page_rows)
{
    struct wsg_profile *profile = page->study.profile;
    const bool notable = place < MOST_DISASSEMBLED && kernel->stalls.all.samples >= profile->kept / 100;
    struct wsg_listing_options options = {.context = CONTEXT_LINES, .sass = notable ? WSG_SASS_HOT : WSG_SASS_NONE};
    struct wsg_listing listing;
    int result = lay_out(&listing, profile, kernel, &options);
    if (result == 0 && listing.row_count > MOST_ROWS) {
        wsg_listing_free(&listing);
        options.context = 0;
        result = lay_out(&listing, profile, kernel, &options);
    }
    FILE *out = result == 0 ? wsg_html_part(page, "source/%zu", place) : NULL;
    result = out ? write_listing(out, &listing, page_rows) : -ENOMEM;
    if (out)
        fclose(out);
    wsg_listing_free(&listing);
    return result;
}

/* Those of the whole run, the commonest first. */
static int write_reasons(FILE *out, const struct wsg_recording *recording, const struct wsg_keyed *kernels)
{
    struct wsg_stalls all = {0};
    int result = 0;
    for (size_t i = 0; i < kernels->count; i++) {
        const struct wsg_pc_kernel *kernel = wsg_keyed_at(kernels, i);
        for (size_t j = 0; j < kernel->stalls.count && result == 0; j++)
            result = wsg_stalls_add(&all, kernel->stalls.items[j].reason, kernel->stalls.items[j].count);
    }
    fputs(",\"reasons\":[", out);
    for (size_t i = 0; i < all.count; i++) {
        const struct wsg_text name = wsg_stall_name(recording, all.items[i].reason);
        fprintf(out, "%s{\"id\":%" PRIu64, i ? "," : "", all.items[i].reason);
        wsg_put_text(out, ",\"name\":", name);
        wsg_put_string(out, ",\"meaning\":", wsg_stall_advice(name.bytes));
        putc('}', out);
    }
    putc(']', out);
    wsg_stalls_free(&all);
    return result;
}

static int write_index(struct wsg_html *page, const struct wsg_keyed *kernels, size_t listed)
{
    FILE *out = wsg_html_part(page, "source");
    if (!out)
        return -ENOMEM;
    fprintf(out, "{\"samples\":%" PRIu64 ",\"left_out\":%zu,\"kernels\":[", page->study.profile->kept,
            kernels->count - listed);
    for (size_t i = 0; i < listed; i++) {
        const struct wsg_pc_kernel *kernel = wsg_keyed_at(kernels, i);
        wsg_put_text(out, i ? ",{\"name\":" : "{\"name\":", wsg_names_demangled(page->study.names, kernel->key));
        wsg_put_text(out, ",\"label\":", wsg_names_short(page->study.names, kernel->key));
        fprintf(out, ",\"traced\":%s,\"estimated\":%s", kernel->traced ? "true" : "false",
                page->study.filter->regions && kernel->estimated ? "true" : "false");
        write_stalls(out, &kernel->stalls);
        putc('}', out);
    }
    putc(']', out);
    const int result = write_reasons(out, page->study.recording, kernels);
    putc('}', out);
    fclose(out);
    return result;
}

static int write_source(void *state, struct wsg_html *page, struct wsg_error *error)
{
    struct wsg_keyed *kernels = state;
    const struct wsg_study *study = &page->study;
    if (!wsg_has_pc_samples(study->recording))
        return 0;
    int result = wsg_profile_read(study->profile, study->recording, study->names, study->filter, error);
    if (result == 0)
        result = wsg_profile_kernels(study->profile, kernels);
    size_t listed = 0;
    for (size_t rows = 0; result == 0 && listed < WSG_MIN(kernels->count, MOST_KERNELS) && rows < PAGE_ROWS; listed++)
        result = write_kernel(page, wsg_keyed_at(kernels, listed), listed, &rows);
    return result < 0 || !listed ? result : write_index(page, kernels, listed);
}

static void release(void *state)
{
    wsg_pc_kernels_free(state);
}

const struct wsg_section wsg_source_section = {
    .name = "source", .state_bytes = sizeof(struct wsg_keyed), .write = write_source, .release = release};
