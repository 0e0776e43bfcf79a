#include "monitor/programs.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"

struct metric;
typedef void writer(struct wsg_page *page, const struct metric *metric, const struct wsg_live_program *program,
                    const struct wsg_labels *labels);

struct metric {
    const char *name, *type;
    writer *write;
    unsigned which; /* tells apart the metrics of one writer */
    const char *help;
};

enum { SECONDS = 1, OF_REGIONS = 2 };
enum { RUNNING, STARTED, AGE, TRACING, FAILED, COVERAGE, BUDGET, COST, UNMET, TRACED, UNTIMED, GAPS };

static void add_number(struct wsg_labels *labels, const char *name, uint64_t number, bool hexadecimal)
{
    char text[24];
    snprintf(text, sizeof text, hexadecimal ? "%016" PRIx64 : "%" PRIu64, number);
    wsg_labels_add(labels, name, text);
}

static struct wsg_labels labels_of(const struct wsg_live_program *program)
{
    struct wsg_labels labels = {0};
    wsg_labels_add(&labels, "program", program->head->program);
    add_number(&labels, "pid", program->head->pid, false);
    if (program->head->rank >= 0)
        add_number(&labels, "rank", (uint64_t)program->head->rank, false);
    add_number(&labels, "run", program->run, true);
    return labels;
}

static struct wsg_labels with(const struct wsg_labels *labels, const char *name, const char *value)
{
    struct wsg_labels more = *labels;
    wsg_labels_add(&more, name, value);
    return more;
}

/* The id keeps apart the names that read alike, such as overloads, or a kernel that is called "other". */
static struct wsg_labels with_row(const struct wsg_labels *labels, bool of_regions, const struct wsg_live_row *row)
{
    struct wsg_labels more = with(labels, of_regions ? "region" : "kernel", row->name);
    if (row->id)
        add_number(&more, "id", row->id, true);
    return more;
}

static void write_info(struct wsg_page *page, const struct metric *metric, const struct wsg_live_program *program,
                       const struct wsg_labels *labels)
{
    (void)metric;
    struct wsg_labels more = with(labels, "host", program->head->host);
    wsg_labels_add(&more, "job_key", program->head->job);
    add_number(&more, "uid", program->user, false);
    wsg_page_add(page, "", &more, 1);
}

static void write_single(struct wsg_page *page, const struct metric *metric, const struct wsg_live_program *program,
                         const struct wsg_labels *labels)
{
    const struct wsg_live_totals *totals = &program->head->totals;
    const unsigned flags = program->head->flags;
    const bool running = program->running, tracing = running && flags & WSG_LIVE_TRACING, budget = totals->budget > 0;
    const double coverage = budget ? totals->coverage : 1;
    const double values[] = {[RUNNING] = running,
                             [STARTED] = totals->start_s,
                             [AGE] = (double)program->age_ns / 1e9,
                             [TRACING] = tracing,
                             [FAILED] = (flags & WSG_LIVE_TRACER_FAILED) != 0,
                             [COVERAGE] = running ? coverage * tracing : NAN,
                             [BUDGET] = budget ? totals->budget : NAN,
                             [COST] = budget && running ? totals->cost : NAN,
                             [UNMET] = budget && running ? (double)((flags & WSG_LIVE_BUDGET_UNMET) != 0) : NAN,
                             [TRACED] = totals->traced,
                             [UNTIMED] = totals->untimed,
                             [GAPS] = totals->gaps};
    wsg_page_add(page, "", labels, values[metric->which]);
}

static void write_work(struct wsg_page *page, const struct metric *metric, const struct wsg_live_program *program,
                       const struct wsg_labels *labels)
{
    static const char *const types[WSG_LIVE_WORK_TYPES] = {"kernel", "copy", "memset"};
    const struct wsg_live_totals *totals = &program->head->totals;
    for (size_t i = 0; i < WSG_LIVE_WORK_TYPES; i++) {
        const struct wsg_labels more = with(labels, "type", types[i]);
        wsg_page_add(page, "", &more, metric->which & SECONDS ? totals->gpu_ns[i] / 1e9 : totals->count[i]);
    }
}

/* Every cause that can come about here has a series from the start, or its first loss would be no increase. */
static void write_losses(struct wsg_page *page, const struct metric *metric, const struct wsg_live_program *program,
                         const struct wsg_labels *labels)
{
    (void)metric;
    for (size_t cause = 0; cause < WSG_LOSS_CAUSE_COUNT; cause++) {
        const struct wsg_labels more = with(labels, "cause", wsg_loss_cause_name(cause));
        if (cause != WSG_LOST_WRITE_FAILED && cause != WSG_LOST_DAMAGED)
            wsg_page_add(page, "", &more, program->head->totals.lost[cause]);
    }
}

static void write_rows(struct wsg_page *page, const struct metric *metric, const struct wsg_live_program *program,
                       const struct wsg_labels *labels)
{
    size_t count;
    const struct wsg_live_row *rows = wsg_live_rows(program->head, metric->which & OF_REGIONS, &count);
    for (const struct wsg_live_row *row = rows; row < rows + count; row++) {
        const struct wsg_labels more = with_row(labels, metric->which & OF_REGIONS, row);
        wsg_page_add(page, "", &more, metric->which & SECONDS ? row->total.gpu_ns / 1e9 : row->total.count);
    }
}

static void write_histograms(struct wsg_page *page, const struct metric *metric, const struct wsg_live_program *program,
                             const struct wsg_labels *labels)
{
    (void)metric;
    size_t count;
    const struct wsg_live_row *rows = wsg_live_rows(program->head, true, &count);
    for (const struct wsg_live_row *row = rows; row < rows + count; row++) {
        if (!row->total.ranges)
            continue;
        const struct wsg_labels region = with_row(labels, true, row);
        double ranges = 0;
        for (size_t i = 0; i < WSG_LIVE_BUCKETS; i++) {
            char bound[24] = "+Inf";
            if (i < WSG_LIVE_BUCKETS - 1)
                snprintf(bound, sizeof bound, "%g", (double)wsg_live_bounds_ns[i] / 1e9);
            const struct wsg_labels bucket = with(&region, "le", bound);
            ranges += row->buckets[i];
            wsg_page_add(page, "_bucket", &bucket, ranges);
        }
        wsg_page_add(page, "_sum", &region, row->total.host_ns / 1e9);
        wsg_page_add(page, "_count", &region, ranges);
    }
}

#define ESTIMATE " An estimate under a budget."

static const struct metric metrics[] = {
    {"program_info", "gauge", write_info, 0, "A process that runs under Warpsight, or lately did."},
    {"program_running", "gauge", write_single, RUNNING, "0 once the process, or its recording, has ended."},
    {"program_start_time_seconds", "gauge", write_single, STARTED, "When its recording began, since 1970."},
    {"program_figures_age_seconds", "gauge", write_single, AGE, "Time since it last published its figures."},
    {"program_tracing", "gauge", write_single, TRACING, "1 while it is recorded; 0 when stopped or between windows."},
    {"program_tracer_failed", "gauge", write_single, FAILED, "1 if the GPU's tracer failed or another tool holds it."},
    {"program_coverage_ratio", "gauge", write_single, COVERAGE, "Share of its recent GPU work that was traced."},
    {"program_budget_ratio", "gauge", write_single, BUDGET, "Share of its time that tracing may cost."},
    {"program_cost_ratio", "gauge", write_single, COST, "Estimated share of its recent time that tracing cost."},
    {"program_budget_unmet", "gauge", write_single, UNMET, "1 if the budget is exceeded even with tracing off."},
    {"program_gpu_seconds_total", "counter", write_work, SECONDS, "Summed length of its GPU work." ESTIMATE},
    {"program_operations_total", "counter", write_work, 0, "Kernels, copies and memsets that it ran." ESTIMATE},
    {"program_traced_operations_total", "counter", write_single, TRACED, "Those of its operations that were traced."},
    {"program_untimed_operations_total", "counter", write_single, UNTIMED, "Traced operations without a usable time."},
    {"program_lost_events_total", "counter", write_losses, 0, "Events that were to be traced and were lost."},
    {"program_gaps_total", "counter", write_single, GAPS, "Losses of an unknown number of events."},
    {"kernel_gpu_seconds_total", "counter", write_rows, SECONDS, "Summed length of a kernel's runs." ESTIMATE},
    {"kernel_runs_total", "counter", write_rows, 0, "Runs of a kernel, in graphs too." ESTIMATE},
    {"region_gpu_seconds_total", "counter", write_rows, OF_REGIONS | SECONDS,
     "Summed length of the GPU work of a region and those within it." ESTIMATE},
    {"region_kernel_runs_total", "counter", write_rows, OF_REGIONS,
     "Kernels of a region and those within it." ESTIMATE},
    {"region_duration_seconds", "histogram", write_histograms, 0, "Time on the host from a range's start to its end."},
};

void wsg_page_write_programs(struct wsg_page *page, const struct wsg_roster *roster)
{
    static const char *const reasons[WSG_SKIP_REASONS] = {"forbidden", "invalid", "too many"};
    for (const struct metric *metric = metrics; metric < metrics + WSG_COUNT_OF(metrics); metric++) {
        wsg_page_begin(page, metric->name, metric->type, metric->help);
        for (size_t i = 0; i < roster->count; i++) {
            const struct wsg_labels labels = labels_of(&roster->programs[i]);
            metric->write(page, metric, &roster->programs[i], &labels);
        }
    }
    wsg_page_begin(page, "monitor_skipped_programs", "gauge", "Files in the live folder that are not served.");
    for (size_t i = 0; i < WSG_SKIP_REASONS; i++) {
        const struct wsg_labels labels = with(&(struct wsg_labels){0}, "reason", reasons[i]);
        wsg_page_add(page, "", &labels, (double)roster->skipped[i]);
    }
}
