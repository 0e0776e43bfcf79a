#include "launcher/capture_list.h"

static const struct wsg_capture_files drm_card[] = {
    {.patterns = "device/uevent", .lines = "DRIVER= PCI_CLASS= PCI_ID= PCI_SUBSYS_ID= PCI_SLOT_NAME="},
    {.patterns = "device/{vendor,device,revision,subsystem_vendor,subsystem_device,product_name,power/runtime_status}"},
    {.patterns = "device/mem_info_{vram,gtt}_{total,used} device/hwmon/hwmon*/{name,*_label}"},
    {.patterns = "device/{gpu,mem,vcn}_busy_percent device/{gpu_metrics,pp_dpm_[sm]clk}", .wakes = true},
    {.patterns = "device/current_{link_speed,link_width,compute_partition,memory_partition}", .wakes = true},
    {.patterns = "device/hwmon/hwmon*/{temp?_input,freq?_input,power1_{input,average,cap},pwm1}", .wakes = true},
    {0},
};

static const struct wsg_capture_files kfd_node[] = {
    {.patterns = "gpu_id"},
    {.patterns = "properties",
     .lines = "cpu_cores_count simd_ gfx_target_version vendor_id device_id location_id domain drm_render_minor "
              "num_xcc num_sdma_ fw_version"},
    {0},
};

static const struct wsg_capture_files nvidia_gpu[] = {{.patterns = "information", .lines = "Model: Video Bus"}, {0}};

static const struct wsg_capture_files module[] = {{.patterns = "version initstate"}, {0}};

static const struct wsg_capture_files proc[] = {
    {.patterns = "sys/kernel/osrelease"},
    {.patterns = "stat", .lines = "cpu"},
    {.patterns = "cpuinfo", .lines = "processor vendor_id model cpu flags"},
    {.patterns = "meminfo", .lines = "Mem Swap"},
    {.patterns = "net/dev 1/net/dev", .lists_nics = true},
    {0},
};

static const struct wsg_capture_files processors[] = {
    {.patterns = "online possible cpu[0-9]*/cpufreq/{scaling_cur_freq,cpuinfo_max_freq}"},
    {0},
};

static const struct wsg_capture_files interface[] = {
    {.patterns = "operstate type mtu device/{vendor,device}"},
    {.patterns = "speed", .wakes = true},
    {0},
};

static const struct wsg_capture_files rdma_device[] = {
    {.patterns = "fw_ver hca_type node_type ports/*/{state,phys_state,rate,link_layer}"},
    {.patterns = "{ports/*/,}{counters,hw_counters}/*"},
    {0},
};

const struct wsg_capture_kind wsg_capture_kinds[] = {
    {"proc", NULL, false, proc},
    {"sys/module/{amdgpu,nvidia,mlx5_core,bnxt_re,ionic}", NULL, false, module},
    {"sys/devices/system/cpu", NULL, false, processors},
    {"sys/class/drm/card[0-9]*", "-", false, drm_card},
    {"sys/class/kfd/kfd/topology/nodes/[0-9]*", NULL, false, kfd_node},
    {"proc/driver/nvidia/gpus/*", NULL, false, nvidia_gpu},
    {"sys/class/net/*", NULL, true, interface},
    {"sys/class/infiniband/*", NULL, true, rdma_device},
    {0},
};
