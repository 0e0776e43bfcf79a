#include "agent/hang.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/vendor.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "base/log.h"
#include "base/units.h"

/* Peeking copies buffers, so it waits for this much silence. */
#define QUIET_NS (400 * WSG_MILLISECOND_NS)

enum { RUNS_IN_REASON = 3, FIRST_RUNS_LISTED = 100, LAST_RUNS_LISTED = 100, NAME_BYTES_IN_REASON = 100 };

/* Since when something has been waited for. */
struct stall {
    uint64_t since_ns;
    const struct wsg_pending_call *call; /* that a thread is held in; NULL if none is */
    uint64_t thread;
};

static bool awaits_record(const struct wsg_collator *collator, const struct wsg_pending_launch *launch)
{
    if (launch->running)
        return true;
    const struct wsg_launch *traced = wsg_map_get(&collator->launches.waiting, launch->correlation);
    return traced && traced->owed && !traced->answered && wsg_vendor()->held_records();
}

/* A launch, an allocation or a free may also take long over the host's own work, such as compiling a kernel. */
static bool waits_for_gpu(const struct wsg_pending_call *call, bool work_is_queued)
{
    uint8_t call_class = wsg_vendor()->call(call->call)->call_class;
    return call->began_ns && (work_is_queued || call_class == WSG_CALL_SYNCHRONIZE || call_class == WSG_CALL_COPY);
}

static struct stall find_stall(const struct wsg_collator *collator)
{
    const struct wsg_pending *pending = collator->pending;
    struct stall stall = {.since_ns = UINT64_MAX};
    bool queued = false;
    const struct wsg_pending_launch *launch;
    for (uint64_t cursor = 0; (launch = wsg_pending_next(pending, &cursor));) {
        queued |= launch->returned;
        if (launch->returned && awaits_record(collator, launch))
            stall.since_ns = WSG_MIN(stall.since_ns, launch->launched_ns);
    }
    uint64_t thread;
    const struct wsg_pending_call *call;
    for (size_t cursor = 0; (call = wsg_map_next(&pending->calls, &cursor, &thread));)
        if (waits_for_gpu(call, queued) && (!stall.call || call->began_ns < stall.call->began_ns))
            stall = (struct stall){WSG_MIN(stall.since_ns, call->began_ns), call, thread};
    stall.since_ns = WSG_MAX(stall.since_ns, pending->progress_ns);
    return stall;
}

/* Launches in a row that differ only in their time. */
struct run {
    const struct wsg_pending_launch *first;
    uint64_t count;
};

static struct run next_run(const struct wsg_pending *pending, uint64_t *cursor)
{
    struct run run = {wsg_pending_next(pending, cursor), 1};
    const struct wsg_pending_launch *next;
    for (uint64_t ahead = *cursor; run.first && (next = wsg_pending_next(pending, &ahead)); *cursor = ahead) {
        if (next->name != run.first->name || next->region != run.first->region || next->graph != run.first->graph ||
            next->stream != run.first->stream || next->context != run.first->context)
            break;
        run.count++;
    }
    return run;
}

static void write_name(FILE *out, struct wsg_text symbol, int most_bytes)
{
    char *name = NULL;
    size_t length = 0;
    FILE *demangled = open_memstream(&name, &length);
    if (!demangled)
        return;
    wsg_demangle(demangled, symbol);
    if (fclose(demangled) == 0)
        fprintf(out, "%.*s%s", most_bytes, name, length > (size_t)most_bytes ? "..." : "");
    free(name);
}

static void write_run(FILE *out, const struct wsg_collator *collator, struct run run, int name_bytes)
{
    const struct wsg_pending_launch *launch = run.first;
    if (launch->graph)
        fputs(launch->name ? "a graph at " : "a graph", out);
    if (launch->name)
        write_name(out, wsg_dictionary_text_of(&collator->dictionary, launch->name), name_bytes);
    else if (!launch->graph)
        fputs("a kernel", out);
    if (run.count > 1)
        fprintf(out, " (%s times)", wsg_label_count(run.count).text);
    if (launch->stream)
        fprintf(out, " on stream %" PRIu32, launch->stream);
    char path[1024];
    if (launch->region)
        fprintf(out, " in %s",
                wsg_dictionary_spell(&collator->dictionary, launch->region, path,
                                     WSG_MIN(sizeof path, (size_t)name_bytes)));
    fprintf(out, ", launched %s earlier",
            wsg_label_duration(collator->read_ns - WSG_MIN(collator->read_ns, launch->launched_ns)).text);
}

static void describe(const struct wsg_collator *collator, struct stall stall, char *reason, size_t size)
{
    FILE *out = fmemopen(reason, size - 1, "w");
    reason[0] = reason[size - 1] = '\0';
    if (!out)
        return;
    fprintf(out, "GPU work made no progress for %s", wsg_label_duration(collator->read_ns - stall.since_ns).text);
    if (stall.call)
        fprintf(out, " while thread %" PRIu64 " was in %s", stall.thread, wsg_vendor()->call(stall.call->call)->name);
    uint64_t cursor = 0;
    struct run run;
    for (int i = 0; (run = next_run(collator->pending, &cursor)).first; i++) {
        if (i == RUNS_IN_REASON) {
            fputs("; and more (--table notes)", out);
            break;
        }
        fputs(i ? "; " : ". Pending, oldest first: ", out);
        write_run(out, collator, run, NAME_BYTES_IN_REASON);
    }
    fclose(out);
}

bool wsg_hang_check(struct wsg_hang_watch *watch, struct wsg_collator *collator, char *reason, size_t size)
{
    struct wsg_pending *pending = collator->pending;
    const uint64_t now_ns = collator->read_ns;
    bool suspected = watch->suspected;
    watch->suspected = false;
    if (now_ns < pending->progress_ns + QUIET_NS)
        return false;
    wsg_pending_peek(pending, now_ns);
    struct stall stall = find_stall(collator);
    if (stall.since_ns > now_ns || now_ns - stall.since_ns < watch->limit_ns || pending->progress_ns < watch->told_ns)
        return false;
    /* It must be seen twice: in a process that was stopped, this thread may wake before the one that waits. */
    watch->suspected = true;
    if (!suspected)
        return false;
    watch->told_ns = now_ns;
    describe(collator, stall, reason, size);
    return true;
}

void wsg_hang_list(struct wsg_collator *collator, struct wsg_writer *writer)
{
    size_t runs = 0;
    for (uint64_t cursor = 0; next_run(collator->pending, &cursor).first;)
        runs++;
    uint64_t cursor = 0;
    for (size_t i = 0; i < runs; i++) {
        struct run run = next_run(collator->pending, &cursor);
        char text[4096] = "";
        FILE *out = i < FIRST_RUNS_LISTED || i + LAST_RUNS_LISTED >= runs ? fmemopen(text, sizeof text - 1, "w") : NULL;
        if (!out)
            continue;
        fprintf(out, "pending %zu of %zu: ", i + 1, runs);
        write_run(out, collator, run, sizeof text / 2);
        fclose(out);
        wsg_writer_add_note_at(writer, run.first->launched_ns, WSG_INFO, text);
    }
}
