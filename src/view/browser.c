#include "view/browser.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool wsg_is_headless(void)
{
    return !setting("BROWSER") && (setting("SSH_CONNECTION") || !(setting("DISPLAY") || setting("WAYLAND_DISPLAY")));
}

/* In a session of its own and without our terminal or signal settings, so that it outlives Ctrl-C. */
static int start(const char *program, const char *url)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&files, descriptor, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int code =
        posix_spawnp(NULL, program, &files, &attributes, (char *[]){(char *)program, (char *)url, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return code;
}

bool wsg_browser_open(const char *url)
{
    const char *named = setting("BROWSER"), *program = named ? named : "xdg-open";
    const int code = start(program, url);
    if (code)
        wsg_log(WSG_WARNING, "can't start %s: %s; open the address yourself, or name a program in BROWSER", program,
                strerror(code));
    return code == 0;
}

void wsg_print_tunnel(const char *port)
{
    char host[HOST_NAME_MAX + 1] = "HOST", login[256], word[4 * sizeof login + 3];
    gethostname(host, sizeof host - 1);
    const char *user = setting("USER");
    snprintf(login, sizeof login, "%s%s%s", user ? user : "", user ? "@" : "", host);
    wsg_text_for_shell(word, sizeof word, login);
    wsg_log(WSG_INFO, "to see it from your own computer, run this there and then open the address:");
    wsg_log(WSG_INFO, "  ssh -N -L %s:127.0.0.1:%s %s", port, port, word);
}
