/* Takes the boilerplate out of demangled C++ names. */
#ifndef WSG_BASE_SHORTEN_H
#define WSG_BASE_SHORTEN_H

#include <stddef.h>

/*
 * Drops a function's return type, its parameters, well-known namespaces, every namespace within template arguments,
 * casts of literals, and all of a chain of lambdas but the last one's parameters. Any other text is copied as it is.
 * `out` holds length + 1 bytes. Ends it with a NUL and returns its length.
 */
size_t wsg_shorten_symbol(char *out, const char *text, size_t length);

#endif
