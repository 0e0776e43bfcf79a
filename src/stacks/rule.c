/* The formats are those of the Linux Standard Base (.eh_frame, .eh_frame_hdr) and of DWARF's section 6.4. */
#include "stacks/rule.h"

#include <string.h>

enum { RBP = 6, RSP = 7, RETURN_ADDRESS = 16, MOST_REMEMBERED = 8 };

/* How a pointer is stored */
enum { FORM_MASK = 0x0F, BASE_MASK = 0x70, FROM_HERE = 0x10, SORTED_PAIRS = 0x3B, PLAIN_WORD = 0x03 };

enum operation {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEFINE_CFA,
    DEFINE_CFA_REGISTER,
    DEFINE_CFA_OFFSET,
    DEFINE_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SIGNED,
    DEFINE_CFA_SIGNED,
    DEFINE_CFA_OFFSET_SIGNED,
    ARGUMENTS_SIZE = 0x2E,
    /* These hold an operand in their low bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xC0,
};

enum { RBP_PLUS = 0x70 + RBP, DEREFERENCE = 0x06 }; /* in expressions */

struct bytes {
    const uint8_t *at, *end;
    bool failed;
};

static uint64_t read_fixed(struct bytes *bytes, size_t size)
{
    uint64_t value = 0;
    bytes->failed |= (size_t)(bytes->end - bytes->at) < size;
    if (!bytes->failed) {
        memcpy(&value, bytes->at, size);
        bytes->at += size;
    }
    return value;
}

static int64_t read_leb(struct bytes *bytes, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 35; shift += 7) {
        byte = read_fixed(bytes, 1);
        value |= (byte & 0x7F) << shift;
    }
    bytes->failed |= (byte & 0x80) != 0;
    return (int64_t)(is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value);
}

static struct bytes read_part(struct bytes *bytes, uint64_t size)
{
    bytes->failed |= (size_t)(bytes->end - bytes->at) < size;
    struct bytes part = {bytes->at, bytes->failed ? bytes->at : bytes->at + size, bytes->failed};
    bytes->at = part.end;
    return part;
}

static uintptr_t read_pointer(struct bytes *bytes, unsigned encoding)
{
    const uintptr_t base = (encoding & BASE_MASK) == FROM_HERE ? (uintptr_t)bytes->at : 0;
    switch (encoding & FORM_MASK) {
    case 0x00:
    case 0x04:
    case 0x0C:
        return base + read_fixed(bytes, 8);
    case 0x03:
        return base + read_fixed(bytes, 4);
    case 0x0B:
        return base + (uintptr_t)(int64_t)(int32_t)read_fixed(bytes, 4);
    default:
        bytes->failed = true;
        return 0;
    }
}

static struct bytes bytes_from(const struct wsg_loaded_binary *binary, uintptr_t start)
{
    const bool inside = start && binary->start <= start && start < binary->end;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (struct bytes){(const uint8_t *)(inside ? start : binary->end), (const uint8_t *)binary->end, !inside};
}

/* A record's bytes, after its length. */
static struct bytes record_at(const struct wsg_loaded_binary *binary, uintptr_t start)
{
    struct bytes bytes = bytes_from(binary, start);
    return read_part(&bytes, read_fixed(&bytes, 4));
}

/* That of the last function that begins at or before the address. */
static struct bytes find_description(const struct wsg_loaded_binary *binary, uintptr_t address)
{
    const uintptr_t index = (uintptr_t)binary->unwind_index;
    struct bytes header = bytes_from(binary, index);
    const uint64_t version = read_fixed(&header, 1), start_encoding = read_fixed(&header, 1);
    const uint64_t count_encoding = read_fixed(&header, 1), table_encoding = read_fixed(&header, 1);
    read_pointer(&header, (unsigned)start_encoding);
    const size_t count = read_fixed(&header, 4);
    int32_t pair[2];
    const struct bytes table = read_part(&header, count * sizeof pair);
    uintptr_t found = 0;
    if (table.failed || version != 1 || count_encoding != PLAIN_WORD || table_encoding != SORTED_PAIRS)
        return record_at(binary, found);
    for (size_t low = 0, high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        memcpy(pair, table.at + middle * sizeof pair, sizeof pair);
        if (index + (uintptr_t)(intptr_t)pair[0] <= address) {
            found = index + (uintptr_t)(intptr_t)pair[1];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return record_at(binary, found);
}

/* What many functions' descriptions share. */
struct common {
    int64_t code_factor, data_factor;
    unsigned encoding;
    bool augmented, signal;
    struct bytes program;
};

static struct common read_common(struct bytes bytes)
{
    const uint64_t id = read_fixed(&bytes, 4), version = read_fixed(&bytes, 1);
    const uint8_t *letters = bytes.at;
    while (read_fixed(&bytes, 1))
        continue;
    struct common common = {.code_factor = read_leb(&bytes, false)};
    common.data_factor = read_leb(&bytes, true);
    bytes.failed |= id != 0 || version > 3 || read_fixed(&bytes, 1) != RETURN_ADDRESS;
    bytes.failed |= common.code_factor != 1 || common.data_factor < -8 || common.data_factor > 8;
    common.augmented = !bytes.failed && *letters == 'z';
    struct bytes data = read_part(&bytes, common.augmented ? (uint64_t)read_leb(&bytes, false) : 0);
    for (letters += common.augmented; !data.failed && *letters; letters++) {
        if (*letters == 'R')
            common.encoding = (unsigned)read_fixed(&data, 1);
        else if (*letters == 'P')
            read_pointer(&data, (unsigned)read_fixed(&data, 1));
        else if (*letters == 'L')
            read_fixed(&data, 1);
        else if (*letters == 'S')
            common.signal = true;
        else
            data.failed = true;
    }
    bytes.failed |= data.failed;
    common.program = bytes;
    return common;
}

struct saved {
    enum { UNCHANGED, AT_OFFSET, AT_RBP, NOWHERE, ELSEWHERE } where;
    int64_t offset;
};

struct state {
    enum wsg_unwind_way way;
    int64_t offset;
    struct saved bp, return_address;
};

struct machine {
    const struct common *common;
    uintptr_t place;
    struct state now, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

static void save(struct machine *machine, int64_t number, struct saved saved)
{
    if (number == RBP)
        machine->now.bp = saved;
    else if (number == RETURN_ADDRESS)
        machine->now.return_address = saved;
}

static void save_at(struct machine *machine, int64_t number, struct bytes *program, bool is_signed)
{
    save(machine, number, (struct saved){AT_OFFSET, read_leb(program, is_signed) * machine->common->data_factor});
}

static void restore(struct machine *machine, int64_t number)
{
    save(machine, number, number == RBP ? machine->initial.bp : machine->initial.return_address);
}

static enum wsg_unwind_way way_by(int64_t number)
{
    return number == RSP ? WSG_UNWIND_BY_SP : number == RBP ? WSG_UNWIND_BY_BP : WSG_UNWIND_UNKNOWN;
}

/* Compilers write only these two for ordinary functions: "rbp + offset", and the word at that address. */
static bool read_expression(struct bytes *program, bool dereferenced, int64_t *offset)
{
    struct bytes expression = read_part(program, (uint64_t)read_leb(program, false));
    bool known = read_fixed(&expression, 1) == RBP_PLUS;
    *offset = read_leb(&expression, true);
    known &= !dereferenced || read_fixed(&expression, 1) == DEREFERENCE;
    return known && !expression.failed && expression.at == expression.end;
}

static bool define_frame_end(struct machine *machine, unsigned operation, struct bytes *program)
{
    struct state *now = &machine->now;
    if (operation == DEFINE_CFA || operation == DEFINE_CFA_SIGNED || operation == DEFINE_CFA_REGISTER)
        now->way = way_by(read_leb(program, false));
    if (operation == DEFINE_CFA || operation == DEFINE_CFA_OFFSET)
        now->offset = read_leb(program, false);
    else if (operation == DEFINE_CFA_SIGNED || operation == DEFINE_CFA_OFFSET_SIGNED)
        now->offset = read_leb(program, true) * machine->common->data_factor;
    else if (operation == DEFINE_CFA_EXPRESSION)
        now->way = read_expression(program, true, &now->offset) ? WSG_UNWIND_BY_SAVED_SP : WSG_UNWIND_UNKNOWN;
    else
        return operation == DEFINE_CFA_REGISTER;
    return true;
}

static void step(struct machine *machine, struct bytes *program)
{
    const unsigned byte = (unsigned)read_fixed(program, 1), operation = byte & RESTORE ? byte & RESTORE : byte;
    int64_t number = byte & ~RESTORE, offset;
    switch (operation) {
    case NOP:
        break;
    case ADVANCE:
        machine->place += (uintptr_t)number;
        break;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->place += read_fixed(program, (size_t)1 << (operation - ADVANCE_1));
        break;
    case OFFSET:
        save_at(machine, number, program, false);
        break;
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SIGNED:
        save_at(machine, read_leb(program, false), program, operation == OFFSET_EXTENDED_SIGNED);
        break;
    case RESTORE:
    case RESTORE_EXTENDED:
        restore(machine, operation == RESTORE ? number : read_leb(program, false));
        break;
    case UNDEFINED:
    case SAME_VALUE:
        save(machine, read_leb(program, false), (struct saved){operation == UNDEFINED ? NOWHERE : UNCHANGED, 0});
        break;
    case REGISTER:
        save(machine, read_leb(program, false), (struct saved){ELSEWHERE, 0});
        read_leb(program, false);
        break;
    case EXPRESSION:
        number = read_leb(program, false);
        save(machine, number,
             (struct saved){read_expression(program, false, &offset) && !offset ? AT_RBP : ELSEWHERE, 0});
        break;
    case REMEMBER_STATE:
        program->failed |= machine->remembered_count == MOST_REMEMBERED;
        if (!program->failed)
            machine->remembered[machine->remembered_count++] = machine->now;
        break;
    case RESTORE_STATE:
        program->failed |= !machine->remembered_count;
        if (!program->failed)
            machine->now = machine->remembered[--machine->remembered_count];
        break;
    case ARGUMENTS_SIZE:
        read_leb(program, false);
        break;
    default:
        program->failed |= !define_frame_end(machine, operation, program);
    }
}

static bool run(struct machine *machine, struct bytes program, uintptr_t address)
{
    while (!program.failed && program.at < program.end && machine->place <= address)
        step(machine, &program);
    return !program.failed;
}

static struct wsg_unwind_rule rule_of(const struct state *state)
{
    const struct saved bp = state->bp;
    if (state->return_address.where == NOWHERE)
        return (struct wsg_unwind_rule){.way = WSG_UNWIND_OUTERMOST};
    bool known = state->return_address.where == AT_OFFSET && state->return_address.offset == -8 &&
                 state->offset == (int32_t)state->offset && bp.offset % 8 == 0 && bp.offset <= 0 &&
                 bp.offset / 8 >= INT8_MIN && bp.where != ELSEWHERE &&
                 (bp.where == AT_RBP) == (state->way == WSG_UNWIND_BY_SAVED_SP);
    if (!known)
        return (struct wsg_unwind_rule){.way = WSG_UNWIND_UNKNOWN};
    return (struct wsg_unwind_rule){(int32_t)state->offset, (int8_t)(bp.offset / 8), (uint8_t)state->way};
}

struct wsg_unwind_rule wsg_unwind_rule_at(const struct wsg_loaded_binary *binary, uintptr_t address)
{
    const struct wsg_unwind_rule unknown = {.way = WSG_UNWIND_UNKNOWN};
    struct bytes description = find_description(binary, address);
    const uintptr_t here = (uintptr_t)description.at;
    const struct common common = read_common(record_at(binary, here - read_fixed(&description, 4)));
    const uintptr_t start = read_pointer(&description, common.encoding);
    const uintptr_t size = read_pointer(&description, common.encoding & FORM_MASK);
    if (common.augmented)
        read_part(&description, (uint64_t)read_leb(&description, false));
    if (common.program.failed || description.failed || address - start >= size)
        return unknown;
    if (common.signal)
        return (struct wsg_unwind_rule){.way = WSG_UNWIND_SIGNAL};
    struct machine machine = {.common = &common, .place = start, .now = {.way = WSG_UNWIND_UNKNOWN}};
    if (!run(&machine, common.program, address))
        return unknown;
    machine.initial = machine.now;
    return run(&machine, description, address) ? rule_of(&machine.now) : unknown;
}
