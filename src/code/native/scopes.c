/*
 * Finds the function, inlined functions and lines at each address. The inlined ones matter: an optimising compiler
 * folds CUDA's launch stubs into their caller, and the line table alone then names a line of cuda_runtime.h.
 * Only the first entry is read of a unit that holds none of the addresses.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "code/native/dwarf.h"

enum { INLINED_SUBROUTINE = 0x1D, SUBPROGRAM = 0x2E };
enum { MOST_SCOPES = 64, MOST_ORIGINS = 4 };

struct search {
    struct wsg_dwarf dwarf;
    uint64_t *starts; /* of all units */
    size_t start_count, start_capacity;
    struct wsg_dwarf_unit unit;
    struct wsg_dwarf_lines lines;
    struct wsg_dwarf_entry entry;
    bool wanted;
};

struct wsg_scope *wsg_dwarf_add_scope(struct wsg_dwarf *dwarf, struct wsg_lookup *lookup)
{
    if (lookup->scope_count == MOST_SCOPES)
        return NULL;
    if (WSG_RESERVE(lookup->scopes, lookup->scope_capacity, lookup->scope_count + 1) == 0)
        return &lookup->scopes[lookup->scope_count++];
    dwarf->out_of_memory = true;
    return NULL;
}

static uint64_t start_of_unit_at(const struct search *search, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = search->start_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(search->starts[middle] <= offset ? &low : &high) = middle;
    }
    return search->starts[low];
}

/* The mangled name if there is one. It may stand in an entry that this one refers to, and that in another unit. */
static const char *name_of(struct search *search)
{
    struct wsg_dwarf_unit other = {0}, *unit = &search->unit;
    struct wsg_dwarf_entry entry = search->entry;
    const char *mangled = NULL, *plain = NULL;
    for (int i = 0; i < MOST_ORIGINS; i++) {
        mangled = wsg_dwarf_text(unit, entry.fields[WSG_DWARF_LINKAGE_NAME]);
        plain = plain ? plain : wsg_dwarf_text(unit, entry.fields[WSG_DWARF_NAME]);
        const uint64_t origin = wsg_dwarf_reference(unit, entry.fields[WSG_DWARF_ORIGIN]);
        if (mangled || !origin)
            break;
        if (origin < unit->offset || origin >= unit->end) {
            wsg_dwarf_unit_close(&other);
            unit = &other;
            if (!wsg_dwarf_unit_open(unit, &search->dwarf, start_of_unit_at(search, origin)))
                break;
        }
        struct wsg_cursor in = wsg_dwarf_at(search->dwarf.info, origin);
        if (!wsg_dwarf_read_entry(unit, &in, &entry))
            break;
    }
    wsg_dwarf_unit_close(&other);
    return mangled ? mangled : plain;
}

/* Entries come before those within them, so each that holds an address is the innermost so far. */
static void enter(void *context, struct wsg_lookup *lookup)
{
    struct search *search = context;
    const bool inlined = search->entry.tag == INLINED_SUBROUTINE;
    /* Functions that the linker merged are described once each; the first stands. */
    if (inlined ? !lookup->scope_count || lookup->scopes[lookup->scope_count - 1].line : lookup->scope_count != 0)
        return;
    struct wsg_scope *scope = wsg_dwarf_add_scope(&search->dwarf, lookup);
    if (scope)
        scope->function = name_of(search);
    if (scope && inlined)
        wsg_dwarf_lines_assign(&search->lines, scope - 1, search->entry.fields[WSG_DWARF_CALL_FILE].number,
                               search->entry.fields[WSG_DWARF_CALL_LINE].number);
}

static void want(void *context, struct wsg_lookup *lookup)
{
    ((struct search *)context)->wanted |= lookup->scope_count == 0;
}

static void search_unit(struct search *search, struct wsg_lookups lookups)
{
    struct wsg_dwarf_unit *unit = &search->unit;
    search->wanted = false;
    wsg_dwarf_each_within(unit, &unit->root, lookups, want, search);
    if (!search->wanted)
        return;
    if (wsg_dwarf_lines_open(&search->lines, unit)) {
        for (struct wsg_cursor in = unit->entries; wsg_dwarf_read_entry(unit, &in, &search->entry);)
            if (search->entry.tag == SUBPROGRAM || search->entry.tag == INLINED_SUBROUTINE)
                wsg_dwarf_each_within(unit, &search->entry, lookups, enter, search);
        wsg_dwarf_lines_run(&search->lines, lookups);
    }
    wsg_dwarf_lines_close(&search->lines);
}

int wsg_binary_find_scopes(struct wsg_binary *binary, struct wsg_lookups lookups)
{
    struct search search = {.dwarf = {.info = wsg_binary_section(binary, ".debug_info"),
                                      .abbreviations = wsg_binary_section(binary, ".debug_abbrev"),
                                      .strings = wsg_binary_section(binary, ".debug_str"),
                                      .line_strings = wsg_binary_section(binary, ".debug_line_str"),
                                      .string_offsets = wsg_binary_section(binary, ".debug_str_offsets"),
                                      .addresses = wsg_binary_section(binary, ".debug_addr"),
                                      .ranges = wsg_binary_section(binary, ".debug_ranges"),
                                      .range_lists = wsg_binary_section(binary, ".debug_rnglists"),
                                      .lines = wsg_binary_section(binary, ".debug_line")}};
    struct wsg_dwarf *dwarf = &search.dwarf;
    for (struct wsg_cursor in = wsg_dwarf_at(dwarf->info, 0); in.at < in.end;) {
        dwarf->out_of_memory = WSG_RESERVE(search.starts, search.start_capacity, search.start_count + 1) < 0;
        if (dwarf->out_of_memory)
            break;
        search.starts[search.start_count++] = (uint64_t)(in.at - dwarf->info.bytes);
        unsigned offset_bytes;
        const struct wsg_cursor unit = wsg_dwarf_take_unit(&in, &offset_bytes);
        if (unit.at == unit.end)
            break;
    }
    for (size_t i = 0; i < search.start_count && !dwarf->out_of_memory; i++) {
        if (wsg_dwarf_unit_open(&search.unit, dwarf, search.starts[i]))
            search_unit(&search, lookups);
        wsg_dwarf_unit_close(&search.unit);
    }
    free(search.starts);
    return dwarf->out_of_memory ? -ENOMEM : 0;
}
