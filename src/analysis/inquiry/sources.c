/* What a finding may read besides the pieces: other tables. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/finding.h"

int wsg_inquiry_table(struct wsg_inquiry *inquiry, const struct wsg_analysis *analysis, const struct wsg_table **table,
                      struct wsg_error *error)
{
    *table = wsg_study_table(inquiry->study, analysis);
    if (*table)
        return 0;
    size_t index = 0;
    while (wsg_analyses[index] != analysis)
        index++;
    *table = &inquiry->tables[index];
    if ((*table)->columns)
        return 0;
    const struct wsg_study *study = inquiry->study;
    const struct wsg_study whole = {study->recording, study->names,  study->filter,
                                    study->profile,   .brief = true, .idleness = study->idleness};
    return wsg_analyse(&whole, &analysis, 1, &inquiry->tables[index], error);
}

void wsg_inquiry_lacks(struct wsg_inquiry *inquiry, const char *what)
{
    wsg_say(&inquiry->unjudged, "%s%s", *inquiry->unjudged.text ? ", " : "", what);
}

void wsg_inquiry_leaves(struct wsg_inquiry *inquiry, const char *format, ...)
{
    struct wsg_prose what;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what.text, sizeof what.text, format, arguments);
    va_end(arguments);
    wsg_say(&inquiry->uncovered, "%s%s", *inquiry->uncovered.text ? ", nor " : "", what.text);
}

bool wsg_inquiry_has_counters(const struct wsg_inquiry *inquiry)
{
    const struct wsg_recording *recording = inquiry->study->recording;
    for (size_t i = 0; i < recording->stream_count; i++)
        if (wsg_recording_fact(recording, i, WSG_FACT_COUNTER_INTERVAL_NS))
            return true;
    return false;
}

/* The names' cache gives one address for one name. */
int wsg_inquiry_rows_by_kernel(struct wsg_inquiry *inquiry, const struct wsg_table *table, const char *column,
                               const char *largest_by, size_t **rows_from_1)
{
    const struct wsg_study *study = inquiry->study;
    struct wsg_map rows = WSG_MAP_OF(size_t);
    *rows_from_1 = calloc(study->recording->strings.count + 1, sizeof **rows_from_1);
    int result = *rows_from_1 ? 0 : -ENOMEM;
    for (size_t row = 0; row < table->rows && result == 0; row++) {
        const struct wsg_cell name = wsg_table_get(table, row, column);
        size_t *best = name.known ? wsg_map_put(&rows, (uintptr_t)name.text) : NULL;
        result = name.known && !best ? -ENOMEM : 0;
        if (best && (!*best || wsg_table_get(table, row, largest_by).integer >
                                   wsg_table_get(table, *best - 1, largest_by).integer))
            *best = row + 1;
    }
    for (size_t id = 1; id <= study->recording->strings.count && rows.count && result == 0; id++) {
        const size_t *best = wsg_map_get(&rows, (uintptr_t)wsg_names_demangled(study->names, id).bytes);
        (*rows_from_1)[id] = best ? *best : 0;
    }
    wsg_map_free(&rows);
    return result;
}
