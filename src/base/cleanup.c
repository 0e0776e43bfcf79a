#include "base/cleanup.h"

#include <signal.h>
#include <stddef.h>

#include "base/array.h"

static void (*_Atomic tidiers[8])(void);

static void tidy_and_die(int number)
{
    for (size_t i = 0; i < WSG_COUNT_OF(tidiers); i++) {
        void (*tidy)(void) = tidiers[i];
        if (tidy)
            tidy();
    }
    signal(number, SIG_DFL);
    raise(number);
}

void wsg_cleanup_on_signal(void (*tidy)(void))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    size_t place = 0;
    while (place + 1 < WSG_COUNT_OF(tidiers) && tidiers[place] && tidiers[place] != tidy)
        place++;
    tidiers[place] = tidy;
    for (size_t i = 0; i < WSG_COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = tidy_and_die}, NULL);
    }
}
