/* Sums one kernel's samples by file, line, inlined line and instruction, and fetches its SASS. */
#include <errno.h>
#include <stdlib.h>

#include "export/listing/model.h"

enum { INSTRUCTION_BYTES = 16 }; /* on every GPU that can be sampled */

static struct wsg_spot spot_of(const struct wsg_profile *profile, uint64_t line)
{
    const struct wsg_pc_line_key *key = line ? wsg_profile_line(profile, line) : NULL;
    return key ? (struct wsg_spot){key->file, key->number} : (struct wsg_spot){0};
}

/* These hold no kernel, so a line of theirs was inlined even where no call site is known. */
static bool is_triton_library(const char *path)
{
    return strstr(path, "/triton/language/") || strstr(path, "/torch/_inductor/runtime/");
}

/* A line or file may come up more than once in one chain of calls, and counts the sum once. */
static int add_to_line(struct wsg_listing *listing, const struct wsg_pc_sum *sum, uint64_t id)
{
    const struct wsg_pc_line_key *innermost = wsg_profile_line(listing->profile, sum->line);
    const struct wsg_spot spot = spot_of(listing->profile, id);
    struct wsg_listed_file *file = wsg_keyed_put(&listing->files, &spot.file);
    struct wsg_listed_line *line = wsg_keyed_put(&listing->lines, &spot);
    if (!file || !line)
        return -ENOMEM;
    if (!wsg_profile_line(listing->profile, id)->caller) {
        bool library = is_triton_library(wsg_profile_file(listing->profile, spot.file)->path.bytes);
        file->own |= !library;
        file->callers_unknown |= library;
    }
    file->samples = wsg_add_saturating(file->samples, file->last == sum ? 0 : sum->kept.samples);
    file->last = sum;
    if (line->last == sum)
        return 0;
    line->last = sum;
    struct wsg_stalls *part = &line->own;
    if (id != sum->line) {
        struct wsg_listed_inlining *inlining = wsg_keyed_put(
            &listing->inlinings, &(struct wsg_listed_inlining_key){spot, {innermost->file, innermost->number}});
        if (!inlining)
            return -ENOMEM;
        inlining->name = innermost->inlined;
        inlining->outermost |= !wsg_profile_line(listing->profile, id)->caller;
        part = &inlining->stalls;
    }
    int result = wsg_stalls_add(part, sum->key.reason, sum->kept);
    return result < 0 ? result : wsg_stalls_add(&line->stalls, sum->key.reason, sum->kept);
}

/* The line of that chain of calls which `caller` called, or 0. */
static uint64_t called_by(const struct wsg_profile *profile, uint64_t line, uint64_t caller)
{
    while (line && wsg_profile_line(profile, line)->caller != caller)
        line = wsg_profile_line(profile, line)->caller;
    return line;
}

/* Compares the sum's chain of calls with that of the instruction before it, from the outside in. */
static int add_spill(struct wsg_listing *listing, const struct wsg_pc_sum *sum)
{
    struct wsg_profile *profile = listing->profile;
    if (!sum->line || sum->key.offset < INSTRUCTION_BYTES ||
        !wsg_stall_follows(wsg_stall_name(profile->names->recording, sum->key.reason).bytes))
        return 0;
    const struct wsg_pc_function_key *function = &wsg_profile_function(profile, sum)->key;
    int64_t before =
        wsg_profile_place(profile, function->cubin, function->symbol, sum->key.offset - INSTRUCTION_BYTES, NULL);
    if (before < 0)
        return -ENOMEM;
    uint64_t line = 0, cause;
    do {
        cause = called_by(profile, (uint64_t)before, line);
        line = called_by(profile, sum->line, line);
    } while (line && line == cause);
    if (!line || !cause)
        return 0;
    struct wsg_listed_spill *spill =
        wsg_keyed_put(&listing->spills,
                      &(struct wsg_listed_spill_key){spot_of(profile, line), spot_of(profile, cause), sum->key.reason});
    return spill ? wsg_stalls_add(&spill->stalls, sum->key.reason, sum->kept) : -ENOMEM;
}

static int add_sum(struct wsg_listing *listing, const struct wsg_pc_sum *sum)
{
    const struct wsg_pc_function *function = wsg_profile_function(listing->profile, sum);
    struct wsg_listed_body *body =
        wsg_keyed_put(&listing->bodies, &(struct wsg_listed_body_key){function->key.cubin, function->key.symbol});
    if (!body)
        return -ENOMEM;
    body->name = function->name;
    body->samples = wsg_add_saturating(body->samples, sum->kept.samples);
    struct wsg_listed_instruction *instruction =
        wsg_keyed_put(&listing->instructions,
                      &(struct wsg_listed_instruction_key){spot_of(listing->profile, sum->line),
                                                           wsg_keyed_index(&listing->bodies, body), sum->key.offset});
    int result = instruction ? wsg_stalls_add(&instruction->stalls, sum->key.reason, sum->kept) : -ENOMEM;
    for (uint64_t id = sum->line; id && result == 0; id = wsg_profile_line(listing->profile, id)->caller)
        result = add_to_line(listing, sum, id);
    uint64_t *lacking = sum->placing == WSG_NO_LINES ? &listing->without_lines : &listing->without_code;
    *lacking = wsg_add_saturating(*lacking, sum->line ? 0 : sum->kept.samples);
    return result < 0 ? result : add_spill(listing, sum);
}

static int add_sass(struct wsg_listing *listing, size_t index)
{
    struct wsg_profile *profile = listing->profile;
    const struct wsg_listed_body *body = wsg_keyed_at(&listing->bodies, index);
    const bool all = listing->options->sass == WSG_SASS_ALL;
    if (!all && wsg_listing_percent(listing, body->samples) < WSG_HOT_INSTRUCTION_PERCENT)
        return 0;
    const struct wsg_instruction *code = NULL;
    size_t count = 0;
    struct wsg_error error;
    const char *symbol = wsg_strings_get(&profile->names->recording->strings, body->key.symbol).bytes;
    int result = wsg_code_instructions(profile->code, body->key.cubin, symbol, &code, &count, &error);
    if (result < 0) {
        listing->no_sass = error;
        return result == -ENOMEM ? result : 0;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t line = wsg_profile_place(profile, body->key.cubin, body->key.symbol, code[i].offset, NULL);
        if (line < 0)
            return -ENOMEM;
        const struct wsg_spot spot = spot_of(profile, (uint64_t)line);
        struct wsg_listed_instruction *instruction =
            wsg_keyed_put(&listing->instructions, &(struct wsg_listed_instruction_key){spot, index, code[i].offset});
        if (!instruction ||
            (all && line && !(wsg_keyed_put(&listing->lines, &spot) && wsg_keyed_put(&listing->files, &spot.file))))
            return -ENOMEM;
        instruction->text = code[i].text;
    }
    return 0;
}

static int compare_spots(const void *left, const void *right)
{
    const struct wsg_spot *a = left, *b = right;
    return a->file != b->file ? wsg_order_of(a->file, b->file) : wsg_order_of(a->number, b->number);
}

static int compare_inlinings(const void *left, const void *right)
{
    const struct wsg_listed_inlining *a = left, *b = right;
    int order = compare_spots(a, b);
    order = order ? order : wsg_order_of(b->stalls.all.samples, a->stalls.all.samples);
    return order ? order : compare_spots(&a->key.from, &b->key.from);
}

static int compare_spills(const void *left, const void *right)
{
    const struct wsg_listed_spill_key *a = left, *b = right;
    int order = compare_spots(a, b);
    order = order ? order : compare_spots(&a->from, &b->from);
    return order ? order : wsg_order_of(a->reason, b->reason);
}

static int compare_instructions(const void *left, const void *right)
{
    const struct wsg_listed_instruction_key *a = left, *b = right;
    int order = compare_spots(a, b);
    order = order ? order : wsg_order_of(a->body, b->body);
    return order ? order : wsg_order_of(a->offset, b->offset);
}

static int compare_files(const void *left, const void *right)
{
    const struct wsg_listed_file *a = left, *b = right;
    int order = a->own != b->own ? b->own - a->own : wsg_order_of(b->samples, a->samples);
    return order ? order : wsg_order_of(a->key, b->key);
}

int wsg_listing_collect(struct wsg_listing *listing)
{
    listing->lines = WSG_KEYED_OF(struct wsg_listed_line);
    listing->inlinings = WSG_KEYED_OF(struct wsg_listed_inlining);
    listing->spills = WSG_KEYED_OF(struct wsg_listed_spill);
    listing->instructions = WSG_KEYED_OF(struct wsg_listed_instruction);
    listing->bodies = WSG_KEYED_OF(struct wsg_listed_body);
    listing->files = WSG_KEYED_OF(struct wsg_listed_file);
    const struct wsg_profile *profile = listing->profile;
    int result = 0;
    for (size_t i = 0; i < profile->sums.count && result == 0; i++) {
        const struct wsg_pc_sum *sum = wsg_keyed_at(&profile->sums, i);
        if (sum->kept.samples && wsg_pc_owner(wsg_profile_function(profile, sum)) == listing->kernel->key)
            result = add_sum(listing, sum);
    }
    for (size_t i = 0; listing->options->sass != WSG_SASS_NONE && i < listing->bodies.count && result == 0; i++)
        result = add_sass(listing, i);
    wsg_keyed_sort(&listing->lines, compare_spots);
    wsg_keyed_sort(&listing->inlinings, compare_inlinings);
    wsg_keyed_sort(&listing->spills, compare_spills);
    wsg_keyed_sort(&listing->instructions, compare_instructions);
    wsg_keyed_sort(&listing->files, compare_files);
    return result;
}

void wsg_listing_free(struct wsg_listing *listing)
{
    struct wsg_listed_line *lines = listing->lines.items;
    for (size_t i = 0; i < listing->lines.count; i++) {
        wsg_stalls_free(&lines[i].stalls);
        wsg_stalls_free(&lines[i].own);
    }
    struct wsg_listed_inlining *inlinings = listing->inlinings.items;
    for (size_t i = 0; i < listing->inlinings.count; i++)
        wsg_stalls_free(&inlinings[i].stalls);
    struct wsg_listed_spill *spills = listing->spills.items;
    for (size_t i = 0; i < listing->spills.count; i++)
        wsg_stalls_free(&spills[i].stalls);
    struct wsg_listed_instruction *instructions = listing->instructions.items;
    for (size_t i = 0; i < listing->instructions.count; i++)
        wsg_stalls_free(&instructions[i].stalls);
    struct wsg_keyed *sets[] = {&listing->lines,        &listing->inlinings, &listing->spills,
                                &listing->instructions, &listing->bodies,    &listing->files};
    for (size_t i = 0; i < WSG_COUNT_OF(sets); i++)
        wsg_keyed_free(sets[i]);
    for (size_t i = 0; i < listing->row_count; i++)
        free(listing->rows[i].text);
    free(listing->rows);
}
