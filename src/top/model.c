#include "top/model.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static const struct gpu_name {
    const char *name;
    enum wsg_gpu_value value;
    const char *link;
} gpu_names[] = {
    {"gpu.busy", WSG_GPU_BUSY, NULL},
    {"gpu.memory_used", WSG_GPU_MEMORY, NULL},
    {"gpu.power", WSG_GPU_POWER, NULL},
    {"gpu.sm_active", WSG_GPU_SM, NULL},
    {"gpu.tensor_active", WSG_GPU_TENSOR, NULL},
    {"gpu.dram_busy", WSG_GPU_DRAM, NULL},
    {"gpu.power_limit", WSG_GPU_POWER_LIMIT, NULL},
    {"gpu.temperature", WSG_GPU_TEMPERATURE, NULL},
    {"gpu.sm_clock", WSG_GPU_CLOCK, NULL},
    {"gpu.fan", WSG_GPU_FAN, NULL},
    {"gpu.pcie_rx", WSG_GPU_PCIE_RX, NULL},
    {"gpu.pcie_tx", WSG_GPU_PCIE_TX, NULL},
    {"gpu.nvlink_rx", WSG_GPU_LINK_RX, "NVLink"},
    {"gpu.nvlink_tx", WSG_GPU_LINK_TX, "NVLink"},
    {"gpu.xgmi_rx", WSG_GPU_LINK_RX, "XGMI"},
    {"gpu.xgmi_tx", WSG_GPU_LINK_TX, "XGMI"},
};

static const char *const host_names[WSG_HOST_VALUES] = {"cpu.load", "cpu.frequency", "host.memory_used",
                                                        "host.memory_available"};
static const char *const nic_names[] = {"net.rx", "net.tx", "rdma.rx", "rdma.tx"};

static bool is(const struct wsg_reading *reading, const char *name)
{
    return strcmp(reading->quantity->name, name) == 0;
}

static void forget(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

static void clear_histories(struct wsg_history *histories, size_t count)
{
    for (size_t i = 0; i < count * WSG_HISTORY_TICKS; i++)
        histories[i / WSG_HISTORY_TICKS].values[i % WSG_HISTORY_TICKS] = NAN;
}

static void add_to(double *sum, double value)
{
    *sum = isnan(*sum) ? value : *sum + value;
}

static void add_word(char *list, size_t size, const char *word)
{
    size_t used = strlen(list);
    snprintf(list + used, size - used, "%s%s", used ? "," : "", word);
}

static int compare_gpus(const void *left, const void *right)
{
    const struct wsg_loop_gpu *a = ((const struct wsg_top_gpu *)left)->source;
    const struct wsg_loop_gpu *b = ((const struct wsg_top_gpu *)right)->source;
    int order = strcmp(b->collector, a->collector);
    order = order ? order : (a->identity.index > b->identity.index) - (a->identity.index < b->identity.index);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static void label_gpus(struct wsg_top *top)
{
    qsort(top->gpus, top->gpu_count, sizeof *top->gpus, compare_gpus);
    unsigned instances = 0;
    for (struct wsg_top_gpu *gpu = top->gpus; gpu < top->gpus + top->gpu_count; gpu++) {
        const struct wsg_gpu_identity *identity = &gpu->source->identity;
        instances = gpu > top->gpus && gpu[-1].source->identity.index == identity->index ? instances : 0;
        if (identity->uuid && strncmp(identity->uuid, "MIG-", 4) == 0)
            snprintf(gpu->label, sizeof gpu->label, "%u.%u", (unsigned)identity->index, instances++);
        else
            snprintf(gpu->label, sizeof gpu->label, "%u", (unsigned)identity->index);
    }
}

static struct wsg_top_gpu *find_gpu(struct wsg_top *top, const struct wsg_loop_gpu *source)
{
    for (size_t i = 0; i < top->gpu_count; i++)
        if (top->gpus[i].source == source)
            return &top->gpus[i];
    return NULL;
}

static int add_gpu(struct wsg_top *top, const struct wsg_loop_gpu *source)
{
    if (WSG_RESERVE(top->gpus, top->gpu_capacity, top->gpu_count + 1) < 0)
        return -ENOMEM;
    top->gpus[top->gpu_count].source = source;
    clear_histories(top->gpus[top->gpu_count++].histories, WSG_GPU_HISTORIES);
    label_gpus(top);
    return 0;
}

/* Power is the everyday reason, so the others go before it, where a narrow column still shows them. */
static void take_reason(struct wsg_top_gpu *gpu, const struct wsg_reading *reading)
{
    char earlier[sizeof gpu->throttled];
    memcpy(earlier, gpu->throttled, sizeof earlier);
    const bool first = !*earlier || strcmp(earlier, "no") == 0, everyday = strcmp(reading->subject, "power") == 0;
    if (first)
        snprintf(gpu->throttled, sizeof earlier, "%s", reading->value > 0 ? reading->subject : "no");
    else if (reading->value > 0)
        snprintf(gpu->throttled, sizeof earlier, "%s,%s", everyday ? earlier : reading->subject,
                 everyday ? reading->subject : earlier);
}

static void take_gpu(struct wsg_top_gpu *gpu, const struct wsg_reading *reading)
{
    gpu->silent = false;
    if (is(reading, "gpu.throttled"))
        take_reason(gpu, reading);
    /* A link's parts are summed; the parts of anything else are no value of the whole GPU. */
    for (const struct gpu_name *at = gpu_names; at < gpu_names + WSG_COUNT_OF(gpu_names); at++) {
        if (is(reading, at->name) && (at->link || !*reading->subject)) {
            add_to(&gpu->values[at->value], reading->value);
            gpu->link = at->link ? at->link : gpu->link;
        }
    }
}

static int take_process(struct wsg_top *top, struct wsg_map *places, const struct wsg_reading *reading)
{
    const pid_t pid = (pid_t)strtol(reading->subject, NULL, 10);
    size_t *place = wsg_map_put(places, (uint64_t)pid);
    if (!place || WSG_RESERVE(top->processes, top->process_capacity, top->process_count + 1) < 0)
        return -ENOMEM;
    if (!*place) {
        top->processes[top->process_count] =
            (struct wsg_top_process){pid, .gpu_bytes = NAN, .cpu_percent = NAN, .resident_bytes = NAN, .threads = NAN};
        *place = ++top->process_count;
    }
    struct wsg_top_process *process = &top->processes[*place - 1];
    if (is(reading, "process.gpu_memory") && reading->gpu) {
        add_to(&process->gpu_bytes, reading->value);
        add_word(process->gpus, sizeof process->gpus, find_gpu(top, reading->gpu)->label);
    } else if (is(reading, "process.user_time") || is(reading, "process.kernel_time")) {
        add_to(&process->cpu_percent, 100 * reading->value);
        process->seen_ns = WSG_MAX(process->seen_ns, reading->end_ns);
    } else if (is(reading, "process.rss")) {
        process->resident_bytes = reading->value;
        process->seen_ns = WSG_MAX(process->seen_ns, reading->end_ns);
    } else if (is(reading, "process.threads")) {
        process->threads = reading->value;
    }
    return 0;
}

static int take_nic(struct wsg_top *top, const struct wsg_reading *reading, size_t name)
{
    const bool rdma = name >= 2;
    size_t place = 0;
    while (place < top->nic_count &&
           (top->nics[place].rdma != rdma || strcmp(top->nics[place].name, reading->subject) != 0))
        place++;
    if (place == top->nic_count) {
        if (WSG_RESERVE(top->nics, top->nic_capacity, top->nic_count + 1) < 0)
            return -ENOMEM;
        struct wsg_top_nic *nic = &top->nics[top->nic_count++];
        *nic = (struct wsg_top_nic){.rdma = rdma, .rates = {NAN, NAN}};
        memcpy(nic->name, reading->subject, sizeof nic->name);
        clear_histories(nic->histories, 2);
    }
    top->nics[place].rates[name % 2] = reading->value;
    return 0;
}

static int take_host(struct wsg_top *top, const struct wsg_reading *reading)
{
    for (size_t i = 0; i < WSG_COUNT_OF(nic_names); i++)
        if (is(reading, nic_names[i]))
            return take_nic(top, reading, i);
    for (size_t i = 0; i < WSG_HOST_VALUES && !*reading->subject; i++)
        if (is(reading, host_names[i]))
            top->host[i] = reading->value;
    if (!*reading->subject || !is(reading, host_names[WSG_HOST_LOAD]))
        return 0;
    if (WSG_RESERVE(top->cores, top->core_capacity, top->core_count + 1) < 0)
        return -ENOMEM;
    top->cores[top->core_count++] = reading->value;
    return 0;
}

/* The readings of a process that has ended take a while to go stale, but are older than the others'. */
static void settle_processes(struct wsg_top *top)
{
    uint64_t newest_ns = 0;
    for (size_t i = 0; i < top->process_count; i++)
        newest_ns = WSG_MAX(newest_ns, top->processes[i].seen_ns);
    size_t kept = 0;
    for (struct wsg_top_process *process = top->processes; process < top->processes + top->process_count; process++) {
        if (process->seen_ns ? process->seen_ns + top->interval_ns / 2 < newest_ns : isnan(process->gpu_bytes))
            continue;
        process->owner = wsg_owner_of(&top->owners, top->root, process->pid);
        if (*process->owner.user || !process->seen_ns) /* or it has ended since */
            top->processes[kept++] = *process;
    }
    top->process_count = kept;
    wsg_owners_sweep(&top->owners);
}

static int compare_nics(const void *left, const void *right)
{
    const struct wsg_top_nic *a = left, *b = right;
    const int order = (a->peak < b->peak) - (a->peak > b->peak);
    return order ? order : strverscmp(a->name, b->name);
}

static void settle_nics(struct wsg_top *top)
{
    size_t kept = 0;
    for (struct wsg_top_nic *nic = top->nics; nic < top->nics + top->nic_count; nic++) {
        nic->peak = fmax(wsg_history_peak(&nic->histories[0]), wsg_history_peak(&nic->histories[1]));
        if (nic->peak > 0 || !isnan(nic->rates[0]) || !isnan(nic->rates[1]))
            top->nics[kept++] = *nic;
    }
    top->nic_count = kept;
    if (kept)
        qsort(top->nics, kept, sizeof *top->nics, compare_nics);
}

static void add_tick(struct wsg_top *top, bool known)
{
    const size_t at = top->ticks++ % WSG_HISTORY_TICKS;
    top->load_history.values[at] = known ? (float)top->host[WSG_HOST_LOAD] : NAN;
    top->memory_history.values[at] = known ? (float)top->host[WSG_HOST_USED] : NAN;
    for (struct wsg_top_gpu *gpu = top->gpus; gpu < top->gpus + top->gpu_count; gpu++)
        for (size_t i = 0; i < WSG_GPU_HISTORIES; i++)
            gpu->histories[i].values[at] = known ? (float)gpu->values[i] : NAN;
    for (struct wsg_top_nic *nic = top->nics; nic < top->nics + top->nic_count; nic++)
        for (size_t i = 0; i < 2; i++)
            nic->histories[i].values[at] = known ? (float)nic->rates[i] : NAN;
}

int wsg_top_update(struct wsg_top *top, const struct wsg_reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (readings[i].gpu && !find_gpu(top, readings[i].gpu) && add_gpu(top, readings[i].gpu) < 0)
            return -ENOMEM;
    top->process_count = top->core_count = 0;
    forget(top->host, WSG_HOST_VALUES);
    for (struct wsg_top_gpu *gpu = top->gpus; gpu < top->gpus + top->gpu_count; gpu++) {
        forget(gpu->values, WSG_GPU_VALUES);
        gpu->throttled[0] = '\0';
        gpu->silent = true;
    }
    for (size_t i = 0; i < top->nic_count; i++)
        forget(top->nics[i].rates, 2);
    struct wsg_map places = WSG_MAP_OF(size_t); /* of the processes, plus 1 */
    int result = 0;
    for (const struct wsg_reading *reading = readings; reading < readings + count && result == 0; reading++) {
        if (wsg_name_in_group(reading->quantity->name, "process"))
            result = take_process(top, &places, reading);
        else if (reading->gpu)
            take_gpu(find_gpu(top, reading->gpu), reading);
        else
            result = take_host(top, reading);
    }
    wsg_map_free(&places);
    settle_processes(top);
    add_tick(top, true);
    settle_nics(top);
    return result;
}

void wsg_top_skip(struct wsg_top *top, uint64_t ticks)
{
    for (uint64_t i = 0; i < WSG_MIN(ticks, WSG_HISTORY_TICKS); i++)
        add_tick(top, false);
}

double wsg_history_at(const struct wsg_top *top, const struct wsg_history *history, size_t age)
{
    return age < WSG_MIN(top->ticks, WSG_HISTORY_TICKS) ? history->values[(top->ticks - 1 - age) % WSG_HISTORY_TICKS]
                                                        : NAN;
}

double wsg_history_peak(const struct wsg_history *history)
{
    float peak = 0;
    for (size_t i = 0; i < WSG_HISTORY_TICKS; i++)
        peak = fmaxf(peak, history->values[i]);
    return peak;
}

void wsg_top_free(struct wsg_top *top)
{
    free(top->gpus);
    free(top->processes);
    free(top->nics);
    free(top->cores);
    wsg_owners_free(&top->owners);
}
