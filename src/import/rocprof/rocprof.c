/* rocprofv3's JSON: under one key, an array with an object for each process. The array may also stand alone. */
#include "import/rocprof/rocprof.h"

#include "base/array.h"

#define TOP_KEY "rocprofiler-sdk-tool"

/* The arrays of a process that are read, an item at a time. */
static const struct list {
    const char *group, *key;
    wsg_rocprof_reader *read;
} lists[] = {
    {NULL, "agents", wsg_rocprof_read_agent},
    {NULL, "kernel_symbols", wsg_rocprof_read_kernel},
    {"strings", "buffer_records", wsg_rocprof_read_kind},
    {"strings", "marker_api", wsg_rocprof_read_message},
    {"buffer_records", "kernel_dispatch", wsg_rocprof_read_dispatch},
    {"buffer_records", "memory_copy", wsg_rocprof_read_copy},
    {"buffer_records", "hip_api", wsg_rocprof_read_call},
    {"buffer_records", "rccl_api", wsg_rocprof_read_collective},
    {"buffer_records", "marker_api", wsg_rocprof_read_marker},
};

struct reading {
    struct wsg_rocprof rocprof;
    const struct list *list; /* that was entered last */
    size_t process_depth, list_depth, processes;
};

static void end_process(struct wsg_rocprof *rocprof)
{
    if (!rocprof->builder)
        return;
    wsg_rocprof_add_records(rocprof);
    wsg_strings_free(&rocprof->names);
    wsg_map_free(&rocprof->agents);
    wsg_map_free(&rocprof->kernels);
    wsg_map_free(&rocprof->operations);
    wsg_builder_finish(rocprof->builder);
    rocprof->builder = NULL;
}

static enum wsg_json_step begin_process(struct reading *reading)
{
    struct wsg_import *import = reading->rocprof.import;
    end_process(&reading->rocprof);
    reading->processes++;
    reading->rocprof = (struct wsg_rocprof){.import = import,
                                            .builder = wsg_builder_new(import),
                                            .agents = WSG_MAP_OF(struct wsg_rocprof_agent),
                                            .kernels = WSG_MAP_OF(struct wsg_rocprof_kernel),
                                            .operations = WSG_MAP_OF(uint64_t),
                                            .records = {.folder = import->folder, .most_bytes = WSG_SORTER_BYTES}};
    return reading->rocprof.builder ? WSG_JSON_ENTER : WSG_JSON_STOP;
}

static enum wsg_json_step begin_member(struct reading *reading, const struct wsg_json_place *place)
{
    const struct wsg_text outer = place->keys[reading->process_depth], key = place->keys[place->depth - 1];
    const bool grouped = place->depth > reading->process_depth + 1;
    if (!grouped && wsg_text_is(key, "metadata"))
        return WSG_JSON_TAKE;
    for (const struct list *list = lists; list < lists + WSG_COUNT_OF(lists); list++) {
        if (!grouped && list->group && wsg_text_is(key, list->group) && place->type == WSG_JSON_OBJECT)
            return WSG_JSON_ENTER;
        const bool in_place = list->group ? grouped && wsg_text_is(outer, list->group) : !grouped;
        if (in_place && wsg_text_is(key, list->key) && place->type == WSG_JSON_ARRAY) {
            reading->list = list;
            reading->list_depth = place->depth;
            return WSG_JSON_ENTER;
        }
    }
    return WSG_JSON_SKIP;
}

static enum wsg_json_step begin(void *context, const struct wsg_json_place *place)
{
    struct reading *reading = context;
    if (reading->list && place->depth > reading->list_depth)
        return WSG_JSON_TAKE;
    reading->list = NULL;
    if (place->depth == 0) {
        reading->process_depth = place->type == WSG_JSON_ARRAY ? 1 : 2;
        return WSG_JSON_ENTER;
    }
    if (place->depth < reading->process_depth)
        return wsg_text_is(place->keys[0], TOP_KEY) && place->type == WSG_JSON_ARRAY ? WSG_JSON_ENTER : WSG_JSON_SKIP;
    if (place->depth == reading->process_depth)
        return place->type == WSG_JSON_OBJECT ? begin_process(reading) : WSG_JSON_SKIP;
    return begin_member(reading, place);
}

static int take(void *context, const struct wsg_json_place *place, const struct wsg_json *value)
{
    (void)place;
    struct reading *reading = context;
    (reading->list ? reading->list->read : wsg_rocprof_read_metadata)(&reading->rocprof, value);
    return reading->rocprof.import->failure;
}

struct glance {
    bool entered, found;
};

static enum wsg_json_step glance_at(void *context, const struct wsg_json_place *place)
{
    struct glance *glance = context;
    if (place->depth == 0)
        return place->type == WSG_JSON_ARRAY ? WSG_JSON_ENTER : WSG_JSON_STOP;
    if (place->depth == 1) {
        const bool first = !glance->entered && place->type == WSG_JSON_OBJECT;
        glance->entered = true;
        return first ? WSG_JSON_ENTER : WSG_JSON_STOP;
    }
    glance->found = wsg_text_is(place->keys[1], "buffer_records");
    return glance->found ? WSG_JSON_STOP : WSG_JSON_SKIP;
}

bool wsg_rocprof_is_bare_list(struct wsg_import *import)
{
    struct glance glance = {0};
    wsg_json_read(import, &(struct wsg_json_visitor){.begin = glance_at, .context = &glance});
    return glance.found;
}

static int convert(struct wsg_import *import)
{
    struct reading reading = {.rocprof = {.import = import}};
    wsg_json_read(import, &(struct wsg_json_visitor){begin, take, &reading});
    end_process(&reading.rocprof);
    if (!reading.processes)
        wsg_import_fail(import, EINVAL, "%s. Run rocprofv3 again, with '--output-format json'.",
                        import->cut ? "the file is cut off before its first process"
                                    : "\"" TOP_KEY "\" is no list of processes");
    return import->failure;
}

const struct wsg_importer wsg_rocprof_importer = {.name = "rocprofv3", .json_key = TOP_KEY, .convert = convert};
