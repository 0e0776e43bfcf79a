#include "code/line_table.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/map.h"
#include "code/cursor.h"

/* Far beyond any real cubin. They bound what a damaged one can take. */
enum { MOST_ROWS = 16 << 20, MOST_FILES = 1 << 20, MOST_PATH_BYTES = 128 << 20, MOST_RELOCATIONS = 4 << 20 };

#define NAMES_UNKNOWN UINT32_MAX

/* DWARF 2 to 4, section 6.2. */
enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS, NVIDIA_INLINED_CALL = 0x90, NVIDIA_SET_FUNCTION_NAME };

struct wsg_line_sequence {
    uint32_t section, start, end;
    uint32_t first_row, row_count;
};

struct relocation {
    uint32_t section;
    bool adds; /* to what is stored, which it otherwise replaces */
    uint64_t value;
};

struct unit {
    uint8_t instruction_bytes, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;
    size_t first_file;
    uint64_t names; /* where its part of .debug_str begins, or NAMES_UNKNOWN */
};

struct registers {
    uint32_t section;
    uint64_t address, file, line, context, name;
    size_t first_row;
};

struct reader {
    struct wsg_line_table *table;
    const uint8_t *start;
    struct wsg_map relocations; /* by offset from `start` */
    const char **folders;       /* of the unit at hand */
    size_t folder_count, folder_capacity;
    size_t path_bytes;
};

/* ---- Relocations ---- */

static int read_relocations(struct reader *reader, const struct wsg_elf *elf, uint32_t target)
{
    size_t seen = 0;
    for (uint32_t i = 1; i < elf->section_count; i++) {
        struct wsg_section section = wsg_elf_section(elf, i);
        if (section.info != target || (section.type != SHT_REL && section.type != SHT_RELA))
            continue;
        size_t size = section.type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
        for (size_t at = 0; at + size <= section.size && seen++ < MOST_RELOCATIONS; at += size) {
            Elf64_Rela entry = {0};
            memcpy(&entry, section.bytes + at, size);
            struct wsg_symbol symbol = wsg_elf_symbol(elf, ELF64_R_SYM(entry.r_info));
            struct relocation *relocation = wsg_map_put(&reader->relocations, entry.r_offset);
            if (!relocation)
                return -ENOMEM;
            *relocation =
                (struct relocation){symbol.section, section.type == SHT_REL, symbol.value + (uint64_t)entry.r_addend};
        }
    }
    return 0;
}

/* *section is 0 without a relocation, as for a function that the linker dropped. */
static uint64_t relocated(const struct reader *reader, struct wsg_cursor *in, size_t size, uint32_t *section)
{
    const struct relocation *relocation = wsg_map_get(&reader->relocations, (uint64_t)(in->at - reader->start));
    uint64_t stored = wsg_read_fixed(in, size);
    *section = relocation ? relocation->section : 0;
    return !relocation ? stored : relocation->value + (relocation->adds ? stored : 0);
}

/* ---- A unit's header ---- */

static int read_files(struct reader *reader, struct wsg_cursor *in)
{
    struct wsg_line_table *table = reader->table;
    reader->folder_count = 0;
    for (const char *folder; *(folder = wsg_read_text(in));) {
        if (reader->folder_count == MOST_FILES)
            return -EBADMSG;
        if (WSG_RESERVE(reader->folders, reader->folder_capacity, reader->folder_count + 1) < 0)
            return -ENOMEM;
        reader->folders[reader->folder_count++] = folder;
    }
    for (const char *name; *(name = wsg_read_text(in));) {
        uint64_t index = wsg_read_number(in) - 1;
        const char *folder = name[0] != '/' && index < reader->folder_count ? reader->folders[index] : "";
        const char *slash = folder[0] && folder[strlen(folder) - 1] != '/' ? "/" : "";
        struct wsg_line_file file = {.time = wsg_read_number(in)};
        file.size = wsg_read_number(in);
        reader->path_bytes += strlen(folder) + strlen(name);
        if (table->file_count == MOST_FILES || reader->path_bytes > MOST_PATH_BYTES)
            return -EBADMSG;
        if (WSG_RESERVE(table->files, table->file_capacity, table->file_count + 1) < 0 ||
            asprintf(&file.path, "%s%s%s", folder, slash, name) < 0)
            return -ENOMEM;
        table->files[table->file_count++] = file;
    }
    return 0;
}

static int read_header(struct reader *reader, struct wsg_cursor *in, struct unit *unit)
{
    uint64_t version = wsg_read_fixed(in, 2);
    struct wsg_cursor header = wsg_read_part(in, wsg_read_fixed(in, 4));
    unit->instruction_bytes = (uint8_t)wsg_read_fixed(&header, 1);
    wsg_read_part(&header, version == 4 ? 2 : 1);
    unit->line_base = (int8_t)wsg_read_fixed(&header, 1);
    unit->line_range = (uint8_t)wsg_read_fixed(&header, 1);
    unit->opcode_base = (uint8_t)wsg_read_fixed(&header, 1);
    if (version < 2 || version > 4 || unit->line_range == 0 || unit->opcode_base == 0)
        return -EBADMSG;
    unit->operand_counts = wsg_read_part(&header, unit->opcode_base - 1U).at;
    unit->first_file = reader->table->file_count;
    int result = read_files(reader, &header);
    uint32_t section;
    unit->names = header.end - header.at == 4 ? relocated(reader, &header, 4, &section) : 0;
    /* nvlink joins the units' names, yet may leave every unit saying that its own come first. */
    if (unit->first_file > 0 && unit->names == 0)
        unit->names = NAMES_UNKNOWN;
    return result == 0 && header.bad ? -EBADMSG : result;
}

/* ---- A unit's program ---- */

static struct registers fresh_registers(const struct wsg_line_table *table)
{
    return (struct registers){.file = 1, .line = 1, .first_row = table->row_count};
}

static int add_row(struct wsg_line_table *table, const struct unit *unit, const struct registers *now)
{
    size_t before = table->row_count - now->first_row;
    if (!now->section)
        return 0;
    if (table->row_count == MOST_ROWS || now->address > UINT32_MAX ||
        (before > 0 && now->address < table->rows[table->row_count - 1].offset))
        return -EBADMSG;
    if (WSG_RESERVE(table->rows, table->row_capacity, table->row_count + 1) < 0)
        return -ENOMEM;
    /* The context counts from 1 within the sequence, not within the unit. */
    bool inlined = now->context - 1 < before;
    table->has_callers |= inlined;
    table->rows[table->row_count++] = (struct wsg_line_row){
        .offset = (uint32_t)now->address,
        .file = now->file - 1 < table->file_count - unit->first_file ? (uint32_t)(unit->first_file + now->file) : 0,
        .line = (uint32_t)now->line,
        .caller = inlined ? (uint32_t)(now->first_row + now->context) : 0,
        .inlined = (uint32_t)WSG_MIN(unit->names + (uint32_t)now->name, NAMES_UNKNOWN),
    };
    return 0;
}

static int end_sequence(struct wsg_line_table *table, struct registers *now)
{
    if (table->row_count > now->first_row) {
        if (WSG_RESERVE(table->sequences, table->sequence_capacity, table->sequence_count + 1) < 0)
            return -ENOMEM;
        table->sequences[table->sequence_count++] = (struct wsg_line_sequence){
            .section = now->section,
            .start = table->rows[now->first_row].offset,
            .end = (uint32_t)WSG_MIN(now->address, UINT32_MAX),
            .first_row = (uint32_t)now->first_row,
            .row_count = (uint32_t)(table->row_count - now->first_row),
        };
    }
    *now = fresh_registers(table);
    return 0;
}

static int run_extended(struct reader *reader, struct wsg_cursor *in, struct registers *now)
{
    struct wsg_cursor operands = wsg_read_part(in, wsg_read_number(in));
    switch (wsg_read_fixed(&operands, 1)) {
    case END_SEQUENCE:
        return end_sequence(reader->table, now);
    case SET_ADDRESS:
        now->address = relocated(reader, &operands, operands.end - operands.at == 4 ? 4 : 8, &now->section);
        break;
    case NVIDIA_INLINED_CALL:
        now->context = wsg_read_number(&operands);
        now->name = wsg_read_number(&operands);
        break;
    case NVIDIA_SET_FUNCTION_NAME:
        now->name = wsg_read_number(&operands);
        break;
    default:
        break;
    }
    return operands.bad ? -EBADMSG : 0;
}

static int run_opcode(struct reader *reader, struct wsg_cursor *in, const struct unit *unit, struct registers *now)
{
    int opcode = (int)wsg_read_fixed(in, 1);
    if (opcode >= unit->opcode_base) {
        int special = opcode - unit->opcode_base;
        now->address += (uint64_t)(special / unit->line_range) * unit->instruction_bytes;
        now->line += (uint64_t)(unit->line_base + (int64_t)(special % unit->line_range));
        return add_row(reader->table, unit, now);
    }
    switch (opcode) {
    case EXTENDED:
        return run_extended(reader, in, now);
    case COPY:
        return add_row(reader->table, unit, now);
    case ADVANCE_PC:
        now->address += wsg_read_number(in) * unit->instruction_bytes;
        return 0;
    case ADVANCE_LINE:
        now->line += wsg_read_leb128(in, true);
        return 0;
    case SET_FILE:
        now->file = wsg_read_number(in);
        return 0;
    case CONST_ADD_PC:
        now->address += (uint64_t)((UINT8_MAX - unit->opcode_base) / unit->line_range) * unit->instruction_bytes;
        return 0;
    case FIXED_ADVANCE_PC:
        now->address += wsg_read_fixed(in, 2);
        return 0;
    default:
        for (int i = 0; i < unit->operand_counts[opcode - 1] && !in->bad; i++)
            wsg_read_number(in);
        return 0;
    }
}

static int read_unit(struct reader *reader, struct wsg_cursor in)
{
    struct unit unit;
    int result = read_header(reader, &in, &unit);
    struct registers now = fresh_registers(reader->table);
    while (result == 0 && !in.bad && in.at < in.end)
        result = run_opcode(reader, &in, &unit, &now);
    return result == 0 && (in.bad || reader->table->row_count > now.first_row) ? -EBADMSG : result;
}

/* ---- The table ---- */

static uint64_t key_of(const struct wsg_line_sequence *sequence)
{
    return (uint64_t)sequence->section << 32 | sequence->start;
}

static int by_key(const void *a, const void *b)
{
    return (key_of(a) > key_of(b)) - (key_of(a) < key_of(b));
}

int wsg_line_table_read(struct wsg_line_table *table, const struct wsg_elf *elf, const char *section_name)
{
    *table = (struct wsg_line_table){0};
    uint32_t index = wsg_elf_find(elf, section_name);
    struct wsg_section section = wsg_elf_section(elf, index);
    if (!section.bytes)
        return 0;
    struct reader reader = {.table = table, .start = section.bytes, .relocations = WSG_MAP_OF(struct relocation)};
    struct wsg_cursor in = {.at = section.bytes, .end = section.bytes + section.size};
    int result = read_relocations(&reader, elf, index);
    while (result != -ENOMEM && in.at < in.end) {
        result = read_unit(&reader, wsg_read_part(&in, wsg_read_fixed(&in, 4)));
        table->damaged |= result < 0;
    }
    wsg_map_free(&reader.relocations);
    free(reader.folders);
    if (table->sequence_count > 0)
        qsort(table->sequences, table->sequence_count, sizeof *table->sequences, by_key);
    return result == -ENOMEM ? result : 0;
}

void wsg_line_table_free(struct wsg_line_table *table)
{
    for (size_t i = 0; i < table->file_count; i++)
        free(table->files[i].path);
    free(table->files);
    free(table->rows);
    free(table->sequences);
    *table = (struct wsg_line_table){0};
}

const struct wsg_line_row *wsg_line_table_find(const struct wsg_line_table *table, uint32_t section, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = table->sequence_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (key_of(&table->sequences[middle]) <= ((uint64_t)section << 32 | (uint32_t)offset))
            low = middle + 1;
        else
            high = middle;
    }
    const struct wsg_line_sequence *sequence = low ? &table->sequences[low - 1] : NULL;
    if (!sequence || sequence->section != section || offset >= sequence->end)
        return NULL;
    /* Of several rows at one offset the last is the instruction's; the others are there to be its callers. */
    const struct wsg_line_row *rows = table->rows + sequence->first_row;
    low = 1;
    for (size_t high = sequence->row_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (rows[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return &rows[low - 1];
}
