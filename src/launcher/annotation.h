/*
 * `record --annotate torch`: makes every Python of the command run lib/warpsight/annotate/sitecustomize.py, and tells
 * afterwards whether that took effect.
 */
#ifndef WSG_LAUNCHER_ANNOTATION_H
#define WSG_LAUNCHER_ANNOTATION_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct wsg_annotation_run {
    char progress[PATH_MAX]; /* the file that the Pythons report to; "" if there is none */
};

/* Sets this process's environment, for its children. `library` is libwarpsight.so and `folder` the recording. */
int wsg_annotation_begin(struct wsg_annotation_run *run, const char *library, const char *folder,
                         struct wsg_error *error);

/* Removes the file. Returns whether the annotation fell short; `message` then says how. Safe on a zeroed `run`. */
bool wsg_annotation_end(struct wsg_annotation_run *run, struct wsg_error *message);

#endif
