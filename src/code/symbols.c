#include "code/native/symbols.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static int compare(const void *first, const void *second)
{
    const struct wsg_native_address *a = first, *b = second;
    if (a->build_id != b->build_id)
        return a->build_id < b->build_id ? -1 : 1;
    if (!a->build_id && a->path != b->path)
        return a->path < b->path ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static struct wsg_native_address address_of(const struct wsg_frame *frame)
{
    return (struct wsg_native_address){.build_id = frame->name, .path = frame->file, .address = frame->place};
}

int wsg_symbols_init(struct wsg_symbols *symbols, const struct wsg_recording *recording)
{
    struct wsg_native_address *addresses = calloc(recording->frame_count, sizeof *addresses);
    *symbols = (struct wsg_symbols){.recording = recording, .addresses = addresses};
    if (!addresses)
        return -ENOMEM;
    size_t count = 0;
    for (size_t i = 1; i < recording->frame_count; i++)
        if (recording->frames[i].type == WSG_FRAME_NATIVE)
            addresses[count++] = address_of(&recording->frames[i]);
    qsort(addresses, count, sizeof *addresses, compare);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare(&addresses[i], &addresses[symbols->address_count - 1]) != 0)
            addresses[symbols->address_count++] = addresses[i];
    return 0;
}

struct wsg_native_address *wsg_symbols_find(const struct wsg_symbols *symbols, const struct wsg_frame *frame)
{
    const struct wsg_native_address key = address_of(frame);
    return bsearch(&key, symbols->addresses, symbols->address_count, sizeof key, compare);
}

int wsg_symbols_add(struct wsg_symbols *symbols, struct wsg_native_address *address, const char *function,
                    const char *file, uint64_t line)
{
    /* What follows a dot or an at sign is the compiler's or the linker's: "step.constprop.0", "read@GLIBC_2.2.5". */
    const int64_t name = function ? wsg_strings_intern(&symbols->texts, function, strcspn(function, ".@")) : 0;
    const int64_t path = file ? wsg_strings_intern(&symbols->texts, file, strlen(file)) : 0;
    if (name < 0 || path < 0 || WSG_RESERVE(symbols->names, symbols->name_capacity, symbols->name_count + 1) < 0)
        return -ENOMEM;
    if (address->count++ == 0)
        address->first = (uint32_t)symbols->name_count;
    symbols->names[symbols->name_count++] =
        (struct wsg_native_name){(uint32_t)name, (uint32_t)path, path ? (uint32_t)line : 0};
    return 0;
}

int wsg_symbols_read(struct wsg_symbols *symbols, const struct wsg_recording *recording, const char *const *folders,
                     size_t count)
{
    int result = wsg_symbols_init(symbols, recording);
    if (result < 0 || !symbols->address_count)
        return result;
    result = wsg_symbols_read_kept(symbols);
    return result < 0 ? result : wsg_symbols_read_files(symbols, (struct wsg_symbol_search){folders, count, 0});
}

void wsg_symbols_free(struct wsg_symbols *symbols)
{
    wsg_strings_free(&symbols->texts);
    free(symbols->names);
    free(symbols->addresses);
    *symbols = (struct wsg_symbols){0};
}
