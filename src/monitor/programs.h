/* The metrics of the programs that run under `warpsight record`. */
#ifndef WSG_MONITOR_PROGRAMS_H
#define WSG_MONITOR_PROGRAMS_H

#include "live/roster.h"
#include "monitor/page.h"

void wsg_page_write_programs(struct wsg_page *page, const struct wsg_roster *roster);

#endif
