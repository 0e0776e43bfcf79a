/* The units, entries and line programs of a linked host binary's DWARF, versions 2 to 5. */
#ifndef WSG_CODE_NATIVE_DWARF_H
#define WSG_CODE_NATIVE_DWARF_H

#include "base/map.h"
#include "code/cursor.h"
#include "code/native/binary.h"

struct wsg_dwarf {
    struct wsg_section info, abbreviations, strings, line_strings, string_offsets, addresses, ranges, range_lists,
        lines;
    bool out_of_memory;
};

struct wsg_dwarf_value {
    uint64_t form; /* 0 if the entry lacks it */
    uint64_t number;
    const char *text; /* if it stands in place */
};

/* The attributes that matter here. */
enum wsg_dwarf_field {
    WSG_DWARF_NAME,
    WSG_DWARF_LINKAGE_NAME,
    WSG_DWARF_ORIGIN, /* or specification */
    WSG_DWARF_LOW,
    WSG_DWARF_HIGH,
    WSG_DWARF_RANGES,
    WSG_DWARF_CALL_FILE,
    WSG_DWARF_CALL_LINE,
    WSG_DWARF_LINES,
    WSG_DWARF_FOLDER,
    WSG_DWARF_STRING_BASE,
    WSG_DWARF_ADDRESS_BASE,
    WSG_DWARF_RANGE_BASE,
    WSG_DWARF_FIELDS
};

struct wsg_dwarf_entry {
    uint64_t tag; /* 0 for the end of a list of children */
    struct wsg_dwarf_value fields[WSG_DWARF_FIELDS];
};

struct wsg_dwarf_unit {
    struct wsg_dwarf *dwarf;
    uint64_t offset, end; /* in .debug_info */
    unsigned version, offset_bytes, address_bytes;
    struct wsg_dwarf_entry root;
    struct wsg_cursor entries;       /* those after the root */
    struct wsg_map abbreviations;    /* by code: where each begins, as far as they have been needed */
    struct wsg_cursor unabbreviated; /* the rest of them */
};

static inline struct wsg_cursor wsg_dwarf_at(struct wsg_section section, uint64_t offset)
{
    static const uint8_t nothing[1];
    return offset < section.size ? (struct wsg_cursor){section.bytes + offset, section.bytes + section.size, false}
                                 : (struct wsg_cursor){nothing, nothing, true};
}

/* What a length covers. It also says how wide offsets are there. */
struct wsg_cursor wsg_dwarf_take_unit(struct wsg_cursor *in, unsigned *offset_bytes);

/* Sets `end` past `offset` even if it fails. Close the unit either way. */
bool wsg_dwarf_unit_open(struct wsg_dwarf_unit *unit, struct wsg_dwarf *dwarf, uint64_t offset);
void wsg_dwarf_unit_close(struct wsg_dwarf_unit *unit);

/* False at the end, or at damage. */
bool wsg_dwarf_read_entry(struct wsg_dwarf_unit *unit, struct wsg_cursor *in, struct wsg_dwarf_entry *entry);
struct wsg_dwarf_value wsg_dwarf_read_value(const struct wsg_dwarf_unit *unit, struct wsg_cursor *in, uint64_t form);

/* NULL if it is none, or is in another file. */
const char *wsg_dwarf_text(const struct wsg_dwarf_unit *unit, struct wsg_dwarf_value value);

/* Where in .debug_info it points; 0 if it is none, or is in another file. */
uint64_t wsg_dwarf_reference(const struct wsg_dwarf_unit *unit, struct wsg_dwarf_value value);

/* Calls `visit` for each lookup within the entry's code. */
typedef void wsg_dwarf_visitor(void *context, struct wsg_lookup *lookup);
void wsg_dwarf_each_within(const struct wsg_dwarf_unit *unit, const struct wsg_dwarf_entry *entry,
                           struct wsg_lookups lookups, wsg_dwarf_visitor *visit, void *context);

/* A unit's line program. */
struct wsg_dwarf_lines {
    struct wsg_dwarf_path {
        const char *name;
        uint64_t folder;
    } * folders, *files; /* by the numbers that the unit uses */
    size_t folder_count, folder_capacity, file_count, file_capacity;
    struct wsg_dwarf_unit *unit;
    struct wsg_cursor program;
    const uint8_t *operand_counts;
    unsigned instruction_bytes, line_range, opcode_base;
    int line_base;
};

/* Close them even after a failure. */
bool wsg_dwarf_lines_open(struct wsg_dwarf_lines *lines, struct wsg_dwarf_unit *unit);
void wsg_dwarf_lines_close(struct wsg_dwarf_lines *lines);

/* Gives a scope that has no file yet this one, by its number, and the line. */
void wsg_dwarf_lines_assign(const struct wsg_dwarf_lines *lines, struct wsg_scope *scope, uint64_t file, uint64_t line);

/* Does so for the innermost scope of each lookup that the program covers. */
void wsg_dwarf_lines_run(const struct wsg_dwarf_lines *lines, struct wsg_lookups lookups);

/* A new innermost scope; NULL if there are too many, or no memory. */
struct wsg_scope *wsg_dwarf_add_scope(struct wsg_dwarf *dwarf, struct wsg_lookup *lookup);

#endif
