#include "sampler/sample_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_STRINGS = 1 << 15 };

uint64_t wsg_sample_rows_string(struct wsg_sample_rows *rows, const char *text)
{
    if (!text || !*text)
        return 0;
    if (rows->strings.count == MOST_STRINGS) {
        rows->forgotten += MOST_STRINGS;
        wsg_strings_free(&rows->strings);
    }
    size_t known = rows->strings.count;
    uint64_t length = strlen(text);
    int64_t interned = wsg_strings_intern(&rows->strings, text, length);
    if (interned < 0)
        return 0;
    uint64_t id = rows->forgotten + (uint64_t)interned;
    if (rows->strings.count > known) {
        struct wsg_batch batch = {WSG_KIND_STRING, 1, {[WSG_STRING_ID] = &id, [WSG_STRING_LENGTH] = &length}, text};
        wsg_writer_add_batch(rows->writer, &batch);
    }
    return id;
}

void wsg_sample_rows_add_number(const struct wsg_sample_rows *rows, const char *fact, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    wsg_writer_add_fact(rows->writer, fact, text);
}

void wsg_sample_rows_add_gpu(struct wsg_sample_rows *rows, uint64_t id, const struct wsg_gpu_identity *gpu)
{
    uint64_t row[WSG_DEVICE_COLUMNS] = {
        [WSG_DEVICE_ID] = id,
        [WSG_DEVICE_ORDINAL] = gpu->index,
        [WSG_DEVICE_MULTIPROCESSORS] = gpu->multiprocessors,
        [WSG_DEVICE_MEMORY_BYTES] = gpu->memory_bytes,
    };
    row[WSG_DEVICE_UUID] = wsg_sample_rows_string(rows, gpu->uuid);
    row[WSG_DEVICE_NAME] = wsg_sample_rows_string(rows, gpu->name);
    row[WSG_DEVICE_ARCHITECTURE] = wsg_sample_rows_string(rows, gpu->architecture);
    wsg_writer_add_row(rows->writer, WSG_KIND_DEVICE, row);
}

int wsg_sample_rows_close(struct wsg_sample_rows *rows)
{
    int result = wsg_writer_close(rows->writer, true);
    wsg_strings_free(&rows->strings);
    *rows = (struct wsg_sample_rows){0};
    return result;
}

bool wsg_sample_unit_is_rounded(const char *unit)
{
    return strcmp(unit, "%") == 0 || strcmp(unit, "Hz") == 0 || strstr(unit, "/s");
}

void wsg_sample_gap_write(struct wsg_writer *writer, uint64_t start_ns, uint64_t end_ns, enum wsg_loss_cause cause)
{
    const uint64_t loss[WSG_LOSS_COLUMNS] = {
        [WSG_START] = start_ns,
        [WSG_END] = end_ns,
        [WSG_LOSS_CAUSE] = cause,
        [WSG_LOSS_KIND] = WSG_KIND_SAMPLE,
    };
    wsg_writer_add_row(writer, WSG_KIND_LOSS, loss);
}
