/* Shared by the parts of the fake driver. */
#ifndef WSG_TESTS_FAKES_DRIVER_H
#define WSG_TESTS_FAKES_DRIVER_H

#include "wire.h"

extern const struct fake_cupti *_Atomic fake_attached;

#define TELL_CUPTI(hook, ...)                                                                                          \
    do {                                                                                                               \
        const struct fake_cupti *cupti_ = fake_attached;                                                               \
        if (cupti_)                                                                                                    \
            cupti_->hook(__VA_ARGS__);                                                                                 \
    } while (0)

enum { FAKE_MOST_DEVICES = 8 };

/* Starts the driver and makes a context current, if need be. */
CUcontext fake_current_context(void);
int fake_current_device(void);
bool fake_has_current_context(void);

void fake_sleep_until(uint64_t time_ns);
const char *fake_intern(const char *name);
const char *fake_keep_name(void **tree, const char *name); /* under the tree's lock */

#define ENTER(runtime, driver) ENTER_WITH(runtime, driver, NULL)
#define ENTER_WITH(runtime, driver, ...)                                                                               \
    fake_enter((struct fake_call){CUPTI_RUNTIME_TRACE_CBID_##runtime, CUPTI_DRIVER_TRACE_CBID_##driver,                \
                                  .arguments = {__VA_ARGS__}})
#define ENTER_LAUNCH(runtime, driver, name, stream)                                                                    \
    fake_enter((struct fake_call){CUPTI_RUNTIME_TRACE_CBID_##runtime, CUPTI_DRIVER_TRACE_CBID_##driver,                \
                                  .arguments[offsetof(cuLaunchKernel_params, hStream) / sizeof(void *)] =              \
                                      FAKE_HANDLE(stream),                                                             \
                                  .kernel = (name)})
#define ENTER_DRIVER(call) fake_enter((struct fake_call){.driver = CUPTI_DRIVER_TRACE_CBID_##call})
struct fake_call fake_enter(struct fake_call call);
void fake_leave(struct fake_call call);
bool fake_per_thread_streams(void);

/* Around a callback in the middle of a call, during which another thread may halt PC sampling. */
void fake_stand_still(void);
void fake_go_on(void);

/* Queues work on a stream of the current device. */
void fake_run(struct fake_work work, unsigned stream, uint32_t correlation);
void fake_wait_for_device(struct fake_call call);
uint64_t fake_idle_time(int device);

struct fake_load fake_current_load(void);

/* Gives a kernel this thread's mix of stalls. */
void fake_place_kernel(struct fake_work *work);
void fake_unload_modules(CUcontext context);

/* Lets the counters see work that has its times. */
void fake_machine_count(const struct fake_work *work);

/* Returns false if this thread is not capturing. */
bool fake_capture(const struct fake_work *work);

#endif
