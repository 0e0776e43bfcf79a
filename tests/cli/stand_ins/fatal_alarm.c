/* Preloaded, it kills the process that keeps a cubin's sources, which is the only one to set an alarm. */
#include <signal.h>
#include <unistd.h>

unsigned alarm(unsigned seconds)
{
    raise(SIGKILL);
    return seconds;
}
