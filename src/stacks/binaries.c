/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers */
#include "stacks/binaries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* What the loader says of the binary at an address. */
struct sighting {
    uintptr_t address;
    struct wsg_loaded_binary *binary;
    char name[PATH_MAX];
};

/* What is loaded at an address, as far as the loader tells without its lock. */
struct glimpse {
    bool possible, loaded;
    uintptr_t start;
    const void *unwind_index;
};

#ifdef DLFO_EH_SEGMENT_TYPE
/* Looked up, so that the library also loads where glibc is older than where it was built. */
static int (*find_object)(void *address, struct dl_find_object *found);

__attribute__((constructor)) static void look_up_find_object(void)
{
    find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    if (!find_object)
        dlerror();
}

static struct glimpse glimpse_at(uintptr_t address)
{
    struct dl_find_object found;
    if (!find_object || find_object((void *)address, &found) != 0)
        return (struct glimpse){.possible = find_object != NULL};
    return (struct glimpse){true, true, (uintptr_t)found.dlfo_map_start, found.dlfo_eh_frame};
}
#else
static struct glimpse glimpse_at(uintptr_t address)
{
    (void)address;
    return (struct glimpse){0};
}
#endif

static void read_build_id(struct wsg_loaded_binary *binary, const uint8_t *notes, size_t size, size_t alignment)
{
    const size_t mask = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        const size_t body = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        if (body + note->n_descsz > size)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0 &&
            note->n_descsz >= sizeof binary->stamp && note->n_descsz <= WSG_LONGEST_BUILD_ID) {
            for (size_t i = 0; i < note->n_descsz; i++)
                snprintf(binary->build_id + 2 * i, 3, "%02x", notes[body + i]);
            binary->stamp_at = notes + body;
            return;
        }
        at = (body + note->n_descsz + mask) & ~mask;
    }
}

static bool holds_code_at(const struct dl_phdr_info *info, uintptr_t address)
{
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X &&
            address - (info->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    return false;
}

static int describe(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct sighting *sighting = context;
    if (!holds_code_at(info, sighting->address))
        return 0;
    struct wsg_loaded_binary *binary = sighting->binary;
    *binary = (struct wsg_loaded_binary){.bias = info->dlpi_addr, .start = UINTPTR_MAX};
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
        const uintptr_t start = info->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;
        if (part->p_type == PT_GNU_EH_FRAME)
            binary->unwind_index = (const uint8_t *)start;
        if (part->p_type == PT_NOTE && !binary->stamp_at)
            read_build_id(binary, (const uint8_t *)start, part->p_memsz, part->p_align);
        if (part->p_type != PT_LOAD)
            continue;
        binary->start = WSG_MIN(binary->start, start);
        binary->end = WSG_MAX(binary->end, end);
        if (start <= sighting->address && sighting->address < end) {
            binary->code_start = start;
            binary->code_end = end;
        }
    }
    snprintf(sighting->name, sizeof sighting->name, "%s", info->dlpi_name ? info->dlpi_name : "");
    return 1;
}

static bool begins_with_any(const char *name, const char *const *starts)
{
    while (*starts && strncmp(name, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts != NULL;
}

static void classify(struct wsg_loaded_binary *binary, const char *name)
{
    static const char *const hidden[] = {"libwarpsight",   "libcupti.",  "libcupti-",   "libcuda.",
                                         "libcudart.",     "libcudart-", "libamdhip64", "librocprofiler",
                                         "libhsa-runtime", NULL};
    static const char *const python[] = {"python", "libpython", NULL};
    static const char *const lasting[] = {"libc.so",   "libstdc++", "libtorch", "libc10",
                                          "libcublas", "libcudnn",  "libnccl",  NULL};
    binary->hidden = begins_with_any(name, hidden);
    binary->python = begins_with_any(name, python);
    binary->lasting = binary->program || binary->hidden || binary->python || begins_with_any(name, lasting);
}

static struct wsg_loaded_binary *copy_sighted(const struct sighting *sighting)
{
    const char *name = sighting->name;
    char *resolved = name[0] == '/' ? NULL : realpath(name[0] ? name : "/proc/self/exe", NULL);
    const char *path = resolved ? resolved : name, *last_name = basename(path);
    const size_t length = strlen(path);
    struct wsg_loaded_binary *binary = malloc(sizeof *binary + length + 1);
    if (binary) {
        *binary = *sighting->binary;
        memcpy(binary->path, path, length + 1);
        if (binary->stamp_at)
            memcpy(&binary->stamp, binary->stamp_at, sizeof binary->stamp);
        binary->key = wsg_hash_bytes(path, length) ^ binary->stamp ^ binary->bias;
        binary->program = !name[0];
        classify(binary, last_name);
    }
    free(resolved);
    return binary;
}

static struct wsg_loaded_binary *ask_loader(uintptr_t address)
{
    struct wsg_loaded_binary seen;
    struct sighting *sighting = malloc(sizeof *sighting); /* the caller's stack may be a small one */
    if (!sighting)
        return NULL;
    sighting->address = address;
    sighting->binary = &seen;
    struct wsg_loaded_binary *binary = dl_iterate_phdr(describe, sighting) ? copy_sighted(sighting) : NULL;
    free(sighting);
    return binary;
}

static int is_same(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct wsg_loaded_binary *binary = context;
    return info->dlpi_addr == binary->bias && holds_code_at(info, binary->code_start) &&
           holds_code_at(info, binary->code_end - 1);
}

bool wsg_loaded_binary_check(struct wsg_loaded_binary *binary)
{
    if (binary->program)
        return true;
    const struct glimpse glimpse = glimpse_at(binary->code_start);
    const bool loaded = glimpse.possible ? glimpse.loaded && glimpse.start <= binary->start &&
                                               glimpse.unwind_index == binary->unwind_index
                                         : binary->code_end && dl_iterate_phdr(is_same, binary);
    if (loaded && (!binary->stamp_at || memcmp(binary->stamp_at, &binary->stamp, sizeof binary->stamp) == 0))
        return true;
    binary->code_start = binary->code_end = 0;
    binary->stamp_at = NULL;
    return false;
}

struct wsg_loaded_binary *wsg_loaded_binaries_find(struct wsg_loaded_binaries *binaries, uintptr_t address)
{
    for (size_t i = 0; i < binaries->count; i++) {
        struct wsg_loaded_binary *binary = binaries->items[i];
        if (binary->code_start <= address && address < binary->code_end && wsg_loaded_binary_check(binary))
            return binary;
    }
    const struct glimpse glimpse = glimpse_at(address);
    if (binaries->count == WSG_MOST_BINARIES || (glimpse.possible && !glimpse.loaded))
        return NULL;
    struct wsg_loaded_binary *binary = ask_loader(address);
    if (binary) {
        binary->number = (uint16_t)binaries->count;
        binaries->items[binaries->count++] = binary;
    }
    return binary;
}

void wsg_loaded_binaries_clear(struct wsg_loaded_binaries *binaries)
{
    while (binaries->count)
        free(binaries->items[--binaries->count]);
}
/* NOLINTEND(performance-no-int-to-ptr) */
