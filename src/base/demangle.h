/* C++ symbols as people wrote them. */
#ifndef WSG_BASE_DEMANGLE_H
#define WSG_BASE_DEMANGLE_H

#include <stdio.h>

#include "base/string_pool.h"

/* Writes the demangled symbol, or else the text as it is, to a fresh memory stream. */
void wsg_demangle(FILE *out, struct wsg_text symbol);

#endif
