#include "agent/pc_context.h"

#include <errno.h>

#include "agent/notes.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/pc_rate.h"

static struct wsg_stall_origin origin_of(const struct wsg_pc_context *context)
{
    return (struct wsg_stall_origin){context->context.ordinal + 1, {context->scope.name, context->scope.length}};
}

void wsg_pc_context_begin_gap(struct wsg_pc_context *context, enum wsg_loss_cause cause, uint64_t since_ns)
{
    if (context->gap_ns)
        return;
    context->gap_ns = since_ns;
    context->gap_cause = cause;
}

void wsg_pc_context_end_gap(struct wsg_pc_context *context, struct wsg_stall_tally *tally)
{
    if (context->gap_ns)
        wsg_stall_tally_add_gap(tally, context->gap_cause, context->gap_ns, wsg_now_ns());
    context->gap_ns = 0;
}

void wsg_pc_context_count(struct wsg_pc_context *context, struct wsg_stall_tally *tally)
{
    uint64_t now_ns = wsg_now_ns();
    if (context->totals.samples || context->scope.serial)
        wsg_stall_tally_add_totals(tally, origin_of(context), context->counted_ns, now_ns, context->rate.period_cycles,
                                   context->totals);
    context->totals = (struct wsg_pc_totals){0};
    context->counted_ns = now_ns;
}

static void give_up(struct wsg_pc_context *context, int code, const struct wsg_error *cause, uint64_t since_ns)
{
    struct wsg_error message;
    if (code == -EACCES) /* the same for every GPU, and so said once */
        wsg_error_set(&message, 0, "no PC samples: %s", cause->text);
    else
        wsg_error_set(&message, 0, "%s PC samples from GPU %u: %s", context->session ? "no more" : "no",
                      context->context.ordinal, cause->text);
    wsg_notes_add(WSG_WARNING, message.text);
    wsg_pc_context_begin_gap(context, code == -EBUSY ? WSG_LOST_OTHER_TOOL : WSG_LOST_TRACER_FAILED, since_ns);
    context->refused = true;
    context->broken = context->session != NULL;
}

static void note_overflow(struct wsg_pc_context *context)
{
    wsg_notes_add(WSG_WARNING, context->overflows++
                                   ? "the hardware's buffer of PC samples overflowed again, so the period is doubled "
                                     "each time and later kernels weigh less; choose a longer --pc-period"
                                   : "the hardware's buffer of PC samples overflowed, which leaves a gap; choose a "
                                     "longer --pc-period or a larger --pc-buffer");
    wsg_pc_context_begin_gap(context, WSG_LOST_BUFFERS_FULL, context->whole_ns);
    context->broken = true;
}

void wsg_pc_context_fetch(struct wsg_pc_context *context, struct wsg_stall_tally *tally)
{
    if (!context->running || context->broken)
        return;
    struct wsg_error error;
    uint64_t earlier_ns = context->fetched_ns, earlier_samples = context->totals.samples;
    context->fetched_ns = wsg_now_ns();
    int result = wsg_stall_tally_fetch(tally, context->session, origin_of(context), &context->totals, &error);
    if (result == -EOVERFLOW)
        note_overflow(context);
    else if (result < 0)
        give_up(context, result, &error, context->whole_ns);
    /* CUPTI's threads may have stalled, so only new samples show that it keeps up, and only as far as the last fetch.
     */
    else if (context->totals.samples > earlier_samples && earlier_ns > context->whole_ns + WSG_PC_LAG_NS)
        context->whole_ns = earlier_ns - WSG_PC_LAG_NS;
}

bool wsg_pc_context_must_halt(const struct wsg_pc_context *context, const struct wsg_pc_wish *wish)
{
    if (context->session && (context->broken || !wish->keep))
        return true;
    return context->running && (!wish->run || wish->scope.serial != context->scope.serial);
}

/* After a failure the hardware may still be held, so no other session is tried. */
static void close_session(struct wsg_pc_context *context, struct wsg_stall_tally *tally)
{
    struct wsg_error error;
    int result = context->running
                     ? wsg_stall_tally_close(tally, context->session, origin_of(context), &context->totals, &error)
                     : wsg_pc_session_close(context->session, NULL, &error);
    if (result < 0 && !context->refused)
        give_up(context, result, &error, wsg_now_ns());
    context->session = NULL;
}

void wsg_pc_context_halt(struct wsg_pc_context *context, const struct wsg_pc_wish *wish, struct wsg_stall_tally *tally)
{
    struct wsg_error error;
    int result = context->running ? wsg_pc_session_stop(context->session, &error) : 0;
    if (result < 0 && !context->broken)
        give_up(context, result, &error, context->whole_ns);
    wsg_pc_context_fetch(context, tally);
    if (context->broken || !wish->keep)
        close_session(context, tally);
    if (context->running)
        wsg_pc_context_count(context, tally);
    if (context->broken && context->overflows > 1)
        context->rate.period_cycles = WSG_MIN(2 * context->rate.period_cycles, WSG_PC_PERIOD_MOST);
    context->running = context->broken = false;
}

void wsg_pc_context_run(struct wsg_pc_context *context, const struct wsg_pc_wish *wish, struct wsg_stall_tally *tally)
{
    struct wsg_error error;
    int result = context->session ? wsg_pc_session_start(context->session, &error)
                                  : wsg_pc_session_open(context->context.handle, (int)context->context.ordinal,
                                                        context->rate, &context->session, &error);
    if (result < 0) {
        give_up(context, result, &error, wsg_now_ns());
        return;
    }
    wsg_pc_context_end_gap(context, tally);
    context->running = true;
    context->scope = wish->scope;
    context->counted_ns = context->whole_ns = wsg_now_ns();
}
