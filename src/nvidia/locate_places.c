#include "nvidia/locate_places.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "nvidia/locate.h"

/* Where a toolkit, a conda environment or a Python prefix keeps CUPTI, as patterns below its root. */
static const char *const layouts[] = {
    "lib64",
    "lib",
    "extras/CUPTI/lib64",
    "targets/*/lib",
    "lib/python3*/*-packages/nvidia/cuda_cupti/lib",
    "lib/python3*/*-packages/nvidia/cu[0-9]*/lib",
};

/* The same below the "nvidia" folder of pip's packages: one folder a package up to CUDA 12, one for all from 13. */
static const char *const pip_layouts[] = {"cuda_cupti/lib", "cu[0-9]*/lib"};

/* A path that does not fit in memory is left out; the search then goes on without it. */
static void add(struct wsg_places *places, const char *path, const char *origin)
{
    for (size_t i = 0; i < places->count; i++)
        if (strcmp(places->items[i].path, path) == 0)
            return;
    char *copy = WSG_RESERVE(places->items, places->capacity, places->count + 1) == 0 ? strdup(path) : NULL;
    if (copy)
        places->items[places->count++] = (struct wsg_place){copy, origin};
}

static int add_mapped(struct dl_phdr_info *info, size_t size, void *places)
{
    (void)size;
    if (info->dlpi_name && strchr(info->dlpi_name, '/'))
        add(places, info->dlpi_name, "already loaded by the program");
    return 0;
}

void wsg_places_add_mapped(struct wsg_places *places)
{
    dl_iterate_phdr(add_mapped, places);
}

/* A stretch of a longer text. */
struct span {
    const char *text;
    size_t length;
};

static struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

/* The root's parent is the empty span, which reads as the root again once a slash is appended. */
static struct span parent_of(struct span path)
{
    while (path.length > 0 && path.text[path.length - 1] == '/')
        path.length--;
    const char *slash = memrchr(path.text, '/', path.length);
    return slash ? (struct span){path.text, (size_t)(slash - path.text)} : span_of(".");
}

/* `folder` is taken literally and `below` is a pattern. Of several matches, the highest version comes first. */
static void add_matches(struct wsg_places *places, struct span folder, const char *below, const char *origin)
{
    char pattern[PATH_MAX];
    size_t used = 0;
    for (size_t i = 0; i < folder.length; i++) {
        if (used + 3 > sizeof pattern)
            return;
        if (strchr("*?[\\", folder.text[i]))
            pattern[used++] = '\\';
        pattern[used++] = folder.text[i];
    }
    /* Only the names that the loader uses, such as libcupti.so.12: the other files are the same libraries. */
    snprintf(pattern + used, sizeof pattern - used, "/%s%slibcupti.so.[0-9][0-9]", below, *below ? "/" : "");
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = found.gl_pathc; i-- > 0;)
            add(places, found.gl_pathv[i], origin);
    globfree(&found);
}

static void add_root(struct wsg_places *places, struct span root, const char *origin)
{
    for (size_t i = 0; i < WSG_COUNT_OF(layouts); i++)
        add_matches(places, root, layouts[i], origin);
}

static void add_folder(struct wsg_places *places, struct span folder, const char *origin)
{
    add_matches(places, folder, "", origin);
}

static void add_folder_or_root(struct wsg_places *places, struct span folder, const char *origin)
{
    add_folder(places, folder, origin);
    add_root(places, folder, origin);
}

static void add_pip(struct wsg_places *places, struct span folder, const char *prefix, const char *origin)
{
    for (size_t i = 0; i < WSG_COUNT_OF(pip_layouts); i++) {
        char below[64];
        snprintf(below, sizeof below, "%s%s", prefix, pip_layouts[i]);
        add_matches(places, folder, below, origin);
    }
}

static void add_packages(struct wsg_places *places, struct span folder, const char *origin)
{
    add_pip(places, folder, "nvidia/", origin);
}

/* The toolkit or Python environment that a folder of programs belongs to. */
static void add_root_of_programs(struct wsg_places *places, struct span folder, const char *origin)
{
    add_root(places, parent_of(folder), origin);
}

static void add_each(struct wsg_places *places, const char *variable,
                     void (*add_one)(struct wsg_places *, struct span, const char *), const char *origin)
{
    for (const char *at = getenv(variable); at && *at; at += *at == ':') {
        struct span item = {at, strcspn(at, ":")};
        if (item.length > 0)
            add_one(places, item, origin);
        at += item.length;
    }
}

void wsg_places_add_beside(struct wsg_places *places, const char *path, const char *origin)
{
    /* The loader's names often hold "..", as in torch/lib/../../nvidia/cuda_runtime/lib. */
    char name[PATH_MAX];
    struct span given = parent_of(span_of(path));
    snprintf(name, sizeof name, "%.*s/", (int)given.length, given.text);
    char *real = realpath(name, NULL);
    if (!real)
        return;
    struct span folder = span_of(real);
    add_folder(places, folder, origin);
    add_pip(places, parent_of(parent_of(folder)), "", origin);
    add_root(places, parent_of(folder), origin);
    const char *targets = strstr(real, "/targets/");
    if (targets)
        add_root(places, (struct span){real, (size_t)(targets - real)}, origin);
    free(real);
}

/* CuPy and others link the runtime statically, but their own libraries show which Python environment is in use. */
static void add_packages_in_use(struct wsg_places *places, const struct wsg_places *mapped)
{
    struct span last = {"", 0};
    for (size_t i = 0; i < mapped->count; i++) {
        const char *path = mapped->items[i].path;
        const char *packages = strstr(path, "-packages/");
        struct span folder = {path, packages ? (size_t)(packages - path) + strlen("-packages") : 0};
        if (!packages || (folder.length == last.length && memcmp(path, last.text, last.length) == 0))
            continue;
        add_packages(places, folder, "in the program's Python packages");
        last = folder;
    }
}

/* Lets a copy of the build carry a CUPTI to a host that has only a driver. */
static void add_own_folder(struct wsg_places *places)
{
    Dl_info own;
    struct link_map *map = NULL;
    if (!dladdr1(layouts, &own, (void **)&map, RTLD_DL_LINKMAP))
        return;
    char *path = realpath(map->l_name[0] ? map->l_name : "/proc/self/exe", NULL);
    if (path)
        add_matches(places, parent_of(parent_of(span_of(path))), "lib", "in Warpsight's own lib folder");
    free(path);
}

void wsg_places_add_usual(struct wsg_places *places, const struct wsg_places *mapped)
{
    add_each(places, WSG_ENV_CUPTI_PATH, add_folder_or_root, "in " WSG_ENV_CUPTI_PATH);
    add_packages_in_use(places, mapped);
    add_each(places, "LD_LIBRARY_PATH", add_folder, "in LD_LIBRARY_PATH");
    add_each(places, "VIRTUAL_ENV", add_root, "in the active virtual environment");
    add_each(places, "CONDA_PREFIX", add_root, "in the active conda environment");
    add_each(places, "PYTHONPATH", add_packages, "in PYTHONPATH");
    add_each(places, "CUDA_HOME", add_root, "in CUDA_HOME");
    add_each(places, "CUDA_PATH", add_root, "in CUDA_PATH");
    add_own_folder(places);
    add_each(places, "PATH", add_root_of_programs, "in a toolkit or Python on the PATH");

    static const char *const toolkits[] = {"usr/local/cuda", "usr/local/cuda-*", "opt/cuda",
                                           "opt/nvidia/hpc_sdk/*/*/cuda/*"};
    for (size_t i = 0; i < WSG_COUNT_OF(toolkits); i++) {
        for (size_t j = 0; j < WSG_COUNT_OF(layouts); j++) {
            char below[128];
            snprintf(below, sizeof below, "%s/%s", toolkits[i], layouts[j]);
            add_matches(places, span_of(""), below, "in an installed toolkit");
        }
    }
    const char *home = getenv("HOME");
    if (home)
        add_matches(places, span_of(home), ".local/lib/python3*/site-packages/nvidia/*/lib",
                    "in the user's Python packages");
    add(places, "libcupti.so.13", "on the system's library path");
    add(places, "libcupti.so.12", "on the system's library path");
}

void wsg_places_free(struct wsg_places *places)
{
    for (size_t i = 0; i < places->count; i++)
        free(places->items[i].path);
    free(places->items);
    *places = (struct wsg_places){0};
}
