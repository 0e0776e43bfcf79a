/*
 * The little of AMD SMI's binary interface that is used: its calls with plain arguments, and where some members of
 * amdsmi_gpu_metrics_t lie in each major version. tests/cli/test_amd_smi*.py check it against AMD's own declarations.
 */
#ifndef WSG_AMD_SMI_ABI_H
#define WSG_AMD_SMI_ABI_H

#include <stdint.h>

enum {
    WSG_SMI_OLDEST_MAJOR = 24,
    WSG_SMI_OLDEST_MINOR = 5,
    WSG_SMI_NEWEST_MAJOR = 27,
    WSG_SMI_METRICS_BYTES = 32768, /* the largest so far has 4,736 */
    WSG_SMI_VERSION_BYTES = 256,
};

#define WSG_SMI_EACH_CONSTANT(X)                                                                                       \
    X(STATUS_SUCCESS, 0)                                                                                               \
    X(STATUS_NO_PERM, 10)                                                                                              \
    X(STATUS_NOT_INIT, 32)                                                                                             \
    X(STATUS_DRIVER_NOT_LOADED, 34)                                                                                    \
    X(INIT_AMD_GPUS, 2)                                                                                                \
    X(MEM_TYPE_VRAM, 0)

#ifndef WSG_SMI_STRUCT /* the check against AMD's header makes it the real type */
#define WSG_SMI_STRUCT(type) void
#endif

/* Each returns a status. */
#define WSG_SMI_EACH_CALL(X)                                                                                           \
    X(get_lib_version, (WSG_SMI_STRUCT(amdsmi_version_t) *))                                                           \
    X(init, (uint64_t))                                                                                                \
    X(shut_down, (void))                                                                                               \
    X(get_socket_handles, (uint32_t *, void **))                                                                       \
    X(get_processor_handles, (void *, uint32_t *, void **))                                                            \
    X(get_gpu_bdf_id, (void *, uint64_t *))                                                                            \
    X(get_gpu_memory_usage, (void *, unsigned, uint64_t *))                                                            \
    X(get_gpu_metrics_info, (void *, WSG_SMI_STRUCT(amdsmi_gpu_metrics_t) *))

/*
 * X(name, member, bytes of an element, elements, since, offset in versions 24 and 25, in 26, in 27). `since` is the
 * revision of the driver's table that brought it. Before 24.7 the struct ends after jpeg_activity, and before 26
 * jpeg_busy has only WSG_SMI_OLD_JPEG_ENGINES. Only the first of xcp_stats is read: their size grew within 26.
 */
#define WSG_SMI_EACH_METRIC(X)                                                                                         \
    X(FORMAT, common_header.format_revision, 1, 1, 0, 2, 2, 2)                                                         \
    X(REVISION, common_header.content_revision, 1, 1, 0, 3, 3, 3)                                                      \
    X(EDGE, temperature_edge, 2, 1, 0, 4, 4, 4)                                                                        \
    X(HOTSPOT, temperature_hotspot, 2, 1, 0, 6, 6, 6)                                                                  \
    X(MEMORY_TEMPERATURE, temperature_mem, 2, 1, 0, 8, 8, 8)                                                           \
    X(GFX_ACTIVITY, average_gfx_activity, 2, 1, 0, 16, 16, 16)                                                         \
    X(UMC_ACTIVITY, average_umc_activity, 2, 1, 0, 18, 18, 18)                                                         \
    X(MM_ACTIVITY, average_mm_activity, 2, 1, 0, 20, 20, 20)                                                           \
    X(AVERAGE_POWER, average_socket_power, 2, 1, 0, 22, 22, 22)                                                        \
    X(ENERGY, energy_accumulator, 8, 1, 1, 24, 24, 24)                                                                 \
    X(GFX_CLOCK, current_gfxclk, 2, 1, 0, 54, 54, 54)                                                                  \
    X(MEMORY_CLOCK, current_uclk, 2, 1, 0, 58, 58, 58)                                                                 \
    X(THROTTLERS, indep_throttle_status, 8, 1, 3, 112, 112, 120)                                                       \
    X(POWER, current_socket_power, 2, 1, 4, 120, 120, 128)                                                             \
    X(VCN_ACTIVITY, vcn_activity, 2, 4, 4, 122, 122, 130)                                                              \
    X(PCIE, pcie_bandwidth_inst, 8, 1, 4, 152, 152, 160)                                                               \
    X(XGMI_READ, xgmi_read_data_acc, 8, 8, 4, 184, 184, 192)                                                           \
    X(XGMI_WRITE, xgmi_write_data_acc, 8, 8, 4, 248, 248, 256)                                                         \
    X(GFX_CLOCKS, current_gfxclks, 2, 8, 4, 312, 312, 320)                                                             \
    X(JPEG_ACTIVITY, jpeg_activity, 2, 32, 5, 352, 352, 360)                                                           \
    X(CYCLES, accumulation_counter, 8, 1, 6, 424, 424, 440)                                                            \
    X(PROCHOT_CYCLES, prochot_residency_acc, 8, 1, 6, 432, 432, 448)                                                   \
    X(POWER_CYCLES, ppt_residency_acc, 8, 1, 6, 440, 440, 456)                                                         \
    X(SOCKET_HEAT_CYCLES, socket_thm_residency_acc, 8, 1, 6, 448, 448, 464)                                            \
    X(VR_HEAT_CYCLES, vr_thm_residency_acc, 8, 1, 6, 456, 456, 472)                                                    \
    X(HBM_HEAT_CYCLES, hbm_thm_residency_acc, 8, 1, 6, 464, 464, 480)                                                  \
    X(PARTITIONS, num_partition, 2, 1, 6, 472, 472, 488)                                                               \
    X(JPEG_BUSY, xcp_stats[0].jpeg_busy, 2, 40, 6, 512, 512, 528)                                                      \
    X(VCN_BUSY, xcp_stats[0].vcn_busy, 2, 4, 6, 576, 592, 608)

enum { WSG_SMI_OLD_JPEG_ENGINES = 32 };

#endif
