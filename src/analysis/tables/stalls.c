/* The table `stalls`: PC samples by kernel and reason. */
#include <errno.h>

#include "analysis/analysis.h"
#include "analysis/profile.h"

enum { KERNEL, STALL, SAMPLES, SHARE, KERNEL_SHARE, ESTIMATED, NOT_ISSUED, REASON, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    [KERNEL] = {"kernel", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, NULL},
    [STALL] = {"stall", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [SAMPLES] = {"samples", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [SHARE] = {"share_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [KERNEL_SHARE] = {"kernel_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, "of kernel"},
    [ESTIMATED] = {"estimated", WSG_TYPE_BOOLEAN, WSG_IF_ANY, NULL},
    [NOT_ISSUED] = {"not_issued", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [REASON] = {"reason", WSG_TYPE_WORD, WSG_SPELT_OUT, NULL},
};

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    struct wsg_keyed *kernels = state;
    int result = wsg_profile_read(study->profile, study->recording, study->names, study->filter, error);
    if (result == 0)
        result = wsg_profile_kernels(study->profile, kernels);
    for (size_t i = 0; i < kernels->count && result == 0; i++) {
        const struct wsg_pc_kernel *kernel = wsg_keyed_at(kernels, i);
        for (size_t j = 0; j < kernel->stalls.count; j++) {
            const struct wsg_stall *stall = &kernel->stalls.items[j];
            struct wsg_cell *row = wsg_table_add_row(table);
            if (!row)
                return -ENOMEM;
            if (kernel->key)
                row[KERNEL] = wsg_cell_text(wsg_names_demangled(study->names, kernel->key));
            row[STALL] = wsg_cell_text(wsg_stall_name(study->recording, stall->reason));
            row[SAMPLES] = wsg_cell_integer(stall->count.samples);
            row[SHARE] = wsg_cell_percent(stall->count.samples, study->profile->kept);
            row[KERNEL_SHARE] = wsg_cell_percent(stall->count.samples, kernel->stalls.all.samples);
            row[ESTIMATED] = wsg_cell_integer(kernel->estimated);
            row[NOT_ISSUED] = wsg_cell_integer(stall->count.not_issued);
            row[REASON] = wsg_cell_word(wsg_strings_get(&study->recording->strings, stall->reason).bytes);
        }
    }
    return result;
}

static void release(void *state)
{
    wsg_pc_kernels_free(state);
}

const struct wsg_analysis wsg_stalls_analysis = {
    .name = "stalls",
    .about = "PC samples by kernel and reason for waiting",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "samples",
    .state_bytes = sizeof(struct wsg_keyed),
    .read_alone = read_alone,
    .release = release,
};
