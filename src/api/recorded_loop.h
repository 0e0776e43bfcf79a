/* The telemetry of a recorder of the API: a loop of the program's own that writes a stream. NULL is none. */
#ifndef WSG_API_RECORDED_LOOP_H
#define WSG_API_RECORDED_LOOP_H

#include <warpsight/telemetry.h>

struct wsg_recorded_loop;

/* Checks the options and sets the collectors up. Nothing is written or sampled yet. */
int wsg_recorded_loop_open(const struct wsg_telemetry_options *given, struct wsg_recorded_loop **out);

/* `folder` must last until the close. */
void wsg_recorded_loop_begin(struct wsg_recorded_loop *recorded, const char *folder);

void wsg_recorded_loop_turn(struct wsg_recorded_loop *recorded, bool on);

/* One that is never closed is finished when the process exits. */
void wsg_recorded_loop_close(struct wsg_recorded_loop *recorded);

#endif
