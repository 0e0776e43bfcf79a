#include "sampler/sample_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { MOST_STRINGS = 1 << 15 };

struct kept_gpu {
    struct wsg_gpu_identity numbers;
    char uuid[128], name[128], architecture[32];
};

struct kept_process {
    char name[256];
    bool gone; /* at the last cut; its last samples may have come after that */
};

static const struct wsg_flight_plan *ring_plan;

void wsg_sample_rows_use_ring(const struct wsg_flight_plan *plan)
{
    ring_plan = plan;
}

int wsg_sample_rows_open(struct wsg_sample_rows *rows, const char *folder, struct wsg_error *error)
{
    rows->gpus = WSG_MAP_OF(struct kept_gpu);
    rows->processes = WSG_MAP_OF(struct kept_process);
    /* It may have been forked before the recorder had the folder. */
    static struct wsg_flight_plan placed;
    if (ring_plan) {
        placed = *ring_plan;
        snprintf(placed.folder, sizeof placed.folder, "%s", folder);
    }
    return wsg_ring_open(&rows->ring, ring_plan ? &placed : NULL, folder, WSG_ROLE_SAMPLER, &rows->writer, error);
}

static void forget_strings(struct wsg_sample_rows *rows)
{
    rows->forgotten += rows->strings.count;
    wsg_strings_free(&rows->strings);
}

uint64_t wsg_sample_rows_string(struct wsg_sample_rows *rows, const char *text)
{
    if (!text || !*text)
        return 0;
    if (rows->strings.count == MOST_STRINGS)
        forget_strings(rows);
    size_t known = rows->strings.count;
    uint64_t length = strlen(text);
    int64_t interned = wsg_strings_intern(&rows->strings, text, length);
    if (interned < 0)
        return 0;
    uint64_t id = rows->forgotten + (uint64_t)interned;
    if (rows->strings.count > known) {
        struct wsg_batch batch = {WSG_KIND_STRING, 1, {[WSG_STRING_ID] = &id, [WSG_STRING_LENGTH] = &length}, text};
        wsg_writer_add_batch(rows->writer, &batch);
    }
    return id;
}

void wsg_sample_rows_add_number(const struct wsg_sample_rows *rows, const char *fact, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    wsg_writer_add_fact(rows->writer, fact, text);
}

static void define_gpu(struct wsg_sample_rows *rows, uint64_t id, const struct wsg_gpu_identity *gpu)
{
    uint64_t row[WSG_DEVICE_COLUMNS] = {
        [WSG_DEVICE_ID] = id,
        [WSG_DEVICE_ORDINAL] = gpu->index,
        [WSG_DEVICE_MULTIPROCESSORS] = gpu->multiprocessors,
        [WSG_DEVICE_MEMORY_BYTES] = gpu->memory_bytes,
    };
    row[WSG_DEVICE_UUID] = wsg_sample_rows_string(rows, gpu->uuid);
    row[WSG_DEVICE_NAME] = wsg_sample_rows_string(rows, gpu->name);
    row[WSG_DEVICE_ARCHITECTURE] = wsg_sample_rows_string(rows, gpu->architecture);
    wsg_writer_add_row(rows->writer, WSG_KIND_DEVICE, row);
}

void wsg_sample_rows_add_gpu(struct wsg_sample_rows *rows, uint64_t id, const struct wsg_gpu_identity *gpu)
{
    define_gpu(rows, id, gpu);
    struct kept_gpu *kept = rows->ring.plan ? wsg_map_put(&rows->gpus, id) : NULL;
    if (!kept)
        return;
    kept->numbers = *gpu;
    snprintf(kept->uuid, sizeof kept->uuid, "%s", gpu->uuid ? gpu->uuid : "");
    snprintf(kept->name, sizeof kept->name, "%s", gpu->name ? gpu->name : "");
    snprintf(kept->architecture, sizeof kept->architecture, "%s", gpu->architecture ? gpu->architecture : "");
}

/* A process has the number and the name of its first thread. */
static void define_process(struct wsg_sample_rows *rows, uint64_t pid, const char *name)
{
    const uint64_t row[WSG_THREAD_COLUMNS] = {pid, wsg_sample_rows_string(rows, name)};
    wsg_writer_add_row(rows->writer, WSG_KIND_THREAD, row);
}

void wsg_sample_rows_name_process(struct wsg_sample_rows *rows, pid_t pid, const char *name)
{
    define_process(rows, (uint64_t)pid, name);
    struct kept_process *kept = rows->ring.plan ? wsg_map_put(&rows->processes, (uint64_t)pid) : NULL;
    if (!kept)
        return;
    snprintf(kept->name, sizeof kept->name, "%s", name);
    kept->gone = false;
}

static bool redefine_or_forget(uint64_t pid, void *value, void *rows)
{
    struct kept_process *process = value;
    if (process->gone)
        return true;
    process->gone = kill((pid_t)pid, 0) != 0 && errno == ESRCH;
    define_process(rows, pid, process->name);
    return false;
}

static void redefine(void *context)
{
    struct wsg_sample_rows *rows = context;
    forget_strings(rows);
    uint64_t id;
    const struct kept_gpu *kept;
    for (size_t cursor = 0; (kept = wsg_map_next(&rows->gpus, &cursor, &id));) {
        struct wsg_gpu_identity gpu = kept->numbers;
        gpu.uuid = kept->uuid;
        gpu.name = kept->name;
        gpu.architecture = kept->architecture;
        define_gpu(rows, id, &gpu);
    }
    wsg_map_remove_if(&rows->processes, redefine_or_forget, rows);
}

void wsg_sample_rows_flush(struct wsg_sample_rows *rows)
{
    wsg_writer_flush(rows->writer, 0);
    wsg_ring_turn(&rows->ring, rows->writer, &(struct wsg_cut_hooks){.head = redefine, .context = rows});
}

int wsg_sample_rows_close(struct wsg_sample_rows *rows)
{
    int result = wsg_writer_close(rows->writer, true);
    wsg_strings_free(&rows->strings);
    wsg_map_free(&rows->gpus);
    wsg_map_free(&rows->processes);
    *rows = (struct wsg_sample_rows){0};
    return result;
}

bool wsg_sample_unit_is_rounded(const char *unit)
{
    return strcmp(unit, "%") == 0 || strcmp(unit, "Hz") == 0 || strstr(unit, "/s");
}

void wsg_sample_gap_write(struct wsg_writer *writer, uint64_t start_ns, uint64_t end_ns, enum wsg_loss_cause cause)
{
    const uint64_t loss[WSG_LOSS_COLUMNS] = {
        [WSG_START] = start_ns,
        [WSG_END] = end_ns,
        [WSG_LOSS_CAUSE] = cause,
        [WSG_LOSS_KIND] = WSG_KIND_SAMPLE,
    };
    wsg_writer_add_row(writer, WSG_KIND_LOSS, loss);
}
