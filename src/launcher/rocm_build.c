/* Builds the plug-in for rocprofiler-sdk from the source that is installed beside the library. */
#include <errno.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "launcher/rocm.h"

#define SDK_HEADER "include/rocprofiler-sdk/rocprofiler.h"

enum { DEFINITION_BYTES = 4 * PATH_MAX + 64 };

static bool has_headers(const char *folder, char root[PATH_MAX])
{
    char header[PATH_MAX + sizeof SDK_HEADER];
    snprintf(header, sizeof header, "%s/" SDK_HEADER, folder);
    return access(header, R_OK) == 0 && realpath(folder, root);
}

int wsg_rocm_root(const char *named, char root[PATH_MAX], struct wsg_error *error)
{
    const char *variable = getenv("ROCM_PATH");
    if (!named && variable && *variable)
        named = variable;
    if (named ? has_headers(named, root) : has_headers("/opt/rocm", root) || has_headers("/usr", root))
        return 0;
    return wsg_error_set(error, ENOENT,
                         "%s has no " SDK_HEADER "; install the rocprofiler-sdk and hip-dev of ROCm 6.4 or later, or "
                         "name their folder as in '" WSG_ROCM_BUILD "=/opt/rocm-7.0.0'",
                         named ? named : "/opt/rocm");
}

/* glob gives no meaning to what follows a backslash. */
static int find_files(const char *folder, const char *pattern, glob_t *found)
{
    char whole[2 * PATH_MAX + 128], *at = whole;
    for (; *folder; *at++ = *folder++)
        if (strchr("*?[\\", *folder))
            *at++ = '\\';
    snprintf(at, 128, "%s", pattern);
    return glob(whole, 0, NULL, found);
}

static int find_libraries(const char *root, char folder[PATH_MAX], struct wsg_error *error)
{
    static const char *const patterns[] = {"/lib/librocprofiler-sdk.so.*", "/lib64/librocprofiler-sdk.so.*",
                                           "/lib/*-linux-gnu/librocprofiler-sdk.so.*"};
    folder[0] = '\0';
    for (size_t i = 0; i < WSG_COUNT_OF(patterns) && !folder[0]; i++) {
        glob_t found = {0};
        if (find_files(root, patterns[i], &found) == 0)
            snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(*found.gl_pathv, '/') - *found.gl_pathv), *found.gl_pathv);
        globfree(&found);
    }
    return folder[0] ? 0 : wsg_error_set(error, ENOENT, "%s has no lib/librocprofiler-sdk.so; install it whole", root);
}

/* -DNAME="text", whatever bytes the text holds. */
static void define(char out[DEFINITION_BYTES], const char *name, const char *text)
{
    out += sprintf(out, "-D%s=\"", name);
    for (; *text; text++)
        out += sprintf(out, strchr("\"\\?\n", *text) ? "\\%03o" : "%c", (unsigned char)*text);
    sprintf(out, "\"");
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* Through the shell, since $CC may be several words; paths reach it only as arguments. */
static int compile(const char *root, const char *libraries, const char *library, const char *output,
                   struct wsg_error *error)
{
    static const char script[] =
        "sources=$1; shift; exec ${CC:-cc} -std=gnu11 -O2 -Wall -Wextra -shared -fPIC "
        "-fvisibility=hidden -D_GNU_SOURCE -D__HIP_PLATFORM_AMD__ \"$sources\"/*.c \"$@\" -ldl";
    char sources[PATH_MAX + 32], include[PATH_MAX + 32], rocm[DEFINITION_BYTES], ours[DEFINITION_BYTES];
    snprintf(sources, sizeof sources, "%.*s/warpsight/rocprofiler", (int)(strrchr(library, '/') - library), library);
    snprintf(include, sizeof include, "%s/include", root);
    define(rocm, "WSG_ROCM_LIB", libraries);
    define(ours, "WSG_LIBRARY", library);
    if (access(sources, R_OK) != 0)
        return wsg_error_set(error, errno, "can't read %s: %s; install Warpsight again", sources, strerror(errno));
    /* The compiler's own folder must keep its place in the search. */
    const char *search = strcmp(root, "/usr") == 0 ? "-I" : "-isystem";
    const char *words[] = {"sh", "-c", script, "sh", sources, search, include, rocm, ours, "-o", output, NULL};
    pid_t pid;
    int status = 0, code = posix_spawn(&pid, "/bin/sh", NULL, NULL, (char *const *)words, environ);
    if (code != 0 || waitpid(pid, &status, 0) < 0)
        return wsg_error_set(error, EIO, "can't run the compiler: %s", strerror(code ? code : errno));
    if (WIFEXITED(status) && WEXITSTATUS(status) == 127)
        return wsg_error_set(error, ENOENT, "there is no C compiler; install gcc, or set CC");
    return status == 0 ? 0 : wsg_error_set(error, EIO, "the plug-in did not compile against %s; see why above", root);
}

int wsg_rocm_build(const char *root, char path[PATH_MAX], struct wsg_error *error)
{
    char library[PATH_MAX], libraries[PATH_MAX], temporary[PATH_MAX + 16];
    if (wsg_injection_library(library, error) < 0 || wsg_rocm_plugin_place(path, error) < 0 ||
        find_libraries(root, libraries, error) < 0)
        return -ENOENT;
    make_parents(path);
    /* Programs that run may have the last one mapped. */
    snprintf(temporary, sizeof temporary, "%s.%d", path, getpid());
    FILE *file = fopen(temporary, "we");
    int result = file && fclose(file) == 0 ? compile(root, libraries, library, temporary, error) : 0;
    if (!file || (result == 0 && rename(temporary, path) != 0))
        result = wsg_error_set(error, errno, "can't write %s: %s; set " WSG_ENV_ROCM_PLUGIN " to another place", path,
                               strerror(errno));
    if (result < 0)
        unlink(temporary);
    return result;
}
