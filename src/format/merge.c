/*
 * Merges chunks, each in order, into one order. A chunk is decoded only when its first row is due. Its rows go straight
 * to the visitor until another chunk's are due; only the rest are copied aside, and chunks seldom overlap by much.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/index.h"

enum {
    HELD_BYTES = 24 << 20, /* beyond this, a chunk keeps only its share of as much again and is decoded once more */
    FEWEST_HELD_ROWS = 16,
    SHORT_RUN_ROWS = 64, /* shorter runs are gathered into one batch */
    GATHERED_ROWS = 1032,
};

/* Rows of the scan's columns, one column after another. */
struct wsg_held_rows {
    size_t first, count; /* in its chunk */
    bool last;           /* no rows of the chunk follow */
    uint64_t cells[];
};

struct merge {
    struct wsg_recording *recording;
    const struct wsg_scan *scan;
    struct wsg_cursor *heap; /* the earliest first */
    size_t count;
    size_t columns;
    size_t column_ids[WSG_MAX_COLUMNS]; /* the common three come first */
    size_t held_rows, held_rows_limit, share_rows;
    uint64_t *gathered;
    size_t gathered_rows, gathered_stream;
};

/* The rows that a cursor has at hand, by position in column_ids. */
struct view {
    const uint64_t *column[WSG_MAX_COLUMNS];
    size_t columns, rows;
    bool last;
};

static bool earlier(const struct wsg_cursor *a, const struct wsg_cursor *b)
{
    if (a->next_ns != b->next_ns)
        return a->next_ns < b->next_ns;
    return a->stream != b->stream ? a->stream < b->stream : a->chunk < b->chunk;
}

static inline void sift_down(struct merge *merge, size_t at)
{
    struct wsg_cursor *heap = merge->heap;
    const struct wsg_cursor moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < merge->count; at = child) {
        child += child + 1 < merge->count && earlier(&heap[child + 1], &heap[child]);
        if (!earlier(&heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* The latest START that the top cursor may go on to. Ties go to the chunk that was written first. */
static uint64_t limit_of_top(const struct merge *merge)
{
    if (merge->count < 2)
        return UINT64_MAX;
    const struct wsg_cursor *top = merge->heap;
    const struct wsg_cursor *next = merge->count > 2 && earlier(top + 2, top + 1) ? top + 2 : top + 1;
    struct wsg_cursor tied = *top;
    tied.next_ns = next->next_ns;
    return next->next_ns - !earlier(&tied, next);
}

static int visit(const struct merge *merge, size_t stream, const uint64_t *const *columns, size_t rows)
{
    struct wsg_batch batch = {.kind = merge->scan->kind, .rows = rows};
    for (size_t i = 0; i < merge->columns; i++)
        batch.column[merge->column_ids[i]] = columns[i];
    int result = merge->scan->visit(merge->scan->context, stream, &batch);
    return WSG_MIN(result, 0);
}

static int visit_gathered(struct merge *merge)
{
    const uint64_t *columns[WSG_MAX_COLUMNS];
    for (size_t i = 0; i < merge->columns; i++)
        columns[i] = merge->gathered + i * GATHERED_ROWS;
    size_t rows = merge->gathered_rows;
    merge->gathered_rows = 0;
    return rows ? visit(merge, merge->gathered_stream, columns, rows) : 0;
}

static int deliver(struct merge *merge, size_t stream, const struct view *view, size_t rows)
{
    if (rows >= SHORT_RUN_ROWS || stream != merge->gathered_stream || merge->gathered_rows + rows > GATHERED_ROWS) {
        int result = visit_gathered(merge);
        if (result < 0)
            return result;
    }
    if (rows >= SHORT_RUN_ROWS)
        return visit(merge, stream, view->column, rows);
    for (size_t row = 0; row < rows; row++) {
        uint64_t *to = merge->gathered + merge->gathered_rows + row;
        for (size_t i = 0, columns = view->columns; i < columns; i++)
            to[i * GATHERED_ROWS] = view->column[i][row];
    }
    merge->gathered_rows += rows;
    merge->gathered_stream = stream;
    return 0;
}

static int view_cursor(struct merge *merge, const struct wsg_cursor *cursor, struct view *view)
{
    const struct wsg_held_rows *held = cursor->held;
    view->columns = merge->columns;
    if (held) {
        for (size_t i = 0; i < view->columns; i++)
            view->column[i] = held->cells + i * held->count + (cursor->row - held->first);
        view->rows = held->first + held->count - cursor->row;
        view->last = held->last;
        return 0;
    }
    struct wsg_rows rows;
    int result = wsg_source_load(merge->recording, cursor->stream, cursor->chunk,
                                 merge->scan->columns | WSG_COMMON_COLUMNS, &rows);
    view->rows = rows.count - WSG_MIN(rows.count, cursor->row);
    view->last = true;
    for (size_t i = 0; view->rows && i < view->columns; i++)
        view->column[i] = rows.column[merge->column_ids[i]] + cursor->row;
    return result;
}

static int hold(struct merge *merge, struct wsg_cursor *cursor, const struct view *view, size_t from)
{
    size_t count = view->rows - from;
    if (merge->held_rows + count > merge->held_rows_limit)
        count = WSG_MIN(count, merge->share_rows);
    struct wsg_held_rows *held = malloc(sizeof *held + count * view->columns * sizeof(uint64_t));
    if (!held)
        return -ENOMEM;
    *held = (struct wsg_held_rows){.first = cursor->row, .count = count, .last = from + count == view->rows};
    for (size_t i = 0; i < view->columns; i++)
        memcpy(held->cells + i * count, view->column[i] + from, count * sizeof(uint64_t));
    merge->held_rows += count;
    cursor->held = held;
    return 0;
}

static void release(struct merge *merge, struct wsg_cursor *cursor)
{
    merge->held_rows -= cursor->held ? cursor->held->count : 0;
    free(cursor->held);
    cursor->held = NULL;
}

static size_t rows_due(const struct view *view, uint64_t limit_ns)
{
    const uint64_t *start = view->column[WSG_START];
    const uint64_t *flags = view->column[WSG_FLAGS];
    if (start[view->rows - 1] <= limit_ns && !(flags[view->rows - 1] & WSG_UNTIMED))
        return view->rows;
    size_t run = 0;
    while (run < view->rows && (start[run] <= limit_ns || (flags[run] & WSG_UNTIMED)))
        run++;
    return run;
}

/*
 * While chunks take turns row by row, as those of concurrent CUDA streams do, gathers their held rows one at a time.
 * A chunk's last held row is left to advance().
 */
static void gather_turns(struct merge *merge)
{
    struct wsg_cursor *top = merge->heap;
    const size_t columns = merge->columns;
    for (size_t streak = 0; streak < SHORT_RUN_ROWS / 4 && merge->gathered_rows < GATHERED_ROWS;) {
        const struct wsg_held_rows *held = top->held;
        if (!held || top->stream != merge->gathered_stream || top->row + 1 == held->first + held->count)
            return;
        const size_t stride = held->count;
        const uint64_t *from = held->cells + (top->row++ - held->first);
        uint64_t *to = merge->gathered + merge->gathered_rows++;
        for (size_t i = 0; i < columns; i++)
            to[i * GATHERED_ROWS] = from[i * stride];
        if (!(from[WSG_FLAGS * stride + 1] & WSG_UNTIMED))
            top->next_ns = from[WSG_START * stride + 1];
        sift_down(merge, 0);
        streak = top->held == held ? streak + 1 : 0;
    }
}

/* Delivers the top cursor's rows up to where another's are due, and puts it back in its place. */
static int advance(struct merge *merge)
{
    struct wsg_cursor *top = merge->heap;
    struct view view = {0};
    int result = view_cursor(merge, top, &view);
    if (result < 0)
        return result;
    const size_t run = view.rows ? rows_due(&view, limit_of_top(merge)) : 0;
    result = deliver(merge, top->stream, &view, run);
    top->row += (uint32_t)run;
    if (run < view.rows) {
        top->next_ns = view.column[WSG_START][run];
        if (result == 0 && !top->held)
            result = hold(merge, top, &view, run);
    } else {
        release(merge, top);
        if (view.last)
            *top = merge->heap[--merge->count];
    }
    sift_down(merge, 0);
    if (result == 0 && merge->count > 0 && run < SHORT_RUN_ROWS)
        gather_turns(merge);
    return result;
}

int wsg_chunks_merge(struct wsg_recording *recording, const struct wsg_scan *scan, struct wsg_cursor *cursors,
                     size_t count)
{
    struct merge merge = {
        .recording = recording,
        .scan = scan,
        .heap = cursors,
        .count = count,
        .columns = WSG_EVENT_COLUMNS,
        .column_ids = {WSG_START, WSG_END, WSG_FLAGS},
    };
    for (size_t column = WSG_EVENT_COLUMNS; column < wsg_kind_columns(scan->kind); column++) {
        if (scan->columns & WSG_COLUMN_BIT(column))
            merge.column_ids[merge.columns++] = column;
    }
    merge.held_rows_limit = HELD_BYTES / (merge.columns * sizeof(uint64_t));
    merge.share_rows = WSG_MAX(merge.held_rows_limit / count, (size_t)FEWEST_HELD_ROWS);
    merge.gathered = malloc(merge.columns * GATHERED_ROWS * sizeof(uint64_t));
    for (size_t at = count / 2; at-- > 0;)
        sift_down(&merge, at);

    int result = merge.gathered ? 0 : -ENOMEM;
    while (result == 0 && merge.count > 0)
        result = advance(&merge);
    if (result == 0)
        result = visit_gathered(&merge);
    for (size_t i = 0; i < merge.count; i++)
        release(&merge, &cursors[i]);
    free(merge.gathered);
    return result;
}
