/*
 * The section `ranks`: the table `rank_steps` as a map of bounded size, with a lane for each rank and a column for each
 * step, or for each run of steps where there are many. web/ranks/ reads the part "ranks".
 */
#include <errno.h>
#include <stdlib.h>

#include "analysis/ranks/summary.h"
#include "analysis/steps.h"
#include "export/html/html.h"
#include "export/html/json_text.h"

enum { MOST_CELLS = 32768, MOST_COLUMNS = 512, FEWEST_COLUMNS = 16 };

/* Columns of the table. The first are averaged. */
enum { DURATION, OWN, WAIT, MEASURES, RANK = MEASURES, STEP, LABEL, PHASE, START, FIELDS };
static const char *const field_names[FIELDS] = {"duration_ns", "own_ns", "wait_ns", "rank",
                                                "step",        "label",  "phase",   "start_ns"};

struct cell {
    double sums[MEASURES];
    uint64_t counts[MEASURES];
    uint64_t steady, start_ns, end_ns;
};

struct map {
    size_t fields[FIELDS];
    struct wsg_summaries summaries; /* read only if the page's table is not whole */
    bool read;
    /* Where a pass through the rows stands */
    size_t lanes;
    struct wsg_cell rank, step, label;
    /* From the first pass. The program's own numbers line up ranks that were traced over different stretches. */
    uint64_t first[FIELDS], last[FIELDS];
    bool labelled;
    /* For the second */
    size_t axis, columns;
    uint64_t stride;
    struct wsg_cell *ranks;
    struct cell *cells;
};

/* Rows come rank by rank. Those of a process with several GPUs have one rank, and start their steps again. */
static bool starts_lane(struct map *map, const struct wsg_cell *row)
{
    const struct wsg_cell rank = row[map->fields[RANK]], step = row[map->fields[STEP]];
    const bool starts =
        !map->lanes || !wsg_cells_equal(WSG_TYPE_ID, &rank, &map->rank) || step.integer <= map->step.integer;
    map->lanes += starts;
    map->rank = rank;
    map->step = step;
    return starts;
}

static int survey(void *taker, const struct wsg_table *part)
{
    struct map *map = taker;
    for (size_t i = 0; i < part->rows; i++) {
        const struct wsg_cell *row = wsg_table_row(part, i), label = row[map->fields[LABEL]];
        const bool rises = starts_lane(map, row) || label.integer == map->label.integer + 1;
        map->labelled &= label.known && rises && label.integer <= UINT32_MAX;
        map->label = label;
        for (size_t axis = STEP; axis <= LABEL; axis++) {
            map->first[axis] = WSG_MIN(map->first[axis], row[map->fields[axis]].integer);
            map->last[axis] = WSG_MAX(map->last[axis], row[map->fields[axis]].integer);
        }
    }
    return 0;
}

static int sum_up(void *taker, const struct wsg_table *part)
{
    struct map *map = taker;
    for (size_t i = 0; i < part->rows; i++) {
        const struct wsg_cell *row = wsg_table_row(part, i);
        if (starts_lane(map, row))
            map->ranks[map->lanes - 1] = map->rank;
        const uint64_t column = (row[map->fields[map->axis]].integer - map->first[map->axis]) / map->stride;
        struct cell *cell = &map->cells[(map->lanes - 1) * map->columns + column];
        if (!cell->counts[DURATION])
            cell->start_ns = row[map->fields[START]].integer;
        cell->end_ns = wsg_add_saturating(row[map->fields[START]].integer, row[map->fields[DURATION]].integer);
        cell->steady += strcmp(row[map->fields[PHASE]].text, wsg_step_phase_name(WSG_STEP_STEADY)) == 0;
        for (size_t m = 0; m < MEASURES; m++) {
            cell->sums[m] += (double)row[map->fields[m]].integer;
            cell->counts[m] += row[map->fields[m]].known;
        }
    }
    return 0;
}

static int pass(struct map *map, const struct wsg_html *page, int (*take)(void *, const struct wsg_table *),
                struct wsg_error *error)
{
    map->lanes = 0;
    if (!page->tables[WSG_ANALYSIS_rank_steps].rows_left_out)
        return take(map, &page->tables[WSG_ANALYSIS_rank_steps]);
    int result = map->read ? 0 : wsg_summaries_read(&map->summaries, &page->study, true, error);
    map->read = true;
    struct wsg_study study = page->study;
    study.summaries = &map->summaries;
    study.take_part = take;
    study.taker = map;
    struct wsg_table rest = {0};
    if (result == 0)
        result = wsg_analyse(&study, &wsg_analyses[WSG_ANALYSIS_rank_steps], 1, &rest, error);
    if (result == 0)
        result = take(map, &rest);
    wsg_table_free(&rest);
    return result;
}

/* Null where the rank has no step. Else its start, its length, its steps, whether all were steady, and the means. */
static void write_cell(FILE *out, const struct cell *cell)
{
    if (!cell->counts[DURATION]) {
        fputs("null", out);
        return;
    }
    fprintf(out, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d", cell->start_ns,
            cell->end_ns - WSG_MIN(cell->end_ns, cell->start_ns), cell->counts[DURATION],
            cell->steady == cell->counts[DURATION]);
    for (size_t m = 0; m < MEASURES; m++) {
        if (cell->counts[m])
            fprintf(out, ",%.0f", cell->sums[m] / (double)cell->counts[m]);
        else
            fputs(",null", out);
    }
    putc(']', out);
}

static int write_map(struct wsg_html *page, const struct map *map)
{
    FILE *out = wsg_html_part(page, "ranks");
    if (!out)
        return -ENOMEM;
    fprintf(out, "{\"first\":%" PRIu64 ",\"last\":%" PRIu64 ",\"stride\":%" PRIu64 ",\"labelled\":%s,\"lanes\":[",
            map->first[map->axis], map->last[map->axis], map->stride, map->labelled ? "true" : "false");
    for (size_t lane = 0; lane < map->lanes; lane++) {
        wsg_put_integer(out, lane ? ",{\"rank\":" : "{\"rank\":", map->ranks[lane]);
        for (size_t column = 0; column < map->columns; column++) {
            fputs(column ? "," : ",\"cells\":[", out);
            write_cell(out, &map->cells[lane * map->columns + column]);
        }
        fputs("]}", out);
    }
    fputs("]}", out);
    fclose(out);
    return 0;
}

static int chart(struct map *map, struct wsg_html *page, struct wsg_error *error)
{
    if (page->tables[WSG_ANALYSIS_ranks].rows < 2)
        return 0;
    for (size_t i = 0; i < FIELDS; i++)
        map->fields[i] = (size_t)wsg_table_find(&page->tables[WSG_ANALYSIS_rank_steps], field_names[i]);
    map->first[STEP] = map->first[LABEL] = UINT64_MAX;
    map->labelled = true;
    int result = pass(map, page, survey, error);
    if (result < 0 || !map->lanes)
        return result;
    map->axis = map->labelled ? LABEL : STEP;
    const uint64_t span = map->last[map->axis] - map->first[map->axis];
    map->stride = span / WSG_MIN(WSG_MAX(MOST_CELLS / map->lanes, FEWEST_COLUMNS), MOST_COLUMNS) + 1;
    map->columns = span / map->stride + 1;
    map->ranks = calloc(map->lanes, sizeof *map->ranks);
    map->cells = calloc(map->lanes * map->columns, sizeof *map->cells);
    result = map->ranks && map->cells ? pass(map, page, sum_up, error) : -ENOMEM;
    return result < 0 ? result : write_map(page, map);
}

static int write_ranks(void *state, struct wsg_html *page, struct wsg_error *error)
{
    (void)state;
    struct map map = {0};
    const int result = chart(&map, page, error);
    wsg_summaries_free(&map.summaries);
    free(map.ranks);
    free(map.cells);
    return result;
}

const struct wsg_section wsg_ranks_section = {.name = "ranks", .write = write_ranks};
