/* Durations, sizes and counts, read from and written for people. */
#ifndef WSG_BASE_UNITS_H
#define WSG_BASE_UNITS_H

#include <stdint.h>

#include "base/error.h"

/* "250ms", "1.5s": a number and one of ns, us, ms, s, m, h. Only 0 may go without a unit. */
int wsg_parse_duration(const char *text, uint64_t *ns, struct wsg_error *error);

/* "4096", "64K", "1.5G": K, M and G are powers of 1024 and may be followed by B or iB. */
int wsg_parse_size(const char *text, uint64_t *bytes, struct wsg_error *error);

#define WSG_SHARE_LEAST 0.0001

/* "1%", "0.5%": from 0.01% to 100%, as a share of 1. */
int wsg_parse_share(const char *text, double *share, struct wsg_error *error);

#define WSG_ONE_IN_MOST 1000000

/* "10", for one in ten: a whole number from 1 to that. */
int wsg_parse_one_in(const char *text, uint32_t *count, struct wsg_error *error);

/* Returned by value, so that several can stand in one printf. */
struct wsg_label {
    char text[32];
};

struct wsg_label wsg_label_duration(uint64_t ns);                  /* "1.23 ms" */
struct wsg_label wsg_label_moment(uint64_t ns);                    /* "1.234567s", cut short, as --from takes it */
struct wsg_label wsg_label_bytes(uint64_t bytes);                  /* "4.50 MB", in powers of 1000 */
struct wsg_label wsg_label_count(uint64_t count);                  /* "1,234,567" */
struct wsg_label wsg_label_metric(double value, const char *unit); /* "12.3 kJ", "450 mJ" */

#endif
