/* A collector's life: all of its calls but the passes, made while none of those runs. */
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "sampler/loop/parts.h"

#define STAND_IN_PATIENCE_NS (10 * WSG_SECOND_NS)
#define REFRESH_RETRY_NS WSG_SECOND_NS

/* All these functions run with the loop's lock held, and give it up for a call. */

static bool is_needed(const struct wsg_member *member)
{
    struct wsg_loop *loop = member->loop;
    const char *name = member->collector->stands_in_for;
    for (struct wsg_member *other = loop->members; name && other < loop->members + loop->member_count; other++) {
        if (strcmp(other->collector->name, name) != 0)
            continue;
        while (other->phase == WSG_SETTING_UP && !loop->closing &&
               wsg_loop_wait(loop, loop->opened_ns + STAND_IN_PATIENCE_NS)) {
        }
        if (other->works)
            return false;
        other->replaced = other->phase == WSG_SETTING_UP;
    }
    return !loop->closing;
}

static bool set_up(struct wsg_member *member)
{
    struct wsg_error error = {"it gave no reason"};
    member->forks = wsg_forks_count();
    pthread_mutex_unlock(&member->loop->lock);
    int result = member->collector->set_up(member->state, &member->steward, &error);
    if (result < 0 && result != -ENODEV)
        wsg_member_warn(member, "can't be set up: %s", error.text);
    pthread_mutex_lock(&member->loop->lock);
    return result >= 0;
}

static void start_passes(struct wsg_member *member)
{
    const struct wsg_collector *collector = member->collector;
    struct wsg_error error = {""};
    for (const struct wsg_pass *pass = collector->passes; pass < collector->passes + WSG_MOST_PASSES; pass++) {
        if (!pass->sample)
            continue;
        struct wsg_collection *collection = &member->passes[member->pass_count];
        *collection = (struct wsg_collection){
            .member = member,
            .pass = pass,
            .period_ns = WSG_MAX(pass->least_period_ns, member->loop->selection.interval_ns),
        };
        member->pass_count += wsg_loop_start_thread(collection, wsg_pass_run, &error) == 0;
    }
    if (!error.text[0])
        return;
    pthread_mutex_unlock(&member->loop->lock);
    wsg_member_warn(member, "lacks tracks: %s", error.text);
    pthread_mutex_lock(&member->loop->lock);
}

static void call(struct wsg_member *member, void (*function)(void *state))
{
    if (!function)
        return;
    pthread_mutex_unlock(&member->loop->lock);
    function(member->state);
    pthread_mutex_lock(&member->loop->lock);
}

static void refresh(struct wsg_member *member)
{
    struct wsg_loop *loop = member->loop;
    struct wsg_error error = {"it gave no reason"};
    const uint64_t forks = wsg_forks_count();
    pthread_mutex_unlock(&loop->lock);
    int result = member->collector->refresh(member->state, &member->steward, &error);
    if (result < 0)
        wsg_member_warn(member, "can't go on after a fork, and will try again: %s", error.text);
    pthread_mutex_lock(&loop->lock);
    if (result >= 0) {
        member->forks = forks;
        member->refresh_wanted = false;
        return;
    }
    for (size_t i = 0; i < member->pass_count; i++)
        member->passes[i].failing = true;
    const uint64_t until_ns = wsg_now_ns() + REFRESH_RETRY_NS;
    while (!loop->closing && wsg_loop_wait(loop, until_ns)) {
    }
}

static bool any_pass_runs(const struct wsg_member *member)
{
    for (size_t i = 0; i < member->pass_count; i++)
        if (member->passes[i].running)
            return true;
    return false;
}

/* Returns when the loop closes and no pass runs. Before the loop's first window there is nothing to pause. */
static void serve(struct wsg_member *member)
{
    struct wsg_loop *loop = member->loop;
    const struct wsg_collector *collector = member->collector;
    for (bool paused = false;;) {
        const bool turn = loop->window && paused == loop->sampling;
        const bool has_work = loop->closing || turn || (member->refresh_wanted && loop->sampling);
        const bool held = has_work || !loop->sampling;
        if (member->held && !held)
            pthread_cond_broadcast(&loop->changed);
        member->held = held;
        if (!has_work || any_pass_runs(member)) {
            wsg_loop_wait(loop, UINT64_MAX);
        } else if (loop->closing) {
            return;
        } else if (turn) {
            paused = !paused;
            call(member, paused ? collector->pause : collector->resume);
        } else {
            refresh(member);
        }
    }
}

void *wsg_steward_run(void *collection)
{
    struct wsg_member *member = ((struct wsg_collection *)collection)->member;
    struct wsg_loop *loop = member->loop;
    pthread_mutex_lock(&loop->lock);
    wsg_forks_exempt_thread(member->collector->name);
    if (is_needed(member) && set_up(member)) {
        if (!member->replaced) {
            member->works = true;
            start_passes(member);
            member->phase = WSG_SET_UP;
            pthread_cond_broadcast(&loop->changed);
            serve(member);
        }
        call(member, member->collector->shut_down);
    }
    member->phase = WSG_GONE;
    wsg_loop_let_go(loop);
    return NULL;
}
