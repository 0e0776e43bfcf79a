/* The quantities that every vendor's GPUs have, as rows for a collector's table. It numbers them itself. */
#ifndef WSG_SAMPLER_GPU_QUANTITIES_H
#define WSG_SAMPLER_GPU_QUANTITIES_H

/* clang-format off */
#define WSG_GPU_QUANTITIES \
    [BUSY] = {"gpu.busy", "%", "time in which the GPU had work", false}, \
    [MEMORY_BUSY] = {"gpu.memory_busy", "%", "time in which device memory was read or written", false}, \
    [MEMORY_USED] = {"gpu.memory_used", "B", "device memory in use", false}, \
    [POWER] = {"gpu.power", "W", "power drawn by the board; a moment's may exceed the limit", false}, \
    [TEMPERATURE] = {"gpu.temperature", "°C", "the chip's temperature", false}, \
    [SM_CLOCK] = {"gpu.sm_clock", "Hz", "the SMs' clock", false}, \
    [THROTTLED] = {"gpu.throttled", "%", "time in which the clock was held down, by reason", false}, \
    [PROCESS_MEMORY] = {"process.gpu_memory", "B", "device memory that a process holds", false}, \
    [ENERGY] = {"gpu.energy", "J/s", "the board's energy counter, whose total is in joules", false}, \
    [POWER_LIMIT] = {"gpu.power_limit", "W", "the power at which the clock is held down", false}, \
    [MEMORY_TEMPERATURE] = {"gpu.memory_temperature", "°C", "the memory's temperature", false}, \
    [MEMORY_CLOCK] = {"gpu.memory_clock", "Hz", "the memory's clock", false}, \
    [FAN] = {"gpu.fan", "%", "the fan's speed, of its highest", false}
/* clang-format on */

#endif
