#include "export/html/base64.h"

#include <stdint.h>

void wsg_write_base64(FILE *out, const unsigned char *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < length ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(at + i <= length ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}
