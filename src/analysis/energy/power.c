/* Joins a GPU's samples of power and of energy into one course. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/energy.h"

/* Samples that follow each other are joined until they are this part of the recording, which bounds the memory. */
enum { MOST_STEPS = 1 << 16 };
#define MOST_WATTS 1e6

enum { POWER, COUNTER, SOURCES };

struct reader {
    uint64_t names[SOURCES]; /* strings */
    uint64_t grain_ns;
    struct wsg_power (*found)[SOURCES]; /* by device */
};

static double joules_of(const struct wsg_power_step *step)
{
    return step->watts * (double)(step->end_ns - step->start_ns) / 1e9;
}

static int add_step(struct wsg_power *power, struct wsg_power_step step, uint64_t grain_ns)
{
    struct wsg_power_step *last = power->count ? &power->steps[power->count - 1] : NULL;
    if (last && last->end_ns == step.start_ns && step.end_ns - last->start_ns <= grain_ns) {
        last->watts = (joules_of(last) + joules_of(&step)) * 1e9 / (double)(step.end_ns - last->start_ns);
        last->end_ns = step.end_ns;
        return 0;
    }
    if (WSG_RESERVE(power->steps, power->capacity, power->count + 1) < 0)
        return -ENOMEM;
    power->steps[power->count++] = step;
    return 0;
}

static int add_samples(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    const struct reader *reader = context;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows; row++) {
        const uint64_t name = column[WSG_SAMPLE_NAME][row], device = column[WSG_SAMPLE_DEVICE][row];
        if (!name || (name != reader->names[POWER] && name != reader->names[COUNTER]))
            continue;
        struct wsg_power_step step = {column[WSG_START][row], column[WSG_END][row],
                                      wsg_sample_value(column[WSG_SAMPLE_VALUE][row])};
        const bool usable = device && !column[WSG_SAMPLE_SUBJECT][row] && !(column[WSG_FLAGS][row] & WSG_UNTIMED) &&
                            step.end_ns > step.start_ns && step.watts >= 0 && step.watts <= MOST_WATTS;
        if (usable && add_step(&reader->found[device][name == reader->names[COUNTER]], step, reader->grain_ns) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int by_start(const void *left, const void *right)
{
    const struct wsg_power_step *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Several recorders may have watched one GPU, and each moment must count once. */
static void set_apart(struct wsg_power *power)
{
    if (power->count)
        qsort(power->steps, power->count, sizeof *power->steps, by_start);
    size_t kept = 0;
    for (size_t i = 0; i < power->count; i++) {
        struct wsg_power_step step = power->steps[i];
        step.start_ns = WSG_MAX(step.start_ns, kept ? power->steps[kept - 1].end_ns : 0);
        if (step.start_ns < step.end_ns)
            power->steps[kept++] = step;
    }
    power->count = kept;
}

/* A stretch in which neither source changes. */
struct stretch {
    uint64_t start_ns, end_ns;
    size_t next[SOURCES];
    const struct wsg_power_step *in[SOURCES]; /* NULL where a source has no sample */
};

static bool next_stretch(struct stretch *at, const struct wsg_power *sources)
{
    at->start_ns = at->end_ns;
    at->end_ns = UINT64_MAX;
    for (size_t i = 0; i < SOURCES; i++) {
        at->next[i] += at->next[i] < sources[i].count && sources[i].steps[at->next[i]].end_ns <= at->start_ns;
        const struct wsg_power_step *step = at->next[i] < sources[i].count ? &sources[i].steps[at->next[i]] : NULL;
        at->in[i] = step && step->start_ns <= at->start_ns ? step : NULL;
        if (step)
            at->end_ns = WSG_MIN(at->end_ns, at->in[i] ? step->end_ns : step->start_ns);
    }
    return at->end_ns != UINT64_MAX;
}

/* One factor serves the whole run: the counter moves in steps of its own, which makes each of its samples coarse. */
static double counter_over_power(const struct wsg_power *sources)
{
    double sums[SOURCES] = {0};
    for (struct stretch at = {0}; next_stretch(&at, sources);)
        for (size_t i = 0; i < SOURCES && at.in[POWER] && at.in[COUNTER]; i++)
            sums[i] += at.in[i]->watts * (double)(at.end_ns - at.start_ns);
    return sums[POWER] >= 1 ? sums[COUNTER] / sums[POWER] : -1;
}

static int join(struct wsg_power *joined, struct wsg_power *sources, const struct wsg_filter *filter)
{
    set_apart(&sources[POWER]);
    set_apart(&sources[COUNTER]);
    const double factor = counter_over_power(sources);
    for (struct stretch at = {0}; next_stretch(&at, sources);) {
        const struct wsg_power_step *power = at.in[POWER], *counter = at.in[COUNTER];
        struct wsg_power_step step = {WSG_MAX(at.start_ns, filter->from_ns), WSG_MIN(at.end_ns, filter->to_ns), 0};
        if ((!power && !counter) || step.start_ns >= step.end_ns)
            continue;
        step.watts = !counter ? power->watts : power && factor >= 0 ? power->watts * factor : counter->watts;
        joined->joules += joules_of(&step);
        joined->covered_ns += step.end_ns - step.start_ns;
        joined->counted_ns += counter ? step.end_ns - step.start_ns : 0;
        if (add_step(joined, step, 0) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Marks the streams that may hold such samples, and returns whether any does. */
static bool find_names(const struct wsg_recording *recording, bool *streams, uint64_t *names)
{
    bool sampled = false;
    for (size_t i = 0; i < recording->stream_count; i++) {
        streams[i] = recording->streams[i].rows[WSG_KIND_SAMPLE] &&
                     !wsg_recording_fact(recording, i, WSG_FACT_COUNTER_BUFFER_BYTES);
        sampled |= streams[i];
    }
    for (uint64_t id = 1; sampled && id <= recording->strings.count; id++) {
        const char *text = wsg_strings_get(&recording->strings, id).bytes;
        if (strcmp(text, "gpu.power") == 0)
            names[POWER] = id;
        else if (strcmp(text, "gpu.energy") == 0)
            names[COUNTER] = id;
    }
    return names[POWER] || names[COUNTER];
}

static int read_gpus(struct wsg_energy *energy, struct reader *reader, const struct wsg_study *study,
                     const bool *streams, struct wsg_error *error)
{
    const size_t count = study->recording->device_count;
    energy->gpus = calloc(count, sizeof *energy->gpus);
    reader->found = calloc(count, sizeof *reader->found);
    energy->gpu_count = energy->gpus && reader->found ? count : 0;
    struct wsg_scan scan = {WSG_KIND_SAMPLE, WSG_ALL_COLUMNS, .streams = streams, .visit = add_samples,
                            .context = reader};
    int result = energy->gpu_count ? wsg_recording_scan(study->recording, &scan, error) : -ENOMEM;
    for (size_t device = 0; device < energy->gpu_count; device++) {
        if (result == 0)
            result = join(&energy->gpus[device], reader->found[device], study->filter);
        free(reader->found[device][POWER].steps);
        free(reader->found[device][COUNTER].steps);
    }
    free(reader->found);
    return result;
}

int wsg_energy_find(struct wsg_energy *energy, const struct wsg_study *study, struct wsg_error *error)
{
    const struct wsg_recording *recording = study->recording;
    *energy = (struct wsg_energy){0};
    struct reader reader = {.grain_ns = (recording->last_ns - recording->origin_ns) / MOST_STEPS};
    bool *streams = calloc(recording->stream_count + 1, sizeof *streams);
    if (!streams)
        return -ENOMEM;
    int result = find_names(recording, streams, reader.names) ? read_gpus(energy, &reader, study, streams, error) : 0;
    free(streams);
    return result;
}

void wsg_energy_free(struct wsg_energy *energy)
{
    for (size_t device = 0; device < energy->gpu_count; device++)
        free(energy->gpus[device].steps);
    free(energy->gpus);
    *energy = (struct wsg_energy){0};
}

const struct wsg_power *wsg_energy_of(const struct wsg_energy *energy, const struct wsg_study *study, size_t device)
{
    const struct wsg_filter *filter = study->filter;
    if (filter->streams || filter->regions || filter->names || device >= energy->gpu_count)
        return NULL;
    return energy->gpus[device].covered_ns ? &energy->gpus[device] : NULL;
}
