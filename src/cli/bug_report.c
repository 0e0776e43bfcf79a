#include "cli/bug_report.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "export/bundle.h"
#include "launcher/capture.h"
#include "launcher/privacy.h"

#define LONGEST_WAIT_FOR_DEVICE_NS (10 * WSG_SECOND_NS)

static struct {
    FILE *stream;
    char *text;
    size_t bytes;
} findings;

int wsg_bug_report_begin(struct wsg_error *error)
{
    struct utsname system = {0};
    uname(&system);
    if (!(findings.stream = open_memstream(&findings.text, &findings.bytes)))
        return wsg_error_set(error, ENOMEM, "out of memory");
    fprintf(findings.stream, "warpsight " WSG_VERSION ", Linux %s on %s, glibc %s\n\n", system.release, system.machine,
            gnu_get_libc_version());
    return 0;
}

static void add_line(const char *line)
{
    char safe[2048];
    wsg_text_for_terminal(safe, sizeof safe, line, strlen(line));
    wsg_privacy_write(findings.stream, safe);
    fputc('\n', findings.stream);
}

void wsg_bug_report_add(const char *verdict, const struct wsg_check *check)
{
    if (!findings.stream)
        return;
    /* These quote the user's own folders, variables and processes. */
    bool personal = strcmp(check->subject, "output") == 0 || strcmp(check->subject, "other tools") == 0;
    fprintf(findings.stream, "%-9s%-13s", verdict, check->subject);
    add_line(personal ? "[left out]" : check->finding);
    if (check->fix) {
        fprintf(findings.stream, "%22sfix: ", "");
        add_line(check->fix);
    }
}

static int save(const char *path, const struct wsg_capture *capture, struct wsg_error *error)
{
    size_t count = wsg_capture_count(capture);
    struct wsg_bundled_file *files = calloc(count + 1, sizeof *files);
    if (!files)
        return wsg_error_set(error, ENOMEM, "out of memory");
    files[0] = (struct wsg_bundled_file){"doctor.txt", findings.text, findings.bytes};
    for (size_t i = 0; i < count; i++)
        files[i + 1].path = wsg_capture_file(capture, i, &files[i + 1].data, &files[i + 1].bytes);
    int result = wsg_bundle_save(path, files, count + 1, error);
    free(files);
    return result;
}

bool wsg_bug_report_save(const char *path, const char *root, uint64_t timeout_ns)
{
    struct wsg_capture *capture = NULL;
    struct wsg_error error;
    fputc('\n', findings.stream);
    int result =
        wsg_capture_gather(root, WSG_MIN(timeout_ns, LONGEST_WAIT_FOR_DEVICE_NS), findings.stream, &capture, &error);
    fclose(findings.stream);
    findings.stream = NULL;
    if (result == 0)
        result = save(path, capture, &error);
    if (result == 0) {
        char shown[PATH_MAX];
        wsg_text_for_terminal(shown, sizeof shown, path, strlen(path));
        printf("Saved doctor.txt and %zu device files in %s. %s works as a --sysroot.\n", wsg_capture_count(capture),
               shown, wsg_bundle_is_archive(path) ? "Unpacked, it" : "It");
    } else {
        wsg_log(WSG_ERROR, "%s", error.text);
    }
    wsg_capture_free(capture);
    free(findings.text);
    return result == 0;
}
