#include "nvidia/common_counters.h"

#include <string.h>

#include "base/array.h"

#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
#define SHARE(name, description, ...)                                                                                  \
    {                                                                                                                  \
        name, "%", description, {__VA_ARGS__}, false, false                                                            \
    }
#define RATE(name, unit, description, term, optional)                                                                  \
    {                                                                                                                  \
        name, unit, description, {term}, true, optional                                                                \
    }

const struct wsg_common_counter wsg_common_counters[] = {
    SHARE("gpu.sm_active", "time in which an SM had a warp, averaged over SMs", "sm__cycles_active" OF_PEAK),
    SHARE("gpu.sm_issue", "instructions executed, of the most possible", "sm__inst_executed_realtime" OF_PEAK),
    SHARE("gpu.tensor_active", "time in which the tensor cores worked",
          "sm__pipe_tensor_cycles_active_realtime" OF_PEAK),
    RATE("gpu.sm_clock", "Hz", "the SMs' clock", "gpc__cycles_elapsed.max", false),
    SHARE("gpu.dram_busy", "device memory traffic, of the most possible", "dram__read_throughput" OF_PEAK,
          "dram__write_throughput" OF_PEAK),
    RATE("gpu.dram_read", "B/s", "read from device memory", "dram__bytes_read.sum", false),
    RATE("gpu.dram_write", "B/s", "written to device memory", "dram__bytes_write.sum", false),
    RATE("gpu.pcie_rx", "B/s", "received over PCIe", "pcie__read_bytes.sum", false),
    RATE("gpu.pcie_tx", "B/s", "sent over PCIe", "pcie__write_bytes.sum", false),
    RATE("gpu.nvlink_rx", "B/s", "received over NVLink", "nvlrx__bytes.sum", true),
    RATE("gpu.nvlink_tx", "B/s", "sent over NVLink", "nvltx__bytes.sum", true),
};

const size_t wsg_common_counter_count = WSG_COUNT_OF(wsg_common_counters);

const struct wsg_common_counter *wsg_common_counter_find(const char *name)
{
    for (size_t i = 0; i < wsg_common_counter_count; i++)
        if (strcmp(wsg_common_counters[i].name, name) == 0)
            return &wsg_common_counters[i];
    return NULL;
}
