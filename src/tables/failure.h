/* The message behind wsg_tables_last_error. */
#ifndef WSG_TABLES_FAILURE_H
#define WSG_TABLES_FAILURE_H

#include "base/error.h"

/* Returns `result`. If that is negative, the error becomes this thread's latest. */
int wsg_failure_keep(int result, const struct wsg_error *error);

/* Makes the message this thread's latest and returns -code. */
int wsg_failure_set(int code, const char *message);

#endif
