/* The floor under a report: opens a recording, reads the times of its work, calls and ranges, and only counts them. */
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "format/reader.h"

static int count_rows(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    *(uint64_t *)context += batch->rows;
    return 0;
}

int main(int argc, char **argv)
{
    static const enum wsg_kind kinds[] = {WSG_KIND_WORK, WSG_KIND_CALL, WSG_KIND_RANGE};
    struct wsg_recording *recording = NULL;
    struct wsg_error error;
    uint64_t rows = 0;
    int result = wsg_recording_open((const char *const *)argv + 1, (size_t)argc - 1, &recording, &error);
    for (size_t i = 0; i < WSG_COUNT_OF(kinds) && result == 0; i++)
        result = wsg_recording_scan(
            recording, &(struct wsg_scan){.kind = kinds[i], .visit = count_rows, .context = &rows}, &error);
    if (result < 0)
        wsg_log(WSG_ERROR, "%s", error.text);
    else
        printf("%" PRIu64 "\n", rows);
    if (recording)
        wsg_recording_close(recording);
    return result < 0;
}
