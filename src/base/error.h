/* An error's message, carried beside the negative errno that a function returns. */
#ifndef WSG_BASE_ERROR_H
#define WSG_BASE_ERROR_H

struct wsg_error {
    char text[768]; /* one line: what failed, why, and what to do */
};

/* Sets the message and returns -code, so that `return wsg_error_set(...)` ends a function. `error` may be NULL. */
__attribute__((format(printf, 3, 4))) int wsg_error_set(struct wsg_error *error, int code, const char *format, ...);

#endif
