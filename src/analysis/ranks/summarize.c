/* Summarizes a recording's streams on all cores. */
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "analysis/communication.h"
#include "analysis/ranks/stream.h"
#include "base/thread.h"
#include "format/view.h"

enum { MOST_THREADS = 64 };

struct part {
    struct wsg_summaries set;
    bool done;
};

struct crew {
    struct wsg_stream_summary common;
    struct part *parts; /* by stream */
    atomic_size_t next;
};

static int summarize(struct crew *crew, struct wsg_recording *view, size_t stream, struct wsg_error *error)
{
    struct part *part = &crew->parts[stream];
    struct wsg_stream_summary summary = crew->common;
    summary.recording = view;
    summary.set = &part->set;
    summary.stream = stream;
    int result = wsg_stream_summarize(summary, error);
    part->done = result == 0;
    if (!part->done)
        wsg_summaries_free(&part->set);
    return result;
}

/* Whatever fails here is tried again by the caller alone, who can note damage and tell the error. */
static void *work(void *context)
{
    struct crew *crew = context;
    struct wsg_recording *view = wsg_view_open(crew->common.recording);
    for (size_t stream; view && (stream = crew->next++) < view->stream_count;)
        summarize(crew, view, stream, NULL);
    wsg_view_close(view);
    return NULL;
}

static void run_crew(struct crew *crew)
{
    cpu_set_t cores;
    size_t wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : MOST_THREADS;
    wanted = WSG_MIN(WSG_MIN(wanted, crew->common.recording->stream_count), (size_t)MOST_THREADS);
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && wsg_thread_start(&threads[started], "wsg-ranks", work, crew, NULL) == 0)
        started++;
    work(crew);
    while (started)
        pthread_join(threads[--started], NULL);
}

static int read_all(struct wsg_summaries *set, struct crew *crew, struct wsg_error *error)
{
    struct wsg_recording *recording = crew->common.recording;
    run_crew(crew);
    int result = wsg_summaries_merge(set, &(struct wsg_summaries){.origin_wall_ns = recording->origin_wall_ns});
    for (size_t i = 0; i < recording->stream_count; i++) {
        if (result == 0 && !crew->parts[i].done)
            result = summarize(crew, recording, i, error);
        if (result == 0)
            result = wsg_summaries_merge(set, &crew->parts[i].set);
        wsg_summaries_free(&crew->parts[i].set);
    }
    return result;
}

int wsg_summaries_read(struct wsg_summaries *set, const struct wsg_study *study, bool with_steps,
                       struct wsg_error *error)
{
    struct wsg_recording *recording = study->recording;
    uint8_t *roles = calloc(recording->region_count, sizeof *roles);
    bool *communicates = calloc(recording->strings.count + 1, sizeof *communicates);
    struct crew crew = {.common = {.recording = recording,
                                   .filter = study->filter,
                                   .with_steps = with_steps,
                                   .range_roles = roles,
                                   .communicates = communicates},
                        .parts = calloc(recording->stream_count + 1, sizeof *crew.parts)};
    int result = -ENOMEM;
    if (roles && communicates && crew.parts) {
        for (size_t i = 1; i < recording->region_count; i++)
            roles[i] = wsg_range_role_of(wsg_strings_get(&recording->strings, recording->regions[i].name).bytes,
                                         roles[recording->regions[i].parent]);
        for (size_t i = 1; i <= recording->strings.count; i++)
            communicates[i] = wsg_is_communication(wsg_strings_get(&recording->strings, i).bytes);
        result = read_all(set, &crew, error);
    }
    free(roles);
    free(communicates);
    free(crew.parts);
    return result == -ENOMEM ? wsg_error_set(error, ENOMEM, "out of memory for the ranks; choose a stretch of time")
                             : result;
}
