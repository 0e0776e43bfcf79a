/* Words for the calls of fake_stalls.h. A module or a context is named by a letter. */
#include <stdio.h>

#include "fake_stalls.h"
#include "script/script.h"

static struct fake_module *modules[128];
static struct CUctx_st *contexts[128];

#define NAMED(list) list[*step.arguments[0] & 127]

static void load_module(struct step step)
{
    NAMED(modules) = fake_module_load(text(step, 1));
}

static void unload_module(struct step step)
{
    fake_module_unload(NAMED(modules));
}

static void set_stalls(struct step step)
{
    fake_set_stalls(NAMED(modules), text(step, 1));
}

static void create_context(struct step step)
{
    NAMED(contexts) = fake_context_create();
}

static void use_context(struct step step)
{
    fake_use_context(NAMED(contexts));
}

static void print_state(struct step step)
{
    struct fake_stalls_state state;
    fake_stalls_state((int)number(step, 0), &state);
    printf("held %lu\nrunning %lu\nsessions %lu\nstops %lu\nsamples %lu\nperiod_cycles %lu\nbuffer_bytes %lu\n",
           state.held, state.running, state.sessions, state.stops, state.samples, state.period_cycles,
           state.buffer_bytes);
}

const struct word stall_words[] = {
    {"module", 2, .run = load_module}, /* NEW PATH */
    {"unload", 1, .run = unload_module},
    {"stalls", 2, .run = set_stalls}, /* MODULE MIX */
    {"new-context", 1, .run = create_context},
    {"context", 1, .run = use_context},
    {"destroy-context", .run_plain = fake_context_destroy},
    {"pc-state", 1, .run = print_state}, /* DEVICE */
    {0},
};
