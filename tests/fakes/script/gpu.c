/* Words for the calls of fake_gpu.h. A graph is named by a letter. */
#include <cuda.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "fake_counters.h"
#include "script/script.h"

static _Thread_local unsigned stream = 7;
static struct fake_graph *graphs[128];
static struct block last_flush_body;

#define GRAPH(index) graphs[*step.arguments[index] & 127]
#define SHARE(index) ((double)number(step, index) / 100)
#define WORD(name, ...)                                                                                                \
    static void name(struct step step)                                                                                 \
    {                                                                                                                  \
        (void)step;                                                                                                    \
        __VA_ARGS__;                                                                                                   \
    }

/* With a sign, a time is counted from `now_ns`. */
static uint64_t time_of(struct step step, int index, uint64_t now_ns)
{
    char sign = *step.arguments[index];
    return number(step, index) + (sign == '+' || sign == '-' ? now_ns : 0);
}

static void dated(struct step step)
{
    uint64_t now_ns = wsg_now_ns();
    fake_kernel_dated(text(step, 0), time_of(step, 1, now_ns), time_of(step, 2, now_ns), stream);
}

static void capture(struct step step)
{
    fake_capture_begin();
    run_block(step.body);
    GRAPH(0) = fake_capture_end();
    if (!GRAPH(0)) {
        fputs("script: a capture was invalidated\n", stderr);
        _exit(97);
    }
}

static struct fake_cupti_state cupti_state(void)
{
    struct fake_cupti_state state;
    fake_cupti_state(&state);
    return state;
}

/* Once the second flush from now begins, all that the first one gave has been written. */
static void await_writing(void)
{
    for (uint64_t before = cupti_state().flushes; cupti_state().flushes < before + 2;)
        sleep_ms(5);
}

/* The library stops flushing when it has closed its stream. */
static void await_closing(void)
{
    for (uint64_t seen = UINT64_MAX; seen != cupti_state().flushes; sleep_ms(1000))
        seen = cupti_state().flushes;
}

static void print_state(void)
{
    struct fake_cupti_state state = cupti_state();
    printf("kinds %lu\nsubscribers %lu\nforced_flushes %lu\nfinalizations %lu\nrecords %lu\n", state.kinds,
           state.subscribers, state.forced_flushes, state.finalizations, state.records);
}

static void on_flush(bool forced)
{
    if (forced)
        run_block(last_flush_body);
}

WORD(init, cuInit(0))
WORD(use_api, fake_use_api((enum fake_api)number(step, 0)))
WORD(use_device, fake_set_device((int)number(step, 0)))
WORD(use_stream, stream = (unsigned)number(step, 0))
WORD(kernel, fake_kernel(text(step, 0), number(step, 1), stream))
WORD(load, fake_set_load(SHARE(0), SHARE(1), SHARE(2), SHARE(3), SHARE(4)))
WORD(long_copy, fake_copy((enum fake_direction)number(step, 0), number(step, 1), number(step, 2), stream))
WORD(copy, fake_copy((enum fake_direction)number(step, 0), number(step, 1), 1000, stream))
WORD(peer_copy, fake_peer_copy((int)number(step, 0), number(step, 1), 1000, stream))
WORD(set_memory, fake_memset(number(step, 0), 1000, stream))
WORD(record_event, fake_event_record((unsigned)number(step, 0), stream))
WORD(wait_event, fake_stream_wait_event(stream, (unsigned)number(step, 0)))
WORD(sync_event, fake_event_synchronize((unsigned)number(step, 0)))
WORD(sync_stream, fake_stream_synchronize(stream))
WORD(add_child, fake_graph_add_child(GRAPH(0), GRAPH(1)))
WORD(clone_graph, GRAPH(0) = fake_graph_clone(GRAPH(1)))
WORD(instantiate, GRAPH(0) = fake_graph_instantiate(GRAPH(1)))
WORD(update, fake_graph_update(GRAPH(0), GRAPH(1)))
WORD(launch, fake_graph_launch(GRAPH(0), stream))
WORD(destroy, fake_graph_destroy(GRAPH(0)))
WORD(replay, fake_replay(text(step, 0)))
WORD(subscribe, printf("subscribed %d\n", fake_other_tool_subscribe(text(step, 0), number(step, 1))))
WORD(count_kernels, printf("other_kernels %lu\n", fake_other_tool_kernels()))
WORD(drop, fake_drop_records(number(step, 0)))
WORD(step_clock, fake_step_wall_clock((int64_t)number(step, 0)))
WORD(fatal, fake_fatal_error(text(step, 0)))
WORD(in_last_flush, last_flush_body = step.body, fake_during_flush(on_flush))

const struct word gpu_words[] = {
    {"kernel", 2, .run = kernel},           /* NAME LENGTH_NS */
    {"dated", 3, .run = dated},             /* NAME START END */
    {"copy", 2, .run = copy},               /* DIRECTION BYTES */
    {"long-copy", 3, .run = long_copy},     /* DIRECTION BYTES LENGTH_NS */
    {"load", 5, .run = load},               /* percent: SM ISSUE TENSOR READ WRITE */
    {"peer-copy", 2, .run = peer_copy},     /* TARGET BYTES */
    {"memset", 1, .run = set_memory},       /* BYTES */
    {"launch", 1, .run = launch},           /* EXECUTABLE */
    {"capture", 1, .run = capture},         /* NEW { } */
    {"add-child", 2, .run = add_child},     /* PARENT CHILD */
    {"clone", 2, .run = clone_graph},       /* NEW GRAPH */
    {"instantiate", 2, .run = instantiate}, /* NEW GRAPH */
    {"update", 2, .run = update},           /* EXECUTABLE GRAPH */
    {"destroy", 1, .run = destroy},
    {"sync", .run_plain = fake_synchronize},
    {"sync-stream", .run = sync_stream},
    {"sync-event", 1, .run = sync_event},
    {"record-event", 1, .run = record_event},
    {"wait-event", 1, .run = wait_event},
    {"init", .run = init},
    {"api", 1, .run = use_api},
    {"device", 1, .run = use_device},
    {"stream", 1, .run = use_stream},
    {"profiler-start", .run_plain = fake_profiler_start},
    {"profiler-stop", .run_plain = fake_profiler_stop},
    {"replay", 1, .run = replay},
    {"other-subscribes", 2, .run = subscribe}, /* NAME ALLOW_SEVERAL */
    {"other-leaves", .run_plain = fake_other_tool_unsubscribe},
    {"other-traces", .run_plain = fake_other_tool_trace_kernels},
    {"other-counts", .run = count_kernels},
    {"drop", 1, .run = drop},
    {"step-clock", 1, .run = step_clock},
    {"fatal", 1, .run = fatal},
    {"in-last-flush", .run = in_last_flush}, /* { } */
    {"await-writing", .run_plain = await_writing},
    {"await-closing", .run_plain = await_closing},
    {"state", .run_plain = print_state},
    {0},
};
