/* The model of `top` as tables, for `--once`. */
#ifndef WSG_TOP_TABLES_H
#define WSG_TOP_TABLES_H

#include "analysis/table.h"
#include "top/model.h"

enum { WSG_TOP_GPUS, WSG_TOP_HOST, WSG_TOP_NICS, WSG_TOP_PROCESSES, WSG_TOP_KERNELS, WSG_TOP_REGIONS, WSG_TOP_TABLES };

extern const char *const wsg_top_table_names[WSG_TOP_TABLES];

/* They borrow the model's text. Returns 0 or -ENOMEM; free them either way. */
int wsg_top_tabulate(const struct wsg_top *top, struct wsg_table tables[WSG_TOP_TABLES]);

#endif
