/* Base64, as the page's parts and its policy's digests are spelt. */
#ifndef WSG_EXPORT_HTML_BASE64_H
#define WSG_EXPORT_HTML_BASE64_H

#include <stdio.h>

/* Pads the end, so every piece of a text but the last must be a multiple of 3 bytes long. */
void wsg_write_base64(FILE *out, const unsigned char *bytes, size_t length);

#endif
