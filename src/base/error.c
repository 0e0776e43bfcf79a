#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

int wsg_error_set(struct wsg_error *error, int code, const char *format, ...)
{
    if (error) {
        va_list args;
        va_start(args, format);
        vsnprintf(error->text, sizeof error->text, format, args);
        va_end(args);
    }
    return -code;
}
