/* format_bench [KERNELS]: the size of a stream of modelled work, and the CPU time and memory to write and read it. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/reader.h"
#include "modelled_work.h"

struct reading {
    uint64_t rows, batches;
    size_t peak_bytes;
};

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static int count_rows(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct reading *reading = context;
    reading->rows += batch->rows;
    if (reading->batches++ % 64 == 0)
        reading->peak_bytes = WSG_MAX(reading->peak_bytes, heap_bytes());
    return 0;
}

/* Opens the recording and scans the columns that a table of kernels needs, in order. */
static int measure_reading(const char *folder, struct wsg_error *error)
{
    struct reading reading = {0};
    const struct wsg_scan scan = {
        .kind = WSG_KIND_WORK,
        .columns = WSG_COLUMN_BIT(WSG_WORK_TYPE) | WSG_COLUMN_BIT(WSG_WORK_NAME) | WSG_COLUMN_BIT(WSG_WORK_REGION) |
                   WSG_COLUMN_BIT(WSG_WORK_DEVICE),
        .ordered = true,
        .visit = count_rows,
        .context = &reading,
    };
    uint64_t began_ns = wsg_clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct wsg_recording *recording;
    int result = wsg_recording_open(&folder, 1, &recording, error);
    if (result < 0)
        return result;
    result = wsg_recording_scan(recording, &scan, error);
    uint64_t spent_ns = wsg_clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    printf(" %12.2f %14.0f %10.1f\n", (double)recording->streams[0].bytes / (double)reading.rows,
           (double)reading.rows * 1e3 / (double)spent_ns, (double)reading.peak_bytes / 1e6);
    unlink(recording->streams[0].path);
    wsg_recording_close(recording);
    return result;
}

static int measure(const char *folder, enum work_model model, uint64_t kernels, struct wsg_error *error)
{
    size_t before = heap_bytes();
    struct wsg_writer *writer;
    int result = wsg_writer_open(folder, WSG_ROLE_PROGRAM, &writer, error);
    if (result < 0)
        return result;
    uint64_t spent_ns = model_write(writer, model, kernels);
    size_t writer_bytes = heap_bytes() - before;
    result = wsg_writer_close(writer, true);
    if (result < 0)
        return wsg_error_set(error, -result, "can't write to %s: %s", folder, strerror(-result));
    printf("%-6s %15.1f %10.2f", model_name(model), (double)spent_ns / (double)kernels, (double)writer_bytes / 1e6);
    return measure_reading(folder, error);
}

int main(int argc, char **argv)
{
    uint64_t kernels = argc > 1 ? strtoull(argv[1], NULL, 10) : 10000000;
    char folder[] = "format-bench-XXXXXX";
    if (!kernels || !mkdtemp(folder)) {
        fprintf(stderr, "usage: format_bench [KERNELS], in a writable folder\n");
        return 2;
    }
    printf("model  write ns/kernel  writer MB bytes/kernel read M rows/s  reader MB\n");
    struct wsg_error error;
    int result = 0;
    for (enum work_model model = MODEL_GRAPH; model < MODEL_COUNT && result == 0; model++)
        result = measure(folder, model, kernels, &error);
    if (result < 0)
        fprintf(stderr, "%s\n", error.text);
    rmdir(folder);
    return result < 0;
}
