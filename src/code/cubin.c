#include "code/cubin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* Names may overlap in their table, so a damaged cubin could ask for far more hashing than it has bytes. */
enum { NAME_BYTES_PER_BYTE = 8 };
enum { DEEPEST_INLINING = 256, LONGEST_NAME = 64 << 10, MOST_PYTHON_FILES = 1024 };

static int read_functions(struct wsg_cubin *cubin, const struct wsg_elf *elf, const char **last_name)
{
    size_t name_bytes = 0;
    for (size_t i = 1; i < elf->symbol_count; i++) {
        struct wsg_symbol symbol = wsg_elf_symbol(elf, i);
        struct wsg_section section = wsg_elf_section(elf, symbol.section);
        if (!symbol.function || symbol.value >= section.size)
            continue;
        size_t length = strlen(symbol.name);
        if ((name_bytes += length) > NAME_BYTES_PER_BYTE * elf->size)
            return -EBADMSG;
        struct wsg_function *function = wsg_map_put(&cubin->functions, wsg_hash_bytes(symbol.name, length));
        if (!function)
            return -ENOMEM;
        *function = (struct wsg_function){
            .section = symbol.section,
            .start = (uint32_t)symbol.value,
            .file_offset = (size_t)(section.bytes - elf->bytes) + symbol.value,
            .size = section.size - symbol.value,
        };
        if (symbol.value == 0)
            *last_name = symbol.name;
    }
    return 0;
}

static int copy_inlined_names(struct wsg_cubin *cubin, const struct wsg_elf *elf)
{
    struct wsg_section names = wsg_elf_section(elf, wsg_elf_find(elf, ".debug_str"));
    if (!names.bytes || !cubin->lines.has_callers)
        return 0;
    uint8_t *copy = malloc(names.size);
    if (!copy)
        return -ENOMEM;
    cubin->inlined_names = (struct wsg_section){.bytes = memcpy(copy, names.bytes, names.size), .size = names.size};
    return 0;
}

static bool is_python(const struct wsg_line_table *lines)
{
    const char *suffix = lines->file_count - 1 < MOST_PYTHON_FILES ? strrchr(lines->files[0].path, '.') : NULL;
    return suffix && strcmp(suffix, ".py") == 0;
}

int wsg_cubin_parse(struct wsg_cubin *cubin, const void *bytes, size_t size)
{
    *cubin = (struct wsg_cubin){.functions = WSG_MAP_OF(struct wsg_function), .places = WSG_MAP_OF(struct wsg_place *)};
    struct wsg_elf elf;
    if (!wsg_elf_open(&elf, bytes, size))
        return -EBADMSG;
    cubin->architecture = wsg_elf_architecture(&elf);
    const char *kernel = ""; /* a global symbol comes after the local ones, and Triton makes only one */
    int result = read_functions(cubin, &elf, &kernel);
    if (result == 0)
        result = wsg_line_table_read(&cubin->lines, &elf, ".debug_line");
    if (result == 0)
        result = copy_inlined_names(cubin, &elf);
    if (result < 0 || cubin->lines.has_callers || !is_python(&cubin->lines))
        return result;
    cubin->triton_kernel = strdup(kernel);
    return cubin->triton_kernel ? wsg_line_table_read(&cubin->ptx_lines, &elf, ".nv_debug_line_sass") : -ENOMEM;
}

void wsg_cubin_free(struct wsg_cubin *cubin)
{
    struct wsg_place **place;
    for (size_t cursor = 0; (place = wsg_map_next(&cubin->places, &cursor, NULL)) != NULL;)
        free(*place);
    wsg_map_free(&cubin->places);
    wsg_map_free(&cubin->functions);
    wsg_strings_free(&cubin->texts);
    wsg_line_table_free(&cubin->lines);
    wsg_line_table_free(&cubin->ptx_lines);
    wsg_triton_calls_free(&cubin->calls);
    free((void *)cubin->inlined_names.bytes);
    free(cubin->triton_kernel);
    *cubin = (struct wsg_cubin){0};
}

const struct wsg_function *wsg_cubin_function(const struct wsg_cubin *cubin, const char *name)
{
    return wsg_map_get(&cubin->functions, wsg_hash_bytes(name, strlen(name)));
}

const struct wsg_line_file *wsg_cubin_file(const struct wsg_cubin *cubin, const char *path)
{
    for (size_t i = 0; i < cubin->lines.file_count; i++)
        if (strcmp(cubin->lines.files[i].path, path) == 0)
            return &cubin->lines.files[i];
    return NULL;
}

/* ---- Places ---- */

struct frame {
    struct wsg_text file;
    uint32_t line;
    const char *inlined;
};

static struct wsg_text text_of(const char *text)
{
    return (struct wsg_text){text, strnlen(text, LONGEST_NAME)};
}

/* NULL for the empty text, and when memory runs out. */
static const char *intern(struct wsg_cubin *cubin, struct wsg_text text)
{
    int64_t id = wsg_strings_intern(&cubin->texts, text.bytes, text.length);
    return id > 0 ? wsg_strings_get(&cubin->texts, (uint64_t)id).bytes : NULL;
}

static const struct wsg_place *place_of(struct wsg_cubin *cubin, struct frame frame, const struct wsg_place *caller)
{
    struct wsg_place wanted = {intern(cubin, frame.file), frame.line, intern(cubin, text_of(frame.inlined)), caller};
    const uint64_t key[] = {(uintptr_t)wanted.file, wanted.line, (uintptr_t)wanted.inlined, (uintptr_t)caller};
    struct wsg_place **place = wanted.file ? wsg_map_put(&cubin->places, wsg_hash_bytes(key, sizeof key)) : NULL;
    if (place && !*place && (*place = malloc(sizeof **place)) != NULL)
        **place = wanted;
    return place ? *place : NULL;
}

/* Only a whole name counts: every tail of a long one would be another text to keep, far beyond the cubin's size. */
static const char *inlined_name(const struct wsg_cubin *cubin, uint32_t offset)
{
    const char *name = wsg_elf_string(cubin->inlined_names, offset);
    return *name && offset > 0 && name[-1] ? "" : name;
}

/* The innermost comes first. */
static size_t frames_of_row(const struct wsg_cubin *cubin, const struct wsg_line_row *row, struct frame *frames)
{
    size_t count = 0;
    for (; row && row->file && count < DEEPEST_INLINING; row = row->caller ? &cubin->lines.rows[row->caller - 1] : NULL)
        frames[count++] = (struct frame){
            .file = text_of(cubin->lines.files[row->file - 1].path),
            .line = row->line,
            .inlined = row->caller ? inlined_name(cubin, row->inlined) : "",
        };
    return count;
}

static bool has_base_name(const char *path, struct wsg_text name)
{
    const char *base = basename(path);
    return strlen(base) == name.length && memcmp(base, name.bytes, name.length) == 0;
}

/* The bare name stays if no file of the cubin has it, or several do. The kernel's own file is the first. */
static struct wsg_text whole_path(const struct wsg_line_table *lines, struct wsg_text name, bool outermost)
{
    const char *found = NULL;
    for (size_t i = 0; i < lines->file_count && !(found && outermost); i++) {
        if (!has_base_name(lines->files[i].path, name))
            continue;
        if (found)
            return name;
        found = lines->files[i].path;
    }
    return found ? text_of(found) : name;
}

/* Adds the callers of frames[0], if the PTX that this offset came from is of that line. Else returns 0. */
static size_t frames_of_ptx(const struct wsg_cubin *cubin, uint32_t section, uint64_t offset, struct frame *frames)
{
    const struct wsg_line_row *ptx = wsg_line_table_find(&cubin->ptx_lines, section, offset);
    const char *chain = ptx ? wsg_triton_calls_at(&cubin->calls, ptx->line) : "";
    struct wsg_text name;
    uint32_t line;
    if (!wsg_triton_next_frame(&chain, &name, &line) || line != frames[0].line ||
        !has_base_name(frames[0].file.bytes, name))
        return 0;
    size_t count = 1;
    while (count < DEEPEST_INLINING && wsg_triton_next_frame(&chain, &name, &line))
        frames[count++] = (struct frame){whole_path(&cubin->lines, name, !*chain), line, ""};
    return count;
}

enum wsg_placing wsg_cubin_place(struct wsg_cubin *cubin, const char *function, uint64_t offset,
                                 const struct wsg_place **place)
{
    *place = NULL;
    const struct wsg_function *found = wsg_cubin_function(cubin, function);
    if (!found || offset >= found->size)
        return WSG_BAD_CUBIN;
    offset += found->start;
    const struct wsg_line_row *row = wsg_line_table_find(&cubin->lines, found->section, offset);
    if (!row || row->line == 0)
        return cubin->lines.damaged ? WSG_BAD_CUBIN : WSG_NO_LINES;
    struct frame frames[DEEPEST_INLINING];
    size_t count = frames_of_row(cubin, row, frames);
    if (count == 1 && cubin->calls.count > 0) {
        /* An instruction that ptxas added has no PTX of its own, and goes with the first of its row. */
        size_t depth = frames_of_ptx(cubin, found->section, offset, frames);
        depth = depth ? depth : frames_of_ptx(cubin, found->section, row->offset, frames);
        count = WSG_MAX(count, depth);
    }
    while (count > 0 && (*place = place_of(cubin, frames[count - 1], *place)) != NULL)
        count--;
    return *place ? WSG_PLACED : WSG_BAD_CUBIN;
}
