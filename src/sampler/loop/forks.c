/* Counts the process's forks. The handler takes no lock and calls no collector, so a fork can't deadlock in it. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "sampler/loop/parts.h"

/* A thread inherits its name, so this also marks the threads that a vendor's library starts. */
#define OWN_PREFIX "wsg:"

enum { NAME_BYTES = 16 };

static _Atomic uint64_t forks;

static void count_fork(void)
{
    char name[NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    if (strncmp(name, OWN_PREFIX, strlen(OWN_PREFIX)) != 0)
        forks++;
}

static void add_handler(void)
{
    pthread_atfork(NULL, count_fork, NULL);
}

void wsg_forks_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_handler);
}

void wsg_forks_exempt_thread(const char *name)
{
    char own[NAME_BYTES];
    snprintf(own, sizeof own, OWN_PREFIX "%s", name);
    prctl(PR_SET_NAME, own);
}

uint64_t wsg_forks_count(void)
{
    return forks;
}
