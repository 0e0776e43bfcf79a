#include "host/family.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "host/files.h"

/* A listing finds what the numbers missed: a process shows in /proc a moment after it has got its pid. */
#define LISTING_PERIOD_NS (2 * WSG_SECOND_NS)

enum { MOST_GENERATIONS = 256, MOST_TRIED_PIDS = 128 };

bool wsg_family_has(const struct wsg_family *family, pid_t pid)
{
    const pid_t first = family->first;
    struct wsg_process process = {.parent = pid};
    for (int generation = 0; first && generation < MOST_GENERATIONS; generation++) {
        if (process.parent == first)
            return true;
        if (!wsg_process_read_at("", process.parent, &process) || process.started_ns < family->since_ns)
            return false;
        if (family->mark[0] && wsg_process_has_variable(process.pid, WSG_ENV_FAMILY_MARK, family->mark))
            return true;
    }
    return false;
}

/* The pid that the kernel gave out last; 0 if unknown. It counts in the reader's namespace, whatever the root. */
static uint64_t read_last_pid(const char *root)
{
    char text[128];
    const char *space = !*root && wsg_file_text(text, sizeof text, "/proc/loadavg") ? strrchr(text, ' ') : NULL;
    return space ? strtoull(space, NULL, 10) : 0;
}

struct search {
    struct wsg_newcomers *newcomers;
    uint64_t last_pid;
    void (*offer)(pid_t pid, void *context);
    void *context;
};

static bool was_given_out_meanwhile(const struct search *search, uint64_t pid)
{
    uint64_t before = search->newcomers->last_pid, now = search->last_pid;
    return now >= before ? pid > before && pid <= now : pid > before || pid <= now;
}

static void take_entry(const char *name, void *context)
{
    const struct search *search = context;
    uint64_t pid = strtoull(name, NULL, 10);
    uint64_t *listing = pid ? wsg_map_put(&search->newcomers->seen, pid) : NULL;
    if (!listing)
        return;
    bool is_new = !*listing || was_given_out_meanwhile(search, pid);
    *listing = search->newcomers->listings;
    if (is_new)
        search->offer((pid_t)pid, search->context);
}

static bool is_gone(uint64_t pid, void *listing, void *latest)
{
    (void)pid;
    return *(uint64_t *)listing != *(uint64_t *)latest;
}

int wsg_newcomers_find(struct wsg_newcomers *newcomers, const char *root, void (*offer)(pid_t pid, void *context),
                       void *context)
{
    struct search search = {newcomers, read_last_pid(root), offer, context};
    const uint64_t now_ns = wsg_now_ns();
    int result = 0;
    if (newcomers->last_pid && search.last_pid - newcomers->last_pid <= MOST_TRIED_PIDS &&
        now_ns - newcomers->listed_ns < LISTING_PERIOD_NS) {
        for (uint64_t pid = newcomers->last_pid + 1; pid <= search.last_pid; pid++) {
            wsg_map_remove(&newcomers->seen, pid);
            offer((pid_t)pid, context);
        }
    } else {
        if (newcomers->listings++ == 0)
            newcomers->seen = WSG_MAP_OF(uint64_t);
        result = wsg_file_list(take_entry, &search, "%s/proc", root);
        wsg_map_remove_if(&newcomers->seen, is_gone, &newcomers->listings);
        newcomers->listed_ns = now_ns;
    }
    newcomers->last_pid = search.last_pid;
    return result < 0 ? result : 0;
}

void wsg_newcomers_free(struct wsg_newcomers *newcomers)
{
    wsg_map_free(&newcomers->seen);
    *newcomers = (struct wsg_newcomers){0};
}
