/* The section `histograms`: how long each kernel's launches took on the GPU, and each region's ranges on the host. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "export/html/html.h"

enum { BINS = 40, MOST_HISTOGRAMS = 2000, NONE = -1, TIMER_TICK_NS = 32 };

/* The bins are equal on a logarithmic axis. */
struct histogram {
    uint64_t min_ns, max_ns;
    double log_low, log_span;
    bool seen, weighted;
    struct bin {
        double count;
        uint64_t longest_ns, longest_at_ns;
    } bins[BINS];
};

struct gathering {
    const struct wsg_study *study;
    const struct wsg_table *table; /* whose first column has the names */
    enum wsg_kind kind;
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
    const struct wsg_text name = gathering->kind == WSG_KIND_WORK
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

static int visit(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct gathering *gathering = context;
    const bool work = gathering->kind == WSG_KIND_WORK;
    const uint64_t *const *column = batch->column, *keys = column[work ? WSG_WORK_NAME : WSG_RANGE_REGION];
    for (size_t row = 0; row < batch->rows; row++) {
        if (column[WSG_FLAGS][row] & (WSG_UNTIMED | WSG_MARK) || (work && column[WSG_WORK_TYPE][row] != WSG_KERNEL))
            continue;
        if (!gathering->by_key[keys[row]] && look_up(gathering, keys[row]) < 0)
            return -ENOMEM;
        if (gathering->by_key[keys[row]] == NONE)
            continue;
        struct histogram *histogram = &gathering->histograms[gathering->by_key[keys[row]] - 1];
        const uint64_t start_ns = column[WSG_START][row], ns = column[WSG_END][row] - start_ns;
        if (gathering->binning) {
            add_to_bin(histogram, start_ns, ns, work ? wsg_weight_of(column[WSG_WORK_WEIGHT][row]) : 1);
        } else {
            histogram->min_ns = histogram->seen ? WSG_MIN(histogram->min_ns, ns) : ns;
            histogram->max_ns = WSG_MAX(histogram->max_ns, ns);
            histogram->seen = true;
        }
    }
    return 0;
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
    const struct wsg_study *study = gathering->study;
    struct wsg_scan scan = {gathering->kind, WSG_COLUMN_BIT(WSG_RANGE_REGION), .visit = visit, .context = gathering};
    if (gathering->kind == WSG_KIND_WORK)
        scan.columns = WSG_COLUMN_BIT(WSG_WORK_TYPE) | WSG_COLUMN_BIT(WSG_WORK_NAME) | WSG_COLUMN_BIT(WSG_WORK_WEIGHT);
    const int result = wsg_filter_scan(study->filter, study->recording, &scan, error);
    for (size_t i = 0; i <= gathering->count; i++)
        set_axis(&gathering->histograms[i]);
    gathering->binning = true;
    return result < 0 ? result : wsg_filter_scan(study->filter, study->recording, &scan, error);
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
static int write_part(struct gathering *gathering, struct wsg_html *page, const char *name)
{
    FILE *out = wsg_html_part(page, "histograms/%s", name);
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

static int write_kind(struct wsg_html *page, size_t table, enum wsg_kind kind, size_t keys, struct wsg_error *error)
{
    struct gathering gathering = {&page->study, &page->tables[table], kind,
                                  .count = WSG_MIN(page->tables[table].rows, MOST_HISTOGRAMS)};
    gathering.histograms = calloc(gathering.count + 1, sizeof *gathering.histograms);
    gathering.by_key = calloc(keys, sizeof *gathering.by_key);
    int result = gathering.histograms && gathering.by_key ? 0 : -ENOMEM;
    for (size_t row = 0; row < gathering.count && result == 0; row++)
        result = histogram_of_row(&gathering, row) < 0 ? -ENOMEM : 0;
    if (result == 0 && gathering.count)
        result = gather(&gathering, error);
    if (result == 0)
        result = write_part(&gathering, page, wsg_analyses[table]->name);
    wsg_strings_free(&gathering.names);
    free(gathering.histograms);
    free(gathering.by_key);
    return result;
}

static int write_histograms(void *state, struct wsg_html *page, struct wsg_error *error)
{
    (void)state;
    const struct wsg_recording *recording = page->study.recording;
    const int result = write_kind(page, WSG_ANALYSIS_kernels, WSG_KIND_WORK, recording->strings.count + 1, error);
    return result < 0 ? result : write_kind(page, WSG_ANALYSIS_regions, WSG_KIND_RANGE, recording->region_count, error);
}

const struct wsg_section wsg_histograms_section = {.name = "histograms", .write = write_histograms};
