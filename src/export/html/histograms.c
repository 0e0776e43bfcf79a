/*
 * The section `histograms`: how long each kernel's launches took on the GPU, each region's ranges on the host, and each
 * region's work in each replay of a graph.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "export/html/html.h"

enum { BINS = 40, MOST_HISTOGRAMS = 2000, NONE = -1, TIMER_TICK_NS = 32 };

/* As many replays of one process may be within one region at once; more are counted in pieces. */
enum { OPEN_REPLAYS = 8 };

enum subject { LAUNCHES, RANGES, REPLAYS };

static const char *const part_names[] = {[LAUNCHES] = "kernels", [RANGES] = "regions", [REPLAYS] = "replays"};

/* A region's work in one replay, so far. */
struct replay {
    uint64_t call, start_ns, ns;
    double weight;
};

/* The bins are equal on a logarithmic axis. */
struct histogram {
    uint64_t min_ns, max_ns;
    double log_low, log_span;
    bool seen, weighted;
    struct bin {
        double count;
        uint64_t longest_ns, longest_at_ns;
    } bins[BINS];
    struct replay open[OPEN_REPLAYS]; /* the latest first */
};

struct gathering {
    const struct wsg_study *study;
    const struct wsg_table *table; /* whose first column has the names */
    enum subject subject;
    struct wsg_strings names;     /* of its first rows; rows that are spelt alike share a histogram */
    struct histogram *histograms; /* by id in `names` */
    size_t count;
    int32_t *by_key; /* a kernel's string or a region: 1 + its histogram, NONE, or 0 until it is first seen */
    bool binning;    /* the second pass */
};

static int64_t histogram_of_row(struct gathering *gathering, size_t row)
{
    const struct wsg_cell *name = wsg_table_row(gathering->table, row);
    return wsg_strings_intern(&gathering->names, name->known ? name->text : "", name->length);
}

static int look_up(struct gathering *gathering, uint64_t key)
{
    struct wsg_strings scratch = {0};
    const struct wsg_text name = gathering->subject == LAUNCHES
                                     ? wsg_names_demangled(gathering->study->names, key)
                                     : wsg_names_region_in(gathering->study->names, &scratch, key);
    const int64_t id = wsg_strings_find(&gathering->names, name.bytes, name.length);
    gathering->by_key[key] = id < 0 ? NONE : (int32_t)id + 1;
    wsg_strings_free(&scratch);
    return gathering->study->names->out_of_memory ? -ENOMEM : 0;
}

static double log_of(uint64_t ns)
{
    return log((double)WSG_MAX(ns, 1));
}

static void add_to_bin(struct histogram *histogram, uint64_t start_ns, uint64_t ns, double weight)
{
    const double place = (log_of(ns) - histogram->log_low) / histogram->log_span * BINS;
    struct bin *bin = &histogram->bins[(size_t)fmin(fmax(place, 0), BINS - 1)];
    if (bin->count == 0 || ns > bin->longest_ns) {
        bin->longest_ns = ns;
        bin->longest_at_ns = start_ns;
    }
    bin->count += weight;
    histogram->weighted |= weight != 1;
}

static void add(const struct gathering *gathering, struct histogram *histogram, uint64_t start_ns, uint64_t ns,
                double weight)
{
    if (gathering->binning) {
        add_to_bin(histogram, start_ns, ns, weight);
        return;
    }
    histogram->min_ns = histogram->seen ? WSG_MIN(histogram->min_ns, ns) : ns;
    histogram->max_ns = WSG_MAX(histogram->max_ns, ns);
    histogram->seen = true;
}

static int visit(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct gathering *gathering = context;
    const bool work = gathering->subject == LAUNCHES;
    const uint64_t *const *column = batch->column, *keys = column[work ? WSG_WORK_NAME : WSG_RANGE_REGION];
    for (size_t row = 0; row < batch->rows; row++) {
        if (column[WSG_FLAGS][row] & (WSG_UNTIMED | WSG_MARK) || (work && column[WSG_WORK_TYPE][row] != WSG_KERNEL))
            continue;
        if (!gathering->by_key[keys[row]] && look_up(gathering, keys[row]) < 0)
            return -ENOMEM;
        if (gathering->by_key[keys[row]] != NONE)
            add(gathering, &gathering->histograms[gathering->by_key[keys[row]] - 1], column[WSG_START][row],
                column[WSG_END][row] - column[WSG_START][row], work ? wsg_weight_of(column[WSG_WORK_WEIGHT][row]) : 1);
    }
    return 0;
}

static void close_replay(const struct gathering *gathering, struct histogram *histogram, struct replay *replay)
{
    if (replay->call)
        add(gathering, histogram, replay->start_ns, replay->ns, replay->weight);
    replay->call = 0;
}

static void add_node(const struct gathering *gathering, struct histogram *histogram, struct replay node)
{
    struct replay *const open = histogram->open;
    for (size_t i = 0; i < OPEN_REPLAYS; i++) {
        if (open[i].call == node.call) {
            open[i].ns = wsg_add_saturating(open[i].ns, node.ns);
            return;
        }
    }
    close_replay(gathering, histogram, &open[OPEN_REPLAYS - 1]);
    memmove(open + 1, open, (OPEN_REPLAYS - 1) * sizeof *open);
    open[0] = node;
}

static int visit_nodes(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct gathering *gathering = context;
    const struct wsg_region *regions = gathering->study->recording->regions;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows; row++) {
        if (column[WSG_FLAGS][row] & WSG_UNTIMED || !column[WSG_WORK_GRAPH][row] || !column[WSG_WORK_CALL][row])
            continue;
        const struct replay node = {column[WSG_WORK_CALL][row], column[WSG_START][row],
                                    column[WSG_END][row] - column[WSG_START][row],
                                    wsg_weight_of(column[WSG_WORK_WEIGHT][row])};
        for (uint64_t id = column[WSG_WORK_REGION][row]; id; id = regions[id].parent) {
            if (!gathering->by_key[id] && look_up(gathering, id) < 0)
                return -ENOMEM;
            if (gathering->by_key[id] != NONE)
                add_node(gathering, &gathering->histograms[gathering->by_key[id] - 1], node);
        }
    }
    return 0;
}

/* One process at a time, since the ids of calls are its own. */
static int scan_replays(struct gathering *gathering, struct wsg_error *error)
{
    const struct wsg_study *study = gathering->study;
    bool *chosen = calloc(study->recording->stream_count + 1, sizeof *chosen);
    const struct wsg_scan scan = {WSG_KIND_WORK,
                                  WSG_COLUMN_BIT(WSG_WORK_REGION) | WSG_COLUMN_BIT(WSG_WORK_GRAPH) |
                                      WSG_COLUMN_BIT(WSG_WORK_CALL) | WSG_COLUMN_BIT(WSG_WORK_WEIGHT),
                                  .streams = chosen,
                                  .ordered = true,
                                  .visit = visit_nodes,
                                  .context = gathering};
    int result = chosen ? 0 : -ENOMEM;
    for (size_t stream = 0; stream < study->recording->stream_count && result == 0; stream++) {
        chosen[stream] = true;
        result = wsg_filter_scan(study->filter, study->recording, &scan, error);
        chosen[stream] = false;
        for (size_t i = 0; i <= gathering->count; i++)
            for (size_t j = 0; j < OPEN_REPLAYS; j++)
                close_replay(gathering, &gathering->histograms[i], &gathering->histograms[i].open[j]);
    }
    free(chosen);
    return result;
}

static int scan_events(struct gathering *gathering, struct wsg_error *error)
{
    struct wsg_scan scan = {WSG_KIND_RANGE, WSG_COLUMN_BIT(WSG_RANGE_REGION), .visit = visit, .context = gathering};
    if (gathering->subject == LAUNCHES) {
        scan.kind = WSG_KIND_WORK;
        scan.columns = WSG_COLUMN_BIT(WSG_WORK_TYPE) | WSG_COLUMN_BIT(WSG_WORK_NAME) | WSG_COLUMN_BIT(WSG_WORK_WEIGHT);
    }
    return wsg_filter_scan(gathering->study->filter, gathering->study->recording, &scan, error);
}

/* The axis has a least span, so that steady durations look it, and short ones are no comb of the GPU timer's ticks. */
static void set_axis(struct histogram *histogram)
{
    const double ticks = (double)BINS * TIMER_TICK_NS / (double)WSG_MAX(histogram->min_ns, 1);
    const double low = log_of(histogram->min_ns), high = log_of(histogram->max_ns);
    histogram->log_span = fmax(high - low, fmin(fmax(ticks, log(1.25)), log(4)));
    histogram->log_low = (low + high - histogram->log_span) / 2;
}

static int gather(struct gathering *gathering, struct wsg_error *error)
{
    int (*const scan)(struct gathering *, struct wsg_error *) =
        gathering->subject == REPLAYS ? scan_replays : scan_events;
    const int result = scan(gathering, error);
    for (size_t i = 0; i <= gathering->count; i++)
        set_axis(&gathering->histograms[i]);
    gathering->binning = true;
    return result < 0 ? result : scan(gathering, error);
}

static void write_histogram(FILE *out, const struct histogram *histogram, uint64_t origin_ns)
{
    fprintf(out, "{\"low_ns\":%.9g,\"high_ns\":%.9g,\"size\":%d,\"estimated\":%s,\"bins\":[", exp(histogram->log_low),
            exp(histogram->log_low + histogram->log_span), BINS, histogram->weighted ? "true" : "false");
    for (size_t i = 0, written = 0; i < BINS; i++) {
        const struct bin *bin = &histogram->bins[i];
        if (bin->count > 0)
            fprintf(out, "%s[%zu,%.0f,%" PRIu64 ",%" PRIu64 "]", written++ ? "," : "", i, bin->count, bin->longest_ns,
                    WSG_MAX(bin->longest_at_ns, origin_ns) - origin_ns);
    }
    fputs("]}", out);
}

/* An array in the order of the table's rows. */
static int write_part(struct gathering *gathering, struct wsg_html *page)
{
    FILE *out = wsg_html_part(page, "histograms/%s", part_names[gathering->subject]);
    if (!out)
        return -ENOMEM;
    putc('[', out);
    for (size_t row = 0; row < gathering->count; row++) {
        const struct histogram *histogram = &gathering->histograms[histogram_of_row(gathering, row)];
        fputs(row ? "," : "", out);
        if (histogram->seen)
            write_histogram(out, histogram, page->study.recording->origin_ns);
        else
            fputs("null", out);
    }
    putc(']', out);
    fclose(out);
    return 0;
}

static int write_subject(struct wsg_html *page, enum subject subject, struct wsg_error *error)
{
    const struct wsg_recording *recording = page->study.recording;
    const struct wsg_table *table = &page->tables[subject == LAUNCHES ? WSG_ANALYSIS_kernels : WSG_ANALYSIS_regions];
    const size_t keys = subject == LAUNCHES ? recording->strings.count + 1 : recording->region_count;
    struct gathering gathering = {&page->study, table, subject, .count = WSG_MIN(table->rows, MOST_HISTOGRAMS)};
    gathering.histograms = calloc(gathering.count + 1, sizeof *gathering.histograms);
    gathering.by_key = calloc(keys, sizeof *gathering.by_key);
    int result = gathering.histograms && gathering.by_key ? 0 : -ENOMEM;
    for (size_t row = 0; row < gathering.count && result == 0; row++)
        result = histogram_of_row(&gathering, row) < 0 ? -ENOMEM : 0;
    if (result == 0 && gathering.count)
        result = gather(&gathering, error);
    if (result == 0)
        result = write_part(&gathering, page);
    wsg_strings_free(&gathering.names);
    free(gathering.histograms);
    free(gathering.by_key);
    return result;
}

static int write_histograms(void *state, struct wsg_html *page, struct wsg_error *error)
{
    (void)state;
    int result = write_subject(page, LAUNCHES, error);
    if (result == 0)
        result = write_subject(page, RANGES, error);
    return result == 0 && page->tables[WSG_ANALYSIS_graphs].rows ? write_subject(page, REPLAYS, error) : result;
}

const struct wsg_section wsg_histograms_section = {.name = "histograms", .write = write_histograms};
