/* Chrome's trace event JSON, an event a line. It has no groups or lanes, so each lane is a thread with a sort index. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "export/sink.h"
#include "import/chrome.h"

struct lane {
    uint64_t group_order;
    uint32_t rank, pid, tid;
};

struct chrome {
    FILE *out;
    bool any_event;
    struct lane *lanes; /* of the current process, until their order is known */
    size_t lane_count, lane_capacity;
};

static void put(struct chrome *trace, const char *text)
{
    fputs_unlocked(text, trace->out);
}

/* With `decimals`, the number is in units of 10^-decimals. Several times faster than fprintf. */
static void put_number(struct chrome *trace, uint64_t number, unsigned decimals)
{
    char digits[24];
    char *first = digits + sizeof digits;
    for (unsigned place = 0; number || place <= decimals; place++, number /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + number % 10);
    }
    fwrite_unlocked(first, 1, (size_t)(digits + sizeof digits - first), trace->out);
}

/*
 * Perfetto reads a duration as a double, multiplies by 1000 and truncates, so that 1.001 would be 1000 ns. Those get
 * the next double up, which is right whether a reader truncates or rounds.
 */
static void put_duration(struct chrome *trace, uint64_t ns)
{
    double us = (double)ns / 1000;
    if (us * 1000 < (double)ns)
        fprintf(trace->out, "%.17g", nextafter(us, INFINITY));
    else
        put_number(trace, ns, 3);
}

static void open_event(struct chrome *trace, const char *phase, uint32_t pid, uint32_t tid)
{
    put(trace, trace->any_event ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    trace->any_event = true;
    put(trace, phase);
    put(trace, "\",\"pid\":");
    put_number(trace, pid, 0);
    put(trace, ",\"tid\":");
    put_number(trace, tid, 0);
}

static void put_double(struct chrome *trace, uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    fprintf(trace->out, isfinite(value) ? "%.17g" : "\"%g\"", value); /* JSON has no nan or inf */
}

static void put_value(struct chrome *trace, const struct wsg_arg *arg)
{
    switch (arg->type) {
    case WSG_ARG_UNSIGNED:
        put_number(trace, arg->number, 0);
        break;
    case WSG_ARG_SIGNED:
        fprintf(trace->out, "%" PRId64, (int64_t)arg->number);
        break;
    case WSG_ARG_DOUBLE:
        put_double(trace, arg->number);
        break;
    case WSG_ARG_TRUE:
        put(trace, "true");
        break;
    case WSG_ARG_TEXT:
        wsg_text_write_json(trace->out, arg->text.bytes, arg->text.length);
        break;
    case WSG_ARG_TRIPLE:
        for (size_t i = 0; i < 3; i++) {
            put(trace, i ? "," : "[");
            put_number(trace, arg->triple[i], 0);
        }
        put(trace, "]");
        break;
    }
}

static int write_slice(void *state, const struct wsg_slice *slice)
{
    static const char *const phases[] = {
        [WSG_SHAPE_SPAN] = "X", [WSG_SHAPE_INSTANT] = "i", [WSG_SHAPE_OPEN] = "B", [WSG_SHAPE_CLOSE] = "E"};
    struct chrome *trace = state;
    open_event(trace, phases[slice->shape], slice->pid, slice->tid);
    put(trace, ",\"ts\":");
    put_number(trace, slice->shape == WSG_SHAPE_CLOSE ? slice->end_ns : slice->start_ns, 3);
    if (slice->shape == WSG_SHAPE_SPAN) {
        put(trace, ",\"dur\":");
        put_duration(trace, slice->end_ns - slice->start_ns);
    }
    if (slice->shape == WSG_SHAPE_INSTANT)
        put(trace, ",\"s\":\"t\"");
    if (slice->shape != WSG_SHAPE_CLOSE) {
        put(trace, ",\"cat\":\"");
        put(trace, slice->category);
        put(trace, "\",\"name\":");
        wsg_text_write_json(trace->out, slice->name.bytes, slice->name.length);
    }
    /* An arrow that is bound to its slices can't attach to a neighbour, as one of "s" and "f" events can. */
    if (slice->arrow_out || slice->arrow_in)
        fprintf(trace->out, ",\"bind_id\":\"0x%" PRIx64 "\",\"flow_%s\":true", slice->arrow_out | slice->arrow_in,
                slice->arrow_out ? "out" : "in");
    for (size_t i = 0; i < slice->arg_count; i++) {
        put(trace, i ? ",\"" : ",\"args\":{\"");
        put(trace, slice->args[i].key);
        put(trace, "\":");
        put_value(trace, &slice->args[i]);
    }
    put(trace, slice->arg_count ? "}}" : "}");
    return 0;
}

static int write_counter(void *state, const struct wsg_counter_point *point)
{
    struct chrome *trace = state;
    open_event(trace, "C", point->pid, point->pid);
    put(trace, ",\"ts\":");
    put_number(trace, point->time_ns, 3);
    put(trace, ",\"name\":");
    wsg_text_write_json(trace->out, point->name.bytes, point->name.length);
    fprintf(trace->out, ",\"args\":{\"value\":%.15g}}", point->value);
    return 0;
}

static void write_record(void *state, const char *name, const struct wsg_arg *values, size_t count)
{
    struct chrome *trace = state;
    open_event(trace, "M", 0, 0);
    fprintf(trace->out, ",\"name\":\"" WSG_CHROME_RECORD "\",\"args\":{\"values\":[\"%s\"", name);
    for (size_t i = 0; i < count; i++) {
        put(trace, ",");
        put_value(trace, &values[i]);
    }
    put(trace, "]}}");
}

static void write_name(struct chrome *trace, const char *owner, const struct wsg_track *track)
{
    open_event(trace, "M", track->pid, track->tid);
    fprintf(trace->out, ",\"name\":\"%s_name\",\"args\":{\"name\":", owner);
    wsg_text_write_json(trace->out, track->name.bytes, track->name.length);
    put(trace, "}}");
}

static void write_sort_index(struct chrome *trace, const char *owner, uint32_t pid, uint32_t tid, size_t index)
{
    open_event(trace, "M", pid, tid);
    fprintf(trace->out, ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%zu}}", owner, index);
}

static int compare_lanes(const void *left, const void *right)
{
    const struct lane *a = left, *b = right;
    if (a->group_order != b->group_order)
        return a->group_order < b->group_order ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void write_lane_order(struct chrome *trace)
{
    if (trace->lane_count)
        qsort(trace->lanes, trace->lane_count, sizeof *trace->lanes, compare_lanes);
    for (size_t i = 0; i < trace->lane_count; i++)
        write_sort_index(trace, "thread", trace->lanes[i].pid, trace->lanes[i].tid, i);
    trace->lane_count = 0;
}

static int write_track(void *state, const struct wsg_track *track)
{
    struct chrome *trace = state;
    if (track->type == WSG_TRACK_PROCESS) {
        write_lane_order(trace);
        write_name(trace, "process", track);
        write_sort_index(trace, "process", track->pid, track->tid, track->rank);
    } else if (track->type == WSG_TRACK_LANE) {
        if (WSG_RESERVE(trace->lanes, trace->lane_capacity, trace->lane_count + 1) < 0)
            return -ENOMEM;
        trace->lanes[trace->lane_count++] = (struct lane){track->group_order, track->rank, track->pid, track->tid};
        write_name(trace, "thread", track);
    }
    return 0;
}

static int start(void *state, FILE *out)
{
    struct chrome *trace = state;
    trace->out = out;
    put(trace, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    return 0;
}

static void finish(void *state)
{
    struct chrome *trace = state;
    write_lane_order(trace);
    put(trace, "\n]}\n");
    free(trace->lanes);
}

const struct wsg_sink wsg_chrome_sink = {sizeof(struct chrome), start,  write_track, write_slice,
                                         write_counter,         finish, write_record};
