#include "nvidia/cupti_api.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "nvidia/chosen.h"

/* CUpti_SubscriberParams as CUPTI 13.2 has it. Earlier versions end before `allow_several`. */
struct subscriber_params {
    size_t struct_bytes;
    const char *name;
    char *holder;
    size_t holder_bytes;
    uint8_t allow_several;
    uint8_t padding[7];
};
#if CUPTI_API_VERSION >= 130200
_Static_assert(offsetof(struct subscriber_params, allow_several) ==
                       offsetof(CUpti_SubscriberParams, allowMultipleSubscribers) &&
                   offsetof(struct subscriber_params, holder) == offsetof(CUpti_SubscriberParams, oldSubscriberName) &&
                   sizeof(struct subscriber_params) == sizeof(CUpti_SubscriberParams),
               "as CUPTI has it");
#endif

struct symbol {
    const char *name;
    size_t offset;
};

#define SYMBOL(name) {#name, offsetof(struct wsg_cupti, name)},
#define SYMBOL_V2(name) {#name, offsetof(struct wsg_cupti, v2.name)},
#define SEVERAL(X)                                                                                                     \
    X(cuptiActivityEnable_v2)                                                                                          \
    X(cuptiActivityDisable_v2)                                                                                         \
    X(cuptiActivityEnableAndDump_v2)                                                                                   \
    X(cuptiActivityRegisterCallbacks_v2)                                                                               \
    X(cuptiActivitySetAttribute_v2)                                                                                    \
    X(cuptiActivityGetNextRecord_v2)                                                                                   \
    X(cuptiActivityGetNumDroppedRecords_v2)                                                                            \
    X(cuptiGetTimestamp_v2)

static const struct symbol required[] = {WSG_CUPTI_REQUIRED(SYMBOL)};
static const struct symbol optional[] = {WSG_CUPTI_OPTIONAL(SYMBOL)};
static const struct symbol several[] = {SEVERAL(SYMBOL_V2)};

/* Returns the name of a symbol that is missing, or NULL. */
static const char *resolve(struct wsg_cupti *cupti, const struct symbol *symbols, size_t count)
{
    const char *missing = NULL;
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(cupti->library.handle, symbols[i].name);
        memcpy((char *)cupti + symbols[i].offset, &address, sizeof address);
        if (!address)
            missing = symbols[i].name;
    }
    return missing;
}

int wsg_cupti_load(struct wsg_cupti *cupti, struct wsg_error *error)
{
    int result = wsg_cupti_locate(&cupti->library, error);
    if (result < 0)
        return result;
    const char *missing = resolve(cupti, required, WSG_COUNT_OF(required));
    if (missing)
        return wsg_error_set(error, ENOTSUP, "%s has no %s; name a whole CUPTI 12 or 13 in " WSG_ENV_CUPTI,
                             cupti->library.path, missing);
    resolve(cupti, optional, WSG_COUNT_OF(optional));
    /* 13.0 exports cuptiSubscribe_v2 alone and 13.2 a part of the rest, so only the whole set proves anything. */
    cupti->has_several = !resolve(cupti, several, WSG_COUNT_OF(several)) && cupti->cuptiSubscribe_v2;
    return 0;
}

int wsg_cupti_check(const struct wsg_cupti *cupti, CUptiResult result, const char *call, struct wsg_error *error)
{
    if (result == CUPTI_SUCCESS)
        return 0;
    const char *text = NULL;
    if (cupti->cuptiGetResultString(result, &text) != CUPTI_SUCCESS || !text)
        text = "an unknown error";
    return wsg_error_set(error, result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? EBUSY : EIO,
                         "%s failed with %s (%d) in CUPTI %s; 'warpsight doctor' checks this machine", call, text,
                         (int)result, cupti->library.release);
}

static int refuse_as_busy(const char *holder, struct wsg_error *error)
{
    /* CUPTI gives "CUPTI for NAME", or "CUPTI for <not provided>". */
    static const char prefix[] = "CUPTI for ";
    if (strncmp(holder, prefix, sizeof prefix - 1) == 0)
        holder += sizeof prefix - 1;
    if (*holder == '<')
        holder = "";
    const char *tool = wsg_other_tool_present();
    const char *framework = wsg_framework_profiler_present();
    bool guess = !tool && !*holder && framework;
    if (!tool)
        tool = *holder ? holder : framework;
    return wsg_error_set(error, EBUSY,
                         "another tool (%s%s) holds CUPTI, so GPU work can't be traced; run without it, or have both "
                         "share CUPTI, which needs 13.3 and driver 610 or later and a tool that can",
                         guess ? "probably " : "", tool ? tool : "it gave no name");
}

static CUptiResult subscribe(struct wsg_cupti *cupti, CUpti_CallbackFunc callback, bool shared,
                             struct subscriber_params *params)
{
    cupti->shared = shared;
    if (!cupti->cuptiSubscribe_v2)
        return cupti->cuptiSubscribe(&cupti->subscriber, callback, NULL);
    params->struct_bytes = cupti->has_several ? sizeof *params : offsetof(struct subscriber_params, allow_several);
    params->allow_several = shared;
    return cupti->cuptiSubscribe_v2(&cupti->subscriber, callback, NULL, (CUpti_SubscriberParams *)params);
}

int wsg_cupti_subscribe(struct wsg_cupti *cupti, CUpti_CallbackFunc callback, bool several_first,
                        struct wsg_error *error)
{
    char holder[128] = "";
    struct subscriber_params params = {.name = "Warpsight", .holder = holder, .holder_bytes = sizeof holder - 1};
    CUptiResult result = subscribe(cupti, callback, cupti->has_several && several_first, &params);
    if (result != CUPTI_SUCCESS && cupti->has_several)
        result = subscribe(cupti, callback, !several_first, &params);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return refuse_as_busy(holder, error);
    return wsg_cupti_check(cupti, result, "cuptiSubscribe", error);
}

void wsg_cupti_calm_thread(const struct wsg_cupti *cupti, bool calm)
{
    enum { PERIOD_MS = 50 };
    /* The setting would hold for the other subscribers too. */
    if (cupti->cuptiActivityFlushPeriod && !cupti->shared)
        cupti->cuptiActivityFlushPeriod(calm ? PERIOD_MS : 0);
}

/* By the device files, since a process can be handed memory of a GPU that CUDA_VISIBLE_DEVICES hides from it. */
bool wsg_cupti_peers_possible(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    glob_t files;
    if ((visible && strchr(visible, ',')) || glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &files) != 0)
        return true;
    bool several_gpus = files.gl_pathc != 1;
    globfree(&files);
    return several_gpus;
}

bool wsg_cupti_choose_fields(struct wsg_cupti *cupti)
{
    CUpti_ActivityAttribute attribute = (CUpti_ActivityAttribute)WSG_CUPTI_ATTR_CHOSEN_FIELDS;
    cupti->chosen = cupti->shared && wsg_cupti_set_flag(cupti, attribute, true) == CUPTI_SUCCESS;
    return cupti->chosen;
}

bool wsg_cupti_decode(const struct wsg_cupti *cupti, const CUpti_Activity *activity, struct wsg_record *record)
{
    return cupti->chosen ? wsg_chosen_decode(activity, record) : wsg_record_decode(activity, record);
}

static void *request_for(const struct wsg_cupti *cupti, CUpti_ActivityKind kind)
{
    return cupti->chosen ? wsg_chosen_request(kind) : NULL;
}

CUptiResult wsg_cupti_enable(const struct wsg_cupti *cupti, CUpti_ActivityKind kind, bool on)
{
    if (cupti->shared)
        return (on ? cupti->v2.cuptiActivityEnable_v2 : cupti->v2.cuptiActivityDisable_v2)(cupti->subscriber, kind,
                                                                                           request_for(cupti, kind));
    return (on ? cupti->cuptiActivityEnable : cupti->cuptiActivityDisable)(kind);
}

CUptiResult wsg_cupti_enable_and_dump(const struct wsg_cupti *cupti, CUpti_ActivityKind kind)
{
    CUptiResult result = CUPTI_ERROR_NOT_SUPPORTED;
    if (cupti->shared)
        result = cupti->v2.cuptiActivityEnableAndDump_v2(cupti->subscriber, kind, request_for(cupti, kind));
    else if (cupti->cuptiActivityEnableAndDump)
        result = cupti->cuptiActivityEnableAndDump(kind);
    return result == CUPTI_SUCCESS ? result : wsg_cupti_enable(cupti, kind, true);
}

CUptiResult wsg_cupti_set_flag(const struct wsg_cupti *cupti, CUpti_ActivityAttribute attribute, bool on)
{
    uint8_t value = on;
    size_t bytes = sizeof value;
    return cupti->shared ? cupti->v2.cuptiActivitySetAttribute_v2(cupti->subscriber, attribute, &bytes, &value)
                         : cupti->cuptiActivitySetAttribute(attribute, &bytes, &value);
}

CUptiResult wsg_cupti_use_system_thread_ids(const struct wsg_cupti *cupti)
{
    CUpti_ActivityThreadIdType type = CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    CUpti_ActivityAttribute attribute = (CUpti_ActivityAttribute)WSG_CUPTI_ATTR_THREAD_ID_TYPE;
    size_t bytes = sizeof type;
    return cupti->shared ? cupti->v2.cuptiActivitySetAttribute_v2(cupti->subscriber, attribute, &bytes, &type)
                         : cupti->cuptiSetThreadIdType(type);
}

CUptiResult wsg_cupti_next_record(const struct wsg_cupti *cupti, uint8_t *buffer, size_t valid, CUpti_Activity **record)
{
    return cupti->shared ? cupti->v2.cuptiActivityGetNextRecord_v2(cupti->subscriber, buffer, valid, record)
                         : cupti->cuptiActivityGetNextRecord(buffer, valid, record);
}

uint32_t wsg_cupti_stream_id(const struct wsg_cupti *cupti, CUstream stream, bool per_thread, CUcontext context)
{
    uint32_t id = 0;
    if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
        per_thread = stream == CU_STREAM_PER_THREAD;
        stream = NULL;
    }
    if (!cupti->cuptiGetStreamIdEx || (!stream && !context))
        return 0;
    return cupti->cuptiGetStreamIdEx(stream ? NULL : context, stream, per_thread, &id) == CUPTI_SUCCESS ? id : 0;
}

CUptiResult wsg_cupti_dropped(const struct wsg_cupti *cupti, size_t *dropped)
{
    return cupti->shared ? cupti->v2.cuptiActivityGetNumDroppedRecords_v2(cupti->subscriber, NULL, 0, dropped)
                         : cupti->cuptiActivityGetNumDroppedRecords(NULL, 0, dropped);
}

CUptiResult wsg_cupti_timestamp(const struct wsg_cupti *cupti, uint64_t *time)
{
    return cupti->shared ? cupti->v2.cuptiGetTimestamp_v2(cupti->subscriber, time) : cupti->cuptiGetTimestamp(time);
}
