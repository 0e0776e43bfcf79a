/* A listing is collected from the profile, laid out as rows, and printed between a head and some advice. */
#ifndef WSG_EXPORT_LISTING_MODEL_H
#define WSG_EXPORT_LISTING_MODEL_H

#include "base/units.h"
#include "export/listing.h"

/* Parts of the kernel's samples, in percent, from which something is shown unasked. */
enum { WSG_NOTABLE_PERCENT = 1, WSG_HOT_INSTRUCTION_PERCENT = 3 };

/* A line of a file. File 0 stands for the code without lines. */
struct wsg_spot {
    uint64_t file, number;
};

/* The items of `lines`, `inlinings`, `spills` and `instructions` all begin with their spot, and are sorted by it. */

struct wsg_listed_line {
    struct wsg_spot key;
    struct wsg_stalls stalls; /* with those of the code that was inlined into it */
    struct wsg_stalls own;
    const struct wsg_pc_sum *last; /* that was counted */
};

/* The samples that a line has from one innermost inlined line. The largest of a spot come first. */
struct wsg_listed_inlining {
    struct wsg_listed_inlining_key {
        struct wsg_spot spot, from;
    } key;
    uint64_t name;  /* as `inlined` of a profile's line */
    bool outermost; /* the spot is a line of the sampled function itself */
    struct wsg_stalls stalls;
};

/* The samples that a line has only because it follows a barrier or an exit, which stands at `from`. */
struct wsg_listed_spill {
    struct wsg_listed_spill_key {
        struct wsg_spot spot, from;
        uint64_t reason;
    } key;
    struct wsg_stalls stalls;
};

struct wsg_listed_instruction {
    struct wsg_listed_instruction_key {
        struct wsg_spot spot;
        uint64_t body, offset;
    } key;
    const char *text; /* NULL without SASS */
    struct wsg_stalls stalls;
};

/* The kernel, or a function that is part of it, as one cubin has it. */
struct wsg_listed_body {
    struct wsg_listed_body_key {
        uint64_t cubin, symbol;
    } key;
    struct wsg_text name;
    uint64_t samples;
};

/* The kernel's own come first, then the most sampled. */
struct wsg_listed_file {
    uint64_t key;
    uint64_t samples;
    bool own;             /* it holds lines that were not inlined */
    bool callers_unknown; /* it holds lines that were, though the recording does not say where */
    const struct wsg_pc_sum *last;
};

enum wsg_row_type { WSG_ROW_TITLE, WSG_ROW_NOTE, WSG_ROW_GAP, WSG_ROW_SOURCE, WSG_ROW_INSTRUCTION, WSG_ROW_UNDER };

struct wsg_listing_row {
    enum wsg_row_type type;
    const struct wsg_stalls *stalls; /* NULL without samples */
    char number[24];                 /* of the line, or the instruction's offset */
    char *text;                      /* printable */
};

struct wsg_listing {
    struct wsg_profile *profile;
    const struct wsg_pc_kernel *kernel;
    const struct wsg_listing_options *options;
    struct wsg_keyed lines, inlinings, spills, instructions, bodies, files;
    uint64_t without_lines, without_code;
    struct wsg_error no_sass; /* why some is missing; empty if none is */
    struct wsg_listing_row *rows;
    size_t row_count, row_capacity;
    bool shows_inlining, leaves_out, leaves_out_sass, out_of_memory;
};

static inline double wsg_listing_percent(const struct wsg_listing *listing, uint64_t samples)
{
    return 100.0 * (double)samples / (double)listing->kernel->stalls.all.samples;
}

/* "12.5%" of the kernel's samples, and "<0.1%" rather than 0.0%. */
struct wsg_label wsg_listing_share(const struct wsg_listing *listing, uint64_t samples);

/* Each returns 0 or -ENOMEM. */
int wsg_listing_collect(struct wsg_listing *listing);
int wsg_listing_lay_out(struct wsg_listing *listing);
int wsg_listing_print_rows(FILE *out, const struct wsg_listing *listing, const struct wsg_style *style);

/* What the leading stalls mean and where they fall, a line for each. Needs only what was collected. */
void wsg_listing_advise(FILE *out, const struct wsg_listing *listing);

void wsg_listing_free(struct wsg_listing *listing);

#endif
