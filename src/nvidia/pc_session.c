#include "nvidia/pc_session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "nvidia/pc_api.h"
#include "nvidia/turnstile.h"

enum { BATCH_INSTRUCTIONS = 2048, MOST_REASONS = 256 };

#define TWIN_SUFFIX "_not_issued"

/* By CUPTI's index. Besides the reasons it lists a twin of each, which counts a part of its samples, and two totals. */
struct reason {
    char name[CUPTI_STALL_REASON_STRING_SIZE];
    uint32_t counts_for; /* the reason: itself, or the one whose twin it is */
    bool is_reason, is_twin;
};

struct batch {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingStallReason *counts;
};

struct wsg_pc_session {
    CUcontext context;
    struct reason reasons[MOST_REASONS];
    uint32_t indices[MOST_REASONS];
    size_t index_count;
    /* CUPTI writes to `configured` on any thread, and a fetch moves that and the rest to `fetched`. */
    struct batch configured, fetched;
};

#define PARAMS(type, name, session, ...)                                                                               \
    CUpti_PCSampling##type##Params name = {CUpti_PCSampling##type##ParamsSize, .ctx = (session)->context, __VA_ARGS__}

static bool make_batch(struct batch *batch, size_t reasons)
{
    CUpti_PCSamplingPCData *records = calloc(BATCH_INSTRUCTIONS, sizeof *records);
    batch->counts = calloc(BATCH_INSTRUCTIONS * reasons, sizeof *batch->counts);
    batch->data = (CUpti_PCSamplingData){sizeof batch->data, .collectNumPcs = BATCH_INSTRUCTIONS, .pPcData = records};
    if (!records || !batch->counts)
        return false;
    for (size_t i = 0; i < BATCH_INSTRUCTIONS; i++)
        records[i] = (CUpti_PCSamplingPCData){sizeof *records, .stallReason = batch->counts + i * reasons};
    return true;
}

static void free_session(struct wsg_pc_session *session)
{
    free(session->configured.data.pPcData);
    free(session->configured.counts);
    free(session->fetched.data.pPcData);
    free(session->fetched.counts);
    free(session);
}

static void sort_out_reasons(struct reason *reasons)
{
    for (uint32_t i = 0; i < MOST_REASONS; i++) {
        const char *name = reasons[i].name;
        reasons[i].counts_for = i;
        for (uint32_t other = 0; other < MOST_REASONS; other++) {
            size_t length = strlen(reasons[other].name);
            if (length && strncmp(name, reasons[other].name, length) == 0 && strcmp(name + length, TWIN_SUFFIX) == 0)
                reasons[i].counts_for = other;
        }
        reasons[i].is_twin = reasons[i].counts_for != i;
        reasons[i].is_reason = *name && !strstr(name, TWIN_SUFFIX) && !strstr(name, "sample_count") &&
                               !strstr(name, "samples_data_dropped");
    }
}

static int learn_reasons(struct wsg_pc_session *session, struct wsg_error *error)
{
    PARAMS(GetNumStallReasons, counting, session, .numStallReasons = &session->index_count);
    int result = WSG_PC_CALL(cuptiPCSamplingGetNumStallReasons, &counting, error);
    if (result < 0)
        return result;
    size_t count = session->index_count;
    if (count == 0 || count > MOST_REASONS)
        return wsg_error_set(error, ENOTSUP, "CUPTI lists %zu stall reasons for this GPU; try another --cupti", count);
    char(*texts)[CUPTI_STALL_REASON_STRING_SIZE] = calloc(count, sizeof *texts), *names[MOST_REASONS];
    if (!texts)
        return wsg_error_set(error, ENOMEM, "out of memory");
    for (size_t i = 0; i < count; i++)
        names[i] = texts[i];
    PARAMS(GetStallReasons, listing, session, .numStallReasons = count, .stallReasonIndex = session->indices,
           .stallReasons = names);
    result = WSG_PC_CALL(cuptiPCSamplingGetStallReasons, &listing, error);
    for (size_t i = 0; result == 0 && i < count; i++)
        if (session->indices[i] < MOST_REASONS)
            memcpy(session->reasons[session->indices[i]].name, texts[i], sizeof *texts - 1);
    free(texts);
    sort_out_reasons(session->reasons);
    return result;
}

#define ATTRIBUTE(type, member, ...)                                                                                   \
    {                                                                                                                  \
        CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##type, .attributeData.member = { __VA_ARGS__ }                      \
    }

static int configure(struct wsg_pc_session *session, struct wsg_pc_rate rate, struct wsg_error *error)
{
    if (!make_batch(&session->configured, session->index_count) || !make_batch(&session->fetched, session->index_count))
        return wsg_error_set(error, ENOMEM, "out of memory");
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, (uint32_t)__builtin_ctzll(rate.period_cycles)),
        ATTRIBUTE(STALL_REASON, stallReasonData, session->index_count, session->indices),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, rate.buffer_bytes),
        ATTRIBUTE(COLLECTION_MODE, collectionModeData, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        ATTRIBUTE(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBufferData, &session->configured.data),
    };
    PARAMS(ConfigurationInfo, params, session, .numAttributes = WSG_COUNT_OF(attributes),
           .pPCSamplingConfigurationInfo = attributes);
    int result = WSG_PC_CALL(cuptiPCSamplingSetConfigurationAttribute, &params, error);
    for (size_t i = 0; result == 0 && i < WSG_COUNT_OF(attributes); i++)
        result = wsg_pc_api_check(attributes[i].attributeStatus, "cuptiPCSamplingSetConfigurationAttribute", error);
    return result;
}

static int take_hardware(struct wsg_pc_session *session, int device, struct wsg_pc_rate rate, bool *enabled,
                         struct wsg_error *error)
{
    PARAMS(Enable, enabling, session, );
    int result = wsg_pc_api_check_hardware(session->context, device, error);
    if (result < 0 || (result = WSG_PC_CALL(cuptiPCSamplingEnable, &enabling, error)) < 0)
        return result;
    *enabled = true;
    if ((result = learn_reasons(session, error)) < 0 || (result = configure(session, rate, error)) < 0)
        return result;
    return wsg_pc_session_start(session, error);
}

int wsg_pc_session_open(void *context, int device, struct wsg_pc_rate rate, struct wsg_pc_session **out,
                        struct wsg_error *error)
{
    struct wsg_pc_session *session = calloc(1, sizeof *session);
    if (!session)
        return wsg_error_set(error, ENOMEM, "out of memory");
    session->context = context;
    bool enabled = false;
    int ticket = wsg_turnstile_enter();
    int result = take_hardware(session, device, rate, &enabled, error);
    wsg_turnstile_leave(ticket);
    if (result == 0)
        *out = session;
    else if (enabled)
        wsg_pc_session_close(session, NULL, NULL);
    else
        free_session(session);
    return result;
}

int wsg_pc_session_start(struct wsg_pc_session *session, struct wsg_error *error)
{
    PARAMS(Start, params, session, );
    return WSG_PC_CALL(cuptiPCSamplingStart, &params, error);
}

int wsg_pc_session_stop(struct wsg_pc_session *session, struct wsg_error *error)
{
    PARAMS(Stop, params, session, );
    return WSG_PC_CALL(cuptiPCSamplingStop, &params, error);
}

/* A function's name is left to CUPTI, whose header says that activity records may share it. It is made once a load. */
static void read_instruction(const struct wsg_pc_session *session, const CUpti_PCSamplingPCData *record,
                             const struct wsg_pc_sink *sink)
{
    const CUpti_PCSamplingStallReason *counts = record->stallReason;
    size_t count = WSG_MIN(record->stallReasonCount, session->index_count);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = counts[i].pcSamplingStallReasonIndex;
        if (index >= MOST_REASONS || !session->reasons[index].is_reason || !counts[i].samples)
            continue;
        struct wsg_pc_sample sample = {.cubin = record->cubinCrc,
                                       .offset = record->pcOffset,
                                       .function = record->functionName ? record->functionName : "",
                                       .reason = session->reasons[index].name,
                                       .samples = counts[i].samples};
        for (size_t other = 0; other < count; other++) {
            uint32_t twin = counts[other].pcSamplingStallReasonIndex;
            if (twin < MOST_REASONS && session->reasons[twin].is_twin && session->reasons[twin].counts_for == index)
                sample.not_issued += counts[other].samples;
        }
        sink->take(sink->context, &sample);
    }
}

/* Of the batches of one fetch, the first has the totals. */
static void read_batch(const struct wsg_pc_session *session, const CUpti_PCSamplingData *data,
                       const struct wsg_pc_sink *sink)
{
    sink->totals->samples += data->totalSamples;
    sink->totals->dropped += data->droppedSamples;
    sink->totals->non_user += data->nonUsrKernelsTotalSamples;
    for (size_t i = 0; i < WSG_MIN(data->totalNumPcs, BATCH_INSTRUCTIONS); i++)
        read_instruction(session, &data->pPcData[i], sink);
}

int wsg_pc_session_fetch(struct wsg_pc_session *session, const struct wsg_pc_sink *sink, struct wsg_error *error)
{
    CUpti_PCSamplingData *data = &session->fetched.data;
    PARAMS(GetData, params, session, .pcSamplingData = data);
    do {
        *data = (CUpti_PCSamplingData){sizeof *data, .collectNumPcs = BATCH_INSTRUCTIONS, .pPcData = data->pPcData};
        CUptiResult answer = wsg_pc_api.cuptiPCSamplingGetData(&params);
        if (answer == CUPTI_ERROR_OUT_OF_MEMORY)
            return wsg_error_set(error, EOVERFLOW, "the hardware's buffer of PC samples overflowed");
        if (answer != CUPTI_SUCCESS)
            return wsg_pc_api_check(answer, "cuptiPCSamplingGetData", error);
        read_batch(session, data, sink);
    } while (data->totalNumPcs);
    return 0;
}

int wsg_pc_session_close(struct wsg_pc_session *session, const struct wsg_pc_sink *sink, struct wsg_error *error)
{
    PARAMS(Disable, params, session, );
    int result = WSG_PC_CALL(cuptiPCSamplingDisable, &params, error);
    if (result < 0) /* CUPTI may go on writing to the session */
        return result;
    if (sink)
        read_batch(session, &session->configured.data, sink);
    free_session(session);
    return 0;
}
