#include "agent/farewell.h"

#include <errno.h>
#include <stdio.h>

#include "agent/control.h"
#include "agent/notes.h"
#include "agent/vendor.h"
#include "base/array.h"
#include "base/clock.h"
#include "nvidia/locate.h"

/* A tool that registers its own buffers takes all records from then on, and CUPTI tells nobody. */
static enum wsg_loss_cause warn_of_missing_records(const struct wsg_collator *collator)
{
    if (collator->unreadable)
        return WSG_LOST_TRACER_FAILED;
    if (wsg_vendor()->never_reported) {
        wsg_notes_add(WSG_WARNING, wsg_vendor()->never_reported);
        return WSG_LOST_NO_RECORD;
    }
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

static enum wsg_loss_cause warn_of_held_records(void)
{
    wsg_notes_add(WSG_WARNING, "CUPTI still holds some records: later work that has not finished keeps them back, or "
                               "another profiler has taken it over; stop when no other thread launches");
    return WSG_LOST_NO_RECORD;
}

uint64_t wsg_farewell_foresee(struct wsg_collator *collator)
{
    const struct wsg_unanswered *given_up = &collator->launches.given_up;
    struct wsg_outage outage = wsg_control_outage();
    uint64_t missed = given_up->kernels + given_up->graphs;
    missed -= WSG_MIN(missed, collator->lost_records + collator->gpu_rows.orphans + collator->missed_told);
    collator->missed_told += missed;
    if (collator->gap_told || !(outage.since_ns || missed))
        return missed;
    collator->gap_told = true;
    if (!outage.since_ns)
        outage = (struct wsg_outage){given_up->first_ns, warn_of_missing_records(collator)};
    wsg_outbox_add_loss(&collator->outbox, outage.cause, WSG_KIND_WORK, 0, outage.since_ns, wsg_now_ns());
    wsg_outbox_flush(&collator->outbox);
    return missed - (missed > 0); /* that gap counts as one */
}

void wsg_farewell(struct wsg_collator *collator, struct wsg_observer *observer, enum wsg_parting parting)
{
    struct wsg_outbox *outbox = &collator->outbox;
    uint64_t now_ns = wsg_now_ns();
    wsg_ranges_list_open(&collator->ranges, now_ns);
    wsg_launches_list_open(&collator->launches, now_ns);

    struct wsg_outage outage = wsg_control_outage();
    if (outage.since_ns)
        wsg_outbox_add_loss(outbox, outage.cause, WSG_KIND_WORK, 0, outage.since_ns, now_ns);
    struct wsg_unanswered missing = {0};
    if (observer->wants & WSG_TRACE_KERNELS && parting != WSG_PARTING_HASTY)
        missing = wsg_collator_missing(collator, observer);
    if (parting == WSG_PARTING_HELD_BACK && !missing.kernels && !missing.graphs) {
        uint64_t replay_ns = collator->gpu_rows.latest_replay_ns;
        missing = (struct wsg_unanswered){.graphs = 1, .first_ns = replay_ns, .last_ns = replay_ns};
    }
    if (missing.kernels || missing.graphs) {
        enum wsg_loss_cause cause = outage.cause;
        if (!outage.since_ns)
            cause = parting == WSG_PARTING_HELD_BACK ? warn_of_held_records() : warn_of_missing_records(collator);
        if (missing.kernels)
            wsg_outbox_add_loss(outbox, cause, WSG_KIND_WORK, missing.kernels, missing.first_ns, missing.last_ns);
        if (missing.graphs)
            wsg_outbox_add_loss(outbox, cause, WSG_KIND_WORK, 0, missing.first_ns, missing.last_ns);
    }
    wsg_outbox_flush(outbox);
}
