/*
 * Lets a test make one call of a fake library go wrong. FAKE_FAULT is NAME=CODE, NAME=crash or NAME=hang; with
 * @N after it, the first N such calls succeed, and with @N+M so do those after the next M.
 */
#ifndef WSG_TESTS_FAKES_FAULT_H
#define WSG_TESTS_FAKES_FAULT_H

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline int result_of(const char *call)
{
    static atomic_long calls;
    const char *fault = getenv("FAKE_FAULT");
    size_t length = strlen(call);
    if (!fault || strncmp(fault, call, length) != 0 || fault[length] != '=')
        return 0;
    const char *what = fault + length + 1, *spared = strchr(what, '@');
    if (spared) {
        char *rest;
        const long place = calls++ - strtol(spared + 1, &rest, 10);
        if (place < 0 || (*rest == '+' && place >= strtol(rest, NULL, 10)))
            return 0;
    }
    if (strncmp(what, "crash", 5) == 0)
        abort();
    if (strncmp(what, "hang", 4) == 0)
        pause();
    return (int)strtol(what, NULL, 10);
}

/* A call that only succeeds or fails. Its arguments are of no interest, and the caller cleans them up. */
#define PLAIN_CALL(name)                                                                                               \
    int name(void);                                                                                                    \
    int name(void)                                                                                                     \
    {                                                                                                                  \
        return result_of(#name);                                                                                       \
    }

#endif
