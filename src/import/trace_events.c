#include "import/trace_events.h"

#include "base/array.h"
#include "format/events.h"

enum wsg_json_step wsg_trace_events_step(struct wsg_import *import, const struct wsg_json_place *place)
{
    if (place->depth == 0)
        return WSG_JSON_ENTER;
    const bool under_key = wsg_text_is(place->keys[0], WSG_TRACE_EVENTS_KEY);
    if (place->depth == 1 && under_key) {
        if (place->type != WSG_JSON_ARRAY)
            wsg_import_fail(import, EINVAL, "\"" WSG_TRACE_EVENTS_KEY "\" is not an array");
        return WSG_JSON_ENTER;
    }
    if (!place->in_array || place->depth != 1U + under_key)
        return WSG_JSON_SKIP;
    if (place->type != WSG_JSON_OBJECT && place->type != WSG_JSON_NULL)
        wsg_import_fail(import, EINVAL, "an event is not an object");
    return WSG_JSON_TAKE;
}

struct wsg_trace_event wsg_trace_event_of(const struct wsg_json *object)
{
    struct wsg_trace_event event = {.category = WSG_TEXT(""), .name = WSG_TEXT("")};
    for (const struct wsg_json *member = object->first; member; member = member->next) {
        const struct wsg_text key = member->key;
        if (wsg_text_is(key, "ph"))
            event.phase = (char)(member->text.bytes[0] & ~0x20);
        else if (wsg_text_is(key, "ts"))
            event.ts = member;
        else if (wsg_text_is(key, "name"))
            event.name = member->text;
        else if (wsg_text_is(key, "args"))
            event.args = member;
        else if (wsg_text_is(key, "cat"))
            event.category = member->text;
        else if (wsg_text_is(key, "pid"))
            event.pid = member;
        else if (wsg_text_is(key, "tid"))
            event.tid = member;
        else if (wsg_text_is(key, "dur"))
            event.dur = member;
    }
    return event;
}

static bool read_time(struct wsg_import *import, const struct wsg_trace_event *event, const char *key,
                      const struct wsg_json *value, int64_t *ns)
{
    if (wsg_json_scaled(value, 3, ns))
        return true;
    if (!value || !value->text.length)
        wsg_import_fail(import, EINVAL, "the event '%.80s' has no \"%s\"", event->name.bytes, key);
    else
        wsg_import_fail(import, EINVAL,
                        "the \"%s\" of the event '%.80s' is '%.40s', which is not a number of "
                        "microseconds below 9.2e15",
                        key, event->name.bytes, value->text.bytes);
    return false;
}

bool wsg_trace_event_times(struct wsg_import *import, const struct wsg_trace_event *event, uint64_t *row)
{
    int64_t start_ns, duration_ns = 0, end_ns;
    if (!read_time(import, event, "ts", event->ts, &start_ns) ||
        (event->phase == 'X' && !read_time(import, event, "dur", event->dur, &duration_ns)))
        return false;
    if (__builtin_add_overflow(start_ns, duration_ns, &end_ns))
        row[WSG_FLAGS] |= WSG_UNTIMED;
    row[WSG_START] = (uint64_t)start_ns;
    row[WSG_END] = (uint64_t)end_ns;
    return true;
}
