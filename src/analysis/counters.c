#include "analysis/counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/units.h"

uint64_t wsg_counter_key(size_t stream, uint64_t name, uint64_t unit, uint64_t device, uint64_t subject)
{
    const uint64_t parts[] = {stream, name, unit, device, subject};
    return wsg_hash_bytes(parts, sizeof parts);
}

enum wsg_topic wsg_topic_of(const char *name, const char *subject)
{
    static const struct {
        const char *start;
        enum wsg_topic topic;
    } groups[] = {{"program.", WSG_TOPIC_PROGRAM},
                  {"net.", WSG_TOPIC_NIC},
                  {"rdma.", WSG_TOPIC_NIC},
                  {"process.", WSG_TOPIC_PROCESS},
                  {"cpu.", WSG_TOPIC_CORE}};
    for (size_t i = 0; *subject && i < WSG_COUNT_OF(groups); i++)
        if (strncmp(name, groups[i].start, strlen(groups[i].start)) == 0)
            return groups[i].topic;
    return WSG_TOPIC_MACHINE;
}

/* A GPU's sampler knows no names, but that of the host beside it does. */
const char *wsg_subject_program(const struct wsg_recording *recording, size_t stream, const char *name,
                                const char *subject)
{
    const enum wsg_topic topic = wsg_topic_of(name, subject);
    if (topic != WSG_TOPIC_PROGRAM && topic != WSG_TOPIC_PROCESS)
        return NULL;
    const uint64_t pid = strtoull(subject, NULL, 10);
    const char *found = wsg_recording_thread_name(recording, stream, pid);
    for (size_t i = 0; !found && i < recording->stream_count; i++)
        if (recording->streams[i].telemetry && strcmp(recording->streams[i].host, recording->streams[stream].host) == 0)
            found = wsg_recording_thread_name(recording, i, pid);
    return found;
}

bool wsg_counter_is_telemetry(const struct wsg_table *counters, size_t row)
{
    const struct wsg_cell source = wsg_table_get(counters, row, "source");
    return source.known && strcmp(source.text, WSG_SOURCE_TELEMETRY) == 0;
}

struct wsg_sentence wsg_breaks_describe(enum wsg_kind kind, uint64_t breaks, uint64_t break_ns)
{
    struct wsg_sentence sentence;
    snprintf(sentence.text, sizeof sentence.text, "%s break%s in %ssampling, %s in all", wsg_label_count(breaks).text,
             breaks == 1 ? "" : "s", kind == WSG_KIND_STALL ? "PC " : "", wsg_label_duration(break_ns).text);
    return sentence;
}
