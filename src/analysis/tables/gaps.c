/* The table `gaps`: idle time by cause and by its place in the program. */
#include "analysis/idle/result.h"

enum { CALL = WSG_GAP_COLUMN_COUNT, HOST_REGION, CALL_REGION, REGION, AFTER, BEFORE, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    WSG_GAP_COLUMNS(WSG_DETAIL),
    [CALL] = {"call", WSG_TYPE_WORD, WSG_IF_ANY, NULL},
    [HOST_REGION] = {"host_region", WSG_TYPE_PATH, WSG_IF_ANY, NULL},
    [CALL_REGION] = {"call_region", WSG_TYPE_PATH, WSG_DETAIL, NULL},
    [REGION] = {"region", WSG_TYPE_PATH, WSG_DETAIL, NULL},
    [AFTER] = {"after", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, "next work"},
    [BEFORE] = {"before", WSG_TYPE_SYMBOL, WSG_DETAIL, "previous work"},
};

static int begin(void *state, const struct wsg_study *study, struct wsg_error *error)
{
    (void)state;
    (void)error;
    study->idleness->wanted |= WSG_WANT_CAUSES | WSG_WANT_PLACES;
    return 0;
}

static struct wsg_cell work_cell(struct wsg_names *names, uint64_t work)
{
    return work == WSG_NO_WORK ? (struct wsg_cell){0}
                               : wsg_cell_text(wsg_names_work(names, work >> 32, (uint32_t)work));
}

static struct wsg_cell region_cell(struct wsg_names *names, uint64_t region)
{
    return region ? wsg_cell_text(wsg_names_region(names, region)) : (struct wsg_cell){0};
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    struct wsg_sweep_result *result;
    const int status = wsg_idleness_find(study, &result, error);
    for (size_t i = 0; status == 0 && i < result->places.count; i++) {
        const struct wsg_gap_place *place = &result->places.items[i];
        struct wsg_cell *row = wsg_analysis_add_row(&wsg_gaps_analysis, study, table);
        if (!row)
            break;
        wsg_gap_sum_fill(&place->sum, study, place->key.lane, place->key.cause, row);
        if (place->key.call)
            row[CALL] = wsg_cell_text(wsg_strings_get(&study->recording->strings, place->key.call));
        row[HOST_REGION] = region_cell(study->names, place->key.host_region);
        row[CALL_REGION] = region_cell(study->names, place->key.call_region);
        row[REGION] = region_cell(study->names, place->key.region);
        row[AFTER] = work_cell(study->names, place->key.after);
        row[BEFORE] = work_cell(study->names, place->key.before);
    }
    return status;
}

const struct wsg_analysis wsg_gaps_analysis = {
    .name = "gaps",
    .about = "idle time by cause and place in the program",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "total_ns",
    .begin = begin,
    .read_alone = read_alone,
};
