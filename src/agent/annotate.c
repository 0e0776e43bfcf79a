#include "agent/annotate.h"

#include <string.h>

#include "agent/scribe.h"
#include "agent/session.h"

enum { MOST_STARTED_TRIGGERS = 64 };

/* The outermost capture range that this thread has pushed. */
static _Thread_local struct {
    const char *domain;
    size_t depth; /* of pushes in that domain, itself included; 0 if none is open */
} pushed;

/* The ids of capture ranges that were started and have not ended; 0 is free. */
static atomic_uint_fast64_t started[MOST_STARTED_TRIGGERS];

/* A range goes by its name, with or without "domain:" before it. */
static bool is_capture_range(const char *wanted, const struct wsg_annotation *annotation)
{
    size_t length = strlen(wanted), name_bytes = annotation->name.length;
    if (length < name_bytes || memcmp(wanted + length - name_bytes, annotation->name.bytes, name_bytes) != 0)
        return false;
    size_t prefix_bytes = length - name_bytes;
    const char *domain = annotation->domain;
    return !prefix_bytes || (domain && wanted[prefix_bytes - 1] == ':' && strlen(domain) == prefix_bytes - 1 &&
                             memcmp(wanted, domain, prefix_bytes - 1) == 0);
}

void wsg_annotate_push(const struct wsg_annotation *annotation)
{
    const char *wanted = wsg_session_range;
    if (wanted && pushed.depth) {
        pushed.depth += pushed.domain == annotation->domain;
    } else if (wanted && is_capture_range(wanted, annotation)) {
        pushed.domain = annotation->domain;
        pushed.depth = 1;
        wsg_session_cross_range(true);
    }
    wsg_scribe_push(annotation);
}

void wsg_annotate_pop(const char *domain)
{
    wsg_scribe_pop(domain);
    if (wsg_session_range && pushed.depth && pushed.domain == domain && --pushed.depth == 0)
        wsg_session_cross_range(false);
}

static bool replace_started(uint64_t old_id, uint64_t new_id)
{
    for (size_t i = 0; i < MOST_STARTED_TRIGGERS; i++) {
        uint_fast64_t expected = old_id;
        if (started[i] == old_id && atomic_compare_exchange_strong(&started[i], &expected, new_id))
            return true;
    }
    return false;
}

static uint64_t start(const struct wsg_annotation *annotation)
{
    const char *wanted = wsg_session_range;
    bool triggers = wanted && is_capture_range(wanted, annotation);
    if (triggers)
        wsg_session_cross_range(true);
    uint64_t id = wsg_scribe_start(annotation);
    if (triggers && !replace_started(0, id))
        wsg_session_cross_range(false);
    return id;
}

static void end(uint64_t id)
{
    wsg_scribe_end(id);
    if (id && wsg_session_range && replace_started(id, 0))
        wsg_session_cross_range(false);
}

const struct wsg_nvtx_hooks wsg_annotate_hooks = {
    wsg_scribe_mark, wsg_annotate_push, wsg_annotate_pop, start, end, wsg_scribe_name_thread,
};
