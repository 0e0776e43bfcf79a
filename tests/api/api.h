/* What the tests of the C API share. */
#ifndef WSG_TESTS_API_H
#define WSG_TESTS_API_H

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpsight/warpsight.h>

#include "fake_gpu.h"
#include "unit.h"

enum { STREAM = 7 };

#define assert_done(call)                                                                                              \
    do {                                                                                                               \
        if ((call) != 0)                                                                                               \
            fail_msg("%s: %s", #call, wsg_last_error());                                                               \
    } while (0)

#define assert_refused(call, code, words)                                                                              \
    do {                                                                                                               \
        assert_int_equal((call), -(code));                                                                             \
        if (!strstr(wsg_last_error(), (words)))                                                                        \
            fail_msg("'%s' is not in: %s", (words), wsg_last_error());                                                 \
    } while (0)

static inline bool is_one_of_several(void)
{
    const char *interface = getenv("WARPSIGHT_CUPTI_INTERFACE");
    return interface && strcmp(interface, "several") == 0;
}

static inline void kernel_in(const char *region, uint64_t length_ns)
{
    wsg_region_push(region);
    fake_kernel("kernel", length_ns, STREAM);
    wsg_region_pop();
}

static inline struct fake_cupti_state cupti_state(void)
{
    struct fake_cupti_state state = {0};
    fake_cupti_state(&state);
    return state;
}

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Whether `check` holds in a forked child. */
static inline bool holds_in_child(bool (*check)(void *handle), void *handle)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!check(handle));
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

#endif
