/* Changes where a loaded library's calls of another library's function go. */
#ifndef WSG_AGENT_IMPORTS_H
#define WSG_AGENT_IMPORTS_H

#include <link.h>
#include <stdbool.h>

/* False if the library makes no such call, or its table can't be written. Other threads may be running its code. */
bool wsg_import_reroute(const struct dl_phdr_info *object, const char *symbol, void *replacement);

#endif
