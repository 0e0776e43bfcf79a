#include "host/files.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/process.h"

enum { READ_BYTES = 4096, MOST_FILE_BYTES = 16 << 20 };

/* Declares `name` and fills it from the calling function's own arguments. */
#define FORMAT_PATH(name, format)                                                                                      \
    char name[PATH_MAX];                                                                                               \
    va_list args;                                                                                                      \
    va_start(args, format);                                                                                            \
    if (vsnprintf(name, PATH_MAX, format, args) >= PATH_MAX)                                                           \
        (name)[0] = '\0';                                                                                              \
    va_end(args)

bool wsg_file_exists(const char *path, ...)
{
    FORMAT_PATH(name, path);
    return access(name, F_OK) == 0;
}

bool wsg_file_text(char *out, size_t size, const char *path, ...)
{
    FORMAT_PATH(name, path);
    size_t length = wsg_read_small_file(name, out, size);
    while (length > 0 && isspace((unsigned char)out[length - 1]))
        out[--length] = '\0';
    return length > 0;
}

bool wsg_file_number(uint64_t *number, const char *path, ...)
{
    FORMAT_PATH(name, path);
    char text[32];
    wsg_read_small_file(name, text, sizeof text);
    if (!isdigit((unsigned char)text[0]))
        return false;
    errno = 0;
    *number = strtoull(text, NULL, text[1] == 'x' ? 16 : 10);
    return errno == 0;
}

static int read_to_end(int fd, struct wsg_file_buffer *buffer)
{
    for (size_t length = 0; length < MOST_FILE_BYTES;) {
        if (WSG_RESERVE(buffer->text, buffer->capacity, length + READ_BYTES + 1) < 0)
            return -ENOMEM;
        ssize_t got = read(fd, buffer->text + length, buffer->capacity - length - 1);
        if (got < 0)
            return -errno;
        length += (size_t)got;
        buffer->text[length] = '\0';
        if (got == 0)
            return 0;
    }
    return -EFBIG;
}

int wsg_file_whole(struct wsg_file_buffer *buffer, const char *path, ...)
{
    FORMAT_PATH(name, path);
    int fd = open(name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = read_to_end(fd, buffer);
    close(fd);
    return result;
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int wsg_file_list(void (*visit)(const char *name, void *context), void *context, const char *path, ...)
{
    FORMAT_PATH(name, path);
    struct dirent **entries = NULL;
    int count = scandir(name, &entries, is_shown, versionsort);
    if (count < 0)
        return -errno;
    for (int i = 0; i < count; i++) {
        visit(entries[i]->d_name, context);
        free(entries[i]);
    }
    free(entries);
    return count;
}

bool wsg_file_field(const char *text, const char *key, uint64_t *number)
{
    for (const char *at = text; (at = strstr(at, key)) != NULL; at++)
        if (at == text || at[-1] == '\n')
            return wsg_file_numbers(at + strlen(key), number, 1) == 1;
    return false;
}

size_t wsg_file_numbers(const char *text, uint64_t *numbers, size_t most)
{
    size_t count = 0;
    for (; count < most; count++) {
        while (*text == ' ' || *text == '\t')
            text++;
        if (*text < '0' || *text > '9')
            break;
        uint64_t number = 0;
        for (; *text >= '0' && *text <= '9'; text++)
            number = number * 10 + (uint64_t)(*text - '0');
        numbers[count] = number;
    }
    return count;
}

const char *wsg_file_next_line(const char *text)
{
    const char *end = strchr(text, '\n');
    return end && end[1] ? end + 1 : NULL;
}
