/* Picks events by time, process, device, region and name. */
#ifndef WSG_ANALYSIS_FILTER_H
#define WSG_ANALYSIS_FILTER_H

#include "analysis/names.h"

enum wsg_filter_key { WSG_BY_PROCESS, WSG_BY_DEVICE, WSG_BY_REGION, WSG_BY_NAME, WSG_BY_STEP, WSG_FILTER_KEYS };

struct wsg_filter_term {
    enum wsg_filter_key key;
    const char *pattern;
};

/* As the user gave it. An event must match one term of every key that has any. All zeroes keeps everything. */
struct wsg_filter_request {
    uint64_t from_ns, to_ns; /* from the recording's origin; to_ns 0 means no end */
    struct wsg_filter_term *terms;
    size_t term_count;
};

/*
 * Resolved against one recording. An array is NULL where nothing was asked.
 *
 * Time keeps, whole, the timed events that overlap [from_ns, to_ns). Devices apply to work, waits and samples, regions
 * to work, calls and ranges, and names to work and calls; other kinds pass those tests.
 */
struct wsg_filter {
    bool active;                     /* anything was asked */
    bool timed;                      /* a time was asked, so untimed events are left out */
    uint64_t from_ns, to_ns;         /* on the recording's clock; 0 and UINT64_MAX if not asked */
    bool *streams;                   /* by index */
    bool *devices;                   /* by id */
    bool *regions;                   /* by id; the children of a match are matches */
    bool *names;                     /* by string id */
    bool *steps;                     /* by region: those that the user named as steps; it leaves nothing out */
    bool types[WSG_WORK_TYPE_COUNT]; /* with `names`: the copies and memsets that match */
};

/* Whether the pattern is a part of the text or, with wildcards, all of it; in either case of letters. */
bool wsg_text_matches(const char *pattern, const char *text);

/* A term that matches nothing, or a time past the recording's end, is an error that says what there is. */
int wsg_filter_resolve(struct wsg_filter *filter, const struct wsg_filter_request *request, struct wsg_names *names,
                       struct wsg_error *error);
void wsg_filter_free(struct wsg_filter *filter);

static inline bool wsg_filter_keeps_stream(const struct wsg_filter *filter, size_t stream)
{
    return !filter->streams || filter->streams[stream];
}

static inline bool wsg_filter_keeps_device(const struct wsg_filter *filter, uint64_t device)
{
    return !filter->devices || filter->devices[device];
}

#define WSG_FILTER_WORK_READS                                                                                          \
    (WSG_COLUMN_BIT(WSG_WORK_DEVICE) | WSG_COLUMN_BIT(WSG_WORK_REGION) | WSG_COLUMN_BIT(WSG_WORK_NAME) |               \
     WSG_COLUMN_BIT(WSG_WORK_TYPE))

/* For a scan that must also see the other rows. It reads those of WSG_FILTER_WORK_READS that are filtered by. */
bool wsg_filter_keeps_work(const struct wsg_filter *filter, const struct wsg_batch *batch, size_t row);

/* wsg_recording_scan of the rows that the filter keeps. The scan's own times are ignored; its streams narrow. */
int wsg_filter_scan(const struct wsg_filter *filter, struct wsg_recording *recording, const struct wsg_scan *scan,
                    struct wsg_error *error);

#endif
