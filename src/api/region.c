/* Implements warpsight/region.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <warpsight/region.h>

#include "agent/annotate.h"
#include "agent/scribe.h"
#include "agent/session.h"
#include "agent/settings.h"
#include "api/support.h"

/* Under `warpsight record`, the first region starts the recording if CUDA has not. */
static atomic_bool recording_due;

__attribute__((constructor)) static void notice_recording(void)
{
    recording_due = getenv(WSG_ENV_OUTPUT) != NULL;
}

static inline bool is_idle(void)
{
    return !wsg_scribe_is_on() && !atomic_load_explicit(&recording_due, memory_order_relaxed);
}

/* Kept apart, so that the idle path needs no stack frame. */
__attribute__((noinline)) static void push(const char *name, size_t length, unsigned flags)
{
    if (!wsg_scribe_is_on()) {
        wsg_session_start(false);
        recording_due = false;
    }
    struct wsg_annotation annotation = {.name = {name ? name : "", name ? length : 0},
                                        .inherits = flags & WSG_REGION_INHERIT};
    wsg_annotate_push(&annotation);
}

void wsg_region_push(const char *name)
{
    if (!is_idle())
        push(name, name ? strlen(name) : 0, 0);
}

void wsg_region_push_bytes(const char *name, size_t length, unsigned flags)
{
    if (!is_idle())
        push(name, length, flags);
}

void wsg_region_pop(void)
{
    if (wsg_scribe_is_on())
        wsg_annotate_pop(NULL);
}

int wsg_region_label_node(uint64_t node, const char *name)
{
    if (!node || !name)
        return WSG_API_FAIL(EINVAL, node ? "the label is NULL; \"\" removes one" : "node 0 is eager work, not a node");
    if (!wsg_scribe_name_node(node, (struct wsg_text){name, strlen(name)}))
        return WSG_API_FAIL(ENOBUFS, "too many labels wait to be read; open a timer or a recorder first");
    return 0;
}
