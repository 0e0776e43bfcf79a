/* Names the line of the program behind a finding, where stacks were recorded. */
#include <errno.h>

#include "analysis/inquiry/inquiry.h"
#include "analysis/launchers.h"
#include "analysis/sites.h"
#include "analysis/steps.h"

struct poll {
    struct wsg_inquiry *inquiry;
    const struct wsg_verdict *verdict;
    bool by_call, own_region;
    struct wsg_map votes; /* nanoseconds, by site and whether it is backward work */
    double all_ns;
};

static bool is_within(const struct wsg_recording *recording, uint64_t region, uint64_t outer)
{
    while (outer && region > outer)
        region = recording->regions[region].parent;
    return !outer || region == outer;
}

static int vote(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct poll *poll = context;
    const struct wsg_study *study = poll->inquiry->study;
    const struct wsg_subject *subject = &poll->verdict->subject;
    const uint64_t *const *column = batch->column;
    const struct wsg_steady *steady = &poll->inquiry->steady[stream];
    for (size_t row = 0; row < batch->rows; row++) {
        const uint64_t forward = poll->by_call ? 0 : column[WSG_WORK_FORWARD_STACK][row];
        const uint64_t stack = forward ? forward : column[poll->by_call ? WSG_CALL_STACK : WSG_WORK_STACK][row];
        const bool meant =
            poll->by_call ? column[WSG_CALL_NAME][row] == subject->call
                          : column[WSG_WORK_TYPE][row] == subject->type && column[WSG_WORK_NAME][row] == subject->name;
        if (!stack || !meant || (column[WSG_FLAGS][row] & WSG_UNTIMED) || column[WSG_END][row] < steady->start_ns ||
            column[WSG_START][row] > steady->end_ns ||
            !is_within(study->recording, column[poll->by_call ? WSG_CALL_REGION : WSG_WORK_REGION][row],
                       poll->own_region ? subject->region : 0))
            continue;
        double *ns = wsg_map_put(&poll->votes, (uint64_t)wsg_stack_site(study->names, stack) << 1 | (forward != 0));
        if (!ns)
            return -ENOMEM;
        *ns += (double)(column[WSG_END][row] - column[WSG_START][row] + 1);
        poll->all_ns += (double)(column[WSG_END][row] - column[WSG_START][row] + 1);
    }
    return 0;
}

static void take_poll(struct poll *poll)
{
    const uint64_t of_calls =
        WSG_COLUMN_BIT(WSG_CALL_NAME) | WSG_COLUMN_BIT(WSG_CALL_REGION) | WSG_COLUMN_BIT(WSG_CALL_STACK);
    const uint64_t of_work =
        WSG_FILTER_WORK_READS | WSG_COLUMN_BIT(WSG_WORK_STACK) | WSG_COLUMN_BIT(WSG_WORK_FORWARD_STACK);
    const struct wsg_scan scan = {poll->by_call ? WSG_KIND_CALL : WSG_KIND_WORK, poll->by_call ? of_calls : of_work,
                                  .visit = vote, .context = poll};
    poll->inquiry->out_of_memory |=
        wsg_scan_stream(poll->inquiry->study->recording, poll->verdict->stream, scan, NULL) == -ENOMEM;
}

void wsg_verdict_add_line(struct wsg_inquiry *inquiry, struct wsg_verdict *verdict)
{
    const struct wsg_subject *subject = &verdict->subject;
    const struct wsg_recording *recording = inquiry->study->recording;
    if (verdict->site || verdict->stream == SIZE_MAX || !wsg_stack_interval(recording, verdict->stream))
        return;
    struct poll poll = {inquiry, verdict, .votes = WSG_MAP_OF(double), .own_region = true};
    poll.by_call = subject->call && !subject->name && subject->type == WSG_KERNEL;
    if (poll.by_call || subject->name || subject->type != WSG_KERNEL)
        take_poll(&poll);
    /* The region may be where the host was before the work, and not the work's own. */
    if (!poll.votes.count && !poll.by_call && subject->region && (subject->name || subject->type != WSG_KERNEL)) {
        poll.own_region = false;
        take_poll(&poll);
    }
    uint64_t best = 0, key;
    double best_ns = 0;
    size_t cursor = 0;
    for (const double *ns; (ns = wsg_map_next(&poll.votes, &cursor, &key));) {
        best = *ns > best_ns ? key : best;
        best_ns = WSG_MAX(best_ns, *ns);
    }
    verdict->site = (uint32_t)(best >> 1);
    if (verdict->site) {
        wsg_say(&verdict->evidence, " %s %s%s",
                poll.by_call ? "That call is made at"
                : best & 1   ? "That work is the backward pass of"
                             : "That work is launched at",
                wsg_site_phrase(inquiry->study->names, verdict->site).text, poll.votes.count > 1 ? "" : ".");
        if (poll.votes.count > 1)
            wsg_say(&verdict->evidence, ", for %.0f%% of its time.", 100 * best_ns / poll.all_ns);
    }
    wsg_map_free(&poll.votes);
}
