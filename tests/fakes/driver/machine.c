/* What the counters count: a log of each GPU's work, which processes may share, and who is sampling it. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "driver/driver.h"
#include "fake_nvml.h"

enum { GPUS = 10, LOG_LENGTH = 1 << 16, MOST_USERS = 64 }; /* a GPU's index is one digit */

struct log {
    _Atomic uint64_t count;
    _Atomic pid_t users[MOST_USERS]; /* the first processes that worked on it */
    struct entry {
        _Atomic uint64_t end_ns; /* written last */
        uint64_t start_ns;
        double amounts[FAKE_QUANTITIES];
    } entries[LOG_LENGTH];
};

static struct log *logs;
static int file = -1;
static atomic_bool watched; /* a process that shares no machine keeps no log until it turns to the counters */
static struct fake_sampling sampling;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct fake_load thread_load = {.sm_active = 1, .sm_issue = 0.5};

static void open_machine(void)
{
    const char *path = getenv("FAKE_MACHINE");
    if (path) {
        file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (file < 0 || ftruncate(file, GPUS * sizeof *logs) != 0)
            fake_fail("FAKE_MACHINE can't be written");
    }
    logs = mmap(NULL, GPUS * sizeof *logs, PROT_READ | PROT_WRITE, path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS,
                file, 0);
    if (logs == MAP_FAILED)
        fake_fail("out of memory");
}

static struct log *log_of_gpu(int gpu)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_machine);
    return &logs[gpu];
}

static struct log *log_of(int device)
{
    return log_of_gpu(fake_driver_gpu_index(device));
}

static void add_user(struct log *log)
{
    const pid_t self = getpid();
    for (size_t i = 0; i < MOST_USERS; i++) {
        pid_t found = 0;
        if (atomic_compare_exchange_strong(&log->users[i], &found, self) || found == self)
            return;
    }
}

size_t fake_machine_users(int gpu, pid_t *pids, size_t room)
{
    const struct log *log = log_of_gpu(gpu);
    size_t count = 0;
    for (size_t i = 0; i < MOST_USERS && count < room; i++)
        if (log->users[i] && kill(log->users[i], 0) == 0)
            pids[count++] = log->users[i];
    return count;
}

void fake_set_load(double sm_active, double sm_issue, double tensor_active, double dram_read, double dram_write)
{
    thread_load = (struct fake_load){sm_active, sm_issue, tensor_active, dram_read, dram_write};
}

struct fake_load fake_current_load(void)
{
    return thread_load;
}

static void append(int device, const struct fake_work *work, const double amounts[FAKE_QUANTITIES])
{
    struct log *log = log_of(device);
    add_user(log);
    struct entry *entry = &log->entries[log->count++ % LOG_LENGTH];
    entry->end_ns = 0;
    entry->start_ns = work->start_ns;
    for (size_t i = 0; i < FAKE_QUANTITIES; i++)
        entry->amounts[i] = amounts[i];
    entry->end_ns = WSG_MAX(work->end_ns, work->start_ns + 1);
}

void fake_machine_count(const struct fake_work *work)
{
    if (work->dated || (!watched && !getenv("FAKE_MACHINE")))
        return;
    double amounts[FAKE_QUANTITIES] = {0}, bytes = (double)work->bytes, seconds = (double)work->length_ns / 1e9;
    if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        amounts[FAKE_SM_ACTIVE] = work->load.sm_active * seconds;
        amounts[FAKE_SM_ISSUE] = work->load.sm_issue * seconds;
        amounts[FAKE_TENSOR_ACTIVE] = work->load.tensor_active * seconds;
        amounts[FAKE_DRAM_READ] = work->load.dram_read * seconds * FAKE_DRAM_BYTES_PER_S;
        amounts[FAKE_DRAM_WRITE] = work->load.dram_write * seconds * FAKE_DRAM_BYTES_PER_S;
    } else if (work->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        amounts[FAKE_DRAM_WRITE] = bytes;
    } else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        amounts[FAKE_DRAM_READ] = amounts[FAKE_NVLINK_TX] = bytes;
        if (fake_driver_gpu_index(work->target_device) >= 0)
            append(work->target_device, work,
                   (double[FAKE_QUANTITIES]){[FAKE_DRAM_WRITE] = bytes, [FAKE_NVLINK_RX] = bytes});
    } else {
        amounts[work->direction == FAKE_HOST_TO_DEVICE ? FAKE_PCIE_READ : FAKE_DRAM_READ] = bytes;
        amounts[work->direction == FAKE_DEVICE_TO_HOST ? FAKE_PCIE_WRITE : FAKE_DRAM_WRITE] = bytes;
    }
    append(work->device, work, amounts);
}

static void spread(const struct entry *entry, uint64_t end_ns, struct fake_sample *samples, size_t count)
{
    for (struct fake_sample *sample = samples; sample < samples + count && sample->start_ns < end_ns; sample++) {
        if (sample->end_ns <= entry->start_ns)
            continue;
        uint64_t shared_ns = WSG_MIN(end_ns, sample->end_ns) - WSG_MAX(entry->start_ns, sample->start_ns);
        for (size_t i = 0; i < FAKE_QUANTITIES; i++)
            sample->amounts[i] += entry->amounts[i] * (double)shared_ns / (double)(end_ns - entry->start_ns);
    }
}

static void measure(const struct log *log, struct fake_sample *samples, size_t count)
{
    uint64_t logged = log->count;
    for (size_t i = 0; count && i < WSG_MIN(logged, LOG_LENGTH); i++) {
        uint64_t end_ns = log->entries[i].end_ns;
        if (end_ns > samples[0].start_ns)
            spread(&log->entries[i], end_ns, samples, count);
    }
    for (struct fake_sample *sample = samples; sample < samples + count; sample++) {
        double seconds = sample->amounts[FAKE_ELAPSED] = (double)(sample->end_ns - sample->start_ns) / 1e9;
        for (size_t i = FAKE_SM_ACTIVE; i < FAKE_DRAM_READ; i++)
            sample->amounts[i] = WSG_MIN(sample->amounts[i], seconds);
    }
}

void fake_machine_measure(int device, struct fake_sample *samples, size_t count)
{
    measure(log_of(device), samples, count);
}

struct fake_sample fake_machine_between(int gpu, uint64_t start_ns, uint64_t end_ns)
{
    struct fake_sample sample = {.start_ns = start_ns, .end_ns = end_ns};
    measure(log_of_gpu(gpu), &sample, 1);
    return sample;
}

/* A GPU's owner locks one byte of the file, and so lets go however it ends. */
static struct flock byte_of(int device, short type)
{
    const struct log *log = log_of(device);
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = log - logs, .l_len = 1};
}

bool fake_machine_claim(int device)
{
    struct flock byte = byte_of(device, F_WRLCK);
    return file < 0 || fcntl(file, F_SETLK, &byte) == 0;
}

void fake_machine_release(int device)
{
    struct flock byte = byte_of(device, F_UNLCK);
    if (file >= 0)
        fcntl(file, F_SETLK, &byte);
}

bool fake_machine_taken(int device)
{
    return fake_machine_sampled(fake_driver_gpu_index(device));
}

bool fake_machine_sampled(int gpu)
{
    const struct log *log = log_of_gpu(gpu);
    struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = log - logs, .l_len = 1};
    return file >= 0 && fcntl(file, F_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}

struct fake_sampling *fake_sampling_lock(void)
{
    watched = true;
    pthread_mutex_lock(&lock);
    return &sampling;
}

void fake_sampling_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void fake_counters_trouble(int device, enum fake_trouble trouble)
{
    fake_sampling_lock()->gpus[device].troubles[trouble]++;
    fake_sampling_unlock();
}

void fake_counters_number_samples(int device, bool on)
{
    fake_sampling_lock()->gpus[device].numbered = on;
    fake_sampling_unlock();
}

double fake_counters_mark(const char *metric)
{
    unsigned mark = 0;
    for (; *metric; metric++)
        mark = (mark * 31 + (unsigned char)*metric) % 65521;
    return mark / 65536.0;
}

void fake_counters_state(int device, struct fake_counters_state *state)
{
    *state = fake_sampling_lock()->gpus[device].state;
    state->initializations = sampling.initializations;
    state->deinitializations = sampling.deinitializations;
    state->hosts = sampling.hosts;
    fake_sampling_unlock();
}
