/* The numbered list of sampled kernels to choose from. */
#include <errno.h>

#include "base/units.h"
#include "export/listing.h"

enum { NUMBER, SAMPLES, SHARE, TOP_STALL, NAME, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    [NUMBER] = {"number", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [SAMPLES] = {"samples", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [SHARE] = {"share_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [TOP_STALL] = {"top_stall", WSG_TYPE_WORD, WSG_USEFUL, NULL},
    [NAME] = {"kernel", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, NULL},
};

int wsg_render_kernel_list(FILE *out, const struct wsg_profile *profile, const struct wsg_keyed *kernels,
                           const bool *chosen, const struct wsg_style *style)
{
    struct wsg_table table = {.columns = columns, .column_count = COLUMNS};
    for (size_t i = 0; i < kernels->count; i++) {
        const struct wsg_pc_kernel *kernel = wsg_keyed_at(kernels, i);
        struct wsg_cell *row = chosen[i] ? wsg_table_add_row(&table) : NULL;
        if (!row)
            continue;
        row[NUMBER] = wsg_cell_integer(i + 1);
        row[SAMPLES] = wsg_cell_integer(kernel->stalls.all.samples);
        row[SHARE] = wsg_cell_percent(kernel->stalls.all.samples, profile->kept);
        row[TOP_STALL] = wsg_cell_text(wsg_stall_name(profile->names->recording, kernel->stalls.items[0].reason));
        row[NAME] = wsg_cell_text(wsg_names_demangled(profile->names, kernel->key));
    }
    struct wsg_style own = *style;
    own.caption = "no.";
    own.lead = columns[NUMBER].name;
    int result = table.out_of_memory ? -ENOMEM : wsg_render_text(out, &table, &own);
    if (result == 0 && wsg_rows_shown(&table, style) < table.rows)
        fprintf(out, "and %s more\n", wsg_label_count(table.rows - style->limit).text);
    wsg_table_free(&table);
    return result;
}
