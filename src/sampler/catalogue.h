/* The collectors that are built in, and their quantities. */
#ifndef WSG_SAMPLER_CATALOGUE_H
#define WSG_SAMPLER_CATALOGUE_H

#include "sampler/collector.h"

enum { WSG_MOST_COLLECTORS = 16 };

/* One for each file in collectors/, then NULL. */
extern const struct wsg_collector *const wsg_collectors[];

/* The first quantity of this name that one of these collectors lists; NULL if none does. */
const struct wsg_quantity *wsg_quantity_find(const struct wsg_collector *const *collectors, const char *name);

/* A name's group is what comes before its dot. */
bool wsg_name_in_group(const char *name, const char *group);

/* Whether it is a quantity of the program or one of its processes, and not of the machine that all programs share. */
bool wsg_name_is_of_program(const char *name);

bool wsg_collector_reads_gpus(const struct wsg_collector *collector);

#endif
