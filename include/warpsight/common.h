/*
 * What all of Warpsight's C API shares.
 *
 * A function that can fail returns 0 or a negative errno, and wsg_last_error() then says what failed and what to do.
 * Any thread may call any function, unless its comment says otherwise. An options struct begins with its size, so that
 * it can grow: zero it, set `size` to its sizeof, and set what you need; NULL gives the defaults. A result struct is
 * made by the library and grows only at its end; its `size` tells which members an older library filled. Enumerations
 * may gain values. Times are CLOCK_MONOTONIC nanoseconds.
 *
 * In a forked child the parent's handles are inert: calls on them fail with -ESTALE, and closing one is harmless.
 */
#ifndef WARPSIGHT_COMMON_H
#define WARPSIGHT_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WSG_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". */
WSG_API const char *wsg_version(void);

/* One line on this thread's latest failure. It holds until the thread's next. */
WSG_API const char *wsg_last_error(void);

enum wsg_log_level { WSG_LOG_INFO = 0, WSG_LOG_WARNING = 1, WSG_LOG_ERROR = 2 };

/*
 * Takes the messages that would go to stderr: trouble found in the background. It is called on any thread and must not
 * call this library. NULL restores stderr.
 */
typedef void wsg_log_callback(int level, const char *message);
WSG_API void wsg_set_log_callback(wsg_log_callback *callback);

enum wsg_cupti_interface {
    WSG_CUPTI_NONE = 0,    /* nothing has been traced yet */
    WSG_CUPTI_CLASSIC = 1, /* one tool at a time */
    WSG_CUPTI_SEVERAL = 2, /* CUPTI 13.3 or later; beside other tools from driver 610 */
};

/* The enum wsg_cupti_interface that tracing uses, or last used. */
WSG_API int wsg_cupti_interface(void);

/*
 * Waits for all work on every GPU that this process has used through the CUDA runtime, and in the calling thread's
 * context. The current device stays as it is, and no GPU is started. Like any such wait, it breaks a graph capture that
 * is in progress.
 */
WSG_API int wsg_synchronize(void);

#ifdef __cplusplus
}
#endif

#endif
