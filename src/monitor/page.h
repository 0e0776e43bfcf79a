/* Writes Prometheus's text format. */
#ifndef WSG_MONITOR_PAGE_H
#define WSG_MONITOR_PAGE_H

#include <stdbool.h>
#include <stdio.h>

#define WSG_PAGE_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Start with `out` set. */
struct wsg_page {
    FILE *out;
    char name[128];
    const char *type, *help;
    bool introduced;
};

/* Start with zeroes. It has room for four of the longest values and some short ones. */
struct wsg_labels {
    size_t length;
    char text[2048];
};

/* The value may hold any bytes. One that is NULL or empty is no label. */
void wsg_labels_add(struct wsg_labels *labels, const char *name, const char *value);

/* The metric, without "warpsight_", that the next samples belong to. One that gets no sample leaves no trace. */
void wsg_page_begin(struct wsg_page *page, const char *name, const char *type, const char *help);

/* `suffix` is "" but for a histogram. `labels` may be NULL. NaN is unknown, and is not written. */
void wsg_page_add(struct wsg_page *page, const char *suffix, const struct wsg_labels *labels, double value);

#endif
