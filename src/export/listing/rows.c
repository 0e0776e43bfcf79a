/* Chooses what a listing shows, and words its rows. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/shorten.h"
#include "base/units.h"
#include "export/listing/model.h"
#include "export/text_fit.h"

enum {
    TAB_COLUMNS = 4,
    LONGEST_LINE_BYTES = 16384,
    MOST_INLININGS = 3,       /* under one line */
    MOST_INSTRUCTIONS = 3,    /* likewise */
    FOREIGN_CONTEXT = 1,      /* in a file that was only inlined */
    HOTTEST_INSTRUCTIONS = 10 /* of code without lines */
};

/* Takes the printable text, which is NULL if memory ran out. */
static struct wsg_listing_row *add_row(struct wsg_listing *listing, enum wsg_row_type type,
                                       const struct wsg_stalls *stalls, char *text)
{
    if (!text || WSG_RESERVE(listing->rows, listing->row_capacity, listing->row_count + 1) < 0) {
        listing->out_of_memory = true;
        free(text);
        return NULL;
    }
    listing->rows[listing->row_count] =
        (struct wsg_listing_row){type, stalls && stalls->all.samples ? stalls : NULL, "", text};
    return &listing->rows[listing->row_count++];
}

__attribute__((format(printf, 1, 2))) static char *worded(const char *format, ...)
{
    char *bytes;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&bytes, format, args);
    va_end(args);
    if (length < 0)
        return NULL;
    char *text = wsg_printable(bytes, (size_t)length);
    free(bytes);
    return text;
}

static char *printable_source(struct wsg_text line)
{
    size_t length = WSG_MIN(line.length, LONGEST_LINE_BYTES), used = 0;
    while (length && line.bytes[length - 1] && strchr(" \t\r", line.bytes[length - 1]))
        length--;
    char *spaced = malloc(TAB_COLUMNS * length + 1);
    if (!spaced)
        return NULL;
    for (size_t i = 0; i < length; i++) {
        if (line.bytes[i] != '\t') {
            spaced[used++] = line.bytes[i];
            continue;
        }
        do
            spaced[used++] = ' ';
        while (used % TAB_COLUMNS);
    }
    char *text = wsg_printable(spaced, used);
    free(spaced);
    return text;
}

static char *short_name(struct wsg_text name)
{
    char *text = malloc(name.length + 1);
    if (text)
        wsg_shorten_symbol(text, name.bytes, name.length);
    return text;
}

/* The first item of a sorted set that is at the spot or past it. */
static size_t seek(const struct wsg_keyed *set, struct wsg_spot spot)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct wsg_spot *at = wsg_keyed_at(set, middle);
        if (at->file < spot.file || (at->file == spot.file && at->number < spot.number))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_at(const struct wsg_keyed *set, size_t index, struct wsg_spot spot)
{
    return index < set->count && memcmp(wsg_keyed_at(set, index), &spot, sizeof spot) == 0;
}

static void add_inlinings(struct wsg_listing *listing, struct wsg_spot spot, int indent)
{
    const size_t first = seek(&listing->inlinings, spot);
    for (size_t i = first; is_at(&listing->inlinings, i, spot) && i < first + MOST_INLININGS; i++) {
        const struct wsg_listed_inlining *inlining = wsg_keyed_at(&listing->inlinings, i);
        if (wsg_listing_percent(listing, inlining->stalls.all.samples) < WSG_NOTABLE_PERCENT)
            return;
        char *name = short_name(wsg_strings_get(&listing->profile->texts, inlining->name));
        struct wsg_pc_label from =
            wsg_profile_label(listing->profile, inlining->key.from.file, inlining->key.from.number);
        add_row(listing, WSG_ROW_UNDER, &inlining->stalls,
                name ? worded("%*s↳ %s%s%s", indent, "", from.text, *name ? " in " : "", name) : NULL);
        free(name);
        listing->shows_inlining = true;
    }
}

static void add_spills(struct wsg_listing *listing, struct wsg_spot spot, int indent)
{
    const struct wsg_profile *profile = listing->profile;
    for (size_t i = seek(&listing->spills, spot); is_at(&listing->spills, i, spot); i++) {
        const struct wsg_listed_spill *spill = wsg_keyed_at(&listing->spills, i);
        if (wsg_listing_percent(listing, spill->stalls.all.samples) >= WSG_NOTABLE_PERCENT)
            add_row(listing, WSG_ROW_UNDER, &spill->stalls,
                    worded("%*s↑ from the %s at %s", indent, "",
                           wsg_stall_follows(wsg_stall_name(profile->names->recording, spill->key.reason).bytes),
                           wsg_profile_label(profile, spill->key.from.file, spill->key.from.number).text));
    }
}

/* An instruction is among the hottest if it has more samples than `least`, or as many while there are `ties` left. */
struct cut {
    uint64_t least;
    size_t ties;
};

/* `most` is at most HOTTEST_INSTRUCTIONS. */
static struct cut cut_at(const struct wsg_listed_instruction *all, size_t count, size_t most)
{
    uint64_t top[HOTTEST_INSTRUCTIONS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t samples = all[i].stalls.all.samples;
        for (size_t j = 0; j < most; j++) {
            uint64_t lesser = WSG_MIN(top[j], samples);
            top[j] = WSG_MAX(top[j], samples);
            samples = lesser;
        }
    }
    struct cut cut = {WSG_MAX(top[most - 1], 1), 0};
    for (size_t j = 0; j < most; j++)
        cut.ties += top[j] == cut.least;
    return cut;
}

static bool makes_cut(struct cut *cut, uint64_t samples)
{
    if (samples != cut->least || !cut->ties)
        return samples > cut->least;
    cut->ties--;
    return true;
}

/* An unrolled loop has dozens that are equally hot, and they would bury the source. */
static void add_instructions(struct wsg_listing *listing, struct wsg_spot spot, int indent)
{
    const size_t first = seek(&listing->instructions, spot);
    const size_t count = seek(&listing->instructions, (struct wsg_spot){spot.file, spot.number + 1}) - first;
    if (!count)
        return;
    const struct wsg_listed_instruction *all = wsg_keyed_at(&listing->instructions, first);
    const bool every = listing->options->sass == WSG_SASS_ALL;
    struct cut cut = cut_at(all, count, MOST_INSTRUCTIONS);
    bool crowded = false;
    uint64_t others = 0, other_samples = 0;
    for (const struct wsg_listed_instruction *at = all; at < all + count; at++) {
        const uint64_t samples = at->stalls.all.samples;
        const bool hot = at->text && (every || wsg_listing_percent(listing, samples) >= WSG_HOT_INSTRUCTION_PERCENT);
        if (!hot || !(every || makes_cut(&cut, samples))) {
            crowded |= hot;
            others += samples > 0;
            other_samples = wsg_add_saturating(other_samples, samples);
            continue;
        }
        char body[32] = "";
        if (listing->bodies.count > 1)
            snprintf(body, sizeof body, "[%" PRIu64 "] ", at->key.body + 1);
        add_row(listing, WSG_ROW_UNDER, &at->stalls,
                worded("%*s%s%04" PRIx64 "  %s", indent, "", body, at->key.offset, at->text));
    }
    if (crowded)
        add_row(listing, WSG_ROW_UNDER, NULL,
                worded("%*sand %s more with %s", indent, "", wsg_label_count(others).text,
                       wsg_listing_share(listing, other_samples).text));
    listing->leaves_out_sass |= crowded;
}

static void add_source(struct wsg_listing *listing, struct wsg_spot spot)
{
    enum { DEEPEST_INDENT = 12 };
    const size_t index = seek(&listing->lines, spot);
    const struct wsg_listed_line *line =
        is_at(&listing->lines, index, spot) ? wsg_keyed_at(&listing->lines, index) : NULL;
    struct wsg_text text = wsg_pc_file_line(wsg_profile_file(listing->profile, spot.file), spot.number, false);
    struct wsg_listing_row *row = add_row(listing, WSG_ROW_SOURCE, line ? &line->stalls : NULL, printable_source(text));
    if (!row)
        return;
    snprintf(row->number, sizeof row->number, "%" PRIu64, spot.number);
    int indent = (int)WSG_MIN(strspn(row->text, " "), DEEPEST_INDENT) + 2;
    add_spills(listing, spot, indent);
    add_instructions(listing, spot, indent);
    add_inlinings(listing, spot, indent);
}

/* Adds the lines from `from` through `to` that lie past *next, which is the first line not yet shown, or 0. */
static void add_stretch(struct wsg_listing *listing, uint64_t file, uint64_t from, uint64_t to, uint64_t *next)
{
    bool has_text = wsg_profile_file(listing->profile, file)->text;
    /* One line takes no more room than the mark that it was left out. */
    if (*next && from <= *next + has_text)
        from = *next;
    else if (*next && has_text)
        add_row(listing, WSG_ROW_GAP, NULL, strdup(""));
    for (; from <= to && !listing->out_of_memory; from++)
        add_source(listing, (struct wsg_spot){file, from});
    *next = WSG_MAX(*next, to + 1);
}

static void add_title(struct wsg_listing *listing, const struct wsg_listed_file *listed)
{
    const struct wsg_pc_file *file = wsg_profile_file(listing->profile, listed->key);
    const struct wsg_source_text *text = file->text;
    add_row(listing, WSG_ROW_TITLE, NULL, worded("%s%s", file->path.bytes, listed->own ? "" : " (inlined)"));
    if (listed->callers_unknown)
        add_row(
            listing, WSG_ROW_NOTE, NULL,
            strdup("The calls to these lines are unknown: the recording lacks the kernel's PTX from Triton's cache."));
    const char *path = text && text->path && strcmp(text->path, file->path.bytes) != 0 ? text->path : NULL;
    if (!text && strstr(file->path.bytes, ".cubin.cu"))
        add_row(listing, WSG_ROW_NOTE, NULL,
                strdup("CuPy keeps this text only if it compiles the kernel under CUPY_CACHE_SAVE_CUDA_SOURCE=1."));
    else if (!text)
        add_row(listing, WSG_ROW_NOTE, NULL,
                strdup("Its text is not in the recording or on this machine; name its folder with --source-dir."));
    else if (text->origin == WSG_SOURCE_CHANGED)
        add_row(listing, WSG_ROW_NOTE, NULL,
                worded("%s has changed since it was compiled, so the samples may stand beside the wrong text.",
                       path ? path : "It"));
    else if (text->origin == WSG_SOURCE_ON_DISK)
        add_row(listing, WSG_ROW_NOTE, NULL,
                worded("Read from %s after the run, so it may have changed.", path ? path : "disk"));
}

static void add_file(struct wsg_listing *listing, const struct wsg_listed_file *listed)
{
    const struct wsg_listing_options *options = listing->options;
    const struct wsg_source_text *text = wsg_profile_file(listing->profile, listed->key)->text;
    const uint64_t length = text ? text->line_count : 0;
    const bool all = listed->own || options->everything || options->sass == WSG_SASS_ALL;
    const uint64_t context = !listed->own          ? WSG_MIN(options->context, FOREIGN_CONTEXT)
                             : options->everything ? length
                                                   : WSG_MIN(options->context, length);
    const struct wsg_listed_line *lines = listing->lines.items;
    const size_t first = seek(&listing->lines, (struct wsg_spot){listed->key, 0});
    const size_t end = seek(&listing->lines, (struct wsg_spot){listed->key + 1, 0});
    uint64_t next = 0;
    for (size_t i = first; i < end; i++) {
        const uint64_t number = lines[i].key.number;
        if (!all && wsg_listing_percent(listing, lines[i].stalls.all.samples) < WSG_NOTABLE_PERCENT)
            continue;
        if (!next)
            add_title(listing, listed);
        if (number && number <= length)
            add_stretch(listing, listed->key, number - WSG_MIN(context, number - 1), WSG_MIN(number + context, length),
                        &next);
        else
            add_stretch(listing, listed->key, number, number, &next);
    }
    if (next && text && lines[end - 1].key.number > length)
        add_row(listing, WSG_ROW_NOTE, NULL,
                worded("The text has only %s lines, so it is not what was compiled.", wsg_label_count(length).text));
    listing->leaves_out |= !all && !next;
    for (size_t i = first; !all && i < end; i++)
        listing->leaves_out |= wsg_listing_percent(listing, lines[i].stalls.all.samples) < WSG_NOTABLE_PERCENT;
}

/* Marks the hottest instructions, and those around them that have a text. */
static void choose_instructions(const struct wsg_listing *listing, size_t count, bool *shown)
{
    const struct wsg_listed_instruction *all = listing->instructions.items;
    const bool everything = listing->options->everything || listing->options->sass == WSG_SASS_ALL;
    struct cut cut = cut_at(all, count, HOTTEST_INSTRUCTIONS);
    const size_t context = WSG_MIN(listing->options->context, count);
    for (size_t i = 0; i < count; i++) {
        shown[i] |= everything;
        if (everything || !makes_cut(&cut, all[i].stalls.all.samples))
            continue;
        for (size_t j = i - WSG_MIN(i, context); j < count && j <= i + context; j++)
            shown[j] |= j == i || (all[j].text && all[j].key.body == all[i].key.body);
    }
}

static void add_body_title(struct wsg_listing *listing, size_t index)
{
    const struct wsg_listed_body *body = wsg_keyed_at(&listing->bodies, index);
    char *name = short_name(body->name);
    add_row(listing, WSG_ROW_TITLE, NULL,
            name ? worded("%s by instruction, in cubin %016" PRIx64, name, body->key.cubin) : NULL);
    free(name);
}

static void add_unplaced(struct wsg_listing *listing)
{
    const struct wsg_listed_instruction *all = listing->instructions.items;
    const size_t count = seek(&listing->instructions, (struct wsg_spot){1, 0});
    bool *shown = calloc(count + 1, sizeof *shown);
    listing->out_of_memory |= !shown;
    if (shown && (listing->without_lines || listing->without_code))
        choose_instructions(listing, count, shown);
    size_t last = SIZE_MAX, hidden = 0;
    uint64_t hidden_samples = 0;
    for (size_t i = 0; shown && i < count; i++) {
        if (!shown[i]) {
            hidden += all[i].stalls.all.samples > 0;
            hidden_samples = wsg_add_saturating(hidden_samples, all[i].stalls.all.samples);
            continue;
        }
        if (last == SIZE_MAX || all[last].key.body != all[i].key.body)
            add_body_title(listing, all[i].key.body);
        else if (last + 1 < i && all[i].text)
            add_row(listing, WSG_ROW_GAP, NULL, strdup(""));
        last = i;
        struct wsg_listing_row *row =
            add_row(listing, WSG_ROW_INSTRUCTION, &all[i].stalls, worded("%s", all[i].text ? all[i].text : ""));
        if (row)
            snprintf(row->number, sizeof row->number, "+0x%04" PRIx64, all[i].key.offset);
    }
    listing->leaves_out |= hidden > 0;
    if (hidden)
        add_row(listing, WSG_ROW_GAP, NULL,
                worded("%s more instruction%s with %s", wsg_label_count(hidden).text, hidden == 1 ? "" : "s",
                       wsg_listing_share(listing, hidden_samples).text));
    free(shown);
}

int wsg_listing_lay_out(struct wsg_listing *listing)
{
    for (size_t i = 0; i < listing->files.count; i++)
        add_file(listing, wsg_keyed_at(&listing->files, i));
    add_unplaced(listing);
    return listing->out_of_memory ? -ENOMEM : 0;
}
