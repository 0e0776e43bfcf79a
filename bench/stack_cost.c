/* What a walk of a known native stack costs, beside the C library's backtrace of the same stack. Needs no GPU. */
#include <execinfo.h>
#include <stdio.h>
#include <time.h>

#include "base/array.h"
#include "stacks/walk.h"

enum { ROUNDS = 25, WALKS = 400, MOST_FRAMES = 256 };

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void measure(struct wsg_stack_walker *walker)
{
    void *callers[MOST_FRAMES];
    double ours_ns = 0, theirs_ns = 0;
    size_t depth = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        const double start_ns = cpu_ns();
        for (int i = 0; i < WALKS; i++) {
            depth = wsg_stack_walk_begin(walker).depth;
            wsg_stack_walk_end(walker);
        }
        const double middle_ns = cpu_ns();
        for (int i = 0; i < WALKS; i++)
            backtrace(callers, MOST_FRAMES);
        if (round) { /* the first warms up */
            ours_ns += (middle_ns - start_ns) / (ROUNDS * WALKS);
            theirs_ns += (cpu_ns() - middle_ns) / (ROUNDS * WALKS);
        }
    }
    printf("| %zu | %.0f | %.0f | %.3f |\n", depth, ours_ns, theirs_ns, ours_ns / theirs_ns);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void descend(struct wsg_stack_walker *walker, int depth)
{
    if (depth)
        descend(walker, depth - 1);
    else
        measure(walker);
    __asm__ volatile("" ::: "memory");
}

int main(void)
{
    static const int depths[] = {10, 50, 150};
    struct wsg_stack_walker *walker = wsg_stack_walker_create();
    if (!walker)
        return 1;
    puts("| frames | Warpsight, ns | backtrace, ns | ratio |\n|--:|--:|--:|--:|");
    for (size_t i = 0; i < WSG_COUNT_OF(depths); i++)
        descend(walker, depths[i]);
    wsg_stack_walker_free(walker);
    return 0;
}
