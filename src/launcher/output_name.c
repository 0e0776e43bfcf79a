#include "launcher/output_name.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"

/* Each of these returns how much of `text` it stands for, or a negative errno. */
static int expand_variable(const char *text, char *out, size_t size, struct wsg_error *error)
{
    const char *end = text[2] == '{' ? strchr(text, '}') : NULL;
    if (!end || end == text + 3)
        return wsg_error_set(error, EINVAL, "%%q in the output name needs a variable in braces, as in %%q{RANK}");
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(end - text - 3), text + 3);
    const char *value = getenv(name);
    if (!value || !*value)
        return wsg_error_set(error, EINVAL, "the output name uses %%q{%s}, but %s is not set", name, name);
    snprintf(out, size, "%s", value);
    return (int)(end - text + 1);
}

static int expand_piece(const char *text, char *out, size_t size, struct wsg_error *error)
{
    if (text[0] != '%' || text[1] == '%') {
        snprintf(out, size, "%c", text[0]);
        return text[0] == '%' ? 2 : 1;
    }
    switch (text[1]) {
    case 'p':
        snprintf(out, size, "%d", getpid());
        return 2;
    case 'h':
        wsg_host_name(out, size);
        return 2;
    case 'q':
        return expand_variable(text, out, size, error);
    default:
        return wsg_error_set(error, EINVAL, "the output name has '%.2s'; it may have %%p, %%h, %%q{VARIABLE} and %%%%",
                             text);
    }
}

int wsg_output_name_expand(const char *pattern, char *out, size_t size, struct wsg_error *error)
{
    size_t used = 0;
    while (*pattern) {
        char piece[PATH_MAX + 1] = "";
        int taken = expand_piece(pattern, piece, sizeof piece, error);
        if (taken < 0)
            return taken;
        used += (size_t)snprintf(out + used, size - used, "%s", piece);
        if (used >= size)
            return wsg_error_set(error, ENAMETOOLONG, "the output name is longer than %zu bytes", size - 1);
        pattern += taken;
    }
    while (used > 1 && out[used - 1] == '/')
        out[--used] = '\0';
    return used > 0 ? 0 : wsg_error_set(error, EINVAL, "the output name is empty");
}
