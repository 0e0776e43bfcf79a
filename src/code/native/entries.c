/* Decodes units and their entries. The numbers are those of DWARF 5, section 7. */
#include "code/native/dwarf.h"

/* clang-format off */
enum {
    ADDR = 1, BLOCK2 = 3, BLOCK4, DATA2, DATA4, DATA8, STRING, BLOCK, BLOCK1, DATA1, FLAG, SDATA, STRP, UDATA,
    REF_ADDR, REF1, REF2, REF4, REF8, REF_UDATA, INDIRECT, SEC_OFFSET, EXPRLOC, FLAG_PRESENT, STRX, ADDRX, REF_SUP4,
    STRP_SUP, DATA16, LINE_STRP, REF_SIG8, IMPLICIT_CONST, LOCLISTX, RNGLISTX, REF_SUP8, STRX1, STRX2, STRX3, STRX4,
    ADDRX1, ADDRX2, ADDRX3, ADDRX4,
    GNU_ADDR_INDEX = 0x1F01, GNU_STR_INDEX, GNU_REF_ALT = 0x1F20, GNU_STRP_ALT
};
enum { END_OF_LIST, BASE_ADDRESSX, STARTX_ENDX, STARTX_LENGTH, OFFSET_PAIR, BASE_ADDRESS, START_END, START_LENGTH };
enum { COMPILE_UNIT = 1, PARTIAL_UNIT = 3, SKELETON_UNIT };

static const uint8_t form_bytes[ADDRX4 + 1] = {
    [DATA1] = 1, [FLAG] = 1, [REF1] = 1, [STRX1] = 1, [ADDRX1] = 1, [DATA2] = 2, [REF2] = 2, [STRX2] = 2, [ADDRX2] = 2,
    [STRX3] = 3, [ADDRX3] = 3, [DATA4] = 4, [REF4] = 4, [REF_SUP4] = 4, [STRX4] = 4, [ADDRX4] = 4,
    [DATA8] = 8, [REF8] = 8, [REF_SIG8] = 8, [REF_SUP8] = 8, [DATA16] = 16,
};

static enum wsg_dwarf_field field_of(uint64_t attribute)
{
    switch (attribute) {
    case 0x03: return WSG_DWARF_NAME;
    case 0x10: return WSG_DWARF_LINES;
    case 0x11: return WSG_DWARF_LOW;
    case 0x12: return WSG_DWARF_HIGH;
    case 0x1B: return WSG_DWARF_FOLDER;
    case 0x31: case 0x47: return WSG_DWARF_ORIGIN;
    case 0x55: return WSG_DWARF_RANGES;
    case 0x58: return WSG_DWARF_CALL_FILE;
    case 0x59: return WSG_DWARF_CALL_LINE;
    case 0x6E: case 0x2007: return WSG_DWARF_LINKAGE_NAME;
    case 0x72: return WSG_DWARF_STRING_BASE;
    case 0x73: return WSG_DWARF_ADDRESS_BASE;
    case 0x74: return WSG_DWARF_RANGE_BASE;
    default: return WSG_DWARF_FIELDS;
    }
}

static uint64_t read_number(const struct wsg_dwarf_unit *unit, struct wsg_cursor *in, uint64_t form)
{
    switch (form) {
    case ADDR:
        return wsg_read_fixed(in, unit->address_bytes);
    case REF_ADDR:
        return wsg_read_fixed(in, unit->version == 2 ? unit->address_bytes : unit->offset_bytes);
    case STRP: case LINE_STRP: case SEC_OFFSET: case STRP_SUP: case GNU_REF_ALT: case GNU_STRP_ALT:
        return wsg_read_fixed(in, unit->offset_bytes);
    case UDATA: case REF_UDATA: case STRX: case ADDRX: case LOCLISTX: case RNGLISTX: case GNU_ADDR_INDEX:
    case GNU_STR_INDEX: case BLOCK: case EXPRLOC:
        return wsg_read_number(in);
    case SDATA:
        return wsg_read_leb128(in, true);
    case BLOCK1: case BLOCK2: case BLOCK4:
        return wsg_read_fixed(in, form == BLOCK1 ? 1 : form == BLOCK2 ? 2 : 4);
    case FLAG_PRESENT: case IMPLICIT_CONST:
        return 0;
    default:
        in->bad |= form > ADDRX4 || !form_bytes[form];
        return wsg_read_fixed(in, in->bad ? 0 : form_bytes[form]);
    }
}
/* clang-format on */

struct wsg_dwarf_value wsg_dwarf_read_value(const struct wsg_dwarf_unit *unit, struct wsg_cursor *in, uint64_t form)
{
    struct wsg_dwarf_value value = {.form = form == INDIRECT ? wsg_read_number(in) : form};
    if (value.form == STRING) {
        const struct wsg_cursor text = wsg_read_part(in, strnlen((const char *)in->at, (size_t)(in->end - in->at)) + 1);
        value.text = text.bad ? NULL : (const char *)text.at;
        return value;
    }
    value.number = read_number(unit, in, value.form);
    form = value.form;
    if (form == BLOCK || form == BLOCK1 || form == BLOCK2 || form == BLOCK4 || form == EXPRLOC)
        wsg_read_part(in, value.number);
    return value;
}

/* False at the end of an abbreviation. */
static bool read_specification(struct wsg_cursor *in, uint64_t *attribute, uint64_t *form, uint64_t *constant)
{
    *attribute = wsg_read_number(in);
    *form = wsg_read_number(in);
    *constant = *form == IMPLICIT_CONST ? wsg_read_leb128(in, true) : 0;
    return *attribute != 0;
}

static const uint8_t *find_abbreviation(struct wsg_dwarf_unit *unit, uint64_t code)
{
    struct wsg_cursor *in = &unit->unabbreviated;
    const uint8_t **known;
    while (!(known = (const uint8_t **)wsg_map_get(&unit->abbreviations, code))) {
        uint64_t next = wsg_read_number(in), attribute, form, constant;
        known = next ? (const uint8_t **)wsg_map_put(&unit->abbreviations, next) : NULL;
        unit->dwarf->out_of_memory |= next && !known;
        if (!known) {
            in->bad = true;
            return NULL;
        }
        *known = in->at;
        wsg_read_number(in);
        wsg_read_part(in, 1);
        while (read_specification(in, &attribute, &form, &constant)) {
        }
    }
    return *known;
}

bool wsg_dwarf_read_entry(struct wsg_dwarf_unit *unit, struct wsg_cursor *in, struct wsg_dwarf_entry *entry)
{
    *entry = (struct wsg_dwarf_entry){0};
    const uint64_t code = wsg_read_number(in);
    if (!code)
        return !in->bad;
    struct wsg_cursor layout = {find_abbreviation(unit, code), unit->unabbreviated.end, false};
    if (!layout.at)
        return false;
    entry->tag = wsg_read_number(&layout);
    wsg_read_part(&layout, 1);
    for (uint64_t attribute, form, constant; !in->bad && read_specification(&layout, &attribute, &form, &constant);) {
        struct wsg_dwarf_value value = wsg_dwarf_read_value(unit, in, form);
        value.number += constant;
        if (field_of(attribute) != WSG_DWARF_FIELDS)
            entry->fields[field_of(attribute)] = value;
    }
    return !in->bad && !layout.bad;
}

struct wsg_cursor wsg_dwarf_take_unit(struct wsg_cursor *in, unsigned *offset_bytes)
{
    const uint64_t length = wsg_read_fixed(in, 4);
    *offset_bytes = length == UINT32_MAX ? 8 : 4;
    return wsg_read_part(in, length == UINT32_MAX ? wsg_read_fixed(in, 8) : length);
}

bool wsg_dwarf_unit_open(struct wsg_dwarf_unit *unit, struct wsg_dwarf *dwarf, uint64_t offset)
{
    *unit = (struct wsg_dwarf_unit){.dwarf = dwarf, .offset = offset, .abbreviations = WSG_MAP_OF(const uint8_t *)};
    struct wsg_cursor rest = wsg_dwarf_at(dwarf->info, offset), *in = &unit->entries;
    *in = wsg_dwarf_take_unit(&rest, &unit->offset_bytes);
    unit->end = rest.bad ? UINT64_MAX : (uint64_t)(rest.at - dwarf->info.bytes);
    unit->version = (unsigned)wsg_read_fixed(in, 2);
    const uint64_t type = unit->version == 5 ? wsg_read_fixed(in, 1) : COMPILE_UNIT;
    if (unit->version == 5)
        unit->address_bytes = (unsigned)wsg_read_fixed(in, 1);
    unit->unabbreviated = wsg_dwarf_at(dwarf->abbreviations, wsg_read_fixed(in, unit->offset_bytes));
    if (unit->version != 5)
        unit->address_bytes = (unsigned)wsg_read_fixed(in, 1);
    wsg_read_part(in, type == SKELETON_UNIT ? 8 : 0);
    return unit->version >= 2 && unit->version <= 5 && unit->address_bytes == 8 &&
           (type == COMPILE_UNIT || type == PARTIAL_UNIT || type == SKELETON_UNIT) &&
           wsg_dwarf_read_entry(unit, in, &unit->root);
}

void wsg_dwarf_unit_close(struct wsg_dwarf_unit *unit)
{
    wsg_map_free(&unit->abbreviations);
}

/* An item of one of the unit's arrays. UINT64_MAX if there is none. */
static uint64_t indexed(const struct wsg_dwarf_unit *unit, struct wsg_section section, enum wsg_dwarf_field base,
                        uint64_t index, unsigned bytes)
{
    struct wsg_cursor in = wsg_dwarf_at(section, unit->root.fields[base].number + index * bytes);
    const uint64_t item = wsg_read_fixed(&in, bytes);
    return in.bad ? UINT64_MAX : item;
}

const char *wsg_dwarf_text(const struct wsg_dwarf_unit *unit, struct wsg_dwarf_value value)
{
    const struct wsg_dwarf *dwarf = unit->dwarf;
    const char *text = value.text;
    if (value.form == STRP || value.form == LINE_STRP)
        text = wsg_elf_string(value.form == STRP ? dwarf->strings : dwarf->line_strings, value.number);
    if (value.form == STRX || (value.form >= STRX1 && value.form <= STRX4))
        text = wsg_elf_string(dwarf->strings, indexed(unit, dwarf->string_offsets, WSG_DWARF_STRING_BASE, value.number,
                                                      unit->offset_bytes));
    return text && *text ? text : NULL;
}

uint64_t wsg_dwarf_reference(const struct wsg_dwarf_unit *unit, struct wsg_dwarf_value value)
{
    if (value.form >= REF1 && value.form <= REF_UDATA)
        return unit->offset + value.number;
    return value.form == REF_ADDR ? value.number : 0;
}

/* ---- An entry's code ---- */

struct visiting {
    struct wsg_lookups lookups;
    wsg_dwarf_visitor *visit;
    void *context;
};

/* The linker leaves code that it dropped at address 0, or at 1 in a list, where it would cover real code. */
static void visit_range(const struct visiting *visiting, uint64_t start, uint64_t end)
{
    const struct wsg_lookup *last = visiting->lookups.items + visiting->lookups.count;
    for (struct wsg_lookup *at = wsg_lookups_from(visiting->lookups, start);
         start > 1 && at < last && at->address < end; at++)
        visiting->visit(visiting->context, at);
}

static uint64_t address_at(const struct wsg_dwarf_unit *unit, uint64_t index)
{
    return indexed(unit, unit->dwarf->addresses, WSG_DWARF_ADDRESS_BASE, index, unit->address_bytes);
}

static bool is_address(struct wsg_dwarf_value value)
{
    return value.form == ADDR || value.form == ADDRX || (value.form >= ADDRX1 && value.form <= ADDRX4);
}

static uint64_t address_of(const struct wsg_dwarf_unit *unit, struct wsg_dwarf_value value)
{
    return value.form == ADDR ? value.number : is_address(value) ? address_at(unit, value.number) : 0;
}

static void visit_pairs(const struct visiting *visiting, struct wsg_cursor in, uint64_t base)
{
    for (;;) {
        const uint64_t start = wsg_read_fixed(&in, 8), end = wsg_read_fixed(&in, 8);
        if (!start && !end)
            return;
        if (start == UINT64_MAX)
            base = end;
        else
            visit_range(visiting, base + start, base + end);
    }
}

static void visit_list(const struct visiting *visiting, const struct wsg_dwarf_unit *unit, struct wsg_cursor in,
                       uint64_t base)
{
    for (uint64_t kind; (kind = wsg_read_fixed(&in, 1)) != END_OF_LIST && kind <= START_LENGTH;) {
        const uint64_t first = kind >= BASE_ADDRESS  ? wsg_read_fixed(&in, 8)
                               : kind == OFFSET_PAIR ? wsg_read_number(&in)
                                                     : address_at(unit, wsg_read_number(&in));
        if (kind == BASE_ADDRESS || kind == BASE_ADDRESSX) {
            base = first;
            continue;
        }
        const uint64_t second = kind == START_END ? wsg_read_fixed(&in, 8) : wsg_read_number(&in);
        if (kind == OFFSET_PAIR && base)
            visit_range(visiting, base + first, base + second);
        else if (kind != OFFSET_PAIR)
            visit_range(visiting, first,
                        kind == START_END     ? second
                        : kind == STARTX_ENDX ? address_at(unit, second)
                                              : first + second);
    }
}

void wsg_dwarf_each_within(const struct wsg_dwarf_unit *unit, const struct wsg_dwarf_entry *entry,
                           struct wsg_lookups lookups, wsg_dwarf_visitor *visit, void *context)
{
    const struct visiting visiting = {lookups, visit, context};
    const struct wsg_dwarf *dwarf = unit->dwarf;
    const struct wsg_dwarf_value ranges = entry->fields[WSG_DWARF_RANGES], high = entry->fields[WSG_DWARF_HIGH];
    const uint64_t base = address_of(unit, unit->root.fields[WSG_DWARF_LOW]);
    if (!ranges.form) {
        const uint64_t low = address_of(unit, entry->fields[WSG_DWARF_LOW]);
        visit_range(&visiting, low, is_address(high) ? address_of(unit, high) : low + high.number);
    } else if (unit->version < 5) {
        visit_pairs(&visiting, wsg_dwarf_at(dwarf->ranges, ranges.number), base);
    } else {
        const uint64_t offset = ranges.form != RNGLISTX ? ranges.number
                                                        : unit->root.fields[WSG_DWARF_RANGE_BASE].number +
                                                              indexed(unit, dwarf->range_lists, WSG_DWARF_RANGE_BASE,
                                                                      ranges.number, unit->offset_bytes);
        visit_list(&visiting, unit, wsg_dwarf_at(dwarf->range_lists, offset), base);
    }
}
