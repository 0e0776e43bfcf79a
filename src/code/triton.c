#include "code/triton.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"

#define CALLED_AT " @[ "

struct wsg_triton_mark {
    uint32_t ptx_line;
    const char *chain;
};

/* ---- The cache: a folder for each kernel, with NAME.cubin and NAME.ptx ---- */

struct search {
    const void *cubin;
    size_t size;
    const char *kernel;
    struct wsg_disk_file *ptx;
};

static bool try_kernel(const struct search *search, const char *folder)
{
    char path[PATH_MAX];
    struct stat status;
    struct wsg_disk_file cubin;
    /* Triton cuts the names of its files there. */
    snprintf(path, sizeof path, "%s/%.150s.cubin", folder, search->kernel);
    if (stat(path, &status) != 0 || (uint64_t)status.st_size != search->size || !wsg_disk_read(path, &cubin))
        return false;
    bool same = cubin.size == search->size && memcmp(cubin.bytes, search->cubin, cubin.size) == 0;
    free(cubin.bytes);
    snprintf(path, sizeof path, "%s/%.150s.ptx", folder, search->kernel);
    return same && wsg_disk_read(path, search->ptx);
}

static bool try_each(const struct search *search, const char *folder, const char *below,
                     bool (*try)(const struct search *search, const char *folder))
{
    if (!folder || !folder[0])
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", folder, below);
    DIR *listing = opendir(path);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing)) != NULL;) {
        snprintf(path, sizeof path, "%s%s/%s", folder, below, entry->d_name);
        found = entry->d_name[0] != '.' && try(search, path);
    }
    if (listing)
        closedir(listing);
    return found;
}

static bool try_cache(const struct search *search, const char *folder)
{
    return try_each(search, folder, "", try_kernel);
}

bool wsg_triton_find_ptx(const void *cubin, size_t size, const char *kernel, const char *source,
                         struct wsg_disk_file *ptx)
{
    const struct search search = {cubin, size, kernel, ptx};
    /* torch.compile writes ROOT/xy/NAME.py, and has a cache for each device in ROOT/triton. */
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(basename(source) - source), source);
    const char *home = getenv("TRITON_HOME") ? getenv("TRITON_HOME") : getenv("HOME");
    return !strchr(kernel, '/') &&
           (try_each(&search, folder, "../triton", try_cache) || try_cache(&search, getenv("TRITON_CACHE_DIR")) ||
            try_each(&search, home, "/.triton/cache", try_kernel));
}

/* ---- The comments ---- */

int wsg_triton_calls_read(struct wsg_triton_calls *calls, char *ptx)
{
    *calls = (struct wsg_triton_calls){.ptx = ptx};
    for (uint32_t number = 1; ptx; number++) {
        const char *line = strsep(&ptx, "\n");
        line += strspn(line, " \t");
        if (strncmp(line, ".loc", 4) != 0 || (line[4] != ' ' && line[4] != '\t'))
            continue;
        if (WSG_RESERVE(calls->marks, calls->capacity, calls->count + 1) < 0)
            return -ENOMEM;
        const char *comment = strstr(line, "// ");
        bool usable = comment && strlen(comment) < 16 * (size_t)NAME_MAX;
        calls->marks[calls->count++] = (struct wsg_triton_mark){number, usable ? comment + 3 : ""};
    }
    return 0;
}

void wsg_triton_calls_free(struct wsg_triton_calls *calls)
{
    free(calls->ptx);
    free(calls->marks);
    *calls = (struct wsg_triton_calls){0};
}

const char *wsg_triton_calls_at(const struct wsg_triton_calls *calls, uint32_t ptx_line)
{
    size_t low = 0;
    for (size_t high = calls->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (calls->marks[middle].ptx_line <= ptx_line)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? calls->marks[low - 1].chain : "";
}

bool wsg_triton_next_frame(const char **chain, struct wsg_text *file, uint32_t *line)
{
    const char *start = *chain;
    const char *next = strstr(start, CALLED_AT);
    const char *end = next ? next : start + strlen(start);
    *chain = next ? next + strlen(CALLED_AT) : end;
    /* FILE:LINE:COLUMN, or FILE:LINE where the column is 0. */
    const char *colon = memrchr(start, ':', (size_t)(end - start));
    const char *before = colon ? memrchr(start, ':', (size_t)(colon - start)) : NULL;
    if (before && before + 1 + strspn(before + 1, "0123456789") == colon)
        colon = before;
    if (!colon || colon == start)
        return false;
    *file = (struct wsg_text){start, (size_t)(colon - start)};
    *line = (uint32_t)strtoul(colon + 1, NULL, 10);
    return *line > 0;
}
