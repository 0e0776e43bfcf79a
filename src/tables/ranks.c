/* The tables library's summaries of ranks, for jobs that are read in parts. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/choices.h"
#include "analysis/ranks/summary.h"
#include "tables/failure.h"
#include "tables/handle.h"
#include "tables/result.h"

struct wsg_ranks {
    struct wsg_summaries set;
    void *stored;
};

int wsg_ranks_create(struct wsg_ranks **ranks)
{
    if (!ranks)
        return wsg_failure_set(EINVAL, "wsg_ranks_create needs a place for the handle");
    *ranks = calloc(1, sizeof **ranks);
    return *ranks ? 0 : wsg_failure_set(ENOMEM, "out of memory for the rank summaries");
}

void wsg_ranks_free(struct wsg_ranks *ranks)
{
    if (!ranks)
        return;
    wsg_summaries_free(&ranks->set);
    free(ranks->stored);
    free(ranks);
}

static int read_recording(struct wsg_ranks *ranks, struct wsg_recording *recording,
                          const struct wsg_tables_options *options, struct wsg_error *error)
{
    struct wsg_filter_request request = {.from_ns = options->from_ns, .to_ns = options->to_ns};
    struct wsg_names names = {.recording = recording};
    struct wsg_filter filter = {0};
    struct wsg_summaries read = {0};
    const struct wsg_study study = {.recording = recording, .names = &names, .filter = &filter};
    int status = wsg_options_list_terms(options, &request, error);
    if (status == 0)
        status = wsg_filter_resolve(&filter, &request, &names, error);
    if (status == 0)
        status = wsg_summaries_read(&read, &study, true, error);
    if (status == 0 && wsg_summaries_merge(&ranks->set, &read) < 0)
        status = wsg_error_set(error, ENOMEM, "out of memory for the rank summaries");
    wsg_summaries_free(&read);
    wsg_filter_free(&filter);
    wsg_names_free(&names);
    free(request.terms);
    return status;
}

int wsg_ranks_read(struct wsg_ranks *ranks, struct wsg_tables *tables, const struct wsg_tables_options *options)
{
    if (!ranks || !tables)
        return wsg_failure_set(EINVAL, "wsg_ranks_read needs the summaries and an open recording");
    if (tables->owner != getpid())
        return wsg_failure_set(ESTALE, "the recording was opened before a fork; open it again in this process");
    struct wsg_error error;
    struct wsg_tables_options own;
    int status = wsg_options_take(options, &own, &error);
    pthread_mutex_lock(&tables->lock);
    if (status == 0)
        status = read_recording(ranks, tables->recording, &own, &error);
    pthread_mutex_unlock(&tables->lock);
    return wsg_failure_keep(status, &error);
}

int wsg_ranks_store(struct wsg_ranks *ranks, const void **bytes, size_t *size)
{
    if (!ranks || !bytes || !size)
        return wsg_failure_set(EINVAL, "wsg_ranks_store needs the summaries, and places for the bytes and their size");
    free(ranks->stored);
    ranks->stored = NULL;
    int status = wsg_summaries_store(&ranks->set, &ranks->stored, size);
    *bytes = ranks->stored;
    return status < 0 ? wsg_failure_set(ENOMEM, "out of memory for the rank summaries") : 0;
}

int wsg_ranks_merge(struct wsg_ranks *ranks, const void *bytes, size_t size)
{
    if (!ranks || !bytes)
        return wsg_failure_set(EINVAL, "wsg_ranks_merge needs the summaries, and bytes from wsg_ranks_store");
    struct wsg_error error;
    return wsg_failure_keep(wsg_summaries_load(&ranks->set, bytes, size, &error), &error);
}

static const struct wsg_analysis *const analyses[] = {&wsg_ranks_analysis, &wsg_collectives_analysis,
                                                      &wsg_rank_steps_analysis};

static const char *name_at(const void *list, size_t index)
{
    return ((const struct wsg_analysis *const *)list)[index]->name;
}

static int take_part(void *result, const struct wsg_table *part)
{
    return wsg_result_append(result, part);
}

static int fill(struct wsg_ranks *ranks, const struct wsg_analysis *analysis, const struct wsg_tables_options *options,
                struct wsg_result *result, struct wsg_error *error)
{
    if (options->from_ns || options->to_ns || options->processes || options->devices || options->regions ||
        options->names)
        return wsg_error_set(error, EINVAL, "summaries can't be filtered; give the filter to wsg_ranks_read");
    struct wsg_recording none = {0};
    struct wsg_names names = {.recording = &none};
    struct wsg_table table = {0};
    struct wsg_study study = {.recording = &none,
                              .names = &names,
                              .filter = &(struct wsg_filter){0},
                              .top_rows = options->limit,
                              .take_part = take_part,
                              .taker = result,
                              .summaries = &ranks->set};
    int status = options->sort ? wsg_choose_order(analysis, options->sort, &study.order, error) : 0;
    if (status == 0)
        status = wsg_analyse(&study, &analysis, 1, &table, error);
    if (status == 0 && wsg_result_append(result, &table) < 0)
        status = wsg_error_set(error, ENOMEM, "out of memory for the table; set a limit");
    wsg_table_free(&table);
    return status;
}

int wsg_ranks_compute(struct wsg_ranks *ranks, const char *name, const struct wsg_tables_options *options,
                      struct wsg_result **result)
{
    if (result)
        *result = NULL;
    if (!ranks || !name || !result)
        return wsg_failure_set(EINVAL, "wsg_ranks_compute needs a handle, a table's name and a place for the result");
    struct wsg_error error;
    struct wsg_tables_options own;
    int index = wsg_options_take(options, &own, &error);
    if (index == 0)
        index = wsg_choose("table", name, (const void *)analyses, WSG_COUNT_OF(analyses), name_at, &error);
    if (index < 0)
        return wsg_failure_keep(index, &error);
    struct wsg_result *made = wsg_result_create(analyses[index]->columns, analyses[index]->column_count);
    if (!made)
        return wsg_failure_set(ENOMEM, "out of memory for the table");
    int status = fill(ranks, analyses[index], &own, made, &error);
    if (status < 0)
        wsg_result_free(made);
    else
        *result = made;
    return wsg_failure_keep(status, &error);
}
