#include "ctl/address.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "host/files.h"
#include "host/procfs.h"

#define PREFIX "warpsight-ctl"

enum { BACKLOG = 128, MOST_NAMESPACES = 33, LARGEST_PID = 1 << 22, USUAL_OVERFLOW_UID = 65534 };

_Static_assert(sizeof PREFIX + 3 * sizeof ".1234567" + (1 + WSG_CTL_ANCESTORS) * sizeof "400000" <= WSG_CTL_NAME_BYTES,
               "the longest name fits");

/* Gives how deep the process's namespace lies, from 1 for that of /proc; 0 if the process is gone. */
static size_t read_inner_pid(const char *process, uint32_t *pid)
{
    struct wsg_file_buffer status = {0};
    uint64_t pids[MOST_NAMESPACES];
    const char *line =
        wsg_file_whole(&status, "/proc/%s/status", process) == 0 ? strstr(status.text, "\nNSpid:") : NULL;
    size_t depth = line ? wsg_file_numbers(line + strlen("\nNSpid:"), pids, MOST_NAMESPACES) : 0;
    if (!depth && status.text && (line = strstr(status.text, "\nPid:")))
        depth = wsg_file_numbers(line + strlen("\nPid:"), pids, 1);
    *pid = depth ? (uint32_t)pids[depth - 1] : 0;
    free(status.text);
    return depth;
}

static uint32_t read_space(const char *process)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%s/ns/pid", process);
    return stat(path, &status) == 0 ? (uint32_t)status.st_ino : 0;
}

bool wsg_ctl_place_of(pid_t pid, struct wsg_ctl_place *place)
{
    char process[16] = "";
    if (pid)
        snprintf(process, sizeof process, "%d", pid);
    else if (readlink("/proc/self", process, sizeof process - 1) > 0)
        pid = (pid_t)strtol(process, NULL, 10);
    *place = (struct wsg_ctl_place){.space = read_space(process)};
    const size_t depth = read_inner_pid(process, &place->pid);
    if (!place->space && depth == 1) /* it does not let us look */
        place->space = read_space("self");
    struct wsg_process next = {.parent = pid};
    for (size_t i = 0; i < WSG_CTL_ANCESTORS && wsg_process_read(next.parent, &next); i++) {
        uint32_t ancestor;
        snprintf(process, sizeof process, "%d", next.parent);
        if (read_inner_pid(process, &ancestor) != depth)
            break;
        place->ancestors[i] = ancestor;
    }
    return depth > 0;
}

void wsg_ctl_place_add_ancestor(struct wsg_ctl_place *place, uint32_t pid)
{
    size_t at = 0;
    while (at < WSG_CTL_ANCESTORS && place->ancestors[at] && place->ancestors[at] != pid)
        at++;
    if (at < WSG_CTL_ANCESTORS)
        place->ancestors[at] = pid;
}

bool wsg_ctl_place_is_within(const struct wsg_ctl_place *place, const struct wsg_ctl_place *root)
{
    bool within = place->pid == root->pid;
    for (size_t i = 0; i < WSG_CTL_ANCESTORS; i++)
        within |= place->ancestors[i] == root->pid;
    return within && root->pid && place->space == root->space;
}

struct wsg_ctl_address wsg_ctl_address_make(uint32_t run)
{
    struct wsg_ctl_address address = {0};
    while (!address.token || address.token == run)
        if (getrandom(&address.token, sizeof address.token, GRND_NONBLOCK) != sizeof address.token)
            address.token = (uint32_t)wsg_now_ns();
    address.run = run ? run : address.token;
    if (!wsg_ctl_place_of(0, &address.place))
        address.place = (struct wsg_ctl_place){.pid = (uint32_t)getpid()};
    return address;
}

void wsg_ctl_address_name(const struct wsg_ctl_address *address, char name[WSG_CTL_NAME_BYTES])
{
    const struct wsg_ctl_place *place = &address->place;
    snprintf(name, WSG_CTL_NAME_BYTES, PREFIX ".%x.%x.%x.%x", address->run, address->token, place->space, place->pid);
    for (size_t i = 0; i < WSG_CTL_ANCESTORS && place->ancestors[i]; i++)
        snprintf(name + strlen(name), WSG_CTL_NAME_BYTES - strlen(name), ".%x", place->ancestors[i]);
}

bool wsg_ctl_address_parse(const char *name, struct wsg_ctl_address *address)
{
    enum { RUN, TOKEN, SPACE, PID, ANCESTORS };
    uint32_t fields[ANCESTORS + WSG_CTL_ANCESTORS] = {0};
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    char *at = (char *)name + strlen(PREFIX);
    for (size_t i = 0; i < WSG_COUNT_OF(fields) && *at == '.'; i++)
        if ((fields[i] = (uint32_t)strtoul(at + 1, &at, 16)) > LARGEST_PID && i >= PID)
            return false;
    *address = (struct wsg_ctl_address){fields[RUN], fields[TOKEN], {.space = fields[SPACE], .pid = fields[PID]}};
    memcpy(address->place.ancestors, fields + ANCESTORS, sizeof address->place.ancestors);
    char again[WSG_CTL_NAME_BYTES];
    wsg_ctl_address_name(address, again);
    return address->run && address->place.pid && strcmp(name, again) == 0;
}

static int open_socket(const struct wsg_ctl_address *address, bool listens)
{
    struct sockaddr_un where = {.sun_family = AF_UNIX};
    char name[WSG_CTL_NAME_BYTES];
    wsg_ctl_address_name(address, name);
    memcpy(where.sun_path + 1, name, strlen(name));
    const socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    if (fd < 0)
        return -errno;
    if (listens ? bind(fd, (struct sockaddr *)&where, length) == 0 && listen(fd, BACKLOG) == 0
                : connect(fd, (struct sockaddr *)&where, length) == 0)
        return fd;
    int code = errno;
    close(fd);
    return -code;
}

int wsg_ctl_listen(const struct wsg_ctl_address *address)
{
    return open_socket(address, true);
}

int wsg_ctl_connect(const struct wsg_ctl_address *address)
{
    return open_socket(address, false);
}

/* In a user namespace, every user that it does not map goes by this one number. */
static bool stands_for_many(uid_t user)
{
    uint64_t overflow = USUAL_OVERFLOW_UID, range[3];
    char map[128];
    wsg_file_number(&overflow, "/proc/sys/kernel/overflowuid");
    return user == overflow && wsg_file_text(map, sizeof map, "/proc/self/uid_map") &&
           !(wsg_file_numbers(map, range, 3) == 3 && range[2] == UINT32_MAX);
}

bool wsg_ctl_peer_is_ours(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() &&
           !stands_for_many(peer.uid);
}
