#include "base/thread.h"

#include <signal.h>
#include <string.h>

int wsg_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context, struct wsg_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code)
        return wsg_error_set(error, code, "can't start a thread: %s; raise the limit on processes", strerror(code));
    pthread_setname_np(*thread, name);
    return 0;
}

void wsg_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}
