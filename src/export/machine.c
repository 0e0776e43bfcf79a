#include "export/machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/counters.h"
#include "base/units.h"

/* Less traffic than this is a machine's background noise. */
#define NOTABLE_BYTES_PER_SECOND 1e5

struct source {
    const struct wsg_table *table;
    uint64_t gpus; /* those below this number are told of */
};

/* One column of the rows of one name. */
struct span {
    size_t count;
    double least, most, sum;
    struct wsg_cell device, subject; /* of the row with the most */
};

enum subjects { ANY, WITH, WITHOUT };

static struct span span_of(struct source source, const char *name, const char *column, enum subjects subjects)
{
    struct span span = {0};
    const struct wsg_table *table = source.table;
    for (size_t row = 0; row < table->rows; row++) {
        struct wsg_cell own = wsg_table_get(table, row, "name");
        if (!own.known || strcmp(own.text, name) != 0 || !wsg_counter_is_telemetry(table, row))
            continue;
        struct wsg_cell value = wsg_table_get(table, row, column), device = wsg_table_get(table, row, "device");
        struct wsg_cell subject = wsg_table_get(table, row, "subject");
        if (!value.known || (device.known && device.integer >= source.gpus) ||
            subjects == (subject.known ? WITHOUT : WITH))
            continue;
        span.least = span.count ? WSG_MIN(span.least, value.real) : value.real;
        if (span.count++ == 0 || value.real > span.most) {
            span.most = value.real;
            span.device = device;
            span.subject = subject;
        }
        span.sum += value.real;
    }
    return span;
}

struct paragraph {
    char *text;
    size_t size;
};

__attribute__((format(printf, 3, 4))) static void add(struct paragraph paragraph, const char *separator,
                                                      const char *format, ...)
{
    char clause[256];
    va_list args;
    va_start(args, format);
    vsnprintf(clause, sizeof clause, format, args);
    va_end(args);
    size_t used = strlen(paragraph.text);
    snprintf(paragraph.text + used, paragraph.size - used, "%s%s", used ? separator : "", clause);
}

static struct wsg_label label(double value, const char *unit)
{
    struct wsg_label whole;
    if (strcmp(unit, "%") != 0 && strcmp(unit, "°C") != 0)
        return wsg_label_metric(value, unit);
    snprintf(whole.text, sizeof whole.text, "%.0f%s%s", value, *unit == '%' ? "" : " ", unit);
    return whole;
}

/* "412 W", or "380 W to 412 W" over several GPUs or hosts. */
static void add_range(struct paragraph paragraph, const char *before, struct span span, const char *unit)
{
    const struct wsg_label least = label(span.least, unit), most = label(span.most, unit);
    const bool one = strcmp(least.text, most.text) == 0;
    if (span.count)
        add(paragraph, ", ", "%s%s%s%s", before, one ? "" : least.text, one ? "" : " to ", most.text);
}

/* The summary has only that of GPUs with traced work. */
static void add_energy(struct paragraph clauses, struct source source, size_t gpus)
{
    struct span joules = span_of(source, "gpu.energy", "total", WITHOUT);
    if (joules.count < gpus)
        joules = span_of(source, "gpu.power", "total", WITHOUT);
    if (joules.count == gpus)
        add(clauses, "; ", "%s in all", label(joules.sum, "J").text);
}

static void describe_gpus(struct source source, const char *when, char *out, size_t size)
{
    char text[400] = "";
    const struct paragraph clauses = {text, sizeof text};
    const struct span busy = span_of(source, "gpu.busy", "mean", WITHOUT);
    const struct span power = span_of(source, "gpu.power", "mean", WITHOUT);
    const struct span heat = span_of(source, "gpu.temperature", "max", WITHOUT);
    const struct span memory = span_of(source, "gpu.memory_used", "max", WITHOUT);
    const struct span held = span_of(source, "gpu.throttled", "mean", ANY);
    const size_t count = WSG_MAX(WSG_MAX(busy.count, power.count), WSG_MAX(heat.count, memory.count));
    add_range(clauses, "busy ", busy, "%");
    add_range(clauses, "", power, "W");
    add_range(clauses, "", span_of(source, "gpu.sm_clock", "mean", WITHOUT), "Hz");
    if (heat.count)
        add(clauses, "; ", "at most %s", label(heat.most, "°C").text);
    if (memory.count)
        add(clauses, heat.count ? " and " : "; ", "%s%s", heat.count ? "" : "at most ", label(memory.most, "B").text);
    if (held.most >= 1) {
        add(clauses, "; ", "%s", count > 1 ? "GPU " : "");
        add(clauses, "", "%s%sthrottled %s of the time", count > 1 ? wsg_label_count(held.device.integer).text : "",
            count > 1 ? " " : "", label(held.most, "%").text);
        if (held.subject.known)
            add(clauses, " ", "(%.32s)", held.subject.text);
    }
    if (source.gpus == UINT64_MAX)
        add_energy(clauses, source, count);
    if (count == 1)
        snprintf(out, size, "The GPU %s: %s.", when, text);
    else if (count > 1)
        snprintf(out, size, "%zu GPUs %s: %s.", count, when, text);
}

/* Processes come and go, so their rates can't be added up; their time can. */
static void add_program(struct paragraph clauses, struct source source)
{
    const struct span user = span_of(source, "program.user_time", "total", ANY);
    const struct span kernel = span_of(source, "program.kernel_time", "total", ANY);
    const struct span memory = span_of(source, "program.peak_rss", "max", ANY);
    const double seconds = user.sum + kernel.sum;
    if (user.count && kernel.count && seconds > 0 && seconds < 1e9)
        add(clauses, "; ", "the program took %s of CPU", wsg_label_duration(wsg_rounded(seconds * 1e9)).text);
    if (memory.count)
        add(clauses, "; ", "its largest process had %s", label(memory.most, "B").text);
}

static void add_traffic(struct paragraph clauses, struct source source, const char *received, const char *sent)
{
    const struct span in = span_of(source, received, "mean", WITH), out = span_of(source, sent, "mean", WITH);
    const struct span *most = in.most >= out.most ? &in : &out;
    if (most->most >= NOTABLE_BYTES_PER_SECOND)
        add(clauses, "; ", "%.64s %s %s", most->subject.text, most == &in ? "received" : "sent",
            label(most->most, "B/s").text);
}

static void add_troubles(struct paragraph clauses, struct source source)
{
    static const struct {
        const char *name, *what;
    } troubles[] = {{"rdma.cnp_rx", "congestion notification"},
                    {"rdma.timeouts", "RDMA timeout"},
                    {"rdma.sequence_errors", "RDMA sequence error"}};
    for (size_t i = 0; i < WSG_COUNT_OF(troubles); i++) {
        const double count = round(span_of(source, troubles[i].name, "total", ANY).sum);
        if (count >= 1 && count < 1e18)
            add(clauses, "; ", "%s %s%s", wsg_label_count(wsg_truncated(count)).text, troubles[i].what,
                count > 1 ? "s" : "");
    }
}

static void describe_host(struct source source, char *out, size_t size)
{
    char text[400] = "";
    const struct paragraph clauses = {text, sizeof text};
    const struct span load = span_of(source, "cpu.load", "mean", WITHOUT);
    const struct span cores = span_of(source, "cpu.load", "mean", WITH);
    const struct span stolen = span_of(source, "cpu.steal", "mean", WITHOUT);
    add_range(clauses, "CPU ", load, "%");
    if (load.count && cores.count > 1)
        add(clauses, " ", "of %s cores", wsg_label_count(cores.count).text);
    /* Linux rounds each core's time and their sum to ticks apart, so over a few ticks no core may reach the mean. */
    if (load.count && cores.count > 1 && round(cores.most) >= round(load.most))
        add(clauses, " ", "(busiest %s)", label(cores.most, "%").text);
    if (stolen.most >= 5)
        add(clauses, ", ", "%s taken by the hypervisor", label(stolen.most, "%").text);
    add_program(clauses, source);
    add_traffic(clauses, source, "net.rx", "net.tx");
    add_traffic(clauses, source, "rdma.rx", "rdma.tx");
    add_troubles(clauses, source);
    bool gaps = false;
    for (size_t row = 0; row < source.table->rows; row++)
        gaps |= wsg_table_get(source.table, row, "gaps").integer > 0 && wsg_counter_is_telemetry(source.table, row);
    if (gaps)
        add(clauses, "; ", "telemetry has gaps");
    if (text[0])
        snprintf(out, size, "The host%s: %s (--table counters).", load.count > 1 ? "s" : "", text);
}

/* Where the program used some GPUs, the others are somebody else's. */
struct wsg_machine_account wsg_machine_describe(const struct wsg_study *study, const struct wsg_table *counters)
{
    const struct wsg_recording *recording = study->recording;
    const struct source source = {counters,
                                  recording->used_device_count > 1 ? recording->used_device_count - 1 : UINT64_MAX};
    struct wsg_machine_account account = {"", ""};
    describe_gpus(source, wsg_machine_period(study), account.gpus, sizeof account.gpus);
    describe_host(source, account.host, sizeof account.host);
    return account;
}
