#include "launcher/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "code/keep.h"
#include "format/code_folder.h"
#include "launcher/output.h"

#define PATIENCE_NS (30 * WSG_SECOND_NS)
#define LATER "; 'warpsight annotate' keeps those that still exist"

enum { BATCH = 256, CUBIN_PATIENCE_S = 20, HELPER_FAILED = 1 };

/* ---- The helper ---- */

static _Noreturn void keep_one(const char *folder, uint64_t checksum)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    alarm(CUBIN_PATIENCE_S);
    struct wsg_error error;
    int result = wsg_sources_keep(folder, checksum, &error);
    if (result < 0)
        wsg_log(WSG_WARNING, "can't keep a kernel's sources: %s", error.text);
    /* A full disk would fail every other cubin in the same way. */
    _exit(result == -ENOSPC || result == -EDQUOT || result == -EACCES || result == -EROFS ? HELPER_FAILED : 0);
}

int wsg_keeper_main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct wsg_error error;
    if (argc == 1 && wsg_sources_prune(argv[0], &error) < 0)
        wsg_log(WSG_WARNING, "%s", error.text);
    for (int i = 1; i < argc; i++) {
        int status = 0;
        pid_t pid = fork();
        if (pid == 0)
            keep_one(argv[0], strtoull(argv[i], NULL, 16));
        if (pid < 0 || waitpid(pid, &status, 0) < 0 || WIFSIGNALED(status))
            wsg_log(WSG_WARNING, "the sources of cubin %s were not kept (%s)" LATER, argv[i],
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : strerror(errno));
        else if (WEXITSTATUS(status) == HELPER_FAILED)
            return HELPER_FAILED;
    }
    return 0;
}

/* ---- The recorder's side ---- */

/* Without our variables, by which the helper would pass for a process of the program. It inherits our blocked signals.
 */
static void start_helper(struct wsg_keeper *keeper, const char **arguments)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = calloc(count + 1, sizeof *variables);
    for (size_t i = 0, kept = 0; variables && i < count; i++)
        if (strncmp(environ[i], "WARPSIGHT_", strlen("WARPSIGHT_")) != 0)
            variables[kept++] = environ[i];
    int code =
        variables ? posix_spawn(&keeper->helper, "/proc/self/exe", NULL, NULL, (char **)arguments, variables) : ENOMEM;
    free(variables);
    if (code == 0)
        return;
    wsg_log(WSG_WARNING, "can't start the process that keeps the kernels' sources: %s" LATER, strerror(code));
    keeper->helper = 0;
    keeper->given_up = true;
}

static bool is_busy(struct wsg_keeper *keeper)
{
    int status = 0;
    if (keeper->helper && waitpid(keeper->helper, &status, WNOHANG) != 0) {
        keeper->helper = 0;
        keeper->given_up |= WIFEXITED(status) && WEXITSTATUS(status) == HELPER_FAILED;
        if (WIFSIGNALED(status))
            wsg_log(WSG_WARNING, "the process that keeps the kernels' sources ended (%s)" LATER,
                    strsignal(WTERMSIG(status)));
    }
    return keeper->helper != 0;
}

/* A file system's times may be as coarse as a second, so a recent one proves nothing. */
static bool may_have_changed(struct wsg_keeper *keeper, const char *folder)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/" WSG_CODE_FOLDER, folder);
    if (stat(path, &status) != 0)
        return false;
    uint64_t changed_ns = (uint64_t)status.st_mtim.tv_sec * WSG_SECOND_NS + (uint64_t)status.st_mtim.tv_nsec;
    bool same = keeper->settled_ns && changed_ns == keeper->settled_ns;
    keeper->settled_ns = changed_ns + 2 * WSG_SECOND_NS < wsg_wall_ns() ? changed_ns : 0;
    return !same;
}

/* A ring drops cubins with their sources, and the same ones may come again. */
static void forget_dropped(struct wsg_keeper *keeper, const uint64_t *cubins, size_t count)
{
    struct wsg_map still = WSG_MAP_OF(bool);
    for (size_t i = 0; i < count; i++)
        if (wsg_map_get(&keeper->seen, cubins[i]))
            wsg_map_put(&still, cubins[i]);
    wsg_map_free(&keeper->seen);
    keeper->seen = still;
}

void wsg_keeper_look(struct wsg_keeper *keeper, const char *folder)
{
    if (is_busy(keeper) || keeper->given_up || !may_have_changed(keeper, folder))
        return;
    keeper->seen.value_bytes = sizeof(bool);
    uint64_t *cubins;
    size_t count;
    wsg_code_folder_list(folder, WSG_CODE_CUBIN, &cubins, &count);
    forget_dropped(keeper, cubins, count);
    char names[BATCH][sizeof "0123456789abcdef"];
    const char *arguments[3 + BATCH + 1] = {"source-keeper", WSG_KEEPER_WORD, folder};
    size_t fresh = 0;
    for (size_t i = 0; i < count && fresh < BATCH; i++) {
        if (wsg_map_get(&keeper->seen, cubins[i]) || !wsg_map_put(&keeper->seen, cubins[i]))
            continue;
        snprintf(names[fresh], sizeof names[fresh], "%016" PRIx64, cubins[i]);
        arguments[3 + fresh] = names[fresh];
        fresh++;
    }
    free(cubins);
    if (fresh == 0)
        return;
    keeper->settled_ns = 0;
    start_helper(keeper, arguments);
}

/* One that is stuck in a file system can't even be waited for once it is killed. */
static void await_helper(struct wsg_keeper *keeper, uint64_t deadline_ns, const char *warning)
{
    struct timespec moment = wsg_timespec(2 * WSG_MILLISECOND_NS);
    while (is_busy(keeper) && wsg_now_ns() < deadline_ns)
        nanosleep(&moment, NULL);
    if (!keeper->helper)
        return;
    kill(keeper->helper, SIGKILL);
    keeper->helper = 0;
    keeper->given_up = true;
    wsg_log(WSG_WARNING, "%s", warning);
}

void wsg_keeper_finish(struct wsg_keeper *keeper, const char *folder)
{
    uint64_t deadline_ns = wsg_now_ns() + PATIENCE_NS;
    do {
        await_helper(keeper, deadline_ns, "keeping the kernels' sources took too long, so some are missing" LATER);
        keeper->settled_ns = 0;
        wsg_keeper_look(keeper, folder);
    } while (keeper->helper);
    wsg_map_free(&keeper->seen);
}

void wsg_keeper_prune(struct wsg_keeper *keeper, const char *folder)
{
    struct wsg_folder contents = {0};
    if (!wsg_code_folder_inspect(folder, &contents))
        return;
    /* A rank that arrived now would find a source there, and lose it a moment later. */
    int hold = wsg_output_hold(folder);
    if (wsg_folder_inspect(folder, &contents, NULL) == 0 && contents.streams > 0 && contents.live_streams == 0) {
        start_helper(keeper, (const char *[]){"source-keeper", WSG_KEEPER_WORD, folder, NULL});
        await_helper(keeper, wsg_now_ns() + PATIENCE_NS,
                     "finding the sampled sources took too long, so the recording keeps the others too");
    }
    if (hold >= 0)
        close(hold);
}
