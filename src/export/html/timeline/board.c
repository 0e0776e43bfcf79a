/* Keeps a board within its room, by merging in the summary and narrowing the detail. */
#include "export/html/timeline/board.h"

#include <errno.h>
#include <stdlib.h>

enum { FIRST_GRAIN = 8, MOST_KINDS = 1 << 17 };

int64_t wsg_board_add_row(struct wsg_board *board, struct wsg_row_place place)
{
    if (WSG_RESERVE(board->rows, board->row_capacity, board->row_count + 1) < 0)
        return -ENOMEM;
    board->rows[board->row_count] = (struct wsg_row){.place = place};
    return (int64_t)board->row_count++;
}

static uint64_t longest_of(const struct wsg_box *box)
{
    return box->count > 1 ? box->longest_ns : box->filled_ns;
}

/* The box that takes `box` in, if any, among the first `count`. */
static struct wsg_box *joined_by(const struct wsg_boxes *boxes, size_t count, const struct wsg_box *box, unsigned grain)
{
    struct wsg_box *last = count && grain ? &boxes->items[count - 1] : NULL;
    const bool brief = (box->end_ns - box->start_ns) >> grain == 0;
    return last && brief && last->start_ns >> grain == box->start_ns >> grain ? last : NULL;
}

static void merge(const struct wsg_row *row, struct wsg_box *into, const struct wsg_box *box)
{
    const uint64_t filled_ns = into->filled_ns + box->filled_ns;
    if (row->place.counter.length) {
        if (filled_ns)
            into->mean += (float)((double)(box->mean - into->mean) * (double)box->filled_ns / (double)filled_ns);
        into->low = fminf(into->low, box->low);
        into->high = fmaxf(into->high, box->high);
    } else {
        into->kind = longest_of(box) > longest_of(into) ? box->kind : into->kind;
        into->longest_ns = WSG_MAX(longest_of(box), longest_of(into));
    }
    into->end_ns = box->end_ns;
    into->filled_ns = filled_ns;
    into->hidden_ns += box->hidden_ns;
    into->count += box->count;
}

/* Rows fill up one after another, so each must give back the room that it no longer needs. */
static void truncate_boxes(struct wsg_boxes *boxes, size_t count, size_t *total)
{
    *total -= boxes->count - count;
    boxes->count = count;
    struct wsg_box *items = boxes->capacity > 2 * count + 1 ? realloc(boxes->items, (count + 1) * sizeof *items) : NULL;
    if (items)
        *boxes = (struct wsg_boxes){items, count, count + 1};
}

bool wsg_board_coarsen(struct wsg_board *board)
{
    if (board->time.end_ns >> board->grain == 0)
        return false;
    board->grain = board->grain ? board->grain + 1 : FIRST_GRAIN;
    for (struct wsg_row *row = board->rows; row < board->rows + board->row_count; row++) {
        struct wsg_boxes *boxes = &row->layers[WSG_SUMMARY];
        size_t kept = 0;
        for (size_t i = 0; i < boxes->count; i++) {
            struct wsg_box *into = joined_by(boxes, kept, &boxes->items[i], board->grain);
            if (into)
                merge(row, into, &boxes->items[i]);
            else
                boxes->items[kept++] = boxes->items[i];
        }
        truncate_boxes(boxes, kept, &board->boxes[WSG_SUMMARY]);
    }
    return true;
}

static bool in_detail(const struct wsg_board *board, const struct wsg_box *box)
{
    size_t i = 0;
    while (i < board->focus_count && board->foci[i] + board->reach_ns < box->start_ns)
        i++;
    return board->reach_ns && i < board->focus_count && box->end_ns + board->reach_ns >= board->foci[i];
}

static bool narrow(struct wsg_board *board)
{
    if (!board->reach_ns)
        return false;
    board->reach_ns = board->reach_ns / 4 * 3;
    for (struct wsg_row *row = board->rows; row < board->rows + board->row_count; row++) {
        struct wsg_boxes *boxes = &row->layers[WSG_DETAIL_LAYER];
        size_t kept = 0;
        for (size_t i = 0; i < boxes->count; i++)
            if (in_detail(board, &boxes->items[i]))
                boxes->items[kept++] = boxes->items[i];
        truncate_boxes(boxes, kept, &board->boxes[WSG_DETAIL_LAYER]);
    }
    return true;
}

/* Both can be done only some dozens of times in all, so the time stays linear. */
static void fit(struct wsg_board *board)
{
    while (board->boxes[WSG_SUMMARY] > board->room[WSG_SUMMARY] && wsg_board_coarsen(board))
        continue;
    while (board->boxes[WSG_DETAIL_LAYER] > board->room[WSG_DETAIL_LAYER] && narrow(board))
        continue;
}

/* A kind weighs far more than a box, so where few slices are alike there is room for fewer. */
static void fit_kinds(struct wsg_board *board)
{
    wsg_kinds_sweep(board);
    while (board->kinds.count > MOST_KINDS / 2 && (board->room[WSG_SUMMARY] || board->room[WSG_DETAIL_LAYER])) {
        for (size_t layer = 0; layer < WSG_LAYERS; layer++)
            board->room[layer] = WSG_MIN(board->room[layer], board->boxes[layer]) * 3 / 4;
        fit(board);
        wsg_kinds_sweep(board);
    }
}

static int append(struct wsg_board *board, struct wsg_row *row, enum wsg_layer layer, const struct wsg_box *box)
{
    struct wsg_boxes *boxes = &row->layers[layer];
    if (boxes->count == boxes->capacity && WSG_RESERVE(boxes->items, boxes->capacity, boxes->count + 1) < 0)
        return -ENOMEM;
    boxes->items[boxes->count++] = *box;
    board->boxes[layer]++;
    return 0;
}

int wsg_board_add(struct wsg_board *board, size_t index, struct wsg_box box, const struct wsg_slice *slice)
{
    struct wsg_row *row = &board->rows[index];
    box.start_ns = WSG_MAX(box.start_ns, row->last_ns);
    box.end_ns = WSG_MAX(box.end_ns, box.start_ns);
    box.filled_ns = box.end_ns - box.start_ns;
    box.count = 1;
    row->first_ns = row->count++ ? row->first_ns : box.start_ns;
    row->last_ns = box.end_ns;

    const bool detailed = in_detail(board, &box);
    struct wsg_box *into = joined_by(&row->layers[WSG_SUMMARY], row->layers[WSG_SUMMARY].count, &box, board->grain);
    if (slice && (detailed || !into || box.filled_ns > longest_of(into))) { /* most slices of a large run need none */
        wsg_kinds_take_numbers(slice, &box);
        box.kind = wsg_kinds_intern(board, slice);
        if (!box.kind)
            return -ENOMEM;
    }
    if (into)
        merge(row, into, &box);
    else if (append(board, row, WSG_SUMMARY, &box) < 0)
        return -ENOMEM;
    if (detailed && append(board, row, WSG_DETAIL_LAYER, &box) < 0)
        return -ENOMEM;
    fit(board);
    if (board->kinds.count > MOST_KINDS + board->row_count)
        fit_kinds(board);
    return 0;
}

size_t wsg_board_windows(const struct wsg_board *board, struct wsg_interval windows[WSG_MOST_FOCI])
{
    size_t count = 0;
    for (size_t i = 0; i < board->focus_count && board->reach_ns; i++) {
        const uint64_t focus_ns = board->foci[i], reach_ns = board->reach_ns;
        const uint64_t start_ns = WSG_MAX(focus_ns - WSG_MIN(focus_ns, reach_ns), board->time.start_ns);
        if (!count || start_ns > windows[count - 1].end_ns)
            windows[count++].start_ns = start_ns;
        windows[count - 1].end_ns = WSG_MIN(focus_ns + reach_ns, board->time.end_ns);
    }
    return count;
}

void wsg_board_free(struct wsg_board *board)
{
    for (size_t i = 0; i < board->row_count; i++)
        for (size_t layer = 0; layer < WSG_LAYERS; layer++)
            free(board->rows[i].layers[layer].items);
    free(board->rows);
    wsg_kinds_free(board);
    wsg_strings_free(&board->titles);
}
