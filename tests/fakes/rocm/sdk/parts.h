/* A fake of rocprofiler-sdk on its real headers, with the rules that its source shows. See ../machine.h. */
#ifndef FAKE_ROCM_SDK_PARTS_H
#define FAKE_ROCM_SDK_PARTS_H

#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdatomic.h>

#include "../machine.h"

enum { MOST_CONTEXTS = 8, MOST_OPERATIONS = 1024 };

/* A context's handle is its index here, from 1. */
extern struct context {
    atomic_bool active;
    struct service {
        rocprofiler_callback_tracing_cb_t callback;
        void *data;
        bool only_some, operations[MOST_OPERATIONS];
    } services[ROCPROFILER_CALLBACK_TRACING_LAST];
} contexts[MOST_CONTEXTS];

/* Services can be configured only within a tool's `initialize`. */
extern bool configuring;

/* Starts or stops the context's device counting, if it has any. */
rocprofiler_status_t switch_counting(rocprofiler_context_id_t context, bool on);

/* Returns whether the tool came up. */
bool set_up_tool(rocprofiler_configure_func_t configure);

#endif
