/* Scans until a buffer is full, and later scans again from the time that it had reached. */
#include "analysis/lookahead.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

/* Each scan goes through the list of chunks, so a limit on their number keeps the time linear. */
enum { FEWEST_ROWS = 1 << 15, MOST_SCANS = 2048, FULL = -ECANCELED };

static uint64_t start_of(const struct wsg_lookahead *ahead, size_t row)
{
    return ahead->cells[row * ahead->width + WSG_START];
}

/* Rows that start with the last one are left for the next scan, which must not split them. */
static int stop(struct wsg_lookahead *ahead)
{
    const uint64_t last_ns = start_of(ahead, ahead->rows - 1);
    ahead->resume_ns = last_ns;
    if (start_of(ahead, 0) == last_ns)
        ahead->resume_ns++; /* a buffer full of one instant: more of it would say nothing new */
    else
        while (start_of(ahead, ahead->rows - 1) == last_ns)
            ahead->rows--;
    return FULL;
}

static int take(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct wsg_lookahead *ahead = context;
    const size_t width = ahead->width;
    if (WSG_RESERVE(ahead->cells, ahead->capacity, (ahead->rows + batch->rows) * width) < 0)
        return -ENOMEM;
    const uint64_t resume_ns = ahead->resume_ns, from_ns = ahead->from_ns;
    size_t rows = ahead->rows;
    uint64_t *to = ahead->cells + rows * width;
    for (size_t row = 0; row < batch->rows; row++) {
        if ((batch->column[WSG_FLAGS][row] & WSG_UNTIMED) || batch->column[WSG_START][row] < resume_ns ||
            batch->column[WSG_END][row] < from_ns)
            continue;
        for (size_t column = 0; column < width; column++)
            *to++ = batch->column[column][row];
        rows++;
    }
    ahead->rows = rows;
    const uint64_t all = ahead->recording->streams[stream].rows[ahead->kind];
    return ahead->rows >= WSG_MAX(all / MOST_SCANS, (uint64_t)FEWEST_ROWS) ? stop(ahead) : 0;
}

bool wsg_lookahead_fill(struct wsg_lookahead *ahead, uint64_t from_ns)
{
    const struct wsg_scan scan = {.kind = ahead->kind,
                                  .columns = WSG_COLUMN_BIT(ahead->width) - 1,
                                  .from_ns = WSG_MAX(ahead->resume_ns, from_ns),
                                  .ordered = true,
                                  .visit = take,
                                  .context = ahead};
    ahead->next = ahead->rows = 0;
    ahead->from_ns = from_ns;
    const int result = wsg_recording_scan_aside(ahead->recording, ahead->stream, &scan, ahead->error);
    ahead->drained = result != FULL;
    if (result < 0 && result != FULL) {
        ahead->failure = result;
        ahead->rows = 0;
    }
    return ahead->rows > 0;
}

void wsg_lookahead_free(struct wsg_lookahead *ahead)
{
    free(ahead->cells);
    ahead->cells = NULL;
    ahead->next = ahead->rows = ahead->capacity = 0;
    ahead->drained = true;
}
