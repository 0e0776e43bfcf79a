#include "sql/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/sites.h"
#include "analysis/stalls.h"

#define READER(name)                                                                                                   \
    struct wsg_cell wsg_sql_read_##name(const struct wsg_sql_place *place, __attribute__((unused)) uint64_t value)
#define PLAIN_READER(name)                                                                                             \
    struct wsg_cell wsg_sql_read_##name(__attribute__((unused)) const struct wsg_sql_place *place, uint64_t value)

static const struct wsg_cell unknown;

uint64_t wsg_sql_field_reads(const struct wsg_sql_field *field)
{
    return WSG_COLUMN_BIT(field->column) | (field->column == WSG_FLAGS ? 0 : WSG_COLUMN_BIT(field->detail));
}

static uint64_t beside(const struct wsg_sql_place *place, uint64_t column)
{
    return place->batch->column[column][place->row];
}

static const struct wsg_stream *stream_of(const struct wsg_sql_place *place)
{
    return &place->study->recording->streams[place->stream];
}

static struct wsg_cell unless_empty(struct wsg_text text)
{
    return text.length ? wsg_cell_text(text) : unknown;
}

READER(source)
{
    return wsg_cell_integer(place->stream);
}

READER(process)
{
    return unless_empty(wsg_names_process(place->study->names, place->stream));
}

READER(pid)
{
    return wsg_sql_read_nonzero(place, stream_of(place)->pid);
}

READER(rank)
{
    return wsg_cell_integer_if(stream_of(place)->rank >= 0, (uint64_t)stream_of(place)->rank);
}

READER(host)
{
    return wsg_cell_word(stream_of(place)->host);
}

/* In a ring, a call may have begun before the recording's start. */
READER(moment)
{
    return value ? wsg_cell_signed((int64_t)(value - place->study->recording->origin_ns)) : unknown;
}

READER(time)
{
    return beside(place, WSG_FLAGS) & WSG_UNTIMED ? unknown : wsg_sql_read_moment(place, value);
}

READER(duration)
{
    return wsg_cell_integer_if(!(beside(place, WSG_FLAGS) & WSG_UNTIMED), value - beside(place, WSG_START));
}

PLAIN_READER(number)
{
    return wsg_cell_integer(value);
}

PLAIN_READER(nonzero)
{
    return wsg_cell_integer_if(value != 0, value);
}

PLAIN_READER(device)
{
    return wsg_cell_integer_if(value != 0, value - 1);
}

READER(flag)
{
    return wsg_cell_integer((value & place->field->detail) != 0);
}

READER(word)
{
    return wsg_cell_word(place->field->word(value));
}

/* For an enumeration whose 0 is "unknown". */
READER(known_word)
{
    const char *word = place->field->word(value);
    return word == place->field->word(0) ? unknown : wsg_cell_word(word);
}

READER(string)
{
    return unless_empty(wsg_strings_get(&place->study->recording->strings, value));
}

READER(symbol)
{
    return unless_empty(wsg_names_demangled(place->study->names, value));
}

READER(work_name)
{
    return unless_empty(wsg_names_work(place->study->names, beside(place, WSG_WORK_TYPE), value));
}

READER(short_name)
{
    if (beside(place, WSG_WORK_TYPE) != WSG_KERNEL)
        return wsg_sql_read_work_name(place, value);
    return unless_empty(wsg_names_short(place->study->names, value));
}

READER(region)
{
    return unless_empty(wsg_names_region(place->study->names, value));
}

READER(line)
{
    const struct wsg_site site = wsg_site_get(place->study->names, wsg_stack_site(place->study->names, value));
    return unless_empty(site.file.length ? site.place : site.brief);
}

READER(work_line)
{
    return wsg_sql_read_line(place,
                             beside(place, WSG_WORK_FORWARD_STACK) ? beside(place, WSG_WORK_FORWARD_STACK) : value);
}

READER(if_reserved)
{
    return wsg_cell_integer_if(beside(place, WSG_ALLOCATION_RESERVED_BYTES) != 0, value);
}

READER(leaf)
{
    return wsg_sql_read_string(place, place->study->recording->regions[value].name);
}

READER(depth)
{
    return wsg_sql_read_nonzero(place, place->study->recording->regions[value].depth);
}

READER(thread_name)
{
    return wsg_cell_word(wsg_recording_thread_name(place->study->recording, place->stream, value));
}

PLAIN_READER(real)
{
    return wsg_cell_real(wsg_sample_value(value));
}

PLAIN_READER(weight)
{
    return wsg_cell_real(wsg_weight_of(value));
}

/* A trace that gives no register count says nothing of a kernel's memory either. */
READER(of_kernel)
{
    return wsg_cell_integer_if(value || beside(place, WSG_WORK_REGISTERS), value);
}

READER(of_transfer)
{
    return wsg_cell_integer_if(value && beside(place, WSG_WORK_TYPE) != WSG_KERNEL, value);
}

READER(whole_payload)
{
    uint64_t type = beside(place, WSG_RANGE_PAYLOAD_TYPE);
    return type == WSG_PAYLOAD_SIGNED || type == WSG_PAYLOAD_UNSIGNED ? wsg_cell_signed((int64_t)value) : unknown;
}

READER(real_payload)
{
    return beside(place, WSG_RANGE_PAYLOAD_TYPE) == WSG_PAYLOAD_DOUBLE ? wsg_sql_read_real(place, value) : unknown;
}

READER(stall_reason)
{
    return unless_empty(wsg_stall_name(place->study->recording, value));
}

/* As in the name of the cubin's file. */
READER(checksum)
{
    char digits[17];
    int64_t id = wsg_strings_intern(place->pool, digits, (size_t)snprintf(digits, sizeof digits, "%016" PRIx64, value));
    place->study->names->out_of_memory |= id < 0;
    return value ? unless_empty(wsg_strings_get(place->pool, (uint64_t)id)) : unknown;
}
