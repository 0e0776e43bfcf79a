/* What `doctor --capture` saves: the findings, made fit to share, beside the devices' files. */
#ifndef WSG_CLI_BUG_REPORT_H
#define WSG_CLI_BUG_REPORT_H

#include "base/error.h"
#include "launcher/checkup.h"

int wsg_bug_report_begin(struct wsg_error *error);

/* Does nothing unless a report has begun. */
void wsg_bug_report_add(const char *verdict, const struct wsg_check *check);

/* Ends the report, and says what came of it. */
bool wsg_bug_report_save(const char *path, const char *root, uint64_t timeout_ns);

#endif
