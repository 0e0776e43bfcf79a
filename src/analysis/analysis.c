#include "analysis/analysis.h"

#include <errno.h>
#include <stdlib.h>

#define LIST_ANALYSIS(name) &wsg_##name##_analysis,
const struct wsg_analysis *const wsg_analyses[WSG_ANALYSIS_COUNT] = {WSG_EACH_ANALYSIS(LIST_ANALYSIS)};

struct pass {
    const struct wsg_study *study;
    const struct wsg_analysis *const *analyses;
    size_t count;
    void **states;
};

struct wsg_table wsg_analysis_table(const struct wsg_analysis *analysis)
{
    return (struct wsg_table){
        .columns = analysis->columns, .column_count = analysis->column_count, .single = analysis->single};
}

static int visit_all(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct pass *pass = context;
    for (size_t i = 0; i < pass->count; i++) {
        const struct wsg_reading *reading = &pass->analyses[i]->reads[batch->kind];
        int result = reading->visit ? reading->visit(pass->states[i], pass->study, stream, batch) : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

static int read_kind(struct pass *pass, enum wsg_kind kind, struct wsg_error *error)
{
    struct wsg_scan scan = {.kind = kind, .context = pass};
    for (size_t i = 0; i < pass->count; i++) {
        const struct wsg_reading *reading = &pass->analyses[i]->reads[kind];
        if (!reading->visit)
            continue;
        scan.visit = visit_all;
        scan.columns |= reading->columns | (pass->study->brief ? 0 : reading->detail_columns);
        scan.ordered |= reading->ordered;
    }
    return scan.visit ? wsg_filter_scan(pass->study->filter, pass->study->recording, &scan, error) : 0;
}

static int finish(const struct pass *pass, size_t index, struct wsg_table *table)
{
    const struct wsg_analysis *analysis = pass->analyses[index];
    analysis->finish(pass->states[index], pass->study, table);
    if (table->out_of_memory || pass->study->names->out_of_memory)
        return -ENOMEM;
    return analysis->largest_by ? wsg_table_sort(table, (size_t)wsg_table_find(table, analysis->largest_by), true) : 0;
}

static int run(struct pass *pass, struct wsg_table *tables, struct wsg_error *error)
{
    int result = 0;
    for (size_t i = 0; i < pass->count && result == 0; i++) {
        const struct wsg_analysis *analysis = pass->analyses[i];
        pass->states[i] = calloc(1, analysis->state_bytes + 1);
        if (!pass->states[i])
            return -ENOMEM;
        if (analysis->begin)
            result = analysis->begin(pass->states[i], pass->study, error);
    }
    for (enum wsg_kind kind = 0; kind < WSG_KIND_COUNT && result == 0; kind++)
        result = read_kind(pass, kind, error);
    for (size_t i = 0; i < pass->count && result == 0; i++)
        result = finish(pass, i, &tables[i]);
    return result;
}

int wsg_analyse(const struct wsg_study *study, const struct wsg_analysis *const *analyses, size_t count,
                struct wsg_table *tables, struct wsg_error *error)
{
    for (size_t i = 0; i < count; i++)
        tables[i] = wsg_analysis_table(analyses[i]);
    struct pass pass = {study, analyses, count, (void **)calloc(count + 1, sizeof(void *))};
    int result = pass.states ? run(&pass, tables, error) : -ENOMEM;
    for (size_t i = 0; pass.states && i < count && pass.states[i]; i++) {
        if (analyses[i]->release)
            analyses[i]->release(pass.states[i]);
        free(pass.states[i]);
    }
    free((void *)pass.states);
    if (result == -ENOMEM)
        return wsg_error_set(error, ENOMEM, "out of memory for the report; ask for one table, or filter the events");
    return result;
}
