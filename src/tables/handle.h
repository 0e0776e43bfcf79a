/* An open recording of the tables library, and the options that calls on it take. */
#ifndef WSG_TABLES_HANDLE_H
#define WSG_TABLES_HANDLE_H

#include <pthread.h>
#include <sys/types.h>

#include "analysis/filter.h"
#include "analysis/warnings.h"
#include "warpsight/tables.h"

struct wsg_tables {
    pid_t owner;
    pthread_mutex_t lock; /* guards scans of the recording; no other is taken under it */
    struct wsg_recording *recording;
    size_t warning_count;
    char warnings[WSG_MOST_WARNINGS][2 * sizeof(struct wsg_error)];
};

/* A caller built against a later header may give more, as long as it leaves that zero. */
int wsg_options_take(const struct wsg_tables_options *given, struct wsg_tables_options *options,
                     struct wsg_error *error);

/* Free the request's terms even after a failure. */
int wsg_options_list_terms(const struct wsg_tables_options *options, struct wsg_filter_request *request,
                           struct wsg_error *error);

#endif
