#include "agent/flight.h"

#include <errno.h>

int wsg_flight_dump(char path[PATH_MAX], struct wsg_error *error)
{
    path[0] = '\0';
    return wsg_error_set(error, ENOTSUP, "the program is not recorded with --ring, so there is nothing to dump");
}
