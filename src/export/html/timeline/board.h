/*
 * One process's timeline, in bounded memory: rows of boxes that do not overlap, held twice. The summary covers all the
 * time and merges short boxes, more of them whenever it is full. The detail merges nothing, and whenever it is full it
 * narrows its windows around the moments that matter. See docs/timeline.md.
 */
#ifndef WSG_EXPORT_HTML_TIMELINE_BOARD_H
#define WSG_EXPORT_HTML_TIMELINE_BOARD_H

#include "analysis/analysis.h"
#include "export/timeline.h"

/* A slice, a stretch in which a counter holds a value, or several of either. Times are from the origin. */
struct wsg_box {
    uint64_t start_ns, end_ns;
    uint64_t filled_ns; /* the sum of its members' durations */
    uint64_t hidden_ns; /* of GPU work: the part of that in which earlier work was running on the same GPU */
    uint64_t count;     /* of members */
    uint64_t kind;      /* a key of `kinds`: its own, or its longest member's; 0 for a counter */
    union {
        uint64_t numbers[2]; /* of one slice: what differs among those of a kind; see wsg_box_number */
        uint64_t longest_ns; /* of several */
        struct {
            float mean, low, high;
        };
    };
};

/* numbers[0] is a call's id, a GPU region's kernels or a step's number; [1] a launch's time or the GPU time within. */
enum wsg_box_number { WSG_BOX_ID, WSG_BOX_TIME };

enum wsg_layer { WSG_SUMMARY, WSG_DETAIL_LAYER, WSG_LAYERS };

/* Where a row stands. The page knows a row by this, whichever walk it came from. */
struct wsg_row_place {
    enum wsg_track_type group;
    uint64_t owner;
    struct wsg_text title;   /* of the group */
    const char *role;        /* as in struct wsg_track, or "counter", "steps" or "unobserved" */
    struct wsg_text counter; /* its name */
    uint64_t gpu_stream;
    uint32_t lane, depth;
};

struct wsg_row {
    struct wsg_row_place place;
    uint64_t count, first_ns, last_ns; /* of all that was added */
    struct wsg_boxes {
        struct wsg_box *items;
        size_t count, capacity;
    } layers[WSG_LAYERS];
};

enum { WSG_MOST_FOCI = 16 };

/* Set the first group and leave the rest zero. */
struct wsg_board {
    struct wsg_interval time;
    size_t room[WSG_LAYERS];      /* in boxes; 0 for no detail */
    uint64_t foci[WSG_MOST_FOCI]; /* in order; at least one if there is detail */
    size_t focus_count;
    uint64_t reach_ns; /* of the detail, on either side of a focus; at first the length of the time, or more */

    size_t boxes[WSG_LAYERS];
    unsigned grain; /* the summary merges what is shorter than 2^grain ns and starts in one such cell; 0 for nothing */
    struct wsg_row *rows;
    size_t row_count, row_capacity;
    struct wsg_map kinds; /* of struct wsg_kind_of_box pointers */
    struct wsg_strings titles;
};

/* What slices have in common: their category, name and arguments. */
struct wsg_kind_of_box {
    const char *category;
    struct wsg_text name;
    size_t number; /* scratch, for whoever goes through the kinds; 0 in between */
    size_t held;   /* by so many open slices */
    size_t arg_count;
    struct wsg_arg args[];
};

/* ---- board.c ---- */

/* The new row's index, or -ENOMEM. The place's texts must outlive the board, or be in its `titles`. */
int64_t wsg_board_add_row(struct wsg_board *board, struct wsg_row_place place);

/* Adds a box to the end of a row. Its kind is that of `slice`, unless that is NULL. Returns 0 or -ENOMEM. */
int wsg_board_add(struct wsg_board *board, size_t index, struct wsg_box box, const struct wsg_slice *slice);

/* Makes the summary's cells twice as long. False if one cell holds all the time already. */
bool wsg_board_coarsen(struct wsg_board *board);

/* The times in which the detail has everything, in order and apart. Returns their number. */
size_t wsg_board_windows(const struct wsg_board *board, struct wsg_interval windows[WSG_MOST_FOCI]);

void wsg_board_free(struct wsg_board *board);

/* ---- kinds.c ---- */

/* The key of the slice's kind, which is made if it is new; 0 when memory runs out. */
uint64_t wsg_kinds_intern(struct wsg_board *board, const struct wsg_slice *slice);
struct wsg_kind_of_box *wsg_kinds_get(const struct wsg_board *board, uint64_t key);

/* Fills in the numbers that the slice's arguments give, and that its kind therefore leaves out. */
void wsg_kinds_take_numbers(const struct wsg_slice *slice, struct wsg_box *box);

/* Frees the kinds that no box has. */
void wsg_kinds_sweep(struct wsg_board *board);
void wsg_kinds_free(struct wsg_board *board);

/* ---- gather.c ---- */

/* Adds all that export/timeline.h draws of a stream. Stops early if `out` has failed. */
int wsg_board_gather(struct wsg_board *board, const struct wsg_study *study, size_t stream, FILE *out,
                     struct wsg_timeline_counts *counts, struct wsg_error *error);

/* ---- sheet.c ---- */

/* The rows' places and totals, as a JSON array. */
void wsg_board_write_rows(const struct wsg_board *board, FILE *out);

/* One layer, as web/timeline/sheet.js reads it. Returns 0 or -ENOMEM. */
int wsg_board_write_sheet(const struct wsg_board *board, enum wsg_layer layer, FILE *out);

#endif
