/*
 * A libamd_smi.so that knows no layout: it hands out the bytes that a test has put in the folder FAKE_AMDSMI.
 *
 *   version   the start of an amdsmi_version_t
 *   N.bdf     processor N's address, 8 bytes; two processors make a socket
 *   N.vram    its used memory, 8 bytes
 *   N.metrics its amdsmi_gpu_metrics_t; without it the call is not supported
 *   N.step    64-bit words that are added to those with each call
 *   calls     written here: the name of each call
 *
 * FAKE_AMDSMI_FORKS names calls that fork and wait, and FAKE_FAULT works as in the other fakes. Like the real library,
 * 24 tells its version only once it is started, and handles are void after a shut-down.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>

#include "amd/smi_abi.h"
#include "fault.h"

#define DECLARE(name, parameters) unsigned amdsmi_##name parameters;
WSG_SMI_EACH_CALL(DECLARE)

enum { INVALID = 1, NOT_SUPPORTED = 2, NOT_INIT = 32, MOST_PROCESSORS = 16, LARGEST_TABLE = 8192 };

static bool started;
static unsigned generation;
static char handles[64][MOST_PROCESSORS];
static uint64_t reads[MOST_PROCESSORS];

static int open_file(long processor, const char *name, int flags)
{
    char path[PATH_MAX];
    if (processor < 0)
        snprintf(path, sizeof path, "%s/%s", getenv("FAKE_AMDSMI"), name);
    else
        snprintf(path, sizeof path, "%s/%ld.%s", getenv("FAKE_AMDSMI"), processor, name);
    return open(path, flags | O_CLOEXEC, 0644);
}

static size_t read_file(long processor, const char *name, void *out, size_t size)
{
    int fd = open_file(processor, name, O_RDONLY);
    if (fd < 0)
        return 0;
    ssize_t got = read(fd, out, size);
    close(fd);
    return got < 0 ? 0 : (size_t)got;
}

static unsigned enter(const char *call, bool needs_start)
{
    int log = open_file(-1, "calls", O_WRONLY | O_APPEND | O_CREAT);
    if (log >= 0) {
        dprintf(log, "%s\n", call);
        close(log);
    }
    const char *forks = getenv("FAKE_AMDSMI_FORKS");
    if (forks && strstr(forks, call)) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
    return needs_start && !started ? NOT_INIT : (unsigned)result_of(call);
}

static char *first_handle(void)
{
    return handles[generation % 64];
}

static long processor_of(const void *handle)
{
    uintptr_t processor = (uintptr_t)handle - (uintptr_t)first_handle();
    if (processor >= MOST_PROCESSORS)
        abort();
    return (long)processor;
}

static bool exists(long processor)
{
    uint64_t address;
    return processor < MOST_PROCESSORS && read_file(processor, "bdf", &address, sizeof address);
}

unsigned amdsmi_get_lib_version(void *version)
{
    uint32_t major = 0;
    read_file(-1, "version", &major, sizeof major);
    unsigned status = enter(__func__, major <= 24);
    if (status == 0)
        read_file(-1, "version", version, 24);
    return status;
}

unsigned amdsmi_init(uint64_t flags)
{
    unsigned status = flags == 2 ? enter(__func__, false) : INVALID;
    started |= status == 0;
    return status;
}

unsigned amdsmi_shut_down(void)
{
    unsigned status = enter(__func__, true);
    started = false;
    generation++;
    return status;
}

unsigned amdsmi_get_socket_handles(uint32_t *count, void **sockets)
{
    unsigned status = enter(__func__, true);
    uint32_t room = *count;
    for (*count = 0; status == 0 && *count < room && exists(2L * *count); ++*count)
        sockets[*count] = first_handle() + 2L * *count;
    return status;
}

unsigned amdsmi_get_processor_handles(void *socket, uint32_t *count, void **processors)
{
    unsigned status = enter(__func__, true);
    for (*count = 0; status == 0 && *count < 2 && exists(processor_of(socket) + *count); ++*count)
        processors[*count] = (char *)socket + *count;
    return status;
}

static unsigned give_number(const char *call, const void *handle, const char *name, uint64_t *number)
{
    unsigned status = enter(call, true);
    if (status != 0)
        return status;
    return read_file(processor_of(handle), name, number, sizeof *number) ? 0 : NOT_SUPPORTED;
}

unsigned amdsmi_get_gpu_bdf_id(void *handle, uint64_t *address)
{
    return give_number(__func__, handle, "bdf", address);
}

unsigned amdsmi_get_gpu_memory_usage(void *handle, unsigned type, uint64_t *used)
{
    return type == 0 ? give_number(__func__, handle, "vram", used) : INVALID;
}

unsigned amdsmi_get_gpu_metrics_info(void *handle, void *metrics)
{
    unsigned status = enter(__func__, true);
    if (status != 0)
        return status;
    long processor = processor_of(handle);
    uint64_t table[LARGEST_TABLE / 8] = {0}, step[LARGEST_TABLE / 8] = {0};
    size_t bytes = read_file(processor, "metrics", table, sizeof table);
    read_file(processor, "step", step, sizeof step);
    for (size_t i = 0; i < LARGEST_TABLE / 8; i++)
        table[i] += step[i] * reads[processor];
    reads[processor]++;
    memcpy(metrics, table, bytes);
    return bytes ? 0 : NOT_SUPPORTED;
}
