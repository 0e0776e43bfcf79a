/* Tells the ranges in which a program fetches its input. */
#ifndef WSG_ANALYSIS_LOADERS_H
#define WSG_ANALYSIS_LOADERS_H

#include <stdbool.h>
#include <string.h>

#include "base/array.h"

/* By the range's own name. docs/findings.md lists the words. */
static inline bool wsg_is_loader(const char *name)
{
    static const char *const parts[] = {"dataload",   "data_load",  "data load", "load_data",
                                        "load_batch", "next_batch", "get_batch", "IteratorGetNext"};
    for (size_t i = 0; i < WSG_COUNT_OF(parts); i++)
        if (strcasestr(name, parts[i]))
            return true;
    return strcasecmp(name, "data") == 0 || strcasecmp(name, "load") == 0;
}

#endif
