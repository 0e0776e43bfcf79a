/* The distributed job that this recorder is one rank of, told from its launcher's environment. */
#ifndef WSG_LAUNCHER_JOB_H
#define WSG_LAUNCHER_JOB_H

#include <stdbool.h>
#include <stdint.h>

struct wsg_job {
    char key[512];        /* the same for all ranks; "" outside a job. A later run may have the same key */
    bool named;           /* by the user, who then answers for it being unique */
    int64_t rank;         /* -1 if unknown */
    int64_t attempt;      /* how often the launcher has restarted its ranks */
    uint64_t launched_ns; /* CLOCK_BOOTTIME before which no rank of this run began on this host; 0 if unknown */
};

void wsg_job_identify(struct wsg_job *job);

/*
 * Whether this process is the one of its job on this host that looks after `what`, such as a GPU's UUID. The first to
 * ask is, until it ends. Outside a job, or if that can't be told, every process is.
 */
bool wsg_job_claim(const struct wsg_job *job, const char *what);

#endif
