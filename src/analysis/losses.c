#include "analysis/losses.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

struct wsg_lost wsg_lost_in(const struct wsg_recording *recording, size_t stream)
{
    struct wsg_lost lost = {0};
    for (size_t i = 0; i < recording->loss_count; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        if (stream != WSG_ALL_STREAMS && loss->stream != stream)
            continue;
        lost.events += loss->count;
        lost.work += loss->kind == WSG_KIND_WORK ? loss->count : 0;
        lost.uncounted |= loss->uncounted;
    }
    return lost;
}

bool wsg_loss_touches_work(const struct wsg_recording *recording, const struct wsg_loss *loss,
                           const struct wsg_filter *filter)
{
    const struct wsg_interval reach = wsg_loss_reach(loss);
    return wsg_loss_may_be_work(loss) && !recording->streams[loss->stream].launcher &&
           wsg_filter_keeps_stream(filter, loss->stream) && reach.start_ns < filter->to_ns &&
           reach.end_ns >= filter->from_ns;
}

static const char *reason_for(enum wsg_loss_cause cause)
{
    switch (cause) {
    case WSG_LOST_BUFFERS_FULL:
        return "events came faster than they could be written; try a larger --buffer-limit";
    case WSG_LOST_WRITE_FAILED:
        return "writing the recording failed";
    case WSG_LOST_NO_RECORD:
        return "the work was launched, but the GPU's tracer never reported it";
    case WSG_LOST_OTHER_TOOL:
        return "another tool held the GPU's tracer";
    case WSG_LOST_TRACER_FAILED:
        return "the GPU's tracer failed";
    case WSG_LOST_DAMAGED:
        return "the file is damaged or cut short";
    default:
        return "the cause is unknown";
    }
}

struct wsg_sentence wsg_loss_describe(const struct wsg_loss *loss)
{
    char amount[64] = "an unknown number of";
    if (loss->count)
        snprintf(amount, sizeof amount, "%s%s", loss->uncounted ? "at least " : "", wsg_label_count(loss->count).text);
    bool known = loss->kind != WSG_KIND_NONE;
    const char *kind = loss->kind == WSG_KIND_WORK ? "GPU work" : known ? wsg_kind_name(loss->kind) : "";
    struct wsg_sentence sentence;
    snprintf(sentence.text, sizeof sentence.text, "lost %s %s%sevent%s: %s", amount, kind, known ? " " : "",
             loss->count == 1 ? "" : "s", reason_for(loss->cause));
    return sentence;
}

__attribute__((format(printf, 2, 3))) static void add_clause(struct wsg_sentence *sentence, const char *format, ...)
{
    char clause[64];
    va_list args;
    va_start(args, format);
    vsnprintf(clause, sizeof clause, format, args);
    va_end(args);
    size_t used = strlen(sentence->text);
    snprintf(sentence->text + used, sizeof sentence->text - used, "%s%s", used ? "; " : "", clause);
}

struct wsg_sentence wsg_shortfall_describe(const struct wsg_recording *recording)
{
    size_t live = 0, live_programs = 0, unended = 0, damaged = 0;
    for (size_t i = 0; i < recording->stream_count; i++) {
        const struct wsg_stream *stream = &recording->streams[i];
        live += stream->live;
        live_programs += stream->live && !stream->launcher;
        damaged += stream->damaged;
        unended += !stream->ended && !stream->live && !stream->damaged && !stream->telemetry;
    }
    struct wsg_sentence sentence = {""};
    struct wsg_lost lost = wsg_lost_in(recording, WSG_ALL_STREAMS);
    if (lost.events)
        add_clause(&sentence, "%s%s event%s lost", lost.uncounted ? "at least " : "", wsg_label_count(lost.events).text,
                   lost.events == 1 ? "" : "s");
    else if (lost.uncounted)
        add_clause(&sentence, "an unknown number of events lost");
    if (recording->missing_streams)
        add_clause(&sentence, "%zu file%s missing", recording->missing_streams,
                   recording->missing_streams == 1 ? "" : "s");
    if (damaged)
        add_clause(&sentence, "%zu file%s damaged", damaged, damaged == 1 ? "" : "s");
    if (unended)
        add_clause(&sentence, "%zu process%s ended abruptly", unended, unended == 1 ? "" : "es");
    if (live_programs)
        add_clause(&sentence, "%zu process%s still recording", live_programs, live_programs == 1 ? "" : "es");
    else if (live)
        add_clause(&sentence, "still recording");
    return sentence;
}
