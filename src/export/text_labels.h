/* Short labels for a column of names, with different names kept apart. */
#ifndef WSG_EXPORT_TEXT_LABELS_H
#define WSG_EXPORT_TEXT_LABELS_H

#include "analysis/table.h"
#include "export/text_fit.h"

struct wsg_row_label {
    size_t row;
    struct wsg_cell name;
    char *whole; /* printable, without boilerplate where that loses no distinction */
    char *text;  /* cut to the width; NULL before wsg_labels_fit */
    struct wsg_emphasis emphasis;
};

struct wsg_labels {
    struct wsg_row_label *rows;
    size_t count;
    size_t widest; /* of the whole texts */
};

/* For the table's first rows. These two return 0 or -ENOMEM; free the labels either way. */
int wsg_labels_init(struct wsg_labels *labels, const struct wsg_table *table, size_t column, size_t rows,
                    bool full_names);
int wsg_labels_fit(struct wsg_labels *labels, size_t width);

void wsg_labels_free(struct wsg_labels *labels);

#endif
