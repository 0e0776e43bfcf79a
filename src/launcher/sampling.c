#include "launcher/sampling.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

/* For one step. Starting the driver takes seconds for each GPU that is not kept in persistence mode. */
#define START_PATIENCE_NS (30 * WSG_SECOND_NS)
#define STOP_PATIENCE_NS (5 * WSG_SECOND_NS)
#define REAP_PATIENCE_NS (2 * WSG_SECOND_NS)

enum { GONE = 0, HUNG = -1, LOOK_MS = 100 };

static void tell(const struct wsg_sampling *sampling, enum wsg_sampler_word word)
{
    send(sampling->socket, &(char){(char)word}, 1, MSG_NOSIGNAL);
}

/* The process's next word, GONE or HUNG. Looks are counted, not time, since Ctrl-Z stops the two of us together. */
static int listen_to(const struct wsg_sampling *sampling, uint64_t patience_ns)
{
    uint64_t steps = sampling->state->steps;
    for (uint64_t waited_ns = 0; waited_ns < patience_ns; waited_ns += LOOK_MS * WSG_MILLISECOND_NS) {
        char word = GONE;
        if (poll(&(struct pollfd){.fd = sampling->socket, .events = POLLIN}, 1, LOOK_MS) > 0)
            return recv(sampling->socket, &word, 1, 0) == 1 ? word : GONE;
        if (steps != sampling->state->steps)
            waited_ns = 0;
        steps = sampling->state->steps;
    }
    return HUNG;
}

/* Ends the process if it has not ended, and keeps the reason if that was too early. */
static void reap(struct wsg_sampling *sampling, bool hung)
{
    int status = 0;
    if (hung)
        kill(sampling->pid, SIGKILL);
    /* One that is stuck in the kernel is left behind. */
    struct timespec pause = wsg_timespec(WSG_MILLISECOND_NS);
    for (uint64_t until_ns = wsg_now_ns() + REAP_PATIENCE_NS;
         waitpid(sampling->pid, &status, WNOHANG) == 0 && wsg_now_ns() < until_ns;)
        nanosleep(&pause, NULL);
    close(sampling->socket);
    sampling->pid = 0;
    if (sampling->state->finished)
        return;
    char how[64] = "ended early";
    if (hung)
        snprintf(how, sizeof how, "hung and was ended");
    else if (WIFSIGNALED(status))
        snprintf(how, sizeof how, "ended by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    wsg_error_set(&sampling->failure, 0,
                  "the sampler of counters %s; tracing is not affected. Run 'warpsight doctor', or try another --cupti",
                  how);
}

static void describe_work(struct wsg_sampler_state *state, const struct wsg_settings *settings,
                          const struct wsg_job *job)
{
    wsg_counter_plan_read(&state->plan, settings->counters, settings->counter_interval, NULL);
    state->job = *job;
    if (settings->delay)
        wsg_parse_duration(settings->delay, &state->delay_ns, NULL);
    /* With a capture range the duration counts from a moment that only the program knows. */
    if (settings->duration && !settings->capture_range)
        wsg_parse_duration(settings->duration, &state->duration_ns, NULL);
}

static int spawn(struct wsg_sampling *sampling, const struct wsg_settings *settings, const struct wsg_job *job)
{
    void *state = mmap(NULL, sizeof *sampling->state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (state == MAP_FAILED)
        return -errno;
    sampling->state = state;
    describe_work(sampling->state, settings, job);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    pid_t recorder = getpid(), pid = fork();
    if (pid == 0) {
        close(ends[0]);
        wsg_injection_clear();
        wsg_injection_choose_cupti(settings);
        wsg_sampler_process_run(sampling->state, ends[1], recorder);
    }
    int result = pid < 0 ? -errno : 0;
    close(ends[1]);
    if (result < 0)
        close(ends[0]);
    sampling->pid = WSG_MAX(pid, 0);
    sampling->socket = ends[0];
    return result;
}

int wsg_sampling_start(struct wsg_sampling *sampling, const struct wsg_settings *settings, const struct wsg_job *job,
                       struct wsg_error *error)
{
    *sampling = (struct wsg_sampling){0};
    int result = spawn(sampling, settings, job);
    if (result < 0) {
        wsg_error_set(&sampling->failure, 0, "can't start the sampler of counters: %s", strerror(-result));
        return 0;
    }
    int word = listen_to(sampling, START_PATIENCE_NS);
    if (word == WSG_SAMPLER_REFUSED) {
        wsg_error_set(error, EINVAL, "--counters: %s", sampling->state->refusal.text);
        wsg_sampling_stop(sampling, NULL);
        return -EINVAL;
    }
    if (word != WSG_SAMPLER_READY)
        reap(sampling, word == HUNG);
    return 0;
}

void wsg_sampling_begin(struct wsg_sampling *sampling, const char *folder, uint64_t began_ns)
{
    if (!sampling->pid)
        return;
    snprintf(sampling->state->folder, sizeof sampling->state->folder, "%s", folder);
    sampling->state->began_ns = began_ns;
    sampling->from_ns = wsg_add_saturating(began_ns, sampling->state->delay_ns);
    tell(sampling, WSG_SAMPLER_BEGIN);
}

static void tell_failure(struct wsg_sampling *sampling, struct wsg_writer *writer)
{
    if (!sampling->failure.text[0])
        return;
    wsg_log(WSG_WARNING, "%s", sampling->failure.text);
    if (writer)
        wsg_writer_add_note(writer, WSG_WARNING, sampling->failure.text);
    sampling->failure.text[0] = '\0';
}

void wsg_sampling_check(struct wsg_sampling *sampling, struct wsg_writer *writer)
{
    if (sampling->pid && poll(&(struct pollfd){.fd = sampling->socket, .events = POLLIN}, 1, 0) > 0)
        reap(sampling, false);
    tell_failure(sampling, writer);
}

/* What a sampler that died had not yet written. */
static void admit_gap(const struct wsg_sampling *sampling, struct wsg_writer *writer, uint64_t end_ns)
{
    struct wsg_sampler_state *state = sampling->state;
    uint64_t start_ns = WSG_MAX(sampling->from_ns, state->totals.covered_ns);
    if (state->duration_ns)
        end_ns = WSG_MIN(end_ns, wsg_add_saturating(sampling->from_ns, state->duration_ns));
    if (start_ns >= end_ns)
        return;
    wsg_sample_gap_write(writer, start_ns, end_ns, WSG_LOST_TRACER_FAILED);
    state->totals.gaps++;
    state->totals.gap_ns += end_ns - start_ns;
}

struct wsg_sample_totals wsg_sampling_stop(struct wsg_sampling *sampling, struct wsg_writer *writer)
{
    uint64_t end_ns = wsg_now_ns();
    if (sampling->pid) {
        tell(sampling, WSG_SAMPLER_STOP);
        kill(sampling->pid, SIGCONT); /* the group may have been stopped, and only the recorder continued */
        reap(sampling, listen_to(sampling, STOP_PATIENCE_NS) == HUNG);
    }
    tell_failure(sampling, writer);
    if (!sampling->state)
        return (struct wsg_sample_totals){0};
    if (writer && sampling->from_ns && !sampling->state->finished)
        admit_gap(sampling, writer, end_ns);
    struct wsg_sample_totals totals = sampling->state->totals;
    munmap(sampling->state, sizeof *sampling->state);
    *sampling = (struct wsg_sampling){0};
    return totals;
}
