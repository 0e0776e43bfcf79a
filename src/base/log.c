#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static void (*_Atomic diversion)(int level, const char *message);

void wsg_log_divert(void (*take)(int level, const char *message))
{
    diversion = take;
}

const char *wsg_level_name(enum wsg_level level)
{
    return level == WSG_INFO ? "info" : level == WSG_WARNING ? "warning" : "error";
}

void wsg_log(enum wsg_level level, const char *format, ...)
{
    int saved_errno = errno;
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    void (*take)(int, const char *) = diversion;
    if (take) {
        take((int)level, message);
        errno = saved_errno;
        return;
    }

    char line[2048];
    size_t used = (size_t)(level == WSG_INFO ? snprintf(line, sizeof line, "warpsight: ")
                                             : snprintf(line, sizeof line, "warpsight: %s: ", wsg_level_name(level)));
    used += wsg_text_for_terminal(line + used, sizeof line - used - 1, message, strlen(message));
    line[used++] = '\n';
    while (write(STDERR_FILENO, line, used) < 0 && errno == EINTR) {
    }
    errno = saved_errno;
}
