#include "agent/windows.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"

/* Turning tracing on and off takes tens of microseconds, so half of these span far longer than a record is late. */
enum { MOST_EDGES = 1 << 17 };

int wsg_windows_set(struct wsg_windows *windows, bool open)
{
    int result = 0;
    pthread_mutex_lock(&windows->lock);
    if (open != (windows->count % 2 == 1)) {
        if (windows->count == MOST_EDGES) {
            windows->count /= 2;
            windows->forgotten += windows->count;
            memcpy(windows->edges_ns, windows->edges_ns + windows->count, windows->count * sizeof *windows->edges_ns);
        }
        /* Opening reserves the closing edge too. The time is taken under the lock, so no test can miss an edge. */
        result = WSG_RESERVE(windows->edges_ns, windows->capacity, windows->count + 1 + open);
        if (result == 0)
            windows->edges_ns[windows->count++] = wsg_now_ns();
    }
    pthread_mutex_unlock(&windows->lock);
    return result;
}

bool wsg_windows_is_open(struct wsg_windows *windows)
{
    pthread_mutex_lock(&windows->lock);
    bool open = windows->count % 2 == 1;
    pthread_mutex_unlock(&windows->lock);
    return open;
}

static bool meets(const struct wsg_windows *windows, uint64_t start_ns, uint64_t end_ns)
{
    size_t passed = 0; /* edges at or before start_ns */
    for (size_t high = windows->count; passed < high;) {
        size_t middle = passed + (high - passed) / 2;
        if (windows->edges_ns[middle] <= start_ns)
            passed = middle + 1;
        else
            high = middle;
    }
    return passed % 2 == 1 || (passed < windows->count && windows->edges_ns[passed] <= end_ns);
}

void wsg_windows_test(struct wsg_windows *windows, const uint64_t *start_ns, const uint64_t *end_ns, size_t count,
                      bool *hit)
{
    pthread_mutex_lock(&windows->lock);
    for (size_t i = 0; i < count; i++)
        hit[i] = meets(windows, start_ns[i], end_ns[i]);
    pthread_mutex_unlock(&windows->lock);
}

bool wsg_windows_next_edge(struct wsg_windows *windows, size_t *cursor, uint64_t *time_ns, bool *opens)
{
    pthread_mutex_lock(&windows->lock);
    size_t index = WSG_MAX(*cursor, windows->forgotten) - windows->forgotten;
    bool found = index < windows->count;
    if (found) {
        *time_ns = windows->edges_ns[index];
        *opens = index % 2 == 0;
        *cursor = windows->forgotten + index + 1;
    }
    pthread_mutex_unlock(&windows->lock);
    return found;
}

void wsg_windows_free(struct wsg_windows *windows)
{
    free(windows->edges_ns);
    *windows = WSG_WINDOWS_INIT;
}
