/*
 * Names the phases of a program that needs no GPU and no recorder of its own:
 *
 *     cc regions.c $(pkg-config --cflags --libs warpsight) -o regions
 *     warpsight record -- ./regions && warpsight report --table regions
 */
#include <stdio.h>
#include <time.h>
#include <warpsight/warpsight.h>

static void phase(const char *name, long milliseconds)
{
    wsg_region_push(name);
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
    wsg_region_pop();
}

int main(void)
{
    for (int step = 0; step < 3; step++) {
        wsg_region_push("step");
        phase("load", 2);
        phase("compute", 5);
        wsg_region_pop();
    }
    printf("3 steps, with Warpsight %s\n", wsg_version());
    return 0;
}
