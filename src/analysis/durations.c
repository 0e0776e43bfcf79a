#include "analysis/durations.h"

#include <stdlib.h>
#include <string.h>

static int count_in_bucket(uint64_t **octaves, uint64_t ns)
{
    unsigned octave = wsg_octave_of(ns);
    uint64_t *buckets = octaves[octave] ? octaves[octave] : calloc(WSG_OCTAVE_BUCKETS, sizeof *buckets);
    if (!buckets)
        return -ENOMEM;
    buckets[wsg_bucket_of(ns, octave)]++;
    octaves[octave] = buckets;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyser loses a pointer that is stored at a computed index */
    return 0;
}

static void free_octaves(uint64_t **octaves)
{
    for (size_t i = 0; i < WSG_OCTAVES; i++)
        free(octaves[i]);
}

int wsg_durations_place(struct wsg_durations *durations, uint64_t ns)
{
    if (durations->timed > WSG_OCTAVES)
        return count_in_bucket(durations->octaves, ns);
    if (durations->timed == 0)
        durations->min_ns = ns;
    if (durations->timed < WSG_OCTAVES) {
        size_t at = durations->timed;
        for (; at > 0 && durations->samples[at - 1] > ns; at--)
            durations->samples[at] = durations->samples[at - 1];
        durations->samples[at] = ns;
        return 0;
    }
    uint64_t *octaves[WSG_OCTAVES] = {0};
    int result = count_in_bucket(octaves, ns);
    for (size_t i = 0; i < WSG_OCTAVES && result == 0; i++)
        result = count_in_bucket(octaves, durations->samples[i]);
    if (result < 0)
        free_octaves(octaves);
    else
        memcpy((void *)durations->octaves, (void *)octaves, sizeof octaves);
    return result;
}

static uint64_t middle_of(unsigned octave, uint64_t bucket)
{
    if (octave == 0)
        return bucket;
    uint64_t width = UINT64_C(1) << (octave - 1);
    return (WSG_OCTAVE_BUCKETS + bucket) * width + width / 2;
}

uint64_t wsg_durations_percentile(const struct wsg_durations *durations, unsigned percent)
{
    uint64_t rank = WSG_MAX((durations->timed * percent + 99) / 100, 1);
    if (durations->timed <= WSG_OCTAVES)
        return durations->samples[rank - 1];
    uint64_t seen = 0;
    for (unsigned octave = 0; octave < WSG_OCTAVES; octave++) {
        for (uint64_t bucket = 0; durations->octaves[octave] && bucket < WSG_OCTAVE_BUCKETS; bucket++) {
            seen += durations->octaves[octave][bucket];
            if (seen >= rank)
                return WSG_MAX(durations->min_ns, WSG_MIN(durations->max_ns, middle_of(octave, bucket)));
        }
    }
    return durations->max_ns;
}

void wsg_durations_free(struct wsg_durations *durations)
{
    if (durations->timed > WSG_OCTAVES)
        free_octaves(durations->octaves);
    *durations = (struct wsg_durations){0};
}

int wsg_weighted_durations_add(struct wsg_weighted_durations *durations, uint64_t ns, double weight)
{
    if (!durations->octaves)
        durations->octaves = (double **)calloc(WSG_OCTAVES, sizeof *durations->octaves);
    if (!durations->octaves)
        return -ENOMEM;
    const unsigned octave = wsg_octave_of(ns);
    double **buckets = &durations->octaves[octave];
    if (!*buckets)
        *buckets = calloc(WSG_OCTAVE_BUCKETS, sizeof **buckets);
    if (!*buckets)
        return -ENOMEM;
    (*buckets)[wsg_bucket_of(ns, octave)] += weight;
    durations->weight += weight;
    return 0;
}

struct wsg_cell wsg_weighted_durations_percentile(const struct wsg_weighted_durations *durations,
                                                  const struct wsg_durations *traced, unsigned percent)
{
    if (!durations->octaves)
        return (struct wsg_cell){0};
    const double rank = durations->weight * percent / 100;
    double seen = 0;
    uint64_t ns = 0;
    for (unsigned octave = 0; octave < WSG_OCTAVES; octave++) {
        for (uint64_t bucket = 0; durations->octaves[octave] && bucket < WSG_OCTAVE_BUCKETS && seen < rank; bucket++) {
            seen += durations->octaves[octave][bucket];
            ns = middle_of(octave, bucket);
        }
    }
    return (struct wsg_cell){
        .integer = WSG_MAX(traced->min_ns, WSG_MIN(traced->max_ns, ns)), .known = true, .estimated = true};
}

void wsg_weighted_durations_free(struct wsg_weighted_durations *durations)
{
    for (size_t i = 0; durations->octaves && i < WSG_OCTAVES; i++)
        free(durations->octaves[i]);
    free((void *)durations->octaves);
    *durations = (struct wsg_weighted_durations){0};
}

void wsg_durations_fill(const struct wsg_durations *durations, uint64_t whole_ns, struct wsg_cell *cells)
{
    cells[WSG_DURATION_COUNT] = wsg_cell_integer(durations->timed + durations->untimed);
    cells[WSG_DURATION_UNTIMED] = wsg_cell_integer(durations->untimed);
    if (durations->timed == 0)
        return;
    cells[WSG_DURATION_TOTAL] = wsg_cell_integer(durations->total_ns);
    cells[WSG_DURATION_SHARE] = wsg_cell_percent(durations->total_ns, whole_ns);
    cells[WSG_DURATION_MEAN] = wsg_cell_mean(durations->total_ns, durations->timed);
    cells[WSG_DURATION_MIN] = wsg_cell_integer(durations->min_ns);
    cells[WSG_DURATION_P50] = wsg_cell_integer(wsg_durations_percentile(durations, 50));
    cells[WSG_DURATION_P99] = wsg_cell_integer(wsg_durations_percentile(durations, 99));
    cells[WSG_DURATION_MAX] = wsg_cell_integer(durations->max_ns);
}
