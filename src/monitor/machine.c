#include "monitor/machine.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Of one metric. Only those of processes can come near it. */
enum { MOST_SERIES = 2048 };

struct series {
    char name[96];
    const struct wsg_reading *reading;
    double value;
};

static void take_readings(void *context, const struct wsg_reading *readings, size_t count)
{
    struct wsg_machine *machine = context;
    wsg_latest_take(&machine->latest, readings, count);
    for (size_t i = 0; i < count; i++)
        if (readings[i].gpu && readings[i].gpu->number < WSG_MONITOR_GPUS)
            machine->gpus[readings[i].gpu->number] = readings[i].gpu;
}

static void take_gap(void *context, const char *collector, uint64_t start_ns, uint64_t end_ns)
{
    (void)start_ns, (void)end_ns;
    ((struct wsg_machine *)context)->gaps += collector != NULL;
}

struct wsg_consumer wsg_machine_init(struct wsg_machine *machine)
{
    wsg_latest_init(&machine->latest);
    return (struct wsg_consumer){.context = machine, .readings = take_readings, .gap = take_gap};
}

static const char *subject_label(const char *quantity)
{
    static const char *const labels[][2] = {
        {"cpu.", "core"}, {"net.", "interface"}, {"rdma.", "port"}, {"process.", "pid"}, {"gpu.throttled", "reason"}};
    for (size_t i = 0; i < WSG_COUNT_OF(labels); i++)
        if (strncmp(quantity, labels[i][0], strlen(labels[i][0])) == 0)
            return labels[i][1];
    return "part";
}

/* `word` is a unit without its "/s". */
static const char *spell_out(const char *word)
{
    static const char *const units[][2] = {{"%", "ratio"},  {"B", "bytes"},   {"W", "watts"},   {"J", "joules"},
                                           {"Hz", "hertz"}, {"s", "seconds"}, {"°C", "celsius"}};
    for (size_t i = 0; i < WSG_COUNT_OF(units); i++)
        if (strcmp(word, units[i][0]) == 0)
            return units[i][1];
    return word;
}

/*
 * A rate whose source counts is served as that count, which misses nothing between scrapes and outlasts a restart.
 * Cores get a metric apart from the whole machine's, so that a sum over either means something.
 */
static struct series series_of(const struct wsg_reading *reading)
{
    const struct wsg_quantity *quantity = reading->quantity;
    struct series series = {.reading = reading, .value = reading->counts ? reading->total : reading->value};
    char word[32], stem[64];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(quantity->unit, "/"), quantity->unit);
    const bool of_core = reading->subject[0] && wsg_name_in_group(quantity->name, "cpu");
    snprintf(stem, sizeof stem, "%s%s", of_core ? "cpu_core" : "", quantity->name + (of_core ? strlen("cpu") : 0));
    const char *unit = spell_out(word), *ending = reading->counts               ? "_total"
                                                  : strchr(quantity->unit, '/') ? "_per_second"
                                                                                : "";
    const bool said = strstr(stem, unit) != NULL;
    snprintf(series.name, sizeof series.name, "%s%s%s%s", stem, said ? "" : "_", said ? "" : unit, ending);
    for (char *at = series.name; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    if (strcmp(word, "%") == 0)
        series.value /= 100;
    return series;
}

static int by_name(const void *left, const void *right)
{
    const struct series *a = left, *b = right;
    const int order = strcmp(a->name, b->name);
    return order ? order : (a->reading > b->reading) - (a->reading < b->reading);
}

static struct wsg_labels labels_of(const struct wsg_loop_gpu *gpu)
{
    struct wsg_labels labels = {0};
    char text[64];
    if (!gpu)
        return labels;
    snprintf(text, sizeof text, "%" PRIu64, gpu->identity.index);
    wsg_labels_add(&labels, "gpu", text);
    snprintf(text, sizeof text, "%s-%" PRIu32, gpu->collector, gpu->number);
    wsg_labels_add(&labels, "uuid", gpu->identity.uuid ? gpu->identity.uuid : text);
    return labels;
}

static void write_gpus(struct wsg_page *page, struct wsg_machine *machine, const bool *answers)
{
    enum { INFO, UP, SIZE, METRICS };
    static const char *const metrics[METRICS][2] = {
        {"gpu_info", "A GPU or a MIG instance."},
        {"gpu_up", "0 if a GPU that had readings has stopped answering."},
        {"gpu_memory_size_bytes", "Device memory in all."},
    };
    for (size_t metric = 0; metric < METRICS; metric++) {
        wsg_page_begin(page, metrics[metric][0], "gauge", metrics[metric][1]);
        for (size_t number = 1; number < WSG_MONITOR_GPUS; number++) {
            const struct wsg_loop_gpu *gpu = machine->gpus[number];
            if (!gpu)
                continue;
            struct wsg_labels labels = labels_of(gpu);
            if (metric == INFO) {
                wsg_labels_add(&labels, "model", gpu->identity.name);
                wsg_labels_add(&labels, "architecture", gpu->identity.architecture);
                wsg_labels_add(&labels, "bus_id", gpu->identity.bus_id);
            }
            const double bytes = gpu->identity.memory_bytes ? (double)gpu->identity.memory_bytes : NAN;
            wsg_page_add(page, "", &labels, (double[]){[INFO] = 1, [UP] = answers[number], [SIZE] = bytes}[metric]);
        }
    }
}

/* Returns how many were left out. */
static size_t write_series(struct wsg_page *page, const struct series *list, size_t count)
{
    char help[256];
    size_t left_out = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        const struct wsg_reading *reading = list[i].reading;
        if (i == 0 || strcmp(list[i].name, list[first].name) != 0) {
            first = i;
            snprintf(help, sizeof help, "%s: %s.", reading->quantity->name, reading->quantity->about);
            wsg_page_begin(page, list[i].name, reading->counts ? "counter" : "gauge", help);
        }
        struct wsg_labels labels = labels_of(reading->gpu);
        wsg_labels_add(&labels, subject_label(reading->quantity->name), reading->subject);
        if (i - first < MOST_SERIES)
            wsg_page_add(page, "", &labels, list[i].value);
        else
            left_out++;
    }
    return left_out;
}

int wsg_page_write_machine(struct wsg_page *page, struct wsg_machine *machine)
{
    struct wsg_reading *readings;
    const ssize_t count = wsg_latest_list(&machine->latest, &readings);
    struct series *list = count < 0 ? NULL : calloc((size_t)count + 1, sizeof *list);
    if (!list) {
        free(readings);
        return -ENOMEM;
    }
    bool answers[WSG_MONITOR_GPUS] = {0};
    for (ssize_t i = 0; i < count; i++) {
        readings[i].counts &= strcmp(readings[i].quantity->unit, "%") != 0; /* a share stays one */
        list[i] = series_of(&readings[i]);
        if (readings[i].gpu && readings[i].gpu->number < WSG_MONITOR_GPUS)
            answers[readings[i].gpu->number] = true;
    }
    qsort(list, (size_t)count, sizeof *list, by_name);
    write_gpus(page, machine, answers);
    const size_t left_out = write_series(page, list, (size_t)count);
    wsg_page_begin(page, "monitor_skipped_tracks", "gauge", "Tracks of telemetry beyond the limit of their metric.");
    wsg_page_add(page, "", NULL, (double)left_out);
    wsg_page_begin(page, "monitor_sampling_gaps_total", "counter", "Times that a collector failed or was held up.");
    wsg_page_add(page, "", NULL, (double)machine->gaps);
    free(list);
    free(readings);
    return 0;
}
