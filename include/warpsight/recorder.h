/* Records part of a program from within, into a folder that `warpsight report` reads. Several may run at once. */
#ifndef WARPSIGHT_RECORDER_H
#define WARPSIGHT_RECORDER_H

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

struct wsg_recorder;

struct wsg_recorder_options {
    size_t size;
    bool paused; /* begin paused: regions and graph captures are followed, and nothing is traced */
};

/*
 * `folder` is treated as by `warpsight record -o`: %p, %h and %q{VAR} are expanded, the ranks of one job share it, and
 * an earlier recording there is kept as FOLDER.old. NULL is "warpsight.data".
 *   -EBUSY   another tool holds CUPTI
 *   -EEXIST  the folder is no recording, or is in use: by another job, or for this process, as by `warpsight record`
 */
WSG_API int wsg_recorder_start(const char *folder, const struct wsg_recorder_options *options,
                               struct wsg_recorder **recorder);

/* Work is recorded if it was launched while the recorder ran. Neither call waits for the GPU, and both may repeat. */
WSG_API int wsg_recorder_pause(struct wsg_recorder *recorder);
WSG_API int wsg_recorder_resume(struct wsg_recorder *recorder);

/* The folder's absolute path. It holds until the recorder is stopped. */
WSG_API const char *wsg_recorder_folder(const struct wsg_recorder *recorder);

/*
 * Waits as wsg_synchronize does, writes the rest and frees the recorder, even if it fails. One that is never stopped is
 * finished when the process exits. NULL is ignored.
 */
WSG_API int wsg_recorder_stop(struct wsg_recorder *recorder);

#ifdef __cplusplus
}
#endif

#endif
