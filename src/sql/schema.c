#include "sql/schema.h"

#include "analysis/sites.h"

#include <string.h>

static const struct wsg_column recording_columns[] = {
    {"start_wall_ns", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    {"duration_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    {"filtered", WSG_TYPE_BOOLEAN, WSG_ESSENTIAL, NULL},
    {"version", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
};

static void describe_recording(void *state, const struct wsg_study *study, struct wsg_table *table)
{
    (void)state;
    const struct wsg_recording *recording = study->recording;
    const struct wsg_cell cells[WSG_COUNT_OF(recording_columns)] = {
        wsg_cell_integer_if(recording->origin_wall_ns != 0, recording->origin_wall_ns),
        wsg_cell_integer(recording->last_ns - recording->origin_ns), wsg_cell_integer(study->filter->active),
        wsg_cell_word(WSG_VERSION)};
    struct wsg_cell *row = wsg_table_add_row(table);
    if (row)
        memcpy(row, cells, sizeof cells);
}

/* From FIRST_FACT on, a column is the fact of its name. */
enum { SOURCE, PROCESS, PID, RANK, FIRST_FACT };

static const struct wsg_column process_columns[] = {
    [SOURCE] = {"source", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [PROCESS] = {"process", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [PID] = {"pid", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [RANK] = {"rank", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    {WSG_FACT_HOST, WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    {WSG_FACT_PROGRAM, WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    {WSG_FACT_ROLE, WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    {WSG_FACT_JOB, WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    {"imported_from", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
};

static void describe_processes(void *state, const struct wsg_study *study, struct wsg_table *table)
{
    (void)state;
    for (size_t i = 0; i < study->recording->stream_count; i++) {
        const struct wsg_stream *stream = &study->recording->streams[i];
        struct wsg_cell *row = wsg_filter_keeps_stream(study->filter, i) ? wsg_table_add_row(table) : NULL;
        if (!row)
            continue;
        row[SOURCE] = wsg_cell_integer(i);
        row[PROCESS] = wsg_cell_text(wsg_names_process(study->names, i));
        row[PID] = wsg_cell_integer_if(stream->pid != 0, stream->pid);
        row[RANK] = wsg_cell_integer_if(stream->rank >= 0, (uint64_t)stream->rank);
        for (size_t column = FIRST_FACT; column < WSG_COUNT_OF(process_columns); column++)
            row[column] = wsg_cell_word(wsg_recording_fact(study->recording, i, process_columns[column].name));
    }
}

enum { FRAME_STACK, FRAME_CALLER, FRAME_INLINED, FRAME_SITE, FRAME_COLUMNS = FRAME_SITE + WSG_SITE_COLUMN_COUNT };

static const struct wsg_column frame_columns[FRAME_COLUMNS] = {
    [FRAME_STACK] = {"stack", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [FRAME_CALLER] = {"caller", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [FRAME_INLINED] = {"inlined", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [FRAME_SITE] = WSG_SITE_COLUMNS,
};

static void describe_frames(void *state, const struct wsg_study *study, struct wsg_table *table)
{
    (void)state;
    for (size_t frame = 1; frame < study->recording->frame_count; frame++) {
        const uint32_t caller = study->recording->frames[frame].parent;
        size_t count;
        const uint32_t *sites = wsg_frame_sites(study->names, frame, &count);
        struct wsg_cell *row;
        for (size_t i = 0; i < count && (row = wsg_table_add_row(table)); i++) {
            row[FRAME_STACK] = wsg_cell_integer(frame);
            row[FRAME_CALLER] = wsg_cell_integer_if(caller != 0, caller);
            row[FRAME_INLINED] = wsg_cell_integer(i);
            wsg_site_fill(study->names, sites[i], row + FRAME_SITE);
        }
    }
}

static const struct wsg_analysis own_tables[] = {
    {.name = "recording_info",
     .about = "when the recording began and how long it is",
     .columns = recording_columns,
     .column_count = WSG_COUNT_OF(recording_columns),
     .finish = describe_recording},
    {.name = "process_info",
     .about = "what each number in the column `source` stands for",
     .columns = process_columns,
     .column_count = WSG_COUNT_OF(process_columns),
     .finish = describe_processes},
    {.name = "frame_info",
     .about = "the innermost frame of each number in the column `stack`, and its caller's number",
     .columns = frame_columns,
     .column_count = FRAME_COLUMNS,
     .finish = describe_frames},
};

static void add_analysis(struct wsg_sql_schema *schema, const struct wsg_analysis *analysis,
                         const struct wsg_recording *recording)
{
    schema->tables[schema->count++] = (struct wsg_sql_table){
        .name = analysis->name,
        .about = analysis->about,
        .analysis = analysis,
        .column_count = recording ? wsg_analysis_columns(analysis, recording) : analysis->column_count};
}

void wsg_sql_schema_init(struct wsg_sql_schema *schema, const struct wsg_recording *recording)
{
    schema->count = wsg_sql_event_tables(schema->tables);
    for (size_t i = 0; i < WSG_COUNT_OF(own_tables); i++)
        add_analysis(schema, &own_tables[i], recording);
    for (size_t i = 0; i < WSG_ANALYSIS_COUNT; i++)
        add_analysis(schema, wsg_analyses[i], recording);
}

struct wsg_column wsg_sql_column(const struct wsg_sql_table *table, size_t index)
{
    if (table->analysis)
        return table->analysis->columns[index];
    return (struct wsg_column){.name = table->fields[index].name, .type = table->fields[index].type};
}

const char *wsg_sql_type_name(enum wsg_type type)
{
    return wsg_type_is_text(type) ? "TEXT" : wsg_type_is_real(type) ? "REAL" : "INTEGER";
}
