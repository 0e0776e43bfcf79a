/* The exported calls that are not about subscribers: the classic ones, and their twins for several subscribers. */
#include "cupti/parts.h"
#include "nvidia/chosen_fields.h"

CUptiResult cuptiGetVersion(uint32_t *version)
{
    CHECK_CALL();
    *version = API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    CHECK_CALL();
#define NAMED(code) result == (code) ? #code:
    *str = NAMED(CUPTI_SUCCESS) NAMED(CUPTI_ERROR_INVALID_PARAMETER) NAMED(CUPTI_ERROR_NOT_COMPATIBLE)
        NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) NAMED(CUPTI_ERROR_UNKNOWN)
            NAMED(CUPTI_ERROR_HARDWARE_BUSY) NAMED(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) NAMED(CUPTI_ERROR_OUT_OF_MEMORY)
                NAMED(CUPTI_ERROR_NOT_SUPPORTED) NAMED(CUPTI_ERROR_INVALID_OPERATION) NULL;
    return *str ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* Once the classic interface has enabled records, it shuts the other out until it is finalised. */
static _Atomic bool used_classic;

/* Beside several subscribers the classic calls have no channel. */
static int classic(void)
{
    return several_subscribe() ? -1 : CLASSIC;
}

static CUptiResult switch_kind(int channel, CUpti_ActivityKind kind, bool on)
{
    if (channel < 0 || (channel != CLASSIC && used_classic))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (on && channel == CLASSIC)
        used_classic = true;
    if (!record_bytes(kind) || (API_VERSION == 18 && kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT))
        return CUPTI_ERROR_INVALID_KIND;
    channel_switch(channel, kind, on);
    return CUPTI_SUCCESS;
}

static CUptiResult enable_and_dump(int channel, CUpti_ActivityKind kind)
{
    CUptiResult result = switch_kind(channel, kind, true);
    if (result == CUPTI_SUCCESS && kind == CUPTI_ACTIVITY_KIND_DEVICE && fake_driver_ready())
        emit_devices(channel);
    return result;
}

static CUptiResult register_lender(int channel, struct lender lender)
{
    if (channel < 0)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    channel_register(channel, lender);
    return CUPTI_SUCCESS;
}

static CUptiResult next_record(int channel, uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + stored_bytes(channel, (*record)->kind) : buffer;
    if (next >= buffer + valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return record_bytes((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

static CUptiResult count_dropped(int channel, size_t *dropped)
{
    if (channel < 0)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    *dropped = channel_take_dropped(channel);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    CHECK_CALL();
    return switch_kind(classic(), kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    CHECK_CALL();
    return switch_kind(classic(), kind, false);
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    CHECK_CALL();
    return enable_and_dump(classic(), kind);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    CHECK_CALL();
    return register_lender(classic(), (struct lender){.lend = funcBufferRequested, .take = funcBufferCompleted});
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes, CUpti_Activity **record)
{
    CHECK_CALL();
    return next_record(CLASSIC, buffer, validBufferSizeBytes, record);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    CHECK_CALL();
    return count_dropped(classic(), dropped);
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    (void)attr;
    CHECK_CALL();
    return valueSize && value ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    CHECK_CALL();
    flush(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    CHECK_CALL();
    if (several_subscribe())
        return CUPTI_ERROR_NOT_SUPPORTED;
    clock_replace(funcTimestamp);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    CHECK_CALL();
    *timestamp = clock_read();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    CHECK_CALL();
    if (several_subscribe())
        return CUPTI_ERROR_NOT_SUPPORTED;
    has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    CHECK_CALL();
    finalize();
    used_classic = false;
    return CUPTI_SUCCESS;
}

#if API_VERSION >= 130000
CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t enable)
{
    (void)enable;
    CHECK_CALL();
    return CUPTI_SUCCESS;
}
#endif

/* Newer headers declare these with types that 13.0's lack, so each gets its exported name from the assembler. */
#define TWIN(name, ...)                                                                                                \
    CUptiResult twin_##name(CUpti_SubscriberHandle subscriber, __VA_ARGS__) __asm__(#name);                            \
    CUptiResult twin_##name(CUpti_SubscriberHandle subscriber, __VA_ARGS__)
#define CHECK_TWIN() CHECK_NAMED(__func__ + strlen("twin_"))

#if API_VERSION >= 130200
TWIN(cuptiActivityEnable_v2, CUpti_ActivityKind kind, void *config)
{
    CHECK_TWIN();
    CUptiResult result = chosen_select(channel_of(subscriber), kind, config);
    return result == CUPTI_SUCCESS ? switch_kind(channel_of(subscriber), kind, true) : result;
}

TWIN(cuptiActivityDisable_v2, CUpti_ActivityKind kind, void *config)
{
    (void)config;
    CHECK_TWIN();
    return switch_kind(channel_of(subscriber), kind, false);
}

TWIN(cuptiActivityEnableAndDump_v2, CUpti_ActivityKind kind, void *config)
{
    CHECK_TWIN();
    CUptiResult result = chosen_select(channel_of(subscriber), kind, config);
    return result == CUPTI_SUCCESS ? enable_and_dump(channel_of(subscriber), kind) : result;
}

TWIN(cuptiActivityRegisterCallbacks_v2, wsg_cupti_lend_v2 *lend, wsg_cupti_return_v2 *take)
{
    CHECK_TWIN();
    return register_lender(channel_of(subscriber), (struct lender){.lend_v2 = lend, .take_v2 = take});
}

TWIN(cuptiActivitySetAttribute_v2, CUpti_ActivityAttribute attribute, size_t *bytes, void *value)
{
    CHECK_TWIN();
    if (channel_of(subscriber) < 0 || !bytes || !value)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if ((int)attribute == WSG_CUPTI_ATTR_CHOSEN_FIELDS)
        chosen_switch(channel_of(subscriber), *(uint8_t *)value);
    if ((int)attribute == WSG_CUPTI_ATTR_THREAD_ID_TYPE && *bytes == sizeof(CUpti_ActivityThreadIdType))
        has_system_thread_ids = *(CUpti_ActivityThreadIdType *)value == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}
#endif

#if API_VERSION >= 130300
TWIN(cuptiActivityGetNextRecord_v2, uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    CHECK_TWIN();
    return subscriber ? next_record(channel_of(subscriber), buffer, valid_bytes, record)
                      : CUPTI_ERROR_INVALID_PARAMETER;
}

TWIN(cuptiActivityGetNumDroppedRecords_v2, CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    CHECK_TWIN();
    return count_dropped(channel_of(subscriber), dropped);
}

TWIN(cuptiGetTimestamp_v2, uint64_t *timestamp)
{
    CHECK_TWIN();
    *timestamp = clock_read();
    return channel_of(subscriber) >= 0 ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
#endif
