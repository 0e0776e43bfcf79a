/* The exported calls of PC sampling. */
#include <sys/mman.h>

#include "base/array.h"
#include "base/clock.h"
#include "pcs/pcs.h"

enum { MOST_SESSIONS = 16, LEAST_EXPONENT = 5, MOST_EXPONENT = 31, DEFAULT_BUFFER_BYTES = 512 << 20 };

static struct session {
    CUcontext context; /* NULL if it is free */
    const struct fake_sampling *machine;
    struct fake_stalls_state *gpu;
    CUpti_PCSamplingData *configured;
    bool continuous, controlled, running;
    bool amid_fetch; /* the last batch was not empty */
    void *buffer;    /* resident from the first start on, which is when it takes the hardware */
    struct samples samples;
} sessions[MOST_SESSIONS];

static atomic_bool ever_enabled; /* spares other tests the lock */
static bool dead;
static _Atomic CUpti_ComputeCrcCallbackFunc compute_checksum;

#define CHECK_PC_PARAMS(type)                                                                                          \
    do {                                                                                                               \
        CHECK_CALL();                                                                                                  \
        if (!pParams || pParams->pPriv || pParams->size < CUpti_PCSampling##type##ParamsSize || !pParams->ctx)         \
            return CUPTI_ERROR_INVALID_PARAMETER;                                                                      \
    } while (0)

static struct session *find(const struct CUctx_st *context)
{
    for (size_t i = 0; i < MOST_SESSIONS; i++)
        if (sessions[i].context == context)
            return &sessions[i];
    return NULL;
}

static CUptiResult on_session(CUcontext context, CUptiResult (*step)(struct session *session, void *params),
                              void *params)
{
    fake_sampling_lock();
    struct session *session = find(context);
    CUptiResult result = session && !dead ? step(session, params) : CUPTI_ERROR_INVALID_OPERATION;
    fake_sampling_unlock();
    return result;
}

CUptiResult cuptiRegisterComputeCrcCallback(CUpti_ComputeCrcCallbackFunc funcComputeCubinCrc)
{
    CHECK_CALL();
    compute_checksum = funcComputeCubinCrc;
    return funcComputeCubinCrc ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

void pcs_load_module(struct fake_module *module)
{
    CUpti_ComputeCrcCallbackFunc compute = compute_checksum;
    if (compute)
        compute(module->cubin, module->bytes, &module->checksum);
}

bool pcs_has_session(CUcontext context)
{
    if (!ever_enabled)
        return false;
    fake_sampling_lock();
    bool found = find(context);
    fake_sampling_unlock();
    return found;
}

void pcs_sample(const struct fake_work *work)
{
    if (!ever_enabled || work->dated || work->kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION)
        return;
    fake_sampling_lock();
    struct session *session = find(work->context);
    if (session && session->running)
        session->gpu->samples += samples_take(&session->samples, work);
    fake_sampling_unlock();
}

/* Whether the hardware is free shows only at the start. */
CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *pParams)
{
    CHECK_PC_PARAMS(Enable);
    if (machine_option("no-permission"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    ever_enabled = true;
    struct fake_sampling *sampling = fake_sampling_lock();
    struct session *session = dead || find(pParams->ctx) ? NULL : find(NULL);
    if (session)
        *session = (struct session){pParams->ctx, sampling, &sampling->gpus[pParams->ctx->device].pcs,
                                    .samples.buffer_bytes = DEFAULT_BUFFER_BYTES};
    fake_sampling_unlock();
    return session ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *pParams)
{
    CHECK_PC_PARAMS(GetNumStallReasons);
    *pParams->numStallReasons = REASONS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *pParams)
{
    CHECK_PC_PARAMS(GetStallReasons);
    for (size_t i = 0; i < WSG_MIN(pParams->numStallReasons, REASONS); i++) {
        pParams->stallReasonIndex[i] = reason_listed(i);
        reason_name(reason_listed(i), pParams->stallReasons[i]);
    }
    return CUPTI_SUCCESS;
}

static bool set_attribute(struct session *session, const CUpti_PCSamplingConfigurationInfo *info)
{
    const __typeof__(info->attributeData) *data = &info->attributeData;
    uint32_t exponent = data->samplingPeriodData.samplingPeriod;
    switch (info->attributeType) {
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD:
        session->samples.period_cycles = UINT64_C(1) << WSG_MIN(exponent, MOST_EXPONENT);
        return exponent >= LEAST_EXPONENT && exponent <= MOST_EXPONENT;
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON:
        for (size_t i = 0; i < data->stallReasonData.stallReasonCount; i++)
            session->samples.wanted_reasons |= UINT64_C(1) << data->stallReasonData.pStallReasonIndex[i];
        return true;
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE:
        session->samples.buffer_bytes = data->hardwareBufferSizeData.hardwareBufferSize;
        return session->samples.buffer_bytes > 0;
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE:
        session->continuous = data->collectionModeData.collectionMode == CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS;
        return true;
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL:
        session->controlled = data->enableStartStopControlData.enableStartStopControl;
        return true;
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER:
        session->configured = data->samplingDataBufferData.samplingDataBuffer;
        return session->configured && session->configured->collectNumPcs;
    default:
        fake_fail("that attribute of PC sampling is not simulated");
    }
}

static CUptiResult configure(struct session *session, void *params)
{
    const CUpti_PCSamplingConfigurationInfoParams *call = params;
    for (size_t i = 0; i < call->numAttributes; i++) {
        CUpti_PCSamplingConfigurationInfo *info = &call->pPCSamplingConfigurationInfo[i];
        info->attributeStatus = set_attribute(session, info) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams)
{
    CHECK_PC_PARAMS(ConfigurationInfo);
    return on_session(pParams->ctx, configure, pParams);
}

static bool take_hardware(struct session *session)
{
    int device = session->context->device;
    if (hardware_is_held(session->machine, device) || !fake_machine_claim(device))
        return false;
    session->buffer = mmap(NULL, session->samples.buffer_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (session->buffer == MAP_FAILED)
        fake_fail("out of memory");
    session->gpu->held = true;
    session->gpu->sessions++;
    session->gpu->period_cycles = session->samples.period_cycles;
    session->gpu->buffer_bytes = session->samples.buffer_bytes;
    return true;
}

static CUptiResult start(struct session *session, void *params)
{
    (void)params;
    if (!session->continuous || !session->controlled || !session->configured || !session->samples.period_cycles)
        fake_fail("only continuous PC sampling with a period, a buffer and start and stop is simulated");
    if (session->running)
        fake_fail("PC sampling was started twice");
    dead = !session->buffer && !take_hardware(session);
    if (dead) {
        end_tracing();
        return CUPTI_ERROR_HARDWARE_BUSY;
    }
    session->gpu->running = session->running = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams *pParams)
{
    CHECK_PC_PARAMS(Start);
    return on_session(pParams->ctx, start, NULL);
}

/* After an overflow, the samples of earlier kernels are still there for a disable. */
static void flush_to_configured(struct session *session)
{
    samples_decode(&session->samples, true);
    if (session->configured) {
        samples_show(&session->samples, session->configured);
        session->configured->hardwareBufferFull = session->samples.overflow_ns != 0;
    }
}

static CUptiResult stop(struct session *session, void *params)
{
    (void)params;
    if (!session->running)
        fake_fail("PC sampling was stopped twice");
    flush_to_configured(session);
    session->gpu->running = session->running = false;
    session->gpu->stops++;
    return CUPTI_SUCCESS;
}

static CUptiResult release(struct session *session, void *params)
{
    (void)params;
    if (session->buffer) {
        munmap(session->buffer, session->samples.buffer_bytes);
        fake_machine_release(session->context->device);
        session->gpu->held = session->gpu->running = false;
    }
    samples_free(&session->samples);
    *session = (struct session){0};
    return CUPTI_SUCCESS;
}

static CUptiResult disable(struct session *session, void *params)
{
    flush_to_configured(session);
    fake_driver_break_captures();
    return release(session, params);
}

static CUptiResult halt(CUcontext context, CUptiResult (*step)(struct session *session, void *params))
{
    fake_driver_begin_halt(context);
    CUptiResult result = on_session(context, step, NULL);
    fake_driver_end_halt();
    return result;
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams *pParams)
{
    CHECK_PC_PARAMS(Stop);
    return halt(pParams->ctx, stop);
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams)
{
    CHECK_PC_PARAMS(Disable);
    return halt(pParams->ctx, disable);
}

/* The buffer of a session that was never disabled stays CUPTI's. */
static CUptiResult orphan(struct session *session, void *params)
{
    static CUpti_PCSamplingData *volatile kept[MOST_SESSIONS];
    static size_t count;
    kept[count++ % WSG_COUNT_OF(kept)] = session->configured;
    return release(session, params);
}

void pcs_destroy_context(CUcontext context)
{
    if (ever_enabled)
        on_session(context, orphan, NULL);
}

static CUptiResult get_data(struct session *session, void *params)
{
    CUpti_PCSamplingData *data = params;
    if (!session->configured || !data || data->size < sizeof *data || !data->collectNumPcs)
        return CUPTI_ERROR_INVALID_PARAMETER;
    data->hardwareBufferFull = session->samples.overflow_ns && session->samples.overflow_ns <= wsg_now_ns();
    if (data->hardwareBufferFull)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    if (!session->amid_fetch)
        samples_decode(&session->samples, false);
    samples_hand_over(&session->samples, data);
    samples_show(&(struct samples){0}, session->configured);
    session->amid_fetch = data->totalNumPcs != 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *pParams)
{
    CHECK_PC_PARAMS(GetData);
    return on_session(pParams->ctx, get_data, pParams->pcSamplingData);
}
