/* What stands above and below a listing's rows: the kernel's totals, and what its leading stall means. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "export/listing/model.h"
#include "export/text_fit.h"

enum { MOST_STALLS = 5, MOST_BODIES = 8 };

struct page {
    FILE *out;
    const struct wsg_listing *listing;
    const struct wsg_style *style;
    char paragraph[2048]; /* any bytes */
};

static void end_paragraph(struct page *page)
{
    char printable[4 * sizeof page->paragraph];
    if (wsg_text_for_terminal(printable, sizeof printable, page->paragraph, strlen(page->paragraph)))
        wsg_write_wrapped(page->out, printable, 0, page->style->width);
    *page->paragraph = '\0';
}

static const char *name_of(const struct page *page, uint64_t reason)
{
    return wsg_stall_name(page->listing->profile->names->recording, reason).bytes;
}

static int write_title(const struct page *page)
{
    struct wsg_names *names = page->listing->profile->names;
    struct wsg_text name = wsg_names_demangled(names, page->listing->kernel->key);
    if (name.length > page->style->width)
        name = wsg_names_short(names, page->listing->kernel->key);
    char *whole = name.length ? wsg_printable(name.bytes, name.length) : strdup("(unnamed)");
    char *fitted = whole ? wsg_text_fit(whole, page->style->width, &(struct wsg_emphasis){0}) : NULL;
    int result = fitted ? 0 : -ENOMEM;
    if (fitted)
        fprintf(page->out, page->style->bold ? "\033[1m%s\033[0m\n" : "%s\n", fitted);
    free(whole);
    free(fitted);
    return result;
}

static void write_totals(struct page *page)
{
    const struct wsg_listing *listing = page->listing;
    const struct wsg_stalls *stalls = &listing->kernel->stalls;
    const struct wsg_filter *filter = listing->profile->filter;
    WSG_APPEND(page->paragraph, "%s sample%s%s, %.1f%% of %s; %.1f%% of them not issued.",
               wsg_label_count(stalls->all.samples).text, stalls->all.samples == 1 ? "" : "s",
               !filter->regions             ? ""
               : listing->kernel->estimated ? " in the region (estimated from its traced time there)"
                                            : " in the region (exact)",
               100.0 * (double)stalls->all.samples / (double)listing->profile->kept,
               filter->active ? "those that match the filters" : "all",
               wsg_listing_percent(listing, stalls->all.not_issued));
    if (!listing->kernel->traced)
        WSG_APPEND(page->paragraph,
                   " No kernel of this name was traced: it is a device function, or its launches were not recorded.");
    end_paragraph(page);

    uint64_t rest = stalls->all.samples;
    size_t shown = 0;
    for (; shown < WSG_MIN(stalls->count, MOST_STALLS); shown++) {
        const struct wsg_stall *stall = &stalls->items[shown];
        if (shown && wsg_listing_percent(listing, stall->count.samples) < WSG_NOTABLE_PERCENT)
            break;
        WSG_APPEND(page->paragraph, "%s%.64s %.1f%%", shown ? ", " : "Stalls: ", name_of(page, stall->reason),
                   wsg_listing_percent(listing, stall->count.samples));
        rest -= WSG_MIN(rest, stall->count.samples);
    }
    if (shown < stalls->count)
        WSG_APPEND(page->paragraph, ", others %s", wsg_listing_share(listing, rest).text);
    WSG_APPEND(page->paragraph, ".");
    end_paragraph(page);
}

/* Autotuning, or a module that was loaded again, gives one name to several builds. */
static void write_bodies(struct page *page)
{
    const struct wsg_listing *listing = page->listing;
    if (listing->bodies.count < 2)
        return;
    WSG_APPEND(page->paragraph, "Summed over %zu builds or functions:", listing->bodies.count);
    for (size_t i = 0; i < WSG_MIN(listing->bodies.count, MOST_BODIES); i++) {
        const struct wsg_listed_body *body = wsg_keyed_at(&listing->bodies, i);
        WSG_APPEND(page->paragraph, "%s [%zu] ", i ? "," : "", i + 1);
        if (body->key.symbol == listing->kernel->key)
            WSG_APPEND(page->paragraph, "cubin %016" PRIx64, body->key.cubin);
        else
            WSG_APPEND(page->paragraph, "%.60s", body->name.bytes);
        WSG_APPEND(page->paragraph, " %.1f%%", wsg_listing_percent(listing, body->samples));
    }
    WSG_APPEND(page->paragraph, "%s", listing->bodies.count > MOST_BODIES ? ", ..." : ".");
    end_paragraph(page);
}

static uint64_t samples_for(const struct wsg_stalls *stalls, uint64_t reason)
{
    for (size_t i = 0; i < stalls->count; i++)
        if (stalls->items[i].reason == reason)
            return stalls->items[i].count.samples;
    return 0;
}

/* Names the barrier or exit from which a line has most of its samples of a reason. False if there is none. */
static bool say_cause(struct page *page, const struct wsg_listed_line *line, uint64_t reason)
{
    const struct wsg_listed_spill *spills = page->listing->spills.items;
    for (size_t i = 0; i < page->listing->spills.count; i++) {
        const struct wsg_listed_spill_key *key = &spills[i].key;
        if (key->reason != reason || memcmp(&key->spot, &line->key, sizeof line->key) != 0 ||
            spills[i].stalls.all.samples <= samples_for(&line->own, reason) / 2)
            continue;
        WSG_APPEND(page->paragraph, ", most of all from the %s at %s", wsg_stall_follows(name_of(page, reason)),
                   wsg_profile_label(page->listing->profile, key->from.file, key->from.number).text);
        return true;
    }
    return false;
}

/* Names the line that has most of a reason, by its own instructions, and the call that brought most of them. */
static void say_where(struct page *page, uint64_t reason)
{
    const struct wsg_listed_line *lines = page->listing->lines.items, *best = NULL;
    for (size_t i = 0; i < page->listing->lines.count; i++)
        if (samples_for(&lines[i].own, reason) > (best ? samples_for(&best->own, reason) : 0))
            best = &lines[i];
    if (!best || say_cause(page, best, reason))
        return;
    const struct wsg_profile *profile = page->listing->profile;
    WSG_APPEND(page->paragraph, ", most of all at %s",
               wsg_profile_label(profile, best->key.file, best->key.number).text);
    const struct wsg_listed_inlining *inlinings = page->listing->inlinings.items, *call = NULL;
    for (size_t i = 0; i < page->listing->inlinings.count; i++)
        if (inlinings[i].outermost && memcmp(&inlinings[i].key.from, &best->key, sizeof best->key) == 0 &&
            samples_for(&inlinings[i].stalls, reason) > (call ? samples_for(&call->stalls, reason) : 0))
            call = &inlinings[i];
    if (call)
        WSG_APPEND(page->paragraph, " (inlined at %s)",
                   wsg_profile_label(profile, call->key.spot.file, call->key.spot.number).text);
}

static void explain(struct page *page, uint64_t reason, const char *role)
{
    const char *name = name_of(page, reason);
    WSG_APPEND(page->paragraph, "%.64s %s %.1f%%", name, role,
               wsg_listing_percent(page->listing, samples_for(&page->listing->kernel->stalls, reason)));
    say_where(page, reason);
    WSG_APPEND(page->paragraph, ". %s", wsg_stall_advice(name));
    if (wsg_stall_blames_the_user(name))
        WSG_APPEND(page->paragraph,
                   " The wait is charged to the first instruction that uses the value, so the cause may be above it.");
    if (wsg_stall_follows(name))
        WSG_APPEND(page->paragraph, " The wait is charged to the instruction after the %s.", wsg_stall_follows(name));
    end_paragraph(page);
}

/* Of the kernel's leading stall, and of the hottest line's if that is another. */
static void write_advice(struct page *page)
{
    const uint64_t leading = page->listing->kernel->stalls.items[0].reason;
    explain(page, leading, "leads with");
    const struct wsg_listed_line *lines = page->listing->lines.items;
    const struct wsg_stalls *hottest = NULL;
    for (size_t i = 0; i < page->listing->lines.count; i++)
        if (lines[i].own.all.samples > (hottest ? hottest->all.samples : 0))
            hottest = &lines[i].own;
    if (hottest && hottest->items[0].reason != leading)
        explain(page, hottest->items[0].reason, "leads on the hottest line and in all has");
}

void wsg_listing_advise(FILE *out, const struct wsg_listing *listing)
{
    write_advice(&(struct page){out, listing, &(struct wsg_style){.width = SIZE_MAX}, ""});
}

static void write_hints(struct page *page)
{
    const struct wsg_listing *listing = page->listing;
    struct wsg_pc_remarks remarks;
    wsg_pc_remark_on_lines(&remarks, listing->kernel->stalls.all.samples, listing->without_lines,
                           listing->without_code);
    const bool explain_sass = *listing->no_sass.text && !listing->without_code;
    if (*remarks.lines || listing->shows_inlining || listing->leaves_out || listing->leaves_out_sass || explain_sass)
        putc('\n', page->out);
    WSG_APPEND(page->paragraph, "%s", remarks.lines);
    end_paragraph(page);
    if (listing->shows_inlining)
        WSG_APPEND(page->paragraph, "A line's share includes the code that was inlined into it (↳).");
    if (listing->leaves_out)
        WSG_APPEND(page->paragraph, "%s'--context all' adds the colder %s.", listing->shows_inlining ? " " : "",
                   listing->files.count ? "inlined lines" : "instructions");
    if (listing->leaves_out_sass)
        WSG_APPEND(page->paragraph, "%s'--sass' lists every instruction.", *page->paragraph ? " " : "");
    end_paragraph(page);
    if (explain_sass)
        WSG_APPEND(page->paragraph, "No SASS: %s", listing->no_sass.text);
    end_paragraph(page);
}

static int write_page(struct page *page)
{
    if (write_title(page) < 0)
        return -ENOMEM;
    write_totals(page);
    write_bodies(page);
    struct wsg_pc_remarks remarks;
    wsg_profile_remark(page->listing->profile, &remarks);
    WSG_APPEND(page->paragraph, "All %s", remarks.balance);
    end_paragraph(page);
    if (!page->listing->profile->filter->regions) /* else the totals have told */
        WSG_APPEND(page->paragraph, "%s", remarks.regions);
    end_paragraph(page);
    if (wsg_listing_print_rows(page->out, page->listing, page->style) < 0)
        return -ENOMEM;
    putc('\n', page->out);
    write_advice(page);
    write_hints(page);
    return 0;
}

int wsg_render_listing(FILE *out, struct wsg_profile *profile, const struct wsg_pc_kernel *kernel,
                       const struct wsg_listing_options *options, const struct wsg_style *style)
{
    struct wsg_listing listing = {.profile = profile, .kernel = kernel, .options = options};
    int result = wsg_listing_collect(&listing);
    if (result == 0)
        result = wsg_listing_lay_out(&listing);
    if (result == 0)
        result = write_page(&(struct page){out, &listing, style, ""});
    wsg_listing_free(&listing);
    return result;
}
