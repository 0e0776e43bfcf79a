/* Puts a slice and its arguments together. */
#include <assert.h>

#include "analysis/sites.h"
#include "base/array.h"
#include "export/timeline/walk.h"

void wsg_drawing_start(struct wsg_drawing *drawing, enum wsg_shape shape, const char *category, struct wsg_text name,
                       uint64_t start_ns, uint64_t end_ns)
{
    drawing->slice = (struct wsg_slice){.shape = shape,
                                        .start_ns = start_ns,
                                        .end_ns = end_ns,
                                        .category = category,
                                        .name = name.length ? name : wsg_text_of("(unnamed)"),
                                        .args = drawing->args};
}

static void add(struct wsg_drawing *drawing, struct wsg_arg arg)
{
    assert(drawing->slice.arg_count < WSG_MAX_ARGS);
    drawing->args[drawing->slice.arg_count++] = arg;
}

void wsg_drawing_add(struct wsg_drawing *drawing, const char *key, enum wsg_arg_type type, uint64_t number)
{
    add(drawing, (struct wsg_arg){key, type, .number = number});
}

void wsg_drawing_add_known(struct wsg_drawing *drawing, const char *key, uint64_t number)
{
    if (number)
        wsg_drawing_add(drawing, key, WSG_ARG_UNSIGNED, number);
}

void wsg_drawing_add_text(struct wsg_drawing *drawing, const char *key, struct wsg_text text)
{
    if (text.length)
        add(drawing, (struct wsg_arg){key, WSG_ARG_TEXT, .text = text});
}

void wsg_drawing_add_triple(struct wsg_drawing *drawing, const char *key, const uint64_t *triple)
{
    if (triple[0] || triple[1] || triple[2])
        add(drawing, (struct wsg_arg){key, WSG_ARG_TRIPLE, .triple = {triple[0], triple[1], triple[2]}});
}

void wsg_drawing_add_device(struct wsg_drawing *drawing, const char *key, uint64_t device)
{
    if (device)
        wsg_drawing_add(drawing, key, WSG_ARG_UNSIGNED, device - 1);
}

void wsg_drawing_add_flags(struct wsg_drawing *drawing, uint64_t flags)
{
    static const struct {
        enum wsg_flag flag;
        const char *key;
    } shown[] = {{WSG_UNFINISHED, "unfinished"},
                 {WSG_EARLY, "dated_before_launch"},
                 {WSG_INFERRED, "region_inferred"},
                 {WSG_FAILED, "failed"},
                 {WSG_CAPTURED, "captured"}};
    for (size_t i = 0; i < WSG_COUNT_OF(shown); i++)
        if (flags & shown[i].flag)
            wsg_drawing_add(drawing, shown[i].key, WSG_ARG_TRUE, 1);
}

void wsg_drawing_add_line(struct wsg_drawing *drawing, const char *key, struct wsg_names *names, uint64_t stack)
{
    const struct wsg_site site = wsg_site_get(names, wsg_stack_site(names, stack));
    wsg_drawing_add_text(drawing, key, site.file.length ? site.place : site.brief);
}
