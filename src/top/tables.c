#include "top/tables.h"

#include <errno.h>

const char *const wsg_top_table_names[WSG_TOP_TABLES] = {"gpus", "host", "nics", "processes", "kernels", "regions"};

/* In the order in which fill_gpu gives them. */
static const struct wsg_column gpu_columns[] = {
    {"gpu", WSG_TYPE_WORD, WSG_ESSENTIAL, "GPU"},
    {"busy_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    {"memory_used_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, "memory"},
    {"memory_bytes", WSG_TYPE_BYTES, WSG_USEFUL, "of"},
    {"power_watts", WSG_TYPE_WATTS, WSG_ESSENTIAL, NULL},
    {"temperature_celsius", WSG_TYPE_REAL, WSG_ESSENTIAL, "°C"},
    {"sm_clock_hz", WSG_TYPE_REAL, WSG_USEFUL, "clock Hz"},
    {"throttled", WSG_TYPE_WORD, WSG_USEFUL, NULL},
    {"sm_active_percent", WSG_TYPE_PERCENT, WSG_USEFUL, "SM"},
    {"tensor_active_percent", WSG_TYPE_PERCENT, WSG_USEFUL, "tensor"},
    {"dram_busy_percent", WSG_TYPE_PERCENT, WSG_USEFUL, "DRAM"},
    {"power_limit_watts", WSG_TYPE_WATTS, WSG_DETAIL, NULL},
    {"fan_percent", WSG_TYPE_PERCENT, WSG_DETAIL, NULL},
    {"pcie_rx_bytes_per_s", WSG_TYPE_BYTES_PER_SECOND, WSG_DETAIL, "PCIe rx"},
    {"pcie_tx_bytes_per_s", WSG_TYPE_BYTES_PER_SECOND, WSG_DETAIL, "PCIe tx"},
    {"link_rx_bytes_per_s", WSG_TYPE_BYTES_PER_SECOND, WSG_DETAIL, "link rx"},
    {"link_tx_bytes_per_s", WSG_TYPE_BYTES_PER_SECOND, WSG_DETAIL, "link tx"},
    {"name", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, "model"},
    {"bus_id", WSG_TYPE_WORD, WSG_DETAIL, NULL},
    {"uuid", WSG_TYPE_WORD, WSG_DETAIL, NULL},
};

static const struct wsg_column host_columns[] = {
    {"cores", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    {"load_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    {"clock_hz", WSG_TYPE_REAL, WSG_USEFUL, "clock Hz"},
    {"memory_used_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, NULL},
    {"memory_available_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, "available"},
};

static const struct wsg_column nic_columns[] = {
    {"name", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    {"rdma", WSG_TYPE_BOOLEAN, WSG_IF_ANY, "RDMA"},
    {"rx_bytes_per_s", WSG_TYPE_BYTES_PER_SECOND, WSG_ESSENTIAL, "rx"},
    {"tx_bytes_per_s", WSG_TYPE_BYTES_PER_SECOND, WSG_ESSENTIAL, "tx"},
};

static const struct wsg_column process_columns[] = {
    {"pid", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    {"user", WSG_TYPE_WORD, WSG_USEFUL, NULL},
    {"gpus", WSG_TYPE_WORD, WSG_IF_ANY, "GPU"},
    {"gpu_memory_bytes", WSG_TYPE_BYTES, WSG_IF_ANY, "GPU memory"},
    {"cpu_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, "CPU"},
    {"rss_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, "RSS"},
    {"threads", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    {"command", WSG_TYPE_PATH, WSG_ESSENTIAL, NULL},
};

static const struct wsg_column kernel_columns[] = {
    {"pid", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    {"program", WSG_TYPE_WORD, WSG_DETAIL, NULL},
    {"gpu_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, "GPU time"},
    {"runs_per_s", WSG_TYPE_REAL, WSG_USEFUL, "runs/s"},
    {"mean_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    {"count", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    {"total_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    {"estimated", WSG_TYPE_BOOLEAN, WSG_IF_ANY, NULL},
    {"name", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, "kernel"},
};

static const struct wsg_column region_columns[] = {
    {"pid", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    {"program", WSG_TYPE_WORD, WSG_DETAIL, NULL},
    {"gpu_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, "GPU time"},
    {"ranges_per_s", WSG_TYPE_REAL, WSG_USEFUL, "ranges/s"},
    {"host_mean_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, "on host"},
    {"ranges", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    {"gpu_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, "total"},
    {"estimated", WSG_TYPE_BOOLEAN, WSG_IF_ANY, NULL},
    {"path", WSG_TYPE_PATH, WSG_ESSENTIAL, "region"},
};

static struct wsg_cell whole(double value)
{
    const bool known = value >= 0 && value < 1e19;
    return wsg_cell_integer_if(known, known ? (uint64_t)(value + 0.5) : 0);
}

static struct wsg_cell word(const char *text)
{
    return wsg_cell_word(text ? text : "");
}

static void fill_gpu(const struct wsg_top_gpu *gpu, struct wsg_cell *cell)
{
    const struct wsg_gpu_identity *identity = &gpu->source->identity;
    const double *values = gpu->values;
    *cell++ = word(gpu->label);
    *cell++ = wsg_cell_real(values[WSG_GPU_BUSY]);
    *cell++ = whole(values[WSG_GPU_MEMORY]);
    *cell++ = wsg_cell_integer_if(identity->memory_bytes > 0, identity->memory_bytes);
    *cell++ = wsg_cell_real(values[WSG_GPU_POWER]);
    *cell++ = wsg_cell_real(values[WSG_GPU_TEMPERATURE]);
    *cell++ = wsg_cell_real(values[WSG_GPU_CLOCK]);
    *cell++ = word(gpu->throttled);
    for (size_t i = WSG_GPU_SM; i <= WSG_GPU_POWER_LIMIT; i++)
        *cell++ = wsg_cell_real(values[i]);
    *cell++ = wsg_cell_real(values[WSG_GPU_FAN]);
    for (size_t i = WSG_GPU_PCIE_RX; i <= WSG_GPU_LINK_TX; i++)
        *cell++ = whole(values[i]);
    *cell++ = word(identity->name);
    *cell++ = word(identity->bus_id);
    *cell = word(identity->uuid);
}

static void fill_host(const struct wsg_top *top, struct wsg_cell *cell)
{
    *cell++ = wsg_cell_integer_if(top->core_count > 0, top->core_count);
    *cell++ = wsg_cell_real(top->host[WSG_HOST_LOAD]);
    *cell++ = wsg_cell_real(top->host[WSG_HOST_CLOCK]);
    *cell++ = whole(top->host[WSG_HOST_USED]);
    *cell = whole(top->host[WSG_HOST_AVAILABLE]);
}

static void fill_nic(const struct wsg_top_nic *nic, struct wsg_cell *cell)
{
    *cell++ = word(nic->name);
    *cell++ = wsg_cell_integer(nic->rdma);
    *cell++ = whole(nic->rates[0]);
    *cell = whole(nic->rates[1]);
}

static void fill_process(const struct wsg_top_process *process, struct wsg_cell *cell)
{
    *cell++ = wsg_cell_integer_if(process->pid > 0, (uint64_t)process->pid);
    *cell++ = word(process->owner.user);
    *cell++ = word(process->gpus);
    *cell++ = whole(process->gpu_bytes);
    *cell++ = wsg_cell_real(process->cpu_percent);
    *cell++ = whole(process->resident_bytes);
    *cell++ = whole(process->threads);
    *cell = word(process->owner.command);
}

static void fill_work(const struct wsg_top_work *work, bool of_regions, struct wsg_cell *cell)
{
    *cell++ = wsg_cell_integer(work->program->pid);
    *cell++ = word(work->program->program);
    *cell++ = wsg_cell_real(wsg_top_work_percent(work));
    *cell++ = wsg_cell_real(wsg_top_work_rate(work, of_regions));
    *cell++ = whole(wsg_top_work_mean_ns(work, of_regions));
    *cell++ = whole(of_regions ? work->row->total.ranges : work->row->total.count);
    *cell++ = whole(work->row->total.gpu_ns);
    *cell++ = wsg_cell_integer(work->program->totals.budget > 0);
    *cell = word(work->row->name);
}

#define TABLE_OF(list) ((struct wsg_table){.columns = (list), .column_count = WSG_COUNT_OF(list)})

int wsg_top_tabulate(const struct wsg_top *top, struct wsg_table tables[WSG_TOP_TABLES])
{
    tables[WSG_TOP_GPUS] = TABLE_OF(gpu_columns);
    tables[WSG_TOP_HOST] = TABLE_OF(host_columns);
    tables[WSG_TOP_NICS] = TABLE_OF(nic_columns);
    tables[WSG_TOP_PROCESSES] = TABLE_OF(process_columns);
    tables[WSG_TOP_KERNELS] = TABLE_OF(kernel_columns);
    tables[WSG_TOP_REGIONS] = TABLE_OF(region_columns);
    struct wsg_cell *row;
    for (size_t i = 0; i < top->gpu_count && (row = wsg_table_add_row(&tables[WSG_TOP_GPUS])); i++)
        fill_gpu(&top->gpus[i], row);
    if ((row = wsg_table_add_row(&tables[WSG_TOP_HOST])))
        fill_host(top, row);
    for (size_t i = 0; i < top->nic_count && (row = wsg_table_add_row(&tables[WSG_TOP_NICS])); i++)
        fill_nic(&top->nics[i], row);
    for (size_t i = 0; i < top->process_count && (row = wsg_table_add_row(&tables[WSG_TOP_PROCESSES])); i++)
        fill_process(&top->processes[i], row);
    for (size_t kind = 0; kind < WSG_ACTIVE_LISTS; kind++) {
        const struct wsg_top_work_list *list = &top->activity.lists[kind];
        for (size_t i = 0; i < list->count && (row = wsg_table_add_row(&tables[WSG_TOP_KERNELS + kind])); i++)
            fill_work(&list->items[i], kind == WSG_ACTIVE_REGIONS, row);
    }
    for (size_t i = 0; i < WSG_TOP_TABLES; i++)
        if (tables[i].out_of_memory)
            return -ENOMEM;
    return 0;
}
