/* Injected like the floor, it keeps a node timer on in a program and drains it, with names, ten times a second. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <warpsight/warpsight.h>

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "node timer: %s\n", what);
        _exit(1);
    }
}

static void *keep_draining(void *timer)
{
    for (;;) {
        struct wsg_spans *spans;
        usleep(100000);
        require(wsg_node_timer_drain_annotated(timer, 0, &spans) == 0, wsg_last_error());
        require(!spans->lost, "spans were lost");
        wsg_spans_free(spans);
    }
    return NULL;
}

WSG_API int InitializeInjection(void);

int InitializeInjection(void)
{
    struct wsg_node_timer *timer;
    pthread_t thread;
    require(wsg_node_timer_open(NULL, &timer) == 0, wsg_last_error());
    require(pthread_create(&thread, NULL, keep_draining, timer) == 0, "can't start a thread");
    return 1;
}
