/* Keeps what could identify a machine or a person out of text that is to be shared. */
#ifndef WSG_LAUNCHER_PRIVACY_H
#define WSG_LAUNCHER_PRIVACY_H

#include <stdbool.h>
#include <stdio.h>

/* Whether a NIC has a name that a driver or udev gave it by its place. Others may hold an address or a user's words. */
bool wsg_privacy_is_common_name(const char *name);

/* Writes a line without the names of the host and the user, and without paths but for a library's file name. */
void wsg_privacy_write(FILE *out, const char *line);

#endif
