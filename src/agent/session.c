#include "agent/session.h"

#include <errno.h>
#include <unistd.h>

#include "agent/annotate.h"
#include "agent/control.h"
#include "agent/hub.h"
#include "agent/journal.h"
#include "agent/live.h"
#include "agent/node_names.h"
#include "agent/notes.h"
#include "agent/plan.h"
#include "agent/remote.h"
#include "agent/scribe.h"
#include "base/clock.h"

/* What a forked child may keep of its ranges until it starts CUDA. Most never do. */
enum { CHILD_JOURNAL_BYTES = 128 << 10 };
enum { START_LOCK_LOOK_NS = 50000 };

static struct wsg_plan plan;
const char *_Atomic wsg_session_range;

static struct session {
    _Atomic pid_t start_lock; /* the process that holds it, or 0; guards the two flags below, and is taken before the
                                 hub's lock */
    pthread_mutex_t lock;     /* guards the rest; taken after the hub's lock */
    bool tried, uses_gpu;
    atomic_bool started, subscribed;
    atomic_bool standing_by; /* the tracer is left alone until `warpsight ctl` starts it */
    atomic_bool opening;     /* the control socket may answer before the recorder is there */
    struct wsg_stream_recorder recorder;
    struct wsg_observer *live; /* listens when the recorder does; may be NULL */
    size_t open_ranges;
    uint64_t end_ns; /* 0 until known */
    atomic_bool listening, over;
} session = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_triggered(void)
{
    return plan.range || plan.profiler_calls;
}

/* Listens or not, as the time, the open ranges and `warpsight ctl` say. */
static void decide(void)
{
    struct wsg_observer *observer = &session.recorder.observer;
    if (!session.started || session.over)
        return;
    uint64_t now_ns = wsg_now_ns(), until_ns = wsg_remote_until_ns();
    if (until_ns != UINT64_MAX)
        session.recorder.windowed = true;
    bool on = now_ns >= plan.start_ns && now_ns < until_ns && (!is_triggered() || session.open_ranges);
    if (on && plan.duration_ns && !session.end_ns)
        session.end_ns = (is_triggered() ? now_ns : plan.start_ns) + plan.duration_ns;
    session.over = session.end_ns && now_ns >= session.end_ns;
    if (session.over) {
        wsg_hub_retire(observer);
        wsg_live_retire(session.live);
        return;
    }
    wsg_hub_listen(observer, on, NULL);
    session.listening = on;
    wsg_live_listen(session.live, on);
    uint64_t alarm_ns = now_ns < plan.start_ns ? plan.start_ns : session.end_ns;
    if (now_ns < until_ns && until_ns < (alarm_ns ? alarm_ns : UINT64_MAX))
        alarm_ns = until_ns;
    if (alarm_ns != observer->alarm_ns)
        wsg_hub_set_alarm(observer, alarm_ns);
}

void wsg_session_decide(void)
{
    pthread_mutex_lock(&session.lock);
    decide();
    pthread_mutex_unlock(&session.lock);
}

static void on_profiler(bool start)
{
    if (!plan.profiler_calls)
        return;
    pthread_mutex_lock(&session.lock);
    session.open_ranges = start;
    decide();
    pthread_mutex_unlock(&session.lock);
}

void wsg_session_cross_range(bool begins)
{
    int saved_errno = errno;
    pthread_mutex_lock(&session.lock);
    if (begins)
        session.open_ranges++;
    else if (session.open_ranges)
        session.open_ranges--;
    decide();
    pthread_mutex_unlock(&session.lock);
    errno = saved_errno;
}

/* Runs after the hub's own handler. */
static void restart_in_child(void)
{
    session = (struct session){.lock = PTHREAD_MUTEX_INITIALIZER, .open_ranges = plan.range ? session.open_ranges : 0};
    wsg_journal_configure(CHILD_JOURNAL_BYTES, NULL);
    wsg_scribe_set_state(WSG_SCRIBE_ON);
}

static int open_recorder(struct wsg_error *error)
{
    static bool follows_forks;
    wsg_hub_configure(plan.limit_bytes, on_profiler);
    session.recorder.alarm = wsg_session_decide;
    session.recorder.of_session = true;
    session.recorder.observer.budget = plan.budget;
    session.recorder.observer.wants_memory = plan.memory;
    session.recorder.observer.stacks = plan.stacks;
    if (plan.detach)
        wsg_hub_allow_detaching();
    bool windowed = is_triggered() || plan.duration_ns || plan.start_ns > wsg_now_ns() || session.standing_by;
    int result = wsg_stream_recorder_open(&session.recorder, plan.folder, windowed, error);
    if (result < 0)
        return result;
    if (!follows_forks)
        follows_forks = pthread_atfork(NULL, NULL, restart_in_child) == 0;
    session.live = wsg_live_open(&session.recorder.observer);
    wsg_session_range = plan.range;
    if (plan.pc.on) /* a region may be opened before CUDA starts */
        wsg_annotate_sample_regions(true, plan.pc.region);
    session.started = true;
    wsg_session_decide();
    return 0;
}

/* Runs before the hub's own handler, which needs the recorder as it is. */
static void forget_in_child(void)
{
    session.tried = session.uses_gpu = false;
}

/* In standby the recorder waits too, unless ranges are journalled anyway and must be read. */
static int begin(struct wsg_error *error)
{
    static bool follows_forks;
    int result = plan.folder ? 0 : wsg_plan_read(&plan, error);
    if (result < 0 || !plan.folder)
        return result;
    session.opening = true;
    wsg_remote_open(plan.folder);
    session.standing_by = wsg_remote_until_ns() <= wsg_now_ns();
    if (!session.standing_by || wsg_scribe_is_on())
        result = open_recorder(error);
    else if (!follows_forks)
        follows_forks = pthread_atfork(NULL, NULL, forget_in_child) == 0;
    session.opening = false;
    return result;
}

static void sample_pcs(void)
{
    struct wsg_error cause, message;
    if (wsg_hub_sample_pcs(&session.recorder.observer, &plan.pc, plan.folder, &cause) == 0)
        return;
    wsg_error_set(&message, 0, "no PC samples: %s", cause.text);
    wsg_notes_add(WSG_WARNING, message.text);
}

/*
 * A child that was forked while another thread held the lock finds its parent's pid there, and begins anew. A mutex
 * would need a fork handler, which would have to be registered within cuInit whether or not there is a session.
 */
static void take_start_lock(void)
{
    const pid_t own = getpid();
    for (pid_t holder = 0;; holder = holder == own ? 0 : holder) {
        if (atomic_compare_exchange_strong(&session.start_lock, &holder, own)) {
            if (holder && !session.tried)
                session.recorder = (struct wsg_stream_recorder){0};
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = START_LOCK_LOOK_NS}, NULL);
    }
}

void wsg_session_start(bool with_cuda)
{
    int saved_errno = errno;
    struct wsg_error error;
    take_start_lock();
    if (!session.tried && begin(&error) < 0)
        wsg_log(WSG_ERROR, "%s; this process runs unrecorded", error.text);
    session.tried = true;
    session.uses_gpu |= with_cuda;
    const bool attaches =
        with_cuda && session.started && !session.standing_by && !atomic_exchange(&session.subscribed, true);
    session.start_lock = 0;
    if (attaches) {
        int result = wsg_hub_attach(&error);
        if (result < 0) {
            wsg_control_fail(result, error.text);
            /* No cudaProfilerStart will be heard of, so any later moment may be a gap in what was asked for. */
            on_profiler(true);
        } else if (plan.pc.on) {
            sample_pcs();
        }
    }
    errno = saved_errno;
}

/* A refusal is no outage: the window stays closed, and the other tool may be gone by the next start. */
static int attach_late(struct wsg_error *error)
{
    wsg_node_names_expect_strangers(
        "a graph that was captured before the first 'warpsight ctl start' is unnamed, since "
        "nothing is followed in standby; its nodes have only the regions of their replay");
    struct wsg_error cause;
    int result = wsg_hub_attach(&cause);
    if (result < 0) {
        wsg_error_set(error, -result, "recording could not be started: %s", cause.text);
        wsg_notes_add(WSG_WARNING, error->text);
        return result;
    }
    session.subscribed = true;
    session.standing_by = false;
    if (plan.pc.on)
        sample_pcs();
    return 0;
}

int wsg_session_prepare(struct wsg_error *error)
{
    take_start_lock();
    int result = session.started ? 0 : open_recorder(error);
    if (result < 0)
        session.recorder = (struct wsg_stream_recorder){0};
    const bool attaches = result == 0 && session.uses_gpu && !session.subscribed;
    if (result == 0 && !attaches)
        session.standing_by = false;
    session.start_lock = 0;
    if (result == 0 && session.over)
        return wsg_error_set(error, ETIME, "its recording has ended for good, since --duration has passed");
    if (result == 0 && !attaches && wsg_hub_has_failed())
        return wsg_error_set(error, wsg_control_outage().cause == WSG_LOST_OTHER_TOOL ? EBUSY : EIO,
                             "its tracing has failed for good; 'warpsight report --table notes' says why");
    return attaches ? attach_late(error) : result;
}

struct wsg_session_view wsg_session_view(void)
{
    while (session.opening)
        nanosleep(&(struct timespec){.tv_nsec = START_LOCK_LOOK_NS}, NULL);
    struct wsg_session_view view = {.standing_by = session.standing_by, .over = session.over};
    if (session.started) {
        view.recorder = &session.recorder;
        view.listening = session.listening;
    }
    return view;
}
