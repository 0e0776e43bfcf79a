/*
 * Runs a unit's line program past the addresses that are looked up. Unlike a cubin's table (code/line_table.h) it keeps
 * no rows, since a library may have a hundred million. DWARF 5, section 6.2.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "code/native/dwarf.h"

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS };
enum { CONTENT_PATH = 1, CONTENT_FOLDER };
enum { MOST_PATHS = 1 << 20 };

static bool add_path(struct wsg_dwarf_lines *lines, bool file, struct wsg_dwarf_path path)
{
    struct wsg_dwarf_path **paths = file ? &lines->files : &lines->folders;
    size_t *count = file ? &lines->file_count : &lines->folder_count;
    if (*count == MOST_PATHS)
        return false;
    if (wsg_array_reserve((void *)paths, file ? &lines->file_capacity : &lines->folder_capacity, *count + 1,
                          sizeof path) < 0) {
        lines->unit->dwarf->out_of_memory = true;
        return false;
    }
    (*paths)[(*count)++] = path;
    return true;
}

/* Before version 5, the first of each list is implied. */
static bool read_plain_paths(struct wsg_dwarf_lines *lines, struct wsg_cursor *in, bool files)
{
    const char *own = files ? NULL : wsg_dwarf_text(lines->unit, lines->unit->root.fields[WSG_DWARF_FOLDER]);
    struct wsg_dwarf_path path = {own, 0};
    while (add_path(lines, files, path)) {
        path.name = wsg_read_text(in);
        if (!*path.name)
            return !in->bad;
        if (files) {
            path.folder = wsg_read_number(in);
            wsg_read_number(in);
            wsg_read_number(in);
        }
    }
    return false;
}

static bool read_described_paths(struct wsg_dwarf_lines *lines, const struct wsg_dwarf_unit *widths,
                                 struct wsg_cursor *in, bool files)
{
    const uint64_t fields = wsg_read_fixed(in, 1);
    const struct wsg_cursor description = *in;
    for (uint64_t i = 0; i < 2 * fields; i++)
        wsg_read_number(in);
    for (uint64_t left = wsg_read_number(in); left > 0; left--) {
        struct wsg_cursor layout = description;
        struct wsg_dwarf_path path = {0};
        for (uint64_t i = 0; i < fields; i++) {
            const uint64_t content = wsg_read_number(&layout);
            const struct wsg_dwarf_value value = wsg_dwarf_read_value(widths, in, wsg_read_number(&layout));
            path.name = content == CONTENT_PATH ? wsg_dwarf_text(lines->unit, value) : path.name;
            path.folder = content == CONTENT_FOLDER ? value.number : path.folder;
        }
        if (in->bad || !add_path(lines, files, path))
            return false;
    }
    return !in->bad;
}

bool wsg_dwarf_lines_open(struct wsg_dwarf_lines *lines, struct wsg_dwarf_unit *unit)
{
    *lines = (struct wsg_dwarf_lines){.unit = unit};
    struct wsg_dwarf_unit widths = {.address_bytes = unit->address_bytes};
    struct wsg_cursor rest = wsg_dwarf_at(unit->dwarf->lines, unit->root.fields[WSG_DWARF_LINES].number);
    struct wsg_cursor *in = &lines->program;
    *in = wsg_dwarf_take_unit(&rest, &widths.offset_bytes);
    widths.version = (unsigned)wsg_read_fixed(in, 2);
    wsg_read_part(in, widths.version == 5 ? 2 : 0);
    struct wsg_cursor header = wsg_read_part(in, wsg_read_fixed(in, widths.offset_bytes));
    lines->instruction_bytes = (unsigned)wsg_read_fixed(&header, 1);
    wsg_read_part(&header, widths.version >= 4 ? 2 : 1);
    lines->line_base = (int)(wsg_read_fixed(&header, 1) ^ 0x80) - 0x80;
    lines->line_range = (unsigned)wsg_read_fixed(&header, 1);
    lines->opcode_base = (unsigned)wsg_read_fixed(&header, 1);
    if (!unit->root.fields[WSG_DWARF_LINES].form || widths.version < 2 || widths.version > 5 || !lines->line_range ||
        !lines->opcode_base)
        return false;
    lines->operand_counts = wsg_read_part(&header, lines->opcode_base - 1).at;
    if (widths.version < 5)
        return read_plain_paths(lines, &header, false) && read_plain_paths(lines, &header, true);
    return read_described_paths(lines, &widths, &header, false) && read_described_paths(lines, &widths, &header, true);
}

void wsg_dwarf_lines_close(struct wsg_dwarf_lines *lines)
{
    free(lines->folders);
    free(lines->files);
}

static const char *folder_name(const struct wsg_dwarf_lines *lines, uint64_t index)
{
    const char *name = index < lines->folder_count ? lines->folders[index].name : NULL;
    return name && strcmp(name, ".") != 0 ? name : "";
}

void wsg_dwarf_lines_assign(const struct wsg_dwarf_lines *lines, struct wsg_scope *scope, uint64_t file, uint64_t line)
{
    if (scope->file || !line || file >= lines->file_count || !lines->files[file].name)
        return;
    const struct wsg_dwarf_path *path = &lines->files[file];
    const char *folder = *path->name == '/' ? "" : folder_name(lines, path->folder);
    const char *root = *path->name == '/' || *folder == '/' || !path->folder ? "" : folder_name(lines, 0);
    scope->line = line;
    if (asprintf(&scope->file, "%s%s%s%s%s", root, *root ? "/" : "", folder, *folder ? "/" : "", path->name) < 0) {
        scope->file = NULL;
        lines->unit->dwarf->out_of_memory = true;
    }
}

struct row {
    uint64_t address, file, line;
};

struct machine {
    const struct wsg_dwarf_lines *lines;
    struct wsg_lookups lookups;
    struct row now, last;
    struct wsg_lookup *next; /* at or after the last row; NULL before a sequence's first */
    bool dropped;            /* the linker left this sequence out */
};

static void add_row(struct machine *machine)
{
    const struct wsg_lookup *end = machine->lookups.items + machine->lookups.count;
    if (!machine->next) {
        machine->dropped = machine->now.address <= 1 || machine->now.address > INT64_MAX;
        machine->next = wsg_lookups_from(machine->lookups, machine->now.address);
    }
    for (; !machine->dropped && machine->next < end && machine->next->address < machine->now.address; machine->next++) {
        struct wsg_lookup *lookup = machine->next;
        if (lookup->scope_count || wsg_dwarf_add_scope(machine->lines->unit->dwarf, lookup))
            wsg_dwarf_lines_assign(machine->lines, &lookup->scopes[lookup->scope_count - 1], machine->last.file,
                                   machine->last.line);
    }
    machine->last = machine->now;
}

static void run_extended(struct machine *machine, struct wsg_cursor *in)
{
    struct wsg_cursor operands = wsg_read_part(in, wsg_read_number(in));
    const uint64_t opcode = wsg_read_fixed(&operands, 1);
    if (opcode == SET_ADDRESS)
        machine->now.address = wsg_read_fixed(&operands, 8);
    if (opcode != END_SEQUENCE)
        return;
    add_row(machine);
    machine->now = (struct row){0, 1, 1};
    machine->next = NULL;
}

void wsg_dwarf_lines_run(const struct wsg_dwarf_lines *lines, struct wsg_lookups lookups)
{
    struct machine machine = {lines, lookups, .now = {0, 1, 1}};
    struct row *now = &machine.now;
    for (struct wsg_cursor in = lines->program; !in.bad && in.at < in.end;) {
        const unsigned opcode = *in.at++;
        if (opcode >= lines->opcode_base) {
            now->address += (uint64_t)((opcode - lines->opcode_base) / lines->line_range) * lines->instruction_bytes;
            now->line += (uint64_t)(lines->line_base + (int64_t)((opcode - lines->opcode_base) % lines->line_range));
            add_row(&machine);
        } else if (opcode == EXTENDED) {
            run_extended(&machine, &in);
        } else if (opcode == COPY) {
            add_row(&machine);
        } else if (opcode == ADVANCE_PC) {
            now->address += wsg_read_number(&in) * lines->instruction_bytes;
        } else if (opcode == ADVANCE_LINE) {
            now->line += wsg_read_leb128(&in, true);
        } else if (opcode == SET_FILE) {
            now->file = wsg_read_number(&in);
        } else if (opcode == CONST_ADD_PC) {
            now->address += (uint64_t)((UINT8_MAX - lines->opcode_base) / lines->line_range) * lines->instruction_bytes;
        } else if (opcode == FIXED_ADVANCE_PC) {
            now->address += wsg_read_fixed(&in, 2);
        } else {
            for (int i = 0; i < lines->operand_counts[opcode - 1]; i++)
                wsg_read_number(&in);
        }
    }
}
