/* The rows that the streams of all samplers have in common. */
#ifndef WSG_SAMPLER_SAMPLE_ROWS_H
#define WSG_SAMPLER_SAMPLE_ROWS_H

#include "base/string_pool.h"
#include "flight/ring.h"
#include "sampler/collector.h"

/* Start with all zeroes. */
struct wsg_sample_rows {
    struct wsg_writer *writer;
    struct wsg_strings strings; /* the recent ones: pids come without end */
    uint64_t forgotten;         /* the number of those before them */
    struct wsg_ring ring;
    struct wsg_map gpus, processes; /* what each segment of a ring must define again */
};

/* Streams that this process and its forks open from now on are in this ring, if it is on. */
void wsg_sample_rows_use_ring(const struct wsg_flight_plan *plan);

int wsg_sample_rows_open(struct wsg_sample_rows *rows, const char *folder, struct wsg_error *error);

/* About every second or more often. The ids of strings don't last beyond it. */
void wsg_sample_rows_flush(struct wsg_sample_rows *rows);

/* Defines the text if need be. 0, the empty text, for NULL and when memory runs out. */
uint64_t wsg_sample_rows_string(struct wsg_sample_rows *rows, const char *text);

void wsg_sample_rows_add_number(const struct wsg_sample_rows *rows, const char *fact, uint64_t value);
void wsg_sample_rows_add_gpu(struct wsg_sample_rows *rows, uint64_t id, const struct wsg_gpu_identity *gpu);
void wsg_sample_rows_name_process(struct wsg_sample_rows *rows, pid_t pid, const char *name);

/* Leaves all zeroes. Returns 0 or the negative errno of the first write that failed. */
int wsg_sample_rows_close(struct wsg_sample_rows *rows);

/* Shares and rates are rounded to save room; counts stay exact. */
bool wsg_sample_unit_is_rounded(const char *unit);

/* A break in sampling, in any stream. */
void wsg_sample_gap_write(struct wsg_writer *writer, uint64_t start_ns, uint64_t end_ns, enum wsg_loss_cause cause);

#endif
