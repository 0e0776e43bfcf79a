/* The table `sampling`: the PC samples of each process and GPU, reconciled with CUPTI's own total. */
#include "analysis/analysis.h"
#include "analysis/profile.h"

enum {
    RANK,
    PID,
    DEVICE,
    SCOPE,
    TOTAL,
    SAMPLES,
    NON_USER,
    DROPPED,
    UNEXPLAINED,
    EXCESS,
    UNTRACED,
    NOT_ISSUED,
    PERIOD,
    HOST,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [RANK] = {"rank", WSG_TYPE_ID, WSG_IF_ANY, NULL},
    [PID] = {"pid", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [DEVICE] = {"device", WSG_TYPE_ID, WSG_ESSENTIAL, "GPU"},
    [SCOPE] = {"scope", WSG_TYPE_PATH, WSG_IF_ANY, NULL},
    [TOTAL] = {"total", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [SAMPLES] = {"samples", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [NON_USER] = {"non_user", WSG_TYPE_COUNT, WSG_ESSENTIAL, "non-user"},
    [DROPPED] = {"dropped", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [UNEXPLAINED] = {"unexplained", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [EXCESS] = {"excess", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [UNTRACED] = {"untraced", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [NOT_ISSUED] = {"not_issued", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [PERIOD] = {"period_cycles", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [HOST] = {"host", WSG_TYPE_WORD, WSG_IF_VARIED, NULL},
};

static void fill(const struct wsg_recording *recording, const struct wsg_pc_sampling *sampling, struct wsg_cell *row)
{
    const struct wsg_stream *stream = &recording->streams[sampling->key.stream];
    const struct wsg_pc_remainder rest = wsg_pc_remainder_of(sampling);
    row[RANK] = wsg_cell_integer_if(stream->rank >= 0, (uint64_t)stream->rank);
    row[PID] = wsg_cell_integer_if(stream->pid > 0, stream->pid);
    row[HOST] = wsg_cell_word(stream->host);
    row[DEVICE] = wsg_cell_integer_if(sampling->key.device > 0, sampling->key.device - 1);
    row[SCOPE] = wsg_cell_word(wsg_strings_get(&recording->strings, sampling->key.scope).bytes);
    row[SAMPLES] = wsg_cell_integer(sampling->count.samples);
    row[NOT_ISSUED] = wsg_cell_integer(sampling->count.not_issued);
    row[UNTRACED] = wsg_cell_integer(sampling->untraced);
    row[TOTAL] = wsg_cell_integer_if(sampling->totalled, sampling->total);
    row[NON_USER] = wsg_cell_integer_if(sampling->totalled, sampling->non_user);
    row[DROPPED] = wsg_cell_integer_if(sampling->totalled, sampling->dropped);
    row[UNEXPLAINED] = wsg_cell_integer_if(sampling->totalled, rest.unexplained);
    row[EXCESS] = wsg_cell_integer_if(sampling->totalled, rest.excess);
    row[PERIOD] = wsg_cell_integer_if(sampling->period_cycles && !sampling->period_varies, sampling->period_cycles);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    const struct wsg_keyed *samplings = &study->profile->samplings;
    int result = wsg_profile_read(study->profile, study->recording, study->names, study->filter, error);
    struct wsg_cell *row;
    for (size_t i = 0; result == 0 && i < samplings->count && (row = wsg_table_add_row(table)); i++)
        fill(study->recording, wsg_keyed_at(samplings, i), row);
    return result;
}

const struct wsg_analysis wsg_sampling_analysis = {
    .name = "sampling",
    .about = "PC samples by process and GPU, against CUPTI's total",
    .columns = columns,
    .column_count = COLUMNS,
    .read_alone = read_alone,
};
