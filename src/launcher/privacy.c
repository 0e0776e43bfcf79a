#include "launcher/privacy.h"

#include <ctype.h>
#include <pwd.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/process.h"

static bool matches(const char *pattern, const char *text)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

bool wsg_privacy_is_common_name(const char *name)
{
    return matches(
        "^(lo|(eth|ib|bond|docker|virbr|wlan|rdma|rxe|siw)[0-9]{1,3}|(mlx[45]|ionic|hfi1|efa)_(bond_)?[0-9]{1,3}|"
        "(bnxt_re|irdma)[0-9]{1,3}|(en|ib|wl|roce|rdma)((np|[Popsfdv])[0-9]{1,5}){1,6})$",
        name);
}

static size_t name_at(const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = names[i] ? strlen(names[i]) : 0;
        if (length && strncmp(text, names[i], length) == 0 && !isalnum((unsigned char)text[length]))
            return length;
    }
    return 0;
}

static void write_without_names(FILE *out, const char *text, size_t length)
{
    char host[256], short_host[256];
    wsg_host_name(host, sizeof host);
    snprintf(short_host, sizeof short_host, "%.*s", (int)strcspn(host, "."), host);
    const struct passwd *user = getpwuid(getuid());
    const char *const names[] = {host, short_host, user ? user->pw_name : NULL, getenv("USER"), getenv("LOGNAME")};
    for (size_t at = 0; at < length;) {
        bool starts_word = at == 0 || !isalnum((unsigned char)text[at - 1]);
        size_t name = starts_word ? name_at(text + at, names, WSG_COUNT_OF(names)) : 0;
        if (name)
            fputs("[name]", out);
        else
            fputc(text[at], out);
        at += name ? name : 1;
    }
}

/* The first slash that is not in one of the kernel's own paths, such as /dev/kfd. */
static const char *first_path(const char *line)
{
    const char *slash = strchr(line, '/');
    while (slash && slash > line && slash[-1] == ' ' && matches("^/dev/(kfd|dri|nvidia[a-z0-9*]*)([ ,;]|$)", slash))
        slash = strchr(slash + strlen("/dev/"), '/');
    return slash;
}

/* A path may hold spaces, so its end is known only where it names a library. Otherwise the rest of the line goes. */
void wsg_privacy_write(FILE *out, const char *line)
{
    const char *start = first_path(line);
    if (!start) {
        write_without_names(out, line, strlen(line));
        return;
    }
    while (start > line && start[-1] != ' ')
        start--;
    write_without_names(out, line, (size_t)(start - line));
    fputs("[path]", out);
    const char *last = strrchr(line, '/');
    if (matches("^/lib(cupti|cuda|nvidia-ml|amd_smi|warpsight|rocprofiler)[-_a-z]*\\.so", last))
        write_without_names(out, last, strlen(last));
}
