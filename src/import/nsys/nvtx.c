/* The table NVTX_EVENTS: ranges and marks, named as the recorder names them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "import/builder_state.h"
#include "import/json.h"
#include "import/nsys/nsys.h"

#define TABLE "NVTX_EVENTS"
#define NAMING "globalTid start end eventType domainId text textId "
#define VALUES                                                                                                         \
    "category uint64Value uint32Value int64Value int32Value doubleValue floatValue jsonText jsonTextId binaryData"
#define STEP "ProfilerStep"

enum {
    TYPE = WSG_NSYS_COMMON,
    DOMAIN,
    TEXT,
    TEXT_ID,
    CATEGORY,
    FIRST_NUMBER,
    JSON = FIRST_NUMBER + 6,
    JSON_ID,
    BINARY
};

/* Those with a T come from text files. */
enum { MARK = 34, PUSH_POP = 59, START_END = 60, T_MARK = 65, T_PUSH_POP = 70, T_START_END = 71, DOMAIN_CREATE = 75 };

static struct wsg_text text_of(struct wsg_nsys *nsys, sqlite3_stmt *row, int inline_column, int id_column)
{
    const struct wsg_text text = wsg_row_text(row, inline_column);
    return text.length ? text : wsg_database_string(&nsys->database, row, id_column);
}

static uint64_t domain_key(const struct wsg_nsys_process *process, sqlite3_stmt *row)
{
    const uint64_t words[] = {process->key, wsg_row_number(row, DOMAIN)};
    return wsg_hash_bytes(words, sizeof words);
}

static void read_domain(void *context, sqlite3_stmt *row)
{
    struct wsg_nsys *nsys = context;
    const struct wsg_nsys_process *process =
        wsg_row_number(row, TYPE) == DOMAIN_CREATE ? wsg_nsys_process_of(nsys, row, WSG_NSYS_OWNER) : NULL;
    uint64_t *name = process ? wsg_builder_put(process->builder, &nsys->domains, domain_key(process, row)) : NULL;
    if (name)
        *name = wsg_builder_string(process->builder, text_of(nsys, row, TEXT, TEXT_ID));
}

void wsg_nsys_read_domains(struct wsg_nsys *nsys)
{
    wsg_database_scan(&nsys->database, TABLE, NAMING, read_domain, nsys);
}

static uint64_t name_in_domain(const struct wsg_nsys_event *event, struct wsg_text name)
{
    const uint64_t *domain = wsg_map_get(&event->nsys->domains, domain_key(event->process, event->source));
    if (!domain || !*domain)
        return wsg_builder_string(event->builder, name);
    const struct wsg_text prefix = wsg_builder_text(event->builder, *domain);
    char *joined = malloc(prefix.length + 1 + name.length);
    if (!joined) {
        wsg_import_out_of_memory(event->nsys->import);
        return 0;
    }
    memcpy(mempcpy(mempcpy(joined, prefix.bytes, prefix.length), ":", 1), name.bytes, name.length);
    const uint64_t id = wsg_builder_string(event->builder, (struct wsg_text){joined, prefix.length + 1 + name.length});
    free(joined);
    return id;
}

/* PyTorch's emit_nvtx adds counters to a name, with which every operator would be a region of its own. */
static void strip_counters(struct wsg_text *name, struct wsg_import_range *range)
{
    static const char *const counters[] = {", seq = ", ", op_id = ", ", sizes = ", ", input_op_ids = "};
    const size_t whole = name->length;
    for (size_t i = 0; i < WSG_COUNT_OF(counters); i++) {
        const char *found = memmem(name->bytes, name->length, counters[i], strlen(counters[i]));
        name->length = found ? (size_t)(found - name->bytes) : name->length;
    }
    range->library |= name->length < whole &&
                      (memmem(name->bytes, name->length, "::", 2) || memmem(name->bytes, name->length, "Backward", 8));
    const size_t digits = name->length - WSG_MIN(name->length, strlen(STEP "#"));
    if (digits && digits < 19 && wsg_text_begins(*name, STEP "#") &&
        strspn(name->bytes + strlen(STEP "#"), "0123456789") == digits) {
        range->step = true;
        range->payload_type = WSG_PAYLOAD_UNSIGNED;
        range->payload = strtoull(name->bytes + strlen(STEP "#"), NULL, 10);
        name->length = strlen(STEP);
    }
}

static void read_number(sqlite3_stmt *row, struct wsg_import_range *range)
{
    static const enum wsg_payload_type types[] = {WSG_PAYLOAD_UNSIGNED, WSG_PAYLOAD_SIGNED, WSG_PAYLOAD_DOUBLE};
    for (int column = FIRST_NUMBER; column < JSON; column++) {
        if (!wsg_row_has(row, column))
            continue;
        range->payload_type = types[(column - FIRST_NUMBER) / 2];
        range->payload = range->payload_type == WSG_PAYLOAD_DOUBLE ? wsg_sample_bits(sqlite3_column_double(row, column))
                                                                   : wsg_row_number(row, column);
    }
}

/* NCCL tells a rank as a communicator is made. The largest is taken for the whole job's. */
static void note_rank(struct wsg_nsys_process *process, const char *payload)
{
    const char *ranks = strstr(payload, "No. of ranks="), *rank = strstr(payload, " Rank=");
    const uint64_t count = ranks && rank ? strtoull(strchr(ranks, '=') + 1, NULL, 10) : 0;
    if (count > WSG_MAX(process->nccl_ranks, 1)) {
        process->nccl_ranks = count;
        wsg_builder_number_fact(process->builder, WSG_FACT_RANK, strtoull(strchr(rank, '=') + 1, NULL, 10));
    }
}

static uint64_t read_structure(const struct wsg_nsys_event *event)
{
    char text[WSG_NSYS_PAYLOAD_BYTES] = "";
    const uint8_t *binary = sqlite3_column_blob(event->source, BINARY);
    if (binary)
        wsg_nsys_binary_payload(event->nsys, binary, (size_t)sqlite3_column_bytes(event->source, BINARY), text);
    if (!*text)
        wsg_nsys_json_payload(event->nsys, text_of(event->nsys, event->source, JSON, JSON_ID), text);
    if (!*text)
        return 0;
    note_rank(event->process, text);
    return wsg_builder_optional_string(event->builder, (struct wsg_text){text, strlen(text)});
}

static void read_range(struct wsg_nsys_event *event)
{
    sqlite3_stmt *row = event->source;
    const bool ended = wsg_row_has(row, WSG_NSYS_END);
    const uint64_t type = wsg_row_has(row, TYPE) ? wsg_row_number(row, TYPE) : ended ? PUSH_POP : MARK;
    const bool mark = type == MARK || type == T_MARK, detached = type == START_END || type == T_START_END;
    if (!mark && !detached && type != PUSH_POP && type != T_PUSH_POP)
        return;
    struct wsg_import_range range = {.start_ns = event->row[WSG_START],
                                     .end_ns = mark    ? event->row[WSG_START]
                                               : ended ? event->row[WSG_END]
                                                       : (uint64_t)event->process->last_ns,
                                     .flags = (mark    ? WSG_MARK
                                               : ended ? 0
                                                       : WSG_UNFINISHED) |
                                              (detached ? WSG_DETACHED : 0) |
                                              (wsg_row_has(row, WSG_NSYS_START) ? 0 : WSG_UNTIMED),
                                     .thread = event->thread,
                                     .category = wsg_row_number(row, CATEGORY),
                                     .payload_text = read_structure(event),
                                     .library = wsg_row_number(row, DOMAIN) != 0};
    struct wsg_text name = text_of(event->nsys, row, TEXT, TEXT_ID);
    strip_counters(&name, &range);
    read_number(row, &range);
    range.name = name_in_domain(event, name.length ? name : WSG_TEXT("(no name)"));
    wsg_builder_add_range(event->builder, &range);
}

const struct wsg_nsys_table wsg_nsys_nvtx_table = {.name = TABLE, .columns = NAMING VALUES, .read = read_range};
