/* Lets a test make one call of a stand-in library go wrong: STAND_IN_FAULT is NAME=CODE, NAME=crash or NAME=hang. */
#ifndef WSG_TESTS_STAND_INS_FAULT_H
#define WSG_TESTS_STAND_INS_FAULT_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline int result_of(const char *call)
{
    const char *fault = getenv("STAND_IN_FAULT");
    size_t length = strlen(call);
    if (!fault || strncmp(fault, call, length) != 0 || fault[length] != '=')
        return 0;
    const char *what = fault + length + 1;
    if (strcmp(what, "crash") == 0)
        abort();
    if (strcmp(what, "hang") == 0)
        pause();
    return (int)strtol(what, NULL, 10);
}

/* A call that only succeeds or fails. Its arguments are of no interest, and the caller cleans them up. */
#define PLAIN_CALL(name)                                                                                               \
    int name(void)                                                                                                     \
    {                                                                                                                  \
        return result_of(#name);                                                                                       \
    }

#endif
