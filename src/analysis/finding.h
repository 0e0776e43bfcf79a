/*
 * What a finding is, and the list of them. A new one is a file in findings/ and a word here.
 *
 * The steady part of each GPU's timeline is cut into pieces of work and the gaps before them. The findings see each
 * piece in the order of the list, and claim the time that mending would save. What one has claimed is gone for the
 * next, so no time counts twice.
 */
#ifndef WSG_ANALYSIS_FINDING_H
#define WSG_ANALYSIS_FINDING_H

#include "analysis/analysis.h"
#include "analysis/idle/model.h"
#include "analysis/intervals.h"
#include "analysis/keyed.h"
#include "analysis/steps.h"
#include "base/text.h"
#include "base/units.h"

/* clang-format off */
#define WSG_EACH_FINDING(X)                                                                                 \
    X(starved_input) X(pageable_copies) X(tiny_copies) X(synchronisation) X(launch_bound) X(host_work)      \
    X(small_kernels) X(small_grid) X(memory_bound) X(stalled_line) X(throttling) X(straggler)               \
    X(out_of_memory) X(memory_growth) X(allocation_in_loop)                                                 \
    X(exposed_communication)
/* clang-format on */

/* What a finding is about, by the recording's ids; 0 for none. `name` and `call` are strings. */
struct wsg_subject {
    uint64_t region;
    uint64_t type, name; /* as wsg_names_work takes them */
    uint64_t call;
};

/* A kernel, copy or memset. */
struct wsg_piece {
    size_t stream, lane;
    struct wsg_subject subject;
    uint64_t start_ns, end_ns;
    uint64_t blocks, bytes; /* 0 if unknown */
    double weight;          /* how many like it it stands for */
    bool pageable, in_graph, communicates, opens_step;
    bool one_of_many_copies; /* set by the finding `tiny-copies` */
    /* The rest is there to be claimed */
    struct wsg_gap *gap; /* before it, by the causes of the table `idle`; NULL but in `arrive` */
    uint64_t queued_ns;  /* the GPU's own pause before it, if it was waiting in the queue */
    uint64_t alone_ns;   /* nothing else ran beside it; known only to `leave` */
};

/* A process's run without its start-up and warm-up, in GPU time. Empty if it has none. */
struct wsg_steady {
    uint64_t start_ns, end_ns;
    uint64_t steps;                              /* 0 if none were found */
    struct wsg_interval pauses[WSG_MOST_PAUSES]; /* steps whose idle time is no part of it */
    uint64_t paused_ns;                          /* that time */
};

enum wsg_framework { WSG_PLAIN, WSG_TORCH, WSG_JAX, WSG_FRAMEWORKS };

struct wsg_prose {
    char text[768];
};

/* What all findings share. */
struct wsg_inquiry {
    const struct wsg_study *study;
    struct wsg_steady *steady; /* by stream */
    double *seen_ns;           /* by lane: the steady time that was observed, which shares are parts of */
    bool *excused;             /* by stream: `begin` sets it if its time is at stake in another process */
    enum wsg_framework framework;
    bool amd, imported;
    bool sampled;                 /* only stretches of a long run were read */
    double latency_bound_percent; /* of the kernels' time, by counters, where no PC samples say more */
    struct wsg_prose unjudged;
    struct wsg_prose uncovered;                  /* stretches of time that no finding can claim */
    struct wsg_table tables[WSG_ANALYSIS_COUNT]; /* those that the study does not compute anyway */
    bool out_of_memory;
};

struct wsg_stake {
    double ns, count;
    uint64_t largest_ns;
    struct wsg_piece example; /* of the largest claim */
};

/* One finding's part in an inquiry. */
struct wsg_search {
    const struct wsg_finding *finding;
    struct wsg_inquiry *inquiry;
    const struct wsg_search *kin;
    void *state, *lanes;
    struct wsg_stake *stakes; /* by lane */
    struct wsg_keyed subjects;
    bool dropped; /* `begin` sets it if there is nothing to look for */
};

struct wsg_verdict {
    size_t stream, lane; /* SIZE_MAX and 0 for none */
    double cost_ns;      /* NAN if no time is at stake */
    double count;        /* of the claims; 0 for none */
    size_t lanes;        /* on which it holds; `lane` is the worst */
    uint64_t at_ns;      /* a moment that shows it, on the recording's clock; 0 for none */
    /* The work and call with the most at stake, and the innermost region that holds two thirds of all */
    struct wsg_subject subject;
    struct wsg_stake named; /* that work's part */
    bool fatal;             /* it ended the program, and so ranks above any time at stake */
    uint32_t site;          /* the line behind it; if 0, it is found from the subject. See analysis/sites.h */
    struct wsg_prose evidence;
    /* A remedy for each framework, or only for WSG_PLAIN. Write CUDA's words; they become HIP's for AMD. */
    const char *advice[WSG_FRAMEWORKS];
};

struct wsg_finding {
    const char *id;                 /* never changes */
    double least_percent;           /* of the steady run; less is no finding */
    const struct wsg_finding *kin;  /* with its claims beside them, half of that will do */
    size_t state_bytes, lane_bytes; /* zeroed at first */
    /* Only `judge` is required. Those that return an int give 0 or a negative errno. */
    int (*begin)(struct wsg_search *search, struct wsg_error *error);
    void (*arrive)(struct wsg_search *search, struct wsg_piece *piece); /* in order of start within a lane */
    void (*leave)(struct wsg_search *search, struct wsg_piece *piece);  /* once `alone_ns` is known */
    /*
     * Adds evidence and advice, and says whether the finding stands. With `arrive` or `leave` it is called only if the
     * claims weigh enough, and gets the rest filled in.
     */
    bool (*judge)(struct wsg_search *search, struct wsg_verdict *verdict);
    void (*release)(struct wsg_search *search); /* called whatever failed */
};

#define WSG_DECLARE_FINDING(name) extern const struct wsg_finding wsg_##name##_finding;
WSG_EACH_FINDING(WSG_DECLARE_FINDING)

static inline void *wsg_search_lane(const struct wsg_search *search, size_t lane)
{
    return (char *)search->lanes + lane * search->finding->lane_bytes;
}

/* Takes up to `most_ns` out of one of the piece's times. Returns what it took. */
static inline uint64_t wsg_take(uint64_t *ns, uint64_t most_ns)
{
    const uint64_t taken_ns = WSG_MIN(*ns, most_ns);
    *ns -= taken_ns;
    return taken_ns;
}

#define WSG_CAUSE(name) (1U << WSG_IDLE_##name)

/* What is left of the gap before a piece with any of these causes, which are WSG_CAUSE bits. */
static inline uint64_t wsg_idle_left(const struct wsg_piece *piece, unsigned causes)
{
    uint64_t ns = 0;
    for (causes &= piece->gap->causes; causes; causes &= causes - 1)
        ns += piece->gap->parts[__builtin_ctz(causes)].ns;
    return ns;
}

/* Takes all of that. */
static inline uint64_t wsg_take_idle(struct wsg_piece *piece, unsigned causes)
{
    const uint64_t ns = wsg_idle_left(piece, causes);
    piece->gap->causes &= ~causes;
    return ns;
}

/* Puts time that was taken at stake, under the piece's subject, and counts an occurrence. */
void wsg_claim(struct wsg_search *search, const struct wsg_piece *piece, uint64_t ns);

/* The same for more time of an occurrence that another claim counts. */
void wsg_claim_more(struct wsg_search *search, const struct wsg_piece *piece, uint64_t ns);

/* Another analysis's rows, in any order and perhaps without detail. They hold until the inquiry ends. */
int wsg_inquiry_table(struct wsg_inquiry *inquiry, const struct wsg_analysis *analysis, const struct wsg_table **table,
                      struct wsg_error *error);

/* Says that the data for a finding is missing, as in "stalled lines (record --pc)". */
void wsg_inquiry_lacks(struct wsg_inquiry *inquiry, const char *what);

/* Names time that no finding covers, and how to look at it, as in "2 s in which it paused (--table slowest)". */
void wsg_inquiry_leaves(struct wsg_inquiry *inquiry, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool wsg_inquiry_has_counters(const struct wsg_inquiry *inquiry);

/* Fills an array by string id, for the caller to free, with the rows of a table whose column names that kernel. */
int wsg_inquiry_rows_by_kernel(struct wsg_inquiry *inquiry, const struct wsg_table *table, const char *column,
                               const char *largest_by, size_t **rows_from_1);

/* ---- Words ---- */

/* Begins the last sentence of the table's remark, if much time is in no finding. The overview shows that too. */
#define WSG_UNCOVERED "No finding covers"

#define wsg_say(prose, ...) WSG_APPEND((prose)->text, __VA_ARGS__)

struct wsg_phrase {
    char text[128];
};

/* "96 times" or "8 times a step", with `what` in place of "times". */
struct wsg_phrase wsg_phrase_count(const struct wsg_search *search, const struct wsg_verdict *verdict, double count,
                                   const char *what);

/* A kernel's short name, or "copy HtoD"; cut to fit a sentence. */
struct wsg_phrase wsg_phrase_work(const struct wsg_search *search, struct wsg_subject subject);

/* " in step/forward", or nothing for region 0. */
struct wsg_phrase wsg_phrase_region(const struct wsg_search *search, uint64_t region);

/* A total's mean, as a length of time. */
struct wsg_label wsg_label_mean(double total_ns, double count);

/* Whether the text holds one of the words, in either case. The list ends in NULL. */
bool wsg_holds_any(const char *text, const char *const *words);

/* ---- Distinctions that several findings draw ---- */

enum {
    WSG_TINY_COPY_BYTES = 32 << 10, /* up to here a copy's fixed cost exceeds its time on the link */
    WSG_SMALL_KERNEL_NS = 5000,     /* below this, starting and ending a kernel is much of its time */
};

static inline bool wsg_piece_is_copy(const struct wsg_piece *piece)
{
    return piece->subject.type >= WSG_COPY_HTOD;
}

static inline bool wsg_piece_computes(const struct wsg_piece *piece)
{
    return piece->subject.type == WSG_KERNEL && !piece->communicates;
}

static inline bool wsg_piece_is_pageable_bulk(const struct wsg_piece *piece)
{
    return piece->pageable && piece->bytes > WSG_TINY_COPY_BYTES;
}

static inline uint64_t wsg_piece_ns(const struct wsg_piece *piece)
{
    return piece->end_ns - piece->start_ns;
}

#endif
