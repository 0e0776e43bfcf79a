/*
 * A recording's PC samples, summed by instruction and reason, placed in the source and shared among regions. Every
 * table, listing and export of them starts here. Memory grows with the instructions, not with the samples.
 */
#ifndef WSG_ANALYSIS_PROFILE_H
#define WSG_ANALYSIS_PROFILE_H

#include "analysis/filter.h"
#include "analysis/intervals.h"
#include "analysis/keyed.h"
#include "analysis/stalls.h"
#include "code/code.h"

/* The samples that one process took on one GPU, continuously or within one scope. */
struct wsg_pc_sampling {
    struct wsg_pc_sampling_key {
        uint64_t stream, device, scope;
    } key;
    struct wsg_pc_count count; /* of all reasons, whatever the filter says of regions and names */
    bool totalled;             /* CUPTI's own counts, on the next line, are there */
    uint64_t total, dropped, non_user;
    uint64_t period_cycles;
    bool period_varies;
    uint64_t untraced;            /* samples of functions whose regions are unknown */
    struct wsg_interval span;     /* of the rows that the filter keeps */
    struct wsg_intervals windows; /* of a scope */
};

/* A function's time in one region. */
struct wsg_pc_slice {
    uint64_t region;
    uint64_t reach; /* its weight plus that of the slices before it */
};

struct wsg_pc_function {
    struct wsg_pc_function_key {
        uint64_t sampling; /* an index */
        uint64_t cubin, symbol;
    } key;
    uint64_t kernel;      /* string: itself if it was traced as one, or the kernel that it is part of; 0 if unknown */
    struct wsg_text name; /* demangled */
    size_t first_slice, slice_count; /* none if its regions are unknown */
    bool unsure;                     /* it may have run in other regions than those */
    bool estimated;                  /* the filter keeps a share of its samples that is an estimate */
};

/* One path with two texts is two files. */
struct wsg_pc_file {
    struct wsg_pc_file_key {
        uint64_t path_id, text_hash;
    } key;
    struct wsg_text path;
    const struct wsg_source_text *text; /* NULL if it is nowhere to be found */
};

enum { WSG_DEEPEST_INLINING = 256 };

/* A line, and the calls through which it was inlined. Lines and files count from 1. */
struct wsg_pc_line {
    struct wsg_pc_line_key {
        uint64_t file, number;
        uint64_t inlined; /* in `texts`: the demangled name of the inlined function; 0 if none or unknown */
        uint64_t caller;  /* another line; 0 for one of the sampled function itself */
    } key;
};

struct wsg_pc_sum {
    struct wsg_pc_sum_key {
        uint64_t function; /* an index */
        uint64_t offset, reason;
    } key;
    struct wsg_pc_count all;
    struct wsg_pc_count kept; /* by the filter */
    uint32_t turn;            /* its place among its function's sums */
    uint32_t line;            /* 0 unless it is WSG_PLACED */
    enum wsg_placing placing;
};

/* A cache. Start with all zeroes, and the source folders if there are any. */
struct wsg_profile {
    const char *const *source_folders;
    size_t source_folder_count;
    bool read;
    struct wsg_names *names;
    const struct wsg_filter *filter;
    struct wsg_code *code; /* NULL without samples */
    struct wsg_keyed samplings, functions, files, lines;
    struct wsg_keyed sums; /* in order of function, offset and reason */
    struct wsg_pc_slice *slices;
    size_t slice_count, slice_capacity;
    struct wsg_strings texts;
    struct wsg_keyed known_places, known_files;
    /* Samples that the filter keeps */
    uint64_t kept, estimated, without_lines, without_code;
};

/* Does nothing the second time. The names and the filter must outlive the profile. Free it even after a failure. */
int wsg_profile_read(struct wsg_profile *profile, struct wsg_recording *recording, struct wsg_names *names,
                     const struct wsg_filter *filter, struct wsg_error *error);
void wsg_profile_free(struct wsg_profile *profile);

/* Whether any process has PC samples, whatever the filter. */
bool wsg_has_pc_samples(const struct wsg_recording *recording);

static inline const struct wsg_pc_function *wsg_profile_function(const struct wsg_profile *profile,
                                                                 const struct wsg_pc_sum *sum)
{
    return wsg_keyed_at(&profile->functions, sum->key.function);
}

/* The string that a function's samples are listed under: its kernel's name, or else its own. */
static inline uint64_t wsg_pc_owner(const struct wsg_pc_function *function)
{
    return function->kernel ? function->kernel : function->key.symbol;
}

static inline const struct wsg_pc_line_key *wsg_profile_line(const struct wsg_profile *profile, uint64_t line)
{
    return wsg_keyed_at(&profile->lines, line - 1);
}

static inline const struct wsg_pc_file *wsg_profile_file(const struct wsg_profile *profile, uint64_t file)
{
    return wsg_keyed_at(&profile->files, file - 1);
}

/* The line of the sampled function itself that `line` was inlined at, or `line` if it is one. */
const struct wsg_pc_line_key *wsg_profile_outermost(const struct wsg_profile *profile, uint64_t line);

/* The path's last part. */
const char *wsg_pc_file_name(const struct wsg_pc_file *file);

struct wsg_pc_label {
    char text[288];
};

/* "gemm.cu:12". A name that is a long hash, as torch.compile and CuPy make them, is cut short. */
struct wsg_pc_label wsg_profile_label(const struct wsg_profile *profile, uint64_t file, uint64_t number);

/* Without its indentation if `trimmed`. `bytes` is NULL if the text lacks that line. */
struct wsg_text wsg_pc_file_line(const struct wsg_pc_file *file, uint64_t number, bool trimmed);

/* Places any instruction of a function. Returns its line, 0 if it has none, or -ENOMEM. `placing` may be NULL. */
int64_t wsg_profile_place(struct wsg_profile *profile, uint64_t cubin, uint64_t symbol, uint64_t offset,
                          enum wsg_placing *placing);

/*
 * Steps through the regions that get a part of a sum, from *cursor = 0 until it returns false. The parts add up to
 * `all`, and those that the filter keeps to `kept`. A function whose regions are unknown has one part, in region 0.
 */
bool wsg_profile_next_share(const struct wsg_profile *profile, const struct wsg_pc_sum *sum, size_t *cursor,
                            uint64_t *region, struct wsg_pc_count *share);

/* The samples that the filter keeps of a kernel, or of a function that is no known kernel's. */
struct wsg_pc_kernel {
    uint64_t key; /* see wsg_pc_owner */
    struct wsg_stalls stalls;
    bool estimated, traced;
};

/* The most sampled first. Returns 0 or -ENOMEM; free them either way. */
int wsg_profile_kernels(const struct wsg_profile *profile, struct wsg_keyed *kernels);
void wsg_pc_kernels_free(struct wsg_keyed *kernels);

/*
 * Marks, by index, the kernels that a word names best, and returns their number. A place in the list, from 1, beats a
 * whole name; that beats one without namespaces or template arguments, and that a part or a pattern.
 */
size_t wsg_pc_kernels_choose(const struct wsg_keyed *kernels, struct wsg_names *names, const char *word, bool *chosen);

/* What a reader of these samples should know, as printable sentences. Each is empty where there is nothing to say. */
struct wsg_pc_remarks {
    char balance[768];  /* the samples against CUPTI's total, the breaks, and why if most have no reason */
    char regions[768];  /* the region that sampling was confined to, and how far a region's shares can be trusted */
    char barriers[128]; /* that their waits are on the line after them */
    char lines[768];    /* which samples have no line, and how to get them one */
};

void wsg_profile_remark(const struct wsg_profile *profile, struct wsg_pc_remarks *remarks);

/* The last of those for a part of the samples. */
void wsg_pc_remark_on_lines(struct wsg_pc_remarks *remarks, uint64_t samples, uint64_t without_lines,
                            uint64_t without_code);

/* CUPTI's total less all that is accounted for: what it has more, and what it has less. */
struct wsg_pc_remainder {
    uint64_t unexplained, excess;
};

struct wsg_pc_remainder wsg_pc_remainder_of(const struct wsg_pc_sampling *sampling);

#endif
