/* What the fake driver and the fake CUPTI tell each other. As with the real pair, CUPTI attaches to the driver. */
#ifndef WSG_TESTS_FAKES_WIRE_H
#define WSG_TESTS_FAKES_WIRE_H

#include <cupti.h>

#include "counter_wire.h"
#include "fake_gpu.h"
#include "stall_wire.h"

struct fake_work {
    CUpti_ActivityKind kind;
    const char *name; /* lives as long as the process */
    enum fake_direction direction;
    CUcontext context;
    int device, target_device;
    unsigned stream;
    uint32_t correlation;
    uint64_t bytes, length_ns;
    uint64_t start_ns, end_ns; /* CLOCK_MONOTONIC, unless `dated` */
    bool dated;
    struct fake_load load;
    const struct fake_mix *mix; /* NULL if it lies in no module */
    const char *function;       /* its module's own copy of its name */
    bool in_body;               /* of a conditional node */
    bool non_user;              /* its samples count as the driver's own, whatever its mix */
    uint64_t node;              /* its high half is the graph */
};

/* What CUPTI has left in an executable graph. */
struct fake_graph_marks {
    atomic_bool launched, non_user;
    _Atomic uint64_t traced_in; /* 1 + the finalisations before it was traced; 0 if it never was */
};

/* One call of the program's. `runtime` is 0 if it goes straight to the driver. */
struct fake_call {
    CUpti_CallbackId runtime, driver;
    uint32_t correlation;
    CUcontext context;
    CUresult result;
    void *arguments[6]; /* its streams and events, where it has any, in their places in the driver's call */
    const char *kernel; /* that it launches */
};

/* A CUgraphNode points to a node's id. The handle of a stream or an event is its number plus this. */
enum { FAKE_HANDLES = 0x1000 };
#define FAKE_HANDLE(number) ((void *)(uintptr_t)(FAKE_HANDLES + (number))) /* NOLINT(performance-no-int-to-ptr) */

struct fake_cupti {
    void (*call)(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_ApiCallbackSite site,
                 const struct fake_call *call);
    void (*node)(CUpti_CallbackId id, const uint64_t *node, const uint64_t *original);
    void (*module)(CUpti_CallbackId id, struct fake_module *module);
    void (*destroying)(CUcontext context);
    void (*work)(const struct fake_work *work);
    void (*raw)(CUpti_Activity *record, const char *name, int64_t shift_ns); /* a transcript's */
    void (*driver_ready)(void);
    void (*drop)(uint64_t count);
    void (*step_clock)(int64_t step_ns);
    void (*fatal)(const char *message);
    void (*during_flush)(void (*run)(bool forced));
    void (*reserve_flush)(void (*run)(void));
    void (*state)(struct fake_cupti_state *state);
    void (*graph_launch)(struct fake_graph_marks *marks, CUcontext context);
};

/* CUpti_SubscriberParams as CUPTI 13.3 has it. */
struct fake_subscriber_params {
    size_t struct_bytes;
    const char *name;
    char *holder;
    size_t holder_bytes;
    uint8_t allow_several;
};

void fake_driver_attach(const struct fake_cupti *cupti);
bool fake_driver_ready(void);
bool fake_driver_has_context(void);
bool fake_driver_forked(void);         /* this is a child of a process that had started CUDA */
int fake_driver_gpu_index(int device); /* -1 past the last device */

/* Ends the process with a message: the test or the product has misused a fake. */
_Noreturn void fake_fail(const char *what);
void *fake_allocate(void *old, size_t bytes);

enum { FAKE_RECORD_BYTES = 512 };

/* Reads a transcript's line "record HEX NAME", cutting off its newline. Returns the record's size, or 0 for other
 * lines. */
size_t fake_parse_record(char *line, uint64_t record[FAKE_RECORD_BYTES / 8], const char **name);

#endif
