/* The table `devices`: how busy each GPU was between its first and its last piece of work, and its energy. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/blind.h"
#include "analysis/energy.h"
#include "analysis/tallies.h"
#include "analysis/tally_estimate.h"

enum {
    DEVICE,
    BUSY_SHARE,
    BUSY,
    IDLE,
    UNOBSERVED,
    SPAN,
    LONGEST_IDLE,
    LONGEST_IDLE_AT,
    KERNELS,
    KERNEL_NS,
    COPIES,
    MEMSETS,
    ENERGY,
    POWER,
    ENERGY_COVERED,
    ENERGY_SOURCE,
    NAME,
    HOST,
    ARCHITECTURE,
    MULTIPROCESSORS,
    MEMORY,
    UUID,
    ESTIMATES,
    COLUMNS = ESTIMATES + WSG_TALLY_ESTIMATE_COLUMN_COUNT
};

static const struct wsg_column columns[COLUMNS] = {
    [DEVICE] = {"device", WSG_TYPE_ID, WSG_ESSENTIAL, "GPU"},
    [BUSY_SHARE] = {"busy_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, "active"},
    [BUSY] = {"busy_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [IDLE] = {"idle_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [UNOBSERVED] = {"unobserved_ns", WSG_TYPE_NANOSECONDS, WSG_IF_ANY, NULL},
    [SPAN] = {"span_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [LONGEST_IDLE] = {"longest_idle_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [LONGEST_IDLE_AT] = {"longest_idle_at_ns", WSG_TYPE_MOMENT, WSG_USEFUL, "at"},
    [KERNELS] = {"kernels", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [KERNEL_NS] = {"kernel_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, "kernel time"},
    [COPIES] = {"copies", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [MEMSETS] = {"memsets", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [ENERGY] = {"energy_joules", WSG_TYPE_JOULES, WSG_USEFUL, "total energy"},
    [POWER] = {"mean_power_watts", WSG_TYPE_WATTS, WSG_DETAIL, NULL},
    [ENERGY_COVERED] = {"energy_covered_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [ENERGY_SOURCE] = {"energy_source", WSG_TYPE_WORD, WSG_DETAIL, NULL},
    [NAME] = {"name", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, "model"},
    [HOST] = {"host", WSG_TYPE_WORD, WSG_DETAIL, NULL},
    [ARCHITECTURE] = {"architecture", WSG_TYPE_WORD, WSG_DETAIL, "arch"},
    [MULTIPROCESSORS] = {"multiprocessors", WSG_TYPE_COUNT, WSG_DETAIL, "SMs"},
    [MEMORY] = {"memory_bytes", WSG_TYPE_BYTES, WSG_DETAIL, NULL},
    [UUID] = {"uuid", WSG_TYPE_WORD, WSG_DETAIL, NULL},
    [ESTIMATES] = WSG_TALLY_ESTIMATE_COLUMNS,
};

/* The observed part of a lane's gaps. Where all of it was observed, the tally says the same. */
struct lane {
    uint64_t reach_ns, idle_ns, longest_idle_ns, longest_idle_at_ns;
};

struct devices {
    struct wsg_tally_estimator estimator; /* first, for wsg_tally_weigh */
    struct lane *lanes;
    struct wsg_blind blind;
    bool ever_blind;
    struct wsg_blind off; /* under a budget: the part of those times that no draw stands for */
    struct wsg_energy energy;
};

static int begin(void *state, const struct wsg_study *study, struct wsg_error *error)
{
    struct devices *devices = state;
    wsg_tally_estimator_init(&devices->estimator, study->recording, WSG_TALLY_BY_LANE);
    devices->lanes = calloc(wsg_lane_count(study->recording), sizeof *devices->lanes);
    int result = devices->lanes ? wsg_tallies_join(state, study) : -ENOMEM;
    if (result == 0)
        result = wsg_blind_find(&devices->blind, study->recording, error);
    for (size_t i = 0; i < devices->blind.lane_count; i++)
        devices->ever_blind |= devices->blind.lanes[i].count > 0;
    if (result == 0 && study->recording->budgeted)
        result = wsg_blind_find_off(&devices->off, study->recording, error);
    return result < 0 ? result : wsg_energy_find(&devices->energy, study, error);
}

static void add_gap(struct lane *lane, struct wsg_intervals *blind, struct wsg_interval work)
{
    const uint64_t reach_ns = lane->reach_ns;
    lane->reach_ns = WSG_MAX(reach_ns, work.end_ns);
    if (!reach_ns || work.start_ns <= reach_ns)
        return;
    const uint64_t idle_ns = work.start_ns - reach_ns - wsg_intervals_overlap(blind, reach_ns, work.start_ns);
    lane->idle_ns += idle_ns;
    if (idle_ns > lane->longest_idle_ns) {
        lane->longest_idle_ns = idle_ns;
        lane->longest_idle_at_ns = reach_ns;
    }
}

static int add_work(void *state, const struct wsg_study *study, size_t stream, const struct wsg_batch *batch)
{
    struct devices *devices = state;
    for (size_t row = 0; devices->ever_blind && row < batch->rows; row++) {
        const size_t index = wsg_lane_of(study->recording, stream, batch->column[WSG_WORK_DEVICE][row]);
        if (!(batch->column[WSG_FLAGS][row] & WSG_UNTIMED))
            add_gap(&devices->lanes[index], &devices->blind.lanes[index], wsg_clipped(study->filter, batch, row));
    }
    return wsg_tallies_visit(state, study, stream, batch);
}

static void fill_identity(const struct wsg_recording *recording, size_t id, struct wsg_cell *row)
{
    const struct wsg_device *device = &recording->devices[id];
    row[DEVICE] = wsg_cell_integer(id - 1);
    row[NAME] = wsg_cell_word(wsg_strings_get(&recording->strings, device->name).bytes);
    row[HOST] = wsg_cell_word(wsg_strings_get(&recording->strings, device->host).bytes);
    row[ARCHITECTURE] = wsg_cell_word(wsg_strings_get(&recording->strings, device->architecture).bytes);
    row[UUID] = wsg_cell_word(wsg_strings_get(&recording->strings, device->uuid).bytes);
    row[MULTIPROCESSORS] = wsg_cell_integer_if(device->multiprocessors > 0, device->multiprocessors);
    row[MEMORY] = wsg_cell_integer_if(device->memory_bytes > 0, device->memory_bytes);
}

static void fill_idleness(struct devices *devices, size_t index, const struct wsg_study *study, struct wsg_cell *row)
{
    const struct wsg_tally *tally = &wsg_study_tallies(study)->lanes[index].tally;
    const struct wsg_filter *filter = study->filter;
    /* Between the pieces that these filters keep, the GPU may have been busy with others. */
    if (!tally->first_ns || filter->streams || filter->regions || filter->names)
        return;
    uint64_t span_ns = tally->last_ns - tally->first_ns;
    const struct lane whole = {tally->last_ns, span_ns - tally->busy_ns, tally->longest_gap_ns,
                               tally->longest_gap_at_ns};
    const struct lane *lane = devices->ever_blind ? &devices->lanes[index] : &whole;
    uint64_t observed_ns =
        span_ns - wsg_intervals_overlap(&devices->blind.lanes[index], tally->first_ns, tally->last_ns);
    row[UNOBSERVED] = wsg_cell_integer(span_ns - tally->busy_ns - lane->idle_ns);
    if (observed_ns == 0)
        return;
    row[BUSY_SHARE] = wsg_cell_percent(observed_ns - lane->idle_ns, observed_ns);
    row[IDLE] = wsg_cell_integer(lane->idle_ns);
    row[LONGEST_IDLE] = wsg_cell_integer(lane->longest_idle_ns);
    row[LONGEST_IDLE_AT] =
        wsg_cell_integer_if(lane->idle_ns > 0, lane->longest_idle_at_ns - study->recording->origin_ns);
}

static void fill_energy(const struct wsg_power *power, struct wsg_cell *row)
{
    if (!power)
        return;
    row[ENERGY] = wsg_cell_real(power->joules);
    row[POWER] = wsg_cell_real(power->joules * 1e9 / (double)power->covered_ns);
    row[ENERGY_COVERED] = wsg_cell_integer(power->covered_ns);
    row[ENERGY_SOURCE] =
        wsg_cell_word(power->counted_ns >= power->covered_ns - power->counted_ns ? "counter" : "power");
}

/* Idle time stays what was seen of it. Too few draws say as little about the span as about the busy time. */
static void estimate(struct devices *devices, const struct wsg_study *study, size_t lane, struct wsg_cell *row)
{
    const struct wsg_tally_row own = {
        .item = lane,
        .lanes = 1,
        .measures = {row + KERNELS, row + COPIES, row + MEMSETS, row + KERNEL_NS, [WSG_TALLY_BUSY_NS] = row + BUSY},
        .estimates = row + ESTIMATES};
    const struct wsg_estimate busy = wsg_tally_estimate(&devices->estimator, study, &own);
    if (!busy.estimated)
        return;
    const struct wsg_tally *tally = &wsg_study_tallies(study)->lanes[lane].tally;
    const double on_ns = (double)(tally->last_ns - tally->first_ns -
                                  wsg_intervals_overlap(&devices->off.lanes[lane], tally->first_ns, tally->last_ns));
    row[SPAN].estimated = true;
    row[BUSY_SHARE] = row[UNOBSERVED].known && isfinite(busy.margin)
                          ? wsg_cell_estimated_percent(fmin(busy.value, on_ns), on_ns)
                          : (struct wsg_cell){0};
}

static void finish(void *state, const struct wsg_study *study, struct wsg_table *table)
{
    struct devices *devices = state;
    table->out_of_memory |= wsg_estimator_settle(&devices->estimator.sums) < 0;
    for (size_t i = 1; i < wsg_lane_count(study->recording); i++) {
        const struct wsg_tally *tally = &wsg_study_tallies(study)->lanes[i].tally;
        struct wsg_cell *row = tally->kernels || tally->copies || tally->memsets ? wsg_table_add_row(table) : NULL;
        if (!row)
            continue;
        if (i < study->recording->device_count)
            fill_identity(study->recording, i, row);
        fill_idleness(devices, i, study, row);
        fill_energy(wsg_energy_of(&devices->energy, study, i), row);
        row[BUSY] = wsg_cell_integer(tally->busy_ns);
        row[SPAN] = wsg_cell_integer(tally->last_ns - tally->first_ns);
        row[KERNELS] = wsg_cell_integer(tally->kernels);
        row[KERNEL_NS] = wsg_cell_integer(tally->kernel_ns);
        row[COPIES] = wsg_cell_integer(tally->copies);
        row[MEMSETS] = wsg_cell_integer(tally->memsets);
        if (study->recording->budgeted)
            estimate(devices, study, i, row);
    }
}

static void release(void *state)
{
    struct devices *devices = state;
    wsg_energy_free(&devices->energy);
    wsg_blind_free(&devices->blind);
    wsg_blind_free(&devices->off);
    wsg_tally_estimator_free(&devices->estimator);
    free(devices->lanes);
}

const struct wsg_analysis wsg_devices_analysis = {
    .name = "devices",
    .about = "busy and idle time by GPU",
    .columns = columns,
    .column_count = COLUMNS,
    .budget_columns = COLUMNS - ESTIMATES,
    .state_bytes = sizeof(struct devices),
    .begin = begin,
    .reads =
        {[WSG_KIND_WORK] = {.visit = add_work, .weigh = wsg_tally_weigh, .columns = WSG_TALLY_READS, .ordered = true}},
    .finish = finish,
    .release = release,
};
