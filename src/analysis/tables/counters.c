/* The table `counters`: each sampled counter's range, mean and total, and how much of the time it covers. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/counters.h"
#include "analysis/tally.h"

enum {
    NAME,
    DEVICE,
    SUBJECT,
    HOST,
    MIN,
    MEAN,
    MAX,
    UNIT,
    TOTAL,
    TOTAL_UNIT,
    SAMPLES,
    COVERED,
    GAPS,
    GAP_NS,
    UNKNOWN,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [NAME] = {"name", WSG_TYPE_PATH, WSG_ESSENTIAL, NULL},
    [DEVICE] = {"device", WSG_TYPE_ID, WSG_IF_ANY, "GPU"},
    [SUBJECT] = {"subject", WSG_TYPE_WORD, WSG_IF_ANY, NULL},
    [HOST] = {"host", WSG_TYPE_WORD, WSG_IF_VARIED, NULL},
    [MIN] = {"min", WSG_TYPE_REAL, WSG_ESSENTIAL, NULL},
    [MEAN] = {"mean", WSG_TYPE_REAL, WSG_ESSENTIAL, NULL},
    [MAX] = {"max", WSG_TYPE_REAL, WSG_ESSENTIAL, NULL},
    [UNIT] = {"unit", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [TOTAL] = {"total", WSG_TYPE_REAL, WSG_USEFUL, NULL},
    [TOTAL_UNIT] = {"total_unit", WSG_TYPE_WORD, WSG_USEFUL, "of"},
    [SAMPLES] = {"samples", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [COVERED] = {"covered_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [GAPS] = {"gaps", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [GAP_NS] = {"gap_ns", WSG_TYPE_NANOSECONDS, WSG_IF_ANY, "gap time"},
    [UNKNOWN] = {"unknown", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
};

struct counter {
    size_t stream;
    uint64_t name, unit, device, subject;
    uint64_t samples, unknown, covered_ns, reach_ns, gaps, gap_ns;
    uint64_t length_ns; /* of the latest sample, unclipped */
    double min, max, sum;
    double integral; /* of value times nanoseconds */
    double counted;  /* the sum, with a sample that crosses a filter's edge taken in part */
};

struct counters {
    const struct wsg_study *study;
    struct counter *items; /* in order of first appearance */
    size_t count, capacity;
    struct wsg_map places;        /* in `items`, plus 1 */
    struct wsg_intervals *breaks; /* by stream */
};

static int add_breaks(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct counters *counters = context;
    int result = 0;
    for (size_t row = 0; row < batch->rows && result == 0; row++) {
        struct wsg_interval when = wsg_clipped(counters->study->filter, batch, row);
        if (wsg_loss_is_break(batch->column[WSG_LOSS_KIND][row], batch->column[WSG_LOSS_COUNT][row]) &&
            !(batch->column[WSG_FLAGS][row] & WSG_UNTIMED))
            result = wsg_intervals_add(&counters->breaks[stream], when.start_ns, when.end_ns);
    }
    return result;
}

/*
 * A break does not name its counters, so it counts for those that have no sample at its middle. Breaks of several GPUs
 * may have merged, so it also counts for one that lacks more of it than jitter explains.
 */
static void add_gaps(struct counter *counter, const struct wsg_intervals *breaks, uint64_t to_ns)
{
    size_t low = 0;
    for (size_t high = breaks->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (breaks->items[middle].end_ns <= counter->reach_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (const struct wsg_interval *gap = breaks->items + low; low < breaks->count && gap->start_ns < to_ns;
         gap++, low++) {
        uint64_t middle_ns = gap->start_ns + (gap->end_ns - gap->start_ns) / 2;
        uint64_t lacking_ns = WSG_MIN(gap->end_ns, to_ns) - WSG_MAX(gap->start_ns, counter->reach_ns);
        if ((middle_ns >= counter->reach_ns && middle_ns < to_ns) ||
            (counter->length_ns && lacking_ns > counter->length_ns / 4)) {
            counter->gaps++;
            counter->gap_ns += lacking_ns;
        }
    }
}

static struct counter *counter_of(struct counters *counters, size_t stream, const struct wsg_batch *batch, size_t row)
{
    const uint64_t name = batch->column[WSG_SAMPLE_NAME][row], unit = batch->column[WSG_SAMPLE_UNIT][row];
    const uint64_t device = batch->column[WSG_SAMPLE_DEVICE][row], subject = batch->column[WSG_SAMPLE_SUBJECT][row];
    size_t *place = wsg_map_put(&counters->places, wsg_counter_key(stream, name, unit, device, subject));
    if (place && !*place && WSG_RESERVE(counters->items, counters->capacity, counters->count + 1) == 0) {
        counters->items[counters->count] =
            (struct counter){stream, name, unit, device, subject, .min = INFINITY, .max = -INFINITY};
        *place = ++counters->count;
    }
    return place && *place ? &counters->items[*place - 1] : NULL;
}

static int add_samples(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct counters *counters = context;
    for (size_t row = 0; row < batch->rows; row++) {
        struct counter *counter = counter_of(counters, stream, batch, row);
        if (!counter)
            return -ENOMEM;
        const double value = wsg_sample_value(batch->column[WSG_SAMPLE_VALUE][row]);
        const bool timed = !(batch->column[WSG_FLAGS][row] & WSG_UNTIMED);
        const struct wsg_interval when = wsg_clipped(counters->study->filter, batch, row);
        if (timed && when.start_ns > counter->reach_ns && counters->breaks[stream].count)
            add_gaps(counter, &counters->breaks[stream], when.start_ns);
        const uint64_t ns = timed ? wsg_union_extend(&counter->reach_ns, when.start_ns, when.end_ns) : 0;
        if (timed)
            counter->length_ns = batch->column[WSG_END][row] - batch->column[WSG_START][row];
        if (!timed || !isfinite(value)) {
            counter->unknown++;
            continue;
        }
        counter->samples++;
        counter->covered_ns += ns;
        counter->min = WSG_MIN(counter->min, value);
        counter->max = WSG_MAX(counter->max, value);
        counter->sum += value;
        counter->integral += value * (double)ns;
        if (ns)
            counter->counted += value * ((double)ns / (double)counter->length_ns);
    }
    return 0;
}

static bool ends_with(struct wsg_text text, const char *end)
{
    return text.length > strlen(end) && strcmp(text.bytes + text.length - strlen(end), end) == 0;
}

/* NVIDIA's ".sum" is a count within one sample. */
static void fill_total(const struct counter *counter, struct wsg_text name, struct wsg_text unit,
                       struct wsg_table *table, struct wsg_cell *row)
{
    if (ends_with(name, ".sum") && !strchr(unit.bytes, '/')) {
        row[TOTAL] = wsg_cell_real(counter->counted);
        row[TOTAL_UNIT] = wsg_cell_word(unit.bytes);
        return;
    }
    char amount[32] = "J";
    if (unit.length < sizeof amount && ends_with(unit, "/s"))
        *(char *)mempcpy(amount, unit.bytes, unit.length - 2) = '\0';
    else if (strcmp(unit.bytes, "W") != 0 || ends_with(name, "_limit"))
        return;
    row[TOTAL] = wsg_cell_real(counter->integral / 1e9);
    row[TOTAL_UNIT] = wsg_cell_copy(table, amount);
}

static void fill_row(const struct counter *counter, const struct wsg_recording *recording, struct wsg_table *table,
                     struct wsg_cell *row)
{
    const struct wsg_text unit = wsg_strings_get(&recording->strings, counter->unit);
    const struct wsg_text name = wsg_strings_get(&recording->strings, counter->name);
    row[NAME] = wsg_cell_word(name.bytes);
    row[DEVICE] = wsg_cell_integer_if(counter->device > 0, counter->device - 1);
    row[SUBJECT] = wsg_cell_word(wsg_strings_get(&recording->strings, counter->subject).bytes);
    row[HOST] = wsg_cell_word(recording->streams[counter->stream].host);
    row[UNIT] = wsg_cell_word(unit.bytes);
    row[SAMPLES] = wsg_cell_integer(counter->samples);
    row[COVERED] = wsg_cell_integer(counter->covered_ns);
    row[GAPS] = wsg_cell_integer(counter->gaps);
    row[GAP_NS] = wsg_cell_integer(counter->gap_ns);
    row[UNKNOWN] = wsg_cell_integer(counter->unknown);
    if (!counter->samples)
        return;
    row[MIN] = wsg_cell_real(counter->min);
    row[MAX] = wsg_cell_real(counter->max);
    /* Readings of an instant have no length to weigh them by. */
    row[MEAN] = wsg_cell_real(counter->covered_ns ? counter->integral / (double)counter->covered_ns
                                                  : counter->sum / (double)counter->samples);
    if (counter->covered_ns)
        fill_total(counter, name, unit, table, row);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    struct counters *counters = state;
    struct wsg_recording *recording = study->recording;
    *counters = (struct counters){.study = study,
                                  .places = WSG_MAP_OF(size_t),
                                  .breaks = calloc(recording->stream_count, sizeof *counters->breaks)};
    if (!counters->breaks)
        return -ENOMEM;
    const struct wsg_filter filter = wsg_filter_for_counters(study->filter);
    struct wsg_scan scan = {WSG_KIND_LOSS, WSG_ALL_COLUMNS, .visit = add_breaks, .context = counters};
    int result = wsg_filter_scan(&filter, recording, &scan, error);
    for (size_t stream = 0; stream < recording->stream_count; stream++)
        wsg_intervals_merge(&counters->breaks[stream]);
    scan =
        (struct wsg_scan){WSG_KIND_SAMPLE, WSG_ALL_COLUMNS, .ordered = true, .visit = add_samples, .context = counters};
    if (result == 0)
        result = wsg_filter_scan(&filter, recording, &scan, error);
    struct wsg_cell *row;
    for (size_t i = 0; i < counters->count && result == 0 && (row = wsg_table_add_row(table)); i++) {
        add_gaps(&counters->items[i], &counters->breaks[counters->items[i].stream], UINT64_MAX);
        fill_row(&counters->items[i], recording, table, row);
    }
    return result < 0 ? result : wsg_table_sort(table, DEVICE, false);
}

static void release(void *state)
{
    struct counters *counters = state;
    for (size_t stream = 0; counters->breaks && stream < counters->study->recording->stream_count; stream++)
        wsg_intervals_free(&counters->breaks[stream]);
    free(counters->breaks);
    free(counters->items);
    wsg_map_free(&counters->places);
}

const struct wsg_analysis wsg_counters_analysis = {
    .name = "counters",
    .about = "range, mean and total of each sampled counter",
    .columns = columns,
    .column_count = COLUMNS,
    .state_bytes = sizeof(struct counters),
    .read_alone = read_alone,
    .release = release,
};
