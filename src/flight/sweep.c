#include "flight/sweep.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "flight/board.h"
#include "flight/inventory.h"
#include "format/code_folder.h"

/* A file is locked only after it is created. */
#define YOUTH_NS WSG_SECOND_NS
#define CODE_GRACE_NS (5 * WSG_CUBIN_RENEWAL_NS)
/* Longer than any dump is pending, unless all who could make it are gone. */
#define LONGEST_HOLD_NS (60 * WSG_SECOND_NS)

enum { BLOCK_BYTES = 4096, MOST_FILES = 2048, MOST_FILES_PER_WRITER = 64 };

struct sweep {
    const struct wsg_flight_plan *plan;
    uint64_t now_ns;
    uint64_t ended_now_ns; /* the time that streams which have ended are measured against */
    bool held;             /* for a dump that is pending */
    uint64_t bytes, files, writers;
    uint64_t oldest_ns; /* of the files that stay */
    uint64_t span_ns;   /* 0 if nothing was dropped */
};

static uint64_t room_of(const struct wsg_ring_file *file)
{
    return (file->bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static bool is_too_much(const struct sweep *sweep, const struct wsg_ring_file *oldest)
{
    const struct wsg_flight_plan *plan = sweep->plan;
    uint64_t now_ns = oldest->of_live_stream ? sweep->now_ns : sweep->ended_now_ns;
    if (plan->ring_ns)
        return !sweep->held && wsg_add_saturating(oldest->written_ns, plan->ring_ns) < now_ns;
    /* One part is left for the open segments to grow into. */
    uint64_t limit_bytes = sweep->held ? 2 * plan->ring_bytes : plan->ring_bytes - plan->ring_bytes / WSG_RING_PARTS;
    return sweep->bytes > limit_bytes || sweep->files > MOST_FILES + MOST_FILES_PER_WRITER * sweep->writers;
}

static int by_age(const void *left, const void *right)
{
    const struct wsg_ring_file *a = left, *b = right;
    if (a->written_ns != b->written_ns)
        return a->written_ns < b->written_ns ? -1 : 1;
    return (a->segment > b->segment) - (a->segment < b->segment);
}

/* Marks as live what must stay. A writer keeps its last full segment, even if that alone exceeds a ring's size. */
static void survey(struct sweep *sweep, struct wsg_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        struct wsg_ring_file *file = &inventory->files[i];
        if (!file->segment) {
            file->live = true;
            continue;
        }
        sweep->bytes += room_of(file);
        sweep->files++;
        sweep->writers += file->live;
        if (!file->of_live_stream)
            sweep->ended_now_ns = WSG_MAX(sweep->ended_now_ns, WSG_MIN(file->written_ns, sweep->now_ns));
        if (file->newest)
            file->live |= file->written_ns + YOUTH_NS > sweep->now_ns;
        else
            file->live = sweep->plan->ring_bytes && file[-1].newest && file[-1].live;
    }
}

static void drop_segments(struct sweep *sweep, struct wsg_inventory *inventory)
{
    survey(sweep, inventory);
    qsort(inventory->files, inventory->count, sizeof *inventory->files, by_age);
    for (size_t i = 0; i < inventory->count; i++) {
        const struct wsg_ring_file *file = &inventory->files[i];
        if (file->live || !is_too_much(sweep, file)) {
            sweep->oldest_ns = WSG_MIN(sweep->oldest_ns, file->written_ns);
            continue;
        }
        unlinkat(inventory->folder, file->name, 0);
        sweep->bytes -= room_of(file);
        sweep->files--;
        sweep->span_ns = WSG_MAX(sweep->now_ns, file->written_ns + 1) - file->written_ns;
    }
}

/* Removes the files of a kind that are older than `before_ns` and not among `needed`. Returns how many. */
static size_t drop_old_code(const char *folder, enum wsg_code_kind kind, uint64_t before_ns,
                            const struct wsg_map *needed)
{
    uint64_t *keys;
    size_t count, dropped = 0;
    wsg_code_folder_list(folder, kind, &keys, &count);
    for (size_t i = 0; i < count; i++) {
        if (!wsg_map_get(needed, keys[i]) && wsg_code_file_time_ns(folder, kind, keys[i]) < before_ns) {
            wsg_code_file_remove(folder, kind, keys[i]);
            dropped++;
        }
    }
    free(keys);
    return dropped;
}

/* A link is "HASH WHEN PATH", and its key leads back to its cubin. False if its text can't be told. */
static bool follow_link(const char *folder, uint64_t key, struct wsg_map *texts)
{
    void *link;
    size_t size;
    if (wsg_code_file_read(folder, WSG_CODE_LINK, key, &link, &size, NULL) < 0)
        return false;
    char *rest;
    uint64_t text = strtoull(link, &rest, 16);
    const char *path = *rest ? strchr(rest + 1, ' ') : NULL;
    bool needed =
        path && wsg_code_file_exists(folder, WSG_CODE_CUBIN, key ^ wsg_hash_bytes(path + 1, strlen(path + 1)));
    free(link);
    if (!needed)
        wsg_code_file_remove(folder, WSG_CODE_LINK, key);
    return !needed || wsg_map_put(texts, text);
}

static void drop_code(const char *folder, uint64_t before_ns)
{
    struct wsg_map texts = WSG_MAP_OF(bool);
    if (!drop_old_code(folder, WSG_CODE_CUBIN, before_ns, &texts))
        return;
    uint64_t *links;
    size_t count;
    bool known = wsg_code_folder_list(folder, WSG_CODE_LINK, &links, &count) == 0;
    for (size_t i = 0; i < count; i++)
        known &= follow_link(folder, links[i], &texts);
    free(links);
    if (known)
        drop_old_code(folder, WSG_CODE_SOURCE, before_ns, &texts);
    wsg_map_free(&texts);
}

void wsg_ring_sweep(const struct wsg_flight_plan *plan, bool by_program)
{
    struct wsg_board board;
    int fd = wsg_board_enter(plan->folder, &board);
    if (fd < 0)
        return;
    board.swept_ns = wsg_wall_ns();
    struct sweep sweep = {.plan = plan};
    sweep.held = wsg_board_has_pending(&board) && board.swept_ns - board.begun_ns < LONGEST_HOLD_NS;
    sweep.oldest_ns = sweep.now_ns = wsg_board_leave(fd, &board);
    sweep.ended_now_ns = by_program ? sweep.now_ns : 0;
    struct wsg_inventory inventory;
    if (wsg_inventory_take(&inventory, plan->folder) == 0 && inventory.count) {
        drop_segments(&sweep, &inventory);
        drop_code(plan->folder, sweep.oldest_ns - WSG_MIN(sweep.oldest_ns, CODE_GRACE_NS));
    }
    wsg_inventory_free(&inventory);
    if ((fd = wsg_board_enter(plan->folder, &board)) < 0)
        return;
    board.files = sweep.files;
    board.writers = sweep.writers;
    board.span_ns = sweep.span_ns ? sweep.span_ns : board.span_ns;
    wsg_board_leave(fd, &board);
}
