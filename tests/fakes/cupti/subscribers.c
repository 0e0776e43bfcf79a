/* Subscribers and their callbacks. */
#include <pthread.h>
#include <stdio.h>

#include "base/array.h"
#include "cupti/parts.h"

enum { DOMAINS = CUPTI_CB_DOMAIN_SIZE, IDS = 1024 };

/* Callbacks take no lock: one may still run just after its subscriber has left, as with the real CUPTI. */
static struct CUpti_Subscriber_st {
    _Atomic CUpti_CallbackFunc callback;
    void *_Atomic context;
    atomic_bool shared;
    atomic_bool enabled[DOMAINS][IDS];
    char name[64];
} subscribers[MOST_SUBSCRIBERS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for subscribing */

static const char *const call_names[DOMAINS][IDS] = {
#include "call_names.inc"
};

uint64_t subscriber_count(void)
{
    uint64_t count = 0;
    for (size_t i = 0; i < MOST_SUBSCRIBERS; i++)
        count += subscribers[i].callback != NULL;
    return count;
}

int channel_of(CUpti_SubscriberHandle subscriber)
{
    return subscriber && subscriber->callback && subscriber->shared ? (int)(subscriber - subscribers) : -1;
}

bool several_subscribe(void)
{
    for (size_t i = 0; i < MOST_SUBSCRIBERS; i++)
        if (channel_of(&subscribers[i]) >= 0)
            return true;
    return false;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *context,
                             const struct fake_subscriber_params *params, bool shared)
{
    pthread_mutex_lock(&lock);
    CUpti_SubscriberHandle vacant = NULL, obstacle = NULL;
    for (size_t i = 0; i < MOST_SUBSCRIBERS; i++) {
        if (!subscribers[i].callback)
            vacant = &subscribers[i];
        else if (!shared || !subscribers[i].shared)
            obstacle = &subscribers[i];
    }
    if (obstacle && params && params->holder)
        snprintf(params->holder, params->holder_bytes, "%s", obstacle->name);
    bool accepted = vacant && !obstacle;
    if (accepted) {
        bool named = params && params->name;
        snprintf(vacant->name, sizeof vacant->name, "%s%s", named ? "CUPTI for " : "", named ? params->name : "");
        vacant->shared = shared;
        vacant->context = context;
        vacant->callback = callback;
        *handle = vacant;
    }
    pthread_mutex_unlock(&lock);
    return accepted ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *userdata)
{
    CHECK_CALL();
    return subscribe(subscriber, callback, userdata, NULL, false);
}

#if API_VERSION >= 130000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *userdata,
                              CUpti_SubscriberParams *pParams)
{
    CHECK_CALL();
    const struct fake_subscriber_params *params = (const void *)pParams;
    bool shared = API_VERSION >= 130200 && params &&
                  params->struct_bytes > offsetof(struct fake_subscriber_params, allow_several) &&
                  params->allow_several;
    return subscribe(subscriber, callback, userdata, params, shared);
}
#endif

static void forget(CUpti_SubscriberHandle subscriber)
{
    if (channel_of(subscriber) >= 0)
        channel_close(channel_of(subscriber));
    for (size_t domain = 0; domain < DOMAINS; domain++)
        for (size_t id = 0; id < IDS; id++)
            subscriber->enabled[domain][id] = false;
    subscriber->callback = NULL;
}

void forget_subscribers(void)
{
    for (size_t i = 0; i < MOST_SUBSCRIBERS; i++)
        forget(&subscribers[i]);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    CHECK_CALL();
    if (!subscriber || !subscriber->callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    forget(subscriber);
    return CUPTI_SUCCESS;
}

static bool refuses(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (API_VERSION < 130000)
        return domain == CUPTI_CB_DOMAIN_RESOURCE && id >= CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED;
    /* 13.3 still names some retired calls. These two stand for them. */
    return API_VERSION >= 130300 && domain == CUPTI_CB_DOMAIN_RUNTIME_API &&
           (id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunch_v3020 ||
            id == CUPTI_RUNTIME_TRACE_CBID_cudaThreadSynchronize_v3020);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId cbid)
{
    CHECK_CALL();
    if (!subscriber || !subscriber->callback || (unsigned)domain >= DOMAINS || cbid >= IDS || refuses(domain, cbid))
        return CUPTI_ERROR_INVALID_PARAMETER;
    subscriber->enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

/* An id with no name succeeds too. */
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    CHECK_CALL();
    if ((unsigned)domain >= DOMAINS || cbid >= IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = call_names[domain][cbid];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    CHECK_CALL();
    if (!node)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *nodeId = *(const uint64_t *)node;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    CHECK_CALL();
    if (!context)
        return CUPTI_ERROR_INVALID_CONTEXT;
    *deviceId = (uint32_t)context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *contextId)
{
    CHECK_CALL();
    *contextId = context->id;
    return CUPTI_SUCCESS;
}

/* Transcripts hold no arguments, and so no streams. */
CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream, uint32_t *streamId)
{
    (void)context, (void)perThreadStream;
    CHECK_CALL();
    *streamId = (uint32_t)((uintptr_t)stream - FAKE_HANDLES);
    return stream ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_STREAM;
}

static void announce(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    for (size_t i = 0; i < MOST_SUBSCRIBERS && id < IDS; i++) {
        CUpti_CallbackFunc callback = subscribers[i].enabled[domain][id] ? subscribers[i].callback : NULL;
        if (callback)
            callback(subscribers[i].context, domain, id, data);
    }
}

void announce_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_ApiCallbackSite site,
                   const struct fake_call *call)
{
    CUresult result = call->result;
    CUpti_CallbackData data = {.callbackSite = site,
                               .functionName = id < IDS ? call_names[domain][id] : NULL,
                               .functionReturnValue = site == CUPTI_API_EXIT ? &result : NULL,
                               .functionParams = call->arguments,
                               .symbolName = call->kernel,
                               .context = call->context,
                               .contextUid = call->context ? call->context->id : 0,
                               .correlationId = call->correlation};
    announce(domain, id, &data);
}

void announce_node(CUpti_CallbackId id, const uint64_t *node, const uint64_t *original)
{
    CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
    announce(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

void announce_module(CUpti_CallbackId id, struct fake_module *module)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        pcs_load_module(module);
    CUpti_ModuleResourceData loaded = {.cubinSize = module->bytes, .pCubin = module->cubin};
    announce(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){module->context, .resourceDescriptor = &loaded});
}

void announce_destruction(CUcontext context)
{
    announce(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
             &(CUpti_ResourceData){.context = context});
    pcs_destroy_context(context);
}

void announce_fatal(const char *message)
{
    CUpti_StateData state = {.notification = {CUPTI_ERROR_UNKNOWN, message}};
    announce(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
}
