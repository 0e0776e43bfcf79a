#include "launcher/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/capture_list.h"
#include "launcher/isolate.h"
#include "launcher/privacy.h"

enum { LARGEST_FILE = 2 << 20, MOST_BYTES = 32 << 20, MOST_FILES = 65536, MOST_ALIASES = 4096, LONGEST_PATH = 200 };

/* Shared with the children that read, since a device's file can hang in the kernel. */
struct wsg_capture {
    size_t count, used;
    unsigned unreadable, too_large;
    struct file {
        char path[LONGEST_PATH];
        size_t start, bytes;
    } files[MOST_FILES];
    size_t alias_count;
    char aliased[MOST_ALIASES][64]; /* the names that are replaced by "nic" and their place here */
    char data[MOST_BYTES];
};

/* The device that the next child reads. */
static struct {
    struct wsg_capture *capture;
    const struct wsg_capture_kind *kind;
    const char *folder;
    char saved_as[LONGEST_PATH];
    bool asleep;
} device;

static bool starts_with_one_of(const char *line, size_t length, const char *words)
{
    for (size_t word; *words; words += word + (words[word] == ' ')) {
        word = strcspn(words, " ");
        if (word <= length && memcmp(line, words, word) == 0)
            return true;
    }
    return false;
}

static size_t keep_lines(char *text, size_t bytes, const char *words)
{
    size_t kept = 0;
    for (size_t at = 0, length; at < bytes; at += length) {
        const char *end = memchr(text + at, '\n', bytes - at);
        length = end ? (size_t)(end - text) - at + 1 : bytes - at;
        if (starts_with_one_of(text + at, length, words)) {
            memmove(text + kept, text + at, length);
            kept += length;
        }
    }
    return kept;
}

static void name_nic(const char *name, char *out, size_t size)
{
    struct wsg_capture *capture = device.capture;
    if (wsg_privacy_is_common_name(name)) {
        snprintf(out, size, "%s", name);
        return;
    }
    size_t place = 0;
    while (place < capture->alias_count && strcmp(capture->aliased[place], name) != 0)
        place++;
    if (place == capture->alias_count && place < MOST_ALIASES)
        snprintf(capture->aliased[capture->alias_count++], sizeof capture->aliased[0], "%s", name);
    snprintf(out, size, "nic%zu", place);
}

/* Lines of /proc/net/dev are "NAME: NUMBERS", under headings that have no colon. */
static size_t rename_nics(char *text, size_t bytes)
{
    char *copy = strndup(text, bytes), *rest = NULL;
    size_t length = 0;
    for (char *line = copy ? strtok_r(copy, "\n", &rest) : NULL; line; line = strtok_r(NULL, "\n", &rest)) {
        char *colon = strrchr(line, ':'), name[64] = "";
        if (colon) {
            *colon = '\0';
            name_nic(line + strspn(line, " "), name, sizeof name);
        }
        size_t room = LARGEST_FILE - length;
        size_t wanted = (size_t)(colon ? snprintf(text + length, room, "%6s:%s\n", name, colon + 1)
                                       : snprintf(text + length, room, "%s\n", line));
        length += wanted < room ? wanted : 0;
    }
    free(copy);
    return length;
}

/* Returns its length, `size` if it is that long or longer, or -1. Links, pipes and devices are never opened. */
static ssize_t read_plain_file(const char *path, char *out, size_t size)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || !(status.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)))
        return -1;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -1;
    size_t length = 0;
    ssize_t got = 0;
    while (length < size && (got = read(fd, out + length, size - length)) > 0)
        length += (size_t)got;
    close(fd);
    return got < 0 ? -1 : (ssize_t)length;
}

static void take_file(const char *name, const struct wsg_capture_files *files)
{
    struct wsg_capture *capture = device.capture;
    struct file *file = &capture->files[capture->count];
    if (capture->count == MOST_FILES || capture->used + LARGEST_FILE > MOST_BYTES ||
        snprintf(file->path, sizeof file->path, "%s/%s", device.saved_as, name) >= (int)sizeof file->path) {
        capture->too_large++;
        return;
    }
    char *data = capture->data + capture->used;
    ssize_t bytes = read_plain_file(name, data, LARGEST_FILE);
    if (bytes < 0 || bytes == LARGEST_FILE) {
        ++*(bytes < 0 ? &capture->unreadable : &capture->too_large);
        return;
    }
    file->start = capture->used;
    file->bytes = files->lines        ? keep_lines(data, (size_t)bytes, files->lines)
                  : files->lists_nics ? rename_nics(data, (size_t)bytes)
                                      : (size_t)bytes;
    capture->used += file->bytes;
    capture->count++;
}

static void take_files(const struct wsg_capture_files *files, struct wsg_probe *probe)
{
    char patterns[512], *rest = NULL;
    snprintf(patterns, sizeof patterns, "%s", files->patterns);
    for (char *pattern = strtok_r(patterns, " ", &rest); pattern; pattern = strtok_r(NULL, " ", &rest)) {
        glob_t found = {0};
        glob(pattern, GLOB_BRACE, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            snprintf(probe->step, sizeof probe->step, "reading %s", found.gl_pathv[i]);
            take_file(found.gl_pathv[i], files);
        }
        globfree(&found);
    }
}

static int take_device(struct wsg_probe *probe)
{
    if (chdir(device.folder) != 0)
        return 0; /* it is gone, or is a file beside the devices */
    for (const struct wsg_capture_files *files = device.kind->files; files->patterns; files++)
        if (!(files->wakes && device.asleep))
            take_files(files, probe);
    return 0;
}

static bool is_asleep(const char *folder)
{
    char path[PATH_MAX], status[16];
    snprintf(path, sizeof path, "%s/device/power/runtime_status", folder);
    return read_plain_file(path, status, sizeof status) >= 7 && memcmp(status, "suspend", 7) == 0;
}

struct gathering {
    const char *root;
    uint64_t timeout_ns;
    FILE *remarks;
};

static void take_kind(const struct gathering *gathering, const struct wsg_capture_kind *kind)
{
    char pattern[2 * PATH_MAX + 128];
    size_t length = 0;
    for (const char *at = gathering->root; *at && length < (size_t)2 * PATH_MAX; at++) {
        if (strchr("\\*?[]{},", *at))
            pattern[length++] = '\\';
        pattern[length++] = *at;
    }
    snprintf(pattern + length, sizeof pattern - length, "/%s", kind->folders);
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i] + strlen(gathering->root) + 1, *name = basename(path);
        if (kind->not_named && strstr(name, kind->not_named))
            continue;
        size_t folder = (size_t)(name - path);
        snprintf(device.saved_as, sizeof device.saved_as, "%s", path);
        if (kind->are_nics)
            name_nic(name, device.saved_as + folder, sizeof device.saved_as - folder);
        device.kind = kind;
        device.folder = found.gl_pathv[i];
        device.asleep = is_asleep(device.folder);
        if (device.asleep)
            fprintf(gathering->remarks, "%s is suspended, so its sensors were not read\n", device.saved_as);
        struct wsg_probe probe;
        if (wsg_isolate(take_device, gathering->timeout_ns, &probe) < 0)
            fprintf(gathering->remarks, "%s is incomplete: %s\n", device.saved_as, probe.error.text);
    }
    globfree(&found);
    device.folder = NULL;
}

int wsg_capture_gather(const char *root, uint64_t timeout_ns, FILE *remarks, struct wsg_capture **out,
                       struct wsg_error *error)
{
    struct wsg_capture *capture =
        mmap(NULL, sizeof *capture, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (capture == MAP_FAILED)
        return wsg_error_set(error, errno, "no memory for the capture: %s", strerror(errno));
    device.capture = capture;
    for (const struct wsg_capture_kind *kind = wsg_capture_kinds; kind->folders; kind++)
        take_kind(&(struct gathering){root, timeout_ns, remarks}, kind);
    if (capture->unreadable)
        fprintf(remarks, "files left out as unreadable: %u\n", capture->unreadable);
    if (capture->too_large)
        fprintf(remarks, "files left out for their size: %u\n", capture->too_large);
    *out = capture;
    return 0;
}

void wsg_capture_free(struct wsg_capture *capture)
{
    if (capture)
        munmap(capture, sizeof *capture);
}

size_t wsg_capture_count(const struct wsg_capture *capture)
{
    return capture->count;
}

const char *wsg_capture_file(const struct wsg_capture *capture, size_t index, const void **data, size_t *bytes)
{
    const struct file *file = &capture->files[index];
    *data = capture->data + file->start;
    *bytes = file->bytes;
    return file->path;
}
