#include "agent/farewell.h"

#include <errno.h>
#include <stdio.h>

#include "agent/control.h"
#include "agent/notes.h"
#include "base/clock.h"
#include "nvidia/locate.h"

/* A tool that registers its own buffers takes all records from then on, and CUPTI tells nobody. */
static enum wsg_loss_cause warn_of_missing_records(const struct wsg_collator *collator)
{
    if (collator->unreadable)
        return WSG_LOST_TRACER_FAILED;
    const char *tool = wsg_other_tool_present();
    if (!tool)
        tool = wsg_framework_profiler_present();
    struct wsg_error warning;
    if (tool)
        wsg_error_set(&warning, EBUSY,
                      "work was launched that CUPTI never reported, probably because %s took it over; turn that "
                      "profiler off while recording",
                      tool);
    else
        wsg_error_set(&warning, EIO,
                      "work was launched that CUPTI never reported: another profiler may have taken it over, or this "
                      "CUPTI may not suit the GPU; 'warpsight doctor' checks that");
    wsg_notes_add(WSG_WARNING, warning.text);
    return tool ? WSG_LOST_OTHER_TOOL : WSG_LOST_NO_RECORD;
}

void wsg_farewell_foresee(struct wsg_collator *collator)
{
    const struct wsg_unanswered *given_up = &collator->launches.given_up;
    struct wsg_outage outage = wsg_control_outage();
    bool many_missing = given_up->kernels + given_up->graphs > collator->lost_records + collator->gpu_rows.orphans;
    if (collator->gap_told || !(outage.since_ns || many_missing))
        return;
    collator->gap_told = true;
    if (!outage.since_ns)
        outage = (struct wsg_outage){given_up->first_ns, warn_of_missing_records(collator)};
    wsg_outbox_add_loss(&collator->outbox, outage.cause, WSG_KIND_WORK, 0, outage.since_ns, wsg_now_ns());
    wsg_outbox_flush(&collator->outbox);
}

void wsg_farewell(struct wsg_collator *collator, struct wsg_observer *observer)
{
    struct wsg_outbox *outbox = &collator->outbox;
    uint64_t now_ns = wsg_now_ns();
    wsg_ranges_list_open(&collator->ranges, now_ns);
    wsg_launches_list_open(&collator->launches, now_ns);

    struct wsg_outage outage = wsg_control_outage();
    if (outage.since_ns)
        wsg_outbox_add_loss(outbox, outage.cause, WSG_KIND_WORK, 0, outage.since_ns, now_ns);
    struct wsg_unanswered missing = {0};
    if (observer->wants & WSG_TRACE_KERNELS)
        missing = wsg_collator_missing(collator, &observer->windows);
    if (missing.kernels || missing.graphs) {
        enum wsg_loss_cause cause = outage.since_ns ? outage.cause : warn_of_missing_records(collator);
        if (missing.kernels)
            wsg_outbox_add_loss(outbox, cause, WSG_KIND_WORK, missing.kernels, missing.first_ns, missing.last_ns);
        if (missing.graphs)
            wsg_outbox_add_loss(outbox, cause, WSG_KIND_WORK, 0, missing.first_ns, missing.last_ns);
    }
    wsg_outbox_flush(outbox);
}
