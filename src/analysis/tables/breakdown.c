/* The table `breakdown`: each GPU's span as compute, exposed communication, exposed copies and idle time. */
#include "analysis/idle/result.h"

enum {
    DEVICE,
    SPAN,
    COMPUTE,
    COMMUNICATION,
    COPY,
    IDLE,
    UNOBSERVED,
    HIDDEN_COMMUNICATION,
    HIDDEN_COPY,
    COMMUNICATION_OVERLAP,
    COPY_OVERLAP,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [DEVICE] = {"device", WSG_TYPE_ID, WSG_ESSENTIAL, "GPU"},
    [SPAN] = {"span_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [COMPUTE] = {"compute_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [COMMUNICATION] = {"communication_ns", WSG_TYPE_NANOSECONDS, WSG_IF_ANY, "exposed comm"},
    [COPY] = {"copy_ns", WSG_TYPE_NANOSECONDS, WSG_IF_ANY, "exposed copies"},
    [IDLE] = {"idle_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [UNOBSERVED] = {"unobserved_ns", WSG_TYPE_NANOSECONDS, WSG_IF_ANY, NULL},
    [HIDDEN_COMMUNICATION] = {"hidden_communication_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, "hidden comm"},
    [HIDDEN_COPY] = {"hidden_copy_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, "hidden copies"},
    [COMMUNICATION_OVERLAP] = {"communication_overlap_percent", WSG_TYPE_PERCENT, WSG_IF_ANY, "comm overlap"},
    [COPY_OVERLAP] = {"copy_overlap_percent", WSG_TYPE_PERCENT, WSG_IF_ANY, NULL},
};

static void fill(const struct wsg_shares *shares, struct wsg_cell *row)
{
    const uint64_t span_ns = shares->last_ns - shares->first_ns;
    const uint64_t communication_ns = shares->all_compute_and_communication.ns - shares->all_compute.ns;
    const uint64_t copy_ns = shares->all_kernels_and_copies.ns - shares->all_kernels.ns;
    row[SPAN] = wsg_cell_integer(span_ns);
    row[COMPUTE] = wsg_cell_integer(shares->compute.ns);
    row[COMMUNICATION] = wsg_cell_integer(communication_ns);
    row[COPY] = wsg_cell_integer(copy_ns);
    row[HIDDEN_COMMUNICATION] = wsg_cell_integer(shares->communication.ns - communication_ns);
    row[HIDDEN_COPY] = wsg_cell_integer(shares->copies.ns - copy_ns);
    row[COMMUNICATION_OVERLAP] = wsg_cell_percent(row[HIDDEN_COMMUNICATION].integer, shares->communication.ns);
    row[COPY_OVERLAP] = wsg_cell_percent(row[HIDDEN_COPY].integer, shares->copies.ns);
    /* The rest of the span holds work that was filtered out. */
    if (shares->sifted)
        return;
    row[IDLE] = wsg_cell_integer_if(shares->observed_ns > 0, shares->idle_ns);
    row[UNOBSERVED] = wsg_cell_integer(span_ns - shares->all_kernels_and_copies.ns - shares->idle_ns);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    struct wsg_sweep_result *result;
    const int status = wsg_idleness_find(study, &result, error);
    for (size_t lane = 1; status == 0 && lane < result->blind.lane_count; lane++) {
        const struct wsg_shares *shares = &result->shares[lane];
        struct wsg_cell *row = shares->worked ? wsg_table_add_row(table) : NULL;
        if (!row)
            continue;
        row[DEVICE] = wsg_lane_cell(study->recording, lane);
        if (shares->first_ns)
            fill(shares, row);
    }
    return status;
}

const struct wsg_analysis wsg_breakdown_analysis = {
    .name = "breakdown",
    .about = "compute, communication, copies and idle time by GPU",
    .columns = columns,
    .column_count = COLUMNS,
    .read_alone = read_alone,
};
