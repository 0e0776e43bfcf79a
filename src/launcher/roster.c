#include "launcher/roster.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/process.h"
#include "host/procfs.h"

/* The file is an array of these. Only the recorders of a job enter themselves, so otherwise it is empty. */
struct member {
    uint64_t key, boot; /* hashes */
    int64_t rank, attempt, pid;
    uint64_t joined_ns; /* CLOCK_BOOTTIME */
};

static struct member own_entry(const struct wsg_job *job)
{
    char boot[64];
    wsg_boot_id(boot, sizeof boot);
    return (struct member){
        .key = wsg_hash_bytes(job->key, strlen(job->key)),
        .boot = wsg_hash_bytes(boot, strlen(boot)),
        .rank = job->rank,
        .attempt = job->attempt,
        .pid = getpid(),
        .joined_ns = wsg_clock_read_ns(CLOCK_BOOTTIME),
    };
}

int wsg_roster_lock(const char *path)
{
    int roster = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (roster < 0)
        return -errno;
    /* A POSIX lock holds across NFS and is not handed to children. A file system without locks is used without. */
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    while (fcntl(roster, F_SETLKW, &lock) != 0 && errno == EINTR) {
    }
    return roster;
}

static bool still_runs(const struct member *member)
{
    struct wsg_process process;
    return wsg_process_read((pid_t)member->pid, &process) && process.started_ns <= member->joined_ns;
}

enum wsg_relation wsg_roster_relation(int roster, const struct wsg_job *job)
{
    struct member own = own_entry(job);
    struct member member;
    enum wsg_relation relation = WSG_OTHER_RUN;
    for (off_t at = 0; pread(roster, &member, sizeof member, at) == sizeof member; at += (off_t)sizeof member) {
        if (member.key != own.key)
            return WSG_OTHER_RUN;
        if (job->named)
            return WSG_SAME_RUN;
        bool same_host = member.boot == own.boot;
        bool same_rank = member.rank == own.rank && member.attempt == own.attempt;
        if (same_host && member.joined_ns < job->launched_ns)
            return WSG_OTHER_RUN;
        if (same_host && same_rank && own.rank >= 0 && still_runs(&member))
            return WSG_OTHER_RUN;
        relation = same_rank || relation == WSG_RANK_AGAIN ? WSG_RANK_AGAIN : WSG_SAME_RUN;
    }
    return relation;
}

int wsg_roster_enter(int roster, const struct wsg_job *job, bool first)
{
    struct stat status;
    if (fstat(roster, &status) != 0)
        return -errno;
    off_t whole_bytes = status.st_size - status.st_size % (off_t)sizeof(struct member);
    if (ftruncate(roster, first ? 0 : whole_bytes) != 0)
        return -errno;
    if (!job->key[0])
        return 0;
    struct member own = own_entry(job);
    ssize_t written = write(roster, &own, sizeof own);
    return written == sizeof own ? 0 : written < 0 ? -errno : -ENOSPC;
}
