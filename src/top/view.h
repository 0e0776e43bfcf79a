/* Draws the model of `top`, in panels that share the screen. */
#ifndef WSG_TOP_VIEW_H
#define WSG_TOP_VIEW_H

#include "top/model.h"

enum wsg_shown_list { WSG_SHOW_ALL, WSG_SHOW_KERNELS, WSG_SHOW_REGIONS, WSG_SHOW_PROCESSES, WSG_SHOWN_LISTS };

/* What the user has chosen. Drawing brings the two positions back into range. */
struct wsg_view_state {
    enum wsg_process_order order;
    enum wsg_shown_list shown;
    bool reversed, only_gpu_users, compact, paused, help;
    int first_process, gpu_page; /* the first is also that of kernels or regions, when they are shown alone */
    int process_rows;            /* that the last frame had room for */
    struct wsg_error note;       /* the latest from a collector; may be empty */
};

void wsg_view_draw(const struct wsg_top *top, struct wsg_view_state *state);

#endif
