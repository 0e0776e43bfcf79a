/* Words that fill or stall the disk, as this process sees it. The stream's writer calls pwrite, and gets this one. */
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "script/script.h"

static atomic_bool full, stalled, writer_waits;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
__attribute__((visibility("default"))) ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    for (; stalled; sleep_ms(1))
        writer_waits = true;
    struct stat file;
    if (full && fstat(fd, &file) == 0 && offset + (off_t)length > file.st_size) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, bytes, length, offset);
}

static void fill(void)
{
    full = true;
}

/* Returns once the writer is stuck, so something must be waiting to be written. */
static void stall(void)
{
    writer_waits = false;
    for (stalled = true; !writer_waits;)
        sleep_ms(1);
}

static void mend(void)
{
    full = stalled = false;
}

const struct word disk_words[] = {
    {"disk-fills", .run_plain = fill},
    {"disk-stalls", .run_plain = stall},
    {"disk-recovers", .run_plain = mend},
    {0},
};
