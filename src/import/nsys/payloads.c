/* NVTX's structured payloads, which an export holds as JSON, or as bytes whose layouts are in a table. */
#include <inttypes.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "import/nsys/nsys.h"

enum { MOST_SCHEMAS = 1024, MOST_FIELDS = 32 };

enum form { UNKNOWN, SIGNED, UNSIGNED, REAL, TEXT };

struct field {
    char name[48];
    enum form form;
    uint64_t offset, bytes; /* an offset of 0 follows the field before */
};

struct schema {
    struct field fields[MOST_FIELDS];
};

/* Each payload of an event begins with this, in the target's order of bytes. */
struct header {
    uint64_t domain, schema, bytes, next;
};

static uint64_t schema_key(uint64_t domain, uint64_t schema)
{
    const uint64_t words[] = {domain, schema};
    return wsg_hash_bytes(words, sizeof words);
}

static struct field field_of_type(uint64_t type, uint64_t flags, uint64_t length)
{
#define TYPE(name, its_form, its_bytes) [NVTX_PAYLOAD_ENTRY_TYPE_##name] = {.form = (its_form), .bytes = (its_bytes) }
    static const struct {
        uint8_t form, bytes;
    } types[] = {
        TYPE(CHAR, SIGNED, 1),     TYPE(UCHAR, UNSIGNED, 1),     TYPE(SHORT, SIGNED, 2),  TYPE(USHORT, UNSIGNED, 2),
        TYPE(INT, SIGNED, 4),      TYPE(UINT, UNSIGNED, 4),      TYPE(LONG, SIGNED, 8),   TYPE(ULONG, UNSIGNED, 8),
        TYPE(LONGLONG, SIGNED, 8), TYPE(ULONGLONG, UNSIGNED, 8), TYPE(INT8, SIGNED, 1),   TYPE(UINT8, UNSIGNED, 1),
        TYPE(INT16, SIGNED, 2),    TYPE(UINT16, UNSIGNED, 2),    TYPE(INT32, SIGNED, 4),  TYPE(UINT32, UNSIGNED, 4),
        TYPE(INT64, SIGNED, 8),    TYPE(UINT64, UNSIGNED, 8),    TYPE(FLOAT, REAL, 4),    TYPE(DOUBLE, REAL, 8),
        TYPE(FLOAT32, REAL, 4),    TYPE(FLOAT64, REAL, 8),       TYPE(SIZE, UNSIGNED, 8),
    };
    const uint64_t elsewhere = NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE |
                               NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE;
    const bool string = type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING || type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8;
    if (string && length && !(flags & elsewhere) &&
        NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_TYPE(flags) <= NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE)
        return (struct field){.form = TEXT, .bytes = length};
    if (type >= WSG_COUNT_OF(types) || flags & (elsewhere | NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY))
        return (struct field){0};
    return (struct field){.form = types[type].form, .bytes = types[type].bytes};
}

static void read_entry(void *context, sqlite3_stmt *row)
{
    enum { DOMAIN, SCHEMA, INDEX, TYPE, FLAGS, LENGTH, OFFSET, NAME };
    struct wsg_nsys *nsys = context;
    const uint64_t key = schema_key(wsg_row_number(row, DOMAIN), wsg_row_number(row, SCHEMA));
    if (wsg_row_number(row, INDEX) >= MOST_FIELDS ||
        (nsys->schemas.count == MOST_SCHEMAS && !wsg_map_get(&nsys->schemas, key)))
        return;
    struct schema *schema = wsg_map_put(&nsys->schemas, key);
    if (!schema) {
        wsg_import_out_of_memory(nsys->import);
        return;
    }
    struct field *field = &schema->fields[wsg_row_number(row, INDEX)];
    *field = field_of_type(wsg_row_number(row, TYPE), wsg_row_number(row, FLAGS), wsg_row_number(row, LENGTH));
    field->offset = wsg_row_number(row, OFFSET);
    snprintf(field->name, sizeof field->name, "%s", wsg_row_text(row, wsg_row_has(row, NAME) ? NAME : INDEX).bytes);
}

void wsg_nsys_read_schemas(struct wsg_nsys *nsys)
{
    nsys->schemas = WSG_MAP_OF(struct schema);
    wsg_database_scan(&nsys->database, "NVTX_PAYLOAD_SCHEMA_ENTRIES",
                      "domainId schemaId idx type flags arrayOrUnionDetail offset name", read_entry, nsys);
    sqlite3_prepare_v2(nsys->database.handle,
                       "SELECT group_concat(key || '=' || value, ' ') FROM json_each(?) WHERE typeof(key) = 'text'", -1,
                       &nsys->flatten_json, NULL);
}

void wsg_nsys_free_schemas(struct wsg_nsys *nsys)
{
    wsg_map_free(&nsys->schemas);
    sqlite3_finalize(nsys->flatten_json);
}

static void add_field(const struct field *field, const uint8_t *at, char *out)
{
    size_t used = strlen(out);
    snprintf(out + used, WSG_NSYS_PAYLOAD_BYTES - used, "%s%s=", used ? " " : "", field->name);
    used = strlen(out);
    out += used;
    const size_t room = WSG_NSYS_PAYLOAD_BYTES - used;
    if (field->form == TEXT) {
        snprintf(out, room, "%.*s", (int)WSG_MIN(field->bytes, room), (const char *)at);
        return;
    }
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {0};
    memcpy(&value, at, field->bytes);
    const uint64_t sign = UINT64_C(1) << (field->bytes * 8 - 1);
    if (field->form == REAL)
        snprintf(out, room, "%.9g", field->bytes == sizeof(float) ? value.single : value.real);
    else if (field->form == SIGNED)
        snprintf(out, room, "%" PRId64, (int64_t)((value.bits ^ sign) - sign));
    else
        snprintf(out, room, "%" PRIu64, value.bits);
}

/* After a field of unknown size, only given offsets will do. */
static void add_fields(const struct schema *schema, const uint8_t *bytes, uint64_t length, char *out)
{
    uint64_t next = 0;
    bool next_known = true;
    for (const struct field *field = schema->fields; field < schema->fields + MOST_FIELDS; field++) {
        next_known = field->form != UNKNOWN && (next_known || field->offset);
        if (!next_known)
            continue;
        const uint64_t alignment = field->form == TEXT ? 1 : field->bytes;
        const uint64_t offset = field->offset ? field->offset : (next + alignment - 1) / alignment * alignment;
        if (offset > length || field->bytes > length - offset)
            return;
        add_field(field, bytes + offset, out);
        next = offset + field->bytes;
    }
}

void wsg_nsys_binary_payload(const struct wsg_nsys *nsys, const uint8_t *bytes, size_t length, char *out)
{
    struct header header;
    for (size_t at = 0; length - at >= sizeof header; at += header.next) {
        memcpy(&header, bytes + at, sizeof header);
        const struct schema *schema = wsg_map_get(&nsys->schemas, schema_key(header.domain, header.schema));
        if (header.bytes > length - at - sizeof header)
            return;
        if (schema)
            add_fields(schema, bytes + at + sizeof header, header.bytes, out);
        if (header.next < sizeof header + header.bytes || header.next > length - at)
            return;
    }
}

/* What is no JSON object is kept as it is. */
void wsg_nsys_json_payload(struct wsg_nsys *nsys, struct wsg_text json, char *out)
{
    sqlite3_stmt *flatten = nsys->flatten_json;
    if (!json.length)
        return;
    const bool flat = flatten &&
                      sqlite3_bind_text(flatten, 1, json.bytes, (int)json.length, SQLITE_STATIC) == SQLITE_OK &&
                      sqlite3_step(flatten) == SQLITE_ROW && wsg_row_has(flatten, 0);
    snprintf(out, WSG_NSYS_PAYLOAD_BYTES, "%s", flat ? wsg_row_text(flatten, 0).bytes : json.bytes);
    sqlite3_reset(flatten);
}
