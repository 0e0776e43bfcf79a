/* Turns what the user asked for into tables by id. */
#include "analysis/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

static bool is_number(const char *pattern, const char *prefix, uint64_t number)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return strncmp(pattern, prefix, strlen(prefix)) == 0 && strcmp(pattern + strlen(prefix), text) == 0;
}

static bool is_numeric(const char *pattern)
{
    return pattern[strspn(pattern, "0123456789")] == '\0';
}

/* Part of the text, or a shell pattern for all of it, in either case. */
bool wsg_text_matches(const char *pattern, const char *text)
{
    return strcasestr(text, pattern) || (strpbrk(pattern, "*?[") && fnmatch(pattern, text, FNM_CASEFOLD) == 0);
}

static bool process_matches(struct wsg_names *names, size_t index, const char *pattern)
{
    const struct wsg_stream *stream = &names->recording->streams[index];
    if (stream->launcher)
        return false;
    if (is_numeric(pattern))
        return stream->pid && is_number(pattern, "", stream->pid);
    if (strncmp(pattern, "rank:", strlen("rank:")) == 0)
        return stream->rank >= 0 && is_number(pattern, "rank:", (uint64_t)stream->rank);
    size_t host_length = strlen(stream->host);
    if (strncmp(pattern, stream->host, host_length) == 0 &&
        (!pattern[host_length] || is_number(pattern + host_length, ":", stream->pid)))
        return true;
    return wsg_text_matches(pattern, stream->program);
}

static bool device_matches(struct wsg_names *names, size_t id, const char *pattern)
{
    const struct wsg_recording *recording = names->recording;
    if (id == 0 || is_numeric(pattern))
        return id && is_number(pattern, "", id - 1);
    const char *uuid = wsg_strings_get(&recording->strings, recording->devices[id].uuid).bytes;
    return strncasecmp(uuid, pattern, strlen(pattern)) == 0 ||
           wsg_text_matches(pattern, wsg_strings_get(&recording->strings, recording->devices[id].name).bytes);
}

/* The whole path, or any number of its last levels. */
static bool region_matches(struct wsg_names *names, size_t id, const char *pattern)
{
    for (const char *path = id ? wsg_names_region(names, id).bytes : NULL; path;) {
        if (strcmp(pattern, path) == 0 || fnmatch(pattern, path, 0) == 0)
            return true;
        path = strchr(path, '/');
        path = path ? path + 1 : NULL;
    }
    return false;
}

static bool name_matches(struct wsg_names *names, size_t string, const char *pattern)
{
    return strcmp(pattern, wsg_strings_get(&names->recording->strings, string).bytes) == 0 ||
           wsg_text_matches(pattern, wsg_names_demangled(names, string).bytes) ||
           wsg_text_matches(pattern, wsg_names_short(names, string).bytes);
}

static struct wsg_text process_choice(struct wsg_names *names, size_t stream)
{
    return names->recording->streams[stream].launcher ? (struct wsg_text){"", 0} : wsg_names_process(names, stream);
}

static struct wsg_text device_choice(struct wsg_names *names, size_t id)
{
    return id ? wsg_names_device(names, id) : (struct wsg_text){"", 0};
}

static struct wsg_text region_choice(struct wsg_names *names, size_t id)
{
    return wsg_names_region(names, id);
}

static const struct key {
    const char *noun, *advice;
    bool (*matches)(struct wsg_names *names, size_t id, const char *pattern);
    struct wsg_text (*choice)(struct wsg_names *names, size_t id); /* empty for what can't be chosen */
} keys[WSG_FILTER_KEYS] = {
    [WSG_BY_PROCESS] = {"process", "give a pid, rank:N, a host, HOST:PID or part of a program's name", process_matches,
                        process_choice},
    [WSG_BY_DEVICE] = {"device", "give a GPU's number, the start of its UUID or part of its name", device_matches,
                       device_choice},
    [WSG_BY_REGION] = {"region", "give a path, its last levels or a pattern with *", region_matches, region_choice},
    [WSG_BY_NAME] = {"name", "'warpsight report --table kernels' and '--table calls' list the names", name_matches,
                     NULL},
    [WSG_BY_STEP] = {"region", "give --step a path, its last levels or a pattern with *", region_matches,
                     region_choice},
};

static int refuse(const struct key *key, const char *pattern, size_t count, struct wsg_names *names,
                  struct wsg_error *error)
{
    enum { SHOWN = 5, CHOICE_BYTES = 80 };
    char choices[SHOWN * (CHOICE_BYTES + 2) + 64] = "";
    size_t found = 0;
    int used = 0;
    for (size_t id = 0; key->choice && id < count; id++) {
        struct wsg_text choice = key->choice(names, id);
        if (choice.length && found++ < SHOWN)
            used += sprintf(choices + used, "%s%.*s", used ? ", " : "; the recording has ", CHOICE_BYTES, choice.bytes);
    }
    if (found > SHOWN)
        sprintf(choices + used, " and %zu more", found - SHOWN);
    if (key->choice && !found)
        return wsg_error_set(error, ENOENT, "no %s matches '%.100s': the recording has none", key->noun, pattern);
    return wsg_error_set(error, ENOENT, "no %s matches '%.100s'%s; %s", key->noun, pattern, choices, key->advice);
}

static bool match_types(struct wsg_filter *filter, const char *pattern, struct wsg_names *names)
{
    bool any = false;
    for (uint64_t type = WSG_MEMSET; type < WSG_WORK_TYPE_COUNT; type++)
        if (wsg_text_matches(pattern, wsg_names_work(names, type, 0).bytes))
            any = filter->types[type] = true;
    return any;
}

static int add_term(struct wsg_filter *filter, const struct wsg_filter_term *term, struct wsg_names *names,
                    struct wsg_error *error)
{
    const struct wsg_recording *recording = names->recording;
    const struct {
        bool **kept;
        size_t count;
    } sets[WSG_FILTER_KEYS] = {
        [WSG_BY_PROCESS] = {&filter->streams, recording->stream_count},
        [WSG_BY_DEVICE] = {&filter->devices, recording->device_count},
        [WSG_BY_REGION] = {&filter->regions, recording->region_count},
        [WSG_BY_NAME] = {&filter->names, recording->strings.count + 1},
        [WSG_BY_STEP] = {&filter->steps, recording->region_count},
    };
    bool **kept = sets[term->key].kept;
    size_t count = sets[term->key].count;
    if (!*kept)
        *kept = calloc(count + 1, sizeof(bool));
    if (!*kept)
        return wsg_error_set(error, ENOMEM, "out of memory for the filter");
    bool any = term->key == WSG_BY_NAME && match_types(filter, term->pattern, names);
    for (size_t id = 0; id < count; id++)
        if (keys[term->key].matches(names, id, term->pattern))
            any = (*kept)[id] = true;
    return any ? 0 : refuse(&keys[term->key], term->pattern, count, names, error);
}

int wsg_filter_resolve(struct wsg_filter *filter, const struct wsg_filter_request *request, struct wsg_names *names,
                       struct wsg_error *error)
{
    const struct wsg_recording *recording = names->recording;
    bool timed = request->from_ns || request->to_ns;
    *filter = (struct wsg_filter){
        .active = timed,
        .timed = timed,
        .from_ns = request->from_ns ? recording->origin_ns + request->from_ns : 0,
        .to_ns = request->to_ns ? recording->origin_ns + request->to_ns : UINT64_MAX,
    };
    if (filter->from_ns > recording->last_ns)
        return wsg_error_set(error, ERANGE, "nothing matches from %s on: the recording is %s long",
                             wsg_label_duration(request->from_ns).text,
                             wsg_label_duration(recording->last_ns - recording->origin_ns).text);
    for (size_t i = 0; i < request->term_count; i++) {
        int result = add_term(filter, &request->terms[i], names, error);
        if (result < 0)
            return result;
        filter->active |= request->terms[i].key != WSG_BY_STEP;
    }
    for (size_t id = 1; filter->regions && id < recording->region_count; id++)
        filter->regions[id] |= filter->regions[recording->regions[id].parent];
    return 0;
}

void wsg_filter_free(struct wsg_filter *filter)
{
    free(filter->streams);
    free(filter->devices);
    free(filter->regions);
    free(filter->names);
    free(filter->steps);
    *filter = (struct wsg_filter){0};
}
