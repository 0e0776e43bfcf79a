/* CUPTI's tracing calls, the same for every version and for both of its interfaces. */
#ifndef WSG_NVIDIA_CUPTI_API_H
#define WSG_NVIDIA_CUPTI_API_H

#include <cupti.h>
#include <stdbool.h>

#include "nvidia/locate.h"
#include "nvidia/records.h"

#define WSG_CUPTI_REQUIRED(X)                                                                                          \
    X(cuptiGetResultString)                                                                                            \
    X(cuptiSubscribe)                                                                                                  \
    X(cuptiUnsubscribe)                                                                                                \
    X(cuptiEnableCallback)                                                                                             \
    X(cuptiGetCallbackName)                                                                                            \
    X(cuptiGetGraphNodeId)                                                                                             \
    X(cuptiGetTimestamp)                                                                                               \
    X(cuptiSetThreadIdType)                                                                                            \
    X(cuptiFinalize)                                                                                                   \
    X(cuptiActivityEnable)                                                                                             \
    X(cuptiActivityDisable)                                                                                            \
    X(cuptiActivityRegisterCallbacks)                                                                                  \
    X(cuptiActivitySetAttribute)                                                                                       \
    X(cuptiActivityFlushAll)                                                                                           \
    X(cuptiActivityGetNextRecord)                                                                                      \
    X(cuptiActivityGetNumDroppedRecords)

#define WSG_CUPTI_OPTIONAL(X)                                                                                          \
    X(cuptiSubscribe_v2)                                                                                               \
    X(cuptiActivityEnableAndDump)                                                                                      \
    X(cuptiActivityRegisterTimestampCallback)                                                                          \
    X(cuptiActivityFlushPeriod)                                                                                        \
    X(cuptiGetStreamIdEx)                                                                                              \
    X(cuptiGetContextId)                                                                                               \
    X(cuptiGetDeviceId)

/* The several-subscribers interface, whole from CUPTI 13.3. It is declared here so that 13.0's headers suffice. */
enum { WSG_CUPTI_ATTR_THREAD_ID_TYPE = 21 };
typedef void wsg_cupti_lend_v2(uint8_t **buffer, size_t *size, size_t *most_records, void *info);
typedef void wsg_cupti_return_v2(uint8_t *buffer, size_t size, size_t valid, void *info);
struct wsg_cupti_several {
    CUptiResult (*cuptiActivityEnable_v2)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *config);
    CUptiResult (*cuptiActivityDisable_v2)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *config);
    CUptiResult (*cuptiActivityEnableAndDump_v2)(CUpti_SubscriberHandle, CUpti_ActivityKind, void *config);
    CUptiResult (*cuptiActivityRegisterCallbacks_v2)(CUpti_SubscriberHandle, wsg_cupti_lend_v2 *,
                                                     wsg_cupti_return_v2 *);
    CUptiResult (*cuptiActivitySetAttribute_v2)(CUpti_SubscriberHandle, CUpti_ActivityAttribute, size_t *, void *);
    CUptiResult (*cuptiActivityGetNextRecord_v2)(CUpti_SubscriberHandle, uint8_t *, size_t, CUpti_Activity **);
    CUptiResult (*cuptiActivityGetNumDroppedRecords_v2)(CUpti_SubscriberHandle, CUcontext, uint32_t, size_t *);
    CUptiResult (*cuptiGetTimestamp_v2)(CUpti_SubscriberHandle, uint64_t *);
};

struct wsg_cupti {
    struct wsg_cupti_library library;
#define WSG_CUPTI_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    WSG_CUPTI_REQUIRED(WSG_CUPTI_MEMBER)
    WSG_CUPTI_OPTIONAL(WSG_CUPTI_MEMBER)
    struct wsg_cupti_several v2;
    bool has_several; /* the library exports all of v2 */
    bool shared;      /* the subscription uses it */
    bool chosen;      /* its records hold only the fields of chosen_fields.h */
    CUpti_SubscriberHandle subscriber;
};

/* Finds the library and its calls. */
int wsg_cupti_load(struct wsg_cupti *cupti, struct wsg_error *error);

/* Tries each interface that the library has. -EBUSY: another tool holds CUPTI. */
int wsg_cupti_subscribe(struct wsg_cupti *cupti, CUpti_CallbackFunc callback, bool several_first,
                        struct wsg_error *error);

/* Returns 0 on success; otherwise sets an error that names the call and CUPTI's answer. */
int wsg_cupti_check(const struct wsg_cupti *cupti, CUptiResult result, const char *call, struct wsg_error *error);

/*
 * Left alone, CUPTI's thread wakes for each full buffer and contends with the launching thread, which slows a graph of
 * tiny kernels by up to a tenth. This has it wake by the clock instead, or as before.
 */
void wsg_cupti_calm_thread(const struct wsg_cupti *cupti, bool calm);

/*
 * False if this process can reach only one GPU. Records of peer copies are then left off: with them on, CUPTI spends
 * 0.1 to 0.2 µs more on every node of every graph launch.
 */
bool wsg_cupti_peers_possible(void);

/* Before any kind is enabled. Returns whether CUPTI agreed; if not, records stay whole. */
bool wsg_cupti_choose_fields(struct wsg_cupti *cupti);

/* As wsg_record_decode, for a record of this subscription. */
bool wsg_cupti_decode(const struct wsg_cupti *cupti, const CUpti_Activity *activity, struct wsg_record *record);

/* Has records name threads as the kernel does. */
CUptiResult wsg_cupti_use_system_thread_ids(const struct wsg_cupti *cupti);

/* As records have it; 0 if it can't be told. */
uint32_t wsg_cupti_stream_id(const struct wsg_cupti *cupti, CUstream stream, bool per_thread, CUcontext context);

CUptiResult wsg_cupti_enable(const struct wsg_cupti *cupti, CUpti_ActivityKind kind, bool on);
CUptiResult wsg_cupti_enable_and_dump(const struct wsg_cupti *cupti, CUpti_ActivityKind kind);
CUptiResult wsg_cupti_set_flag(const struct wsg_cupti *cupti, CUpti_ActivityAttribute attribute, bool on);
CUptiResult wsg_cupti_next_record(const struct wsg_cupti *cupti, uint8_t *buffer, size_t valid,
                                  CUpti_Activity **record);
CUptiResult wsg_cupti_dropped(const struct wsg_cupti *cupti, size_t *dropped);
CUptiResult wsg_cupti_timestamp(const struct wsg_cupti *cupti, uint64_t *time);

#endif
