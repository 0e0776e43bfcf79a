#include "analysis/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/sites.h"
#include "base/demangle.h"
#include "base/shorten.h"

enum form { DEMANGLED, SHORT, WORK, REGION, PROCESS, DEVICE, FORMS };

typedef void writer(FILE *out, struct wsg_names *names, uint64_t id);

/* Returns the text's id in the pool, or a negative number. */
static int64_t make(struct wsg_names *names, struct wsg_strings *pool, uint64_t id, writer *write)
{
    char *bytes = NULL;
    size_t length = 0;
    int64_t made = -1;
    FILE *out = open_memstream(&bytes, &length);
    if (out) {
        write(out, names, id);
        if (fclose(out) == 0)
            made = wsg_strings_intern(pool, bytes, length);
    }
    free(bytes);
    return made;
}

/* The text that `write` gives for the id, made only once. */
static struct wsg_text cached(struct wsg_names *names, enum form form, uint64_t id, writer *write)
{
    names->known.value_bytes = sizeof(int64_t);
    uint64_t key = id * FORMS + form;
    const int64_t *known = wsg_map_get(&names->known, key);
    if (known)
        return wsg_strings_get(&names->pool, (uint64_t)*known);

    int64_t made = make(names, &names->pool, id, write);
    int64_t *slot = made < 0 ? NULL : wsg_map_put(&names->known, key);
    if (slot)
        *slot = made;
    else
        names->out_of_memory = true;
    return wsg_strings_get(&names->pool, (uint64_t)made);
}

static void write_string(FILE *out, const struct wsg_names *names, uint64_t string)
{
    struct wsg_text text = wsg_strings_get(&names->recording->strings, string);
    fwrite(text.bytes, 1, text.length, out);
}

static void write_demangled(FILE *out, struct wsg_names *names, uint64_t string)
{
    wsg_demangle(out, wsg_strings_get(&names->recording->strings, string));
}

static void write_short(FILE *out, struct wsg_names *names, uint64_t string)
{
    struct wsg_text full = wsg_names_demangled(names, string);
    char *shortened = malloc(full.length + 1);
    if (shortened)
        full = (struct wsg_text){shortened, wsg_shorten_symbol(shortened, full.bytes, full.length)};
    fwrite(full.bytes, 1, full.length, out);
    free(shortened);
}

static void write_work(FILE *out, struct wsg_names *names, uint64_t type)
{
    (void)names;
    fprintf(out, "%s%s", type == WSG_MEMSET ? "" : "copy ", wsg_work_type_name(type));
}

static void write_region(FILE *out, struct wsg_names *names, uint64_t region)
{
    const struct wsg_region *regions = names->recording->regions;
    uint32_t path[WSG_PATH_LEVELS];
    size_t levels = 0;
    for (; region && levels < WSG_PATH_LEVELS; region = regions[region].parent)
        path[levels++] = regions[region].name;
    if (region)
        fprintf(out, "(%" PRIu32 " levels)/", regions[region].depth);
    while (levels-- > 0) {
        write_string(out, names, path[levels]);
        if (levels > 0)
            putc('/', out);
    }
}

static bool has_several_hosts(const struct wsg_recording *recording)
{
    for (size_t i = 1; i < recording->stream_count; i++)
        if (strcmp(recording->streams[i].host, recording->streams[0].host) != 0)
            return true;
    return false;
}

static void write_process(FILE *out, struct wsg_names *names, uint64_t index)
{
    const struct wsg_stream *stream = &names->recording->streams[index];
    fprintf(out, "%s (",
            stream->telemetry  ? "warpsight telemetry"
            : stream->sampler  ? "warpsight sampler"
            : stream->launcher ? "warpsight record"
            : *stream->program ? stream->program
                               : "process");
    if (stream->rank >= 0)
        fprintf(out, "rank %" PRId64 ", ", stream->rank);
    if (stream->pid)
        fprintf(out, "pid %" PRIu64, stream->pid);
    else
        fputs(stream->path, out);
    if (*stream->host && has_several_hosts(names->recording))
        fprintf(out, " on %s", stream->host);
    putc(')', out);
}

static void write_device(FILE *out, struct wsg_names *names, uint64_t id)
{
    if (id == 0) {
        fputs("unknown GPU", out);
        return;
    }
    const struct wsg_device *device = &names->recording->devices[id];
    bool with_host = device->host && has_several_hosts(names->recording);
    fprintf(out, "GPU %" PRIu64, id - 1);
    if (!device->name && !with_host)
        return;
    fputs(" (", out);
    write_string(out, names, device->name);
    if (with_host) {
        fputs(device->name ? " on " : "on ", out);
        write_string(out, names, device->host);
    }
    putc(')', out);
}

struct wsg_text wsg_names_demangled(struct wsg_names *names, uint64_t string)
{
    return cached(names, DEMANGLED, string, write_demangled);
}

struct wsg_text wsg_names_short(struct wsg_names *names, uint64_t string)
{
    return cached(names, SHORT, string, write_short);
}

struct wsg_text wsg_names_work(struct wsg_names *names, uint64_t type, uint64_t string)
{
    return type == WSG_KERNEL ? wsg_names_demangled(names, string) : cached(names, WORK, type, write_work);
}

struct wsg_text wsg_names_region(struct wsg_names *names, uint64_t region)
{
    return cached(names, REGION, region, write_region);
}

struct wsg_text wsg_names_region_in(struct wsg_names *names, struct wsg_strings *pool, uint64_t region)
{
    int64_t made = make(names, pool, region, write_region);
    names->out_of_memory |= made < 0;
    return wsg_strings_get(pool, (uint64_t)made);
}

struct wsg_text wsg_names_process(struct wsg_names *names, size_t stream)
{
    return cached(names, PROCESS, stream, write_process);
}

struct wsg_text wsg_names_device(struct wsg_names *names, uint64_t device)
{
    return cached(names, DEVICE, device, write_device);
}

void wsg_names_free(struct wsg_names *names)
{
    wsg_strings_free(&names->pool);
    wsg_map_free(&names->known);
    wsg_sites_free(names->sites);
    names->sites = NULL;
}
