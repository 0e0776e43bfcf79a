/* Stands in for libwarpsight.so: it "records" the stream that STAND_IN_STREAM names. */
#include <limits.h>
#include <stdio.h>

#include "../../fakes/fault.h"

int InitializeInjection(void)
{
    const char *stream = getenv("STAND_IN_STREAM");
    const char *folder = getenv("WARPSIGHT_OUTPUT");
    if (!stream || !folder || result_of("InitializeInjection") != 0)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/stand-in.wsg", folder);
    return link(stream, path) == 0;
}

PLAIN_CALL(InitializeInjectionNvtx2)
