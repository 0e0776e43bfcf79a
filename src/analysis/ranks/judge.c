/* Splits each collective into waiting and transfer, and finds who keeps the others waiting, and why. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/ranks/job.h"

#define LEAST_SHARE 0.02     /* of its time, by which a straggler holds the others up */
#define LEAST_STEADINESS 1.9 /* the sum of its balances over their root sum of squares: four equal ones give 2 */
#define LEAST_RATIO 3        /* of the delay that it causes to the waiting that it does */
#define LEAST_THROTTLING 0.1 /* of the time, beyond the median rank's */

/*
 * The collectives that bear on the verdict. A rank's balance in one is how late it was, less how long it waited. So one
 * that is late only because it was held up in another communicator comes out even.
 */
struct account {
    double late_ns, waited_ns, squares, largest_ns, first_ns, last_ns, doubt_ns;
};

static const struct wsg_operation *operation_of(const struct wsg_job *job, const struct wsg_member *member)
{
    return &job->set->ranks[member->rank].operations[member->operation];
}

static void book(struct account *account, double at_ns, double late_ns, double waited_ns, double error_ns)
{
    double balance_ns = late_ns - waited_ns;
    account->first_ns = account->squares > 0 ? fmin(account->first_ns, at_ns) : at_ns;
    account->last_ns = account->squares > 0 ? fmax(account->last_ns, at_ns) : at_ns;
    account->late_ns += late_ns;
    account->waited_ns += waited_ns;
    account->squares += balance_ns * balance_ns;
    account->largest_ns = fabs(balance_ns) > fabs(account->largest_ns) ? balance_ns : account->largest_ns;
    account->doubt_ns += fmin(late_ns, error_ns);
}

static void split(struct wsg_job *job, struct wsg_collective *collective, struct account *accounts, double *starts)
{
    struct wsg_member *members = job->members + collective->first_member;
    const size_t count = collective->members;
    double error_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct wsg_operation *operation = operation_of(job, &members[i]);
        starts[i] = wsg_job_time(job, members[i].rank, operation->start_ns);
        if (job->standings[members[i].rank].clock != collective->clock)
            error_ns = fmax(error_ns, wsg_job_clock_of(job, members[i].rank)->error_ns);
        if (i == 0 || starts[i] > collective->arrived_ns) {
            collective->arrived_ns = starts[i];
            collective->last_rank = members[i].rank;
            collective->transfer_ns = (double)(operation->end_ns - operation->start_ns);
        }
    }
    if (count == 1) {
        job->standings[members->rank].unmatched_ns += collective->transfer_ns;
        return;
    }
    const double usual_ns = wsg_quantile(starts, count, 0.5);
    job->standings[collective->last_rank].times_last++;
    for (struct wsg_member *member = members; member < members + count; member++) {
        const struct wsg_operation *operation = operation_of(job, member);
        struct wsg_standing *standing = &job->standings[member->rank];
        double start_ns = wsg_job_time(job, member->rank, operation->start_ns);
        double length_ns = (double)(operation->end_ns - operation->start_ns);
        double wait_ns = round(collective->arrived_ns - start_ns);
        if (wait_ns > length_ns)
            wait_ns = wsg_operation_joins_all(operation) ? length_ns : 0;
        standing->matched++;
        standing->wait_ns += member->wait_ns = wait_ns;
        standing->transfer_ns += length_ns - wait_ns;
        collective->wait_ns += wait_ns;
        collective->longest_wait_ns = fmax(collective->longest_wait_ns, wait_ns);
        /* That the later stage of a pipeline, or a broadcast's receiver, waits is the design and no fault. */
        if (!wsg_operation_joins_all(operation) || collective->opens)
            continue;
        double late_ns = fmax(0, round(start_ns - usual_ns));
        standing->delay_ns += member->late_ns = late_ns;
        if (late_ns > standing->worst_ns) {
            standing->worst_ns = late_ns;
            standing->worst_at_ns = wsg_job_wall_time(job, member->rank, operation->start_ns);
        }
        book(&accounts[member->rank], start_ns, late_ns, wait_ns, error_ns);
    }
}

/* Without its largest balance: one checkpoint, or one collection of garbage, neither makes a straggler nor hides one.
 */
static bool straggles(const struct account *account)
{
    double late_ns = account->late_ns - fmax(account->largest_ns, 0);
    double waited_ns = account->waited_ns + fmin(account->largest_ns, 0);
    double noise_ns = sqrt(fmax(0, account->squares - account->largest_ns * account->largest_ns));
    double balance_ns = late_ns - waited_ns;
    double span_ns = account->last_ns - account->first_ns - fabs(account->largest_ns);
    return balance_ns > account->doubt_ns && late_ns >= LEAST_RATIO * waited_ns &&
           balance_ns >= LEAST_STEADINESS * noise_ns && balance_ns >= LEAST_SHARE * span_ns;
}

/* Ranks keep step, so what each does in a second compares even where their traces cover different stretches. */
static double rate_of(const struct wsg_job *job, size_t rank, enum wsg_effort effort)
{
    const uint64_t *sums = job->set->ranks[rank].facts.effort;
    if (effort == WSG_EFFORTS)
        return job->standings[rank].throttled;
    return sums[WSG_EFFORT_SPAN_NS] ? (double)sums[effort] / (double)sums[WSG_EFFORT_SPAN_NS] : NAN;
}

/* The last of `usual` is the throttling. */
static void explain(struct wsg_job *job, size_t rank, const double usual[WSG_EFFORTS + 1])
{
    struct wsg_standing *standing = &job->standings[rank];
    double more[WSG_EFFORTS + 1];
    for (enum wsg_effort effort = 0; effort <= WSG_EFFORTS; effort++)
        more[effort] = rate_of(job, rank, effort) - usual[effort];
    const double compute = more[WSG_EFFORT_COMPUTE_NS], idle = more[WSG_EFFORT_IDLE_NS];
    const double most = fmax(fmax(compute, idle), more[WSG_EFFORT_COPY_NS]);
    if (!(most >= LEAST_SHARE / 4))
        return;
    standing->excess_ns = most * (double)job->set->ranks[rank].facts.effort[WSG_EFFORT_SPAN_NS];
    if (most == idle) {
        standing->reason = more[WSG_EFFORT_DATA_NS] >= idle / 2 ? WSG_WAITS_FOR_DATA : WSG_LAUNCHES_LATE;
    } else if (most == compute) {
        double half = compute / usual[WSG_EFFORT_COMPUTE_NS] / 2;
        bool more_work = more[WSG_EFFORT_KERNELS] / usual[WSG_EFFORT_KERNELS] >= half ||
                         more[WSG_EFFORT_BLOCKS] / usual[WSG_EFFORT_BLOCKS] >= half;
        bool throttled = more[WSG_EFFORTS] >= LEAST_THROTTLING;
        standing->reason = more_work ? WSG_MORE_WORK : throttled ? WSG_THROTTLED : WSG_SLOWER_KERNELS;
    } else {
        standing->reason = WSG_LONGER_COPIES;
    }
}

static void explain_all(struct wsg_job *job, double *scratch)
{
    double usual[WSG_EFFORTS + 1];
    for (enum wsg_effort effort = 0; effort <= WSG_EFFORTS; effort++) {
        size_t count = 0;
        for (size_t rank = 0; rank < job->set->count; rank++)
            if (job->standings[rank].matched && !job->standings[rank].straggler && !isnan(rate_of(job, rank, effort)))
                scratch[count++] = rate_of(job, rank, effort);
        usual[effort] = count ? wsg_quantile(scratch, count, 0.5) : effort == WSG_EFFORTS ? 0 : NAN;
    }
    for (size_t rank = 0; rank < job->set->count; rank++)
        if (job->standings[rank].straggler)
            explain(job, rank, usual);
}

static int find_throttling(struct wsg_job *job)
{
    const struct wsg_summaries *set = job->set;
    struct wsg_map shares = WSG_MAP_OF(double);
    int result = 0;
    for (size_t i = 0; i < set->throttling_count && result == 0; i++) {
        const struct wsg_throttling *sums = &set->throttlings[i];
        if (!sums->gpu || !sums->sampled_ns)
            continue;
        double *share = wsg_map_put(&shares, sums->gpu);
        if (share)
            *share = fmax(*share, (double)sums->throttled_ns / (double)sums->sampled_ns);
        else
            result = -ENOMEM;
    }
    for (size_t rank = 0; rank < set->count; rank++) {
        const double *share = wsg_map_get(&shares, set->ranks[rank].facts.gpu);
        job->standings[rank].throttled = share ? *share : NAN;
    }
    wsg_map_free(&shares);
    return result;
}

int wsg_job_judge(struct wsg_job *job)
{
    const size_t ranks = job->set->count;
    struct account *accounts = calloc(ranks + 1, sizeof *accounts);
    double *scratch = calloc(ranks + 1, sizeof *scratch);
    int result = accounts && scratch ? find_throttling(job) : -ENOMEM;
    if (result == 0) {
        for (size_t i = 0; i < job->collective_count; i++)
            split(job, &job->collectives[i], accounts, scratch);
        for (size_t rank = 0; rank < ranks; rank++)
            job->standings[rank].straggler = straggles(&accounts[rank]);
        explain_all(job, scratch);
    }
    free(accounts);
    free(scratch);
    return result;
}
