#include "live/figures.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define US UINT64_C(1000)
#define MS WSG_MILLISECOND_NS
#define S WSG_SECOND_NS

/* Far above any real sum, and low enough that sums and products of them stay finite. */
#define LARGEST 1e30

const uint64_t wsg_live_bounds_ns[] = {10 * US,   100 * US, 250 * US, 500 * US, MS,       2500 * US, 5 * MS,
                                       10 * MS,   25 * MS,  50 * MS,  100 * MS, 250 * MS, 500 * MS,  S,
                                       2500 * MS, 5 * S,    10 * S,   30 * S,   60 * S};

_Static_assert(offsetof(struct wsg_live_figures, rows) == sizeof(struct wsg_live_head), "rows follow the head");

static bool are_sound(const void *doubles, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(double)) {
        double value;
        memcpy(&value, (const char *)doubles + at, sizeof value);
        if (!(value >= 0 && value <= LARGEST))
            return false;
    }
    return true;
}

static void clean(char *text, size_t size)
{
    char raw[WSG_LIVE_NAME_BYTES];
    memcpy(raw, text, size);
    wsg_text_for_terminal(text, size, raw, strnlen(raw, size));
}

static bool check_rows(struct wsg_live_row *rows, size_t count)
{
    for (struct wsg_live_row *row = rows; row < rows + count; row++) {
        clean(row->name, sizeof row->name);
        if (!are_sound(&row->total, sizeof row->total) || !are_sound(&row->rate, sizeof row->rate) ||
            !are_sound(row->buckets, sizeof row->buckets))
            return false;
        for (const struct wsg_live_row *earlier = rows; earlier < row; earlier++)
            if (earlier->id == row->id)
                return false;
    }
    return true;
}

static bool check(struct wsg_live_head *head, size_t length)
{
    if (memcmp(head->magic, WSG_LIVE_MAGIC, sizeof head->magic) != 0 || head->kernel_rows > WSG_LIVE_KERNELS + 1 ||
        head->region_rows > WSG_LIVE_REGIONS + 1 || wsg_live_bytes(head) != length)
        return false;
    clean(head->program, sizeof head->program);
    clean(head->host, sizeof head->host);
    clean(head->job, sizeof head->job);
    struct wsg_live_row *rows = (struct wsg_live_row *)(head + 1);
    return are_sound(&head->totals, sizeof head->totals) && check_rows(rows, head->kernel_rows) &&
           check_rows(rows + head->kernel_rows, head->region_rows);
}

int wsg_live_parse(const void *bytes, size_t length, struct wsg_live_head **parsed)
{
    if (length < sizeof(struct wsg_live_head) || length > sizeof(struct wsg_live_figures))
        return -EBADMSG;
    struct wsg_live_head *head = malloc(length);
    if (!head)
        return -ENOMEM;
    memcpy(head, bytes, length);
    if (!check(head, length)) {
        free(head);
        return -EBADMSG;
    }
    *parsed = head;
    return 0;
}
