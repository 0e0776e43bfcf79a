/*
 * nvdisasm gets the function's bare code, not the cubin. That takes the same time whatever the cubin's size, gives
 * branch targets as offsets, and works for a cubin whose ELF flavour is newer or older than the tool.
 */
#include "code/sass.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

#define PATIENCE_NS (60 * WSG_SECOND_NS)
#define TOOL "nvdisasm"

enum { MOST_LISTING_BYTES = 256 << 20, READ_BYTES = 64 << 10, FIRST_WITH_EXTRAS = 90 };

/* ---- Finding it ---- */

static void look(struct wsg_strings *tools, const char *folder, size_t length, const char *pattern)
{
    char path[PATH_MAX];
    glob_t found;
    snprintf(path, sizeof path, "%.*s%s", (int)length, folder, pattern);
    if (length == 0 || glob(path, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (access(found.gl_pathv[i], X_OK) == 0 && realpath(found.gl_pathv[i], path))
            wsg_strings_intern(tools, path, strlen(path));
    globfree(&found);
}

static void look_along_path(struct wsg_strings *tools, const char *pattern)
{
    for (const char *at = getenv("PATH"); at && *(at += strspn(at, ":")); at += strcspn(at, ":"))
        look(tools, at, strcspn(at, ":"), pattern);
}

/* All of them, since an old one does not know a new GPU. */
static void find_tools(struct wsg_strings *tools)
{
    look_along_path(tools, "/" TOOL);
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; i < WSG_COUNT_OF(toolkits); i++)
        if (toolkits[i])
            look(tools, toolkits[i], strlen(toolkits[i]), "/bin/" TOOL);
    look_along_path(tools, "/../lib/python3*/*-packages/nvidia/*/bin/" TOOL);
    look_along_path(tools, "/../lib/python3*/*-packages/triton/backends/nvidia/bin/" TOOL);
}

/* ---- Running it ---- */

static int collect(int fd, char **listing)
{
    uint64_t deadline_ns = wsg_now_ns() + PATIENCE_NS;
    size_t size = 0;
    size_t capacity = 0;
    while (size < MOST_LISTING_BYTES) {
        if (WSG_RESERVE(*listing, capacity, size + READ_BYTES + 1) < 0)
            return -ENOMEM;
        if (wsg_now_ns() > deadline_ns)
            return -ETIMEDOUT;
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 1000) <= 0)
            continue;
        ssize_t got = read(fd, *listing + size, READ_BYTES);
        if (got <= 0)
            return got == 0 ? 0 : -EIO;
        size += (size_t)got;
    }
    return -EFBIG;
}

/* *listing gets its output and its complaints. */
static int run(const char *tool, const char *target, int code, char **listing)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, code, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    const char *arguments[] = {tool, "--no-dataflow", "--binary", target, "/proc/self/fd/0", NULL};
    pid_t pid;
    int result = -posix_spawn(&pid, tool, &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (result == 0) {
        if ((result = collect(ends[0], listing)) < 0)
            kill(pid, SIGKILL);
        int status = 0;
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
        }
        if (result == 0 && status != 0)
            result = -EIO;
    }
    close(ends[0]);
    return result;
}

/* ---- Its listing: an instruction's line is its offset in a comment, the text, and a semicolon ---- */

static void squeeze(char *text)
{
    char *out = text;
    for (const char *at = text; *at && *at != ';'; at++)
        if (*at != ' ' || (out > text && out[-1] != ' '))
            *out++ = *at;
    out[out > text && out[-1] == ' ' ? -1 : 0] = '\0';
}

static int parse(struct wsg_sass *sass)
{
    for (char *rest = sass->listing; rest;) {
        char *line = strsep(&rest, "\n");
        line += strspn(line, " \t");
        if (strncmp(line, "/*", 2) != 0)
            continue;
        char *text;
        uint64_t offset = strtoull(line + 2, &text, 16);
        if (strncmp(text, "*/", 2) != 0)
            continue;
        if (WSG_RESERVE(sass->instructions, sass->capacity, sass->count + 1) < 0)
            return -ENOMEM;
        squeeze(text + 2);
        sass->instructions[sass->count++] = (struct wsg_instruction){offset, text + 2};
    }
    return sass->count ? 0 : -EIO;
}

static int disassemble(struct wsg_sass *sass, const char *tool, int code, unsigned architecture,
                       struct wsg_error *error)
{
    /* sm_90a has all of sm_90's instructions and more. */
    char target[16];
    snprintf(target, sizeof target, "SM%u%s", architecture, architecture >= FIRST_WITH_EXTRAS ? "a" : "");
    wsg_sass_free(sass);
    int result = run(tool, target, code, &sass->listing);
    if (result == 0 && (result = parse(sass)) == 0)
        return 0;
    const char *why = result == -EIO && sass->listing && sass->listing[0] ? sass->listing : strerror(-result);
    return wsg_error_set(error, EIO,
                         "%s failed on code for sm_%u (%.*s); put the " TOOL " of the program's CUDA on PATH", tool,
                         architecture, (int)WSG_MIN(strcspn(why, "\n"), 200), why);
}

int wsg_sass_read(struct wsg_sass *sass, const void *code, size_t size, unsigned architecture, struct wsg_error *error)
{
    *sass = (struct wsg_sass){0};
    struct wsg_strings tools = {0};
    find_tools(&tools);
    int result = wsg_error_set(error, ENOENT,
                               TOOL " is not installed; it comes with the CUDA toolkit, and with "
                                    "'pip install nvidia-cuda-nvdisasm'");
    int fd = tools.count ? memfd_create("sass", MFD_CLOEXEC) : -1;
    if (tools.count && (fd < 0 || write(fd, code, size) != (ssize_t)size))
        result = wsg_error_set(error, EIO, "can't hand the code to " TOOL ": %s", strerror(errno));
    else
        for (size_t i = 0; i < tools.count && result < 0; i++)
            result = disassemble(sass, tools.texts[i].bytes, fd, architecture, error);
    if (fd >= 0)
        close(fd);
    wsg_strings_free(&tools);
    return result;
}

void wsg_sass_free(struct wsg_sass *sass)
{
    free(sass->listing);
    free(sass->instructions);
    sass->listing = NULL;
    sass->instructions = NULL;
    sass->count = sass->capacity = 0;
}
