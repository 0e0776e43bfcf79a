/* An operator's arguments as a range's text: "key=value key=value", with no space within a value. */
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "import/kineto/kineto.h"

enum { TEXT_BYTES = 512 };

struct payload {
    char text[TEXT_BYTES];
    size_t length; /* what it would have, were there room */
};

static void put_text(struct payload *payload, struct wsg_text text)
{
    for (size_t i = 0; i < text.length && payload->length + i < TEXT_BYTES; i++)
        payload->text[payload->length + i] = (char)((unsigned char)text.bytes[i] <= ' ' ? '_' : text.bytes[i]);
    payload->length += text.length;
}

/* NOLINTNEXTLINE(misc-no-recursion): the JSON layer bounds the depth */
static void put_value(struct payload *payload, const struct wsg_json *value)
{
    put_text(payload, value->type == WSG_JSON_ARRAY ? WSG_TEXT("[") : value->text);
    if (value->type != WSG_JSON_ARRAY)
        return;
    for (const struct wsg_json *member = value->first; member && payload->length < TEXT_BYTES; member = member->next) {
        put_value(payload, member);
        if (member->next)
            put_text(payload, WSG_TEXT(","));
    }
    put_text(payload, WSG_TEXT("]"));
}

/* A value that is empty, or too long, is left out whole. */
static void add(struct payload *payload, const char *key, const struct wsg_json *value)
{
    const size_t before = payload->length;
    if (!value || (!value->first && !value->text.length) || before == TEXT_BYTES)
        return;
    if (before)
        payload->text[payload->length++] = ' ';
    put_text(payload, (struct wsg_text){key, strlen(key)});
    put_text(payload, WSG_TEXT("="));
    put_value(payload, value);
    if (payload->length > TEXT_BYTES)
        payload->length = before;
}

/* PyTorch's names for types, and C++'s. 0 for one that is not known. */
static uint64_t element_bytes(struct wsg_text type)
{
    static const struct {
        const char *start;
        uint64_t bytes;
    } types[] = {{"Float8", 1},   {"Float4", 1},      {"Byte", 1},          {"Char", 1},
                 {"Bool", 1},     {"signed char", 1}, {"unsigned char", 1}, {"Half", 2},
                 {"BFloat16", 2}, {"Short", 2},       {"Float", 4},         {"Int", 4},
                 {"Double", 8},   {"Long", 8},        {"ComplexFloat", 8},  {"ComplexDouble", 16}};
    if (wsg_text_begins(type, "c10::"))
        type = (struct wsg_text){type.bytes + strlen("c10::"), type.length - strlen("c10::")};
    for (size_t i = 0; i < WSG_COUNT_OF(types); i++)
        if (wsg_text_begins(type, types[i].start))
            return types[i].bytes;
    return 0;
}

static void add_bytes(struct payload *payload, uint64_t elements, const struct wsg_json *type)
{
    char text[24];
    uint64_t bytes;
    if (!__builtin_mul_overflow(elements, element_bytes(wsg_json_text(type)), &bytes) && bytes)
        add(payload, "bytes",
            &(struct wsg_json){.text = {text, (size_t)snprintf(text, sizeof text, "%" PRIu64, bytes)}});
}

/* As NCCL counts it, the size of a gather or scatter is one rank's share. */
static void describe_collective(struct payload *payload, const struct wsg_json *args, const struct wsg_json *name)
{
    const uint64_t in = wsg_json_unsigned(wsg_json_get(args, "In msg nelems"), 0);
    const uint64_t out = wsg_json_unsigned(wsg_json_get(args, "Out msg nelems"), 0);
    const bool shares = strstr(name->text.bytes, "gather") || strstr(name->text.bytes, "scatter");
    add(payload, "collective", name);
    add(payload, "communicator", wsg_json_get(args, "Process Group Name"));
    add(payload, "sequence", wsg_json_get(args, "Seq"));
    add_bytes(payload, !in || (shares && out && out < in) ? out : in, wsg_json_get(args, "dtype"));
    add(payload, "ranks", wsg_json_get(args, "Group size"));
}

/* All that older traces have is an annotation such as "nccl:all_reduce", with the shape of its input. */
static void describe_annotated_collective(struct payload *payload, const struct wsg_trace_event *event)
{
    const struct wsg_json *shapes = wsg_json_get(event->args, "Input Dims");
    const struct wsg_json *types = wsg_json_get(event->args, "Input type");
    const size_t prefix = strlen("nccl:");
    add(payload, "collective", &(struct wsg_json){.text = {event->name.bytes + prefix, event->name.length - prefix}});
    if (!shapes || !shapes->first || !types || strstr(event->name.bytes, "scatter"))
        return;
    uint64_t elements = 1;
    for (const struct wsg_json *extent = shapes->first->first; extent; extent = extent->next)
        if (__builtin_mul_overflow(elements, wsg_json_unsigned(extent, 0), &elements))
            return;
    add_bytes(payload, elements, types->first);
}

void wsg_kineto_read_payload(struct wsg_kineto *kineto, const struct wsg_trace_event *event,
                             struct wsg_import_range *range)
{
    struct payload payload;
    payload.length = 0;
    const struct wsg_json *collective = wsg_json_get(event->args, "Collective name");
    if (collective && !wsg_text_is(collective->text, "wait"))
        describe_collective(&payload, event->args, collective);
    else if (wsg_text_begins(event->name, "nccl:"))
        describe_annotated_collective(&payload, event);
    range->collective = payload.length > 0;
    if (range->collective) {
        range->payload_text = wsg_builder_string(kineto->builder, (struct wsg_text){payload.text, payload.length});
        return;
    }
    add(&payload, "shapes", wsg_json_get(event->args, "Input Dims"));
    add(&payload, "dtypes", wsg_json_get(event->args, "Input type"));
    range->payload_text = wsg_builder_optional_string(kineto->builder, (struct wsg_text){payload.text, payload.length});
}
