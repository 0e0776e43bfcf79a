/* The two ends of a call, and the deadlock that awaits one which meets a halt of PC sampling. */
#include "base/array.h"
#include "base/clock.h"
#include "driver/driver.h"

static _Thread_local enum fake_api thread_api;

/* A call counts itself and then looks for a halt, and a halt does the reverse, so one sees the other. */
static atomic_int calls_under_way, halts;
static _Thread_local int own_calls;

void fake_use_api(enum fake_api api)
{
    thread_api = api;
}

bool fake_per_thread_streams(void)
{
    return thread_api == FAKE_PER_THREAD_STREAMS;
}

/* All but those that only wait, or that edit a graph on the host. */
static bool minds_halts(const struct fake_call *call)
{
    switch (call->driver) {
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphAddChildGraphNode:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphClone:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphDestroy:
        return false;
    default:
        return true;
    }
}

static _Noreturn void deadlock(void)
{
    fake_fail("PC sampling was stopped or disabled during another thread's call, which deadlocks");
}

void fake_go_on(void)
{
    own_calls++;
    calls_under_way++;
    if (halts)
        deadlock();
}

void fake_stand_still(void)
{
    own_calls--;
    calls_under_way--;
}

struct fake_call fake_enter(struct fake_call call)
{
    static atomic_uint calls;
    bool first = !fake_has_current_context();
    CUcontext context = fake_current_context();
    call.correlation = ++calls;
    if (thread_api == FAKE_DRIVER)
        call.runtime = 0;
    call.context = first ? NULL : context; /* the runtime has yet to make it current */
    if (call.runtime)
        TELL_CUPTI(call, CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, CUPTI_API_ENTER, &call);
    call.context = context;
    TELL_CUPTI(call, CUPTI_CB_DOMAIN_DRIVER_API, call.driver, CUPTI_API_ENTER, &call);
    if (minds_halts(&call))
        fake_go_on();
    return call;
}

void fake_leave(struct fake_call call)
{
    if (minds_halts(&call))
        fake_stand_still();
    TELL_CUPTI(call, CUPTI_CB_DOMAIN_DRIVER_API, call.driver, CUPTI_API_EXIT, &call);
    if (call.runtime)
        TELL_CUPTI(call, CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, CUPTI_API_EXIT, &call);
}

/* A halt takes long enough for a thread that is not held back to run into it. */
void fake_driver_begin_halt(const struct CUctx_st *context)
{
    halts++;
    if (calls_under_way > own_calls)
        deadlock();
    fake_sleep_until(WSG_MAX(fake_idle_time(context->device), wsg_now_ns() + WSG_MILLISECOND_NS));
}

void fake_driver_end_halt(void)
{
    halts--;
}
