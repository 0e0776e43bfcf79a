/* Readers of the small files of sysfs and procfs. A path is given as to printf, and one that is too long is absent. */
#ifndef WSG_HOST_FILES_H
#define WSG_HOST_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WSG_PATH_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

WSG_PATH_FORMAT(1) bool wsg_file_exists(const char *path, ...);

/* The start of a file, less the white space at its end. False, with "" in `out`, if it is empty or can't be read. */
WSG_PATH_FORMAT(3) bool wsg_file_text(char *out, size_t size, const char *path, ...);

/* The number that a file begins with: decimal, or hexadecimal after 0x. False for other text, such as "N/A". */
WSG_PATH_FORMAT(2) bool wsg_file_number(uint64_t *number, const char *path, ...);

/* Room for a file of any length, kept from one reading to the next. Zero it at first, and free `text`. */
struct wsg_file_buffer {
    char *text;
    size_t capacity;
};

/* Returns 0 or a negative errno. A NUL follows the text. */
WSG_PATH_FORMAT(2) int wsg_file_whole(struct wsg_file_buffer *buffer, const char *path, ...);

/* Visits a folder's entries but the hidden ones, with "card2" before "card10". Returns their number or -errno. */
WSG_PATH_FORMAT(3)
int wsg_file_list(void (*visit)(const char *name, void *context), void *context, const char *path, ...);

/* The number after `key` where that begins a line of `text`, as "VmHWM:" does in a process's status. */
bool wsg_file_field(const char *text, const char *key, uint64_t *number);

/* Reads up to `most` decimal numbers that blanks separate, within one line. Returns how many there were. */
size_t wsg_file_numbers(const char *text, uint64_t *numbers, size_t most);

/* The line after the one that `text` points into; NULL after the last. */
const char *wsg_file_next_line(const char *text);

#endif
