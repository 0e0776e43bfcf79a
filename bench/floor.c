/*
 * The floor: an injected tracer that asks CUPTI for what Warpsight asks for, and throws it all away. FLOOR_CALLS says
 * how it follows the listed CUDA calls: by "records", as other profilers do, or by "callbacks", as Warpsight does.
 * FLOOR_INTERFACE, with CUPTI 13.3 or later, is "several" for the several-subscribers interface, or "chosen" for that
 * with records of only the fields that Warpsight reads.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "nvidia/buffers.h"
#include "nvidia/call_list.h"
#include "nvidia/cupti_api.h"

enum { CALL_IDS = 1536, LIMIT_BYTES = 512 << 20 };

static struct wsg_cupti cupti;
static struct wsg_buffers buffers;

/* A floor that silently traced less would be too low. */
static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "floor: %s\n", what);
        exit(1);
    }
}

static void ignore_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static void lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    *bytes = wsg_buffers_lend(&buffers);
    require(*bytes, "no buffer is left");
    *size = buffers.buffer_bytes;
    *most_records = 0;
}

static void discard_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t valid_bytes)
{
    (void)context, (void)stream, (void)size;
    wsg_buffers_recycle(&buffers, wsg_buffers_reclaim(&buffers, bytes, valid_bytes), false);
}

static void lend_buffer_v2(uint8_t **bytes, size_t *size, size_t *most_records, void *info)
{
    (void)info;
    lend_buffer(bytes, size, most_records);
}

static void discard_buffer_v2(uint8_t *bytes, size_t size, size_t valid_bytes, void *info)
{
    (void)info;
    discard_buffer(NULL, 0, bytes, size, valid_bytes);
}

static void subscribe(bool several, bool chosen)
{
    struct wsg_error error;
    if (several)
        require(wsg_cupti_subscribe(&cupti, ignore_callback, true, &error) == 0 && cupti.shared,
                "this needs CUPTI 13.3");
    else
        require(cupti.cuptiSubscribe(&cupti.subscriber, ignore_callback, NULL) == CUPTI_SUCCESS, "can't subscribe");
    require(!chosen || wsg_cupti_choose_fields(&cupti), "chosen fields were refused");
    CUptiResult result =
        several ? cupti.v2.cuptiActivityRegisterCallbacks_v2(cupti.subscriber, lend_buffer_v2, discard_buffer_v2)
                : cupti.cuptiActivityRegisterCallbacks(lend_buffer, discard_buffer);
    require(result == CUPTI_SUCCESS &&
                wsg_cupti_set_flag(&cupti, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, true) == CUPTI_SUCCESS,
            "can't set up buffers");
}

static void follow_calls(CUpti_CallbackDomain domain, const char *record_switch, bool by_records)
{
    CUptiResult (*enable_record)(CUpti_CallbackId, uint8_t) = dlsym(cupti.library.handle, record_switch);
    require(enable_record || !by_records, "this CUPTI can't record single calls");
    for (CUpti_CallbackId id = 0; id < CALL_IDS; id++) {
        const char *name = NULL;
        if (cupti.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name ||
            wsg_call_list_find(name).role != WSG_CALL_RECORDED)
            continue;
        CUptiResult result =
            by_records ? enable_record(id, 1) : cupti.cuptiEnableCallback(1, cupti.subscriber, domain, id);
        require(result == CUPTI_SUCCESS || result == CUPTI_ERROR_INVALID_PARAMETER /* a dropped call */, name);
    }
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET,
                                               CUPTI_ACTIVITY_KIND_OVERHEAD};
    const char *calls = getenv("FLOOR_CALLS");
    bool by_records = !calls || strcmp(calls, "callbacks") != 0;
    struct wsg_error error;
    require(wsg_cupti_load(&cupti, &error) == 0, error.text);
    wsg_buffers_init(&buffers, LIMIT_BYTES);
    const char *interface = getenv("FLOOR_INTERFACE");
    subscribe(interface != NULL, interface && strcmp(interface, "chosen") == 0);
    wsg_cupti_calm_thread(&cupti, true);
    for (size_t i = 0; i < WSG_COUNT_OF(kinds); i++)
        if (kinds[i] != CUPTI_ACTIVITY_KIND_MEMCPY2 || wsg_cupti_peers_possible())
            require(wsg_cupti_enable(&cupti, kinds[i], true) == CUPTI_SUCCESS, "a kind of record was refused");
    follow_calls(CUPTI_CB_DOMAIN_RUNTIME_API, "cuptiActivityEnableRuntimeApi", by_records);
    follow_calls(CUPTI_CB_DOMAIN_DRIVER_API, "cuptiActivityEnableDriverApi", by_records);
    return 1;
}
