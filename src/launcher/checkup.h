/* Checks, one after another, all that a recording needs on this machine. */
#ifndef WSG_LAUNCHER_CHECKUP_H
#define WSG_LAUNCHER_CHECKUP_H

#include <stdbool.h>
#include <stdint.h>

enum wsg_verdict {
    WSG_CHECK_PASSED,
    WSG_CHECK_SKIPPED, /* it needs something that has failed */
    WSG_CHECK_WARNED,  /* recording works all the same */
    WSG_CHECK_FAILED,
};

struct wsg_check {
    const char *subject;
    enum wsg_verdict verdict;
    const char *finding;
    const char *fix; /* NULL if nothing is wrong, or if the finding says what to do */
};

struct wsg_checkup {
    const char *folder;  /* where a recording would go */
    const char *cupti;   /* as for record; may be NULL */
    const char *root;    /* the folder that holds sys/; "" for this machine's own */
    uint64_t timeout_ns; /* for each probe */
    void (*show)(const struct wsg_check *check);
};

/* Returns whether no check failed. It changes this process's environment. */
bool wsg_checkup_run(const struct wsg_checkup *checkup);

#endif
