#include "ctl/server.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#define SILENCE_NS WSG_SECOND_NS
#define END_PATIENCE_NS (5 * WSG_SECOND_NS)
#define SHORTAGE_PAUSE_NS (100 * WSG_MILLISECOND_NS)

/* Together they bound the descriptors and the threads that are taken from the program. */
enum { MOST_SILENT = 12, MOST_JOBS = 4 };

struct client {
    int socket; /* -1 for a free place */
    uint64_t deadline_ns;
    struct wsg_ctl_request request;
};

static struct server {
    pthread_mutex_t lock;  /* held across a fork and while a descriptor comes or goes; nothing is locked under it */
    pthread_mutex_t order; /* held while a start, a stop or a flush is carried out. Taken before any other */
    bool open;
    int listener;
    ino_t inode;
    wsg_ctl_handler *handler;
    struct client silent[MOST_SILENT]; /* who have not spoken yet; the listening thread's */
    struct client jobs[MOST_JOBS];
    atomic_bool ended;
} server = {.lock = PTHREAD_MUTEX_INITIALIZER, .order = PTHREAD_MUTEX_INITIALIZER};

static void lock(void)
{
    pthread_mutex_lock(&server.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&server.lock);
}

/* A program may close every descriptor, and get the number again for a socket of its own. */
static bool has_listener(void)
{
    struct stat status;
    return fstat(server.listener, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == server.inode;
}

static void close_all(const struct client *clients, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (clients[i].socket >= 0)
            close(clients[i].socket);
}

static void abandon_in_child(void)
{
    int saved_errno = errno;
    if (server.open && has_listener()) {
        close(server.listener);
        close_all(server.silent, MOST_SILENT);
        close_all(server.jobs, MOST_JOBS);
    }
    server = (struct server){.lock = PTHREAD_MUTEX_INITIALIZER, .order = PTHREAD_MUTEX_INITIALIZER};
    errno = saved_errno;
}

static void part(struct client *client, struct wsg_ctl_reply *reply, int result)
{
    reply->code = (uint32_t)-result;
    send(client->socket, reply, sizeof *reply, MSG_DONTWAIT | MSG_NOSIGNAL);
    lock();
    close(client->socket);
    client->socket = -1;
    unlock();
}

static void refuse(struct client *client, int code, const char *why)
{
    struct wsg_ctl_reply reply = WSG_CTL_REPLY_INIT;
    part(client, &reply, wsg_error_set(&reply.text, code, "%s", why));
}

/* A request that has waited, as for a stopped process, must not take effect after its sender was told that it failed.
 */
static bool has_given_up(const struct client *client)
{
    struct pollfd state = {.fd = client->socket};
    return poll(&state, 1, 0) > 0 && state.revents & POLLHUP;
}

static int carry_out(const struct client *client, struct wsg_ctl_reply *reply)
{
    if (server.ended)
        return wsg_error_set(&reply->text, ESHUTDOWN, "it is exiting");
    return has_given_up(client) ? -ECANCELED : server.handler(&client->request, reply);
}

static void *do_job(void *context)
{
    struct client *job = context;
    struct wsg_ctl_reply reply = WSG_CTL_REPLY_INIT;
    const bool in_order = job->request.verb != WSG_CTL_DUMP;
    if (in_order)
        pthread_mutex_lock(&server.order);
    int result = carry_out(job, &reply);
    if (in_order)
        pthread_mutex_unlock(&server.order);
    part(job, &reply, result);
    return NULL;
}

static void hand_over(struct client *client)
{
    struct client *job = server.jobs;
    lock();
    while (job < server.jobs + MOST_JOBS && job->socket >= 0)
        job++;
    if (job < server.jobs + MOST_JOBS) {
        *job = *client;
        client->socket = -1;
    }
    unlock();
    pthread_t thread;
    struct wsg_error error;
    if (client->socket >= 0)
        refuse(client, EAGAIN, "it is busy with other requests; try again");
    else if (wsg_thread_start(&thread, "warpsight-job", do_job, job, &error) < 0)
        refuse(job, EAGAIN, error.text);
    else
        pthread_detach(thread);
}

/* A packet comes whole or not at all, and the kernel drops what does not fit, with any descriptors that it carries. */
static void hear(struct client *client)
{
    char bytes[sizeof client->request + 1];
    ssize_t size = recv(client->socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
        if (wsg_now_ns() >= client->deadline_ns)
            refuse(client, ETIMEDOUT, "the request did not come in time");
        return;
    }
    struct wsg_ctl_reply reply = WSG_CTL_REPLY_INIT;
    int result = wsg_ctl_request_parse(bytes, (size_t)WSG_MAX(size, 0), &client->request, &reply.text);
    if (result < 0)
        part(client, &reply, result);
    else if (client->request.verb == WSG_CTL_STATUS || client->request.verb == WSG_CTL_JOIN)
        part(client, &reply, carry_out(client, &reply));
    else
        hand_over(client);
}

/* With no place free, the one who has been silent longest makes room. */
static struct client *make_room(void)
{
    struct client *oldest = server.silent;
    for (struct client *client = server.silent; client < server.silent + MOST_SILENT; client++) {
        if (client->socket < 0)
            return client;
        oldest = client->deadline_ns < oldest->deadline_ns ? client : oldest;
    }
    refuse(oldest, EAGAIN, "it is busy with other requests; try again");
    return oldest;
}

static void admit(void)
{
    struct client *client = make_room();
    lock();
    client->socket = accept4(server.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    const bool shortage = client->socket < 0 && errno != EAGAIN;
    unlock();
    client->deadline_ns = wsg_now_ns() + SILENCE_NS;
    const struct timespec pause = wsg_timespec(SHORTAGE_PAUSE_NS);
    if (shortage)
        nanosleep(&pause, NULL);
    else if (client->socket >= 0 && !wsg_ctl_peer_is_ours(client->socket))
        refuse(client, EACCES, "it belongs to another user");
}

static void *listen_for_good(void *unused)
{
    for (;;) {
        struct pollfd awaited[1 + MOST_SILENT] = {{.fd = server.listener, .events = POLLIN}};
        nfds_t count = 1;
        uint64_t until_ns = WSG_CTL_FOREVER;
        for (const struct client *client = server.silent; client < server.silent + MOST_SILENT; client++) {
            if (client->socket >= 0) {
                awaited[count++] = (struct pollfd){.fd = client->socket, .events = POLLIN};
                until_ns = WSG_MIN(until_ns, client->deadline_ns);
            }
        }
        const struct timespec timeout = wsg_timespec(wsg_ctl_left_ns(until_ns));
        const struct timespec pause = wsg_timespec(SHORTAGE_PAUSE_NS);
        if (ppoll(awaited, count, count > 1 ? &timeout : NULL, NULL) < 0)
            nanosleep(&pause, NULL);
        if (!has_listener())
            break;
        if (awaited[0].revents)
            admit();
        for (struct client *client = server.silent; client < server.silent + MOST_SILENT; client++)
            if (client->socket >= 0)
                hear(client);
    }
    wsg_log(WSG_WARNING, "the program has closed the control socket, so 'warpsight ctl' no longer reaches it");
    return unused;
}

static void watch_forks(void)
{
    pthread_atfork(lock, unlock, abandon_in_child);
}

int wsg_ctl_server_open(const struct wsg_ctl_address *address, struct wsg_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock();
    for (size_t i = 0; i < MOST_SILENT; i++)
        server.silent[i].socket = server.jobs[i % MOST_JOBS].socket = -1;
    struct stat status = {0};
    const int listener = server.listener = wsg_ctl_listen(address);
    server.open = listener >= 0 && fstat(listener, &status) == 0;
    server.inode = status.st_ino;
    unlock();
    return listener >= 0 ? 0 : wsg_error_set(error, -listener, "can't open a control socket: %s", strerror(-listener));
}

int wsg_ctl_server_start(wsg_ctl_handler *handler, struct wsg_error *error)
{
    pthread_t thread;
    server.handler = handler;
    int result = wsg_thread_start(&thread, "warpsight-ctl", listen_for_good, NULL, error);
    if (result == 0)
        return -pthread_detach(thread);
    lock();
    close(server.listener);
    server.open = false;
    unlock();
    return result;
}

void wsg_ctl_server_end(void)
{
    const struct timespec deadline = wsg_timespec(wsg_wall_ns() + END_PATIENCE_NS);
    if (!atomic_exchange(&server.ended, true) && pthread_mutex_timedlock(&server.order, &deadline) == 0)
        pthread_mutex_unlock(&server.order);
}
