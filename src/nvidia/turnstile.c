#include "nvidia/turnstile.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"

#define PATIENCE_NS (10 * WSG_SECOND_NS)
#define PAUSE_NS (2 * WSG_MILLISECOND_NS)

/* The lock is on the driver's library: every user can open it, and containers get the host's own file. */
static int open_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return -1;
    struct link_map *map = NULL;
    int fd = dlinfo(driver, RTLD_DI_LINKMAP, &map) == 0 ? open(map->l_name, O_RDONLY | O_CLOEXEC) : -1;
    dlclose(driver);
    return fd;
}

int wsg_turnstile_enter(void)
{
    int fd = open_driver();
    const struct timespec pause = wsg_timespec(PAUSE_NS);
    uint64_t until_ns = wsg_now_ns() + PATIENCE_NS;
    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && wsg_now_ns() < until_ns)
        nanosleep(&pause, NULL);
    return fd;
}

void wsg_turnstile_leave(int ticket)
{
    if (ticket < 0)
        return;
    flock(ticket, LOCK_UN); /* a child that was forked meanwhile shares the lock */
    close(ticket);
}
