#include "flight/dumps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "flight/dump_folder.h"
#include "format/folder.h"

/* The slowest writer looks at the board every second. */
#define CUT_PATIENCE_NS (5 * WSG_SECOND_NS)
#define PATIENCE_NS (60 * WSG_SECOND_NS)
/* No dump waits for longer, so a later time means that the clock was set back. */
#define LONGEST_WAIT_NS (30 * WSG_SECOND_NS)

static atomic_bool making; /* a record lock does not keep one process's threads apart */

static void pause_briefly(void)
{
    const struct timespec pause = wsg_timespec(10 * WSG_MILLISECOND_NS);
    nanosleep(&pause, NULL);
}

/* ---- Posting ---- */

static enum wsg_dump_answer answer(const struct wsg_flight_plan *plan, const struct wsg_board *board,
                                   enum wsg_dump_cause cause, uint64_t now_ns)
{
    bool pending = wsg_board_has_pending(board);
    if (pending && !board->sealed && board->reasons[cause][0])
        return WSG_DUMP_JOINED;
    uint64_t last_ns = board->triggered_ns[cause];
    if (cause != WSG_DUMP_REQUEST && last_ns &&
        WSG_MAX(now_ns, last_ns) - WSG_MIN(now_ns, last_ns) < plan->dump_every_ns)
        return WSG_DUMP_SUPPRESSED;
    if (!pending)
        return WSG_DUMP_BEGUN;
    return board->sealed ? WSG_DUMP_LATER : WSG_DUMP_JOINED;
}

enum wsg_dump_answer wsg_dumps_post(const struct wsg_flight_plan *plan, const struct wsg_dump_call *call,
                                    uint64_t *number)
{
    struct wsg_board board;
    int fd = wsg_board_enter(plan->folder, &board);
    if (fd < 0)
        return WSG_DUMP_LATER;
    uint64_t now_ns = wsg_wall_ns();
    enum wsg_dump_answer result = answer(plan, &board, call->cause, now_ns);
    if (result == WSG_DUMP_BEGUN) {
        board.begun++;
        board.begun_ns = now_ns - call->ago_ns;
        board.due_ns = board.sealed = 0;
        memset(board.reasons, 0, sizeof board.reasons);
    }
    if (result == WSG_DUMP_SUPPRESSED) {
        board.suppressed += call->count;
    } else if (result != WSG_DUMP_LATER && !board.reasons[call->cause][0]) {
        snprintf(board.reasons[call->cause], WSG_REASON_BYTES, "%s", call->reason);
        board.triggered_ns[call->cause] = now_ns;
        board.due_ns = WSG_MAX(board.due_ns, now_ns + call->wait_ns);
        board.burst_until_ns = call->burst_ns ? now_ns + call->burst_ns : board.burst_until_ns;
    }
    *number = board.begun;
    wsg_board_leave(fd, &board);
    return result;
}

void wsg_dumps_amend(const struct wsg_flight_plan *plan, uint64_t number, const struct wsg_dump_call *call)
{
    struct wsg_board board;
    int fd = wsg_board_enter(plan->folder, &board);
    if (fd < 0)
        return;
    if (board.begun == number && wsg_board_has_pending(&board) && !board.sealed) {
        board.due_ns = WSG_MAX(board.due_ns, wsg_wall_ns() + call->wait_ns);
        if (call->reason)
            snprintf(board.reasons[call->cause], WSG_REASON_BYTES, "%s", call->reason);
    }
    wsg_board_leave(fd, &board);
}

/* ---- Making ---- */

static bool is_due(const struct wsg_board *board)
{
    uint64_t now_ns = wsg_wall_ns();
    return wsg_board_has_pending(board) &&
           (board->sealed || now_ns >= board->due_ns || board->due_ns - now_ns > LONGEST_WAIT_NS);
}

static void describe(const struct wsg_board *board, struct wsg_dump *dump)
{
    *dump = (struct wsg_dump){.wall_ns = board->begun_ns, .suppressed = board->suppressed};
    for (size_t cause = 0, used = 0; cause < WSG_DUMP_CAUSES; cause++) {
        if (!board->reasons[cause][0])
            continue;
        dump->cause = used ? dump->cause : (enum wsg_dump_cause)cause;
        used += (size_t)snprintf(dump->reason + used, sizeof dump->reason - used, "%s%.*s", used ? "; also, " : "",
                                 WSG_REASON_BYTES - 1, board->reasons[cause]);
    }
}

/* Takes the pending dump, if it is still due, and asks for the cuts. */
static bool seal(const struct wsg_flight_plan *plan, struct wsg_dump *dump)
{
    struct wsg_board board;
    int fd = wsg_board_enter(plan->folder, &board);
    if (fd < 0)
        return false;
    bool due = is_due(&board);
    board.sealed |= due;
    board.cuts += due;
    describe(&board, dump);
    wsg_board_leave(fd, &board);
    return due;
}

static void await_cuts(struct wsg_inventory *ring)
{
    uint64_t deadline_ns = wsg_now_ns() + CUT_PATIENCE_NS;
    for (size_t i = 0; i < ring->count; i++) {
        struct wsg_ring_file *file = &ring->files[i];
        while (file->live && file->segment && (file->live = wsg_inventory_is_live(ring, file)) &&
               wsg_now_ns() < deadline_ns)
            pause_briefly();
    }
}

static void report(const struct wsg_flight_plan *plan, const struct wsg_dump *dump, int result,
                   const struct wsg_error *error)
{
    if (result < 0)
        wsg_log(WSG_WARNING, "%s", error->text);
    else
        wsg_log(WSG_INFO, "dumped to %s/%s", plan->dumps, dump->name);
    struct wsg_board board;
    int fd = wsg_board_enter(plan->folder, &board);
    if (fd < 0)
        return;
    board.finished = board.begun;
    board.result = result;
    board.removed += dump->removed;
    if (result < 0) {
        board.failed++;
        board.failure = *error;
    } else {
        struct wsg_listed_dump *listed = &board.listed[board.made++ % WSG_DUMPS_LISTED];
        memcpy(listed->name, dump->name, sizeof listed->name);
        if ((size_t)snprintf(listed->reason, sizeof listed->reason, "%s", dump->reason) >= sizeof listed->reason)
            memcpy(listed->reason + sizeof listed->reason - sizeof "...", "...", sizeof "...");
    }
    wsg_board_leave(fd, &board);
}

/* The list is made before the cuts are asked for, so that every writer on it will hear of them. */
static void make(const struct wsg_flight_plan *plan)
{
    struct wsg_inventory ring;
    struct wsg_dump dump;
    struct wsg_error error = {""};
    int result = wsg_inventory_take(&ring, plan->folder);
    if (seal(plan, &dump)) {
        await_cuts(&ring);
        if (result < 0)
            wsg_error_set(&error, -result, "can't dump %s: %s", plan->folder, strerror(-result));
        else
            result = wsg_dump_folder_make(plan, &ring, &dump, &error);
        report(plan, &dump, result, &error);
    }
    wsg_inventory_free(&ring);
}

/* The lock ends with its process and is not inherited, so another takes over from a maker that dies. */
static void *make_unless_another_does(void *context)
{
    const struct wsg_flight_plan *plan = context;
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/" WSG_OWN_FILE_PREFIX "dumping", plan->folder);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
    if (fd < 0 || fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 || (errno != EAGAIN && errno != EACCES))
        make(plan);
    if (fd >= 0)
        close(fd);
    making = false;
    return NULL;
}

void wsg_dumps_serve(const struct wsg_flight_plan *plan, const struct wsg_board *board)
{
    if (!is_due(board) || atomic_exchange(&making, true))
        return;
    pthread_t thread;
    if (wsg_thread_start(&thread, "warpsight-dump", make_unless_another_does, (void *)plan, NULL) == 0)
        pthread_detach(thread);
    else
        making = false;
}

/* ---- Waiting ---- */

static bool await_dump(const struct wsg_flight_plan *plan, uint64_t number, struct wsg_board *board)
{
    *board = (struct wsg_board){0};
    for (uint64_t deadline_ns = wsg_now_ns() + PATIENCE_NS; wsg_now_ns() < deadline_ns; pause_briefly()) {
        if (!wsg_board_read(plan->folder, board))
            continue;
        if (board->finished >= number)
            return true;
        if (board->begun < number)
            break; /* it could not be written, or the folder has a new run */
        wsg_dumps_serve(plan, board);
    }
    return false;
}

void wsg_dumps_finish(const struct wsg_flight_plan *plan)
{
    struct wsg_board board;
    struct wsg_folder folder;
    bool alone = wsg_folder_inspect(plan->folder, &folder, NULL) == 0 && folder.live_streams == 0;
    int fd = wsg_board_enter(plan->folder, &board);
    if (fd < 0)
        return;
    board.due_ns = alone ? 0 : board.due_ns;
    wsg_board_leave(fd, &board);
    if (wsg_board_has_pending(&board))
        await_dump(plan, board.begun, &board);
}

int wsg_dumps_request(const struct wsg_flight_plan *plan, char path[PATH_MAX], struct wsg_error *error)
{
    const struct wsg_dump_call call = {.cause = WSG_DUMP_REQUEST, .reason = "it was asked for"};
    uint64_t number = 0, deadline_ns = wsg_now_ns() + PATIENCE_NS;
    while (wsg_dumps_post(plan, &call, &number) == WSG_DUMP_LATER) {
        if (access(plan->folder, W_OK) != 0)
            return wsg_error_set(error, errno, "can't dump %s: %s", plan->folder, strerror(errno));
        if (wsg_now_ns() > deadline_ns)
            return wsg_error_set(error, ETIMEDOUT, "the last dump of %s is still being made", plan->folder);
        pause_briefly();
    }
    struct wsg_board board;
    if (!await_dump(plan, number, &board))
        return wsg_error_set(error, ETIMEDOUT, "no dump of %s was made; is its disk stalled or full?", plan->folder);
    if (board.result < 0)
        return wsg_error_set(error, (int)-board.result, "%s", board.failure.text);
    snprintf(path, PATH_MAX, "%s/%s", plan->dumps, board.listed[(board.made - 1) % WSG_DUMPS_LISTED].name);
    return 0;
}

void wsg_dumps_abandon(void)
{
    making = false;
}
