/* Stands in for a libcupti of the version API_VERSION. */
#include "../../fakes/fault.h"

#ifndef API_VERSION
#define API_VERSION 130001
#endif

int cuptiGetVersion(unsigned *version)
{
    *version = API_VERSION;
    return result_of("cuptiGetVersion");
}

PLAIN_CALL(cuptiProfilerInitialize)
PLAIN_CALL(cuptiProfilerGetCounterAvailability)
#if API_VERSION >= 24
PLAIN_CALL(cuptiPmSamplingGetCounterAvailability)
#endif
