/* Counter data images, which samples are decoded into. */
#include "sampling/sampling.h"

struct data_image *image_at(const uint8_t *bytes, size_t size)
{
    struct data_image *image = (void *)bytes;
    return image && size >= sizeof *image && image->mark == IMAGE_MARK ? image : NULL;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *pParams)
{
    CHECK_PARAMS(CUpti_PmSampling_GetCounterDataSize_Params);
    if (!pParams->pPmSamplingObject || !pParams->numMetrics || !pParams->maxSamples)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (size_t i = 0; i < pParams->numMetrics; i++)
        if (!metric_find(pParams->pMetricNames[i]))
            return CUPTI_ERROR_INVALID_PARAMETER;
    pParams->counterDataSize = sizeof(struct data_image) + pParams->maxSamples * sizeof(struct fake_sample);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params *pParams)
{
    CHECK_PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params);
    struct data_image *image = (void *)pParams->pCounterData;
    if (!pParams->pPmSamplingObject || !image || pParams->counterDataSize < sizeof *image + sizeof *image->samples)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *image = (struct data_image){IMAGE_MARK,
                                 .capacity = (pParams->counterDataSize - sizeof *image) / sizeof *image->samples};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *pParams)
{
    CHECK_PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params);
    const struct data_image *image = image_at(pParams->pCounterDataImage, pParams->counterDataImageSize);
    if (!image)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pParams->numTotalSamples = image->capacity;
    pParams->numPopulatedSamples = image->count + image->unfinished;
    pParams->numCompletedSamples = image->count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *pParams)
{
    CHECK_PARAMS(CUpti_PmSampling_CounterData_GetSampleInfo_Params);
    const struct data_image *image = image_at(pParams->pCounterDataImage, pParams->counterDataImageSize);
    if (!pParams->pPmSamplingObject || !image || pParams->sampleIndex >= image->count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pParams->startTimestamp = image->samples[pParams->sampleIndex].start_ns;
    pParams->endTimestamp = image->samples[pParams->sampleIndex].end_ns;
    return CUPTI_SUCCESS;
}
