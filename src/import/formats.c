/* The formats, and which of them a file is in. Its name is never asked. */
#include <string.h>

#include "base/array.h"
#include "import/chrome.h"
#include "import/json.h"
#include "import/source.h"

static const struct wsg_importer *const importers[] = {
    &wsg_kineto_importer,
    &wsg_nsys_importer,
    &wsg_rocprof_importer,
};

#define KNOWN "torch.profiler JSON, Nsight Systems SQLite, rocprofv3 JSON and Warpsight's Chrome export"

/* Trace events may be Kineto's or our own, and the first one tells. */
static enum wsg_json_step look_at(void *context, const struct wsg_json_place *place)
{
    struct wsg_import *import = context;
    if (place->depth == 0)
        return WSG_JSON_ENTER;
    if (import->importer || place->in_array)
        return place->in_array && place->type == WSG_JSON_OBJECT ? WSG_JSON_TAKE : WSG_JSON_STOP;
    for (size_t i = 0; i < WSG_COUNT_OF(importers) && !import->importer; i++)
        if (importers[i]->json_key && wsg_text_is(place->keys[0], importers[i]->json_key))
            import->importer = importers[i];
    if (!import->importer)
        return WSG_JSON_SKIP;
    return import->importer == &wsg_kineto_importer && place->type == WSG_JSON_ARRAY ? WSG_JSON_ENTER : WSG_JSON_STOP;
}

static int take_first_event(void *context, const struct wsg_json_place *place, const struct wsg_json *event)
{
    (void)place;
    struct wsg_import *import = context;
    if (wsg_json_get(event, "ph"))
        import->importer = wsg_text_is(wsg_json_text(wsg_json_get(event, "name")), WSG_CHROME_RECORD)
                               ? &wsg_chrome_importer
                               : &wsg_kineto_importer;
    return WSG_JSON_ENOUGH;
}

static bool begins_as_json(struct wsg_unpacker *source, struct wsg_text piece)
{
    for (; piece.length; piece = wsg_unpacker_next(source))
        for (size_t i = 0; i < piece.length; i++)
            if (!piece.bytes[i] || !strchr(" \t\r\n", piece.bytes[i]))
                return piece.bytes[i] == '{' || piece.bytes[i] == '[';
    return false;
}

int wsg_import_identify(struct wsg_import *import)
{
    import->file = import->path;
    struct wsg_unpacker *source = wsg_unpacker_open(import);
    if (!source)
        return import->failure;
    struct wsg_text head = wsg_unpacker_next(source);
    for (size_t i = 0; i < WSG_COUNT_OF(importers) && !import->importer; i++) {
        const char *magic = importers[i]->magic;
        if (magic && head.length >= strlen(magic) && memcmp(head.bytes, magic, strlen(magic)) == 0)
            import->importer = importers[i];
    }
    wsg_nsys_refuse_report(import, head);
    bool json = !import->importer && begins_as_json(source, head);
    wsg_unpacker_close(source);
    if (json && wsg_rocprof_is_bare_list(import))
        import->importer = &wsg_rocprof_importer;
    else if (json && !import->failure)
        wsg_json_read(import, &(struct wsg_json_visitor){look_at, take_first_event, import});

    if (!import->importer && import->cut)
        wsg_import_fail(import, EINVAL, "the file is cut off before its first event. Copy or export it again.");
    if (!import->importer)
        wsg_import_fail(import, WSG_NOT_A_TRACE, "%s. Warpsight reads its own recordings, " KNOWN ".",
                        json          ? "it is JSON, but has no \"traceEvents\""
                        : head.length ? "it begins neither as JSON nor as SQLite"
                                      : "it is empty");
    import->cut &= import->failure != 0; /* else the conversion finds it out */
    import->bytes_read = 0;
    return import->failure;
}
