/* Implements warpsight/kernel_timer.h. */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <warpsight/kernel_timer.h>

#include "agent/hub.h"
#include "api/support.h"
#include "base/array.h"
#include "base/demangle.h"
#include "nvidia/tracer.h"

enum { DEFAULT_MOST_KERNELS = 1 << 22 };

struct kernel {
    uint64_t launched_ns, start_ns, duration_ns;
    uint32_t name, device;
};

struct timing {
    struct wsg_observer observer; /* first, so that one is the other */
    struct wsg_kernel_timer_options options;
    struct kernel *kernels;
    size_t count, capacity;
    struct wsg_strings names; /* demangled */
    struct wsg_map name_of_string;
    uint64_t lost, untimed;
    enum wsg_loss_cause cause;
    struct wsg_error last_note;
};

struct result {
    struct wsg_kernel_times times; /* first, so that one is the other */
    struct wsg_strings names;
    uint64_t columns[];
};

/* A start claims it before the timing is ready, so that a stop on another thread finds none yet. */
static struct timing *_Atomic running;
static atomic_bool claimed;

static uint32_t name_of(struct timing *timing, const struct wsg_dictionary *names, uint64_t string)
{
    uint32_t *known = wsg_map_put(&timing->name_of_string, string);
    char *text = NULL;
    size_t length = 0;
    FILE *out = known && !*known ? open_memstream(&text, &length) : NULL;
    if (out) {
        wsg_demangle(out, wsg_dictionary_text_of(names, string));
        int64_t id = fclose(out) == 0 ? wsg_strings_intern(&timing->names, text, length) : 0;
        *known = (uint32_t)WSG_MAX(id, 0);
        free(text);
    }
    return known ? *known : 0;
}

static void take(struct wsg_observer *observer, const struct wsg_batch *batch, const struct wsg_dictionary *names)
{
    struct timing *timing = (struct timing *)observer;
    const uint64_t *const *from = batch->column;
    if (batch->kind == WSG_KIND_LOSS)
        timing->lost += wsg_api_count_lost_work(batch, &timing->cause);
    for (size_t row = 0; batch->kind == WSG_KIND_WORK && row < batch->rows; row++) {
        if (from[WSG_FLAGS][row] & WSG_UNTIMED)
            timing->untimed++;
        else if (timing->count == timing->options.most_kernels ||
                 WSG_RESERVE(timing->kernels, timing->capacity, timing->count + 1) < 0)
            timing->lost++;
        else
            timing->kernels[timing->count++] = (struct kernel){
                from[WSG_WORK_LAUNCHED][row], from[WSG_START][row], from[WSG_END][row] - from[WSG_START][row],
                name_of(timing, names, from[WSG_WORK_NAME][row]), (uint32_t)from[WSG_WORK_DEVICE][row] - 1};
    }
}

static void note(struct wsg_observer *observer, enum wsg_level level, const char *text)
{
    (void)level;
    wsg_error_set(&((struct timing *)observer)->last_note, EIO, "%s", text);
}

static void abandon(struct wsg_observer *observer)
{
    (void)observer;
    running = NULL;
    claimed = false;
}

static void end_timing(struct timing *timing)
{
    free(timing->kernels);
    wsg_strings_free(&timing->names);
    wsg_map_free(&timing->name_of_string);
    free(timing);
    claimed = false;
}

int wsg_kernel_timer_start(const struct wsg_kernel_timer_options *given)
{
    static const struct wsg_observer_calls calls = {.take = take, .note = note, .abandon = abandon};
    struct wsg_kernel_timer_options options;
    int result = wsg_api_read_options(&options, sizeof options, given);
    if (result < 0)
        return result;
    options.most_kernels = options.most_kernels ? options.most_kernels : DEFAULT_MOST_KERNELS;
    struct timing *timing = malloc(sizeof *timing);
    if (!timing)
        return WSG_API_OUT_OF_MEMORY();
    if (atomic_exchange(&claimed, true)) {
        free(timing);
        return WSG_API_FAIL(EALREADY, "a kernel timing is running already, and timings do not nest; stop it first");
    }
    *timing = (struct timing){.observer = {.calls = &calls, .wants = WSG_TRACE_KERNELS},
                              .options = options,
                              .name_of_string = WSG_MAP_OF(uint32_t)};
    if (options.finalize)
        wsg_tracer_prefer_classic();
    result = wsg_api_join(&timing->observer, true);
    if (result < 0)
        end_timing(timing);
    else
        running = timing;
    return result;
}

static int judge(const struct timing *timing)
{
    if (timing->lost && timing->cause == WSG_LOST_TRACER_FAILED)
        return WSG_API_FAIL(EIO, "tracing failed during the timing: %s", timing->last_note.text);
    if (timing->lost && (timing->cause == WSG_LOST_OTHER_TOOL || timing->cause == WSG_LOST_NO_RECORD))
        return WSG_API_FAIL(EBUSY, "%s", timing->last_note.text);
    if (timing->lost)
        return WSG_API_FAIL(ENOBUFS,
                            "%" PRIu64 " records were dropped and %zu kernels kept; time less work at once, or raise "
                            "most_kernels",
                            timing->lost, timing->count);
    if (timing->untimed)
        return WSG_API_FAIL(EIO,
                            "CUPTI gave no sound time for %" PRIu64 " kernels; if they run in a context of your own, "
                            "wait for it before the stop",
                            timing->untimed);
    return 0;
}

static int compare_launches(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    uint64_t a_ns = a->launched_ns ? a->launched_ns : a->start_ns, b_ns = b->launched_ns ? b->launched_ns : b->start_ns;
    if (a_ns == b_ns)
        return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
    return a_ns > b_ns ? 1 : -1;
}

static int publish(struct timing *timing, struct wsg_kernel_times **out)
{
    size_t count = timing->count;
    struct result *result = malloc(sizeof *result + 5 * count * sizeof(uint64_t));
    if (!result)
        return WSG_API_OUT_OF_MEMORY();
    uint64_t *start_ns = result->columns, *duration_ns = start_ns + count, *launched_ns = duration_ns + count;
    const char **names = (const char **)(launched_ns + count);
    uint32_t *devices = (uint32_t *)(names + count);
    if (count)
        qsort(timing->kernels, count, sizeof *timing->kernels, compare_launches);
    for (size_t i = 0; i < count; i++) {
        const struct kernel *kernel = &timing->kernels[i];
        start_ns[i] = kernel->start_ns;
        duration_ns[i] = kernel->duration_ns;
        launched_ns[i] = kernel->launched_ns;
        names[i] = wsg_strings_get(&timing->names, kernel->name).bytes;
        devices[i] = kernel->device;
    }
    result->times =
        (struct wsg_kernel_times){sizeof result->times, count, names, devices, start_ns, duration_ns, launched_ns};
    result->names = timing->names;
    timing->names = (struct wsg_strings){0};
    *out = &result->times;
    return 0;
}

int wsg_kernel_timer_stop(struct wsg_kernel_times **times)
{
    if (times)
        *times = NULL;
    struct timing *timing = atomic_exchange(&running, NULL);
    if (!timing)
        return WSG_API_FAIL(ENOENT, "no kernel timing is running; start one first");
    int result = wsg_hub_finish(&timing->observer, timing->options.finalize, wsg_api_error());
    if (result == 0)
        result = judge(timing);
    if (result == 0 && times)
        result = publish(timing, times);
    end_timing(timing);
    return result;
}

void wsg_kernel_times_free(struct wsg_kernel_times *times)
{
    struct result *result = (struct result *)times;
    if (result)
        wsg_strings_free(&result->names);
    free(result);
}
