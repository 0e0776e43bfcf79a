/*
 * sample_tiling RECORDING FROM_NS TO_NS: prints as JSON how well one counter's samples and the reported gaps cover a
 * stretch of time. The counter is the first one in the recording.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "format/reader.h"

struct piece {
    uint64_t start_ns, end_ns;
    bool gap;
};

struct tiling {
    uint64_t from_ns, to_ns;
    uint64_t name, device; /* of the counter */
    struct piece *pieces;
    size_t count, capacity;
};

static bool is_wanted(struct tiling *tiling, const struct wsg_batch *batch, size_t row)
{
    if (batch->kind == WSG_KIND_LOSS)
        return batch->column[WSG_LOSS_KIND][row] == WSG_KIND_SAMPLE;
    uint64_t name = batch->column[WSG_SAMPLE_NAME][row], device = batch->column[WSG_SAMPLE_DEVICE][row];
    if (!tiling->name) {
        tiling->name = name;
        tiling->device = device;
    }
    return name == tiling->name && device == tiling->device;
}

static int take(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct tiling *tiling = context;
    for (size_t row = 0; row < batch->rows; row++) {
        struct piece piece = {WSG_MAX(batch->column[WSG_START][row], tiling->from_ns),
                              WSG_MIN(batch->column[WSG_END][row], tiling->to_ns), batch->kind == WSG_KIND_LOSS};
        if (!is_wanted(tiling, batch, row) || piece.start_ns >= piece.end_ns)
            continue;
        if (WSG_RESERVE(tiling->pieces, tiling->capacity, tiling->count + 1) < 0)
            return -ENOMEM;
        tiling->pieces[tiling->count++] = piece;
    }
    return 0;
}

static int by_start(const void *a, const void *b)
{
    uint64_t x = ((const struct piece *)a)->start_ns, y = ((const struct piece *)b)->start_ns;
    return (x > y) - (x < y);
}

static void print_figures(const struct tiling *tiling)
{
    uint64_t gaps = 0, gap_ns = 0, untold_ns = 0, longest_ns = 0, overlap_ns = 0, reached_ns = tiling->from_ns;
    for (size_t i = 0; i <= tiling->count; i++) {
        struct piece piece =
            i < tiling->count ? tiling->pieces[i] : (struct piece){tiling->to_ns, tiling->to_ns, false};
        gaps += piece.gap;
        gap_ns += piece.gap ? piece.end_ns - piece.start_ns : 0;
        if (piece.start_ns > reached_ns) {
            untold_ns += piece.start_ns - reached_ns;
            longest_ns = WSG_MAX(longest_ns, piece.start_ns - reached_ns);
        } else {
            overlap_ns += WSG_MIN(reached_ns, piece.end_ns) - piece.start_ns;
        }
        reached_ns = WSG_MAX(reached_ns, piece.end_ns);
    }
    printf("{\"samples\": %" PRIu64 ", \"gaps\": %" PRIu64 ", \"gap_ns\": %" PRIu64 ", \"untold_ns\": %" PRIu64
           ", \"longest_untold_ns\": %" PRIu64 ", \"overlap_ns\": %" PRIu64 "}\n",
           tiling->count - gaps, gaps, gap_ns, untold_ns, longest_ns, overlap_ns);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: sample_tiling RECORDING FROM_NS TO_NS\n", stderr);
        return 2;
    }
    struct tiling tiling = {.from_ns = strtoull(argv[2], NULL, 10), .to_ns = strtoull(argv[3], NULL, 10)};
    struct wsg_recording *recording = NULL;
    struct wsg_error error = {"out of memory"};
    struct wsg_scan samples = {.kind = WSG_KIND_SAMPLE, .columns = WSG_ALL_COLUMNS, .visit = take, .context = &tiling};
    struct wsg_scan losses = samples;
    losses.kind = WSG_KIND_LOSS;
    bool good = wsg_recording_open((const char *const *)argv + 1, 1, &recording, &error) == 0 &&
                wsg_recording_scan(recording, &samples, &error) == 0 &&
                wsg_recording_scan(recording, &losses, &error) == 0;
    if (good && tiling.count > 0)
        qsort(tiling.pieces, tiling.count, sizeof *tiling.pieces, by_start);
    if (good)
        print_figures(&tiling);
    else
        fprintf(stderr, "sample_tiling: %s\n", error.text);
    if (recording)
        wsg_recording_close(recording);
    free(tiling.pieces);
    return !good;
}
