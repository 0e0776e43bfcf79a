/* The two tables of `warpsight ctl`. Each returns 0 or -ENOMEM, and is to be freed either way. */
#ifndef WSG_CLI_CTL_TABLES_H
#define WSG_CLI_CTL_TABLES_H

#include "analysis/table.h"
#include "ctl/command.h"

/* It borrows the outcome's text. */
int wsg_ctl_tabulate_status(const struct wsg_ctl_outcome *outcome, struct wsg_table *table);

/* This user's programs, a row for each run. */
int wsg_ctl_tabulate_programs(const struct wsg_ctl_listeners *listeners, struct wsg_table *table);

#endif
